//! Queries that are too deep or too large end with a message, and large honest ones run.

use crate::engine;

/// Without optimisation, frames are many times the size that they have in the runtime.
const STACK_BYTES: usize = 64 << 20;

fn run(query: String) -> Result<Vec<String>, String> {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || engine::run(&engine::job(false), &query)).unwrap().join().unwrap()
}

fn nested(before: &str, core: &str, after: &str, times: usize) -> String {
    format!("{}{core}{}", before.repeat(times), after.repeat(times))
}

/// Each `with` query is `step`, in which `$` is the one before.
fn with_chain(step: &str, length: usize) -> String {
    let steps =
        (1..=length).map(|n| format!(", t{n} as ({})", step.replace('$', &format!("t{}", n - 1))));
    format!(
        "with t0 as (select 1 as a){} select count(*) from t{length}",
        steps.collect::<String>()
    )
}

#[test]
fn a_query_past_a_limit_is_told_which() {
    let select = |expr: String| format!("select {expr} from (values (1)) t(a)");
    for (query, message) in [
        (select(nested("(", "1", ")", 100_000)), "nested too deeply"),
        (select(nested("- ", "a", "", 5_000)), "nested too deeply"),
        (select(nested("case when true then ", "1", " end", 1_000)), "nested too deeply"),
        (nested("select * from (", "select 1", ") t", 1_000), "nested too deeply"),
        (select(nested("", "a", " + a", 100_000)), "chain of operators is too long"),
        (select(nested("", "a", " + a", 1_000)), "expression is too deep"),
        (select(nested("", "a", "::int", 1_000)), "expression is too deep"),
        (
            nested("", "select 1, 2", " union all select 1, 2", 100_000),
            "chain of operators is too long",
        ),
        (nested("", "select 1", " except select 2", 1_000), "query is too deep"),
        (select(nested("nullif(", "a", ", 2)", 40)), "expression is too large"),
        (with_chain("select * from $ union all select * from $", 40), "query is too large"),
        (with_chain("select * from $", 1_000), "query is too deep"),
        (select("1".into()) + &", (select 1)".repeat(1_000), "too many joins"),
        (
            select("1".into()) + &format!(" group by cube (a{})", ", a".repeat(30)),
            "too many grouping sets",
        ),
        (format!("select '{}'", "x".repeat(5 << 20)), "query is too long"),
        (format!("select '{}'::jsonb", nested("[", "", "]", 10_000)), "JSON is nested too deeply"),
    ] {
        let error = run(query).unwrap_err();
        assert!(error.contains(message) && error.len() < 500, "{message}: {error:.600}");
    }
}

#[test]
fn long_queries_within_the_limits_run() {
    let count = |condition: String| {
        format!("select count(*) from generate_series(1, 3) a where {condition}")
    };
    let numbers = |separator: &str, last: usize| {
        (2..last).map(|n| n.to_string()).collect::<Vec<_>>().join(separator)
    };
    for (query, row) in [
        (count(format!("a = {}", numbers(" or a = ", 1_000))), "2"),
        (count(format!("a in ({})", numbers(", ", 20_000))), "2"),
        (count(nested("", "a", " + a", 30) + " > 31"), "2"),
        (format!("select count(*) from (select {}) t", numbers(" union all select ", 302)), "300"),
        (with_chain("select a + 1 as a from $ where a > 0", 40), "1"),
    ] {
        assert_eq!(run(query).unwrap()[1], row);
    }
}
