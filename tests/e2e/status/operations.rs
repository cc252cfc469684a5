//! `mr explain`, and each operation's line, rows and CPU time.

use crate::python::{manual::follow, ready_dir, script};
use crate::sql::sql;
use crate::support::{Dir, run};
use serde_json::{Value, json};
use std::fs;

/// Line 5 is slow, and keeps a third of the rows.
pub const JOINS: &str = r#"import mr
def slow(row):
    return all(eval("1 + 1") for _ in range(50)) and row["id"] % 3 == 0
orders = mr.table("orders")
kept = orders.filter(slow)
placed = kept.join(mr.table("people"), on="person")
both = placed.join(mr.table("cities"), on="city")
job = both.group_by("land").count()
"#;

pub const TABLES: &str =
    "--input orders=orders.csv --input people=people.csv --input cities=cities.csv";

/// 3,000 orders of 10 people, half of whom live in one of two known cities.
pub fn shop() -> Dir {
    let dir = ready_dir();
    let orders = (0..3_000).map(|id| format!("{id},{}\n", id % 10));
    dir.write("orders.csv", "id,person\n".to_owned() + &String::from_iter(orders));
    let people = (0..10).map(|person| format!("{person},c{}\n", person % 2 * 9 + person % 4));
    dir.write("people.csv", "person,city\n".to_owned() + &String::from_iter(people));
    dir.write("cities.csv", "city,land\nc0,NO\nc2,PE\n");
    dir
}

fn operations(dir: &Dir) -> Vec<Value> {
    dir.report()["operations"].as_array().unwrap().clone()
}

/// The last operation of this name and line.
#[track_caller]
fn operation(dir: &Dir, name: &str, source: &str) -> Value {
    let all = operations(dir);
    let found = all.iter().rfind(|it| it["name"] == name && it["source"] == source);
    found.unwrap_or_else(|| panic!("no {name} of {source} in {all:#?}")).clone()
}

#[track_caller]
fn rows(dir: &Dir, name: &str, source: &str) -> Value {
    let found = operation(dir, name, source);
    json!([found["rows_in"], found["rows_out"]])
}

fn seconds(operation: &Value) -> f64 {
    operation["cpu_seconds"].as_f64().unwrap()
}

#[test]
fn a_slow_function_has_the_time_and_each_join_its_line_and_rows() {
    let dir = shop();
    for flags in ["", "--reducers 2 --split-size 8kB --threads 0 --workers 2"] {
        script(&dir, JOINS, &format!("{TABLES} {flags}")).ok();
        let all = operations(&dir);
        let slowest = all.iter().max_by(|a, b| seconds(a).total_cmp(&seconds(b))).unwrap();
        assert_eq!(*slowest, operation(&dir, "filter", "job.py:5"), "{flags}");
        assert_eq!(slowest["code"], "kept = orders.filter(slow)");
        assert_eq!(slowest["compiled"], false);
        assert_eq!(rows(&dir, "filter", "job.py:5"), json!([3_000, 1_000]));
        // The query runtime joins the two small tables first.
        let expected = if flags.is_empty() { [1_000, 500] } else { [500, 5] };
        assert_eq!(
            ["job.py:6", "job.py:7"].map(|line| rows(&dir, "join", line)[1].clone()),
            expected
        );
        assert!(operation(&dir, "join", "job.py:7").get("compiled").is_none());
        let total: f64 = all.iter().map(seconds).sum();
        assert!(total <= dir.report()["cpu_seconds"].as_f64().unwrap() + 1e-6);
    }
}

#[test]
fn explain_lists_the_lines_and_runs_no_task() {
    let dir = shop();
    dir.write("job.py", JOINS.replace("return all", "return 1 / 0 and all"));
    let explained = run(&mut dir.mr(&format!("explain job.py {TABLES} -o out"))).ok();
    for words in ["read job.py:4", "filter job.py:5", "join job.py:6", "join job.py:7"] {
        let text = explained.text().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains(words), "{}", explained.text());
    }
    assert!(explained.text().contains("not compiled: job.py:3: it uses `eval`"));
    assert!(!dir.path("out").exists());

    let later = run(&mut dir.mr(&format!("explain job.py {TABLES} --reducers 2"))).ok();
    let (_, rest) = later.text().split_once("the rest is planned").unwrap();
    assert_eq!(rest.matches("  join ").count(), 2, "{rest}");
    assert!(!rest.contains("job.py:5"), "{rest}");

    let query = run(dir.mr("explain").args(["select id from input where id > 1", "orders.csv"]));
    assert!(query.ok().text().contains("filter  query:1  where id > 1"));
    for text in ["-- totals\nselect 1", "/* totals */ select 1"] {
        assert!(run(dir.mr("explain").arg(text)).ok().text().starts_with("step 0 "), "{text}");
    }
    run(&mut dir.mr("explain missing.py orders.csv")).exits(2).says("missing.py");
    run(&mut dir.mr(&format!("explain job.py {TABLES} --redact"))).exits(2).says("no --redact");
    let rust = run(dir.mr("explain").args([&crate::support::app("wc"), "orders.csv"])).ok();
    assert!(rust.text().starts_with("step 0 "), "{}", rust.text());
}

#[test]
fn each_clause_of_a_query_has_its_line_and_rows_however_the_job_is_laid_out() {
    let dir = shop();
    let query = "select land, count(*) from orders
        join people using (person)
        join cities using (city)
        where id % 3 = 0
        group by land
        having count(*) > 0
        order by land";
    for flags in ["", "--reducers 3 --split-size 8kB"] {
        sql(&dir, query, &format!("{TABLES} {flags}")).ok();
        assert_eq!(rows(&dir, "filter", "query:4"), json!([3_000, 1_000]), "{flags}");
        assert_eq!(operation(&dir, "filter", "query:4")["code"], "where id % 3 = 0");
        assert_eq!(operation(&dir, "join", "query:2")["code"], "join people using (person)");
        assert_eq!(operation(&dir, "join", "query:3")["code"], "join cities using (city)");
        assert_eq!(rows(&dir, "aggregate", "query:5")[1], 2, "{flags}");
        assert_eq!(rows(&dir, "filter", "query:6"), json!([2, 2]), "{flags}");
        assert_eq!(rows(&dir, "sort", "query:7"), json!([2, 2]), "{flags}");
    }
    sql(&dir, query, &format!("{TABLES} --redact")).ok();
    assert_eq!(rows(&dir, "filter", "query:4"), json!([3_000, 1_000]));
    assert!(operations(&dir).iter().all(|it| it["code"] == ""));
}

#[test]
fn each_condition_of_a_where_has_its_own_line() {
    let dir = shop();
    let query = "select count(*) from orders, people, cities
        where orders.person = people.person
        and people.city = cities.city
        and id between 1 and 2000
        and md5(id::text) <> ''";
    sql(&dir, query, TABLES).ok();
    let code = |name, source| operation(&dir, name, source)["code"].clone();
    assert_eq!(code("join", "query:2"), "where orders.person = people.person");
    assert_eq!(code("join", "query:3"), "and people.city = cities.city");
    assert_eq!(code("filter", "query:5"), "and md5(id::text) <> '', and line 4");
    assert_eq!(code("read", "query:1").as_str().unwrap().matches(',').count(), 0);
}

#[test]
fn verbs_on_the_query_runtime_keep_their_lines() {
    let dir = shop();
    let source = r#"import mr
def label(id: int) -> str:
    return str(eval("id"))
few = mr.table("orders").filter(lambda row: row["id"] < 30)
both = few.join(mr.table("people"), on="person")
job = mr.sql("select label(id), city from t", t=both, label=label)
"#;
    script(&dir, source, "--input orders=orders.csv --input people=people.csv").ok();
    assert_eq!(rows(&dir, "filter", "job.py:4"), json!([3_000, 30]));
    assert_eq!(operation(&dir, "filter", "job.py:4")["compiled"], true);
    assert_eq!(rows(&dir, "join", "job.py:5"), json!([40, 30]));
    let all = operations(&dir);
    let call = all.iter().find(|it| it["compiled"] == false).unwrap();
    assert_eq!(call["reason"], "job.py:3: it uses `eval`");
}

#[test]
fn tasks_that_were_cached_or_resumed_count_their_rows_but_no_time() {
    let dir = shop();
    let counts = || Vec::from_iter(operations(&dir).iter().map(|it| it["rows_out"].clone()));
    for (first, again) in [("--cache cache", "--cache cache"), ("", "--resume")] {
        // Standard output that cannot be written fails the job at its very end.
        let mut command = dir.write("job.py", JOINS).mr(&format!(
            "run --app job.py {TABLES} --report report.json --now 2026-01-01T00:00:00Z {first}"
        ));
        run(command.stdout(fs::File::options().write(true).open("/dev/full").unwrap())).exits(1);
        let before = counts();
        script(&dir, JOINS, &format!("{TABLES} --now 2026-01-01T00:00:00Z {again}")).ok();
        assert_eq!(rows(&dir, "filter", "job.py:5"), json!([3_000, 1_000]), "{again}");
        assert_eq!(counts(), before, "{again}");
        assert!(operations(&dir).iter().all(|it| seconds(it) == 0.0), "{again}");
    }
}

#[test]
fn a_loop_sums_its_rounds_and_a_skipped_record_counts_nowhere() {
    let dir = ready_dir();
    dir.write("in", "1\n2\nx\n3\n");
    let source = "import mr
numbers = mr.lines().map(int)
job = numbers.repeat(lambda it: it.map(lambda n: [n, n]), 3).count()
";
    assert_eq!(script(&dir, source, "in --max-bad-records 1").ok().text(), "24\n");
    assert_eq!(rows(&dir, "map", "job.py:2"), json!([3, 3]));
    assert_eq!(rows(&dir, "map", "job.py:3"), json!([3 + 6 + 12, 6 + 12 + 24]));
}

#[test]
fn an_author_gets_no_count_from_beneath_a_policy() {
    let dir = shop();
    dir.write("catalog.toml", "[orders]\npath = 'orders.csv'\nwhere = { person = 7 }");
    let flags = "--catalog catalog.toml --for-author --where 'id >= 0'";
    let assert_only_the_share = || {
        let counts = operations(&dir)
            .into_iter()
            .flat_map(|it| ["rows_in", "rows_out"].map(|key| it[key].as_u64()));
        assert_eq!(counts.max(), Some(Some(300)));
        let report = dir.report();
        assert_eq!(json!([report["data_sets"], report["conditions"]]), json!([["orders"], []]));
    };
    sql(&dir, "select count(*) from orders where id > 5", flags).ok();
    assert_only_the_share();
    script(&dir, "import mr\njob = mr.table('orders').map(repr).count()", flags).ok();
    assert_only_the_share();
}

#[test]
fn the_example_of_the_manual_gives_its_output() {
    assert_eq!(follow(&ready_dir(), include_str!("../../../docs/status.md")), 3);
}
