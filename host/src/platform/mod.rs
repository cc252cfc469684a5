//! What only Linux offers, and the same functions for any other Unix, such as macOS.
//!
//! The rest of the crate keeps to calls that both have. The tests run both sets here.

#[cfg(target_os = "linux")]
mod cgroup;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(test)]
mod tests;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::io;

/// Lowers a soft limit of this process, unless it is lower already.
pub fn lower_limit(resource: Resource, to: u64) -> io::Result<()> {
    let old = getrlimit(resource);
    let current = Some(old.current.map_or(to, |old| old.min(to)));
    Ok(setrlimit(resource, Rlimit { current, ..old })?)
}

/// The limit on this process's address space: `ulimit -v`.
pub fn address_limit() -> Option<u64> {
    getrlimit(Resource::As).current
}

/// Asks for `items[index]`, which is about to be used, if it exists.
#[inline]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint; it never faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(items.as_ptr().wrapping_add(index).cast(), _MM_HINT_T0)
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, index);
}

fn physical_memory() -> u64 {
    // SAFETY: `sysconf` takes no pointers.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}
