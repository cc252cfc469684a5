//! A query gives the bytes of a calm run, whatever is killed on the way.

use super::{Cluster, Coordinator, Signal, attempts, signal};
use crate::sql::{self, of_phases, shop, sql};
use crate::support::Dir;

fn cluster() -> Cluster {
    sql::set_up();
    Cluster::new()
}

fn start(cluster: &Cluster, query: &str, args: &str) -> Coordinator {
    let args = format!("{args} {}", cluster.listening());
    cluster.watch_command(sql::command(&cluster.dir, query, &args))
}

/// Unlike a kill, this leaves all that has been done in the journal.
fn interrupt(mut job: Coordinator) {
    signal(&job.process, Signal::INT);
    job.exits(130);
}

#[test]
fn a_join_of_six_tables_outlives_its_workers_and_its_coordinator() {
    let cluster = cluster();
    let (dir, profits) = (&cluster.dir, shop::write(&cluster.dir));
    let args = format!("{} --split-size 10kB --reducers 6", shop::flags("--input"));
    sql(dir, shop::PROFITS, &format!("{args} -o calm")).ok();
    profits.assert_in(&Vec::from_iter(dir.parts("calm").into_values().flatten()));

    let job = start(&cluster, shop::PROFITS, &args);
    let (first, second) = (cluster.worker(), cluster.worker());
    job.until_ended("reduce", 2);
    drop(first);
    job.until_ended("reduce-1", 2);
    drop(second);
    interrupt(job);

    let resume = || start(&cluster, shop::PROFITS, &format!("{args} --resume"));
    let (job, worker) = (resume(), cluster.worker());
    job.until_ended("reduce", 6);
    drop((job, worker));

    let mut job = resume();
    let _worker = cluster.worker();
    job.exits(0);
    assert!(dir.parts("out") == dir.parts("calm"));
    assert!(of_phases(dir, "resumed").iter().sum::<u64>() >= 6);
}

/// With `times=20`, its partial aggregates are too large for the one task that was to merge them.
const GROUPS: &str = "select n, count(*) as words
    from (select repeat(word, $times) as long, sum(n) as n from input group by 1) as groups
    group by n order by n";

/// The arguments for [`GROUPS`], whose result is then [`COUNTS`].
fn words(dir: &Dir, times: u32) -> String {
    let rows = (0..60_000).map(|row| format!("word-{:07},1\n", row % 50_000));
    if !dir.path("words.csv").exists() {
        dir.write("words.csv", format!("word,n\n{}", String::from_iter(rows)));
    }
    format!("words.csv --split-size 100kB --param times={times}")
}

const COUNTS: &str = "n,words\n1,40000\n2,10000\n";

fn has_shuffled(dir: &Dir) -> bool {
    attempts(&dir.report(), "reduce-1").next().is_some()
}

#[test]
fn a_revised_plan_reaches_remote_workers_and_is_resumed() {
    let cluster = cluster();
    let dir = &cluster.dir;
    assert_eq!(sql(dir, GROUPS, &words(dir, 1)).ok().text(), COUNTS);
    assert!(!has_shuffled(dir));

    let args = words(dir, 20);
    let (job, worker) = (start(&cluster, GROUPS, &args), cluster.worker());
    job.until_ended("map-1", 2);
    drop(worker);
    interrupt(job);
    let (mut job, _worker) =
        (start(&cluster, GROUPS, &format!("{args} --resume")), cluster.worker());
    job.exits(0);
    assert_eq!(Vec::from_iter(dir.parts("out").into_values()), [COUNTS.as_bytes()]);
    assert!(has_shuffled(dir));
    assert_eq!(of_phases(dir, "resumed")[0], of_phases(dir, "tasks")[0]);
}

#[test]
fn a_revised_plan_is_cached() {
    let dir = &sql::ready_dir();
    let args = format!("{} --cache cache --threads 0 --workers 1", words(dir, 20));
    assert_eq!(sql(dir, GROUPS, &args).ok().text(), COUNTS);
    assert!(has_shuffled(dir));
    assert_eq!(sql(dir, GROUPS, &args).ok().text(), COUNTS);
    assert_eq!(of_phases(dir, "cached"), of_phases(dir, "tasks"));
}
