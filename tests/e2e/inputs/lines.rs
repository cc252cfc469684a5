use super::*;

const CLEAN: &str = "één\n\ntwo words\n";

#[test]
fn line_ends_and_byte_order_marks_make_no_difference() {
    let dir = Dir::new();
    let crlf = CLEAN.replace('\n', "\r\n");
    dir.write("in/crlf", &crlf).write("in/unended", CLEAN.trim_end());
    dir.write("in/bom", format!("\u{feff}{CLEAN}"));
    dir.write("in/le", utf16(&crlf, u16::to_le_bytes));
    dir.write("in/be", utf16(CLEAN, u16::to_be_bytes));
    dir.write("in/le.gz", gzip(utf16(CLEAN, u16::to_le_bytes)));
    for splits in SPLITS {
        assert_eq!(cat(&dir, &format!("in {splits}")).ok().text(), CLEAN.repeat(6));
    }
    // One of these edges falls between each CR and its LF.
    assert_eq!(cat(&dir, "in/crlf --split-size 1").ok().text(), CLEAN);
}

#[test]
fn another_encoding_is_read_by_name() {
    let dir = Dir::new();
    dir.write("latin", b"\xe9\xe9n\n\ntwo words\n").write("marked", format!("\u{feff}{CLEAN}"));
    dir.write("bare", &utf16(CLEAN, u16::to_le_bytes)[2..]);
    for splits in SPLITS {
        let ran = cat(&dir, &format!("latin marked --encoding latin-1 {splits}"));
        assert_eq!(ran.ok().text(), CLEAN.repeat(2));
        assert_eq!(cat(&dir, &format!("bare --encoding utf-16le {splits}")).ok().text(), CLEAN);
    }
    cat(&dir, "latin --encoding klingon").exits(2).says("klingon");
}

#[test]
fn bytes_that_are_not_utf8_reach_only_an_app_that_reads_bytes() {
    let dir = Dir::new();
    let bytes = b"good\ncaf\xe9\ngood\n";
    dir.write("a", bytes);
    for splits in SPLITS {
        assert_eq!(cat(&dir, &format!("a {splits}")).ok().stdout, bytes);
        refused(&dir, "wc", &format!("a {splits}"), "a", Some(2)).says("--encoding");
    }
    assert_eq!(dir.run("wc", "a --max-bad-records 1").ok().text(), "good\t2\n");
}

#[test]
fn skipped_rows_still_count_as_lines() {
    let dir = Dir::new();
    dir.write("a", b"a long title\nanother\nkept\n\xff\n");
    for splits in SPLITS {
        let args = format!("a --skip-rows 2 --max-bad-records 1 {splits}");
        assert_eq!(dir.run("wc", &args).ok().text(), "kept\t1\n");
        assert_eq!(listed(&dir, "bad_records"), json!([["a", 4]]));
    }
}

#[test]
fn a_line_longer_than_a_batch_or_a_split_is_one_record() {
    let dir = Dir::new();
    let long = format!("<{}>\n", "x".repeat(3 << 20));
    dir.write("a", format!("first\n{long}last\n"));
    for splits in ["", "--split-size 200KiB"] {
        assert!(dir.run("grep", &format!("a --param pattern=> {splits}")).ok().text() == long);
    }
}

#[test]
fn a_line_past_the_limit_is_a_bad_record() {
    let dir = Dir::new();
    dir.write("a", format!("first\n{}\nlast\n", "x".repeat(RECORD_BYTES + 1)));
    refused(&dir, "wc", "a", "a", Some(2)).says("64 MiB");
    assert_eq!(cat(&dir, "a --max-bad-records 1").ok().text(), "first\nlast\n");
    assert_eq!(listed(&dir, "bad_records"), json!([["a", 2]]));
}

#[test]
fn lines_may_end_in_cr_alone() {
    let dir = Dir::new();
    dir.write("mac", b"one\rtwo\r\xff\r").write("bar", "1%\r2%\rdone\n");
    for splits in SPLITS {
        assert_eq!(
            cat(&dir, &format!("mac bar {splits}")).ok().stdout,
            b"one\ntwo\n\xff\n1%\r2%\rdone\n"
        );
        refused(&dir, "wc", &format!("mac {splits}"), "mac", Some(3));
    }
}

#[test]
fn text_that_its_encoding_does_not_fit_is_refused() {
    let dir = Dir::new();
    dir.write("wide", &utf16("one two\n", u16::to_le_bytes)[2..]);
    refused(&dir, "wc", "wide", "wide", None).says("--encoding utf-16le");
    assert_eq!(cat(&dir, "wide --encoding utf-8").ok().stdout.len(), 17);
    dir.write("jis", b"a\n\x82\xa0\n\x82\n").write("cut", &utf16("a\nb", u16::to_le_bytes)[..7]);
    refused(&dir, "wc", "jis --encoding shift_jis", "jis", Some(3)).says("--encoding");
    refused(&dir, "wc", "cut", "cut", Some(2));
    let ran = dir.run("wc", "jis --encoding shift_jis --max-bad-records 1").ok();
    assert_eq!(ran.sorted_lines(), ["a\t1", "あ\t1"]);
}
