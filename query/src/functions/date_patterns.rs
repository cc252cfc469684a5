//! `to_char`, `to_date` and `to_timestamp`, with patterns such as `YYYY-MM-DD HH24:MI`.

use super::Type::*;
use super::interval::{HOUR, MINUTE, SECOND};
use super::rows::{Cell, Row};
use super::{Function, parse, print, row, text};
use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike, Weekday};
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use std::cell::RefCell;
use std::fmt::Write;
use std::rc::Rc;

pub const FUNCTIONS: &[Function] = &[
    row("to_char", &[Moment, Text], Text, |row| {
        let moment = row.moment(0)?;
        write(row.text(1), &|code| moment_field(code, moment))
    }),
    row("to_char", &[Interval, Text], Text, |row| {
        write(row.text(1), &|code| interval_field(code, row.interval(0)))
    }),
    row("to_date", &[Text, Text], Date, read),
    row("to_timestamp", &[Text, Text], Instant, read),
];

/// Each code, and its width. A code comes before those that it starts with.
const CODES: &[(&str, usize)] = &[
    ("YYYY", 4),
    ("YYY", 3),
    ("YY", 2),
    ("Y", 1),
    ("IYYY", 4),
    ("IW", 2),
    ("ID", 1),
    ("MONTH", 9),
    ("MON", 3),
    ("MM", 2),
    ("MI", 2),
    ("MS", 3),
    ("DAY", 9),
    ("DY", 3),
    ("DDD", 3),
    ("DD", 2),
    ("D", 1),
    ("HH24", 2),
    ("HH12", 2),
    ("HH", 2),
    ("SSSSS", 1),
    ("SSSS", 1),
    ("SS", 2),
    ("US", 6),
    ("FF1", 1),
    ("FF2", 2),
    ("FF3", 3),
    ("FF4", 4),
    ("FF5", 5),
    ("FF6", 6),
    ("AM", 2),
    ("PM", 2),
    ("A.M.", 4),
    ("P.M.", 4),
    ("WW", 2),
    ("W", 1),
    ("Q", 1),
    ("CC", 2),
    ("J", 1),
    ("TZH", 3),
    ("TZM", 2),
    ("TZ", 3),
    ("OF", 3),
    ("RM", 4),
    ("AD", 2),
    ("BC", 2),
];
const MONTHS: [&str; 12] = [
    "JANUARY",
    "FEBRUARY",
    "MARCH",
    "APRIL",
    "MAY",
    "JUNE",
    "JULY",
    "AUGUST",
    "SEPTEMBER",
    "OCTOBER",
    "NOVEMBER",
    "DECEMBER",
];
const ROMAN_MONTHS: [&str; 12] =
    ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];
const DAYS: [&str; 7] =
    ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"];

enum Piece {
    Letter(char),
    Code {
        code: &'static str,
        /// Zero after `FM`.
        width: usize,
        case: Case,
        /// From `TH` or `th`.
        ordinal: Option<Case>,
    },
}

#[derive(Clone, Copy)]
enum Case {
    Upper,
    Lower,
    Capitalised,
}

impl Case {
    /// How `text` spells `code`, if it starts with it.
    fn of(text: &str, code: &str) -> Option<Case> {
        let start = text.get(..code.len()).filter(|start| start.eq_ignore_ascii_case(code))?;
        let is_name = matches!(code, "MONTH" | "MON" | "DAY" | "DY");
        [Case::Upper, Case::Lower]
            .into_iter()
            .chain(is_name.then_some(Case::Capitalised))
            .find(|case| case.spell(code) == start)
    }

    fn spell(self, upper: &str) -> String {
        match self {
            Case::Upper => upper.to_owned(),
            Case::Lower => upper.to_ascii_lowercase(),
            Case::Capitalised => text::capitalised(upper),
        }
    }
}

fn pieces(pattern: &str) -> Result<Rc<[Piece]>> {
    thread_local!(static LAST: RefCell<(String, Rc<[Piece]>)> = RefCell::default());
    LAST.with_borrow_mut(|last| {
        if last.0 != pattern {
            *last = (pattern.to_owned(), split(pattern)?.into());
        }
        Ok(last.1.clone())
    })
}

fn split(pattern: &str) -> Result<Vec<Piece>> {
    if ["%Y", "%m", "%d", "%H"].iter().any(|code| pattern.contains(code)) {
        return exec_err!(
            "{} is a pattern for strftime; write one such as 'YYYY-MM-DD HH24:MI:SS'",
            print::excerpt(pattern)
        );
    }
    let (mut pieces, mut rest, mut padded) = (Vec::new(), pattern, true);
    while let Some(letter) = rest.chars().next() {
        if let Some(prefix) =
            ["FM", "TM", "FX"].into_iter().find(|prefix| Case::of(rest, prefix).is_some())
        {
            (padded, rest) = (prefix == "FX", &rest[2..]);
        } else if let Some((code, width, case)) =
            CODES.iter().find_map(|(code, width)| Some((*code, *width, Case::of(rest, code)?)))
        {
            rest = &rest[code.len()..];
            let ordinal = Case::of(rest, "TH");
            rest = &rest[if ordinal.is_some() { 2 } else { 0 }..];
            pieces.push(Piece::Code { code, width: if padded { width } else { 0 }, case, ordinal });
            padded = true;
        } else if letter == '"' {
            let (quoted, after) = rest[1..].split_once('"').unwrap_or((&rest[1..], ""));
            pieces.extend(quoted.chars().map(Piece::Letter));
            rest = after;
        } else {
            pieces.push(Piece::Letter(letter));
            rest = &rest[letter.len_utf8()..];
        }
    }
    Ok(pieces)
}

enum Field {
    Number(i64),
    Name(&'static str),
}

fn write(pattern: &str, field: &dyn Fn(&str) -> Option<Field>) -> Result<Cell<'static>> {
    let mut text = String::new();
    for piece in pieces(pattern)?.iter() {
        match *piece {
            Piece::Letter(letter) => text.push(letter),
            Piece::Code { code, width, case, ordinal } => match field(code) {
                Some(Field::Name(name)) => write!(text, "{:width$}", case.spell(name))?,
                Some(Field::Number(number)) => {
                    let width = width + usize::from(number < 0);
                    write!(text, "{number:0width$}")?;
                    text.extend(ordinal.map(|case| case.spell(ordinal_suffix(number))));
                }
                None => return exec_err!("the pattern {code} does not apply to an interval"),
            },
        }
    }
    Ok(Cell::text(text))
}

fn ordinal_suffix(number: i64) -> &'static str {
    match (number % 100, number % 10) {
        (11..=13, _) => "TH",
        (_, 1) => "ST",
        (_, 2) => "ND",
        (_, 3) => "RD",
        _ => "TH",
    }
}

/// For the codes of a part of a second: how many digits they have.
fn fraction_digits(code: &str) -> Option<u32> {
    match code {
        "MS" => Some(3),
        "US" => Some(6),
        _ => code.strip_prefix("FF")?.parse().ok(),
    }
}

fn clock_field(code: &str, nanos: i64) -> Option<Field> {
    let is_morning = nanos / HOUR % 24 < 12;
    Some(Field::Number(match code {
        "HH24" => nanos / HOUR,
        "HH12" | "HH" => (nanos / HOUR + 11) % 12 + 1,
        "MI" => nanos % HOUR / MINUTE,
        "SS" => nanos % MINUTE / SECOND,
        "SSSS" | "SSSSS" => nanos / SECOND,
        "AM" | "PM" => return Some(Field::Name(if is_morning { "AM" } else { "PM" })),
        "A.M." | "P.M." => return Some(Field::Name(if is_morning { "A.M." } else { "P.M." })),
        _ => nanos % SECOND / 10_i64.pow(9 - fraction_digits(code)?),
    }))
}

fn moment_field(code: &str, moment: NaiveDateTime) -> Option<Field> {
    let name = |name| Some(Field::Name(name));
    let (month, weekday) = (moment.month0() as usize, moment.weekday());
    Some(Field::Number(match code {
        "YYYY" => moment.year().into(),
        "YYY" | "YY" | "Y" => (moment.year() % 10_i32.pow(code.len() as u32)).into(),
        "IYYY" => moment.iso_week().year().into(),
        "IW" => moment.iso_week().week().into(),
        "ID" => weekday.number_from_monday().into(),
        "MM" => moment.month().into(),
        "DDD" => moment.ordinal().into(),
        "DD" => moment.day().into(),
        "D" => weekday.number_from_sunday().into(),
        "WW" => moment.ordinal().div_ceil(7).into(),
        "W" => moment.day().div_ceil(7).into(),
        "Q" => moment.month().div_ceil(3).into(),
        "CC" => ((moment.year() + 99) / 100).into(),
        "J" => i64::from(moment.num_days_from_ce()) + 1_721_425,
        "TZM" => 0,
        "MONTH" => return name(MONTHS[month]),
        "MON" => return name(&MONTHS[month][..3]),
        "RM" => return name(ROMAN_MONTHS[month]),
        "DAY" => return name(DAYS[weekday.num_days_from_monday() as usize]),
        "DY" => return name(&DAYS[weekday.num_days_from_monday() as usize][..3]),
        "TZ" => return name("UTC"),
        "TZH" | "OF" => return name("+00"),
        "AD" | "BC" => return name(if moment.year() > 0 { "AD" } else { "BC" }),
        _ => {
            let seconds = i64::from(moment.num_seconds_from_midnight());
            return clock_field(code, seconds * SECOND + i64::from(moment.nanosecond()));
        }
    }))
}

fn interval_field(code: &str, interval: super::interval::Interval) -> Option<Field> {
    Some(Field::Number(match code {
        "YYYY" | "YYY" | "YY" | "Y" => (interval.months / 12).into(),
        "MM" => (interval.months % 12).into(),
        "DD" => interval.days.into(),
        _ => return clock_field(code, interval.nanoseconds),
    }))
}

/// What has been read so far.
#[derive(Default)]
struct Parts {
    year: Option<u32>,
    month: Option<u32>,
    day: Option<u32>,
    day_of_year: Option<u32>,
    iso_week: Option<u32>,
    iso_day: Option<u32>,
    hour: u32,
    minute: u32,
    second: u32,
    nanos: u32,
    is_afternoon: Option<bool>,
    seconds_east: i64,
}

fn read(row: &Row) -> Result<Cell<'static>> {
    let (text, pattern) = (row.text(0), row.text(1));
    let moment = Parts::read(text, &pieces(pattern)?).and_then(Parts::moment);
    moment.map(Cell::Moment).ok_or_else(|| {
        exec_datafusion_err!(
            "{} is no date or time in the pattern {}",
            print::excerpt(text),
            print::excerpt(pattern)
        )
    })
}

/// Takes one of `names`, or its first `length` letters, from the start of `rest`.
fn take_name(rest: &mut &str, names: &[&str], length: usize) -> Option<u32> {
    let (index, name) = names.iter().map(|name| &name[..length.min(name.len())]).enumerate().find(
        |(_, name)| rest.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name)),
    )?;
    *rest = &rest[name.len()..];
    Some(index as u32)
}

impl Parts {
    fn read(mut rest: &str, pieces: &[Piece]) -> Option<Parts> {
        let mut parts = Parts::default();
        for (index, piece) in pieces.iter().enumerate() {
            let next = pieces.get(index + 1);
            match *piece {
                _ if rest.is_empty() => break,
                Piece::Letter(letter) => {
                    let is_sign = matches!(next, Some(Piece::Code { code: "TZH" | "OF", .. }))
                        && rest.starts_with(['+', '-']);
                    let skips = |found: char| {
                        !is_sign && (letter.is_alphanumeric() || !found.is_alphanumeric())
                    };
                    rest = rest.strip_prefix(skips).unwrap_or(rest);
                }
                Piece::Code { code, width, ordinal, .. } => {
                    rest = rest.trim_start();
                    // With no separator after it, a number ends at its width.
                    let is_cut = matches!(next, Some(Piece::Code { .. })) && width > 0;
                    parts.take(&mut rest, code, if is_cut { width } else { 9 })?;
                    if ordinal.is_some() {
                        rest = rest.get(2..)?;
                    }
                }
            }
        }
        Some(parts)
    }

    fn take(&mut self, rest: &mut &str, code: &str, most_digits: usize) -> Option<()> {
        match code {
            "MONTH" => self.month = Some(take_name(rest, &MONTHS, 9)? + 1),
            "MON" => self.month = Some(take_name(rest, &MONTHS, 3)? + 1),
            "DAY" => _ = take_name(rest, &DAYS, 9)?,
            "DY" => _ = take_name(rest, &DAYS, 3)?,
            "AM" | "PM" => self.is_afternoon = Some(take_name(rest, &["AM", "PM"], 2)? == 1),
            "A.M." | "P.M." => {
                self.is_afternoon = Some(take_name(rest, &["A.M.", "P.M."], 4)? == 1)
            }
            "TZH" | "OF" => {
                let end =
                    rest.find(|letter: char| !letter.is_ascii_digit() && !"+-:".contains(letter));
                let (offset, after) = rest.split_at(end.unwrap_or(rest.len()));
                (self.seconds_east, *rest) = (parse::offset(offset)?, after);
            }
            _ => {
                let length = rest.bytes().take(most_digits).take_while(u8::is_ascii_digit).count();
                let (digits, after) = rest.split_at(length);
                *rest = after;
                self.set(code, digits.parse().ok()?, length as u32)?;
            }
        }
        Some(())
    }

    fn set(&mut self, code: &str, number: u32, digits: u32) -> Option<()> {
        match code {
            "YY" if digits <= 2 => self.year = Some(number + if number < 70 { 2000 } else { 1900 }),
            "YYYY" | "YY" | "IYYY" => self.year = Some(number),
            "MM" => self.month = Some(number),
            "DD" => self.day = Some(number),
            "DDD" => self.day_of_year = Some(number),
            "WW" => self.day_of_year = Some(number.checked_sub(1)?.checked_mul(7)?.checked_add(1)?),
            "IW" => self.iso_week = Some(number),
            "ID" => self.iso_day = Some(number),
            "HH24" => self.hour = number,
            "HH12" | "HH" if (1..=12).contains(&number) => {
                (self.hour, self.is_afternoon) = (number, self.is_afternoon.or(Some(false)));
            }
            "MI" => self.minute = number,
            "SS" => self.second = number,
            "D" | "Q" => {}
            _ => self.nanos = fraction_digits(code).map(|_| number * 10_u32.pow(9 - digits))?,
        }
        Some(())
    }

    fn moment(self) -> Option<NaiveDateTime> {
        let year = self.year.unwrap_or(0).try_into().ok()?;
        let date = match (self.iso_week, self.day_of_year) {
            (Some(week), _) => {
                let day = u8::try_from(self.iso_day.unwrap_or(1).checked_sub(1)?).ok()?;
                NaiveDate::from_isoywd_opt(year, week, Weekday::try_from(day).ok()?)
            }
            (_, Some(day)) => NaiveDate::from_yo_opt(year, day),
            _ => NaiveDate::from_ymd_opt(year, self.month.unwrap_or(1), self.day.unwrap_or(1)),
        };
        let hour = match self.is_afternoon {
            Some(is_afternoon) if self.hour <= 12 => {
                self.hour % 12 + if is_afternoon { 12 } else { 0 }
            }
            _ => self.hour,
        };
        let time = NaiveTime::from_hms_nano_opt(hour, self.minute, self.second, self.nanos)?;
        date?.and_time(time).checked_sub_signed(TimeDelta::seconds(self.seconds_east))
    }
}
