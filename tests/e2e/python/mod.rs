//! Python scripts. These need `python3` on PATH, and the first builds the runtime.

mod advice;
mod compiled;
mod compiled_growth;
mod faults;
mod hostile;
mod interpreter;
mod jobs;
pub mod manual;
mod results;
mod scripts;
mod sql;
mod starting;
mod tables;
mod types;
mod verbs;

use crate::support::{Dir, Ran, root, run};
use std::process::Command;
use std::sync::Once;

/// Puts the runtimes in the tests' cache, where each stays until its source changes.
fn set_up() {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| _ = run(&mut Dir::new().mr("setup python")).ok());
}

/// A scratch folder, in which a script starts at once.
pub fn ready_dir() -> Dir {
    set_up();
    Dir::new()
}

/// Runs `source` as `job.py`, writing `report.json`.
pub fn script(dir: &Dir, source: &str, args: &str) -> Ran {
    run(&mut dir
        .write("job.py", source)
        .mr(&format!("run --app job.py --report report.json {args}")))
}

/// Runs `modes/app.py`, with the packages `pure` and `native`.
fn mode(dir: &Dir, mode: &str, args: &str) -> Ran {
    set_up();
    let here = root().join("tests/e2e/python");
    run(Command::new("cp").arg("-RT").arg(here.join("site-packages")).arg(dir.path("deps"))).ok();
    dir.write("deps/native/_core.so", "");
    let args = format!("run --report report.json --param mode={mode} --packages deps {args}");
    run(dir.mr(&args).arg("--app").arg(here.join("modes")))
}

/// Runs the tests in the Python `modules` beside this file.
fn unittest(dir: &Dir, modules: &[&str]) {
    let mut python = dir.command("python3");
    python.current_dir(root().join("tests/e2e/python")).args(["-Bm", "unittest"]).args(modules);
    run(python.env("PYTHONPATH", root().join("guest-sdk/python"))).ok();
}

#[test]
fn the_unit_tests_of_the_sdk_pass() {
    unittest(&Dir::new(), &["test_sdk", "test_verbs"]);
}

#[test]
fn the_native_loop_agrees_with_plain_python() {
    unittest(&ready_dir(), &["test_native"]);
}
