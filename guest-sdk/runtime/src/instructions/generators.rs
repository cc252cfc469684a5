//! Compiled generators.

use super::units::{self, Unit};
use super::{calls, errors};
use crate::python::Object;
use crate::values::collector::{self, Held, Mark};
use crate::values::records::generator::*;
use crate::values::{Kind, Raise, Value, fetched, heap, py};
use pyo3::exceptions::{PyRecursionError, PyValueError};
use pyo3::prelude::*;

/// Most generators fit in this many slots, which are then set with no loop.
const SMALL: usize = 8;

/// `call` is its function, and then the arguments.
#[inline(always)]
pub fn new(unit: &'static Unit, slots: usize, call: &[Value]) -> Value {
    let generator = match VARIABLES + slots {
        ..=SMALL => heap::block(Kind::Generator, &[], SMALL),
        count => heap::block(Kind::Generator, &[], count),
    };
    generator.set_number(UNIT, (&raw const *unit).addr());
    generator.set_number(STATE, NEW);
    generator.set_slot(FUNCTION, call[0]);
    generator.set_slot(HANDLED, Value::NONE);
    (VARIABLES..).zip(&call[1..]).for_each(|(place, &it)| generator.set_slot(place, it));
    generator
}

pub fn is_new(generator: Value) -> bool {
    generator.number(STATE) == NEW
}

/// Whether it has yet to start, and `send`, `throw` or `close` may reach code that heeds them.
pub fn is_new_and_listens(value: Value) -> bool {
    value.is(Kind::Generator)
        && is_new(value)
        && Unit::at(value.number(UNIT)).is_some_and(|it| it.catches || it.delegates)
}

/// The next item, or unset at the end. The caller needs no value from after the `mark`.
#[inline(always)]
pub fn resume(generator: Value, mark: Mark) -> Option<Value> {
    let (unit, state) = (Unit::at(generator.number(UNIT))?, generator.number(STATE));
    if state >= FINISHED || !units::can_recurse() {
        return cannot_resume(state);
    }
    let frame = units::next_frame();
    (frame.generator, frame.values[0]) = (generator, Value::count(state));
    generator.set_number(STATE, RUNNING);
    let item = if unit.catches {
        run_catching(unit, generator, mark)
    } else {
        unit.run(frame, mark, false)
    };
    if generator.number(STATE) == RUNNING {
        generator.set_number(STATE, FINISHED);
    }
    item
}

#[inline(never)]
fn cannot_resume(state: usize) -> Option<Value> {
    match state {
        FINISHED => Some(Value::UNSET),
        RUNNING => Err(PyValueError::new_err("generator already executing")).or_raise(),
        _ => Err(PyRecursionError::new_err("maximum recursion depth exceeded")).or_raise(),
    }
}

/// It may wait within an `except`, and only it must see that exception.
#[inline(never)]
fn run_catching(unit: &'static Unit, generator: Value, mark: Mark) -> Option<Value> {
    let outer = errors::handled();
    let mark = if outer == Value::NONE { mark } else { Mark::now() };
    if generator.slot(HANDLED) != Value::NONE {
        errors::set_handled(generator.slot(HANDLED));
    }
    let item = unit.run(units::next_frame(), mark, false);
    let own = errors::handled();
    generator.set_slot(HANDLED, if own == outer { Value::NONE } else { own });
    if own != outer {
        errors::set_handled(outer);
    }
    item
}

/// CPython's own generator if this one has yet to start, and otherwise one that stands for it.
pub fn object(generator: Value) -> Option<Object<'static>> {
    if !is_new(generator) {
        return Some(Bound::new(py(), Started(Held::new(generator))).or_raise()?.into_any());
    }
    let unit = Unit::at(generator.number(UNIT))?;
    let arguments: Vec<_> =
        (0..unit.parameters()).map(|it| generator.slot(VARIABLES + it)).collect();
    let names = &unit.names[unit.positional..unit.parameters()];
    calls::in_python(generator.slot(FUNCTION), &arguments, names)?.object()
}

/// No compiled generator uses what it is sent, or catches `GeneratorExit`.
#[pyclass(name = "generator", module = "builtins", frozen)]
struct Started(Held);

#[pymethods]
impl Started {
    fn __iter__(generator: PyRef<Self>) -> PyRef<Self> {
        generator
    }

    fn __next__<'py>(&self, _py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        collector::round_of_python(|| {
            fetched(resume(self.0.value(), Mark::now()))?.given().map(Value::to_object).transpose()
        })
    }

    fn send<'py>(generator: Bound<'py, Self>, _value: Object<'py>) -> PyResult<Object<'py>> {
        generator.call_method0("__next__")
    }

    fn throw(&self, error: Object) -> PyResult<()> {
        self.close();
        Err(PyErr::from_value(error))
    }

    fn close(&self) {
        self.0.value().set_number(STATE, FINISHED);
    }
}
