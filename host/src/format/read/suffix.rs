//! What a file's name says about how it is stored.

use super::codec::Codec;
use crate::job::{InputFormat, ReadOptions};

/// A file that holds other files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Archive {
    Zip,
    /// Compressed or not.
    Tar,
}

/// Whether the name, less that of a codec, ends in one of `suffixes`.
pub(super) fn has_suffix(name: &str, suffixes: &[&str]) -> bool {
    let name = Codec::by_name(name).map_or(name, |(_, stem)| stem);
    let end = name.rsplit_once('.').map(|(_, end)| end);
    end.is_some_and(|end| suffixes.iter().any(|suffix| end.eq_ignore_ascii_case(suffix)))
}

pub fn is_compressed(name: &str) -> bool {
    Codec::by_name(name).is_some()
}

pub fn archive_by_name(name: &str) -> Option<Archive> {
    if has_suffix(name, &["tar", "tgz", "tbz", "tbz2", "txz", "tzst"]) {
        Some(Archive::Tar)
    } else {
        (has_suffix(name, &["zip"]) && !is_compressed(name)).then_some(Archive::Zip)
    }
}

pub fn is_tsv(name: &str) -> bool {
    has_suffix(name, &["tsv", "tab"])
}

/// Whether the name says that it holds lines, and no table.
pub fn is_plain_text(name: &str) -> bool {
    has_suffix(name, &["txt", "log", "md"])
}

/// `--format` decides, or else the file's name.
pub fn format_of(name: &str, options: &ReadOptions) -> Option<InputFormat> {
    options.format.or(format_by_name(name))
}

pub fn format_by_name(name: &str) -> Option<InputFormat> {
    if has_suffix(name, &["csv", "tsv", "tab", "psv"]) {
        Some(InputFormat::Csv)
    } else if has_suffix(name, &["jsonl", "ndjson", "json"]) {
        Some(InputFormat::Jsonl)
    } else if has_suffix(name, &["xlsx", "xlsm"]) && !is_compressed(name) {
        Some(InputFormat::Xlsx)
    } else if has_suffix(name, &["arrow", "arrows", "feather", "ipc"]) && !is_compressed(name) {
        Some(InputFormat::Arrow)
    } else {
        has_suffix(name, &["parquet", "parq", "pq"]).then_some(InputFormat::Parquet)
    }
}
