//! From CPython's objects to values.

use super::time::{DAY, SECOND, Time, day_of};
use super::{Decimal, Kind, Value, class_of, heap, is_fixed, py, text};
use crate::layout;
use crate::python::{self, Object, class};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDelta, PyDeltaAccess, PyInt, PyString, PyTuple};

/// A longer or deeper tuple stays an object, so that reading it again and again costs little.
const TUPLE_ITEMS: usize = 16;
const TUPLE_DEPTH: usize = 2;

impl Value {
    #[inline(always)]
    pub fn of(object: Object<'_>) -> Value {
        convert(&object, TUPLE_DEPTH).unwrap_or_else(|| Value::foreign(object))
    }

    #[inline(always)]
    pub fn of_borrowed(object: &Object<'_>) -> Value {
        convert(object, TUPLE_DEPTH).unwrap_or_else(|| Value::foreign(object.clone()))
    }

    /// For what a function of CPython's interface gave.
    ///
    /// # Safety
    /// `object` must be a new reference, or null for an exception.
    #[inline(always)]
    pub unsafe fn of_result(object: *mut PyObject) -> Option<Value> {
        // SAFETY: as above.
        unsafe { Bound::from_owned_ptr_or_opt(py(), object) }.map(Value::of)
    }

    /// Makes `object` the one that it becomes.
    #[inline(always)]
    pub fn with_object(self, object: &Object<'_>) -> Value {
        if self.is_in_heap() {
            self.header().object = heap::keep(object.clone());
        }
        self
    }
}

#[inline(always)]
fn convert(object: &Object, depth: usize) -> Option<Value> {
    let small = layout::small_int(object).map(Value::int);
    small.or_else(|| is_fixed(class_of(object)).then(|| builtin(object, depth))?)
}

#[inline(never)]
fn builtin(object: &Object, depth: usize) -> Option<Value> {
    let flags = class_of(object).tp_flags;
    let is = |class: &Object| std::ptr::eq(class_of(object), class.as_ptr().cast());
    let value = if let Some(ascii) = layout::ascii_of(object) {
        text::lasting(ascii, true)
    } else if let Some(number) = python::as_int(object) {
        Value::int(number)
    } else if flags & ffi::Py_TPFLAGS_UNICODE_SUBCLASS != 0 {
        text::counted(object.cast_exact::<PyString>().ok()?.to_str().ok()?, object.len().ok()?)
    } else if flags & ffi::Py_TPFLAGS_LONG_SUBCLASS != 0 {
        match object.cast_exact::<PyBool>() {
            Ok(truth) => Value::bool(truth.is_true()),
            Err(_) => Value::big(object.cast_exact::<PyInt>().ok()?.extract().ok()?),
        }
    } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
        let (items, depth) = (tuple.as_slice(), depth.checked_sub(1)?);
        let tuple =
            (items.len() <= TUPLE_ITEMS).then(|| heap::block(Kind::Tuple, &[], items.len()))?;
        for (place, item) in items.iter().enumerate() {
            let value = convert(item, depth).unwrap_or_else(|| Value::foreign(item.clone()));
            tuple.set_slot(place, value);
        }
        tuple
    } else if object.is_none() {
        Value::NONE
    } else if let Some(number) = python::as_float(object) {
        (!number.is_nan()).then(|| Value::float(number))?
    } else if is(class!("datetime", "date")) {
        let (year, month, day) = python::as_date(object)?;
        Value::date(day_of(year.into(), month.into(), day.into())?.into())?
    } else if is(class!("datetime", "datetime")) {
        Time::of_parts(python::Time::of(object)?)?.value()
    } else if is(class!("datetime", "timedelta")) {
        let delta = object.cast_exact::<PyDelta>().ok()?;
        let rest = i64::from(delta.get_seconds()) * SECOND + i64::from(delta.get_microseconds());
        Value::delta(i64::from(delta.get_days()).checked_mul(DAY)?.checked_add(rest)?)
    } else if is(class!("decimal", "Decimal")) {
        Decimal::of(object)?.value()
    } else {
        return None;
    };
    Some(value.with_object(object))
}
