//! Lets a function be written for one row.

use super::{Call, RowBody, decimal};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use datafusion::arrow::array::*;
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::*;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, internal_err};
use std::borrow::Cow;
use std::sync::Arc;

/// One value of a result. The function's declared type says how it is stored.
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// The digits, without the point.
    Decimal(i128),
    Text(Cow<'a, str>),
    /// A date is its midnight, a time is on 1970-01-01, and an instant is in UTC.
    Moment(NaiveDateTime),
    Interval(IntervalMonthDayNano),
    List(Vec<Cell<'a>>),
}

impl<'a> Cell<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Cell::Text(text.into())
    }

    pub fn text_or_null(text: Option<impl Into<Cow<'a, str>>>) -> Self {
        text.map_or(Cell::Null, Cell::text)
    }

    pub fn date(date: NaiveDate) -> Self {
        Cell::Moment(date.and_time(NaiveTime::MIN))
    }
}

pub fn out_of_range() -> DataFusionError {
    exec_datafusion_err!("a date, time or interval is out of range")
}

/// An array, cast to its own type once for all rows.
pub enum Reader<'a> {
    Int(&'a [i64]),
    Float(&'a [f64]),
    Text(&'a StringViewArray),
    Days(&'a [i32]),
    Ticks(&'a [i64], TimeUnit),
    Interval(&'a [IntervalMonthDayNano]),
    Other,
}

impl<'a> Reader<'a> {
    pub fn new(array: &'a dyn Array) -> Self {
        fn values<T: ArrowPrimitiveType>(array: &dyn Array) -> &[T::Native] {
            array.as_primitive::<T>().values()
        }
        use TimeUnit::*;
        match array.data_type() {
            DataType::Int64 => Reader::Int(values::<Int64Type>(array)),
            DataType::Float64 => Reader::Float(values::<Float64Type>(array)),
            DataType::Utf8View => Reader::Text(array.as_string_view()),
            DataType::Date32 => Reader::Days(values::<Date32Type>(array)),
            DataType::Timestamp(unit, _) => Reader::Ticks(
                match unit {
                    Second => values::<TimestampSecondType>(array),
                    Millisecond => values::<TimestampMillisecondType>(array),
                    Microsecond => values::<TimestampMicrosecondType>(array),
                    Nanosecond => values::<TimestampNanosecondType>(array),
                },
                *unit,
            ),
            DataType::Time64(Microsecond) => {
                Reader::Ticks(values::<Time64MicrosecondType>(array), Microsecond)
            }
            DataType::Time64(Nanosecond) => {
                Reader::Ticks(values::<Time64NanosecondType>(array), Nanosecond)
            }
            DataType::Interval(IntervalUnit::MonthDayNano) => {
                Reader::Interval(values::<IntervalMonthDayNanoType>(array))
            }
            _ => Reader::Other,
        }
    }

    pub fn moment(&self, index: usize) -> Result<NaiveDateTime> {
        let moment = match self {
            Reader::Days(days) => DateTime::from_timestamp(i64::from(days[index]) * 86_400, 0),
            Reader::Ticks(ticks, unit) => match unit {
                TimeUnit::Second => DateTime::from_timestamp(ticks[index], 0),
                TimeUnit::Millisecond => DateTime::from_timestamp_millis(ticks[index]),
                TimeUnit::Microsecond => DateTime::from_timestamp_micros(ticks[index]),
                TimeUnit::Nanosecond => Some(DateTime::from_timestamp_nanos(ticks[index])),
            },
            _ => unreachable!("not a date or a time"),
        };
        moment.map(|moment| moment.naive_utc()).ok_or_else(out_of_range)
    }
}

/// The arguments in one row. Each must be read as the type that the function declares.
pub struct Row<'a> {
    call: &'a Call<'a>,
    readers: Vec<Reader<'a>>,
    number: usize,
}

impl<'a> Row<'a> {
    fn at(&self, argument: usize) -> (&Reader<'a>, usize) {
        (&self.readers[argument], self.call.arguments[argument].index(self.number))
    }

    /// Whether an optional argument was given.
    pub fn has(&self, argument: usize) -> bool {
        argument < self.readers.len()
    }

    /// The array that holds an argument, and its place in it.
    pub fn any(&self, argument: usize) -> (&'a dyn Array, usize) {
        (self.call.arguments[argument].values.as_ref(), self.at(argument).1)
    }

    pub fn int(&self, argument: usize) -> i64 {
        let (Reader::Int(values), index) = self.at(argument) else { unreachable!() };
        values[index]
    }

    pub fn int_or(&self, argument: usize, default: i64) -> i64 {
        if self.has(argument) { self.int(argument) } else { default }
    }

    pub fn float(&self, argument: usize) -> f64 {
        let (Reader::Float(values), index) = self.at(argument) else { unreachable!() };
        values[index]
    }

    /// Its digits, and how many of them are after the point.
    pub fn decimal(&self, argument: usize) -> (i128, i8) {
        let (array, index) = self.any(argument);
        (array.as_primitive::<Decimal128Type>().value(index), decimal::scale(array.data_type()))
    }

    pub fn text(&self, argument: usize) -> &'a str {
        let (&Reader::Text(values), index) = self.at(argument) else { unreachable!() };
        values.value(index)
    }

    pub fn text_or(&self, argument: usize, default: &'a str) -> &'a str {
        if self.has(argument) { self.text(argument) } else { default }
    }

    pub fn texts(&self, argument: usize) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
        let (array, index) = self.any(argument);
        let lists = array.as_list::<i32>();
        let (texts, offsets) = (lists.values().as_string::<i32>(), lists.value_offsets());
        let places = offsets[index] as usize..offsets[index + 1] as usize;
        places.map(move |place| texts.is_valid(place).then(|| texts.value(place)))
    }

    pub fn moment(&self, argument: usize) -> Result<NaiveDateTime> {
        let (reader, index) = self.at(argument);
        reader.moment(index)
    }

    pub fn interval(&self, argument: usize) -> IntervalMonthDayNano {
        let (Reader::Interval(values), index) = self.at(argument) else { unreachable!() };
        values[index]
    }
}

/// The rows in which no argument is null. `None` means all.
pub fn valid(call: &Call, arguments: usize) -> Option<NullBuffer> {
    let mut valid = None;
    for argument in call.arguments.iter().take(arguments) {
        let nulls = argument.values.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        if argument.is_constant && nulls.is_some() {
            return Some(NullBuffer::new_null(call.rows));
        }
        valid = NullBuffer::union(valid.as_ref(), nulls.as_ref());
    }
    valid
}

pub fn each(call: &Call, body: RowBody) -> Result<ArrayRef> {
    let readers = call.arguments.iter().map(|argument| Reader::new(&argument.values)).collect();
    let mut row = Row { call, readers, number: 0 };
    let valid = valid(call, call.arguments.len());
    let mut cells = Vec::with_capacity(call.rows);
    for number in 0..call.rows {
        row.number = number;
        let is_null = valid.as_ref().is_some_and(|valid| valid.is_null(number));
        cells.push(if is_null { Cell::Null } else { body(&row)? });
    }
    array(cells, call.gives)
}

pub fn array(cells: Vec<Cell>, data_type: &DataType) -> Result<ArrayRef> {
    use TimeUnit::*;
    let texts = cells.iter().map(|cell| match cell {
        Cell::Text(text) => Some(text.as_ref()),
        _ => None,
    });
    match data_type {
        DataType::Utf8View => Ok(Arc::new(texts.collect::<StringViewArray>())),
        DataType::Utf8 => Ok(Arc::new(texts.collect::<StringArray>())),
        DataType::Boolean => {
            let truth =
                |cell: &Cell| if let Cell::Bool(truth) = cell { Some(*truth) } else { None };
            Ok(Arc::new(cells.iter().map(truth).collect::<BooleanArray>()))
        }
        DataType::Int32 => primitive::<Int32Type>(&cells, data_type, |cell| match cell {
            Cell::Int(number) => i32::try_from(*number).ok(),
            _ => None,
        }),
        DataType::Int64 => primitive::<Int64Type>(&cells, data_type, |cell| match cell {
            Cell::Int(number) => Some(*number),
            _ => None,
        }),
        DataType::Float64 => primitive::<Float64Type>(&cells, data_type, |cell| match cell {
            Cell::Float(number) => Some(if number.is_nan() { f64::NAN } else { *number }),
            _ => None,
        }),
        DataType::Decimal128(..) => {
            primitive::<Decimal128Type>(&cells, data_type, |cell| match cell {
                Cell::Decimal(digits) => Some(*digits).filter(|digits| decimal::fits(*digits)),
                _ => None,
            })
        }
        DataType::Interval(_) => {
            primitive::<IntervalMonthDayNanoType>(&cells, data_type, |cell| match cell {
                Cell::Interval(interval) => Some(*interval),
                _ => None,
            })
        }
        DataType::Date32 => moments::<Date32Type>(&cells, data_type, |moment| {
            i32::try_from(moment.and_utc().timestamp().div_euclid(86_400)).ok()
        }),
        DataType::Time64(Microsecond) => {
            moments::<Time64MicrosecondType>(&cells, data_type, |time| {
                let seconds = i64::from(time.num_seconds_from_midnight());
                Some(seconds * 1_000_000 + i64::from(time.nanosecond() / 1000))
            })
        }
        DataType::Time64(Nanosecond) => {
            moments::<Time64NanosecondType>(&cells, data_type, |time| {
                Some(
                    i64::from(time.num_seconds_from_midnight()) * 1_000_000_000
                        + i64::from(time.nanosecond()),
                )
            })
        }
        DataType::Timestamp(Second, _) => timestamps::<TimestampSecondType>(&cells, data_type),
        DataType::Timestamp(Millisecond, _) => {
            timestamps::<TimestampMillisecondType>(&cells, data_type)
        }
        DataType::Timestamp(Microsecond, _) => {
            timestamps::<TimestampMicrosecondType>(&cells, data_type)
        }
        DataType::Timestamp(Nanosecond, _) => {
            timestamps::<TimestampNanosecondType>(&cells, data_type)
        }
        DataType::List(element) => list(cells, element),
        other => internal_err!("no function gives {other}"),
    }
}

fn primitive<T: ArrowPrimitiveType>(
    cells: &[Cell],
    data_type: &DataType,
    native: impl Fn(&Cell) -> Option<T::Native>,
) -> Result<ArrayRef> {
    let mut builder = PrimitiveBuilder::<T>::with_capacity(cells.len());
    for cell in cells {
        match (cell, native(cell)) {
            (Cell::Null, _) => builder.append_null(),
            (_, Some(value)) => builder.append_value(value),
            (_, None) => {
                let name = super::cast::type_name(data_type);
                return Err(exec_datafusion_err!("a result is out of range for {name}"));
            }
        }
    }
    Ok(Arc::new(builder.finish().with_data_type(data_type.clone())))
}

fn moments<T: ArrowPrimitiveType>(
    cells: &[Cell],
    data_type: &DataType,
    native: impl Fn(NaiveDateTime) -> Option<T::Native>,
) -> Result<ArrayRef> {
    primitive::<T>(cells, data_type, |cell| match cell {
        Cell::Moment(moment) => native(*moment),
        _ => None,
    })
}

fn timestamps<T: ArrowTimestampType>(cells: &[Cell], data_type: &DataType) -> Result<ArrayRef> {
    moments::<T>(cells, data_type, |moment| T::from_datetime(moment.and_utc()))
}

fn list(cells: Vec<Cell>, element: &FieldRef) -> Result<ArrayRef> {
    let valid = cells.iter().map(|cell| matches!(cell, Cell::List(_))).collect();
    let (mut lengths, mut elements) = (Vec::with_capacity(cells.len()), Vec::new());
    for cell in cells {
        let list = if let Cell::List(list) = cell { list } else { Vec::new() };
        lengths.push(list.len());
        elements.extend(list);
    }
    let (offsets, values) =
        (OffsetBuffer::from_lengths(lengths), array(elements, element.data_type())?);
    Ok(Arc::new(ListArray::try_new(element.clone(), offsets, values, Some(valid))?))
}
