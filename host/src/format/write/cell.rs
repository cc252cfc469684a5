//! Making sense of the cells that an app wrote. None of them is trusted to be of its kind.

use crate::job::{Cells, ColumnKind, ColumnSpec, ErrorKind, Fault, quoted};
use serde::de::IgnoredAny;
use std::borrow::Cow;

/// The characters of a cell that a message shows.
const SHOWN: usize = 100;

/// The cell in `row`, unless it is null. Pairs cannot mark nulls, so an empty cell is one too,
/// in the kinds that have no empty value.
#[inline]
pub fn present<'a>(field: &Cells<'a>, row: usize, kind: ColumnKind) -> Option<&'a [u8]> {
    let can_be_empty = matches!(kind, ColumnKind::Text | ColumnKind::Bytes);
    field.get(row).filter(|cell| can_be_empty || !cell.is_empty())
}

/// As [`present`], for the formats that have no types: a JSON string loses its quotes.
#[inline]
pub fn bare<'a>(field: &Cells<'a>, row: usize, kind: ColumnKind) -> Option<Cow<'a, [u8]>> {
    match (kind, present(field, row, kind)?) {
        (ColumnKind::Json, b"null") => None,
        (ColumnKind::Json, cell @ [b'"', ..]) => Some(unquote(cell)),
        (_, cell) => Some(cell.into()),
    }
}

/// The text of a JSON string; any other JSON as it is.
pub fn unquote(cell: &[u8]) -> Cow<'_, [u8]> {
    match cell {
        [b'"', text @ .., b'"'] if memchr::memchr2(b'\\', b'"', text).is_none() => text.into(),
        _ => serde_json::from_slice::<String>(cell).map_or(cell.into(), |s| s.into_bytes().into()),
    }
}

#[inline]
pub fn text(cell: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(cell).ok()
}

#[inline]
pub fn is_text(cell: &[u8]) -> bool {
    cell.is_ascii() || text(cell).is_some()
}

pub fn boolean(cell: &[u8]) -> Option<bool> {
    text(cell)?.parse().ok()
}

pub fn is_json(cell: &[u8]) -> bool {
    text(cell).is_some_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
}

/// The start of `cell` in quotes, for a message.
pub fn shown(cell: &[u8]) -> String {
    let start = String::from_utf8_lossy(&cell[..cell.len().min(4 * SHOWN)]);
    quoted(&start.chars().take(SHOWN).collect::<String>())
}

#[cold]
pub fn not_of_kind(column: &ColumnSpec, cell: &[u8]) -> Fault {
    let kind = column.kind.in_words();
    Fault::new(ErrorKind::Protocol, format!("the app wrote a cell that is not {kind}"))
        .detail(format!("column {} holds {}", quoted(&column.name), shown(cell)))
        .help("if the app copies that column, see whether its type differs between the input files")
}
