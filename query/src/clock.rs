//! DataFusion times its operators, some of them for each row, and nothing here reads those times.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

#[repr(C)]
struct Timespec {
    seconds: i64,
    nanoseconds: i32,
}

unsafe extern "C" {
    static _CLOCK_MONOTONIC: c_void;
    fn __clock_gettime(clock: *const c_void, time: *mut Timespec) -> c_int;
}

/// Replaces the C library's with a monotonic clock that stands still, and so needs no call to the host.
#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: *const c_void, time: &mut MaybeUninit<Timespec>) -> c_int {
    if clock == &raw const _CLOCK_MONOTONIC {
        time.write(Timespec { seconds: 0, nanoseconds: 0 });
        return 0;
    }
    // SAFETY: these are the arguments that the caller meant for it.
    unsafe { __clock_gettime(clock, time.as_mut_ptr()) }
}
