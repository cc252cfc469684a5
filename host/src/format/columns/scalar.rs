//! What the values of a column that is not nested mean, and their text.

use crate::job::limits::DECIMAL_DIGITS;
use crate::job::{ColumnKind, ColumnType};
use chrono::{DateTime, Datelike, NaiveDate};
use std::io::Write;

const NANOS: i64 = 1_000_000_000;
const DAY: i64 = 86_400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Null,
    Boolean,
    Integer {
        bits: u8,
        signed: bool,
    },
    /// Of 16 or 32 bits.
    Float,
    /// A narrower float is given as the double that it equals.
    Double,
    Decimal {
        precision: usize,
        scale: usize,
    },
    Date,
    /// The unit is a second's `10^digits`th.
    Time {
        digits: u8,
    },
    Timestamp {
        digits: u8,
        utc: bool,
    },
    Interval,
    Uuid,
    Text,
    Json,
    Bytes,
}

impl Scalar {
    /// That of the values in an array of a type that is not nested.
    pub fn of_type(leaf: &ColumnType) -> Scalar {
        match (leaf, leaf.kind()) {
            (ColumnType::Null, _) => Scalar::Null,
            (&ColumnType::Integer { bits, signed }, _) => Scalar::Integer { bits, signed },
            (ColumnType::Float32, _) => Scalar::Float,
            (&ColumnType::Time { digits }, _) => Scalar::Time { digits },
            (_, ColumnKind::Text) => Scalar::Text,
            (_, ColumnKind::Bytes) => Scalar::Bytes,
            (_, ColumnKind::Boolean) => Scalar::Boolean,
            (_, ColumnKind::Integer) => Scalar::Integer { bits: 64, signed: true },
            (_, ColumnKind::Unsigned) => Scalar::Integer { bits: 64, signed: false },
            (_, ColumnKind::Float) => Scalar::Double,
            (_, ColumnKind::Decimal { precision, scale }) => {
                Scalar::Decimal { precision: precision.into(), scale: scale.into() }
            }
            (_, ColumnKind::Date) => Scalar::Date,
            (_, ColumnKind::Timestamp { digits, utc }) => Scalar::Timestamp { digits, utc },
            (_, ColumnKind::Json) => Scalar::Json,
        }
    }

    pub fn kind(self) -> ColumnKind {
        match self {
            Scalar::Boolean => ColumnKind::Boolean,
            Scalar::Integer { signed: true, .. } => ColumnKind::Integer,
            Scalar::Integer { signed: false, .. } => ColumnKind::Unsigned,
            Scalar::Float | Scalar::Double => ColumnKind::Float,
            Scalar::Decimal { precision, scale } => {
                ColumnKind::Decimal { precision: precision as u8, scale: scale as u8 }
            }
            Scalar::Date => ColumnKind::Date,
            Scalar::Timestamp { digits, utc } => ColumnKind::Timestamp { digits, utc },
            Scalar::Time { .. } | Scalar::Interval | Scalar::Uuid | Scalar::Text => {
                ColumnKind::Text
            }
            Scalar::Null | Scalar::Json => ColumnKind::Json,
            Scalar::Bytes => ColumnKind::Bytes,
        }
    }

    pub fn column_type(self) -> ColumnType {
        match self {
            Scalar::Null => ColumnType::Null,
            Scalar::Integer { bits, signed } => ColumnType::integer(bits, signed),
            Scalar::Float => ColumnType::Float32,
            Scalar::Time { digits } => ColumnType::Time { digits },
            Scalar::Uuid => ColumnType::Uuid,
            _ => ColumnType::Kind(self.kind()),
        }
    }

    /// This and the other `write_` calls give `None` for a value that has no text.
    #[inline]
    pub fn write_i32(self, value: i32, out: &mut Vec<u8>) -> Option<()> {
        match (self, value) {
            (Scalar::Integer { signed: false, .. }, _) => {
                self.write_i64((value as u32).into(), out)
            }
            (Scalar::Date, i32::MAX) => put("infinity", out),
            (Scalar::Date, _) if value == -i32::MAX => put("-infinity", out),
            _ => self.write_i64(value.into(), out),
        }
    }

    #[inline]
    pub fn write_i64(self, value: i64, out: &mut Vec<u8>) -> Option<()> {
        let split = |digits: u8| {
            let unit = 10i64.pow(digits.into());
            (value.div_euclid(unit), value.rem_euclid(unit) * (NANOS / unit))
        };
        match self {
            Scalar::Integer { signed: false, .. } => {
                put(itoa::Buffer::new().format(value as u64), out)
            }
            Scalar::Decimal { scale, .. } => decimal(itoa::Buffer::new().format(value), scale, out),
            Scalar::Date => date(value, out),
            Scalar::Time { digits } => time(split(digits), out),
            // DuckDB and PostgreSQL mean no date by these two.
            Scalar::Timestamp { .. } if value == i64::MAX => put("infinity", out),
            Scalar::Timestamp { .. } if value == -i64::MAX => put("-infinity", out),
            Scalar::Timestamp { digits, utc } => timestamp(split(digits), utc, out),
            _ => put(itoa::Buffer::new().format(value), out),
        }
    }

    /// For a decimal that 64 bits may not hold.
    pub fn write_wide(self, digits: &str, out: &mut Vec<u8>) -> Option<()> {
        let Scalar::Decimal { scale, .. } = self else { return None };
        decimal(digits, scale, out)
    }

    #[inline]
    pub fn write_f32(self, value: f32, out: &mut Vec<u8>) -> Option<()> {
        if self == Scalar::Double {
            write_float(f64::from(value), out)
        } else {
            write_float(value, out)
        }
    }

    #[inline]
    pub fn write_bytes(self, value: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match self {
            Scalar::Decimal { scale, .. } => big_decimal(value, scale, out),
            Scalar::Timestamp { .. } => timestamp(int96(value)?, true, out),
            Scalar::Float | Scalar::Double => {
                self.write_f32(half::f16::from_le_bytes(value.try_into().ok()?).to_f32(), out)
            }
            Scalar::Uuid => {
                let hex = hex::encode(<[u8; 16]>::try_from(value).ok()?);
                put(
                    &[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"),
                    out,
                )
            }
            Scalar::Interval => {
                let &[months, days, millis] = value.as_chunks().0 else { return None };
                let [months, days, millis] = [months, days, millis].map(u32::from_le_bytes);
                write!(out, "P{months}M{days}DT{}.{:03}S", millis / 1000, millis % 1000).ok()
            }
            _ => {
                out.extend_from_slice(value);
                Some(())
            }
        }
    }
}

/// The digits of each number below 10,000, the first in the lowest byte.
static FOUR_DIGITS: [u32; 10_000] = {
    let (mut table, mut n) = ([0; 10_000], 0);
    while n < 10_000 {
        table[n as usize] = (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
        n += 1;
    }
    table
};

/// The longest text of an integer.
pub const INTEGER_BYTES: usize = 20;

/// Writes to `out`, which has [`INTEGER_BYTES`], and gives the length. Up to eight digits take no
/// branch on their number, which the processor could not predict.
#[inline(always)]
pub fn put_integer(value: i64, out: &mut [u8]) -> usize {
    let Ok(value @ ..100_000_000) = u64::try_from(value) else {
        let mut buffer = itoa::Buffer::new();
        let text = buffer.format(value);
        out[..text.len()].copy_from_slice(text.as_bytes());
        return text.len();
    };
    let four = |number: u64| u64::from(FOUR_DIGITS[number as usize]);
    let digits = four(value / 10_000) | four(value % 10_000) << 32;
    let zeros = (digits | (1 << 56)).trailing_zeros() as usize / 8;
    out[..8].copy_from_slice(&((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes());
    8 - zeros
}

/// The shortest text that reads back as the same number.
#[inline]
pub fn write_float(value: impl zmij::Float, out: &mut Vec<u8>) -> Option<()> {
    put(zmij::Buffer::new().format(value), out)
}

/// The nanoseconds of the day, and then the Julian day. Spark and Hive count them in UTC.
fn int96(value: &[u8]) -> Option<(i64, i64)> {
    const JULIAN_1970: i64 = 2_440_588;
    let (nanos, day) = (*value.first_chunk()?, *value.last_chunk()?);
    let (nanos, day) = (i64::from_le_bytes(nanos), i32::from_le_bytes(day));
    let seconds = (i64::from(day) - JULIAN_1970) * DAY + nanos.div_euclid(NANOS);
    Some((seconds, nanos.rem_euclid(NANOS)))
}

pub fn int96_micros(value: &[u8]) -> Option<i64> {
    let (seconds, nanos) = int96(value)?;
    seconds.checked_mul(1_000_000)?.checked_add(nanos / 1_000)
}

#[inline]
pub fn put(text: &str, out: &mut Vec<u8>) -> Option<()> {
    out.extend_from_slice(text.as_bytes());
    Some(())
}

/// `bytes` are big-endian, in two's complement.
fn big_decimal(bytes: &[u8], scale: usize, out: &mut Vec<u8>) -> Option<()> {
    if bytes.len() <= size_of::<i128>() {
        return decimal(itoa::Buffer::new().format(big_endian(bytes)), scale, out);
    }
    // Printing takes quadratic time, so a value longer than any decimal is refused.
    let value = (bytes.len() <= DECIMAL_DIGITS.into()).then_some(bytes)?;
    decimal(&num_bigint::BigInt::from_signed_bytes_be(value).to_string(), scale, out)
}

/// Of up to 16 bytes.
#[inline]
pub fn big_endian(bytes: &[u8]) -> i128 {
    match bytes.try_into() {
        Ok(all) => i128::from_be_bytes(all),
        Err(_) => {
            let sign = bytes.first().map_or(0, |&top| i128::from(top as i8 >> 7));
            bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
        }
    }
}

/// Puts a point before the last `scale` digits of `integer`.
fn decimal(integer: &str, scale: usize, out: &mut Vec<u8>) -> Option<()> {
    let (sign, digits) = integer.split_at(integer.starts_with('-').into());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    put(sign, out);
    put(if whole.is_empty() { "0" } else { whole }, out);
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
    }
    put(fraction, out)
}

fn date(days: i64, out: &mut Vec<u8>) -> Option<()> {
    let date: NaiveDate = DateTime::from_timestamp(days.checked_mul(DAY)?, 0)?.date_naive();
    if !(0..10_000).contains(&date.year()) {
        return write!(out, "{date}").ok();
    }
    let [year, month, day] = [date.year() as u32, date.month(), date.day()].map(i64::from);
    let ([a, b], [c, d], [e, f], [g, h]) = (two(year / 100), two(year), two(month), two(day));
    out.extend_from_slice(&[a, b, c, d, b'-', e, f, b'-', g, h]);
    Some(())
}

/// The fraction has 0, 3, 6 or 9 digits: as few as hold it.
fn time((seconds, nanos): (i64, i64), out: &mut Vec<u8>) -> Option<()> {
    (0..=DAY).contains(&seconds).then_some(())?;
    let ([a, b], [c, d], [e, f]) = (two(seconds / 3600), two(seconds / 60 % 60), two(seconds % 60));
    out.extend_from_slice(&[a, b, b':', c, d, b':', e, f]);
    if nanos > 0 {
        let mut buffer = itoa::Buffer::new();
        let digits = &buffer.format(NANOS + nanos)[1..];
        out.push(b'.');
        put(digits.trim_end_matches("000"), out);
    }
    Some(())
}

fn timestamp((seconds, nanos): (i64, i64), utc: bool, out: &mut Vec<u8>) -> Option<()> {
    date(seconds.div_euclid(DAY), out)?;
    out.push(b'T');
    time((seconds.rem_euclid(DAY), nanos), out)?;
    put(if utc { "Z" } else { "" }, out)
}

/// The last two digits of a number that is not negative.
fn two(number: i64) -> [u8; 2] {
    [b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8]
}

#[test]
fn integers_of_every_length_are_written_as_usual() {
    let edges = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
    let lanes = (0..10_000).map(|four| four * 10_001);
    for value in edges.chain(lanes).chain([i64::MAX, -7, i64::MIN]) {
        let mut text = [0; INTEGER_BYTES];
        let length = put_integer(value, &mut text);
        assert_eq!(&text[..length], value.to_string().as_bytes());
    }
}
