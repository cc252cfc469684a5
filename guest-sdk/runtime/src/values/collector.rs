//! Frees what a long loop or a recursion has dropped, before its record ends.
//!
//! Such work takes a [`Mark`] before it starts, and may collect between two rounds. Only values that were
//! made after the mark are collected, and all that is older counts as in use and stays where it is.
//! So its callers need not show their values: they can only hold older ones.

use super::heap::{self, BYTES, Chunk, HEADER, HEAP, LARGE, LEAST_BUDGET, REFERENCE, SLOTS, TEXT};
use super::{Kind, Value, py, text};
use crate::single::Single;
use pyo3::prelude::*;
use std::mem::replace;
use std::ops::Range;

/// In place of a header's content: the value is now at the address in its `object`.
const COPIED: u32 = 3;

/// The values that CPython's objects hold. A free place is unset.
static HELD: Single<Vec<Value>> = Single::new(Vec::new());
/// Before all values. While any is held, the heap is collected from here in place of being cleared.
static START: Single<Mark> = Single::new(Mark { weight: 0, top: 0, kept: 0 });
/// The heap's weight when CPython could last free its cycles.
static CYCLES_FREED: Single<u64> = Single::new(0);
/// From just before the call that CPython is making for compiled code. It is `None` while any other
/// code of the runtime uses values, so only [`Held`] values and older ones can point to newer ones.
static CALLED: Single<Option<Mark>> = Single::new(None);

/// A place in the heap. Compiled code reads the first field.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mark {
    /// As of the latest collection from here.
    weight: u64,
    top: usize,
    kept: usize,
}

impl Mark {
    #[inline(always)]
    pub fn now() -> Mark {
        let heap = HEAP.get();
        Mark { weight: heap.weight, top: heap.top, kept: heap.kept.len() }
    }

    #[inline(always)]
    pub fn is_due(&self) -> bool {
        HEAP.get().weight - self.weight > HEAP.get().budget
    }

    /// `roots` are all the values made since the mark that the loop still needs.
    #[inline(always)]
    pub fn collect_if_due(&mut self, roots: &mut [Value]) {
        if self.is_due() {
            *self = collect(*self, &mut roots.iter_mut());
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
    } else {
        START.get().collect_if_due(&mut []);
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
        false => *START.get() = collect(*START.get(), &mut std::iter::empty()),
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
pub fn collect(mark: Mark, roots: &mut dyn Iterator<Item = &mut Value>) -> Mark {
    let heap = HEAP.get();
    heap.close_chunk();
    let marked = heap.chunks.iter().rposition(|it| (it.start..=it.top).contains(&mark.top));
    let rest = marked.map_or(0..0, |it| mark.top..replace(&mut heap.chunks[it].top, mark.top));
    let older = marked.map_or(0, |it| it + 1);
    let (mut newer, released) = (heap.chunks.split_off(older), heap.kept.split_off(mark.kept));
    newer.sort_unstable_by_key(|chunk| chunk.start);
    let next = Mark { weight: heap.weight, ..mark };
    heap.begin_chunk(0);

    let is_reused = vec![false; newer.len()];
    let mut copier = Copier { rest, newer, is_reused, pending: Vec::new() };
    for place in 0..older {
        let Chunk { start: mut at, top, .. } = HEAP.get().chunks[place];
        while at < top {
            let value = Value::new(Kind::Block, at as u32);
            copier.follow(value);
            at += value.header().size as usize & !7;
        }
    }
    roots.chain(HELD.get()).for_each(|root| *root = copier.keep(*root));
    while let Some(value) = copier.pending.pop() {
        copier.follow(value);
    }

    let heap = HEAP.get();
    heap.close_chunk();
    for (chunk, _) in copier.newer.into_iter().zip(copier.is_reused).filter(|it| it.1) {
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
    /// What is collected: the rest of the mark's chunk, and the later chunks, by their addresses.
    rest: Range<usize>,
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
        let Some(address) = value.is_in_heap().then(|| value.low() as usize) else { return value };
        let chunk = self.chunk_of(address);
        if chunk.is_none() && !self.rest.contains(&address) {
            return value;
        }
        let (header, kind) = (value.header(), value.kind());
        let (content, size) = (header.size & 7, header.size as usize & !7);
        let copy = match content {
            COPIED => return Value::new(kind, header.object as u32),
            TEXT => text::relocate(value),
            _ if let Some(chunk) =
                chunk.filter(|&it| size > LARGE && size == self.newer[it].size) =>
            {
                if !replace(&mut self.is_reused[chunk], true) {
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

    fn chunk_of(&self, address: usize) -> Option<usize> {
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
