//! What a job writes, the next one reads: the same rows, of the same types.

use super::{columnar, copied};
use crate::support::Dir;
use fastrand::Rng;
use serde_json::json;

/// Types, each with some values as JSON Lines has them.
#[rustfmt::skip]
const LEAVES: [(&str, &[&str]); 17] = [
    ("text", &[r#""007""#, r#""12""#, r#""""#, r#""NA""#, r#""=1+1""#, r#""'=a,b""#, r#""'""#, r#"" a\n\"é\"""#, r#""2024-02-29""#, r#""null""#]),
    ("bytes", &[r#""ab""#, r#""@1""#]),
    ("boolean", &["true", "false"]),
    ("integer", &["0", "-9223372036854775808", "9007199254740993"]),
    ("unsigned", &["1", "18446744073709551615"]),
    ("int8", &["-128", "127"]),
    ("uint32", &["0", "4294967295"]),
    ("float", &["1.0", "-0.1", "1e+300", r#""NaN""#, r#""-inf""#]),
    ("float32", &["0.1", "16777216.0"]),
    ("decimal(5,2)", &["1.50", "-999.99", "0.00"]),
    ("decimal(38,10)", &["-9999999999999999999999999999.9999999999", "1.0000000000"]),
    ("date", &[r#""2024-02-29""#, r#""0001-01-01""#, r#""infinity""#]),
    ("timestamp(3)", &[r#""2024-02-29T12:00:00""#, r#""1969-12-31T23:59:59.999""#]),
    ("timestamp(9,utc)", &[r#""2024-02-29T12:00:00.123456789Z""#, r#""1900-01-01T00:00:00Z""#]),
    ("time(6)", &[r#""00:00:00""#, r#""23:59:59.000001""#]),
    ("uuid", &[r#""6ba7b810-9dad-11d1-80b4-00c04fd430c8""#]),
    ("int32", &["7", "-2147483648"]),
];

enum Shape {
    Leaf(usize),
    List(Box<Shape>),
    Map(Box<Shape>),
    Struct(Box<[Shape; 2]>),
}

impl Shape {
    fn random(rng: &mut Rng, depth: u32) -> Shape {
        let mut rest = rng.fork();
        let mut inner = || Shape::random(&mut rest, depth - 1);
        match if depth == 0 { 9 } else { rng.u8(..9) } {
            0 => Shape::List(inner().into()),
            1 => Shape::Map(inner().into()),
            2 => Shape::Struct([inner(), inner()].into()),
            _ => Shape::Leaf(rng.usize(..LEAVES.len())),
        }
    }

    fn name(&self) -> String {
        match self {
            Shape::Leaf(leaf) => LEAVES[*leaf].0.into(),
            Shape::List(item) => format!("list<{}>", item.name()),
            Shape::Map(value) => format!("map<text,{}>", value.name()),
            Shape::Struct(fields) => {
                format!("struct<a:{},b:{}>", fields[0].name(), fields[1].name())
            }
        }
    }

    fn value(&self, rng: &mut Rng) -> String {
        let (is_null, count) = (rng.u8(..5) == 0, rng.usize(..3));
        match self {
            _ if is_null => "null".into(),
            Shape::Leaf(leaf) => rng.choice(LEAVES[*leaf].1).unwrap().to_string(),
            Shape::List(item) => format!("[{}]", joined((0..count).map(|_| item.value(rng)), ",")),
            Shape::Map(value) => {
                let entries = (0..count).map(|key| format!("\"{key}\":{}", value.value(rng)));
                format!("{{{}}}", joined(entries, ","))
            }
            Shape::Struct(it) => {
                format!("{{\"a\":{},\"b\":{}}}", it[0].value(rng), it[1].value(rng))
            }
        }
    }
}

fn joined(items: impl Iterator<Item = String>, between: &str) -> String {
    items.collect::<Vec<_>>().join(between)
}

fn sorted(lines: &str) -> Vec<&str> {
    let mut lines: Vec<_> = lines.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn a_random_typed_table_comes_back_from_every_format_with_its_rows_and_types() {
    for seed in 0..12 {
        let (dir, rng) = (Dir::new(), &mut Rng::with_seed(seed));
        let mut shapes: Vec<_> = (0..rng.usize(1..9)).map(|_| Shape::random(rng, 2)).collect();
        let key = shapes.len();
        let partition = (seed % 2 == 1).then(|| format!("--partition-by c{key}"));
        shapes.extend(partition.is_some().then(|| Shape::random(rng, 0)));
        let columns = || shapes.iter().enumerate();
        let row = |_| {
            let cells = columns().map(|(at, shape)| format!("\"c{at}\":{}", shape.value(rng)));
            format!("{{{}}}\n", joined(cells, ","))
        };
        let rows: String = (0..[40, 300, 1][seed as usize % 3]).map(row).collect();
        let fields = joined(columns().map(|(at, it)| format!("c{at}={}", it.name())), ";");
        let schema = fields.replace('=', "\t").replace(';', "\n") + "\n";
        dir.write("in.jsonl", &rows);
        let typed = format!("in.jsonl --param 'fields={fields}' --output-format parquet");
        dir.write("in.parquet", columnar(&dir, &typed).ok().stdout);
        for format in ["csv", "jsonl", "parquet"] {
            let flags =
                format!("--output-format {format} {}", partition.as_deref().unwrap_or_default());
            let write = format!("in.parquet {flags}");
            let read_schema = |from| columnar(&dir, &format!("{from} --param show=schema")).ok();
            columnar(&dir, &format!("{write} -o {format}")).ok();
            assert_eq!(read_schema(format).text(), schema, "seed {seed}, {format}");
            assert_eq!(sorted(&copied(&dir, format)), sorted(&rows), "seed {seed}, {format}");
            if seed < 2 {
                columnar(&dir, &format!("{write} --where false -o empty --overwrite")).ok();
                assert_eq!(read_schema("empty").text(), schema, "seed {seed}, {format}");
                assert_eq!(copied(&dir, "empty"), "");
            }
        }
    }
}

#[test]
fn guards_are_taken_off_only_in_an_output_that_has_them() {
    let dir = Dir::new();
    let rows =
        "{\"=a\":\"@ada\"}\n{\"=a\":\"'=a,b\"}\n{\"=a\":\"'=c\"}\n{\"=a\":null}\n{\"=a\":\"\"}\n";
    dir.write("in.jsonl", rows);
    let select = |args: &str| dir.run("select", &format!("{args} --output-format jsonl")).ok();
    dir.run("select", "in.jsonl -o out").ok().says("--exact-csv");
    for input in ["out", "out --split-size 7", "out/part-00000.csv", "'out/*.csv'"] {
        assert_eq!(select(input).text(), rows, "{input}");
    }
    dir.shell("cp out/part-00000.csv part-00000.csv").ok();
    assert!(select("part-00000.csv").text().starts_with("{\"'=a\":\"'@ada\"}\n"));
    dir.run("select", "in.jsonl -o exact --exact-csv").ok();
    assert!(select("exact").text().starts_with(&rows[..rows.find("{\"=a\":null").unwrap()]));
}

#[test]
fn csv_that_was_copied_as_it_is_stored_has_its_types_guessed_again() {
    let dir = Dir::new();
    dir.write("in.csv", "n,day\n1,2026-01-31\n");
    dir.run("select", "in.csv --partition-by day -o out").ok();
    assert_eq!(columnar(&dir, "out --param show=schema").ok().text(), "n\tinteger\nday\tdate\n");
}

#[test]
fn replaced_partitions_keep_only_the_types_that_all_parts_have() {
    let dir = Dir::new();
    dir.write("a.csv", "n,v\n1,3.1\n").write("b.csv", "n,v\n2.5,3.10\n");
    let flags = "--type v=text --partition-by v -o out --overwrite-partitions";
    columnar(&dir, &format!("a.csv --param 'fields=n=int8;v=text' {flags}")).ok();
    columnar(&dir, &format!("b.csv --param 'fields=n=float;v=text' {flags}")).ok();
    let marker: serde_json::Value =
        serde_json::from_slice(&dir.tree("out")[".mr-output-v1"]).unwrap();
    assert_eq!(marker["columns"], json!([{"name": "n"}, {"name": "v", "type": "text"}]));
    assert_eq!(columnar(&dir, "out --param fields=v").ok().text(), "v\n3.1\n3.10\n");
}

#[test]
fn no_row_of_an_output_is_taken_for_a_header_or_for_totals() {
    let dir = Dir::new();
    let rows = "{\"k\":\"#a\",\"2024\":\"1200\"}\n{\"k\":\"k\",\"2024\":\"2024\"}\n\
                {\"k\":\"b\",\"2024\":\"1\"}\n{\"k\":\"Total\",\"2024\":\"3225\"}\n";
    dir.write("in.jsonl", rows);
    dir.run("select", "in.jsonl -o out").ok();
    assert_eq!(dir.run("select", "out --output-format jsonl").ok().text(), rows);
}
