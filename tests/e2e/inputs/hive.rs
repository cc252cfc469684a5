//! Folders such as `day=2026-01-31`, and tables whose folders hold more than their rows.

use super::*;

#[test]
fn folders_are_fields() {
    let dir = Dir::new();
    dir.write("t/_day=1/city=S%C3%A3o%20Paulo/x.csv", "v\n1\n2\n");
    dir.write("t/_day=2/city=__HIVE_DEFAULT_PARTITION__/x.csv", "v,city\n3,\n");
    dir.write("t/_day=3/city=a+b%2F100%/x.jsonl", "{\"v\":\"4\"}\n");
    dir.write("t/_day=4/city=/x.csv", "v\n5\n");
    dir.write("t/_temporary/x.csv", "v\n9\n").write("t/_day=1/y.csv._COPYING_", "v\n9\n");
    let row = |v, day, city: Option<&str>| json!({"v": v, "_day": day, "city": city});
    let rows = json!([
        row("1", "1", Some("São Paulo")),
        row("2", "1", Some("São Paulo")),
        row("3", "2", None),
        row("4", "3", Some("a+b/100%")),
        row("5", "4", Some("")),
    ]);
    for splits in ["", "--split-size 3", "--threads 0 --workers 1"] {
        assert_eq!(select(&dir, &format!("t {splits}")), rows);
    }
    let ran = dir.run("groupby", "t --param key=_day").ok();
    assert_eq!(ran.sorted_lines(), ["1\t2", "2\t1", "3\t1", "4\t1"]);
    assert_eq!(select(&dir, "t --type _day=integer")[0]["_day"], 1);
    dir.run("select", "t --type city=date").exits(4).says("its folder gives it that value");
}

#[test]
fn a_folder_above_the_argument_gives_a_field_only_to_an_app_that_names_it() {
    let dir = Dir::new();
    dir.write("run=7/t/day=1/x.csv", "v\na\n");
    assert_eq!(select(&dir, "run=7/t"), json!([{"v": "a", "day": "1"}]));
    assert_eq!(select(&dir, "run=7/t/day=1/x.csv"), json!([{"v": "a"}]));
    assert_eq!(select(&dir, "run=7/t --param fields=run,v"), json!([{"run": "7", "v": "a"}]));
}

#[test]
fn a_file_that_contradicts_its_folder_is_an_error_until_one_is_preferred() {
    let dir = Dir::new();
    dir.write("in.csv", "day,v\n1,a\n,b\n2,c\n").write("same.csv", "day,v\n1,a\n,b\n");
    for (format, line) in [("csv", 4), ("jsonl", 3), ("parquet", 3)] {
        let convert = |from: &str| {
            dir.run("select", &format!("{from} --type day=integer --output-format {format}"))
                .ok()
                .stdout
        };
        let file = format!("{format}/day=1/x.{format}");
        dir.write(&file, convert("same.csv"));
        assert_eq!(select(&dir, format), json!([{"day": "1", "v": "a"}, {"day": "1", "v": "b"}]));
        dir.write(&file, convert("in.csv"));
        for flags in ["", "--split-size 7", "--max-bad-records 9", "--param fields=v --where day=1"]
        {
            let ran = refused(&dir, "select", &format!("{format} {flags}"), &file, Some(line));
            ran.says("--prefer file or --prefer folder");
        }
        let values = |flags: &str| {
            let ran = dir.run("select", &format!("{format} --param fields=v {flags}")).ok();
            String::from_iter(ran.text().lines().skip(1))
        };
        assert_eq!(values(""), "abc");
        assert_eq!(values("--prefer folder --where day=1"), "abc");
        assert_eq!(values("--prefer folder --where day=2"), "");
        assert_eq!(values("--prefer file --where day=2"), "c");
    }
    for table in ["csv", "parquet"] {
        dir.run("select", &format!("{table} --where day=2"))
            .exits(4)
            .says("differs from its folder");
    }
    assert_eq!(select(&dir, "parquet --prefer file")[2], json!({"day": 2, "v": "c"}));
    dir.write("null/day=__HIVE_DEFAULT_PARTITION__/x.csv", "day\n1\n");
    dir.write("zeros/day=1/x.csv", "day\n001\n");
    for table in ["null", "zeros"] {
        dir.run("select", table).exits(4).says("differs from its folder");
    }
}

#[test]
fn two_folders_that_differ_on_one_field_are_an_error_until_one_is_meant() {
    let dir = Dir::new();
    dir.write("t/day=1/day=2/x.csv", "v\na\n");
    refused(&dir, "select", "t", "t/day=1/day=2/x.csv", None).says("two folders");
    assert_eq!(select(&dir, "t --prefer folder"), json!([{"v": "a", "day": "1"}]));
    assert_eq!(select(&dir, "t/day=1/day=2"), json!([{"v": "a", "day": "2"}]));
}

#[test]
fn an_exact_name_wins_over_a_folder_of_a_like_one() {
    let dir = Dir::new();
    dir.write("t/_day=1/x.csv", "day,v\n2,a\n").write("u/_day=1/day=2/x.csv", "v\na\n");
    for table in ["t", "u"] {
        let rows = json!([{"day": "2", "v": "a", "_day": "1"}]);
        assert_eq!(select(&dir, &format!("{table} --where 'day = 2 and _day = 1'")), rows);
    }
    dir.write("w/Day=1/x.csv", "v\na\n").write("w/Day=2/x.csv", "v\nb\n");
    assert_eq!(select(&dir, "w --where 'day = 2'"), json!([{"v": "b", "Day": "2"}]));
}

#[test]
fn braces_match_each_alternative() {
    let dir = Dir::new();
    for day in ["01", "02", "03"] {
        dir.write(&format!("t/day={day}/x.csv"), "v\na\n");
    }
    let rows = json!([{"v": "a", "day": "01"}, {"v": "a", "day": "02"}]);
    for pattern in ["t/day={01,02}", "t/day=0{1,2,9}/*.csv", "./t/day={01,{02,01}}"] {
        for splits in SPLITS {
            assert_eq!(select(&dir, &format!("{pattern} {splits}")), rows, "{pattern}");
        }
    }
    dir.run("select", "t/day={08,09}").exits(4).says("no file matches");
    dir.write("{a,b}.csv", "v\nb\n");
    assert_eq!(select(&dir, "{a,b}.csv"), json!([{"v": "b"}]));
}

#[test]
fn iceberg_and_hudi_tables_are_refused_by_name() {
    let dir = Dir::new();
    dir.write("ice/data/a.csv", "k\na\n").write("ice/metadata/00001-ab.metadata.json", "{}");
    dir.write("stream/day=1/a.csv", "k\na\n").write("stream/_spark_metadata/0", "v1");
    dir.write("hudi/day=1/a.csv", "k\na\n").write("hudi/.hoodie/hoodie.properties", "");
    for app in ["select", "wc"] {
        refused(&dir, app, "ice", "ice", None).says("Iceberg");
        refused(&dir, app, "hudi", "hudi", None).says("Hudi");
        refused(&dir, app, "ice/data", "ice", None).says("Iceberg");
        refused(&dir, app, "hudi/day=1", "hudi", None).says("Hudi");
        refused(&dir, app, "hudi/*/*.csv", "hudi", None).says("Hudi");
        for input in ["stream", "stream/day=1"] {
            refused(&dir, app, input, "stream", None).says("Spark streaming");
        }
    }
}

#[test]
fn where_on_lines_goes_by_the_folders() {
    let dir = Dir::new();
    dir.write("logs/day=1/a.log", "one\n").write("logs/day=2/a.log.gz", gzip("two\n"));
    assert_eq!(cat(&dir, "logs --where 'day > 1'").ok().text(), "two\n");
    assert_eq!(cat(&dir, "logs --where 'day > 2'").ok().text(), "");
    cat(&dir, "logs --where 'level = 1'").exits(2).says("the app reads lines");
}

#[test]
#[cfg(target_os = "linux")]
fn a_week_of_a_year_lists_and_opens_only_that_week() {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    let dir = Dir::new();
    let events = inotify::init(CreateFlags::NONBLOCK).unwrap();
    let mut days = std::collections::HashMap::new();
    for day in 1..=365 {
        dir.write(&format!("t/day={day}/x.csv"), "k\na\n");
        let watch =
            inotify::add_watch(&events, dir.path(&format!("t/day={day}")), WatchFlags::OPEN);
        days.insert(watch.unwrap(), day);
    }
    let ran = dir.run("groupby", "t --param key=k --where 'day between 97 and 103'").ok();
    assert_eq!(ran.text(), "a\t7\n");

    let (mut listed, mut opened) = (Vec::new(), Vec::new());
    let mut buffer = [std::mem::MaybeUninit::uninit(); 4_096];
    let mut events = inotify::Reader::new(events, &mut buffer);
    while let Ok(event) = events.next() {
        if event.file_name().is_some() { &mut opened } else { &mut listed }.push(days[&event.wd()]);
    }
    for mut days in [listed, opened] {
        days.sort_unstable();
        assert_eq!(days, Vec::from_iter(97..=103));
    }
}
