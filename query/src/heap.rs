//! The runtime's memory: free lists for small blocks, and huge pages for `malloc`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::arch::wasm32::{memory_grow, memory_size};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const PAGE: usize = 1 << 16;
/// The host can back memory with a huge page only if all of that page is there when it is first
/// touched. Small pages would cost a task a fault for every 4 KiB.
const HUGE_PAGE: usize = 2 << 20;

/// Replaces the C library's, which grows the memory by just what is asked for.
#[unsafe(no_mangle)]
extern "C" fn sbrk(increment: usize) -> usize {
    static END: AtomicUsize = AtomicUsize::new(0);
    let size = memory_size(0) * PAGE;
    let start = if END.load(Relaxed) == 0 { size } else { END.load(Relaxed) };
    let needed = start.checked_add(increment).and_then(|it| it.checked_next_multiple_of(HUGE_PAGE));
    match needed {
        Some(needed) if needed <= size || memory_grow(0, (needed - size) / PAGE) != usize::MAX => {
            END.store(start + increment, Relaxed);
            start
        }
        _ => usize::MAX,
    }
}

/// Small sizes are rounded up to this, which is also their blocks' alignment.
const STEP: usize = 16;
const LARGEST: usize = 256;
/// What a list takes from `malloc` at a time. It never gives that back.
const CHUNK: usize = 8 << 10;

/// For each size in steps, the first free block. Each holds the address of the next.
struct FreeLists([Cell<*mut u8>; LARGEST / STEP + 1]);

// SAFETY: a component has one thread.
unsafe impl Sync for FreeLists {}

/// Planning, and DataFusion's work on single rows, spend a tenth of their time in `malloc`.
#[global_allocator]
static ALLOCATOR: FreeLists = FreeLists([const { Cell::new(null_mut()) }; _]);

impl FreeLists {
    #[inline]
    fn list(&self, layout: Layout) -> Option<&Cell<*mut u8>> {
        self.0.get(layout.size().div_ceil(STEP)).filter(|_| layout.align() <= STEP)
    }

    #[cold]
    fn refill(&self, layout: Layout) {
        let size = layout.size().next_multiple_of(STEP);
        // SAFETY: the size is not zero. Each block lies within the chunk, and fits `layout`.
        unsafe {
            let chunk = System.alloc(Layout::from_size_align_unchecked(CHUNK, STEP));
            let blocks = if chunk.is_null() { 0 } else { CHUNK / size };
            (0..blocks).for_each(|block| self.dealloc(chunk.add(block * size), layout));
        }
    }
}

// SAFETY: a block is on a list only while it is free, and its layout alone decides on which.
unsafe impl GlobalAlloc for FreeLists {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller has promised.
        let Some(list) = self.list(layout) else { return unsafe { System.alloc(layout) } };
        if list.get().is_null() {
            self.refill(layout);
        }
        let block = list.get();
        if !block.is_null() {
            // SAFETY: a free block holds the address of the next.
            list.set(unsafe { *block.cast() });
        }
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.list(layout) {
            // SAFETY: the block is no longer in use, and has room for an address.
            Some(list) => unsafe { *block.cast() = list.replace(block) },
            // SAFETY: it came from there.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller has promised a valid size, and a block of `layout`.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            if self.list(layout).or(self.list(wanted)).is_none() {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(wanted);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// Where the host gets memory for what it passes in. The C library may `free` such a block, so it comes
/// from `malloc`. Rust may put it on a list, so its size is whole steps.
#[unsafe(no_mangle)]
unsafe extern "C" fn cabi_realloc(
    block: *mut u8,
    _old: usize,
    align: usize,
    size: usize,
) -> *mut u8 {
    unsafe extern "C" {
        fn realloc(block: *mut u8, size: usize) -> *mut u8;
    }
    if size == 0 {
        return std::ptr::without_provenance_mut(align);
    }
    // SAFETY: the host passes null, or a block that this function gave. `malloc` aligns to a step.
    let block = unsafe { realloc(block, size.next_multiple_of(STEP)) };
    if block.is_null() { std::alloc::handle_alloc_error(Layout::new::<u8>()) } else { block }
}
