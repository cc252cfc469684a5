//! The columns of a script's result, where only its values can show them.

use super::ready_dir;
use super::tables::{job, kinds, quick, with_orders};
use super::types::with_every_type;
use crate::batches::parquet;
use arrow_array::NullArray;
use std::sync::Arc;

const AS_PARQUET: &str = "-o out --overwrite --output-format parquet";

#[test]
fn a_field_that_passes_through_a_reducer_keeps_its_type_and_its_values() {
    let dir = with_every_type();
    quick(&dir, "job = t", &format!("t.parquet {AS_PARQUET}"));
    let (own, rows) = (kinds(&dir), dir.run("select", "out --output-format jsonl").ok());
    let flat = ".drop('large', 'at', 'pay', 'stock', 'days')";
    for flags in ["--compile", "--no-compile"] {
        let args = format!("t.parquet {AS_PARQUET} {flags}");
        quick(&dir, "job = t.group_by(k=lambda r: 0).reduce(lambda _, rows: rows)", &args);
        assert_eq!(kinds(&dir), own);
        assert_eq!(dir.run("select", "out --output-format jsonl").ok().text(), rows.text());
        // The query runtime writes these.
        quick(&dir, &format!("job = t{flat}.map(lambda r: dict(r.items()))"), &args);
        assert_eq!(kinds(&dir), ["int8", "float32", "decimal(9,2)", "timestamp(3)", "time(6)"]);
        let first = dir.run("select", "out --first 1").ok();
        assert!(first.text().ends_with("127,0.1,12.50,1970-01-01T00:00:01.500,00:00:00.000001\n"));
    }
    quick(
        &dir,
        "job = t.group_by('small').reduce(lambda k, rows: {'k': rows[0]['small'], 'small': (k or 0) // 2})",
        &format!("t.parquet {AS_PARQUET}"),
    );
    assert_eq!(kinds(&dir), ["int8", "integer"]);
}

#[test]
fn one_value_that_outgrows_its_fields_type_widens_the_column() {
    let dir = with_every_type();
    let source = "
def changed(_, rows):
    yield from rows
    yield rows[0] | dict(small=128, single=0.123456789, price=Decimal('0.125'), clock='24:00:00',
                         local=datetime(2026, 1, 1, 0, 0, 0, 1), stock={2**31: 1})
job = t.select('small', 'single', 'price', 'local', 'clock', 'stock').group_by(k=lambda r: 0).reduce(changed)";
    for flags in ["--compile", "--no-compile"] {
        quick(&dir, source, &format!("t.parquet {AS_PARQUET} {flags}"));
        let wide = "integer float decimal(38,3) timestamp(6) text map<integer,integer>";
        assert_eq!(kinds(&dir).join(" "), wide, "{flags}");
    }
}

#[test]
fn what_a_helper_or_a_test_changes_is_not_cut_to_its_old_type() {
    let dir = with_every_type();
    let source = "
def fix(pay):
    pay.clear()
    pay['note'] = 'x'
def keep(r):
    r['single'] = r['single'] and r['single'] / 7
    return r['single']
def clean(r):
    fix(r['pay'])
    return r
job = t.select('single', 'pay').filter(keep).map(clean)";
    quick(&dir, source, &format!("t.parquet {AS_PARQUET}"));
    assert_eq!(kinds(&dir), ["float", "struct<note:text>"]);
}

#[test]
fn what_is_changed_through_a_copy_of_a_list_has_its_new_type() {
    let dir = ready_dir();
    dir.write("t.jsonl", "{\"items\":[{\"p\":2},{\"p\":1}]}\n");
    let source = "
def ranked(r):
    for rank, it in enumerate(sorted(r['items'], key=lambda it: it['p'])):
        it['rank'] = rank
    return r
job = t.map(ranked)";
    quick(&dir, source, &format!("t.jsonl {AS_PARQUET}"));
    assert_eq!(kinds(&dir), ["list<struct<p:integer,rank:integer>>"]);
}

#[test]
fn objects_of_json_stay_a_struct_though_their_keys_differ() {
    let dir = ready_dir();
    let lines = ["{\"page\":\"/a\"}", "{\"amount\":9.5}", "{\"amount\":100.5}"];
    dir.write("t.jsonl", lines.map(|it| format!("{{\"of\":{it}}}\n")).concat());
    let source = "same = t.group_by(k=lambda r: 0).reduce(lambda _, rows: rows)\n\
                  job = mr.sql('select max((of).amount) as most from same', same=same)";
    assert_eq!(quick(&dir, source, "t.jsonl").text(), "most\n100.5\n");
}

#[test]
fn quotients_enums_and_records_with_named_fields_are_typed_columns() {
    let dir = with_orders();
    let source = "
import dataclasses, enum, uuid
class Size(str, enum.Enum):
    SMALL = 's'
class Rank(enum.IntEnum):
    FIRST = 1
Row = dataclasses.make_dataclass('Row', 'share size rank clock key either'.split())
def made(r):
    share = Decimal(10 ** (10 * (r['id'] - 1))) / 300
    return Row(share, Size.SMALL, Rank.FIRST, time(r['id']), uuid.UUID(int=1), Decimal(2) if r['id'] > 1 else 0.5)
rows = t.map(made)
job = ";
    for end in
        ["rows", "mr.sql('select share, size, rank, clock, key::text, either from r', r=rows)"]
    {
        quick(&dir, &format!("{source}{end}"), &format!("t.csv {AS_PARQUET}"));
        let mut found = kinds(&dir);
        assert_eq!(found.remove(4), if end == "rows" { "uuid" } else { "text" });
        assert_eq!(found, ["decimal(38,20)", "text", "integer", "time(6)", "float"]);
        let first =
            "0.00333333333333333333,s,1,01:00:00,00000000-0000-0000-0000-000000000001,0.5\n";
        assert!(dir.run("select", "out --first 1").ok().text().ends_with(first), "{end}");
    }
    let span = "job = t.select(age=lambda r: r['day'] - date.min)";
    job(&dir, span, &format!("t.csv {AS_PARQUET}")).exits(3).says(".total_seconds()");
}

#[test]
fn a_result_with_no_rows_has_the_columns_that_the_script_suggests() {
    let dir = with_orders();
    let head = "
def counted(city, rows):
    made = []
    made.append({'city': city, 'n': len(rows)})
    return made
none = t.filter(lambda r: r['id'] < 0).group_by('city')
latest, counts = none.reduce(lambda _, rows: rows[-1]), none.reduce(counted)
job = ";
    for (end, expected) in [
        ("latest.write_rows()", "id,city,amount,day\n"),
        ("counts.write_rows()", "city,n\n"),
        ("mr.sql('select count(n) as n from c', c=counts)", "n\n0\n"),
        (
            "t.select('id', 'city').left_join(counts, on='city').top(1, by='id')",
            "id,city,n\n3,Oslo,\n",
        ),
        ("t.map(lambda r: None)", ""),
    ] {
        assert_eq!(quick(&dir, &format!("{head}{end}"), "t.csv").text(), expected, "{end}");
    }
    quick(&dir, &format!("{head}latest"), &format!("t.csv {AS_PARQUET} --partition-by day"));
}

#[test]
fn keys_of_unlike_types_fail_a_join_though_the_script_shows_neither() {
    let dir = with_orders();
    let head = "a, b = (t.with_columns(k=lambda r, f=f: f(r['id'])) for f in (hash, repr))\njob = ";
    for flags in ["", "--reducers 3 --compile", "--max-bad-records 9"] {
        let ran = job(&dir, &format!("{head}a.left_join(b, on='k')"), &format!("t.csv {flags}"));
        ran.exits(2).says("cannot join by 'k' and 'k'");
        let alike = format!("{head}a.join(a, on='k').count()");
        assert_eq!(quick(&dir, &alike, &format!("t.csv {flags}")).text(), "3\n");
    }
}

#[test]
fn an_aggregate_of_all_a_groups_values_needs_no_list_of_them_after_python() {
    let dir = ready_dir();
    dir.write("t.csv", "n\n700000\n");
    let source = "
def many(r):
    return ({'k': 0, 'text': str(it)} for it in range(r['n']))
job = t.map(many).group_by('k').agg(texts=('text', 'count_distinct'), n='count')";
    let ran = quick(&dir, source, "t.csv --compile --app-memory 96MiB");
    assert_eq!(ran.text(), "k,texts,n\n0,700000,700000\n");
}

#[test]
fn a_field_takes_no_narrow_type_from_another_table_or_a_value_that_is_worked_out() {
    let dir = with_every_type();
    dir.write("other.csv", "single,n\n0.27e0,1\n");
    let source = "
other = mr.table('other').map(lambda r: dict(r.items()))
def halved(k, rows):
    single = (rows[0]['single'] or 0) / 2
    return {'single': single}
own = t.group_by('small').reduce(halved)
job = mr.sql('select other.single as a, own.single as b from other, own', other=other, own=own)";
    quick(&dir, source, &format!("t.parquet --input other=other.csv {AS_PARQUET}"));
    assert_eq!(kinds(&dir), ["float", "float"]);
}

#[test]
fn code_that_only_reads_a_row_keeps_its_types_where_no_values_can_be_watched() {
    let dir = with_every_type();
    let source = "
def checked(r):
    assert isinstance(r, dict) and all(name for name in r)
    return r
def same(r):
    checked(r)
    return r
rows = t.select('small', 'days').filter(lambda r: any(it for it in r['days'] or []))
job = rows.repeat(lambda it: it.map(same), 2)";
    quick(&dir, source, &format!("t.parquet {AS_PARQUET}"));
    assert_eq!(kinds(&dir), ["int8", "list<date>"]);
}

#[test]
fn rows_that_unread_code_may_change_keep_their_fields() {
    let dir = with_orders();
    let source = "
def upper(r):
    for name in ['city']:
        r[name] = r[name].upper()
    return r['id'] == 1
def flagged(r):
    [len][0](r)
    if r['id'] > 9:
        r['why'] = 'big'
    return r
job = t.select('id', 'city').filter(upper).map(flagged)";
    assert_eq!(quick(&dir, source, "t.csv").text(), "id,city,why\n1,OSLO,\n");
}

#[test]
fn a_column_of_the_type_null_passes_through_python() {
    let dir = ready_dir();
    dir.write("t.parquet", parquet(vec![("none", Arc::new(NullArray::new(2)))], 9));
    let rows = "rows = t.map(lambda r: dict(r.items()))\njob = ";
    quick(&dir, &format!("{rows}rows"), &format!("t.parquet {AS_PARQUET}"));
    assert_eq!(kinds(&dir), ["null"]);
    let counted = format!("{rows}mr.sql('select count(*) as n from r', r=rows)");
    assert_eq!(quick(&dir, &counted, "t.parquet").text(), "n\n2\n");
}
