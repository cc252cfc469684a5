//! `--record-start`.

use super::*;
use crate::support::{root, run};

const LOG: &str = "banner\n2026 b\n\tat one\n\n\tat two\n2025 a\n2027 c\n\tat three\n";
const START: &str = r"--record-start '^\d{4} '";

/// The keys that an app writes.
fn records(dir: &Dir, app: &str, args: &str) -> Vec<Value> {
    let ran = dir.run(app, &format!("--output-format jsonl {START} {args}")).ok();
    let key = |line| serde_json::from_str::<Value>(line).unwrap()["key"].clone();
    ran.text().lines().map(key).collect()
}

#[test]
fn a_record_is_a_matching_line_with_those_that_follow() {
    let dir = Dir::new();
    dir.write("plain", LOG).write("crlf", LOG.replace('\n', "\r\n")).write("log.gz", gzip(LOG));
    dir.write("log.zst", zstd(LOG.trim_end())).write("wide", utf16(LOG, u16::to_le_bytes));
    let sorted = ["2025 a", "2026 b\n\tat one\n\n\tat two", "2027 c\n\tat three", "banner"];
    for file in ["plain", "crlf", "log.gz", "log.zst", "wide"] {
        for splits in SPLITS {
            assert_eq!(records(&dir, "sort", &format!("{file} {splits}")), sorted, "{file}");
        }
    }
    assert_eq!(records(&dir, "sort", "plain --skip-rows 1 --first 2"), sorted[..2]);
    assert_eq!(records(&dir, "grep", "plain --param 'pattern=at (one|two)$'"), [sorted[1]]);
}

#[test]
fn a_script_gets_the_records_of_a_data_set() {
    let dir = Dir::new();
    dir.write("log", LOG).write("cat.toml", r"logs = { path = 'log', record-start = '^\d{4} ' }");
    dir.write("job.py", r#"import mr; job = mr.lines("logs").map(lambda it: it.count("\n"))"#);
    for splits in SPLITS {
        let ran = run(&mut dir.mr(&format!("run --app job.py --catalog cat.toml {splits}")));
        assert_eq!(ran.ok().text(), "0\n3\n0\n1\n");
    }
}

#[test]
fn the_flag_is_refused_if_all_lines_are_of_data_sets() {
    let dir = Dir::new();
    dir.write("log", LOG).write("other", "a").write("cat.toml", "logs = { path = 'log' }");
    dir.write("job.py", r#"import mr; job = mr.lines("logs").merge(mr.files("f")).count()"#);
    let args = format!("run --app job.py --catalog cat.toml --input f=other {START}");
    run(&mut dir.mr(&args)).exits(2).says("reads none outside the catalog");
}

#[test]
fn a_bad_record_is_named_by_its_first_line_and_rejected_whole() {
    let dir = Dir::new();
    dir.write("a", b"2025 a\n b\n2026 c\n \xff\n d\n2027 e\n");
    for splits in SPLITS {
        refused(&dir, "wc", &format!("a {START} {splits}"), "a", Some(3)).says("--encoding");
        let args = format!("a {START} {splits} --max-bad-records 1 --rejects bad.jsonl");
        assert_eq!(dir.run("wc", &args).ok().sorted_lines(), ["a\t1", "b\t1", "e\t1"]);
        let rejected: Value =
            serde_json::from_slice(&std::fs::read(dir.path("bad.jsonl")).unwrap()).unwrap();
        assert_eq!(rejected["record"], "2026 c\n \\xFF\n d");
        std::fs::remove_file(dir.path("bad.jsonl")).unwrap();
    }
}

#[test]
fn a_record_past_the_limit_is_a_bad_record() {
    let dir = Dir::new();
    let (many, long) = (("x".repeat(1 << 20) + "\n").repeat(66), "x".repeat(RECORD_BYTES + 1));
    dir.write("a", format!("2024 a\n2025 b\n{many}2026 c\n{long}\n d\n2027 e\n f\n"));
    refused(&dir, "sort", &format!("a {START}"), "a", Some(2))
        .says("64 MiB")
        .says("--record-start");
    for splits in ["--split-size 1GiB", "--split-size 30MiB"] {
        let kept = records(&dir, "sort", &format!("a --max-bad-records 2 {splits}"));
        assert_eq!(kept, ["2024 a", "2027 e\n f"]);
        assert_eq!(listed(&dir, "bad_records"), json!([["a", 2], ["a", 69]]));
    }
}

#[test]
fn a_file_without_a_match_gets_a_warning() {
    let dir = Dir::new();
    dir.write("a", "one\ntwo\nthree\n").write("log", LOG);
    for splits in SPLITS {
        dir.run("wc", &format!("a {START} {splits}")).ok().says("a has no line that matches");
        assert!(!dir.run("wc", &format!("log {START} {splits}")).ok().stderr.contains("no line"));
    }
}

#[test]
fn what_cannot_join_lines_refuses() {
    let dir = Dir::new();
    dir.write("log", LOG).write("t.csv", "a\n1\n");
    dir.run("sort", "log --record-start '('").exits(2).says("unclosed group");
    dir.run("select", &format!("t.csv {START}")).exits(2).says("reads none");
    let old = root().join("tests/fixtures/v1/wc.wasm");
    let mut job = dir.mr(&format!("run log {START} --max-bad-records 9 --app"));
    run(job.arg(old)).exits(2).says("takes only single lines");
    let mut map = dir.mr(&format!("pipe map log {START} --offset 5 --app"));
    run(map.arg(crate::support::app("sort"))).exits(2).says("--record-start needs whole files");
}
