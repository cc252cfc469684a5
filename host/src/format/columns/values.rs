//! A view of an Arrow array, typed or as Parquet stores it, and the text of its values.

use super::scalar::{self, Scalar};
use crate::format::write::{Put, json};
use crate::job::limits::RECORD_BYTES;
use crate::job::{Column, ColumnKind, ColumnType, Padded};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int16Type, Int32Type, UInt8Type, UInt16Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BinaryViewArray, BooleanArray,
};
use arrow_array::{Decimal128Array, Decimal256Array, FixedSizeBinaryArray, PrimitiveArray};
use arrow_array::{Float32Array, Float64Array, Int32Array, Int64Array};
use arrow_buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::DataType;
use std::hint::select_unpredictable;
use std::ops::Range;

/// Why a value has no text.
#[derive(Debug)]
pub enum Flaw {
    TooLong,
    NotUtf8,
    NotOfType,
}

pub struct Values {
    pub nulls: Option<NullBuffer>,
    pub shape: Shape,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost each cell of a plain column a load"
)]
pub enum Shape {
    Leaf(Leaf),
    Struct(Vec<Member>),
    Variant(Vec<Member>),
    List(OffsetBuffer<i32>, Box<Values>),
    /// The keys, and their values.
    Map(OffsetBuffer<i32>, Box<[Values; 2]>),
}

/// A field of a struct.
pub struct Member {
    pub(super) name: String,
    /// The name as a JSON string.
    pub(super) quoted: Vec<u8>,
    pub(super) values: Values,
}

impl Member {
    pub fn new(name: &str, values: Values) -> Member {
        let mut quoted = Vec::new();
        json::string(name.as_bytes(), &mut quoted);
        Member { name: name.into(), quoted, values }
    }
}

pub struct Leaf {
    pub(super) scalar: Scalar,
    pub(super) stored: Stored,
}

pub(super) enum Stored {
    Null,
    Boolean(BooleanArray),
    Int32(Int32Array),
    Int64(Int64Array),
    Int128(Decimal128Array),
    Int256(Decimal256Array),
    Float(Float32Array),
    Double(Float64Array),
    Bytes(BinaryViewArray),
    Fixed(FixedSizeBinaryArray),
    Packed(BinaryArray),
    /// The keys of a dictionary, and its entries.
    Coded(Int32Array, BinaryArray),
}

/// The same bits, as numbers of another type of that width.
fn retyped<T: ArrowPrimitiveType>(array: &dyn Array) -> PrimitiveArray<T> {
    let data = array.to_data();
    PrimitiveArray::new(
        ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()),
        None,
    )
}

fn as_bytes(strings: &dyn Array) -> BinaryArray {
    strings
        .as_string_opt::<i32>()
        .map_or_else(|| strings.as_binary().clone(), |it| it.clone().into())
}

impl Leaf {
    pub fn new(array: &ArrayRef, scalar: Scalar) -> Leaf {
        let stored = match array.data_type() {
            DataType::Null => Stored::Null,
            DataType::Boolean => Stored::Boolean(array.as_boolean().clone()),
            DataType::Int8 => Stored::Int32(array.as_primitive::<Int8Type>().unary(i32::from)),
            DataType::UInt8 => Stored::Int32(array.as_primitive::<UInt8Type>().unary(i32::from)),
            DataType::Int16 => Stored::Int32(array.as_primitive::<Int16Type>().unary(i32::from)),
            DataType::UInt16 => Stored::Int32(array.as_primitive::<UInt16Type>().unary(i32::from)),
            DataType::Float32 => Stored::Float(array.as_primitive().clone()),
            DataType::Float64 => Stored::Double(array.as_primitive().clone()),
            DataType::Decimal128(..) => Stored::Int128(array.as_primitive().clone()),
            DataType::Decimal256(..) => Stored::Int256(array.as_primitive().clone()),
            DataType::BinaryView => Stored::Bytes(array.as_binary_view().clone()),
            DataType::FixedSizeBinary(_) => Stored::Fixed(array.as_fixed_size_binary().clone()),
            DataType::Utf8 | DataType::Binary => Stored::Packed(as_bytes(array)),
            DataType::Dictionary(..) => {
                let coded = array.as_dictionary::<Int32Type>();
                Stored::Coded(coded.keys().clone(), as_bytes(coded.values()))
            }
            other if other.primitive_width() == Some(4) => Stored::Int32(retyped(array)),
            _ => Stored::Int64(retyped(array)),
        };
        Leaf { scalar, stored }
    }

    #[inline(always)]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Flaw> {
        let written = match &self.stored {
            Stored::Boolean(it) => scalar::put(if it.value(row) { "true" } else { "false" }, out),
            Stored::Int32(it) => self.scalar.write_i32(it.value(row), out),
            Stored::Int64(it) => self.scalar.write_i64(it.value(row), out),
            Stored::Float(it) => self.scalar.write_f32(it.value(row), out),
            Stored::Double(it) => scalar::write_float(it.value(row), out),
            Stored::Int128(it) => {
                self.scalar.write_wide(itoa::Buffer::new().format(it.value(row)), out)
            }
            Stored::Int256(it) => self.scalar.write_wide(&it.value(row).to_string(), out),
            Stored::Bytes(it) => return self.write_bytes(it.value(row), out),
            Stored::Fixed(it) => return self.write_bytes(it.value(row), out),
            Stored::Packed(it) => return self.write_bytes(it.value(row), out),
            Stored::Coded(keys, entries) => {
                return self.write_bytes(entries.value(keys.value(row) as usize), out);
            }
            Stored::Null => scalar::put("null", out),
        };
        written.ok_or(Flaw::NotOfType)
    }

    #[inline(always)]
    fn write_bytes(&self, value: &[u8], out: &mut Vec<u8>) -> Result<(), Flaw> {
        if value.len() > RECORD_BYTES {
            return Err(Flaw::TooLong);
        }
        self.scalar.write_bytes(value, out).ok_or(Flaw::NotOfType)
    }

    /// Appends `rows`, of which none is null, if there is a quicker way than one by one. It stops
    /// soon after `to` is past `limit`.
    pub fn write_all(
        &self,
        rows: Range<usize>,
        to: &mut Column,
        limit: usize,
    ) -> Option<Result<(), Flaw>> {
        let scalar = self.scalar;
        let written = match (&self.stored, scalar) {
            (Stored::Int32(it), Scalar::Integer { signed: true, .. }) => {
                integers(&it.values()[rows], to)
            }
            (Stored::Int64(it), Scalar::Integer { signed: true, .. }) => {
                integers(&it.values()[rows], to)
            }
            (Stored::Int32(it), _) => {
                runs(&it.values()[rows], to, |it, out| scalar.write_i32(it, out))
            }
            (Stored::Int64(it), _) => {
                runs(&it.values()[rows], to, |it, out| scalar.write_i64(it, out))
            }
            (Stored::Bytes(it), Scalar::Text | Scalar::Bytes) => strings(it, rows, to, limit),
            (Stored::Packed(it), Scalar::Text | Scalar::Bytes) => gather(it, rows, to, limit),
            (Stored::Coded(keys, entries), Scalar::Text | Scalar::Bytes) => {
                gather(entries, keys.values()[rows].iter().map(|&key| key as usize), to, limit)
            }
            _ => return None,
        };
        Some(written.and(if to.data.len() > limit { Err(Flaw::TooLong) } else { Ok(()) }))
    }
}

fn integers<T: Copy + Into<i64>>(values: &[T], to: &mut Column) -> Result<(), Flaw> {
    let put =
        |&value: &T, out: &mut [u8], at| at + scalar::put_integer(value.into(), &mut out[at..]);
    to.extend_with(values.iter(), |_| scalar::INTEGER_BYTES, put);
    Ok(())
}

/// A value that repeats the one before, as dates mostly do, is not turned into text again.
fn runs<T: Copy + PartialEq>(
    values: &[T],
    to: &mut Column,
    write: impl Fn(T, &mut Vec<u8>) -> Option<()>,
) -> Result<(), Flaw> {
    let mut text = Vec::new();
    for run in values.chunk_by(|a, b| a == b) {
        text.clear();
        write(run[0], &mut text).ok_or(Flaw::NotOfType)?;
        let length = text.len();
        text.extend([0; Padded::HEAD]);
        match run.len() {
            ..32 => run.iter().for_each(|_| to.push_padded(Padded::within(&text, 0..length))),
            count => to.push_copies(&text[..length], count),
        }
    }
    Ok(())
}

/// Appends the strings at these `places`.
fn gather(
    all: &BinaryArray,
    places: impl ExactSizeIterator<Item = usize> + Clone,
    to: &mut Column,
    limit: usize,
) -> Result<(), Flaw> {
    let (offsets, bytes) = (all.value_offsets(), all.value_data());
    let ranges = places.map(|place| offsets[place] as usize..offsets[place + 1] as usize);
    make_room(to, ranges.clone().map(|range| range.len()).sum(), limit)?;
    to.extend_padded(ranges.map(|range| Padded::within(bytes, range)));
    Ok(())
}

fn make_room(to: &mut Column, bytes: usize, limit: usize) -> Result<(), Flaw> {
    if bytes + to.data.len() > limit {
        return Err(Flaw::TooLong);
    }
    to.data.reserve(bytes + bytes.min(64 << 10) + 2 * Padded::HEAD);
    Ok(())
}

fn strings(
    all: &BinaryViewArray,
    rows: Range<usize>,
    to: &mut Column,
    limit: usize,
) -> Result<(), Flaw> {
    let views = &all.views()[rows];
    make_room(to, views.iter().map(|&view| view as u32 as usize).sum(), limit)?;
    // A short string is within its view. As one more buffer, the views need no branch of their own.
    let mut buffers = vec![bytemuck::cast_slice(views)];
    buffers.extend(all.data_buffers().iter().map(|buffer| buffer.as_slice()));
    to.extend_padded(views.iter().enumerate().map(|(row, &view)| {
        let ByteView { length, buffer_index, offset, .. } = view.into();
        let is_short = length <= MAX_INLINE_VIEW_LEN;
        let buffer = select_unpredictable(is_short, 0, buffer_index as usize + 1);
        let within_view = row * size_of::<u128>() + size_of::<u32>();
        let start = select_unpredictable(is_short, within_view, offset as usize);
        Padded::within(buffers[buffer], start..start + length as usize)
    }));
    Ok(())
}

impl Values {
    /// A view of an array of the type `of`.
    pub fn of(array: &ArrayRef, of: &ColumnType) -> Values {
        let shape = match of {
            ColumnType::List(item) => {
                let list = array.as_list::<i32>();
                Shape::List(list.offsets().clone(), Values::of(list.values(), item).into())
            }
            ColumnType::Map(entry) => {
                let half = |at| Values::of(array.as_map().entries().column(at), &entry[at]);
                Shape::Map(array.as_map().offsets().clone(), Box::new([0, 1].map(half)))
            }
            ColumnType::Struct(fields) => {
                let each = fields.iter().zip(array.as_struct().columns());
                let member = |((name, of), array): (&(String, _), _)| {
                    Member::new(name, Values::of(array, of))
                };
                Shape::Struct(each.map(member).collect())
            }
            leaf => Shape::Leaf(Leaf::new(array, Scalar::of_type(leaf))),
        };
        Values { nulls: array.logical_nulls(), shape }
    }

    /// `None` if none of `rows` is null.
    pub(super) fn nulls_in(&self, rows: &Range<usize>) -> Option<NullBuffer> {
        let nulls = self.nulls.as_ref().map(|nulls| nulls.slice(rows.start, rows.len()));
        nulls.filter(|nulls| nulls.null_count() > 0)
    }

    /// The value in `row`, if these are strings of bytes.
    pub fn bytes(&self, row: usize) -> Option<&[u8]> {
        let Shape::Leaf(Leaf { stored: Stored::Bytes(all), .. }) = &self.shape else { return None };
        Some(all.value(row))
    }

    pub fn has_nulls(&self) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.null_count() > 0)
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

/// Writes values as JSON.
pub struct Json<'a> {
    pub out: &'a mut Vec<u8>,
    /// The length of `out` at which to give up: a dictionary can repeat a large value without end.
    pub limit: usize,
    pub scratch: &'a mut Vec<u8>,
}

impl Json<'_> {
    pub fn leaf(&mut self, leaf: &Leaf, row: usize) -> Result<(), Flaw> {
        leaf.write(row, self.text())?;
        self.write_text(leaf.scalar.kind())
    }

    /// An empty place for the text of one value.
    pub fn text(&mut self) -> &mut Vec<u8> {
        self.scratch.clear();
        self.scratch
    }

    /// Writes what was put in [`Json::text`].
    pub fn write_text(&mut self, kind: ColumnKind) -> Result<(), Flaw> {
        if kind == ColumnKind::Bytes {
            escape_escapes(self.scratch);
        }
        let out = &mut Capped { out: self.out, limit: self.limit };
        json::value(self.scratch, kind, out).map(drop).ok_or(Flaw::NotOfType)
    }
}

/// In JSON, `\xNN` stands for a byte that is not UTF-8. So where the bytes themselves have `\x`,
/// that backslash is spelled out too, and the JSON can be turned back into the same bytes.
fn escape_escapes(bytes: &mut Vec<u8>) {
    let (mut escaped, mut from) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(bytes, b"\\x") {
        escaped.extend(bytes[from..=at].iter().chain(b"x5C"));
        from = at + 1;
    }
    bytes.splice(..from, escaped);
}

/// Takes nothing more once `out` is past `limit`: escapes make a string up to six times as long.
struct Capped<'a> {
    out: &'a mut Vec<u8>,
    limit: usize,
}

impl Put for Capped<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        if self.out.len() <= self.limit {
            self.out.extend_from_slice(bytes);
        }
    }
}
