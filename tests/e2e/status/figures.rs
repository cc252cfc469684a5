//! The figures and facts of a job, in its summary, its report and its page.

use super::{Stalled, section};
use crate::support::{Dir, app, prose, run};
use serde_json::{Value, json};
use std::fs;

/// Runs a job, and gives the page that it saved.
fn saved_page(dir: &Dir, name: &str, args: &str) -> String {
    run(dir.mr(&format!("run {args} --report page.html")).args(["--app", &app(name)])).ok();
    fs::read_to_string(dir.path("page.html")).unwrap()
}

fn bytes_in(report: &Value, prefix: &str) -> Vec<u64> {
    let attempts = report["attempts"].as_array().unwrap().iter();
    let attempts = attempts.filter(|it| it["task"].as_str().unwrap().starts_with(prefix));
    attempts.map(|it| it["bytes_in"].as_u64().unwrap()).collect()
}

#[test]
fn a_skewed_sort_shows_the_true_size_of_each_partition() {
    let dir = Dir::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let line =
        |n| if n % 4 == 0 { format!("{:07}\n", rng.u32(..9_999_999)) } else { "5000000\n".into() };
    dir.write("in", (0..100_000).map(line).collect::<String>());
    let args = "in --reducers 16 --split-size 100kB";
    dir.run("sort", &format!("{args} -o out")).ok();
    let report = dir.report();
    // A pair in a shuffle has two lengths, where its line in a part has one line end.
    let parts: Vec<_> = dir.parts("out").values().map(|part| part.len() as u64 / 8 * 9).collect();
    assert_eq!(bytes_in(&report, "reduce"), parts);
    let reduce = &report["phases"][1];
    assert_eq!(json!([reduce["bytes"], reduce["bytes_done"]]), json!([900_000, 900_000]));

    let page = saved_page(&dir, "sort", args);
    let empty = parts.iter().filter(|size| **size == 0).count();
    assert!(empty > 8 && page.contains(&format!("16 partitions, {empty} empty")), "{page}");
    assert_eq!(section(&page, "partitions").matches("<rect").count(), 16 - empty);
    assert_eq!(page.matches("<rect class='skewed").count(), 1);
    assert!(section(&page, "steps").contains("'Read'>878.9 KiB"), "{page}");
}

#[test]
fn the_hot_partition_shows_while_it_runs() {
    let dir = Dir::new();
    // A word this long passes the combiner by.
    dir.write("in", format!("{}\n", "hot".repeat(2_000)).repeat(20) + &prose(1, 2_000, 300));
    let fault = "--param fault=loop --param phase=reduce --param on=hothot";
    let job = Stalled::watch(dir, "faulty", &format!("{fault} --reducers 4 --report page.html"));
    let _workers = [job.worker(), job.worker()];
    job.until("all but the hot one", |report| {
        report["phases"][1]["done"] == 3
            && bytes_in(report, "reduce").iter().any(|it| *it > 120_000)
    });
    let report = job.report();
    assert_eq!(report["phases"][1]["bytes"], bytes_in(&report, "reduce").iter().sum::<u64>());
    let live = job.get("/");
    let saved = fs::read_to_string(job.interrupt().path("page.html")).unwrap();
    for page in [live, saved] {
        let chart = section(&page, "partitions");
        assert!(
            chart.contains("4 partitions, 1 unfinished") && chart.contains("KiB so far"),
            "{chart}"
        );
        assert_eq!(chart.matches("<rect class='skewed open").count(), 1, "{chart}");
        assert_eq!(chart.matches("<rect class='reduce").count(), 3, "{chart}");
    }
}

#[test]
fn a_job_counts_its_input_once_and_a_resumed_one_only_what_it_reads() {
    let dir = Dir::new();
    dir.write("in", &prose(1, 60_000, 500)[..51_200]);
    let args = "in --split-size 10KiB --reducers 2 --param top=5000";
    dir.run("ngrams", args).ok().says("ngrams: read 50.0 KiB in ");
    let whole = dir.report();
    assert_eq!(whole["bytes_read"], 51_200);
    assert!(bytes_in(&whole, "map-1").iter().sum::<u64>() > 10_000);
    assert_eq!(whole["phases"][1]["bytes_done"], bytes_in(&whole, "reduce-0").iter().sum::<u64>());

    // Standard output that cannot be written fails the job at its very end.
    let full = || fs::File::options().write(true).open("/dev/full").unwrap();
    run(dir.job("ngrams", args).stdout(full())).exits(1);
    dir.run("ngrams", &format!("{args} --resume")).ok().says("read 0 B in ").says("(0 B/s)");
    for (resumed, whole) in
        dir.report()["phases"].as_array().unwrap().iter().zip(whole["phases"].as_array().unwrap())
    {
        assert_eq!(
            (&resumed["resumed"], &resumed["bytes_resumed"]),
            (&whole["tasks"], &whole["bytes"])
        );
    }

    let args = "in --split-size 10KiB --param pattern=a --work-dir work";
    run(dir.job("grep", args).stdout(full())).exits(1);
    let parts = format!("work/{}/parts", dir.list("work")[0]);
    fs::remove_file(dir.path(&parts).join(&dir.list(&parts)[0])).unwrap();
    dir.run("grep", &format!("{args} --resume"))
        .ok()
        .says("grep: read 10.0 KiB in ")
        .says("1 task ran again\n  map-0-0: its part from the earlier run is missing or damaged\n");
}

#[test]
fn a_saved_page_names_its_job_and_what_it_skipped() {
    let dir = Dir::new();
    dir.write("in/a", "words\npanic हिन्दी में\n");
    let page = saved_page(&dir, "witness", "in -o counts --max-bad-records 1");
    let head = section(&page, "job");
    assert!(head.contains("Input</span> in<") && head.contains("Output</span> counts<"), "{head}");
    assert!(
        head.contains(">succeeded</span><a class='tag warning' href='#skipped'>1 skipped record<")
    );
    assert!(page.contains("record: &#34;panic हिन्दी में&#34;"), "{page}");

    let before = std::time::SystemTime::now() - std::time::Duration::from_secs(1);
    dir.run("witness", "in --max-bad-records 1").ok().says(" of CPU, 1 skipped record\n");
    let report = dir.report();
    assert_eq!(
        json!([report["inputs"], report["output"]]),
        json!([[{"name": "", "path": "in"}], null])
    );
    let started = report["started"].as_str().unwrap();
    assert!(humantime::parse_rfc3339(started).unwrap() >= before);
    assert!(head.contains(&format!("Started</span> {}", &started[..2])) && head.contains(" UTC<"));
}
