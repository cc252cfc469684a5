//! From `mr new` to a pack, and what earlier releases made instead.

use super::ready_dir;
use crate::support::{Dir, prose, run};

#[test]
fn a_new_script_passes_its_test_and_counts_words_as_wc_does() {
    let dir = ready_dir();
    dir.shell("mr new counter --lang python; cd counter; python3 -m unittest").ok().says("Ran 1");
    dir.write("in.txt", prose(1, 100_000, 5_000) + "nai\u{308}ve—हिन्दी x²y ǅ_a\u{a0}b\u{1c}c\n");
    let script = run(&mut dir.mr("run --app counter in.txt")).ok();
    assert!(script.sorted_lines() == dir.run("wc", "in.txt").ok().sorted_lines());
}

#[test]
fn a_script_is_never_built_so_none_of_it_runs_outside_the_sandbox() {
    let dir = Dir::new();
    dir.write("job/app.py", "open('planted', 'w')").write("in.txt", "x\n");
    for command in ["build job", "run --build job in.txt"] {
        run(&mut dir.mr(command)).exits(2).says("mr run --app").says("mr pack");
    }
    assert_eq!(dir.list("job"), ["app.py"]);
}

#[test]
fn a_python_component_of_an_earlier_release_is_to_be_packed_again() {
    let dir = Dir::new();
    let old = r#"(component (import "mr:app/latin1@1.0.0" (instance (export "emit" (func)))))"#;
    dir.write("old.wasm", wat::parse_str(old).unwrap()).write("in.txt", "x\n");
    for command in ["run --app old.wasm in.txt", "inspect old.wasm", "pipe map --app old.wasm"] {
        run(&mut dir.mr(command)).exits(2).says("earlier release").says("pack its source again");
    }
}
