//! CSV that a spreadsheet can open safely.
//!
//! The `csv` crate's writer cannot quote an empty string yet leave a null bare.

use super::cell;
use super::{Put, Warnings, row_count};
use crate::job::{Cells, ColumnKind, ColumnSpec, Result};
use crate::types::{Number, is_non_finite};
use memchr::{memchr, memchr3};

const GUARDED: &str = "cells that a spreadsheet would run as formulas were written with a ' \
                       before them; pass --exact-csv to write them as they are";

pub struct Csv {
    columns: Vec<ColumnSpec>,
    delimiter: u8,
    exact: bool,
    /// An output's marker will say that this has guards.
    is_marked: bool,
}

impl Csv {
    pub fn new(columns: Vec<ColumnSpec>, delimiter: u8, exact: bool, is_marked: bool) -> Csv {
        Csv { columns, delimiter, exact, is_marked: is_marked && !exact }
    }

    pub(super) fn header(&self, out: &mut impl Put) {
        for (index, column) in self.columns.iter().enumerate() {
            if index > 0 {
                out.put(&[self.delimiter]);
            }
            let name = column.name.as_bytes();
            let quote = self.needs_quotes(name) || holds_any_delimiter(name);
            write_cell(
                name,
                quote,
                self.guards(name, ColumnKind::Text) || quote && self.seems_guarded(name),
                out,
            );
        }
        out.put(b"\n");
    }

    pub(super) fn header_warning(&self) -> Option<&'static str> {
        let guarded = |column: &ColumnSpec| self.guards(column.name.as_bytes(), ColumnKind::Text);
        self.columns.iter().any(guarded).then_some(GUARDED)
    }

    pub(super) fn rows(
        &self,
        fields: &[Cells],
        out: &mut impl Put,
        warnings: &mut Warnings,
    ) -> Result<()> {
        let plain: Vec<_> = fields.iter().map(|it| !self.needs_quotes(it.values.bytes())).collect();
        let mut guarded = false;
        for row in 0..row_count(fields) {
            for (index, (field, column)) in fields.iter().zip(&self.columns).enumerate() {
                if index > 0 {
                    out.put(&[self.delimiter]);
                }
                match cell::bare(field, row, column.kind) {
                    // Bare quotes would be taken for the start of a row of nulls.
                    Some(cell)
                        if cell.is_empty()
                            && index == 0
                            && self.is_marked
                            && self.are_null(fields, row, 1) =>
                    {
                        write_cell(&cell, true, true, out);
                        guarded = true;
                    }
                    Some(cell) => {
                        let quote = !plain[index] && self.needs_quotes(&cell);
                        let guard =
                            self.guards(&cell, column.kind) || quote && self.seems_guarded(&cell);
                        write_cell(&cell, quote, guard, out);
                        guarded |= guard;
                    }
                    // Readers skip a line that is empty, or holds only separators.
                    None if index == 0 && self.are_null(fields, row, 0) => out.put(b"\"\""),
                    None => {}
                }
            }
            out.put(b"\n");
        }
        warnings.extend(guarded.then_some(GUARDED));
        Ok(())
    }

    /// Whether the cells of `row` are null from the column `first` on.
    fn are_null(&self, fields: &[Cells], row: usize, first: usize) -> bool {
        let mut each = fields.iter().zip(&self.columns).skip(first);
        each.all(|(it, spec)| cell::bare(it, row, spec.kind).is_none())
    }

    fn needs_quotes(&self, bytes: &[u8]) -> bool {
        memchr3(self.delimiter, b'"', b'\n', bytes).is_some()
            || memchr(b'\r', bytes).is_some()
            || (self.columns.len() == 1 && holds_any_delimiter(bytes))
    }

    /// In quotes, such a cell needs a guard of its own, or a reader would take its `'` for one.
    fn seems_guarded(&self, cell: &[u8]) -> bool {
        !self.exact && looks_guarded(cell)
    }

    /// Goes by what the cell holds, since an app can claim any kind for it.
    #[inline]
    fn guards(&self, cell: &[u8], kind: ColumnKind) -> bool {
        let is_text = matches!(kind, ColumnKind::Text | ColumnKind::Bytes | ColumnKind::Json);
        !self.exact
            && match cell.trim_ascii_start() {
                _ if matches!(cell, [b'\t' | b'\r', ..]) => true,
                [b'=' | b'@', _, ..] => true,
                signed @ [b'+' | b'-', _, ..] => {
                    !is_number(signed) && (is_text || !is_non_finite(signed))
                }
                _ => false,
            }
    }
}

/// Whether the `'` at the start of a quoted `cell` is a guard, in a file that has guards.
pub fn looks_guarded(cell: &[u8]) -> bool {
    let rest = &cell[cell.iter().take_while(|&&byte| byte == b'\'').count()..];
    let is_formula = || matches!(rest.trim_ascii_start(), [b'=' | b'@' | b'+' | b'-', ..]);
    cell == b"'" || rest.len() < cell.len() && (matches!(rest, [b'\t' | b'\r', ..]) || is_formula())
}

/// Readers guess the delimiter from the header or, if that has one field, from the rows.
fn holds_any_delimiter(bytes: &[u8]) -> bool {
    memchr3(b',', b';', b'|', bytes).is_some() || memchr(b'\t', bytes).is_some()
}

/// Also as people write them: `-1.234,50`, `+5%`.
fn is_number(signed: &[u8]) -> bool {
    let signed = signed.trim_ascii_end();
    let figure = signed.strip_suffix(b"%").unwrap_or(signed);
    figure[1..].iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
        || Number::parse(signed).is_some()
}

#[inline]
fn write_cell(cell: &[u8], quote: bool, guard: bool, out: &mut impl Put) {
    // Bare, a blank cell would be a null, or make a blank row.
    if !(quote || guard || cell.trim_ascii_start().is_empty()) {
        return out.put(cell);
    }
    out.put(if guard { b"\"'" } else { b"\"" });
    let mut from = 0;
    for at in memchr::memchr_iter(b'"', cell) {
        // The quote ends this piece and starts the next, which doubles it.
        out.put(&cell[from..=at]);
        from = at;
    }
    out.put(&cell[from..]);
    out.put(b"\"");
}
