//! Regular expressions. Rust's engine runs them, in time that is linear in the text.

use super::Type::*;
use super::rows::{Cell, Row};
use super::{Function, print, row};
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use regex::{Captures, Regex, RegexBuilder};
use std::cell::RefCell;
use std::rc::Rc;

pub const FUNCTIONS: &[Function] = &[
    row("regexp_like ~", &[Text, Text, Text], Bool, |row| {
        Ok(Cell::Bool(regex(row, 2)?.is_match(row.text(0))))
    })
    .optional(1),
    row("regexp_match", &[Text, Text, Text], Texts, |row| {
        Ok(regex(row, 2)?.captures(row.text(0)).map_or(Cell::Null, groups))
    })
    .optional(1),
    row("regexp_replace", &[Text, Text, Text, Text], Text, replace).optional(1),
    row("regexp_count", &[Text, Text, Int, Text], Int32, |row| {
        Ok(Cell::Int(regex(row, 3)?.find_iter(from_start(row)?).count() as i64))
    })
    .optional(2),
    row("regexp_substr", &[Text, Text, Int, Int, Text], Text, |row| {
        let skipped = usize::try_from(row.int_or(3, 1).saturating_sub(1)).unwrap_or(usize::MAX);
        Ok(Cell::text_or_null(
            regex(row, 4)?.find_iter(from_start(row)?).nth(skipped).map(|found| found.as_str()),
        ))
    })
    .optional(3),
    row("regexp_split_to_array", &[Text, Text, Text], Texts, split).optional(1),
    row("substring", &[Text, Text], Text, |row| {
        let found = compiled(row.text(1), "")?.captures(row.text(0));
        let part = found.and_then(|found| found.get(usize::from(found.len() > 1)));
        Ok(Cell::text_or_null(part.map(|part| part.as_str())))
    }),
    row("_regexp_matches", &[Text, Text, Text], Matches, |row| {
        let most = if row.text_or(2, "").contains('g') { usize::MAX } else { 1 };
        Ok(Cell::List(regex(row, 2)?.captures_iter(row.text(0)).take(most).map(groups).collect()))
    })
    .optional(1),
    row("_similar_pattern", &[Text, Text], Text, similar_pattern),
];

/// The pattern is the second argument.
fn regex(row: &Row, flags: usize) -> Result<Rc<Regex>> {
    compiled(row.text(1), row.text_or(flags, ""))
}

fn compiled(pattern: &str, flags: &str) -> Result<Rc<Regex>> {
    const KEPT: usize = 32;
    thread_local!(static RECENT: RefCell<Vec<(String, String, Rc<Regex>)>> = const { RefCell::new(Vec::new()) });
    RECENT.with_borrow_mut(|recent| {
        if let Some((.., regex)) = recent.iter().find(|(p, f, _)| p == pattern && f == flags) {
            return Ok(regex.clone());
        }
        let regex = Rc::new(compile(pattern, flags)?);
        recent.truncate(KEPT - 1);
        recent.insert(0, (pattern.to_owned(), flags.to_owned(), regex.clone()));
        Ok(regex)
    })
}

fn compile(pattern: &str, flags: &str) -> Result<Regex> {
    let mut builder = RegexBuilder::new(&translated(pattern));
    builder.dot_matches_new_line(true);
    for flag in flags.chars() {
        match flag {
            'i' | 'c' => builder.case_insensitive(flag == 'i'),
            'n' | 'm' => builder.multi_line(true).dot_matches_new_line(false),
            'x' => builder.ignore_whitespace(true),
            'g' | 's' => continue,
            _ => {
                return exec_err!(
                    "a regular expression has no flag '{flag}'; there are g, i, c, n, m, s and x"
                );
            }
        };
    }
    builder.build().map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        exec_datafusion_err!(
            "the regular expression {} is invalid: {cause}",
            print::excerpt(pattern)
        )
    })
}

/// In Rust's spelling, which has other escapes for the edges of words, and more special signs.
fn translated(pattern: &str) -> String {
    let (mut result, mut letters, mut classes) = (String::new(), pattern.chars(), 0);
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            let next = letters.clone().next().unwrap_or_default();
            match letter {
                '[' if classes == 0 || next == ':' => classes += 1,
                ']' if classes > 0 && !is_class_start(&result) => classes -= 1,
                '[' | '&' | '~' if classes > 0 => result.push('\\'),
                '{' if !next.is_ascii_digit() => result.push('\\'),
                _ => {}
            }
            result.push(letter);
            continue;
        }
        match letters.next() {
            Some('y') => result.push_str(r"\b"),
            Some('Y') => result.push_str(r"\B"),
            Some('m') => result.push_str(r"\b{start}"),
            Some('M') => result.push_str(r"\b{end}"),
            Some('Z') => result.push_str(r"\z"),
            Some(plain @ ('<' | '>')) => result.push(plain),
            other => result.extend(['\\'].into_iter().chain(other)),
        }
    }
    result
}

/// There, `]` is a member and not the end.
fn is_class_start(before: &str) -> bool {
    let before = before.strip_suffix('^').unwrap_or(before);
    before.ends_with('[') && !before.ends_with(r"\[")
}

/// The groups, or the whole match if there are none.
fn groups(found: Captures<'_>) -> Cell<'_> {
    let groups = found.iter().skip(usize::from(found.len() > 1));
    Cell::List(groups.map(|group| Cell::text_or_null(group.map(|group| group.as_str()))).collect())
}

/// The text from the character that the third argument gives.
fn from_start<'a>(row: &Row<'a>) -> Result<&'a str> {
    let Ok(skipped) = usize::try_from(row.int_or(2, 1).saturating_sub(1)) else {
        return exec_err!("the start of a search must be 1 or more");
    };
    Ok(row.text(0).char_indices().nth(skipped).map_or("", |(start, _)| &row.text(0)[start..]))
}

fn replace<'a>(row: &Row<'a>) -> Result<Cell<'a>> {
    let expand = |found: &Captures| {
        let (mut text, mut letters) = (String::new(), row.text(2).chars());
        let group = |number| found.get(number).map_or("", |group| group.as_str());
        while let Some(letter) = letters.next() {
            match (letter == '\\').then(|| letters.next()).flatten() {
                None | Some('\\') => text.push(letter),
                Some('&') => text.push_str(group(0)),
                Some(digit @ '1'..='9') => text.push_str(group(digit as usize - '0' as usize)),
                Some(other) => text.extend([letter, other]),
            }
        }
        text
    };
    let most = usize::from(!row.text_or(3, "").contains('g'));
    Ok(Cell::Text(regex(row, 3)?.replacen(row.text(0), most, expand)))
}

/// An empty match does not split at either end, or right after another match.
fn split<'a>(row: &Row<'a>) -> Result<Cell<'a>> {
    let (text, mut parts, mut start) = (row.text(0), Vec::new(), 0);
    for found in regex(row, 2)?.find_iter(text) {
        if !found.is_empty() || (found.start() > start && found.start() < text.len()) {
            parts.push(Cell::text(&text[start..found.start()]));
            start = found.end();
        }
    }
    parts.push(Cell::text(&text[start..]));
    Ok(Cell::List(parts))
}

/// The regular expression for a pattern of `similar to`, and its escape character.
fn similar_pattern(row: &Row) -> Result<Cell<'static>> {
    let (mut regex, mut letters) = (String::from("^(?:"), row.text(0).chars());
    let (escape, mut in_class) = (row.text(1).chars().next(), false);
    while let Some(letter) = letters.next() {
        match letter {
            _ if Some(letter) == escape => regex.extend(['\\'].into_iter().chain(letters.next())),
            '[' | ']' => {
                in_class = letter == '[';
                regex.push(letter);
            }
            _ if in_class => regex.push(letter),
            '%' => regex.push_str(".*"),
            '_' => regex.push('.'),
            '.' | '^' | '$' | '\\' => regex.extend(['\\', letter]),
            _ => regex.push(letter),
        }
    }
    Ok(Cell::text(regex + ")$"))
}
