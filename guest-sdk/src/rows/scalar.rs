//! The types that a row holds as numbers, and the text that the host would give for their values.

use super::Kind;
use chrono::{DateTime, NaiveDate, SecondsFormat, Utc};
use std::io::Write;

const DAY_SECONDS: i64 = 86_400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    Integer,
    Float,
    /// Precision and scale.
    Decimal(u8, u8),
    Date,
    /// The digits after the seconds' point, and whether it is in UTC.
    Timestamp(u8, bool),
}

impl Scalar {
    /// The one that holds the values of a stored type, such as `int32` or `decimal(9,2)`.
    pub fn holding(stored: &str) -> Option<Scalar> {
        let words: Vec<_> = stored.split_terminator(['(', ',', ')']).collect();
        Some(match words[..] {
            ["integer" | "int8" | "int16" | "int32"] => Scalar::Integer,
            ["float"] => Scalar::Float,
            ["decimal", precision, scale] => {
                Scalar::Decimal(precision.parse().ok().filter(|&it| it <= 38)?, scale.parse().ok()?)
            }
            ["date"] => Scalar::Date,
            ["timestamp", digits] => Scalar::Timestamp(digits.parse().ok()?, false),
            ["timestamp", digits, "utc"] => Scalar::Timestamp(digits.parse().ok()?, true),
            _ => return None,
        })
    }

    /// The type to ask the host for.
    pub fn name(self) -> String {
        match self {
            Scalar::Integer => "integer".into(),
            Scalar::Float => "float".into(),
            Scalar::Decimal(precision, scale) => format!("decimal({precision},{scale})"),
            Scalar::Date => "date".into(),
            Scalar::Timestamp(digits, false) => format!("timestamp({digits})"),
            Scalar::Timestamp(digits, true) => format!("timestamp({digits},utc)"),
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Scalar::Integer => Kind::Integer,
            Scalar::Float => Kind::Float,
            Scalar::Decimal(precision, scale) => Kind::Decimal(precision, scale),
            Scalar::Date => Kind::Date,
            Scalar::Timestamp(digits, utc) => Kind::Timestamp(digits, utc),
        }
    }
}

pub(super) fn date(days: i32) -> Option<NaiveDate> {
    Some(DateTime::from_timestamp(i64::from(days) * DAY_SECONDS, 0)?.date_naive())
}

pub(super) fn instant(ticks: i64, digits: u8) -> Option<DateTime<Utc>> {
    let unit = 10i64.pow(digits.into());
    let nanos = ticks.rem_euclid(unit) * (1_000_000_000 / unit);
    DateTime::from_timestamp(ticks.div_euclid(unit), nanos as u32).filter(|_| !is_infinite(ticks))
}

/// DuckDB and PostgreSQL mean no time by these two.
fn is_infinite(ticks: i64) -> bool {
    ticks.unsigned_abs() == i64::MAX as u64
}

fn print_infinity(is_negative: bool, out: &mut Vec<u8>) -> Option<()> {
    write!(out, "{}infinity", if is_negative { "-" } else { "" }).ok()
}

/// This and the next give `None` for a value beyond the calendar.
pub(super) fn print_date(days: i32, out: &mut Vec<u8>) -> Option<()> {
    match days.unsigned_abs() == i32::MAX as u32 {
        true => print_infinity(days < 0, out),
        false => write!(out, "{}", date(days)?).ok(),
    }
}

pub(super) fn print_timestamp(ticks: i64, digits: u8, utc: bool, out: &mut Vec<u8>) -> Option<()> {
    if is_infinite(ticks) {
        return print_infinity(ticks < 0, out);
    }
    let time = instant(ticks, digits)?.to_rfc3339_opts(SecondsFormat::AutoSi, true);
    out.extend_from_slice(if utc { &time } else { time.trim_end_matches('Z') }.as_bytes());
    Some(())
}

pub(super) fn print_decimal(units: i128, scale: u8, out: &mut Vec<u8>) {
    let (mut buffer, scale) = (itoa::Buffer::new(), usize::from(scale));
    let digits = buffer.format(units.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend((units < 0).then_some(b'-'));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}
