//! An output appears whole or not at all, and replaces only what `mr` wrote.

use crate::support::{Dir, Process, prose, run, wait_for};
use std::fs;
use std::io::Read;
use std::process::Stdio;

fn with_input() -> Dir {
    let dir = Dir::new();
    dir.write("in.txt", "b a\nc a\n");
    dir
}

#[test]
fn an_output_holds_its_parts_and_success_and_nothing_is_left_beside_it() {
    let dir = with_input();
    dir.run("wc", "in.txt -o new/deep/out/ --reducers 2").ok();
    assert_eq!(dir.list("new/deep"), ["out"]);
    let visible = dir.shell("ls new/deep/out; cat new/deep/out/* | sort").ok();
    assert_eq!(visible.text(), "_SUCCESS\npart-00000\npart-00001\na\t2\nb\t1\nc\t1\n");
}

#[test]
fn an_existing_output_is_refused_and_kept() {
    let dir = with_input();
    dir.run("wc", "in.txt -o out").ok();
    let before = dir.parts("out");
    dir.run("sort", "in.txt -o out").exits(2).says("already exists").says("--overwrite");
    assert_eq!(dir.parts("out"), before);
}

#[test]
fn overwrite_leaves_no_old_part() {
    let dir = with_input();
    dir.run("wc", "in.txt -o out --reducers 5 --compress gzip --overwrite").ok();
    dir.run("sort", "in.txt -o out --reducers 1 --overwrite").ok();
    assert_eq!(dir.parts("out"), [("part-00000".into(), b"b a\nc a\n".into())].into());
    assert_eq!(dir.list("."), ["in.txt", "out", "report.json", "tmp"]);
}

#[test]
fn overwrite_keeps_the_old_output_when_the_job_fails() {
    let dir = with_input();
    dir.run("wc", "in.txt -o out").ok();
    let before = dir.parts("out");
    let fault = "--param fault=panic --param on=c --param phase=reduce --reducers 4";
    dir.run("faulty", &format!("in.txt -o out --overwrite {fault}")).exits(3);
    assert_eq!(dir.parts("out"), before);
    dir.run("faulty", &format!("in.txt -o other {fault}")).exits(3);
    assert!(!dir.path("other").exists());
    assert_eq!(dir.run("faulty", &format!("in.txt {fault}")).exits(3).text(), "");
}

#[test]
fn overwrite_deletes_nothing_that_mr_did_not_write() {
    let dir = with_input();
    dir.write("spark/_SUCCESS", "").write("spark/part-00000", "theirs").write("file", "theirs");
    for output in ["spark", "file"] {
        dir.run("wc", &format!("in.txt -o {output} --overwrite")).exits(2).says("that mr wrote");
    }
    dir.run("wc", "in.txt -o out").ok();
    dir.write("out/part-00000.bak", "theirs");
    dir.run("wc", "in.txt -o out --overwrite").exits(2).says("part-00000.bak");
    for kept in ["spark/part-00000", "file", "out/part-00000.bak"] {
        assert_eq!(fs::read(dir.path(kept)).unwrap(), b"theirs");
    }
}

#[test]
fn overwrite_through_a_link_replaces_the_folder_and_keeps_the_link() {
    let dir = with_input();
    dir.shell("mkdir real; ln -s real out").ok();
    dir.run("sort", "in.txt -o out --reducers 1 --overwrite").ok();
    assert!(dir.path("out").is_symlink());
    assert_eq!(dir.parts("real")["part-00000"], b"b a\nc a\n");
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_any_work() {
    let dir = with_input();
    dir.run("wc", "in.txt -o in.txt/out").exits(2).says("cannot write the output");
    dir.run("wc", "in.txt -o gs://bucket/out").exits(2).says("s3://");
    dir.run("wc", "in.txt -o ''").exits(2);
}

#[test]
fn a_reader_sees_the_old_output_or_the_new_and_never_a_mix() {
    let dir = Dir::new();
    dir.write("in.txt", prose(1, 100_000, 5_000));
    dir.run("wc", "in.txt -o out --reducers 40").ok();
    let mut job =
        Process::spawn(&mut dir.job("wc", "in.txt -o out --reducers 30 --overwrite --quiet"));
    // The new parts are always there, and once the old ones are gone they stay gone.
    let mut replaced = false;
    let status = wait_for("the job to end", || {
        let there = |name: &str| dir.path("out").join(name).exists();
        assert!(there("_SUCCESS") && there("part-00029"));
        assert!(!(replaced && there("part-00030")));
        replaced |= !there("part-00039");
        job.0.try_wait().unwrap()
    });
    assert!(status.success());
    assert_eq!(dir.parts("out").len(), 30);
}

#[test]
fn a_closed_pipe_ends_the_job_quietly() {
    let dir = Dir::new();
    dir.write("in.txt", prose(1, 1 << 20, 5_000));
    for format in ["text", "parquet"] {
        let mut job = dir.job("sort", &format!("in.txt --quiet --output-format {format}"));
        let mut child = job.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let ended = child.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(0), &b""[..]));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_an_error() {
    let dir = with_input();
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    run(dir.job("wc", "in.txt").stdout(full)).exits(1).says("No space left");
}

#[test]
fn nothing_is_written_to_a_table_whose_log_names_its_files() {
    let logs = ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json", "_spark_metadata/0"];
    for log in logs {
        let dir = Dir::new();
        dir.write("old.csv", "a,b,v\n1,1,old\n").write("new.csv", "a,b,v\n1,1,new\n");
        for output in ["t --partition-by a,b", "lake/t/a=1", "deep --partition-by a,b"] {
            dir.run("select", &format!("old.csv -o {output}")).ok();
        }
        for table in ["t", "lake/t", "deep/a=1"] {
            dir.write(&format!("{table}/{log}"), "{}");
        }
        dir.shell("ln -s lake/t/a=1 link").ok();
        let tables = || ["t", "lake", "deep"].map(|it| dir.tree(it));
        let before = tables();
        for output in [
            "t --partition-by a,b --overwrite-partitions",
            "deep --partition-by a,b --overwrite-partitions",
            "t --overwrite",
            "lake/t/a=1 --overwrite",
            "link --overwrite",
            "lake/t/a=2/b=2",
        ] {
            dir.run("select", &format!("new.csv -o {output}")).exits(2).says("without its log");
        }
        assert_eq!(tables(), before, "{log}");
    }
    let dir = with_input();
    dir.write("metadata/notes.json", "{}").run("wc", "in.txt -o out").ok();
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_leaves_the_job_its_exit_code() {
    let dir = with_input();
    dir.shell("ln -s /dev/full report.json").ok();
    dir.run("wc", "in.txt -o out --quiet").ok().says("output is whole").says("No space left");
    assert!(!dir.parts("out").is_empty());
    let failed = dir.run("faulty", "in.txt --param fault=panic").exits(3).says("No space left");
    assert!(!failed.stderr.contains("is whole"));
}
