//! Rows of CSV that may not be data: totals, notes, comments and headers.

use super::{SPLITS, copy, reads, short};
use crate::support::Dir;

/// Checks that the file is refused on this line, with both `flags` as advice.
#[track_caller]
fn is_refused(csv: &str, line: u64, flags: [&str; 2]) {
    let dir = Dir::new();
    dir.write("t.csv", csv).shell("gzip -k t.csv").ok();
    for (name, splits) in SPLITS.map(|it| ("t.csv", it)).into_iter().chain([("t.csv.gz", "")]) {
        let ran = dir.run("select", &format!("{name} {splits}")).exits(4);
        ran.says(&format!("{name}:{line}")).says(flags[0]).says(flags[1]);
    }
}

#[test]
fn a_row_of_totals_is_refused_until_a_flag_says_what_it_is() {
    let flags = ["--skip-footer 1", "--skip-footer 0"];
    let csv = "region,sales\nNorth,10\nSouth,30\nTotal,40\n";
    is_refused(csv, 4, flags);
    is_refused("k;v\r\na;1.000,5\r\nb;-0,25\r\nSumme:;1.000,25\r\n;\r\n\r\n", 4, flags);
    is_refused("k,v\na,1\nb,2\n,3", 4, flags);
    is_refused("k,v\na,700\nb,800\nc,900\nEurope,2400\n", 5, flags);
    let rows = "region:North,sales:10 region:South,sales:30";
    reads("t.csv", csv, "--skip-footer 1", ("text integer", rows));
    reads("t.csv", csv, "--where \"region <> 'Total'\"", ("text integer", rows));
    let dir = reads(
        "t.csv",
        csv,
        "--skip-footer 0",
        ("text integer", &format!("{rows} region:Total,sales:40")),
    );
    dir.shell("gzip t.csv").ok();
    assert_eq!(short(copy(&dir, "t.csv.gz --skip-footer 1")), rows);
    assert_eq!(short(copy(&dir, "t.csv.gz --first 2")), rows);
    reads("t.csv", "k,v\na,1\nb,2\nc,3\n", "", ("text integer", "k:a,v:1 k:b,v:2 k:c,v:3"));
    reads("t.csv", "k,v\na,1\nTotal,2\n", "", ("text integer", "k:a,v:1 k:Total,v:2"));
}

#[test]
fn the_totals_of_a_long_file_are_found_too() {
    let dir = Dir::new();
    dir.write("t.csv", format!("k,v\n{}All,150000.0\n", "some text,2.5\n".repeat(60_000)));
    for splits in ["", "--split-size 100KB"] {
        copy(&dir, &format!("t.csv {splits}")).exits(4).says("sums of the others on t.csv:60002");
        copy(&dir, &format!("t.csv {splits} --skip-footer 1")).ok();
        assert_eq!(dir.report()["counters"]["rows"], 60_000);
    }
}

#[test]
fn notes_under_a_blank_row_are_refused_until_a_flag_says_what_they_are() {
    let csv = "id,n,v\n1,9,a\n2,8,b\n\nSource: the shop,,\nConfidential\n";
    is_refused(csv, 5, ["--skip-footer 2", "--skip-footer 0"]);
    reads("t.csv", csv, "--skip-footer 2", ("integer integer text", "id:1,n:9,v:a id:2,n:8,v:b"));
    reads("t.csv", "id,n\n1,9\n\n2,\n", "", ("integer integer", "id:1,n:9 id:2,n:null"));
}

#[test]
fn a_short_line_that_starts_with_a_hash_is_refused_but_a_full_row_is_data() {
    let csv = "id,n\n#1001,9\n# checked\n#1002,100\n";
    is_refused(csv, 3, ["--comment '#'", "--comment none"]);
    let rows = "id:#1001,n:9 id:# checked,n:null id:#1002,n:100";
    reads("t.csv", csv, "--comment none", ("text integer", rows));
    reads("t.csv", "id,n\n#1001,9\n", "", ("text integer", "id:#1001,n:9"));
}

#[test]
fn a_first_row_like_the_others_is_refused_but_years_are_a_header() {
    let flags = ["--no-header", "--header"];
    is_refused("1,2026-01-01,10.5\n2,2026-01-02,11.5\n", 1, flags);
    is_refused("Ada,1990\nBob,1985\n", 1, flags);
    reads("t.csv", "a,1\nb,2\n", "--no-header", ("text integer", "1:a,2:1 1:b,2:2"));
    reads("t.csv", "a,1\nb,2\n", "--header", ("text integer", "a:b,1:2"));
    reads("t.csv", "id,n\na,\n", "", ("text text", "id:a,n:null"));
    let years = ("text integer integer", "country:NO,2023:5,2024:2000");
    reads("t.csv", "country,2023,2024\nNO,5,2000\n", "", years);
    reads("t.csv", "k,2026-01-31\na,5\n", "", ("text integer", "k:a,2026-01-31:5"));
}

#[test]
fn a_repeated_header_is_left_out() {
    let csv = "id,n\r\n1,9\r\n\u{feff}id,n\r\n2,100\r\nid,n";
    reads("t.csv", csv, "", ("integer integer", "id:1,n:9 id:2,n:100"));
    reads("t.csv", "word\na\nword\n", "", ("text", "word:a word:word"));
}
