//! The report's attempts, arranged for drawing.

use crate::job::{Attempt, AttemptOutcome, PhaseReport, Report, StepId};
use std::collections::{BTreeMap, HashMap};

pub struct Run<'a> {
    pub report: &'a Report,
    /// The end of every time axis.
    pub seconds: f64,
    /// Each phase of each step, with its rounds in order. Outside a loop it has one.
    pub phases: Vec<Vec<PhaseRun<'a>>>,
}

pub struct PhaseRun<'a> {
    pub report: &'a PhaseReport,
    /// Each with its task's index, in the order in which they began.
    pub attempts: Vec<(u32, &'a Attempt)>,
}

impl<'a> Run<'a> {
    pub fn new(report: &'a Report) -> Run<'a> {
        let mut by_phase: HashMap<&str, Vec<_>> = HashMap::new();
        let mut seconds = report.seconds;
        for attempt in &report.attempts {
            seconds = seconds.max(attempt.end.unwrap_or(attempt.start));
            if let Some((phase, index)) = attempt.task.rsplit_once('-')
                && let Ok(index) = index.parse()
            {
                by_phase.entry(phase).or_default().push((index, attempt));
            }
        }
        let mut phases = BTreeMap::<_, Vec<_>>::new();
        for report in &report.phases {
            let step = StepId { step: report.step, round: report.round.unwrap_or(0) };
            let attempts = by_phase.remove(&*format!("{}-{step}", report.phase));
            let round = PhaseRun { report, attempts: attempts.unwrap_or_default() };
            phases.entry((report.step, &report.phase)).or_default().push(round);
        }
        Run { report, seconds, phases: phases.into_values().collect() }
    }

    pub fn end(&self, attempt: &Attempt) -> f64 {
        attempt.end.unwrap_or(self.seconds).max(attempt.start)
    }

    pub fn length(&self, attempt: &Attempt) -> f64 {
        self.end(attempt) - attempt.start
    }
}

impl<'a> PhaseRun<'a> {
    /// The last attempt that succeeded at each task, by the task's index.
    pub fn winners(&self) -> BTreeMap<u32, &'a Attempt> {
        let attempts = self.attempts.iter().copied();
        attempts.filter(|(_, attempt)| attempt.outcome == AttemptOutcome::Succeeded).collect()
    }

    /// For each task that this run has begun: its winner, or else the attempt that read the most.
    pub fn furthest(&self) -> BTreeMap<u32, &'a Attempt> {
        let mut furthest = BTreeMap::<u32, &Attempt>::new();
        let rank = |it: &Attempt| (it.outcome == AttemptOutcome::Succeeded, it.bytes_in);
        for &(index, attempt) in &self.attempts {
            let best = furthest.entry(index).or_insert(attempt);
            *best = std::cmp::max_by_key(*best, attempt, |it| rank(it));
        }
        furthest
    }
}

pub fn is_map(attempt: &Attempt) -> bool {
    attempt.task.starts_with("map")
}

/// As in the report's JSON.
pub fn outcome_name(outcome: AttemptOutcome) -> &'static str {
    match outcome {
        AttemptOutcome::Running => "running",
        AttemptOutcome::Succeeded => "succeeded",
        AttemptOutcome::Failed => "failed",
        AttemptOutcome::Lost => "lost",
        AttemptOutcome::Cancelled => "cancelled",
    }
}

/// A backup, or an attempt that came to nothing.
pub fn is_notable(attempt: &Attempt) -> bool {
    attempt.backup
        || attempt.output_lost.is_some()
        || !matches!(attempt.outcome, AttemptOutcome::Running | AttemptOutcome::Succeeded)
}

/// The lower median.
pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
