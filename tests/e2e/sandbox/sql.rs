//! Queries that run away, or that reach for more than their tables.

use super::Standing;
use crate::sql::{self, ready_dir};
use crate::support::run;

#[test]
fn a_runaway_query_ends_with_its_reason_and_harms_no_worker() {
    sql::set_up();
    let mut standing = Standing::start("");
    let numbers = String::from_iter((0..3_000).map(|n| format!("{n}\n")));
    standing.dir.write("t.csv", format!("n\n{numbers}"));
    let run = |query: &str| {
        let cluster = format!("--threads 0 --listen {} --keys keys", standing.address);
        let limits = "--app-timeout 1s --app-memory 128MiB --app-output 8MiB --job-timeout 3m";
        let job = format!("run --app q.sql --input t=t.csv {cluster} {limits}");
        run(&mut standing.dir.write("q.sql", query).mr(&job))
    };
    let nested = |open: &str, close: &str| {
        format!("select {}1{}", open.repeat(50_000), close.repeat(50_000))
    };
    let doubled = |n| format!(", t{} as (select * from t{n} union all select * from t{n})", n + 1);
    let doubling = String::from_iter((0..60).map(doubled));
    let endless = |step: &str, select: &str| {
        format!(
            "with recursive r(x) as (select 'a' union all select {step} from r) {select} from r"
        )
    };
    let huge = "a huge value";
    for (query, code, says) in [
        (nested("(", ")"), 2, "nested"),
        (nested("(select ", ")"), 2, "nested"),
        (nested("1 + ", ""), 2, "too long"),
        (nested("not ", ""), 2, "too"),
        (format!("with t0 as (select * from t){doubling} select * from t60"), 2, "too large"),
        (format!("select '{}'", "x".repeat(5 << 20)), 2, "longer than 4.0 MiB"),
        (format!("select {}", "9".repeat(100_000)), 2, "number"),
        ("select repeat('x', 2000000000)".into(), 3, "too long"),
        ("select repeat('x', 60000000 + n::int) from t".into(), 3, huge),
        ("select sum(x) from generate_series(1, 9000000000000000000) x".into(), 3, "ran for 1s"),
        ("select * from t a, t b, t c, t d".into(), 3, "a join without a condition"),
        (
            "select sum(a.n % (b.n + c.n + d.n + 1)) from t a, t b, t c, t d".into(),
            3,
            "a join without",
        ),
        (endless("x", "select count(*)"), 3, "a recursion without an end"),
        (endless("x", "select *"), 3, "a recursion without an end"),
        (endless("x || x", "select max(length(x))"), 3, "a recursion without an end"),
    ] {
        let ran = run(&query);
        let (start, said) = (&query[..query.len().min(80)], &ran.stderr);
        assert!(ran.code == Some(code) && said.contains(says), "{start}: {:?}\n{said}", ran.code);
        assert!(
            said.len() < 1_000 && !said.contains("\n  at ") && !said.contains("app `"),
            "{said}"
        );
    }
    assert_eq!(run("select count(*) as rows from t").ok().text(), "rows\n3000\n");
    standing.is_healthy();
}

#[test]
fn a_query_just_within_the_limits_fits_the_stack() {
    let dir = ready_dir();
    dir.write("t.csv", "n\n1\n");
    let nested = |open: &str, core: &str, close: &str, times: usize| {
        format!("{}{core}{}", open.repeat(times), close.repeat(times))
    };
    let numbers = |separator: &str, last: usize| {
        Vec::from_iter((1..=last).map(|n| n.to_string())).join(separator)
    };
    let link = |n| format!(", t{} as (select n + 1 as n from t{n} where n > 0)", n + 1);
    let chain = String::from_iter((0..60).map(link));
    for (query, result) in [
        (format!("select {} from input", nested("", "n", " + n", 190)), "191"),
        (format!("select {} from input", nested("abs(", "n", ")", 28)), "1"),
        (nested("select n from (", "select n from input", ") t", 28), "1"),
        (format!("select n from input where n = {}", numbers(" or n = ", 1_000)), "1"),
        (format!("select n from input where n in ({})", numbers(", ", 20_000)), "1"),
        (format!("select count(*) from (select {}) t", numbers(" union all select ", 300)), "300"),
        (format!("with t0 as (select n from input){chain} select n from t60"), "61"),
    ] {
        let ran = run(&mut dir.write("q.sql", &query).mr("run --app q.sql t.csv"));
        assert_eq!(ran.text().lines().nth(1), Some(result), "{query:.80}\n{}", ran.stderr);
    }
}

#[test]
fn nothing_in_a_query_names_a_path_writes_or_changes_a_setting() {
    let dir = ready_dir();
    dir.write("t.csv", "n\n1\n").write("secret.csv", "word\nSECRET\n");
    let secret = dir.path("secret.csv").display().to_string();
    for query in [
        "select * from 'secret.csv'",
        "select * from \"secret.csv\"",
        &format!("select * from \"{secret}\""),
        "select * from read_csv('secret.csv')",
        "select pg_read_file('secret.csv')",
        "select * from information_schema.df_settings",
        "create external table s stored as csv location 'secret.csv'",
        "copy input to 'new.csv'",
        "select * into new from input",
        "create table new as select 1",
        "insert into input values (2)",
        "with gone as (delete from input returning *) select * from gone",
        "select 1; drop table input",
        "set datafusion.execution.batch_size = 1",
        "select set_config('timezone', 'CET', false)",
        "explain analyze select 1",
    ] {
        let ran = sql::sql(&dir, query, "t.csv").exits(2).says("cannot run the query");
        assert!(ran.stdout.is_empty() && !ran.stderr.contains("SECRET"), "{query}");
    }
    assert_eq!(dir.list("."), ["report.json", "secret.csv", "t.csv", "tmp"]);
    assert_eq!(std::fs::read(dir.path("t.csv")).unwrap(), b"n\n1\n");
}
