//! A reduce task's input: keys, each with a stream of values.

use crate::data::decode;
use crate::out::progress;
use crate::wit::Column;
use crate::{Data, Out, Result, host};
use std::marker::PhantomData;
use std::ops::Range;

/// The values of the current key that are still to be read.
pub(super) struct Cursor {
    values: Column,
    unread: Range<usize>,
    /// Whether the next batch holds more of them.
    continues: bool,
}

impl Cursor {
    #[inline(always)]
    pub fn peek(&mut self) -> Option<&[u8]> {
        while self.unread.is_empty() {
            if !self.continues {
                return None;
            }
            self.fetch();
        }
        Some(self.values.get(self.unread.start))
    }

    #[inline(always)]
    pub fn next(&mut self) -> Option<&[u8]> {
        self.peek()?;
        progress::note();
        self.unread.start += 1;
        Some(self.values.get(self.unread.start - 1))
    }

    #[cold]
    fn fetch(&mut self) {
        self.values = Column::new();
        let batch = host::next_groups().expect("a key that continues has another batch");
        (self.unread, self.continues) = (0..batch.values.len(), batch.continues);
        self.values = batch.values;
    }
}

/// The values of one key, in input order. They stream, so there may be more than fit in memory.
pub struct Values<'a, V> {
    cursor: &'a mut Cursor,
    /// The bytes before each value that are not part of it.
    skip: usize,
    value: PhantomData<V>,
}

impl<'a, V> Values<'a, V> {
    #[inline(always)]
    pub(super) fn new(cursor: &'a mut Cursor, skip: usize) -> Self {
        Values { cursor, skip, value: PhantomData }
    }
}

impl<V: Data> Iterator for Values<'_, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        let item = self.cursor.next()?;
        Some(decode(&item[self.skip..]))
    }

    /// Quicker than `next`, which looks up where each value starts and whether a batch has ended.
    #[inline(always)]
    fn fold<B, F: FnMut(B, V) -> B>(self, mut state: B, mut each: F) -> B {
        while self.cursor.peek().is_some() {
            let Cursor { values, unread, .. } = self.cursor;
            let (data, mut start) = (&values.data[..], values.range(unread.start).start);
            for &end in &values.ends[std::mem::replace(unread, unread.end..unread.end)] {
                progress::note();
                state = each(state, decode(&data[start + self.skip..end as usize]));
                start = end as usize;
            }
        }
        state
    }
}

/// Calls `reduce` on each encoded key of the task.
pub(super) fn each_key<K: Data, V: Data>(
    out: &mut Out<K, V>,
    mut reduce: impl FnMut(&[u8], &mut Cursor, &mut Out<K, V>) -> Result,
) -> Result {
    while let Some(batch) = host::next_groups() {
        let mut cursor = Cursor { values: batch.values, unread: 0..0, continues: batch.continues };
        for (index, (key, &count)) in batch.keys.iter().zip(&batch.counts).enumerate() {
            cursor.unread = cursor.unread.end..cursor.unread.end + count as usize;
            if let Err(error) = reduce(key, &mut cursor, out) {
                error.reject(index)?;
            }
        }
        while cursor.continues {
            cursor.fetch();
        }
        out.end_batch();
    }
    Ok(())
}
