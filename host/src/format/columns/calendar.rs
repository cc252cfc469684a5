//! Dates and timestamps, from an app's text to the numbers that Parquet stores.

use crate::format::write::Warnings;
use crate::types::{instant, time_of_day};
use chrono::{NaiveTime, Timelike};

const ROUNDED: &str = "timestamps had more digits than their Parquet column holds, and were cut \
                       short; --output-format jsonl or csv keeps them all";

/// Days since 1970.
pub fn date(text: &str) -> Option<i32> {
    match text {
        "infinity" => Some(i32::MAX),
        "-infinity" => Some(-i32::MAX),
        _ => {
            let midnight = instant(text.as_bytes()).filter(|it| it.time() == NaiveTime::MIN)?;
            Some(midnight.date().to_epoch_days())
        }
    }
}

/// Time since 1970, in a second's `10^digits`ths. One without an offset counts as UTC.
pub fn timestamp(text: &str, digits: u8, warnings: &mut Warnings) -> Option<i64> {
    let time = match text {
        "infinity" => return Some(i64::MAX),
        "-infinity" => return Some(-i64::MAX),
        _ => instant(text.as_bytes())?,
    };
    let (seconds, nanos) = (time.and_utc().timestamp(), time.and_utc().timestamp_subsec_nanos());
    in_units(seconds, nanos, digits, warnings)
}

/// Time since midnight, in the same units.
pub fn time(text: &str, digits: u8, warnings: &mut Warnings) -> Option<i64> {
    let (seconds, nanos) = match text {
        "24:00:00" => (86_400, 0),
        _ => time_of_day(text.as_bytes())
            .map(|time| (time.num_seconds_from_midnight(), time.nanosecond()))?,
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
            ["01/02/1970", "1970-01-02T24:00:00", "1970-01-02T00:00:0x", "1970-01-02T00:00:00."]
        {
            assert_eq!(micros(text), None, "{text}");
        }
        assert_eq!(date("+10000-01-01"), Some(2_932_897));
        assert!(warnings.is_empty());
        assert_eq!(timestamp("1969-12-31T23:59:59.9999", 3, &mut warnings), Some(-1));
        assert_eq!(warnings, [ROUNDED].into());
    }
}
