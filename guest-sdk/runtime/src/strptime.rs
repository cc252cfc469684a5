//! `datetime.strptime` for numbers of full width, short names of months, and offsets.
//!
//! Python makes a regular expression of the format. What is read here is the first way in which
//! that tries to match, so wherever this succeeds, Python gives the same.

use crate::python::Object;
use pyo3::prelude::*;
use pyo3::types::{PyDateTime, PyDelta, PyTzInfo};

const MONTHS: [&[u8]; 12] = [
    b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec",
];

#[derive(Default)]
struct Fields {
    year: Option<i32>,
    month: Option<i32>,
    day: Option<i32>,
    hour: Option<i32>,
    minute: Option<i32>,
    second: Option<i32>,
    micros: Option<i32>,
    /// In seconds.
    offset: Option<i32>,
}

/// `None` if the text is no valid time, or if Python might read it in another way.
pub fn parse<'py>(py: Python<'py>, text: &str, format: &str) -> Option<Object<'py>> {
    let it = fields(text.as_bytes(), format.as_bytes())?;
    // Python warns of a day without a year.
    let year = it.year.or(it.day.is_none().then_some(1900))?;
    let zone = |seconds| PyTzInfo::fixed_offset(py, PyDelta::new(py, 0, seconds, 0, true)?);
    let zone = it.offset.map(zone).transpose().ok()?;
    let [month, day] = [it.month, it.day].map(|part| part.unwrap_or(1) as u8);
    let [hour, minute, second] = [it.hour, it.minute, it.second].map(|it| it.unwrap_or(0) as u8);
    let micros = it.micros.unwrap_or(0) as u32;
    let time = PyDateTime::new(py, year, month, day, hour, minute, second, micros, zone.as_ref());
    time.ok().map(Bound::into_any)
}

fn fields(mut text: &[u8], mut format: &[u8]) -> Option<Fields> {
    let (mut it, text) = (Fields::default(), &mut text);
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            *text = text.strip_prefix(&[byte]).filter(|_| matches!(byte, b' '..=b'~'))?;
            continue;
        }
        let (field, value) = match format.split_off_first()? {
            b'Y' => (&mut it.year, digits(text, 4)?),
            b'y' => (&mut it.year, (digits(text, 2)? + 31) % 100 + 1969),
            b'm' => (&mut it.month, digits(text, 2)?),
            b'b' => (&mut it.month, month(text)?),
            b'd' => (&mut it.day, digits(text, 2)?),
            b'H' => (&mut it.hour, digits(text, 2)?),
            b'M' => (&mut it.minute, digits(text, 2)?),
            b'S' => (&mut it.second, digits(text, 2)?),
            b'f' => (&mut it.micros, fraction(text)?),
            // Digits after it could be its seconds.
            b'z' if format.is_empty() => (&mut it.offset, offset(text)?),
            _ => return None,
        };
        if field.replace(value).is_some() {
            return None;
        }
    }
    text.is_empty().then_some(it)
}

fn digits(text: &mut &[u8], count: usize) -> Option<i32> {
    text.split_off(..count)?.iter().try_fold(0, |number, byte| {
        byte.is_ascii_digit().then(|| 10 * number + i32::from(byte - b'0'))
    })
}

fn month(text: &mut &[u8]) -> Option<i32> {
    let name = text.split_off(..3)?;
    MONTHS.iter().position(|it| it.eq_ignore_ascii_case(name)).map(|place| place as i32 + 1)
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
    let hours = digits(text, 2)?;
    *text = text.strip_prefix(b":").unwrap_or(text);
    let minutes = digits(text, 2).filter(|&minutes| minutes < 60)?;
    Some(sign * 60 * (60 * hours + minutes))
}
