//! Python's values, as records and compiled functions have them.
//!
//! A [`Value`] is 64 bits. It holds a number, a character or a date itself, and otherwise points into the
//! [`heap`] or to one of CPython's objects. Any value can become an object, so CPython can do
//! whatever is not done here. A value that can change, such as a list, has then *moved*: it stands for
//! that object from there on, and both sides see every change.
//!
//! A value lasts until its record ends. [`collector`] says which must be shown to it before that.

pub mod collector;
pub mod constants;
pub mod decimal;
mod from_object;
pub mod heap;
mod keys;
pub mod records;
mod sequence;
mod table;
pub mod text;
pub mod time;
mod to_iterator;
mod to_object;

pub use decimal::Decimal;
pub use keys::equal;
pub use sequence::{List, Range};
pub use table::{Dict, DictClass, Origin, Set};

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use std::num::NonZeroU64;

/// Where a function gives `Option<Value>`, `None` is that it has raised an exception. Some also give
/// it, with no exception and before any effect, for a case that they leave to CPython.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Value(NonZeroU64);

/// An integer of 48 bits is stored less this, so that its top 16 bits are set.
pub const INT_BIAS: i64 = 1 << 47;
pub const LEAST_INT: u64 = 0xffff << 48;
/// A float's bits are stored plus this. NaN is always an object, since Python tells one from another.
pub const FLOAT_BIAS: u64 = 1 << 50;
pub const GREATEST_FLOAT: u64 = f64::NEG_INFINITY.to_bits();

/// The high half of a value that is no number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Kind {
    /// [`Value::UNSET`], or a plain count in a slot.
    Marker,
    None,
    Bool,
    Date,
    /// A method that is about to be called.
    Method,
    Object,
    /// Every `str` of one character.
    Char,
    // From here on they are in the heap.
    Ascii,
    Wide,
    Tuple,
    /// An integer of up to 128 bits.
    Big,
    Time,
    Delta,
    Decimal,
    Range,
    NamedTuple,
    Match,
    BoundMethod,
    /// The items of a list or a table.
    Block,
    // From here on they move.
    List,
    Dict,
    Set,
    View,
    Instance,
    Cell,
    Closure,
    Generator,
    ListIterator,
    RangeIterator,
    AsciiIterator,
    Iterator,
    Int,
    Float,
}

impl Value {
    /// A variable without a value, an argument that was not given, or the end of an iterator.
    pub const UNSET: Value = Value::new(Kind::Marker, 1);
    pub const NONE: Value = Value::new(Kind::None, 0);
    pub const FALSE: Value = Value::bool(false);
    pub const TRUE: Value = Value::bool(true);

    #[inline(always)]
    pub const fn new(kind: Kind, low: u32) -> Value {
        Value::from_bits((kind as u64) << 32 | low as u64)
    }

    #[inline(always)]
    const fn from_bits(bits: u64) -> Value {
        // SAFETY: no number and no kind but a marker has these bits, and the only marker is 1.
        Value(unsafe { NonZeroU64::new_unchecked(bits) })
    }

    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0.get()
    }

    #[inline(always)]
    pub fn low(self) -> u32 {
        self.bits() as u32
    }

    #[inline(always)]
    pub fn is(self, kind: Kind) -> bool {
        self.bits() >> 32 == kind as u64
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.bits() >> 32 {
            // SAFETY: `new` made it of a kind.
            high if high < Kind::Int as u64 => unsafe {
                std::mem::transmute::<u32, Kind>(high as u32)
            },
            _ if self.bits() >= LEAST_INT => Kind::Int,
            _ => Kind::Float,
        }
    }

    /// As [`kind`](Value::kind), but `Object` once it has moved.
    #[inline(always)]
    pub fn state(self) -> Kind {
        let kind = self.kind();
        let can_move = (Kind::List..Kind::Int).contains(&kind);
        if can_move && !self.header().object.is_null() { Kind::Object } else { kind }
    }

    /// Itself, if it is of this `kind` and has not moved.
    #[inline(always)]
    pub fn unmoved(self, kind: Kind) -> Option<Value> {
        (self.is(kind) && self.header().object.is_null()).then_some(self)
    }

    #[inline(always)]
    pub fn given(self) -> Option<Value> {
        (self != Value::UNSET).then_some(self)
    }

    /// An optional argument, for which `None` is the default.
    #[inline(always)]
    pub fn unless_none(self) -> Option<Value> {
        self.given().filter(|&it| it != Value::NONE)
    }

    #[inline(always)]
    pub const fn bool(truth: bool) -> Value {
        Value::new(Kind::Bool, truth as u32)
    }

    #[inline(always)]
    pub fn int(number: i64) -> Value {
        match number.wrapping_sub(INT_BIAS) as u64 {
            bits @ LEAST_INT.. => Value::from_bits(bits),
            _ => heap::plain(Kind::Big, i128::from(number)),
        }
    }

    #[inline(always)]
    pub fn count(number: usize) -> Value {
        Value::from_bits((number as i64 - INT_BIAS) as u64)
    }

    pub fn big(number: i128) -> Value {
        i64::try_from(number).map_or_else(|_| heap::plain(Kind::Big, number), Value::int)
    }

    #[inline(always)]
    pub fn float(number: f64) -> Value {
        match number.is_nan() {
            true => Value::not_a_number(number),
            false => Value::from_bits(number.to_bits() + FLOAT_BIAS),
        }
    }

    #[cold]
    fn not_a_number(number: f64) -> Value {
        Value::foreign(crate::python::float(py(), number))
    }

    /// An `int` of 48 bits.
    #[inline(always)]
    pub fn as_small(self) -> Option<i64> {
        (self.bits() >= LEAST_INT).then(|| self.bits() as i64 + INT_BIAS)
    }

    /// An `int` itself, if it fits.
    #[inline(always)]
    pub fn as_int(self) -> Option<i64> {
        self.as_small().or_else(|| self.plain::<i128>(Kind::Big)?.try_into().ok())
    }

    /// An `int` or a `bool`.
    #[inline(always)]
    pub fn as_whole(self) -> Option<i128> {
        match self.kind() {
            Kind::Int => self.as_small().map(i128::from),
            Kind::Bool => Some(self.low().into()),
            _ => self.plain(Kind::Big),
        }
    }

    /// An `int` or a `bool` of 48 bits.
    #[inline(always)]
    pub fn as_index(self) -> Option<i64> {
        self.as_small().or_else(|| self.is(Kind::Bool).then(|| self.low().into()))
    }

    /// A `float` that is not NaN.
    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        let bits = self.bits().wrapping_sub(FLOAT_BIAS);
        (bits <= GREATEST_FLOAT).then(|| f64::from_bits(bits))
    }

    /// A number that a float holds exactly.
    #[inline(always)]
    pub fn as_real(self) -> Option<f64> {
        self.as_float().or_else(|| self.as_index().map(|it| it as f64))
    }

    /// The object that it is, or has moved to.
    #[inline(always)]
    pub fn as_foreign(self) -> Option<Borrowed<'static, 'static, PyAny>> {
        let object = match self.state() {
            Kind::Object if self.is(Kind::Object) => self.low() as *mut PyObject,
            Kind::Object => self.header().object,
            _ => return None,
        };
        // SAFETY: the heap keeps a reference for as long as the value lasts.
        Some(unsafe { Borrowed::from_ptr(py(), object) })
    }

    /// As [`as_foreign`](Value::as_foreign), if it is of exactly this class.
    #[inline(always)]
    pub fn as_exactly<T: pyo3::PyTypeInfo>(self) -> Option<Borrowed<'static, 'static, T>> {
        self.as_foreign()?.cast_exact().ok()
    }

    /// Whether it is this very `object`, such as a class.
    #[inline(always)]
    pub fn is_object(self, object: &Bound<'_, PyAny>) -> bool {
        self == Value::new(Kind::Object, object.as_ptr() as u32)
    }

    /// Stands for `object`, whatever its class.
    #[inline(always)]
    pub fn foreign(object: Bound<'_, PyAny>) -> Value {
        Value::new(Kind::Object, heap::keep(object) as u32)
    }

    /// Python's `is`. Equal numbers and characters are the same.
    pub fn is_same(self, other: Value) -> bool {
        let address = |value: Value| match value.kind() {
            Kind::Object => Some(value.low() as *mut PyObject),
            _ => value.is_in_heap().then(|| value.header().object).filter(|it| !it.is_null()),
        };
        self == other || address(self).is_some_and(|it| Some(it) == address(other))
    }
}

#[inline(always)]
pub fn py() -> Python<'static> {
    // SAFETY: there is one thread, and all of this runs within a call from CPython.
    unsafe { Python::assume_attached() }
}

#[inline(always)]
pub fn class_of(object: &Bound<'_, PyAny>) -> &'static mut PyTypeObject {
    // SAFETY: a live object has a class, which those who ask use no longer than the object.
    unsafe { &mut *ffi::Py_TYPE(object.as_ptr()) }
}

/// Whether `class` cannot change, as is so for those in C.
#[inline(always)]
pub fn is_fixed(class: &PyTypeObject) -> bool {
    class.tp_flags & ffi::Py_TPFLAGS_IMMUTABLETYPE != 0
}

/// Between pyo3's errors, which are values, and the exception that the thread has.
pub trait Raise<T> {
    fn or_raise(self) -> Option<T>;
}

impl<T, E: Into<PyErr>> Raise<T> for Result<T, E> {
    #[inline(always)]
    fn or_raise(self) -> Option<T> {
        self.map_err(|error| error.into().restore(py())).ok()
    }
}

#[inline(always)]
pub fn fetched<T>(result: Option<T>) -> PyResult<T> {
    result.ok_or_else(|| PyErr::fetch(py()))
}

/// Whether a `None` was an exception.
#[inline(always)]
pub fn has_raised() -> bool {
    PyErr::occurred(py())
}

/// The order of two numbers, unless only CPython can tell it.
#[inline(always)]
pub fn compare_numbers(a: Value, b: Value) -> Option<std::cmp::Ordering> {
    match (a.as_real(), b.as_real()) {
        (Some(a), Some(b)) => a.partial_cmp(&b),
        _ if a.is(Kind::Decimal) || b.is(Kind::Decimal) => a.as_decimal()?.compare(b.as_decimal()?),
        _ => Some(a.as_whole()?.cmp(&b.as_whole()?)),
    }
}
