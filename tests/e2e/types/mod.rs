//! A cell keeps its value and its type, whichever way it is written and wherever it stands.

mod guesses;
mod not_data;
mod spellings;

use crate::support::{Dir, Ran};

/// Flags for one split, for splits of a few rows, and for splits smaller than a row.
const SPLITS: [&str; 3] = ["", "--split-size 23", "--split-size 5"];

/// Copies a table as typed batches, to JSON Lines.
fn copy(dir: &Dir, args: &str) -> Ran {
    dir.run("columnar", &format!("--output-format jsonl {args}"))
}

/// Rows of JSON Lines on one line, without their quotes and outer braces.
fn short(ran: Ran) -> String {
    let ran = ran.ok();
    let rows: Vec<_> =
        ran.text().lines().map(|row| row[1..row.len() - 1].replace('"', "")).collect();
    rows.join(" ")
}

/// The types of the last job's columns.
fn types(dir: &Dir) -> String {
    let report = dir.report();
    let columns = report["columns"].as_array().unwrap().iter();
    Vec::from_iter(columns.map(|column| column["kind"].as_str().unwrap())).join(" ")
}

/// Checks the types and the rows of one file, at each split size.
#[track_caller]
fn reads(name: &str, text: &str, flags: &str, (kinds, rows): (&str, &str)) -> Dir {
    let dir = Dir::new();
    dir.write(name, text);
    for splits in SPLITS {
        assert_eq!(short(copy(&dir, &format!("{name} {flags} {splits}"))), rows, "{splits}");
        assert_eq!(types(&dir), kinds, "{splits}");
    }
    dir
}

/// The doubts that an app is told of, one to a line.
fn doubts(dir: &Dir, args: &str) -> String {
    dir.run("columnar", &format!("--param show=doubts {args}")).ok().text().into()
}
