//! A query is a job like any other. The first of these tests builds the query runtime. More are
//! beside those of clusters, `mr pipe`, private data and the sandbox, each in a file `sql.rs`.

mod dialect;
mod errors;
mod jobs;
pub mod shop;

use crate::python::manual::follow;
use crate::support::{Dir, Ran, root, run};
use std::process::Command;
use std::sync::Once;

/// Puts the query runtime in the tests' cache, where it stays until its source changes.
pub fn set_up() {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| _ = run(&mut Dir::new().mr("setup sql")).ok());
}

/// A scratch folder, in which a query starts at once.
pub fn ready_dir() -> Dir {
    set_up();
    Dir::new()
}

/// `mr sql`, writing `report.json`.
pub fn command(dir: &Dir, query: &str, args: &str) -> Command {
    let mut command = dir.mr("sql --report report.json");
    command.arg(query).args(shlex::split(args).expect("balanced quotes"));
    command
}

pub fn sql(dir: &Dir, query: &str, args: &str) -> Ran {
    run(&mut command(dir, query, args))
}

/// The result as CSV, without its header.
#[track_caller]
pub fn rows(dir: &Dir, query: &str, args: &str) -> String {
    let ran = sql(dir, query, args).ok();
    ran.text().split_once('\n').unwrap_or_default().1.into()
}

/// A figure of each phase in the last report.
pub fn of_phases(dir: &Dir, figure: &str) -> Vec<u64> {
    let of_phase = |phase: &serde_json::Value| phase[figure].as_u64().unwrap();
    dir.report()["phases"].as_array().unwrap().iter().map(of_phase).collect()
}

#[test]
fn the_examples_of_the_manual_give_their_output() {
    assert!(follow(&ready_dir(), include_str!("../../../docs/sql.md")) > 5);
}

#[test]
#[ignore = "needs DuckDB"]
fn random_queries_give_the_rows_that_duckdb_gives() {
    let dir = ready_dir();
    let script = root().join("tests/e2e/sql/random_queries.py");
    let ran = run(dir.command("python3").arg("-B").arg(script));
    assert_eq!(ran.code, Some(0), "{}{}", ran.text(), ran.stderr);
}
