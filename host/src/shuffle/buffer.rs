//! The memory in which pairs are sorted: the pairs themselves, then their order, then scratch.

use super::block::{self, MAX_BLOCK, Pair, PairOffsets};
use super::distinct;
use super::groups::Cursor;
use super::sort::{self, Entry, REPEAT, SortOrder};
use crate::job::{During, Groups, Padded, Result, limits};
use crate::platform::{self, prefetch};
use memmap2::{MmapMut, MmapOptions};
use std::cell::Cell;

/// What sorting costs for each pair: its entry, and as much scratch.
const ENTRY_COST: usize = 2 * size_of::<Entry>();
/// Addresses only: pages are taken as they are touched.
const RESERVATION: usize = limits::SORT_BYTES as usize + 4 * MAX_BLOCK;
const _: () = assert!(RESERVATION <= REPEAT as usize, "an offset leaves that bit free");
/// Beyond the cost, for alignment and for reads past a pair's end.
const PADDING: usize = 2 << 20;

thread_local!(static SPARE: Cell<Option<MmapMut>> = const { Cell::new(None) });

pub struct Buffer {
    memory: Option<MmapMut>,
    /// How much may stay resident once it is dropped. With none, not even its addresses stay.
    keep: usize,
    len: usize,
    pairs: usize,
    /// How many offsets the order has.
    sorted: usize,
    /// Whether it marks every repeat of a key.
    marks_repeats: bool,
}

impl Buffer {
    pub fn new(keep: u64) -> Result<Buffer> {
        let len =
            platform::address_limit().map_or(RESERVATION, |_| limits::SORT_ADDRESSES as usize);
        let memory = SPARE.take().map_or_else(|| reserve(len), Ok)?;
        Ok(Buffer {
            memory: Some(memory),
            keep: keep.min(limits::SORT_KEPT) as usize,
            len: 0,
            pairs: 0,
            sorted: 0,
            marks_repeats: false,
        })
    }

    /// The highest cost that it can hold.
    pub fn capacity(&self) -> usize {
        self.memory.as_ref().map_or(0, |memory| memory.len() - PADDING)
    }

    /// Raises the capacity to at least `cost`, for which it must be empty.
    pub fn make_room(&mut self, cost: usize) -> Result<()> {
        if cost > self.capacity() {
            assert_eq!(self.cost(), 0);
            self.memory = Some(reserve((cost + PADDING).next_multiple_of(PADDING))?);
        }
        Ok(())
    }

    #[inline]
    fn memory(&mut self) -> &mut [u8] {
        self.memory.as_mut().expect("present until dropped")
    }

    /// The memory that it takes to hold and sort `pairs` pairs of `len` bytes.
    #[inline]
    pub fn cost_of(len: usize, pairs: usize) -> usize {
        len + ENTRY_COST * pairs
    }

    #[inline]
    pub fn cost(&self) -> usize {
        Self::cost_of(self.len, self.pairs)
    }

    /// The mean bytes of a pair.
    pub fn pair_size(&self) -> usize {
        self.len / self.pairs.max(1)
    }

    #[inline(always)]
    pub fn push(&mut self, pair: Pair) {
        let start = self.len;
        prefetch_ahead(self.memory(), start);
        (self.len, self.pairs) = (block::put(pair, self.memory(), start), self.pairs + 1);
    }

    /// Room for `pairs` pairs that take `len` bytes.
    #[inline]
    pub fn extend(&mut self, len: usize, pairs: usize) -> &mut [u8] {
        let start = self.len;
        (self.len, self.pairs) = (start + len, self.pairs + pairs);
        &mut self.memory()[start..start + len]
    }

    /// Where the order starts: aligned, and far enough past the last pair to pad it.
    fn order_at(&self) -> usize {
        self.len.next_multiple_of(size_of::<Entry>()) + size_of::<Entry>()
    }

    /// Sorts the pairs whose keys are `wanted`, and hides the rest. Gives the bytes of the rest.
    pub fn sort(&mut self, order: SortOrder, wanted: impl Fn(&[u8]) -> bool) -> usize {
        let (len, pairs, order_at) = (self.len, self.pairs, self.order_at());
        let (bytes, rest) = self.memory().split_at_mut(order_at);
        let (scratch, entries) =
            bytemuck::cast_slice_mut::<_, Entry>(&mut rest[..ENTRY_COST * pairs])
                .split_at_mut(pairs);
        let (mut at, mut count, mut hidden) = (0, 0, 0);
        while at < len {
            // Each step waits for a length, so the processor cannot run ahead by itself.
            prefetch_ahead(bytes, at);
            let place = PairOffsets::of(bytes, at);
            let key = place.pair(bytes).0;
            entries[count] = sort::entry(key, at);
            let is_wanted = wanted(&key);
            count += usize::from(is_wanted);
            hidden += usize::from(!is_wanted) * (place.end - at);
            at = place.end;
        }
        sort::sort(bytes, &mut entries[..count], &mut scratch[..count], order, |offset| offset);
        for (offset, &entry) in
            bytemuck::cast_slice_mut::<_, u32>(scratch).iter_mut().zip(&entries[..count])
        {
            *offset = entry as u32;
        }
        (self.sorted, self.marks_repeats) = (count, matches!(order, SortOrder::ByKey));
        hidden
    }

    /// A quicker way to sort by key alone, if keys repeat enough. Says whether they did.
    pub fn group(&mut self) -> bool {
        let (pairs, order_at) = (self.pairs, self.order_at());
        (self.sorted, self.marks_repeats) = (pairs, true);
        let (bytes, rest) = self.memory().split_at_mut(order_at);
        let (order, scratch) = rest.split_at_mut((4 * pairs).next_multiple_of(size_of::<Entry>()));
        distinct::order(bytes, &mut bytemuck::cast_slice_mut(order)[..pairs], scratch)
    }

    /// The pairs in the order last made.
    pub fn cursor(&self) -> InMemory<'_> {
        let (bytes, rest) =
            self.memory.as_ref().expect("present until dropped").split_at(self.order_at());
        let order = bytemuck::cast_slice(&rest[..4 * self.sorted]);
        let span = (self.pair_size() + Padded::HEAD - 4).min(256);
        InMemory { bytes, order, span, marks_repeats: self.marks_repeats }
    }

    pub fn clear(&mut self) {
        (self.len, self.pairs, self.sorted) = (0, 0, 0);
    }

    /// Gives all its pages back, but for `keep` bytes.
    pub fn shrink(&mut self, keep: usize) {
        self.clear();
        let keep = keep >> 21 << 21;
        // SAFETY: the mapping is anonymous, and `keep` is a whole number of pages.
        unsafe { platform::release_pages(&mut self.memory()[keep..]) };
    }
}

fn reserve(len: usize) -> Result<MmapMut> {
    let memory = MmapOptions::new().len(len).no_reserve_swap().map_anon();
    let mut memory = memory.during(|| "reserve a sort buffer")?;
    platform::prefer_huge_pages(memory.as_mut_ptr(), memory.len());
    Ok(memory)
}

/// For a loop that goes through `bytes` a pair at a time, and is `at` one.
#[inline(always)]
fn prefetch_ahead(bytes: &[u8], at: usize) {
    prefetch(bytes, at + 2048);
    prefetch(bytes, at + 2048 + 64);
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.keep > 0 {
            self.shrink(self.keep);
            SPARE.set(self.memory.take());
        }
    }
}

pub struct InMemory<'a> {
    bytes: &'a [u8],
    /// Offsets, each perhaps with [`REPEAT`].
    order: &'a [u32],
    /// How much of each pair to fetch ahead: a short value is read with what follows it.
    span: usize,
    marks_repeats: bool,
}

impl<'a> InMemory<'a> {
    /// The pairs that are left.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// The key `ahead` pairs on.
    pub fn key(&self, ahead: usize) -> &'a [u8] {
        self.pair(self.order[ahead]).0.bytes()
    }

    #[inline(always)]
    fn pair(&self, offset: u32) -> Pair<'a> {
        PairOffsets::of(self.bytes, (offset & !REPEAT) as usize).pair(self.bytes)
    }

    #[inline(always)]
    fn step(&mut self) -> Option<u32> {
        self.prefetch_after(0);
        self.order.split_off_first().copied()
    }

    #[inline(always)]
    fn prefetch_after(&self, index: usize) {
        if let Some(&ahead) = self.order.get(index + 24) {
            let at = (ahead & !REPEAT) as usize;
            [0, self.span].into_iter().for_each(|offset| prefetch(self.bytes, at + offset));
            if self.span > 64 {
                let lines = [64, 128, 192].map(|offset| offset.min(self.span));
                lines.into_iter().for_each(|offset| prefetch(self.bytes, at + offset));
            }
        }
    }
}

impl<'a> Iterator for InMemory<'a> {
    type Item = Pair<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Pair<'a>> {
        self.step().map(|offset| self.pair(offset))
    }
}

impl Cursor for InMemory<'_> {
    #[inline(always)]
    fn peek(&self) -> Option<Pair<'_>> {
        self.order.first().map(|&offset| self.pair(offset))
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        self.step();
        Ok(())
    }

    #[inline(always)]
    fn repeats(&self) -> bool {
        self.order.first().is_some_and(|offset| offset & REPEAT != 0)
    }

    /// All the values go first and then all the keys, so there is no branch on where a key ends.
    fn add_many(&mut self, most: usize, batch: &mut Groups) -> bool {
        let pairs = &self.order[..most.min(self.order.len()).min(u8::MAX.into())];
        if !self.marks_repeats || pairs.is_empty() {
            return false;
        }
        let (mut firsts, mut keys) = ([0u8; 256], 0u8);
        for (index, offset) in pairs.iter().enumerate() {
            firsts[usize::from(keys)] = index as u8;
            keys += u8::from(offset & REPEAT == 0);
        }
        firsts[usize::from(keys)] = pairs.len() as u8;
        let firsts = &firsts[..=keys.into()];

        batch.values.extend_padded(pairs.iter().enumerate().map(|(index, &offset)| {
            self.prefetch_after(index);
            self.pair(offset).1
        }));
        if let Some(count) = batch.counts.last_mut() {
            *count += u32::from(firsts[0]);
        }
        batch.counts.extend(firsts.windows(2).map(|ends| u32::from(ends[1] - ends[0])));
        batch
            .keys
            .extend_padded(firsts.windows(2).map(|ends| self.pair(pairs[ends[0] as usize]).0));
        self.order = &self.order[pairs.len()..];
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_sorting_agrees_with_a_stable_sort() {
        let mut grouped = 0;
        for seed in 0..400 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (stem, letters, longest) =
                ([0, 0, 5, 10, 14, 300][rng.usize(..6)], rng.u8(1..), rng.usize(..20));
            let letters = if seed % 2 == 0 { 1 } else { letters };
            let item = |rng: &mut fastrand::Rng| {
                let mut item = vec![7; if rng.u8(..10) == 0 { 0 } else { stem }];
                item.extend((0..rng.usize(..=longest)).map(|_| rng.u8(..=letters)));
                item
            };
            let count = [0, 1, 9, 100, 3_000][rng.usize(..5)];
            let mut pairs: Vec<_> = (0..count).map(|_| (item(&mut rng), item(&mut rng))).collect();
            let mut buffer = Buffer::new(0).unwrap();
            pairs.iter().for_each(|(key, value)| buffer.push((key[..].into(), value[..].into())));
            let sorted = |buffer: &Buffer| {
                buffer
                    .cursor()
                    .map(|(key, value)| (key.to_vec(), value.to_vec()))
                    .collect::<Vec<_>>()
            };

            let marks = |buffer: &Buffer| {
                Vec::from_iter(buffer.cursor().order.iter().map(|offset| offset & REPEAT != 0))
            };

            pairs.sort_by(|a, b| a.0.cmp(&b.0));
            let repeats: Vec<_> =
                (0..count).map(|at| at > 0 && pairs[at - 1].0 == pairs[at].0).collect();
            buffer.sort(SortOrder::ByKey, |_| true);
            assert_eq!((&sorted(&buffer), &marks(&buffer)), (&pairs, &repeats), "seed {seed}");
            if buffer.group() {
                grouped += 1;
                assert_eq!((&sorted(&buffer), &marks(&buffer)), (&pairs, &repeats), "seed {seed}");
            }
            for band in [1, 2, 32, 256] {
                buffer.sort(SortOrder::InBands(band), |_| true);
                for (rough, exact) in sorted(&buffer).chunks_mut(band).zip(pairs.chunks(band)) {
                    assert_eq!((rough.first(), rough.last()), (exact.first(), exact.last()));
                    rough.sort_by(|a, b| a.0.cmp(&b.0));
                    assert_eq!(rough, exact, "seed {seed}");
                }
            }
            pairs.sort();
            buffer.sort(SortOrder::ByKeyAndValue, |_| true);
            assert_eq!(sorted(&buffer), pairs, "seed {seed}");
        }
        assert!(grouped > 20);
    }
}
