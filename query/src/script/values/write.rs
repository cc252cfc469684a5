//! From arrays to Python's values.

use super::*;
use crate::types;
use chrono::{DateTime, Datelike, NaiveDateTime, Timelike};
use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::*;
use datafusion::common::{Result, exec_datafusion_err};
use std::ops::Range;

type WriteValue = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()>>;

/// Writes the value of any one row of an array.
pub struct Writer(WriteValue);

impl Writer {
    /// `class` is the number of Python's class for doubted text.
    pub fn new(array: &ArrayRef, column_type: &str, class: Option<u32>) -> Result<Writer> {
        let field = types::known_field("", column_type)?;
        Writer::of(&converted(array, field.data_type())?, &field, class)
    }

    fn of(array: &ArrayRef, field: &Field, class: Option<u32>) -> Result<Writer> {
        let (write, nulls) = (present(array, field, class)?, array.logical_nulls());
        Ok(Writer(match nulls {
            None => write,
            Some(nulls) => Box::new(move |row, out| match nulls.is_null(row) {
                true => ended(out, |out| out.push(NONE)),
                false => write(row, out),
            }),
        }))
    }

    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        self.0(row, out)
    }
}

/// The start of a call of one of the script's functions. A tuple for each row follows.
pub fn request(function: u32, gives: &str) -> Vec<u8> {
    let mut out = Vec::new();
    int(function.into(), &mut out);
    bytes(TEXT, gives.as_bytes(), &mut out);
    out
}

pub fn write_tuple(items: &[Writer], row: usize, out: &mut Vec<u8>) -> Result<()> {
    counted(TUPLE, items.len() as u64, out);
    items.iter().try_for_each(|item| item.write(row, out))
}

pub fn write_row(names: &[String], fields: &[Writer], row: usize, out: &mut Vec<u8>) -> Result<()> {
    counted(DICT, fields.len() as u64, out);
    names.iter().zip(fields).try_for_each(|(name, field)| {
        bytes(TEXT, name.as_bytes(), out);
        field.write(row, out)
    })
}

fn converted(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

fn ended(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
    write(out);
    Ok(())
}

/// For the rows that are not null.
fn present(array: &ArrayRef, field: &Field, class: Option<u32>) -> Result<WriteValue> {
    use DataType::*;
    let as_text = |tag: u8| -> Result<WriteValue> {
        let texts = converted(array, &Utf8)?.as_string::<i32>().clone();
        Ok(Box::new(move |row, out| {
            bytes(tag, texts.value(row).as_bytes(), out);
            ended(out, |out| class.into_iter().for_each(|class| count(class.into(), out)))
        }))
    };
    Ok(match field.data_type() {
        Boolean => {
            let truths = array.as_boolean().clone();
            Box::new(move |row, out| {
                ended(out, |out| out.push(if truths.value(row) { TRUE } else { FALSE }))
            })
        }
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => {
            let numbers = converted(array, &Int64)?.as_primitive::<Int64Type>().clone();
            Box::new(move |row, out| ended(out, |out| int(numbers.value(row), out)))
        }
        // By way of its digits, so that a stored 0.1 is the float 0.1.
        Float32 => present(
            &converted(&converted(array, &Utf8)?, &Float64)?,
            &Field::new("", Float64, true),
            None,
        )?,
        Float64 => {
            let numbers = array.as_primitive::<Float64Type>().clone();
            Box::new(move |row, out| {
                out.push(FLOAT);
                ended(out, |out| out.extend(numbers.value(row).to_le_bytes()))
            })
        }
        Decimal128(..) | Decimal256(..) => as_text(DECIMAL)?,
        UInt64 => as_text(JSON)?,
        Utf8 if crate::functions::is_json(field) => as_text(JSON)?,
        Binary => {
            let (values, is_object) = (array.as_binary::<i32>().clone(), types::is_object(field));
            Box::new(move |row, out| match is_object {
                true => ended(out, |out| out.extend_from_slice(values.value(row))),
                false => ended(out, |out| bytes(BYTES, values.value(row), out)),
            })
        }
        Date32 => {
            let days = array.as_primitive::<Date32Type>().clone();
            Box::new(move |row, out| {
                let day = time_of(i64::from(days.value(row)) * 86_400)?;
                ended(out, |out| date(DATE, day, out))
            })
        }
        Timestamp(unit, zone) => {
            let ticks = converted(array, &Int64)?.as_primitive::<Int64Type>().clone();
            let (per_second, is_utc) = (10_i64.pow(types::digits(*unit).into()), zone.is_some());
            Box::new(move |row, out| timestamp(ticks.value(row), per_second, is_utc, out))
        }
        List(item) => {
            let list = array.as_list::<i32>().clone();
            let items = vec![Writer::of(list.values(), item, None)?];
            Box::new(move |row, out| several(LIST, range(list.value_offsets(), row), &items, out))
        }
        Map(..) => {
            let map = array.as_map().clone();
            let halves = members(map.entries().fields(), map.entries().columns())?;
            Box::new(move |row, out| several(DICT, range(map.value_offsets(), row), &halves, out))
        }
        Struct(fields) => {
            let names: Vec<_> = fields.iter().map(|it| it.name().clone()).collect();
            let members = members(fields, array.as_struct().columns())?;
            Box::new(move |row, out| write_row(&names, &members, row, out))
        }
        _ => as_text(if class.is_some() { DOUBTED } else { TEXT })?,
    })
}

fn members(fields: &Fields, arrays: &[ArrayRef]) -> Result<Vec<Writer>> {
    arrays.iter().zip(fields).map(|(array, field)| Writer::of(array, field, None)).collect()
}

fn range(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

fn several(tag: u8, mut rows: Range<usize>, parts: &[Writer], out: &mut Vec<u8>) -> Result<()> {
    counted(tag, rows.len() as u64, out);
    rows.try_for_each(|row| parts.iter().try_for_each(|part| part.write(row, out)))
}

fn time_of(seconds: i64) -> Result<NaiveDateTime> {
    let time = DateTime::from_timestamp(seconds, 0).map(|it| it.naive_utc());
    time.filter(|it| (1..=9999).contains(&it.year())).ok_or_else(|| {
        exec_datafusion_err!(
            "Python cannot hold a date outside the years 1 to 9999; cast it to text"
        )
    })
}

fn timestamp(ticks: i64, per_second: i64, is_utc: bool, out: &mut Vec<u8>) -> Result<()> {
    // DuckDB and PostgreSQL mean infinity by the greatest number, in any unit.
    let is_infinite = ticks.unsigned_abs() == i64::MAX as u64;
    let time = time_of(if is_infinite { ticks } else { ticks.div_euclid(per_second) })?;
    let nanos = (ticks.rem_euclid(per_second) * (1_000_000_000 / per_second)) as u64;
    if !nanos.is_multiple_of(1_000) {
        counted(NANOSECONDS, nanos % 1_000, out);
    }
    date(TIME, time, out);
    out.extend([time.hour(), time.minute(), time.second()].map(|part| part as u8));
    ended(out, |out| count((nanos / 1_000) << 1 | u64::from(is_utc), out))
}

fn date(tag: u8, day: NaiveDateTime, out: &mut Vec<u8>) {
    out.extend([
        tag,
        (day.year() >> 8) as u8,
        day.year() as u8,
        day.month() as u8,
        day.day() as u8,
    ]);
}

fn int(number: i64, out: &mut Vec<u8>) {
    counted(INT, (number << 1 ^ number >> 63) as u64, out);
}

fn bytes(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    counted(tag, bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

fn counted(tag: u8, number: u64, out: &mut Vec<u8>) {
    out.push(tag);
    count(number, out);
}

fn count(number: u64, out: &mut Vec<u8>) {
    prost::encoding::encode_varint(number, out);
}
