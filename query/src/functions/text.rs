//! Functions of text.

use super::Type::*;
use super::rows::{Cell, Row};
use super::{Function, builtin, print, row};
use crate::sql::limits::MAX_TEXT_BYTES;
use datafusion::common::{Result, exec_err};
use md5::{Digest, Md5};

pub const FUNCTIONS: &[Function] = &[
    builtin("lower", &[Text], Text),
    builtin("upper", &[Text], Text),
    builtin("initcap", &[Text], Text),
    builtin("reverse", &[Text], Text),
    builtin("character_length length char_length", &[Text], Int32),
    builtin("octet_length", &[Text], Int32),
    builtin("bit_length", &[Text], Int32),
    builtin("ascii", &[Text], Int32),
    builtin("chr", &[Int], Text),
    builtin("to_hex", &[Int], Text),
    builtin("btrim trim", &[Text, Text], Text).optional(1),
    builtin("ltrim", &[Text, Text], Text).optional(1),
    builtin("rtrim", &[Text, Text], Text).optional(1),
    builtin("left", &[Text, Int], Text),
    builtin("right", &[Text, Int], Text),
    builtin("substr substring", &[Text, Int, Int], Text).optional(1),
    builtin("overlay", &[Text, Text, Int, Int], Text).optional(1),
    builtin("strpos", &[Text, Text], Int32),
    builtin("starts_with ^@", &[Text, Text], Bool),
    builtin("ends_with", &[Text, Text], Bool),
    builtin("replace", &[Text, Text, Text], Text),
    builtin("translate", &[Text, Text, Text], Text),
    builtin("split_part", &[Text, Text, Int], Text),
    builtin("levenshtein", &[Text, Text], Int32),
    row("md5", &[Text], Text, |row| Ok(Cell::text(format!("{:x}", Md5::digest(row.text(0)))))),
    row("repeat", &[Text, Int], Text, |row| {
        Ok(Cell::text(row.text(0).repeat(bounded(row.int(1), row.text(0).len())?)))
    }),
    row("lpad", &[Text, Int, Text], Text, |row| {
        padding(row).map(|(text, fill)| Cell::text(fill + text))
    })
    .optional(1),
    row("rpad", &[Text, Int, Text], Text, |row| {
        padding(row).map(|(text, fill)| Cell::text(text.to_owned() + &fill))
    })
    .optional(1),
    row("string_to_array", &[Text, Text, Text], Texts, split).optional(1),
    row("array_to_string", &[Texts, Text, Text], Text, |row| {
        let null = row.has(2).then(|| row.text(2));
        Ok(Cell::text(
            row.texts(0).filter_map(|text| text.or(null)).collect::<Vec<_>>().join(row.text(1)),
        ))
    })
    .optional(1),
    row("quote_literal", &[Text], Text, |row| Ok(Cell::text(quote_literal(row.text(0))))),
    row("quote_ident", &[Text], Text, |row| Ok(Cell::text(quote_name(row.text(0))))),
    row("_join", &[Texts, Text], Text, |row| {
        let texts: Vec<_> = row.texts(0).flatten().collect();
        Ok(Cell::text_or_null((!texts.is_empty()).then(|| texts.join(row.text(1)))))
    }),
    row("_format", &[Text, Texts], Text, format),
    row("_like_pattern", &[Text, Text], Text, like_pattern),
];

pub fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at_checked(1).unwrap_or(("", word));
    first.to_ascii_uppercase() + &rest.to_ascii_lowercase()
}

/// `count`, if that many pieces of `bytes` each are within the limit.
fn bounded(count: i64, bytes: usize) -> Result<usize> {
    match (count.max(0) as u64).saturating_mul(bytes as u64) {
        0 => Ok(0),
        total if total <= MAX_TEXT_BYTES => Ok(count as usize),
        total => exec_err!(
            "a text of {total} bytes is too long: the limit is {} MiB",
            MAX_TEXT_BYTES >> 20
        ),
    }
}

/// The text, cut to the length, and what fills the rest.
fn padding<'a>(row: &Row<'a>) -> Result<(&'a str, String)> {
    let (text, length) = (row.text(0), bounded(row.int(1), 1)?);
    Ok(match text.char_indices().nth(length) {
        Some((end, _)) => (&text[..end], String::new()),
        None => (
            text,
            row.text_or(2, " ").chars().cycle().take(length - text.chars().count()).collect(),
        ),
    })
}

fn split<'a>(row: &Row<'a>) -> Result<Cell<'a>> {
    let cell = |part: &'a str| {
        Cell::text_or_null(Some(part).filter(|part| !row.has(2) || *part != row.text(2)))
    };
    Ok(Cell::List(match (row.text(0), row.text(1)) {
        ("", _) => Vec::new(),
        (text, "") => vec![cell(text)],
        (text, separator) => text.split(separator).map(cell).collect(),
    }))
}

fn quote_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn quote_name(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// Each place is `%[position$][-][width]` and then `s`, `I` or `L`.
fn format(row: &Row) -> Result<Cell<'static>> {
    let values: Vec<_> = row.texts(1).collect();
    let (mut text, mut rest, mut next) = (String::new(), row.text(0), 0);
    while let Some((before, after)) = rest.split_once('%') {
        text.push_str(before);
        let end = after.find(|letter: char| !letter.is_ascii_digit() && !"$-".contains(letter));
        let (options, after) = after.split_at(end.unwrap_or(after.len()));
        let (kind, after) = after.split_at_checked(1).unwrap_or_default();
        rest = after;
        let (position, width) = options.split_once('$').unwrap_or(("", options));
        if kind == "%" {
            text.push('%');
            continue;
        }
        next = position.parse().unwrap_or(next + 1);
        let value = match (kind, values.get(usize::wrapping_sub(next, 1))) {
            ("s", Some(value)) => value.unwrap_or_default().to_owned(),
            ("L", Some(value)) => value.map_or("NULL".to_owned(), quote_literal),
            ("I", Some(Some(name))) => quote_name(name),
            ("s" | "L" | "I", _) => {
                return exec_err!(
                    "format has no value for place {next} of {}",
                    print::excerpt(row.text(0))
                );
            }
            _ => {
                return exec_err!(
                    "format knows %s, %I, %L and %%; use to_char or round for a number"
                );
            }
        };
        let wanted = bounded(width.trim_start_matches('-').parse().unwrap_or(0), 1)?;
        let fill = " ".repeat(wanted.saturating_sub(value.chars().count()));
        text.extend(if width.starts_with('-') { [value, fill] } else { [fill, value] });
    }
    Ok(Cell::text(text + rest))
}

/// A pattern for `like`, with a backslash in place of its own escape character.
fn like_pattern(row: &Row) -> Result<Cell<'static>> {
    let (mut pattern, mut letters, escape) =
        (String::new(), row.text(0).chars(), row.text(1).chars().next());
    while let Some(letter) = letters.next() {
        match letter {
            _ if Some(letter) == escape => pattern.extend(['\\'].into_iter().chain(letters.next())),
            '\\' => pattern.push_str("\\\\"),
            _ => pattern.push(letter),
        }
    }
    Ok(Cell::text(pattern))
}
