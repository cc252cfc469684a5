//! What release 0.1 wrote: saved records, `mr pipe` lines, journals, a cache, an output and the
//! catalog that it read. Never make them anew.
//!
//! Each `work-*` is the work folder of a job with the input and flags below, with its journal
//! compressed. Those of `wc.wasm` lack their last part, and that of `countdown.wasm` was interrupted.

use crate::support::{Dir, root, run};
use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

/// A scratch folder with a copy of the fixtures.
fn fixtures() -> Dir {
    let (dir, v1) = (Dir::new(), root().join("tests/fixtures/v1"));
    run(dir.command("cp").arg("-R").arg(v1.join(".")).arg(".")).ok();
    dir
}

/// Resumes `app` on `input` from the folder `work` into `out`, and runs it anew into `afresh`.
/// Gives the tasks that the first ran.
fn resume(dir: &Dir, app: &str, work: &str, input: &str, flags: &str) -> Vec<String> {
    fs::rename(dir.path(work), dir.path("out.work")).unwrap();
    let journal = zstd::decode_all(File::open(dir.path("out.work/journal.redb.zst")).unwrap());
    dir.write("out.work/journal.redb", journal.unwrap());
    let file = File::options().write(true).open(dir.path(input)).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000)).unwrap();

    let job = format!("run --app {app} {input} {flags}");
    run(&mut dir.mr(&format!("{job} -o out --resume --threads 1 --report report.json"))).ok();
    run(&mut dir.mr(&format!("{job} -o afresh"))).ok();
    let attempts = dir.report()["attempts"].as_array().unwrap().clone();
    attempts.iter().map(|attempt| attempt["task"].as_str().unwrap().into()).collect()
}

#[test]
fn a_job_of_several_default_splits_resumes() {
    let dir = fixtures();
    let colours = ["red", "green", "blue"].iter().cycle();
    let lines = colours.zip(["one", "two", "three", "four", "five"].iter().cycle()).take(320_000);
    dir.write("big.txt", lines.map(|(a, b)| format!("{a} {b}\n")).collect::<String>());
    let ran = resume(&dir, "wc.wasm", "work-splits", "big.txt", "");
    assert_eq!(ran, ["map-0-0", "map-0-1", "map-0-2", "reduce-0-1"]);
    assert_eq!(dir.parts("out"), dir.parts("afresh"));
}

#[test]
fn a_job_that_writes_parquet_resumes() {
    let dir = fixtures();
    let flags = "--split-size 40 --reducers 3 --output-format parquet";
    let ran = resume(&dir, "wc.wasm", "work-parquet", "in.txt", flags);
    assert_eq!(ran[4..], ["reduce-0-2"]);
    let rows = |output| dir.run("select", &format!("{output} --output-format jsonl")).ok().stdout;
    assert!(!rows("out").is_empty());
    assert_eq!(rows("out"), rows("afresh"));
}

#[test]
fn a_loop_resumes_from_the_round_that_it_had_reached() {
    let dir = fixtures();
    let wasm = zstd::decode_all(File::open(dir.path("countdown.wasm.zst")).unwrap());
    dir.write("countdown.wasm", wasm.unwrap()).write("numbers", "40\n3\n");
    let ran = resume(&dir, "countdown.wasm", "work-loop", "numbers", "");
    assert!(ran.contains(&"map-1.39-0".into()) && !ran.contains(&"map-1.1-0".into()), "{ran:?}");
    assert_eq!(dir.parts("out")["part-00000"], b"3\t3\n40\t780\n");
    assert_eq!(dir.report()["counters"]["turns"], 80);
}

/// Another `mr` has other keys, so it need not find these entries.
#[test]
fn a_cache_is_added_to_and_evicted() {
    let dir = fixtures();
    dir.shell("chmod -R go-w cache").ok();
    let job = |flags| run(&mut dir.mr(&format!("run --app wc.wasm in.txt {flags}"))).ok();
    let entries = || dir.list("cache/_mr-cache-v1/entries");
    let (old, plain) = (entries(), job(""));
    assert_eq!(job("--cache cache --cache-explain").text(), plain.text());
    assert_eq!(job("--cache cache").says("2 cached tasks").text(), plain.text());
    assert!(old.iter().all(|entry| entries().contains(entry)));
    job("--cache cache --cache-size 1");
    assert_eq!(entries(), [""; 0]);
}

/// `visits` is the output of that app with these flags.
#[test]
fn a_partitioned_output_with_named_ones_is_read_and_replaced() {
    let dir = fixtures();
    let flags = "-o visits --output-format parquet --partition-by day \
                 --partition-by notes=day --partition-by rejects=bytes";
    let rows = |output, fields| {
        let ran = dir.run("select", &format!("visits/{output} --param fields={fields}")).ok();
        ran.text().lines().skip(1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(rows("visits", "day,user,hits"), "2026-01-01,ann,2 2026-01-02,bo,1");
    assert_eq!(rows("notes", "day,note"), "2026-01-01,#holiday");
    assert_eq!(rows("rejects", "line,bytes"), "oops,4");

    dir.write("late", "2026-01-02 cy\n");
    dir.run("visits", &format!("late {flags} --overwrite-partitions")).ok();
    assert_eq!(rows("visits", "day,user,hits"), "2026-01-01,ann,2 2026-01-02,cy,1");
    dir.run("visits", &format!("late {flags} --overwrite")).ok();
    assert_eq!(rows("visits", "day,user,hits"), "2026-01-02,cy,1");
}

#[test]
fn a_catalog_and_a_saved_record_of_its_restricted_data_set_show_the_same_share() {
    let dir = fixtures();
    let now = "--catalog private/catalog.toml --param input=orders --param fault=panic";
    for args in ["--repeat private/restricted.record", now] {
        let ran = dir.run("spy", args).exits(3).says("orders/0.csv").says("2|acme|10");
        assert!(!ran.stderr.contains("SECRET"));
    }
}

#[test]
fn saved_records_repeat_their_faults() {
    let dir = fixtures();
    let map = dir.run("witness", "--repeat map.record --file side=in.txt");
    map.exits(3).says("panicked on poison:2\n  <on purpose>");
    dir.run("faulty", "--repeat reduce.record").exits(3).says("panicked on key \"BOOM\"");
    dir.run("faulty", "--repeat reduce.record --param on=other").ok().says("handled the record");
}

#[test]
fn pipe_reads_and_writes_the_same_lines() {
    let script = "mr pipe map --app wc.wasm --name in.txt < in.txt | cmp - pipe-map.txt
        LC_ALL=C sort pipe-map.txt | mr pipe reduce --app wc.wasm | cmp - pipe-reduce.txt";
    let dir = fixtures();
    dir.shell(script).ok();
    let json = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
    let now = json(&dir.shell("mr pipe plan --app wc.wasm").ok().stdout);
    let then = json(&fs::read(dir.path("pipe-plan.json")).unwrap());
    assert_eq!((&now["version"], &now["steps"]), (&then["version"], &then["steps"]));
}
