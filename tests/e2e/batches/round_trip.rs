//! What a job writes, the next one reads: the same rows, of the same types.

use super::columnar;
use crate::support::Dir;
use serde_json::json;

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
    let flags = "--partition-by v -o out --overwrite-partitions";
    columnar(&dir, &format!("a.csv --param 'fields=n=int8;v=text' {flags}")).ok();
    columnar(&dir, &format!("b.csv --param 'fields=n=float;v=text' {flags}")).ok();
    let marker: serde_json::Value =
        serde_json::from_slice(&dir.tree("out")[".mr-output-v1"]).unwrap();
    assert_eq!(marker["columns"], json!([{"name": "n"}, {"name": "v", "type": "text"}]));
    assert_eq!(columnar(&dir, "out --param fields=v").ok().text(), "v\n3.1\n3.10\n");
}
