//! From Python's values to arrays. Each value is a slice that holds just it.

use super::*;
use crate::batches::with_schema;
use crate::functions::decimal;
use crate::types;
use chrono::NaiveDate;
use datafusion::arrow::array::*;
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::*;
use datafusion::common::{Result, exec_datafusion_err, internal_datafusion_err};
use std::collections::HashMap;
use std::sync::Arc;

/// From dicts, which may have other fields than those of `schema`, or lack some.
pub fn read_rows(rows: &[&[u8]], schema: &SchemaRef) -> Result<RecordBatch> {
    let column = |(values, field): (Vec<&[u8]>, &FieldRef)| {
        read(&values, field).map_err(|error| {
            exec_datafusion_err!(
                "the field {} has {}",
                field.name(),
                crate::sql::explain("", &error)
            )
        })
    };
    let columns = by_field(rows, schema.fields())?.into_iter().zip(schema.fields()).map(column);
    with_schema(schema, columns.collect::<Result<_>>()?, rows.len())
}

/// Takes one value off the front of `bytes`.
pub fn take<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let all = *bytes;
    skip(bytes).ok_or_else(|| internal_datafusion_err!("a value is damaged"))?;
    Ok(&all[..all.len() - bytes.len()])
}

fn skip(bytes: &mut &[u8]) -> Option<()> {
    let mut left = 1;
    while left > 0 {
        let tag = *bytes.split_off_first()?;
        let fixed = match tag {
            FLOAT => 8,
            DATE => 4,
            TIME => 7,
            TEXT | BYTES | DECIMAL | ENCODED | DOUBTED | JSON => count(bytes)? as usize,
            _ => 0,
        };
        bytes.split_off(..fixed)?;
        left += match tag {
            INT | TIME | DOUBTED => count(bytes).map(|_| 0)?,
            TUPLE | LIST => count(bytes)?,
            DICT => 2 * count(bytes)?,
            NANOSECONDS => count(bytes).map(|_| 1)?,
            _ => 0,
        };
        left -= 1;
    }
    Some(())
}

#[inline(always)]
fn count(bytes: &mut &[u8]) -> Option<u64> {
    match bytes.first()? {
        ..128 => bytes.split_off_first().map(|&it| it.into()),
        _ => prost::encoding::decode_varint(bytes).ok(),
    }
}

fn misfit(field: &Field) -> datafusion::common::DataFusionError {
    exec_datafusion_err!("a value that is not of the type {}", types::name_of(field))
}

/// `parse` gets each value that is not `None`, as its tag and the rest.
fn each<'a, T, A: FromIterator<Option<T>>>(
    values: &[&'a [u8]],
    field: &Field,
    parse: impl Fn(u8, &'a [u8]) -> Option<T>,
) -> Result<A> {
    let one = |value: &&'a [u8]| match value[0] {
        NONE => Ok(None),
        tag => parse(tag, &value[1..]).map(Some).ok_or_else(|| misfit(field)),
    };
    values.iter().map(one).collect()
}

pub fn read(values: &[&[u8]], field: &Field) -> Result<ArrayRef> {
    use DataType::*;
    let nulls = || Some(NullBuffer::from_iter(values.iter().map(|it| it[0] != NONE)));
    let array: ArrayRef = match field.data_type() {
        Binary if types::is_object(field) => {
            Arc::new(BinaryArray::from_iter(values.iter().map(|it| (it[0] != NONE).then_some(it))))
        }
        Binary => Arc::new(each::<_, BinaryArray>(values, field, |tag, it| {
            sized(it).filter(|_| tag == BYTES)
        })?),
        Null if values.iter().all(|it| it[0] == NONE) => Arc::new(NullArray::new(values.len())),
        Boolean => Arc::new(each::<_, BooleanArray>(values, field, |tag, _| {
            (tag <= TRUE).then_some(tag == TRUE)
        })?),
        Float32 | Float64 => Arc::new(each::<_, Float64Array>(values, field, float)?),
        Date32 => Arc::new(each::<_, Date32Array>(values, field, |tag, it| {
            days(it).filter(|_| tag == DATE)
        })?),
        Timestamp(..) => Arc::new(each::<_, Int64Array>(values, field, ticks)?),
        Decimal128(..) | UInt64 => {
            let (digits, scale) = if let Decimal128(digits, scale) = *field.data_type() {
                (digits, scale)
            } else {
                (20, 0)
            };
            let array: Decimal128Array = each(values, field, |tag, it| units(tag, it, scale))?;
            let array = array.with_precision_and_scale(digits, scale)?;
            array.validate_decimal_precision(digits).map_err(|_| misfit(field))?;
            Arc::new(array)
        }
        integer if integer.is_integer() => Arc::new(each::<_, Int64Array>(values, field, int)?),
        List(item) => {
            let (offsets, items) = within(values, field, 1)?;
            Arc::new(ListArray::try_new(item.clone(), offsets, read(&items, item)?, nulls())?)
        }
        Map(entries, _) => {
            let Struct(halves) = entries.data_type() else { return Err(misfit(field)) };
            let (offsets, items) = within(values, field, 2)?;
            let half = |at: usize| {
                read(&Vec::from_iter(items.iter().skip(at).step_by(2).copied()), &halves[at])
            };
            let pairs = StructArray::try_new(halves.clone(), vec![half(0)?, half(1)?], None)?;
            Arc::new(MapArray::try_new(entries.clone(), offsets, pairs, nulls(), false)?)
        }
        Struct(fields) => {
            let members = by_field(values, fields)?.into_iter().zip(fields);
            let members =
                members.map(|(values, field)| read(&values, field)).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(fields.clone(), members, nulls())?)
        }
        other => {
            let is_own = |tag| {
                if other.is_decimal() { tag == DECIMAL } else { matches!(tag, TEXT | DOUBTED) }
            };
            let text = |tag, it| str::from_utf8(sized(it)?).ok().filter(|_| is_own(tag));
            Arc::new(each::<_, StringArray>(values, field, text)?)
        }
    };
    let exact = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(&array, field.data_type(), &exact).map_err(|_| misfit(field))
}

/// Each field's value in each dict.
fn by_field<'a>(dicts: &[&'a [u8]], fields: &Fields) -> Result<Vec<Vec<&'a [u8]>>> {
    let places: HashMap<_, _> = fields.iter().map(|it| it.name().as_bytes()).zip(0..).collect();
    let mut columns = vec![vec![NULL; dicts.len()]; fields.len()];
    // The names of the dict before, and their places. Most dicts have the same.
    let mut latest: Vec<(&[u8], Option<usize>)> = Vec::new();
    for (row, dict) in dicts.iter().enumerate().filter(|it| it.1[0] != NONE) {
        let mut rest = &dict[1..];
        let entries = count(&mut rest).filter(|_| dict[0] == DICT);
        for at in
            0..entries.ok_or_else(|| exec_datafusion_err!("a value that is not a dict"))? as usize
        {
            if let Some(after) = latest.get(at).and_then(|it| rest.strip_prefix(it.0)) {
                rest = after;
            } else {
                let name = take(&mut rest)?;
                latest.truncate(at);
                latest.push((name, sized(&name[1..]).and_then(|it| places.get(it).copied())));
            }
            let value = take(&mut rest)?;
            if let Some(place) = latest[at].1 {
                columns[place][row] = value;
            }
        }
    }
    Ok(columns)
}

/// The items of lists, or with a `width` of 2 the keys and values of dicts.
fn within<'a>(
    values: &[&'a [u8]],
    field: &Field,
    width: u64,
) -> Result<(OffsetBuffer<i32>, Vec<&'a [u8]>)> {
    let (mut lengths, mut items) = (Vec::new(), Vec::new());
    for value in values {
        let mut rest = &value[1..];
        let length = match (value[0], width) {
            (NONE, _) => Some(0),
            (LIST | TUPLE, 1) | (DICT, 2) => count(&mut rest),
            _ => None,
        };
        let length = length.ok_or_else(|| misfit(field))?;
        (0..length * width).try_for_each(|_| take(&mut rest).map(|item| items.push(item)))?;
        lengths.push(length as usize);
    }
    Ok((OffsetBuffer::from_lengths(lengths), items))
}

fn sized(mut bytes: &[u8]) -> Option<&[u8]> {
    let length = count(&mut bytes)?;
    bytes.get(..length as usize)
}

fn int(tag: u8, mut bytes: &[u8]) -> Option<i64> {
    match tag {
        FALSE | TRUE => Some((tag == TRUE).into()),
        INT => count(&mut bytes).map(|it| (it >> 1) as i64 ^ -((it & 1) as i64)),
        _ => None,
    }
}

fn float(tag: u8, bytes: &[u8]) -> Option<f64> {
    match tag {
        FLOAT => bytes.first_chunk().copied().map(f64::from_le_bytes),
        DECIMAL => str::from_utf8(sized(bytes)?).ok()?.parse().ok(),
        _ => int(tag, bytes).map(|it| it as f64),
    }
}

/// A decimal's digits at this scale, if none is lost.
fn units(tag: u8, bytes: &[u8], scale: i8) -> Option<i128> {
    let (digits, own) = match tag {
        DECIMAL => decimal::parse(str::from_utf8(sized(bytes)?).ok()?)?,
        _ => (int(tag, bytes)?.into(), 0),
    };
    let by = i32::from(scale) - own;
    decimal::shift(digits, by).filter(|it| by >= 0 || decimal::shift(*it, -by) == Some(digits))
}

fn days(bytes: &[u8]) -> Option<i32> {
    let [high, low, month, day] = *bytes.first_chunk()?;
    let year = u16::from_be_bytes([high, low]).into();
    NaiveDate::from_ymd_opt(year, month.into(), day.into()).map(Date32Type::from_naive_date)
}

/// Python gives a time as such only for a column of microseconds, and otherwise as its ticks.
fn ticks(tag: u8, bytes: &[u8]) -> Option<i64> {
    let (TIME, [_, _, _, _, hour, minute, second, rest @ ..]) = (tag, bytes) else {
        return int(tag, bytes);
    };
    let minutes = (i64::from(days(bytes)?) * 24 + i64::from(*hour)) * 60 + i64::from(*minute);
    Some((minutes * 60 + i64::from(*second)) * 1_000_000 + (count(&mut &*rest)? >> 1) as i64)
}
