//! Telling plain Python values apart, and reaching the SDK's own Python.

use crate::bytes::{copy, is_ascii};
use crate::layout;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{
    PyDate, PyDateAccess, PyDateTime, PyFloat, PyInt, PyString, PyTimeAccess, PyTzInfo,
    PyTzInfoAccess,
};

pub type Object<'py> = Bound<'py, PyAny>;

/// `mr.words`.
pub static WORDS: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();

/// A function or class of the package `mr`, found once.
macro_rules! sdk {
    ($py:expr, $module:literal, $name:literal) => {{
        static FOUND: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        FOUND.import($py, concat!("mr.", $module), $name)?
    }};
}
pub(crate) use sdk;

/// A class or function of the standard library, found once.
macro_rules! class {
    ($module:literal, $name:literal) => {{
        static FOUND: $crate::single::Single<Option<$crate::python::Object<'static>>> =
            $crate::single::Single::new(None);
        match &*FOUND.get() {
            Some(found) => found,
            None => &*FOUND.get().insert($crate::python::import($module, $name)),
        }
    }};
}
pub(crate) use class;

#[cold]
pub fn import(module: &str, name: &str) -> Object<'static> {
    crate::values::py().import(module).and_then(|it| it.getattr(name)).expect("the library has it")
}

pub fn class_name(object: &Object) -> PyResult<String> {
    Ok(object.get_type().name()?.to_string())
}

/// Each item of the sequence in the attribute `name`, as `convert` gives it.
pub fn each<'py, T>(
    object: &Object<'py>,
    name: &str,
    mut convert: impl FnMut(Object<'py>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    object.getattr(name)?.try_iter()?.map(|item| convert(item?)).collect()
}

/// The UTF-8 of a `str` itself, unless it holds a lone surrogate.
#[inline(always)]
pub fn as_str<'a>(object: &'a Object) -> Option<&'a str> {
    layout::ascii_of(object).or_else(|| object.cast_exact::<PyString>().ok()?.to_str().ok())
}

/// The UTF-8 of a `Doubted` of `_doubts.py`.
#[inline]
pub fn as_doubted<'a>(object: &'a Object) -> Option<&'a str> {
    let text = object.cast::<PyString>().ok()?;
    let is_doubted =
        || -> PyResult<bool> { object.is_instance(sdk!(object.py(), "_doubts", "Doubted")) };
    is_doubted().ok()?.then(|| text.to_str().ok())?
}

/// An `int` itself, if it fits.
#[inline(always)]
pub fn as_int(object: &Object) -> Option<i64> {
    let small = layout::small_int(object);
    if small.is_some() || !object.is_exact_instance_of::<PyInt>() {
        return small;
    }
    let mut overflow = 0;
    // SAFETY: the object is an `int`, so no error is raised.
    let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(object.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(number)
}

#[inline(always)]
pub fn as_float(object: &Object) -> Option<f64> {
    Some(object.cast_exact::<PyFloat>().ok()?.value())
}

#[inline(always)]
pub fn string<'py>(py: Python<'py>, text: &str) -> Object<'py> {
    ascii(py, text.as_bytes()).unwrap_or_else(|| PyString::new(py, text).into_any())
}

/// Spares the decoder, which is slow to start.
#[inline(always)]
fn ascii<'py>(py: Python<'py>, bytes: &[u8]) -> Option<Object<'py>> {
    // SAFETY: the bytes are ASCII, and the first function gives a new reference.
    is_ascii(bytes).then(|| unsafe {
        match *bytes {
            [] => None,
            [only] => Bound::from_owned_ptr_or_opt(py, ffi::PyUnicode_FromOrdinal(only.into())),
            _ => layout::new_ascii(py, bytes.len(), |characters| copy(bytes, characters)),
        }
    })?
}

#[inline(always)]
pub fn int(py: Python<'_>, number: i64) -> Object<'_> {
    PyInt::new(py, number).into_any()
}

#[inline(always)]
pub fn float(py: Python<'_>, number: f64) -> Object<'_> {
    PyFloat::new(py, number).into_any()
}

#[inline(always)]
pub fn none(py: Python<'_>) -> Object<'_> {
    py.None().into_bound(py)
}

/// The year, month and day of a `date` itself.
pub fn as_date(object: &Object) -> Option<(i32, u8, u8)> {
    let date = object.cast_exact::<PyDate>().ok()?;
    Some((date.get_year(), date.get_month(), date.get_day()))
}

/// A `datetime` without a zone, or in UTC.
pub struct Time {
    pub date: (i32, u8, u8),
    pub clock: [u8; 3],
    pub micros: u32,
    pub utc: bool,
}

impl Time {
    pub fn of(object: &Object) -> Option<Time> {
        let time = object.cast_exact::<PyDateTime>().ok()?;
        let (zone, utc) = (time.get_tzinfo(), PyTzInfo::utc(object.py()).ok()?);
        let is_simple = zone.as_ref().is_none_or(|zone| zone.is(utc)) && !time.get_fold();
        is_simple.then(|| Time { utc: zone.is_some(), ..Time::without_zone(time) })
    }

    pub fn without_zone(time: &Bound<PyDateTime>) -> Time {
        Time {
            date: (time.get_year(), time.get_month(), time.get_day()),
            clock: [time.get_hour(), time.get_minute(), time.get_second()],
            micros: time.get_microsecond(),
            utc: false,
        }
    }
}
