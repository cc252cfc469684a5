//! Frees what a long loop has dropped, before its record ends.
//!
//! A loop takes a [`Mark`] before it starts, and may collect between two rounds. Only chunks that were
//! begun after the mark are collected, and all that is older counts as in use and stays where it is.
//! So the loop's callers need not show their values: they can only hold older ones.

use super::heap::{self, BYTES, Chunk, HEADER, HEAP, LARGE, LEAST_BUDGET, REFERENCE, SLOTS, TEXT};
use super::{Kind, Value, py, text};
use crate::single::Single;
use pyo3::prelude::*;

/// In place of a header's content: the value is now at the address in its `object`.
const COPIED: u32 = 3;

/// The values that CPython's objects hold. A free place is unset.
static HELD: Single<Vec<Value>> = Single::new(Vec::new());
/// While any value is held, the heap is collected in place of being cleared. This is the last time.
static COLLECTED: Single<u64> = Single::new(0);
/// The heap's weight when CPython could last free its cycles.
static CYCLES_FREED: Single<u64> = Single::new(0);
/// From just before the call that CPython is making for compiled code. It is `None` while any other
/// code of the runtime uses values, so only [`Held`] values and older ones can point to newer ones.
static CALLED: Single<Option<Mark>> = Single::new(None);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Mark(u64);

impl Mark {
    #[inline(always)]
    pub fn now() -> Mark {
        Mark(HEAP.get().weight)
    }

    /// `roots` are all the values made since the mark that the loop still needs.
    #[inline(always)]
    pub fn collect_if_due(&mut self, roots: &mut [Value]) {
        if HEAP.get().weight - self.0 > HEAP.get().budget {
            *self = collect(*self, roots);
        }
    }
}

/// For a `call` of CPython's, which may hold a loop.
#[inline(always)]
pub fn in_python<T>(call: impl FnOnce() -> T) -> T {
    *CALLED.get() = Some(Mark::now());
    let result = call();
    *CALLED.get() = None;
    result
}

/// For `work` that CPython may have asked for, and that uses values.
#[inline(always)]
pub fn from_python<T>(work: impl FnOnce() -> T) -> T {
    let mark = CALLED.get().take();
    let result = work();
    *CALLED.get() = mark;
    result
}

/// As [`from_python`], for a `round` of a loop of CPython's. It must give no value.
pub fn round_of_python<T>(round: impl FnOnce() -> T) -> T {
    let mut mark = CALLED.get().take();
    let result = round();
    mark.iter_mut().for_each(|mark| mark.collect_if_due(&mut []));
    *CALLED.get() = mark;
    result
}

/// Call it when no value of the record is in use.
#[inline(always)]
pub fn end_record() {
    if HELD.get().is_empty() {
        heap::clear();
    } else if HEAP.get().weight - *COLLECTED.get() > HEAP.get().budget {
        end_batch();
    }
    if HEAP.get().weight - *CYCLES_FREED.get() > LEAST_BUDGET {
        free_cycles();
    }
}

/// CPython runs a collection that is due only between its own instructions, or when it is asked for signals.
#[cold]
fn free_cycles() {
    *CYCLES_FREED.get() = HEAP.get().weight;
    // The sandbox has no signals, so nothing is raised.
    _ = py().check_signals();
}

/// Call it before a batch is dropped, since text may point into that.
pub fn end_batch() {
    match HELD.get().is_empty() {
        true => heap::clear(),
        false => *COLLECTED.get() = collect(Mark(0), &mut []).0,
    }
}

pub fn holds_nothing() -> bool {
    HELD.get().is_empty()
}

/// A value that lasts for as long as this does.
pub struct Held(usize);

impl Held {
    pub fn new(value: Value) -> Held {
        HELD.get().push(value);
        Held(HELD.get().len() - 1)
    }

    pub fn value(&self) -> Value {
        HELD.get()[self.0]
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD.get()[self.0] = Value::UNSET;
        while HELD.get().pop_if(|last| *last == Value::UNSET).is_some() {}
    }
}

/// Copies what is in use to new chunks, and gives the loop's next mark.
#[cold]
pub fn collect(mark: Mark, roots: &mut [Value]) -> Mark {
    let heap = HEAP.get();
    heap.close_chunk();
    let older = heap.chunks.partition_point(|chunk| chunk.weight < mark.0);
    let mut newer = heap.chunks.split_off(older);
    let released = heap.kept.split_off(newer.first().map_or(heap.kept.len(), |it| it.kept));
    newer.sort_unstable_by_key(|chunk| chunk.start);
    let next = Mark::now();
    heap.begin_chunk(0);

    let mut copier = Copier { is_reused: vec![false; newer.len()], newer, pending: Vec::new() };
    for place in 0..older {
        let Chunk { start: mut at, top, .. } = HEAP.get().chunks[place];
        while at < top {
            let value = Value::new(Kind::Block, at as u32);
            copier.follow(value);
            at += value.header().size as usize & !7;
        }
    }
    roots.iter_mut().chain(HELD.get()).for_each(|root| *root = copier.keep(*root));
    while let Some(value) = copier.pending.pop() {
        copier.follow(value);
    }

    let heap = HEAP.get();
    heap.close_chunk();
    for (mut chunk, _) in copier.newer.into_iter().zip(copier.is_reused).filter(|it| it.1) {
        (chunk.weight, chunk.kept) = (heap.weight, heap.kept.len());
        heap.weight += chunk.size as u64;
        heap.chunks.push(chunk);
    }
    heap.begin_chunk(0);
    let in_use = heap.chunks.iter().map(|it| it.size as u64).sum::<u64>();
    heap.budget = LEAST_BUDGET.max(3 * (in_use + REFERENCE * heap.kept.len() as u64));
    released.into_iter().for_each(heap::release);
    free_cycles();
    next
}

struct Copier {
    /// The chunks that are collected, by their addresses.
    newer: Vec<Chunk>,
    /// For each: it holds one large value, which is in use and is not copied.
    is_reused: Vec<bool>,
    /// Values that are kept, but what they point to may not be yet.
    pending: Vec<Value>,
}

impl Copier {
    /// Keeps all that `value` points to.
    fn follow(&mut self, value: Value) {
        let header = value.header();
        keep_again(header.object);
        if header.size & 7 == SLOTS {
            for place in 0..(header.size as usize - HEADER) / 8 {
                // SAFETY: it has that slot, which holds a value or a number.
                if let Some(slot) = unsafe { *value.content::<Option<Value>>().add(place) } {
                    value.set_slot(place, self.keep(slot));
                }
            }
        }
    }

    /// Gives `value` at its new place.
    fn keep(&mut self, value: Value) -> Value {
        if value.is(Kind::Object) {
            keep_again(value.low() as _);
        }
        let Some(chunk) = self.chunk_of(value) else { return value };
        let (header, kind) = (value.header(), value.kind());
        let (content, size) = (header.size & 7, header.size as usize & !7);
        let copy = match content {
            COPIED => return Value::new(kind, header.object as u32),
            TEXT => text::relocate(value),
            _ if size > LARGE && size == self.newer[chunk].size => {
                if !std::mem::replace(&mut self.is_reused[chunk], true) {
                    self.pending.push(value);
                }
                return value;
            }
            _ => {
                debug_assert!(matches!(content, SLOTS | BYTES));
                let copy = heap::allocate(kind, content, size - HEADER);
                // SAFETY: both have that many bytes.
                unsafe { copy.content::<u8>().copy_from(value.content(), size - HEADER) };
                copy
            }
        };
        copy.header().object = header.object;
        (header.size, header.object) = (size as u32 | COPIED, copy.low() as _);
        self.pending.push(copy);
        copy
    }

    fn chunk_of(&self, value: Value) -> Option<usize> {
        let address = value.is_in_heap().then(|| value.low() as usize)?;
        let chunk = self.newer.partition_point(|it| it.start <= address).checked_sub(1)?;
        (address < self.newer[chunk].top).then_some(chunk)
    }
}

fn keep_again(object: *mut pyo3::ffi::PyObject) {
    // SAFETY: the heap's earlier reference is released only after this.
    if let Some(object) = unsafe { Bound::from_borrowed_ptr_or_opt(py(), object) } {
        heap::keep(object);
    }
}
