//! A decoded Arrow array, and the text of its values.

use super::scalar::{self, Scalar};
use super::schema::{self, Node};
use crate::format::write::{Put, json};
use crate::job::limits::RECORD_BYTES;
use crate::job::{Column, ColumnKind, Padded};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryViewArray, BooleanArray, FixedSizeBinaryArray};
use arrow_array::{Float32Array, Float64Array, Int32Array, Int64Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::DataType;
use std::hint::select_unpredictable;
use std::ops::Range;

/// Why a value has no text.
pub enum Flaw {
    TooLong,
    NotUtf8,
    NotOfType,
}

pub struct Values {
    nulls: Option<NullBuffer>,
    pub shape: Shape,
}

pub enum Shape {
    Leaf(Leaf),
    /// Each field with its name, as a JSON string.
    Struct(Vec<(Vec<u8>, Values)>),
    Variant(Vec<(Vec<u8>, Values)>),
    List(OffsetBuffer<i32>, Box<Values>),
    /// The keys, and their values.
    Map(OffsetBuffer<i32>, Box<[Values; 2]>),
}

pub struct Leaf {
    scalar: Scalar,
    stored: Stored,
}

enum Stored {
    Boolean(BooleanArray),
    Int32(Int32Array),
    Int64(Int64Array),
    Float(Float32Array),
    Double(Float64Array),
    Bytes(BinaryViewArray),
    Fixed(FixedSizeBinaryArray),
}

impl Leaf {
    fn new(array: &ArrayRef, scalar: Scalar) -> Leaf {
        let stored = match array.data_type() {
            DataType::Boolean => Stored::Boolean(array.as_boolean().clone()),
            DataType::Int32 => Stored::Int32(array.as_primitive().clone()),
            DataType::Int64 => Stored::Int64(array.as_primitive().clone()),
            DataType::Float32 => Stored::Float(array.as_primitive().clone()),
            DataType::Float64 => Stored::Double(array.as_primitive().clone()),
            DataType::BinaryView => Stored::Bytes(array.as_binary_view().clone()),
            _ => Stored::Fixed(array.as_fixed_size_binary().clone()),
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
            Stored::Bytes(it) if it.value(row).len() > RECORD_BYTES => return Err(Flaw::TooLong),
            Stored::Fixed(it) if it.value(row).len() > RECORD_BYTES => return Err(Flaw::TooLong),
            Stored::Bytes(it) => self.scalar.write_bytes(it.value(row), out),
            Stored::Fixed(it) => self.scalar.write_bytes(it.value(row), out),
        };
        written.ok_or(Flaw::NotOfType)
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

fn strings(
    all: &BinaryViewArray,
    rows: Range<usize>,
    to: &mut Column,
    limit: usize,
) -> Result<(), Flaw> {
    let views = &all.views()[rows];
    if views.iter().map(|&view| view as u32 as usize).sum::<usize>() + to.data.len() > limit {
        return Err(Flaw::TooLong);
    }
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
    /// `array` is what `node` was decoded to.
    pub fn new(array: &ArrayRef, node: &Node) -> Values {
        let offsets = || array.as_list::<i32>().offsets().clone();
        let items = || array.as_list::<i32>().values();
        let fields = || {
            let named = |(field, array): (&Node, _)| {
                let mut name = Vec::new();
                json::string(field.name.as_bytes(), &mut name);
                (name, Values::new(array, field))
            };
            node.children().iter().zip(array.as_struct().columns()).map(named).collect()
        };
        let shape = match &node.shape {
            schema::Shape::Leaf(scalar, _) => Shape::Leaf(Leaf::new(array, *scalar)),
            schema::Shape::Struct(_) => Shape::Struct(fields()),
            schema::Shape::Variant(_) => Shape::Variant(fields()),
            schema::Shape::Field(field) => {
                let Values { nulls, shape } = Values::new(array.as_struct().column(0), field);
                return Values { nulls: NullBuffer::union(array.nulls(), nulls.as_ref()), shape };
            }
            schema::Shape::List(item) => Shape::List(offsets(), Values::new(items(), item).into()),
            schema::Shape::Map(entry) => {
                let half = |at| Values::new(items().as_struct().column(at), &entry.children()[at]);
                Shape::Map(offsets(), Box::new([0, 1].map(half)))
            }
        };
        Values { nulls: array.nulls().cloned(), shape }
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
