//! Jobs built with the SDK, run by its own test engine.

use mr_guest::test::Run;
use mr_guest::{Error, Job, Out, Params, Result, Row, Values, input, text};
use std::collections::BTreeMap;

/// A test run of the job that the expression gives.
macro_rules! run {
    ($job:expr) => {{
        mr_guest::app!(|_| Ok($job));
        APP.test()
    }};
}

mod keyed;
mod named;
mod structs;
mod verbs;

fn text(run: Run) -> String {
    run.run().unwrap().text
}

fn failure(run: Run) -> Error {
    run.run().unwrap_err()
}

fn words(line: &str, out: &mut Out<String, u64>) {
    text::words(line).for_each(|word| out.emit(word, 1));
}

/// Keys of every length that the combiner treats apart, each with the numbers of its lines.
fn numbered(lines: usize, keys: u32) -> (String, BTreeMap<String, Vec<u64>>) {
    let (mut rng, mut input, mut model) =
        (fastrand::Rng::with_seed(4), String::new(), BTreeMap::new());
    for line in 0..lines as u64 {
        let key = rng.u32(..keys);
        let padding = if key % 997 == 5 { 1024 } else { key as usize % 19 };
        let key = if key == 0 { String::new() } else { format!("{key}{}", "\0".repeat(padding)) };
        input += &format!("{key}\n");
        model.entry(key).or_insert_with(Vec::new).push(line);
    }
    (input, model)
}

#[test]
fn a_combiner_keeps_each_keys_values_in_order() {
    // Associative, but not commutative: a polynomial hash, and the power of its base.
    type Hash = (u64, u64);
    fn append(hash: &mut Hash, next: Hash) {
        *hash = (hash.0.wrapping_mul(next.1).wrapping_add(next.0), hash.1.wrapping_mul(next.1));
    }
    fn map(line: &str, out: &mut Out<String, Hash>) {
        let number = out.place().1;
        out.emit(line, (number, 31));
    }
    // The table stays small; grows; and steps aside.
    for (lines, keys) in [(5_000, 40), (200_000, 20_000), (100_000, u32::MAX)] {
        let (input, model) = numbered(lines, keys);
        let line = |(key, numbers): (String, Vec<u64>)| {
            let mut hash = (0, 1);
            numbers.into_iter().for_each(|number| append(&mut hash, (number, 31)));
            format!("{key}\t[{},{}]\n", hash.0, hash.1)
        };
        let ours = text(run!(input::lines().map(map).aggregate(append).write()).input(input));
        assert!(ours == model.into_iter().map(line).collect::<String>(), "{keys} keys");
    }
}

#[test]
fn values_that_own_memory_are_combined_in_order_too() {
    fn map(line: &str, out: &mut Out<String, String>) {
        let number = out.place().1;
        out.emit(line, format!("{number:200}"));
    }
    let (input, model) = numbered(60_000, 3_000);
    let line = |(key, numbers): (String, Vec<u64>)| {
        format!(
            "{key}\t{}\n",
            numbers.iter().map(|number| format!("{number:200}")).collect::<String>()
        )
    };
    let run = run!(input::lines().map(map).aggregate(|all, next| *all += &next).write());
    assert!(text(run.input(input)) == model.into_iter().map(line).collect::<String>());
}

#[test]
fn the_combiner_steps_aside_only_while_keys_seldom_repeat() {
    fn shuffled(distinct: u64, then_repeated: u64) -> u64 {
        fn map(line: &str, out: &mut Out<u64, u64>) {
            let (distinct, repeated) = line.split_once(' ').unwrap();
            (0..distinct.parse().unwrap()).for_each(|key: u64| out.emit(key, 1));
            (0..repeated.parse().unwrap()).for_each(|_: u64| out.emit(0, 1));
        }
        fn count(_: &u64, values: Values<u64>, out: &mut Out<()>) {
            out.count("values", values.count() as u64);
        }
        let run = run!(input::lines().map(map).combine(|sum, n| *sum += n).reduce(count).write());
        run.input(format!("{distinct} {then_repeated}")).run().unwrap().counters["values"]
    }
    assert_eq!(shuffled(1_000, 100_000), 1_000);
    assert_eq!(shuffled(50_000, 100_000), 150_000);
    assert!(shuffled(50_000, 4_000_000) < 2_200_000);
}

#[test]
fn a_reduce_may_leave_values_unread() {
    fn first(word: &str, mut counts: Values<u64>, out: &mut Out<String, u64>) {
        out.emit(word, counts.next().unwrap());
    }
    let run = run!(input::lines().map(words).reduce(first).write());
    assert_eq!(text(run.input("a ".repeat(500) + "b")), "a\t1\nb\t1\n");
}

#[test]
fn typed_keys_sort_without_a_reduce_and_a_union_keeps_its_order() {
    fn side(name: &'static str) -> mr_guest::Mapped<i32, String> {
        input::lines().named(name).map(move |line, out| -> Result {
            out.emit(line.parse::<i32>()?, name);
            Ok(())
        })
    }
    let run = run!(side("z").union(side("a")).sorted().write());
    let run = run.named("a").input("10\n-3").named("z").input("9\n10");
    assert_eq!(text(run), "-3\ta\n9\tz\n10\tz\n10\ta\n");
}

#[test]
fn a_join_sees_keys_that_only_one_side_has() {
    fn sizes(
        word: &str,
        lefts: Values<u64>,
        rights: &[u64],
        out: &mut Out<String, (usize, usize)>,
    ) {
        out.emit(word, (lefts.count(), rights.len()));
    }
    let run =
        run!(input::lines().map(words).join(input::lines().named("r").map(words), sizes).write());
    let run =
        run.input("a ".to_owned() + &"b ".repeat(100)).named("r").input("b ".repeat(70) + "c");
    assert_eq!(text(run), "a\t[1,0]\nb\t[100,70]\nc\t[0,1]\n");
}

#[test]
fn a_step_that_cannot_run_as_built_is_refused_in_the_plan() {
    let refusals = [
        (run!(input::lines().map(words).combine(|a, b| *a += b).write()), "needs a `reduce`"),
        (run!(input::lines().map(words).sorted().partition(|_| 0).write()), "both `sorted`"),
        (
            run!(input::lines().map(words).union(input::lines().map(words).sorted()).write()),
            "`union`",
        ),
        (run!(input::structs::<u8>()?.map(|_, _: &mut Out<()>| {}).write()), "named fields"),
    ];
    for (run, why) in refusals {
        assert!(failure(run).message().contains(why), "{why}");
    }
}

#[test]
fn text_that_is_not_utf8_is_a_bad_record_in_every_form() {
    let runs = [
        run!(input::lines().map(words).write()),
        run!(input::blocks().map(words).write()),
        run!(input::rows(["a"]).map(|row: &Row, out| words(row.text(0), out)).write()),
    ];
    for run in runs {
        // Packed end to end, these two cells would be valid.
        let error = failure(run.input(b"a\n\xc3\n\xa9\n"));
        assert!(error.is_bad_record() && error.message().contains("--encoding"));
    }
}

#[test]
fn parameters_are_declared_parsed_and_required() {
    mr_guest::app!(job, "times": "How many", "word": "What" = "");
    fn job(params: &Params) -> Result<Job> {
        let word = params.optional("word")?.unwrap_or("x".to_owned()).repeat(params.get("times")?);
        Ok(input::files().map(move |_, out: &mut Out<String>| out.push(&word)).write())
    }
    let run = || APP.test().input("");
    assert_eq!(text(run().param("times", "2")), "xx\n");
    assert_eq!(text(run().param("times", "1").param("word", "y")), "y\n");
    assert_eq!(failure(run()).message(), "pass --param times=VALUE");
    assert!(failure(run().param("times", "two")).message().starts_with("--param times=two: "));
    assert_eq!(failure(run().param("time", "2")).message(), "the app has no parameter `time`");
}
