//! Raising and catching exceptions. Tracebacks are those that the interpreter would have made.

use super::units::{OFFSET, Unit};
use super::{instruction_in_python, listed};
use crate::python::{Object, class};
use crate::values::{Raise, Value, py};
use pyo3::exceptions::{PyRuntimeError, PyStopIteration, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// In place of an instruction's offset: it raised again, which adds nothing to the traceback.
pub const AGAIN: i32 = -1;

/// Takes the exception that the instruction at `offset` of `unit` has raised.
pub extern "C" fn catch(unit: &Unit, offset: i32) -> Value {
    let error = PyErr::fetch(py());
    if offset != AGAIN
        && let Ok(entry) = traceback(unit, offset, &error)
    {
        error.set_traceback(py(), entry.cast_into().ok());
    }
    Value::of(error.into_value(py()).into_bound(py()).into_any())
}

/// Lets that exception leave the function.
pub extern "C" fn pass_on(unit: &Unit, offset: i32) -> Option<Value> {
    raise_again(catch(unit, offset))
}

fn traceback(unit: &Unit, offset: i32, error: &PyErr) -> PyResult<Object<'static>> {
    let (code, globals) = (unit.code.as_ptr().cast(), unit.globals.as_ptr());
    // SAFETY: they are code and a dict, and it gives a new reference.
    let new_frame = || unsafe {
        let frame = ffi::PyFrame_New(ffi::PyThreadState_Get(), code, globals, std::ptr::null_mut());
        Bound::from_owned_ptr_or_err(py(), frame.cast())
    };
    let frame = match unit.frame.get() {
        Some(frame) => frame,
        None => new_frame().map(|frame| unit.frame.get_or_init(|| frame))?,
    };
    // SAFETY: the offset is that of one of its instructions.
    let line = unsafe { ffi::PyCode_Addr2Line(code, offset) };
    class!("types", "TracebackType").call1((error.traceback(py()), frame, offset, line))
}

pub extern "C" fn raise_again(error: Value) -> Option<Value> {
    // SAFETY: it is an exception that `catch` gave.
    unsafe { ffi::PyErr_SetRaisedException(error.object()?.into_ptr()) };
    None
}

/// `raise`, with up to two operands.
pub extern "C" fn raise(frame: *mut Value, count: usize) -> Option<Value> {
    if count == 0 && handled() != Value::NONE {
        // SAFETY: a frame has that place.
        unsafe { frame.add(OFFSET).cast::<i32>().write(AGAIN) };
        return raise_again(handled());
    }
    instruction_in_python(["raise_again", "raise_it", "raise_from"][count], listed(frame, count))
}

/// The exception that is being handled, or `None`.
pub fn handled() -> Value {
    // SAFETY: it gives a new reference, or null for none.
    unsafe { Value::of_result(ffi::PyErr_GetHandledException()) }.unwrap_or(Value::NONE)
}

pub extern "C" fn set_handled(error: Value) -> Value {
    let object = error.as_foreign().map_or(std::ptr::null_mut(), |it| it.as_ptr());
    // SAFETY: it is an exception, or null for none.
    unsafe { ffi::PyErr_SetHandledException(object) };
    Value::NONE
}

/// Gives the one that was being handled before.
pub extern "C" fn begin_handling(error: Value) -> Value {
    let before = handled();
    set_handled(error);
    before
}

/// Whether `except classes` catches `error`.
pub extern "C" fn matches(error: Value, classes: Value) -> Option<Value> {
    let (error, classes) = (error.object()?, classes.object()?);
    let all = classes.cast::<PyTuple>().map_or(std::slice::from_ref(&classes), |it| it.as_slice());
    // SAFETY: both take any objects.
    unsafe {
        if all.iter().any(|it| ffi::PyExceptionClass_Check(it.as_ptr()) == 0) {
            let message = "catching classes that do not inherit from BaseException is not allowed";
            return Err(PyTypeError::new_err(message)).or_raise();
        }
        Some(Value::bool(ffi::PyErr_GivenExceptionMatches(error.as_ptr(), classes.as_ptr()) != 0))
    }
}

/// The bound `__enter__` or, for 1, `__exit__`.
pub extern "C" fn special_method(manager: Value, number: usize) -> Option<Value> {
    instruction_in_python("special_method", &[manager, Value::count(number)])
}

/// Calls that `exit` for an `error` that leaves its `with`.
pub extern "C" fn leave_with(exit: Value, error: Value) -> Option<Value> {
    let object = error.object()?;
    let (class, traceback) =
        (object.get_type().into_any(), object.getattr("__traceback__").or_raise()?);
    super::calls::call(exit, &[Value::of(class), error, Value::of(traceback)])
}

/// What leaves a generator in place of `error`.
pub extern "C" fn leaving_generator(error: Value) -> Option<Value> {
    let object = error.object()?;
    if !object.is_instance_of::<PyStopIteration>() {
        return Some(error);
    }
    let instead = PyRuntimeError::new_err("generator raised StopIteration").into_value(py());
    for link in ["__cause__", "__context__"] {
        instead.setattr(py(), link, &object).or_raise()?;
    }
    Some(Value::of(instead.into_bound(py()).into_any()))
}
