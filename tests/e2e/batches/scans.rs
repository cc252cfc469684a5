//! An app's own condition skips folders and row groups, and it may learn a table's size.

use super::{columnar, given, numbers, parquet, strings};
use crate::support::Dir;

/// Months 9 and 10, each with the numbers 0 to 99 in ten row groups.
fn lake() -> Dir {
    let dir = Dir::new();
    for month in ["09", "10"] {
        let tenants = strings((0..100).map(|row| ["acme", "other"][row % 2]));
        let file = parquet(vec![("n", numbers(0..100)), ("tenant", tenants)], 10);
        dir.write(&format!("t/month={month}/a.parquet"), file);
    }
    dir
}

#[track_caller]
fn rows(dir: &Dir, input: &str, condition: &str) -> u64 {
    given(dir, &format!("{input} --param 'fields=n;month=integer' --param 'condition={condition}'"))
}

#[test]
fn a_condition_skips_only_what_has_no_row_for_it() {
    let dir = lake();
    let doubling: String = (0..60).map(|node| format!(";all {node} {node}")).collect();
    for (condition, expected) in [
        ("0 = 55", 20),
        ("0 < 10", 20),
        ("0 <= 10", 40),
        ("0 > 89", 20),
        ("0 >= 89", 40),
        ("0 null", 0),
        ("0 value", 200),
        ("1 = 9", 100),
        ("1 > 10", 0),
        ("1 < 10;0 = 5;all 0 1", 10),
        ("1 < 10;0 = 5;any 0 1", 110),
        ("0 = x", 200),
        (&format!("0 = 5{doubling}"), 200),
    ] {
        assert_eq!(rows(&dir, "t", condition), expected, "{condition}");
    }
    assert_eq!(rows(&dir, "t --first 15", "0 > 89"), 15);
    dir.write("t/month=09/b.parquet", "damaged");
    assert_eq!(rows(&dir, "t", "1 = 10"), 100);
}

#[test]
fn another_condition_is_not_served_from_the_cache() {
    let dir = lake();
    assert_eq!(rows(&dir, "t --cache cache", "0 < 10"), 20);
    assert_eq!(rows(&dir, "t --cache cache", "0 < 20"), 40);
}

#[test]
fn where_a_policy_hides_rows_only_folders_are_skipped() {
    let dir = lake();
    dir.write("catalog.toml", "[t]\npath = 't'\nwhere = { tenant = 'acme' }");
    let input = "--catalog catalog.toml";
    assert_eq!(rows(&dir, input, "0 = 55"), 100);
    assert_eq!(rows(&dir, input, "1 = 9"), 50);
    columnar(&dir, &format!("{input} --param show=statistics")).says("  None");
}

#[test]
fn statistics_come_from_footers_or_from_a_sample() {
    let dir = lake();
    let ran = columnar(&dir, "t --param fields=n --param show=statistics");
    ran.says("rows: 200").says("bytes: 8.0, range: Some((0.0, 99.0))");
    dir.write("t.csv", "s\n".to_owned() + &"1234567\n".repeat(1_000_000));
    let ran = columnar(&dir, "t.csv --param show=statistics").says("stored-bytes: 8000002");
    let rows = ran.stderr.split("rows: ").nth(1).and_then(|it| it.split(',').next()).unwrap();
    assert!((800_000..1_200_000).contains(&rows.parse::<u64>().unwrap()), "{rows}");
}

#[test]
fn what_a_condition_skips_does_not_count_as_read() {
    let dir = lake();
    let size = 2 * std::fs::metadata(dir.path("t/month=09/a.parquet")).unwrap().len();
    for flags in ["t", "t --split-size 100"] {
        let read = |condition: &str| {
            rows(&dir, flags, condition);
            dir.report()["bytes_read"].as_u64().unwrap()
        };
        assert_eq!((read("0 value"), read("1 = 9")), (size, size / 2), "{flags}");
        assert!((1..size / 10).contains(&read("0 = 55")), "{flags}");
    }
}
