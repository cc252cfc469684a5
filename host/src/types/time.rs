//! Dates and timestamps in text.

use super::number::split_digits;
use super::words::is_among;
use crate::job::DateOrder;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub const ORDERS: [DateOrder; 3] = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];

/// As in POSIX, a year of two digits is one of the hundred from this on.
const FIRST_SHORT_YEAR: u32 = 1969;

/// A date, and perhaps a time, as a cell has it.
#[derive(Clone, Copy)]
pub struct Written {
    pub day: Day,
    pub time: Option<NaiveTime>,
    /// East of UTC.
    pub offset: Option<TimeDelta>,
    /// It is written as RFC 3339 or SQL has it.
    pub is_iso: bool,
    /// It is a date only where one is expected: `12345-6-7` is likelier a code, and a leap second
    /// would become the next.
    is_odd: bool,
}

#[derive(Clone, Copy)]
pub enum Day {
    Known(NaiveDate),
    /// Three numbers, whose meaning depends on their order. With `has_century`, the last is the year.
    Open {
        numbers: [u32; 3],
        has_century: bool,
        has_dots: bool,
    },
    /// With a month's name, and a year of two digits.
    InSomeCentury(NaiveDate),
}

/// A date as RFC 3339 has it, which is read by position.
#[inline(always)]
pub fn iso_date(text: &[u8]) -> Option<NaiveDate> {
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = text else { return None };
    let digits = [a, b, c, d, e, f, g, h].map(|byte| u32::from(byte.wrapping_sub(b'0')));
    let [a, b, c, d, e, f, g, h] = digits;
    digits.iter().fold(true, |all, &digit| all & (digit < 10)).then_some(())?;
    NaiveDate::from_ymd_opt((1000 * a + 100 * b + 10 * c + d) as i32, 10 * e + f, 10 * g + h)
}

/// The same for a timestamp with seconds, which has a `Z` if it is in `utc`.
#[inline(always)]
pub fn iso_timestamp(text: &[u8], utc: bool) -> Option<NaiveDateTime> {
    let (date, time) = if utc { text.strip_suffix(b"Z")? } else { text }.split_at_checked(10)?;
    let &[b'T' | b' ', a, b, b':', c, d, b':', e, f, ref fraction @ ..] = time else { return None };
    let number = |digits: &[u8]| {
        let push = |value: u32, digit: &u8| {
            digit.is_ascii_digit().then(|| 10 * value + u32::from(digit - b'0'))
        };
        digits.iter().try_fold(0, push)
    };
    let nanos = match fraction {
        [] => 0,
        [b'.', digits @ ..] if (1..=9).contains(&digits.len()) => {
            number(digits)? * 10u32.pow(9 - digits.len() as u32)
        }
        _ => return None,
    };
    iso_date(date)?.and_hms_nano_opt(number(&[a, b])?, number(&[c, d])?, number(&[e, f])?, nanos)
}

/// The moment in UTC, for text that has just one meaning. A date is its midnight, and a time without
/// an offset counts as UTC. Databases write `infinity` and `-infinity` for "never" and "always".
pub fn instant(text: &[u8]) -> Option<NaiveDateTime> {
    match text {
        b"infinity" => Some(NaiveDateTime::MAX),
        b"-infinity" => Some(NaiveDateTime::MIN),
        _ => Written::parse(text.trim_ascii())?.in_utc(None),
    }
}

/// The year of a date or a timestamp, as it is written. One of two digits needs the `order`.
pub fn year(text: &[u8], order: Option<DateOrder>) -> Option<i32> {
    let written = Written::parse(text)?;
    let date = match written.day {
        Day::Open { has_century: true, .. } => ORDERS.iter().find_map(|&it| written.date(Some(it))),
        _ => written.date(order),
    };
    date.map(|date| chrono::Datelike::year(&date))
}

pub fn time_of_day(text: &[u8]) -> Option<NaiveTime> {
    let mut rest = Rest(text);
    rest.clock().filter(|_| rest.0.is_empty()).map(|(time, _)| time)
}

/// Whether `text` is a date that does not sort as text, such as `9/30/2025`, and `other` one that does.
#[inline]
pub fn is_other_date(text: &[u8], other: &[u8]) -> bool {
    let is_iso = |text: &[u8]| text.get(..10).and_then(iso_date).is_some();
    text.get(4) != Some(&b'-')
        && is_iso(other)
        && Written::parse(text).is_some_and(|it| it.is_usual())
}

/// Whether `text` is a date or a time that says nothing of its offset.
pub fn lacks_zone(text: &[u8]) -> bool {
    Written::parse(text).is_some_and(|it| it.offset.is_none())
}

/// Time since 1970, in a second's `10^digits`ths, if that loses nothing.
pub fn ticks(moment: NaiveDateTime, digits: u8) -> Option<i64> {
    let moment = moment.and_utc();
    match digits {
        3 => moment.nanosecond().is_multiple_of(1_000_000).then(|| moment.timestamp_millis()),
        6 => moment.nanosecond().is_multiple_of(1_000).then(|| moment.timestamp_micros()),
        _ => moment.timestamp_nanos_opt(),
    }
}

impl Written {
    pub fn parse(text: &[u8]) -> Option<Written> {
        let mut written = match text.get(..10).and_then(iso_date) {
            Some(date) => return Written::on(Day::Known(date), true).with_time(Rest(&text[10..])),
            None => Rest(text),
        };
        let date = match text.first()? {
            b'A'..=b'Z' | b'a'..=b'z' => written.date_after_word(),
            _ => written.date_after_number(),
        };
        date?.with_time(written)
    }

    fn on(day: Day, is_iso: bool) -> Written {
        Written { day, time: None, offset: None, is_iso, is_odd: false }
    }

    fn with_time(mut self, mut rest: Rest) -> Option<Written> {
        if rest.0.is_empty() {
            return Some(self);
        }
        self.is_iso &= !rest.take(b",");
        rest.take(b"Tt ").then_some(())?;
        let (time, is_iso) = rest.clock()?;
        self.time = Some(time);
        self.is_odd |= time.nanosecond() >= 1_000_000_000;
        self.is_iso &= is_iso && matches!(rest.0, [] | [b'Z' | b'+' | b'-', ..]);
        self.offset = if rest.0.is_empty() { None } else { Some(rest.offset()?) };
        Some(self)
    }

    /// Whether it is a date even where none is expected.
    pub fn is_usual(&self) -> bool {
        !self.is_odd && ORDERS.iter().any(|&order| self.date(Some(order)).is_some())
    }

    /// Without an `order`, only a date that needs none.
    pub fn date(&self, order: Option<DateOrder>) -> Option<NaiveDate> {
        match self.day {
            Day::Known(date) => Some(date),
            Day::InSomeCentury(date) => order.map(|_| date),
            Day::Open { numbers: [a, b, c], has_century, .. } => {
                let (year, month, day) = match order? {
                    DateOrder::Dmy => (c, b, a),
                    DateOrder::Mdy => (c, a, b),
                    DateOrder::Ymd if has_century => return None,
                    DateOrder::Ymd => (a, b, c),
                };
                let year = if has_century { year as i32 } else { with_century(year) };
                NaiveDate::from_ymd_opt(year, month, day)
            }
        }
    }

    pub fn in_utc(&self, order: Option<DateOrder>) -> Option<NaiveDateTime> {
        let moment = self.date(order)?.and_time(self.time.unwrap_or(NaiveTime::MIN));
        self.offset.map_or(Some(moment), |offset| moment.checked_sub_signed(offset))
    }
}

fn with_century(year: u32) -> i32 {
    (FIRST_SHORT_YEAR + (year + 100 - FIRST_SHORT_YEAR % 100) % 100) as i32
}

/// The text that is left to read.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    /// `Sep 3, 2025`, or any date after a day of the week.
    fn date_after_word(&mut self) -> Option<Written> {
        let mut word = self.word();
        if place_among(word, &WEEKDAYS).is_some() {
            self.gap();
            if self.0.first()?.is_ascii_digit() {
                return self.date_after_number().map(|it| Written { is_iso: false, ..it });
            }
            word = self.word();
        }
        let month = place_among(word, &MONTHS)?;
        self.gap();
        let day = self.number(1, 2)?;
        self.ordinal();
        self.gap();
        self.year_after(month, day)
    }

    /// `2025/09/30`, `30.09.2025`, `9/30/25` or `3 Sep 2025`.
    fn date_after_number(&mut self) -> Option<Written> {
        let sign = if self.take(b"-") { Some(-1) } else { self.take(b"+").then_some(1) };
        let (first, first_length) = self.counted(1, 6)?;
        let separator = *self.0.first()?;
        if !self.0.get(1)?.is_ascii_digit() {
            (sign.is_none() && first_length <= 2).then_some(())?;
            self.ordinal();
            self.gap();
            let month = place_among(self.word(), &MONTHS)?;
            self.gap();
            return self.year_after(month, first);
        }
        self.take(b"-/.").then_some(())?;
        let (second, second_length) = self.counted(1, 2)?;
        self.take(&[separator]).then_some(())?;
        let (third, third_length) = self.counted(1, 4)?;
        let open = |has_century| {
            let (numbers, has_dots) = ([first, second, third], separator == b'.');
            Some(Written::on(Day::Open { numbers, has_century, has_dots }, false))
        };
        // Otherwise a version such as 1.2.10 or 2025.1.2 would be a date.
        let is_padded =
            separator == b'/' || (first_length > 1 && second_length + third_length == 4);
        match (first_length, third_length) {
            (4.., ..=2) if is_padded || separator == b'-' => {
                let year = sign.unwrap_or(1) * first as i32;
                let day = Day::Known(NaiveDate::from_ymd_opt(year, second, third)?);
                Some(Written { is_odd: !(1900..2200).contains(&year), ..Written::on(day, false) })
            }
            (..=2, 4) if sign.is_none() => open(true),
            (..=2, 2) if sign.is_none() && is_padded => open(false),
            _ => None,
        }
    }

    fn year_after(&mut self, month: u32, day: u32) -> Option<Written> {
        let day = match self.counted(2, 4)? {
            (year, 4) => Day::Known(NaiveDate::from_ymd_opt(year as i32, month, day)?),
            (year, 2) => {
                Day::InSomeCentury(NaiveDate::from_ymd_opt(with_century(year), month, day)?)
            }
            _ => return None,
        };
        Some(Written::on(day, false))
    }

    /// Also says whether it is as RFC 3339 or SQL has it.
    fn clock(&mut self) -> Option<(NaiveTime, bool)> {
        let (mut hour, hour_length) = self.counted(1, 2)?;
        let minute = self.take(b":").then(|| self.number(2, 2))??;
        let second = if self.take(b":") { self.number(2, 2)? } else { 0 };
        let (fraction, length) = if self.take(b".,") { self.counted(1, 9)? } else { (0, 9) };
        let spaced =
            self.0.strip_prefix("\u{202f}".as_bytes()).unwrap_or(self.0.trim_ascii_start());
        let half = spaced.split_at_checked(2).filter(|(word, _)| is_among(word, &["am", "pm"]));
        if let Some((word, after)) = half {
            (1..=12).contains(&hour).then_some(())?;
            (hour, self.0) = (hour % 12 + if is_among(word, &["pm"]) { 12 } else { 0 }, after);
        }
        let nanos = fraction * 10u32.pow(9 - length as u32);
        let leap = u32::from(second == 60);
        let time = NaiveTime::from_hms_nano_opt(
            hour,
            minute,
            second - leap,
            nanos + leap * 1_000_000_000,
        )?;
        Some((time, hour_length == 2 && half.is_none()))
    }

    /// Reads all that is left.
    fn offset(&mut self) -> Option<TimeDelta> {
        self.0 = self.0.trim_ascii_start();
        let word = self.word();
        if self.0.is_empty() || !(word.is_empty() || is_among(word, &["utc", "gmt"])) {
            return (self.0.is_empty() && is_among(word, &["z", "utc", "gmt"]))
                .then(TimeDelta::zero);
        }
        let sign = if self.take(b"-") { -1 } else { self.take(b"+").then_some(1)? };
        let (hours, minutes) = match self.counted(2, 4)? {
            (both, 4) => (both / 100, both % 100),
            (hours, 2) if self.take(b":") => (hours, self.number(2, 2)?),
            (hours, 2) => (hours, 0),
            _ => return None,
        };
        let is_valid = self.0.is_empty() && hours < 24 && minutes < 60;
        is_valid.then(|| TimeDelta::minutes(sign * i64::from(hours * 60 + minutes)))
    }

    /// Takes one byte, if it is one of these.
    fn take(&mut self, bytes: &[u8]) -> bool {
        self.0.first().is_some_and(|it| bytes.contains(it)) && self.0.split_off_first().is_some()
    }

    /// What stands between a month's name and a number.
    fn gap(&mut self) {
        self.take(b".,-/");
        self.0 = self.0.trim_ascii_start();
    }

    fn ordinal(&mut self) {
        if self.0.get(..2).is_some_and(|end| is_among(end, &["st", "nd", "rd", "th"])) {
            self.0 = &self.0[2..];
        }
    }

    fn word(&mut self) -> &'a [u8] {
        let length = self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        self.0.split_off(..length).unwrap_or_default()
    }

    fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        self.counted(fewest, most).map(|(number, _)| number)
    }

    /// A number of `fewest` to `most` digits, and how many it has.
    fn counted(&mut self, fewest: usize, most: usize) -> Option<(u32, usize)> {
        let digits;
        (digits, self.0) = split_digits(self.0);
        let number = || digits.iter().fold(0, |value, digit| 10 * value + u32::from(digit - b'0'));
        (fewest..=most).contains(&digits.len()).then(|| (number(), digits.len()))
    }
}

/// The place, counted from 1, of the name that `word` is, or is short for.
fn place_among(word: &[u8], names: &[&str]) -> Option<u32> {
    let is_start = |name: &str| {
        let start = name.as_bytes().get(..word.len());
        word.len() >= 3 && start.is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    (1..).zip(names).find(|(_, name)| is_start(name)).map(|(place, _)| place)
}
