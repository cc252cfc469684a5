//! What the runtime adds to CPython: kept bytecode, stand-ins and shortcuts.

use super::{ready_dir, script};
use crate::support::root;

/// Gives the files that a task compiled, after it has imported one more.
const COMPILES: &str = r#"
import sys, mr
compiled = []
sys.addaudithook(lambda event, it: event == "compile" and compiled.append(str(it[1])))
import early
def files(_):
    import late
    return " ".join([early.WORD, *(it for it in compiled if it.startswith("/packages/"))])
job = mr.lines().count().map(files)
"#;

#[test]
fn a_task_compiles_only_the_modules_that_the_plan_did_not_import() {
    let dir = ready_dir();
    dir.write("in.txt", "x\n").write("deps/late.py", "");
    for (word, flags) in [("a", "--cache c"), ("b", "--cache c"), ("c", "--threads 0 --workers 1")]
    {
        dir.write("deps/early.py", format!("WORD = '{word}'"));
        let ran = script(&dir, COMPILES, &format!("in.txt --packages deps {flags}")).ok();
        assert_eq!(ran.text(), format!("\"{word} /packages/late.py\"\n"));
    }
}

#[test]
fn a_module_whose_bytecode_does_not_fit_in_the_plan_is_compiled_by_the_task() {
    let dir = ready_dir();
    let mut noise = vec![0; 4 << 20];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    let letters: String = noise.iter().map(|byte| char::from(b'(' + byte % 52)).collect();
    let padding = format!("A = '{letters}'\nB = '{}'\n", &letters[..1 << 20]);
    dir.write("deps/early.py", format!("WORD = 'a'\n{padding}"));
    dir.write("in.txt", "x\n").write("deps/late.py", "");
    let ran = script(&dir, COMPILES, "in.txt --packages deps").ok();
    assert_eq!(ran.text(), "\"a /packages/early.py /packages/late.py\"\n");
}

#[test]
fn a_missing_module_can_be_imported_and_fails_when_it_is_used() {
    let dir = ready_dir();
    dir.write("in.txt", "x\n");
    let code = r#"
import bz2, ctypes.util, lzma, mr, ssl
from ctypes import c_long, sizeof
class Refused(ssl.SSLError): pass
job = mr.lines().count().map(lambda _: RESULT)"#;
    let with = |result| script(&dir, &code.replace("RESULT", result), "in.txt");
    assert_eq!(with("sizeof(c_long)").ok().text(), "4\n");
    with("bz2.compress(b'')").exits(3).says("Python has no `bz2` module inside WebAssembly");
    with("Refused()").exits(3).says("Python has no `ssl` module inside WebAssembly");
}

#[test]
fn an_import_of_a_missing_module_fails_where_that_is_provided_for() {
    let dir = ready_dir();
    dir.write("in.txt", "x\n").write("deps/quick.py", "import ctypes\nWAY = 'quick'");
    let code = r#"
import http.client, mr
try:
    from quick import WAY
except ImportError:
    WAY = "plain"
job = mr.lines().count().map(lambda _: f"{WAY} {hasattr(http.client, 'HTTPSConnection')}")"#;
    assert_eq!(script(&dir, code, "in.txt --packages deps").ok().text(), "\"plain False\"\n");
}

#[test]
#[ignore = "downloads packages"]
fn networkx_and_sympy_work() {
    let dir = ready_dir();
    dir.write("in.txt", "x\n");
    dir.shell("python3 -m pip install -q --no-compile --target deps networkx sympy").ok();
    let code = r#"
import mr, networkx, sympy
def uses(_):
    return f"{networkx.shortest_path(networkx.path_graph(3), 0, 2)} {sympy.factor('x**2 - 1')}"
job = mr.lines().count().map(uses)"#;
    let ran = script(&dir, code, "in.txt --packages deps --app-timeout 5m").ok();
    assert_eq!(ran.text(), "\"[0, 1, 2] (x - 1)*(x + 1)\"\n");
}

#[test]
fn shortcuts_give_what_the_library_gives() {
    let dir = ready_dir();
    dir.write("seeds.txt", (0..20).map(|seed| format!("{seed}\n")).collect::<String>());
    let code = std::fs::read_to_string(root().join("tests/e2e/python/shortcuts.py")).unwrap();
    let ran = script(&dir, &code, "seeds.txt").ok();
    assert_eq!(ran.text(), "agreed\t20\n");
}
