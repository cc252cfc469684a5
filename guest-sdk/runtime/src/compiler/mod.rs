//! Compiles a script's functions from CPython's bytecode to a WebAssembly module.
//!
//! The module shares this runtime's memory and table. Its functions work on [values](crate::values),
//! do the commonest cases of each instruction in line, and call [`instructions`](crate::instructions)
//! for the rest. No type is inferred: each path checks what it is given.

mod assembler;
pub mod bytecode;
mod calls;
mod discover;
mod flow;
mod function;
mod module;
pub mod opcodes;
mod operators;
mod refusals;
mod sequences;
mod translate;
mod variables;

use crate::instructions::entering;
use crate::instructions::units::{self, UNITS};
use crate::python::Object;
use crate::single::{Single, key_of};
use crate::values;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Whether this instance runs compiled functions, and the library's quick ways with them.
pub static IS_ACTIVE: Single<bool> = Single::new(false);
/// What [`compile`] made, until the host has it.
static MADE: Single<Vec<&'static units::Unit>> = Single::new(Vec::new());
static FUNCTIONS: Single<Vec<Object<'static>>> = Single::new(Vec::new());

/// The module for `functions` and all that they call, unless none of them can be compiled.
/// Those from files that begin with `own` come first. Call it once.
#[pyfunction]
pub fn compile(
    py: Python<'_>,
    functions: Vec<Py<PyAny>>,
    own: Vec<String>,
) -> PyResult<Option<Bound<'_, PyBytes>>> {
    let (found, functions) =
        discover::all(functions.into_iter().map(|it| it.into_bound(values::py())), &own)?;
    *FUNCTIONS.get() = functions;
    *MADE.get() = found.iter().map(|it| it.unit).collect();
    Ok((!found.is_empty()).then(|| module::of(&found)).transpose()?.map(|it| PyBytes::new(py, &it)))
}

/// Call it once this instance has the module that `compile` gave, if it gave one.
#[pyfunction]
pub fn activate() {
    units::prepare();
    MADE.get().drain(..).for_each(|unit| UNITS.get().set(key_of(unit.code.as_ptr()), Some(unit)));
    FUNCTIONS.get().iter().for_each(entering::take_over);
    *IS_ACTIVE.get() = true;
}

/// Why calling `function` would run the interpreter: a file, a line, and what is there.
#[pyfunction]
pub fn refusal(function: Py<PyAny>) -> PyResult<Option<(String, i32, String)>> {
    let Some(function) = discover::function_called(function.bind(values::py()))? else {
        return Ok(None);
    };
    // The generators and functions that it defines are part of it.
    let (mut parts, globals) =
        (vec![function.getattr("__code__")?], function.getattr("__globals__")?);
    while let Some(part) = parts.pop() {
        match refusals::checked(&part, &globals)? {
            Ok(code) => parts.extend(code.inner().rev()),
            Err(refusal) => {
                let file = part.getattr("co_filename")?.extract()?;
                return Ok(Some((file, bytecode::line(&part, refusal.offset), refusal.why)));
            }
        }
    }
    Ok(None)
}
