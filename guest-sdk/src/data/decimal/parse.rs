//! Reads numbers as people write them.

use super::{Decimal, times_ten};
use crate::{Error, Result};

/// A one in each byte of a word.
pub(super) const BYTES: u64 = 0x0101_0101_0101_0101;

/// The value of 1 to 18 digits.
#[inline(always)]
pub(super) fn digits(text: &[u8]) -> Option<u64> {
    match text.len() {
        1..=8 => few_digits(text),
        9..=18 => text.iter().try_fold(0, |number, byte| {
            byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0'))
        }),
        _ => None,
    }
}

/// The value of 1 to 8 digits.
#[inline(always)]
fn few_digits(text: &[u8]) -> Option<u64> {
    let digits = (crate::column::word(text) ^ (0x30 * BYTES)) << (64 - 8 * text.len());
    is_digits_word(digits).then(|| value_of_digits(digits))
}

/// Whether each byte is from 0 to 9.
#[inline(always)]
pub(super) fn is_digits_word(digits: u64) -> bool {
    (digits.wrapping_add(0x76 * BYTES) | digits) & (0x80 * BYTES) == 0
}

/// Eight digits, the first in the lowest byte, all at once: pairs, then fours, then the two halves.
#[inline(always)]
pub(super) fn value_of_digits(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

#[inline(never)]
pub(super) fn parse(text: &str, named: Option<char>) -> Result<Decimal> {
    let (text, mark) = (text.trim(), named.unwrap_or('.'));
    if let Some(number) = plain(text, mark) {
        return Ok(number);
    }
    let ambiguous = || named.is_none() && text.matches(',').count() == 1 && !text.contains('.');
    let read = |mark| Written::split(text, mark);
    let why = match read(mark) {
        Some(_) if ambiguous() => "could mean two things",
        Some(number) => match number.value() {
            Some(number) => return Ok(number),
            None => "has more than 38 digits",
        },
        None if mark == '.' && read(',').is_some() => "seems to have `,` as its decimal mark",
        None if mark == ',' && read('.').is_some() => "seems to have `.` as its decimal mark",
        None => "is not a number",
    };
    Err(Error::bad_record(format!("`{text}` {why}")))
}

/// The common case, in 64 bits: a sign, digits and a mark.
fn plain(text: &str, mark: char) -> Option<Decimal> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mut units, mut scale) = (0i64, None);
    for (at, byte) in unsigned.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if at < 18 => units = units * 10 + i64::from(byte - b'0'),
            _ if char::from(byte) == mark && at > 0 && scale.is_none() => {
                scale = Some(unsigned.len() - at - 1);
            }
            _ => return None,
        }
    }
    let units = if unsigned.len() < text.len() { -units } else { units };
    Decimal::new(units.into(), scale.unwrap_or(0) as u8).filter(|_| !unsigned.is_empty())
}

/// A well-formed number of any size.
struct Written<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i32,
}

impl<'a> Written<'a> {
    fn split(text: &'a str, mark: char) -> Option<Written<'a>> {
        let negative = text.starts_with(['-', '−']);
        let text = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
        let (text, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
        let formed = is_grouped(whole) && is_digits(fraction) && whole.len() + fraction.len() > 0;
        let exponent = exponent.parse::<i16>().ok()?.into();
        formed.then_some(Written { negative, whole, fraction, exponent })
    }

    fn value(&self) -> Option<Decimal> {
        let mut digits = self.whole.bytes().chain(self.fraction.bytes()).filter(u8::is_ascii_digit);
        let units = digits
            .try_fold(0, |units, digit| times_ten(units, 1)?.checked_add((digit - b'0').into()))?;
        let scale = self.fraction.len() as i32 - self.exponent;
        let units = times_ten(units, scale.min(0).unsigned_abs())?;
        Decimal::new(if self.negative { -units } else { units }, scale.max(0).try_into().ok()?)
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `whole` is digits alone, or groups of three with one kind of separator.
fn is_grouped(whole: &str) -> bool {
    let Some(separator) = whole.chars().find(|char| !char.is_ascii_digit()) else { return true };
    let mut groups = whole.split(separator);
    ".,' \u{a0}\u{202f}’".contains(separator)
        && groups
            .next()
            .is_some_and(|first| matches!(first.len(), 1..=3) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && is_digits(group))
}
