//! Excel workbooks.

use super::*;
use crate::python::script;
use crate::sql::{ready_dir, rows, sql};
use std::io::Cursor;

const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// The styles 1 to 3 are those of a date, a date with a time, and a time.
const STYLES: &str = r#"<styleSheet><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="22"/>
    <xf numFmtId="21"/></cellXfs></styleSheet>"#;

/// Rows of cells between `|`. A cell is a number, a number after the digit of its style and `@`, XML, or text.
fn sheet(rows: &[&str]) -> String {
    let cell = |text: &str| match text.split_once('@') {
        Some((style, serial)) => format!(r#"<c s="{style}"><v>{serial}</v></c>"#),
        None if text.is_empty() => "<c/>".into(),
        None if text.starts_with('<') => text.into(),
        None if text.parse::<f64>().is_ok() && !text.starts_with('0') => {
            format!("<c><v>{text}</v></c>")
        }
        None => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let row = |row: &&str| format!("<row>{}</row>", row.split('|').map(cell).collect::<String>());
    format!(
        "<worksheet><sheetData>{}</sheetData></worksheet>",
        String::from_iter(rows.iter().map(row))
    )
}

/// Each sheet has the attributes that name it, and its XML.
fn workbook_with(sheets: &[(&str, &str)], styles: &str) -> Vec<u8> {
    let link = |id: usize, kind: &str, to: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{KINDS}/{kind}" Target="{to}"/>"#)
    };
    let (mut parts, mut links, mut list) = (Vec::new(), String::new(), String::new());
    for (id, (attributes, xml)) in sheets.iter().enumerate() {
        links += &link(id, "worksheet", &format!("worksheets/{id}.xml"));
        list += &format!(r#"<sheet {attributes} r:id="r{id}"/>"#);
        parts.push((format!("xl/worksheets/{id}.xml"), xml.to_string()));
    }
    let main = link(0, "officeDocument", "xl/workbook.xml");
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships>{main}</Relationships>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
        ("xl/workbook.xml".into(), format!("<workbook><sheets>{list}</sheets></workbook>")),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn workbook(rows: &[&str]) -> Vec<u8> {
    workbook_with(&[("name='a'", &sheet(rows))], STYLES)
}

#[test]
fn cells_keep_their_types_under_a_title_and_beside_empty_columns() {
    let dir = ready_dir();
    let cells = [
        "|Sales, \"net\"",
        "",
        "|zip|n|day|at|time|ok|note",
        "|02134|1.459|1@46054|2@46054.5|3@0.25|<c t='b'><v>1</v></c>|a;b,\nc",
        "|10001|<c><f>1+1</f><v>2</v></c>|1@46055|2@46056|3@0.5|<c t='b'><v>0</v></c>",
        "|10002|<c t='e'><v>#N/A</v></c>",
    ];
    dir.write("t.xlsx", workbook(&cells));
    let query = "select min(zip), sum(n), max(day) + 1, max(at) - interval '1 hour', min(\"time\"), \
                 bool_or(ok), max(note) from input";
    for flags in ["", "--split-size 7", "--delimiter ';' --quote none --encoding utf-16le"] {
        let expected = "02134,3.459,2026-02-03,2026-02-02T23:00:00,06:00:00,true,\"a;b,\nc\"\n";
        assert_eq!(rows(&dir, query, &format!("t.xlsx {flags}")), expected, "{flags}");
    }
    let args = "t.xlsx --param fields=zip --where \"day > '2026-02-01'\"";
    assert_eq!(select(&dir, args), json!([{"zip": "10001"}]));
}

#[test]
fn a_number_is_not_misread_beside_text_with_decimal_commas() {
    let dir = ready_dir();
    dir.write("t.xlsx", workbook(&["n|typed", "1.459|1.299,50", "2.125|9,50"]));
    let query = "select sum(n), sum(typed) from input";
    assert_eq!(sql(&dir, query, "t.xlsx").says("--decimal").text(), "");
    assert_eq!(rows(&dir, query, "t.xlsx --decimal comma"), "3.584,1309.0\n");
    dir.write("both.xlsx", workbook(&["n", "1.125", "9,50"]));
    dir.write("stored.xlsx", workbook(&["n", "1.125"]))
        .write("typed.xlsx", workbook(&["n", "9,50"]));
    let query = "select sum(n) from input";
    assert_eq!(rows(&dir, query, "typed.xlsx"), "9.5\n");
    for files in ["both.xlsx", "typed.xlsx stored.xlsx"] {
        assert_eq!(sql(&dir, query, files).says("--decimal").text(), "");
        assert_eq!(rows(&dir, query, &format!("{files} --decimal comma")), "10.625\n");
    }
}

#[test]
fn a_decimal_comma_applies_to_text_and_leaves_stored_numbers_alone() {
    let dir = crate::python::ready_dir();
    let text = "<c t='inlineStr'><is><t>1.200</t></is></c>";
    let cells = ["n|mixed|note", "1.459|1.125|2.5", &format!("2.5|{text}|x"), "-1.5e-10|9,50|y"];
    dir.write("t.xlsx", workbook(&cells));
    let source = "import mr\njob = mr.rows().map(lambda n, mixed: f'{n} {mixed}')";
    for flags in ["", "--decimal comma"] {
        let ran = script(&dir, source, &format!("t.xlsx {flags}")).ok();
        assert_eq!(ran.text(), "1.459 1.125\n2.5 1.200\n-1.5e-10 9,50\n");
    }
    let source = "import mr\njob = mr.rows({'n': float}).max('n')";
    assert_eq!(script(&dir, source, "t.xlsx --decimal comma").ok().text(), "2.5\n");
    let query = "select sum(mixed), min(note) from input";
    assert_eq!(rows(&dir, query, "t.xlsx --decimal comma"), "1210.625,2.5\n");
    let mixed = |flags: &str| {
        let found = select(&dir, &format!("t.xlsx --decimal comma --param fields=mixed {flags}"));
        Value::from_iter(found.as_array().unwrap().iter().map(|row| row["mixed"].clone()))
    };
    assert_eq!(mixed("--type mixed=float"), json!([1.125, 1200.0, 9.5]));
    assert_eq!(mixed("--where 'n > 2'"), json!(["1.200"]));
    assert_eq!(mixed("--null 1.125 --null 1.200"), json!([null, null, "9,50"]));

    let set = "[t]\npath = 't.xlsx'\ndecimal = 'comma'\nwhere = { n = '2.5' }\nfields = ['mixed']";
    dir.write("catalog.toml", set);
    assert_eq!(select(&dir, "--catalog catalog.toml"), json!([{"mixed": "1.200"}]));
    dir.write("sums.xlsx", workbook(&["k|n", "a|1.25", "b|9,50", "Total|10.75"]));
    refused(&dir, "select", "sums.xlsx --decimal comma", "sums.xlsx", Some(4)).says("sums");
}

#[test]
fn a_sheet_is_named_if_several_have_data() {
    let (dir, [one, two, empty]) = (Dir::new(), [&["n", "1"][..], &["n", "2"], &[]].map(sheet));
    let sheets =
        [("name='Empty'", &*empty), ("name='Old' state='hidden'", &two), ("name='New'", &one)];
    dir.write("one.xlsx", workbook_with(&sheets, STYLES));
    assert_eq!(select(&dir, "one.xlsx"), json!([{"n": "1"}]));
    assert_eq!(select(&dir, "one.xlsx --sheet old"), json!([{"n": "2"}]));
    refused(&dir, "select", "one.xlsx --sheet x", "one.xlsx", None).says("New");
    dir.write("two.xlsx", workbook_with(&[("name='A'", &one), ("name='B'", &two)], STYLES));
    refused(&dir, "select", "two.xlsx", "two.xlsx", None).says("--sheet");
    for (name, n) in [("A", "1"), ("B", "2"), ("A", "1")] {
        let args = format!("two.xlsx --sheet {name} --cache cache");
        assert_eq!(select(&dir, &args), json!([{"n": n}]));
    }
}

#[test]
fn a_message_has_the_number_of_the_row() {
    let dir = Dir::new();
    dir.write("t.xlsx", workbook(&["a\ntitle", "", "k|n", "x\ny\nz|1", "", "b|oops", "c|3"]));
    for flags in ["", "--split-size 7", "--skip-rows 2"] {
        let args = format!("t.xlsx --param fields=n --type n=integer --max-bad-records 1 {flags}");
        assert_eq!(select(&dir, &args), json!([{"n": 1}, {"n": 3}]));
        assert_eq!(listed(&dir, "bad_records"), json!([["t.xlsx", 6]]), "{flags}");
    }
    dir.write("sums.xlsx", workbook(&["k|n", "a|1", "b|2", "Total|3"]));
    refused(&dir, "select", "sums.xlsx", "sums.xlsx", Some(4)).says("--skip-footer 1");
    dir.write("note.xlsx", workbook(&["k|n", "a|1||see me", "b|2"]));
    refused(&dir, "select", "note.xlsx", "note.xlsx", Some(2)).says("name that column");
    dir.write("formula.xlsx", workbook(&["k|n", "a|<c><f>1+1</f><v/></c>"]));
    refused(&dir, "select", "formula.xlsx", "formula.xlsx", Some(2)).says("without its result");
}

#[test]
fn a_restricted_data_set_shows_only_its_share_of_a_sheet() {
    let dir = Dir::new();
    let cells = sheet(&["tenant|card|secret", "a|x1234|s", "b|x5678|s"]);
    dir.write("t.xlsx", workbook_with(&[("name='Private'", &cells), ("name='B'", &cells)], STYLES));
    let set = "[t]\npath = 't.xlsx'\nwhere = { tenant = 'a' }\nhide = ['secret']\nmask = { card = 'last(2)' }\n";
    dir.write("named.toml", format!("{set}sheet = 'B'")).write("unnamed.toml", set);
    assert_eq!(select(&dir, "--catalog named.toml"), json!([{"tenant": "a", "card": "34"}]));
    let ran = dir.run("select", "--catalog unnamed.toml").exits(4).says("cannot be read");
    assert!(!ran.stderr.contains("Private"), "{}", ran.stderr);
}

#[test]
fn a_workbook_is_known_by_its_name_or_a_flag_and_gives_no_lines() {
    let dir = Dir::new();
    dir.write("upload", workbook(&["n", "1"])).write("day=1/T.XLSX", workbook(&["n", "1"]));
    refused(&dir, "select", "upload", "upload", None).says("--format xlsx");
    assert_eq!(select(&dir, "upload --format xlsx"), json!([{"n": "1"}]));
    assert_eq!(select(&dir, "day=1 --param fields=n,day"), json!([{"n": "1", "day": "1"}]));
    refused(&dir, "wc", "day=1/T.XLSX", "day=1/T.XLSX", None).says("reads lines");
}

#[test]
fn separate_accents_are_kept_with_a_warning_as_in_text() {
    let dir = Dir::new();
    for (city, is_warned_of) in [("Zu\u{308}rich", true), ("Zürich", false)] {
        dir.write("t.xlsx", workbook(&["city", city])).write("t.csv", format!("city\n{city}\n"));
        dir.write("t.jsonl", json!({"city": city}).to_string());
        for file in ["t.xlsx", "t.csv", "t.jsonl"] {
            let ran = dir.run("select", file).ok();
            assert_eq!(ran.text(), format!("city\n{city}\n"));
            assert_eq!(ran.stderr.contains(&format!("{file} stores accents")), is_warned_of);
        }
    }
}

#[test]
fn a_workbook_is_copied_within_the_memory() {
    let (dir, [short, long]) = (Dir::new(), [1 << 20, 24 << 20].map(|length| "a".repeat(length)));
    let listed = format!("<styleSheet>{}</styleSheet>", format!("<si>{short}</si>").repeat(66));
    dir.write("cells.xlsx", workbook(&[&["n"][..], &[&*short; 66]].concat()));
    dir.write("cell.xlsx", workbook(&["n", &long]));
    dir.write("strings.xlsx", workbook_with(&[("name='a'", &sheet(&["k"]))], &listed));
    for file in ["cells.xlsx", "cell.xlsx", "strings.xlsx"] {
        refused(&dir, "select", &format!("{file} --memory 64MiB"), file, None)
            .says("raise --memory");
    }
    assert_eq!(select(&dir, "strings.xlsx --memory 128MiB"), json!([]));
}

#[test]
fn a_harmful_workbook_is_a_bad_file() {
    let (dir, good) = (Dir::new(), workbook(&["n", "1"]));
    let claiming = |size: u32| {
        let (mut bytes, entry) = (good.clone(), good.windows(4).position(|it| it == b"PK\x01\x02"));
        bytes[entry.unwrap() + 24..][..4].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    let font = format!("<fonts><font><name val='{}'/></font></fonts>", "a".repeat(1 << 20));
    let copies = "<xf fontId='0'/>".repeat(10_000);
    let styles = format!("<styleSheet>{font}<cellXfs>{copies}</cellXfs></styleSheet>");
    let wide = [vec!["<c r='XFD1'><v>1</v></c>"], vec!["1"; 20_000]].concat();
    dir.write("good.xlsx", &good);
    for (bytes, cause) in [
        (good[..good.len() / 2].to_vec(), "truncated or corrupt"),
        (claiming(3 << 30), "unpacks to over"),
        (claiming(10), "truncated or corrupt"),
        (workbook_with(&[("name='a'", &sheet(&["n"]))], &styles), "strings and styles"),
        (workbook(&wide), "span over"),
        (workbook(&["<c r='A99999999'><v>1</v></c>"]), "truncated or corrupt"),
        (workbook(&["<c t='s'><v>7</v></c>"]), "truncated or corrupt"),
        (workbook(&[&"<a>".repeat(5_000)]), "nests"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec(), "password"),
        (b"n\n1\n".to_vec(), "--format csv"),
    ] {
        dir.write("bad.xlsx", bytes);
        refused(&dir, "select", "bad.xlsx", "bad.xlsx", None).says(cause);
        assert_eq!(select(&dir, "bad.xlsx good.xlsx --max-bad-files 1"), json!([{"n": "1"}]));
        assert_eq!(listed(&dir, "bad_files"), json!([["bad.xlsx", null]]));
    }
    let claim =
        sheet(&["n", "1"]).replace("<sheetData>", "<dimension ref='A1:XFD1048576'/><sheetData>");
    dir.write("claim.xlsx", workbook_with(&[("name='a'", &claim)], STYLES));
    assert_eq!(select(&dir, "claim.xlsx"), json!([{"n": "1"}]));
}
