//! Exact decimal numbers.

mod encoding;
mod field;
mod parse;
mod short;

pub(crate) use short::ShortDecimals;

use super::{Data, viewed_as_itself};
use crate::{Kind, Result};
use parse::{digits, parse};
use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::iter::Sum;
use std::ops::{AddAssign, Neg};

/// What fits in an `i128`, and in the decimals of Parquet and of most databases.
const DIGITS: u32 = 38;
const LIMIT: u128 = 10u128.pow(DIGITS);

/// An exact number of up to 38 digits. It remembers its scale: `1.50 + 1.5` is `3.00`.
///
/// As a key it sorts by value. There, as for `==`, `1.5` and `1.50` differ;
/// [`compare`](Decimal::compare) takes them as equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decimal {
    /// The halves of an `i128`, whose alignment would make a combiner's slots larger.
    pub(super) low: u64,
    pub(super) high: i64,
    /// A whole word, since the compiler copies padding in a way that stalls.
    pub(super) scale: u64,
}

impl Decimal {
    /// `units` × 10<sup>−`scale`</sup>, unless either is past 38 digits.
    #[inline]
    pub fn new(units: i128, scale: u8) -> Option<Decimal> {
        let fits = units.unsigned_abs() < LIMIT && u32::from(scale) <= DIGITS;
        fits.then_some(Decimal {
            low: units as u64,
            high: (units >> 64) as i64,
            scale: scale.into(),
        })
    }

    /// The number without its decimal mark.
    #[inline]
    pub fn units(self) -> i128 {
        i128::from(self.high) << 64 | i128::from(self.low)
    }

    /// The number of digits after the decimal mark.
    pub fn scale(self) -> u8 {
        self.scale as u8
    }

    /// Reads `-12`, `1.50`, `1e-3` or `1,234.50`. Anything else is a bad record.
    ///
    /// `mark` is the decimal mark that the user has named, `.` or `,`. The other one, a space or
    /// an apostrophe may then separate thousands. Without it the mark is `.`, and `1,234` is
    /// refused, since it could mean two things.
    #[inline(always)]
    pub fn parse(text: &str, mark: Option<char>) -> Result<Decimal> {
        match digits(text.as_bytes()) {
            Some(low) => Ok(Decimal { low, high: 0, scale: 0 }),
            None => Ok(parse(text, mark)?.in_registers()),
        }
    }

    /// For a number that a call has returned. Otherwise the quick path beside that call would put its
    /// own number in the same memory, and copying it from there would stall.
    #[inline(always)]
    pub(crate) fn in_registers(self) -> Decimal {
        Decimal { low: self.low, high: self.high, scale: self.scale }
    }

    /// The exact sum at the larger scale, unless that is past 38 digits.
    #[inline]
    pub fn checked_add(self, other: Decimal) -> Option<Decimal> {
        let scale = self.scale().max(other.scale());
        Decimal::new(self.units_at(scale)?.checked_add(other.units_at(scale)?)?, scale)
    }

    /// The exact difference at the larger scale, unless that is past 38 digits.
    pub fn checked_sub(self, other: Decimal) -> Option<Decimal> {
        self.checked_add(-other)
    }

    /// The exact product at the sum of the scales, unless that is past 38 digits.
    pub fn checked_mul(self, other: Decimal) -> Option<Decimal> {
        Decimal::new(self.units().checked_mul(other.units())?, self.scale() + other.scale())
    }

    /// The number with `scale` digits after the mark, unless that is past 38 digits. A half rounds
    /// away from zero.
    pub fn round(self, scale: u8) -> Option<Decimal> {
        if scale >= self.scale() {
            return Decimal::new(self.units_at(scale)?, scale);
        }
        let (units, step) = (self.units(), 10i128.pow((self.scale() - scale).into()));
        Decimal::new((units + units.signum() * (step / 2)) / step, scale)
    }

    /// The order of the two values, whatever their scales.
    pub fn compare(&self, other: &Decimal) -> Ordering {
        match self.scale == other.scale {
            true => self.units().cmp(&other.units()),
            false => self.floor_and_fraction().cmp(&other.floor_and_fraction()),
        }
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        // Both are exact as floats, so their quotient is rounded once.
        if self.units().unsigned_abs() < 1 << 53 && self.scale < 19 {
            return self.low as i64 as f64 / 10u64.pow(self.scale().into()) as f64;
        }
        self.to_string().parse().expect("a decimal's text is a float's too")
    }

    /// The fraction has 38 digits.
    fn floor_and_fraction(self) -> (i128, i128) {
        let (units, one) = (self.units(), 10i128.pow(self.scale().into()));
        (units.div_euclid(one), units.rem_euclid(one) * (LIMIT as i128 / one))
    }

    fn from_floor_and_fraction(floor: i128, fraction: i128, scale: u8) -> Option<Self> {
        let one = times_ten(1, scale.into())?;
        // The floor of a negative number may be out of range by itself.
        Decimal::new(floor.wrapping_mul(one).wrapping_add(fraction / (LIMIT as i128 / one)), scale)
    }

    /// The units, if they fit in 64 bits.
    #[inline(always)]
    pub(super) fn small(self) -> Option<i64> {
        Some(self.low as i64).filter(|&low| low >> 63 == self.high)
    }

    /// Adds `other` if that is quick. Most sums are small, and WebAssembly has no 128-bit addition.
    #[inline(always)]
    pub(super) fn add_small(&mut self, other: Decimal) -> bool {
        match (self.low.checked_add(other.low), self.high | other.high) {
            (Some(low), 0) if self.scale == other.scale => self.low = low,
            _ => return false,
        }
        true
    }

    #[inline]
    fn units_at(self, scale: u8) -> Option<i128> {
        match scale - self.scale() {
            0 => Some(self.units()),
            more => times_ten(self.units(), more.into()),
        }
    }
}

fn times_ten(units: i128, times: u32) -> Option<i128> {
    units.checked_mul(10i128.checked_pow(times)?)
}

impl AddAssign for Decimal {
    /// # Panics
    /// If the sum is past 38 digits.
    #[inline(always)]
    fn add_assign(&mut self, other: Decimal) {
        if !self.add_small(other) {
            self.add_any(other);
        }
    }
}

impl Decimal {
    #[inline(never)]
    fn add_any(&mut self, other: Decimal) {
        *self = self.checked_add(other).expect(
            "an exact sum needs more than 38 digits; round numbers that have very many decimals",
        );
    }
}

impl Neg for Decimal {
    type Output = Decimal;

    fn neg(self) -> Decimal {
        Decimal::new(-self.units(), self.scale()).expect("the range is the same on both sides")
    }
}

impl From<i64> for Decimal {
    fn from(number: i64) -> Decimal {
        Decimal { low: number as u64, high: number >> 63, scale: 0 }
    }
}

impl Sum for Decimal {
    fn sum<I: Iterator<Item = Decimal>>(numbers: I) -> Decimal {
        let mut sum = Decimal::default();
        numbers.for_each(|number| sum += number);
        sum
    }
}

impl Display for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let scale = usize::from(self.scale());
        let digits = format!("{:01$}", self.units().unsigned_abs(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let (sign, mark) = (if self.high < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" });
        write!(formatter, "{sign}{whole}{mark}{fraction}")
    }
}

impl Data for Decimal {
    viewed_as_itself!();
    // A Parquet column has one scale. This is what Spark takes when it knows none.
    const KIND: Kind = Kind::Decimal(38, 18);

    #[inline(always)]
    fn decode(input: &mut &[u8], _: bool) -> Decimal {
        encoding::decode(input)
    }

    #[inline]
    fn write_json(&self, out: &mut Vec<u8>) {
        match self.small() {
            Some(units) if self.scale == 0 => units.write_json(out),
            _ => out.extend_from_slice(self.to_string().as_bytes()),
        }
    }

    fn compare(&self, other: &Decimal) -> Ordering {
        Decimal::compare(self, other)
    }
}
