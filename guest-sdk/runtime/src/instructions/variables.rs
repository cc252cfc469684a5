//! Globals, cells, imports, and the functions that compiled code defines.

use super::instruction_in_python;
use super::units::{Unit, as_function};
use crate::values::records::closure;
use crate::values::{Kind, Raise, Value, constants, heap, py};
use pyo3::exceptions::{PyNameError, PyUnboundLocalError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{ffi, intern};

/// For a global that has changed since the function was compiled.
pub extern "C" fn load_global(unit: &Unit, name: Value) -> Option<Value> {
    let key = name.object()?;
    for variables in [&unit.globals, &unit.builtins] {
        if let Some(value) = variables.cast::<PyDict>().ok()?.get_item(&key).or_raise()? {
            return Some(Value::of_borrowed(&value));
        }
    }
    name_error(format!("name '{key}' is not defined"), name)
}

fn name_error(message: String, name: Value) -> Option<Value> {
    let error = PyNameError::new_err(message);
    error.value(py()).setattr(intern!(py(), "name"), name.object()?).or_raise()?;
    // As `raise`, so that it has its context.
    instruction_in_python("raise_it", &[Value::of_borrowed(error.value(py()))])
}

pub extern "C" fn store_global(unit: &Unit, name: Value, value: Value) -> Option<Value> {
    unit.globals.set_item(name.object()?, value.object()?).or_raise().map(|()| Value::NONE)
}

pub extern "C" fn unbound(name: Value) -> Option<Value> {
    let name = name.as_text()?;
    let message =
        format!("cannot access local variable '{name}' where it is not associated with a value");
    Err(PyUnboundLocalError::new_err(message)).or_raise()
}

pub extern "C" fn new_cell(content: Value) -> Value {
    heap::with_slots(Kind::Cell, &[content])
}

/// Cell `place` of those that `function` has from the functions around it.
pub extern "C" fn outer_cell(function: Value, place: usize) -> Option<Value> {
    let Some(object) = function.as_foreign() else {
        return Some(function.slot(closure::CELLS).slot(place));
    };
    // SAFETY: a function that has such cells holds a tuple of them.
    let cells = unsafe { Borrowed::from_ptr(py(), as_function(&object)?.func_closure) };
    Some(Value::foreign(cells.cast::<PyTuple>().ok()?.as_slice()[place].clone()))
}

/// For a cell that is empty, or is CPython's.
pub extern "C" fn load_cell(cell: Value, name: Value, is_outer: bool) -> Option<Value> {
    let content = |cell: &Bound<PyAny>| {
        // SAFETY: a cell holds an object, or null.
        unsafe { crate::layout::field(cell, 0) }.map(|it| constants::item(&it))
    };
    match cell.as_foreign().and_then(|cell| content(&cell)) {
        Some(content) => Some(content),
        None if is_outer => {
            let message = format!(
                "cannot access free variable '{}' where it is not associated with a value in enclosing scope",
                name.as_text()?
            );
            name_error(message, name)
        }
        None => unbound(name),
    }
}

pub extern "C" fn store_cell(cell: Value, content: Value) -> Option<Value> {
    match cell.as_foreign() {
        // SAFETY: it is a cell.
        Some(cell) => _ = unsafe { ffi::PyCell_Set(cell.as_ptr(), content.object()?.as_ptr()) },
        None => cell.set_slot(0, content),
    }
    Some(Value::NONE)
}

/// `unit` is the address of that of `code`, or 0.
pub extern "C" fn new_function(code: Value, globals: Value, unit: usize) -> Value {
    let slots: [_; closure::SLOTS] =
        std::array::from_fn(|place| *[code, globals].get(place).unwrap_or(&Value::UNSET));
    let function = heap::with_slots(Kind::Closure, &slots);
    function.set_number(closure::UNIT, unit);
    function
}

pub extern "C" fn import(unit: &Unit, name: Value, level: Value, members: Value) -> Option<Value> {
    let globals = Value::foreign(unit.globals.clone());
    instruction_in_python("import_module", &[name, globals, members, level])
}

pub extern "C" fn import_from(module: Value, name: Value) -> Option<Value> {
    let found = module.object()?.getattr_opt(name.as_text()?).or_raise()?;
    found.map(Value::of).or_else(|| instruction_in_python("import_from", &[module, name]))
}
