//! `keyed_by` and `Row::decimal`, which are quicker ways to what a plain `map` does.

use crate::{failure, text};
use mr_guest::{Decimal, Mapped, NullableText, Out, Row, input};

fn keyed() -> Mapped<NullableText, Decimal> {
    input::rows(["key", "amount"]).keyed_by(0, |row| row.decimal(1, None))
}

fn mapped() -> Mapped<NullableText, Decimal> {
    input::rows(["key", "amount"]).map(|row: &Row, out: &mut Out<_, _>| {
        Decimal::parse(row.text(1), None).map(|amount| out.emit(row.get(0), amount))
    })
}

/// Not associative, so the result shows just which values the combiner took together.
fn mix(total: &mut Decimal, next: Decimal) {
    *total = Decimal::new((31 * total.units() + next.units()) % 1_000_003, next.scale()).unwrap();
}

/// `keys` says how many keys a row chooses from. Some are null, and some too long to be quick.
fn table(rows: usize, keys: fn(usize) -> u32) -> String {
    let mut rng = fastrand::Rng::with_seed(3);
    let row = |row| {
        let key = match rng.u32(..keys(row)) {
            0 => String::new(),
            key => format!("{key}{}", "é".repeat(key as usize % 9)),
        };
        let amount = rng.choice(["7", "1234", "12345678", "123456789", "0.50", "-3", "1e3"]);
        format!("{key}\t{}\n", amount.unwrap())
    };
    ["key\tamount\n".to_owned()].into_iter().chain((0..rows).map(row)).collect()
}

#[test]
fn it_gives_what_a_map_gives_while_the_combiner_works_pauses_and_starts_again() {
    let pauses = table(2_300_000, |row| if row < 100_000 { u32::MAX } else { 12 });
    for input in [table(3, |_| 2), table(50_000, |_| 900), pauses] {
        let quick = text(run!(keyed().aggregate(mix).write()).input(&input));
        assert!(quick == text(run!(mapped().aggregate(mix).write()).input(&input)));
    }
}

#[test]
fn without_a_combiner_it_keeps_the_rows_in_order() {
    let input = table(50_000, |_| 40);
    let quick = text(run!(keyed().write()).input(&input));
    assert_eq!(quick.lines().count(), 50_000);
    assert!(quick == text(run!(mapped().write()).input(&input)));
}

#[test]
fn a_bad_row_is_the_same_bad_record() {
    for bad in [&b"a\tmany\n"[..], b"\xff\t1\n"] {
        let input = [table(100, |_| 5).as_bytes(), bad, b"a long last key\t1\n"].concat();
        let quick = failure(run!(keyed().sum_by_key().write()).input(&input));
        let plain = failure(run!(mapped().sum_by_key().write()).input(&input));
        assert!(quick.is_bad_record());
        assert_eq!(quick.message(), plain.message());
    }
}
