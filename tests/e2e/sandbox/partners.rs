//! Two components on one job, tentative steps, and plans that are completed on notes.

use crate::support::{Dir, Process, Ran, app, free_address};
use std::process::Stdio;

const AGAIN: &str = "running it again the plain way";
/// Too little for a `greedy` last step, which leaves the job to be resumed.
const LITTLE_MEMORY: &str = "--memory 150MiB --threads 1";
const NOTES: &str = "--input t=t.csv in --split-size 2 --param with=notes";
/// The last step's rows: what each step noted, and which one outgrew its size.
const TOLD: &str = "cell,told\n2,([(0 [y x z]) (2 [reduced])] 1)\n";

fn with_file(wasm: &[u8], path: &str, contents: &[u8]) -> Vec<u8> {
    let name = format!("mr:file:{path}");
    let size = 1 + name.len() + contents.len();
    let size = [0, 7, 14, 21].map(|shift| (size >> shift) as u8 & 127 | u8::from(shift < 21) << 7);
    [wasm, &[0], &size, &[name.len() as u8], name.as_bytes(), contents].concat()
}

/// `tests/apps/paired`, with a partner that calls itself `role`.
fn paired(role: &str) -> Vec<u8> {
    let wasm = std::fs::read(app("paired")).unwrap();
    with_file(&wasm, "etc/partner", &with_file(&wasm, "role", role.as_bytes()))
}

fn folder(lines: &str) -> Dir {
    let dir = Dir::new();
    dir.write("app.wasm", paired("quick")).write("in", lines).write("t.csv", "a,b,c\n1,2,3\n");
    dir
}

fn run(dir: &Dir, args: &str) -> Ran {
    dir.shell(&format!("mr run --app app.wasm --report report.json {args}"))
}

/// The tasks of the first step, and how many of them were `cached` or `resumed`.
fn first_step(dir: &Dir, how: &str) -> (u64, u64) {
    let phase = &dir.report()["phases"][0];
    (phase["tasks"].as_u64().unwrap(), phase[how].as_u64().unwrap_or(0))
}

#[test]
fn the_partner_runs_the_steps_that_it_declared_and_calls_the_app() {
    let dir = folder("a\nclock\n");
    let ran = run(&dir, "in --now 2020-01-01T00:00:00Z").ok();
    assert_eq!(ran.text(), "A\tquick\n1577836800\tquick\n");
    assert_eq!(dir.report()["counters"]["lines"], 1);
    run(&dir, "in --param with=jsonl --output-format jsonl").ok();
    let piped = "echo a | mr pipe map --app app.wasm | mr pipe map --app app.wasm --step 1";
    assert_eq!(dir.shell(piped).ok().text(), "A\tquick\n");
    assert!(dir.shell("mr inspect app.wasm").ok().text().contains("and a partner of"));
}

#[test]
fn a_partner_is_loaded_only_when_it_is_called() {
    let (dir, alone) = (folder("a\n"), std::fs::read(app("paired")).unwrap());
    dir.run("paired", "in").exits(3).says("it called a partner, and has none");
    dir.write("app.wasm", with_file(&alone, "etc/partner", b"junk"));
    assert_eq!(run(&dir, "in --param with=alone").ok().text(), "A\tapp\n");
    run(&dir, "in").exits(2).says("is not a WebAssembly component");
    dir.write("app.wasm", with_file(&alone, "etc/partner", &std::fs::read(app("wc")).unwrap()));
    run(&dir, "in").exits(3).says("a partner with no `serve`");
}

#[test]
fn a_failure_in_either_component_is_the_apps_and_names_its_line() {
    let dir = folder("");
    for (line, flags, says) in [
        ("raise", "", "raised an exception on in:2\n  ValueError: raised\n  at job.py:3 in f"),
        ("panic", "", "panicked on in:2\n  in a function"),
        ("hang", "--app-timeout 200ms", "without consuming or emitting a record on in:2"),
        ("hold", "--app-memory 64MiB", "of memory on in:2"),
        ("call back", "", "it called its partner from `serve`"),
    ] {
        dir.write("in", format!("a\n{line}\nb\n"));
        run(&dir, &format!("in {flags}")).exits(3).says(says);
        dir.shell(dir.report()["error"]["repeat"].as_str().unwrap()).exits(3);
        let skipped = run(&dir, &format!("in {flags} --max-bad-records 1")).ok();
        assert_eq!(skipped.text(), "A\tquick\nB\tquick\n");
    }
}

#[test]
fn a_step_with_a_program_but_no_blocks_has_records_to_blame() {
    let dir = folder("a\nlate\n");
    run(&dir, "in").exits(3).says("in the second step");
    let repeat = dir.report()["error"]["repeat"].as_str().unwrap().to_owned();
    dir.shell(&repeat).exits(3).says("in the second step");
    // Its record can be given to an app that has been changed.
    dir.write("app.wasm", with_file(&paired("quick"), "other", b""));
    dir.shell(&repeat).exits(3).says("in the second step");
    assert_eq!(run(&dir, "in --max-bad-records 1").ok().text(), "A\tquick\n");
}

#[test]
fn the_cache_goes_by_the_partner_and_by_a_clock_that_the_app_has_read() {
    let dir = folder("a\nclock\n");
    let job = |year: u32| {
        run(&dir, &format!("in --split-size 2 --cache cache --now {year}-01-01T00:00:00Z")).ok();
        let (tasks, cached) = first_step(&dir, "cached");
        tasks - cached
    };
    let all = job(2020);
    assert_eq!((job(2020), job(2021)), (0, 1));
    dir.write("app.wasm", paired("newer"));
    assert_eq!(job(2021), all);
}

#[test]
fn a_job_resumes_only_with_the_same_partner() {
    let dir = folder("a\n");
    let job = "in -o out --param with=greedy";
    run(&dir, &format!("{job} {LITTLE_MEMORY}")).exits(3);
    dir.write("app.wasm", paired("newer"));
    run(&dir, &format!("{job} --resume")).exits(2).says("the app's partner has changed");
    dir.write("app.wasm", paired("quick"));
    run(&dir, &format!("{job} --resume")).ok();
    assert_eq!(first_step(&dir, "resumed"), (1, 1));
}

#[test]
fn a_failure_on_the_quick_way_makes_the_job_cautious_and_is_not_shown() {
    let dir = folder("a\nodd\n");
    for _ in 0..2 {
        let ran = run(&dir, "in --param with=tentative --max-bad-records 5 --cache cache").ok();
        assert_eq!(ran.text(), "A\tapp\nODD\tapp\n");
        assert!(!ran.says(AGAIN).stderr.contains("too odd"));
        assert_eq!(dir.report()["counters"]["lines"], 2);
    }
    assert_eq!(first_step(&dir, "cached"), (1, 1));
    run(&dir, "in --param with=stubborn").exits(3).says("a plan that must be cautious");

    dir.write("in", "a\n");
    assert_eq!(run(&dir, "in --param with=tentative").ok().text(), "A\tquick\n");
    assert_eq!(run(&dir, "in --param with=tentative,bad-plan").ok().text(), "A\tapp\n");
    run(&dir, &format!("{NOTES},tentative,bad-revision")).ok().says(AGAIN);
    dir.write("in", "a\nraise\n");
    run(&dir, "in --param with=tentative").exits(3).says("raised an exception on in:2");
    dir.shell(dir.report()["error"]["repeat"].as_str().unwrap()).exits(3).says("ValueError");
    dir.write("in.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03junk");
    assert!(!run(&dir, "in.gz --param with=tentative").exits(4).stderr.contains(AGAIN));
}

#[test]
fn a_job_may_need_both_caution_and_all_rows_in_either_order() {
    let (dir, numbers) = (folder(""), "1000000\n".repeat(200_000));
    for (first, last, is_cautious_first) in [("13", "x", true), ("1", "odd", false)] {
        dir.write("in.csv", format!("n\n{first}\n{numbers}{last}\n"));
        let ran = run(&dir, "in.csv --param with=tentative,typed --split-size 1GiB").ok();
        assert!(ran.text().ends_with(&format!("{}\tapp\n", last.to_uppercase())));
        let [cautious, all_rows] = [AGAIN, "all rows"].map(|it| ran.stderr.find(it).unwrap());
        assert_eq!(cautious < all_rows, is_cautious_first);
    }
}

#[test]
fn a_cautious_job_resumes_as_one() {
    let dir = folder("odd\n");
    let job = "in -o out --param with=tentative,greedy";
    run(&dir, &format!("{job} {LITTLE_MEMORY}")).exits(3).says(AGAIN);
    assert!(!run(&dir, &format!("{job} --resume")).ok().stderr.contains(AGAIN));
    assert_eq!(first_step(&dir, "resumed"), (1, 1));
    assert_eq!(dir.parts("out")["part-00000"], b"ODD\tapp\n");
}

#[test]
fn notes_complete_the_plan_also_from_the_cache_and_the_journal() {
    let dir = folder("y\nx\ny\nz\n");
    for cached in [0, 4] {
        let ran = run(&dir, &format!("{NOTES} --cache cache")).ok();
        assert_eq!((ran.text(), first_step(&dir, "cached")), (TOLD, (4, cached)));
        assert_eq!(dir.report()["columns"][1]["name"], "told");
        assert!(!ran.stderr.contains("revising") && !dir.report().to_string().contains("reduced"));
    }
    run(&dir, &format!("{NOTES},greedy -o out {LITTLE_MEMORY}")).exits(3);
    run(&dir, &format!("{NOTES},greedy -o out --resume")).ok();
    assert_eq!(first_step(&dir, "resumed"), (4, 4));
    assert!(dir.parts("out").values().any(|part| part == TOLD.as_bytes()));
}

#[test]
fn checks_of_the_main_output_wait_for_its_columns() {
    let dir = folder("y\n");
    for output in ["out", "cached"] {
        run(&dir, &format!("{NOTES},named -o {output} --partition-by cell --cache cache")).ok();
        assert!(dir.list(&format!("{output}/main")).contains(&"cell=2".into()));
        assert_eq!(dir.parts(&format!("{output}/seen"))["part-000-map-00000.csv"], b"line\ny\n");
    }
    run(&dir, &format!("{NOTES} -o other --partition-by key")).exits(2).says("no column `key`");
    let replace = format!("{NOTES},named -o out --overwrite-partitions --partition-by cell");
    run(&dir, &replace).exits(2).says("needs every output to be partitioned");
    assert_eq!(dir.report()["attempts"].as_array().map_or(0, Vec::len), 0);
    for _ in 0..2 {
        run(&dir, &format!("{NOTES} -o table --overwrite-partitions --partition-by cell")).ok();
    }
    run(&dir, &format!("{NOTES},new-field")).exits(3).says("it reads more than before");
    run(&dir, &format!("{NOTES},many-reducers --memory 150MiB")).exits(3).says("more reducers");
}

#[test]
fn a_remote_worker_fetches_the_partner_and_stays_for_the_cautious_plan() {
    let dir = folder("y\nx\ny\nz\n");
    dir.write("odd", "odd\n").shell("mr keygen keys").ok();
    for (job, output) in [(NOTES, TOLD), ("odd --param with=tentative", "ODD\tapp\n")] {
        let address = free_address();
        let mut worker = dir.mr(&format!("worker --join {address} --keys keys"));
        let mut worker = Process::spawn(worker.stderr(Stdio::null()));
        let cluster = format!("--threads 0 --listen {address} --keys keys --job-timeout 3m");
        assert_eq!(run(&dir, &format!("{job} {cluster}")).ok().text(), output);
        assert_eq!(worker.wait(), Some(0));
    }
}

#[test]
fn a_script_is_advised_to_stream_a_large_key_and_not_to_skip_it() {
    let (dir, wasm) = (folder("a\nbad\n"), std::fs::read(app("hostile")).unwrap());
    dir.write("app.wasm", with_file(&wasm, "etc/script", b""));
    let ran = run(&dir, &format!("in {} --app-memory 64MiB", super::commit("memory", "reduce")));
    let ran = ran.exits(3).says("`.reduce` on pairs").says("--app-memory");
    assert!(!ran.stderr.contains("--max-bad-records"));
}
