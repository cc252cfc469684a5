//! Keys as bytes. They are those of `_codec.py`, which also encodes the keys that this does not.

use crate::bytes;
use crate::python::{self, Time, sdk};
use crate::values::{Value, py, text, time};
use crate::{encoding, tags};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

const NONE: u8 = 247;
const NUMBER: u8 = 249;
const BYTES: u8 = 252;
const DATE: u8 = 253;
const DATETIME: u8 = 254;
const TUPLE: u8 = 255;
/// Ends each item of a tuple, in which a zero is followed by `ESCAPED`.
const END: [u8; 2] = [0, 0];
const ESCAPED: u8 = 0xff;
/// Ends a fraction that is exactly a float.
const EXACT: u8 = 1;
/// Tuples within tuples, past which Python's own check on recursion takes over.
const DEPTH: usize = 8;

/// Whether the key's bytes decode to the key as it is, and not just to one that equals it.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Spelling {
    Plain,
    /// It holds a `bool`, a `float` that is a whole number, or doubted text.
    Other,
    /// Python encoded it, and only Python can tell.
    Unknown,
}

pub fn write(key: Value, out: &mut Vec<u8>) -> PyResult<Spelling> {
    let start = out.len();
    if let Some(spelling) = write_common(key, out, DEPTH) {
        return Ok(spelling);
    }
    out.truncate(start);
    out.extend(sdk!(py(), "_codec", "encode_key").call1((key.to_object()?,))?.extract::<&[u8]>()?);
    Ok(Spelling::Unknown)
}

/// Writes what must go before a value, for the reducer to get `key` as it is.
#[inline(always)]
pub fn write_spelling(key: Value, spelling: Spelling, out: &mut Vec<u8>) -> PyResult<()> {
    match spelling {
        Spelling::Plain => Ok(()),
        _ => write_odd_spelling(key, spelling, out),
    }
}

fn write_odd_spelling(key: Value, spelling: Spelling, out: &mut Vec<u8>) -> PyResult<()> {
    if spelling == Spelling::Other {
        out.push(tags::SPELLING);
        return encoding::write(key, out);
    }
    let encoded = sdk!(py(), "_codec", "encode_spelling").call1((key.to_object()?,))?;
    if !encoded.is_none() {
        out.push(tags::SPELLING);
        encoding::write_encoded(encoded.extract()?, out);
    }
    Ok(())
}

/// Writes what goes before a value for the host to sort by.
pub fn write_sort_prefix(value: Value, out: &mut Vec<u8>) -> PyResult<()> {
    write(Value::tuple(&[value]), out).map(drop)
}

pub fn skip_sort_prefix(value: &[u8]) -> &[u8] {
    bytes::find(value, &END).map_or(value, |end| &value[end + END.len()..])
}

fn write_common(key: Value, out: &mut Vec<u8>, depth: usize) -> Option<Spelling> {
    if let Some(text) = key.as_text() {
        bytes::append(text.as_bytes(), out);
    } else if let Some(number) = key.as_int() {
        write_int(number, out);
    } else if let Some(items) = key.as_tuple() {
        return write_tuple(items, out, depth.checked_sub(1)?);
    } else if key == Value::NONE {
        out.push(NONE);
    } else if let Some(number) = key.as_float() {
        return write_float(number, out);
    } else if let Some(truth) = key.as_index() {
        write_int(truth, out);
        return Some(Spelling::Other);
    } else if let Some(day) = key.as_date() {
        out.push(DATE);
        write_date(time::date_of(day), out);
    } else if let Some(time) = key.as_time() {
        write_time(&time.parts()?, out);
    } else if let Some(bytes) = key.as_exactly::<PyBytes>() {
        out.push(BYTES);
        out.extend_from_slice(bytes.as_bytes());
    } else {
        out.extend_from_slice(python::as_doubted(&*key.as_foreign()?)?.as_bytes());
        return Some(Spelling::Other);
    }
    Some(Spelling::Plain)
}

fn write_tuple(items: &[Value], out: &mut Vec<u8>, depth: usize) -> Option<Spelling> {
    let mut spelling = Spelling::Plain;
    out.push(TUPLE);
    for &item in items {
        let start = out.len();
        spelling = spelling.max(write_common(item, out, depth)?);
        if out[start..].contains(&0) {
            for byte in out.split_off(start) {
                out.push(byte);
                out.extend((byte == 0).then_some(ESCAPED));
            }
        }
        out.extend_from_slice(&END);
    }
    Some(spelling)
}

fn write_int(number: i64, out: &mut Vec<u8>) {
    let size = (64 - number.unsigned_abs().leading_zeros()).div_ceil(8) as u8;
    out.extend_from_slice(&[NUMBER, if number < 0 { 128 - size } else { 128 + size }]);
    bytes::append(&number.to_be_bytes()[usize::from(8 - size)..], out);
}

fn write_float(number: f64, out: &mut Vec<u8>) -> Option<Spelling> {
    (number.abs() < i64::MAX as f64).then(|| write_int(number.floor() as i64, out))?;
    if number.floor() == number {
        return Some(Spelling::Other);
    }
    let bits = number.to_bits();
    out.extend_from_slice(&(if number < 0.0 { !bits } else { bits | 1 << 63 }).to_be_bytes());
    out.push(EXACT);
    Some(Spelling::Plain)
}

/// As `isoformat` does.
pub fn write_date((year, month, day): (i32, u8, u8), out: &mut Vec<u8>) {
    write_digits::<4>(year as u32, out);
    for part in [month, day] {
        out.push(b'-');
        write_digits::<2>(part.into(), out);
    }
}

fn write_time(time: &Time, out: &mut Vec<u8>) {
    out.push(DATETIME);
    write_date(time.date, out);
    for (mark, part) in b"T::".iter().zip(time.clock) {
        out.push(*mark);
        write_digits::<2>(part.into(), out);
    }
    out.push(b'.');
    write_digits::<6>(time.micros, out);
    out.extend_from_slice(if time.utc { b"+00:00" } else { b"" });
}

fn write_digits<const COUNT: u32>(number: u32, out: &mut Vec<u8>) {
    out.extend((0..COUNT).rev().map(|place| b'0' + (number / 10u32.pow(place) % 10) as u8));
}

pub fn read(key: &[u8]) -> PyResult<Value> {
    Ok(match *key {
        [] | [..NONE, ..] if let Some(text) = text::utf8(key) => text::new(text),
        [NONE] => Value::NONE,
        [BYTES, ref bytes @ ..] => Value::foreign(PyBytes::new(py(), bytes).into_any()),
        [NUMBER, head @ 121..=135, ref digits @ ..]
            if digits.len() == usize::from(head.abs_diff(128)) =>
        {
            let start = if head < 128 { -1 } else { 0 };
            Value::int(digits.iter().fold(start, |n, &digit| n << 8 | i64::from(digit)))
        }
        [TUPLE, ref items @ ..] => read_tuple(items)?,
        _ => Value::of(sdk!(py(), "_codec", "decode_key").call1((key,))?),
    })
}

fn read_tuple(mut bytes: &[u8]) -> PyResult<Value> {
    let (mut items, mut item) = (Vec::new(), Vec::new());
    while let Some(zero) = bytes.iter().position(|&byte| byte == 0) {
        item.extend_from_slice(&bytes[..zero]);
        if bytes.get(zero + 1) == Some(&ESCAPED) {
            item.push(0);
        } else {
            items.push(read(&item)?);
            item.clear();
        }
        bytes = bytes.get(zero + 2..).unwrap_or_default();
    }
    Ok(Value::tuple(&items))
}
