//! Steps that repeat.

use super::{Cluster, attempts};
use crate::support::{Dir, app, run, wait_for};
use std::collections::BTreeMap;

#[test]
fn a_loop_runs_until_nothing_is_pending_or_fails_at_its_limit() {
    let dir = Dir::new();
    dir.write("in", "300\n0\n4\n");
    let job = dir.run("countdown", "in").ok().says("300 rounds");
    assert_eq!(job.text(), "0\t0\n4\t6\n300\t44850\n");
    let report = dir.report();
    assert_eq!(report["counters"]["turns"], 900);
    assert_eq!(attempts(&report, "reduce-1.299-0").count(), 1);
    let phases = report["phases"].as_array().unwrap();
    assert_eq!((phases.len(), &phases[900]["round"]), (903, &299.into()));

    let cut = dir.run("countdown", "in --param rounds=3 --workers 1 --threads 0").exits(3);
    assert_eq!(cut.says("limit of 3 rounds").text(), "");
    dir.run("countdown", "in --param rounds=100001").exits(3).says("the limit is 100000");
    run(dir.mr("pipe map --app").arg(app("countdown"))).exits(2).says("has a loop");
    let inspected = run(dir.mr("inspect").arg(app("countdown"))).ok();
    assert!(inspected.text().contains("steps [1, 2] run 1000 times, or until step 2 is empty"));
}

#[test]
fn old_rounds_are_freed_and_progress_shows_the_round() {
    let cluster = Cluster::new();
    cluster.dir.write("numbers", "100\n");
    let job = cluster.start("countdown", "numbers --param stall=60 --app-timeout 3m");
    let _worker = cluster.worker();
    job.until("round 60", |report| attempts(report, "map-1.60-").count() > 0);
    let parts = || cluster.dir.list("out.work/parts").len();
    wait_for("only the last round's part to be left", || (parts() == 1).then_some(()));
}

#[test]
fn a_killed_loop_resumes_from_the_round_that_it_had_reached() {
    let cluster = Cluster::new();
    let dir = &cluster.dir;
    dir.write("numbers", "200\n");
    let (job, worker) = (cluster.start("countdown", "numbers"), cluster.worker());
    let is_durable = |it: &serde_json::Value| it["outcome"] == "succeeded";
    job.until("round 20", |report| attempts(report, "reduce-1.20-").any(is_durable));
    drop((job, worker));
    dir.run("countdown", "numbers -o out --resume").ok();
    assert_eq!(dir.parts("out")["part-00000"], b"200\t19900\n");
    assert_eq!(dir.report()["counters"]["turns"], 200);
    assert!(attempts(&dir.report(), "reduce").count() < 180);
}

#[test]
fn each_round_is_cached() {
    let dir = Dir::new();
    dir.write("in", "5\n");
    for _ in 0..2 {
        assert_eq!(dir.run("countdown", "in --cache c").ok().text(), "5\t10\n");
    }
    assert_eq!(attempts(&dir.report(), "").count(), 0);
}

/// Each node with the least of its component, by union-find.
fn least_nodes(edges: &[(String, String)]) -> Vec<String> {
    fn root<'a>(parents: &BTreeMap<&'a str, &'a str>, mut node: &'a str) -> &'a str {
        while parents[node] != node {
            node = parents[node];
        }
        node
    }
    let mut parents: BTreeMap<&str, &str> =
        edges.iter().flat_map(|(a, b)| [(&**a, &**a), (b, b)]).collect();
    for (a, b) in edges {
        let (a, b) = (root(&parents, a), root(&parents, b));
        parents.insert(a.max(b), a.min(b));
    }
    parents.keys().map(|node| format!("{node}\t{}", root(&parents, node))).collect()
}

#[test]
fn components_matches_a_union_find() {
    let dir = Dir::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut order: Vec<u32> = (0..300).collect();
    let chain = |order: &[u32]| order.windows(2).map(|it| (it[0], it[1])).collect::<Vec<_>>();
    let mut graphs = vec![Vec::new(), chain(&order)];
    rng.shuffle(&mut order);
    graphs.push(chain(&order));
    for (nodes, edges) in [(5, 6), (40, 30), (200, 600), (3_000, 2_000)] {
        graphs.push((0..edges).map(|_| (rng.u32(..nodes), rng.u32(..nodes))).collect());
    }
    for graph in graphs {
        let edges: Vec<_> = graph.iter().map(|(a, b)| (a.to_string(), b.to_string())).collect();
        let rows: String = edges.iter().map(|(a, b)| format!("{a},{b}\n")).collect();
        dir.write("in.csv", format!("from,to\n{rows}"));
        assert_eq!(
            dir.run("components", "in.csv --reducers 2").ok().sorted_lines(),
            least_nodes(&edges)
        );
    }
    dir.write("in.csv", "from,to\na,\n").run("components", "in.csv").exits(4).says("in.csv:2");
}

#[test]
fn pagerank_matches_plain_python() {
    let dir = crate::python::ready_dir();
    let check = crate::support::root().join("tests/e2e/cluster/pagerank.py");
    run(dir.command("python3").arg(check).arg(crate::support::root().join("examples/pagerank.py")))
        .ok();
}
