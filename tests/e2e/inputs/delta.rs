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

/// Makes version 0 of a table with the columns `k` and `day`.
fn create(dir: &Dir, adds: &[Value]) {
    let fields = json!([{"name": "k", "type": "string"}, {"name": "day", "type": "long"}]);
    let schema = json!({"type": "struct", "fields": fields}).to_string();
    let metadata = json!({"metaData": {"schemaString": schema, "partitionColumns": ["day"]}});
    let protocol = json!({"protocol": {"minReaderVersion": 1}});
    commit(dir, 0, &[&[protocol, metadata], adds].concat());
}

/// Writes a file whose deletion vector has these `rows`, and gives the log's description of it.
fn vector(dir: &Dir, folder: &str, rows: &[u16]) -> Value {
    let words = [1_681_511_377, 1, 0, 0, 12_346, 1, (rows.len() as u32 - 1) << 16, 16];
    let mut bitmap = words.map(u32::to_le_bytes).concat();
    bitmap.extend(rows.iter().flat_map(|row| row.to_le_bytes()));
    let [length, checksum] = [bitmap.len() as u32, crc32fast::hash(&bitmap)].map(u32::to_be_bytes);
    let name = format!("t/{folder}/deletion_vector_00000000-0000-0000-0000-000000000000.bin");
    dir.write(&name, [&[1][..], &length, &bitmap, &checksum].concat());
    json!({"storageType": "u", "pathOrInlineDv": format!("{folder}{:020}", 0), "offset": 1,
           "sizeInBytes": bitmap.len(), "cardinality": rows.len()})
}

#[test]
fn no_path_into_a_table_gets_around_its_log() {
    let dir = Dir::new();
    let mut elsewhere = add(&dir, "1", "b");
    dir.shell("mkdir t/xY && mv t/day=1/b.parquet t/xY && ln -s t/day=1 latest").ok();
    elsewhere["add"]["path"] = "xY/b.parquet".into();
    create(&dir, &[add(&dir, "1", "a"), elsewhere, add(&dir, "2", "c")]);
    add(&dir, "1", "old");
    dir.shell("cp t/day=1/old.parquet t/xY && mkdir links && ln -s ../t/day=1/old.parquet ../t/day=1/a.parquet links").ok();
    // A writer that failed left these.
    dir.write(&format!("t/_delta_log/{:020}.checkpoint.parquet", 0), "");
    dir.write("t/_delta_log/_last_checkpoint", r#"{"version": 7}"#);
    for (input, keys) in [
        ("t/day=1", "ab"),
        ("t/day=1/.", "ab"),
        ("latest", "ab"),
        ("t/day=*", "abc"),
        ("t/day={1,2}", "abc"),
        ("t/*", "abc"),
        ("t/*/*.parquet", "abc"),
        ("t/day=1/*.parquet", "a"),
        ("t/day=1/a.parquet", "a"),
        ("t/xY", "b"),
        ("links", "a"),
    ] {
        let ran = dir.run("select", &format!("{input} --param fields=k")).ok();
        assert_eq!(ran.sorted_lines().concat(), format!("{keys}k"), "{input}");
    }
    let inside = dir.job("select", ". --param fields=k").current_dir(dir.path("t/day=1")).output();
    assert_eq!(inside.unwrap().stdout, b"k\na\nb\n");
    let plan = dir.mr("pipe plan t --app").arg(crate::support::app("wc")).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&plan.stdout).unwrap()["needs_log"], true);
}

#[test]
fn rows_in_a_deletion_vector_do_not_count() {
    let dir = Dir::new();
    let keys = |rows: &mut dyn Iterator<Item = u16>| -> String {
        rows.fold("k\n".into(), |text, row| format!("{text}r{row}\n"))
    };
    dir.write("rows.csv", keys(&mut (0..3000)));
    let bytes = dir.run("select", "rows.csv --output-format parquet").ok().stdout;
    dir.write("t/a.parquet", &bytes);
    let mut file =
        json!({"path": "a.parquet", "size": bytes.len(), "partitionValues": {"day": "1"}});
    create(&dir, &[json!({"add": file})]);
    let scattered = (0..3000).filter(|row| row % 3 == 0 || *row > 2500).collect();
    for (version, deleted) in (1..).zip([vec![1], scattered, Vec::from_iter(0..3000)]) {
        let removal = json!({"remove": file});
        file["deletionVector"] = vector(&dir, &format!("v{version}"), &deleted);
        commit(&dir, version, &[json!({"add": file}), removal]);
        let expected = keys(&mut (0..3000).filter(|row| !deleted.contains(row)));
        for flags in ["--cache cache", "--split-size 1KB", "--threads 0 --workers 1"] {
            let ran = dir.run("select", &format!("t --param fields=k {flags}")).ok();
            assert_eq!(ran.text(), expected, "{version} {flags}");
        }
    }
    refused(&dir, "wc", "t", "t/a.parquet", None).says("only as rows");
    let name = "t/v3/deletion_vector_00000000-0000-0000-0000-000000000000.bin";
    let mut damaged = std::fs::read(dir.path(name)).unwrap();
    damaged[100] ^= 1;
    dir.write(name, damaged);
    refused(&dir, "select", "t", "t/a.parquet", None).says("deletion vector is missing or damaged");
}

#[test]
fn statistics_skip_files_but_not_for_a_data_set() {
    let dir = Dir::new();
    // The greatest values are cut short.
    let with_statistics = |key: &str| {
        let (mut action, bound) = (add(&dir, "1", key), json!({"k": key[..1]}));
        let stats =
            json!({"numRecords": 1, "minValues": bound, "maxValues": bound, "nullCount": {"k": 0}});
        action["add"]["stats"] = stats.to_string().into();
        action
    };
    create(&dir, &["aa", "bb", "cc"].map(with_statistics));
    std::fs::remove_file(dir.path("t/day=1/cc.parquet")).unwrap();
    assert_eq!(select(&dir, "t --where \"k = 'bb'\""), json!([{"k": "bb", "day": 1}]));
    assert_eq!(select(&dir, "t --where 'k is null'"), json!([]));
    dir.run("select", "t --where \"k > 'b'\"").exits(4).says("cc.parquet");
    dir.write("catalog.toml", "[t]\npath = 't'\nwhere = \"k = 'bb'\"");
    dir.run("select", "--catalog catalog.toml").exits(4);
}

#[test]
fn a_log_is_read_within_the_memory() {
    let dir = Dir::new();
    let long = |number| json!({"add": {"path": format!("{number:01000}"), "size": 1}});
    create(&dir, &Vec::from_iter((0..5000).map(long)));
    refused(&dir, "select", "t --memory 16MiB", "t/_delta_log", None).says("takes over 8.0 MiB");
}

#[test]
#[ignore = "needs deltalake"]
fn mapped_and_widened_columns_are_read_as_the_schema_has_them() {
    let dir = Dir::new();
    let program = r#"
import json, os, pyarrow as pa, pyarrow.parquet as pq
def stored(name, id, of):
    return pa.field(name, of, metadata={"PARQUET:field_id": str(id)})
def field(name, id, physical, of, was=None):
    changes = {"delta.typeChanges": [{"fromType": was, "toType": of}]} if was else {}
    return {"name": name, "type": of, "metadata": {"delta.columnMapping.id": id, "delta.columnMapping.physicalName": physical, **changes}}
inner = pa.struct([stored("gone", 4, pa.string()), stored("x", 5, pa.int64())])
schema = pa.schema([stored("a", 1, pa.float32()), stored("b", 2, pa.string()), stored("c", 3, inner), stored("d", 7, pa.int32())])
rows = pa.Table.from_pylist([{"a": 0.1, "b": "dropped", "c": {"gone": "dropped", "x": 1}, "d": 2}], schema)
for mode, prefix in ("name", ""), ("id", "other-"):
    os.makedirs(f"{mode}/_delta_log/_sidecars")
    pq.write_table(rows, f"{mode}/f.parquet")
    nested = {"type": "struct", "fields": [field("y", 5, prefix + "x", "long")]}
    fields = [field("b", 1, prefix + "a", "double", "float"), field("s", 3, prefix + "c", nested),
              field("a", 6, prefix + "new", "string"), field("d", 7, prefix + "d", "decimal(12,2)", "integer")]
    sidecar = f"{mode}/_delta_log/_sidecars/s.parquet"
    pq.write_table(pa.table({"add": [{"path": "f.parquet", "size": os.path.getsize(f"{mode}/f.parquet")}]}), sidecar)
    log = [{"protocol": {"minReaderVersion": 3, "readerFeatures": ["columnMapping", "typeWidening", "v2Checkpoint"]}},
           {"metaData": {"schemaString": json.dumps({"fields": fields}), "configuration": {"delta.columnMapping.mode": mode}}},
           {"sidecar": {"path": "s.parquet"}}]
    with open(f"{mode}/_delta_log/{5:020}.checkpoint.uuid.json", "w") as file:
        file.write("\n".join(map(json.dumps, log)))
for name, day in ("old", -171655), ("new", 1):
    marks = {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""}
    pq.write_table(pa.table({"d": pa.array([day], pa.date32())}, metadata=marks), name + ".parquet")
"#;
    python(&dir, program);
    for table in ["name", "id"] {
        let rows = json!([{"b": f64::from(0.1f32), "s": {"y": 1}, "a": null, "d": 2}]);
        assert_eq!(select(&dir, &format!("{table} --where 's.y = 1 and b > 0.1'")), rows);
        assert_eq!(select(&dir, &format!("{table} --where \"s.gone = 'dropped'\"")), json!([]));
    }
    assert_eq!(select(&dir, "new.parquet"), json!([{"d": "1970-01-02"}]));
    dir.run("select", "old.parquet").exits(4).says("legacy calendar");
}

#[test]
fn the_log_decides_which_files_count_and_what_is_refused() {
    let dir = Dir::new();
    create(&dir, &[add(&dir, "1", "old"), add(&dir, "2", "kept")]);
    commit(&dir, 1, &[json!({"remove": {"path": "day=1/old.parquet"}}), add(&dir, "1", "new")]);
    add(&dir, "1", "uncommitted");
    let (new, kept) = (json!({"k": "new", "day": 1}), json!({"k": "kept", "day": 2}));
    assert_eq!(select(&dir, "t"), json!([new, kept]));
    assert_eq!(select(&dir, "t/day=1"), json!([new]));
    assert_eq!(select(&dir, "t --where 'day > 1'"), json!([kept]));
    refused(&dir, "select", "t/day=1/old.parquet", "t/day=1/old.parquet", None).says("not list it");
    dir.run("groupby", "t --param key=typo").exits(4).says("no field `typo`");

    let log = "t/_delta_log";
    let outside = json!({"add": {"path": "../row.csv", "size": 1}});
    let features = json!({"minReaderVersion": 3, "readerFeatures": ["variantShredding"]});
    for (action, cause) in
        [(json!({"protocol": features}), "variantShredding"), (outside, "outside")]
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
    assert_eq!(select(&dir, "vectors"), json!([{"id": 1}]));
}
