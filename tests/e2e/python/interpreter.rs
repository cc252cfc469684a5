//! What the runtime adds to CPython: kept bytecode, stand-ins and shortcuts.

use super::{ready_dir, script};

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
