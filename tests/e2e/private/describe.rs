//! `mr describe`.

use super::{DATA_SETS, MARKER, lake};
use crate::support::{Dir, run};
use serde_json::{Value, json};

#[track_caller]
fn describe(dir: &Dir, args: &str) -> String {
    run(&mut dir.mr(&format!("describe {args}"))).ok().text().into()
}

#[test]
fn a_data_set_shows_its_share_and_not_its_size() {
    let dir = lake();
    let text = describe(&dir, "--catalog catalog.toml --json");
    assert!(!(describe(&dir, "--catalog catalog.toml") + &text).contains(MARKER));
    let all: Vec<Value> = serde_json::from_str(&text).unwrap();
    assert_eq!(all.len(), DATA_SETS.len());
    let field = |name, kind| json!({"name": name, "kind": kind});
    for each in all.iter().filter(|it| it["name"] != "csv") {
        let nested = [field("user", "object"), field("user.name", "text")];
        assert_eq!(
            each["fields"],
            json!([field("id", "integer"), field("amount", "integer"), nested[0], nested[1]])
        );
        assert_eq!(each["sample"][1], json!({"id": 4, "amount": 32, "user": {"name": "Bo"}}));
        assert_eq!(
            [&each["rows"], &each["bytes"], &each["files"]],
            [&json!(2), &json!(null), &json!(null)]
        );
    }
    let table = r#"csv: 2 rows
One row for each order
  id      integer  2                     4
  amount  integer  10                    32
  user    text     "{\"name\":\"Ann\"}"  "{\"name\":\"Bo\"}"
"#;
    assert_eq!(describe(&dir, "--catalog catalog.toml csv"), table);
    run(&mut dir.mr("describe --catalog catalog.toml cvs")).exits(2).says("no data set `cvs`");
}

#[test]
fn plain_files_show_their_size_and_nested_fields_as_text_for_a_terminal() {
    let dir = Dir::new();
    let rows = "{\"a\\u001b\":1,\"items\":[{\"price\":1}]}\n{\"items\":[{\"price\":2.5}]}\n";
    dir.write("in.jsonl", rows).write("app.log", "started\n").write("empty.csv", "");
    let table = r#"in.jsonl: 2 rows, 62 B in 1 file
  a\u{1b}        integer  1
  items          list     [{"price":1}]
  items[]        object
  items[].price  float

app.log: 1 line, 8 B in 1 file
  "started"

empty.csv: 0 rows, 0 B in 1 file
"#;
    assert_eq!(describe(&dir, "in.jsonl app.log empty.csv --rows 1"), table);
    dir.write("in.csv", "n;day\n1;2026-01-31\n2;NA\n");
    let all: Value =
        serde_json::from_str(&describe(&dir, "in.csv --null NA --where n=2 --json")).unwrap();
    assert_eq!(all[0]["sample"], json!([{"n": 2, "day": null}]));
}

#[test]
fn bad_records_are_counted_and_the_first_is_named() {
    let dir = Dir::new();
    dir.write("in/a.csv", "k,n\na,1\nb,x\nc,3,3\nd,4\n").write("in/b.csv", "k,n\ne,5,5\n");
    let table = r#"in: 2 rows, 32 B in 2 files
  k  text     "a"  "d"
  n  integer  1    4
Left out: 3 bad records. The first:
  the field `n` is not a 64-bit integer on in/a.csv:3
  it holds "x"
"#;
    assert_eq!(describe(&dir, "in --type n=integer"), table);
    dir.write("in.jsonl", "{\"n\":1}\n{oops\n");
    for (args, count, line) in [
        ("in", 2, json!(4)),
        ("in --first 2", 0, json!(null)),
        ("in --first 3", 1, json!(4)),
        ("in.jsonl", 1, json!(2)),
    ] {
        let all: Value = serde_json::from_str(&describe(&dir, &format!("{args} --json"))).unwrap();
        assert_eq!(all[0]["bad_records"], count, "{args}");
        assert_eq!(all[0]["first_bad_record"]["line"], line, "{args}");
    }
}

#[test]
fn a_bad_record_of_a_restricted_data_set_is_concealed_as_in_a_job() {
    let dir = Dir::new();
    dir.write("SECRET.csv", "tenant,n\na,1\nb,SECRET,3\na,SECRET,3\n");
    dir.write("catalog.toml", "[t]\npath = 'SECRET.csv'\nwhere = { tenant = 'a' }");
    let text = describe(&dir, "--catalog catalog.toml");
    assert!(text.contains("1 bad record.") && text.contains("cannot be read"), "{text}");
    let json = describe(&dir, "--catalog catalog.toml --json");
    assert!(json.contains(r#""line":null"#) && !(text + &json).contains(MARKER));
}
