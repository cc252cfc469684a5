//! Apps that ask the host for more than it has: columns, reducers, steps, copies of keys and time.

use super::{Standing, commit, lines};
use crate::support::Dir;

#[test]
fn a_plan_that_asks_for_too_much_is_refused_by_its_cause() {
    let mut standing = Standing::start("--memory 128MiB");
    standing.dir.write("in.jsonl", "{\"a\": 1}\n");
    for (fault, kind, says) in [
        ("long-columns", "quota", "bytes in a name, and the limit is 1024"),
        ("many-columns", "quota", "limit"),
        ("many-tables", "quota", "lists of fields that take more than 16.0 MiB"),
        ("many-steps", "quota", "it has 1025 steps, and the limit is 1024"),
        ("most-reducers", "memory", "more reducers than a job with 128.0 MiB"),
        ("most-tasks", "memory", "--memory of over 97.7 GiB"),
    ] {
        let args = format!("in.jsonl --memory 128MiB {}", commit(fault, "plan"));
        let ran = standing.run("hostile", &args).exits(3).says(says);
        assert_eq!(standing.dir.report()["error"]["kind"], kind, "{}", ran.stderr);
        assert!(ran.stderr.len() < 1_000, "{fault}");
        standing.is_healthy();
    }
}

#[test]
fn many_reducers_find_their_pairs_in_an_index_that_is_not_in_memory() {
    let dir = Dir::new();
    dir.write("in.txt", lines(8_000, &[]));
    let few = dir.run("hostile", "in.txt").ok();
    let many = dir.run("hostile", "in.txt --reducers 1000 --split-size 60KiB --memory 64KiB").ok();
    assert!(few.sorted_lines() == many.sorted_lines());
}

#[test]
fn large_keys_stay_within_the_workers_memory_or_end_the_job() {
    let args = format!("in.txt -o out {}", commit("large-keys", "map"));
    let mut small = Standing::start("--memory 104MiB --threads 2");
    small.dir.write("in.txt", "bad\n");
    small.run("hostile", &args).exits(3).says("--memory");
    assert_eq!(small.dir.report()["error"]["kind"], "memory");
    assert!(small.peak_mib() <= 104, "{} MiB", small.peak_mib());
    small.is_healthy();

    // One share of this is too little, so the reduce runs again with all three.
    let mut large = Standing::start("--memory 256MiB --threads 3");
    large.dir.write("in.txt", "bad\n");
    large.run("hostile", &args).ok();
    let written = large.dir.path("out/part-00000").metadata().unwrap().len();
    assert_eq!(written as usize, 6 * (20_000_000 + "\t1\n".len()) + "bad\t1\n".len());
    assert!(large.peak_mib() <= 256, "{} MiB", large.peak_mib());
    large.is_healthy();
}

#[test]
fn all_the_keys_that_a_task_shows_share_one_timeout() {
    let mut standing = Standing::start("");
    standing.dir.write("in.txt", lines(1_000, &Vec::from_iter(1..=1_000)));
    let flags = "in.txt --max-bad-records 1000 --app-timeout 300ms";
    standing.run("hostile", &format!("{flags} {}", commit("dawdling", "reduce"))).ok();
    let listed = &standing.dir.report()["bad_records"];
    assert_eq!((&listed[0]["key"], &listed[999]["key"]), (&"slowly".into(), &"bad 0001000".into()));
    standing.is_healthy();
}
