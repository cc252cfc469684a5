//! `mr.sql` in a script, and Python functions in its query.

use super::ready_dir;
use super::tables::{job, kinds, quick, with_orders};
use crate::support::root;
use serde_json::json;

#[test]
fn sql_takes_streams_functions_and_parameters() {
    let dir = with_orders();
    let source = "
def letters(text: str) -> list[str]:
    mr.count('calls')
    return sorted(text)[:2]
def label(amount: float | None) -> str:
    return 'none' if amount is None else f'{amount:.0f}'
made = t.map(lambda r: {**r, 'code': r['city'][::-1]})
query = '''select code, letters(city) as l, label(amount) as a, twice(id) as n, day + 1 as next
           from made where id >= $least and day < $before and city <> $city'''
rows = mr.sql(query, made=made, letters=letters, label=label, twice=lambda n: n * 2,
              least=1, before=date(2026, 2, 1), city=\"x' or '\")
job = rows.sorted('n').map(lambda r: repr(list(r.values())))";
    let expected = "['olsO', ['O', 'l'], '10', 2, datetime.date(2026, 1, 6)]\n\
                    ['amiL', ['L', 'a'], 'none', 4, datetime.date(2026, 1, 7)]\n";
    for layout in ["", "--reducers 2 --split-size 16 --threads 0 --workers 2"] {
        assert_eq!(quick(&dir, source, &format!("t.csv {layout}")).text(), expected);
        assert_eq!(dir.report()["counters"], json!({"calls": 2}));
    }
}

#[test]
fn a_function_of_sql_has_the_type_that_it_is_seen_to_give() {
    let dir = with_orders();
    let source = "def vowels(text):\n    mr.count('calls')\n    return sum(it in 'aeiou' for it in text)\n\
                  back = lambda text: ''.join(reversed(text))\n\
                  query = 'select back(city) as c, vowels(back(city)) + 1 as n from t where id < 3'\n\
                  job = mr.sql(query, t=t, vowels=vowels, back=back)";
    assert_eq!(quick(&dir, source, "t.csv").text(), "c,n\nolsO,2\namiL,3\n");
    assert_eq!(kinds(&dir), ["text", "integer"]);
    assert_eq!(dir.report()["counters"], json!({"calls": 2}));
}

#[test]
fn a_function_of_sql_gets_a_float_where_it_asks_for_one() {
    let source = "def gross(net: float, rate: float) -> float:\n    return net * rate\n\
                  query = 'select gross(sum(amount), 1.5) as a, gross(sum(id), $r) as b from t'\n\
                  job = mr.sql(query, t=t, gross=gross, r=0.5)";
    assert_eq!(quick(&with_orders(), source, "t.csv").text(), "a,b\n21.75,3.0\n");
}

#[test]
fn faults_in_a_scripts_sql_name_their_place() {
    let dir = with_orders();
    job(&dir, "job = mr.sql('select citty from t', t=t)", "t.csv")
        .exits(2)
        .says("column 8")
        .says("city");
    let raises = "def f(n: int) -> int:\n    return hash(6 // (n - 2))\n\
                  job = mr.sql('select f(id) as n from t', t=t, f=f)";
    job(&dir, raises, "t.csv").exits(3).says("t.csv:3").says("ZeroDivisionError").says("job.py:6");
    assert_eq!(job(&dir, raises, "t.csv --max-bad-records 1").ok().text(), "n\n-6\n6\n");
    // To skip a row would change the total, and not leave it out.
    let of_total = raises.replace("f(id)", "f(count(*) - 1)");
    job(&dir, &of_total, "t.csv --max-bad-records 1").exits(3).says("ZeroDivisionError");
    let lies = "def f(n) -> int:\n    return str(n)\njob = mr.sql('select f(id) from t', t=t, f=f)";
    job(&dir, lies, "t.csv").exits(3).says("the function f gave a value that is not of the type");
}

#[test]
fn a_function_of_sql_cannot_lose_the_zone_of_a_time() {
    let source = "def start(n) -> datetime:\n    \
                      return datetime(2026, 1, n, tzinfo=UTC)\n\
                  job = mr.sql('select start(id) as s from t where id = 1', t=t, start=start)";
    let dir = with_orders();
    job(&dir, source, "t.csv").exits(3).says("has a time zone");
    let ran = quick(&dir, &source.replace("-> datetime", "-> UTC"), "t.csv");
    assert_eq!(ran.text(), "s\n2026-01-01T00:00:00Z\n");
}

#[test]
fn sql_runs_in_a_loop() {
    let dir = with_orders();
    let source = "def double(rows):\n    \
                      return mr.sql('select city, sum(id * 2)::bigint as id from rows group by 1', rows=rows)\n\
                  job = t.select('city', 'id').repeat(double, 3).sorted('city')";
    for source in
        [source, &source.replace("t.select('city', 'id')", "mr.table(fields=['city', 'id'])")]
    {
        assert_eq!(quick(&dir, source, "t.csv").text(), "city,id\nLima,16\nOslo,32\n");
    }
}

#[test]
fn a_test_of_a_job_with_sql_runs_the_binary() {
    let dir = ready_dir();
    dir.write(
        "totals.py",
        "import mr\njob = mr.sql('select day, sum(x) as x from t group by 1', t=mr.table())",
    );
    let test = "from datetime import date\nfrom decimal import Decimal\nfrom mr import testing\n\
                from totals import job\n\
                row = {'day': date(2026, 1, 5), 'x': Decimal('0.10')}\n\
                print(testing.run(job, [row, row]).output)";
    let mut python = dir.command("python3");
    python.args(["-Bc", test]).env("PYTHONPATH", root().join("guest-sdk/python"));
    let printed = crate::support::run(&mut python).ok();
    assert_eq!(printed.text(), "[{'day': datetime.date(2026, 1, 5), 'x': Decimal('0.20')}]\n");
}
