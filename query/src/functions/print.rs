//! Values as text, in PostgreSQL's spelling, and as JSON.

use super::rows::Reader;
use super::{interval, is_json};
use chrono::{NaiveDateTime, Timelike};
use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::datatypes::*;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::Result;
use std::fmt::{Display, LowerExp};

/// A value in quotes, short enough for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("'{}...'", &text[..end]),
        None => format!("'{text}'"),
    }
}

/// The value must not be null.
pub fn text(values: &dyn Array, row: usize) -> Result<String> {
    Ok(match values.data_type() {
        DataType::Float32 => float(values.as_primitive::<Float32Type>().value(row), 6),
        DataType::Float64 => float(values.as_primitive::<Float64Type>().value(row), 15),
        DataType::Timestamp(_, zone) => {
            let moment = Reader::new(values).moment(row)?;
            format!(
                "{} {}{}",
                moment.date(),
                clock(moment),
                if zone.is_some() { "+00" } else { "" }
            )
        }
        DataType::Time64(_) => clock(Reader::new(values).moment(row)?),
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            interval::print(values.as_primitive::<IntervalMonthDayNanoType>().value(row))
        }
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => {
            format!("\\x{}", array_value_to_string(values, row)?)
        }
        DataType::List(_) => list(&values.as_list::<i32>().value(row))?,
        DataType::Struct(_) | DataType::Map(..) => json(values, row)?,
        _ => array_value_to_string(values, row)?,
    })
}

/// With an exponent if it has more than `digits` digits before the point.
fn float<F: Into<f64> + Copy + Display + LowerExp>(number: F, digits: i32) -> String {
    let wide: f64 = number.into();
    if wide.is_infinite() {
        return if wide < 0.0 { "-Infinity" } else { "Infinity" }.to_owned();
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(m, e)| Some((m, e.parse::<i32>().ok()?))) {
        Some((mantissa, power)) if !(-4..digits).contains(&power) => {
            format!("{mantissa}e{power:+03}")
        }
        _ => number.to_string(),
    }
}

fn clock(moment: NaiveDateTime) -> String {
    let (hour, minute, second) = (moment.hour(), moment.minute(), moment.second());
    format!("{hour:02}:{minute:02}:{second:02}{}", fraction(moment.nanosecond().into()))
}

/// The point and the digits after it, for a part of a second.
pub fn fraction(nanos: u64) -> String {
    format!(".{nanos:09}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn list(elements: &dyn Array) -> Result<String> {
    let element = |index| {
        if is_null(elements, index) {
            return Ok("NULL".to_owned());
        }
        let text = text(elements, index)?;
        let special = |letter: char| letter.is_whitespace() || "{},\"\\".contains(letter);
        let needs_quotes =
            text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(special);
        Ok(match needs_quotes && !matches!(elements.data_type(), DataType::List(_)) {
            true => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            false => text,
        })
    };
    Ok(format!("{{{}}}", joined(0..elements.len(), element)?))
}

fn is_null(values: &dyn Array, row: usize) -> bool {
    values.data_type().is_null() || values.is_null(row)
}

fn joined<T>(
    items: impl Iterator<Item = T>,
    print: impl Fn(T) -> Result<String>,
) -> Result<String> {
    Ok(items.map(print).collect::<Result<Vec<_>>>()?.join(","))
}

pub fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn json(values: &dyn Array, row: usize) -> Result<String> {
    let inner =
        |field: &Field, values: &dyn Array, row| match is_json(field) && values.is_valid(row) {
            true => text(values, row),
            false => json(values, row),
        };
    Ok(match values.data_type() {
        _ if is_null(values, row) => "null".to_owned(),
        DataType::List(field) => {
            let elements = values.as_list::<i32>().value(row);
            format!("[{}]", joined(0..elements.len(), |index| inner(field, &elements, index))?)
        }
        DataType::Struct(fields) => {
            let members =
                joined(fields.iter().zip(values.as_struct().columns()), |(field, values)| {
                    Ok(format!("{}:{}", json_string(field.name()), inner(field, values, row)?))
                })?;
            format!("{{{members}}}")
        }
        DataType::Map(..) => {
            let entries = values.as_map().value(row);
            let members = joined(0..entries.len(), |index| {
                let key = json_string(&text(entries.column(0), index)?);
                Ok(format!("{key}:{}", inner(&entries.fields()[1], entries.column(1), index)?))
            })?;
            format!("{{{members}}}")
        }
        DataType::Timestamp(..) => {
            json_string(&text(values, row)?.replace(' ', "T").replace("+00", "+00:00"))
        }
        DataType::Boolean => text(values, row)?,
        other => match text(values, row)? {
            number
                if other.is_numeric() && number.ends_with(|last: char| last.is_ascii_digit()) =>
            {
                number
            }
            text => json_string(&text),
        },
    })
}
