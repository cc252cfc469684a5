//! Combines a map task's values by key, in bounded memory, for as long as that pays.
//!
//! Every decision here follows from the emitted pairs alone, and not from batch edges or time.
//! Otherwise a float sum would differ from run to run.

use super::key::Key;
use super::sink::Sink;
use super::slots::Slot;
use super::table::{KEY_BYTES, QUEUE, Table};
use crate::Data;
use std::mem::needs_drop;

/// Fewer keys than this say little about how often keys repeat.
const TRIAL_KEYS: usize = 16_384;
/// How many pairs pass by when the combiner first steps aside. Each further time it is twice as many.
const FIRST_REST: u64 = 1 << 21;

/// The part that the record loop sees. The app's function is behind one call for each queue.
pub(crate) struct Combiner<V> {
    queue: Vec<Slot<V>>,
    /// The queue's length at which the table is next checked for room.
    due: usize,
    /// How many more pairs pass by uncombined.
    rest: u64,
    state: Option<Box<dyn Combine<V>>>,
}

impl<V: Data> Combiner<V> {
    pub fn none() -> Self {
        Combiner { queue: Vec::new(), due: 0, rest: u64::MAX, state: None }
    }

    pub fn new(combine: impl Fn(&mut V, V) + 'static) -> Self
    where
        V: Default,
    {
        let table = Table::new();
        let state = State { table, combine, added: 0, rests: 0, scratch: Vec::new() };
        Combiner {
            queue: Vec::with_capacity(QUEUE),
            due: QUEUE,
            rest: 0,
            state: Some(Box::new(state)),
        }
    }

    pub fn is_none(&self) -> bool {
        self.state.is_none()
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.rest == 0
    }

    pub fn passed_by(&mut self, pairs: usize) {
        self.rest = self.rest.saturating_sub(pairs as u64);
    }

    /// Never true while the combiner is closed.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.queue.len() < self.due
    }

    /// Does nothing unless it [`has_room`](Combiner::has_room).
    #[inline(always)]
    pub(super) fn queue(&mut self, key: Key, value: V) {
        if self.has_room() {
            // SAFETY: `due` is at most `QUEUE`, and is zero unless the queue has that capacity.
            unsafe { std::hint::assert_unchecked(self.queue.len() != self.queue.capacity()) };
            self.queue.push((key, value));
        }
    }

    /// The rest of the queue. What is put there counts once it is [`settle`](Combiner::settle)d.
    #[inline(always)]
    pub(super) fn room(&mut self) -> Room<V> {
        let first = self.queue.as_mut_ptr();
        Room { next: first.wrapping_add(self.queue.len()), end: first.wrapping_add(self.due) }
    }

    /// # Safety
    /// The combiner must not have been used since it gave `room`.
    #[inline(always)]
    pub(super) unsafe fn settle(&mut self, room: Room<V>) {
        // SAFETY: `next` has moved on within the queue, past pairs that were written.
        unsafe { self.queue.set_len(room.next.offset_from_unsigned(self.queue.as_ptr())) };
    }

    /// Takes any pair.
    #[inline]
    pub fn add(&mut self, key: &[u8], value: V, sink: &mut Sink) {
        if !self.has_room() {
            self.make_room(sink);
        }
        if !self.has_room() || key.len() > KEY_BYTES {
            sink.spill(key, &value);
        } else if key.len() <= Key::INLINE && !needs_drop::<V>() {
            self.queue(Key::inline(key), value);
        } else if let Some(state) = &mut self.state {
            let heavy = state.add(key, value);
            self.due = if heavy { self.queue.len() } else { self.due - 1 };
        }
    }

    /// Empties the queue. It changes nothing about when the table is drained.
    pub fn absorb(&mut self) {
        if let Some(state) = &mut self.state {
            state.add_all(&mut self.queue);
            self.due -= self.queue.len();
            self.queue.clear();
        }
    }

    #[inline(never)]
    fn make_room(&mut self, sink: &mut Sink) {
        self.absorb();
        if let Some(state) = &mut self.state {
            self.rest = state.make_room(sink);
            self.due = if self.is_open() { QUEUE } else { 0 };
        }
    }

    pub fn finish(&mut self, sink: &mut Sink) {
        self.absorb();
        self.state.iter_mut().for_each(|state| state.drain(sink));
    }
}

/// The free part of a combiner's queue, which a loop can keep in registers.
pub(super) struct Room<V> {
    next: *mut Slot<V>,
    end: *mut Slot<V>,
}

impl<V> Room<V> {
    /// In bytes.
    #[inline(always)]
    pub fn left(&self) -> usize {
        self.end.addr() - self.next.addr()
    }

    #[inline(always)]
    pub fn pairs(&self) -> usize {
        self.left() / size_of::<Slot<V>>()
    }

    /// # Safety
    /// Some room must be left, and the combiner must not have been used since it gave it.
    #[inline(always)]
    pub unsafe fn put(self, key: Key, value: V) -> Room<V> {
        // SAFETY: `end` is within the queue's capacity, as in `Combiner::queue`.
        unsafe {
            self.next.write((key, value));
            Room { next: self.next.add(1), end: self.end }
        }
    }
}

trait Combine<V> {
    fn add_all(&mut self, pairs: &mut [Slot<V>]);
    /// Says whether the values now own too much memory.
    fn add(&mut self, key: &[u8], value: V) -> bool;
    /// Says how many pairs should pass by before the next one is added.
    fn make_room(&mut self, sink: &mut Sink) -> u64;
    fn drain(&mut self, sink: &mut Sink);
}

struct State<V, F> {
    table: Table<V>,
    combine: F,
    /// The pairs that went into what the table holds.
    added: u64,
    rests: u32,
    scratch: Vec<u8>,
}

impl<V: Data + Default, F: Fn(&mut V, V)> State<V, F> {
    /// Combining pays from about one hit in two. A table that is still small need only be on its
    /// way there; and a task that has outlasted one rest is long enough to try the largest.
    fn pays(&self) -> bool {
        let (keys, most) = (self.table.len() as u64, self.table.most() as u64);
        let hits = self.added - keys;
        let promising =
            || self.rests > 0 || keys < TRIAL_KEYS as u64 || hits * most >= 2 * keys * self.added;
        hits >= keys || self.table.can_grow() && promising()
    }
}

impl<V: Data + Default, F: Fn(&mut V, V)> Combine<V> for State<V, F> {
    fn add_all(&mut self, pairs: &mut [Slot<V>]) {
        self.added += pairs.len() as u64;
        self.table.add_all(pairs, &self.combine);
    }

    fn add(&mut self, key: &[u8], value: V) -> bool {
        let mut heap = 0;
        if needs_drop::<V>() {
            // In memory a value is larger than its encoding, and a list has room to grow.
            self.scratch.clear();
            value.encode(&mut self.scratch, true);
            heap = 4 * self.scratch.len() + 32;
        }
        self.added += 1;
        self.table.add(key, value, heap, &self.combine);
        self.table.is_heavy()
    }

    fn make_room(&mut self, sink: &mut Sink) -> u64 {
        if !self.table.is_full() {
            return 0;
        }
        let pays = self.pays();
        if pays && self.table.can_grow() {
            self.table.grow();
            return 0;
        }
        self.drain(sink);
        if pays {
            return 0;
        }
        self.rests += 1;
        FIRST_REST << (self.rests - 1)
    }

    fn drain(&mut self, sink: &mut Sink) {
        self.table.drain(sink);
        self.added = 0;
    }
}
