//! Reads values from text, as a cast does.

use super::time::Zone;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

pub fn float(text: &str) -> Option<f64> {
    let number = text.parse::<f64>().ok()?;
    // Rust reads 1e999 as infinity.
    (number.is_finite() || !text.bytes().any(|byte| byte.is_ascii_digit())).then_some(number)
}

/// The date and time as they are written, and what follows them.
pub fn moment(text: &str) -> Option<(NaiveDateTime, Option<Zone>)> {
    if text.eq_ignore_ascii_case("epoch") {
        return Some((NaiveDateTime::default(), None));
    }
    let (date, rest) = date(text)?;
    let rest = rest.trim_start_matches([' ', 'T', 't']);
    let (time, rest) = if rest.is_empty() { (NaiveTime::MIN, rest) } else { time(rest)? };
    let zone = match rest.trim() {
        "" => None,
        zone if zone.starts_with(['+', '-']) => Some(Zone::East(offset(zone)?)),
        zone => Some(Zone::named(zone).ok()?),
    };
    Some((date.and_time(time), zone))
}

/// In UTC, which is also the zone of text that names none.
pub fn instant(text: &str) -> Option<NaiveDateTime> {
    match moment(text)? {
        (local, Some(zone)) => zone.to_utc(local).ok(),
        (utc, None) => Some(utc),
    }
}

/// Of a time, or of a whole timestamp.
pub fn time_of_day(text: &str) -> Option<NaiveDateTime> {
    match time(text) {
        Some((time, "")) => Some(NaiveDate::default().and_time(time)),
        _ if text.contains(':') => Some(moment(text)?.0),
        _ => None,
    }
}

/// Only spellings that leave no doubt about which number is the month.
fn date(text: &str) -> Option<(NaiveDate, &str)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let formats: &[&str] = match digits {
        4 => &["%Y-%m-%d", "%Y/%m/%d"],
        8 => &["%Y%m%d"],
        0 => &["%B %d, %Y", "%B %d %Y"],
        _ => &["%d %B %Y", "%d-%B-%Y"],
    };
    let read = |format: &&str| NaiveDate::parse_and_remainder(text, format).ok();
    formats
        .iter()
        .find_map(read)
        .filter(|(date, _)| digits >= 4 || chrono::Datelike::year(date) >= 100)
}

fn time(text: &str) -> Option<(NaiveTime, &str)> {
    let formats = ["%H:%M:%S%.f", "%H:%M"];
    let (time, rest) = formats.iter().find_map(|f| NaiveTime::parse_and_remainder(text, f).ok())?;
    let (half, after) = rest.trim_start().split_at_checked(2).unwrap_or_default();
    let shift = match (half.to_ascii_lowercase().as_str(), chrono::Timelike::hour(&time)) {
        _ if after.starts_with(char::is_alphabetic) => return Some((time, rest)),
        ("am", 12) => -12,
        ("pm", 1..12) => 12,
        ("am", 0..12) | ("pm", 12) => 0,
        _ => return Some((time, rest)),
    };
    Some((time + TimeDelta::hours(shift), after))
}

/// The seconds in `+02`, `-0530` or `+05:30`.
pub fn offset(text: &str) -> Option<i64> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    let seconds = i64::from(hours) * 3600 + i64::from(minutes) * 60;
    (hours < 24 && minutes < 60).then_some(if text.starts_with('-') { -seconds } else { seconds })
}

/// The elements of `{a,"b c",NULL}`.
pub fn list(text: &str) -> Option<Vec<Option<String>>> {
    let mut rest = text.strip_prefix('{')?.strip_suffix('}')?.trim();
    let mut elements = Vec::new();
    while !rest.is_empty() {
        if let Some(quoted) = rest.strip_prefix('"') {
            let (mut element, mut letters) = (String::new(), quoted.chars());
            loop {
                match letters.next()? {
                    '"' => break,
                    '\\' => element.push(letters.next()?),
                    letter => element.push(letter),
                }
            }
            elements.push(Some(element));
            rest = letters.as_str().trim_start();
        } else {
            let (element, after) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
            if element.contains(['{', '}', '"']) {
                return None;
            }
            let element = element.trim();
            elements.push((!element.eq_ignore_ascii_case("null")).then(|| element.to_owned()));
            rest = after;
        }
        if !rest.is_empty() {
            rest = rest.strip_prefix(',')?.trim_start();
        }
    }
    Some(elements)
}
