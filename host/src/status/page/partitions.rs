//! The sizes of each shuffle's partitions, which show skew.

use super::charts::Column;
use super::markup::html;
use super::run::{PhaseRun, Run};
use crate::job::limits::{PAGE_COLUMNS, PAGE_SHUFFLES};
use crate::job::{Attempt, AttemptOutcome, PhaseReport};
use crate::status::units::{counted, size};
use indicatif::HumanCount;
use std::collections::BTreeMap;

/// A partition of more than this many times the mean of the others is marked. The median would not
/// do: a hot key leaves most ranges of a sort empty.
const SKEWED: f64 = 3.0;
/// A smaller partition takes no time, whatever the others hold.
const SKEWED_BYTES: u64 = 64 << 10;

struct Shuffle<'a> {
    report: &'a PhaseReport,
    /// For each partition whose reduce has begun, the attempt that tells its size.
    sizes: BTreeMap<u32, &'a Attempt>,
    largest: &'a Attempt,
    /// Of all partitions; an estimate until every reduce has begun.
    total: u64,
}

impl<'a> Shuffle<'a> {
    /// Nothing for a map, a lone partition, or a reduce that has not begun.
    fn of(phase: &PhaseRun<'a>) -> Option<Shuffle<'a>> {
        let report = Some(phase.report).filter(|it| it.phase == "reduce" && it.tasks > 1)?;
        let sizes = phase.furthest();
        let largest = *sizes.values().max_by_key(|attempt| attempt.bytes_in)?;
        let seen = sizes.values().map(|it| it.bytes_in).sum::<u64>()
            + report.bytes_resumed
            + report.bytes_cached;
        let all_begun = sizes.len() as u32 + report.resumed + report.cached >= report.tasks;
        let total = if all_begun { seen } else { seen.max(report.bytes) };
        Some(Shuffle { report, sizes, largest, total })
    }

    fn is_skewed(&self, attempt: &Attempt) -> bool {
        let others = (self.total - attempt.bytes_in) as f64 / f64::from(self.report.tasks - 1);
        attempt.bytes_in >= SKEWED_BYTES && attempt.bytes_in as f64 > others * SKEWED
    }
}

pub fn partitions(out: &mut String, run: &Run) {
    let mut shuffles: Vec<_> =
        run.phases.iter().filter_map(|rounds| Shuffle::of(rounds.last()?)).collect();
    let hidden = shuffles.len().saturating_sub(PAGE_SHUFFLES);
    shuffles.sort_by_key(|it| (it.report.done < it.report.tasks, it.largest.bytes_in));
    shuffles[hidden..].sort_by_key(|it| it.report.step);
    for shuffle in &shuffles[hidden..] {
        heading(out, shuffle);
        chart(out, shuffle);
    }
    if hidden > 0 {
        let hidden = counted(hidden as u64, "step");
        html!(out, "<p class='dim'>Not shown: {} whose partitions are smaller.</p>", hidden);
    }
}

fn is_finished(attempt: &Attempt) -> bool {
    attempt.outcome == AttemptOutcome::Succeeded
}

/// Such as "reduce-0-3: 1.2 MiB so far".
fn title(attempt: &Attempt) -> String {
    let so_far = if is_finished(attempt) { "" } else { " so far" };
    format!("{}: {}{so_far}", attempt.task, size(attempt.bytes_in))
}

fn heading(out: &mut String, shuffle: &Shuffle) {
    let Shuffle { report, sizes, largest, .. } = shuffle;
    let finished = || sizes.values().filter(|attempt| is_finished(attempt));
    let mut counts = counted(report.tasks.into(), "partition");
    for (count, state) in [
        (finished().filter(|attempt| attempt.bytes_in == 0).count(), "empty"),
        (sizes.len() - finished().count(), "unfinished"),
        (report.resumed as usize, "resumed and not shown"),
        (report.cached as usize, "cached and not shown"),
    ] {
        if count > 0 {
            counts += &format!(", {} {state}", HumanCount(count as u64));
        }
    }
    html!(
        out,
        "<h2>Partitions of step {}<span class='legend'><span>{}</span><span>largest {}</span>",
        report.step,
        counts,
        title(largest),
    );
    if shuffle.is_skewed(largest) {
        html!(out, "<span><i class='skewed'></i>over {} times the others' mean</span>", SKEWED);
    }
    html!(out, "</span></h2>");
}

/// With more partitions than columns, each column shows the largest of its share: skew still shows.
fn chart(out: &mut String, shuffle: &Shuffle) {
    let (tasks, peak) = (shuffle.report.tasks as usize, shuffle.largest.bytes_in);
    html!(out, "<div class='chart'><div class='peak'>{}</div><svg height='70'>", size(peak));
    let each = tasks.div_ceil(PAGE_COLUMNS);
    // Two partitions would otherwise be slabs across the page.
    let of = tasks.div_ceil(each).max(12);
    for index in 0..of {
        let share = shuffle.sizes.range((index * each) as u32..((index + 1) * each) as u32);
        if let Some(largest) = share.map(|(_, attempt)| attempt).max_by_key(|it| it.bytes_in) {
            let hue = if shuffle.is_skewed(largest) { "skewed" } else { "reduce" };
            let class = format!("{hue}{}", if is_finished(largest) { "" } else { " open" });
            let (height, peak) = (largest.bytes_in as f64, peak as f64);
            Column { index, of, base: 0.0, height, peak }.draw(out, &class, &title(largest));
        }
    }
    html!(out, "</svg></div>");
}
