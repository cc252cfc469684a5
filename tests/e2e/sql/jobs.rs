//! A query with the inputs, outputs, flags and commands that any app has.

use super::{of_phases, ready_dir, rows, shop, sql};
use crate::support::{Dir, MR, run};

const TOTALS: &str = "select city, sum(n) as total from input group by city order by city";

fn sales() -> Dir {
    let dir = ready_dir();
    dir.write("t.csv", "city,n\nOslo,1\nRome,2\nOslo,4\n");
    dir
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_memory() {
    let dir = ready_dir();
    let profits = shop::write(&dir);
    for shape in ["", "--split-size 40kB", "--split-size 40kB --reducers 3"] {
        let result = |machine: &str| {
            let args = format!("{} {shape} {machine}", shop::flags("--input"));
            sql(&dir, shop::PROFITS, &args).ok().stdout
        };
        let calm = result("--threads 1");
        profits.assert_in(&calm);
        assert_eq!(result("--threads 3 --memory 256MiB"), calm, "{shape}");
    }
}

#[test]
fn a_small_query_is_one_task_unless_more_are_asked_for() {
    let dir = sales();
    assert_eq!(sql(&dir, TOTALS, "t.csv").ok().text(), "city,total\nOslo,5\nRome,2\n");
    assert_eq!(of_phases(&dir, "tasks"), [1]);
    assert_eq!(rows(&dir, TOTALS, "t.csv --reducers 3"), "Oslo,5\nRome,2\n");
    assert!(of_phases(&dir, "tasks").contains(&3));
}

#[test]
fn it_reads_standard_input_catalogs_and_no_input_at_all() {
    let dir = sales();
    let piped = dir.shell(&format!("cat t.csv | mr sql '{TOTALS}' -")).ok();
    assert_eq!(piped.text(), "city,total\nOslo,5\nRome,2\n");
    dir.write("catalog.toml", "[Sales]\npath = 't.csv'\n[lost]\npath = 'no such file'");
    assert_eq!(rows(&dir, "select count(*) from sales", "--catalog catalog.toml"), "3\n");
    assert_eq!(rows(&dir, "select max(n) from b", "--input a=t.csv --input b=t.csv"), "4\n");
    assert_eq!(rows(&dir, "select 6 * 7", ""), "42\n");
}

#[test]
fn where_and_first_narrow_a_table() {
    let dir = sales();
    assert_eq!(rows(&dir, TOTALS, "t.csv --where 'n > 1'"), "Oslo,4\nRome,2\n");
    assert_eq!(rows(&dir, TOTALS, "t.csv --first 2"), "Oslo,1\nRome,2\n");
    assert_eq!(rows(&dir, TOTALS, "t.csv --first 2 --split-size 8"), "Oslo,1\nRome,2\n");
    assert_eq!(rows(&dir, "select count(*), max(n) from input", "t.csv --where 'n > 9'"), "0,\n");
}

#[test]
fn a_late_cell_widens_its_column_even_past_a_limit() {
    let dir = ready_dir();
    dir.write("t.csv", format!("n\n{}0.5\n", "1000001\n".repeat(1_200_000)));
    assert_eq!(rows(&dir, "select n / 2 from input limit 1", "t.csv"), "500000.5\n");
    assert_eq!(rows(&dir, "select min(n) from input", "t.csv --split-size 4MB"), "0.5\n");
}

#[test]
fn a_parameter_is_a_value_and_never_text_of_the_query() {
    let dir = sales();
    let query = "select count(*) from input where city = $city and n >= $least";
    assert_eq!(rows(&dir, query, "t.csv --param city=Oslo --param least=2"), "1\n");
    assert_eq!(rows(&dir, query, "t.csv --param \"city=' or ''='\" --param least=0"), "0\n");
    sql(&dir, query, "t.csv --param city=Oslo").exits(2).says("query needs the parameter `least`");
    sql(&dir, query, "t.csv --param city=Oslo --param 'least=0 or true'").exits(2);
}

#[test]
fn now_is_the_start_of_the_job_in_every_task() {
    let dir = sales();
    let query = "select distinct extract(year from now())::int from input";
    let args = "t.csv --split-size 8 --reducers 2 --now 2031-05-06T07:08:09Z";
    assert_eq!(rows(&dir, query, args), "2031\n");
    assert_eq!(rows(&dir, "select now() > '2025-01-01'", ""), "true\n");
}

#[test]
fn it_writes_partitions_of_parquet_and_reads_only_those_that_it_needs() {
    let dir = sales();
    let query =
        "select city, n, (n / 4.0)::numeric(5, 2) as share, date '2026-01-31' + n::int as day,
                        array[n, null] as list from input";
    sql(&dir, query, "t.csv -o lake --output-format parquet --partition-by city").ok();
    let part = format!("lake/city=Oslo/{}", dir.list("lake/city=Oslo")[0]);
    let query = "select share, day + 1, list[1] from input where city = 'Rome'";
    assert_eq!(rows(&dir, "select count(*) from input where city = 'Lima'", "lake"), "0\n");
    assert_eq!(rows(&dir, query, "lake"), "0.50,2026-02-03,2\n");
    let pruned = of_phases(&dir, "bytes")[0];
    rows(&dir, "select share from input", "lake");
    assert_eq!(of_phases(&dir, "bytes")[0] - pruned, dir.path(&part).metadata().unwrap().len());
}

#[test]
fn with_a_cache_one_more_file_runs_only_its_own_maps() {
    let dir = sales();
    let query = "select region, sum(n) from sales join cities using (city) group by 1 order by 1";
    dir.write("cities.csv", "city,region\nOslo,north\nRome,south\n");
    let add_day =
        |day| dir.write(&format!("days/{day}.csv"), format!("city,n\nOslo,{day}\nRome,1\n"));
    (1..=4).for_each(|day| _ = add_day(day));
    let args = "--input sales=days --input cities=cities.csv --cache cache --split-size 20";
    assert_eq!(rows(&dir, query, args), "north,10\nsouth,4\n");
    assert_eq!(rows(&dir, query, args), "north,10\nsouth,4\n");
    assert_eq!(of_phases(&dir, "cached"), of_phases(&dir, "tasks"));
    let cached = of_phases(&dir, "cached");
    add_day(5);
    assert_eq!(rows(&dir, query, args), "north,15\nsouth,5\n");
    let of_sales = cached.iter().position(|&maps| maps >= 4).unwrap();
    assert_eq!(of_phases(&dir, "cached")[..=of_sales], cached[..=of_sales]);
    // Each file is two splits.
    assert_eq!(of_phases(&dir, "tasks")[of_sales], cached[of_sales] + 2);
}

#[test]
fn a_cached_query_that_reads_the_clock_runs_again_and_no_other_does() {
    let dir = sales();
    let at =
        |query, year| rows(&dir, query, &format!("t.csv --cache c --now {year}-01-01T00:00:00Z"));
    let query = "select max(extract(year from now())::int + n) from input";
    assert_eq!([at(query, 2030), at(query, 2040)], ["2034\n", "2044\n"]);
    assert_eq!(at(TOTALS, 2030), at(TOTALS, 2040));
    assert_eq!(of_phases(&dir, "cached"), of_phases(&dir, "tasks"));
}

#[test]
fn a_file_of_sql_runs_and_can_be_inspected_and_packed() {
    let dir = sales();
    let query = "-- Large sales.\r\nselect city from input where n > $least;\r\n";
    dir.write("q.sql", format!("\u{feff}{query}"));
    run(&mut dir.mr("pack q.sql -o q.wasm")).ok();
    for app in ["q.sql", "q.wasm"] {
        let ran = run(&mut dir.mr(&format!("run --app {app} t.csv --param least=2"))).ok();
        assert_eq!(ran.text(), "city\nOslo\n");
        let shown = run(&mut dir.mr(&format!("inspect {app} t.csv --param least=2"))).ok();
        assert!(shown.text().contains("least") && shown.text().contains("rows of INPUT...: city"));
    }
    assert!(run(&mut dir.mr("inspect q.sql")).ok().text().contains("least"));
}

#[test]
fn the_library_runs_a_query() {
    // It finds the runtime by the environment, which only a new process can be given.
    if std::env::var_os("MR_TEST_IS_CALLER").is_none() {
        let dir = sales();
        let mut caller = dir.command(std::env::current_exe().unwrap());
        caller.args(["--exact", "sql::jobs::the_library_runs_a_query"]);
        let ran = run(caller.env("MR_TEST_IS_CALLER", "1"));
        return assert!(ran.text().contains("1 passed"), "{}", ran.text());
    }
    let job =
        |query| mr::Job::sql(query).compiler(MR).named_input("t", "t.csv").param("least", "2");
    let mut result = Vec::new();
    let report = job("select sum(n) as total from t where n >= $least").run_into(&mut result);
    assert_eq!((report.error, &result[..]), (None, &b"total\n6\n"[..]));
    let error = job("select cty, $least from t").run_into(&mut result).error.unwrap();
    assert_eq!(error.kind, mr::ErrorKind::Usage);
    assert!(error.message.contains("did you mean city?"), "{error}");
}

#[test]
fn a_column_with_no_values_takes_the_type_that_the_query_needs() {
    let dir = ready_dir();
    dir.write("none.csv", "id,amount,day\n");
    dir.write("blank.csv", "id,amount,day\n1,,\n2,,\n");
    let inputs = "--input none=none.csv --input blank=blank.csv";
    for (query, expected) in [
        ("select count(*), sum(amount), avg(amount * 2) from none where amount > 10", "0,,\n"),
        ("select count(*), max(extract(year from day)) from none where day < current_date", "0,\n"),
        (
            "select b.id, n.amount + 1 from blank b left join none n using (id) order by 1",
            "1,\n2,\n",
        ),
        ("select sum(coalesce(a, 4)) from (select amount as a from blank) as t", "8\n"),
        ("select id, upper(coalesce(amount, 'x')) from blank order by 1", "1,X\n2,X\n"),
    ] {
        assert_eq!(rows(&dir, query, inputs), expected, "{query}");
    }
    // A value far down is not lost.
    dir.write("late.csv", format!("id,amount\n{}2,10.5\n", "1,\n".repeat(2_000_000)));
    assert_eq!(rows(&dir, "select sum(amount) from input where amount > 10", "late.csv"), "10.5\n");
}
