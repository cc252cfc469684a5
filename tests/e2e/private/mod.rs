//! Catalogs, and what is built on them. Each test plants a marker in all that is hidden, and looks
//! for it in all that an app or its author gets.

mod catalog;
mod describe;
mod library;
mod linked;
mod markers;
mod policy;
mod python;
mod sql;

use crate::support::{Dir, Ran};
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray, StructArray};
use parquet::arrow::ArrowWriter;
use serde_json::json;
use std::sync::Arc;

const MARKER: &str = "SECRET";

/// The data sets of [`lake`]. Each shows the same two rows, with `id`, `amount` and `user.name`.
const DATA_SETS: [&str; 5] = ["csv", "jsonl", "parquet", "folders", "listed"];

/// `id`, `tenant`, `amount` and `user.name`.
const ROWS: [(i64, &str, i64, &str); 4] = [
    (1, "SECRETcorp", 999, "SECRET"),
    (2, "acme", 10, "Ann"),
    (3, "SECRETcorp", 999, "SECRET"),
    (4, "acme", 32, "Bo"),
];

const CATALOG: &str = r#"
[csv]
path = "SECRET.csv"
about = "One row for each order"
where = "tenant = 'acme'"
hide = ["tenant", "email", "user.phone", "pinSECRET"]

[jsonl]
path = "SECRETcorp.and.acme.jsonl"
where = { tenant = "acme" }
hide = ["tenant", "email", "user.phone"]

[parquet]
path = ["SECRET.parquet"]
where = "tenant in ('acme')"
hide = ["tenant", "email", "user.phone", "user.pinSECRET"]

[folders]
path = "lake"
where = "tenant = 'acme'"
hide = ["tenant", "region", "email", "user.phone"]

[listed]
path = "*.parquet"
where = "tenant = 'acme'"
fields = ["ID", "amount", "user.name"]
"#;

/// A folder with `catalog.toml` and its data.
fn lake() -> Dir {
    let dir = Dir::new();
    let mut csv = String::from("id,tenant,Email,amount,user,Email,user.phone,pinSECRET\n");
    let mut jsonl = String::new();
    for (id, tenant, amount, name) in ROWS {
        let user = json!({"name": name, "phone": "SECRET", "Phone_2": ["SECRET"]});
        let quoted = user.to_string().replace('"', "\"\"");
        // Entered in the middle, this cell looks like rows of the tenant.
        let email = format!("\"SECRET\n{}\"", "7,acme,,SECRET,SECRET,,,\n".repeat(20));
        csv += &format!("{id},{tenant},{email},{amount},\"{quoted}\",SECRET,SECRET,SECRET\n");
        let others = if tenant == "acme" { "" } else { r#","keySECRET":1"# };
        let row = format!(
            r#""amount":{amount},"user":{user},"email":"SECRET","EMAIL":"SECRET","user.phone":"SECRET"{others}}}"#
        );
        jsonl += &format!("{{\"id\":{id},\"tenant\":\"{tenant}\",{row}\n");
        let path = format!("lake/region=SECRET/tenant={tenant}/SECRET{id}.jsonl");
        dir.write(&path, format!("{{\"id\":{id},{row}\n"));
    }
    dir.write("SECRET.csv", csv).write("SECRETcorp.and.acme.jsonl", jsonl);
    dir.write("SECRET.parquet", parquet()).write("catalog.toml", CATALOG);
    dir
}

fn parquet() -> Vec<u8> {
    let texts = |of: [&str; 4]| Arc::new(StringArray::from(of.to_vec())) as ArrayRef;
    let numbers = |of: [i64; 4]| Arc::new(Int64Array::from(of.to_vec())) as ArrayRef;
    let marked = || texts([MARKER; 4]);
    let user =
        vec![("name", texts(ROWS.map(|it| it.3))), ("phone", marked()), ("pinSECRET", marked())];
    let batch = RecordBatch::try_from_iter([
        ("id", numbers(ROWS.map(|it| it.0))),
        ("tenant", texts(ROWS.map(|it| it.1))),
        ("email", marked()),
        ("amount", numbers(ROWS.map(|it| it.2))),
        ("user", Arc::new(StructArray::try_from(user).unwrap())),
        ("user.phone", marked()),
    ])
    .unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// Runs the app `spy` on a data set, and checks that nothing which it left holds the marker.
#[track_caller]
fn spy(dir: &Dir, data_set: &str, args: &str) -> Ran {
    let args = format!(
        "--catalog catalog.toml --work-dir work --param input={data_set} --raw-text {args}"
    );
    assert_no_marker(dir, dir.run("spy", &args), &args)
}

/// Looks in what a job printed and reported, and in the folder `work`.
#[track_caller]
fn assert_no_marker(dir: &Dir, ran: Ran, args: &str) -> Ran {
    let work = walkdir::WalkDir::new(dir.path("work")).into_iter().flatten();
    let files = work.map(walkdir::DirEntry::into_path).chain([dir.path("report.json")]);
    let files = files.filter_map(|path| std::fs::read(path).ok());
    for bytes in files.chain([ran.stdout.clone(), ran.stderr.clone().into()]) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(MARKER), "with {args}:\n{text}");
    }
    ran
}

/// Looks in the raw bytes, the schema and the statistics that an app gets of `data_set`.
#[track_caller]
fn assert_no_marker_in_batches(dir: &Dir, data_set: &str) {
    for show in ["bytes", "schema", "statistics"] {
        let args = format!("--catalog catalog.toml --param input={data_set} --param show={show}");
        let ran = dir.run("columnar", &format!("{args} --work-dir work --raw-text"));
        let ran = assert_no_marker(dir, ran, &args);
        assert!(!ran.stdout.is_empty() || ran.stderr.ends_with("  None\n"), "{}", ran.stderr);
    }
}

/// The records that `spy` emitted.
fn records(ran: &Ran) -> Vec<&str> {
    ran.text().lines().filter_map(|line| line.strip_prefix("record\t")).collect()
}
