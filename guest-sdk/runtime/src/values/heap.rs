//! Where values live: chunks that are filled in order, and emptied at once when a record ends.

use super::{Kind, Value};
use crate::bytes::SLACK;
use crate::single::Single;
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::arch::wasm32::{u64x2_splat, v128};
use std::ptr::null_mut;

const CHUNK: usize = 64 << 10;
/// Anything larger has a chunk of its own.
pub const LARGE: usize = CHUNK / 2;
pub const HEADER: usize = size_of::<Header>();
/// What a loop may allocate between two collections, unless more than a third of that is in use.
pub const LEAST_BUDGET: u64 = 4 << 20;
/// What a reference to an object weighs, since a loop may take many and allocate nothing.
pub const REFERENCE: u64 = 16;

/// What follows a header, as the low bits of its `size` say.
pub const SLOTS: u32 = 0;
pub const BYTES: u32 = 1;
pub const TEXT: u32 = 2;

#[repr(C)]
pub struct Header {
    /// With the header, and a multiple of 8.
    pub size: u32,
    /// The same value in CPython, once there is one.
    pub object: *mut PyObject,
}

/// Compiled code reads and writes the first four fields.
#[repr(C)]
pub struct Heap {
    pub top: usize,
    pub end: usize,
    /// All that has been allocated so far, also by CPython. It tells when to collect.
    pub weight: u64,
    pub budget: u64,
    pub chunks: Vec<Chunk>,
    /// A reference to each object that a value may point to.
    pub kept: Vec<*mut PyObject>,
}

pub struct Chunk {
    pub start: usize,
    pub size: usize,
    /// Where its values end. That of the last chunk is the heap's `top`.
    pub top: usize,
}

pub static HEAP: Single<Heap> = Single::new(Heap::EMPTY);

impl Heap {
    pub const EMPTY: Heap = Heap {
        top: 0,
        end: 0,
        weight: 0,
        budget: LEAST_BUDGET,
        chunks: Vec::new(),
        kept: Vec::new(),
    };

    pub fn close_chunk(&mut self) {
        if let Some(last) = self.chunks.last_mut().filter(|_| self.end != 0) {
            last.top = self.top;
        }
        (self.top, self.end) = (0, 0);
    }

    /// With room for at least `size` bytes.
    #[cold]
    pub fn begin_chunk(&mut self, size: usize) {
        self.close_chunk();
        let size = if size > LARGE { size } else { CHUNK };
        // SAFETY: the size is not zero.
        let start = unsafe { alloc(layout(size)) } as usize;
        if start == 0 {
            handle_alloc_error(layout(size));
        }
        self.chunks.push(Chunk { start, size, top: start });
        (self.top, self.end, self.weight) = (start, start + size, self.weight + size as u64);
    }
}

/// With room for the last value's bytes to be written as `bytes.rs` does.
fn layout(size: usize) -> Layout {
    Layout::from_size_align(size.saturating_add(SLACK), 8)
        .expect("a value is smaller than the memory")
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: `begin_chunk` allocated it so.
        unsafe { dealloc(self.start as *mut u8, layout(self.size)) }
    }
}

/// A value with `size` bytes of this `content`, which the caller must fill.
#[inline(always)]
pub fn allocate(kind: Kind, content: u32, size: usize) -> Value {
    let (heap, size) = (HEAP.get(), (size + HEADER + 7) & !7);
    if heap.end - heap.top < size {
        heap.begin_chunk(size);
    }
    let value = Value::new(kind, heap.top as u32);
    heap.top += size;
    *value.header() = Header { size: size as u32 | content, object: null_mut() };
    value
}

#[inline(always)]
pub fn with_slots(kind: Kind, slots: &[Value]) -> Value {
    let value = allocate(kind, SLOTS, size_of_val(slots));
    slots.iter().enumerate().for_each(|(place, &slot)| value.set_slot(place, slot));
    value
}

#[repr(C, packed(8))]
struct Pair(v128);

/// With `count` slots, of which the first are `start` and the rest are unset.
#[inline(always)]
pub fn block(kind: Kind, start: &[Value], count: usize) -> Value {
    let block = allocate(kind, SLOTS, count.checked_mul(8).expect("a list fits in the memory"));
    start.iter().enumerate().for_each(|(place, &slot)| block.set_slot(place, slot));
    let (mut at, unset) = (start.len(), u64x2_splat(Value::UNSET.bits()));
    while at + 4 <= count {
        // SAFETY: it has those slots, and a store needs no alignment. Volatile, as in `set_slot`.
        unsafe {
            let pairs = block.content::<Value>().add(at).cast::<Pair>();
            pairs.write_volatile(Pair(unset));
            pairs.add(1).write_volatile(Pair(unset));
        }
        at += 4;
    }
    (0..3)
        .filter(|more| at + more < count)
        .for_each(|more| block.set_slot(at + more, Value::UNSET));
    block
}

/// A value that points to nothing.
#[inline(always)]
pub fn plain<T: Copy>(kind: Kind, content: T) -> Value {
    let value = allocate(kind, BYTES, size_of::<T>());
    // SAFETY: it has room for that.
    unsafe { value.content::<T>().write_unaligned(content) };
    value
}

#[inline(always)]
pub fn keep(object: Bound<'_, PyAny>) -> *mut PyObject {
    let object = object.into_ptr();
    HEAP.get().kept.push(object);
    HEAP.get().weight += REFERENCE;
    object
}

pub fn release(object: *mut PyObject) {
    // SAFETY: it is the reference that `keep` took.
    crate::layout::release(unsafe { Bound::from_owned_ptr(super::py(), object) });
}

/// Ends the values that `work` makes. It must change no older value, and make no object of one.
pub fn temporarily<T>(work: impl FnOnce() -> T) -> T {
    temporarily_if(work, || true)
}

/// As [`temporarily`], if it `is_safe` before and afterwards.
#[inline(always)]
pub fn temporarily_if<T>(work: impl FnOnce() -> T, is_safe: impl Fn() -> bool) -> T {
    let was_safe = is_safe();
    let heap = HEAP.get();
    let (top, end, chunks, kept) = (heap.top, heap.end, heap.chunks.len(), heap.kept.len());
    let result = super::collector::from_python(work);
    if !was_safe || !is_safe() {
        return result;
    }
    let heap = HEAP.get();
    heap.chunks.truncate(chunks);
    (heap.top, heap.end) = (top, end);
    release_from(kept);
    result
}

#[inline(always)]
fn release_from(start: usize) {
    while HEAP.get().kept.len() > start {
        release(HEAP.get().kept.pop().expect("there is one"));
    }
}

/// Ends every value but the constants.
#[inline(always)]
pub fn clear() {
    let heap = HEAP.get();
    match &heap.chunks[..] {
        [only] if heap.end != 0 => heap.top = only.start,
        _ => clear_chunks(heap),
    }
    release_from(0);
}

#[cold]
fn clear_chunks(heap: &mut Heap) {
    heap.close_chunk();
    heap.chunks.truncate(usize::from(heap.chunks.first().is_some_and(|it| it.size == CHUNK)));
    heap.budget = LEAST_BUDGET;
    if let [first] = &heap.chunks[..] {
        (heap.top, heap.end) = (first.start, first.start + first.size);
    }
}

/// These are for a value that is in the heap, and has such a slot.
impl Value {
    #[inline(always)]
    pub fn is_in_heap(self) -> bool {
        (Kind::Ascii as u64..Kind::Int as u64).contains(&(self.bits() >> 32))
    }

    #[inline(always)]
    pub fn header(self) -> &'static mut Header {
        // SAFETY: `allocate` wrote it.
        unsafe { &mut *(self.low() as *mut Header) }
    }

    #[inline(always)]
    pub fn content<T>(self) -> *mut T {
        (self.low() as usize + HEADER) as *mut T
    }

    /// What [`plain`] was given, if it is of this `kind`.
    #[inline(always)]
    pub fn plain<T: Copy>(self, kind: Kind) -> Option<T> {
        // SAFETY: each kind has one type of content.
        self.is(kind).then(|| unsafe { self.content::<T>().read_unaligned() })
    }

    /// Only where none of them is a [number](Value::number).
    #[inline(always)]
    pub fn slots(self) -> &'static mut [Value] {
        let count = (self.header().size as usize - HEADER) / 8;
        // SAFETY: they were all set when it was made.
        unsafe { std::slice::from_raw_parts_mut(self.content(), count) }
    }

    #[inline(always)]
    pub fn slot(self, place: usize) -> Value {
        // SAFETY: as above.
        unsafe { *self.content::<Value>().add(place) }
    }

    /// Volatile, lest a loop of these become `memory.copy`, which is a call to the host.
    #[inline(always)]
    pub fn set_slot(self, place: usize, value: Value) {
        // SAFETY: as above.
        unsafe { self.content::<Value>().add(place).write_volatile(value) }
    }

    /// A slot that began as unset may hold a plain number in its low half.
    #[inline(always)]
    pub fn number(self, place: usize) -> usize {
        // SAFETY: as above.
        unsafe { *self.content::<usize>().add(2 * place) }
    }

    #[inline(always)]
    pub fn set_number(self, place: usize, number: usize) {
        // SAFETY: as above.
        unsafe { *self.content::<u64>().add(place) = number as u64 }
    }
}
