//! Which tasks run again, and what the job says about that.

use super::{JOB, corpus, ran};
use crate::support::{Dir, prose, run};
use std::fs::File;
use std::io::Write;

#[test]
fn only_the_tasks_whose_input_differs_run_again() {
    let dir = corpus();
    let first = dir.run("wc", JOB).ok();
    assert_eq!(ran(&dir), [12, 4]);
    assert_eq!(dir.run("wc", JOB).ok().says("16 cached tasks").text(), first.text());
    assert_eq!(ran(&dir), [0, 0]);
    assert_eq!(dir.report()["attempts"], serde_json::json!([]));
    assert_eq!(dir.report()["bytes_read"], 0);

    // One word reaches one reducer. The new file comes first, so every other map has a new index.
    dir.write("in/+.txt", "another\n");
    let second = dir.run("wc", &format!("{JOB} --workers 1 --threads 0")).ok();
    assert_eq!(ran(&dir), [1, 1]);
    assert_eq!(second.sorted_lines(), dir.run("wc", "in").ok().sorted_lines());

    // The same words in other bytes.
    dir.write("in/+.txt", "another!\n");
    dir.run("wc", JOB).ok();
    assert_eq!(ran(&dir), [1, 0]);
    dir.run("wc", &format!("{JOB} --output-format csv")).ok();
    assert_eq!(ran(&dir), [0, 4]);
}

#[test]
fn appending_to_a_large_file_runs_only_its_last_maps_again() {
    let dir = Dir::new();
    let rows = format!("\"{}\n\",1\n", "x".repeat(1_017)).repeat(16 << 10);
    dir.write("in.csv", format!("k,v\n{rows}"));
    let job = "in.csv --param key=v --split-size 2MiB --reducers 1 --cache c";
    assert_eq!(dir.run("groupby", job).ok().text(), "1\t16384\n");
    File::options().append(true).open(dir.path("in.csv")).unwrap().write_all(b"y,1\n").unwrap();
    assert_eq!(dir.run("groupby", job).ok().text(), "1\t16385\n");
    assert_eq!(dir.report()["phases"][0]["cached"], 4);
}

#[test]
fn a_map_that_reads_far_past_its_split_depends_on_all_of_its_file() {
    let dir = Dir::new();
    for word in ["one", "two"] {
        dir.write("in", format!("{}{word}\n", " ".repeat(10 << 20)));
        let job = dir.run("wc", "in --split-size 1MiB --cache c").ok();
        assert_eq!(job.text(), format!("{word}\t1\n"));
    }
}

#[test]
fn a_split_within_one_long_row_depends_on_where_that_row_ends() {
    let dir = Dir::new();
    let cell = "x\n".repeat(5 << 20);
    for end in ["\",1\nb,1\n", "yyyy\",1\n"] {
        dir.write("in.csv", format!("k,v\n\"{cell}{end}c,1\n"));
        let job = dir.run("groupby", "in.csv --param key=v --split-size 2MiB --cache c").ok();
        assert_eq!(job.text(), format!("1\t{}\n", end.matches(",1").count() + 1));
    }
}

#[test]
fn small_files_share_maps_that_a_new_one_does_not_shift() {
    let dir = Dir::new();
    for number in 1..400 {
        dir.write(&format!("in/{number:03}"), prose(number, 500, 50));
    }
    let job = "in --param pattern=a --split-size 16KiB --cache c";
    dir.run("grep", job).ok();
    assert!((10..50).contains(&ran(&dir)[0]), "{:?}", ran(&dir));
    dir.write("in/000", "a\n");
    let cached = dir.run("grep", job).ok();
    assert!(ran(&dir)[0] <= 2, "{:?}", ran(&dir));
    assert_eq!(cached.text(), dir.run("grep", "in --param pattern=a").ok().text());
}

#[test]
fn each_miss_is_explained() {
    let dir = Dir::new();
    dir.write("in/b.csv", "word\nclock\n").write("in/c.csv", "word\nindex\n").write("p", "");
    let job = |args: &str| {
        let common =
            "in --file prefix=p --split-size 11 -o out --overwrite --cache c --cache-explain";
        dir.run("observer", &format!("{common} {args}")).ok()
    };
    job("").says("map-0-0 (in/b.csv) is not in the cache: the cache holds no earlier run");
    assert!(!job("").stderr.contains("not in the cache"));
    let later = job("--now 2030-01-01T00:00:00Z")
        .says("(in/b.csv) is not in the cache: it reads the clock");
    assert!(!later.stderr.contains("(in/c.csv)"));
    dir.write("in/bb.csv", "word\nfirst\n");
    job("")
        .says("(in/bb.csv) is not in the cache: the last run had no such task")
        .says("(in/c.csv) is not in the cache: it asks for its file's place");
    dir.write("in/bb.csv", "word\nother\n");
    job("").says("(in/bb.csv) is not in the cache: its input has changed");
    dir.write("p", "-");
    job("").says("a --file has changed");
    job("--param suffix=s").says("a --param has changed");
}

#[test]
fn limits_on_the_whole_job_count_what_comes_from_the_cache_and_timeouts_are_never_kept() {
    let dir = Dir::new();
    dir.write("in/a.csv", "word\npanic\n").write("p", "");
    let job = "in --file prefix=p --split-size 11 -o out --overwrite --cache c --max-bad-records 1 --app-timeout 300ms";
    dir.run("observer", job).ok();
    dir.run("observer", job).ok().says("panicked on in/a.csv:2");
    assert_eq!(ran(&dir)[0], 0);
    dir.write("in/b.csv", "word\nstall\n");
    dir.run("observer", job).exits(3).says("more bad records than the 1");
    std::fs::remove_file(dir.path("in/a.csv")).unwrap();
    for _ in 0..2 {
        dir.run("observer", job).ok();
        assert_eq!(ran(&dir)[0], 1);
    }
    let dir = corpus();
    dir.run("wc", JOB).ok();
    dir.run("wc", &format!("{JOB} --job-output 1KiB")).exits(3).says("--job-output");
}

#[test]
fn a_job_resumes_only_with_the_cache_if_it_began_with_one() {
    let dir = corpus();
    let full = File::options().write(true).open("/dev/full").unwrap();
    run(dir.job("ngrams", JOB).stdout(full)).exits(1);
    let without = JOB.replace("--cache c", "--resume");
    dir.run("ngrams", &without).exits(2).says("--cache has changed");
    let resumed = dir.run("ngrams", &format!("{JOB} --resume")).ok();
    assert_eq!(resumed.text(), dir.run("ngrams", "in").ok().text());
}

/// NFS may answer `stat` from its cache, and asks its server only when a file is opened.
#[test]
#[cfg(target_os = "linux")]
fn a_file_is_opened_before_its_remembered_hash_is_trusted() {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    let dir = Dir::new();
    dir.write("in/a.txt", "one\n").write("in/b.txt", "two\n");
    let watcher = inotify::init(CreateFlags::NONBLOCK).unwrap();
    let saw = |event| {
        let watch = inotify::add_watch(&watcher, dir.path("in/b.txt"), event).unwrap();
        dir.run("wc", "in --cache c").ok();
        let saw = rustix::io::read(&watcher, &mut [0; 4096]).is_ok();
        inotify::remove_watch(&watcher, watch).unwrap();
        while rustix::io::read(&watcher, &mut [0; 4096]).is_ok() {}
        saw
    };
    crate::support::wait_for("the hash to be remembered", || {
        (!saw(WatchFlags::ACCESS)).then_some(())
    });
    assert!(saw(WatchFlags::OPEN));
}
