//! The combiner's hash table: open addressing, with short keys in the slots.

use super::key::Key;
use super::sink::Sink;
use super::slots::{GROUP, Slot, Slots};
use crate::Data;
use crate::tuning::{LINE, touch, unrolled};
use std::mem::{MaybeUninit, needs_drop, replace, take};
use std::ops::Range;

/// How many pairs are looked up together.
pub(super) const QUEUE: usize = 512;
/// Longer keys are not combined.
pub(super) const KEY_BYTES: usize = 1024;

// A guest may have only 48 MiB, and never gives memory back. The table grows by fours, so with
// all its earlier sizes it takes 32 MiB, and the arena 8. Values that own memory get most of the
// slots' share.
const SLOT_BYTES: usize = 24 << 20;
const SLOT_BYTES_BESIDE_HEAP: usize = 6 << 20;
const HEAP_BYTES: usize = 20 << 20;
const ARENA_BYTES: usize = 8 << 20;
/// Sparse enough that a few hundred keys seldom collide: each collision is a branch guessed wrong.
const LEAST_SLOTS: usize = 16 * QUEUE;

pub(super) struct Table<V> {
    slots: Slots<V>,
    used: usize,
    /// The long keys.
    arena: Vec<u8>,
    /// An estimate from above of the memory that the values own.
    heap: usize,
}

impl<V: Data + Default> Table<V> {
    /// The number of slots at the start, and at the largest.
    const SIZES: (usize, usize) = {
        let bytes = if needs_drop::<V>() { SLOT_BYTES_BESIDE_HEAP } else { SLOT_BYTES };
        let (mut first, mut growth) = (bytes / size_of::<Slot<V>>(), 1);
        while first / 4 >= LEAST_SLOTS {
            (first, growth) = (first / 4, growth * 4);
        }
        first = if first > LEAST_SLOTS { first / GROUP * GROUP } else { LEAST_SLOTS };
        (first, first * growth)
    };
    const MOST_SLOTS: usize = Self::SIZES.1;

    pub fn new() -> Self {
        Table { slots: Slots::new(Self::SIZES.0), used: 0, arena: Vec::new(), heap: 0 }
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.used
    }

    /// The number of keys at its largest.
    pub fn most(&self) -> usize {
        Self::MOST_SLOTS / 4 * 3
    }

    /// Whether it should grow or be drained before it takes another queue.
    pub fn is_full(&self) -> bool {
        let keys = if self.can_grow() { self.slots.len() / 4 + QUEUE } else { self.most() };
        self.used + QUEUE > keys
            || self.arena.len() + QUEUE * KEY_BYTES > ARENA_BYTES
            || self.is_heavy()
    }

    pub fn is_heavy(&self) -> bool {
        self.heap > HEAP_BYTES
    }

    pub fn can_grow(&self) -> bool {
        self.slots.len() * 4 <= Self::MOST_SLOTS
            && self.arena.len() + QUEUE * KEY_BYTES <= ARENA_BYTES
            && !self.is_heavy()
    }

    pub fn grow(&mut self) {
        let larger = Slots::new(self.slots.len() * 4);
        for (key, value) in replace(&mut self.slots, larger).iter_mut().map(take) {
            if !key.is_empty() {
                let home = self.slots.home(key.stored().map_or(key, |(bare, _)| bare));
                let at = self.probe(home, |_| false);
                self.slots[at] = (key, value);
            }
        }
    }

    /// The first slot from `at` on that is empty or `matches`.
    #[inline(always)]
    fn probe(&self, mut at: usize, matches: impl Fn(Key) -> bool) -> usize {
        while !(matches(self.slots[at].0) | self.slots[at].0.is_empty()) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    #[inline(always)]
    fn put(&mut self, at: usize, (key, value): Slot<V>, combine: &impl Fn(&mut V, V)) {
        let slot = &mut self.slots[at];
        if slot.0.is_empty() {
            *slot = (key, value);
            self.used += 1;
        } else {
            combine(&mut slot.1, value);
        }
    }

    /// Adds up to [`QUEUE`] pairs with inline keys. Those that find their key at home are combined
    /// first. All the pairs of one key fall on the same side, so they are combined in order.
    pub fn add_all(&mut self, pairs: &mut [Slot<V>], combine: &impl Fn(&mut V, V)) {
        let mut room = [MaybeUninit::uninit(); QUEUE];
        let homes = self.slots.homes(pairs, &mut room);
        let slots = self.slots.as_mut_ptr();
        let (mut strays, mut stray_count) = ([MaybeUninit::<u16>::uninit(); QUEUE], 0);
        unrolled(pairs.len(), |at| {
            // SAFETY: `at`, and so `stray_count`, is below all lengths. A home is a slot.
            unsafe {
                let slot = &mut *slots.with_addr(*homes.get_unchecked(at));
                let pair = pairs.get_unchecked_mut(at);
                if slot.0 == pair.0 {
                    combine(&mut slot.1, take(&mut pair.1));
                } else {
                    strays.get_unchecked_mut(stray_count).write(at as u16);
                    stray_count += 1;
                }
            }
        });
        // SAFETY: that many were written, and the slots have not moved.
        unsafe { self.add_strays(strays[..stray_count].assume_init_ref(), homes, pairs, combine) };
    }

    /// Adds the pairs whose keys are new, or stand further on.
    ///
    /// # Safety
    /// Each of `homes` must be the address of a slot.
    #[inline(never)]
    unsafe fn add_strays(
        &mut self,
        strays: &[u16],
        homes: &[usize],
        pairs: &mut [Slot<V>],
        combine: &impl Fn(&mut V, V),
    ) {
        let Range { start, end } = self.slots.as_ptr_range();
        let furthest = end.addr() - LINE - 1;
        let mut ahead = [MaybeUninit::<usize>::uninit(); QUEUE];
        for (ahead, &at) in ahead.iter_mut().zip(strays) {
            let home = homes[usize::from(at)];
            // SAFETY: it is the address of a slot.
            let vacant = unsafe { (*start.with_addr(home)).0.is_empty() };
            let beyond = home + LINE.max(size_of::<Slot<V>>());
            ahead.write(std::hint::select_unpredictable(vacant, home, beyond).min(furthest));
        }
        // SAFETY: one was written for each stray, and is more than a line short of the slots' end.
        unsafe { touch(&self.slots, ahead[..strays.len()].assume_init_ref(), LINE) };
        let Range { start, end } = self.slots.as_mut_ptr_range();
        for &at in strays {
            let mut next = start.with_addr(homes[usize::from(at)]);
            let pair = &mut pairs[usize::from(at)];
            loop {
                // SAFETY: it starts at a slot and wraps at their end, and nothing borrows them.
                let slot = unsafe { &mut *next };
                if slot.0.is_empty() {
                    *slot = take(pair);
                    self.used += 1;
                    break;
                } else if slot.0 == pair.0 {
                    combine(&mut slot.1, take(&mut pair.1));
                    break;
                }
                next = if next.wrapping_add(1) == end { start } else { next.wrapping_add(1) };
            }
        }
    }

    /// Adds one pair with any key up to [`KEY_BYTES`], whose value may own up to `heap` bytes.
    pub fn add(&mut self, bytes: &[u8], value: V, heap: usize, combine: &impl Fn(&mut V, V)) {
        self.heap += heap;
        if bytes.len() <= Key::INLINE {
            let key = Key::inline(bytes);
            let at = self.probe(self.slots.home(key), |held| held == key);
            return self.put(at, (key, value), combine);
        }
        let key = Key::long(bytes);
        let at = self.probe(self.slots.home(key), |held| {
            held.stored().is_some_and(|(bare, range)| bare == key && self.arena[range] == *bytes)
        });
        let offset = self.arena.len();
        if self.slots[at].0.is_empty() {
            self.arena.reserve_exact(ARENA_BYTES - offset);
            crate::column::append(&mut self.arena, bytes);
        }
        self.put(at, (key.stored_at(offset), value), combine);
    }

    pub fn drain(&mut self, sink: &mut Sink) {
        for slots in self.slots.chunks_mut(64) {
            // A branch on each slot would be guessed wrong half of the time.
            let mut held = 0u64;
            unrolled(slots.len(), |at| held |= u64::from(!slots[at].0.is_empty()) << at);
            while held != 0 {
                let (key, value) = take(&mut slots[held.trailing_zeros() as usize]);
                held &= held - 1;
                match key.stored() {
                    Some((_, range)) => sink.spill(&self.arena[range], &value),
                    None => sink.spill_short(key.unpack(), &value),
                }
            }
        }
        self.arena.clear();
        (self.used, self.heap) = (0, 0);
    }
}
