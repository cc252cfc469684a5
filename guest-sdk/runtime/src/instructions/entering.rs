//! Calls of compiled functions that CPython makes: an operator's method, a cached function, a callback.

use super::calls;
use super::units::{Unit, as_function};
use crate::python::Object;
use crate::single::Single;
use crate::values::{Value, collector, heap, py};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

unsafe extern "C" {
    fn PyFunction_SetVectorcall(function: *mut PyObject, call: ffi::vectorcallfunc);
}

/// How CPython calls a function in Python.
static INTERPRET: Single<Option<ffi::vectorcallfunc>> = Single::new(None);

/// From here on, CPython calls the compiled code of `function`, if there is any. A generator that it
/// makes is its own.
pub fn take_over(function: &Object) {
    if let Some(fields) = as_function(function)
        && Unit::of(fields).is_some_and(|unit| unit.generator_slots.is_none())
    {
        *INTERPRET.get() = INTERPRET.get().or(fields.vectorcall);
        // SAFETY: it is a function, and `enter` keeps the contract of a call.
        unsafe { PyFunction_SetVectorcall(function.as_ptr(), enter) };
    }
}

unsafe extern "C" fn enter(
    function: *mut PyObject,
    first: *const *mut PyObject,
    count: usize,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython passes a function, that many arguments and one for each name, and a tuple or null.
    let (callee, arguments, named) = unsafe {
        let named = Borrowed::from_ptr_or_opt(py(), names).map(|it| it.cast_unchecked::<PyTuple>());
        let count = ffi::PyVectorcall_NARGS(count) as usize + named.map_or(0, |it| it.len());
        let arguments = if count == 0 {
            &[]
        } else {
            std::slice::from_raw_parts(first.cast::<Object>(), count)
        };
        (Borrowed::from_ptr(py(), function), arguments, named)
    };
    let call = || {
        let values =
            |all: &[Object]| SmallVec::<[_; 8]>::from_iter(all.iter().map(Value::of_borrowed));
        let names = values(named.as_ref().map_or(&[], |it| it.as_slice()));
        let (unit, function) =
            (Unit::of(as_function(&callee)?)?, Value::foreign(callee.to_owned()));
        calls::compiled(unit, function, &values(arguments), &names, None)?.object()
    };
    // Nothing that it makes can be reached afterwards, unless CPython holds a generator of this heap.
    match heap::temporarily_if(call, collector::holds_nothing) {
        Some(result) => result.into_ptr(),
        None if crate::values::has_raised() => std::ptr::null_mut(),
        // SAFETY: it is the call that this one stands in for.
        None => unsafe {
            let interpret = INTERPRET.get().expect("it was noted");
            // Only a function that has CPython's own call can recur with none of the sandbox's stack.
            PyFunction_SetVectorcall(function, interpret);
            let result = interpret(function, first, count, names);
            PyFunction_SetVectorcall(function, enter);
            result
        },
    }
}
