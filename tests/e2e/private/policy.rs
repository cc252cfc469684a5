//! Which rows a data set's `where` shows, and what becomes of malformed ones.

use super::{records, spy};
use crate::support::{Dir, MR, Ran, app, run};
use arrow_array::{ArrayRef, BinaryArray, Float64Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use serde_json::json;
use std::sync::Arc;

const WITHHELD: &str = "for the operator: a file of data set `t` has malformed rows";

/// Reads the field `v` of the data set with this `path` and further `keys`.
#[track_caller]
fn read(dir: &Dir, path: &str, keys: &str, flags: &str) -> Ran {
    dir.write("catalog.toml", format!("[t]\npath = '{path}'\n{keys}"));
    spy(dir, "t", &format!("--param fields=v {flags}"))
}

/// The values of `v`, end to end.
#[track_caller]
fn shown(dir: &Dir, path: &str, keys: &str) -> String {
    records(&read(dir, path, keys, "").ok()).concat()
}

fn convert(dir: &Dir, from: &str, flags: &str, to: &str) {
    let format = to.rsplit('.').next().unwrap();
    dir.write(
        to,
        dir.run("select", &format!("{from} {flags} --output-format {format}")).ok().stdout,
    );
}

#[test]
fn an_empty_where_is_an_error() {
    let dir = Dir::new();
    dir.write("in.csv", "tenant,v\nacme,SECRET\n");
    for empty in ["{}", "[]", "[{}]", "''", "' '", "['']", "[{ tenant = 'acme' }, {}]"] {
        let ran = read(&dir, "in.csv", &format!("where = {empty}"), "");
        ran.exits(2).says("`where` is empty").says("catalog.toml:3");
    }
    for empty in ["where = [[]]", "where = '-- none'", "where = '()'", "[t.where]"] {
        read(&dir, "in.csv", empty, "").exits(2).says("where");
    }
    for command in ["mcp", "describe"] {
        run(&mut dir.mr(&format!("{command} --catalog catalog.toml"))).exits(2).says("is empty");
    }
    assert_eq!(shown(&dir, "in.csv", "where = 'false'"), "");
}

#[test]
fn a_value_matches_only_itself_in_text_of_every_format_and_in_folders() {
    let dir = Dir::new();
    let mut csv = String::from("tenant,v\n");
    for (tenant, v) in ["7", "007", "7e0", "7.0", "+7", " 7", "x"].into_iter().zip('a'..) {
        csv += &format!("{tenant},{v}\n");
        dir.write(&format!("lake/tenant={tenant}/1.csv"), format!("v\n{v}\n"));
    }
    dir.write("in.csv", csv);
    convert(&dir, "in.csv", "", "in.jsonl");
    convert(&dir, "in.csv", "", "in.parquet");
    for path in ["in.csv", "in.jsonl", "in.parquet", "lake"] {
        for (keys, wanted) in [
            ("where = { tenant = 7 }", "a"),
            ("where = { tenant = [8, 7, 6] }", "a"),
            ("where = { tenant = '007' }", "b"),
            ("where = { tenant = [7, '7e0'] }", "ac"),
            ("where = '7 = tenant'", "a"),
            ("where = 'tenant not in (7, 7.0)'", "bcefg"),
            ("where = { tenant = 7 }\ntype = { tenant = 'integer' }", "a"),
            ("where = { tenant = '007' }\ntype = { tenant = 'integer' }", "b"),
            ("where = \"tenant like '7'\"\ntype = { tenant = 'integer' }", "a"),
        ] {
            let mut found: Vec<_> = shown(&dir, path, keys).chars().collect();
            found.sort_unstable();
            assert_eq!(String::from_iter(found), wanted, "{path} {keys}");
        }
    }
}

#[test]
fn a_stored_number_matches_that_number_and_no_other_spelling() {
    let dir = Dir::new();
    dir.write("in.csv", "tenant,v\n7,a\n9007199254740992,b\n");
    for kind in ["integer", "float", "decimal(20,2)"] {
        convert(&dir, "in.csv", &format!("--type 'tenant={kind}'"), "in.parquet");
        for (value, wanted) in [
            ("7", "a"),
            ("'7'", "a"),
            ("'007'", ""),
            ("['7e0', 'x']", ""),
            ("9007199254740993", ""),
        ] {
            let keys = format!("where = {{ tenant = {value} }}");
            assert_eq!(shown(&dir, "in.parquet", &keys), wanted, "{kind} {value}");
        }
    }
    dir.write("in.csv", "tenant,v\n7,a\n");
    convert(&dir, "in.csv", "--type tenant=integer", "in.parquet");
    assert_eq!(shown(&dir, "in.parquet", "where = \"tenant <> '007'\""), "a");
    let rows = ["7", "7e0", "7.0", "\"007\"", r#""\"7\"""#].into_iter().zip('a'..);
    let rows = rows.map(|(tenant, v)| format!("{{\"tenant\":{tenant},\"v\":\"{v}\"}}\n"));
    dir.write("in.jsonl", String::from_iter(rows));
    for types in ["", "type = { tenant = 'text' }"] {
        assert_eq!(shown(&dir, "in.jsonl", &format!("where = {{ tenant = 7 }}\n{types}")), "a");
        assert_eq!(shown(&dir, "in.jsonl", &format!("where = {{ tenant = '007' }}\n{types}")), "d");
    }
}

#[test]
fn a_value_is_compared_before_trimming_and_null_spellings() {
    let dir = Dir::new();
    dir.write("in.csv", "v, tenant\na, acme\nb,  acme\nc, acme \nd, NA\ne,\n");
    for (filter, wanted) in [
        ("{ tenant = 'acme' }", "a"),
        ("{ tenant = 'NA' }", "d"),
        ("'tenant is null'", "de"),
        ("\"tenant <> 'acme'\"", "bc"),
    ] {
        assert_eq!(shown(&dir, "in.csv", &format!("null = 'NA'\nwhere = {filter}")), wanted);
    }
}

#[test]
fn a_cell_that_may_mean_true_is_never_shown_as_either() {
    let dir = Dir::new();
    dir.write("in.csv", "v,gone\na,True\nb,false\nSECRET,yes\n");
    for (filter, wanted) in [("gone", "a"), ("not gone", "b")] {
        let keys = format!("where = '{filter}'");
        read(&dir, "in.csv", &keys, "").exits(4);
        assert_eq!(records(&read(&dir, "in.csv", &keys, "--max-bad-records 1").ok()), [wanted]);
    }
}

#[test]
fn a_folder_of_a_like_name_does_not_stand_for_the_column() {
    let dir = Dir::new();
    dir.write("in.csv", "tenant,v\nacme,a\nglobex,SECRET\n");
    for format in ["csv", "jsonl", "parquet"] {
        for (table, folder) in [("a", "_tenant=acme"), ("b", "Tenant=globex")] {
            let table = format!("{format}-{table}");
            convert(&dir, "in.csv", "", &format!("{table}/{folder}/1.{format}"));
            assert_eq!(shown(&dir, &table, "where = { tenant = 'acme' }"), "a", "{table}");
        }
        let table = format!("{format}-c");
        convert(&dir, "in.csv", "", &format!("{table}/tenant=acme/1.{format}"));
        read(&dir, &table, "where = { tenant = 'acme' }", "").exits(4).says("--prefer file");
        assert_eq!(shown(&dir, &table, "where = { tenant = 'acme' }\nprefer = 'file'"), "a");
    }
}

#[test]
fn a_row_with_a_cell_too_few_or_too_many_is_malformed() {
    let dir = Dir::new();
    for (end, bad) in [
        ("", "acme,SECRET"),
        ("", "acme,,SECRET,"),
        ("", "acme,,SECRET,\"\""),
        ("", "SECRET,acme"),
        ("", "\"x,\"y,\"acme\",SECRET"),
        (",", "acme,SECRET,"),
    ] {
        dir.write("in.csv", format!("tenant,v,email{end}\nacme,a,SECRET{end}\n{bad}\n"));
        for filter in ["", "where = { tenant = 'acme' }"] {
            let keys = format!("hide = 'email'\n{filter}");
            read(&dir, "in.csv", &keys, "").exits(4).says("has a row that cannot be read");
            assert_eq!(records(&read(&dir, "in.csv", &keys, "--max-bad-records 1").ok()), ["a"]);
        }
    }
    dir.write("in.tsv", "tenant\tv\nacme\t\"a\nglobex\tSECRET\nacme\tb\"\n");
    read(&dir, "in.tsv", "where = { tenant = 'acme' }", "").exits(4);
}

#[test]
fn another_tenants_malformed_row_is_withheld_and_only_the_operator_is_told() {
    let (csv, json) = ("tenant,v\nacme,a\n", "{\"tenant\":\"acme\",\"v\":\"a\"}\n");
    let rows: [(&str, &[u8]); 9] = [
        (csv, b"7,SECRET, acme inc\n"),
        (csv, b"7\n"),
        (csv, b"7,SECRET,\n"),
        (csv, b"7,\"SECRET,\"x\n"),
        (csv, b"7,SECRET\xff\n"),
        (csv, b"7,\"SECRET\n8,SECRET\n"),
        (json, b"{\"tenant\":7,\"v\":\"SECRET\n"),
        (json, b"{\"v\":\"5\" SECRET\",\"tenant\":\"\\u0037\"}\n"),
        (json, b"{\"tenant\":\"7\",\"v\":\"SECRET\\ud83d\"}\n"),
    ];
    for (good, bad) in rows {
        let (dir, name) = (Dir::new(), if good == csv { "SECRET.csv" } else { "SECRET.jsonl" });
        dir.write(name, [good.as_bytes(), bad].concat());
        read(&dir, name, "where = { tenant = 7 }", "").exits(4);
        for flags in ["--for-author", "--split-size 20 --threads 0 --workers 1"] {
            let ran = read(&dir, name, "where = { tenant = 'acme' }", flags).ok().says(WITHHELD);
            assert_eq!(records(&ran), ["a"]);
            assert_eq!(dir.report()["warnings"] == json!([]), flags == "--for-author");
            assert_eq!(dir.report()["skipped_records"], 0);
        }
        let mut logged = dir.job("spy", "--catalog catalog.toml --param input=t --param fields=v");
        let line = good.lines().count() + 1;
        run(logged.env("MR_LOG", "warn")).ok().says(name).says(&format!(":{line}"));

        let job = mr::Job::new(app("spy")).compiler(MR).work_dir(dir.path("work"));
        let job = job.catalog(dir.path("catalog.toml")).param("input", "t").param("fields", "v");
        let report = job.for_author(true).run_into(&mut Vec::new());
        assert!(report.warnings.is_empty() && report.operator_warnings[0].starts_with(WITHHELD));
    }
}

#[test]
fn a_tenant_is_not_shown_the_columns_of_anothers_partition() {
    let dir = Dir::new();
    dir.write("in.csv", "v,SECRET\n1,2\n");
    for format in ["csv", "parquet"] {
        for folder in ["tenant", "Tenant"] {
            let table = format!("{format}-{folder}");
            convert(&dir, "in.csv", "", &format!("{table}/{folder}=a/1.{format}"));
            dir.write(&format!("{table}/{folder}=b/1.csv"), "v\nb\n");
            for (tenant, wanted) in [("b", &["b|b"][..]), ("new", &[])] {
                let keys = format!("[t]\npath = '{table}'\nwhere = {{ tenant = '{tenant}' }}");
                dir.write("catalog.toml", keys);
                assert_eq!(records(&spy(&dir, "t", "")), wanted);
                spy(&dir, "t", "--param fields=v").ok();
                let described = run(&mut dir.mr("describe --catalog catalog.toml")).ok();
                assert!(!described.text().contains("SECRET"));
            }
        }
    }
    read(&dir, "csv-tenant", "where = { tenant = 'new' }\nhide = 'typo'", "").exits(2);
}

#[test]
fn the_operator_gets_the_warnings_of_a_restricted_data_set() {
    let dir = Dir::new();
    dir.write("SECRET.csv", "v,email\na,SECRET\n");
    convert(&dir, "SECRET.csv", "", "delta/SECRET.parquet");
    let size = dir.path("delta/SECRET.parquet").metadata().unwrap().len();
    let fields = [("v", "string"), ("email", "string"), ("at", "timestamp")];
    let schema = json!({"fields": fields.map(|(name, of)| json!({"name": name, "type": of}))});
    let log = json!({
        "protocol": {"minReaderVersion": 1},
        "metaData": {"schemaString": schema.to_string(), "partitionColumns": ["at"]},
        "add": {"path": "SECRET.parquet", "size": size, "partitionValues": {"at": "2026-01-31 12:00:00"}},
    });
    dir.write("delta/_delta_log/00000000000000000000.json", log.to_string());
    dir.write("hash.csv", "#n,v,email\n1,a,SECRET\n");
    dir.write("wider/1.csv", "v,email\na,SECRET\n").write("wider/2.csv", "v,SECRET\nb,1\n");
    dir.shell("ln -s SECRET.csv SECRET && tar cf links.tar SECRET.csv SECRET").ok();
    for (path, warning) in [
        ("delta/*.parquet", "the log gives it no zone"),
        ("links.tar", "holds links"),
        ("hash.csv", "starts with #"),
        ("wider", "has fields that the start of the input lacks"),
    ] {
        dir.write("catalog.toml", format!("[t]\npath = '{path}'\nhide = 'email'"));
        spy(&dir, "t", "--for-author").ok().says("for the operator").says(warning);
        assert_eq!(dir.report()["warnings"], json!([]));
    }
    dir.write("catalog.toml", "[t]\npath = 'SECRET.csv'\nhide = 'email'");
    assert!(!spy(&dir, "t", "").ok().stderr.contains("warning"));
}

#[test]
fn another_tenants_unreadable_value_in_parquet_is_withheld() {
    let values: Vec<&[u8]> = vec![b"SECRET\xff", b"a", b"SECRET\xff", b"b", b"SECRET\xff"];
    let batch = RecordBatch::try_from_iter([
        ("tenant", Arc::new(Float64Array::from(vec![7.0, 1.0, 7.0, 1.0, 7.0])) as ArrayRef),
        ("v", Arc::new(BinaryArray::from(values))),
    ])
    .unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let dir = Dir::new();
    dir.write("in.parquet", writer.into_inner().unwrap());
    let ran = read(&dir, "in.parquet", "where = { tenant = 1 }", "").ok().says(WITHHELD);
    assert_eq!(records(&ran), ["a", "b"]);
    assert_eq!(dir.report()["skipped_records"], 0);
    read(&dir, "in.parquet", "where = { tenant = 7 }", "").exits(4).says("cannot be read");
    read(&dir, "in.parquet", "where = { tenant = 7 }", "--max-bad-records 3").ok();
    assert_eq!(dir.report()["skipped_records"], 3);
}
