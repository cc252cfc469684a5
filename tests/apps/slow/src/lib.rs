//! Gathers the values of each key in input order, slowly, so that faults find its tasks running.

use mr_guest::{Job, Out, Params, Result, Values, input};
use std::hint::black_box;

mr_guest::app!(
    job,
    "sorted": "Whether the parts form a total order" = "false",
    "spin": "Idle turns for each line and each key" = "600000",
    "pace": "Idle turns for each pair and each value" = "0",
    "copies": "How often each line is emitted" = "1",
    "soak": "Whether a combiner takes the pairs, and only counts them" = "false",
);

fn idle(turns: u64) {
    (0..turns).for_each(|turn| _ = black_box(turn));
}

fn job(params: &Params) -> Result<Job> {
    let (spin, pace): (u64, u64) = (params.get("spin")?, params.get("pace")?);
    let copies: u64 = params.get("copies")?;
    if params.get("soak")? {
        let count = move |line: &str, out: &mut Out<String, u64>| {
            out.emit_each((0..copies).map(|_| line).inspect(|_| idle(pace)), 1);
        };
        return Ok(input::lines().map(count).sum_by_key().write());
    }
    let mapped = input::lines().map(move |line: &str, out: &mut Out<String, String>| {
        idle(spin);
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        for _ in 0..copies {
            idle(pace);
            out.emit(key, value);
        }
        out.count("lines", 1);
    });
    let mapped = if params.get("sorted")? { mapped.sorted() } else { mapped };
    let reduce = move |key: &str, values: Values<String>, out: &mut Out<String, String>| {
        idle(spin);
        out.emit(key, values.inspect(|_| idle(pace)).collect::<Vec<_>>().join(","));
        out.count("keys", 1);
    };
    Ok(mapped.reduce(reduce).write())
}
