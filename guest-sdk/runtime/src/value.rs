//! Values as bytes, between tasks: a tag, and then what the tag needs. Lengths and integers take
//! as few bytes as they can. What has no tag here is encoded by `_codec.py`. The query runtime reads and writes
//! the same, in `query/src/script/values/`.

use crate::python::{self, Object, Time, sdk};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDate, PyDict, PyList, PyString, PyTuple};
use std::hash::BuildHasher;

pub const NONE: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
pub const INT: u8 = 3;
pub const FLOAT: u8 = 4;
const TEXT: u8 = 5;
const BYTES: u8 = 6;
const TUPLE: u8 = 7;
const LIST: u8 = 8;
const DICT: u8 = 9;
const DATE: u8 = 10;
const TIME: u8 = 11;
const DECIMAL: u8 = 12;
const ENCODED: u8 = 13;
/// No value: a sum of floats with what rounding took from it, as a fold's state.
pub const PARTIAL_SUM: u8 = 14;
/// No value: the key as the map spelled it follows, and then the value.
pub const SPELLING: u8 = 15;
/// Text, and then the number of its class in `_doubts.py`.
const DOUBTED: u8 = 16;
/// Only the query runtime writes these: JSON text, and nanoseconds before the time that has them.
const JSON: u8 = 17;
const NANOSECONDS: u8 = 18;

/// Containers within containers. Past this the whole value, which may hold itself, is pickled.
const DEPTH: usize = 32;
/// How many dict keys a decoder remembers.
const NAMES: usize = 256;

#[inline(always)]
pub fn write(value: &Object, out: &mut Vec<u8>) -> PyResult<()> {
    let start = out.len();
    if write_within(value, out, DEPTH)?.is_none() {
        out.truncate(start);
        write_by_python(value, out)?;
    }
    Ok(())
}

/// `None` if the value is too deep.
fn write_within(value: &Object, out: &mut Vec<u8>, depth: usize) -> PyResult<Option<()>> {
    if let Some(number) = python::as_int(value) {
        write_int(number, out);
    } else if let Some(text) = python::as_str(value) {
        write_bytes(TEXT, text.as_bytes(), out);
    } else if let Some(number) = python::as_float(value) {
        write_floats(FLOAT, &[number], out);
    } else if value.is_none() {
        out.push(NONE);
    } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        return write_items(TUPLE, tuple.len(), tuple.iter(), out, depth);
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        let items = dict.iter().flat_map(|(name, item)| [name, item]);
        return write_items(DICT, dict.len(), items, out, depth);
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        return write_items(LIST, list.len(), list.iter(), out, depth);
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        out.push(if truth.is_true() { TRUE } else { FALSE });
    } else if let Ok(bytes) = value.cast_exact::<PyBytes>() {
        write_bytes(BYTES, bytes.as_bytes(), out);
    } else if let Some(date) = python::as_date(value) {
        write_date(DATE, date, out);
    } else if let Some(Time { date, clock, micros, utc }) = Time::of(value) {
        write_date(TIME, date, out);
        out.extend_from_slice(&clock);
        write_count(u64::from(micros) << 1 | u64::from(utc), out);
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

fn write_items<'py>(
    tag: u8,
    count: usize,
    items: impl Iterator<Item = Object<'py>>,
    out: &mut Vec<u8>,
    depth: usize,
) -> PyResult<Option<()>> {
    out.push(tag);
    write_count(count as u64, out);
    for item in items {
        if depth == 0 || write_within(&item, out, depth - 1)?.is_none() {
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

fn write_date(tag: u8, (year, month, day): (i32, u8, u8), out: &mut Vec<u8>) {
    out.extend_from_slice(&[tag, (year >> 8) as u8, year as u8, month, day]);
}

#[inline(always)]
fn write_bytes(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    write_count(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

#[inline(always)]
fn write_count(mut count: u64, out: &mut Vec<u8>) {
    while count >= 128 {
        out.push(count as u8 | 128);
        count >>= 7;
    }
    out.push(count as u8);
}

pub struct Decoder<'py> {
    py: Python<'py>,
    /// Rows repeat their fields' names, which are made and hashed only once.
    names: Vec<Option<(Box<[u8]>, Object<'py>)>>,
}

impl<'py> Decoder<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Decoder { py, names: vec![None; NAMES] }
    }

    /// Takes one value off the front of `bytes`.
    #[inline(always)]
    pub fn read(&mut self, bytes: &mut &[u8]) -> PyResult<Object<'py>> {
        let [INT, rest @ ..] = *bytes else { return self.read_other(bytes) };
        *bytes = rest;
        Ok(python::int(self.py, read_int(bytes)?))
    }

    #[inline(never)]
    fn read_other(&mut self, bytes: &mut &[u8]) -> PyResult<Object<'py>> {
        let py = self.py;
        let [tag] = take(bytes)?;
        Ok(match tag {
            NONE => python::none(py),
            FALSE | TRUE => PyBool::new(py, tag == TRUE).to_owned().into_any(),
            FLOAT => python::float(py, read_float(bytes)?),
            TEXT => python::decode(py, read_bytes(bytes)?)?,
            BYTES => PyBytes::new(py, read_bytes(bytes)?).into_any(),
            TUPLE => match read_count(bytes)? {
                2 => (self.read(bytes)?, self.read(bytes)?).into_pyobject(py)?.into_any(),
                count => PyTuple::new(py, self.read_items(count, bytes)?)?.into_any(),
            },
            LIST => PyList::new(py, self.read_items(read_count(bytes)?, bytes)?)?.into_any(),
            DICT => {
                let dict = PyDict::new(py);
                for _ in 0..read_count(bytes)? {
                    dict.set_item(self.read_name(bytes)?, self.read(bytes)?)?;
                }
                dict.into_any()
            }
            DATE => {
                let (year, month, day) = read_date(bytes)?;
                PyDate::new(py, year, month, day)?.into_any()
            }
            TIME => {
                let (date, clock, rest) = (read_date(bytes)?, take(bytes)?, read_count(bytes)?);
                Time { date, clock, micros: (rest >> 1) as u32, utc: rest & 1 == 1 }
                    .to_object(py)?
            }
            DECIMAL => {
                let text = PyString::from_bytes(py, read_bytes(bytes)?)?;
                sdk!(py, "_codec", "Decimal").call1((text,))?
            }
            DOUBTED => {
                let text = python::decode(py, read_bytes(bytes)?)?;
                sdk!(py, "_doubts", "classes").get_item(read_count(bytes)?)?.call1((text,))?
            }
            JSON => sdk!(py, "_cells", "json").call_method1("loads", (read_bytes(bytes)?,))?,
            NANOSECONDS => {
                let nanoseconds = read_count(bytes)?;
                sdk!(py, "_times", "with_nanoseconds").call1((self.read(bytes)?, nanoseconds))?
            }
            ENCODED => sdk!(py, "_codec", "decode_value").call1((read_bytes(bytes)?,))?,
            _ => return Err(damaged()),
        })
    }

    /// Takes the key's spelling off the front of a value's `bytes`, if it is there.
    #[inline(always)]
    pub fn read_spelling(&mut self, bytes: &mut &[u8]) -> PyResult<Option<Object<'py>>> {
        let [SPELLING, rest @ ..] = *bytes else { return Ok(None) };
        *bytes = rest;
        self.read(bytes).map(Some)
    }

    fn read_items(&mut self, count: u64, bytes: &mut &[u8]) -> PyResult<Vec<Object<'py>>> {
        (0..count).map(|_| self.read(bytes)).collect()
    }

    fn read_name(&mut self, bytes: &mut &[u8]) -> PyResult<Object<'py>> {
        let [TEXT, rest @ ..] = *bytes else { return self.read(bytes) };
        *bytes = rest;
        let text = read_bytes(bytes)?;
        let place = foldhash::fast::FixedState::default().hash_one(text) as usize % NAMES;
        match &mut self.names[place] {
            Some((known, name)) if **known == *text => Ok(name.clone()),
            slot => {
                let name = PyString::from_bytes(self.py, text)?.into_any();
                Ok(slot.insert((text.into(), name)).1.clone())
            }
        }
    }
}

#[inline(always)]
pub fn read_int(bytes: &mut &[u8]) -> PyResult<i64> {
    read_count(bytes).map(|count| (count >> 1) as i64 ^ -((count & 1) as i64))
}

#[inline(always)]
pub fn read_float(bytes: &mut &[u8]) -> PyResult<f64> {
    take(bytes).map(f64::from_le_bytes)
}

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
