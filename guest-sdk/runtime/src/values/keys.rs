//! Equality and hashing, for the values whose classes are known here.

use super::time::Time;
use super::{Kind, Value};
use crate::bytes::{self, mix};
use crate::library::enums;
use pyo3::prelude::*;

/// Containers within containers. Past this, CPython takes over.
const DEPTH: usize = 16;
/// A text of more bytes is hashed by CPython, which does that only once.
pub const LONG: usize = 1 << 12;
/// For the same reason, a tuple of more items is a key only in CPython's tables.
const ITEMS: usize = 128;

/// Python's `==`, or `None` if only CPython can tell.
#[inline(always)]
pub fn equal(a: Value, b: Value) -> Option<bool> {
    if a == b && a.kind() != Kind::Object {
        // Containers take an item to be equal to itself.
        return (a.state() != Kind::Object && !a.is(Kind::Instance)).then_some(true);
    }
    match (a.kind(), b.kind()) {
        (Kind::Ascii, Kind::Ascii) | (Kind::Wide, Kind::Wide) => {
            Some(bytes::same(a.as_text()?.as_bytes(), b.as_text()?.as_bytes()))
        }
        (Kind::Int, Kind::Int) => Some(false),
        _ if a.is_text() && b.is_text() => Some(false),
        _ => equal_within(a, b, DEPTH),
    }
}

/// Values of different families are never equal.
#[derive(PartialEq)]
enum Family {
    None,
    Number,
    Text,
    Date,
    Time,
    Delta,
    Tuple,
    List,
    /// Such an object is equal only to itself.
    Unique,
}

fn family(value: Value) -> Option<Family> {
    Some(match value.state() {
        Kind::None => Family::None,
        Kind::Bool | Kind::Int | Kind::Big | Kind::Float | Kind::Decimal => Family::Number,
        Kind::Char | Kind::Ascii | Kind::Wide => Family::Text,
        Kind::Date => Family::Date,
        Kind::Time => Family::Time,
        Kind::Delta => Family::Delta,
        Kind::Tuple => Family::Tuple,
        Kind::List => Family::List,
        Kind::Object if value.is(Kind::Object) && enums::is_unique(&*value.as_foreign()?) => {
            Family::Unique
        }
        _ => return None,
    })
}

fn equal_within(a: Value, b: Value, depth: usize) -> Option<bool> {
    Some(match (family(a)?, family(b)?) {
        // `times.rs` makes this an error.
        (Family::Date | Family::Time, Family::Text) => return None,
        (Family::Text, Family::Date | Family::Time) => return None,
        (first, second) if first != second => false,
        (Family::Number, _) => super::compare_numbers(a, b)?.is_eq(),
        (Family::Text, _) => bytes::same(a.as_text()?.as_bytes(), b.as_text()?.as_bytes()),
        (Family::Time, _) => a.as_time()?.instant() == b.as_time()?.instant(),
        (Family::Delta, _) => a.as_delta() == b.as_delta(),
        (Family::Tuple | Family::List, _) => {
            let (xs, ys, depth) = (a.as_items()?, b.as_items()?, depth.checked_sub(1)?);
            if a.is(Kind::List) && xs.len() != ys.len() {
                return Some(false);
            }
            for (&x, &y) in xs.iter().zip(ys) {
                if x != y && !equal_within(x, y, depth)? {
                    return Some(false);
                }
            }
            xs.len() == ys.len()
        }
        (Family::None | Family::Date | Family::Unique, _) => a == b,
    })
}

/// `None` for a value that cannot be a key of a table here. Equal keys have the same hash.
#[inline(always)]
pub fn hash(key: Value) -> Option<u32> {
    hash_within(key, DEPTH / 2).map(|hash| (hash >> 32) as u32)
}

#[inline(always)]
fn hash_within(key: Value, depth: usize) -> Option<u64> {
    match key.kind() {
        Kind::Int | Kind::Char | Kind::None | Kind::Date => Some(mix(key.bits())),
        Kind::Ascii | Kind::Wide => match key.as_text()? {
            text if text.len() <= LONG => Some(bytes::hash(text.as_bytes())),
            _ => hash_other(key, depth),
        },
        _ => hash_other(key, depth),
    }
}

fn hash_other(key: Value, depth: usize) -> Option<u64> {
    Some(match key.kind() {
        Kind::Bool => mix(Value::count(key.low() as usize).bits()),
        Kind::Ascii | Kind::Wide => mix(key.object()?.hash().ok()? as u64),
        // No float here equals one of these.
        Kind::Big => key.as_whole().map(|it| mix(it as u64 ^ mix((it >> 64) as u64)))?,
        Kind::Float => match key.as_float()? {
            large if large.abs() >= super::INT_BIAS as f64 => return None,
            whole if whole.trunc() == whole => mix(Value::int(whole as i64).bits()),
            _ => mix(key.bits()),
        },
        Kind::Time => mix(Time::instant(key.as_time()?).1 as u64),
        Kind::Tuple if key.slots().len() <= ITEMS => {
            key.slots().iter().try_fold(1, |all, &item| {
                Some(mix(u64::rotate_left(all, 23) ^ hash_within(item, depth.checked_sub(1)?)?))
            })?
        }
        Kind::Object => family(key).map(|_| mix(key.bits()))?,
        _ => return None,
    })
}
