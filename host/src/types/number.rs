//! Numbers in text, taken exactly.

use super::words::is_among;
use crate::job::{DecimalMark, Padded};
use std::cmp::Ordering;

/// The most digits that every reader of Parquet takes in a decimal.
pub const DECIMAL_PRECISION: u8 = 38;

/// A float holds every whole number up to this.
pub const LARGEST_EXACT: u64 = 1 << f64::MANTISSA_DIGITS;

/// A number in plain decimal notation, of any size.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    text: &'a [u8],
    pub negative: bool,
    /// Without leading zeros, so it may be empty.
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    /// Empty, or all from the `e` on.
    pub exponent: &'a [u8],
}

impl<'a> Number<'a> {
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (negative, rest) = split_sign(text);
        let (whole, rest) = split_digits(rest);
        let (fraction, exponent) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let ends_well = match exponent {
            [] => true,
            [b'e' | b'E', power @ ..] => matches!(split_digits(split_sign(power).1), ([_, ..], [])),
            _ => false,
        };
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        let whole = &whole[zeros(whole.iter())..];
        (ends_well && has_digits).then_some(Number { text, negative, whole, fraction, exponent })
    }

    /// Whether it is written with neither a point nor an exponent.
    pub fn is_integer(&self) -> bool {
        self.exponent.is_empty() && !self.text.contains(&b'.')
    }

    /// Whether it has a zero or a `+` in front that a number would lose, as a postal code or a
    /// telephone number has.
    pub fn is_code(&self) -> bool {
        matches!(split_sign(self.text).1, [b'0', b'0'..=b'9', ..])
            || (self.text[0] == b'+' && self.is_integer())
    }

    /// The digits that it takes before and after the point, as it is written.
    pub fn places(&self) -> (u64, u64) {
        let (whole, fraction) = (self.whole.len() as i64, self.fraction.len() as i64);
        ((whole + self.shift()).max(0) as u64, (fraction - self.shift()).max(0) as u64)
    }

    /// The number times `10^scale`, if that is whole and has at most `precision` (up to 38) digits.
    pub fn scaled(&self, precision: u8, scale: u8) -> Option<i128> {
        let (power, count, digits) = self.significant();
        if count == 0 {
            return Some(0);
        }
        let length = power + i64::from(scale);
        (count as i64 <= length && length <= precision.min(DECIMAL_PRECISION).into()).then(|| {
            let value = digits.fold(0, |value, digit| value * 10 + i128::from(digit - b'0'));
            value * 10i128.pow(length as u32 - count as u32) * if self.negative { -1 } else { 1 }
        })
    }

    /// The nearest float, unless that would change what was meant. Programs print floats with up to
    /// 17 digits, or with an exponent; more digits than that are a decimal's.
    pub fn as_float(&self) -> Option<f64> {
        let (value, count) = (float(self.text)?, self.significant().1);
        let is_kept = match count {
            _ if !self.exponent.is_empty() => value != 0.0 || count == 0,
            _ if self.is_integer() => {
                self.scaled(16, 0).is_some_and(|it| it.unsigned_abs() <= LARGEST_EXACT.into())
            }
            ..=15 => value != 0.0 || count == 0,
            // With more before the point, the last digits may be the cents of an amount.
            16 | 17 if self.whole.len() <= 12 => true,
            16 | 17 => Number::parse(zmij::Buffer::new().format(value).as_bytes())
                .is_some_and(|printed| printed.compare(self).is_eq()),
            _ => false,
        };
        (is_kept && value.is_finite()).then_some(value)
    }

    pub fn nearest_float(&self) -> Option<f64> {
        float(self.text)
    }

    pub fn compare(&self, other: &Number) -> Ordering {
        let ((power, count, digits), theirs) = (self.significant(), other.significant());
        let sign = |count: usize, negative| i8::from(count > 0) * if negative { -1 } else { 1 };
        let size = power.cmp(&theirs.0).then_with(|| digits.cmp(theirs.2));
        match (sign(count, self.negative), sign(theirs.1, other.negative)) {
            (1, 1) => size,
            (-1, -1) => size.reverse(),
            (ours, theirs) => ours.cmp(&theirs),
        }
    }

    /// As `0.DIGITS` times a power of ten, with no zero at either end of the digits: that power,
    /// their number, and the digits.
    fn significant(&self) -> (i64, usize, impl Iterator<Item = &'a u8> + use<'a>) {
        let all = self.whole.iter().chain(self.fraction);
        let leading = zeros(all.clone());
        let length = self.whole.len() + self.fraction.len();
        let count = (length - leading).saturating_sub(zeros(all.clone().rev()));
        let power = self.shift() + self.whole.len() as i64 - leading as i64;
        (power, count, all.skip(leading).take(count))
    }

    /// The exponent's value. One past 32 bits counts as the largest that is not.
    fn shift(&self) -> i64 {
        let (negative, digits) = split_sign(self.exponent.get(1..).unwrap_or_default());
        let push =
            |size: i32, digit: &u8| size.saturating_mul(10).saturating_add((digit - b'0').into());
        i64::from(digits.iter().fold(0, push)) * if negative { -1 } else { 1 }
    }
}

/// The nearest float. `nan` and `inf` are numbers too.
#[inline]
pub fn float(text: &[u8]) -> Option<f64> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

/// Whether `text` is one of the floats that have no digits.
pub fn is_non_finite(text: &[u8]) -> bool {
    is_among(split_sign(text).1, &["nan", "inf", "infinity"])
}

/// Reads a number that has this decimal `mark`, and perhaps separators between its thousands or
/// a typographic minus. Its plain form is put in `plain`.
pub fn respell<'a>(text: &[u8], mark: DecimalMark, plain: &'a mut Vec<u8>) -> Option<Number<'a>> {
    let (mark, other) = match mark {
        DecimalMark::Point => (b'.', ","),
        DecimalMark::Comma => (b',', "."),
    };
    plain.clear();
    let sign = ["-", "+", "\u{2212}"].into_iter().find(|sign| text.starts_with(sign.as_bytes()));
    plain.extend(sign.map(|sign| if sign == "+" { b'+' } else { b'-' }));
    let (first, mut rest) = split_digits(&text[sign.map_or(0, str::len)..]);
    plain.extend_from_slice(first);
    let separators = [other, " ", "\u{a0}", "\u{202f}", "'", "\u{2019}"].map(str::as_bytes);
    if let Some(separator) = separators.into_iter().find(|it| rest.starts_with(it)) {
        matches!(first, [b'1'..=b'9', more @ ..] if more.len() <= 2).then_some(())?;
        while let Some(after) = rest.strip_prefix(separator) {
            let group;
            (group, rest) = split_digits(after);
            // In India, all groups but the last have two digits.
            let is_lakh = group.len() == 2 && separator == b"," && rest.starts_with(separator);
            (group.len() == 3 || is_lakh).then(|| plain.extend_from_slice(group))?;
        }
    }
    match rest {
        [found, fraction @ ..] if *found == mark => plain.extend(b".".iter().chain(fraction)),
        [b'.', ..] => return None,
        _ => plain.extend_from_slice(rest),
    }
    Number::parse(plain)
}

/// What `text` comes to with a point and with a comma as its decimal mark.
pub fn loose_number(text: &[u8]) -> [Option<f64>; 2] {
    let mut plain = Vec::new();
    [DecimalMark::Point, DecimalMark::Comma]
        .map(|it| respell(text, it, &mut plain)?.nearest_float())
}

/// Whether `text` is a number with a sign of currency or of percent, or is negative as accountants
/// write it: `$12.50`, `5%`, `(3.75)`, `3.75-`.
pub fn is_adorned(text: &[u8], spare: &mut Vec<u8>) -> bool {
    let Ok(text) = str::from_utf8(text) else { return false };
    let bare = text.trim_matches(|c: char| "$€£¥₹%()-\u{a0} ".contains(c)).as_bytes();
    bare.len() < text.len()
        && [DecimalMark::Point, DecimalMark::Comma]
            .iter()
            .any(|&it| respell(bare, it, spare).is_some())
}

/// A number as most cells hold it: digits, with perhaps a `-` and a point, in up to 16 bytes.
#[derive(Clone, Copy)]
pub struct Short {
    pub negative: bool,
    /// Without the point.
    pub digits: u64,
    /// How many of them follow the point.
    pub scale: u32,
}

impl Short {
    /// Reads all bytes at once, so it takes no branch on their number, which the processor could
    /// not predict. A code such as `007` is left to [`Number`].
    #[inline(always)]
    pub fn parse(cell: Padded) -> Option<Short> {
        const ONES: u128 = u128::MAX / 0xff;
        let head = cell.head();
        let negative = head as u8 == b'-';
        let (head, length) =
            (head >> (8 * u32::from(negative)), cell.len() - usize::from(negative));
        let is_code = head as u8 == b'0' && (head >> 8) as u8 >= b'0';
        if length == 0 || cell.len() > Padded::HEAD || is_code {
            return None;
        }
        // The last digit is now in the highest byte, and zeros stand before the first.
        let mut values = (head ^ (ONES * 0x30)) << (8 * (Padded::HEAD - length));
        let others = (values.wrapping_add(ONES * 0x76) | values) & (ONES * 0x80);
        let mut scale = 0;
        if others != 0 {
            let point = others.trailing_zeros() & !7;
            scale = 15 - point / 8;
            if !others.is_power_of_two() || (values >> point) as u8 != b'.' ^ 0x30 || scale == 0 {
                return None;
            }
            let before = (1 << point) - 1;
            values = (values & before) << 8 | values & (!before << 8);
        }
        let digits =
            eight_digits(values as u64) * 100_000_000 + eight_digits((values >> 64) as u64);
        Some(Short { negative, digits, scale })
    }

    #[inline(always)]
    pub fn signed(self) -> i64 {
        if self.negative { -(self.digits as i64) } else { self.digits as i64 }
    }

    /// Both numbers are exact as floats, so their quotient is the nearest.
    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        let size = self.digits as i64 as f64 / TENS[self.scale as usize % TENS.len()] as f64;
        (self.digits <= LARGEST_EXACT).then_some(if self.negative { -size } else { size })
    }
}

const TENS: [i64; 16] = {
    let (mut tens, mut power) = ([1; 16], 1);
    while power < tens.len() {
        tens[power] = 10 * tens[power - 1];
        power += 1;
    }
    tens
};

/// Each byte is a digit's value, and the lowest the first. Neighbours are joined three times.
#[inline(always)]
fn eight_digits(values: u64) -> u64 {
    let twos = (values * 10 + (values >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    (fours * 10_000 + (fours >> 32)) & 0xffff_ffff
}

/// Appends `value` divided by `10^scale`, with that many digits after the point.
pub fn write_scaled(value: i128, scale: u8, out: &mut Vec<u8>) {
    let (mut buffer, scale) = (itoa::Buffer::new(), usize::from(scale));
    let digits = buffer.format(value.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend((value < 0).then_some(b'-'));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.extend((scale > 0).then_some(b'.'));
    out.resize(out.len() + scale - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

fn zeros<'a>(digits: impl Iterator<Item = &'a u8>) -> usize {
    digits.take_while(|&&digit| digit == b'0').count()
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}
