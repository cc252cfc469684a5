//! The `.slt` files of `query/tests/queries`, whose `main.rs` describes them, on the real binary.

use super::{ready_dir, sql};
use crate::support::{Dir, root};
use std::fs;

const FLAGS: &str = "--exact-csv --now 2026-03-15T10:30:00Z";

/// What is wrong with the outcome of a record, if anything.
fn mismatch(dir: &Dir, record: &str) -> Option<String> {
    let lines: Vec<_> = record.lines().skip_while(|line| line.starts_with('#')).collect();
    let (kind, lines) = lines.split_first()?;
    let mut parts = lines.splitn(2, |line| *line == "----");
    let (query, rows) = (parts.next()?.join("\n"), parts.next().unwrap_or_default());
    let ran = sql(dir, &query, FLAGS);
    // A row of nulls is written with its first cell in quotes, so that it is not a blank line.
    let is_row = |(ours, row): (&str, &&str)| {
        ours == *row || (row.trim_matches(',').is_empty() && ours == format!("\"\"{row}"))
    };
    let ours = Vec::from_iter(ran.text().lines().skip(1));
    let has_rows = ours.len() == rows.len() && ours.into_iter().zip(rows).all(is_row);
    let is_right = match kind.strip_prefix("query error ") {
        Some(part) => matches!(ran.code, Some(2 | 3)) && ran.stderr.contains(part),
        None => ran.code == Some(0) && has_rows,
    };
    (!is_right).then(|| format!("{record}\ngave:\n{}{}", ran.text(), ran.stderr))
}

#[test]
fn each_query_gives_its_rows_or_its_error() {
    let dir = ready_dir();
    let paths =
        fs::read_dir(root().join("query/tests/queries")).unwrap().map(|it| it.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "slt"));
    let files: Vec<_> = paths.map(|path| fs::read_to_string(path).unwrap()).collect();
    assert!(!files.is_empty());
    let records = files.iter().flat_map(|file| file.split("\n\n"));
    let mismatches: Vec<_> = records.filter_map(|record| mismatch(&dir, record)).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
