//! A sum on its way from a map to a reducer.

use super::{Data, Decimal, Number, emit, take, viewed_as_itself};
use crate::Kind;
use std::ops::AddAssign;

/// In place of a scale: a whole [`Number`] follows.
const LARGE: u8 = u8::MAX;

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
        Some((scale, units)) => {
            out.push(scale);
            units.encode(out, false);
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
        PartialSum(match take(input, 1)[0] {
            LARGE => Number::decode(input, last).in_registers(),
            scale => {
                let units = i64::decode(input, false);
                Decimal { low: units as u64, high: units >> 63, scale: scale.into() }.into()
            }
        })
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        self.0.write_json(out);
    }
}
