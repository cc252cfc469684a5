//! Writing Delta tables.

use super::s3::job_at;
use super::s3_mock::{Action, Mock};
use crate::support::{Dir, Process, Ran, run};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const TO_TABLE: &str = "--output-format delta --partition-by day --type v=integer -o";

fn inputs() -> Dir {
    let dir = Dir::new();
    dir.write("first.csv", "day,v\na/é %,1\n,3\nb,2\n").write("late.csv", "day,v\nb,5\n");
    dir
}

fn write(dir: &Dir, args: &str) -> Ran {
    dir.run("select", &format!("{TO_TABLE} t {args}"))
}

/// The digits in the column `v`, in order.
fn values(read: Ran) -> String {
    read.ok().sorted_lines().concat().replace('v', "")
}

fn values_on_disk(dir: &Dir) -> String {
    values(dir.run("select", "t --param fields=v"))
}

#[test]
fn each_mode_is_one_commit_and_a_misfit_is_refused() {
    let dir = inputs();
    for (args, expected) in [
        ("first.csv", "123"),
        ("late.csv --overwrite-partitions", "135"),
        ("late.csv --append", "1355"),
        ("late.csv --append --resume", "1355"),
        ("first.csv --overwrite --resume", "123"),
        ("first.csv --overwrite --resume", "123"),
    ] {
        write(&dir, args).ok();
        assert_eq!(values_on_disk(&dir), expected, "{args}");
    }
    let commits = || dir.list("t/_delta_log").iter().filter(|it| it.ends_with(".json")).count();
    assert_eq!(commits(), 4);
    dir.write("wide.csv", "day,v,w\na,1,x\n").write("plain/file", "");
    write(&dir, "late.csv").exits(2).says("already exists");
    write(&dir, "wide.csv --append").exits(2).says("lacks the column \"w\"");
    for (args, cause) in [
        ("-o t --append --type v=integer", "partitioned by"),
        ("-o t --append --partition-by day --type v=text", "\"v\" is \"long\" there"),
        ("-o plain --overwrite", "no Delta table"),
        ("-o t/day=b", "without its log"),
        ("-o new --type v=unsigned", "no type for `v`"),
        ("", "with --output"),
    ] {
        dir.run("select", &format!("late.csv --output-format delta {args}")).exits(2).says(cause);
    }
    dir.run("select", "late.csv -o new --append").exits(2).says("needs --output-format delta");
    assert_eq!(commits(), 4);
    let protocol = r#"{"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["rowTracking"]}}"#;
    dir.write(&format!("t/_delta_log/{:020}.json", 4), protocol);
    write(&dir, "late.csv --append").exits(2).says("rowTracking");
}

#[test]
fn jobs_that_append_at_once_all_commit() {
    let dir = inputs();
    write(&dir, "first.csv").ok();
    let start = |n| {
        let args = format!("{TO_TABLE} t late.csv --append --work-dir work{n}");
        Process::spawn(&mut dir.job("select", &args))
    };
    for mut job in [0, 1, 2].map(start) {
        assert_eq!(job.wait(), Some(0));
    }
    assert_eq!(values_on_disk(&dir), "123555");
}

#[test]
fn a_commit_that_is_cut_short_at_any_write_counts_wholly_or_not_at_all() {
    // How many more writes the server takes.
    let left = Arc::new(AtomicUsize::new(usize::MAX));
    let counted = left.clone();
    let s3 = Mock::start(move |request| {
        let is_write = request.completes() || request.method == "PUT" && request.query.is_empty();
        let is_taken = || counted.load(SeqCst) > 0 && counted.fetch_sub(1, SeqCst) > 0;
        if is_write && !is_taken() { Action::Refuse(403, "AccessDenied") } else { Action::Serve }
    });
    let dir = inputs();
    let select = |args: String| run(&mut job_at(&s3.endpoint, &dir, "select", &args));
    // The mark of a new table, the one part, and the commit.
    for writes in 0..=3 {
        let write = |flag| select(format!("late.csv {TO_TABLE} s3://data/t{writes} {flag}"));
        let read = || select(format!("s3://data/t{writes} --param fields=v"));
        left.store(writes, SeqCst);
        write("").exits(if writes < 3 { 1 } else { 0 });
        read().exits(if writes < 3 { 4 } else { 0 });
        left.store(usize::MAX, SeqCst);
        write("--append --resume").ok();
        assert_eq!(values(read()), "5");
    }
}

#[test]
#[ignore = "needs deltalake"]
fn deltalake_reads_each_version_and_its_own_table_after_an_append() {
    let dir = inputs();
    for args in [
        "first.csv",
        "late.csv --overwrite-partitions",
        "late.csv --append",
        "late.csv --overwrite",
    ] {
        write(&dir, args).ok();
    }
    let python = |program: &str| {
        let program = format!(
            "import datetime as dt, decimal, os, deltalake, pyarrow as pa\n{program}\nos._exit(0)"
        );
        run(dir.command("python3").args(["-c", &program])).ok();
    };
    python(
        r#"
def rows(version):
    return sorted((it["v"], it["day"]) for it in deltalake.DeltaTable("t", version=version).to_pyarrow_table().to_pylist())
a, null, b = (1, "a/é %"), (3, None), (5, "b")
assert [rows(n) for n in range(4)] == [[a, (2, "b"), null], [a, null, b], [a, null, b, b], [b]]
time = dt.datetime(2026, 1, 31, 12, 0, 0, 999999)
row = {"n": 1, "s": "é" * 99, "f": 0.5, "d": time.date(), "ntz": time, "at": time.replace(tzinfo=dt.UTC),
       "m": decimal.Decimal("1.25"), "l": [1], "o": {"x": True}, "b": b"\xff"}
deltalake.write_deltalake("theirs", pa.Table.from_pylist([row]))
deltalake.DeltaTable("theirs").create_checkpoint()
"#,
    );
    dir.run("select", "theirs --output-format delta -o ours").ok();
    dir.run("select", "ours --output-format delta -o theirs --append").ok();
    python(
        r#"
[row] = deltalake.DeltaTable("theirs", version=0).to_pyarrow_table().to_pylist()
assert deltalake.DeltaTable("theirs").to_pyarrow_table().to_pylist() == [row, row]
ours = deltalake.DeltaTable("ours")
for name in "n", "s", "d", "at", "ntz":
    assert ours.to_pyarrow_table(filters=[(name, "=", row[name])]).to_pylist() == [row], name
"#,
    );
}
