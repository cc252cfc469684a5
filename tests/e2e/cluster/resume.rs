//! `--resume`: what it keeps, what it does again, and what it refuses.

use super::{Cluster, JOB, Signal, attempts, signal};
use crate::support::{Process, run};
use std::fs;

/// A job that was interrupted in its reduce, and how many parts it had.
fn interrupted() -> (Cluster, usize) {
    let cluster = Cluster::new();
    let mut job = cluster.start("slow", JOB);
    let mut worker = cluster.worker();
    job.until_ended("reduce", 3);
    signal(&job.process, Signal::INT);
    job.says("--resume");
    job.exits(130);
    assert_eq!(worker.wait(), Some(0));
    let parts =
        attempts(&cluster.dir.report(), "reduce").filter(|it| it["outcome"] == "succeeded").count();
    (cluster, parts)
}

#[test]
fn a_resumed_job_refuses_changes_keeps_its_parts_and_redoes_a_damaged_one() {
    let (cluster, parts) = interrupted();
    let dir = &cluster.dir;
    let resume = |app, args: &str| dir.run(app, &format!("{args} -o out --resume"));
    resume("wc", JOB).exits(2).says("cannot resume: the app has changed");
    resume("slow", &format!("{JOB} --param sorted=true")).exits(2).says("a --param has changed");
    resume("slow", &format!("{JOB} --compress gzip")).exits(2).says("--compress has changed");
    resume("slow", &JOB.replace("12", "11")).exits(2).says("--reducers has changed");

    let damaged = dir.path("out.work/parts").join(&dir.list("out.work/parts")[0]);
    fs::write(&damaged, vec![0; fs::read(&damaged).unwrap().len()]).unwrap();
    resume("slow", &format!("{JOB} --threads 1 --workers 1")).ok();
    cluster.assert_clean(false);
    let report = dir.report();
    assert_eq!(report["phases"][1]["resumed"], parts - 1);
    assert_eq!(attempts(&report, "reduce").count(), 12 - (parts - 1));
}

#[test]
fn a_file_that_was_replaced_is_refused_even_with_its_old_size_and_time() {
    for (change, what) in [
        ("touch old/in.csv", "an input"),
        ("mv new/in.csv old", "an input"),
        ("cp -p new/in.csv old", "an input"),
        ("mv old gone; mv new old", "an input"),
        ("cp -p new/side old", "a --file"),
    ] {
        let dir = crate::support::Dir::new();
        dir.write("old/in.csv", "word\na\n").write("new/in.csv", "word\nb\n");
        dir.write("old/side", "1").write("new/side", "2");
        dir.shell("touch -t 200101010000 old/* new/*").ok();
        let args = "old/in.csv --file side=old/side";
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        run(dir.job("witness", args).stdout(full)).exits(1);
        dir.shell(change).ok();
        let resumed = dir.run("witness", &format!("{args} --resume"));
        resumed.exits(2).says(&format!("cannot resume: {what} has changed"));
    }
}

#[test]
fn a_running_job_notices_such_a_file_too_but_not_a_new_link_to_it() {
    for (change, code) in [("mv new in", 4), ("cp -p new in", 4), ("ln in link", 0)] {
        let cluster = Cluster::new();
        cluster.dir.write("in", "a\n").write("new", "b\n");
        cluster.dir.shell("touch -t 200101010000 in; touch -r in new").ok();
        let mut job = cluster.start("wc", "in");
        job.until("the job to be planned", |report| report["phases"][0]["tasks"] == 1);
        cluster.dir.shell(&format!("touch -r in new; {change}")).ok();
        let _worker = cluster.worker();
        job.exits(code);
    }
}

#[test]
fn a_damaged_journal_is_refused_and_without_the_flag_a_job_starts_afresh() {
    let (cluster, _) = interrupted();
    let dir = &cluster.dir;
    let journal = fs::read(dir.path("out.work/journal.redb")).unwrap();
    for damaged in [&b"not a journal"[..], &journal[..journal.len() / 8], &[]] {
        dir.write("out.work/journal.redb", damaged);
        dir.run("slow", &format!("{JOB} -o out --resume")).exits(2).says("cannot resume from");
    }
    dir.run("slow", &format!("{JOB} -o out --param spin=0")).ok();
    cluster.assert_clean(false);
    assert_eq!(attempts(&dir.report(), "").count(), 36);
}

#[test]
fn a_step_that_is_done_does_not_run_again() {
    let cluster = Cluster::new();
    let dir = &cluster.dir;
    let args = "in.txt --split-size 16KiB --reducers 2";
    // Standard output that cannot be written fails the job at its very end.
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    run(dir.job("ngrams", args).stdout(full)).exits(1);
    let resumed = dir.run("ngrams", &format!("{args} --resume")).ok();
    assert_eq!(attempts(&dir.report(), "").count(), 0);
    assert_eq!(dir.list("tmp"), [""; 0]);
    let afresh = dir.run("ngrams", &format!("{args} --resume")).ok().says("nothing to resume");
    assert_eq!(resumed.text(), afresh.text());
}

#[test]
fn a_job_that_a_workers_cap_ended_resumes_without_it() {
    let cluster = Cluster::new();
    let dir = &cluster.dir;
    dir.write("in/a.txt", "short\n").write("in/b.txt", "long ".repeat(10_000) + "\n");
    let args = "in --param pattern=. --split-size 50001";
    let mut job = cluster.start("grep", args);
    let _worker = Process::spawn(&mut cluster.worker_command("--app-output 10KiB"));
    job.exits(3);
    dir.run("grep", &format!("{args} -o out --resume")).ok();
    assert_eq!(dir.report()["phases"][0]["resumed"], 1);
    assert_eq!(dir.parts("out").into_values().map(|part| part.len()).sum::<usize>(), 50_007);
}

#[test]
fn another_jobs_output_is_refused_before_any_task_and_its_own_is_accepted() {
    let dir = crate::support::Dir::new();
    dir.write("a", "one\n").write("b", "two\n");
    dir.run("wc", "a -o out").ok();
    dir.run("wc", "b -o out --resume").exits(2).says("another job wrote it");
    assert_eq!(attempts(&dir.report(), "").count(), 0);
    dir.run("wc", "a -o out --resume").ok();
    // A copy has lost the label, as an output of the first release never had one.
    dir.shell("cp -R out copy").ok();
    dir.run("wc", "a -o copy --resume").ok();
    dir.run("wc", "b -o copy --resume").exits(2).says("already exists");
    dir.run("wc", "b -o out --resume --overwrite").ok();
    assert_eq!(dir.parts("out")["part-00000"], b"two\t1\n");
}
