//! Values as an array of a column type.
//!
//! What is stored as the type lays it out is shared, not copied. Whatever has no quicker way here
//! goes through its text, so any value that fits a type can be read as that type.

use super::parse::parse;
use super::scalar::{self, Scalar};
use super::values::{Flaw, Leaf, Shape, Stored, Values};
use crate::job::limits::DICTIONARY_ENTRY_BYTES;
use crate::job::{ColumnKind, ColumnType, Field};
use crate::job::{from_zero, list_array, map_array, size_of_array, struct_array};
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, DictionaryArray, Int32Array};
use arrow_array::{StringArray, make_array, new_null_array};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use std::ops::Range;
use std::sync::Arc;

/// The most that a null takes, in the widest type.
const NULL_BYTES: usize = 32;

impl Values {
    /// The values of `rows`. Their size is taken from `room`.
    pub fn array(
        &self,
        rows: Range<usize>,
        of: &ColumnType,
        room: &mut usize,
    ) -> Result<ArrayRef, Flaw> {
        let nulls = self.nulls_in(&rows);
        let items = |offsets: &OffsetBuffer<i32>| {
            let own = offsets.slice(rows.start, rows.len());
            (from_zero(&own), own[0] as usize..own[rows.len()] as usize)
        };
        let nested = match (&self.shape, of) {
            (Shape::Leaf(Leaf { scalar: Scalar::Null, .. }), _) => {
                return nulls_of(of, &rows, room);
            }
            (Shape::List(offsets, values), ColumnType::List(item)) => {
                let (offsets, items) = items(offsets);
                list_array(offsets, values.array(items, item, room)?, nulls)
            }
            (Shape::Map(offsets, halves), ColumnType::Map(entry)) => {
                let (offsets, items) = items(offsets);
                let keys = halves[0].array(items.clone(), &entry[0], room)?;
                map_array(offsets, [keys, halves[1].array(items, &entry[1], room)?], nulls)
            }
            (Shape::Struct(own), ColumnType::Struct(fields)) => {
                // Files mostly have the fields in the type's own order.
                let arrays = fields.iter().enumerate().map(|(place, (name, of))| {
                    match own.get(place).into_iter().chain(own).find(|it| it.name == *name) {
                        Some(field) => field.values.array(rows.clone(), of, room),
                        None => nulls_of(of, &rows, room),
                    }
                });
                struct_array(fields, arrays.collect::<Result<_, _>>()?, nulls)
            }
            _ => {
                let array = self.leaf_array(rows, nulls, of, *room)?;
                *room = room.checked_sub(size_of_array(&array)).ok_or(Flaw::TooLong)?;
                return Ok(array);
            }
        };
        nested.ok_or(Flaw::NotOfType)
    }

    fn leaf_array(
        &self,
        rows: Range<usize>,
        nulls: Option<NullBuffer>,
        of: &ColumnType,
        room: usize,
    ) -> Result<ArrayRef, Flaw> {
        if rows.len() * of.arrow_type().primitive_width().unwrap_or(0) > room {
            return Err(Flaw::TooLong);
        }
        if let Shape::Leaf(leaf) = &self.shape
            && let Some(array) = leaf.array(rows.clone(), nulls, of)
        {
            return Ok(array);
        }
        let mut cells = Field::default();
        self.append(rows, of.kind(), room, &mut cells)?;
        parse(cells, of).map_err(|_| Flaw::NotOfType)
    }
}

fn nulls_of(of: &ColumnType, rows: &Range<usize>, room: &mut usize) -> Result<ArrayRef, Flaw> {
    fn leaves(of: &ColumnType) -> usize {
        let ColumnType::Struct(fields) = of else { return 1 };
        fields.iter().map(|(_, field)| leaves(field)).sum()
    }
    *room = room.checked_sub(rows.len() * leaves(of) * NULL_BYTES).ok_or(Flaw::TooLong)?;
    Ok(new_null_array(&of.arrow_type(), rows.len()))
}

impl Leaf {
    /// `None` if there is no way but through text.
    fn array(
        &self,
        rows: Range<usize>,
        nulls: Option<NullBuffer>,
        of: &ColumnType,
    ) -> Option<ArrayRef> {
        let (start, count) = (rows.start, rows.len());
        let is_own_type = self.scalar.column_type() == *of;
        let is_wider_decimal = matches!(
            (self.scalar.kind(), of.kind()),
            (ColumnKind::Decimal { precision: own, scale }, ColumnKind::Decimal { precision, scale: same })
                if scale == same && (own..=38).contains(&precision)
        );
        let values = match (&self.stored, of) {
            (Stored::Boolean(it), _) if is_own_type => {
                return Some(Arc::new(BooleanArray::new(it.values().slice(start, count), nulls)));
            }
            (Stored::Coded(keys, entries), ColumnType::Kind(kind)) if is_own_type => {
                let keys = Int32Array::new(keys.values().slice(start, count), nulls);
                return dictionary(keys, entries, *kind);
            }
            (Stored::Int32(it), _) if is_wider_decimal => each(&it.values()[rows], i128::from),
            (Stored::Int64(it), _) if is_wider_decimal => each(&it.values()[rows], i128::from),
            (Stored::Fixed(it), _) if is_wider_decimal && (1..=16).contains(&it.value_length()) => {
                let width = it.value_length() as usize;
                let bytes = &it.value_data()[start * width..rows.end * width];
                Buffer::from_vec(bytes.chunks_exact(width).map(scalar::big_endian).collect())
            }
            (Stored::Fixed(it), ColumnType::Kind(ColumnKind::Timestamp { .. })) if is_own_type => {
                let is_null = |row| nulls.as_ref().is_some_and(|it| it.is_null(row - start));
                let micros =
                    |row| if is_null(row) { Some(0) } else { scalar::int96_micros(it.value(row)) };
                Buffer::from_vec(rows.map(micros).collect::<Option<Vec<i64>>>()?)
            }
            (Stored::Int32(it), &ColumnType::Integer { bits, signed })
                if is_own_type && bits < 32 =>
            {
                match (bits, signed, &it.values()[rows]) {
                    (8, true, values) => narrowed::<i8>(values),
                    (8, false, values) => narrowed::<u8>(values),
                    (_, true, values) => narrowed::<i16>(values),
                    (_, false, values) => narrowed::<u16>(values),
                }?
            }
            (Stored::Int32(it), ColumnType::Kind(ColumnKind::Integer))
                if self.scalar.kind() == ColumnKind::Integer =>
            {
                each(&it.values()[rows], i64::from)
            }
            (Stored::Float(it), ColumnType::Kind(ColumnKind::Float)) => {
                each(&it.values()[rows], f64::from)
            }
            _ if !is_own_type || matches!(self.scalar, Scalar::Decimal { .. }) => return None,
            (Stored::Int32(it), _) => it.values().slice(start, count).into_inner(),
            (Stored::Int64(it), _) => it.values().slice(start, count).into_inner(),
            (Stored::Float(it), _) => it.values().slice(start, count).into_inner(),
            (Stored::Double(it), _) => it.values().slice(start, count).into_inner(),
            _ => return None,
        };
        let data = ArrayData::builder(of.arrow_type()).len(count).nulls(nulls).add_buffer(values);
        data.build().ok().map(make_array)
    }
}

fn each<T: Copy, To: ArrowNativeType>(values: &[T], to: impl Fn(T) -> To) -> Buffer {
    Buffer::from_vec(values.iter().map(|&value| to(value)).collect())
}

fn narrowed<To: ArrowNativeType + TryFrom<i32>>(values: &[i32]) -> Option<Buffer> {
    let all_fit = values.iter().fold(true, |fit, &value| fit & To::try_from(value).is_ok());
    all_fit.then(|| each(values, |value| To::try_from(value).unwrap_or_default()))
}

/// A dictionary is copied into the sandbox with every batch, so it is kept only while it is small
/// beside the batch. With long entries, a batch would stand for far more than it holds.
fn dictionary(keys: Int32Array, entries: &BinaryArray, kind: ColumnKind) -> Option<ArrayRef> {
    let is_small = (1..=keys.len() / 2).contains(&entries.len())
        && entries.offsets().lengths().all(|length| length <= DICTIONARY_ENTRY_BYTES);
    let entries: ArrayRef = match is_small.then_some(kind)? {
        ColumnKind::Text => Arc::new(StringArray::try_from_binary(entries.clone()).ok()?),
        ColumnKind::Bytes => Arc::new(entries.clone()),
        _ => return None,
    };
    // SAFETY: these keys and entries were one dictionary array, and no null has become a value.
    Some(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, entries) }))
}
