//! Intervals: months, days and a time, which are kept apart because their lengths vary.

use super::Type::{Any, Decimal, Float, Int, Interval as I};
use super::rows::{Cell, Row, out_of_range};
use super::{Function, print, row};
use datafusion::common::Result;

pub type Interval = datafusion::arrow::datatypes::IntervalMonthDayNano;

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub const FUNCTIONS: &[Function] = &[
    row("+", &[I, I], I, |row| cell(add(row.interval(0), row.interval(1)))),
    row("-", &[I, I], I, |row| cell(add(row.interval(0), negate(row.interval(1))?))),
    row("-", &[I], I, |row| negate(row.interval(0)).map(Cell::Interval)),
    row("*", &[I, Float], I, |row| cell(scale(row.interval(0), |part| part * row.float(1)))),
    row("*", &[Float, I], I, |row| cell(scale(row.interval(1), |part| part * row.float(0)))),
    row("/", &[I, Float], I, |row| match row.float(1) {
        0.0 => datafusion::common::exec_err!("division by zero"),
        divisor => cell(scale(row.interval(0), |part| part / divisor)),
    }),
    row("make_interval", &[Int, Int, Int, Int, Int, Int, Float], I, make).optional(6),
    row("justify_hours", &[I], I, |row| {
        let interval = row.interval(0);
        cell(from_parts(interval.months.into(), 0, length(Interval { months: 0, ..interval })))
    }),
    row("justify_days", &[I], I, |row| {
        let Interval { months, days, nanoseconds } = row.interval(0);
        let days = i64::from(months) * 30 + i64::from(days);
        cell(exact(days / 30, days % 30, nanoseconds.into()))
    }),
    row("justify_interval", &[I], I, |row| {
        let (length, month) = (length(row.interval(0)), 30 * i128::from(DAY));
        cell(from_parts((length / month) as i64, 0, length % month))
    }),
    row("_length", &[I], Decimal(0), |row| Ok(Cell::Decimal(length(row.interval(0))))),
    row("_of_length", &[Any], I, |row| cell(from_parts(0, 0, row.decimal(0).0))),
    row("_part", &[I, Int], Int, |row| {
        let Interval { months, days, nanoseconds } = row.interval(0);
        Ok(Cell::Int([months.into(), days.into(), nanoseconds][row.int(1) as usize]))
    }),
    row("_of_parts", &[Int, Int, Any], I, |row| {
        let (months, days, nanos) = (row.int(0), row.int(1), row.decimal(2).0);
        cell(exact(months, days, nanos).or_else(|| from_parts(months, days, nanos)))
    }),
];

fn cell(interval: Option<Interval>) -> Result<Cell<'static>> {
    interval.map(Cell::Interval).ok_or_else(out_of_range)
}

fn exact(months: i64, days: i64, nanos: i128) -> Option<Interval> {
    Some(Interval::new(months.try_into().ok()?, days.try_into().ok()?, nanos.try_into().ok()?))
}

/// Each 24 hours become a day.
pub fn from_parts(months: i64, days: i64, nanos: i128) -> Option<Interval> {
    let more_days = i64::try_from(nanos / i128::from(DAY)).ok()?;
    exact(months, days.checked_add(more_days)?, nanos % i128::from(DAY))
}

/// In nanoseconds, with 30 days to a month. Intervals are compared by this.
pub fn length(interval: Interval) -> i128 {
    let days = i128::from(interval.months) * 30 + i128::from(interval.days);
    days * i128::from(DAY) + i128::from(interval.nanoseconds)
}

fn add(a: Interval, b: Interval) -> Option<Interval> {
    a.checked_add(b)
}

pub fn negate(interval: Interval) -> Result<Interval> {
    interval.checked_neg().ok_or_else(out_of_range)
}

/// A part of a month becomes days, and a part of a day becomes time, to the microsecond.
fn scale(interval: Interval, scale: impl Fn(f64) -> f64) -> Option<Interval> {
    let months = scale(interval.months.into());
    let (own_days, month_days) =
        (scale(interval.days.into()), (months.fract() * 30e6).round() / 1e6);
    let part_days = own_days.fract() + month_days.fract();
    let days = own_days.trunc() + month_days.trunc() + part_days.trunc();
    let micros = scale(interval.nanoseconds as f64 / 1e3) + part_days.fract() * 86_400e6;
    if !(months + days + micros).is_finite() {
        return None;
    }
    let (months, days, nanos) =
        (months as i64, days as i64, (micros.round() as i128).checked_mul(1000)?);
    exact(months, days, nanos).or_else(|| from_parts(months, days, nanos))
}

fn make(row: &Row) -> Result<Cell<'static>> {
    let part = |argument| f64::from(i32::try_from(row.int_or(argument, 0)).unwrap_or(i32::MAX));
    let seconds = if row.has(6) { row.float(6) } else { 0.0 };
    let amounts = [part(0), part(1), part(2), part(3), part(4), part(5), seconds];
    let mut parts =
        ["year", "month", "week", "day", "hour", "minute", "second"].into_iter().zip(amounts);
    cell(parts.try_fold(Interval::ZERO, |sum, (unit, amount)| add(sum, amount_of(amount, unit)?)))
}

fn amount_of(amount: f64, unit: &str) -> Option<Interval> {
    let (months, days, nanos) = match super::time::unit(unit)? {
        "millennium" => (12_000, 0, 0),
        "century" => (1200, 0, 0),
        "decade" => (120, 0, 0),
        "year" => return scale(Interval::new(12, 0, 0), |part| (part * amount).round()),
        "quarter" => (3, 0, 0),
        "month" => (1, 0, 0),
        "week" => (0, 7, 0),
        "day" => (0, 1, 0),
        "hour" => (0, 0, HOUR),
        "minute" => (0, 0, MINUTE),
        "second" => (0, 0, SECOND),
        "millisecond" => (0, 0, 1_000_000),
        "microsecond" => (0, 0, 1000),
        _ => return None,
    };
    scale(Interval::new(months, days, nanos), |part| part * amount)
}

/// Reads `1 year 2 mons`, `3 days 04:05:06 ago`, `90` (seconds) and `P1DT2H`.
pub fn parse(text: &str) -> Option<Interval> {
    let text = text.to_ascii_lowercase().replace("- ", "-").replace("+ ", "+");
    if let Some(iso) = text.strip_prefix('p') {
        let (date, time) = iso.split_once('t').unwrap_or((iso, ""));
        return parse_amounts(&format!("{} {time}", date.replace('m', "mon")));
    }
    match text.strip_suffix("ago") {
        Some(text) => parse_amounts(text)?.checked_neg(),
        None => parse_amounts(&text),
    }
}

fn parse_amounts(text: &str) -> Option<Interval> {
    let (mut rest, mut sum) = (text.trim_start_matches(['@', ' ']), None);
    while !rest.is_empty() {
        let end = rest.find(|letter: char| letter.is_alphabetic() || letter == ' ');
        let (number, after) = rest.split_at(end.unwrap_or(rest.len()));
        let after = after.trim_start();
        let end = after.find(|letter: char| !letter.is_alphabetic());
        let (unit, after) = after.split_at(end.unwrap_or(after.len()));
        rest = after.trim_start_matches([',', ' ']);
        let amount = match unit {
            "" if number.contains(':') => parse_clock(number)?,
            "" => amount_of(number.parse().ok()?, if rest.is_empty() { "second" } else { "day" })?,
            unit => amount_of(number.parse().ok()?, unit)?,
        };
        sum = Some(add(sum.unwrap_or(Interval::ZERO), amount)?);
    }
    sum
}

fn parse_clock(text: &str) -> Option<Interval> {
    let mut parts =
        text.trim_start_matches(['-', '+']).splitn(3, ':').zip(["hour", "minute", "second"]);
    let time = parts.try_fold(Interval::ZERO, |sum, (number, unit)| {
        add(sum, amount_of(number.parse().ok()?, unit)?)
    })?;
    if text.starts_with('-') { time.checked_neg() } else { Some(time) }
}

pub fn print(interval: Interval) -> String {
    let Interval { months, days, nanoseconds } = interval;
    let (mut parts, mut after_negative) = (Vec::new(), false);
    for (amount, unit) in [(months / 12, "year"), (months % 12, "mon"), (days, "day")] {
        if amount != 0 {
            let sign = if after_negative && amount > 0 { "+" } else { "" };
            parts.push(format!("{sign}{amount} {unit}{}", if amount == 1 { "" } else { "s" }));
            after_negative = amount < 0;
        }
    }
    if nanoseconds != 0 || parts.is_empty() {
        let sign = match nanoseconds {
            ..0 => "-",
            _ if after_negative => "+",
            _ => "",
        };
        let seconds = (nanoseconds / SECOND).abs();
        let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
        let fraction = print::fraction((nanoseconds % SECOND).unsigned_abs());
        parts.push(format!("{sign}{hours:02}:{minutes:02}:{seconds:02}{fraction}"));
    }
    parts.join(" ")
}
