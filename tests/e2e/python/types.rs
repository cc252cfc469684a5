//! A field's values and its type, from the file through a script to the result.

use super::{ready_dir, script};
use crate::batches::parquet;
use crate::support::{Dir, Ran};
use arrow_array::builder::{Int32Builder, Int64Builder, MapBuilder};
use arrow_array::types::Date32Type;
use arrow_array::{Array, ArrayRef, BinaryArray, Decimal128Array, Float32Array, Int8Array};
use arrow_array::{Date32Array, Float64Array, ListArray, StructArray, Time64MicrosecondArray};
use arrow_array::{TimestampMillisecondArray, TimestampNanosecondArray, UInt64Array};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use std::sync::Arc;

const NEW_YEAR: i64 = 1_767_225_600_000_000_000;

fn job(dir: &Dir, job: &str, args: &str) -> Ran {
    let imports = "import mr\nfrom datetime import *\nfrom decimal import Decimal\n";
    script(dir, &format!("{imports}t = mr.table()\njob = {job}\n"), args)
}

/// Three rows, of which the second has only nulls.
fn every_type() -> Vec<(&'static str, ArrayRef)> {
    fn three<T>(first: T, last: T) -> Vec<Option<T>> {
        vec![Some(first), None, Some(last)]
    }
    let decimals = |first, precision, scale| {
        let array = Decimal128Array::from(three(first, -5));
        Arc::new(array.with_precision_and_scale(precision, scale).unwrap()) as ArrayRef
    };
    let nanos = TimestampNanosecondArray::from(three(NEW_YEAR + 900, NEW_YEAR + 100));
    let nanos: ArrayRef = Arc::new(nanos.with_timezone("UTC"));
    let pay = StructArray::try_from(vec![
        ("amount", decimals(1_234_567_123_456_789_012_345_678, 38, 18)),
        ("at", nanos.clone()),
        ("raw", Arc::new(BinaryArray::from(three(&b"\xff\\x41"[..], b"")))),
        ("ratio", Arc::new(Float64Array::from(three(f64::INFINITY, 0.5)))),
    ]);
    let mut stock = MapBuilder::new(None, Int32Builder::new(), Int64Builder::new());
    stock.keys().append_value(7);
    stock.values().append_value(30);
    [true, false, true].into_iter().for_each(|is_there| stock.append(is_there).unwrap());
    let days =
        ListArray::from_iter_primitive::<Date32Type, _, _>(three(vec![Some(1), None], vec![]));
    vec![
        ("small", Arc::new(Int8Array::from(three(127, 100)))),
        ("large", Arc::new(UInt64Array::from(three(u64::MAX, 0)))),
        ("single", Arc::new(Float32Array::from(three(0.1, -2.0)))),
        ("price", decimals(1_250, 9, 2)),
        ("at", nanos),
        ("local", Arc::new(TimestampMillisecondArray::from(three(1_500, -1)))),
        ("clock", Arc::new(Time64MicrosecondArray::from(three(1, 60_000_000)))),
        ("pay", Arc::new(pay.unwrap())),
        ("stock", Arc::new(stock.finish())),
        ("days", Arc::new(days)),
    ]
}

pub fn with_every_type() -> Dir {
    let dir = ready_dir();
    dir.write("t.parquet", parquet(every_type(), 9));
    dir
}

#[test]
fn a_field_that_passes_through_keeps_its_type_and_its_values() {
    let dir = with_every_type();
    let as_json = |input: &str| {
        dir.run("select", &format!("{input} --output-format jsonl")).ok().text().to_owned()
    };
    let shuffled = "t.sorted(lambda r: 0).map(lambda r: {**r})";
    job(&dir, shuffled, "t.parquet -o out --output-format parquet --reducers 1").ok();
    assert_eq!(as_json("out"), as_json("t.parquet"));
    let part = std::fs::File::open(dir.path("out/part-00000.parquet")).unwrap();
    let written = ParquetRecordBatchReader::try_new(part, 9).unwrap().next().unwrap().unwrap();
    for ((name, own), written) in every_type().iter().zip(written.columns()) {
        assert!(own.data_type().equals_datatype(written.data_type()), "{name}: {written:?}");
    }
}

#[test]
fn a_function_gets_real_values_at_any_depth() {
    let dir = with_every_type();
    let first = "t.filter(lambda r: r['small'] == 127).max(lambda r: repr((r['single'], r['price'], \
                 r['pay']['amount'], r['pay']['raw'], r['stock'], r['days'], r['at'].nanosecond)))";
    let shown: String = serde_json::from_str(job(&dir, first, "t.parquet").ok().text()).unwrap();
    assert_eq!(
        shown,
        r"(0.1, Decimal('12.50'), Decimal('1234567.123456789012345678'), b'\xff\\x41', {7: 30}, [datetime.date(1970, 1, 2), None], 900)"
    );
    // A sum outgrows its field's own type.
    let sums = "t.agg(small=('small', 'sum'), large=('large', 'max')).write_rows()";
    let ran = job(&dir, sums, "t.parquet").ok();
    assert_eq!(ran.text(), "small,large\n227,18446744073709551615\n");
}

#[test]
fn nanoseconds_tell_keys_apart_and_order_them() {
    let dir = with_every_type();
    let (early, late) = ("2026-01-01T00:00:00.000000100Z", "2026-01-01T00:00:00.000000900Z");
    let counts = "t.filter(lambda r: r['at']).group_by('at').count().sorted('at')";
    assert_eq!(
        job(&dir, counts, "t.parquet").ok().text(),
        format!("at,count\n{early},1\n{late},1\n")
    );
    let least = job(&dir, "t.agg(at=('at', 'min')).write_rows()", "t.parquet").ok();
    assert_eq!(least.text(), format!("at\n{early}\n"));
    let rounded = "t.count_distinct(lambda r: r['at'] and r['at'].replace(microsecond=0))";
    assert_eq!(job(&dir, rounded, "t.parquet").ok().text(), "1\n");
    dir.write("t.csv", format!("at\n{late}\n{early}\n"));
    assert_eq!(
        job(&dir, "mr.rows({'at': datetime}).count_distinct('at')", "t.csv").ok().text(),
        "2\n"
    );
}

#[test]
fn comparing_a_date_with_text_says_what_to_write() {
    let dir = ready_dir();
    dir.write("t.parquet", parquet(vec![("day", Arc::new(Date32Array::from(vec![20_458])))], 9));
    for (test, code) in [
        ("r['day'] == '2026-01-05'", 2),
        ("r.get('day') in {'2026-01-05'}", 2),
        ("[*r.values()] == ['2026-01-05']", 3),
        ("max(r.values()) >= '2026-01-05'", 3),
    ] {
        let ran = job(&dir, &format!("t.filter(lambda r: {test})"), "t.parquet");
        ran.exits(code).says("write date(2026, 1, 5)");
    }
    let present = "t.filter(lambda r: r['day'] not in ('', 'NA') and r['day'] == date(2026, 1, 5))";
    assert_eq!(job(&dir, present, "t.parquet").ok().text(), "day\n2026-01-05\n");
}

#[test]
fn a_date_that_python_cannot_hold_is_a_bad_record() {
    let dir = ready_dir();
    dir.write("t.parquet", parquet(vec![("day", Arc::new(Date32Array::from(vec![i32::MAX])))], 9));
    for looks_into_it in ["t.map(str)", "t.sum(lambda r: r['day'].year)"] {
        job(&dir, looks_into_it, "t.parquet").exits(4).says("types={'day': str}");
    }
    let later = "t.filter(lambda r: r['day'] > date(2026, 1, 1))";
    assert_eq!(job(&dir, later, "t.parquet").ok().text(), "day\ninfinity\n");
    assert_eq!(
        job(&dir, "mr.table(types={'day': str})", "t.parquet").ok().text(),
        "day\ninfinity\n"
    );
}

#[test]
fn a_field_is_found_in_any_case_unless_one_has_just_that_name() {
    let dir = ready_dir();
    dir.write("t.csv", "CITY,Unit Price,n,N\nOslo,2,1,10\nOslo,3,1,10\nLima,7,1,10\n");
    for (source, expected) in [
        ("t.filter(lambda r: r['city'] == 'Oslo').sum('unit_price')", "5\n"),
        ("t.sum(lambda unit_price, N: unit_price * N)", "120\n"),
        (
            "t.filter(lambda r: (lambda it: it.get('city'))(r) == 'Lima')",
            "CITY,Unit Price,n,N\nLima,7,1,10\n",
        ),
        ("t.group_by('city').reduce(lambda _, rows: rows[0]['unit price']).sum()", "9\n"),
        ("t.join(t.distinct('city'), on='city', how='semi').sum('n')", "3\n"),
    ] {
        assert_eq!(job(&dir, source, "t.csv").ok().text(), expected, "{source}");
    }
}

#[test]
fn an_object_of_json_has_typed_values_under_only_its_own_keys() {
    let dir = ready_dir();
    let lines = [
        r#"{"of":{"a":1,"parts":[{"pay":1234567.123456789012345678},{"gone":null}]}}"#,
        r#"{"of":{"day":"2026-01-05","a":null}}"#,
        r#"{"of":{}}"#,
        r#"{"of":null}"#,
    ];
    dir.write("t.jsonl", lines.join("\n"));
    let copied = job(&dir, "t", "t.jsonl --output-format jsonl").ok();
    assert_eq!(copied.text().lines().collect::<Vec<_>>(), lines);
    for (value, sum) in [("get('a', 10)", "11\n"), ("get('day', date.min).day", "7\n")] {
        let source =
            format!("t.filter(lambda r: r['of'] is not None).sum(lambda r: r['of'].{value})");
        assert_eq!(job(&dir, &source, "t.jsonl").ok().text(), sum);
    }
}

#[test]
fn a_key_that_only_a_late_row_has_is_found_by_get() {
    let dir = ready_dir();
    let row = format!("{{\"id\":1,\"pad\":\"{}\"}}\n", "x".repeat(1 << 16));
    dir.write("t.jsonl", row.repeat(600) + "{\"id\":2,\"coupon\":5}\n");
    assert_eq!(job(&dir, "t.sum(lambda r: r.get('coupon'))", "t.jsonl").ok().text(), "5\n");
    for filled in
        ["with_columns(coupon=lambda r: r.get('coupon', 0))", "map(lambda r: {'coupon': 0, **r})"]
    {
        assert_eq!(job(&dir, &format!("t.{filled}.sum('coupon')"), "t.jsonl").ok().text(), "5\n");
    }
}

#[test]
fn doubted_text_is_copied_and_grouped_but_not_ordered_summed_or_tested() {
    let dir = ready_dir();
    let table = "day,paid\n01/02/2026,t\n03/01/2026,f\n01/02/2026,t\n";
    dir.write("t.csv", table);
    assert_eq!(job(&dir, "t", "t.csv").ok().text(), table);
    let counts =
        "t.filter(lambda r: r['day'] != 'x').group_by('day', 'paid').count().sorted('paid')";
    let ran = job(&dir, counts, "t.csv").ok();
    assert_eq!(ran.text(), "day,paid,count\n03/01/2026,f,1\n01/02/2026,t,2\n");
    for (source, flag) in [
        ("t.max('day')", "--date-order"),
        ("t.sum('day')", "--date-order"),
        ("t.top(1, by='day')", "--date-order"),
        ("t.sorted('day', reverse=True)", "--date-order"),
        ("t.group_by('day').count().sorted('day')", "--date-order"),
        ("t.filter(lambda r: '02' < r['day'])", "--date-order"),
        ("t.distinct().filter(lambda r: r['paid'])", "=boolean"),
    ] {
        job(&dir, source, "t.csv --split-size 16").exits(3).says(flag);
    }
    assert_eq!(job(&dir, "mr.rows().max('day')", "t.csv").ok().text(), "\"03/01/2026\"\n");
}
