//! Telling plain Python values apart, and reaching the SDK's own Python.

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

/// Spares the decoder, which is slow to start. It has the strings of one character ready.
#[inline(always)]
fn ascii<'py>(py: Python<'py>, bytes: &[u8]) -> Option<Object<'py>> {
    if bytes.len() < 2 || !is_ascii(bytes) {
        return None;
    }
    // SAFETY: the bytes are ASCII.
    unsafe { layout::new_ascii(py, bytes.len(), |characters| copy(bytes, characters)) }
}

/// As `<[u8]>::is_ascii`, with no loop for a word.
#[inline(always)]
pub fn is_ascii(bytes: &[u8]) -> bool {
    use crate::values::text::head;
    match bytes.len() {
        ..=16 => (head(bytes) | head(&bytes[bytes.len().min(8)..])) & 0x8080_8080_8080_8080 == 0,
        _ => bytes.is_ascii(),
    }
}

/// As `extend_from_slice`.
#[inline(always)]
pub fn append(bytes: &[u8], to: &mut Vec<u8>) {
    let before = to.len();
    to.reserve(bytes.len());
    // SAFETY: the bytes are reserved, and `copy` only writes them.
    unsafe {
        copy(bytes, std::slice::from_raw_parts_mut(to.as_mut_ptr().add(before), bytes.len()));
        to.set_len(before + bytes.len());
    }
}

/// `memory.copy` is a call to the host, which costs more than a few loads and stores.
#[inline(always)]
pub fn copy(from: &[u8], to: &mut [u8]) {
    fn both_ends<const SIZE: usize>(from: &[u8], to: &mut [u8]) {
        to[..SIZE].copy_from_slice(&from[..SIZE]);
        to[from.len() - SIZE..][..SIZE].copy_from_slice(&from[from.len() - SIZE..]);
    }
    match from.len() {
        0 => {}
        1 => to[0] = from[0],
        2..4 => both_ends::<2>(from, to),
        4..8 => both_ends::<4>(from, to),
        8..=16 => both_ends::<8>(from, to),
        17..=32 => both_ends::<16>(from, to),
        _ => to.copy_from_slice(from),
    }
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
