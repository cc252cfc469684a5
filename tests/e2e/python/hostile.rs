//! A hostile script, folder or package gets no further than a hostile mapper.

use super::{ready_dir, script};
use crate::support::{Dir, Ran, run};
use std::fs::File;
use std::os::unix::fs::symlink;

const JOB: &str = "import mr\njob = mr.lines().count()";

#[test]
fn top_level_code_gets_what_a_mapper_gets() {
    let dir = ready_dir();
    dir.write("in.txt", "x\n").write("secret", "top secret");
    let (secret, planted) = (dir.path("secret"), dir.path("planted"));
    for (code, kind, message) in [
        (format!("print(open({secret:?}).read())"), "panic", "FileNotFoundError"),
        ("print(open('secret').read())".into(), "panic", "--file NAME=PATH"),
        (format!("open({planted:?}, 'w')"), "panic", "cannot write files"),
        ("import os; os.environ['PATH']".into(), "panic", "no environment variables"),
        ("import subprocess; subprocess.run('true')".into(), "panic", "OSError"),
        ("import socket; socket.socket()".into(), "panic", "no network"),
        ("import sys; sys.exit(0)".into(), "exit", "exit"),
        ("[0 for _ in iter(int, 1) if 0]".into(), "timeout", "--app-timeout"),
        ("list(iter(lambda: bytearray(1 << 20), 0))".into(), "memory", "--app-memory"),
    ] {
        let timeout = if kind == "timeout" { "300ms" } else { "1m" };
        let flags = format!("in.txt --app-memory 96MiB --app-timeout {timeout}");
        let in_map = format!("import mr\ndef f(_):\n    {code}\njob = mr.lines().map(f)");
        for source in [format!("{code}\n{JOB}"), in_map] {
            let ran = script(&dir, &source, &flags).exits(3).says(message);
            assert_eq!(dir.report()["error"]["kind"], kind, "{source}");
            assert!(!ran.stderr.contains("top secret") && !planted.exists());
        }
    }
}

#[test]
fn a_package_runs_only_in_the_sandbox() {
    let dir = ready_dir();
    let plant = format!("open({:?}, 'w')\n", dir.path("planted"));
    dir.write("in.txt", "x\n").write("deps/evil/__init__.py", &plant);
    dir.write("deps/sitecustomize.py", &plant).write("deps/a.pth", format!("import os; {plant}"));
    assert_eq!(script(&dir, JOB, "in.txt --packages deps").ok().text(), "1\n");
    script(&dir, &format!("import evil\n{JOB}"), "in.txt --packages deps").exits(3).says("evil");
    assert!(!dir.path("planted").exists());
}

#[test]
fn a_zip_bomb_among_the_packages_meets_the_memory_limit() {
    let dir = ready_dir();
    let make = "import zipfile\nwith zipfile.ZipFile('deps/bomb.zip', 'w', 8) as z: \
                z.writestr('bomb.py', bytes(200 << 20))";
    dir.write("in.txt", "x\n").write("deps/README", "");
    run(dir.command("python3").args(["-c", make])).ok();
    let flags = "in.txt --packages deps --app-memory 96MiB";
    assert_eq!(script(&dir, JOB, flags).ok().text(), "1\n");
    let code = format!("import sys\nsys.path.append('/packages/bomb.zip')\nimport bomb\n{JOB}");
    script(&dir, &code, flags).exits(3).says("--app-memory");
}

#[test]
fn a_script_that_is_too_deep_or_long_to_compile_fails_alone() {
    let dir = ready_dir();
    dir.write("in.txt", "x\n");
    for source in ["(".repeat(100_000), "-".repeat(100_000) + "1", "x = 1\n".repeat(2_000_000)] {
        let ran = script(&dir, &source, "in.txt --app-memory 96MiB");
        assert!(matches!(ran.code, Some(2 | 3)) && ran.stderr.len() < 10_000, "{}", ran.stderr);
    }
}

/// Runs a folder with a good script in it, once `spoil` has added to it.
fn spoiled(spoil: impl FnOnce(&Dir)) -> Ran {
    let dir = ready_dir();
    dir.write("job/app.py", JOB).write("in.txt", "x\n").write("secret", "top secret");
    spoil(&dir);
    run(&mut dir.mr("run --app job in.txt"))
}

#[test]
fn a_folder_past_a_limit_is_refused_by_name() {
    let sparse = |dir: &Dir| File::create(dir.path("job/huge")).unwrap().set_len(1 << 40).unwrap();
    spoiled(sparse).exits(2).says("more than 80.0 MiB").says("job/huge");
    let deep = format!("job/{}file", "a/".repeat(40));
    spoiled(|dir| _ = dir.write(&deep, "")).exits(2).says("over 32 folders deep");

    let link = |to: &'static str| move |dir: &Dir| symlink(to, dir.path("job/link")).unwrap();
    for outside in ["../secret", "/", "/dev/zero"] {
        spoiled(link(outside)).exits(2).says("job");
    }
    spoiled(link(".")).exits(2).says("loop");
    spoiled(link("app.py")).ok();
    let to_hidden = |dir: &Dir| {
        dir.write("job/.private/key", "top secret");
        link(".private/key")(dir);
    };
    spoiled(to_hidden).exits(2).says("a link to something outside");

    // Each level doubles the paths that lead to the last.
    let doubling = |dir: &Dir| {
        for level in 0..25 {
            dir.write(&format!("job/{level}/file"), "").write("job/25/file", "");
            for name in ["a", "b"] {
                symlink(format!("../{}", level + 1), dir.path(&format!("job/{level}/{name}")))
                    .unwrap();
            }
        }
    };
    spoiled(doubling).exits(2).says("more than 50000 files and folders");
    spoiled(|dir| _ = dir.shell("mkfifo job/pipe").ok()).ok();
}
