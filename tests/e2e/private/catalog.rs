//! A catalog's keys, and what is said of a bad one.

use super::{CATALOG, lake, records, spy};
use crate::support::{Dir, Process, run, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use std::process::Stdio;

#[test]
fn a_bad_catalog_is_refused_with_its_line_before_any_record() {
    let dir = Dir::new();
    dir.write("in.csv", "id,email\n1,SECRET\n").write("in.jsonl", "{\"id\":1,\"u\":{\"a\":2}}\n");
    for (rest, line, reason) in [
        ("path = 'in.csv'\nhied = ['email']", 3, "did you mean `hide`?"),
        ("path = 'in.csv'\nhide = [\n 'email',\n 'emial',\n]", 5, "names `emial`, but has no such"),
        ("path = 'in.jsonl'\nhide = ['u.b']", 3, "names `u.b`"),
        ("path = 'in.jsonl'\nfields = ['di']", 3, "names `di`"),
        ("path = 'in.jsonl'\nwhere = 'gone is null'", 3, "names `gone`"),
        ("path = 'in.csv'\n\nwhere = \"id = = 1\"", 4, "where"),
        ("path = 'in.jsonl'\nwhere = 'ID is null'", 3, "names `ID`"),
        ("path = 'in.csv'\nwhere = 'e_mail is null'\nunion-by-name = true", 3, "names `e_mail`"),
        ("path = 'in.csv'\nwhere = { id = {} }", 3, "`where` takes text, numbers"),
        ("path = 'in.csv'\nhide = [1]", 3, "`hide` takes text"),
        ("path = 'in.csv'\ntype = { id = 'int' }", 3, "is not a kind"),
        ("path = 'in.csv'\ndelimiter = ';;'", 3, "one ASCII character"),
        ("path = 'in.csv'\nhide = 'a'\nhide = 'b'", 4, "not valid TOML"),
        ("path = 'in.csv'\nfields = []", 1, "lists no `fields`"),
        ("hide = 'email'", 1, "has no `path`"),
    ] {
        dir.write("catalog.toml", format!("[t]\n{rest}\n"));
        let ran = spy(&dir, "t", "").exits(2).says(reason).says(&format!("catalog.toml:{line}"));
        assert!(!ran.stderr.contains("record"), "{rest}");
    }
}

#[test]
fn each_reading_flag_is_a_key() {
    let dir = Dir::new();
    let help = run(&mut dir.mr("describe --help")).ok();
    let flags = help.text().split_once("Input:").unwrap().1.lines();
    let flags: Vec<_> =
        flags.filter_map(|it| it.trim().strip_prefix("--")?.split(' ').next()).collect();
    assert!(flags.contains(&"delimiter"));
    for flag in flags {
        dir.write("catalog.toml", format!("[t]\n{flag} = 1.5"));
        run(&mut dir.mr("describe --catalog catalog.toml")).says(&format!("`{flag}` takes"));
    }
    dir.write("odd [dir]/in.txt", b"title\n# note\n007;'caf\xe9\\''\n8;NA\n9;z\n");
    let keys = r##"
        path = "*.txt"
        format = "csv"
        delimiter = ";"
        quote = "'"
        escape = "\\"
        comment = "#"
        null = "NA"
        no_header = true
        skip-rows = 1
        encoding = "latin1"
        type = { 1 = "integer" }
        first = 2"##;
    dir.write("odd [dir]/catalog.toml", format!("\u{feff}[t]{keys}").replace('\n', "\r\n"));
    let ran = dir.run("spy", "--catalog 'odd [dir]/catalog.toml' --param input=t").ok();
    assert_eq!(records(&ran), ["7|café'", "8|"]);
    assert!(ran.text().starts_with("source\tt/in.txt "));
}

#[test]
fn the_values_of_a_where_table_are_data() {
    let dir = Dir::new();
    dir.write(
        "in.csv",
        "n,tenant,day\n1,a' or 'a' = 'a,2026-01-01\n2,a,2026-01-02\n10,07,\n4,7,\n",
    );
    for (filter, wanted) in [
        ("{ tenant = \"a' or 'a' = 'a\" }", "1"),
        ("{ tenant = ['7', 'a'] }", "2 4"),
        ("{ tenant = [] }", ""),
        ("{ n = [10, 2, 1], day = 2026-01-02 }", "2"),
        ("[{ n = [1.0, 2, 4, 10] }, 'n < 5']", "2 4"),
    ] {
        dir.write("catalog.toml", format!("[t]\npath = 'in.csv'\nwhere = {filter}"));
        assert_eq!(records(&spy(&dir, "t", "--param fields=n").ok()).join(" "), wanted);
    }
}

#[test]
fn a_hidden_field_that_only_late_rows_or_other_tenants_have_is_no_typo() {
    let dir = Dir::new();
    dir.write("in/tenant=a/1.jsonl", "{\"id\":1}\n");
    let late = "{\"id\":2}\n".repeat(500) + "{\"id\":3,\"cards\":[{\"pin\":\"SECRET\"}]}\n";
    dir.write("in/tenant=b/1.jsonl", late);
    for (tenant, last) in [("a", "1|"), ("b", "3|[{}]")] {
        let keys = format!("where = {{ tenant = '{tenant}' }}\nhide = 'cards.pin'");
        dir.write("catalog.toml", format!("[t]\npath = 'in'\n{keys}"));
        assert_eq!(records(&spy(&dir, "t", "--param fields=id,cards").ok()).last(), Some(&last));
    }
}

#[test]
fn only_the_data_sets_that_an_app_reads_are_opened() {
    let dir = Dir::new();
    dir.write("log.txt", "a\n")
        .write("catalog.toml", "[log]\npath = 'log.txt'\n[gone]\npath = 'no'");
    assert_eq!(records(&spy(&dir, "log", "--param source=lines").ok()), ["a"]);
    spy(&dir, "gone", "").exits(4).says("data set `gone`").says("catalog.toml:4");
    spy(&dir, "logs", "").exits(2).says("no data set `logs`").says("`gone`, `log`");
}

#[test]
fn a_data_set_can_stand_for_any_input_beside_plain_files() {
    let dir = lake();
    let ran = dir.run("select", "--catalog catalog.toml --param fields=id,user.name parquet").ok();
    assert_eq!(ran.text(), "id,user.name\n2,Ann\n4,Bo\n");
    dir.write("sizes.tsv", "2;small\n3;large\n");
    let flags = "--input left=csv --input right=sizes.tsv --no-header --delimiter ';'";
    let ran = dir.run(
        "join",
        &format!("--catalog catalog.toml {flags} --param left-key=id --param right-key=1"),
    );
    assert_eq!(
        ran.ok().text().lines().skip(1).collect::<Vec<_>>(),
        [r#"2,10,"{""name"":""Ann""}",2,small"#]
    );
}

#[test]
fn a_job_does_not_resume_under_another_policy() {
    let dir = lake();
    let flags = "--catalog catalog.toml --param input=folders --param fault=stall --split-size 200";
    let mut job = dir.job("spy", &format!("{flags} -o out --app-timeout 5m"));
    let mut job = Process::spawn(job.stderr(Stdio::null()));
    wait_for("the journal", || dir.path("out.work/journal.redb").exists().then_some(()));
    kill_process(Pid::from_child(&job.0), Signal::TERM).unwrap();
    assert_eq!(job.wait(), Some(130));
    dir.write("catalog.toml", CATALOG.replace("tenant = 'acme'", "tenant = 'acme' and id > 2"));
    let flags = format!("{flags} -o out --app-timeout 50ms --resume");
    dir.run("spy", &flags).exits(2).says("the catalog has changed");
}

#[test]
fn an_error_for_the_author_names_no_path_and_no_flag_and_leaves_no_record() {
    let dir = lake();
    let here = dir.path("").display().to_string();
    for (flags, said) in [
        ("--param fault=panic", "panicked"),
        ("--param fault=memory --app-memory 32MiB", "hold fewer records"),
        ("--param fault=loop --app-timeout 50ms", "a loop that never ends"),
        ("--param fault=loop --job-timeout 1s", "1s"),
        ("--param fault=flood --job-output 1MiB", "emitted more than"),
        (&format!("{here}gone.csv"), "gone.csv: cannot read"),
    ] {
        spy(&dir, "csv", &format!("--for-author {flags}")).says(said);
        let error = dir.report()["error"].to_string();
        assert!(!error.contains("--") && !error.contains(&here), "{error}");
        assert_eq!(dir.list("work"), [""; 0]);
    }
}
