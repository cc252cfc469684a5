//! A count of the records that have been read and emitted. The host looks at it from time to time,
//! so that it does not take an app that works slowly through one batch for stuck.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Atomic so that the compiler does not keep it in a register.
static RECORDS: AtomicU32 = AtomicU32::new(0);

/// Tells the host where the count is.
pub fn show_to_host() {
    // SAFETY: it is a valid number, and the app's one thread does not write it meanwhile.
    #[cfg(target_family = "wasm")]
    crate::host::watch_count(std::slice::from_ref(unsafe { &*RECORDS.as_ptr() }));
}

/// Counts one record.
#[inline(always)]
pub fn note() {
    RECORDS.store(RECORDS.load(Relaxed).wrapping_add(1), Relaxed);
}
