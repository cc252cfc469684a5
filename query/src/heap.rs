//! Where `malloc` gets its memory.

use std::arch::wasm32::{memory_grow, memory_size};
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
