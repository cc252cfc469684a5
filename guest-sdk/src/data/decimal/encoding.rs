//! A decimal as bytes that sort by its value, and then by its scale.
//!
//! They are: whether its floor is below, within or above an `i64`; that floor; the first 19 digits
//! of its fraction, and the other 19; and its scale.

use super::Decimal;
use crate::data::{Data, emit, take};

const BELOW: u8 = 0;
const WITHIN: u8 = 1;
const ABOVE: u8 = 2;

/// The digits in each half of a fraction.
const HALF: u32 = 19;
const HALF_ONE: i128 = 10i128.pow(HALF);

emit!([] Decimal, |number, out, _| {
    let (floor, fraction) = parts(*number);
    match i64::try_from(floor) {
        Ok(floor) => {
            out.push(WITHIN);
            floor.encode(out, false);
        }
        Err(_) => {
            out.push(if floor < 0 { BELOW } else { ABOVE });
            ((floor >> 64) as i64).encode(out, false);
            (floor as u64).encode(out, false);
        }
    }
    fraction[0].encode(out, false);
    fraction[1].encode(out, false);
    out.push(number.scale());
});

/// The floor, and the halves of the fraction. Most numbers need no 128-bit division, which is slow.
#[inline(always)]
fn parts(number: Decimal) -> (i128, [u64; 2]) {
    match (number.small(), u32::from(number.scale())) {
        (_, 0) => (number.units(), [0, 0]),
        (Some(units), scale @ ..HALF) => {
            let one = 10i64.pow(scale);
            let fraction = units.rem_euclid(one) as u64 * 10u64.pow(HALF - scale);
            (units.div_euclid(one).into(), [fraction, 0])
        }
        _ => {
            let (floor, fraction) = number.floor_and_fraction();
            (floor, [(fraction / HALF_ONE) as u64, (fraction % HALF_ONE) as u64])
        }
    }
}

#[inline(always)]
pub(super) fn decode(input: &mut &[u8]) -> Decimal {
    let floor = match (take(input, 1)[0], i128::from(i64::decode(input, false))) {
        (WITHIN, floor) => floor,
        (_, high) => high << 64 | i128::from(u64::decode(input, false)),
    };
    let (first, second) = (u64::decode(input, false), u64::decode(input, false));
    let scale = take(input, 1)[0];
    let number = match u32::from(scale) {
        0 => Decimal::new(floor, 0),
        digits @ ..HALF => {
            let fraction = first / 10u64.pow(HALF - digits);
            Decimal::new(floor * i128::from(10u64.pow(digits)) + i128::from(fraction), scale)
        }
        _ => {
            let fraction = i128::from(first) * HALF_ONE + i128::from(second);
            Decimal::from_floor_and_fraction(floor, fraction, scale)
        }
    };
    number.expect("these bytes were a decimal")
}
