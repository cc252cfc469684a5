//! Text, CSV and JSON Lines, plain and compressed.

use super::rows;
use crate::support::{Dir, app, prose, run};
use serde_json::json;

const AWKWARD: &str =
    "id,note\n1,\"a,b\"\n2,\"say \"\"hi\"\"\"\n3,\"two\nlines\"\n4,é😀\\\n5, x \n";

#[test]
fn pairs_are_written_in_each_format() {
    let dir = Dir::new();
    dir.write("in.txt", "b a a\n");
    let wc = |flags: &str| dir.run("wc", &format!("in.txt --reducers 1 {flags}")).ok();
    assert_eq!(wc("").text(), "a\t2\nb\t1\n");
    assert_eq!(wc("--separator ' = '").text(), "a = 2\nb = 1\n");
    assert_eq!(wc("--output-format csv").text(), "key,value\na,2\nb,1\n");
    assert_eq!(wc("--output-format csv --separator ';'").text(), "key;value\na;2\nb;1\n");
    let expected = [json!({"key": "a", "value": 2}), json!({"key": "b", "value": 1})];
    assert_eq!(rows(&wc("--output-format jsonl")), expected);
}

#[test]
fn a_separator_that_does_not_suit_the_format_is_refused() {
    let dir = Dir::new();
    dir.write("in.txt", "a\n");
    for flags in ["csv --separator ab", "csv --separator '\"'", "jsonl --separator ,"] {
        dir.run("wc", &format!("in.txt --output-format {flags}")).exits(2).says("--separator");
    }
}

#[test]
fn a_separator_in_a_key_is_an_error_unless_it_is_meant() {
    let dir = Dir::new();
    dir.write("in.txt", "axb\n");
    let job = |app, flags| dir.run(app, &format!("in.txt --separator {flags}"));
    job("wc", "x").exits(3).says("\"axb\"").says("csv or jsonl").says("--raw-text");
    job("wc", "bb").exits(3).says("holds the separator");
    assert_eq!(job("wc", "x --raw-text").ok().text(), "axbx1\n");
    assert_eq!(job("wc", "bc").ok().text(), "axbbc1\n");
    assert_eq!(job("sort", "x").ok().text(), "axb\n", "a key alone may hold the separator");
    let piped = "map --app \"$0\" < in.txt | mr pipe reduce --app \"$0\" --separator x";
    let mut pipe = dir.command("sh");
    run(pipe.args(["-c", &format!("mr pipe {piped}"), &app("wc")])).exits(3).says("--raw-text");
}

#[test]
fn a_newline_in_text_is_an_error_unless_it_is_meant() {
    let dir = Dir::new();
    dir.write("in.csv", "k,v\na,b\nc,\"d\ne\"\n").write("tab.csv", "k,v\na,b\tc\n");
    let text = |flags: &str| dir.run("select", &format!("--output-format text {flags}"));
    for flags in ["", "--split-size 8", "--partition-by k -o out", "--compress gzip -o out"] {
        text(&format!("in.csv {flags}")).exits(3).says("in.csv:3").says("holds a newline");
    }
    text("tab.csv").exits(3).says("tab.csv:2").says("holds the separator");
    dir.run("groupby", "in.csv --param key=v").exits(3).says("csv or jsonl").says("--raw-text");
    assert_eq!(text("in.csv --raw-text").ok().text(), "a\tb\nc\td\ne\n");
    assert_eq!(text("in.csv --max-bad-records 1").ok().text(), "a\tb\n");
    text("in.csv --partition-by v -o escaped").ok();
    assert_eq!(dir.tree("escaped")["v=d%0Ae/part-00000"], b"c\n");
}

#[test]
fn each_part_has_a_header_and_standard_output_has_one() {
    let dir = Dir::new();
    dir.write("in.txt", "a b\n");
    let job = "in.txt --reducers 5 --output-format csv";
    assert_eq!(dir.run("wc", job).ok().sorted_lines(), ["a,1", "b,1", "key,value"]);
    dir.run("wc", &format!("{job} -o out")).ok();
    let parts = dir.parts("out");
    assert_eq!(parts.len(), 5);
    assert!(parts.values().all(|part| part.starts_with(b"key,value\n")));
}

#[test]
fn a_formula_stays_text_in_a_spreadsheet_and_a_number_stays_a_number() {
    let dir = Dir::new();
    let input = "=h,n\n=1+1,-5\n@SUM(A1),+1.5e3\n-2+3,\"-1.234,50\"\n =A1,-\n+cmd|x,-7%\n";
    dir.write("in.csv", input);
    let ran = dir.run("select", "in.csv --split-size 16").ok();
    let guarded = "\"'=h\",n\n\"'=1+1\",-5\n\"'@SUM(A1)\",+1.5e3\n\"'-2+3\",\"-1.234,50\"\n\
                   \"' =A1\",-\n\"'+cmd|x\",-7%\n";
    assert_eq!(ran.text(), guarded);
    assert_eq!(ran.stderr.matches("--exact-csv").count(), 1, "{}", ran.stderr);

    let exact = dir.run("select", "in.csv --exact-csv").ok();
    assert_eq!(exact.text(), input);
    assert!(!exact.stderr.contains("--exact-csv"));
}

#[test]
fn every_table_we_write_is_the_next_jobs_input() {
    let dir = Dir::new();
    dir.write("in.csv", AWKWARD);
    for (format, compress, suffix) in [
        ("csv", "", ".csv"),
        ("csv", "--compress gzip", ".csv.gz"),
        ("csv", "--compress zstd --separator ';'", ".csv.zst"),
        ("jsonl", "", ".jsonl"),
        ("jsonl", "--compress gzip", ".jsonl.gz"),
        ("jsonl", "--compress zstd", ".jsonl.zst"),
        ("parquet", "", ".parquet"),
        ("parquet", "--compress gzip", ".parquet"),
        ("parquet", "--compress zstd", ".parquet"),
    ] {
        let job = format!("in.csv --split-size 24 --output-format {format} {compress}");
        dir.run("select", &format!("{job} -o out --overwrite")).ok();
        assert!(dir.parts("out").contains_key(&format!("part-00001{suffix}")), "{job}");
        assert_eq!(dir.run("select", "out").ok().text(), AWKWARD, "{job}");

        dir.write(&format!("printed{suffix}"), dir.run("select", &job).ok().stdout);
        assert_eq!(dir.run("select", &format!("printed{suffix}")).ok().text(), AWKWARD, "{job}");
    }
}

#[test]
fn compressed_text_is_the_next_jobs_input() {
    let dir = Dir::new();
    dir.write("in.txt", prose(2, 600_000, 1_000));
    let sorted = dir.run("sort", "in.txt").ok().stdout;
    for (compress, first) in [("gzip", "part-00000.gz"), ("zstd", "part-00000.zst")] {
        dir.run("sort", &format!("in.txt --reducers 2 -o {compress} --compress {compress}")).ok();
        assert!(dir.parts(compress)[first].len() < 200_000);
        assert!(dir.run("sort", compress).ok().stdout == sorted, "{compress}");
    }
}

#[test]
fn a_row_of_nulls_survives_csv() {
    let dir = Dir::new();
    dir.write("in.jsonl", "{\"a\":1,\"b\":2}\n{\"a\":null,\"b\":null}\n{\"b\":\"\"}\n");
    assert_eq!(dir.run("select", "in.jsonl").ok().text(), "a,b\n1,2\n\"\",\n,\"\"\n");
}

#[test]
fn json_lines_keep_their_values_digit_for_digit() {
    let dir = Dir::new();
    let line = r#"{"id":12345678901234567890123,"x":0.10,"s":"a\nb","o":{"k":[1,null]},"z":null}"#;
    dir.write("in.jsonl", line);
    let ran = dir.run("select", "in.jsonl --output-format jsonl").ok();
    assert_eq!(ran.text().trim_end(), line);
}

#[test]
fn bytes_that_json_cannot_hold_are_spelled_out_with_a_warning() {
    let dir = Dir::new();
    dir.write("in.txt", b"caf\xE9\n");
    assert_eq!(dir.run("sort", "in.txt").ok().stdout, b"caf\xE9\n");
    let ran = dir.run("sort", "in.txt --output-format jsonl").ok().says("not UTF-8");
    assert_eq!(rows(&ran)[0]["key"], "caf\\xE9");
}
