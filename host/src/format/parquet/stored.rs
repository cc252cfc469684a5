//! The Parquet type that each column is written as.

use crate::format::columns::uuid;
use crate::job::{ColumnKind, ColumnType, LIST_ITEM, MAP_ENTRY, MAP_KEY, MAP_VALUE};
use crate::job::{list_array, map_array, struct_array};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, DictionaryArray, FixedSizeBinaryArray, Int32Array};
use arrow_buffer::NullBuffer;
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type, TypePtr};
use std::sync::Arc;

/// The widest decimal that 64 bits hold, and that 128 do, which is all that most readers take.
const NARROW: u8 = 18;
const WIDE: u8 = 38;

/// The length of all fixed-length values: wide decimals and UUIDs.
const FIXED_BYTES: usize = 16;

/// A type as it is stored: a decimal that readers would refuse is kept as text.
pub fn storable(of: &ColumnType) -> ColumnType {
    of.with_decimals_up_to(WIDE)
}

/// An array of a [`storable`] type, as the encoders of its [`parquet_type`] take it. `None` if a value
/// is not of the type, or if its dictionaries unpack to more than `room`.
pub fn stored_array(array: &ArrayRef, of: &ColumnType, room: &mut usize) -> Option<ArrayRef> {
    if let Some(coded) = array.as_dictionary_opt::<Int32Type>() {
        return stored_array(&unpacked(coded, room)?, of, room);
    }
    let nulls = array.nulls().cloned();
    match of {
        ColumnType::List(item) => {
            let list = array.as_list::<i32>();
            list_array(list.offsets().clone(), stored_array(list.values(), item, room)?, nulls)
        }
        ColumnType::Map(entry) => {
            let map = array.as_map();
            let halves = [
                stored_array(map.keys(), &entry[0], room)?,
                stored_array(map.values(), &entry[1], room)?,
            ];
            map_array(map.offsets().clone(), halves, nulls)
        }
        ColumnType::Struct(fields) => {
            let each = array.as_struct().columns().iter().zip(fields);
            let arrays = each.map(|(array, (_, of))| stored_array(array, of, room));
            struct_array(fields, arrays.collect::<Option<_>>()?, nulls)
        }
        ColumnType::Null => Some(Arc::new(Int32Array::new_null(array.len()))),
        ColumnType::Uuid => {
            let each = array.as_string::<i32>().iter();
            let uuids = each.map(|it| it.map_or(Some([0; FIXED_BYTES]), |it| uuid(it.as_bytes())));
            Some(fixed(uuids.collect::<Option<_>>()?, nulls))
        }
        &ColumnType::Kind(ColumnKind::Decimal { precision, .. }) => {
            let decimals = array.as_primitive::<Decimal128Type>();
            decimals.validate_decimal_precision(precision).ok()?;
            Some(match precision {
                ..=NARROW => Arc::new(decimals.unary::<_, Int64Type>(|it| it as i64)),
                _ => fixed(decimals.values().iter().map(|it| it.to_be_bytes()).collect(), nulls),
            })
        }
        _ => Some(array.clone()),
    }
}

fn unpacked(coded: &DictionaryArray<Int32Type>, room: &mut usize) -> Option<ArrayRef> {
    let entries = coded.values();
    let offsets = entries
        .as_string_opt()
        .map_or_else(|| entries.as_binary::<i32>().offsets(), |it| it.offsets());
    let length = |key: i32| (offsets[key as usize + 1] - offsets[key as usize]) as usize;
    *room = room.checked_sub(coded.keys().iter().flatten().map(length).sum())?;
    arrow_select::take::take(entries, coded.keys(), None).ok()
}

/// Whether [`stored_array`] checks all that there is to check of the values of this type.
pub fn needs_no_text(of: &ColumnType) -> bool {
    match of {
        ColumnType::List(item) => needs_no_text(item),
        ColumnType::Map(entry) => entry.iter().all(needs_no_text),
        ColumnType::Struct(fields) => fields.iter().all(|(_, field)| needs_no_text(field)),
        ColumnType::Time { .. } | ColumnType::Kind(ColumnKind::Json) => false,
        leaf => storable(leaf) == *leaf,
    }
}

fn fixed(values: Vec<[u8; FIXED_BYTES]>, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(FixedSizeBinaryArray::new(FIXED_BYTES as i32, values.into_flattened().into(), nulls))
}

/// Arrow's own choice would lose the mark of JSON, and store decimals at other widths.
pub fn parquet_type(name: &str, of: &ColumnType, repetition: Repetition) -> Result<TypePtr> {
    let optional = |name, of| parquet_type(name, of, Repetition::OPTIONAL);
    let group = |name, repetition, logical, fields| {
        let group = Type::group_type_builder(name).with_repetition(repetition);
        group.with_logical_type(logical).with_fields(fields).build().map(TypePtr::new)
    };
    match of {
        ColumnType::List(item) => {
            let items =
                group("list", Repetition::REPEATED, None, vec![optional(LIST_ITEM, item)?])?;
            group(name, repetition, Some(LogicalType::List), vec![items])
        }
        ColumnType::Map(entry) => {
            let key = parquet_type(MAP_KEY, &entry[0], Repetition::REQUIRED)?;
            let entry = vec![key, optional(MAP_VALUE, &entry[1])?];
            let entries = group(MAP_ENTRY, Repetition::REPEATED, None, entry)?;
            group(name, repetition, Some(LogicalType::Map), vec![entries])
        }
        ColumnType::Struct(fields) => {
            let fields = fields.iter().map(|(name, field)| optional(name, field));
            group(name, repetition, None, fields.collect::<Result<_>>()?)
        }
        leaf => {
            let (physical, logical) = leaf_type(&storable(leaf));
            let mut builder = Type::primitive_type_builder(name, physical);
            if let Some(LogicalType::Decimal(decimal)) = &logical {
                builder = builder.with_precision(decimal.precision).with_scale(decimal.scale);
            }
            if physical == Physical::FIXED_LEN_BYTE_ARRAY {
                builder = builder.with_length(FIXED_BYTES as i32);
            }
            builder.with_repetition(repetition).with_logical_type(logical).build().map(TypePtr::new)
        }
    }
}

/// `leaf` is [`storable`].
fn leaf_type(leaf: &ColumnType) -> (Physical, Option<LogicalType>) {
    use Physical::*;
    let unit = |digits| match digits {
        3 => TimeUnit::MILLIS,
        6 => TimeUnit::MICROS,
        _ => TimeUnit::NANOS,
    };
    match (leaf, leaf.kind()) {
        (ColumnType::Null, _) => (INT32, Some(LogicalType::Unknown)),
        (ColumnType::Integer { bits: 32, signed: true }, _) => (INT32, None),
        (&ColumnType::Integer { bits, signed }, _) => {
            (INT32, Some(LogicalType::integer(bits as i8, signed)))
        }
        (ColumnType::Float32, _) => (FLOAT, None),
        (ColumnType::Uuid, _) => (FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Uuid)),
        (&ColumnType::Time { digits }, _) => {
            (if digits == 3 { INT32 } else { INT64 }, Some(LogicalType::time(false, unit(digits))))
        }
        (_, ColumnKind::Text) => (BYTE_ARRAY, Some(LogicalType::String)),
        (_, ColumnKind::Json) => (BYTE_ARRAY, Some(LogicalType::Json)),
        (_, ColumnKind::Bytes) => (BYTE_ARRAY, None),
        (_, ColumnKind::Boolean) => (BOOLEAN, None),
        (_, ColumnKind::Integer) => (INT64, None),
        (_, ColumnKind::Unsigned) => (INT64, Some(LogicalType::integer(64, false))),
        (_, ColumnKind::Float) => (DOUBLE, None),
        (_, ColumnKind::Date) => (INT32, Some(LogicalType::Date)),
        (_, ColumnKind::Timestamp { digits, utc }) => {
            (INT64, Some(LogicalType::timestamp(utc, unit(digits))))
        }
        (_, ColumnKind::Decimal { precision, scale }) => {
            let physical = if precision <= NARROW { INT64 } else { FIXED_LEN_BYTE_ARRAY };
            (physical, Some(LogicalType::decimal(scale.into(), precision.into())))
        }
    }
}
