//! What a script can use, and where it can run.

use super::{ready_dir, script};
use crate::support::{MR, Process, free_address, prose, run};
use serde_json::{Value, json};
use std::time::{SystemTime, UNIX_EPOCH};

const WORD_COUNT: &str = "import mr\njob = mr.lines().map(mr.words).count_by_value()";

/// What `expression` gives in a task, after `top_level`.
fn evaluate(top_level: &str, expression: &str, flags: &str) -> Value {
    let dir = ready_dir();
    dir.write("in.txt", "x\n");
    let job = format!("job = mr.lines().count().map(lambda _: {expression})");
    let ran = script(&dir, &format!("import mr\n{top_level}\n{job}"), &format!("in.txt {flags}"));
    serde_json::from_str(ran.ok().text()).unwrap()
}

#[test]
fn a_join_with_a_small_table_needs_no_shuffle_and_gives_the_same_rows() {
    let dir = ready_dir();
    let orders: String = (0..3_000).map(|order| format!("{order},{}\n", order % 7)).collect();
    dir.write("orders.csv", format!("order,shop\n{orders}3000,\n"));
    dir.write("shops.csv", "id,city\n1,Oslo\n2,Lima\n2,Kyiv\n,Nowhere\n");
    let join = "import mr\njob = mr.table().left_join(mr.table('shops'), on={'shop': 'id'})";
    let rows = |flags: &str| {
        let ran = script(&dir, join, &format!("orders.csv --input shops=shops.csv {flags}")).ok();
        let phases = dir.report()["phases"].as_array().unwrap().clone();
        (ran.sorted_lines().join("\n"), phases.iter().any(|phase| phase["phase"] == "reduce"))
    };
    let (shuffled, reduces) = rows("--reducers 2");
    assert!(
        reduces && shuffled.contains("\n9,2,Kyiv\n9,2,Lima\n") && shuffled.contains("\n3000,,\n")
    );
    for flags in ["", "--split-size 4KB --threads 0 --workers 2", "--cache cache"] {
        assert!(rows(flags) == (shuffled.clone(), false), "{flags}");
    }
    dir.write("shops.csv", "id,city\n1,Bern\n");
    assert!(rows("--cache cache").0.contains("\n8,1,Bern\n"));
}

#[test]
fn the_standard_library_is_there_when_a_task_asks_for_it() {
    let code = r#"
def uses():
    import email.utils, gzip, hashlib, sqlite3, tomllib, unicodedata, uuid, xml.etree.ElementTree
    from datetime import datetime
    from zoneinfo import ZoneInfo, available_timezones
    return [
        sqlite3.connect(":memory:").execute("select 6 * 7").fetchone()[0],
        gzip.decompress(gzip.compress(b"abc")).decode(),
        hashlib.sha256(b"").hexdigest()[:8],
        "日本".encode("shift_jis").hex(),
        xml.etree.ElementTree.fromstring("<a>b</a>").text,
        datetime(2024, 7, 1, tzinfo=ZoneInfo("Europe/Oslo")).isoformat(),
        len(available_timezones()) > 400,
    ]"#;
    let expected =
        json!([42, "abc", "e3b0c442", "93fa967b", "b", "2024-07-01T00:00:00+02:00", true]);
    assert_eq!(evaluate(code, "uses()", ""), expected);
}

#[test]
#[ignore = "downloads packages"]
fn pure_python_packages_work_with_their_data_files() {
    let dir = ready_dir();
    let packages = "python-dateutil user-agents tldextract idna";
    dir.shell(&format!("python3 -m pip install -q --no-compile --target deps {packages}")).ok();
    let code = r#"
import dateutil.parser, dateutil.tz, idna, tldextract, user_agents
extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
agent = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
def uses():
    noon = dateutil.parser.parse("1 July 2024 12:00 UTC")
    return [
        noon.astimezone(dateutil.tz.gettz("America/Lima")).hour,
        user_agents.parse(agent).browser.family,
        extract("www.example.co.uk").suffix,
        idna.encode("bücher.example").decode(),
    ]"#;
    let flags = format!("--packages {}", dir.path("deps").display());
    let expected = json!([7, "Firefox", "co.uk", "xn--bcher-kva.example"]);
    assert_eq!(evaluate(code, "uses()", &flags), expected);
}

#[test]
fn the_clock_starts_with_the_job_and_now_repeats_it() {
    let dir = ready_dir();
    dir.write("in.txt", "x\n");
    let code = "import mr, time\njob = mr.lines().count().map(lambda _: int(time.time()))";
    let seconds = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let (before, first, after) = (seconds(), script(&dir, code, "in.txt").ok(), seconds());
    assert!((before..=after).contains(&first.text().trim().parse().unwrap()));
    let again = format!("in.txt --now {}", dir.report()["now"].as_str().unwrap());
    assert_eq!(script(&dir, code, &again).ok().text(), first.text());
    assert_eq!(script(&dir, code, "in.txt --now 1970-01-02T01:00:00+01:00").ok().text(), "86400\n");
    script(&dir, code, "in.txt --now yesterday").exits(2).says("2026-01-31T09:00:00Z");
}

#[test]
fn a_set_has_the_order_that_a_hash_seed_of_zero_gives() {
    assert_eq!(evaluate("import sys", "sys.flags.hash_randomization", ""), 0);
}

#[test]
fn a_folder_brings_its_modules_and_data_and_nothing_private() {
    let dir = ready_dir();
    let code = "import mr, os\nfrom lib import rate\n\
                files = sorted(os.path.join(at, n) for at, _, names in os.walk('.') for n in names)\n\
                job = mr.lines().count().map(lambda _: [rate.RATE, *files])";
    dir.write("job/app.py", code).write("job/lib/rate.py", "RATE = open('rate.txt').read()");
    dir.write("job/rate.txt", "1.5").write("job/in.txt", "x\n").write("job/.env", "KEY=1");
    dir.write("job/env/pyvenv.cfg", "").write("job/lib/__pycache__/rate.pyc", "");
    dir.write("job/old/_SUCCESS", "").write("job/old/part-00000", "earlier result");
    let expected = "[\"1.5\",\"./app.py\",\"./lib/rate.py\",\"./rate.txt\"]\n";
    assert_eq!(run(&mut dir.mr("run --app job job/in.txt")).ok().text(), expected);
    run(&mut dir.mr("run --app job/app.py job/in.txt")).exits(2).says("no module named `lib`");
}

#[test]
fn a_table_has_the_types_of_its_data_in_every_format() {
    let dir = ready_dir();
    dir.write(
        "in.csv",
        "zip,n,x,ok,day,at\n007,1,2,true,2024-02-29,2024-02-29T12:00:00Z\n1,,.5,,,\n",
    );
    let types = "import mr\njob = mr.table().map(lambda row: [[type(v).__name__ for v in row.values()]])\
                 .write_json()";
    let expected = "[\"str\",\"int\",\"float\",\"bool\",\"date\",\"datetime\"]\n\
                    [\"str\",\"NoneType\",\"float\",\"NoneType\",\"NoneType\",\"NoneType\"]\n";
    assert_eq!(script(&dir, types, "in.csv").ok().text(), expected);
    let copy = "import mr\njob = mr.table()";
    script(&dir, copy, "in.csv -o stored --output-format parquet").ok();
    assert_eq!(script(&dir, types, "stored").ok().text(), expected);

    let line =
        "{\"id\":1,\"name\":\"é\",\"tags\":[1,{\"a\":null}],\"big\":123456789012345678901}\n";
    dir.write("in.jsonl", line);
    let big = "import mr\njob = mr.table().sum('big')";
    assert_eq!(script(&dir, big, "in.jsonl").ok().text(), "123456789012345678901\n");
    let some = "import mr\njob = mr.table().select('id', 'name', 'tags')";
    let expected = "id,name,tags\n1,é,\"[1,{\"\"a\"\":null}]\"\n";
    assert_eq!(script(&dir, some, "in.jsonl").ok().text(), expected);
}

#[test]
fn a_result_of_no_records_is_still_one_value() {
    let dir = ready_dir();
    dir.write("empty.csv", "").write("header.csv", "a,b\n");
    for input in ["empty.csv", "header.csv"] {
        let code =
            "import mr\njob = mr.table().agg(n='count', sum=('a', 'sum'), mean=('a', 'mean'))";
        assert_eq!(script(&dir, code, input).ok().text(), "{\"n\":0,\"sum\":0,\"mean\":null}\n");
    }
    assert_eq!(script(&dir, "import mr\njob = mr.lines().count()", "empty.csv").ok().text(), "0\n");
}

#[test]
fn a_script_gives_the_same_on_a_cluster_in_a_pipe_packed_and_from_the_library() {
    let dir = ready_dir();
    dir.write("in.txt", prose(1, 200_000, 2_000));
    let expected = script(&dir, WORD_COUNT, "in.txt --reducers 1").ok().stdout;
    assert!(expected == dir.run("wc", "in.txt --reducers 1").ok().stdout);

    run(&mut dir.mr("keygen keys")).ok();
    let meet = format!("{} --keys keys", free_address());
    let _worker = Process::spawn(&mut dir.mr(&format!("worker --join {meet}")));
    let flags = format!("in.txt --reducers 1 --split-size 64KiB --threads 0 --listen {meet}");
    assert!(script(&dir, WORD_COUNT, &flags).ok().stdout == expected);

    let pipe = "mr pipe map --app job.py < in.txt | LC_ALL=C sort | mr pipe reduce --app job.py";
    assert!(dir.shell(pipe).ok().stdout == expected);

    run(&mut dir.mr("pack job.py -o job.wasm")).ok();
    assert!(run(&mut dir.mr("run --app job.wasm in.txt --reducers 1")).ok().stdout == expected);
    assert!(run(&mut dir.mr("inspect job.py")).ok().text().contains("count"));

    // The library looks for the runtime in the cache that its own environment names.
    let mut service = dir.command(std::env::current_exe().unwrap());
    service.args(["--ignored", "--exact", "python::scripts::the_library_runs_a_script"]);
    run(service.env("MR_TEST_SCRIPT", "job.py")).ok();
    assert!(std::fs::read(dir.path("from-library")).unwrap() == expected);
}

#[test]
#[ignore = "a part of the test above"]
fn the_library_runs_a_script() {
    let Some(script) = std::env::var_os("MR_TEST_SCRIPT") else { return };
    let job = mr::Job::new(script).compiler(MR).input("in.txt").now(UNIX_EPOCH);
    let report = job.run_into(&mut std::fs::File::create("from-library").unwrap());
    assert_eq!((report.error, report.now.as_deref()), (None, Some("1970-01-01T00:00:00Z")));
}

#[test]
fn a_resumed_script_keeps_its_clock_and_an_edited_one_is_another_job() {
    let dir = ready_dir();
    dir.write("in.txt", "x\n");
    let code = "import mr, time\n\
                job = mr.lines().collect().map(lambda _: bytes(200 << 20) and [str(int(time.time()))])";
    // A job that fails for want of a worker's memory can go on with more.
    script(&dir, code, "in.txt -o out --now 1970-01-02T00:00:00Z --memory 128MiB").exits(3);
    script(&dir, &format!("{code} "), "in.txt -o out --resume").exits(2).says("app");
    script(&dir, code, "in.txt -o out --resume").ok();
    assert_eq!(dir.parts("out")["part-00000"], b"86400\n");
}

#[test]
fn a_script_that_shuffles_little_gets_few_reducers_and_resumes_with_them() {
    let dir = ready_dir();
    let lines: String = (0..20).map(|key| format!("{key} {}\n", "x".repeat(10_000))).collect();
    dir.write("in.txt", lines.repeat(500));
    let code = "import mr\n\
                counts = mr.lines().map(lambda line: line.split()[0]).count_by_value()\n\
                job = counts.filter(lambda key, _: key != '7' or bytes(200 << 20))";
    script(&dir, code, "in.txt -o out --memory 128MiB").exits(3);
    script(&dir, code, "in.txt -o out --resume").ok();
    let parts = dir.parts("out");
    let text = String::from_utf8(parts.values().flatten().copied().collect()).unwrap();
    let mut counts: Vec<_> = text.lines().collect();
    counts.sort_by_key(|line| (line.len(), *line));
    assert_eq!(counts, Vec::from_iter((0..20).map(|key| format!("{key}\t500"))));
    assert_eq!((parts.len(), &dir.report()["phases"][1]["tasks"]), (2, &2.into()));

    script(&dir, code, "in.txt -o three --reducers 3").ok();
    assert_eq!(dir.parts("three").len(), 3);
}
