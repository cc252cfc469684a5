//! `groupby`, `select` and `join`.

use crate::support::{Dir, run, shared};

const SUM: &str = "t.csv --param key=k --param sum=v";

#[test]
fn groupby_counts_rows_or_sums_exactly_at_the_largest_scale() {
    let dir = Dir::new();
    dir.write("t.csv", "k,v\na,0.1\na,0.20\na,\nb,9007199254740993\nb, 1 \n,-2\nc,\n");
    let counts = dir.run("groupby", "t.csv --param key=k").ok();
    assert_eq!(counts.sorted_lines(), ["\t1", "a\t3", "b\t2", "c\t1"]);
    let sums = dir.run("groupby", SUM).ok();
    assert_eq!(sums.sorted_lines(), ["\t-2", "a\t0.30", "b\t9007199254740994", "c\t0"]);
    let json = dir.run("groupby", &format!("{SUM} --output-format jsonl")).ok();
    assert!(json.sorted_lines().contains(&r#"{"key":"a","value":0.30}"#), "{}", json.text());
}

#[test]
fn a_cell_that_is_not_plainly_a_number_is_a_bad_record() {
    let dir = Dir::new();
    for (cell, helps) in [("1,5", true), ("1.234,50", true), ("1,234", true), ("n/a", false)] {
        dir.write("t.csv", format!("k;v\na;1\na;{cell}\na;2\n"));
        let ran = dir.run("groupby", SUM).exits(4).says("t.csv:3").says(cell);
        assert_eq!(ran.stderr.contains("--param decimal=,"), helps, "{}", ran.stderr);
        assert_eq!(dir.run("groupby", &format!("{SUM} --max-bad-records 1")).ok().text(), "a\t3\n");
    }
}

#[test]
fn the_decimal_parameter_names_the_mark() {
    let dir = Dir::new();
    dir.write("t.csv", "k;v\na;1,5\na;1.234,50\n");
    assert_eq!(dir.run("groupby", &format!("{SUM} --param decimal=,")).ok().text(), "a\t1236.00\n");
    dir.run("groupby", &format!("{SUM} --param decimal=x")).exits(2).says("`.` or `,`");
    dir.write("t.csv", "k;v\na;1.5\n");
    dir.run("groupby", &format!("{SUM} --param decimal=,")).exits(4).says("--param decimal=.");
}

#[test]
fn select_writes_the_named_fields_in_the_order_given() {
    let dir = Dir::new();
    dir.write("t.csv", "a,Big B,c\n1,2,3\n").write("empty.csv", "");
    assert_eq!(dir.run("select", "t.csv --param 'fields=c, big b'").ok().text(), "c,Big B\n3,2\n");
    assert_eq!(dir.run("select", "empty.csv").ok().text(), "");
}

#[test]
fn join_pairs_every_match_renames_clashes_and_never_matches_nulls() {
    let dir = Dir::new();
    dir.write("l.csv", "id,v,v_right\n1,a,x\n1,b,x\n2,c,x\n,d,x\n").write("empty.csv", "");
    dir.write(
        "r.jsonl",
        "{\"v\":\"p\",\"ref\":1}\n{\"v\":\"q\",\"ref\":1}\n{\"v\":\"r\"}\n{\"ref\":3}\n",
    );
    let flags = "--input left=l.csv --param left-key=ID --param right-key=ref";
    let ran = dir.run("join", &format!("{flags} --input right=r.jsonl")).ok();
    assert_eq!(
        ran.text(),
        "id,v,v_right,v_right_right,ref\n1,a,x,p,1\n1,a,x,q,1\n1,b,x,p,1\n1,b,x,q,1\n"
    );
    let ran = dir.run("join", &format!("{flags} --input right=empty.csv")).ok();
    assert_eq!(ran.text(), "id,v,v_right,ref\n");
}

/// Checks that `out` holds the rows of `query`, as text and in any order, and gives their number.
#[track_caller]
fn same_as_duckdb(dir: &Dir, query: &str) -> usize {
    let program = "import duckdb, sys
def rows(query):
    return sorted(duckdb.sql(f'select coalesce(columns(*)::varchar, \\'\\') from ({query})').fetchall())
ours = rows(\"from read_csv('out/part-*', all_varchar = true, header = true)\")
assert ours == rows(sys.argv[1])
print(len(ours), end='')";
    run(dir.command("python3").args(["-c", program, query])).ok().text().parse().unwrap()
}

const CSV: &str =
    "-o out --overwrite --output-format csv --exact-csv --split-size 64KiB --reducers 3";

#[test]
#[ignore = "needs DuckDB and the shared data"]
fn groupby_agrees_with_duckdb_on_bird_strikes() {
    let (dir, file) = (Dir::new(), shared("vega/birdstrikes.csv").display().to_string());
    for (sum, total) in [
        ("", "count(*)"),
        ("Cost Total $", r#"sum("Cost Total $")"#),
        ("Speed IAS in knots", r#"sum("Speed IAS in knots")"#),
    ] {
        dir.run(
            "groupby",
            &format!("'{file}' --param 'key=Origin State' --param 'sum={sum}' {CSV}"),
        )
        .ok();
        assert!(
            same_as_duckdb(
                &dir,
                &format!(r#"select "Origin State", {total} from '{file}' group by 1"#)
            ) > 20
        );
    }
}

#[test]
#[ignore = "needs DuckDB and the shared data"]
fn join_agrees_with_duckdb_on_flights_and_airports() {
    let [left, right] =
        ["flights-airport", "airports"].map(|name| shared(&format!("vega/{name}.csv")));
    let (dir, left, right) = (Dir::new(), left.display(), right.display());
    let keys = "--param left-key=origin --param right-key=iata";
    dir.run("join", &format!("--input 'left={left}' --input 'right={right}' {keys} {CSV}")).ok();
    let read = |file| format!("read_csv('{file}', all_varchar = true)");
    let query = format!("from {} join {} on origin = iata", read(left), read(right));
    assert_eq!(same_as_duckdb(&dir, &query), 5_366);
}

#[test]
fn the_decimal_mark_leaves_typed_numbers_alone() {
    let dir = Dir::new();
    dir.write("t.csv", "k;v\na;1.000,5\na; \n").write("u.jsonl", "{\"k\":\"a\",\"v\":1.125}\n");
    let ran = dir.run("groupby", &format!("{SUM} u.jsonl --param decimal=,")).ok();
    assert_eq!(ran.text(), "a\t1001.625\n");
    dir.write("u.jsonl", r#"{"k":"a","v":"\u22121\u00a0000,25"}"#);
    let ran = dir.run("groupby", &format!("{SUM} u.jsonl --param decimal=,")).ok();
    assert_eq!(ran.text(), "a\t0.25\n");
}

#[test]
fn join_matches_keys_of_mixed_types_as_text() {
    let dir = Dir::new();
    dir.write("l.jsonl", "{\"id\":\"A1\"}\n{\"id\":2}\n").write("r.csv", "k,y\nA1,p\n2,q\n");
    let flags = "--input left=l.jsonl --input right=r.csv --param left-key=id --param right-key=k";
    assert_eq!(dir.run("join", flags).ok().sorted_lines(), ["2,2,q", "A1,A1,p", "id,k,y"]);
}

#[test]
fn a_join_with_one_small_side_gives_the_same_rows_without_a_shuffle() {
    let dir = Dir::new();
    let key = |row: usize| ["1", "2.0", "\"a\"", "null", "7"][row % 5];
    let rows = (0..30_000).map(|row| format!("{{\"k\":{},\"x\":\"{row:040}\"}}\n", key(row)));
    let small = r#"{"k":1.0,"y":1} {"k":2,"y":2} {"k":1,"y":3} {"k":"a","y":4} {"k":null,"y":5}"#;
    // It is small as it is stored, but not once it is unpacked.
    let packed = small.to_owned() + &format!("{{\"k\":0,\"y\":{}}}", "1".repeat(99)).repeat(11_000);
    dir.write("large.jsonl", String::from_iter(rows)).write("small.jsonl", small);
    dir.write("packed.jsonl.zst", zstd::encode_all(packed.as_bytes(), 1).unwrap());
    for (one, other) in [("left", "right"), ("right", "left")] {
        let join = |file: &str| {
            let inputs = format!("--input {one}=large.jsonl --input {other}={file}");
            let keys = "--param left-key=k --param right-key=k --split-size 500KB";
            let ran = dir.run("join", &format!("{inputs} {keys}")).ok();
            (ran, dir.report()["phases"][1]["phase"].clone())
        };
        let ((held, second), (shuffled, otherwise)) =
            (join("small.jsonl"), join("packed.jsonl.zst"));
        assert_eq!([second, otherwise], ["map", "reduce"]);
        assert_eq!(held.text().lines().count(), 1 + 6_000 * 4);
        assert!(held.sorted_lines() == shuffled.sorted_lines());
        assert_eq!(join("small.jsonl --reducers 1").1, "reduce");
    }
}

#[test]
fn a_name_that_comes_twice_gets_a_number() {
    let dir = Dir::new();
    dir.write("t.csv", "k,x,x\n1,2,3\n");
    assert_eq!(dir.run("select", "t.csv").ok().text(), "k,x,x_2\n1,2,3\n");
    let sides = "--input left=t.csv --input right=t.csv --param left-key=k --param right-key=k";
    assert!(dir.run("join", sides).ok().text().ends_with("x_2_right\n1,2,3,1,2,3\n"));
    dir.run("select", "t.csv --param fields=k,k").exits(2).says("twice");
}

#[test]
fn fields_that_only_later_files_have_are_not_dropped_in_silence() {
    let dir = Dir::new();
    dir.write("a.csv", "a,b\n1,2\n").write("b.csv", "a,b,c\n3,4,5\n");
    dir.write("c.jsonl", "{\"a\":6,\"z\":7}\n");
    assert_eq!(dir.run("select", "a.csv b.csv").ok().text(), "a,b,c\n1,2,\n3,4,5\n");
    assert_eq!(dir.run("select", "a.csv c.jsonl").ok().text(), "a,b,z\n1,2,\n6,,7\n");
    assert!(!dir.run("select", "a.csv b.csv --param fields=a").ok().stderr.contains("again"));
}

#[test]
fn one_column_of_csv_reads_back_as_it_was_written() {
    let dir = Dir::new();
    let rows = "{\"tags\":\"a;b\"}\n{\"tags\":\"c;d\"}\n{\"tags\":\" \"}\n{\"tags\":\"e;f\"}\n";
    dir.write("t.jsonl", rows).run("select", "t.jsonl -o out").ok();
    assert_eq!(dir.run("select", "out --output-format jsonl").ok().text(), rows);
    std::fs::remove_file(dir.path("out/_SUCCESS")).unwrap();
    dir.run("select", "out").exits(4).says("no _SUCCESS");
}
