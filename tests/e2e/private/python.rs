//! Scripts on private data: from `mr run`, from `mr.run`, in the example service and through `mr mcp`.

use super::linked::linked_lake;
use super::{MARKER, lake};
use crate::support::{Dir, root, run};

/// Runs the tests in the file `name` beside this one, in a folder with the lake.
fn unittest(name: &str) {
    unittest_in(&lake(), name);
}

fn unittest_in(dir: &Dir, name: &str) {
    run(&mut dir.mr("setup python")).ok();
    let folders = ["guest-sdk/python", "tests/e2e/private"].map(|it| root().join(it));
    let mut python = dir.command("python3");
    python.env("PYTHONPATH", std::env::join_paths(folders).unwrap());
    eprint!("{}", run(python.args(["-Bm", "unittest", name])).ok().stderr);
}

#[test]
fn mr_run_gives_results_and_errors_and_no_marker() {
    unittest("test_run");
}

#[test]
fn mr_query_runs_sql_on_files_and_results() {
    unittest("test_sql");
}

#[test]
#[ignore = "needs pyarrow and Polars"]
fn mr_run_takes_and_gives_arrow_tables() {
    unittest("test_arrow");
}

#[test]
#[ignore = "needs pandas"]
fn mr_query_takes_and_gives_pandas_frames() {
    unittest("test_pandas");
}

#[test]
fn within_and_masks_hold_in_every_format() {
    unittest_in(&linked_lake(), "test_linked");
}

#[test]
fn a_killed_caller_leaves_no_job_and_no_files() {
    unittest("test_callers");
}

#[test]
fn a_job_never_makes_a_callers_folder_again() {
    let dir = Dir::new();
    dir.write("in.txt", "one\n");
    let count = |folder, args| run(dir.job("wc", args).env("TMPDIR", dir.path(folder)));
    for args in ["in.txt", "in.txt --work-dir tmp/mr-run-gone/a/b"] {
        count("tmp/mr-run-gone", args).exits(1);
        assert!(dir.list("tmp").is_empty());
    }
    count("tmp/any/other", "in.txt").ok();
}

#[test]
fn the_example_service_outlasts_hostile_scripts() {
    unittest("test_service");
}

#[test]
#[ignore = "needs the MCP client"]
fn the_official_mcp_client_gets_its_answers() {
    unittest("test_mcp");
}

#[test]
fn a_pack_that_would_hold_the_catalog_or_its_data_is_refused() {
    let dir = lake();
    let script = "import mr\njob = mr.table('t').count()\n";
    dir.write("a/app.py", script).write("a/catalog.toml", "[t]\npath = '../lake'\nhide = 'email'");
    dir.write("b/app.py", script).write("b/data/1.csv", "id,email\n1,SECRET\n");
    dir.write("b.toml", "[t]\npath = 'b/data/*.csv'\nhide = 'email'");
    for args in [
        "--app a --catalog a/catalog.toml",
        "--app b --catalog b.toml",
        "--app b/app.py --packages b/data --catalog b.toml",
    ] {
        let ran = run(&mut dir.mr(&format!("run {args}"))).exits(2).says("the catalog or its data");
        assert!(!ran.stderr.contains(MARKER));
    }
    assert_eq!(run(&mut dir.mr("run --app b/app.py --catalog b.toml")).ok().text(), "1\n");
}
