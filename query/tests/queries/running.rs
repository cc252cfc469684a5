//! Our window operator against DataFusion's, which takes over when a function has a `filter`.

use crate::engine::{job, run};

#[test]
fn running_totals_are_those_of_datafusion_across_batches() {
    let table = "(select i, i % 4 as k, i / 450 + i % 2 * i / 7 as t, nullif(i % 11, 3)::int as n,
                  nullif(i % 13, 0) / 4.0::float as f, (i % 9)::numeric(5, 2) as d
                  from generate_series(1, 1500) as s(i)) as s";
    let windows = [
        "partition by k order by t",
        "order by t desc",
        "partition by k order by i rows unbounded preceding",
        "partition by k order by i rows 3 preceding",
        "order by i rows between 0 preceding and current row",
    ];
    for (window, is_spread) in windows.iter().flat_map(|it| [(it, false), (it, true)]) {
        let query = |filter: &str| {
            let calls = ["sum(n)", "sum(i)", "sum(f)", "sum(d)", "count(n)", "count(*)"];
            let calls = calls.map(|call| format!("{call} {filter} over ({window})"));
            run(&job(is_spread), &format!("select i, {} from {table} order by i", calls.join(", ")))
        };
        let (ours, theirs) = (query("").unwrap(), query("filter (where i > 0)").unwrap());
        assert_eq!(ours.len(), 1501);
        assert!(ours == theirs, "{window}");
    }
}
