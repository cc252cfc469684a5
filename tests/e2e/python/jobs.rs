//! Each feature of the SDK, in a real job.

use super::mode;
use crate::support::{Dir, prose};
use std::collections::BTreeMap;

#[test]
fn a_combiner_and_counters_give_the_same_at_any_split_size() {
    let (dir, text) = (Dir::new(), prose(1, 600_000, 5_000) + "the end\n");
    dir.write("in.txt", &text);
    let mut counts = BTreeMap::new();
    // The app reads its stop word from a file beside it.
    for word in text.split_whitespace().filter(|word| *word != "the") {
        *counts.entry(word).or_insert(0) += 1;
    }
    let expected: Vec<_> = counts.iter().map(|(word, count)| format!("{word}\t{count}")).collect();
    for flags in ["", "--split-size 64KiB --reducers 3"] {
        assert_eq!(mode(&dir, "count", &format!("in.txt {flags}")).ok().sorted_lines(), expected);
        assert_eq!(dir.report()["counters"]["lines"], text.lines().count());
    }
}

#[test]
fn a_combiner_keeps_within_the_memory_of_a_task() {
    let dir = Dir::new();
    // Held all at once, these keys would take over 150 MiB.
    dir.write("in.txt", "150000\n");
    mode(&dir, "distinct", "in.txt --app-memory 128MiB").ok();
    assert_eq!(dir.report()["counters"]["keys"], 150_000);
}

#[test]
fn a_task_may_read_and_emit_more_than_its_memory_holds() {
    let dir = Dir::new();
    dir.write("in.txt", "4000\n");
    let ran = mode(&dir, "bulk", "in.txt --app-memory 40MiB").ok();
    let row = format!("{},1305600\n", hex::encode(Vec::from_iter(0..=255)).repeat(40));
    assert!(ran.text() == format!("data,sum\n{}", row.repeat(4000)));
}

#[test]
fn steps_chain_and_parameters_are_typed() {
    let dir = Dir::new();
    dir.write("in.txt", "c b a\nc b\nd c\n");
    assert_eq!(mode(&dir, "top", "in.txt").ok().text(), "c\t3\nb\t2\n");
    assert_eq!(mode(&dir, "top", "in.txt --param top=3").ok().text(), "c\t3\nb\t2\na\t1\n");
    mode(&dir, "top", "in.txt --param top=many").exits(2).says("not a valid int");
    mode(&dir, "top", "in.txt --param fail_om=x").exits(2).says("fail-on");
    mode(&dir, "other", "in.txt").exits(2).says("no mode other");
}

#[test]
fn a_side_file_reads_as_a_clean_one_would() {
    let dir = Dir::new();
    dir.write("in.txt", "a\nb\nc\n").write("wanted.txt", "\u{feff}a\r\nc");
    let ran = mode(&dir, "side", "in.txt --file wanted=wanted.txt").ok();
    assert_eq!(ran.text(), "a\tin.txt\nc\tin.txt\n");
    mode(&dir, "side", "in.txt").exits(2).says("--file");
}

#[test]
fn imports_made_while_a_task_runs_find_the_standard_library_and_pure_packages() {
    let dir = Dir::new();
    dir.write("in.txt", "дда\n");
    let expected = "package\t! ДДА\njson\t[[\"\\u0434\", 2]]\nre\tда\ncodec\te4e4e0\n\
                    strptime\t2001-02-03\ncomputed\t2\n";
    assert_eq!(mode(&dir, "imports", "in.txt").ok().text(), expected);
}

#[test]
fn random_numbers_differ_between_tasks_and_repeat_between_runs() {
    let dir = Dir::new();
    dir.write("in.txt", format!("{}\n", "x".repeat(70_000)).repeat(2));
    let [first, second] = [(); 2].map(|()| mode(&dir, "random", "in.txt --split-size 64KiB").ok());
    assert_eq!(first.text(), second.text());
    let lines = first.sorted_lines();
    assert_ne!(lines[0], lines[1]);
}

#[test]
fn numbers_sort_as_numbers_across_the_parts() {
    let dir = Dir::new();
    dir.write("in.txt", "10\n-3\n99999999999999999999\n9\n-256\n0\n");
    let ran = mode(&dir, "numbers", "in.txt --reducers 3").ok();
    assert_eq!(ran.text(), "-256\n-3\n0\n9\n10\n99999999999999999999\n");
}

#[test]
fn rows_are_read_and_written_in_their_types() {
    let dir = Dir::new();
    let rows = "note,cost,day\nx,0.1,2024-10-01\ny,,2024-09-30\nz,0.2,2024-10-31\n";
    dir.write("in.csv", rows).write("bad.csv", format!("{rows}w,n/a,2024-10-02\n"));
    let expected = "month,cost\n2024-09-01,\n2024-10-01,0.30\n";
    assert_eq!(mode(&dir, "months", "in.csv").ok().text(), expected);
    mode(&dir, "months", "bad.csv").exits(4).says("bad.csv:5").says("not a valid Decimal");
    assert_eq!(mode(&dir, "months", "bad.csv --max-bad-records 1").ok().text(), expected);
}

#[test]
fn values_stream_across_batches_even_if_a_reducer_stops_early() {
    let dir = Dir::new();
    dir.write("in.txt", "200000\n");
    let ran = mode(&dir, "stream", "in.txt").ok();
    assert_eq!(ran.text(), "all\t20000100000\nfirst\t1\nlast\t20000100000\n");
}

#[test]
fn named_inputs_of_different_forms_join() {
    let dir = Dir::new();
    dir.write("left.jsonl", "{\"id\":2,\"name\":\"bo\"}\n{\"id\":1,\"name\":\"al\"}\n");
    dir.write("right.bin", [255, 255]);
    let args = "--input left=left.jsonl --input right=right.bin --output-format jsonl";
    let expected = "{\"key\":1,\"value\":[\"al\",{\"255\":2}]}\n{\"key\":2,\"value\":[\"bo\"]}\n";
    assert_eq!(mode(&dir, "join", args).ok().text(), expected);
}

#[test]
fn times_and_json_go_through_parquet() {
    let dir = Dir::new();
    dir.write("in.jsonl", r#"{"at":"2024-01-31T12:00:00.5+02:00","tags":[1,"é"],"ok":true}"#);
    mode(&dir, "typed", "in.jsonl --output-format parquet -o out").ok();
    let expected = r#"2024-01-31T10:00:00.500Z,2024-01-31T12:00:00.500,"[""é""]",false"#;
    assert_eq!(mode(&dir, "copy", "out").ok().text(), format!("at,local,tags,ok\n{expected}\n"));
}

#[test]
fn bytes_pass_as_they_are() {
    let dir = Dir::new();
    dir.write("in.txt", b"caf\xe9\0\x80\n");
    assert_eq!(mode(&dir, "bytes", "in.txt").ok().stdout, b"\x80\0\xe9fac\n");
}
