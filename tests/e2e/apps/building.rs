//! The ways to build an app, and the commands of the README and the guide.

use crate::support::{Dir, Ran, root, run};
use std::fs;
use std::path::Path;

fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

const GUIDE: &str = "docs/writing-apps.md";

/// A page's blocks of shell commands, in order.
fn commands(page: &str) -> Vec<String> {
    let text = fs::read_to_string(root().join(page)).unwrap();
    text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

/// Runs commands of the guide in one shell. The repository's lock file and target folder spare
/// them a download and a build of the SDK's dependencies.
fn follow(dir: &Dir, blocks: &[String]) -> String {
    let (lock, target) = (root().join("Cargo.lock"), target().display());
    let script = format!(
        "export CARGO_TARGET_DIR='{target}'
         cd() {{ builtin cd \"$1\"; cp '{}' .; ln -s '{target}' target; }}
         {}",
        lock.display(),
        blocks.concat()
    );
    dir.shell(&script).ok().text().into()
}

/// The test is itself part of `cargo test`, and uses its `mr` rather than wait for an optimised
/// one. `just test-install` runs the README's other cargo commands as they stand.
fn follow_readme(dir: &Dir, block: usize) -> Ran {
    dir.write("README.md", fs::read(root().join("README.md")).unwrap());
    std::os::unix::fs::symlink(root().join("apps"), dir.path("apps")).unwrap();
    let stand_ins = format!(
        "export CARGO_TARGET_DIR='{}'
         mr() {{ command mr \"$@\"; [ $1 != new ] || cp '{}' $2; }}
         cargo() {{
             case \"$*\" in
                 'run --release -- '*) mr \"${{@:4}}\" ;;
                 'test --workspace' | 'install --locked --path host') ;;
                 *) false ;;
             esac
         }}\n",
        target().display(),
        root().join("Cargo.lock").display(),
    );
    let blocks: [_; 2] = commands("README.md").try_into().unwrap();
    dir.shell(&(stand_ins + &blocks[block])).ok()
}

#[test]
fn the_readmes_first_commands_count_its_words() {
    assert!(follow_readme(&Dir::new(), 0).sorted_lines().contains(&"MapReduce\t1"));
}

#[test]
fn the_readmes_new_script_counts_its_words() {
    let dir = crate::python::ready_dir();
    follow_readme(&dir, 1);
    assert_eq!(
        dir.shell("cat counts/part-*").sorted_lines(),
        follow_readme(&Dir::new(), 0).sorted_lines()
    );
}

#[test]
fn the_guide_leads_from_nothing_to_a_running_app_and_the_compiler_says_how_to_emit_a_list() {
    let dir = Dir::new();
    dir.write("list.rs", "fn map(out: &mut mr_guest::Out<u8, Vec<u32>>) { out.emit(1, vec![2]) }");
    let mistake = "cp ../list.rs src/lib.rs; ! mr build -o list.wasm 2>&1".into();
    let printed = follow(&dir, &[commands(GUIDE).remove(0), mistake]);
    assert_eq!(printed.matches("be\t2\n").count(), 2, "{printed}");
    assert!(printed.contains("as `Serde<Vec<u32>>`"), "{printed}");
}

#[test]
#[ignore = "needs cargo-component, and compiles the SDK's dependencies twice more"]
fn every_command_of_the_guide_works() {
    let printed = follow(&Dir::new(), &commands(GUIDE));
    assert!(printed.contains("1 passed") && printed.matches("be\t2\n").count() == 4, "{printed}");
}

#[test]
#[ignore = "needs cargo-component"]
fn wc_builds_with_plain_cargo_and_with_cargo_component() {
    let dir = Dir::new();
    dir.write("in", "to be, to be");
    for (build, triple) in [
        ("build --release --target wasm32-wasip2", "wasm32-wasip2"),
        ("component build --release", "wasm32-wasip1"),
    ] {
        run(dir.command("cargo").args(build.split(' ')).current_dir(root().join("apps/wc"))).ok();
        let wasm = target().join(triple).join("release/wc.wasm");
        assert_eq!(run(dir.mr("run in --app").arg(wasm)).ok().sorted_lines(), ["be\t2", "to\t2"]);
    }
}

#[test]
fn wc_is_short_and_no_shipped_app_mentions_the_interface() {
    let source = |app: &Path| fs::read_to_string(app.join("src/lib.rs"));
    assert!(source(&root().join("apps/wc")).unwrap().lines().count() < 25);
    let apps = fs::read_dir(root().join("apps")).unwrap();
    let sources: Vec<_> = apps.filter_map(|app| source(&app.unwrap().path()).ok()).collect();
    assert!(sources.len() >= 10);
    assert!(
        sources.iter().all(|source| !source.contains("wit::") && !source.contains("wit_bindgen"))
    );
}
