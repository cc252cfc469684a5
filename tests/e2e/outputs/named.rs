//! Several outputs from one job.

use crate::support::{Dir, app, run};
use std::collections::BTreeMap;

pub const LOG: &str =
    "2024-03-01 ann\noops\n2024-03-02 bob\n2024-03-01 ann\n2024-03-02 #late\n2024-03-01 ann\n";

fn texts(dir: &Dir, output: &str) -> BTreeMap<String, String> {
    let text = |(path, bytes)| (path, String::from_utf8(bytes).unwrap());
    dir.tree(output).into_iter().map(text).collect()
}

#[test]
fn each_output_has_a_folder_and_flags_of_its_own() {
    let dir = Dir::new();
    dir.write("log", LOG);
    let flags =
        "--partition-by day --separator ';' --output-format rejects=jsonl --partition-by notes=day";
    dir.run("visits", &format!("log {flags} -o out")).ok();
    let mut files = texts(&dir, "out");
    for folder in ["", "visits/", "rejects/", "notes/"] {
        assert_eq!(files.remove(&format!("{folder}_SUCCESS")).as_deref(), Some(""));
        let marker = files.remove(&format!("{folder}.mr-output-v1")).unwrap();
        assert_eq!(marker.is_empty(), folder.is_empty());
    }
    let expected = [
        ("visits/day=2024-03-01/part-00000.csv", "user;hits\nann;3\n"),
        ("visits/day=2024-03-02/part-00000.csv", "user;hits\nbob;1\n"),
        ("notes/day=2024-03-01/part-000-reduce-00000.csv", "note\nann is busy\n"),
        ("notes/day=2024-03-02/part-000-map-00000.csv", "note\n#late\n"),
        ("rejects/part-000-map-00000.jsonl", "{\"line\":\"oops\",\"bytes\":4}\n"),
        ("rejects/part-000-reduce-00000.jsonl", ""),
    ];
    assert_eq!(files, expected.map(|(path, text)| (path.into(), text.into())).into());

    dir.write("log", "2024-03-01 ann\n");
    dir.run("visits", "log -o out --overwrite").ok();
    assert_eq!(dir.parts("out/visits")["part-00000.csv"], b"day,user,hits\n2024-03-01,ann,1\n");
    assert_eq!(Vec::from_iter(dir.parts("out/rejects").into_values()), [b"line,bytes\n"]);
    let shown = run(&mut dir.mr(&format!("inspect {}", app("visits")))).ok();
    assert!(shown.text().contains("outputs:\n  visits: day (date)"), "{}", shown.text());
}

#[test]
fn a_job_that_fails_has_no_output_and_a_skipped_record_is_in_none() {
    let dir = Dir::new();
    dir.write("log", format!("{LOG}BOOM\nyesterday #a\nlast\n"));
    let job = "log --output-format notes=parquet -o out";
    dir.run("visits", job).exits(3).says("panicked on log:7");
    assert!(!dir.path("out").exists());
    dir.run("visits", &format!("{job} --max-bad-records 1"))
        .exits(3)
        .says("not a date such as 2026-01-31 on log:8");
    let repeat = dir.report()["error"]["repeat"].as_str().unwrap().to_owned();
    dir.shell(&repeat).exits(3).says("not a date such as 2026-01-31 on log:8");

    dir.run("visits", &format!("{job} --max-bad-records 2")).ok();
    assert_eq!(dir.run("select", "out/rejects").ok().text(), "line,bytes\noops,4\nlast,4\n");
    let notes = dir.run("select", "out/notes").ok();
    assert_eq!(notes.text(), "day,note\n2024-03-02,#late\n2024-03-01,ann is busy\n");
}

#[test]
fn a_bad_cell_in_a_partitioned_output_is_traced_to_its_key() {
    let dir = Dir::new();
    dir.write("log", format!("{LOG}someday eve\n"));
    let job = "log --output-format parquet --partition-by user -o out";
    dir.run("visits", job).exits(3).says("not a date such as 2026-01-31 on key").says("someday");
    dir.run("visits", &format!("{job} --max-bad-records 1")).ok();
    assert_eq!(dir.list("out/visits"), [".mr-output-v1", "_SUCCESS", "user=ann", "user=bob"]);
}

#[test]
fn partitions_are_replaced_in_every_output() {
    let dir = Dir::new();
    let job = "log --partition-by day --partition-by notes=day --overwrite-partitions -o out";
    dir.write("log", LOG).run("visits", job).exits(2).says("add --partition-by rejects=COLUMN");
    let job = format!("{job} --partition-by rejects=bytes");
    dir.run("visits", &job).ok();
    dir.write("log", "2024-03-02 eve\nwhat\n").run("visits", &job).ok();
    let files = texts(&dir, "out");
    assert_eq!(files["visits/day=2024-03-01/part-00000.csv"], "user,hits\nann,3\n");
    assert_eq!(files["visits/day=2024-03-02/part-00000.csv"], "user,hits\neve,1\n");
    assert_eq!(files["rejects/bytes=4/part-000-map-00000.csv"], "line\nwhat\n");
    assert_eq!(files["notes/day=2024-03-02/part-000-map-00000.csv"], "note\n#late\n");
    assert_eq!(files.keys().filter(|path| path.ends_with("_SUCCESS")).count(), 4);
}

#[test]
fn an_app_cannot_choose_a_path_or_write_to_an_output_that_it_did_not_declare() {
    let dir = Dir::new();
    dir.write("log", LOG);
    for name in ["../x", "a/b", "_SUCCESS", ".", "a=b", "é", "Visits", "notes", ""] {
        dir.run("visits", &format!("log -o out --param rejects={name}"))
            .exits(3)
            .says("broke the interface");
    }
    dir.run("visits", &format!("log -o out --param rejects={}", "a".repeat(65)))
        .exits(3)
        .says("the limit is 64");
    for (name, reason) in [
        ("other", "did not declare"),
        ("visits", "did not declare"),
        ("notes", "the columns of its plan"),
    ] {
        dir.write("log", format!("undeclared {name}\n"));
        dir.run("visits", "log -o out").exits(3).says(reason);
    }
    assert!(!dir.path("out").exists());
}

#[test]
fn the_library_takes_settings_for_each_output() {
    let dir = Dir::new();
    dir.write("log", LOG);
    let path = |name| dir.path(name).display().to_string();
    let job = mr::Job::new(app("visits")).input(path("log")).output(path("out"));
    let job = job.named_output_format("rejects", mr::OutputFormat::Text);
    let job = job.named_partition_by("rejects", "bytes");
    assert_eq!(job.compiler(crate::support::MR).run().error, None);
    assert_eq!(texts(&dir, "out")["rejects/bytes=4/part-000-map-00000"], "oops\n");
}

#[test]
fn only_an_app_with_named_outputs_imports_them() {
    let imports_them = |name| {
        let dir = Dir::new();
        let shown = run(&mut dir.mr(&format!("inspect {}", app(name)))).ok();
        shown.text().contains("mr:app/outputs")
    };
    assert_eq!(["visits", "wc"].map(imports_them), [true, false]);
}

#[test]
fn one_stream_cannot_hold_several_outputs() {
    let dir = Dir::new();
    dir.write("log", LOG).run("visits", "log").exits(2).says("cannot share standard output");
    for action in ["plan", "map log"] {
        let pipe = format!("pipe {action} --app {}", app("visits"));
        run(&mut dir.mr(&pipe)).exits(2).says("cannot hold an app's named outputs");
    }
}
