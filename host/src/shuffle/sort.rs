//! A stable sort of packed pairs, which moves small entries and leaves the pairs in place.

use super::block::PairOffsets;
use crate::job::Padded;
use crate::platform::prefetch;
use std::ops::Range;

/// Eleven bytes of a key, how many of them count, and a number that stands for its pair. Entries
/// compare as their keys do, as far as those bytes go, and then by that number.
pub type Entry = u128;

/// Beside a pair's offset: it has the key of the pair before it. [`SortOrder::ByKey`] marks all such.
pub const REPEAT: u32 = 1 << 31;

const WINDOW: usize = 11;
/// In place of the length: the key goes on past the window.
const MORE: u8 = WINDOW as u8 + 1;
/// Up to this many entries are compared; more are first spread by their leading bits.
const COMPARED: usize = 24;

#[inline]
pub fn entry(key: Padded, id: usize) -> Entry {
    key.head().swap_bytes() >> 40 << 40 | (key.len().min(MORE.into()) as u128) << 32 | id as u128
}

#[inline]
pub fn id(entry: Entry) -> usize {
    entry as u32 as usize
}

/// How far a sort goes.
#[derive(Clone, Copy)]
pub enum SortOrder {
    ByKey,
    ByKeyAndValue,
    /// Cuts the order by key into bands of this many entries, a power of two. Only the first
    /// and last entry of each are sure to be in their places.
    InBands(usize),
}

/// The places that a sort must fill with the right entry.
#[derive(Clone, Copy)]
struct Exact {
    band: usize,
    len: usize,
    /// The place of the first entry at hand.
    at: usize,
}

impl Exact {
    #[inline]
    fn any_of(self, range: Range<usize>) -> bool {
        let (start, end) = (self.at + range.start, self.at + range.end);
        (start + self.band - 1) & !(self.band - 1) <= end || end == self.len
    }

    #[inline]
    fn from(self, start: usize) -> Exact {
        Exact { at: self.at + start, ..self }
    }
}

/// Sorts `entries`. Those with equal keys must come in the order of their numbers, and stay so
/// unless their values count. `offset` gives the pair that a number stands for.
pub fn sort(
    bytes: &[u8],
    entries: &mut [Entry],
    scratch: &mut [Entry],
    order: SortOrder,
    offset: impl Fn(usize) -> usize,
) {
    /// Sorted entries whose ties are still to be settled, and where their windows stand.
    struct Ties {
        range: Range<usize>,
        in_value: bool,
        depth: usize,
    }
    let band = if let SortOrder::InBands(band) = order { band } else { 1 };
    let exact = Exact { band, len: entries.len(), at: 0 };
    spread(entries, scratch, true, exact);
    let mut stack = vec![Ties { range: 0..entries.len(), in_value: false, depth: 0 }];
    while let Some(ties) = stack.last_mut() {
        let rest = &entries[ties.range.clone()];
        let Some(untied) = rest.windows(2).position(|pair| pair[0] >> 32 == pair[1] >> 32) else {
            stack.pop();
            continue;
        };
        let (start, first) = (ties.range.start + untied, rest[untied] >> 32);
        let end = start + rest[untied..].iter().take_while(|&entry| entry >> 32 == first).count();
        ties.range.start = end;
        let (in_value, depth) = match first as u8 {
            _ if !exact.any_of(start..end) => continue,
            MORE => (ties.in_value, ties.depth + WINDOW),
            _ if matches!(order, SortOrder::ByKeyAndValue) && !ties.in_value => (true, 0),
            _ if matches!(order, SortOrder::ByKey) => {
                entries[start + 1..end].iter_mut().for_each(|entry| *entry |= Entry::from(REPEAT));
                continue;
            }
            _ => continue,
        };
        if ties.range.is_empty() {
            stack.pop();
        }
        for i in start..end {
            if let Some(&ahead) = entries.get(i + 16) {
                prefetch(bytes, offset(id(ahead)));
            }
            let place = PairOffsets::of(bytes, offset(id(entries[i])));
            let (from, to) =
                if in_value { (place.value, place.end) } else { (place.key, place.value) };
            entries[i] = entry(Padded::within(bytes, from + depth..to), id(entries[i]));
        }
        spread(&mut entries[start..end], &mut scratch[start..end], true, exact.from(start));
        stack.push(Ties { range: start..end, in_value, depth });
    }
}

/// A radix sort from the first bit that differs. The result is left in `from` if `stay`, else in `to`.
fn spread(from: &mut [Entry], to: &mut [Entry], stay: bool, exact: Exact) {
    let differing = match from.len() {
        len if !exact.any_of(0..len) => 0,
        ..=COMPARED => {
            insert(from);
            0
        }
        _ => from.iter().fold(0, |bits, entry| bits | (entry ^ from[0])) >> 32 << 32,
    };
    if differing == 0 {
        if !stay {
            to.copy_from_slice(from);
        }
        return;
    }
    // Text uses few of a byte's values, so it takes more buckets than entries to part them.
    let width = (from.len().ilog2() + 2).min(14);
    let (ends, largest) = match differing.leading_zeros() {
        skip @ ..=50 => scatter(from, to, width, |entry| ((entry >> 64) as u64) << skip),
        skip => scatter(from, to, width, |entry| ((entry >> 32) as u64) << (skip - 32)),
    };
    if largest as usize <= COMPARED && exact.band <= COMPARED {
        insert(to);
        if stay {
            from.copy_from_slice(to);
        }
        return;
    }
    let mut start = 0;
    for end in ends.into_iter().map(|end| end as usize) {
        if end > start {
            spread(&mut to[start..end], &mut from[start..end], !stay, exact.from(start));
        }
        start = end;
    }
}

/// Orders by the leading `width` of each entry's `bits`. Gives the end of each bucket, and the
/// size of the largest.
fn scatter(
    from: &[Entry],
    to: &mut [Entry],
    width: u32,
    bits: impl Fn(Entry) -> u64,
) -> (Vec<u32>, u32) {
    let digit = |entry: Entry| (bits(entry) >> (64 - width)) as usize;
    let (mut ends, mut largest) = (vec![0u32; 1 << width], 0);
    from.iter().for_each(|&entry| ends[digit(entry)] += 1);
    ends.iter_mut().fold(0, |start, count| {
        largest = largest.max(*count);
        start + std::mem::replace(count, start)
    });
    let outgrows_cache = from.len() > 8192;
    for (at, &entry) in from.iter().enumerate() {
        if outgrows_cache && let Some(&ahead) = from.get(at + 16) {
            prefetch(to, ends[digit(ahead)] as usize);
        }
        let end = &mut ends[digit(entry)];
        to[*end as usize] = entry;
        *end += 1;
    }
    (ends, largest)
}

/// An insertion sort, for entries that are each within [`COMPARED`] places of their own.
#[inline]
fn insert(entries: &mut [Entry]) {
    for next in 1..entries.len() {
        let (entry, mut at) = (entries[next], next);
        while at > 0 && entries[at - 1] > entry {
            entries[at] = entries[at - 1];
            at -= 1;
        }
        entries[at] = entry;
    }
}
