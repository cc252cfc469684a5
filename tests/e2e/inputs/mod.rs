//! Inputs as people bring them: each gives the result of a clean file, or a message that names the
//! file, the line and the cause.

mod archives;
mod arrow;
mod containers;
#[cfg(target_os = "linux")]
mod cost;
mod csv;
mod delta;
mod dialects;
mod finding;
mod hive;
mod jsonl;
mod lines;
mod multiline;
mod parquet_claims;
mod selecting;
mod whole;
mod workbooks;
mod writers;

use crate::support::{Dir, Ran};
use serde_json::{Value, json};
use std::io::Write;

/// Flags for one split, and for splits smaller than a record.
const SPLITS: [&str; 2] = ["", "--split-size 7"];

/// The limit on one record.
const RECORD_BYTES: usize = 64 << 20;

/// Copies the lines of the inputs to standard output.
fn cat(dir: &Dir, args: &str) -> Ran {
    dir.run("grep", &format!("--param pattern=^ {args}"))
}

/// The rows that `select` writes, as a JSON array.
#[track_caller]
fn select(dir: &Dir, args: &str) -> Value {
    let ran = dir.run("select", &format!("--output-format jsonl {args}")).ok();
    ran.text().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

/// Checks what `select` makes of one CSV file, at each split size.
#[track_caller]
fn reads(csv: impl AsRef<[u8]>, args: &str, rows: Value) {
    let dir = Dir::new();
    dir.write("t.csv", csv);
    for splits in SPLITS {
        assert_eq!(select(&dir, &format!("t.csv {args} {splits}")), rows, "{splits}");
    }
}

fn by_id(rows: Value) -> Vec<Value> {
    let mut rows = rows.as_array().unwrap().clone();
    rows.sort_by_key(|row| row["id"].as_i64());
    rows
}

#[track_caller]
fn python(dir: &Dir, program: &str) {
    crate::support::run(dir.command("python3").args(["-c", program])).ok();
}

/// Checks that `app` stops at bad input in `file`, on `line`, and leaves no output.
#[track_caller]
fn refused(dir: &Dir, app: &str, args: &str, file: &str, line: Option<u64>) -> Ran {
    let ran = dir.run(app, &format!("-o out {args}")).exits(4).says(file);
    let error = &dir.report()["error"];
    let found = json!([error["kind"], error["file"], error["line"]]);
    assert_eq!(found, json!(["input", file, line]), "{}", ran.stderr);
    assert!(!dir.path("out").exists());
    ran
}

/// The file and line of each of the last job's `bad_records` or `bad_files`.
fn listed(dir: &Dir, list: &str) -> Value {
    let place = |error: &Value| json!([error["file"], error["line"]]);
    dir.report()[list].as_array().unwrap().iter().map(place).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// With a BOM.
fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(unit).collect()
}
