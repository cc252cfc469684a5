//! Every way of planning a join gives the same rows.

use crate::engine::{job, run};
use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use mr_query::host::memory::Job;
use std::sync::Arc;

/// `id` counts up. `k` and `j` repeat, and `k` has nulls.
fn table(rows: i64, keys: i64) -> RecordBatch {
    let column = |cell: &dyn Fn(i64) -> Option<i64>| {
        Arc::new((0..rows).map(cell).collect::<Int64Array>()) as ArrayRef
    };
    let k = column(&|row| (row % 17 > 0).then_some(row * 7 % keys));
    let columns = [("id", column(&Some)), ("k", k), ("j", column(&|row| Some(row % 11)))];
    RecordBatch::try_from_iter(columns).unwrap()
}

#[test]
fn rows_do_not_depend_on_sizes_or_statistics() {
    let tables =
        [("large", table(3_000, 500)), ("middle", table(400, 600)), ("small", table(40, 90))];
    let tables = tables.into_iter().map(|(name, rows)| (name.to_owned(), rows)).collect();
    let sized = Job { tables, split_rows: 700, ..job(false) };
    // It has no statistics, so its joins keep their order, and are all shuffled.
    let mut plain = sized.clone();
    plain.demands.fixed = true;
    let grouped = "(select k, sum(id) as total from large group by k) as g";
    let joins = ["join", "left join", "right join", "full join"].into_iter().flat_map(|join| {
        [
            format!("select s.id, l.id from small s {join} large l on s.k = l.k"),
            format!("select l.id, m.id from large l {join} middle m on l.k = m.k and l.j < m.j"),
            format!("select s.id, g.total from small s {join} {grouped} on s.k = g.k"),
        ]
    });
    let others = [
        "select l.id, m.id from large l, middle m, small s where l.k = m.k and l.k = s.k and s.j = 1",
        "select l.id, s.id from large l, small s, middle m where l.k = s.k and l.k = s.id and m.id = l.k",
        "select id, j from small s where exists (select 1 from large l where l.k = s.k and l.j <> s.j)",
        "select id, j from middle m where not exists (select 1 from large l where l.k = m.k)",
        "select id, j from large where k not in (select k from small where k is not null)",
        "select id, (select count(*) from large l where l.k = s.k) from small s",
        "select l.id, s.id from large l join small s on l.k = s.id
         where l.id < (select avg(id) from large where k = s.id)",
    ];
    for query in joins.chain(others.map(String::from)) {
        let query = format!("{query} order by 1, 2");
        let expected = run(&plain, &query).unwrap();
        assert!(expected.len() > 1, "{query}");
        for scale in [1, 1_000, 20_000, 1_000_000] {
            let rows = run(&Job { scale: Some(scale), ..sized.clone() }, &query).unwrap();
            assert!(rows == expected, "at scale {scale}: {query}");
        }
    }
}
