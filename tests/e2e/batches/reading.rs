//! What reaches an app that takes batches.

use super::{columnar, copied, given, numbers, parquet, strings};
use crate::support::{Dir, run, shared};
use arrow_array::{BinaryArray, Float32Array, Int32Array, Int64Array};
use serde_json::json;
use std::sync::Arc;

#[test]
#[ignore = "needs the public Parquet files"]
fn the_public_files_give_the_rows_that_they_give_as_text() {
    let dir = Dir::new();
    for entry in std::fs::read_dir(shared("parquet")).unwrap() {
        let path = entry.unwrap().path().display().to_string();
        if path.ends_with(".parquet") {
            let as_text = dir.run("select", &format!("--output-format jsonl {path}")).ok();
            assert!(copied(&dir, &path) == as_text.text(), "{path}");
        }
    }
}

#[test]
fn every_format_gives_the_same_typed_rows_with_folders_filters_and_first() {
    let dir = Dir::new();
    dir.write("csv/day=2026-01-31/a.csv", "n,s\n1,a\n2,\n3,c\n4,a\n");
    let jsonl = "{\"n\":1,\"s\":\"a\"}\n{\"n\":2}\n{\"n\":3,\"s\":\"c\"}\n{\"n\":4,\"s\":\"a\"}\n";
    dir.write("jsonl/day=2026-01-31/a.jsonl", jsonl);
    let stored = columnar(&dir, "csv/day=2026-01-31/a.csv --output-format parquet").ok().stdout;
    dir.write("parquet/day=2026-01-31/a.parquet", stored);
    for input in ["csv", "jsonl", "parquet"] {
        let csv = |flags: &str| {
            let args = format!("{input} --param 'fields=day=date;s=text;n=int16' {flags}");
            columnar(&dir, &args).ok().text().replace("2026-01-31", "D").replace('\n', " ")
        };
        assert_eq!(csv(""), "day,s,n D,a,1 D,,2 D,c,3 D,a,4 ", "{input}");
        assert_eq!(csv("--where \"s = 'a' or n = 2\""), "day,s,n D,a,1 D,,2 D,a,4 ", "{input}");
        assert_eq!(csv("--where 'n > 1' --first 2"), "day,s,n D,,2 D,c,3 ", "{input}");
        assert_eq!(csv("--type n=integer --split-size 7 --where 'n = 3'"), "day,s,n D,c,3 ");
        for (flags, rows) in [("", 4), ("--where 'n > 1'", 3), ("--first 2", 2)] {
            assert_eq!(
                given(&dir, &format!("{input} --param 'fields=;' {flags}")),
                rows,
                "{input}"
            );
        }
        assert_eq!(given(&dir, &format!("{input} --param fields=day")), 4);
    }
    let schema = columnar(&dir, "csv --param show=schema").ok();
    assert_eq!(schema.text(), "n\tinteger\ns\ttext\nday\tdate\n");
    columnar(&dir, "csv --param input=other").exits(2).says("no such table");
}

#[test]
fn a_small_dictionary_is_kept_and_a_large_one_is_unpacked() {
    let dir = Dir::new();
    let few = strings((0..20_000).map(|row| ["a", "bc"][row % 2]));
    let many = strings((0..20_000).map(|row| format!("{:05}", row % 10_000)));
    let long = strings((0..20_000).map(|row| (row % 2).to_string().repeat(1_000)));
    dir.write("t.parquet", parquet(vec![("few", few), ("many", many), ("long", long)], 20_000));
    let shapes =
        |field| columnar(&dir, &format!("t.parquet --param show=shapes --param fields={field}"));
    assert_eq!(shapes("few").ok().text(), "8192\t1 32771\n8192\t1 32771\n3616\t1 14467\n");
    assert_eq!(shapes("many").ok().text(), "8192\t0 40960\n8192\t0 40960\n3616\t0 18080\n");
    for line in shapes("long").ok().text().lines() {
        assert!(line.split_once("\t0 ").unwrap().1.parse::<usize>().unwrap() <= 2 << 20, "{line}");
    }
    let as_text = dir.run("select", "t.parquet --output-format jsonl").ok();
    assert!(copied(&dir, "t.parquet") == as_text.text());
}

#[test]
fn files_of_narrower_types_are_widened() {
    let dir = Dir::new();
    let narrow = vec![
        ("n", Arc::new(Int32Array::from(vec![-1])) as _),
        ("x", Arc::new(Float32Array::from(vec![0.1])) as _),
    ];
    dir.write("t/a.parquet", parquet(narrow, 9));
    dir.write("t/b.parquet", parquet(vec![("n", numbers([1 << 40])), ("x", numbers([7]))], 9));
    assert_eq!(columnar(&dir, "t").ok().text(), "n,x\n-1,0.10000000149011612\n1099511627776,7.0\n");
    assert_eq!(columnar(&dir, "t --where 'x = 0.1' --param fields=n").ok().text(), "n\n-1\n");
}

#[test]
fn a_value_that_does_not_fit_its_type_is_a_bad_record() {
    let dir = Dir::new();
    dir.write("t.csv", "n\n1\n300\n3\n");
    let bytes = Arc::new(BinaryArray::from_iter_values([&b"a"[..], b"\xFF", b"c"]));
    dir.write("t.parquet", parquet(vec![("n", numbers([1, 300, 3])), ("s", bytes)], 9));
    for (args, line, rest) in [
        ("t.csv --param fields=n=int8", 3, "n\n1\n3\n"),
        ("t.parquet --param fields=n=int8", 2, "n\n1\n3\n"),
        ("t.parquet --param fields=s=text", 2, "s\na\nc\n"),
    ] {
        columnar(&dir, args).exits(4);
        assert_eq!(dir.report()["error"]["line"], json!(line), "{args}");
        assert_eq!(columnar(&dir, &format!("{args} --max-bad-records 1")).ok().text(), rest);
    }
}

#[test]
fn the_record_that_an_app_fails_on_is_found_saved_and_skipped() {
    let dir = Dir::new();
    let names = strings((0..9_000).map(|row| ["a", "b"][row % 2]));
    dir.write("t.parquet", parquet(vec![("n", numbers(0..9_000)), ("s", names)], 9_000));
    let args = "t.parquet --param fail-at=8501";
    let failed = columnar(&dir, &format!("{args} -o out")).exits(3).says("8501,b");
    assert_eq!(dir.report()["error"]["line"], json!(8502));
    let saved = failed.stderr.split_whitespace().find(|word| word.ends_with(".record")).unwrap();
    run(&mut dir.job("columnar", &format!("--repeat {saved}"))).exits(3).says("that number");
    assert_eq!(given(&dir, &format!("{args} --max-bad-records 1")), 8_999);
}

#[test]
fn no_byte_of_a_hidden_row_or_field_reaches_the_app() {
    let dir = Dir::new();
    let is_shown = |row: &usize| row.is_multiple_of(3) && *row < 5_000;
    let of_row = |shown, hidden| {
        strings((0..9_000).map(move |row| if is_shown(&row) { shown } else { hidden }))
    };
    let secret = i64::from_le_bytes(*b"SECRET!!");
    let holes = Int64Array::from_iter((0..9_000).map(|row| (!is_shown(&row)).then_some(secret)));
    let columns = vec![
        ("tenant", of_row("acme", "SECRET")),
        ("note", of_row("open", "SECRET")),
        ("n", Arc::new(holes) as _),
        ("card", of_row("SECRET", "SECRET")),
    ];
    dir.write("t.parquet", parquet(columns, 9_000));
    let nested = "{\"u\":{\"a\":1,\"pin\":\"SECRET\"}}\n";
    dir.write("u.jsonl", nested);
    let typed = "u.jsonl --param 'fields=u=struct<a:int8,pin:text>' --output-format parquet";
    dir.write("u.parquet", columnar(&dir, typed).ok().stdout);
    let catalog = "[t]\npath = 't.parquet'\nwhere = { tenant = 'acme' }\nhide = ['card']\n\
                   [u]\npath = 'u.parquet'\nhide = ['u.pin']";
    dir.write("catalog.toml", catalog);
    for input in ["t", "u"] {
        let args = format!("--catalog catalog.toml --param input={input} --param show=bytes");
        let bytes = columnar(&dir, &args).ok().stdout;
        assert!(!bytes.is_empty() && !String::from_utf8_lossy(&bytes).contains("SECRET"));
    }
    assert_eq!(given(&dir, "--catalog catalog.toml --param input=t"), 1_667);
    assert_eq!(given(&dir, "--catalog catalog.toml --param input=t --param 'fields=;'"), 1_667);
    assert_eq!(copied(&dir, "--catalog catalog.toml --param input=u"), "{\"u\":{\"a\":1}}\n");
    columnar(&dir, "--catalog catalog.toml --param input=t --param fields=card=text").exits(4);
}

#[test]
fn a_filter_keeps_the_same_rows_of_arrays_as_of_text() {
    let dir = Dir::new();
    let rows = "n,d,x,day,at,s,b\n\
                -1,1.50,NaN,2024-02-29,2024-02-29T12:00:00Z,a,true\n\
                0,-0.01,-0.0,1969-12-31,2024-02-29T12:00:00.5Z,b,false\n\
                7,7.00,0.1,infinity,1960-01-01T00:00:00Z,7,true\n\
                ,,,,,,\n\
                ,2.00,,,,\"\",\n";
    let (header, rows) = rows.split_once('\n').unwrap();
    dir.write("t.csv", format!("{header}\n{}", rows.repeat(4)));
    let types = "n=int32;d=decimal(5,2);x=float;day=date;at=timestamp(6,utc);s=text;b=boolean";
    let stored = columnar(&dir, &format!("t.csv --param 'fields={types}' --output-format parquet"));
    dir.write("t.parquet", stored.ok().stdout);
    for condition in [
        "n >= 0 and not d = 7",
        "0 > n or s is null or d > 1.5",
        "n not in (7, 0) or n > 0.5",
        "n = '7' or x = 0 or x > 1",
        "day <= '2024-02-29' and at <> '2024-02-29 14:00:00+02:00'",
        "day > '2024-02-29' or at < '2024-02-29T12:00:00.0000001Z'",
        "s in ('a', '') or (s > 'a') is not true",
        "not b or s like '_'",
    ] {
        let args = format!("t.parquet --where \"{condition}\"");
        let as_text = dir.run("select", &format!("{args} --output-format jsonl")).ok();
        assert!(!as_text.stdout.is_empty(), "{condition}");
        assert_eq!(copied(&dir, &args), as_text.text(), "{condition}");
    }
}
