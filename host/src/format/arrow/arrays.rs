//! Which of Arrow's types are read, how large their values are, and how Parquet is to hold them.

use crate::job::limits::ARROW_VALUE_BYTES;
use crate::job::{Fault, Result, quoted};
use arrow_array::cast::AsArray;
use arrow_array::types::{Time32MillisecondType, Time32SecondType};
use arrow_array::types::{TimestampMillisecondType, TimestampSecondType};
use arrow_array::{Array, ArrayRef, ArrowNativeTypeOp, make_array};
use arrow_data::ArrayData;
use arrow_schema::TimeUnit::{Millisecond, Second};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use std::sync::Arc;

/// Refuses the types that Parquet lacks, and those whose size [`plain_size`] cannot tell.
pub fn check(field: &Field) -> Result<()> {
    use DataType::*;
    let kind = match field.data_type() {
        Struct(fields) => return fields.iter().try_for_each(|field| check(field)),
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => return check(item),
        Union(..) => "a union",
        Interval(_) => "an interval",
        RunEndEncoded(..) => "run-end encoded",
        ListView(_) | LargeListView(_) => "a list view",
        Dictionary(_, values)
            if values.is_nested()
                || matches!(**values, Dictionary(..) | RunEndEncoded(..) | Interval(_)) =>
        {
            "a dictionary of nested values or intervals"
        }
        _ => return Ok(()),
    };
    Err(Fault::input(format!("the Arrow file has a column that is {kind}, which cannot be read"))
        .detail(format!("that is {}", quoted(field.name())))
        .help("have its writer cast the column to a plain type, or leave it out"))
}

/// About the bytes of its values, once each has its own copy of what views and dictionaries share.
pub fn plain_size(array: &ArrayRef) -> u64 {
    let own = match array.as_any_dictionary_opt() {
        Some(dictionary) if dictionary.values().is_empty() => 0,
        Some(dictionary) => {
            let length = lengths(dictionary.values());
            dictionary.normalized_keys().into_iter().map(length).sum()
        }
        None if array.data_type().is_nested() => {
            let data = array.to_data();
            let each = data.child_data().iter().map(|it| plain_size(&make_array(it.clone())));
            each.fold(0, u64::saturating_add)
        }
        None => (0..array.len()).map(lengths(array)).sum(),
    };
    own.saturating_add(array.len() as u64 * ARROW_VALUE_BYTES)
}

/// The length of each string, by its index. It is 0 for other values.
fn lengths(array: &ArrayRef) -> Box<dyn Fn(usize) -> u64 + '_> {
    match array.data_type() {
        DataType::Utf8 => Box::new(|at| array.as_string::<i32>().value_length(at) as u64),
        DataType::LargeUtf8 => Box::new(|at| array.as_string::<i64>().value_length(at) as u64),
        DataType::Binary => Box::new(|at| array.as_binary::<i32>().value_length(at) as u64),
        DataType::LargeBinary => Box::new(|at| array.as_binary::<i64>().value_length(at) as u64),
        DataType::Utf8View => Box::new(|at| array.as_string_view().value(at).len() as u64),
        DataType::BinaryView => Box::new(|at| array.as_binary_view().value(at).len() as u64),
        DataType::FixedSizeBinary(length) => Box::new(|_| *length as u64),
        _ => Box::new(|_| 0),
    }
}

/// Parquet has no unit of seconds, and its writer would store such times as bare integers.
pub fn fitted_field(field: &FieldRef) -> FieldRef {
    Arc::new(Field::clone(field).with_data_type(fitted_type(field.data_type())))
}

fn fitted_type(of: &DataType) -> DataType {
    use DataType::*;
    match of {
        Timestamp(Second, zone) => Timestamp(Millisecond, zone.clone()),
        Time32(Second) => Time32(Millisecond),
        Struct(fields) => Struct(fields.iter().map(fitted_field).collect()),
        List(item) => List(fitted_field(item)),
        LargeList(item) => LargeList(fitted_field(item)),
        FixedSizeList(item, length) => FixedSizeList(fitted_field(item), *length),
        Map(entry, is_sorted) => Map(fitted_field(entry), *is_sorted),
        Dictionary(keys, values) => Dictionary(keys.clone(), Box::new(fitted_type(values))),
        other => other.clone(),
    }
}

/// The same values, in the type that [`fitted_field`] gives.
pub fn fitted(data: ArrayData) -> Result<ArrayData, ArrowError> {
    let to = fitted_type(data.data_type());
    match data.data_type().clone() {
        same if same == to => Ok(data),
        DataType::Timestamp(_, zone) => {
            let seconds = make_array(data);
            let seconds = seconds.as_primitive::<TimestampSecondType>();
            let millis =
                seconds.try_unary::<_, TimestampMillisecondType, _>(|it| it.mul_checked(1000));
            Ok(millis?.with_timezone_opt(zone).into_data())
        }
        DataType::Time32(_) => {
            let seconds = make_array(data);
            let seconds = seconds.as_primitive::<Time32SecondType>();
            let millis =
                seconds.try_unary::<_, Time32MillisecondType, _>(|it| it.mul_checked(1000));
            Ok(millis?.into_data())
        }
        _ => {
            let children =
                data.child_data().iter().cloned().map(fitted).collect::<Result<_, _>>()?;
            data.into_builder().data_type(to).child_data(children).build()
        }
    }
}
