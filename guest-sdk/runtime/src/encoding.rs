//! Values as bytes, between tasks: a tag, and then what the tag needs. Lengths and integers take
//! as few bytes as they can. What has no tag here is encoded by `_codec.py`. The query runtime reads and writes
//! the same, in `query/src/script/values/`.

use crate::bytes;
use crate::library::format;
use crate::python::{self, Object, Time, sdk};
use crate::single::Single;
use crate::tags::*;
use crate::values::{
    Decimal, Dict, DictClass, Kind, List, Value, constants, fetched, heap, py, text, time,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyTuple};
use std::hash::BuildHasher;

/// The names of the rows that the step's maps read, as a block and as that hash.
static EXPECTED_ROWS: Single<Vec<(Value, [u8; 2])>> = Single::new(Vec::new());

/// Containers within containers. Past this the whole value, which may hold itself, is pickled.
const DEPTH: usize = 32;

/// A row with these `names` then crosses the shuffle without them. The maps and the reducers of a
/// step must all be told the same.
#[pyfunction]
pub fn expect_rows(names: Vec<String>) -> PyResult<()> {
    let hash = (foldhash::fast::FixedState::default().hash_one(&names) as u16).to_le_bytes();
    let block = constants::row_keys(&Vec::from_iter(names.iter().map(|it| constants::name(it))))?;
    if EXPECTED_ROWS.get().iter().all(|it| it.1 != hash) {
        EXPECTED_ROWS.get().push((block, hash));
    }
    Ok(())
}

/// As [`write`], for a value in a shuffle.
#[inline(always)]
pub fn write_shuffled(value: Value, out: &mut Vec<u8>) -> PyResult<()> {
    let expected = |row: Dict| EXPECTED_ROWS.get().iter().find(|it| it.0 == row.0.slot(Dict::KEYS));
    let Some((row, (_, hash))) = value.as_dict().and_then(|row| Some((row, expected(row)?))) else {
        return write(value, out);
    };
    bytes::append(&[ROW, hash[0], hash[1]], out);
    for &field in &*row.values() {
        match (field.as_small(), field.as_date()) {
            (Some(number), _) => write_int(number, out),
            (_, Some(day)) => write_date(DATE, time::date_of(day), out),
            _ => write(field, out)?,
        }
    }
    Ok(())
}

#[inline(always)]
pub fn write(value: Value, out: &mut Vec<u8>) -> PyResult<()> {
    let start = out.len();
    if write_value(value, out, DEPTH)?.is_none() {
        out.truncate(start);
        write_by_python(&value.to_object()?, out)?;
    }
    Ok(())
}

/// `None` if the value is too deep.
fn write_value(value: Value, out: &mut Vec<u8>, depth: usize) -> PyResult<Option<()>> {
    let each = |item, out: &mut _, depth| write_value(item, out, depth);
    if let Some(number) = value.as_int() {
        write_int(number, out);
    } else if let Some(text) = value.as_text() {
        write_bytes(TEXT, text.as_bytes(), out);
    } else if let Some(number) = value.as_float() {
        write_floats(FLOAT, &[number], out);
    } else if let Some(dict) = value.as_dict().filter(|it| it.class() == DictClass::Plain) {
        let items = dict.keys().iter().zip(&*dict.values()).flat_map(|(&name, &item)| [name, item]);
        return write_items(DICT, dict.length(), items, out, depth, each);
    } else if let Some(items) = value.as_items().filter(|_| !value.is(Kind::NamedTuple)) {
        let tag = if value.is(Kind::List) { LIST } else { TUPLE };
        return write_items(tag, items.len(), items.iter().copied(), out, depth, each);
    } else if value == Value::NONE || value.is(Kind::Bool) {
        out.push(if value == Value::NONE { NONE } else { FALSE + value.low() as u8 });
    } else if let Some(day) = value.as_date() {
        write_date(DATE, time::date_of(day), out);
    } else if let Some(time) = value.as_time().and_then(time::Time::parts) {
        write_time(time, out);
    } else if let Some(text) =
        value.is(Kind::Decimal).then(|| format::known(value, "")?.as_text()).flatten()
    {
        write_bytes(DECIMAL, text.as_bytes(), out);
    } else {
        return write_within(&value.to_object()?, out, depth);
    }
    Ok(Some(()))
}

#[inline(always)]
pub fn write_object(value: &Object, out: &mut Vec<u8>) -> PyResult<()> {
    let start = out.len();
    if write_within(value, out, DEPTH)?.is_none() {
        out.truncate(start);
        write_by_python(value, out)?;
    }
    Ok(())
}

/// `None` if the value is too deep.
fn write_within(value: &Object, out: &mut Vec<u8>, depth: usize) -> PyResult<Option<()>> {
    let each = |item, out: &mut _, depth| write_within(&item, out, depth);
    if let Some(number) = python::as_int(value) {
        write_int(number, out);
    } else if let Some(text) = python::as_str(value) {
        write_bytes(TEXT, text.as_bytes(), out);
    } else if let Some(number) = python::as_float(value) {
        write_floats(FLOAT, &[number], out);
    } else if value.is_none() {
        out.push(NONE);
    } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        return write_items(TUPLE, tuple.len(), tuple.iter(), out, depth, each);
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        let items = dict.iter().flat_map(|(name, item)| [name, item]);
        return write_items(DICT, dict.len(), items, out, depth, each);
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        return write_items(LIST, list.len(), list.iter(), out, depth, each);
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        out.push(if truth.is_true() { TRUE } else { FALSE });
    } else if let Ok(bytes) = value.cast_exact::<PyBytes>() {
        write_bytes(BYTES, bytes.as_bytes(), out);
    } else if let Some(date) = python::as_date(value) {
        write_date(DATE, date, out);
    } else if let Some(time) = Time::of(value) {
        write_time(time, out);
    } else if value.get_type().is(sdk!(value.py(), "_codec", "Decimal")) {
        write_bytes(DECIMAL, value.str()?.to_str()?.as_bytes(), out);
    } else if let Some(text) = python::as_doubted(value) {
        write_bytes(DOUBTED, text.as_bytes(), out);
        write_count(value.getattr(pyo3::intern!(value.py(), "number"))?.extract()?, out);
    } else {
        write_by_python(value, out)?;
    }
    Ok(Some(()))
}

fn write_items<T>(
    tag: u8,
    count: usize,
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    depth: usize,
    write: impl Fn(T, &mut Vec<u8>, usize) -> PyResult<Option<()>>,
) -> PyResult<Option<()>> {
    out.push(tag);
    write_count(count as u64, out);
    for item in items {
        if depth == 0 || write(item, out, depth - 1)?.is_none() {
            return Ok(None);
        }
    }
    Ok(Some(()))
}

fn write_by_python(value: &Object, out: &mut Vec<u8>) -> PyResult<()> {
    write_encoded(sdk!(value.py(), "_codec", "encode_value").call1((value,))?.extract()?, out);
    Ok(())
}

/// For the bytes that `encode_value` gave.
pub fn write_encoded(bytes: &[u8], out: &mut Vec<u8>) {
    write_bytes(ENCODED, bytes, out);
}

#[inline(always)]
pub fn write_int(number: i64, out: &mut Vec<u8>) {
    out.push(INT);
    write_count((number << 1 ^ number >> 63) as u64, out);
}

#[inline(always)]
pub fn write_floats(tag: u8, numbers: &[f64], out: &mut Vec<u8>) {
    out.push(tag);
    numbers.iter().for_each(|number| out.extend_from_slice(&number.to_le_bytes()));
}

#[inline(always)]
fn write_date(tag: u8, (year, month, day): (i32, u8, u8), out: &mut Vec<u8>) {
    out.extend_from_slice(&[tag, (year >> 8) as u8, year as u8, month, day]);
}

fn write_time(Time { date, clock, micros, utc }: Time, out: &mut Vec<u8>) {
    write_date(TIME, date, out);
    out.extend(clock);
    write_count(u64::from(micros) << 1 | u64::from(utc), out);
}

#[inline(always)]
fn write_bytes(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    write_count(bytes.len() as u64, out);
    bytes::append(bytes, out);
}

#[inline(always)]
fn write_count(mut count: u64, out: &mut Vec<u8>) {
    while count >= 128 {
        out.push(count as u8 | 128);
        count >>= 7;
    }
    out.push(count as u8);
}

/// Takes one value off the front of `bytes`, and keeps nothing that points into them.
#[inline(always)]
pub fn read(bytes: &mut &[u8]) -> PyResult<Value> {
    match take(bytes)? {
        [INT] => read_int(bytes).map(Value::int),
        [ROW] => read_row(bytes),
        [tag] => read_other(tag, bytes),
    }
}

#[inline(never)]
fn read_row(bytes: &mut &[u8]) -> PyResult<Value> {
    let hash = take(bytes)?;
    let &(names, _) = EXPECTED_ROWS.get().iter().find(|it| it.1 == hash).ok_or_else(damaged)?;
    let values = heap::block(Kind::Block, &[], names.slots().len());
    for field in values.slots() {
        *field = match take(bytes)? {
            [INT] => Value::int(read_int(bytes)?),
            [DATE] => read_day(bytes)?,
            [tag] => read_other(tag, bytes)?,
        };
    }
    Ok(Dict::of_blocks(names, values).0)
}

#[inline(always)]
fn read_day(bytes: &mut &[u8]) -> PyResult<Value> {
    let (year, month, day) = read_date(bytes)?;
    let day = time::day_of(year.into(), month.into(), day.into());
    day.and_then(|day| Value::date(day.into())).ok_or_else(damaged)
}

/// As [`read`], and leaves nothing in the heap.
pub fn read_object<'py>(bytes: &mut &[u8]) -> PyResult<Object<'py>> {
    heap::temporarily(|| read(bytes)?.to_object())
}

#[inline(never)]
fn read_other(tag: u8, bytes: &mut &[u8]) -> PyResult<Value> {
    let py = py();
    Ok(match tag {
        NONE => Value::NONE,
        FALSE | TRUE => Value::bool(tag == TRUE),
        FLOAT => Value::float(read_float(bytes)?),
        TEXT => text::new(read_text(bytes)?),
        BYTES => Value::foreign(PyBytes::new(py, read_bytes(bytes)?).into_any()),
        TUPLE => {
            let tuple = heap::block(Kind::Tuple, &[], read_length(bytes)?);
            for item in tuple.slots() {
                *item = read(bytes)?;
            }
            tuple
        }
        LIST => {
            let length = read_length(bytes)?;
            let list = List::with_capacity(&[], length);
            for _ in 0..length {
                list.push(read(bytes)?);
            }
            list.0
        }
        DICT => read_dict(bytes)?,
        DATE => read_day(bytes)?,
        TIME => {
            let (date, clock, rest) = (read_date(bytes)?, take(bytes)?, read_count(bytes)?);
            let parts = Time { date, clock, micros: (rest >> 1) as u32, utc: rest & 1 == 1 };
            time::Time::of_parts(parts).ok_or_else(damaged)?.value()
        }
        DECIMAL => {
            let text = read_text(bytes)?;
            match Decimal::parse(text) {
                Some(number) => number.value(),
                None => Value::of(sdk!(py, "_codec", "Decimal").call1((text,))?),
            }
        }
        DOUBTED => {
            let text = read_text(bytes)?;
            Value::of(sdk!(py, "_doubts", "classes").get_item(read_count(bytes)?)?.call1((text,))?)
        }
        JSON => Value::of(sdk!(py, "_cells", "json").call_method1("loads", (read_bytes(bytes)?,))?),
        NANOSECONDS => {
            let (nanoseconds, time) = (read_count(bytes)?, read(bytes)?.to_object()?);
            Value::of(sdk!(py, "_times", "with_nanoseconds").call1((time, nanoseconds))?)
        }
        ENCODED => Value::of(sdk!(py, "_codec", "decode_value").call1((read_bytes(bytes)?,))?),
        _ => return Err(damaged()),
    })
}

/// Rows repeat their fields' names, and mostly those of the row before.
fn read_dict(bytes: &mut &[u8]) -> PyResult<Value> {
    let length = read_length(bytes)?;
    let (usual, values) = (constants::usual_keys(length), heap::block(Kind::Block, &[], length));
    let mut own: Option<Value> = None;
    for place in 0..length {
        let expected = usual.filter(|_| own.is_none()).and_then(|keys| keys.slot(place).as_text());
        if !expected.is_some_and(|name| skip_name(bytes, name)) {
            let known = usual.map_or(&[][..], |keys| &keys.slots()[..place]);
            own.get_or_insert_with(|| heap::block(Kind::Block, known, length))
                .set_slot(place, read(bytes)?);
        }
        values.set_slot(place, read(bytes)?);
    }
    let keys = own.map_or(usual, |own| constants::learn_keys(own.slots()));
    if let Some(keys) = keys {
        return Ok(Dict::of_blocks(keys, values).0);
    }
    let dict = Dict::new(DictClass::Plain, length).0;
    for (&key, &value) in own.iter().flat_map(|own| &*own.slots()).zip(&*values.slots()) {
        fetched(crate::instructions::items::set(dict, key, value))?;
    }
    Ok(dict)
}

/// Takes `name` off the front of `bytes`, if it is there.
#[inline(always)]
fn skip_name(bytes: &mut &[u8], name: &str) -> bool {
    let [TEXT, length @ ..128, rest @ ..] = *bytes else { return false };
    let found =
        rest.split_at_checked((*length).into()).filter(|it| bytes::same(it.0, name.as_bytes()));
    found.inspect(|(_, rest)| *bytes = rest).is_some()
}

/// Takes the key's spelling off the front of a value's `bytes`, if it is there.
#[inline(always)]
pub fn read_spelling(bytes: &mut &[u8]) -> PyResult<Option<Value>> {
    let [SPELLING, rest @ ..] = *bytes else { return Ok(None) };
    *bytes = rest;
    read(bytes).map(Some)
}

#[inline(always)]
fn read_text<'a>(bytes: &mut &'a [u8]) -> PyResult<&'a str> {
    text::utf8(read_bytes(bytes)?).ok_or_else(damaged)
}

/// A container's length. Each item takes a byte at least.
#[inline(always)]
fn read_length(bytes: &mut &[u8]) -> PyResult<usize> {
    usize::try_from(read_count(bytes)?).ok().filter(|&it| it <= bytes.len()).ok_or_else(damaged)
}

#[inline(always)]
pub fn read_int(bytes: &mut &[u8]) -> PyResult<i64> {
    read_count(bytes).map(|count| (count >> 1) as i64 ^ -((count & 1) as i64))
}

#[inline(always)]
pub fn read_float(bytes: &mut &[u8]) -> PyResult<f64> {
    take(bytes).map(f64::from_le_bytes)
}

#[inline(always)]
fn read_date(bytes: &mut &[u8]) -> PyResult<(i32, u8, u8)> {
    let [high, low, month, day] = take(bytes)?;
    Ok((u16::from_be_bytes([high, low]).into(), month, day))
}

#[inline(always)]
fn read_bytes<'a>(bytes: &mut &'a [u8]) -> PyResult<&'a [u8]> {
    let count = read_count(bytes)? as usize;
    bytes.split_off(..count).ok_or_else(damaged)
}

#[inline(always)]
fn read_count(bytes: &mut &[u8]) -> PyResult<u64> {
    let (mut count, mut shift) = (0, 0);
    loop {
        let [byte] = take(bytes)?;
        count |= u64::from(byte & 127).wrapping_shl(shift);
        if byte < 128 {
            return Ok(count);
        }
        shift += 7;
    }
}

#[inline(always)]
fn take<const COUNT: usize>(bytes: &mut &[u8]) -> PyResult<[u8; COUNT]> {
    let (first, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
    *bytes = rest;
    Ok(*first)
}

#[cold]
fn damaged() -> PyErr {
    PyValueError::new_err("a value was not written by an earlier task of this script")
}
