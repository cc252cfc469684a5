//! `within` and masks.

use super::sql::query;
use super::{MARKER, assert_no_marker, assert_no_marker_in_batches, lake, records, spy};
use crate::sql::{self, of_phases, ready_dir, rows};
use crate::support::{Dir, Process, run, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use std::process::Stdio;

const DATA_SETS: [&str; 4] = ["csv", "jsonl", "parquet", "folders"];

/// The lake, whose data sets show the same two rows through a chain of `within`, and mask what the
/// usual catalog hides.
pub fn linked_lake() -> Dir {
    let dir = lake();
    let mut catalog = String::from(
        "[shops]\npath = 'shops.jsonl'\nwhere = { tenant = 'acme' }\nfields = ['tenant']\n\
         [sales]\npath = 'sales.csv'\nwithin = { shop = 'shops.code' }\nhide = ['shop']\n",
    );
    let paths = ["SECRET.csv", "SECRETcorp.and.acme.jsonl", "SECRET.parquet", "lake"];
    let pins = ["hide = ['pinSECRET']", "", "hide = ['user.pinSECRET']", ""];
    for ((name, path), pin) in DATA_SETS.iter().zip(paths).zip(pins) {
        let region = if *name == "folders" { ", region = 'hash'" } else { "" };
        catalog += &format!(
            "[{name}]\npath = '{path}'\nwithin = {{ id = 'sales.id' }}\n{pin}\nmask-key = 'mask.key'\n\
             mask = {{ email = 'hash', user.phone = 'last(2)'{region} }}\n"
        );
    }
    let shops = r#"{"code":"SECRET1","tenant":"acme"}
{"code":"SECRET2","tenant":"SECRETcorp"}"#;
    dir.write("sales.csv", "id,shop\n1,SECRET2\n2,SECRET1\n3,SECRET2\n4,SECRET1\n");
    dir.write("shops.jsonl", shops).write("mask.key", MARKER).write("catalog.toml", catalog);
    dir
}

#[test]
fn an_app_without_the_sdk_finds_no_marker() {
    let dir = linked_lake();
    for data_set in DATA_SETS {
        for flags in ["", "--param kind=bytes --split-size 40", "--threads 0 --workers 1"] {
            let ran = spy(&dir, data_set, flags).ok();
            let ids: Vec<_> = records(&ran).iter().map(|record| &record[..2]).collect();
            assert_eq!(ids, ["2|", "4|"], "{data_set} {flags}");
            assert!(ran.text().contains(r#""phone":"ET""#), "{}", ran.text());
        }
        for kind in ["json", "integer"] {
            spy(&dir, data_set, &format!("--param kind={kind}"));
        }
        for name in ["E mail", "email_2", "email.x", "user.phone", "user.Phone_2"] {
            spy(&dir, data_set, &format!("--param 'fields=id,{name}'"));
        }
        spy(&dir, data_set, "--param fault=panic").exits(3);
        spy(&dir, data_set, "--param source=lines").exits(2).says("only as rows");
        assert_no_marker_in_batches(&dir, data_set);
    }
    assert_no_marker(&dir, run(&mut dir.mr("describe --catalog catalog.toml")), "describe").ok();
}

#[test]
fn a_query_finds_no_marker_and_tests_only_what_is_shown() {
    let dir = linked_lake();
    for data_set in DATA_SETS {
        query(&dir, &format!("select * from {data_set}"), "").ok();
        query(&dir, &format!("select email::int from {data_set}"), "").exits(3);
        let count = |test: &str, flags: &str| {
            let text = format!("select count(*) as n from {data_set} where {test}");
            query(&dir, &text, flags).ok().text().to_owned()
        };
        assert_eq!(count("email like 'S%'", ""), "n\n0\n");
        assert_eq!(count("length(email) = 32", ""), "n\n2\n");
        assert_eq!(count("true", "--where \"email like 'S%'\""), "n\n0\n");
        assert_eq!(count("true", "--where \"user.phone = 'ET' and id > 2\""), "n\n1\n");
    }
    query(&dir, "select id from csv", "--where \"email = 'a' or id = 2\"").exits(2).says("masked");
}

#[test]
fn the_key_is_no_input_and_no_side_file() {
    let dir = linked_lake();
    for flags in ["--input raw=mask.key", "--file raw=mask.key"] {
        spy(&dir, "raw", flags).exits(2).says("only through the catalog");
    }
    let catalog = std::fs::read_to_string(dir.path("catalog.toml")).unwrap();
    dir.write("catalog.toml", catalog + "[open]\npath = '*.key'");
    spy(&dir, "open", "--param source=lines").exits(2).says("is a `mask-key`");
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    let dir = Dir::new();
    dir.write("t.csv", "id\n1\n");
    for (line, said) in [
        ("within = { id = 'c.id' }", "no data set `c` on catalog.toml:6"),
        ("within = { id = 'a' }", "such as \"orders.id\" on catalog.toml:6"),
        ("within = { id = 'a.id' }", "`a` is within `b` is within `a` on catalog.toml:6"),
        ("within = { id = 'b.id' }", "`b` is within `b` on catalog.toml:6"),
        ("within = {}", "is empty on catalog.toml:6"),
        ("mask = { id = 'first(2)' }", "no mask `first(2)` on catalog.toml:6"),
        ("mask = { id = 'hash' }", "no `mask-key`"),
        ("mask = { di = 'year' }", "names `di`, but has no such field on catalog.toml:6"),
        ("mask = { id = 'hash' }\nmask-key = 'absent'", "cannot read its `mask-key`"),
        (
            "within = { id = 'd.di' }\n[d]\npath = 't.csv'",
            "`d` has no such field on catalog.toml:6",
        ),
        ("within = { di = 'd.id' }\n[d]\npath = 't.csv'", "no such field on catalog.toml:6"),
    ] {
        let start = "[a]\npath = 't.csv'\nwithin = { id = 'b.id' }\n[b]\npath = 't.csv'";
        dir.write("catalog.toml", format!("{start}\n{line}"));
        run(&mut dir.mr("describe --catalog catalog.toml b")).exits(2).says(said);
    }
}

#[test]
fn a_cache_gives_back_neither_a_revoked_row_nor_an_old_hash() {
    let dir = ready_dir();
    let lines =
        "[lines]\npath = 'lines.csv'\nwithin = { id = 'orders.id' }\nmask = { id = 'hash' }";
    dir.write("catalog.toml", format!("orders.path = 'orders.csv'\n{lines}\nmask-key = 'key'"));
    dir.write("lines.csv", "id\n1\n2\n");
    let hashes = |orders: &str, key: &str| {
        dir.write("orders.csv", orders).write("key", key);
        rows(&dir, "select id from lines", "--catalog catalog.toml --cache cache")
    };
    let both = hashes("id\n1\n2\n", "one");
    assert_eq!((both.lines().count(), hashes("id\n2\n1\n", "one")), (2, both.clone()));
    assert_eq!(of_phases(&dir, "cached"), of_phases(&dir, "tasks"));
    assert_eq!(hashes("id\n1\n", "one"), both[..33]);
    assert_ne!(hashes("id\n1\n", "two"), both[..33]);
}

#[test]
fn a_job_does_not_resume_with_other_keys() {
    let dir = linked_lake();
    let flags =
        "--catalog catalog.toml --param input=folders --param fault=stall --split-size 200 -o out";
    let mut job = dir.job("spy", &format!("{flags} --app-timeout 5m"));
    let mut job = Process::spawn(job.stderr(Stdio::null()));
    wait_for("the journal", || dir.path("out.work/journal.redb").exists().then_some(()));
    kill_process(Pid::from_child(&job.0), Signal::TERM).unwrap();
    assert_eq!(job.wait(), Some(130));
    let resume = || dir.run("spy", &format!("{flags} --app-timeout 50ms --resume"));
    dir.write("mask.key", "another");
    resume().exits(2).says("the catalog has changed");
    dir.write("mask.key", MARKER).write("sales.csv", "id,shop\n2,SECRET1\n");
    resume().exits(2).says("the catalog has changed");
}

#[test]
fn keys_that_outgrow_the_memory_are_an_error() {
    let dir = ready_dir();
    let keys: String = (0..9_000).map(|number| format!("{number:0100}\n")).collect();
    dir.write("t.csv", format!("id\n{keys}"));
    dir.write("catalog.toml", "a.path = 't.csv'\n[b]\npath = 't.csv'\nwithin = { id = 'a.id' }");
    let count = "select count(*) from b";
    assert_eq!(rows(&dir, count, "--catalog catalog.toml --threads 0 --workers 1"), "9000\n");
    sql::sql(&dir, count, "--catalog catalog.toml --memory 1MiB").exits(2).says("half of --memory");
}
