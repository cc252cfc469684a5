//! Writing Delta tables.

use super::s3::job_at;
use super::s3_mock::{Action, Mock};
use crate::python;
use crate::sql::{ready_dir, sql};
use crate::support::{Dir, Process, Ran, run, wait_for};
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
fn a_job_that_resumes_overwrites_unless_the_table_is_as_it_left_it() {
    let dir = inputs();
    dir.write("other.csv", "day,v\nc,7\n");
    for (args, expected) in [
        ("late.csv", "5"),
        ("late.csv --append", "55"),
        ("late.csv --overwrite --resume", "5"),
        ("other.csv --overwrite", "7"),
        ("late.csv --overwrite-partitions --resume", "57"),
    ] {
        write(&dir, args).ok();
        assert_eq!(values_on_disk(&dir), expected, "{args}");
    }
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
fn a_script_that_gives_no_rows_appends_none_and_one_that_gives_json_is_refused() {
    let dir = python::ready_dir();
    dir.write("late.csv", "day,v\nb,5\n");
    write(&dir, "late.csv").ok();
    let append = |values: &str| {
        let rows = format!("[dict(day='b', v=it) for it in eval('{values}')]");
        let source = format!("import mr\njob = mr.table().map(lambda row: {rows})");
        python::script(
            &dir,
            &source,
            "late.csv --output-format delta --partition-by day -o t --append",
        )
    };
    append("[]").ok();
    append("[1, \"a\"]").exits(2).says("no type for `v`");
    assert_eq!(values_on_disk(&dir), "5");
}

#[test]
fn fields_that_differ_only_in_case_are_refused() {
    let dir = ready_dir();
    dir.write("t.jsonl", r#"{"o": {"id": 1, "ID": 2}, "p": [{"q": {"a": 1, "A": 2}}]}"#);
    for (columns, said) in [
        ("o", "twice within `o`"),
        ("p", "twice within `p`"),
        ("1 as n, 2 as \"N\"", "`N` twice, in any case"),
    ] {
        let query = format!("select {columns} from input");
        sql(&dir, &query, "t.jsonl --output-format delta -o t").exits(2).says(said);
        assert!(!dir.path("t").exists());
    }
}

#[test]
fn on_s3_a_job_that_loses_a_version_takes_the_next() {
    // The first two tries at version 1 wait for each other.
    let (tries, both) = (AtomicUsize::new(0), std::sync::Barrier::new(2));
    let s3 = Mock::start(move |request| {
        if request.method == "PUT"
            && request.key.ends_with("01.json")
            && tries.fetch_add(1, SeqCst) < 2
        {
            both.wait();
        }
        Action::Serve
    });
    let dir = inputs();
    let job = |args: &str| job_at(&s3.endpoint, &dir, "select", args);
    let write = |args: String| job(&format!("{args} {TO_TABLE} s3://data/t"));
    run(&mut write("first.csv".into())).ok();
    let start = |n| Process::spawn(&mut write(format!("late.csv --append --work-dir work{n}")));
    for mut job in [0, 1].map(start) {
        assert_eq!(job.wait(), Some(0));
    }
    assert_eq!(values(run(&mut job("s3://data/t --param fields=v"))), "12355");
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
fn a_checkpoint_stands_for_the_commits_before_it() {
    let dir = inputs();
    write(&dir, "first.csv").ok();
    write(&dir, "late.csv --overwrite-partitions").ok();
    dir.write("more.csv", "day,v\nc,7\n");
    for version in 2..20 {
        write(&dir, "more.csv --append").ok();
        // Each checkpoint is made from the one before.
        if version % 10 == 9 {
            dir.shell(&format!(
                "rm t/_delta_log/*.json; ls t/_delta_log/*0{version}.checkpoint.parquet"
            ))
            .ok();
        }
    }
    assert_eq!(dir.list("t/_delta_log").iter().filter(|it| it.ends_with(".parquet")).count(), 2);
    write(&dir, "more.csv --append --resume").ok();
    assert_eq!(values_on_disk(&dir), format!("135{}", "7".repeat(18)));
    let removals =
        format!("t/_delta_log/{:020}.checkpoint.parquet --param fields=remove.partitionValues", 19);
    assert_eq!(dir.run("select", &removals).ok().text().matches("\"b\"").count(), 1);
}

/// Kills a job at each write that makes its commit and its checkpoint, and resumes it once another job
/// has appended. Copies each table into `dir`, after the kill and in the end, and gives each copy's
/// name with the values of its versions.
fn kill_at_each_write(dir: &Dir) -> Vec<(String, &'static [&'static str])> {
    // How many more writes the server takes, and how many it has left unanswered.
    let counts = Arc::new([usize::MAX, 0].map(AtomicUsize::new));
    let (shared, [left, ignored]) = (counts.clone(), &*counts);
    let s3 = Mock::start(move |request| {
        let is_write = request.completes() || request.method == "PUT" && request.query.is_empty();
        if !is_write || shared[0].fetch_sub(1, SeqCst) > 0 {
            return Action::Serve;
        }
        shared[1].fetch_add(1, SeqCst);
        Action::Ignore
    });
    let job = |args: String| job_at(&s3.endpoint, dir, "select", &args);
    let mut copies = Vec::new();
    // The part, the commit, the checkpoint, and the hint that names it.
    for writes in 0..4 {
        let table = format!("t{writes}");
        let write = |args: &str| job(format!("{args} {TO_TABLE} s3://data/{table}"));
        let mut check = |when: &str, versions: &'static [&'static str]| {
            let read = run(&mut job(format!("s3://data/{table} --param fields=v")));
            assert_eq!(values(read), versions[versions.len() - 1], "{when}/{table}");
            let objects = &s3.bucket.lock().unwrap().objects;
            for (key, object) in objects.iter().filter(|(key, _)| key.starts_with(&table)) {
                dir.write(&format!("{when}/{key}"), &object.bytes);
            }
            copies.push((format!("{when}/{table}"), versions));
        };
        run(&mut write("first.csv")).ok();
        let first = format!("{table}/_delta_log/{:020}.json", 0);
        let often = r#""configuration":{"delta.checkpointInterval":"1"}"#;
        s3.put([(&first, &s3.text(&first).replace(r#""configuration":{}"#, often))]);
        left.store(writes, SeqCst);
        let killed = Process::spawn(&mut write("late.csv --overwrite"));
        wait_for("a write", || (ignored.load(SeqCst) > writes).then_some(()));
        drop(killed);
        check("killed", if writes < 2 { &["123"] } else { &["123", "5"] });
        run(&mut write("first.csv --append --work-dir other")).ok();
        run(&mut write("late.csv --overwrite --resume")).ok();
        check("resumed", if writes < 2 { &["123", "112233", "5"] } else { &["123", "5", "1235"] });
    }
    copies
}

#[test]
fn a_job_that_is_killed_in_its_commit_and_resumed_commits_once() {
    let dir = inputs();
    for (table, versions) in kill_at_each_write(&dir) {
        // A log that ends sooner is an earlier version.
        for (version, expected) in versions.iter().enumerate().rev() {
            let read = dir.run("select", &format!("{table} --param fields=v"));
            assert_eq!(values(read), *expected, "{table} at {version}");
            dir.shell(&format!("rm {table}/_delta_log/{version:020}.*")).ok();
        }
    }
}

#[test]
#[ignore = "needs deltalake"]
fn deltalake_reads_each_version_after_a_job_was_killed() {
    let dir = inputs();
    let program = r#"
import deltalake, json, os, sys
for table, expected in json.loads(sys.argv[1]):
    versions = [deltalake.DeltaTable(table, version=n) for n in range(deltalake.DeltaTable(table).version() + 1)]
    found = ["".join(sorted(map(str, it.to_pyarrow_table()["v"].to_pylist()))) for it in versions]
    assert found == expected, (table, found)
os._exit(0)
"#;
    let copies = serde_json::to_string(&kill_at_each_write(&dir)).unwrap();
    run(dir.command("python3").args(["-c", program, &copies])).ok();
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
deltalake.write_deltalake("theirs", pa.Table.from_pylist([row]), configuration={"delta.checkpointInterval": "1"})
deltalake.DeltaTable("theirs").create_checkpoint()
"#,
    );
    dir.run("select", "theirs --output-format delta -o ours").ok();
    dir.run("select", "ours --output-format delta -o theirs --append").ok();
    python(
        r#"
[row] = deltalake.DeltaTable("theirs", version=0).to_pyarrow_table().to_pylist()
# Our checkpoint is all that is left to go by.
os.remove(f"theirs/_delta_log/{0:020}.json")
os.remove(f"theirs/_delta_log/{0:020}.checkpoint.parquet")
assert deltalake.DeltaTable("theirs").to_pyarrow_table().to_pylist() == [row, row]
ours = deltalake.DeltaTable("ours")
for name in "n", "s", "d", "at", "ntz":
    assert ours.to_pyarrow_table(filters=[(name, "=", row[name])]).to_pylist() == [row], name
"#,
    );
}
