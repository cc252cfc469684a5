//! Queries and typed batches on private data.

use super::{DATA_SETS, MARKER, assert_no_marker, assert_no_marker_in_batches, lake};
use crate::sql::{self, of_phases, ready_dir, rows};
use crate::support::{Dir, Ran};

#[track_caller]
pub fn query(dir: &Dir, query: &str, args: &str) -> Ran {
    sql::set_up();
    let ran = sql::sql(dir, query, &format!("--catalog catalog.toml --work-dir work {args}"));
    assert_no_marker(dir, ran, query)
}

#[test]
fn a_query_sees_only_the_share() {
    let dir = lake();
    for (data_set, flags) in
        DATA_SETS.iter().zip(["", "--split-size 40 --reducers 2"].iter().cycle())
    {
        let all = query(&dir, &format!("select * from {data_set} order by id"), flags).ok();
        let expected = [r#"2,10,"{""name"":""Ann""}""#, r#"4,32,"{""name"":""Bo""}""#];
        assert_eq!(Vec::from_iter(all.text().lines().skip(1)), expected, "{data_set}");
        let totals = format!("select count(*) as n, max(amount) as most from {data_set}");
        assert_eq!(query(&dir, &totals, flags).ok().text(), "n,most\n2,32\n");
    }
}

#[test]
fn no_error_of_a_query_shows_more() {
    let dir = lake();
    for data_set in DATA_SETS {
        let said = |name: &str| {
            let ran = query(&dir, &format!("select {name} from {data_set}"), "").exits(2);
            ran.stderr.replace(name, "it")
        };
        assert_eq!(said("email"), said("emaix"), "{data_set}");
        // It would fail on a hidden row, and does on the first that is shown.
        query(&dir, &format!("select 1 / (amount - 999) from {data_set}"), "").ok();
        query(&dir, &format!("select 1 / (amount - 10), * from {data_set}"), "").exits(3);
        assert!(dir.report()["error"]["line"].is_null());
    }
}

#[test]
fn no_byte_of_a_raw_batch_shows_more() {
    let dir = lake();
    for data_set in DATA_SETS {
        assert_no_marker_in_batches(&dir, data_set);
    }
}

#[test]
fn what_is_read_does_not_depend_on_the_values_of_hidden_rows() {
    let figures = |hidden: u32| {
        let dir = ready_dir();
        for file in 0..3 {
            let rows = format!("values ('acme', {file}), ('{MARKER}', {hidden} + {file})");
            let made = format!("select * from ({rows}) as t(tenant, n)");
            let parquet = sql::sql(&dir, &made, "--output-format parquet").ok().stdout;
            dir.write(&format!("t/{file}.parquet"), parquet);
        }
        dir.write("catalog.toml", "[t]\npath = 't'\nwhere = { tenant = 'acme' }");
        let joined = "select count(*) from t join (values (500), (900)) as probe(n) using (n)";
        let figures_of = |(text, flags): (&str, &str)| {
            let args = format!("--catalog catalog.toml --split-size 1kB {flags}");
            assert_eq!(rows(&dir, text, &args), "0\n");
            ["tasks", "bytes", "bytes_done"].map(|figure| of_phases(&dir, figure))
        };
        let count = "select count(*) from t";
        [(&*format!("{count} where n > 500"), ""), (joined, ""), (count, "--where 'n > 500'")]
            .map(figures_of)
    };
    assert_eq!(figures(300), figures(900));
}

#[test]
fn a_type_that_only_hidden_rows_do_not_fit_is_no_error() {
    let dir = lake();
    for data_set in DATA_SETS {
        for fields in ["amount=int8", "amount=decimal(2,0)"] {
            let args = format!(
                "--catalog catalog.toml --param input={data_set} --param 'fields={fields}'"
            );
            let shown = dir.run("columnar", &args).ok();
            assert_eq!(shown.text(), "amount\n10\n32\n", "{data_set} {fields}");
        }
    }
}
