//! `datetime.strptime` for numbers of full width, short names of months, and offsets.
//!
//! Python makes a regular expression of the format. What is read here is the first way in which
//! that tries to match, so wherever this succeeds, Python gives the same.

use super::dates::MONTHS;
use crate::values::time::{Time, day_of};

/// `None` if the text is no valid time, or if Python might read it in another way.
pub fn parse(text: &str, format: &str) -> Option<Time> {
    let [year, month, day, clock @ .., offset] = fields(text.as_bytes(), format.as_bytes())?;
    // Python warns of a day without a year.
    let year = year.or(day.is_none().then_some(1900))?;
    let [month, day] = [month, day].map(|part| part.unwrap_or(1).into());
    let clock = clock.map(|part| part.unwrap_or(0).into());
    Time::of_clock(day_of(year.into(), month, day)?, clock, offset)
}

/// As `datetime.fromisoformat`, for a date with dashes and a time to the second or finer.
pub fn parse_iso(text: &str) -> Option<Time> {
    let Some((date, rest)) = text.split_at_checked(10).filter(|it| !it.1.is_empty()) else {
        return parse(text, "%Y-%m-%d");
    };
    let clock = rest.strip_prefix(['T', ' '])?;
    let has_zone = clock.bytes().any(|it| matches!(it, b'Z' | b'+' | b'-'));
    let formats = [["%H:%M:%S", "%H:%M:%S%z"], ["%H:%M:%S.%f", "%H:%M:%S.%f%z"]];
    let has_fraction = clock.as_bytes().get(8) == Some(&b'.');
    let time = parse(clock, formats[usize::from(has_fraction)][usize::from(has_zone)])?;
    Some(Time { day: parse(date, "%Y-%m-%d")?.day, ..time })
}

fn fields(mut text: &[u8], mut format: &[u8]) -> Option<[Option<i32>; 8]> {
    let (mut all, text) = ([None; 8], &mut text);
    let [year, month, day, hour, minute, second, micros, zone] = &mut all;
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            *text = text.strip_prefix(&[byte]).filter(|_| matches!(byte, b' '..=b'~'))?;
            continue;
        }
        let (field, value) = match format.split_off_first()? {
            b'Y' => (&mut *year, digits(text, 4)?),
            b'y' => (&mut *year, (digits(text, 2)? + 31) % 100 + 1969),
            b'm' => (&mut *month, digits(text, 2)?),
            b'b' => (&mut *month, month_by_name(text)?),
            b'd' => (&mut *day, digits(text, 2)?),
            b'H' => (&mut *hour, digits(text, 2)?),
            b'M' => (&mut *minute, digits(text, 2)?),
            b'S' => (&mut *second, digits(text, 2)?),
            b'f' => (&mut *micros, fraction(text)?),
            // Digits after it could be its seconds.
            b'z' if format.is_empty() => (&mut *zone, offset(text)?),
            _ => return None,
        };
        if field.replace(value).is_some() {
            return None;
        }
    }
    text.is_empty().then_some(all)
}

fn digits(text: &mut &[u8], count: usize) -> Option<i32> {
    text.split_off(..count)?.iter().try_fold(0, |number, byte| {
        byte.is_ascii_digit().then(|| 10 * number + i32::from(byte - b'0'))
    })
}

fn month_by_name(text: &mut &[u8]) -> Option<i32> {
    let name = text.split_off(..3)?;
    MONTHS
        .iter()
        .position(|it| it.as_bytes()[..3].eq_ignore_ascii_case(name))
        .map(|place| place as i32 + 1)
}

fn fraction(text: &mut &[u8]) -> Option<i32> {
    let count = text.iter().take(6).take_while(|byte| byte.is_ascii_digit()).count();
    digits(text, count).filter(|_| count > 0).map(|it| it * 10i32.pow(6 - count as u32))
}

fn offset(text: &mut &[u8]) -> Option<i32> {
    let sign = match text.split_off_first()? {
        b'Z' => return Some(0),
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let hours = digits(text, 2).filter(|&hours| hours < 24)?;
    *text = text.strip_prefix(b":").unwrap_or(text);
    let minutes = digits(text, 2).filter(|&minutes| minutes < 60)?;
    Some(sign * 60 * (60 * hours + minutes))
}
