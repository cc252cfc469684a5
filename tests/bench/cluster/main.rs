//! Benchmarks of the scheduler and of the shuffle's transfers. Both are private to the `mr` library,
//! so their sources are compiled in.
#![allow(unused, reason = "only part of each module is measured")]

#[path = "../../../host/src/job/mod.rs"]
mod job;
#[path = "../../../host/src/net/mod.rs"]
mod net;
#[path = "../../../host/src/scheduler/mod.rs"]
mod scheduler;

mod events;
mod transfer;

fn main() {
    // First, while the process's peak memory is still the scheduler's.
    events::measure();
    transfer::measure();
}

fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
