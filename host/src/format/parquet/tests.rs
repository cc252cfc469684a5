//! Declared types, from an app's cells to a file and back.

use super::*;
use crate::job::{Cells, ColumnSpec, ErrorKind, Field, Files, Found, InputFile, Location, Piece};
use crate::job::{Records, Result};
use bytes::{Buf, Bytes};
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

struct InMemory(Bytes);

impl Files for InMemory {
    fn read(&self, _: &InputFile, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(self.0.slice(range.start as usize..range.end as usize).reader()))
    }
}

/// A file of one column.
fn write(column_type: &str, cells: &[&str]) -> Result<Vec<u8>> {
    let column = ColumnSpec::typed("c", column_type.parse().unwrap());
    let mut writer = Writer::new(vec![column], None, Vec::new())?;
    let field = Field { values: cells.iter().collect(), nulls: Vec::new() };
    writer.rows(&[Cells { values: field.values.view(), nulls: &[] }])?;
    Ok(writer.finish()?.0)
}

/// The column's type, and a reader of it.
fn open(bytes: Vec<u8>) -> (String, Reader) {
    let (size, location) = (bytes.len() as u64, Location::Disk("".into()));
    let file = InputFile::new("in".into(), location, size, Default::default());
    let files: Arc<dyn Files> = Arc::new(InMemory(bytes.into()));
    let columns = columns(&files, &file, &[]).unwrap();
    let reader = Reader::open(
        &files,
        &Piece { file, start: 0, end: size },
        &columns,
        &[0],
        0,
        super::Form::Cells,
    );
    (columns[0].column_type().to_string(), reader.unwrap())
}

fn cells(mut reader: Reader) -> Vec<String> {
    let mut cells = Vec::new();
    while let Some(Found::Batch(batch)) = reader.next().unwrap() {
        let Records::Rows(fields) = batch.records else { panic!("not rows") };
        cells.extend(fields[0].values.view().iter().map(|it| String::from_utf8_lossy(it).into()));
    }
    cells
}

#[test]
fn each_type_gives_back_the_cells_that_it_was_given() {
    let deepest = ("list<".repeat(99) + "text" + &">".repeat(99), "[".repeat(99) + &"]".repeat(99));
    for (column_type, given) in [
        ("int8", &["-128", "", "127"][..]),
        ("uint32", &["4294967295", "0"]),
        ("float32", &["0.1", "NaN", "-inf"]),
        ("time(3)", &["00:00:00.001", "24:00:00"]),
        ("uuid", &["6ba7b810-9dad-11d1-80b4-00c04fd430c8"]),
        ("null", &["", ""]),
        ("list<json>", &[r#"["a",{"b":[1]},null]"#, "", "[]"]),
        ("list<bytes>", &[r#"["\\xFF","\\x5CxFF","\\"]"#]),
        ("map<date,list<float>>", &[r#"{"2024-02-29":[1.5,"NaN"],"1969-12-31":null}"#, "{}"]),
        ("map<struct<a:int8>,boolean>", &[r#"{"{\"a\":1}":true}"#]),
        ("struct<a:struct<b:text>,c:decimal(30,1)>", &[r#"{"a":null,"c":-0.5}"#, ""]),
        (&deepest.0, &[&deepest.1]),
    ] {
        let (found, reader) = open(write(column_type, given).unwrap());
        assert_eq!(
            (found.as_str(), cells(reader)),
            (column_type, given.iter().map(|&it| it.into()).collect())
        );
    }
    let reader = open(write("struct<a:text,b:int8>", &[r#" {"b": "1"} "#, "null"]).unwrap()).1;
    assert_eq!(cells(reader), [r#"{"a":null,"b":1}"#, ""]);
}

#[test]
fn a_cell_that_does_not_fit_its_type_fails_the_app() {
    for (column_type, cell) in [
        ("int8", "128"),
        ("uint8", "-1"),
        ("float32", "1e39"),
        ("uuid", "6ba7b810-9dad-11d1-80b4-00c04fd430c"),
        ("time(6)", "25:00:00"),
        ("null", "1"),
        ("list<integer>", "[1.5]"),
        ("list<integer>", "[1] 2"),
        ("list<integer>", "{}"),
        ("list<text>", "[[]]"),
        ("list<text>", r#"["\ud800"]"#),
        ("map<integer,text>", r#"{"a":"b"}"#),
        ("map<list<text>,text>", r#"{"null":"b"}"#),
        ("struct<a:text>", r#"{"b":"lost"}"#),
        ("struct<a:text>", r#"{"a":"x","a":"y"}"#),
        ("struct<a:text>", "[]"),
    ] {
        let fault = write(column_type, &[cell]).unwrap_err();
        assert_eq!(fault.kind, ErrorKind::Protocol, "{cell} as {column_type}");
    }
}

#[test]
fn a_small_cell_cannot_stand_for_endless_nulls() {
    let fields = Vec::from_iter((0..1_000).map(|at| format!("f{at}:int8"))).join(",");
    let cell = format!("[{}{{}}]", "{},".repeat(100_000));
    let fault = write(&format!("list<struct<{fields}>>"), &[&cell]).unwrap_err();
    assert_eq!(fault.kind, ErrorKind::Quota);
}

#[test]
fn statistics_bound_a_group_in_the_order_of_its_values() {
    for (column_type, given, expected) in [
        ("integer", ["10", "", "-9"], Some(["-9", "10"])),
        ("uint32", ["4294967295", "", "1"], Some(["1", "4294967295"])),
        ("float", ["NaN", "", "-1.5"], Some(["-1.5", "-1.5"])),
        ("decimal(9,2)", ["1.5", "", "-2"], Some(["-2.00", "1.50"])),
        ("date", ["2024-02-29", "", "1969-12-31"], Some(["1969-12-31", "2024-02-29"])),
        ("text", ["é", "z", "a"], Some(["a", "é"])),
        ("list<text>", ["[]", "", r#"["a"]"#], None),
    ] {
        let mut reader = open(write(column_type, &given).unwrap()).1;
        reader.keep_groups(|bounds| {
            let found = bounds(0).map(|it| {
                assert!(it.may_have_value && it.may_be_null == given.contains(&""));
                [it.min.unwrap(), it.max.unwrap()]
            });
            assert_eq!(found, expected.map(|it| it.map(Vec::from)), "{column_type}");
            false
        });
        assert_eq!(cells(reader), [""; 0]);
    }
}
