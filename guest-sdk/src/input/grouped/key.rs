//! Keys that may be numbers: `1` and `1.0` are one key, which is written as it was in its first row.

use super::spelling::{self, Spelling};
use crate::input::{Input, Rows};
use crate::{Data, Error, NullableText, Out, Result, Row, Step, Values, text};
use std::borrow::Cow;
use std::ops::AddAssign;

/// Adds up `value` for each key, which is the first field of `rows`.
pub fn totals<V: Data + Default + AddAssign, Total: Data>(
    rows: Input<Rows>,
    is_json: bool,
    value: impl Fn(&Row) -> Result<V> + 'static,
    result: impl Fn(V) -> Total + 'static,
) -> Step<NullableText, Total> {
    let pairs = rows.map(move |row, out: &mut Out<NullableText, (V, Spelling)>| -> Result {
        if is_json && let Some(key) = plain_string(row.text(0)) {
            return value(row).map(|value| out.emit(Some(key), (value, spelling::SAME)));
        }
        let (key, spelling) = key_of(row.get(0), is_json)?;
        value(row).map(|value| out.emit(key.as_deref(), (value, spelling)))
    });
    let total = move |NullableText(key): &NullableText,
                      mut values: Values<(V, Spelling)>,
                      out: &mut Out<NullableText, Total>| {
        let (mut total, spelling) = values.next().expect("a key has a value");
        values.for_each(|(value, _)| total += value);
        out.emit(key.as_deref().map(|key| spelling::join(key, spelling)).as_deref(), result(total));
    };
    pairs.combine(|(total, _), (value, _)| *total += value).reduce(total)
}

fn key_of(cell: Option<&str>, is_json: bool) -> Result<(Option<Cow<'_, str>>, Spelling)> {
    let (key, spelling) = match cell {
        None => return Ok((None, spelling::SAME)),
        Some(string) if is_json && string.starts_with('"') => {
            (serde_json::from_str(string).map_err(Error::bad_record)?, spelling::SAME)
        }
        Some(cell) => spelling::split(cell, text::number_key(cell)),
    };
    Ok((Some(key), spelling))
}

/// The text of a JSON string that has no escape.
#[inline(always)]
fn plain_string(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"').filter(|text| !has_backslash(text.as_bytes()))
}

/// Eight bytes at a time, as keys are mostly too short for a search to pay.
#[inline(always)]
fn has_backslash(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let in_word = |word: &[u8; 8]| {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'\\'));
        differences.wrapping_sub(ONES) & !differences & (ONES << 7) != 0
    };
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(first), Some(last)) if bytes.len() <= 16 => in_word(first) | in_word(last),
        _ => bytes.contains(&b'\\'),
    }
}
