//! A script's mistakes are explained in words that its author can act on.

use super::{ready_dir, script};

const ORDERS: &str = "city,amount\nOslo,5\nLima,7\nOslo,1\n";

#[test]
fn each_common_mistake_says_what_to_change() {
    let dir = ready_dir();
    dir.write("in.csv", ORDERS);
    for (code, exit, says) in [
        ("job = mr.table(\n).count(]", 2, ["SyntaxError", "job.py, line 3"]),
        ("import pandas", 2, ["`pandas` holds native code", "mr.table()"]),
        ("import absent", 2, ["no module named `absent`", "--packages DIR"]),
        ("import mr_guest", 2, ["SDK for Rust", "`import mr`"]),
        ("jab = mr.table()", 2, ["job.py defines no `job`", "such as"]),
        ("job = mr.table().group_by('city')", 2, ["Grouped", ".count()"]),
        ("job = mr.table().sum('amout')", 2, ["no field 'amout'", "'city', 'amount'"]),
        ("job = mr.table().map(lambda r: r['town'])", 3, ["in.csv:2", "the table has 'city'"]),
        ("job = mr.rows({'city': str}).sum(lambda r: r['amount'])", 3, ["not declared", "'city'"]),
        ("job = mr.rows({'city': int}).count()", 4, ["'city' is 'Oslo'", "in.csv:2"]),
        ("job = mr.rows().sum('amount')", 3, ["cannot sum '5'", "mr.table()"]),
        ("job = mr.table().write_rows({'city': int})", 3, ["'Oslo'", "the column 'city'"]),
        ("job = [row for row in mr.table()]", 3, ["no records until the job runs", "job.py:2"]),
        ("job = 7 == mr.table().max('amount')", 3, ["only while the job runs", "job.py:2"]),
        ("job = 1 / mr.table().count()", 3, ["only while the job runs", "job.py:2"]),
    ] {
        script(&dir, &format!("import mr\n{code}"), "in.csv")
            .exits(exit)
            .says(says[0])
            .says(says[1]);
    }
}

#[test]
fn a_number_or_a_name_that_the_host_cannot_take_is_refused_in_plain_words() {
    let dir = ready_dir();
    dir.write("in.csv", ORDERS);
    let refused = |job: &str, exit, says| {
        let code = format!("import mr\nfrom decimal import Decimal\nt = mr.table()\njob = {job}");
        let ran = script(&dir, &code, "in.csv").exits(exit).says(says);
        assert!(!ran.stderr.contains("panic"), "{job}: {}", ran.stderr);
    };
    for count in ["-1", "0", "2**32", "10**5000", "1.5", "'2'", "True"] {
        refused(&format!("t.reducers({count}).distinct()"), 2, "number of reducers");
    }
    for (job, says) in [
        ("t.reduce(print, reducers=-1)", "number of reducers"),
        ("t.repeat(lambda it: it.distinct(), 2**32)", "number of rounds"),
        ("t.write_rows({'amount': Decimal('1e-300')})", "decimal places"),
        ("t.write_rows([1])", "field's name"),
        ("t.write_rows('city')", "list of names"),
        ("t.write_rows({None: int})", "column's name"),
        ("t.select(**{'\\ud800': 'city'})", "column's name"),
        ("t.write().named(5)", "output's name"),
        ("mr.output('o', {1: list[int]}) and t", "field's name"),
        ("mr.lines(5)", "input's name"),
        ("mr.table('\\ud800')", "input's name"),
        ("mr.table(fields=[5])", "field's name"),
        ("mr.rows({5: int})", "column's name"),
        ("mr.columns(None)", "input's name"),
        ("mr.open_text(5)", "side file's name"),
    ] {
        refused(job, 2, says);
    }
    for count in ["'n', -1", "'n', 2**63", "'n', 0.5", "5", "'\\ud800'"] {
        refused(&format!("t.map(lambda _: mr.count({count}))"), 3, "counter");
    }

    // Text that is only shown is escaped or cut instead.
    let odd = "import mr\ndef f(row): return 1\nf.__name__ = '\\ud800' * 2000\n\
               def job(mark='\\ud800'): return mr.table().map(f)";
    assert_eq!(script(&dir, odd, "in.csv").ok().text(), "1\n1\n1\n");
}

#[test]
fn only_a_fault_in_some_records_advises_skipping_them() {
    let dir = ready_dir();
    dir.write("in.csv", ORDERS);
    let dividing = |by| format!("import mr\njob = mr.table().sum(lambda row: 1 / ({by}))");
    let in_all = script(&dir, &dividing("0 * row['amount']"), "in.csv").exits(3);
    assert!(!in_all.says("fails too").stderr.contains("--max-bad-records"));
    script(&dir, &dividing("row['amount'] - 7"), "in.csv").exits(3).says("--max-bad-records");
    let repeat = dir.report()["error"]["repeat"].as_str().unwrap().to_owned();
    dir.shell(&repeat).exits(3).says("ZeroDivisionError").says("job.py:2");
}
