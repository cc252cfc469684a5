//! Dates and timestamps, from an app's text to the numbers that Parquet stores.
//!
//! The usual forms are read by position: `chrono`'s general parser took a sixth of a copy's time.

use crate::format::write::Warnings;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

const ROUNDED: &str = "timestamps had more digits than their Parquet column holds, and were cut \
                       short; --output-format jsonl or csv keeps them all";

/// Days since 1970.
pub fn date(text: &str) -> Option<i32> {
    match text {
        "infinity" => Some(i32::MAX),
        "-infinity" => Some(-i32::MAX),
        _ => Some(day(text)?.to_epoch_days()),
    }
}

/// Time since 1970, in a second's `10^digits`ths. One without an offset counts as UTC.
pub fn timestamp(text: &str, digits: u8, warnings: &mut Warnings) -> Option<i64> {
    let time = match text {
        "infinity" => return Some(i64::MAX),
        "-infinity" => return Some(-i64::MAX),
        _ => without_offset(text)
            .or_else(|| Some(DateTime::parse_from_rfc3339(text).ok()?.naive_utc()))?,
    };
    let (seconds, nanos) = (time.and_utc().timestamp(), time.and_utc().timestamp_subsec_nanos());
    in_units(seconds, nanos, digits, warnings)
}

/// Time since midnight, in the same units.
pub fn time(text: &str, digits: u8, warnings: &mut Warnings) -> Option<i64> {
    let (seconds, nanos) = match text {
        "24:00:00" => (86_400, 0),
        _ => clock(text).map(|time| (time.num_seconds_from_midnight(), time.nanosecond()))?,
    };
    in_units(seconds.into(), nanos, digits, warnings)
}

fn in_units(seconds: i64, nanos: u32, digits: u8, warnings: &mut Warnings) -> Option<i64> {
    let step = 10u32.pow(9 - u32::from(digits));
    if !nanos.is_multiple_of(step) {
        warnings.insert(ROUNDED);
    }
    (i128::from(seconds) * 10i128.pow(digits.into()) + i128::from(nanos / step)).try_into().ok()
}

fn without_offset(text: &str) -> Option<NaiveDateTime> {
    let (date, time) = text.strip_suffix('Z').unwrap_or(text).split_once(['T', ' '])?;
    Some(day(date)?.and_time(clock(time)?))
}

fn day(text: &str) -> Option<NaiveDate> {
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = text.as_bytes() else { return text.parse().ok() };
    NaiveDate::from_ymd_opt(number(&[a, b, c, d])? as i32, number(&[e, f])?, number(&[g, h])?)
}

fn clock(text: &str) -> Option<NaiveTime> {
    let &[a, b, b':', c, d, b':', e, f, ref fraction @ ..] = text.as_bytes() else { return None };
    let nanos = match fraction {
        [] => 0,
        [b'.', digits @ ..] if (1..=9).contains(&digits.len()) => {
            number(digits)? * 10u32.pow(9 - digits.len() as u32)
        }
        _ => return None,
    };
    NaiveTime::from_hms_nano_opt(number(&[a, b])?, number(&[c, d])?, number(&[e, f])?, nanos)
}

/// Up to nine digits.
fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |value, &digit| Some(10 * value + char::from(digit).to_digit(10)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_moment_gives_the_same_number() {
        let mut warnings = Warnings::new();
        let mut micros = |text| timestamp(text, 6, &mut warnings);
        for text in
            ["1970-01-02T00:00:01.5", "1970-01-02 00:00:01.500Z", "1970-01-01T23:00:01.5-01:00"]
        {
            assert_eq!(micros(text), Some(86_401_500_000), "{text}");
        }
        for text in
            ["1970-01-02", "1970-01-02T24:00:00", "1970-01-02T00:00:0x", "1970-01-02T00:00:00."]
        {
            assert_eq!(micros(text), None, "{text}");
        }
        assert_eq!(date("+10000-01-01"), Some(2_932_897));
        assert!(warnings.is_empty());
        assert_eq!(timestamp("1969-12-31T23:59:59.9999", 3, &mut warnings), Some(-1));
        assert_eq!(warnings, [ROUNDED].into());
    }
}
