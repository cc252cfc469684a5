//! `--where`, `--first` and `--type`.

use super::*;
use crate::support::{MR, app};

const ORDERS: &str = "id,city,cost\n1,Oslo,9\n2,Lima,10.5\n3,,\n4,Oslo,100\n5,Rome,7\n";

fn orders() -> Dir {
    let dir = Dir::new();
    dir.write("t.csv", ORDERS);
    for (file, format) in [("t.jsonl", "jsonl"), ("t.parquet", "parquet")] {
        let args = format!("t.csv --type cost=float --output-format {format}");
        dir.write(file, dir.run("select", &args).ok().stdout);
    }
    dir
}

/// The ids that `select` finds, end to end.
#[track_caller]
fn ids(dir: &Dir, args: &str) -> String {
    dir.run("select", &format!("{args} --param fields=id")).ok().text().lines().skip(1).collect()
}

#[test]
fn where_keeps_the_rows_that_match_in_every_format() {
    let dir = orders();
    for file in ["t.csv", "t.jsonl", "t.parquet"] {
        for splits in ["", "--split-size 40"] {
            let found = |flags: &str| ids(&dir, &format!("{file} {splits} {flags}"));
            assert_eq!(found("--where 'cost > 9'"), "24");
            assert_eq!(found("--where \"city <> 'Oslo'\" --where 'cost < 10'"), "5");
        }
    }
    assert_eq!(ids(&dir, "t.csv --where 'city is null' --threads 0 --workers 1"), "3");
    assert_eq!(dir.run("select", "t.csv --where 'cost < 0'").ok().text(), "id,city,cost\n");
}

#[test]
fn a_where_that_cannot_be_answered_says_why() {
    let dir = orders();
    dir.run("select", "t.csv --where 'cost >'").exits(2).says("not a condition in SQL");
    dir.run("select", "t.csv --where 'city = Oslo'").exits(4).says("single quotes");
    dir.run("select", "t.jsonl --where 'typo = 1'").ok().says("no row has the field `typo`");
    dir.run("select", "t.parquet --where \"cost = 'x'\"").exits(2).says("another kind");
    dir.write("na.csv", "id,cost\n1,None\n3,NA\n2,3\n");
    refused(&dir, "select", "na.csv --where 'cost > 1'", "na.csv", Some(2)).says("--null");
    assert_eq!(ids(&dir, "na.csv --where 'cost > 1' --max-bad-records 1"), "2");
    assert_eq!(ids(&dir, "na.csv --where 'cost > 1' --null None"), "2");
}

#[test]
fn a_partition_that_is_skipped_leaves_the_same_header() {
    let dir = Dir::new();
    dir.write("t/day=1/x.csv", "k\na\n");
    assert_eq!(dir.run("select", "t --where 'day = 2'").ok().text(), "k,day\n");
}

#[test]
fn each_condition_goes_to_the_inputs_that_have_its_fields() {
    let dir = orders();
    dir.write("cities.csv", "city,land\nOslo,NO\nLima,PE\nRome,IT\n");
    let join = "--input left=t.csv --input right=cities.csv --param left-key=city \
                --param right-key=city --output-format jsonl";
    let ran = dir.run("join", &format!("{join} --where \"cost > 9 and land = 'NO'\"")).ok();
    assert!(ran.text().lines().count() == 1 && ran.text().contains("100"), "{}", ran.text());
    let ran = dir.run("join", &format!("{join} --where \"cost > 9 or land = 'NO'\""));
    ran.exits(2).says("no input has the fields `cost`, `land`");
}

#[test]
fn a_condition_that_fits_two_inputs_must_name_one() {
    let dir = Dir::new();
    dir.write("a.csv", "k,status\n1,paid\n2,open\n").write("b.csv", "k,status\n1,new\n2,paid\n");
    dir.write("b/status=new/x.csv", "k\n1\n").write("b/status=paid/x.jsonl", "{\"k\":\"2\"}\n");
    dir.write("catalog.toml", "[sales]\npath = 'b.csv'\nwhere = 'k > 0'");
    for right in ["b.csv", "b", "sales --catalog catalog.toml"] {
        let join = |filter: &str| {
            let keys = "--param left-key=k --param right-key=k";
            dir.run(
                "join",
                &format!("--input left=a.csv --input right={right} {keys} --where \"{filter}\""),
            )
        };
        let keys =
            |filter| String::from_iter(join(filter).ok().text().lines().skip(1).map(|it| &it[..1]));
        join("status = 'paid'").exits(2).says("`left.status` or `right.status`");
        assert_eq!(keys("left.status = 'paid'"), "1");
        assert_eq!(keys("right.status = 'paid'"), "2");
        assert_eq!(keys("left.status = 'paid' and right.status = 'paid'"), "");
        join("left.typo = 1").exits(2).says("input `left` lacks");
        join("left.k = right.k").exits(2).says("no input has");
    }
    dir.run("select", "a.csv --catalog catalog.toml --where 'sales.k = 1'")
        .exits(2)
        .says("reads no input");
}

#[test]
fn first_reads_that_many_records_after_where_and_says_so() {
    let dir = orders();
    dir.write("t.csv.gz", gzip(ORDERS)).write("broken.gz", "never read");
    for file in ["t.csv", "t.csv.gz", "t.jsonl", "t.parquet"] {
        for splits in SPLITS {
            let found =
                |flags: &str| ids(&dir, &format!("{file} t.csv broken.gz {splits} {flags}"));
            assert_eq!(found("--first 2"), "12");
            assert_eq!(found("--first 3 --where 'cost > 9'"), "242");
        }
    }
    assert_eq!(ids(&dir, "t.csv --first 0") + &ids(&dir, "t.csv --first 99"), "12345");
    let ran = cat(&dir, "t.csv --first 2 --threads 0 --workers 1").ok().says("first 2 records");
    assert_eq!(ran.text(), "id,city,cost\n1,Oslo,9\n");
    assert_eq!(dir.report()["first"], 2);
    dir.write("bad.csv", "id\n1\n2,2\n3\n4,4\n");
    assert_eq!(ids(&dir, "bad.csv --first 2 --max-bad-records 1"), "13");
}

#[test]
fn type_gives_a_field_its_kind_or_makes_a_bad_record() {
    let dir = Dir::new();
    dir.write("t.csv", "n,Unit Cost,on,ok\n007,1.5,2026-1-2,Y\n,\"\",,\nx,1,2026-01-02,no\n");
    let args = "t.csv --type n=integer --type 'unit_cost=decimal(6,2)' --type on=date \
                --type ok=boolean";
    let rows = "{\"n\":7,\"Unit Cost\":1.50,\"on\":\"2026-01-02\",\"ok\":true}\n\
                {\"n\":null,\"Unit Cost\":null,\"on\":null,\"ok\":null}\n";
    for splits in SPLITS {
        refused(&dir, "select", &format!("{args} {splits}"), "t.csv", Some(4)).says("integer");
        let args = format!("{args} {splits} --max-bad-records 1 --output-format jsonl");
        assert_eq!(dir.run("select", &args).ok().text(), rows);
    }
    dir.run("select", "t.csv --type n=number").exits(2).says("the kinds are");
    dir.run("select", "t.csv --type m=text").exits(2).says("--type names `m`");
}

#[test]
fn pipe_inspect_and_the_library_take_the_same_options() {
    let (dir, select) = (orders(), app("select"));
    let flags = "--where 'cost > 7' --first 2 --type id=integer --param fields=id";
    let piped =
        format!("mr pipe map --app '{select}' --columns t.csv {flags} --output-format jsonl");
    let rows = "{\"id\":1}\n{\"id\":2}\n";
    assert_eq!(dir.shell(&format!("{piped} < t.csv")).ok().text(), rows);
    let inspected = dir.shell(&format!("mr inspect '{select}' t.csv {flags}")).ok();
    assert!(inspected.text().contains("id (integer)"), "{}", inspected.text());

    let job = mr::Job::new(select).compiler(MR).work_dir(dir.path("work"));
    let job = job.input(dir.path("t.csv").to_str().unwrap()).param("fields", "id");
    let job = job.filter("cost > 7").first(2).field_type("id", "integer");
    let mut result = Vec::new();
    let report = job.clone().output_format(mr::OutputFormat::Jsonl).run_into(&mut result);
    assert_eq!((report.error, report.first, &result[..]), (None, Some(2), rows.as_bytes()));
    let refused = job.filter("cost >").run_into(&mut result).error.unwrap();
    assert_eq!(refused.kind, mr::ErrorKind::Usage);
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_resumes_only_with_the_same_rows() {
    let dir = orders();
    let args = "t.csv --param fields=id --where 'cost > 7' --first 2 --split-size 7";
    // Standard output that cannot be written fails the job at its very end.
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    crate::support::run(dir.job("select", &format!("{args} --work-dir w")).stdout(full)).exits(1);
    let resume = |args: &str| dir.run("select", &format!("{args} --work-dir w --resume"));
    resume(&args.replace("> 7", "> 8")).exits(2).says("--where has changed");
    resume(&args.replace("first 2", "first 3")).exits(2).says("--first has changed");
    resume(&format!("{args} --null NA")).exits(2).says("--null has changed");
    assert_eq!(resume(args).ok().text(), "id\n1\n2\n");
    assert_eq!(dir.report()["attempts"], json!([]));
}
