//! A query's steps, run one task at a time as `mr pipe plan` lists them.

use super::SORT;
use crate::sql::{ready_dir, shop};
use crate::support::{Dir, run};
use serde_json::Value;

/// The result of `query`, where each table NAME is the file NAME.csv.
fn piped(dir: &Dir, query: &str, columns: &str) -> Vec<u8> {
    let job = format!("--app q.sql {columns}");
    let plan = run(&mut dir.write("q.sql", query).mr(&format!("pipe plan {job}"))).ok();
    let plan: Value = serde_json::from_slice(&plan.stdout).unwrap();
    let (steps, now) = (plan["steps"].as_array().unwrap(), &plan["now"]);
    let mut script = String::new();
    for (number, step) in steps.iter().enumerate() {
        let sides = step["sides"].as_array().unwrap().iter().map(|it| format!(" --side {it}={it}"));
        let task = format!("{job} --now {now} --step {number}{}", String::from_iter(sides));
        let map = |(place, source): (usize, &Value)| {
            let input = match source["reads"].as_str().unwrap() {
                "rows" => format!("{}.csv", source["input"]),
                "step" => format!("< {}", source["step"]),
                _ => String::new(),
            };
            format!("mr pipe map {task} --source {place} {input};")
        };
        let maps =
            String::from_iter(step["sources"].as_array().unwrap().iter().enumerate().map(map));
        let reduce = format!("| {SORT} | mr pipe reduce {task}");
        let reduce = if step["shuffle"].is_null() { "" } else { &reduce };
        script += &format!("({maps}) {reduce} > {number}\n");
    }
    dir.shell(&format!("{script} cat {}", steps.len() - 1)).ok().stdout
}

#[test]
fn a_join_of_six_tables_gives_the_right_rows() {
    let dir = ready_dir();
    shop::write(&dir).assert_in(&piped(&dir, shop::PROFITS, &shop::flags("--columns")));
}

#[test]
fn so_do_windows_subqueries_limits_and_a_query_without_a_table() {
    let dir = ready_dir();
    dir.write("t.csv", "k,n\na,1\nb,5\na,3\nb,2\n");
    for (query, result) in [
        ("select now() > '2025-01-01' as late", "late\ntrue\n"),
        ("select k from t limit 1", "k\na\n"),
        ("select n from t where n > (select avg(n) from t) order by n", "n\n3\n5\n"),
        (
            "select sum(n) over (partition by k order by n) as s from t order by s",
            "s\n1\n2\n4\n7\n",
        ),
    ] {
        assert_eq!(piped(&dir, query, "--columns t=t.csv"), result.as_bytes(), "{query}");
    }
}

#[test]
fn a_table_needs_a_sample_and_a_cell_that_does_not_fit_it_is_an_error() {
    let dir = ready_dir();
    dir.write("q.sql", "select n + 1 from input")
        .write("a.csv", "n\n1\n")
        .write("b.csv", "n\n1\nx\n");
    run(&mut dir.mr("pipe map --app q.sql a.csv")).exits(2).says("--columns");
    run(&mut dir.mr("pipe map --app q.sql --columns a.csv b.csv")).exits(4).says("b.csv:3");
}
