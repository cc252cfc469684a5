//! From sorted pairs to batches. Their edges depend on the pairs alone, not on spills.

use crate::job::limits::BATCH_BYTES;
use crate::job::{Batch, Groups, Padded, Pairs, Records, Result};

/// Pairs in sorted order.
pub trait Cursor {
    fn peek(&self) -> Option<(Padded<'_>, Padded<'_>)>;
    fn advance(&mut self) -> Result<()>;

    /// Whether the next pair is known, without comparing, to have the key of the last.
    fn repeats(&self) -> bool {
        false
    }

    /// Adds up to `most` pairs to `batch`, whose last key is that of the last pair, if there is a
    /// quicker way than one by one. Says whether it added any.
    fn add_many(&mut self, _most: usize, _batch: &mut Groups) -> bool {
        false
    }
}

/// Replaces `batch` with the next pairs, and says whether there were any.
pub fn next_pairs(cursor: &mut impl Cursor, batch: &mut Pairs) -> Result<bool> {
    batch.keys.clear();
    batch.values.clear();
    while let Some((key, value)) = cursor.peek().filter(|_| batch.size() < BATCH_BYTES) {
        batch.keys.push_padded(key);
        batch.values.push_padded(value);
        cursor.advance()?;
    }
    Ok(batch.keys.len() > 0)
}

/// Groups the pairs of a cursor by key.
pub struct Grouper<C> {
    cursor: C,
    /// The most that one pair adds to a batch.
    largest: usize,
    /// The start of the next batch.
    carried: Groups,
    /// The last batch was one piece of a large key.
    continuing: bool,
}

impl<C: Cursor> Grouper<C> {
    pub fn new(cursor: C) -> Self {
        Grouper { cursor, largest: usize::MAX, carried: Groups::default(), continuing: false }
    }

    /// Knowing the size of the largest pair makes it quicker, and changes no batch.
    pub(super) fn with_largest_pair(self, bytes: usize) -> Self {
        Grouper { largest: bytes + 3 * size_of::<u32>(), ..self }
    }

    fn next_groups(&mut self) -> Result<Option<Groups>> {
        let mut batch = std::mem::take(&mut self.carried);
        // Pairs that are sure to fit need no look at where the batch ends.
        while !self.continuing && self.cursor.add_many(room(&batch) / self.largest, &mut batch) {}
        let mut key_at = batch.keys.ends.iter().nth_back(1).map_or(0, |&end| end as usize);
        while let Some((key, value)) = self.cursor.peek() {
            let same = !batch.counts.is_empty()
                && (self.cursor.repeats() || batch.keys.data[key_at..] == *key);
            let items = 2 * batch.keys.len() + batch.values.len();
            // A key's own length does not count, or a long one would leave no room for values.
            let full = key_at + batch.values.data.len() + 4 * items >= BATCH_BYTES;
            if same && full {
                match batch.keys.len() {
                    1 => batch.continues = true,
                    _ => self.carried = split_off_last(&mut batch, key_at),
                }
                break;
            } else if same {
                *batch.counts.last_mut().expect("it has a key") += 1;
            } else if full || (self.continuing && !batch.counts.is_empty()) {
                break;
            } else {
                key_at = batch.keys.data.len();
                batch.keys.push_padded(key);
                batch.counts.push(1);
            }
            batch.values.push_padded(value);
            self.cursor.advance()?;
        }
        self.continuing = batch.continues;
        Ok((!batch.counts.is_empty()).then_some(batch))
    }
}

impl<C: Cursor> Iterator for Grouper<C> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        Some(self.next_groups().transpose()?.map(Records::Groups).map(Batch::without_origin))
    }
}

/// What can surely be added to `batch` before it is full.
fn room(Groups { keys, values, .. }: &Groups) -> usize {
    let items = 2 * keys.len() + values.len();
    BATCH_BYTES.saturating_sub(keys.data.len() + values.data.len() + 4 * items)
}

/// Moves the last key, which starts at `key_at`, and its values into a batch of their own.
fn split_off_last(batch: &mut Groups, key_at: usize) -> Groups {
    let mut last = Groups { counts: batch.counts.pop().into_iter().collect(), ..Groups::default() };
    last.keys.push(&batch.keys.data[key_at..]);
    batch.keys.data.truncate(key_at);
    batch.keys.ends.pop();
    let kept = batch.values.len() - last.counts[0] as usize;
    let values_at = batch.values.ends[kept - 1];
    last.values.data = batch.values.data.split_off(values_at as usize);
    last.values.ends = batch.values.ends.drain(kept..).map(|end| end - values_at).collect();
    last
}
