//! What `mr build` does when something is missing. The tests of the apps cover its good path.

use crate::support::{Dir, run};
use std::fs;
use std::process::Command;

/// `mr build` on a crate with no dependencies, whose `[lib]` section is `lib`.
fn build_crate(dir: &Dir, lib: &str, source: &str) -> Command {
    let manifest = format!("[package]\nname = 'tiny'\nedition = '2024'\n[lib]\n{lib}\n[workspace]");
    dir.write("tiny/Cargo.toml", manifest).write("tiny/src/lib.rs", source);
    let mut command = dir.mr("build tiny -o out/tiny.wasm");
    command.env_remove("CARGO_TARGET_DIR");
    command
}

const CDYLIB: &str = "crate-type = ['cdylib']";

#[test]
fn simd_is_on_wherever_cargo_takes_its_flags_from() {
    let source = "const _: () = assert!(cfg!(target_feature = \"simd128\"));";
    let dir = Dir::new();
    assert_eq!(run(&mut build_crate(&dir, CDYLIB, source)).ok().text(), "out/tiny.wasm\n");
    let source = format!("{source} const _: () = assert!(cfg!(mine));");
    for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"] {
        run(build_crate(&dir, CDYLIB, &source).env(variable, "--cfg=mine")).ok();
    }
    assert!(fs::read(dir.path("out/tiny.wasm")).unwrap().starts_with(b"\0asm"));
}

#[test]
fn the_compilers_errors_reach_the_user_and_no_component_is_written() {
    let dir = Dir::new();
    run(&mut build_crate(&dir, CDYLIB, "fn f() { oops }")).exits(2).says("src/lib.rs:1");
    run(&mut build_crate(&dir, "", "")).exits(2).says("cdylib");
    assert!(!dir.path("out").exists());
}

#[test]
fn a_folder_that_is_not_an_app_says_so() {
    let dir = Dir::new();
    dir.write("all/Cargo.toml", "[workspace]\n");
    run(&mut dir.mr("build")).exits(2).says("no Cargo.toml");
    run(&mut dir.mr("build absent")).exits(2).says("mr new");
    run(&mut dir.mr("build all")).exits(2).says("is a workspace");
}

#[test]
fn a_missing_compiler_says_how_to_install_it() {
    let dir = Dir::new();
    run(build_crate(&dir, CDYLIB, "").env("PATH", "")).exits(2).says("https://rustup.rs");
}

#[test]
fn a_missing_target_is_added_with_rustup() {
    let dir = Dir::new();
    // A `rustc` that names an empty sysroot, and a `rustup` that only says what it was asked.
    let tools =
        [("bin/rustc", "echo \"$TMPDIR\""), ("bin/rustup", "echo asked: $@ >&2; exit $CODE")];
    for (tool, script) in tools {
        dir.write("script", format!("#!/bin/sh\n{script}\n"));
        // Another thread's child could inherit a file open for writing, which could then not be run.
        dir.shell(&format!("install -D script {tool}")).ok();
    }
    let rustc = run(Command::new("sh").args(["-c", "command -v rustc"])).ok();
    let path = format!("{}:{}", dir.path("bin").display(), std::env::var("PATH").unwrap());
    let mut build = build_crate(&dir, CDYLIB, "");
    build.env("PATH", path).env("RUSTC", rustc.text().trim_end());
    run(build.env("CODE", "0")).ok().says("asked: target add wasm32-wasip2");
    run(build.env("CODE", "1")).exits(2).says("run `rustup target add wasm32-wasip2`");
}
