//! An app that is slow but steady within one record is not stuck. One that never ends still is.

use crate::support::{Dir, run};

#[test]
fn a_rust_app_that_keeps_emitting_or_reading_is_not_stuck() {
    let dir = Dir::new();
    dir.write("in", "k v\n");
    let job = "in --param pace=1000000 --param copies=1500 --app-timeout 100ms";
    assert_eq!(dir.run("slow", job).ok().text(), format!("k\t{}\n", ["v"; 1500].join(",")));
    assert_eq!(dir.run("slow", &format!("{job} --param soak=true")).ok().text(), "k v\t1500\n");
}

#[test]
fn a_combiner_does_not_hide_a_loop_that_emits_for_ever() {
    let dir = Dir::new();
    dir.write("in", "k\n");
    let job = format!("in --param soak=true --param copies={} --app-timeout 100ms", u64::MAX);
    dir.run("slow", &job).exits(3).says("kept emitting").says("in:1");
}

#[test]
fn a_script_that_keeps_yielding_or_reading_is_not_stuck() {
    let dir = crate::python::ready_dir();
    dir.write("in", "k\n");
    let job = |chain: &str| {
        let slowly = "def slowly(items):\n    for item in items:\n        sum(range(20_000))\n        yield item";
        let pairs = "PAIRS = [('k', 1)] * 1000";
        dir.write("job.py", format!("import mr\n{slowly}\n{pairs}\njob = mr.lines().{chain}\n"));
        run(&mut dir.mr("run --app job.py in --app-timeout 500ms"))
    };
    for chain in [
        "map(lambda _: PAIRS).reduce(lambda key, values: (key, sum(slowly(values))))",
        "map(lambda _: slowly(PAIRS)).sum_by_key()",
        "map(lambda _: slowly(PAIRS)).reduce(lambda key, values: (key, sum(values)))",
    ] {
        assert_eq!(job(chain).ok().text(), "k\t1000\n", "{chain}");
    }
    assert_eq!(job("map(lambda _: slowly(PAIRS))").ok().text(), "k\t1\n".repeat(1000));
    let stuck =
        "map(lambda _: PAIRS).reduce(lambda key, values: (next(values), all(iter(lambda: 1, 0))))";
    job(stuck).exits(3).says("without consuming or emitting");
}
