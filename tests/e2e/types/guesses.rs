//! A guess that a later cell contradicts costs time, and never the answer.

use super::{copy, doubts, short, types};
use crate::support::{Dir, Process, free_address, run};

const AGAIN: &str = "running the job again";

/// More rows than a sample takes, with the `last` after them. Each has the fields `x` and `pad`.
fn long_csv(usual: &str, last: &str) -> String {
    let pad = "-".repeat(500);
    format!("x,pad\n{}{last},\"a\nb\"\n", format!("{usual},\"{pad}\n\"\n").repeat(4_000))
}

fn long_jsonl(usual: &str, last: &str) -> String {
    format!("{{\"x\":{usual},\"pad\":\"{}\"}}\n", "-".repeat(500)).repeat(4_000) + last
}

/// More files than a sample takes.
fn days(dir: &Dir, usual: &str, last: &str) {
    (0..70).for_each(|day| _ = dir.write(&format!("days/{day:02}.csv"), usual));
    dir.write("days/70.csv", last);
}

/// The first and the last value of `x`.
fn ends(dir: &Dir, args: &str) -> String {
    let rows = short(copy(dir, &format!("--param fields=x {args}")).says(AGAIN));
    format!("{} {}", rows.split(' ').next().unwrap(), rows.rsplit(' ').next().unwrap())
}

#[test]
fn a_late_cell_counts_as_if_it_had_come_first() {
    let dir = Dir::new();
    for (usual, last, kind, values) in [
        ("90210", "02134", "text", "x:90210 x:02134"),
        ("10", "2.5", "float", "x:10.0 x:2.5"),
        ("0.5", "9007199254740993", "decimal(38,1)", "x:0.5 x:9007199254740993.0"),
        ("", "9", "integer", "x:null x:9"),
        ("01/02/2026", "13/02/2026", "date", "x:2026-02-01 x:2026-02-13"),
        ("1.200", "\"9,5\"", "float", "x:1200.0 x:9.5"),
    ] {
        dir.write("t.csv", long_csv(usual, last));
        for splits in ["", "--split-size 70KB"] {
            assert_eq!(ends(&dir, &format!("t.csv {splits}")), values);
            assert_eq!((&*types(&dir), &dir.report()["counters"]["rows"]), (kind, &4_001.into()));
        }
    }
    dir.write("t.csv", long_csv("1", "NA"));
    assert!(!copy(&dir, "t.csv --param fields=x").ok().stderr.contains(AGAIN));
}

#[test]
fn a_late_json_value_or_key_counts_too() {
    let dir = Dir::new();
    for (usual, last, kind, values) in [
        ("\"a\"", r#"{"x":1}"#, "json", "x:a x:1"),
        (
            r#"{"a":1}"#,
            r#"{"x":{"b":[true]}}"#,
            "struct<a:integer,b:list<boolean>>",
            "x:{a:1,b:null} x:{a:null,b:[true]}",
        ),
    ] {
        dir.write("t.jsonl", long_jsonl(usual, last));
        assert_eq!(ends(&dir, "t.jsonl --split-size 300KB"), values);
        assert_eq!(types(&dir), kind);
    }
    dir.write("t.jsonl", long_jsonl("1", r#"{"coupon":"SAVE"}"#));
    assert!(short(copy(&dir, "t.jsonl")).ends_with(" x:null,pad:null,coupon:SAVE"));
    // The app refuses the first plan, for want of that field.
    assert!(
        short(copy(&dir, "t.jsonl --param fields=coupon")).ends_with("coupon:null coupon:SAVE")
    );
    copy(&dir, "t.jsonl --param fields=other").exits(2).says("no field other");
}

#[test]
fn a_column_that_a_later_file_adds_is_read_and_one_that_it_lacks_is_an_error() {
    let dir = Dir::new();
    dir.write("in/1.csv", "id,amount\n1,10\n").write("in/3.csv", "id,amount,fee\n2,20,3\n");
    for app in ["columnar", "select"] {
        assert_eq!(dir.run(app, "in").ok().text(), "id,amount,fee\n1,10,\n2,20,3\n");
    }
    dir.write("in/2.csv", "id,note\n3,x\n");
    copy(&dir, "in").exits(4).says("there is no field `amount`");
    assert_eq!(
        short(copy(&dir, "in --max-bad-files 1")),
        "id:1,amount:10,fee:null id:2,amount:20,fee:3"
    );
}

#[test]
fn a_guess_is_checked_to_the_end_before_a_job_fails() {
    let dir = Dir::new();
    dir.write("t.csv", long_csv("7", "x7"));
    assert!(ends(&dir, "t.csv --param fail-at=7 --threads 1").ends_with("x:x7"));
    assert!(doubts(&dir, "t.csv").contains("\"x7\" among numbers"));
    dir.write("t.csv", long_csv("7", "8"));
    let failed = copy(&dir, "t.csv --param fail-at=7").exits(3).says("t.csv:2");
    assert!(!failed.stderr.contains(AGAIN));
}

#[test]
fn a_second_plan_works_with_standard_input_bad_records_and_the_cache() {
    let dir = Dir::new();
    dir.write("t.csv", long_csv("10", "1,2,3\n2.5"));
    let mut piped =
        dir.job("columnar", "- --param fields=x --max-bad-records 1 --rejects bad -o out");
    run(piped.stdin(std::fs::File::open(dir.path("t.csv")).unwrap())).ok().says(AGAIN);
    assert_eq!((&*types(&dir), &dir.report()["skipped_records"]), ("float", &1.into()));
    assert_eq!(std::fs::read_to_string(dir.path("bad")).unwrap().lines().count(), 1);

    let cached = "days --cache cache --split-size 16";
    for (last, first) in
        [("x\n3\n", "x:1 "), ("x\n2.5\n", "x:1.0 "), ("x\n2.5\n", "x:1.0 "), ("x\n4\n", "x:1 ")]
    {
        days(&dir, "x\n1\n", last);
        assert!(short(copy(&dir, cached)).starts_with(first), "{last}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_that_was_planned_again_resumes_with_its_second_plan() {
    let dir = Dir::new();
    days(&dir, "x\n1\n", "x\n2.5\n");
    let full = std::fs::File::create("/dev/full").unwrap();
    let stopped = dir.job("columnar", "days --output-format jsonl").stdout(full).output().unwrap();
    assert_eq!(stopped.status.code(), Some(1));
    let resumed = copy(&dir, "days --resume");
    assert!(!resumed.stderr.contains(AGAIN) && short(resumed).starts_with("x:1.0 "));
    assert_eq!(dir.report()["phases"][0]["resumed"], 1);
}

#[test]
fn workers_stay_for_the_second_plan() {
    let (dir, address) = (Dir::new(), free_address());
    days(&dir, "x\n1\n", "x\n2.5\n");
    assert_eq!(ends(&dir, "days --threads 0 --workers 1"), "x:1.0 x:2.5");
    run(&mut dir.mr("keygen keys")).ok();
    let mut worker = Process::spawn(&mut dir.mr(&format!("worker --join {address} --keys keys")));
    let flags = format!("days --threads 0 --listen {address} --keys keys --job-timeout 3m");
    assert_eq!(ends(&dir, &flags), "x:1.0 x:2.5");
    assert_eq!(worker.wait(), Some(0));
}

#[test]
fn a_pipe_cannot_plan_again_so_it_names_the_flag() {
    let dir = Dir::new();
    dir.write("sample.csv", "x\n1\n").write("t.csv", "x\n1\n2.5\n");
    let map = |flags: &str| {
        let app = crate::support::app("columnar");
        run(&mut dir.mr(&format!("pipe map --app {app} --columns sample.csv t.csv {flags}")))
    };
    map("").exits(4).says("t.csv:3").says("--type FIELD=KIND");
    assert_eq!(map("--type x=float").ok().text(), "x\n1.0\n2.5\n");
}

#[test]
fn the_types_of_a_restricted_data_set_follow_from_the_rows_that_it_shows() {
    let dir = Dir::new();
    days(&dir, "tenant,x\nacme,1\nother,secret\n", "tenant,x\nother,0.5\nacme,2\n");
    dir.write("t.jsonl", long_jsonl("1", r#"{"x":"secret","hidden":1}"#));
    let catalog = "[days]\npath = \"days\"\nwhere = { tenant = \"acme\" }\n\
                   [t]\npath = \"t.jsonl\"\nwhere = \"pad is not null\"\nhide = [\"pad\"]\n";
    dir.write("c.toml", catalog);
    for (input, kinds) in [("days", "text integer"), ("t", "integer")] {
        let ran = copy(&dir, &format!("--catalog c.toml --param input={input}")).ok();
        assert_eq!((&*types(&dir), ran.stderr.contains(AGAIN)), (kinds, false));
    }
    dir.write("days/71.csv", "tenant,x\nacme,0.5\n");
    copy(&dir, "--catalog c.toml --param input=days --for-author").ok();
    assert_eq!(types(&dir), "text float");
}

#[test]
#[cfg(target_os = "linux")]
fn the_cache_spares_a_later_job_the_pass_over_all_rows() {
    let dir = Dir::new();
    dir.write("t.csv", long_csv("10", "2.5"));
    let entries = || dir.list("cache/_mr-cache-v1/entries");
    assert_eq!(ends(&dir, "t.csv --cache cache"), "x:10.0 x:2.5");
    let evidence: Vec<_> = entries()
        .into_iter()
        .map(|entry| dir.path(&format!("cache/_mr-cache-v1/entries/{entry}/description")))
        .filter(|path| std::fs::read(path).unwrap().windows(20).any(|it| it == [b'-'; 20]))
        .collect();
    let inode = || std::os::unix::fs::MetadataExt::ino(&evidence[0].metadata().unwrap());
    let before = inode();
    assert_eq!(ends(&dir, "t.csv --cache cache"), "x:10.0 x:2.5");
    assert_eq!((evidence.len(), inode()), (1, before), "the entry was read, and not made again");
}
