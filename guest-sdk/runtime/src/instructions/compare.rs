//! Comparisons, and truth.

use crate::library::sets;
use crate::values::{DictClass, Kind, Raise, Value, compare_numbers, equal};
use pyo3::ffi;
use pyo3::prelude::*;
use std::cmp::Ordering;

pub const LESS: u32 = 0;
pub const AT_MOST: u32 = 1;
pub const EQUAL: u32 = 2;
pub const UNEQUAL: u32 = 3;
pub const GREATER: u32 = 4;
pub const AT_LEAST: u32 = 5;
/// Tuples within tuples. Past this, CPython takes over.
const DEPTH: usize = 16;

/// Whatever the operator gives.
pub extern "C" fn compare(a: Value, b: Value, operator: u32) -> Option<Value> {
    known(a, b, operator).map(Value::bool).or_else(|| in_python(a, b, operator))
}

/// The truth of what it gives.
pub extern "C" fn compare_as_bool(a: Value, b: Value, operator: u32) -> Option<Value> {
    known(a, b, operator).map(Value::bool).or_else(|| truth(in_python(a, b, operator)?))
}

#[inline(always)]
pub fn holds(a: Value, b: Value, operator: u32) -> Option<bool> {
    Some(compare_as_bool(a, b, operator)? == Value::TRUE)
}

/// As a container compares its items.
#[inline(always)]
pub fn is_same_or_equal(a: Value, b: Value) -> Option<bool> {
    equal(a, b).or_else(|| if a.is_same(b) { Some(true) } else { holds(a, b, EQUAL) })
}

#[inline(never)]
fn in_python(a: Value, b: Value, operator: u32) -> Option<Value> {
    super::units::note_left_to_python();
    let (a, b) = (a.object()?, b.object()?);
    // SAFETY: it takes any objects.
    unsafe { Value::of_result(ffi::PyObject_RichCompare(a.as_ptr(), b.as_ptr(), operator as i32)) }
}

#[inline(always)]
fn known(a: Value, b: Value, operator: u32) -> Option<bool> {
    if let EQUAL | UNEQUAL = operator {
        let is_equal = equal(a, b).or_else(|| equal_tables(a, b))?;
        return Some(is_equal == (operator == EQUAL));
    }
    let Some(order) = order(a, b) else { return sets::compare(a, b, operator) };
    Some(match operator {
        LESS => order.is_lt(),
        AT_MOST => order.is_le(),
        GREATER => order.is_gt(),
        _ => order.is_ge(),
    })
}

#[inline(never)]
fn equal_tables(a: Value, b: Value) -> Option<bool> {
    let (Some(first), Some(second)) = (a.as_dict(), b.as_dict()) else {
        return sets::compare(a, b, EQUAL);
    };
    // To a `Counter`, a count of 0 is as good as none.
    let is_simple = |dict: crate::values::Dict| {
        let is_positive = |count: &Value| count.as_small().is_some_and(|it| it > 0);
        dict.class() != DictClass::Counter || dict.values().iter().all(is_positive)
    };
    (is_simple(first) && is_simple(second)).then_some(())?;
    if first.length() != second.length() {
        return Some(false);
    }
    for (&key, &value) in first.keys().iter().zip(&*first.values()) {
        if !second.get(key)?.given().map_or(Some(false), |other| equal(value, other))? {
            return Some(false);
        }
    }
    Some(true)
}

/// `None` if only CPython can tell.
#[inline(always)]
pub fn order(a: Value, b: Value) -> Option<Ordering> {
    match (a.as_real(), b.as_real()) {
        (Some(a), Some(b)) => a.partial_cmp(&b),
        _ => order_within(a, b, DEPTH),
    }
}

fn order_within(a: Value, b: Value, depth: usize) -> Option<Ordering> {
    match (a.state(), b.state()) {
        (Kind::Char, Kind::Char) | (Kind::Date, Kind::Date) => Some(a.low().cmp(&b.low())),
        _ if a.is_text() => {
            let (a, b) = (a.as_text()?.as_bytes(), b.as_text()?.as_bytes());
            let differing = a.iter().zip(b).find(|(x, y)| x != y);
            Some(differing.map_or(a.len().cmp(&b.len()), |(x, y)| x.cmp(y)))
        }
        (Kind::Time, Kind::Time) => {
            let (a, b) = (a.as_time()?.instant(), b.as_time()?.instant());
            (a.0 == b.0).then(|| a.1.cmp(&b.1))
        }
        (Kind::Delta, Kind::Delta) => Some(a.as_delta().cmp(&b.as_delta())),
        (Kind::Tuple, Kind::Tuple) | (Kind::List, Kind::List) => {
            let (xs, ys) = (a.as_items()?, b.as_items()?);
            for (&x, &y) in xs.iter().zip(ys) {
                if !equal(x, y)? {
                    return order_within(x, y, depth.checked_sub(1)?);
                }
            }
            Some(xs.len().cmp(&ys.len()))
        }
        _ => compare_numbers(a, b),
    }
}

pub extern "C" fn truth(value: Value) -> Option<Value> {
    is_true(value).map(Value::bool)
}

#[inline(always)]
pub fn is_true(value: Value) -> Option<bool> {
    Some(match value.state() {
        Kind::Bool => value == Value::TRUE,
        Kind::None => false,
        Kind::Int => value != Value::count(0),
        Kind::Float => value.as_float() != Some(0.0),
        Kind::Ascii => value.characters() > 0,
        Kind::Char | Kind::Wide | Kind::Big | Kind::Date | Kind::Time | Kind::Match => true,
        Kind::List | Kind::Tuple => !value.as_items()?.is_empty(),
        Kind::Dict | Kind::Set => crate::values::Dict(value).length() > 0,
        _ => return other_truth(value),
    })
}

#[inline(never)]
fn other_truth(value: Value) -> Option<bool> {
    match value.state() {
        Kind::Decimal => Some(value.as_decimal()?.units != 0),
        Kind::Delta => Some(value.as_delta() != Some(0)),
        Kind::Instance if super::attributes::is_always_true(value) => Some(true),
        _ => value.object()?.is_truthy().or_raise(),
    }
}

pub extern "C" fn is_same(a: Value, b: Value) -> Value {
    Value::bool(a.is_same(b))
}
