//! A Python app that fails is explained as a Rust one is.

use super::{mode, ready_dir, script};
use crate::support::{Dir, Ran};

/// Runs `name` on a file whose line 30,001 makes it fail.
fn failing(name: &str, flags: &str) -> (Dir, Ran) {
    let (dir, good) = (Dir::new(), "all is well\n".repeat(30_000));
    dir.write("in.txt", format!("{good}then boom\n{good}"));
    let ran = mode(&dir, name, &format!("in.txt {flags}"));
    (dir, ran)
}

#[test]
fn an_exception_names_its_input_line_and_source_line_and_can_be_repeated() {
    let (dir, ran) = failing("raise", "");
    ran.exits(3).says("in.txt:30001").says("ZeroDivisionError");
    let error = &dir.report()["error"];
    assert_eq!((&error["kind"], &error["record"]), (&"panic".into(), &"then boom".into()));
    let source = include_str!("modes/app.py").lines();
    let line = source.take_while(|line| !line.contains("// 0")).count() + 1;
    assert_eq!(error["backtrace"][0], format!("app.py:{line} in divide"));
    dir.shell(error["repeat"].as_str().unwrap()).exits(3).says("ZeroDivisionError");
}

#[test]
fn an_exception_in_a_reduce_names_its_key() {
    let (dir, ran) = failing("reduce-raise", "");
    ran.exits(3).says("ZeroDivisionError");
    assert_eq!(dir.report()["error"]["key"], "boom");
}

#[test]
fn a_record_that_an_earlier_step_stored_is_not_shown_in_its_encoding() {
    let dir = ready_dir();
    dir.write("in.txt", "a\n");
    for record in ["key", "(key, 1)", "{'k': key}", "{}", "0.5", "{key}"] {
        let source = format!(
            "import mr\n\
             stored = mr.lines().map(lambda it: (it, 1)).reduce(lambda key, values: [{record}])\n\
             job = stored.map(lambda *it: 1 // 0).merge(stored.map(lambda *it: 1))"
        );
        let ran = script(&dir, &source, "in.txt").exits(3).says("ZeroDivisionError");
        let ran = ran.says(&format!("the record is {}", record.replace("key", "'a'")));
        assert!(!ran.stderr.contains("record: "), "{}", ran.stderr);
        let ran = dir.shell(dir.report()["error"]["repeat"].as_str().unwrap()).exits(3);
        assert!(!ran.stderr.contains("record: "), "{}", ran.stderr);
        script(&dir, &source, "in.txt --max-bad-records 1 --rejects r.jsonl").ok();
        dir.shell("grep '\"record\":null' r.jsonl").ok();
    }
}

#[test]
fn each_way_to_fail_has_its_kind_and_its_line() {
    for (name, flags, code, kind, message) in [
        ("reject", "", 4, "input", "then boom is not welcome"),
        ("error", "", 3, "error", "gave up at then boom"),
        ("native", "", 3, "panic", "`native` holds native code"),
        ("open", "", 3, "panic", "--file NAME=PATH"),
        ("exit", "", 3, "exit", "exit"),
        ("recurse", "", 3, "panic", "RecursionError"),
        ("loop", "--app-timeout 300ms", 3, "timeout", "--app-timeout"),
        ("hoard", "--app-memory 64MiB", 3, "memory", "--app-memory"),
    ] {
        let (dir, ran) = failing(name, flags);
        ran.exits(code).says(message).says("in.txt:30001");
        let error = &dir.report()["error"];
        assert_eq!(error["kind"], kind, "{name}");
        let mut frames = error["backtrace"].as_array().unwrap().iter();
        let is_own = |frame: &str| frame.starts_with("app.py:") || frame.starts_with("native/");
        assert!(frames.all(|frame| is_own(frame.as_str().unwrap())), "{error}");
    }
}

#[test]
fn records_that_raise_or_are_rejected_can_be_skipped() {
    for name in ["raise", "reject"] {
        let (dir, ran) = failing(name, "--max-bad-records 1");
        assert!(ran.ok().text() == "all is well\n".repeat(60_000));
        assert_eq!(dir.report()["bad_records"][0]["line"], 30_001);
    }
}

#[test]
fn what_an_app_prints_reaches_the_user_and_not_the_output() {
    let (_dir, ran) = failing("print", "");
    assert_eq!(ran.ok().says("then boom").text().lines().count(), 60_001);
}

#[test]
fn a_line_that_is_not_utf8_is_a_bad_record() {
    let dir = Dir::new();
    dir.write("in.txt", b"tea\ncaf\xe9\n");
    mode(&dir, "count", "in.txt").exits(4).says("in.txt:2").says("--encoding");
}
