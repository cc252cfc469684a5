//! The dialect. Most of it is tested by the `.slt` files in this folder, which hold two of
//! sqllogictest's records:
//!
//! ```text
//! query
//! select 1, 'a'
//! ----
//! 1,a
//!
//! query error a part of the message
//! select 1 / 0
//! ```
//!
//! Rows are lines of CSV, in order. Each query runs in one task, and again spread over many.

mod engine;
mod limits;
mod plans;
mod running;
mod tables;

/// What is wrong with the outcome of a record, if anything.
fn mismatch(record: &str, is_spread: bool) -> Option<String> {
    let lines: Vec<_> = record.lines().skip_while(|line| line.starts_with('#')).collect();
    let (kind, lines) = lines.split_first()?;
    let mut parts = lines.splitn(2, |line| *line == "----");
    let (query, rows) = (parts.next()?.join("\n"), parts.next().unwrap_or_default());
    let outcome = engine::run(&engine::job(is_spread), &query);
    let is_right = match (kind.strip_prefix("query error "), &outcome) {
        (Some(part), Err(message)) => message.contains(part),
        (None, Ok(lines)) => lines[1..] == *rows,
        _ => false,
    };
    (!is_right).then(|| format!("{record}\nspread: {is_spread}, gave: {outcome:#?}"))
}

fn check(file: &str) {
    let both_ways = |record| [false, true].map(|is_spread| mismatch(record, is_spread));
    let mismatches: Vec<_> = file.split("\n\n").flat_map(both_ways).flatten().collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n\n"));
}

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!(stringify!($name), ".slt")));
        }
    )*};
}

files!(errors, grouping, joins, json, numbers, sets, subqueries, text, times, windows);
