//! Comparing two values that are held as text.

use crate::job::{ColumnKind, Literal, ValueKind};
use crate::types::{self, Number as Exact, float};
use std::cmp::Ordering;

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub text: &'a [u8],
    pub kind: ValueKind,
}

/// Why two values have no order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unordered {
    /// One is blank text or a word such as `NA`, which as a number or a date is null.
    Blank,
    /// One cannot be read as the kind of the other.
    Mismatch,
}

impl<'a> From<&'a Literal> for Value<'a> {
    fn from(literal: &'a Literal) -> Self {
        Value { text: literal.text.as_bytes(), kind: literal.kind }
    }
}

pub fn kind_of(column: ColumnKind) -> ValueKind {
    match column {
        ColumnKind::Text | ColumnKind::Bytes => ValueKind::Text,
        ColumnKind::Json => ValueKind::Json,
        ColumnKind::Boolean => ValueKind::Boolean,
        ColumnKind::Integer | ColumnKind::Unsigned | ColumnKind::Decimal { .. } => {
            ValueKind::Number
        }
        ColumnKind::Float => ValueKind::Float,
        ColumnKind::Date | ColumnKind::Timestamp { .. } => ValueKind::Time,
    }
}

/// Text is read as the kind of what it is compared with.
pub fn compare(a: Value, b: Value) -> Result<Ordering, Unordered> {
    use ValueKind::{Boolean, Float, Json, Number, Text, Time, Untyped};
    let order = match (a.kind, b.kind) {
        (Untyped, Text) if types::is_other_date(a.text, b.text) => both(a, b, types::instant),
        (Text, Untyped) if types::is_other_date(b.text, a.text) => both(a, b, types::instant),
        (Text, Text | Untyped) | (Untyped, Text) => Some(a.text.cmp(b.text)),
        (Text | Untyped | Json, Text | Untyped | Json) => {
            numbers(a, b).or_else(|| Some(a.text.cmp(b.text)))
        }
        (Boolean, _) | (_, Boolean) => both(a, b, |text| types::boolean(text.trim_ascii())),
        (Time, _) | (_, Time) => both(a, b, types::instant),
        (Number | Float, _) | (_, Number | Float) => numbers(a, b),
    };
    let is_blank = |value: Value| {
        let text = value.text.trim_ascii();
        text.is_empty() || matches!(value.kind, Untyped | Text) && types::is_null_word(text)
    };
    order.ok_or_else(|| match is_blank(a) || is_blank(b) {
        true => Unordered::Blank,
        false => Unordered::Mismatch,
    })
}

/// Whether the stored cell `a` is a policy's value `b`. Text is the same only as that very text, so
/// the tenant `007` is not 7.
/// `None` for a cell such as `yes` beside a boolean: neither answer would be safe.
pub fn is_same(a: Value, b: Value) -> Option<bool> {
    use ValueKind::{Boolean, Float, Json, Number, Text, Time, Untyped};
    Some(match (a.kind, b.kind) {
        // As floats, integers past 2^53 would equal their neighbours.
        (Number | Float, Number | Float) => {
            numbers(Value { kind: Number, ..a }, Value { kind: Number, ..b })?.is_eq()
        }
        (Time, Time | Text) => compare(a, b) == Ok(Ordering::Equal),
        (Number | Float, Text) => a.text == b.text || without_padding(a.text) == b.text,
        (Text | Untyped | Json, Boolean) if !a.text.eq_ignore_ascii_case(b.text) => {
            compare(a, b).ok().filter(|order| order.is_ne()).map(|_| false)?
        }
        (Text | Untyped | Json, Boolean) => true,
        _ => a.text == b.text,
    })
}

/// A number less the zeros that its type has added: `7.00` and `7.0` are `7`.
pub fn without_padding(number: &[u8]) -> &[u8] {
    if !number.contains(&b'.') || number.iter().any(u8::is_ascii_alphabetic) {
        return number;
    }
    let last = number.iter().rposition(|&byte| byte != b'0').expect("it has a point");
    &number[..last + usize::from(number[last] != b'.')]
}

fn both<T: Ord>(a: Value, b: Value, parse: impl Fn(&[u8]) -> Option<T>) -> Option<Ordering> {
    Some(parse(a.text)?.cmp(&parse(b.text)?))
}

/// As in PostgreSQL, Spark and DuckDB, NaN equals itself and is above every other number.
fn numbers(a: Value, b: Value) -> Option<Ordering> {
    let (x, y) = (float(a.text)?, float(b.text)?);
    let order = x.partial_cmp(&y).unwrap_or_else(|| x.is_nan().cmp(&y.is_nan()));
    // Rounding keeps the order of two numbers, unless it makes them equal.
    if order.is_ne() || a.text == b.text || [a.kind, b.kind].contains(&ValueKind::Float) {
        return Some(order);
    }
    Some(match (Exact::parse(a.text.trim_ascii()), Exact::parse(b.text.trim_ascii())) {
        (Some(a), Some(b)) => a.compare(&b),
        _ => order,
    })
}
