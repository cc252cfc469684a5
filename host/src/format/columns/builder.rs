//! The cells of a column that is not nested, parsed and held until they become an Arrow array.

use super::calendar::{date, time, timestamp};
use crate::format::write::Warnings;
use crate::format::write::cell;
use crate::job::{ColumnKind, ColumnType};
use crate::types::{Number, is_non_finite};
use arrow_array::{ArrayRef, BooleanArray, NullArray, make_array};
use arrow_buffer::{Buffer, NullBufferBuilder, i256};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use std::mem;
use std::sync::Arc;

/// The widest decimal that 64 bits hold.
const NARROW_DIGITS: u8 = 18;

/// What a value counts towards a row group besides its own bytes: its level, and a string's end.
const LEVEL_BYTES: usize = size_of::<i16>();
const END_BYTES: usize = size_of::<i32>();

const ROUNDED: &str = "whole numbers past 2^53 were rounded to fit a Parquet column of floats; \
                       --type FIELD=integer or --output-format csv keeps their digits";

pub struct Builder {
    of: ColumnType,
    held: Held,
    nulls: NullBufferBuilder,
    /// The values of up to 64 bits; floats as their bits.
    numbers: Vec<i64>,
    /// Other values end to end, and where each ends unless their length is fixed.
    bytes: Vec<u8>,
    ends: Vec<i32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Held {
    Numbers,
    Strings,
    /// Decimals of this many bytes.
    Wide(usize),
}

impl Builder {
    /// `of` is [`ColumnType::in_batches`].
    pub fn new(of: &ColumnType) -> Builder {
        let held = match of.arrow_type() {
            DataType::Utf8 | DataType::Binary => Held::Strings,
            DataType::Decimal128(precision, _) if precision > NARROW_DIGITS => Held::Wide(16),
            DataType::Decimal256(..) => Held::Wide(32),
            _ => Held::Numbers,
        };
        let (of, nulls) = (of.clone(), NullBufferBuilder::new(0));
        Builder { of, held, nulls, numbers: Vec::new(), bytes: Vec::new(), ends: vec![0] }
    }

    pub fn column_type(&self) -> &ColumnType {
        &self.of
    }

    pub fn len(&self) -> usize {
        self.nulls.len()
    }

    /// Gives the memory that the null takes.
    #[inline]
    pub fn push_null(&mut self) -> usize {
        self.nulls.append_null();
        match self.held {
            Held::Numbers => self.push_number(0),
            Held::Strings => self.push_string(&[]),
            Held::Wide(bytes) => self.push_fixed(&[0; 32][..bytes]),
        }
    }

    /// Gives the memory that the cell takes, or `None` if it is not of the column's type.
    #[inline]
    pub fn push(&mut self, cell: &[u8], warnings: &mut Warnings) -> Option<usize> {
        self.nulls.append_non_null();
        let number = match self.of {
            ColumnType::Kind(kind) => match kind {
                ColumnKind::Bytes => return Some(self.push_string(cell)),
                ColumnKind::Text => return cell::is_text(cell).then(|| self.push_string(cell)),
                ColumnKind::Json => return cell::is_json(cell).then(|| self.push_string(cell)),
                ColumnKind::Boolean => cell::boolean(cell)?.into(),
                ColumnKind::Integer => number(cell)?,
                ColumnKind::Unsigned => number::<u64>(cell)? as i64,
                ColumnKind::Float => double(cell, warnings)?.to_bits() as i64,
                ColumnKind::Date => date(text(cell)?)?.into(),
                ColumnKind::Timestamp { digits, .. } => timestamp(text(cell)?, digits, warnings)?,
                ColumnKind::Decimal { precision, scale } => {
                    let number = Number::parse(cell)?;
                    match self.held {
                        Held::Wide(16) => {
                            let scaled = number.scaled(precision, scale)?;
                            return Some(self.push_fixed(&scaled.to_le_bytes()));
                        }
                        Held::Wide(_) => {
                            let scaled = widest_decimal(&number, precision, scale)?;
                            return Some(self.push_fixed(&scaled.to_le_bytes()));
                        }
                        _ => number.scaled(precision, scale)? as i64,
                    }
                }
            },
            ColumnType::Integer { bits, signed } => {
                let least = if signed { -1 << (bits - 1) } else { 0 };
                number(cell).filter(|number| (least..least + (1 << bits)).contains(number))?
            }
            ColumnType::Float32 => {
                let fits = |number: &f32| number.is_finite() || is_non_finite(cell);
                number(cell).filter(fits)?.to_bits().into()
            }
            ColumnType::Time { digits } => time(text(cell)?, digits, warnings)?,
            ColumnType::Uuid => return uuid(cell).map(|_| self.push_string(cell)),
            _ => return None,
        };
        Some(self.push_number(number))
    }

    #[inline]
    fn push_number(&mut self, number: i64) -> usize {
        self.numbers.push(number);
        LEVEL_BYTES + size_of::<i64>()
    }

    #[inline]
    fn push_string(&mut self, string: &[u8]) -> usize {
        self.bytes.extend_from_slice(string);
        self.ends.push(self.bytes.len() as i32);
        LEVEL_BYTES + END_BYTES + string.len()
    }

    fn push_fixed(&mut self, value: &[u8]) -> usize {
        self.bytes.extend(value);
        LEVEL_BYTES + value.len()
    }

    /// Hands over all that is held.
    pub fn take(&mut self) -> ArrayRef {
        let empty = Builder::new(&self.of);
        let Builder { of, held, mut nulls, numbers, bytes, ends } = mem::replace(self, empty);
        let (of, rows, nulls, each) =
            (of.arrow_type(), nulls.len(), nulls.finish(), numbers.iter());
        let buffers = match (held, &of, of.primitive_width()) {
            (_, DataType::Null, _) => return Arc::new(NullArray::new(rows)),
            (_, DataType::Boolean, _) => {
                return Arc::new(BooleanArray::new(each.map(|&it| it != 0).collect(), nulls));
            }
            (Held::Strings, ..) => vec![Buffer::from_vec(ends), Buffer::from_vec(bytes)],
            (Held::Wide(_), ..) => vec![Buffer::from_slice_ref(bytes)],
            (.., Some(1)) => vec![each.map(|&it| it as i8).collect()],
            (.., Some(2)) => vec![each.map(|&it| it as i16).collect()],
            (.., Some(4)) => vec![each.map(|&it| it as i32).collect()],
            (.., Some(8)) => vec![Buffer::from_vec(numbers)],
            _ => vec![each.map(|&it| i128::from(it)).collect()],
        };
        let data = ArrayData::builder(of).len(rows).nulls(nulls).buffers(buffers);
        make_array(data.build().expect("each cell was checked"))
    }
}

/// As [`Number::scaled`], for more than 38 digits.
fn widest_decimal(number: &Number, precision: u8, scale: u8) -> Option<i256> {
    let scale = usize::from(scale);
    let (kept, dropped) = number.fraction.split_at(number.fraction.len().min(scale));
    let is_exact = number.exponent.is_empty() && dropped.iter().all(|&digit| digit == b'0');
    (is_exact && number.whole.len() + scale <= precision.into()).then_some(())?;
    let (sign, whole) = (if number.negative { "-" } else { "" }, text(number.whole)?);
    i256::from_string(&format!("{sign}0{whole}{:0<scale$}", text(kept)?))
}

#[inline]
fn text(cell: &[u8]) -> Option<&str> {
    str::from_utf8(cell).ok()
}

#[inline]
fn number<T: std::str::FromStr>(cell: &[u8]) -> Option<T> {
    text(cell)?.parse().ok()
}

#[inline]
fn double(cell: &[u8], warnings: &mut Warnings) -> Option<f64> {
    let value: f64 = number(cell)?;
    let is_large = value.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64;
    if is_large && number::<i128>(cell).is_some_and(|whole| whole != value as i128) {
        warnings.insert(ROUNDED);
    }
    Some(value)
}

pub fn uuid(cell: &[u8]) -> Option<[u8; 16]> {
    let has_dashes = cell.len() == 36 && [8, 13, 18, 23].iter().all(|&at| cell[at] == b'-');
    let digits = text(cell).filter(|_| has_dashes)?.replace('-', "");
    hex::FromHex::from_hex(digits).ok()
}
