//! A sum on its way from a map to a reducer.

use super::{Data, Decimal, Number, emit, take, viewed_as_itself};
use crate::Kind;
use std::ops::AddAssign;

/// The first byte has the scale, and in its top two bits what follows: units of 2, 4 or 8 bytes, or
/// a whole [`Number`].
const SCALE: u8 = 0x3f;
const SHORT: u8 = 0x00;
const MEDIUM: u8 = 0x40;
const LONG: u8 = 0x80;
const LARGE: u8 = 0xc0;

/// It is never a key, so its bytes need not sort. They are fewer than a number's, and quicker to make.
#[derive(Clone, Copy, Default)]
pub struct PartialSum(pub Number);

impl AddAssign for PartialSum {
    #[inline(always)]
    fn add_assign(&mut self, other: PartialSum) {
        self.0 += other.0;
    }
}

emit!([] PartialSum, |sum, out, last| {
    match sum.0.exact().and_then(|exact| Some((exact.scale(), exact.small()?))) {
        Some((scale, units)) if i32::try_from(units).is_ok() => {
            let (size, bytes) = if i16::try_from(units).is_ok() { (SHORT, 3) } else { (MEDIUM, 5) };
            let end = out.len() + bytes;
            out.extend_from_slice(&(units << 8 | i64::from(size | scale)).to_le_bytes());
            out.truncate(end);
        }
        Some((scale, units)) => {
            out.push(LONG | scale);
            out.extend_from_slice(&units.to_le_bytes());
        }
        None => {
            out.push(LARGE);
            sum.0.encode(out, last);
        }
    }
});

impl Data for PartialSum {
    viewed_as_itself!();
    const KIND: Kind = Number::KIND;

    #[inline(always)]
    fn decode(input: &mut &[u8], last: bool) -> PartialSum {
        let [first] = array(input);
        let units = match first & !SCALE {
            SHORT => i16::from_le_bytes(array(input)).into(),
            MEDIUM => i32::from_le_bytes(array(input)).into(),
            LONG => i64::from_le_bytes(array(input)),
            _ => return PartialSum(Number::decode(input, last).in_registers()),
        };
        let scale = (first & SCALE).into();
        PartialSum(Decimal { low: units as u64, high: units >> 63, scale }.into())
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        self.0.write_json(out);
    }
}

#[inline(always)]
fn array<const LEN: usize>(input: &mut &[u8]) -> [u8; LEN] {
    take(input, LEN).try_into().expect("it has that length")
}

#[test]
fn a_sum_of_any_size_comes_back() {
    let edges = (0..100).flat_map(|bits| [1_i128 << bits, (1 << bits) - 1, (1 << bits) + 1]);
    for units in edges.flat_map(|units| [units, -units]) {
        for exponent in [0, 2, 38] {
            let sum = Decimal::parse(&format!("{units}e-{exponent}"), None).unwrap();
            let mut bytes = Vec::new();
            crate::Emit::<PartialSum>::encode(&PartialSum(sum.into()), &mut bytes, false);
            bytes.push(7);
            let mut rest = &bytes[..];
            assert_eq!(PartialSum::decode(&mut rest, false).0.exact(), Some(sum));
            assert_eq!(rest, [7]);
        }
    }
}
