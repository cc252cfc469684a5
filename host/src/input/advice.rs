//! Advising a flag only where it would help.

use crate::job::{Batch, Records};
use crate::types::is_null_word;

pub(super) const SKIP_FILES: &str = "pass --max-bad-files N to skip such files";
pub(super) const UNION: &str =
    "if only some files have it, pass --union-by-name to read it as null in the others";
pub(super) const PREFER: &str = "a file and its folder give a field different values; say which is \
                                 right with --prefer file or --prefer folder, or with `prefer` in \
                                 a catalog";
pub(super) const NULL: &str =
    "if a cell such as NA or \\N stands for no value, name it with --null, as in --null NA";

/// These may stand for no value too, but less surely.
const NULLS: [&str; 4] = ["None", "nil", "<NA>", "-"];

pub(super) fn looks_null(cell: &[u8]) -> bool {
    let text = cell.trim_ascii();
    is_null_word(text) || NULLS.iter().any(|null| text.eq_ignore_ascii_case(null.as_bytes()))
}

/// For a row that an app failed on, which is the first of `batch`.
pub fn advise_on_row(batch: &Batch) -> Option<&'static str> {
    let (Records::Rows(fields), Some(origin)) = (&batch.records, &batch.origin) else {
        return None;
    };
    let has_null = fields.iter().any(|field| looks_null(field.values.view().get(0)));
    (origin.is_csv && has_null).then_some(NULL)
}
