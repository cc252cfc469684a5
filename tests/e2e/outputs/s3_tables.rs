//! Partitioned tables, Delta tables and archives on S3.

use super::s3::job_at;
use super::s3_mock::{Action, Mock};
use crate::support::{Dir, Ran, run};
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

fn select(s3: &Mock, dir: &Dir, args: &str) -> Ran {
    run(&mut job_at(&s3.endpoint, dir, "select", args))
}

fn put(s3: &Mock, key: &str, bytes: Vec<u8>) {
    s3.bucket.lock().unwrap().objects.entry(key.into()).or_default().bytes = bytes;
}

#[test]
fn where_neither_lists_nor_fetches_the_partitions_that_it_rules_out() {
    let asked = Arc::new(Mutex::new(BTreeSet::new()));
    let noted = asked.clone();
    let s3 = Mock::start(move |request| {
        let prefix = request.query.get("prefix");
        let depth = if request.query.contains_key("delimiter") { "" } else { "*" };
        let what = prefix.map_or(request.key.clone(), |prefix| format!("{prefix}{depth}"));
        noted.lock().unwrap().insert(what);
        Action::Serve
    });
    for (month, day) in (1..=12).flat_map(|month| (1..=30).map(move |day| (month, day))) {
        s3.put([(&format!("t/month={month}/day={day}/x.csv"), "k\na\n")]);
    }
    let dir = Dir::new();
    let ran = select(&s3, &dir, "s3://data/t --where 'month = 3 and day in (7, 8)'").ok();
    assert_eq!(ran.text(), "k,month,day\na,3,7\na,3,8\n");
    let days = ["7/*", "7/x.csv", "8/*", "8/x.csv"].map(|it| format!("t/month=3/day={it}"));
    let expected = ["t/", "t/_delta_log/_last_checkpoint", "t/month=3/"].map(String::from);
    let expected = expected.into_iter().chain(days);
    assert_eq!(*asked.lock().unwrap(), expected.collect());

    assert_eq!(select(&s3, &dir, "s3://data/t --where 'month = 13'").ok().text(), "k,month,day\n");
    let ran = select(&s3, &dir, "s3://data/t/month={1,2}/day=1 --threads 0 --workers 1").ok();
    assert_eq!(ran.text(), "k,month,day\na,1,1\na,2,1\n");
}

#[test]
fn a_partition_is_not_read_while_its_log_cannot_be_listed() {
    let dir = Dir::new();
    dir.write("row.csv", "k\na\n");
    let parquet = dir.run("select", "row.csv --output-format parquet").ok().stdout;
    for (status, code, exit) in [(403, "AccessDenied", 4), (503, "SlowDown", 1)] {
        let s3 = Mock::start(move |request| match request.query.get("prefix") {
            Some(prefix) if prefix.contains("_delta_log") => Action::Refuse(status, code),
            _ => Action::Serve,
        });
        s3.put([("t/_delta_log/00000000000000000000.json", "{}")]);
        put(&s3, "t/day=1/old.parquet", parquet.clone());
        put(&s3, "hive/day=1/a.parquet", parquet.clone());
        let select = |args: &str| {
            let mut job = job_at(&s3.endpoint, &dir, "select", &format!("s3://data/{args}"));
            run(job.env("AWS_MAX_ATTEMPTS", "1"))
        };
        for args in ["t/day=1", "t/day=1/*.parquet", "t/day=1 --format parquet", "hive/day=1"] {
            select(args).exits(exit).says(code);
        }
        if status == 403 {
            select("hive/day=1 --format parquet").ok().says("may be in a Delta table");
        }
    }
}

#[test]
fn a_long_log_is_listed_and_read_from_its_checkpoint_on() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let noted = asked.clone();
    let s3 = Mock::start(move |request| {
        noted.lock().unwrap().push((request.key.clone(), request.query.clone()));
        Action::Serve
    });
    let dir = Dir::new();
    dir.write("row.csv", "n\n2500\n");
    let parquet = dir.run("select", "row.csv --type n=integer --output-format parquet").ok().stdout;
    let schema = json!({"fields": [{"name": "n", "type": "long"}]}).to_string();
    let mut checkpoint =
        json!({"protocol": {"minReaderVersion": 1}, "metaData": {"schemaString": schema}})
            .to_string();
    for n in 0..3000 {
        let stats = json!({"minValues": {"n": n}, "maxValues": {"n": n}}).to_string();
        let add =
            json!({"add": {"path": format!("{n}.parquet"), "size": parquet.len(), "stats": stats}});
        put(&s3, &format!("t/{n}.parquet"), parquet.clone());
        put(&s3, &format!("t/_delta_log/{n:020}.json"), add.to_string().into());
        if n <= 2997 {
            checkpoint += &format!("\n{add}");
        }
    }
    put(&s3, &format!("t/_delta_log/{:020}.checkpoint.uuid.json", 2997), checkpoint.into());
    s3.put([("t/_delta_log/_last_checkpoint", r#"{"version": 2997}"#)]);
    assert_eq!(select(&s3, &dir, "s3://data/t --where n=2500").ok().text(), "n\n2500\n");
    // The last job must have made one listing, and read only these data files.
    let has_read = |files: std::ops::Range<u32>| {
        let asked = std::mem::take(&mut *asked.lock().unwrap());
        let (listings, reads): (Vec<_>, Vec<_>) =
            asked.into_iter().partition(|(_, query)| query.contains_key("list-type"));
        let starts: Vec<_> = listings.iter().map(|(_, query)| query.get("start-after")).collect();
        assert_eq!(starts, [Some(&format!("t/_delta_log/{:020}", 2997))]);
        let log = ["2997.checkpoint.uuid.json", "2998.json", "2999.json"];
        let log = log.map(|name| format!("t/_delta_log/{:016}{name}", 0));
        let expected = files.map(|n| format!("t/{n}.parquet")).chain(log);
        let expected = expected.chain(["t/_delta_log/_last_checkpoint".into()]);
        assert!(BTreeSet::from_iter(reads.into_iter().map(|it| it.0)) == expected.collect());
    };
    has_read(2500..2501);
    select(&s3, &dir, "s3://data/t --where 'n >= 2400 and n < 2600'").ok();
    has_read(2400..2600);
    assert_eq!(select(&s3, &dir, "s3://data/t").ok().text().lines().count(), 3001);
    has_read(0..3000);
    // A file that was taken on the log's word is still checked.
    s3.put([("t/2999.parquet", &"x".repeat(parquet.len() + 1))]);
    select(&s3, &dir, "s3://data/t --where 'n > 2900'").exits(4).says("2999.parquet");
    s3.bucket.lock().unwrap().objects.remove("t/2999.parquet");
    for cache in ["", "--cache cache"] {
        select(&s3, &dir, &format!("s3://data/t --where 'n > 2900' {cache}"))
            .exits(4)
            .says("2999.parquet");
    }
}

#[test]
fn logs_archives_and_lines_are_read_as_on_a_disk() {
    let (s3, dir) = (Mock::start(|_| Action::Serve), Dir::new());
    dir.write("row.csv", "k\na\n");
    let parquet = dir.run("select", "row.csv --output-format parquet").ok().stdout;
    let fields = json!([{"name": "k", "type": "string"}, {"name": "day", "type": "long"}]);
    let schema = json!({"fields": fields}).to_string();
    let log = [
        json!({"protocol": {"minReaderVersion": 1}}),
        json!({"metaData": {"schemaString": schema, "partitionColumns": ["day"]}}),
        json!({"add": {"path": "day=1/new.parquet", "size": parquet.len(), "partitionValues": {"day": "1"}}}),
    ];
    let log = log.map(|action| format!("{action}\n")).concat();
    s3.put([
        ("t/_delta_log/00000000000000000000.json", &log),
        ("hudi/.hoodie/x", "x"),
        ("hudi/a", "a"),
    ]);
    put(&s3, "t/day=1/old.parquet", parquet.clone());
    put(&s3, "t/day=1/new.parquet", parquet);
    for args in ["t", "t/day=1", "t --where day=1", "t/day=*", "t/day={1,2}", "t/*/*.parquet"] {
        let ran = select(&s3, &dir, &format!("s3://data/{args}")).ok();
        assert_eq!(ran.text(), "k,day\na,1\n", "{args}");
    }
    s3.put([("hudi/day=1/a.parquet", "a"), ("ice/data/day=1/a.parquet", "a")]);
    s3.put([("ice/metadata/v1.metadata.json", "{}")]);
    s3.put([("stream/a.csv", "k\n"), ("stream/_spark_metadata/0", "v1")]);
    select(&s3, &dir, "s3://data/hudi/day=1").exits(4).says("Hudi");
    select(&s3, &dir, "s3://data/ice/data/day=1").exits(4).says("Iceberg");
    select(&s3, &dir, "s3://data/stream").exits(4).says("Spark streaming");
    select(&s3, &dir, "s3://data/hudi").exits(4).says("Hudi");

    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("x.csv", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut zip, b"k\na\n").unwrap();
    put(&s3, "a.zip", zip.finish().unwrap().into_inner());
    assert_eq!(select(&s3, &dir, "s3://data/a.zip --threads 0 --workers 1").ok().text(), "k\na\n");

    s3.put([("long.csv", &format!("k\n{}a,b\n", "row\n".repeat(20_000)))]);
    select(&s3, &dir, "s3://data/long.csv --split-size 20KB").exits(4).says("long.csv:20002");
}
