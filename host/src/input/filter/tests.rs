use super::parse_filter;
use crate::input::{MapInput, Reader, cut, find};
use crate::job::*;
use crate::storage::Storage;
use crate::types::parse_kind;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

/// The `id` of each row of `path` that meets `condition`, in ascending order.
fn matching(path: &Path, types: &str, condition: &str) -> Result<Vec<u64>> {
    let types = types.split_whitespace().map(|it| it.split_once('=').unwrap());
    let types = types.map(|(field, kind)| (field.into(), parse_kind(kind).unwrap())).collect();
    let read = ReadOptions { types, filter: parse_filter(condition)?, ..ReadOptions::default() };
    let inputs = [(String::new(), vec![path.to_str().unwrap().into()])].into();
    let spec = Spec { inputs, read, ..Spec::default() };
    let storage = Arc::new(Storage::default());
    let input = find(&spec, &storage, Path::new("unused"))?.named.remove("").unwrap();
    let fields = vec![ColumnSpec::new("id", ColumnKind::Text)];
    let (files, source) = (&(storage as _), &Source::rows(fields));
    let (options, mut ids) = (&input.options, Vec::new());
    for split in &cut(source, &input.files, options, &spec, crate::input::SplitCount::Few) {
        let input = MapInput { files, source, split, options, memory: 0 };
        let mut reader = Reader::new(input, [].into());
        while let Some(found) = reader.next()? {
            match found {
                Found::Batch(Batch { records: Records::Rows(fields), .. }) => {
                    let id = |cell| str::from_utf8(cell).unwrap().parse::<u64>().unwrap();
                    ids.extend(fields[0].values.view().iter().map(id));
                }
                Found::Bad { fault, .. } => return Err(fault),
                _ => {}
            }
        }
    }
    ids.sort_unstable();
    Ok(ids)
}

#[test]
#[ignore = "needs DuckDB and pyarrow"]
fn where_finds_the_rows_that_duckdb_finds() {
    let dir = tempfile::tempdir().unwrap();
    let mut python = Command::new("python3");
    let made = python.args(["-c", include_str!("cases.py")]).current_dir(&dir).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    let cases: Vec<(String, Vec<u64>)> = serde_json::from_slice(&made.stdout).unwrap();
    let selective = cases.iter().filter(|(_, ids)| (1..200).contains(&ids.len())).count();
    assert!(selective > 250, "{selective}");
    let of_text =
        "i=integer k=integer f=float d=decimal(9,2) b=boolean day=date t=timestamp s=text";
    for (path, types) in [
        ("groups.parquet", ""),
        ("hive", "k=integer"),
        ("t.csv", of_text),
        ("t.jsonl", "f=float day=date t=timestamp"),
    ] {
        for (condition, ids) in &cases {
            let found = matching(&dir.path().join(path), types, condition);
            assert_eq!(found.as_ref(), Ok(ids), "{path} where {condition}");
        }
    }
}

#[test]
fn what_cannot_be_used_is_refused_with_the_reason() {
    for (condition, reason) in [
        ("", "not a condition"),
        ("a = 1; drop table t", "not a condition"),
        ("a = 'open", "not a condition"),
        ("a + 1 = 2", "operator `+`"),
        ("lower(a) = 'x'", "`lower`"),
        ("a in (select 1)", "not supported"),
        ("a like b", "single quotes"),
        ("'a' > 1", "two literals"),
        ("a < date '01/02/2026'", "a date such as"),
        (&format!("{}a{}", "(".repeat(2_000), ")".repeat(2_000)), "too deeply"),
        (&format!("{}a", "not ".repeat(2_000)), "cannot use the --where"),
        (&format!("a{} = 1", "+1".repeat(4_000)), "operator `+`"),
        (&format!("a{} = 1", "+1".repeat(5_000)), "more than 4096"),
        (&"a".repeat(200_000), "longer than 128 KiB"),
    ] {
        let fault = parse_filter(condition).unwrap_err();
        assert!(fault.kind == ErrorKind::Usage && fault.what.contains(reason), "{fault}");
    }
    let numbers: Vec<_> = (0..15_000).map(|number| number.to_string()).collect();
    assert_eq!(parse_filter(&format!("a in ({}) and b", numbers.join(","))).unwrap().len(), 2);
}
