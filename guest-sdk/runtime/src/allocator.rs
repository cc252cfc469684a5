//! Free lists for small objects. CPython has its own on other systems, but in WebAssembly it asks
//! `malloc` for every string and tuple.
//!
//! Each page of 64 KiB holds blocks of one size. A freed block goes back to its size's list, and
//! never to another size or to `malloc`.

use pyo3::ffi::{self, PyMemAllocatorDomain, PyMemAllocatorEx};
use std::arch::wasm32::memory_grow;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, null_mut};

const PAGE: usize = 1 << 16;
/// Growing the memory is a call to the host.
const PAGES_AT_ONCE: usize = 8;
/// Sizes are rounded up to this, which is also the blocks' alignment.
const STEP: usize = 16;
/// From this size on, they are rounded up to a multiple of half of it.
const COARSE: usize = 512;
/// `re` takes over 1 KiB for each match.
const LARGEST: usize = 2048;

unsafe extern "C" {
    fn malloc(size: usize) -> *mut c_void;
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn realloc(block: *mut c_void, size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
}

struct Heap {
    /// For each size in steps, the first free block. Each holds the address of the next.
    free: [Cell<*mut c_void>; LARGEST / STEP + 1],
    /// The size in steps of the blocks in each page of memory, or 0 if the page is not ours.
    sizes: [Cell<u8>; 1 << 16],
    /// The pages that have been taken from the host and have no size yet.
    unused: Cell<(usize, usize)>,
}

// SAFETY: a component has one thread.
unsafe impl Sync for Heap {}

static HEAP: Heap = Heap {
    free: [const { Cell::new(null_mut()) }; _],
    sizes: [const { Cell::new(0) }; _],
    unused: Cell::new((0, 0)),
};

/// Blocks from before this call came from `malloc`, and are told apart by their pages.
pub fn install() {
    let mut functions = PyMemAllocatorEx {
        ctx: null_mut(),
        malloc: Some(allocate),
        calloc: Some(allocate_zeroed),
        realloc: Some(resize),
        free: Some(release),
    };
    for domain in [PyMemAllocatorDomain::PYMEM_DOMAIN_MEM, PyMemAllocatorDomain::PYMEM_DOMAIN_OBJ] {
        // SAFETY: the functions keep `malloc`'s contract, also for the blocks that it has given.
        unsafe { ffi::PyMem_SetAllocator(domain, &mut functions) };
    }
}

#[inline(always)]
pub extern "C" fn allocate(_: *mut c_void, size: usize) -> *mut c_void {
    if size > LARGEST {
        weigh(size);
        // SAFETY: any size will do.
        return unsafe { malloc(size) };
    }
    let size = if size > COARSE { size.next_multiple_of(COARSE / 2) } else { size.max(1) };
    let steps = size.div_ceil(STEP);
    let list = &HEAP.free[steps];
    if list.get().is_null() && !add_page(steps) {
        return null_mut();
    }
    let block = list.get();
    // SAFETY: a free block holds the address of the next.
    list.set(unsafe { *block.cast() });
    block
}

/// Objects that compiled code has dropped are freed by a collection, so they must bring one on.
fn weigh(size: usize) {
    crate::values::heap::HEAP.get().weight += size as u64;
}

#[cold]
fn add_page(steps: usize) -> bool {
    let (mut page, mut end) = HEAP.unused.get();
    if page == end {
        page = memory_grow(0, PAGES_AT_ONCE);
        if page == usize::MAX {
            return false;
        }
        end = page + PAGES_AT_ONCE;
    }
    weigh(PAGE);
    HEAP.unused.set((page + 1, end));
    HEAP.sizes[page].set(steps as u8);
    let size = steps * STEP;
    for block in (0..(PAGE - crate::bytes::SLACK) / size).rev() {
        release(null_mut(), ptr::with_exposed_provenance_mut(page * PAGE + block * size));
    }
    true
}

extern "C" fn allocate_zeroed(context: *mut c_void, count: usize, size: usize) -> *mut c_void {
    let Some(total) = count.checked_mul(size).filter(|&total| total <= LARGEST) else {
        weigh(count.saturating_mul(size));
        // SAFETY: any sizes will do.
        return unsafe { calloc(count, size) };
    };
    let block = allocate(context, total);
    if !block.is_null() {
        // SAFETY: the block has at least `total` bytes.
        unsafe { block.cast::<u8>().write_bytes(0, total) };
    }
    block
}

extern "C" fn resize(context: *mut c_void, block: *mut c_void, size: usize) -> *mut c_void {
    if block.is_null() {
        return allocate(context, size);
    }
    let held = steps_of(block) * STEP;
    if held == 0 {
        weigh(size);
        // SAFETY: a block that is not ours came from `malloc`.
        return unsafe { realloc(block, size.max(1)) };
    }
    if size <= held && 2 * size >= held {
        return block;
    }
    let moved = allocate(context, size);
    if !moved.is_null() {
        // SAFETY: they are two blocks, each with at least that many bytes.
        unsafe { moved.cast::<u8>().copy_from_nonoverlapping(block.cast(), held.min(size)) };
        release(context, block);
    }
    moved
}

#[inline(always)]
pub extern "C" fn release(_: *mut c_void, block: *mut c_void) {
    match steps_of(block) {
        // SAFETY: a block that is not ours came from `malloc`, or is null.
        0 => unsafe { free(block) },
        // SAFETY: the block is ours and no longer in use, and has room for an address.
        steps => unsafe { *block.cast() = HEAP.free[steps].replace(block) },
    }
}

#[inline(always)]
fn steps_of(block: *mut c_void) -> usize {
    HEAP.sizes[block.addr() / PAGE].get().into()
}
