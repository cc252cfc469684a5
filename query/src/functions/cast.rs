//! Casts, with PostgreSQL's rounding and spellings. One that fails shows the value.

use super::Type::{Any, Float, Like, Text};
use super::rows::{self, Cell};
use super::{Call, Function, TEXT, batch, decimal, interval, parse, print, row, time};
use datafusion::arrow::array::*;
use datafusion::arrow::compute::{self, can_cast_types};
use datafusion::arrow::datatypes::DataType::*;
use datafusion::arrow::datatypes::*;
use datafusion::common::{Result, exec_err};
use std::sync::Arc;

pub const FUNCTIONS: &[Function] = &[
    batch("_cast", &[Any, Any], Like(1), |call| cast(&call.array(0)?, call.gives)),
    batch("_try_cast", &[Any, Any], Like(1), try_cast),
    row("_numeric", &[Text], Float, |row| numeric(row.text(0))),
];

/// The name that a query would use.
pub fn type_name(data_type: &DataType) -> String {
    let name = match data_type {
        Null => "unknown",
        Boolean => "boolean",
        Int8 | Int16 | UInt8 => "smallint",
        Int32 | UInt16 => "integer",
        Int64 | UInt32 => "bigint",
        UInt64 => "unsigned bigint",
        Float16 | Float32 => "real",
        Float64 => "double precision",
        Utf8 | LargeUtf8 | Utf8View => "text",
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "bytea",
        Date32 | Date64 => "date",
        Time32(_) | Time64(_) => "time",
        Timestamp(_, None) => "timestamp",
        Timestamp(_, Some(_)) => "timestamptz",
        Interval(_) | Duration(_) => "interval",
        Struct(_) => "struct",
        Map(..) => "map",
        Decimal128(digits, scale) => return format!("numeric({digits}, {scale})"),
        List(element) => return format!("{}[]", type_name(element.data_type())),
        other => return other.to_string(),
    };
    name.to_owned()
}

pub fn can_cast(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (Null, _) => true,
        (List(from), List(to)) => can_cast(from.data_type(), to.data_type()),
        (_, List(to)) => from.is_string() && can_cast(from, to.data_type()),
        _ if to.is_string() => true,
        // Arrow would count days or ticks.
        _ if from.is_numeric() && to.is_temporal() || from.is_temporal() && to.is_numeric() => {
            false
        }
        (Time64(_), Interval(_)) => true,
        _ => can_cast_types(from, to),
    }
}

fn try_cast(call: &Call) -> Result<ArrayRef> {
    or_null(&call.array(0)?, call.gives)
}

pub fn cast(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let results = or_null(values, to)?;
    if results.logical_null_count() == values.logical_null_count() {
        return Ok(results);
    }
    let failed = (0..values.len()).find(|row| results.is_null(*row) && values.is_valid(*row));
    let value = print::excerpt(&print::text(values, failed.unwrap_or(0))?);
    match values.data_type().is_string() {
        true => exec_err!("cannot cast {value} to {}", type_name(to)),
        false => exec_err!("overflow: {value} is out of range for {}", type_name(to)),
    }
}

/// A value that cannot be cast becomes null.
fn or_null(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = values.data_type();
    Ok(match (from, to) {
        _ if from == to => values.clone(),
        (Null, _) => new_null_array(to, values.len()),
        _ if from.is_string() => from_text(compute::cast(values, &TEXT)?.as_string_view(), to)?,
        _ if to.is_string() && from.is_integer() => compute::cast(values, to)?,
        _ if to.is_string() => {
            let text = |row| values.is_valid(row).then(|| print::text(values, row)).transpose();
            let cells = (0..values.len()).map(|row| text(row).map(Cell::text_or_null));
            rows::array(cells.collect::<Result<_>>()?, to)?
        }
        (List(_), List(element)) => {
            let (_, offsets, elements, valid) = values.as_list::<i32>().clone().into_parts();
            // Elements outside these rows must not fail the cast.
            let (start, end) = (offsets[0], offsets[values.len()]);
            let elements =
                cast(&elements.slice(start as usize, (end - start) as usize), element.data_type())?;
            let offsets = datafusion::arrow::buffer::OffsetBuffer::from_lengths(offsets.lengths());
            Arc::new(ListArray::try_new(element.clone(), offsets, elements, valid)?)
        }
        (Int32, Decimal128(..)) => to_decimal::<Int32Type>(values, 10, to),
        (Int64, Decimal128(..)) => to_decimal::<Int64Type>(values, 19, to),
        (Decimal128(digits, _), Decimal128(..)) => {
            to_decimal::<Decimal128Type>(values, *digits, to)
        }
        (Float64, Decimal128(_, scale)) => {
            let floats = values.as_primitive::<Float64Type>();
            within(floats.unary_opt(|number| decimal::from_float(number, *scale)), to)
        }
        // By way of its text, so that 0.1 does not become 0.10000000149.
        (Float32, Decimal128(..)) => or_null(&or_null(values, &TEXT)?, to)?,
        (Decimal128(_, scale), Float64) => {
            let (digits, factor) =
                (values.as_primitive::<Decimal128Type>(), 10_f64.powi((*scale).into()));
            Arc::new(digits.unary::<_, Float64Type>(|digits| decimal::to_float(digits) / factor))
        }
        (Decimal128(..), _) if to.is_integer() => {
            compute::cast(&or_null(values, &Decimal128(decimal::DIGITS, 0))?, to)?
        }
        (Float32 | Float64, _) if to.is_integer() => {
            let floats = compute::cast(values, &Float64)?;
            let whole =
                floats.as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::round_ties_even);
            compute::cast(&whole, to)?
        }
        (Float64, Float32) => {
            let narrow =
                |wide: f64| Some(wide as f32).filter(|x| x.is_finite() == wide.is_finite());
            Arc::new(values.as_primitive::<Float64Type>().unary_opt::<_, Float32Type>(narrow))
        }
        (Timestamp(unit, _), Date32) => {
            let (ticks, day) =
                (compute::cast(values, &Int64)?, interval::DAY / time::tick_nanos(*unit));
            Arc::new(
                ticks
                    .as_primitive::<Int64Type>()
                    .unary_opt::<_, Date32Type>(|ticks| ticks.div_euclid(day).try_into().ok()),
            )
        }
        (Timestamp(..) | Date32, Timestamp(..)) | (Timestamp(..), Time64(_)) => {
            let reader = rows::Reader::new(values);
            let cell = |row| match reader.moment(row) {
                Ok(moment) if values.is_valid(row) => Cell::Moment(moment),
                _ => Cell::Null,
            };
            rows::array((0..values.len()).map(cell).collect(), to)?
        }
        (Time64(_), Interval(_)) => {
            let nanos = compute::cast(values, &Time64(TimeUnit::Nanosecond))?;
            let interval = |nanos| IntervalMonthDayNano::new(0, 0, nanos);
            Arc::new(
                nanos
                    .as_primitive::<Time64NanosecondType>()
                    .unary::<_, IntervalMonthDayNanoType>(interval),
            )
        }
        _ => compute::cast(values, to)?,
    })
}

/// `digits` is the most that a value of `T` has.
fn to_decimal<T: ArrowPrimitiveType<Native: Into<i128>>>(
    values: &ArrayRef,
    digits: u8,
    to: &DataType,
) -> ArrayRef {
    let Decimal128(room, scale) = *to else { unreachable!() };
    let shift = i32::from(scale) - i32::from(decimal::scale(values.data_type()));
    let values = values.as_primitive::<T>();
    if shift < 0 || i32::from(digits) + shift > i32::from(room) {
        return within(values.unary_opt(|value| decimal::shift(value.into(), shift)), to);
    }
    let factor = decimal::ten_to(shift.unsigned_abs());
    let shifted = values.unary::<_, Decimal128Type>(|value| factor.wrapping_mul(value.into()));
    Arc::new(shifted.with_data_type(to.clone()))
}

fn within(values: Decimal128Array, to: &DataType) -> ArrayRef {
    let Decimal128(room, _) = *to else { unreachable!() };
    Arc::new(values.null_if_overflow_precision(room).with_data_type(to.clone()))
}

fn from_text(texts: &StringViewArray, to: &DataType) -> Result<ArrayRef> {
    let trimmed = texts.iter().map(|text| text.map(str::trim));
    let cells = |parse: &dyn Fn(&str) -> Option<Cell<'static>>, to: &DataType| {
        let cell = |text: Option<&str>| text.map(str::trim).and_then(parse).unwrap_or(Cell::Null);
        rows::array(texts.iter().map(cell).collect(), to)
    };
    Ok(match to {
        Decimal128(_, scale) => {
            within(trimmed.map(|text| decimal::parse_with_scale(text?, *scale)).collect(), to)
        }
        Float64 => cells(&|text| parse::float(text).map(Cell::Float), to)?,
        Float32 => or_null(&from_text(texts, &Float64)?, to)?,
        Date32 | Timestamp(_, None) => {
            cells(&|text| Some(Cell::Moment(parse::moment(text)?.0)), to)?
        }
        Timestamp(_, Some(_)) => cells(&|text| parse::instant(text).map(Cell::Moment), to)?,
        Time64(_) => cells(&|text| parse::time_of_day(text).map(Cell::Moment), to)?,
        Interval(_) => cells(&|text| interval::parse(text).map(Cell::Interval), to)?,
        List(_) => {
            let list = |text: &str| {
                Some(Cell::List(parse::list(text)?.into_iter().map(Cell::text_or_null).collect()))
            };
            or_null(&cells(&list, &super::list_of(&TEXT))?, to)?
        }
        _ if to.is_integer() => compute::cast(&trimmed.collect::<StringViewArray>(), to)?,
        _ => compute::cast(texts, to)?,
    })
}

/// Text as `numeric` without a scale, which is held as a float, and so must fit one.
fn numeric(text: &str) -> Result<Cell<'static>> {
    let Some(number) = parse::float(text.trim()) else {
        return exec_err!("cannot cast {} to numeric", print::excerpt(text));
    };
    if let Some((digits, scale)) = decimal::parse(text.trim())
        && number.abs() >= decimal::FLOAT_EXACT_BELOW
        && decimal::from_float(number, 0) != decimal::shift(digits, -scale)
    {
        let text = print::excerpt(text);
        return exec_err!(
            "{text} has too many digits for numeric without a scale; write numeric(38, 2) or the like"
        );
    }
    Ok(Cell::Float(number))
}
