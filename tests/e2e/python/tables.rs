//! A script's verbs on the query runtime: their types, limits and ways back to Python.

use super::{ready_dir, script, unittest};
use crate::batches::parquet;
use crate::support::{Dir, Ran, root};
use arrow_array::{ArrayRef, Int32Array, StringArray};
use serde_json::json;
use std::sync::Arc;

const AGAIN: &str = "running it again";

pub fn job(dir: &Dir, source: &str, args: &str) -> Ran {
    let imports = "import mr\nfrom datetime import *\nfrom decimal import Decimal\n";
    script(dir, &format!("{imports}t = mr.table()\n{source}\n"), args)
}

/// As `job`, for one that must not need a second run.
pub fn quick(dir: &Dir, source: &str, args: &str) -> Ran {
    let ran = job(dir, source, args).ok();
    assert!(!ran.stderr.contains(AGAIN), "{source}: {}", ran.stderr);
    ran
}

pub fn with_orders() -> Dir {
    let dir = ready_dir();
    dir.write(
        "t.csv",
        "id,city,amount,day\n1,Oslo,10.5,2026-01-05\n2,Lima,,2026-01-06\n3,Oslo,4,2026-02-01\n",
    );
    dir
}

pub fn kinds(dir: &Dir) -> Vec<String> {
    let report = dir.report();
    let columns = report["columns"].as_array().unwrap().iter();
    columns.map(|it| it["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn random_chains_of_verbs_give_what_plain_python_does() {
    unittest(&ready_dir(), &["test_chains.Chains"]);
}

#[test]
fn random_functions_give_and_raise_what_they_do_in_python() {
    unittest(&ready_dir(), &["test_chains.Functions"]);
}

#[test]
fn bytecode_is_translated_only_where_that_is_safe() {
    let dir = ready_dir();
    let tests = std::fs::read(root().join("tests/e2e/python/test_translate.py")).unwrap();
    let app = "import mr, unittest\n\
               def check(_):\n    \
                   done = unittest.main('test_translate', argv=[''], exit=False).result\n    \
                   return done.testsRun > 10 and done.wasSuccessful() and not done.skipped\n\
               job = mr.lines().map(check).write_json()";
    dir.write("app/test_translate.py", tests).write("app/app.py", app).write("in.txt", "x\n");
    let ran = crate::support::run(&mut dir.mr("run --app app in.txt")).ok();
    assert_eq!(ran.text(), "true\n", "{}", ran.stderr);
}

#[test]
fn a_row_on_which_a_translated_function_raises_is_blamed_or_skipped_as_in_python() {
    let dir = with_orders();
    let source = "job = t.filter(lambda r: r['amount'] > 5).group_by('city').count()";
    job(&dir, source, "t.csv").exits(3).says("t.csv:3").says("TypeError").says("job.py:5");
    assert_eq!(job(&dir, source, "t.csv --max-bad-records 1").ok().text(), "city,count\nOslo,1\n");
    // Neither a later filter nor the want of a reader hides the row.
    let hidden =
        "job = t.with_columns(x=lambda r: -r['amount']).filter(lambda r: r['id'] != 2).count()";
    job(&dir, hidden, "t.csv").exits(3).says("t.csv:3");
}

#[test]
fn a_broadcast_is_refused_as_a_dict_of_rows_and_as_a_constant() {
    let dir = with_orders();
    let source = "cities = t.select('id', 'city').broadcast(dict)\n\
                  job = t.map(lambda r, cities: cities.get(r['id']), cities=cities)";
    job(&dir, source, "t.csv").exits(3).says("make pairs first");
    let pairs = source.replace("select('id', 'city')", "map(lambda id, city: (id, city))");
    assert_eq!(quick(&dir, &pairs, "t.csv").text(), "Oslo\nLima\nOslo\n");
    job(&dir, "job = t.with_columns(n=t.count())", "t.csv").exits(3).says("pass it to a function");
}

#[test]
fn a_loop_starts_from_a_table() {
    let source =
        "job = t.repeat(lambda rows: rows.with_columns(id=lambda r: r['id'] * 2), 3).sum('id')";
    assert_eq!(quick(&with_orders(), source, "t.csv").text(), "48\n");
}

#[test]
fn integers_never_wrap() {
    let dir = ready_dir();
    dir.write("t.csv", format!("n\n{0}\n{0}\n", i64::MAX));
    for source in ["job = t.sum('n')", "job = t.max(lambda r: r['n'] * 2)"] {
        assert_eq!(job(&dir, source, "t.csv").ok().says(AGAIN).text(), "18446744073709551614\n");
    }
}

#[test]
fn a_field_that_a_function_did_not_give_is_named() {
    let source = "job = t.map(lambda r: {'city': r['city'].title()}).select('town')";
    job(&with_orders(), source, "t.csv").exits(3).says("KeyError: 'town'");
}

#[test]
fn a_sum_of_floats_keeps_what_rounding_would_take() {
    let dir = ready_dir();
    dir.write("t.csv", format!("x\n{}", "0.1\n".repeat(10)));
    assert_eq!(quick(&dir, "job = t.sum('x')", "t.csv --split-size 16").text(), "1.0\n");
}

#[test]
fn a_median_beside_an_infinity_is_that_infinity() {
    let dir = ready_dir();
    dir.write("t.csv", "k,x\na,inf\na,inf\nb,-inf\nb,1\nc,-inf\nc,inf\nd,1\nd,2\nd,inf\ne,\n");
    let source = "job = t.group_by('k').median('x').sorted('k').map(lambda r: repr(r['x']))";
    assert_eq!(quick(&dir, source, "t.csv --type x=float").text(), "inf\n-inf\nnan\n2.0\nNone\n");
}

#[test]
fn a_field_that_is_read_as_text_is_text_in_the_query_runtime() {
    let dir = ready_dir();
    let n: ArrayRef = Arc::new(Int32Array::from(vec![9, 10, 200]));
    dir.write("t/day=2026-01-01/a.parquet", parquet(vec![("n", n)], 1));
    let source = "t = mr.table(types={'n': str, 'day': str})\n\
                  job = t.filter(lambda r: r['n'] < '3' and r['day'] > '2026').sorted('n')";
    assert_eq!(quick(&dir, source, "t").text(), "n,day\n10,2026-01-01\n200,2026-01-01\n");
    assert_eq!(kinds(&dir), ["text", "text"]);
}

#[test]
fn distinct_values_are_counted_beside_other_aggregates() {
    let source =
        "job = t.agg(a=('city', 'count_distinct'), n='count', b=('amount', 'count_distinct'))";
    assert_eq!(quick(&with_orders(), source, "t.csv").text(), "{\"a\":2,\"n\":3,\"b\":2}\n");
}

#[test]
fn merged_rows_keep_their_fields_though_their_types_or_their_readers_differ() {
    let dir = with_orders();
    let prices = "a, b = (t.limit(1).select(x=mr.constant(Decimal(it))) for it in ('1.2', '1.25'))\n\
                  job = a.merge(b)";
    assert_eq!(quick(&dir, prices, "t.csv").text(), "x\n1.2\n1.25\n");
    // Only `t` is read with its cities.
    let source = "both = t.merge(mr.table())\n\
                  joined = mr.table().select('id').left_join(both, on='id').select('day')\n\
                  job = joined.map(lambda r, n: n, n=t.count_distinct('city')).sum()";
    assert_eq!(quick(&dir, source, "t.csv").text(), "12\n");
}

#[test]
fn a_second_sort_keeps_the_order_of_the_first_in_its_ties() {
    let source = "job = t.sorted('id', reverse=True).sorted('city').select('id')";
    assert_eq!(quick(&with_orders(), source, "t.csv").text(), "id\n2\n3\n1\n");
}

#[test]
fn rows_of_a_subclass_of_dict_are_a_table_and_a_result() {
    let dir = with_orders();
    let rows =
        "from collections import OrderedDict\nrows = t.map(lambda r: OrderedDict(id=r['id']))\n";
    for end in [
        "rows",
        "mr.sql('select id from t', t=rows)",
        "t.select('id').join(rows, on='id').sorted()",
    ] {
        assert_eq!(quick(&dir, &format!("{rows}job = {end}"), "t.csv").text(), "id\n1\n2\n3\n");
    }
}

#[test]
fn what_a_function_or_a_reducer_gives_is_a_column_of_its_real_type() {
    let dir = ready_dir();
    let columns: Vec<(_, ArrayRef)> = vec![
        ("k", Arc::new(StringArray::from(vec!["a", "b", "a"]))),
        ("n", Arc::new(Int32Array::from(vec![9, 200, 99]))),
    ];
    dir.write("t.parquet", parquet(columns, 2));
    let source = "
def more(key, rows):
    for row in rows:
        price = Decimal(row['n']) / 8
        at = datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=2)))
        mixed = row['n'] if key == 'a' else 0.5
        yield row | dict(price=price, at=at, tags=[key], mixed=mixed, any=key if key == 'a' else 1)
job = t.group_by('k').reduce(lambda key, rows: more(key, rows))";
    let expected = "text int32 decimal(38,3) timestamp(6,utc) list<text> float json";
    for layout in [
        "-o one",
        "-o many --reducers 3 --threads 0 --workers 2",
        "-o kept --cache c",
        "-o again --cache c",
    ] {
        quick(&dir, source, &format!("t.parquet --output-format parquet {layout}"));
        assert_eq!(kinds(&dir).join(" "), expected, "{layout}");
    }
    assert_eq!(quick(&dir, "job = t.max('n')", "many").text(), "200\n");
    quick(
        &dir,
        "job = mr.rows({'n': Decimal}).agg(n=('n', 'sum')).write_rows()",
        "t.parquet --output-format jsonl",
    );
    assert_eq!(kinds(&dir), ["decimal(38,0)"]);
}

#[test]
fn a_row_that_is_changed_by_a_helper_or_within_a_field_has_its_new_types() {
    let dir = ready_dir();
    dir.write("t.jsonl", "{\"price\":\"$1.5\",\"user\":{\"name\":\"a\"}}\n");
    let source = "
def fix(row):
    row['price'] = float(row['price'][1:])
    row['fixed'] = True
def clean(row):
    fix(row)
    user = row['user']
    user['age'] = 3
    return row
job = t.map(clean)";
    quick(&dir, source, "t.jsonl -o out --output-format parquet");
    assert_eq!(kinds(&dir), ["float", "struct<name:text,age:integer>", "boolean"]);
}

#[test]
fn a_digest_as_a_number_gets_a_column_that_holds_it() {
    let dir = with_orders();
    let source = "job = t.select(digest=lambda r: int('f' * 16 + str(r['id']), 16))";
    quick(&dir, source, "t.csv -o out --output-format parquet");
    assert_eq!(kinds(&dir), ["decimal(38,0)"]);
}

#[test]
fn a_value_that_its_declared_column_cannot_hold_is_refused() {
    let source = "job = t.map(lambda r: (r['id'] << 70,)).write_rows({'n': int})";
    let ran = job(&with_orders(), source, "t.csv -o out --output-format parquet").exits(3);
    ran.says("the app wrote a cell that is not a 64-bit integer");
}

#[test]
fn values_of_any_type_are_carried_through_a_join() {
    let dir = with_orders();
    let source = "odd = t.map(lambda r: {'id': int(str(r['id'])[::-1]), 'set': {r['city']}, 'big': 10**30})\n\
                  job = t.select('id').join(odd, on='id').sorted('id').map(lambda r: repr(r))";
    let big = format!("1{}", "0".repeat(30));
    let line = |(id, city)| format!("{{'id': {id}, 'set': {{'{city}'}}, 'big': {big}}}\n");
    let expected = [(1, "Oslo"), (2, "Lima"), (3, "Oslo")].map(line).concat();
    assert_eq!(quick(&dir, source, "t.csv").text(), expected);
}

#[test]
fn a_join_with_a_small_table_keeps_the_order_of_the_left_side() {
    let dir = ready_dir();
    let rows: String = (0..500).map(|id| format!("{id},{}\n", id * 7 % 5)).collect();
    dir.write("t.csv", format!("id,k\n{rows}")).write("names.csv", "k,name\n3,x\n1,y\n");
    let source = "job = t.left_join(mr.table('names'), on='k').select('id', 'k')";
    let ran = quick(&dir, source, "t.csv --input names=names.csv --split-size 1KB");
    assert_eq!(ran.text(), format!("id,k\n{rows}"));
}

#[test]
fn a_name_that_both_sides_have_is_the_left_sides_even_in_a_row_that_lacks_it() {
    let source = "
def mark(row):
    if row['id'] > 1:
        row['city'] = 'own'
    return row
job = t.select('id').map(mark).join(t.select('id', 'city'), on='id')";
    let expected = "id,city,city_right\n1,,Oslo\n2,own,Lima\n3,own,Oslo\n";
    assert_eq!(quick(&with_orders(), source, "t.csv").text(), expected);
}

#[test]
fn a_join_adds_no_field_that_only_some_left_rows_have() {
    let source = "
def mark(row):
    if row['id'] > 1:
        row['tier'] = 'gold'
    return row
both = t.map(mark).join(t.select('id', 'city'), on='id')
job = both.map(lambda r: (r['city_right'], r.get('tier', 'basic')))";
    let expected = "Oslo\tbasic\nLima\tgold\nOslo\tgold\n";
    assert_eq!(quick(&with_orders(), source, "t.csv").text(), expected);
}

#[test]
fn a_time_that_takes_the_place_of_a_date_is_never_cut_short() {
    let dir = with_orders();
    let source = "
def stamp(row):
    row['day'] = datetime(2026, 1, 1, 5, 6)
def f(r):
    CHANGE
    return r
job = t.select('day').map(f)";
    for change in ["same = r; same['day'] = datetime(2026, 1, 1, 5, 6)", "stamp(row=r)"] {
        assert!(quick(&dir, &source.replace("CHANGE", change), "t.csv").text().contains("05:06"));
    }
    let out_of_sight = source.replace("CHANGE", "[stamp][0](r)");
    assert!(quick(&dir, &out_of_sight, "t.csv").text().contains("05:06"));
}

#[test]
fn a_table_with_no_fields_takes_types_and_leaves_a_merge_its_fields() {
    let dir = with_orders();
    dir.write("none.jsonl", "");
    let typed = "job = mr.table(types={'id': int, 'city': str}).count()";
    assert_eq!(quick(&dir, typed, "none.jsonl").text(), "0\n");
    let merged = "job = t.merge(mr.table('more')).with_columns(via='web').select('id', 'via')";
    let ran = quick(&dir, merged, "t.csv --input more=none.jsonl");
    assert_eq!(ran.text(), "id,via\n1,web\n2,web\n3,web\n");
}

#[test]
fn a_simple_filter_prunes_partitions_even_before_a_function_that_runs_in_python() {
    let dir = ready_dir();
    dir.write("t/day=2026-01-01/a.csv", "n\n1\n").write("t/day=2026-01-02/a.csv", "n\n2\n");
    let late = "t.filter(lambda r: r['day'] > date(2026, 1, 1))";
    for end in [".sum('n')", ".map(lambda r: hash(r['n'])).sum()"] {
        assert_eq!(quick(&dir, &format!("job = {late}{end}"), "t").text(), "2\n");
        assert_eq!(dir.report()["bytes_read"], 4, "{end}");
    }
}

#[test]
fn fields_are_renamed_dropped_exploded_and_made_constant() {
    let dir = ready_dir();
    dir.write(
        "t.jsonl",
        "{\"id\":1,\"tags\":[\"a\",\"b\"],\"x\":0}\n{\"id\":2,\"tags\":[],\"x\":0}\n",
    );
    let verbs = ".explode('tags').rename(tag='tags').drop('x')\
                 .with_columns(one=1, source='web', copy='id', text=mr.constant('id'))";
    for rows in ["t", "t.filter(lambda r: hash(1))", "t.map(lambda r: dict(r.items()))"] {
        let verbs = if rows.contains("map") {
            verbs.replace("'web'", "mr.constant('web')")
        } else {
            verbs.into()
        };
        let ran = quick(&dir, &format!("job = {rows}{verbs}"), "t.jsonl");
        assert_eq!(ran.text(), "id,tag,one,source,copy,text\n1,a,1,web,1,id\n1,b,1,web,1,id\n");
    }
    job(&dir, "job = t.with_columns(a='tag')", "t.jsonl").exits(2).says("write 'tags'");
    job(&dir, "job = t.rename(id='x')", "t.jsonl").exits(2).says("drop one first");
    job(&dir, "job = t.group_by('idd').count()", "t.jsonl").exits(2).says("'id', 'tags', 'x'");
}

#[test]
fn text_is_a_constant_after_a_function_that_runs_in_python() {
    let dir = with_orders();
    let source = "job = t.map(lambda r: {'id': hash(r['id'])}).with_columns(source='web', n='id')";
    assert_eq!(quick(&dir, source, "t.csv").text(), "id,source,n\n1,web,1\n2,web,2\n3,web,3\n");
    let unknown = "job = t.map(lambda r: r.copy()).with_columns(source='web')";
    job(&dir, unknown, "t.csv").exits(3).says("mr.constant('web')");
}

#[test]
fn long_chains_and_many_tables_meet_no_limit() {
    let dir = with_orders();
    let chain = "for _ in range(300):\n    \
                     t = t.with_columns(id=lambda r: r['id'] + 1).filter(lambda r: r['id'] > 0)\n";
    for end in ["t.sum('id')", "t.map(lambda r: hash(r['id'])).sum()"] {
        assert_eq!(quick(&dir, &format!("{chain}job = {end}"), "t.csv").text(), "906\n");
    }
    let wide = "for n in range(300):\n    t = t.with_columns(**{f'c{n}': lambda r, n=n: r['id'] / 2 + n})\n\
                job = t.limit(1)";
    assert!(quick(&dir, wide, "t.csv").text().ends_with(",298.5,299.5\n"));
    let inputs: String = (0..50).map(|at| format!(" --input t{at}=t.csv")).collect();
    let joins = "for at in range(50):\n    \
                     t = t.join(mr.table(f't{at}').select('id', **{f'n{at}': 'id'}), on='id')\n\
                 job = t.sum('n49')";
    for layout in ["", "--reducers 2"] {
        assert_eq!(quick(&dir, joins, &format!("t.csv {inputs} {layout}")).text(), "6\n");
    }
    let many = "job = t.group_by('city').agg(**{f'c{n}': (lambda r, n=n: r['id'] + n, 'sum') for n in range(300)})";
    assert!(quick(&dir, many, "t.csv").text().ends_with(",602\n"));
}

#[test]
fn every_record_that_raises_is_skipped_and_counted_once() {
    let dir = ready_dir();
    dir.write("t.csv", format!("n\n{}", "1\n0\n".repeat(500)));
    let source = "def f(r):\n    mr.count('seen')\n    return 1 // r['n']\njob = t.map(f).sum()";
    assert_eq!(job(&dir, source, "t.csv --max-bad-records 500 --rejects bad").ok().text(), "500\n");
    assert_eq!(dir.report()["counters"], json!({"seen": 500}));
    dir.shell("test $(cat bad/* bad 2>/dev/null | grep -c '\"panic\".*ZeroDivisionError') = 500")
        .ok();
    job(&dir, source, "t.csv --max-bad-records 499").exits(3).says("t.csv:1001");
}

#[test]
fn a_function_that_passes_its_row_on_gets_only_the_fields_in_use() {
    let dir = with_orders();
    for verb in [
        "map(lambda r: {**r, 'n': hash(r['id'])})",
        "group_by('id').reduce(lambda k, rows: dict(rows[0], n=k))",
    ] {
        let source = format!("job = t.{verb}.group_by('city').sum('n').sorted('city')");
        assert_eq!(quick(&dir, &source, "t.csv").text(), "city,n\nLima,2\nOslo,4\n");
        let read = dir.report()["fields_read"].to_string();
        assert!(read.contains("city") && !read.contains("amount"), "{read}");
    }
    let none =
        "job = t.map(lambda r: {**r, 'i': hash(1)}).map(lambda r: {n: r['i'] for n in 'ab'})";
    assert_eq!(quick(&dir, none, "t.csv").text(), "a,b\n1,1\n1,1\n1,1\n");
}
