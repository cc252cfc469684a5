//! The faults of malformed rows, each with the flag that would help.

use super::row::{Dialect, Row};
use crate::job::Fault;
use crate::job::limits::BATCH_BYTES;
use memchr::{memchr, memmem};

/// Follows the name of a TSV file for which [`swallows_rows`] holds.
pub const SWALLOWED: &str = "has a quoted cell that holds what look like rows; if quotes are plain \
                             text in this file, pass --quote none";

/// The row `id`, which `rest` starts with, opens a quote that swallows the rows after it.
pub fn unclosed_quote(id: u64, dialect: Dialect, rest: &[u8]) -> Fault {
    let mut fault = Fault::input("unclosed quote")
        .help("close it; the row cannot be skipped, as it swallows the rows after it")
        .help("if quotes are plain text in this file, pass --quote none");
    fault.record_id = Some(id);
    with_escape(fault, dialect, &rest[..rest.len().min(BATCH_BYTES)])
}

pub fn stray_quote(dialect: Dialect, row: Row) -> Fault {
    let fault = Fault::input("text follows the closing quote of a field")
        .help("within quotes, write a quote twice; if quotes are plain text, pass --quote none");
    with_escape(fault, dialect, row.text())
}

/// `may_be_cell` unless the file is in a restricted data set, where that is never assumed.
pub fn swallowed_rows(may_be_cell: bool) -> Fault {
    let fault = Fault::input("a quoted cell holds what look like rows")
        .help("if quotes are plain text in this file, pass --quote none");
    if may_be_cell { fault.help("if it is one cell, pass --quote '\"'") } else { fault }
}

pub fn maybe_comment() -> Fault {
    Fault::input("the line starts with # and has too few cells, so it may be a comment")
        .help("pass --comment '#' to leave such lines out, or --comment none if they are data")
}

pub fn maybe_no_header() -> Fault {
    Fault::input("the first row is like the others, so it may be data and not a header")
        .help("pass --no-header if it is data, or --header if it names the fields")
}

/// [`too_wide`], for a sheet.
pub fn beside_header() -> Fault {
    Fault::input("the row has a value to the right of the header's last name")
        .help("name that column in the header, or pass --skip-rows if a title was taken for it")
}

/// `names` are the header's.
pub fn too_wide(dialect: Dialect, row: Row, names: &[String]) -> Fault {
    let (found, width) = (row.width(), names.len());
    let mut fault = Fault::input(format!("the row has {found} fields, but the header has {width}"))
        .help(
            "put quotes around a value that holds the delimiter, or pass --skip-rows if a title \
             was taken for the header",
        );
    if names[0].starts_with('#') || row.text().starts_with(b"#") {
        fault = fault.help("if lines that start with # are comments, pass --comment '#'");
    } else if found == width + 1 {
        fault = fault.help(
            "if the header lacks a cell for the row names, as R may write it, start it with a \
             delimiter, or pass --no-header --skip-rows 1",
        );
    }
    with_escape(fault, dialect, row.text())
}

fn with_escape(fault: Fault, dialect: Dialect, text: &[u8]) -> Fault {
    let escaped = dialect.quote.and_then(|quote| memmem::find(text, &[b'\\', quote]));
    match escaped.is_some() && dialect.escape.is_none() {
        true => {
            fault.help("if a backslash escapes a quote, as Spark writes CSV, pass --escape '\\'")
        }
        false => fault,
    }
}

/// Whether a cell of the row spans lines and holds a delimiter for each, as a row would have.
pub fn swallows_rows(dialect: Dialect, row: Row) -> bool {
    (0..row.ends.len()).map(|at| row.field(at)).any(|cell| {
        let has = |byte| memchr(byte, cell).is_some();
        has(dialect.newline) && (row.ends.len() == 1 || has(dialect.delimiter))
    })
}
