//! Giving many cores enough to do.

use crate::support::{Dir, prose, run};
use flate2::{Compression, write::GzEncoder};
use redb::{Database, ReadableTable, TableDefinition};
use serde_json::Value;
use std::fs::File;
use std::io::Write;

const GREP: &str = "in --param pattern=needle";

/// Holds `in`: over 128 MiB, from where the rules for splits differ.
fn with_large_input() -> Dir {
    let dir = Dir::new();
    dir.write("in", format!("{}\nneedle\n", "x".repeat((1 << 16) - 8)).repeat(160 << 4));
    dir
}

fn maps(dir: &Dir) -> Value {
    dir.report()["phases"][0]["tasks"].clone()
}

#[test]
fn only_a_step_without_a_combiner_to_lose_gets_many_splits() {
    let dir = with_large_input();
    assert_eq!(dir.run("grep", GREP).ok().text(), "needle\n".repeat(160 << 4));
    assert_eq!(maps(&dir), 10);
    dir.run("wc", "in -o counts").ok();
    assert_eq!(maps(&dir), 8);
}

/// Leaves the journal of a job that has done nothing yet, and began under `rule`.
fn begin_under(rule: Option<&str>, dir: &Dir, app: &str, args: &str) {
    // Standard output that cannot be written fails the job at its very end.
    let full = File::options().write(true).open("/dev/full").unwrap();
    run(dir.job(app, args).stdout(full)).exits(1);

    let journal = dir.path(&format!("work/{}/journal.redb", dir.list("work")[0]));
    let change = Database::open(journal).unwrap().begin_write().unwrap();
    let mut entries = change.open_table(TableDefinition::<u64, &[u8]>::new("entries")).unwrap();
    let mut first: Value = rmp_serde::from_slice(entries.get(0).unwrap().unwrap().value()).unwrap();
    let fields = first["Run"].as_object_mut().unwrap();
    fields.remove("split_rule").unwrap();
    fields.extend(rule.map(|rule| ("split_rule".into(), rule.into())));
    entries.retain(|_, _| false).unwrap();
    entries.insert(0, &*rmp_serde::to_vec_named(&first).unwrap()).unwrap();
    drop(entries);
    change.commit().unwrap();
}

#[test]
fn a_journal_that_names_no_rule_for_splits_resumes_with_few() {
    let (dir, args) = (with_large_input(), format!("{GREP} --work-dir work"));
    begin_under(None, &dir, "grep", &args);
    let resumed = dir.run("grep", &format!("{args} --resume")).ok();
    assert_eq!((resumed.text(), maps(&dir)), (&*"needle\n".repeat(160 << 4), 8.into()));
}

#[test]
fn an_archive_gets_reducers_for_its_content_unless_its_journal_is_older() {
    let (dir, text) = (Dir::new(), format!("{:65535}\n", "word").repeat(17 << 4));
    let mut archive = GzEncoder::new(Vec::new(), Compression::none());
    archive.write_all(text.as_bytes()).unwrap();
    dir.write("in.gz", archive.finish().unwrap());
    let reducers = |args: &str| {
        assert_eq!(dir.run("wc", args).ok().text(), "word\t272\n");
        dir.report()["phases"][1]["tasks"].clone()
    };
    assert_eq!(reducers("in.gz"), 3);
    for rule in [None, Some("ManyWhereCheap")] {
        begin_under(rule, &dir, "wc", "in.gz --work-dir work");
        assert_eq!(reducers("in.gz --work-dir work --resume"), 2);
    }
}

#[test]
fn many_small_map_outputs_give_the_parts_of_a_few_large_ones() {
    let dir = Dir::new();
    dir.write("in", prose(2, 400_000, 5_000));
    let joined = |output| dir.parts(output).into_values().collect::<Vec<_>>().concat();
    for app in ["wc", "sort"] {
        dir.run(app, "in --reducers 40 -o few --overwrite").ok();
        for workers in ["--threads 2", "--threads 0 --workers 2"] {
            let many = "in --reducers 40 --split-size 2KB -o many --overwrite";
            dir.run(app, &format!("{many} {workers}")).ok();
            assert!(maps(&dir).as_u64() > Some(150));
            assert!(joined("many") == joined("few"), "{app} {workers}");
        }
    }
}

#[test]
fn a_job_that_leaves_most_threads_idle_says_what_would_help() {
    let dir = Dir::new();
    let text = prose(1, 9 << 20, 1 << 30) + "BOOM\n";
    dir.write("in", &text).write("in.zst", zstd::encode_all(text.as_bytes(), 1).unwrap());
    // The record that is skipped makes its task slow, whatever the machine.
    let slow = "--param fault=loop --param on=BOOM --app-timeout 500ms --max-bad-records 1 \
        --threads 4 --reducers 2 -o out --overwrite";
    let ran = dir.run("faulty", &format!("in --split-size 1GiB {slow}")).ok();
    ran.says("the map kept only 1 of 4 threads busy; --split-size 2MiB would use more");
    dir.run("faulty", &format!("in.zst {slow}")).ok().says("one task reads all of in.zst");
    assert!(!dir.run("faulty", &format!("in {slow}")).ok().stderr.contains("threads busy"));
}
