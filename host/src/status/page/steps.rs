//! The progress and the costs of each phase. Those of a loop are summed over its rounds.

use super::markup::html;
use super::run::{PhaseRun, Run, median};
use crate::job::limits::PAGE_STEP_LINES;
use crate::job::{Attempt, AttemptOutcome, PhaseReport};
use crate::status::units::{counted, listed, size, time};
use indicatif::HumanCount;

pub fn steps(out: &mut String, run: &Run) {
    if run.phases.is_empty() {
        return;
    }
    html!(
        out,
        "<h2>Steps</h2><table class='cards'><tr><th>Step<th>Phase<th class='wide'>Progress"
        "<th class='n'>Tasks<th class='n'>Read<th class='n'>Emitted<th class='n'>Time"
        "<th class='n'>Median task<th class='n'>Spills<th class='n'>Slowest task</tr>"
    );
    for rounds in &run.phases {
        progress(out, run, rounds);
        costs(out, run, rounds);
    }
    html!(out, "</table>");
}

/// The step's name, its lines, and its rounds.
fn title(run: &Run, rounds: &[PhaseRun]) -> String {
    let PhaseReport { step, phase, name, round, .. } = rounds[rounds.len() - 1].report;
    let all = &run.report.operations;
    let own =
        all[all.partition_point(|it| it.step < *step)..].iter().take_while(|it| it.step == *step);
    let mut lines = Vec::new();
    for operation in own.filter(|it| it.phase.as_ref() == Some(phase)) {
        lines.extend((!lines.contains(&&operation.source)).then_some(&operation.source));
    }
    let lines = (!lines.is_empty()).then(|| format!("({})", listed(lines.iter(), PAGE_STEP_LINES)));
    let title = [name.clone()].into_iter().chain(lines).collect::<Vec<_>>().join(" ");
    let Some(all) = round.map(|last| u64::from(last) + 1) else { return title };
    let is_dropped = |it: &&PhaseRun| {
        it.attempts.is_empty() && it.report.done > it.report.cached + it.report.resumed
    };
    match rounds.iter().filter(|it| !is_dropped(it)).count() as u64 {
        kept if kept < all => format!("{title}, the last {kept} of {}", counted(all, "round")),
        _ => format!("{title}, {}", counted(all, "round")),
    }
}

/// A full bar means that nothing is left. A reduce fetches all its bytes before it works on them, so
/// it goes by tasks.
fn share_done(phase: &PhaseReport) -> f64 {
    match phase.tasks {
        0 => 0.0,
        tasks if phase.done == tasks || phase.phase == "reduce" => {
            f64::from(phase.done) / f64::from(tasks)
        }
        _ => (phase.bytes_done as f64 / phase.bytes.max(1) as f64).min(0.99),
    }
}

fn progress(out: &mut String, run: &Run, rounds: &[PhaseRun]) {
    let latest = rounds[rounds.len() - 1].report;
    let sum = |count: fn(&PhaseReport) -> u32| -> u64 {
        rounds.iter().map(|it| u64::from(count(it.report))).sum()
    };
    html!(
        out,
        "<tr><td class='two name'>{} <span class='dim'>{}</span><td>{2}"
        "<td class='wide'><progress class='{2}' value='{3}'></progress>"
        "<td class='n' data-label='Tasks'>{4} / {5}",
        latest.step,
        title(run, rounds),
        latest.phase,
        format!("{:.3}", share_done(latest)),
        HumanCount(sum(|it| it.done)),
        HumanCount(sum(|it| it.tasks)),
    );
    for (count, how) in [(sum(|it| it.resumed), "resumed"), (sum(|it| it.cached), "cached")] {
        if count > 0 {
            html!(out, " <span class='dim'>({} {})</span>", HumanCount(count), how);
        }
    }
    let read = rounds.iter().flat_map(|it| it.furthest().into_values()).map(|it| it.bytes_in).sum();
    html!(out, "<td class='n' data-label='Read'>{}", size(read));
}

/// From the start of its first attempt to the end of its last.
fn length(run: &Run, phase: &PhaseRun) -> f64 {
    let start = phase.attempts.iter().map(|(_, it)| it.start).fold(f64::MAX, f64::min);
    phase.attempts.iter().map(|(_, it)| run.end(it) - start).fold(0.0, f64::max)
}

fn costs(out: &mut String, run: &Run, rounds: &[PhaseRun]) {
    let attempts = || rounds.iter().flat_map(|it| &it.attempts).map(|&(_, attempt)| attempt);
    // The time of a lost attempt is mostly that of noticing the loss.
    let slowest = attempts().max_by(|a, b| {
        let is_timed = |it: &Attempt| it.outcome != AttemptOutcome::Lost;
        is_timed(a).cmp(&is_timed(b)).then(run.length(a).total_cmp(&run.length(b)))
    });
    let Some(slowest) = slowest else {
        return html!(out, "<td colspan='5'></tr>");
    };
    let winners: Vec<_> = rounds.iter().flat_map(|it| it.winners().into_values()).collect();
    let typical = median(winners.iter().map(|attempt| run.length(attempt)));
    html!(
        out,
        "<td class='n' data-label='Emitted'>{}<td class='n' data-label='Time'>{}"
        "<td class='n' data-label='Median task'>{}<td class='n' data-label='Spills'>{}"
        "<td class='n whole' data-label='Slowest task'><span class='dim'>{}</span> {}</tr>",
        size(winners.iter().map(|attempt| attempt.bytes_out).sum()),
        time(rounds.iter().map(|round| length(run, round)).sum()),
        typical.map(time).unwrap_or_default(),
        HumanCount(attempts().map(|attempt| u64::from(attempt.spills)).sum()),
        slowest.task,
        time(run.length(slowest)),
    );
}
