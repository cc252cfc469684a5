//! What the author of a query is told, and which rows are blamed.

use super::{ready_dir, rows, sql};
use crate::support::Dir;

/// 20,000 rows, whose `code` is a word and a number but for those of the lines given.
fn codes(bad: &[usize]) -> Dir {
    let dir = ready_dir();
    let row = |line| format!("{line},no-{}\n", if bad.contains(&line) { "oops" } else { "1" });
    dir.write("t.csv", format!("line,code\n{}", String::from_iter((2..20_002).map(row))));
    dir
}

const NUMBER: &str = "substr(code, 4)::int";

#[test]
fn a_mistake_is_shown_in_its_place_with_the_nearest_name() {
    let dir = codes(&[]);
    let ran = sql(&dir, "select line,\n  cod from input", "t.csv").exits(2);
    assert!(ran.stderr.starts_with("error: cannot run the query\n  line 2, column 3: "));
    ran.says("did you mean code?");
    sql(&dir, "select * from orders", "--input order=t.csv").exits(2).says("did you mean order?");
}

#[test]
fn a_cell_that_fails_a_cast_is_blamed_and_repeats() {
    let dir = codes(&[12_345]);
    for (query, flags) in [
        (format!("select {NUMBER} from input"), ""),
        (format!("select sum({NUMBER}) from input where line > 100"), ""),
        (format!("select line from input order by {NUMBER}, line limit 1"), ""),
        (
            format!("select {NUMBER}, count(*) from input group by 1"),
            "--split-size 50kB --reducers 2",
        ),
    ] {
        let ran = sql(&dir, &query, &format!("t.csv {flags}")).exits(3);
        ran.says("error: the query failed on t.csv:12345\n").says("oops");
        let error = &dir.report()["error"];
        assert_eq!(error["backtrace"], serde_json::json!([]));
        dir.shell(error["repeat"].as_str().unwrap()).exits(3).says("oops");
    }
}

#[test]
fn just_the_bad_rows_are_skipped() {
    let dir = codes(&[2, 9_000, 9_001, 20_001]);
    let alone = format!("select count(*), sum({NUMBER}) from input");
    let joined = format!(
        "select count(*), sum(n) from (select line, {NUMBER} as n from input) a join input b using (line)"
    );
    for query in [alone, joined] {
        for flags in ["", "--split-size 50kB --reducers 2"] {
            let args = format!("t.csv --max-bad-records 4 --rejects rejects.jsonl {flags}");
            assert_eq!(rows(&dir, &query, &args), "19996,19996\n");
            assert_eq!(dir.report()["skipped_records"], 4);
        }
        sql(&dir, &query, "t.csv --max-bad-records 3").exits(3).says("more than 3 bad records");
    }
}

#[test]
fn no_row_is_blamed_or_skipped_for_a_fault_of_a_whole_group() {
    let dir = codes(&[]);
    for flags in ["", "--split-size 50kB --reducers 2"] {
        let query = "select 1 / (max(line) - 20001) from input group by code";
        let ran = sql(&dir, query, &format!("t.csv --max-bad-records 9 {flags}")).exits(3);
        assert!(!ran.says("error: the query failed\n  division by zero").stderr.contains("record"));
    }
}

#[test]
fn nor_for_a_join_that_runs_away() {
    let dir = codes(&[]);
    let flags = "t.csv --split-size 1MB --max-bad-records 9 --app-timeout 1s --app-output 1MiB";
    for query in [
        "select * from input a, input b, input c",
        "select max(a.line % (b.line + c.line)) from input a, input b, input c",
    ] {
        sql(&dir, query, flags).exits(3).says("a join without a condition");
        assert!(dir.report()["error"]["file"].is_null(), "{query}");
    }
}

#[test]
fn redact_keeps_a_cell_out_of_the_message() {
    let dir = codes(&[7]);
    let ran = sql(&dir, &format!("select {NUMBER} from input"), "t.csv --redact").exits(3);
    assert!(!ran.says("t.csv:7").stderr.contains("oops"));
}
