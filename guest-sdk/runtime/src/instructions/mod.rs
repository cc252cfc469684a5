//! What Python's instructions do to [values](crate::values). Compiled code calls these for all that
//! it does not do in line.
//!
//! Each operation does the cases that it is sure of, and hands any other to CPython: just that one
//! operation, on the same values. So results, effects and errors are CPython's own, and nothing runs twice.

pub mod arithmetic;
pub mod attributes;
pub mod building;
pub mod calls;
pub mod compare;
pub mod entering;
pub mod errors;
pub mod generators;
pub mod items;
pub mod iterators;
pub mod members;
pub mod units;
pub mod variables;

use crate::python::class;
use crate::values::{Raise, Value, py};
use pyo3::ffi::PyObject;
use pyo3::prelude::*;

/// Values that compiled code has put in its frame.
#[inline(always)]
pub fn listed(first: *const Value, count: usize) -> &'static [Value] {
    // SAFETY: compiled code passes a place in its frame, and how many values it has put there.
    unsafe { std::slice::from_raw_parts(first, count) }
}

type Unary = unsafe extern "C" fn(*mut PyObject) -> *mut PyObject;
type Binary = unsafe extern "C" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;

/// `function` is one of CPython's that takes any object, and gives a new reference.
#[inline(never)]
pub fn unary_in_python(function: Unary, a: Value) -> Option<Value> {
    units::note_left_to_python();
    // SAFETY: as above.
    unsafe { Value::of_result(function(a.object()?.as_ptr())) }
}

/// As [`unary_in_python`].
#[inline(never)]
pub fn binary_in_python(function: Binary, a: Value, b: Value) -> Option<Value> {
    units::note_left_to_python();
    // SAFETY: as above.
    unsafe { Value::of_result(function(a.object()?.as_ptr(), b.object()?.as_ptr())) }
}

/// Calls a function of `mr_component/instructions.py`, whose frame no traceback shows.
#[cold]
pub fn instruction_in_python(name: &str, arguments: &[Value]) -> Option<Value> {
    let module = class!("mr_component", "instructions");
    without_frame(Value::of(module.getattr(name).or_raise()?), arguments)
}

/// As [`instruction_in_python`], for a function that `name` makes for this `shape` of the instruction.
#[cold]
pub fn shaped_in_python(name: &str, shape: &[Value], arguments: &[Value]) -> Option<Value> {
    without_frame(instruction_in_python(name, shape)?, arguments)
}

fn without_frame(function: Value, arguments: &[Value]) -> Option<Value> {
    let result = calls::in_python(function, arguments, &[]);
    if result.is_none() {
        let error = PyErr::fetch(py());
        let later = error.traceback(py()).and_then(|first| first.getattr("tb_next").ok());
        error.set_traceback(py(), later.and_then(|it| it.cast_into().ok()));
        error.restore(py());
    }
    result
}
