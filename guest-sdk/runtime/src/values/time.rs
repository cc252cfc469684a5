//! Dates, times without a zone or at a fixed offset, and `timedelta`s.

use super::{Kind, Value, heap};
use crate::python;
use mr_guest::chrono::NaiveDate;

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
/// As `toordinal` has them.
pub const UNIX_DAY: i64 = 719_163;
const LAST_DAY: i64 = 3_652_059;
/// The days from 1 March to 31 December. A year that begins in March has its leap day last.
const FROM_MARCH: u32 = 305;

#[derive(Clone, Copy)]
pub struct Time {
    /// Its day, as `toordinal` has it, and the microseconds into that.
    pub day: i32,
    pub micros: i64,
    /// In seconds east of UTC.
    pub offset: Option<i32>,
}

/// The day of a date that Python can hold.
#[inline(always)]
pub fn day_of(year: i64, month: i64, day: i64) -> Option<i32> {
    ((1..=9999).contains(&year) && (1..=12).contains(&month) && (1..=31).contains(&day))
        .then_some(())?;
    let is_early = u32::from(month < 3);
    let (years, months) = (year as u32 - is_early, month as u32 + 12 * is_early);
    let before = 1461 * years / 4 - years / 100 + years / 400 + (979 * months - 2919) / 32;
    let ordinal = (before + day as u32 - 1 - FROM_MARCH) as i32;
    (day <= 28 || i64::from(date_of(ordinal).2) == day).then_some(ordinal)
}

#[inline(always)]
pub fn calendar(day: i32) -> NaiveDate {
    NaiveDate::from_num_days_from_ce_opt(day).expect("a day of the years 1 to 9999")
}

/// The year, the month and the day of the month. This and [`day_of`] follow Neri and Schneider's
/// calendar arithmetic, which needs no call and no table.
#[inline(always)]
pub fn date_of(day: i32) -> (i32, u8, u8) {
    let quarters = 4 * (day as u32 + FROM_MARCH) + 3;
    let in_century = (quarters % 146_097) | 3;
    let (years, in_year) = (100 * (quarters / 146_097) + in_century / 1461, in_century % 1461 / 4);
    let (months, is_early) = (2141 * in_year + 197_913, u32::from(in_year > FROM_MARCH));
    let (month, day) = ((months >> 16) - 12 * is_early, (months & 0xffff) / 2141 + 1);
    ((years + is_early) as i32, month as u8, day as u8)
}

impl Time {
    /// `None` outside the years 1 to 9999. `micros` may be of any size.
    #[inline(always)]
    pub fn new(day: i64, micros: i64, offset: Option<i32>) -> Option<Time> {
        let day =
            day.checked_add(micros.div_euclid(DAY)).filter(|it| (1..=LAST_DAY).contains(it))?;
        Some(Time { day: day as i32, micros: micros.rem_euclid(DAY), offset })
    }

    /// `None` unless each part is within its range. The last is microseconds.
    pub fn of_clock(day: i32, clock: [i64; 4], offset: Option<i32>) -> Option<Time> {
        let micros = clock
            .into_iter()
            .zip([24, 60, 60, SECOND])
            .try_fold(0, |all, (part, of)| (0..of).contains(&part).then(|| all * of + part))?;
        Some(Time { day, micros, offset })
    }

    pub fn clock(self) -> [u8; 3] {
        let seconds = (self.micros / SECOND) as u32;
        [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|part| part as u8)
    }

    /// Whether it has a zone, and its place among those that are alike in that.
    #[inline(always)]
    pub fn instant(self) -> (bool, i64) {
        let offset = i64::from(self.offset.unwrap_or(0)) * SECOND;
        (self.offset.is_some(), i64::from(self.day) * DAY + self.micros - offset)
    }

    pub fn of_parts(time: python::Time) -> Option<Time> {
        let python::Time { date: (year, month, day), clock: [hour, minute, second], .. } = time;
        let clock = [hour.into(), minute.into(), second.into(), time.micros.into()];
        Time::of_clock(day_of(year.into(), month.into(), day.into())?, clock, time.utc.then_some(0))
    }

    /// `None` at any offset but 0.
    pub fn parts(self) -> Option<python::Time> {
        let (utc, micros) = (self.offset.is_some(), (self.micros % SECOND) as u32);
        let parts = || python::Time { date: date_of(self.day), clock: self.clock(), micros, utc };
        (self.offset.unwrap_or(0) == 0).then(parts)
    }

    #[inline(always)]
    pub fn value(self) -> Value {
        heap::plain(Kind::Time, self)
    }
}

impl Value {
    /// `None` outside the years 1 to 9999.
    #[inline(always)]
    pub fn date(day: i64) -> Option<Value> {
        (1..=LAST_DAY).contains(&day).then(|| Value::new(Kind::Date, day as u32))
    }

    #[inline(always)]
    pub fn as_date(self) -> Option<i32> {
        self.is(Kind::Date).then(|| self.low() as i32)
    }

    #[inline(always)]
    pub fn as_time(self) -> Option<Time> {
        self.plain(Kind::Time)
    }

    #[inline(always)]
    pub fn delta(micros: i64) -> Value {
        heap::plain(Kind::Delta, micros)
    }

    /// In microseconds.
    #[inline(always)]
    pub fn as_delta(self) -> Option<i64> {
        self.plain(Kind::Delta)
    }
}
