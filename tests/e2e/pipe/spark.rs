//! The driver on real Spark, with two executor processes.

use super::{assert_same, awkward_lines};
use crate::sql::shop;
use crate::support::{Dir, Ran, app, prose, root, run};
use serde_json::Value;
use std::fs;
use std::process::Command;
use std::sync::Mutex;

/// Local clusters that start in the same second would share a folder in Spark's own.
static SPARK: Mutex<()> = Mutex::new(());

fn spark_submit(dir: &Dir, script: &str) -> Command {
    let mut command = dir.command("spark-submit");
    let tmp = dir.path("tmp").display().to_string();
    command.args(["--master", "local-cluster[2,1,1024]"]);
    for setting in [
        "spark.ui.enabled=false",
        "spark.driver.host=127.0.0.1",
        "spark.driver.bindAddress=127.0.0.1",
        "spark.log.level=WARN",
        "spark.task.maxFailures=2",
        &format!("spark.local.dir={tmp}"),
    ] {
        command.args(["--conf", setting]);
    }
    command.envs([("SPARK_LOCAL_IP", "127.0.0.1"), ("SPARK_LOCAL_HOSTNAME", "localhost")]);
    command.env("PYTHONPATH", root().join("spark")).env("PYTHONDONTWRITEBYTECODE", "1");
    command.arg(root().join(script));
    command
}

/// The driver's arguments for the app `name`.
fn job(name: &str, args: &str) -> Vec<String> {
    [vec!["--app".into(), app(name)], shlex::split(args).unwrap()].concat()
}

/// The parts of a whole output, end to end.
fn joined(dir: &Dir, output: &str) -> Vec<u8> {
    dir.parts(output).into_values().flatten().collect()
}

fn sorted(text: &[u8]) -> Vec<u8> {
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    lines.sort_unstable();
    lines.concat()
}

fn inputs() -> Dir {
    let dir = Dir::new();
    dir.write("in/large.txt", prose(1, 250_000, 2_000).replace('\n', "\r\n"));
    dir.write("in/small [1]%20.txt", format!("\u{feff}{}last", prose(2, 20_000, 2_000)));
    dir.write("in/sub/empty", "").write("in/sub/packed", prose(3, 20_000, 2_000));
    dir.write("in/_hidden", "hidden\n").shell("gzip in/sub/packed").ok();
    dir.write("awkward", awkward_lines(40_000)).write("stop", "a\nb\n");
    dir.write("notes", "count a,b\none\ncount a,b\n").write("poison", "fine\npanic <on purpose>\n");
    dir.write("delta/day=1/old.parquet", "old").write("delta/_delta_log/0.json", "{}");
    dir.write("l.csv", "id,name\n1,z\n2,\"y\ny\"\n1,x\n")
        .write("r.csv", "id,town\n1,q\n2,n\n1,o\n");
    dir
}

/// Runs all of `jobs` in one session, in which no executor may die.
fn session(dir: &Dir, jobs: &[Vec<String>]) -> Vec<Ran> {
    dir.write("jobs.json", serde_json::to_vec(jobs).unwrap());
    run(&mut spark_submit(dir, "tests/e2e/pipe/session.py")).ok();
    let results: Value =
        serde_json::from_slice(&fs::read(dir.path("results.json")).unwrap()).unwrap();
    assert_eq!(results["executors"][0], results["executors"][1]);
    let ran = |job: &Value| Ran {
        code: job["code"].as_i64().map(|code| code as i32),
        stdout: Vec::new(),
        stderr: job["said"].as_str().unwrap().into(),
    };
    results["jobs"].as_array().unwrap().iter().map(ran).collect()
}

#[test]
#[ignore = "needs PySpark and Java"]
fn spark_gives_the_records_of_mr_run_and_outlives_a_panic() {
    let _alone = SPARK.lock();
    let join = "--param left-key=id --param right-key=id --input left=l.csv --input right=r.csv";
    // The app, its arguments, the driver's own, and whether the order of all the records is fixed.
    let alike = [
        ("wc", "in", "", false),
        ("indexer", "'in/*'", "", false),
        ("sort", "awkward in/sub", "--reducers 3", true),
        ("ngrams", "--param n=2 --param top=40 in", "--reducers 2", true),
        ("witness", "in/large.txt notes", "--reducers 2", false),
        ("tour", "--param mode=shares --file stop=stop in/sub", "--reducers 2", true),
        ("grep", "--param pattern=^a in", "", true),
        ("join", join, "--columns left=l.csv --columns right=r.csv --reducers 1", true),
    ];
    let refused = [
        ("witness", "notes poison -o no", 3, "panicked on poison:2\n  <on purpose>"),
        ("wc", "in -o no --max-bad-records 1", 2, "cannot run --max-bad-records on Spark"),
        ("wc", "in -o no --output-format parquet", 2, "cannot run --output-format parquet"),
        ("wc", "in -o no --param n=2", 2, "has no parameter `n`"),
        ("wc", "missing -o no", 4, "missing: no such file"),
        ("wc", "notes -o in", 2, "the output exists"),
        ("wc", "delta/day={1,2} -o no", 4, "this Delta table cannot be read here"),
    ];
    let mut jobs = Vec::from(refused.map(|(name, args, ..)| job(name, args)));
    jobs.extend(alike.map(|(name, args, own, _)| {
        job(name, &format!("{args} {own} --split-size 100kB -o {name}"))
    }));
    let dir = inputs();
    // A URI is listed by Spark, as those of other file systems are.
    jobs.push(job("wc", &format!("file://{} -o by-uri", dir.path("in").display())));
    jobs.push(job("wc", &format!("file://{} -o no", dir.path("delta/day=1").display())));
    let records = "in/large.txt --record-start ^a --raw-text --param pattern=^b";
    jobs.push(job("grep", &format!("{records} --split-size 100kB -o records")));
    let mut results = session(&dir, &jobs).into_iter();
    for (_, _, code, message) in refused {
        results.next().unwrap().exits(code).says(message);
    }
    assert!(!dir.path("no").exists());
    for (name, args, _, ordered) in alike {
        let ran = results.next().unwrap().ok();
        let (ours, theirs) = (joined(&dir, name), super::reference(&dir, name, args));
        match ordered {
            true => assert_same(&ours, &theirs),
            false => assert_same(&sorted(&ours), &sorted(&theirs)),
        }
        for (counter, value) in dir.report()["counters"].as_object().unwrap() {
            assert!(ran.stderr.contains(&format!("  {counter}: {value}\n")), "{}", ran.stderr);
        }
    }
    results.next().unwrap().ok();
    assert_same(&sorted(&joined(&dir, "by-uri")), &sorted(&joined(&dir, "wc")));
    results.next().unwrap().exits(4).says("this Delta table cannot be read here");
    results.next().unwrap().ok();
    assert_same(&joined(&dir, "records"), &super::reference(&dir, "grep", records));
    assert_eq!(dir.parts("sort").values().filter(|part| !part.is_empty()).count(), 3);
}

#[test]
#[ignore = "needs PySpark, Java and the Python runtime"]
fn spark_runs_a_script_with_its_packages_and_one_clock() {
    let _alone = SPARK.lock();
    let dir = crate::python::ready_dir();
    let code = "import mr, time, unit\n\
                times = mr.lines().map(lambda line: (int(time.time()), unit.ONE)).sum_by_key()\n\
                job = times.map(lambda time, lines: (time > 1.7e9, lines))";
    dir.write("job.py", code).write("deps/unit.py", "ONE = 1").write("in", "line\n".repeat(900));
    let args = "--app job.py --packages deps in -o out --split-size 1kB --reducers 1";
    run(spark_submit(&dir, "spark/submit.py").args(args.split(' '))).ok();
    assert_eq!(joined(&dir, "out"), b"true\t900\n");
}

#[test]
#[ignore = "needs PySpark and Java"]
fn spark_submit_ends_with_the_apps_message_and_exit_code() {
    let _alone = SPARK.lock();
    let dir = inputs();
    let mut command = spark_submit(&dir, "spark/submit.py");
    // The executors must get the driver's modules from the driver.
    command.env_remove("PYTHONPATH").args(job("witness", "poison -o out"));
    run(&mut command).exits(3).says("error: app `witness` panicked on poison:2");
}

#[test]
#[ignore = "needs PySpark and Java"]
fn spark_runs_a_query() {
    let _alone = SPARK.lock();
    let dir = crate::sql::ready_dir();
    let profits = shop::write(&dir);
    dir.write("profits.sql", shop::PROFITS)
        .write("late.sql", "select now() > '2025-01-01' as late");
    let above =
        "select count(*) as n from part where p_partkey > (select avg(p_partkey) from part)";
    dir.write("above.sql", above);
    let tables = format!("{} {}", shop::flags("--input"), shop::flags("--columns"));
    let jobs = [
        format!("--app profits.sql {tables} --reducers 2 -o profits"),
        format!("--app above.sql {tables} -o above"),
        "--app late.sql -o late".into(),
        "--app above.sql --input part=part.csv -o no".into(),
    ];
    let mut results = session(&dir, &jobs.map(|args| shlex::split(&args).unwrap()));
    results.pop().unwrap().exits(2).says("--columns NAME=PATH");
    results.into_iter().for_each(|ran| _ = ran.ok());
    profits.assert_in(&joined(&dir, "profits"));
    assert_eq!(joined(&dir, "above"), b"n\n100\n");
    assert_eq!(joined(&dir, "late"), b"late\ntrue\n");
}
