//! JSON Lines, and cells as JSON values.

use super::cell;
use super::{Put, Warnings, row_count};
use crate::job::{Cells, ColumnKind, ColumnSpec, Result};
use crate::types::{Number, is_non_finite};
use serde::Serializer as _;
use serde_json::ser::{Formatter, Serializer};
use std::io::{self, Write};

const NOT_UTF8: &str = "JSON cannot hold bytes that are not UTF-8, so each was written as the \
                        text \\xNN; --output-format parquet or csv keeps them as they are";

pub struct JsonLines {
    /// Each column, and what stands before its value: `{"name":` or `,"name":`.
    columns: Vec<(ColumnSpec, Vec<u8>)>,
}

impl JsonLines {
    pub fn new(columns: Vec<ColumnSpec>) -> JsonLines {
        let with_lead = |(index, column): (usize, ColumnSpec)| {
            let mut lead = vec![if index == 0 { b'{' } else { b',' }];
            string(column.name.as_bytes(), &mut lead);
            lead.push(b':');
            (column, lead)
        };
        JsonLines { columns: columns.into_iter().enumerate().map(with_lead).collect() }
    }

    pub(super) fn rows(
        &self,
        fields: &[Cells],
        out: &mut impl Put,
        warnings: &mut Warnings,
    ) -> Result<()> {
        let mut inexact = false;
        for row in 0..row_count(fields) {
            for (field, (column, lead)) in fields.iter().zip(&self.columns) {
                out.put(lead);
                match cell::present(field, row, column.kind) {
                    None => out.put(b"null"),
                    Some(cell) => {
                        let written = value(cell, column.kind, out);
                        inexact |= !written.ok_or_else(|| cell::not_of_kind(column, cell))?;
                    }
                }
            }
            out.put(b"}\n");
        }
        warnings.extend(inexact.then_some(NOT_UTF8));
        Ok(())
    }
}

/// Writes `cell` as one JSON value on one line, and says whether that is exact. Gives `None` if the
/// cell is not of its kind.
pub fn value(cell: &[u8], kind: ColumnKind, out: &mut impl Put) -> Option<bool> {
    match kind {
        ColumnKind::Bytes => return Some(string(cell, out)),
        ColumnKind::Text | ColumnKind::Date | ColumnKind::Timestamp { .. } => {
            string(cell, out).then_some(())?
        }
        ColumnKind::Boolean => cell::boolean(cell).map(|_| out.put(cell))?,
        ColumnKind::Float if is_non_finite(cell) => string(cell, out).then_some(())?,
        ColumnKind::Float | ColumnKind::Decimal { .. } => number(&Number::parse(cell)?, out),
        ColumnKind::Integer | ColumnKind::Unsigned => {
            let parsed = Number::parse(cell)?;
            let whole = parsed.fraction.is_empty() && parsed.exponent.is_empty();
            let sign_fits = kind == ColumnKind::Integer || !parsed.negative;
            (whole && sign_fits).then(|| number(&parsed, out))?
        }
        ColumnKind::Json => cell::is_json(cell).then(|| one_line(cell, out))?,
    }
    Some(true)
}

/// Digit for digit, less what JSON forbids: a plus sign, leading zeros and a bare point.
fn number(number: &Number, out: &mut impl Put) {
    if number.negative {
        out.put(b"-");
    }
    out.put(if number.whole.is_empty() { b"0" } else { number.whole });
    if !number.fraction.is_empty() {
        out.put(b".");
        out.put(number.fraction);
    }
    out.put(number.exponent);
}

/// In valid JSON a line break can only be space between tokens.
fn one_line(json: &[u8], out: &mut impl Put) {
    let mut from = 0;
    for at in memchr::memchr2_iter(b'\n', b'\r', json) {
        out.put(&json[from..at]);
        from = at + 1;
    }
    out.put(&json[from..]);
}

/// Writes a JSON string, and says whether `bytes` were UTF-8. One that is not becomes `\xNN`.
pub fn string(bytes: &[u8], out: &mut impl Put) -> bool {
    out.put(b"\"");
    let text = cell::text(bytes);
    match text {
        Some(text) => escape(text, out),
        None => bytes.utf8_chunks().for_each(|chunk| {
            escape(chunk.valid(), out);
            for byte in chunk.invalid() {
                let _ = write!(Putting(out), "\\\\x{byte:02X}");
            }
        }),
    }
    out.put(b"\"");
    text.is_some()
}

fn escape(text: &str, out: &mut impl Put) {
    // `Putting` never fails.
    let _ = Serializer::with_formatter(Putting(out), Unquoted).serialize_str(text);
}

/// Leaves the quotes off a string, so that it can be written in pieces.
struct Unquoted;

impl Formatter for Unquoted {
    fn begin_string<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        Ok(())
    }

    fn end_string<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        Ok(())
    }
}

struct Putting<'a, P>(&'a mut P);

impl<P: Put> Write for Putting<'_, P> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.put(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
