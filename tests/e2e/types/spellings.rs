//! Numbers, dates and booleans as spreadsheets and databases write them.

use super::{copy, doubts, reads, short, types};
use crate::support::Dir;

/// Checks a table of one column, whose cells are set apart by `|`.
#[track_caller]
fn column(cells: &str, flags: &str, kind: &str, values: &str) -> Dir {
    let rows: String = cells.split('|').map(|cell| format!("\"{cell}\"\n")).collect();
    let values: Vec<_> = values.split('|').map(|value| format!("x:{value}")).collect();
    reads("t.csv", &format!("x\n{rows}"), flags, (kind, &values.join(" ")))
}

/// Checks that the cells stay as they are, with a doubt that says each of `words`.
#[track_caller]
fn is_in_doubt(cells: &str, words: [&str; 2]) {
    let doubt = doubts(&column(cells, "", "text", cells), "t.csv");
    assert!(words.iter().all(|word| doubt.contains(word)), "{doubt}");
}

#[test]
fn a_column_takes_a_type_that_changes_no_cell_or_stays_text() {
    column("9007199254740993|0.5", "", "decimal(38,1)", "9007199254740993.0|0.5");
    column("1.459|2", "", "float", "1.459|2.0");
    for cells in ["90210|02134", "100|200|X9", "NO|NA|SE", "+4912345|+44123"] {
        assert_eq!(doubts(&column(cells, "", "text", cells), "t.csv"), "");
    }
    is_in_doubt("1|7E999", ["--type x=float", "--type x=text"]);
}

#[test]
fn a_word_for_null_is_null_among_numbers_dates_and_booleans_with_one_notice() {
    let csv = "n,d,b\nNA,#N/A,\\N\n7,2026-01-31,true\nnull,N/A,NULL\n";
    let rows = "n:null,d:null,b:null n:7,d:2026-01-31,b:true n:null,d:null,b:null";
    for flags in ["", "--type n=integer --type d=date --type b=boolean"] {
        let dir = reads("t.csv", csv, flags, ("integer date boolean", rows));
        let warnings = dir.report()["warnings"].clone();
        assert_eq!(warnings.as_array().unwrap().len(), 1);
        assert!(warnings[0].as_str().unwrap().contains("were read as null"));
        assert_eq!(short(copy(&dir, "t.csv --where 'n > 5'")), "n:7,d:2026-01-31,b:true");
        assert_eq!(dir.run("select", "t.csv").ok().text(), csv);
    }
}

#[test]
fn numbers_are_read_in_the_one_spelling_that_fits_the_table() {
    column("  9|100| 20 ", "", "integer", "9|100|20");
    column("950.00|12,400.00|1,200", "", "float", "950.0|12400.0|1200.0");
    column("9,50|1.299,99|1.200", "", "float", "9.5|1299.99|1200.0");
    reads("t.csv", "a,b\n\"1,200\",2.5\n", "", ("integer float", "a:1200,b:2.5"));
    reads("t.csv", "a;b\n1,200;2,5\n", "", ("float float", "a:1.2,b:2.5"));
    column("950|1,200", "", "integer", "950|1200");
    is_in_doubt("1,200|1,459", ["\"1,200\"", "--decimal point or --decimal comma"]);
    for csv in ["a;b\n1.200;x\n", "a\tb\n1.200\t9,50\n"] {
        let dir = Dir::new();
        assert!(doubts(dir.write("t.csv", csv), "t.csv").contains("\"1.200\"; pass --decimal"));
        assert!(short(copy(&dir, "t.csv --decimal comma")).starts_with("a:1200,"));
        assert!(short(copy(&dir, "t.csv --decimal .")).starts_with("a:1.2,"));
    }
    column("1.299,5", "--type 'x=decimal(6,2)' --decimal ,", "decimal(6,2)", "1299.50");
}

#[test]
fn dates_are_read_in_the_one_order_that_fits_their_column() {
    column("1/2/2026|9/30/2025", "", "date", "2026-01-02|2025-09-30");
    column("01.02.2026|30.09.2025", "", "date", "2026-02-01|2025-09-30");
    column("Sep 3, 2025|14 Dec 2025", "", "date", "2025-09-03|2025-12-14");
    column("9/30/2025 1:05 PM", "", "timestamp(6)", "2025-09-30T13:05:00");
    is_in_doubt("01/02/2026", ["\"01/02/2026\"", "--date-order dmy"]);
    is_in_doubt("9/30/25", ["two digits", "--date-order"]);
    let dir = column("01/02/2026", "--date-order dmy", "date", "2026-02-01");
    copy(&dir, "t.csv --type x=date").exits(4).says("t.csv:2").says("--date-order");
    dir.write("serial.csv", "due_date,n\n46054,46054\n");
    copy(&dir, "serial.csv").ok().says("`due_date` is read as numbers, but they may be");
    assert_eq!(dir.report()["warnings"].as_array().unwrap().len(), 1);
    // A filter compares such dates as dates, or says that it cannot.
    copy(&dir, "t.csv --where \"x > '2026-01-15'\"").exits(4).says("\"01/02/2026\"");
    dir.write("t.csv", "x\n3 Sep 2025\n14 Dec 2025\n");
    assert_eq!(short(copy(&dir, "t.csv --where \"x > '2025-10-01'\"")), "x:2025-12-14");
}

#[test]
fn a_rare_stray_cell_or_a_word_for_true_leaves_text_in_doubt() {
    let dir = Dir::new();
    dir.write("t.csv", format!("x\n{}oops\n", "12\n".repeat(100)));
    assert!(doubts(&dir, "t.csv").contains("\"oops\" among numbers; pass --null \"oops\""));
    copy(&dir, "t.csv --null oops").ok();
    assert_eq!(types(&dir), "integer");
    is_in_doubt("t|f", ["\"t\"", "--type x=boolean\n"]);
    column("Yes|No", "--type x=boolean", "boolean", "true|false");
}

#[test]
fn json_has_the_types_that_csv_has_and_nested_ones() {
    let jsonl = r#"{"n":1,"v":2.5,"at":"2026-10-25T02:30:00.000000001+02:00","zip":"90210"}
{"n":"NA","v":NaN,"at":"2026-10-25T02:10:00+01:00","zip":"10001"}
"#;
    let rows = "n:1,v:2.5,at:2026-10-25T00:30:00.000000001Z,zip:90210 \
                n:null,v:NaN,at:2026-10-25T01:10:00Z,zip:10001";
    reads("t.jsonl", jsonl, "", ("integer float timestamp(9,utc) text", rows));
    let jsonl = r#"{"pay":{"sum":1234567.123456789012345678,"on":["2026-01-31"]},"any":1}
{"pay":{"at":"2026-01-31 12:00+01"},"any":"one"}
"#;
    let kinds = "struct<sum:decimal(38,18),on:list<date>,at:timestamp(6,utc)> json";
    let rows = "pay:{sum:1234567.123456789012345678,on:[2026-01-31],at:null},any:1 \
                pay:{sum:null,on:null,at:2026-01-31T11:00:00Z},any:one";
    reads("t.jsonl", jsonl, "", (kinds, rows));
}

#[test]
fn a_folder_has_one_type_whatever_is_pruned_and_null_is_not_guessed_at() {
    let dir = Dir::new();
    dir.write("t/year=2025/month=09/a.csv", "n\n1\n").write("t/year=2026/month=10/a.csv", "n\n2\n");
    for flags in ["", "--where 'month = 10'", "--where 'year = 2026'", "--where 'year = 2027'"] {
        copy(&dir, &format!("t {flags}")).ok();
        assert_eq!(types(&dir), "integer integer text", "{flags}");
    }
    dir.write("k/k=7/a.csv", "n\n1\n").write("k/k=NULL/a.csv", "n\n2\n");
    copy(&dir, "k").exits(4).says("`k=NULL` is ambiguous").says("--null NULL");
    copy(&dir, "k --where 'k is null'").exits(4).says("is ambiguous");
    assert_eq!(short(copy(&dir, "k --null NULL")), "n:1,k:7 n:2,k:null");
    assert_eq!(short(copy(&dir, "k --type k=text")), "n:1,k:7 n:2,k:NULL");
}

#[test]
fn a_delta_partition_whose_time_has_no_zone_is_said_to_be_ambiguous() {
    let dir = Dir::new();
    let part =
        dir.write("a.csv", "n\n1\n").run("columnar", "a.csv --output-format parquet").ok().stdout;
    let field = |name, kind| serde_json::json!({ "name": name, "type": kind, "metadata": {} });
    let schema = serde_json::json!({ "fields": [field("n", "long"), field("at", "timestamp")] });
    for (time, warnings) in [("2026-01-31 12:00:00", 1), ("2026-01-31T12:00:00Z", 0)] {
        let log = [
            serde_json::json!({ "protocol": { "minReaderVersion": 1 } }),
            serde_json::json!({ "metaData": { "partitionColumns": ["at"], "schemaString": schema.to_string() } }),
            serde_json::json!({ "add": { "path": "a.parquet", "partitionValues": { "at": time }, "size": part.len() } }),
        ];
        dir.write("t/a.parquet", &part);
        dir.write(
            &format!("t/_delta_log/{:020}.json", 0),
            log.map(|it| format!("{it}\n")).concat(),
        );
        let ran = copy(&dir, "t");
        assert_eq!(ran.stderr.matches("time is ambiguous").count(), warnings, "{}", ran.stderr);
        assert_eq!(short(ran), "n:1,at:2026-01-31T12:00:00Z");
    }
}

#[test]
fn each_flag_is_a_key_of_a_catalog() {
    let dir = Dir::new();
    dir.write("t.csv", "1;2\n1.200;01/02/2026\n#3\n9;\n");
    let keys = "header = true\ndecimal = \"comma\"\ndate-order = \"mdy\"\ncomment = \"none\"\nskip-footer = 1";
    dir.write("c.toml", format!("[t]\npath = \"t.csv\"\n{keys}\ntype = {{ 1 = \"integer\" }}\n"));
    let ran = copy(&dir, "--catalog c.toml --max-bad-records 1").says("it holds \"#3\"");
    assert_eq!(short(ran), "1:1200,2:2026-01-02");
}
