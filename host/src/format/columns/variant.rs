//! Parquet's `VARIANT`, as JSON. A value is in a binary form of its own, or has been shredded into
//! ordinary columns, or some of each.

use super::scalar::{self, Scalar};
use super::values::{Flaw, Json, Member, Shape, Values};
use crate::format::thrift::Input;
use crate::job::ColumnKind;
use crate::job::limits::PARQUET_DEPTH;

// The lowest two bits of a value's first byte.
const PRIMITIVE: u8 = 0;
const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;

/// `variant` is the struct that holds its parts, and is not null in `row`.
pub fn write(json: &mut Json, variant: &Values, row: usize) -> Result<(), Flaw> {
    let names = part(variant, "metadata", row).and_then(|it| Names::read(it.bytes(row)?));
    Variant { json, names: names.ok_or(Flaw::NotOfType)? }.shredded(variant, row)
}

/// A field of a struct, unless it is null.
fn part<'a>(values: &'a Values, name: &str, row: usize) -> Option<&'a Values> {
    let (Shape::Struct(fields) | Shape::Variant(fields)) = &values.shape else { return None };
    let field = &fields.iter().find(|field| field.name == name)?.values;
    (!values.is_null(row) && !field.is_null(row)).then_some(field)
}

struct Variant<'a, 'b> {
    json: &'a mut Json<'b>,
    names: Names<'a>,
}

impl Variant<'_, '_> {
    fn shredded(&mut self, parts: &Values, row: usize) -> Result<(), Flaw> {
        let binary = part(parts, "value", row).and_then(|it| it.bytes(row));
        let Some(typed) = part(parts, "typed_value", row) else {
            return self.binary(binary.unwrap_or(&[PRIMITIVE]), 0);
        };
        match &typed.shape {
            Shape::List(offsets, items) => {
                self.json.out.push(b'[');
                for item in offsets[row]..offsets[row + 1] {
                    self.separate()?;
                    self.shredded(items, item as usize)?;
                }
                self.json.out.push(b']');
            }
            Shape::Struct(fields) => {
                self.json.out.push(b'{');
                for Member { quoted, values: parts, .. } in fields {
                    if part(parts, "value", row).or(part(parts, "typed_value", row)).is_some() {
                        self.separate()?;
                        self.json.out.extend(quoted.iter().chain(b":"));
                        self.shredded(parts, row)?;
                    }
                }
                match binary {
                    Some([header, rest @ ..]) if header & 3 == OBJECT => {
                        self.items(*header, rest, 0)?
                    }
                    Some(_) => return Err(Flaw::NotOfType),
                    None => {}
                }
                self.json.out.push(b'}');
            }
            Shape::Leaf(leaf) => self.json.leaf(leaf, row)?,
            _ => return Err(Flaw::NotOfType),
        }
        Ok(())
    }

    fn binary(&mut self, bytes: &[u8], depth: usize) -> Result<(), Flaw> {
        let ([header, rest @ ..], ..PARQUET_DEPTH) = (bytes, depth) else {
            return Err(Flaw::NotOfType);
        };
        let kind = match header & 3 {
            PRIMITIVE => primitive(header >> 2, Input(rest), self.json.text()),
            SHORT_STRING => rest.get(..usize::from(header >> 2)).map(|text| {
                self.json.text().extend_from_slice(text);
                ColumnKind::Text
            }),
            basic => {
                let [open, close] = if basic == OBJECT { *b"{}" } else { *b"[]" };
                self.json.out.push(open);
                self.items(*header, rest, depth)?;
                self.json.out.push(close);
                return Ok(());
            }
        };
        self.json.write_text(kind.ok_or(Flaw::NotOfType)?)
    }

    /// What is between the brackets of an object or an array.
    fn items(&mut self, header: u8, bytes: &[u8], depth: usize) -> Result<(), Flaw> {
        let items = Items::read(header, Input(bytes)).ok_or(Flaw::NotOfType)?;
        for index in 0..items.count {
            self.separate()?;
            if let Some(ids) = items.ids {
                let name = self.names.get(ids.get(index)).ok_or(Flaw::NotOfType)?;
                self.json.text().extend_from_slice(name);
                self.json.write_text(ColumnKind::Text)?;
                self.json.out.push(b':');
            }
            let value = items.values.get(items.offsets.get(index)..).ok_or(Flaw::NotOfType)?;
            self.binary(value, depth + 1)?;
        }
        Ok(())
    }

    /// Starts an item. Items may share their bytes, so a small value can be endless.
    fn separate(&mut self) -> Result<(), Flaw> {
        if !matches!(self.json.out.last(), Some(b'[' | b'{')) {
            self.json.out.push(b',');
        }
        if self.json.out.len() > self.json.limit { Err(Flaw::TooLong) } else { Ok(()) }
    }
}

/// Appends the text of a value whose type has this number, and gives its kind.
fn primitive(number: u8, mut input: Input, out: &mut Vec<u8>) -> Option<ColumnKind> {
    let timestamp = |digits, utc| (Scalar::Timestamp { digits, utc }, 8);
    let (scalar, width) = match number {
        0..=2 => {
            return scalar::put(["null", "true", "false"][usize::from(number)], out)
                .map(|()| ColumnKind::Json);
        }
        3..=6 => (Scalar::Integer { bits: 64, signed: true }, 1 << (number - 3)),
        7 => (Scalar::Double, 8),
        8..=10 => {
            (Scalar::Decimal { precision: 38, scale: input.byte()?.into() }, 4 << (number - 8))
        }
        11 => (Scalar::Date, 4),
        12 | 13 => timestamp(6, number == 12),
        14 => (Scalar::Float, 4),
        15 => (Scalar::Bytes, unsigned(input.take(4)?) as u64),
        16 => (Scalar::Text, unsigned(input.take(4)?) as u64),
        17 => (Scalar::Time { digits: 6 }, 8),
        18 | 19 => timestamp(9, number == 18),
        20 => (Scalar::Uuid, 16),
        _ => return None,
    };
    let bytes = input.take(width)?;
    match scalar {
        Scalar::Bytes | Scalar::Text | Scalar::Uuid => scalar.write_bytes(bytes, out),
        Scalar::Decimal { .. } => {
            scalar.write_bytes(&Vec::from_iter(bytes.iter().rev().copied()), out)
        }
        Scalar::Float => scalar.write_f32(f32::from_le_bytes(bytes.try_into().ok()?), out),
        Scalar::Double => scalar::write_float(f64::from_le_bytes(bytes.try_into().ok()?), out),
        _ => {
            let spare = 64 - 8 * width;
            scalar.write_i64((unsigned(bytes) as i64) << spare >> spare, out)
        }
    }?;
    Some(scalar.kind())
}

/// Up to eight bytes, the lowest first.
fn unsigned(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// Numbers of one to four bytes each.
#[derive(Clone, Copy)]
struct Numbers<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl<'a> Numbers<'a> {
    /// The lowest two of `bits` are the width, less one.
    fn read(input: &mut Input<'a>, count: usize, bits: u8) -> Option<Numbers<'a>> {
        let width = usize::from(bits & 3) + 1;
        Some(Numbers { bytes: input.take((count * width) as u64)?, width })
    }

    fn get(self, index: usize) -> usize {
        unsigned(&self.bytes[index * self.width..][..self.width])
    }
}

/// The fields of an object, or the items of an array.
struct Items<'a> {
    count: usize,
    /// An object's names, by their places in [`Names`].
    ids: Option<Numbers<'a>>,
    offsets: Numbers<'a>,
    values: &'a [u8],
}

impl<'a> Items<'a> {
    fn read(header: u8, mut input: Input<'a>) -> Option<Items<'a>> {
        let is_object = header & 3 == OBJECT;
        let is_large = header >> if is_object { 6 } else { 4 } & 1 == 1;
        let count = unsigned(input.take(if is_large { 4 } else { 1 })?);
        let ids =
            if is_object { Some(Numbers::read(&mut input, count, header >> 4)?) } else { None };
        let offsets = Numbers::read(&mut input, count + 1, header >> 2)?;
        Some(Items { count, ids, offsets, values: input.0 })
    }
}

/// The names of all fields in one value.
struct Names<'a> {
    count: usize,
    offsets: Numbers<'a>,
    text: &'a [u8],
}

impl<'a> Names<'a> {
    fn read(metadata: &'a [u8]) -> Option<Names<'a>> {
        const VERSION: u8 = 1;
        let mut input = Input(metadata);
        let header = input.byte().filter(|header| header & 15 == VERSION)?;
        let count = Numbers::read(&mut input, 1, header >> 6)?.get(0);
        let offsets = Numbers::read(&mut input, count + 1, header >> 6)?;
        Some(Names { count, offsets, text: input.0 })
    }

    fn get(&self, id: usize) -> Option<&'a [u8]> {
        self.text.get((id < self.count).then(|| self.offsets.get(id)..self.offsets.get(id + 1))?)
    }
}
