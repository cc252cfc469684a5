//! Dates, times and time zones. The session's zone is always UTC.

use super::Type::*;
use super::interval::{self, DAY, HOUR, MINUTE, SECOND};
use super::rows::{self, Cell, Row, out_of_range};
use super::{Call, Function, batch, parse, print, row};
use chrono::{
    DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone,
    Timelike,
};
use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type, TimeUnit};
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use std::sync::Arc;

pub const FUNCTIONS: &[Function] = &[
    row("+", &[Date, Int], Date, |row| add_days(row.moment(0)?, Some(row.int(1)))),
    row("+", &[Int, Date], Date, |row| add_days(row.moment(1)?, Some(row.int(0)))),
    row("+", &[AnyTimestamp, Interval], Like(0), |row| {
        add(row.moment(0)?, row.interval(1)).map(Cell::Moment)
    }),
    row("+", &[Interval, AnyTimestamp], Like(1), |row| {
        add(row.moment(1)?, row.interval(0)).map(Cell::Moment)
    }),
    row("+", &[Time, Interval], Time, |row| add(row.moment(0)?, row.interval(1)).map(Cell::Moment)),
    row("+", &[Date, Time], Timestamp, |row| {
        Ok(Cell::Moment(row.moment(0)?.date().and_time(row.moment(1)?.time())))
    }),
    row("-", &[Date, Date], Int32, |row| {
        Ok(Cell::Int((row.moment(0)? - row.moment(1)?).num_days()))
    }),
    row("-", &[Date, Int], Date, |row| add_days(row.moment(0)?, row.int(1).checked_neg())),
    row("-", &[AnyTimestamp, AnyTimestamp], Interval, difference),
    row("-", &[AnyTimestamp, Interval], Like(0), subtract),
    row("-", &[Time, Time], Interval, difference),
    row("-", &[Time, Interval], Time, subtract),
    row("age", &[Moment, Moment], Interval, |row| {
        Ok(Cell::Interval(age(row.moment(0)?, row.moment(1)?)))
    }),
    row("date_trunc", &[Text, Date], Instant, |row| {
        truncate(row.text(0), row.moment(1)?).map(Cell::Moment)
    }),
    batch("date_trunc", &[Text, AnyTimestamp], Like(1), truncate_all),
    row("date_trunc", &[Text, Instant, Text], Instant, |row| {
        let zone = Zone::named(row.text(2))?;
        zone.to_utc(truncate(row.text(0), zone.to_local(row.moment(1)?)?)?).map(Cell::Moment)
    }),
    row("date_trunc", &[Text, Interval], Interval, truncate_interval),
    row("date_bin", &[Interval, AnyTimestamp, AnyTimestamp], Like(1), bin),
    batch("_extract", &[Text, Moment], Int, extract_all),
    row("_extract", &[Text, Interval], Int, |row| {
        interval_field(row.text(0), row.interval(1)).map(Cell::Int)
    }),
    row("_extract_seconds", &[Text, Moment], Decimal(6), |row| {
        let micros = row.moment(1)?.and_utc().timestamp_micros();
        Ok(seconds(row.text(0), micros.into(), micros.rem_euclid(60_000_000)))
    }),
    row("_extract_seconds", &[Text, Interval], Decimal(6), |row| {
        // A whole year counts as 365.25 days, not as twelve months of 30.
        let interval = row.interval(1);
        let nanos =
            interval::length(interval) + i128::from(interval.months / 12) * i128::from(126 * HOUR);
        Ok(seconds(row.text(0), nanos / 1000, interval.nanoseconds % MINUTE / 1000))
    }),
    row("timezone", &[Text, Instant], Timestamp, |row| {
        Zone::named(row.text(0))?.to_local(row.moment(1)?).map(Cell::Moment)
    }),
    row("timezone", &[Text, Timestamp], Instant, |row| {
        Zone::named(row.text(0))?.to_utc(row.moment(1)?).map(Cell::Moment)
    }),
    row("make_date", &[Int, Int, Int], Date, |row| make_date(row).map(Cell::date)),
    row("make_time", &[Int, Int, Float], Time, |row| {
        Ok(Cell::Moment(NaiveDate::default().and_time(make_time(row, 0)?)))
    }),
    row("make_timestamp", &[Int, Int, Int, Int, Int, Float], Timestamp, |row| {
        Ok(Cell::Moment(make_date(row)?.and_time(make_time(row, 3)?)))
    }),
    row("make_timestamptz", &[Int, Int, Int, Int, Int, Float, Text], Instant, |row| {
        let local = make_date(row)?.and_time(make_time(row, 3)?);
        Zone::named(row.text_or(6, "UTC"))?.to_utc(local).map(Cell::Moment)
    })
    .optional(1),
    row("to_timestamp", &[Float], Instant, |row| {
        let micros = Some((row.float(0) * 1e6).round()).filter(|micros| micros.is_finite());
        let instant = micros.and_then(|micros| DateTime::from_timestamp_micros(micros as i64));
        instant.map(|instant| Cell::Moment(instant.naive_utc())).ok_or_else(out_of_range)
    }),
];

pub enum Zone {
    /// Seconds ahead of UTC.
    East(i64),
    Region(Tz),
}

/// The abbreviations that stand for one offset, in hours.
const ABBREVIATIONS: &[(&str, i64)] = &[
    ("UTC", 0),
    ("GMT", 0),
    ("Z", 0),
    ("BST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

impl Zone {
    pub fn named(name: &str) -> Result<Zone> {
        if let Some((_, hours)) =
            ABBREVIATIONS.iter().find(|(short, _)| short.eq_ignore_ascii_case(name))
        {
            return Ok(Zone::East(hours * 3600));
        }
        // As in POSIX, `UTC+2` and `+2` are west of Greenwich.
        if let Some(west) = parse::offset(name.strip_prefix("UTC").unwrap_or(name)) {
            return Ok(Zone::East(-west));
        }
        let capitalised =
            || name.split_inclusive(['/', '_']).map(super::text::capitalised).collect::<String>();
        name.parse().or_else(|_| capitalised().parse()).map(Zone::Region).map_err(|_| {
            exec_datafusion_err!(
                "there is no time zone {}; write one such as 'Europe/Paris'",
                print::excerpt(name)
            )
        })
    }

    pub fn to_local(&self, utc: NaiveDateTime) -> Result<NaiveDateTime> {
        shifted(utc, TimeDelta::try_seconds(self.offset_at(utc)))
    }

    /// A time that a change of the clocks skips or repeats is the later of its two readings.
    pub fn to_utc(&self, local: NaiveDateTime) -> Result<NaiveDateTime> {
        let offset = match self {
            Zone::East(offset) => *offset,
            Zone::Region(zone) => match zone.offset_from_local_datetime(&local).latest() {
                Some(offset) => offset.fix().local_minus_utc().into(),
                None => self.offset_at(shifted(local, TimeDelta::try_days(-1))?),
            },
        };
        shifted(local, TimeDelta::try_seconds(-offset))
    }

    fn offset_at(&self, utc: NaiveDateTime) -> i64 {
        match self {
            Zone::East(offset) => *offset,
            Zone::Region(zone) => {
                zone.offset_from_utc_datetime(&utc).fix().local_minus_utc().into()
            }
        }
    }
}

/// Each field and unit, then its other spellings.
const UNITS: &[&[&str]] = &[
    &["year", "years", "y", "yr", "yrs"],
    &["month", "months", "mon", "mons"],
    &["day", "days", "d"],
    &["hour", "hours", "h", "hr", "hrs"],
    &["minute", "minutes", "m", "min", "mins"],
    &["second", "seconds", "s", "sec", "secs"],
    &["week", "weeks", "w"],
    &["quarter", "quarters", "qtr"],
    &["epoch"],
    &["dow"],
    &["isodow"],
    &["doy"],
    &["isoyear"],
    &["millisecond", "milliseconds", "ms", "msec", "msecs"],
    &["microsecond", "microseconds", "us", "usec", "usecs"],
    &["decade", "decades"],
    &["century", "centuries"],
    &["millennium", "millennia"],
    &["timezone", "timezone_hour", "timezone_minute"],
];

pub fn unit(name: &str) -> Option<&'static str> {
    let has_name = |names: &&&[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    UNITS.iter().find(has_name).map(|names| names[0])
}

fn unknown_unit<T>(name: &str) -> Result<T> {
    let name = print::excerpt(name);
    exec_err!(
        "the unit {name} does not apply here; try year, quarter, month, week, day, hour, minute or second"
    )
}

fn shifted(moment: NaiveDateTime, by: Option<TimeDelta>) -> Result<NaiveDateTime> {
    by.and_then(|by| moment.checked_add_signed(by)).ok_or_else(out_of_range)
}

fn add_days(date: NaiveDateTime, days: Option<i64>) -> Result<Cell<'static>> {
    shifted(date, days.and_then(TimeDelta::try_days)).map(Cell::Moment)
}

pub fn add(moment: NaiveDateTime, interval: interval::Interval) -> Result<NaiveDateTime> {
    let months = Months::new(interval.months.unsigned_abs());
    let moment = match interval.months {
        ..0 => moment.checked_sub_months(months),
        _ => moment.checked_add_months(months),
    };
    let rest = TimeDelta::days(interval.days.into()) + TimeDelta::nanoseconds(interval.nanoseconds);
    shifted(moment.ok_or_else(out_of_range)?, Some(rest))
}

fn subtract(row: &Row) -> Result<Cell<'static>> {
    add(row.moment(0)?, interval::negate(row.interval(1))?).map(Cell::Moment)
}

pub fn nanos(delta: TimeDelta) -> i128 {
    i128::from(delta.num_seconds()) * i128::from(SECOND) + i128::from(delta.subsec_nanos())
}

fn difference(row: &Row) -> Result<Cell<'static>> {
    let nanos = nanos(row.moment(0)? - row.moment(1)?);
    interval::from_parts(0, 0, nanos).map(Cell::Interval).ok_or_else(out_of_range)
}

/// Subtracts field by field, and borrows days from the earlier moment's month.
fn age(later: NaiveDateTime, earlier: NaiveDateTime) -> interval::Interval {
    if later < earlier {
        return age(earlier, later).wrapping_neg();
    }
    let mut months =
        (later.year() - earlier.year()) * 12 + later.month() as i32 - earlier.month() as i32;
    let mut days = later.day() as i32 - earlier.day() as i32;
    let mut time = nanos(later.time() - earlier.time()) as i64;
    if time < 0 {
        (days, time) = (days - 1, time + DAY);
    }
    if days < 0 {
        (months, days) = (months - 1, days + i32::from(earlier.date().num_days_in_month()));
    }
    interval::Interval::new(months, days, time)
}

/// The nanoseconds in a unit of a day or less.
fn fixed_length(name: &str) -> Result<i64> {
    Ok(match unit(name) {
        Some("day") => DAY,
        Some("hour") => HOUR,
        Some("minute") => MINUTE,
        Some("second") => SECOND,
        Some("millisecond") => 1_000_000,
        Some("microsecond") => 1000,
        _ => return unknown_unit(name),
    })
}

fn truncate(name: &str, moment: NaiveDateTime) -> Result<NaiveDateTime> {
    let (year, month) = (moment.year(), moment.month());
    let (year, month) = match unit(name) {
        Some("month") => (year, month),
        Some("quarter") => (year, month - (month - 1) % 3),
        Some("year") => (year, 1),
        Some("decade") => (year - year.rem_euclid(10), 1),
        Some("century") => (year - (year - 1).rem_euclid(100), 1),
        Some("millennium") => (year - (year - 1).rem_euclid(1000), 1),
        Some("week") => {
            let days = i64::from(moment.weekday().num_days_from_monday());
            return shifted(moment.date().into(), TimeDelta::try_days(-days));
        }
        _ => {
            let time = i64::from(moment.num_seconds_from_midnight()) * SECOND
                + i64::from(moment.nanosecond());
            return Ok(moment - TimeDelta::nanoseconds(time % fixed_length(name)?));
        }
    };
    NaiveDate::from_ymd_opt(year, month, 1).map(Into::into).ok_or_else(out_of_range)
}

/// A unit of a fixed length needs no calendar.
fn truncate_all(call: &Call) -> Result<ArrayRef> {
    let name = &call.arguments[0];
    let names = name.values.as_string_view();
    let length = (name.is_constant && names.is_valid(0)).then(|| fixed_length(names.value(0)).ok());
    let (Some(Some(nanos)), DataType::Timestamp(unit, _)) = (length, call.gives) else {
        return rows::each(call, |row| truncate(row.text(0), row.moment(1)?).map(Cell::Moment));
    };
    let length = (nanos / tick_nanos(*unit)).max(1);
    let ticks = cast(&call.array(1)?, &DataType::Int64)?;
    let truncated = ticks
        .as_primitive::<Int64Type>()
        .unary::<_, Int64Type>(|ticks| ticks.saturating_sub(ticks.rem_euclid(length)));
    Ok(cast(&truncated, call.gives)?)
}

pub fn tick_nanos(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

fn truncate_interval(row: &Row) -> Result<Cell<'static>> {
    let interval::Interval { months, days, nanoseconds } = row.interval(1);
    let (months, days, nanos) = match unit(row.text(0)) {
        Some("year") => (months - months % 12, 0, 0),
        Some("quarter") => (months - months % 3, 0, 0),
        Some("month") => (months, 0, 0),
        Some("day") => (months, days, 0),
        _ => (months, days, nanoseconds - nanoseconds % fixed_length(row.text(0))?),
    };
    Ok(Cell::Interval(interval::Interval::new(months, days, nanos)))
}

fn bin(row: &Row) -> Result<Cell<'static>> {
    let (stride, moment) = (interval::length(row.interval(0)), row.moment(1)?);
    if row.interval(0).months != 0 || stride <= 0 {
        return exec_err!("the stride of date_bin must be above zero, and have no months or years");
    }
    let excess = nanos(moment - row.moment(2)?).rem_euclid(stride);
    add(moment, interval::from_parts(0, 0, -excess).ok_or_else(out_of_range)?).map(Cell::Moment)
}

/// The field is constant.
fn extract_all(call: &Call) -> Result<ArrayRef> {
    let name = call.arguments[0].values.as_string_view().value(0);
    let field: fn(NaiveDateTime) -> i64 = match unit(name) {
        Some("year") => |moment| moment.year().into(),
        Some("month") => |moment| moment.month().into(),
        Some("day") => |moment| moment.day().into(),
        Some("hour") => |moment| moment.hour().into(),
        Some("minute") => |moment| moment.minute().into(),
        Some("microsecond") => {
            |moment| (moment.second() * 1_000_000 + moment.nanosecond() / 1000).into()
        }
        Some("quarter") => |moment| moment.month().div_ceil(3).into(),
        Some("week") => |moment| moment.iso_week().week().into(),
        Some("isoyear") => |moment| moment.iso_week().year().into(),
        Some("dow") => |moment| moment.weekday().num_days_from_sunday().into(),
        Some("isodow") => |moment| moment.weekday().number_from_monday().into(),
        Some("doy") => |moment| moment.ordinal().into(),
        Some("decade") => |moment| moment.year().div_euclid(10).into(),
        Some("century") => |moment| (moment.year() + 99).div_euclid(100).into(),
        Some("millennium") => |moment| (moment.year() + 999).div_euclid(1000).into(),
        Some("timezone") => |_| 0,
        _ => return unknown_unit(name),
    };
    let moments = call.array(1)?;
    let (reader, valid) = (rows::Reader::new(&moments), moments.nulls());
    let mut fields = vec![0; call.rows];
    for row in (0..call.rows).filter(|row| valid.is_none_or(|valid| valid.is_valid(*row))) {
        fields[row] = field(reader.moment(row)?);
    }
    Ok(Arc::new(Int64Array::new(fields.into(), valid.cloned())))
}

fn interval_field(name: &str, interval: interval::Interval) -> Result<i64> {
    let (months, nanos) = (i64::from(interval.months), interval.nanoseconds);
    Ok(match unit(name) {
        Some("millennium") => months / 12_000,
        Some("century") => months / 1200,
        Some("decade") => months / 120,
        Some("year") => months / 12,
        Some("quarter") => months % 12 / 3 + 1,
        Some("month") => months % 12,
        Some("day") => interval.days.into(),
        Some("hour") => nanos / HOUR,
        Some("minute") => nanos % HOUR / MINUTE,
        Some("microsecond") => nanos % MINUTE / 1000,
        _ => return unknown_unit(name),
    })
}

/// Whether `extract` gives a fraction for this field.
pub fn has_fraction(name: &str) -> bool {
    matches!(unit(name), Some("epoch" | "second" | "millisecond"))
}

/// From the microseconds in all, and those in the last minute.
fn seconds(name: &str, in_all: i128, in_minute: i64) -> Cell<'static> {
    Cell::Decimal(match unit(name) {
        Some("epoch") => in_all,
        Some("second") => in_minute.into(),
        _ => i128::from(in_minute) * 1000,
    })
}

fn make_date(row: &Row) -> Result<NaiveDate> {
    let (year, month, day) = (row.int(0), row.int(1), row.int(2));
    let date = || {
        NaiveDate::from_ymd_opt(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)
    };
    date()
        .filter(|_| year > 0)
        .ok_or_else(|| exec_datafusion_err!("there is no date {year}-{month:02}-{day:02}"))
}

fn make_time(row: &Row, first: usize) -> Result<NaiveTime> {
    let (hour, minute, second) = (row.int(first), row.int(first + 1), row.float(first + 2));
    let time = || NaiveTime::from_hms_opt(hour.try_into().ok()?, minute.try_into().ok()?, 0);
    match time() {
        Some(time) if (0.0..60.0).contains(&second) => {
            Ok(time + TimeDelta::microseconds((second * 1e6).round() as i64))
        }
        _ => exec_err!("there is no time {hour}:{minute:02}:{second:02}"),
    }
}
