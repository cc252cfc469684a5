//! The Rust SDK on typed batches. Its results must be those that the same cells give as text.

use super::{numbers, parquet, strings};
use crate::support::Dir;
use arrow_array::{ArrayRef, Date32Array, Decimal128Array, Float32Array, Float64Array};
use arrow_array::{Int32Array, Int64Array, StringArray, TimestampNanosecondArray};
use std::sync::Arc;

const ROWS: usize = 20_000;

/// The `values` again and again, in no order, with nulls among them.
fn mixed<T: Copy>(values: &[T]) -> Vec<Option<T>> {
    let mut rng = fastrand::Rng::with_seed(values.len() as u64);
    (0..ROWS).map(|_| values.get(rng.usize(..=values.len())).copied()).collect()
}

fn every_type() -> Vec<(&'static str, ArrayRef)> {
    let many: Vec<_> = (-3_000..3_000).collect();
    let ticks = TimestampNanosecondArray::from(mixed(&[0, -1, 1_500_000_000, 1_000, i64::MAX]));
    let prices = Decimal128Array::from(mixed(&[0, -5, 1_250, 10i128.pow(25)]));
    let words = ["", "a", "é", "longer than the combiner's own keys"];
    vec![
        (
            "day",
            Arc::new(Date32Array::from(mixed(&[0, -1, 19_782, 3_000_000, -800_000, i32::MAX]))),
        ),
        ("at", Arc::new(ticks.clone().with_timezone("UTC"))),
        ("local", Arc::new(ticks)),
        ("word", Arc::new(StringArray::from(mixed(&words)))),
        ("edge", Arc::new(Int64Array::from(mixed(&[i64::MIN, -1, i64::MAX])))),
        ("count", Arc::new(Int32Array::from(mixed(&many)))),
        ("price", Arc::new(prices.with_precision_and_scale(30, 2).unwrap())),
        ("double", Arc::new(Float64Array::from(mixed(&[0.25, -8.0, 1e3])))),
        ("single", Arc::new(Float32Array::from(mixed(&[0.1])))),
    ]
}

#[test]
fn groupby_gives_the_same_from_typed_cells_as_from_text() {
    let dir = Dir::new();
    dir.write("t.parquet", parquet(every_type(), 9_000));
    for (key, sum) in [
        ("day", "count"),
        ("at", "price"),
        ("local", "double"),
        ("word", "edge"),
        ("edge", "single"),
        ("count", "price"),
    ] {
        let job = format!("t.parquet --param key={key} --param sum={sum} --output-format jsonl");
        // With any `--type`, all fields come as text.
        let from_text = dir.run("groupby", &format!("{job} --type single=float")).ok();
        assert!(from_text.text().contains(r#"{"key":null,"#), "{}", from_text.text());
        let typed = dir.run("groupby", &job).ok();
        assert_eq!(typed.sorted_lines(), from_text.sorted_lines());
        assert!(!typed.stderr.contains("warning"), "{}", typed.stderr);
    }
}

#[test]
fn groupby_takes_files_that_store_a_field_in_different_ways() {
    let dir = Dir::new();
    dir.write("a.parquet", parquet(vec![("k", numbers([1, 2])), ("v", numbers([1, 2]))], 9));
    dir.write("b.csv", "k,v\n1,0.5\nnone,4\n");
    dir.write("k=7/c.parquet", parquet(vec![("v", numbers([3])), ("w", strings(["x"]))], 9));
    let sums = |files| dir.run("groupby", &format!("{files} --param key=k --param sum=v")).ok();
    assert_eq!(sums("a.parquet b.csv").sorted_lines(), ["1\t1.5", "2\t2", "none\t4"]);
    assert_eq!(sums("a.parquet k=7").sorted_lines(), ["1\t1", "2\t2", "7\t3"]);
}

#[test]
fn a_date_beyond_the_calendar_is_a_bad_record() {
    let dir = Dir::new();
    let days = Arc::new(Date32Array::from(vec![0, 2_000_000_000, 0]));
    dir.write("t.parquet", parquet(vec![("day", days)], 9));
    dir.run("groupby", "t.parquet --param key=day").exits(4).says("out of range");
    let rest = dir.run("groupby", "t.parquet --param key=day --max-bad-records 1").ok();
    assert_eq!(rest.text(), "1970-01-01\t2\n");
}
