//! JSON: a row for each object, whether on a line of its own or not.

mod object;
mod objects;
mod paths;
mod plain;
mod sample;
mod stream;

pub use object::members;
pub use sample::Sample;

use super::Text;
use super::rows::Rows;
use crate::job::{Column, ColumnKind, ColumnSpec, Found, Padded, ReadOptions, Result};
pub use objects::Objects;
use objects::Step;
use paths::Finder;

/// Whether a file that starts with `head` is JSON rather than CSV, whose header might be `[id]`.
pub fn looks_like(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|&&byte| !byte.is_ascii_whitespace() && byte != 0x1e);
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']'))
    )
}

/// Gives `visit` each well-formed object of a file, for as long as that returns true.
pub fn for_each_object(
    text: Text,
    options: &ReadOptions,
    mut visit: impl FnMut(&[u8]) -> Result<bool>,
) -> Result<()> {
    let (mut objects, mut goes_on) = (Objects::new(text, options)?, Ok(true));
    while goes_on.clone()? {
        let take = |_, object: &[u8]| members(object, |_, _| {}).map(|()| goes_on = visit(object));
        if let Step::End = objects.next(take)? {
            break;
        }
    }
    Ok(())
}

/// Whether a well-formed `object` has the key or path `name`, even as null.
pub fn has_field(object: &[u8], name: &str) -> bool {
    let mut finder = Finder::new(vec![name.into()]);
    finder.find(object).is_ok() && finder.values[0].is_some()
}

/// All that may be meant as a value in a malformed record. Its quotes may be what is wrong, so the
/// text between any two counts, and so do the words in what looks like the space between strings.
fn possible_cells(record: &[u8]) -> Column {
    let (mut cells, mut is_escaped) = (Column::default(), false);
    let is_quote = |&byte: &u8| {
        let is_quote = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_quote
    };
    for piece in record.split(is_quote) {
        let text = serde_json::from_slice::<String>(&[b"\"", piece, b"\""].concat());
        cells.push(text.as_ref().map_or(piece, String::as_bytes));
        if let [b'{' | b'[' | b':' | b',', ..] = piece.trim_ascii_start() {
            let words = piece.split(|byte| b"{}[]:,'".contains(byte)).map(<[u8]>::trim_ascii);
            words.filter(|word| !word.is_empty()).for_each(|word| cells.push(word));
        }
    }
    cells
}

pub struct Reader {
    objects: Objects,
    finder: Finder,
    kinds: Vec<ColumnKind>,
    rows: Rows,
    /// For each field, whether a row had it, even as null.
    pub seen: Vec<bool>,
    /// The ids of the rows of the last batch that have a key which the app was not told of.
    pub with_late_keys: Vec<u64>,
    is_restricted: bool,
    /// In a restricted data set: what may be the values of the record that `next` has just refused.
    pub bad_cells: Option<Column>,
}

impl Reader {
    pub fn new(text: Text, fields: &[ColumnSpec], options: &ReadOptions) -> Result<Self> {
        Ok(Reader {
            objects: Objects::new(text, options)?,
            finder: Finder::new(fields.iter().map(|field| field.name.clone()).collect())
                .expecting(options.guesses.all_fields.as_ref()),
            with_late_keys: Vec::new(),
            kinds: fields.iter().map(|field| field.kind).collect(),
            rows: Rows::new(fields.len()),
            seen: vec![false; fields.len()],
            is_restricted: options.policy.is_some(),
            bad_cells: None,
        })
    }

    pub fn text(&self) -> &Text {
        &self.objects.lines.text
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        let Reader { objects, finder, kinds, rows, seen, with_late_keys, is_restricted, bad_cells } =
            self;
        if rows.is_empty() {
            with_late_keys.clear();
        }
        loop {
            objects.take_lines(|first, lines| {
                let mut at = 0;
                while !rows.is_full()
                    && let Some(length) = finder.find_in_plain_line(&lines[at..])
                    && add_row(first + at as u64, &lines[at..], finder, kinds, rows, seen).is_ok()
                {
                    with_late_keys.extend(finder.has_late_key.then_some(first + at as u64));
                    at += length;
                }
                at
            });
            if rows.is_full() {
                break;
            }
            *bad_cells = None;
            let add = |id, object: &[u8]| {
                let found = finder.find(object);
                let added = found.and_then(|()| add_row(id, object, finder, kinds, rows, seen));
                with_late_keys.extend(finder.has_late_key.then_some(id));
                *bad_cells = (added.is_err() && *is_restricted).then(|| possible_cells(object));
                added
            };
            match objects.next(add)? {
                Step::Taken => {}
                Step::Bad(bad) => return Ok(Some(bad)),
                Step::End => break,
            }
        }
        *bad_cells = None;
        Ok(rows.take(&objects.lines.text.file))
    }
}

/// Adds what `finder` has found in `object`, or else nothing.
#[inline(always)]
fn add_row(
    id: u64,
    object: &[u8],
    finder: &Finder,
    kinds: &[ColumnKind],
    rows: &mut Rows,
    seen: &mut [bool],
) -> Result<()> {
    for (((field, &kind), value), seen) in
        rows.fields.iter_mut().zip(kinds).zip(&finder.values).zip(seen)
    {
        *seen |= value.is_some();
        let value = value.clone().map(|value| Padded::within(object, value));
        if let Err(fault) = object::push(field, kind, value) {
            rows.drop_row();
            return Err(fault);
        }
    }
    rows.keep(id);
    Ok(())
}
