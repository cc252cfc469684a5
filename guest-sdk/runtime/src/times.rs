//! Makes it an error to compare a date or a time with text, where Python's `==` is just false.

use crate::python::sdk;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDate, PyDateTime, PyString};
use std::ffi::c_int;
use std::sync::OnceLock;

/// CPython's own comparisons of dates, and of times.
static ORIGINALS: [OnceLock<ffi::richcmpfunc>; 2] = [OnceLock::new(), OnceLock::new()];

pub fn install(py: Python<'_>) {
    let classes = [py.get_type::<PyDate>(), py.get_type::<PyDateTime>()];
    let checked: [ffi::richcmpfunc; 2] = [compare::<0>, compare::<1>];
    for ((class, checked), original) in classes.iter().zip(checked).zip(&ORIGINALS) {
        // SAFETY: there is one thread, and the new function does all that the old one did.
        let old = unsafe { (*class.as_type_ptr()).tp_richcompare.replace(checked) };
        original.get_or_init(|| old.expect("dates can be compared"));
    }
}

unsafe extern "C" fn compare<const CLASS: usize>(
    own: *mut PyObject,
    other: *mut PyObject,
    operator: c_int,
) -> *mut PyObject {
    // SAFETY: CPython calls this with two live objects, from the thread that runs it.
    unsafe {
        let py = Python::assume_attached();
        let (value, text) = (Borrowed::from_ptr(py, own), Borrowed::from_ptr(py, other));
        let check = || sdk!(py, "_times", "check_comparison").call1((value, text));
        if text.is_instance_of::<PyString>()
            && let Err(error) = check()
        {
            error.restore(py);
            return std::ptr::null_mut();
        }
        ORIGINALS[CLASS].get().expect("it was installed")(own, other, operator)
    }
}
