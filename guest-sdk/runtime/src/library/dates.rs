//! `date`, `datetime` and `timedelta`.

use super::{Owner, exactly, int_or, strptime};
use crate::instructions::arithmetic::{Operator, divide_wholes};
use crate::layout;
use crate::python::{self, class};
use crate::single::Single;
use crate::values::records::named_tuple;
use crate::values::text::{self, Writer};
use crate::values::time::{DAY, SECOND, Time, UNIX_DAY, calendar, date_of, day_of};
use crate::values::{Kind, Value, constants, heap};
use mr_guest::chrono::Datelike;
use pyo3::prelude::*;
use pyo3::types::PyDateTime;

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DATE_FIELDS: [&str; 3] = ["year", "month", "day"];
const FIELDS: [&str; 8] =
    ["year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo"];
/// Up to here a float holds every number of microseconds.
const EXACT: i64 = 1 << 53;

/// The class of what `isocalendar` gives.
static WEEK_CLASS: Single<Option<Value>> = Single::new(None);

pub fn install() {
    layout::forget_hashes_of(&week_class());
    let module = Owner::module("datetime");
    module.add_named("date", DATE_FIELDS, new_date);
    module.add_named("datetime", FIELDS, new_time);
    let units = ["days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks"];
    module.add_named("timedelta", units, new_delta);

    let date = Owner::class("datetime", "date");
    date.add("weekday", |[it]| Some(Value::count(weekday(day_in(it)?))));
    date.add("isoweekday", |[it]| Some(Value::count(weekday(day_in(it)?) + 1)));
    date.add("toordinal", |[it]| Some(Value::int(day_in(it)?.into())));
    date.add("isocalendar", |[it]| {
        let day = day_in(it)?;
        *WEEK_CLASS.get() = WEEK_CLASS.get().or_else(|| Some(constants::identity(&week_class())));
        let week = calendar(day).iso_week();
        let [year, week] = [week.year().into(), week.week().into()].map(Value::int);
        let parts = [(*WEEK_CLASS.get())?, year, week, Value::count(weekday(day) + 1)];
        Some(heap::with_slots(Kind::NamedTuple, &parts))
    });
    date.add_any("isoformat", |it| {
        let [value] = exactly(it).filter(|it| it[0].is(Kind::Date))?;
        text::build(|out| write_iso(out, value, 'T', "auto"))
    });
    date.add("strftime", |[value, format]| {
        text::build(|out| write_formatted(out, value, format.as_text()?))
    });
    date.add_with_options("replace", DATE_FIELDS, |it, named| {
        let (year, month, day) = date_of(exactly::<1>(it)?[0].as_date()?);
        new_date(replaced([year.into(), month.into(), day.into()].map(Value::int), named))
    });
    date.add("fromisoformat", |[class, text]| {
        let time = strptime::parse(text.as_text()?, "%Y-%m-%d")?;
        class.is_object(class!("datetime", "date")).then(|| Value::date(time.day.into()))?
    });

    let time = Owner::class("datetime", "datetime");
    time.add("date", |[it]| Value::date(wall_clock(it)?.day.into()));
    time.add_named("isoformat", ["sep", "timespec"], iso_time);
    time.add("timestamp", |[it]| {
        let (has_zone, micros) = it.as_time()?.instant();
        has_zone.then(|| seconds(micros - UNIX_DAY * DAY))?
    });
    time.add_with_options("replace", FIELDS, replace_time);
    time.add("astimezone", |[time, zone]| {
        let (has_zone, micros) = time.as_time()?.instant();
        // It goes through UTC, where it must be in range too.
        in_zone(micros, zone)
            .filter(|_| has_zone && Time::new(0, micros, None).is_some())
            .map(Time::value)
    });
    time.add_named("fromtimestamp", ["tz"], from_timestamp);
    time.add("strptime", |[class, text, format]| {
        of_class(class, strptime::parse(text.as_text()?, format.as_text()?))
    });
    time.add("fromisoformat", |[class, text]| {
        of_class(class, strptime::parse_iso(text.as_text()?))
    });
    Owner::class("datetime", "timedelta").add("total_seconds", |[it]| seconds(it.as_delta()?));
}

/// The function for the attribute `name`. It gives `None` for any value but a date, a time, a delta or a week.
pub fn attribute(name: &str) -> Option<extern "C" fn(Value) -> Option<Value>> {
    macro_rules! attributes {
        ($($name:ident: |$value:ident| $number:expr;)+) => {
            match name {
                $(stringify!($name) => {
                    extern "C" fn $name($value: Value) -> Option<Value> {
                        Some(Value::int($number.into()))
                    }
                    Some($name)
                })+
                _ => None,
            }
        };
    }
    attributes! {
        year: |it| day_in(it).map(|day| date_of(day).0.into()).or_else(|| part_of_week(it, 0))?;
        week: |it| part_of_week(it, 1)?;
        month: |it| date_of(day_in(it)?).1;
        day: |it| date_of(day_in(it)?).2;
        hour: |it| wall_clock(it)?.clock()[0];
        minute: |it| wall_clock(it)?.clock()[1];
        second: |it| wall_clock(it)?.clock()[2];
        microsecond: |it| it.as_time()?.micros % SECOND;
        days: |it| it.as_delta()?.div_euclid(DAY);
        seconds: |it| it.as_delta()?.rem_euclid(DAY) / SECOND;
    }
}

fn week_class() -> python::Object<'static> {
    let day = class!("datetime", "date").call1((1, 1, 1));
    let week = day.and_then(|it| it.call_method0("isocalendar")).expect("it is a date");
    week.get_type().into_any()
}

fn part_of_week(value: Value, place: usize) -> Option<i64> {
    let class = value.unmoved(Kind::NamedTuple)?.slot(named_tuple::CLASS);
    (Some(class) == *WEEK_CLASS.get()).then(|| value.as_items()?[place].as_small())?
}

#[inline(always)]
fn day_in(value: Value) -> Option<i32> {
    value.as_date().or_else(|| Some(wall_clock(value)?.day))
}

/// A time, or the clock of one in any zone.
#[inline(always)]
fn wall_clock(value: Value) -> Option<Time> {
    value
        .as_time()
        .or_else(|| Time::of_parts(python::Time::without_zone(&*value.as_exactly::<PyDateTime>()?)))
}

/// The offset of a `timezone` that has no name, and whole minutes.
fn offset_of(zone: Value) -> Option<i32> {
    let zone =
        zone.as_foreign().filter(|it| it.is_exact_instance(class!("datetime", "timezone")))?;
    // SAFETY: a `timezone` has its offset, and then its name or null.
    let (offset, name) = unsafe { (layout::field(&zone, 0)?, layout::field(&zone, 1)) };
    let micros = Value::of_borrowed(&offset)
        .as_delta()
        .filter(|it| it % (60 * SECOND) == 0 && name.is_none())?;
    Some((micros / SECOND) as i32)
}

fn in_zone(micros: i64, zone: Value) -> Option<Time> {
    let offset = offset_of(zone)?;
    Time::new(0, micros + i64::from(offset) * SECOND, Some(offset))
}

fn from_timestamp([class, seconds, zone]: [Value; 3]) -> Option<Value> {
    let seconds = seconds.as_real().filter(|it| it.abs() < (1u64 << 35) as f64)?;
    let micros = seconds as i64 * SECOND + (seconds.fract() * 1e6).round_ties_even() as i64;
    of_class(class, in_zone(micros + UNIX_DAY * DAY, zone))
}

/// From 0 for Monday.
fn weekday(day: i32) -> usize {
    (day as usize + 6) % 7
}

fn seconds(micros: i64) -> Option<Value> {
    (-EXACT..=EXACT).contains(&micros).then(|| Value::float(micros as f64 / 1e6))
}

fn of_class(class: Value, time: Option<Time>) -> Option<Value> {
    time.filter(|_| class.is_object(class!("datetime", "datetime"))).map(Time::value)
}

fn new_date([year, month, day]: [Value; 3]) -> Option<Value> {
    Value::date(day_of(year.as_small()?, month.as_small()?, day.as_small()?)?.into())
}

fn new_time(parts: [Value; 8]) -> Option<Value> {
    let [year, month, day, hour, minute, second, micros, zone] = parts;
    let offset = zone.unless_none().map_or(Some(None), |zone| offset_of(zone).map(Some))?;
    let clock = [int_or(hour, 0)?, int_or(minute, 0)?, int_or(second, 0)?, int_or(micros, 0)?];
    Time::of_clock(new_date([year, month, day])?.as_date()?, clock, offset).map(Time::value)
}

fn replaced<const COUNT: usize>(own: [Value; COUNT], named: &[Value]) -> [Value; COUNT] {
    std::array::from_fn(|place| named[place].given().unwrap_or(own[place]))
}

fn replace_time(arguments: &[Value], named: &[Value]) -> Option<Value> {
    let time = exactly::<1>(arguments)?[0].as_time()?;
    let ((year, month, day), [hour, minute, second]) =
        (date_of(time.day), time.clock().map(i64::from));
    let own =
        [year.into(), month.into(), day.into(), hour, minute, second, time.micros % SECOND, 0];
    let mut parts = replaced(own.map(Value::int), named);
    parts[7] = named[7];
    let new = new_time(parts)?.as_time()?;
    let offset = if named[7] == Value::UNSET { time.offset } else { new.offset };
    Some(Time { offset, ..new }.value())
}

fn new_delta(counts: [Value; 7]) -> Option<Value> {
    let units = [DAY, SECOND, 1, 1_000, 60 * SECOND, 3_600 * SECOND, 7 * DAY];
    let add = |all: i64, (count, unit): (Value, i64)| match count.given() {
        Some(count) => all.checked_add(count.as_small()?.checked_mul(unit)?),
        None => Some(all),
    };
    counts.into_iter().zip(units).try_fold(0, add).map(Value::delta)
}

pub fn binary(a: Value, b: Value, operator: Operator) -> Option<Value> {
    use Operator::{Add, Divide, FloorDivide, Multiply, Subtract};
    let signed = |micros: i64| if operator == Add { Some(micros) } else { micros.checked_neg() };
    match (a.kind(), operator, b.kind()) {
        (Kind::Date, Subtract, Kind::Date) => {
            Some(Value::delta(i64::from(a.as_date()? - b.as_date()?) * DAY))
        }
        (Kind::Date, Add | Subtract, Kind::Delta) => {
            Value::date(i64::from(a.as_date()?) + signed(b.as_delta()?.div_euclid(DAY))?)
        }
        (Kind::Time, Subtract, Kind::Time) => {
            let (a, b) = (a.as_time()?.instant(), b.as_time()?.instant());
            (a.0 == b.0).then(|| Value::delta(a.1 - b.1))
        }
        (Kind::Time, Add | Subtract, Kind::Delta) => {
            let Time { day, micros, offset } = a.as_time()?;
            Time::new(day.into(), micros.checked_add(signed(b.as_delta()?)?)?, offset)
                .map(Time::value)
        }
        (Kind::Delta, Add | Subtract, Kind::Delta) => {
            a.as_delta()?.checked_add(signed(b.as_delta()?)?).map(Value::delta)
        }
        (Kind::Delta, Multiply, Kind::Int) => {
            a.as_delta()?.checked_mul(b.as_small()?).map(Value::delta)
        }
        (Kind::Int, Multiply, Kind::Delta) => binary(b, a, operator),
        (Kind::Delta, FloorDivide, Kind::Delta) => {
            Some(Value::big(divide_wholes(a.as_delta()?.into(), b.as_delta()?.into())?.0))
        }
        (Kind::Delta, Divide, Kind::Delta) => {
            let [a, b] = [a, b].map(|it| it.as_delta().filter(|it| (-EXACT..=EXACT).contains(it)));
            Some(Value::float(a? as f64 / b.filter(|&it| it != 0)? as f64))
        }
        _ => None,
    }
}

fn iso_time([value, between, finest]: [Value; 3]) -> Option<Value> {
    let between = between.given().map_or(Some('T'), Value::as_char)?;
    let finest = finest.given().map_or(Some("auto"), Value::as_text)?;
    value.is(Kind::Time).then(|| text::build(|out| write_iso(out, value, between, finest)))?
}

/// As `isoformat`, with `between` the date and the time, and `finest` for its `timespec`.
pub fn write_iso(out: &mut Writer, value: Value, between: char, finest: &str) -> Option<()> {
    write_formatted(out, value, "%Y-%m-%d")?;
    let Some(time) = value.as_time() else { return Some(()) };
    out.push_char(between);
    let clock = match (finest, time.micros % SECOND) {
        ("minutes", _) => "%H:%M",
        ("seconds", _) | ("auto", 0) => "%H:%M:%S",
        ("microseconds" | "auto", _) => "%H:%M:%S.%f",
        _ => return None,
    };
    write_formatted(out, value, clock)?;
    if let Some(offset) = time.offset {
        let minutes = u64::from(offset.unsigned_abs() / 60);
        out.push_char(if offset < 0 { '-' } else { '+' });
        out.push_number(minutes / 60, 2);
        out.push_char(':');
        out.push_number(minutes % 60, 2);
    }
    Some(())
}

/// As `strftime`, for the usual directives. The sandbox has no locale but C's.
pub fn write_formatted(out: &mut Writer, value: Value, format: &str) -> Option<()> {
    let (day, time) = (day_in(value)?, wall_clock(value));
    let (date, [hour, minute, second]) = (calendar(day), time.map_or([0; 3], Time::clock));
    let mut format = format.bytes();
    while let Some(byte) = format.next() {
        if byte != b'%' {
            out.push_char(matches!(byte, b' '..=b'~').then_some(byte.into())?);
            continue;
        }
        let (number, width) = match format.next()? {
            b'Y' if date.year() >= 1000 => (date.year() as u32, 4),
            b'y' => (date.year() as u32 % 100, 2),
            b'm' => (date.month(), 2),
            b'd' => (date.day(), 2),
            b'V' => (date.iso_week().week(), 2),
            b'u' => (weekday(day) as u32 + 1, 1),
            b'I' => ((u32::from(hour) + 11) % 12 + 1, 2),
            b'j' => (date.ordinal(), 3),
            b'H' => (hour.into(), 2),
            b'M' => (minute.into(), 2),
            b'S' => (second.into(), 2),
            b'f' => (time.map_or(0, |it| it.micros % SECOND) as u32, 6),
            letter @ (b'a' | b'A' | b'b' | b'B') => {
                let name = if letter | 32 == b'a' {
                    WEEKDAYS[weekday(day)]
                } else {
                    MONTHS[date.month0() as usize]
                };
                out.push(if letter.is_ascii_lowercase() { &name[..3] } else { name });
                continue;
            }
            _ => return None,
        };
        out.push_number(number.into(), width);
    }
    Some(())
}
