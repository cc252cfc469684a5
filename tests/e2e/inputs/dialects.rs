//! CSV as Spark, R, databases and old programs write it.

use super::*;

#[test]
fn spelled_nulls_are_bad_records_that_name_the_flag() {
    let dir = Dir::new();
    dir.write("t.csv", "k,v\na,NA\nb,\\N\na,2\nb,3\n");
    for splits in SPLITS {
        let args = format!("t.csv --param key=k --param sum=v {splits}");
        dir.run("groupby", &args).exits(4).says("--null");
        let ran = dir.run("groupby", &format!("{args} --null NA --null '\\N'")).ok();
        assert_eq!(ran.sorted_lines(), ["a\t2", "b\t3"]);
    }
    let rows = json!([{"k": null, "v": "NA"}, {"k": "NAN", "v": null}]);
    reads("k,v\nNA,\"NA\"\nNAN,-1\n", "--null NA --null -1", rows);
}

#[test]
fn a_backslash_escapes_a_quote_only_with_the_flag() {
    let csv = "k,v\n\"say \\\"hi\\\"\",1\n\"a\\\\\",2\n";
    reads(csv, "--escape '\\'", json!([{"k": "say \"hi\"", "v": "1"}, {"k": "a\\", "v": "2"}]));
    let dir = Dir::new();
    dir.write("t.csv", csv);
    for splits in SPLITS {
        refused(&dir, "select", &format!("t.csv {splits}"), "t.csv", Some(2)).says("--escape");
    }
    reads("k,v\n\"C:\\dir\\\",1\n", "", json!([{"k": "C:\\dir\\", "v": "1"}]));
}

#[test]
fn quotes_may_be_plain_text_or_another_character() {
    let dir = Dir::new();
    dir.write("t.tsv", "k\tv\na\t\"open\nb\t2\nc\tshut\"\n");
    let rows = json!([{"k": "a", "v": "\"open"}, {"k": "b", "v": "2"}, {"k": "c", "v": "shut\""}]);
    for splits in SPLITS {
        assert_eq!(select(&dir, &format!("t.tsv --quote none {splits}")), rows);
        refused(&dir, "select", &format!("t.tsv {splits}"), "t.tsv", Some(2)).says("--quote none");
        let one = json!([{"k": "a", "v": "open\nb\t2\nc\tshut"}]);
        assert_eq!(select(&dir, &format!("t.tsv --quote '\"' {splits}")), one);
    }
    let rows = json!([{"k": "a,\nit's", "v": "\"b"}]);
    reads("k,v\n'a,\nit''s',\"b\n", "--quote \"'\"", rows);
    dir.run("select", "t.tsv --quote ';' --delimiter ';'").exits(2).says("must differ");
}

#[test]
fn comments_are_skipped_with_the_flag_and_never_in_silence() {
    let csv = "# made on Monday, by hand\nk,v\na,1\n# it's \"odd, this\n\"b\n#c\",2\n";
    reads(csv, "--comment '#'", json!([{"k": "a", "v": "1"}, {"k": "b\n#c", "v": "2"}]));
    let dir = Dir::new();
    dir.write("t.csv", "# made on Monday, by hand\nk,v\na,1\n");
    for splits in SPLITS {
        dir.run("select", &format!("t.csv {splits}")).says("--comment");
    }
    assert_eq!(select(&dir, "t.csv --param fields=k,v"), json!([{"k": "a", "v": "1"}]));
}

#[test]
fn padding_at_the_end_is_ignored_and_a_declared_delimiter_obeyed() {
    let rows = json!([{"k": "a", "v": "1"}]);
    for csv in ["k,v\r\na,1\r\n\x1a", "k,v\na,1\x1a", "k,v\na,1\n\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"]
    {
        reads(csv, "", rows.clone());
    }
    reads("sep=~\r\nk~v\r\na~1\r\n", "", rows);
}

#[test]
fn every_column_gets_a_name_of_its_own() {
    reads("n,n,v\n1,2,3\n", "", json!([{"n": "1", "n_2": "2", "v": "3"}]));
    reads("n,n,n_2\n1,2,3\n", "", json!([{"n": "1", "n_3": "2", "n_2": "3"}]));
    let rows = json!([{"1": "1", "k": "a", "v": "5"}, {"1": "2", "k": "b", "v": "6"}]);
    reads("\"k\",\"v\"\n\"1\",\"a\",5\n\"2\",\"b\",6\n", "", rows);
    let dir = Dir::new();
    dir.write("t.csv", "k,v\nr1,a,5\nr2,b,6\n");
    refused(&dir, "select", "t.csv", "t.csv", Some(2)).says("row names");
}

#[test]
fn a_column_that_later_files_add_needs_the_flag_only_if_it_is_named() {
    let dir = Dir::new();
    dir.write("in/a.csv", "k\na\n").write("in/b.csv", "K,extra\nb,1\n");
    dir.write("in/c.jsonl", "{\"k\":\"c\",\"more\":true}\n");
    for splits in SPLITS {
        let args = format!("in --param fields=k,extra {splits}");
        refused(&dir, "select", &args, "in/a.csv", Some(1)).says("--union-by-name");
        let rows = json!([
            {"k": "a", "extra": null, "more": null},
            {"k": "b", "extra": "1", "more": null},
            {"k": "c", "extra": null, "more": true},
        ]);
        assert_eq!(select(&dir, &format!("in --union-by-name {splits}")), rows);
        assert_eq!(select(&dir, &format!("in {splits}")), rows);
    }
    let ran = dir.run("groupby", "in --param key=typo --union-by-name").ok();
    ran.says("no row has the field `typo`");
}

#[test]
fn skipping_files_is_advised_only_if_some_would_be_left() {
    let dir = Dir::new();
    dir.write("in/a.csv", "k\na\n").write("in/b.csv", "k\nb\n");
    let ran = dir.run("groupby", "in --param key=v").exits(4).says("no field `v`");
    assert!(!ran.stderr.contains("--max-bad-files") && !ran.stderr.contains("--union-by-name"));
    dir.write("in/c.csv", "v\nc\n");
    dir.run("groupby", "in --param key=v").exits(4).says("--union-by-name");
    dir.write("good.txt", "a\n").write("cut.gz", &gzip("a\n")[..12]);
    dir.run("wc", "good.txt cut.gz").exits(4).says("--max-bad-files");
    assert!(!dir.run("wc", "cut.gz").exits(4).stderr.contains("--max-bad-files"));
}
