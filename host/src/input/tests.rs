//! Seeded files, read at many split sizes as the scheduler would have them read.

use super::in_memory::{Case, Row, Seen, rows_of};
use crate::job::limits::BATCH_BYTES;
use crate::job::*;
use fastrand::Rng;

fn text(rng: &mut Rng, parts: &[&str], most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| parts[rng.usize(..parts.len())]).collect()
}

/// Mostly small, but some span several batches.
fn record_count(rng: &mut Rng, seed: u64) -> usize {
    if seed.is_multiple_of(50) { BATCH_BYTES / 8 } else { rng.usize(..40) }
}

fn split_sizes(rng: &mut Rng, length: usize) -> [u64; 3] {
    let length = length as u64;
    [
        1 + length / 100,
        rng.u64(1 + length / 30..2 + length / 4),
        rng.u64(1 + length / 4..2 + length),
    ]
}

#[test]
fn lines_are_the_same_at_any_split_size() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = String::from(["", "\u{feff}"][rng.usize(..2)]);
        let (mut rows, returns) = (Vec::new(), rng.bool());
        for number in 0..record_count(rng, seed) {
            let mut line =
                text(rng, &["a", "é", " ", "word", "\"", "\rx"][..5 + returns as usize], 9);
            if seed.is_multiple_of(100) && number == 7 {
                line = "long".repeat(BATCH_BYTES);
            }
            rows.push((bytes.len() as u64, vec![Some(line.clone().into_bytes())]));
            bytes += &(line + if returns && rng.bool() { "\r\n" } else { "\n" });
        }
        if rng.bool() {
            rows.push((bytes.len() as u64, vec![Some(b"last".to_vec())]));
            bytes += "last";
        }
        let case = Case::new("a", bytes.as_bytes(), Source::Lines("".into()), usize::MAX);
        let mut faults = vec![Fault::input(""); rows.len()];
        faults.iter_mut().zip(&rows).for_each(|(fault, (id, _))| fault.record_id = Some(*id));
        case.input(&case.whole_split()).locate(0, faults.iter_mut().collect()).unwrap();
        assert!(faults.iter().flat_map(|it| it.line).eq(1..=rows.len() as u64), "seed {seed}");
        let expected = Seen { rows, ..Seen::default() };
        for size in split_sizes(rng, bytes.len()) {
            assert!(case.read(size).0 == expected, "seed {seed}, split size {size}");
        }
    }
}

#[test]
fn records_of_several_lines_are_the_same_at_any_split_size() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let skip_rows = rng.usize(..2);
        let mut bytes =
            ["", "\u{feff}"][rng.usize(..2)].to_owned() + &"> title;\n".repeat(skip_rows);
        let (mut rows, newline) = (Vec::new(), ["\n", "\r\n"][rng.usize(..2)]);
        for number in 0..record_count(rng, seed) {
            let rest = |rng: &mut Rng| text(rng, &["a", "é", " >", "word"], 4);
            let is_headless = number == 0 && rng.bool();
            let mut lines = vec![format!("{}{};", if is_headless { "" } else { ">" }, rest(rng))];
            let is_long = seed.is_multiple_of(100) && number == 7;
            let more = if is_long { BATCH_BYTES / 2 } else { rng.usize(..4) };
            lines.extend((0..more).map(|_| ["", ">"][rng.usize(..2)].to_owned() + &rest(rng)));
            rows.push((bytes.len() as u64, vec![Some(lines.join("\n").into_bytes())]));
            bytes += &(lines.join(newline) + newline);
        }
        if rng.bool() {
            rows.push((bytes.len() as u64, vec![Some(b">;\nlast".to_vec())]));
            bytes += ">;\nlast";
        }
        let mut case = Case::new("a", bytes.as_bytes(), Source::Lines("".into()), usize::MAX);
        (case.options.record_start, case.options.skip_rows) =
            (Some("^>.*;$".into()), skip_rows as u64);
        let expected = Seen { rows, ..Seen::default() };
        for size in split_sizes(rng, bytes.len()) {
            assert!(case.read(size).0 == expected, "seed {seed}, split size {size}");
        }
    }
}

/// A CSV file with the fields `a`, `b` and `c`, and what it holds of `c` and `a`.
fn csv(rng: &mut Rng, rows: usize) -> (String, Vec<(u64, Row)>) {
    let delimiter = [",", ";", "\t", "|"][rng.usize(..4)];
    let newline = ["\n", "\r\n", "\r"][rng.usize(..3)];
    let mut bytes = text(rng, &[&format!("A title{newline}"), newline], 3);
    bytes += &(["a", "\"b\"", " C"].join(delimiter) + newline);
    let whole_row = ["1", "2", "3"].join(delimiter) + newline;
    // In TSV, quotes that hold rows are refused as ambiguous.
    let quoted = ["x", "\"", newline, "é", "\n", delimiter, &whole_row];
    let quoted = &quoted[..if delimiter == "\t" { 5 } else { 7 }];
    let mut expected = Vec::new();
    for _ in 0..rows {
        let mut cell = || match rng.usize(..5) {
            0 => (String::new(), None),
            1 | 2 => {
                let value = text(rng, quoted, 6);
                (format!("\"{}\"", value.replace('"', "\"\"")), Some(value.into_bytes()))
            }
            _ => {
                let value = format!("5{}", text(rng, &["x", "yz", "0", "é", "ab", "cd", "\" "], 3));
                (value.clone(), Some(value.into_bytes()))
            }
        };
        let [a, b, c] = [cell(), cell(), cell()];
        if a.1.is_some() || b.1.is_some() || c.1.is_some() {
            expected.push((bytes.len() as u64, vec![c.1, a.1]));
        }
        bytes += &([a.0, b.0, c.0].join(delimiter) + &text(rng, &[delimiter], 1) + newline);
    }
    if rng.bool() {
        bytes.truncate(bytes.len() - newline.len());
    }
    (bytes, expected)
}

#[test]
fn csv_gives_the_rows_that_were_written_at_any_split_size() {
    let mut wrong_guesses = 0;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let count = record_count(rng, seed);
        let (bytes, rows) = csv(rng, count);
        let case = Case::new("a.csv", bytes.as_bytes(), rows_of(&["c", "a"]), usize::MAX);
        let expected = Seen { rows, ..Seen::default() };
        assert!(case.read_whole() == expected, "seed {seed}");
        for size in split_sizes(rng, bytes.len()) {
            let (seen, wrong) = case.read(size);
            assert!(seen == expected, "seed {seed}, split size {size}");
            wrong_guesses += wrong;
        }
    }
    assert!(wrong_guesses > 0, "no split had to run again");
}

#[test]
fn malformed_csv_gives_the_same_rows_and_errors_at_any_split_size() {
    let (mut bad, mut errors, mut rows) = (0, 0, 0);
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let parts = ["x", "x", ",", ",", "\n", "\n", "\r\n", "\r", " ", "\"", "\"\"", "\"y\""];
        let bytes = format!("a,b\n{}", text(rng, &parts, 80));
        let case = Case::new("a.csv", bytes.as_bytes(), rows_of(&["a", "b"]), usize::MAX);
        let expected = case.read_whole();
        for size in split_sizes(rng, bytes.len()) {
            assert_eq!(case.read(size).0, expected, "seed {seed}, split size {size}");
        }
        bad += expected.bad.len();
        errors += expected.error.iter().count();
        rows += expected.rows.len();
    }
    assert!(bad > 50 && errors > 50 && rows > 500, "{bad} bad, {errors} errors, {rows} rows");
}

#[test]
fn a_guess_is_right_when_quoted_lines_do_not_look_like_rows() {
    let row = |number| format!("{number},\"Dear Sir,\nyes, no, maybe\n\nBye\",end\n");
    let bytes = format!("a,b,c\n{}", (0..2_000).map(row).collect::<String>());
    let (seen, wrong) = Case::new("a.csv", bytes.as_bytes(), rows_of(&["b"]), usize::MAX).read(997);
    assert_eq!((seen.rows.len(), wrong), (2_000, 0));
}

#[test]
fn batch_edges_do_not_depend_on_how_reads_return() {
    let (bytes, _) = csv(&mut Rng::with_seed(1), BATCH_BYTES / 4);
    for source in [Source::Lines("".into()), rows_of(&["a", "c"])] {
        let batches = |dribble| {
            let case = Case::new("a.csv", bytes.as_bytes(), source.clone(), dribble);
            let (found, _) = case.read_split(&case.whole_split());
            let batch = |found| match found {
                Ok(Found::Batch(batch)) => batch,
                other => panic!("{other:?}"),
            };
            found.into_iter().map(batch).collect::<Vec<_>>()
        };
        let at_once = batches(usize::MAX);
        assert!(at_once.len() > 2 && at_once == batches(1_001));
    }
}
