//! Compiled functions give what interpreted ones do, and meet the same limits.

use super::{ready_dir, script, unittest};
use crate::support::{Dir, Ran};
use serde_json::json;

/// `in_compiled_code()` is interpreted, and a compiled caller has no frame for it to see.
const HEAD: &str = "import mr, sys\n\
                    def in_compiled_code(name='f'): return sys._getframe(1).f_code.co_name != name\n";

pub fn with_numbers() -> Dir {
    let dir = ready_dir();
    dir.write("in.txt", "3\n0\n2\n").write("one.txt", "1\n");
    dir
}

pub fn job(dir: &Dir, source: &str, args: &str) -> Ran {
    script(dir, &format!("{HEAD}{source}\n"), args)
}

/// Runs `f(n)`, which is compiled and has this `body`, on the number 1.
pub fn call(body: &str, helpers: &str, flags: &str) -> Ran {
    let source = format!(
        "{helpers}\ndef f(n):\n assert in_compiled_code()\n {body}\n\
         job = mr.lines().map(int).map(f).map(repr).write()"
    );
    job(&with_numbers(), &source, &format!("one.txt --compile {flags}"))
}

#[test]
fn random_functions_do_the_same_compiled_and_interpreted() {
    unittest(&ready_dir(), &["test_compiled"]);
}

#[test]
fn a_generator_that_is_left_early_cleans_up_at_once() {
    let source = "
from decimal import Decimal, localcontext
def thirds():
    with localcontext(prec=2):
        yield from [Decimal(1) / 3, Decimal(2) / 3]
def f(line):
    for third in thirds(): break
    return f'{third} {Decimal(1) / 8}'
job = mr.lines().map(f).write()";
    assert_eq!(job(&with_numbers(), source, "one.txt --compile").ok().text(), "0.33 0.125\n");
}

#[test]
fn the_least_integer_of_128_bits_is_not_taken_for_a_small_one() {
    let body = "least = Decimal(-n << 127)\n \
                return float(least), str(sorted([Decimal('0.5'), least])[0] == least)";
    let ran = call(body, "from decimal import Decimal", "");
    assert_eq!(ran.ok().text(), "(-1.7014118346046923e+38, 'True')\n");
}

#[test]
fn a_week_of_the_calendar_is_found_among_equal_keys() {
    let source = "from datetime import date\n\
                  job = mr.lines().map(lambda _: {(2020, 53, 7): 'x'}[date(2021, 1, 3).isocalendar()])";
    for flag in ["--compile", "--no-compile"] {
        assert_eq!(job(&with_numbers(), source, &format!("one.txt {flag}")).ok().text(), "x\n");
    }
}

const DIVIDES: &str = "
def share(n):
    return 6 // n
def f(line):
    mr.count('seen')
    return sum(share(it) for it in [int(line)])
job = mr.lines().map(f).write_json()";

#[test]
fn a_failure_has_the_same_report_and_blames_the_same_line() {
    let dir = with_numbers();
    let [compiled, interpreted] = ["--compile", "--no-compile"].map(|flag| {
        let ran = job(&dir, DIVIDES, &format!("in.txt {flag}")).exits(3);
        ran.says("in.txt:2").says("ZeroDivisionError").says("job.py:5");
        dir.report()["error"].clone()
    });
    assert_eq!(compiled, interpreted);
}

#[test]
fn a_bad_record_is_skipped_and_the_others_are_counted_once() {
    let dir = with_numbers();
    for flag in ["--compile", "--no-compile"] {
        let ran = job(&dir, DIVIDES, &format!("in.txt --max-bad-records 1 {flag}")).ok();
        assert_eq!(ran.text(), "2\n3\n");
        assert_eq!(dir.report()["counters"], json!({"seen": 2}), "{flag}");
    }
}

#[test]
fn a_task_that_starts_again_with_its_module_prints_and_counts_once() {
    let dir = with_numbers();
    let source = "
print('at the top')
def f(line):
    print('saw', line)
    mr.count('seen')
    return line
job = mr.lines().map(f).write()";
    let [compiled, interpreted] = ["--compile", "--no-compile"].map(|flag| {
        let ran = job(&dir, source, &format!("in.txt {flag}")).ok();
        assert_eq!(dir.report()["counters"], json!({"seen": 3}));
        ["saw 0", "at the top"].map(|text| ran.stderr.matches(text).count())
    });
    assert_eq!((compiled[0], compiled), (1, interpreted));
}

#[test]
fn an_endless_loop_times_out() {
    call("while n: n ^= 2", "", "--app-timeout 2s").exits(3).says("--app-timeout");
}

#[test]
fn endless_allocation_meets_the_limit_on_memory() {
    let body = "kept = []\n while n: kept.append([str(len(kept))] * 100)";
    call(body, "", "--app-memory 64MiB").exits(3).says("--app-memory");
}

const TELLS: &str = "def f(n) -> str: return f'{n} {in_compiled_code()}'";

#[test]
fn a_dict_that_holds_itself_is_spread_into_one_that_has_moved() {
    let body = "node = {'a': n}\n node['kids'], node['z'] = [{'parent': node}], n\n \
                return len({frozenset(): 0, **node})";
    assert_eq!(call(body, "", "").ok().text(), "4\n");
}

#[test]
fn a_worker_compiles_as_the_job_says() {
    let dir = with_numbers();
    let source = format!("{TELLS}\njob = mr.lines().map(f).write()");
    for (flag, told) in
        [("--compile", "1 True\n"), ("--no-compile", "1 False\n"), ("", "1 False\n")]
    {
        let ran = job(&dir, &source, &format!("one.txt --threads 0 --workers 1 {flag}"));
        assert_eq!(ran.ok().text(), told, "{flag}");
    }
}

#[test]
fn a_pipe_runs_compiled_functions() {
    let dir = with_numbers();
    dir.write("job.py", format!("{HEAD}{TELLS}\njob = mr.lines().map(f).write()"));
    assert_eq!(dir.shell("mr pipe map --app job.py < one.txt").ok().text(), "1 True\n");
}

#[test]
fn a_builtin_method_under_another_name_is_not_the_one_that_overrides_it() {
    let helpers = "
class Loud(dict):
    plain = dict.get
    def get(self, key): return 'loud'";
    assert_eq!(call("return Loud(a=n).plain('a')", helpers, "").ok().text(), "1\n");
}

#[test]
fn a_bound_builtin_method_that_is_given_to_a_verb_is_called_on_its_receiver() {
    let dir = with_numbers();
    dir.write("many.txt", "a1 b22\nnone\n".repeat(500));
    let source = "import re\nDIGITS, NAMES = re.compile('[0-9]+'), {'1': 'one', '22': 'two'}\n\
                  job = mr.lines().filter(DIGITS.search).map(DIGITS.findall).map(NAMES.get)";
    assert_eq!(job(&dir, source, "many.txt --compile").ok().text(), "one\ntwo\n".repeat(500));
}

#[test]
fn the_functions_of_sql_are_compiled() {
    let dir = ready_dir();
    dir.write("t.csv", "n\n1\n");
    let source = format!("{TELLS}\njob = mr.sql('select f(n) as told from t', t=mr.table(), f=f)");
    assert_eq!(job(&dir, &source, "t.csv --compile").ok().text(), "told\n1 True\n");
    assert_eq!(job(&dir, &source, "t.csv --no-compile").ok().text(), "told\n1 False\n");
}

#[test]
fn explain_and_the_report_name_the_line_that_prevents_compiling() {
    let dir = with_numbers();
    let source = "def f(line):\n    return eval(line)\n\
                  job = mr.lines().map(f).map(lambda n: hex(n)).write()";
    let reason = "job.py:4: it uses `eval`";
    job(&dir, source, "in.txt --compile").ok();
    let report = dir.report();
    let all = report["operations"].as_array().unwrap().iter().filter(|it| it["name"] == "map");
    let told: Vec<_> = all.map(|it| json!([it["compiled"], it["reason"]])).collect();
    assert_eq!(told, [json!([false, reason]), json!([true, null])]);
    let explained = dir.shell("mr explain job.py in.txt").ok();
    assert!(explained.text().contains(reason), "{}", explained.text());
}

#[test]
fn a_generator_that_is_stepped_by_hand_passes_on_what_it_is_sent_and_returns() {
    let helpers = "
def adds(total):
    try:
        while True: total += (yield total) or 0
    except KeyError:
        yield 'caught'
def outer(total): yield from adds(total)
def ends(n):
    yield
    return n or None
def result(steps):
    try: next(steps), next(steps)
    except StopIteration as stop: return stop.value";
    let body =
        "it = outer(n)\n return next(it), it.send(10), it.throw(KeyError()), result(ends(n))";
    assert_eq!(call(body, helpers, "").ok().text(), "(1, 11, 'caught', 1)\n");
}

#[test]
fn a_module_that_breaks_a_rule_is_refused_and_the_app_goes_on() {
    let source = "
from wit_world.imports import modules
def offer():
    try:
        modules.use_module(WASM)
    except Exception as refusal:
        return refusal.value
early = offer()
job = mr.lines().map(lambda _: f'{early}; {offer()}').write()";
    let dir = with_numbers();
    for (wasm, says) in [
        (r"b'\0asm\1\0\0\0\1'", "unexpected end"),
        (r"b'\0asm\1\0\0\0\5\3\1\0\1'", "it has a memory"),
    ] {
        let ran = job(&dir, &source.replace("WASM", wasm), "one.txt --compile").ok();
        let text = ran.text();
        assert!(text.contains(says) && text.contains("; the call has gone too far"), "{text}");
    }
}

/// Copying `PRICES` makes the runtime's name `__hash__`, which a later record needs again.
#[test]
fn a_constant_that_is_made_for_another_outlasts_its_record() {
    let source = "
import enum
Size = enum.Enum('Size', 'SMALL LARGE')
PRICES = {Size.SMALL: 3, Size.LARGE: 5}
class Box: pass
BOXES = [Box(), Box()]
def f(n):
    if n == 3:
        return PRICES.get(n, 1)
    text = ''.join(['zzzzzzz' + it for it in 'z' * 1000])
    return text.count('z') + (BOXES[0] == BOXES[n // 2]) + PRICES[Size(n // 2 + 1)]
job = mr.lines().map(int).map(f).write_json()";
    assert_eq!(job(&with_numbers(), source, "in.txt --compile").ok().text(), "1\n8004\n8005\n");
}

#[test]
fn decimals_follow_their_context_into_and_out_of_generators() {
    let helpers = "
from decimal import Decimal, localcontext
class Shares:
    def __iter__(self):
        with localcontext(prec=2): yield Decimal(1) / 3
def eighths(one):
    while True: yield one / 8
def rough(steps):
    locals(), next(steps)
    with localcontext(prec=1): return next(steps)
def work(one):
    for share in Shares(): share * share
    steps = eighths(one)
    return f'{next(steps)} {rough(steps)}'";
    assert_eq!(call("return work(Decimal(n))", helpers, "").ok().text(), "'0.125 0.1'\n");
}

#[test]
fn decimals_follow_each_change_to_their_context() {
    let helpers = "
from decimal import ROUND_HALF_UP, Decimal, Inexact, localcontext
def work(half, one):
    with localcontext() as context:
        traps, results = context.traps, [half.quantize(one)]
        context.rounding = ROUND_HALF_UP
        results.append(half.quantize(one))
        context.prec = 2
        results.append(half * half)
        traps[Inexact] = True
        try: results.append(half * half)
        except Inexact: pass
    return ' '.join(map(str, results))";
    let ran = call("return work(Decimal('2.5'), Decimal(n))", helpers, "");
    assert_eq!(ran.ok().text(), "'2 3 6.3'\n");
}

#[test]
fn decimals_follow_a_context_that_a_test_of_truth_changes() {
    let helpers = "
from decimal import Decimal, getcontext
class Rough:
    def __bool__(self):
        locals(), setattr(getcontext(), 'prec', 2)
        return True
def work(one, rough): return one / 8, rough and one / 8";
    let ran = call("return [*map(str, work(Decimal(n), Rough()))]", helpers, "");
    assert_eq!(ran.ok().text(), "'0.125'\n'0.12'\n");
}

#[test]
fn a_dict_takes_each_pair_before_it_asks_for_the_next() {
    call("return dict(([it], 1 // it) for it in [n, 0])", "", "").exits(3).says("unhashable");
    call("return dict(it for it in [(n, 2), (3,), (4, 5)])", "", "").exits(3).says("element #1");
    let mixed = call("return dict(it for it in [(n, 2), 'ab', [3, 4]])", "", "");
    assert_eq!(mixed.ok().text(), "{1: 2, 'a': 'b', 3: 4}\n");
}
