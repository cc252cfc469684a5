//! Delta tables, which are read by their logs.

use super::*;

fn commit(dir: &Dir, version: u32, actions: &[Value]) {
    let lines: String = actions.iter().map(|action| format!("{action}\n")).collect();
    dir.write(&format!("t/_delta_log/{version:020}.json"), lines);
}

/// Writes a file of one row, and gives the action that adds it.
fn add(dir: &Dir, day: &str, name: &str) -> Value {
    dir.write("row.csv", format!("k\n{name}\n"));
    let bytes = dir.run("select", "row.csv --output-format parquet").ok().stdout;
    let path = format!("day={day}/{name}.parquet");
    dir.write(&format!("t/{path}"), &bytes);
    json!({"add": {"path": path, "size": bytes.len(), "partitionValues": {"day": day}}})
}

#[test]
fn the_log_decides_which_files_count_and_what_is_refused() {
    let dir = Dir::new();
    let fields = json!([{"name": "k", "type": "string"}, {"name": "day", "type": "long"}]);
    let schema = json!({"type": "struct", "fields": fields}).to_string();
    let metadata = json!({"metaData": {"schemaString": schema, "partitionColumns": ["day"]}});
    let protocol = json!({"protocol": {"minReaderVersion": 1}});
    commit(&dir, 0, &[protocol, metadata, add(&dir, "1", "old"), add(&dir, "2", "kept")]);
    commit(&dir, 1, &[json!({"remove": {"path": "day=1/old.parquet"}}), add(&dir, "1", "new")]);
    add(&dir, "1", "uncommitted");
    let (new, kept) = (json!({"k": "new", "day": 1}), json!({"k": "kept", "day": 2}));
    assert_eq!(select(&dir, "t"), json!([new, kept]));
    assert_eq!(select(&dir, "t/day=1"), json!([new]));
    assert_eq!(select(&dir, "t --where 'day > 1'"), json!([kept]));
    dir.run("select", "t/day=1/old.parquet").ok().says("without the log");
    dir.run("groupby", "t --param key=typo").exits(4).says("no field `typo`");

    let log = "t/_delta_log";
    let outside = json!({"add": {"path": "../row.csv", "size": 1}});
    let features = json!({"minReaderVersion": 3, "readerFeatures": ["deletionVectors"]});
    for (action, cause) in
        [(json!({"protocol": features}), "deletionVectors"), (outside, "outside")]
    {
        commit(&dir, 2, &[action]);
        refused(&dir, "select", "t", log, None).says(cause);
    }
    commit(&dir, 2, &[]);
    std::fs::remove_file(dir.path("t/day=2/kept.parquet")).unwrap();
    refused(&dir, "select", "t", "t/day=2/kept.parquet", None).says("missing");
    commit(&dir, 4, &[]);
    refused(&dir, "select", "t", log, None).says("lacks its version 3");
}

#[test]
fn a_name_matches_only_exactly() {
    let dir = Dir::new();
    // The file is older than the columns `_k` and `_day`.
    let fields = ["k", "_k", "day", "_day"].map(|name| json!({"name": name, "type": "string"}));
    let schema = json!({"type": "struct", "fields": fields}).to_string();
    let metadata = json!({"metaData": {"schemaString": schema, "partitionColumns": ["day"]}});
    commit(&dir, 0, &[json!({"protocol": {"minReaderVersion": 1}}), metadata, add(&dir, "1", "a")]);
    let rows = json!([{"k": "a", "_k": null, "day": "1", "_day": null}]);
    assert_eq!(select(&dir, "t --where '_day is null'"), rows);
    dir.write("other.csv", "k\nb\n");
    for inputs in ["t", "t other.csv"] {
        dir.run("groupby", &format!("{inputs} --param key=K")).exits(4).says("no field `K`");
    }
    let read = |filter: &str| {
        dir.write("catalog.toml", format!("[t]\npath = 't'\nwhere = \"{filter}\""));
        dir.run("select", "--catalog catalog.toml --param fields=k")
    };
    assert_eq!(read("_k = 'a' or _day = '1'").ok().text(), "k\n");
    assert_eq!(read("day = '2'").ok().text(), "k\n");
    read("K is null").exits(2).says("no such field");
}

#[test]
#[ignore = "needs deltalake"]
fn a_table_that_deltalake_changed_gives_its_current_rows() {
    let dir = Dir::new();
    let program = r#"
import datetime, glob, json, os, shutil, deltalake, pyarrow as pa
cities = ["São Paulo", "a/b=c%", None, "Oslo"]
def write(start, mode, extra={}, **options):
    ids = list(range(start, start + 8))
    days = [datetime.date(2026, 1, 1 + id % 2) for id in ids]
    rows = pa.table({"id": ids, "city": cities * 2, "day": days, **extra})
    deltalake.write_deltalake("t", rows, mode=mode, partition_by=["day", "city"], **options)
def keep(name):
    shutil.copytree("t", name)
    rows = sorted(deltalake.DeltaTable("t").to_pyarrow_table().to_pylist(), key=lambda row: row["id"])
    json.dump(rows, open(name + ".json", "w"), default=str)
write(0, "error"); write(10, "overwrite"); keep("overwritten")
write(20, "append"); deltalake.DeltaTable("t").delete("id = 11 or id = 24"); keep("deleted")
deltalake.DeltaTable("t").create_checkpoint()
for commit in sorted(glob.glob("t/_delta_log/*.json"))[:-1]:
    os.remove(commit)
keep("checkpointed")
deltalake.DeltaTable("t").delete("id = 10")
write(30, "append", {"tags": [[1, 2]] * 8}, schema_mode="merge"); keep("evolved")
deltalake.write_deltalake("vectors", pa.table({"id": [1]}), configuration={"delta.enableDeletionVectors": "true"})
os._exit(0)
"#;
    python(&dir, program);
    for table in ["overwritten", "deleted", "checkpointed", "evolved"] {
        let expected = std::fs::read(dir.path(&format!("{table}.json"))).unwrap();
        let expected: Vec<Value> = serde_json::from_slice(&expected).unwrap();
        for splits in ["", "--split-size 300"] {
            assert_eq!(by_id(select(&dir, &format!("{table} {splits}"))), expected, "{table}");
        }
        let found =
            select(&dir, &format!("{table} --where \"city like 'S%' and day < '2026-01-02'\""));
        let wanted = expected.iter().filter(|row| row["city"] == "São Paulo");
        assert!(by_id(found).iter().eq(wanted), "{table}");
    }
    refused(&dir, "select", "vectors", "vectors/_delta_log", None).says("deletionVectors");
}
