//! A number from a column that may hold exact decimals or floats.

use super::{Data, Decimal, decode, emit, take, viewed_as_itself};
use crate::Kind;
use std::cmp::Ordering;
use std::ops::AddAssign;

/// The scale that marks a float, and the first byte of its encoding. No decimal has either.
const FLOAT: u8 = u8::MAX;

/// Amounts have few decimals. A number with more than these is taken to have been a float.
const AMOUNT_SCALE: u8 = 9;

/// A [`Decimal`] or an `f64`, for sums of text that may have been written from either.
///
/// A sum stays exact while it can. It becomes a float when a float is added, or when it needs more
/// than 38 digits of which more than 9 are decimals, as `2500000 + 5.551115123125783e-17` does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Number(
    /// A float has its bits in `low`, and a `high` that keeps it from the quick addition. So the
    /// type is as small and as quick as a decimal.
    Decimal,
);

impl Number {
    /// The exact value, unless this is a float.
    #[inline(always)]
    pub fn exact(self) -> Option<Decimal> {
        (self.0.scale() != FLOAT).then_some(self.0)
    }

    /// As [`Decimal::in_registers`].
    #[inline(always)]
    pub(crate) fn in_registers(self) -> Number {
        Number(self.0.in_registers())
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        self.exact().map_or(f64::from_bits(self.0.low), Decimal::to_f64)
    }

    #[cold]
    #[inline(never)]
    fn add_any(&mut self, other: Number) {
        let exact = self.exact().zip(other.exact());
        if let Some(sum) = exact.and_then(|(ours, theirs)| ours.checked_add(theirs)) {
            self.0 = sum;
        } else if self.0.scale().max(other.0.scale()) > AMOUNT_SCALE {
            *self = Number::from(self.to_f64() + other.to_f64());
        } else {
            panic!("an exact sum needs more than 38 digits; read the numbers as floats");
        }
    }
}

impl From<Decimal> for Number {
    #[inline(always)]
    fn from(exact: Decimal) -> Number {
        Number(exact)
    }
}

impl From<f64> for Number {
    #[inline]
    fn from(float: f64) -> Number {
        Number(Decimal { low: float.to_bits(), high: -1, scale: FLOAT.into() })
    }
}

impl AddAssign for Number {
    /// # Panics
    /// If an exact sum with up to 9 decimals is past 38 digits.
    #[inline(always)]
    fn add_assign(&mut self, other: Number) {
        if !self.0.add_small(other.0) {
            // On copies, so that a running total can stay in registers.
            let mut sum = Number(self.0.in_registers());
            sum.add_any(Number(other.0.in_registers()));
            self.0 = sum.0.in_registers();
        }
    }
}

emit!([] Number, |number, out, last| match number.exact() {
    Some(exact) => exact.encode(out, last),
    None => {
        out.push(FLOAT);
        f64::from_bits(number.0.low).encode(out, last);
    }
});

impl Data for Number {
    viewed_as_itself!();
    const KIND: Kind = Kind::Float;

    #[inline(always)]
    fn decode(input: &mut &[u8], last: bool) -> Number {
        if input[0] != FLOAT {
            return Number(Decimal::decode(input, last));
        }
        take(input, 1);
        f64::decode(input, last).into()
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        match self.exact() {
            Some(exact) => exact.write_json(out),
            None => self.to_f64().write_json(out),
        }
    }

    #[inline]
    fn render(item: &[u8], out: &mut Vec<u8>) {
        match item {
            [FLOAT, float @ ..] => f64::render(float, out),
            exact => decode::<Decimal>(exact).write_json(out),
        }
    }

    fn compare(&self, other: &Number) -> Ordering {
        // Among floats, rounding keeps the order. The rest only settles ties.
        self.to_f64().compare(&other.to_f64()).then_with(|| self.exact().compare(&other.exact()))
    }

    fn is_missing(&self) -> bool {
        self.exact().is_none() && self.to_f64().is_nan()
    }
}
