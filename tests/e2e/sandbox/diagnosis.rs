//! What a failure says, and the command that repeats it.

use super::{commit, lines};
use crate::support::{Dir, prose};

fn repeat(dir: &Dir) -> String {
    dir.report()["error"]["repeat"].as_str().expect("a command that repeats the fault").to_owned()
}

#[test]
fn a_panic_or_a_loop_deep_in_a_large_file_names_its_line_and_repeats() {
    let (dir, text) = (Dir::new(), prose(1, 1 << 20, 5_000));
    dir.write("big file.txt", [&text.repeat(83), "the one BOOM line\n", &text.repeat(17)].concat());
    let place = format!("big file.txt:{}", 83 * text.lines().count() + 1);
    for (fault, kind) in [("panic", "panic"), ("loop", "timeout")] {
        let args = format!(
            "'big file.txt' -o out --param on=BOOM --app-timeout 300ms {}",
            commit(fault, "map")
        );
        let ran =
            dir.run("faulty", &args).exits(3).says(&place).says("record: \"the one BOOM line\"");
        let error = dir.report()["error"].clone();
        assert_eq!(error["kind"], kind);
        assert!(error["backtrace"][0].as_str().unwrap().contains("src/lib.rs:"), "{}", ran.stderr);
        let again = repeat(&dir);
        ran.says(&again);
        dir.shell(&format!("{again} --report report.json")).exits(3).says(&place);
        assert_eq!(dir.report()["error"]["message"], error["message"]);
    }
}

#[test]
fn a_saved_key_repeats_with_all_its_values_and_passes_once_the_fault_is_gone() {
    let dir = Dir::new();
    dir.write("in.txt", [lines(1000, &[]), "bad\n".repeat(200_000)].concat());
    dir.run("hostile", &format!("in.txt {}", commit("panic", "reduce")))
        .exits(3)
        .says("on key \"bad\"");
    let again = repeat(&dir);
    dir.shell(&again).exits(3).says("on key \"bad\"").says("a secret message");
    dir.shell(&format!("{again} --param fault=")).ok().says("handled the record");
}

#[test]
fn a_saved_row_keeps_its_header() {
    let dir = Dir::new();
    dir.write("in.csv", "Title\ncity;note;amount\nOslo;\"two\nlines\";1\nRome;x;n/a\n");
    dir.run("groupby", "in.csv --param key=city --param sum=amount").exits(4).says("in.csv:5");
    let again = repeat(&dir);
    std::fs::remove_file(dir.path("in.csv")).unwrap();
    dir.shell(&again).exits(4).says("in.csv:5").says("n/a");
}

#[test]
fn a_saved_row_whose_cell_ends_past_its_data_is_refused() {
    let dir = Dir::new();
    dir.write("in.csv", "city,amount\nRome,n/a\n");
    dir.run("groupby", "in.csv --param key=city --param sum=amount").exits(4);
    let again = repeat(&dir);
    let words = shlex::split(&again).unwrap();
    let path = dir.path(words.iter().skip_while(|word| *word != "--repeat").nth(1).unwrap());
    let mut saved = std::fs::read(&path).unwrap();
    // In MessagePack, the list of this column's one end follows its data.
    let data = saved.windows(4).rposition(|bytes| bytes == b"Rome").unwrap();
    let end = saved[data..].windows(2).position(|bytes| bytes == [0x91, 4]).unwrap();
    saved[data + end + 1] = 100;
    std::fs::write(path, saved).unwrap();
    dir.shell(&again).exits(4).says("the saved record is damaged");
}

#[test]
fn a_file_that_is_no_saved_record_is_refused() {
    let dir = Dir::new();
    dir.write("notes", "hello\n").write("cut", "mr saved record, version 1\n");
    dir.run("hostile", "--repeat notes").exits(4).says("notes: not a record");
    dir.run("hostile", "--repeat cut").exits(4).says("damaged");
}

#[test]
fn a_fault_that_no_record_causes_blames_none_and_skips_none() {
    let dir = Dir::new();
    dir.write("in.txt", lines(5_000, &[]));
    for (fault, phase) in
        ["worn-out", "at-start", "at-end"].into_iter().flat_map(|it| [(it, "map"), (it, "reduce")])
    {
        dir.run("hostile", &format!("in.txt --max-bad-records 9999 {}", commit(fault, phase)))
            .exits(3)
            .says("no single record");
        let report = dir.report();
        for field in ["line", "key", "record", "repeat"] {
            assert!(report["error"][field].is_null(), "{fault} in {phase}: {report}");
        }
        assert_eq!(report["bad_records"], serde_json::json!([]));
    }
}

#[test]
fn a_fault_that_strikes_long_after_its_record_still_names_it() {
    let dir = Dir::new();
    dir.write("in.txt", lines(100_000, &[41_234]));
    dir.run("hostile", &format!("in.txt --split-size 1GiB {}", commit("put-off", "map")))
        .exits(3)
        .says("in.txt:41234");
    dir.run("hostile", &format!("in.txt {}", commit("put-off", "reduce")))
        .exits(3)
        .says("bad 0041234");
}

#[test]
fn a_key_is_named_even_if_the_app_cannot_show_it() {
    let dir = Dir::new();
    dir.write("in.txt", lines(9, &[3]));
    dir.run("hostile", &format!("in.txt {}", commit("shy", "reduce")))
        .exits(3)
        .says("on key \"bad 0000003\"");
}

#[test]
fn an_app_that_reaches_outside_is_told_what_to_use() {
    let dir = Dir::new();
    dir.write("in.txt", "bad\n");
    for (fault, advice) in
        [("file", "--file NAME=PATH"), ("socket", "no network"), ("variable", "--param NAME=VALUE")]
    {
        dir.run("hostile", &format!("in.txt {}", commit(fault, "map"))).exits(3).says(advice);
    }
}

#[test]
fn what_an_app_prints_is_shown_bounded_and_escaped() {
    let dir = Dir::new();
    dir.write("in.txt", "bad\x1b[2J\n");
    for phase in ["plan", "map", "reduce"] {
        let ran = dir
            .run("hostile", &format!("in.txt {}", commit("print", phase)))
            .ok()
            .says("a secret \\u{1b}[31mnote");
        assert!(!ran.stderr.contains('\x1b'));
        let args = format!("in.txt {}", commit("last-words", phase));
        dir.run("hostile", &args).exits(3).says("[31mnote").says("a secret message");
    }
    let ran = dir
        .run("hostile", &format!("in.txt {}", commit("print-much", "map")))
        .ok()
        .says("more bytes not shown");
    assert!(ran.stderr.len() < 20_000);
    let ran =
        dir.run("hostile", &format!("in.txt {}", commit("escapes", "map"))).exits(3).says("owned");
    assert!(!ran.stderr.contains(['\x1b', '\x07', '\u{202e}']));
}

#[test]
fn redaction_keeps_the_place_and_drops_all_text_from_the_app_and_the_data() {
    let dir = Dir::new();
    dir.write("in.txt", "fine\nbad secret\n");
    let faults = ["panic", "error", "reject", "print", "secret-counter"];
    for (fault, phase) in faults
        .into_iter()
        .flat_map(|it| [(it, "map"), (it, "reduce")])
        .chain([("error", "plan"), ("print", "plan")])
    {
        for skip in [0, 1] {
            let ran = dir.run(
                "hostile",
                &format!(
                    "in.txt -o out --overwrite --redact --max-bad-records {skip} {}",
                    commit(fault, phase)
                ),
            );
            let said = format!("{}{}", ran.stderr, dir.report());
            assert!(
                !said.contains("secret") && !said.contains("taste"),
                "{fault} in {phase}: {said}"
            );
        }
    }
    dir.run("hostile", &format!("in.txt --redact {}", commit("panic", "map")))
        .exits(3)
        .says("panicked on in.txt:2");
}

#[test]
fn a_record_is_named_though_the_app_also_fails_with_no_input() {
    let dir = Dir::new();
    dir.write("in.txt", lines(9, &[3]));
    let args = format!("in.txt {}", commit("picky", "map"));
    dir.run("hostile", &args).exits(3).says("in.txt:3").says("not this one");
    let skipping = dir.run("hostile", &format!("{args} --max-bad-records 1")).ok();
    assert_eq!(skipping.text().lines().count(), 8);
}

#[test]
fn a_saved_row_is_not_given_to_an_app_that_now_reads_other_fields() {
    let dir = Dir::new();
    dir.write("in.csv", "k,v\na,n/a\n");
    dir.run("groupby", "in.csv --param key=k --param sum=v --redact").exits(4);
    let again = repeat(&dir);
    assert!(!dir.shell(&again).exits(4).stderr.contains("n/a"));
    dir.shell(&format!("{again} --param key=v --param sum=k")).exits(2).says("no longer fits");
}

#[test]
fn a_late_word_among_copied_numbers_is_no_bad_record() {
    let dir = Dir::new();
    let rows = |count: usize| "7\n".repeat(count);
    dir.write("a.jsonl", "{\"n\":1}\n");
    dir.write("b.csv", format!("n\n{}lots\n{}", rows(200_000), rows(200_000)));
    for format in ["jsonl", "parquet"] {
        dir.run("select", &format!("a.jsonl b.csv --output-format {format} -o {format}")).ok();
        let counts = dir.run("groupby", &format!("{format} --param key=n")).ok();
        assert_eq!(counts.sorted_lines(), ["1\t1", "7\t400000", "lots\t1"]);
    }
}
