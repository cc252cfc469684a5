//! A `Decimal` that is finite, has up to 38 digits, and is not a negative zero.

use super::text::Writer;
use super::{Kind, Value, heap};
use crate::python::Object;
use pyo3::ffi::PyObject;
use std::cmp::Ordering;

/// Exponents stay far within those of any usual context.
const EXPONENTS: std::ops::RangeInclusive<i32> = -99..=99;

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Decimal {
    pub units: i128,
    pub exponent: i32,
}

/// As CPython 3.14 and libmpdec lay one out. `library/decimals.rs` checks that when it is installed.
#[repr(C)]
struct Stored {
    object: PyObject,
    hash: isize,
    /// The lowest bit is the sign, and the next three are for infinity and NaN.
    flags: u8,
    exponent: i32,
    digits: i32,
    length: usize,
    capacity: usize,
    /// Nine digits in each, the lowest first.
    words: *const u32,
}

pub fn power_of_ten(exponent: u32) -> Option<i128> {
    static POWERS: [i128; 39] = {
        let (mut all, mut place) = ([1; 39], 1);
        while place < all.len() {
            all[place] = 10 * all[place - 1];
            place += 1;
        }
        all
    };
    POWERS.get(exponent as usize).copied()
}

/// Of a `size` that is not negative. Zero has one.
pub fn digits(size: i128) -> u32 {
    // Three tenths of its bits are right, or too few by up to two.
    let least = ((128 - size.leading_zeros()) * 3 / 10).max(1);
    (least..39).find(|&count| Some(size) < power_of_ten(count)).unwrap_or(39)
}

/// `checked_mul`, which is slow in WebAssembly, with a short way for small numbers.
#[inline(always)]
pub fn multiply(a: i128, b: i128) -> Option<i128> {
    let zeros = |it: i64| it.unsigned_abs().leading_zeros();
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) if zeros(a) + zeros(b) > 64 => Some((a * b).into()),
        _ if (a.unsigned_abs() | b.unsigned_abs()) >> 63 == 0 => Some(a * b),
        _ => a.checked_mul(b),
    }
}

impl Decimal {
    pub fn signed(is_negative: bool, size: i128, exponent: i32) -> Option<Decimal> {
        let is_plain = EXPONENTS.contains(&exponent) && !(is_negative && size == 0);
        is_plain.then(|| Decimal { units: if is_negative { -size } else { size }, exponent })
    }

    /// `object` is of the class `Decimal`.
    pub fn of(object: &Object) -> Option<Decimal> {
        // SAFETY: every `Decimal` has these fields, and that many words.
        let (stored, words) = unsafe {
            let stored = &*object.as_ptr().cast::<Stored>();
            (stored, std::slice::from_raw_parts(stored.words, stored.length))
        };
        (stored.flags & 0b1110 == 0 && stored.digits <= 38).then_some(())?;
        let size = words.iter().rev().fold(0, |all, &word| all * 1_000_000_000 + i128::from(word));
        Decimal::signed(stored.flags & 1 == 1, size, stored.exponent)
    }

    /// Digits, with a sign and a point at most.
    pub fn parse(text: &str) -> Option<Decimal> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mut size, mut digits, mut before_point) = (0u64, 0, None);
        for byte in unsigned.bytes() {
            match byte {
                b'0'..=b'9' if digits < 19 => {
                    (size, digits) = (10 * size + u64::from(byte - b'0'), digits + 1);
                }
                b'.' if before_point.is_none() => before_point = Some(digits),
                _ => return None,
            }
        }
        let exponent = (digits > 0).then(|| before_point.unwrap_or(digits) - digits)?;
        Decimal::signed(text.starts_with('-'), size.into(), exponent)
    }

    /// Its units at an `exponent` that is no greater than its own.
    #[inline(always)]
    pub fn units_at(self, exponent: i32) -> Option<i128> {
        match self.exponent - exponent {
            0 => Some(self.units),
            more => multiply(self.units, power_of_ten(more as u32)?),
        }
    }

    pub fn compare(self, other: Decimal) -> Option<Ordering> {
        let exponent = self.exponent.min(other.exponent);
        Some(self.units_at(exponent)?.cmp(&other.units_at(exponent)?))
    }

    /// As `str` does. `None`, with nothing written, where that has an exponent.
    pub fn write(self, out: &mut Writer) -> Option<()> {
        let (mut buffer, size) = (itoa::Buffer::new(), self.units.unsigned_abs());
        let digits = match u64::try_from(size) {
            Ok(size) => buffer.format(size),
            Err(_) => buffer.format(size),
        };
        let places = usize::try_from(-self.exponent).ok().filter(|&it| it < digits.len() + 6)?;
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        out.repeat('-', usize::from(self.units < 0));
        out.push(if whole.is_empty() { "0" } else { whole });
        out.repeat('.', places.min(1));
        out.repeat('0', places - fraction.len());
        out.push(fraction);
        Some(())
    }

    pub fn value(self) -> Value {
        heap::plain(Kind::Decimal, self)
    }
}

impl Value {
    /// A `Decimal`, or an `int` as one.
    #[inline(always)]
    pub fn as_decimal(self) -> Option<Decimal> {
        self.plain(Kind::Decimal).or_else(|| Some(Decimal { units: self.as_whole()?, exponent: 0 }))
    }
}
