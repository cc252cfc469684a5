//! The methods of Python's `str`, for a script's functions, on the terms of `python`.

use super::Type::{Bool, Float, Int, Text};
use super::python::needs_python;
use super::rows::{Cell, Row};
use super::{Function, row};
use datafusion::common::Result;
use std::borrow::Cow;
use std::num::IntErrorKind::{NegOverflow, PosOverflow};

pub const FUNCTIONS: &[Function] = &[
    row("_python_slice", &[Text, Int, Int], Text, |row| {
        let text = row.text(0);
        Ok(Cell::text(text.get(place(text, row.int(1))..place(text, row.int(2))).unwrap_or("")))
    }),
    row("_python_strip", &[Text, Text], Text, |row| {
        Ok(Cell::text(row.text(0).trim_matches(stripped(row))))
    })
    .optional(1),
    row("_python_strip_start", &[Text, Text], Text, |row| {
        Ok(Cell::text(row.text(0).trim_start_matches(stripped(row))))
    })
    .optional(1),
    row("_python_strip_end", &[Text, Text], Text, |row| {
        Ok(Cell::text(row.text(0).trim_end_matches(stripped(row))))
    })
    .optional(1),
    row("_python_lower", &[Text], Text, |row| in_case(row.text(0), str::to_lowercase)),
    row("_python_upper", &[Text], Text, |row| in_case(row.text(0), str::to_uppercase)),
    row("_python_replace", &[Text, Text, Text], Text, |row| {
        Ok(Cell::text(row.text(0).replace(row.text(1), row.text(2))))
    }),
    row("_python_before", &[Text, Text], Text, |row| Ok(Cell::text(partition(row).0))),
    row("_python_after", &[Text, Text], Text, |row| Ok(Cell::text(partition(row).1))),
    row("_python_piece", &[Text, Text, Int, Int], Text, |row| {
        let index = row.int(3) + if row.int(3) < 0 { pieces(row).count() as i64 } else { 0 };
        Ok(Cell::text_or_null(usize::try_from(index).ok().and_then(|it| pieces(row).nth(it))))
    }),
    row("_python_count_pieces", &[Text, Text, Int], Int, |row| {
        Ok(Cell::Int(pieces(row).count() as i64))
    }),
    row("_python_is_digit", &[Text], Bool, |row| match row.text(0) {
        text if !text.is_ascii() && text.chars().all(char::is_numeric) => Err(needs_python()),
        text => Ok(Cell::Bool(!text.is_empty() && text.bytes().all(|it| it.is_ascii_digit()))),
    }),
    row("_python_parse_int", &[Text], Int, |row| match number(row.text(0))?.parse() {
        Ok(int) => Ok(Cell::Int(int)),
        Err(error) if matches!(error.kind(), PosOverflow | NegOverflow) => Err(needs_python()),
        Err(_) => Ok(Cell::Null),
    }),
    row("_python_parse_float", &[Text], Float, |row| {
        Ok(number(row.text(0))?.parse().map_or(Cell::Null, Cell::Float))
    }),
];

/// Python refuses to read an int of more digits, even if they are zeros.
const MOST_DIGITS: usize = 4300;

fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\x1c'..='\x1f')
}

fn stripped<'a>(row: &Row<'a>) -> impl Fn(char) -> bool + use<'a> {
    let letters = row.has(1).then(|| row.text(1));
    move |letter| letters.map_or_else(|| is_space(letter), |letters| letters.contains(letter))
}

/// The byte at which an end of a slice lies. A negative one counts from the end of the text.
fn place(text: &str, index: i64) -> usize {
    let mut starts = text.char_indices().map(|(start, _)| start);
    match usize::try_from(index.unsigned_abs()).ok().filter(|count| *count < text.len()) {
        Some(count) if index < 0 => starts.nth_back(count - 1).unwrap_or(0),
        Some(count) => starts.nth(count).unwrap_or(text.len()),
        None if index < 0 => 0,
        None => text.len(),
    }
}

fn partition<'a>(row: &Row<'a>) -> (&'a str, &'a str) {
    let (text, separator) = (row.text(0), row.text(1));
    // `contains` is much quicker than a search for the place.
    text.contains(separator).then(|| text.split_once(separator)).flatten().unwrap_or((text, ""))
}

/// The text, the separator or else nothing for white space, and the most cuts unless negative.
fn pieces<'a>(row: &Row<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let (text, separator) = (row.text(0), row.text(1));
    let most = usize::try_from(row.int(2)).map_or(usize::MAX, |cuts| cuts.saturating_add(1));
    let words = separator.is_empty().then(|| text.split(is_space).filter(|it| !it.is_empty()));
    let parts = (!separator.is_empty()).then(|| text.splitn(most, separator));
    words.into_iter().flatten().chain(parts.into_iter().flatten())
}

/// Rust may know a later Unicode than Python does. These are the blocks that still gain cases.
fn in_case(text: &str, change: fn(&str) -> String) -> Result<Cell<'static>> {
    let is_recent = |letter: char| {
        matches!(letter, '\u{a7c0}'..='\u{a7ff}' | '\u{10000}'..)
            && (letter.is_lowercase() || letter.is_uppercase())
    };
    // Which sigma it becomes depends on the kinds of the letters around it.
    let is_settled =
        |letter| matches!(letter, ..'\u{250}' | '\u{300}'..'\u{530}' | '\u{1e00}'..'\u{2070}');
    if !text.is_ascii()
        && (text.chars().any(is_recent) || (text.contains('Σ') && !text.chars().all(is_settled)))
    {
        return Err(needs_python());
    }
    Ok(Cell::text(change(text)))
}

/// Without the space around it, and without any `_` between two digits.
fn number(text: &str) -> Result<Cow<'_, str>> {
    let text = text.trim();
    // Python also reads the digits of other scripts.
    let may_be_number = || text.chars().all(|it| it.is_numeric() || "+-_.eE".contains(it));
    if (text.len() > MOST_DIGITS || !text.is_ascii()) && may_be_number() {
        return Err(needs_python());
    }
    let is_digit = |letter: char| letter.is_ascii_digit();
    let joins_digits =
        |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    let has_groups = text.contains('_') && text.match_indices('_').all(joins_digits);
    Ok(if has_groups { text.replace('_', "").into() } else { text.into() })
}
