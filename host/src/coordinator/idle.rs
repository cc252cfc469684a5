//! Advice for a step that had too few tasks to keep most threads busy.

use super::PlannedJob;
use super::step::RunningStep;
use crate::input;
use crate::job::limits::{IDLE_ADVICE_SECONDS, SMALLEST_DEFAULT_SPLIT};
use crate::job::{Phase, Source};
use bytesize::ByteSize;

/// For a step that has just ended, on workers with `threads` in all.
pub fn advice(job: &PlannedJob, step: &RunningStep, threads: usize) -> Option<String> {
    if job.spec.for_author {
        return None;
    }
    let phases = [(Phase::Map, step.maps().len()), (Phase::Reduce, step.reduces() as usize)];
    let too_few = phases.into_iter().filter(|&(_, tasks)| tasks > 0 && 2 * tasks < threads);
    let slow = too_few.map(|(phase, tasks)| (phase, tasks, seconds(job, step, phase, tasks)));
    let (phase, tasks, _) =
        slow.filter(|it| it.2 >= IDLE_ADVICE_SECONDS).max_by(|a, b| a.2.total_cmp(&b.2))?;
    let remedy = match phase {
        Phase::Map => for_maps(job, step, threads)?,
        Phase::Reduce => {
            let is_fixed = job.config().plan.step(step.id.step).shuffle?.reducers.is_some();
            (!is_fixed).then(|| format!("--reducers {threads} would use more"))?
        }
    };
    Some(format!("the {phase} kept only {tasks} of {threads} threads busy; {remedy}"))
}

/// The longest attempt of a phase whose tasks all ran at once.
fn seconds(job: &PlannedJob, step: &RunningStep, phase: Phase, tasks: usize) -> f64 {
    let name = |index| step.id.task(phase, index).to_string();
    let names: Vec<_> = (0..tasks as u32).map(name).collect();
    let report = job.monitor.report();
    let latest = report.attempts.iter().rev().take(step.maps().len() + step.reduces() as usize);
    let own = latest.filter(|attempt| names.contains(&attempt.task));
    own.filter_map(|attempt| Some(attempt.end? - attempt.start)).fold(0.0, f64::max)
}

fn for_maps(job: &PlannedJob, step: &RunningStep, threads: usize) -> Option<String> {
    let (source, split) = step.largest_split()?;
    if split.size() < 2 * SMALLEST_DEFAULT_SPLIT {
        return None;
    }
    let source = &job.config().plan.step(step.id.step).sources[*source as usize];
    if matches!(source, Source::Step(_)) {
        return None;
    }
    if !input::can_divide(source, split, job.config().read_options(source), &job.spec) {
        let cause = if job.spec.max_bad_files > 0 { "under --max-bad-files, " } else { "" };
        let file = split.describe()?;
        return Some(format!(
            "{cause}one task reads all of {file}, so smaller files would use more"
        ));
    }
    let share = step.split_sizes().map(|(_, size)| size).sum::<u64>() / threads as u64;
    let size = ByteSize(1 << share.max(SMALLEST_DEFAULT_SPLIT).ilog2());
    Some(format!("--split-size {}MiB would use more", size.as_mib()))
}
