//! Work that came to nothing: lost workers, and why tasks ran again.

use super::markup::html;
use super::run::{Run, is_notable, outcome_name};
use super::trouble::more;
use crate::job::limits::PAGE_LISTED;
use crate::job::{Attempt, AttemptOutcome};
use crate::status::summary::tasks_run_again;
use crate::status::units::{counted, time};
use indicatif::HumanCount;
use std::collections::HashMap;

pub fn lost_workers(out: &mut String, run: &Run) {
    let report = run.report;
    if report.lost_workers == 0 {
        return;
    }
    html!(
        out,
        "<h2>{}</h2><table class='cards'><tr><th>Worker<th class='n'>Lost at"
        "<th class='n'>Running attempts<th class='n'>Finished maps<th class='text'>Reason</tr>",
        counted(report.lost_workers, "lost worker"),
    );
    for loss in report.losses.iter().rev().take(PAGE_LISTED) {
        html!(
            out,
            "<tr><td class='whole name'>{}<td class='n' data-label='Lost at'>{}"
            "<td class='n' data-label='Running attempts'>{}"
            "<td class='n' data-label='Finished maps'>{}<td class='text' data-label='Reason'>{}</tr>",
            loss.worker,
            time(loss.at),
            HumanCount(loss.attempts.into()),
            HumanCount(loss.outputs.into()),
            loss.reason,
        );
    }
    html!(out, "</table>");
    more(out, report.lost_workers, report.losses.len());
}

/// A row of the table of attempts.
struct Setback<'a> {
    task: &'a str,
    /// Absent if it was part of the run that this one resumes.
    attempt: Option<&'a Attempt>,
    /// The attempt that took its place.
    next: Option<&'a Attempt>,
}

/// In the order in which the attempts began.
fn setbacks<'a>(run: &Run<'a>) -> Vec<Setback<'a>> {
    let mut setbacks: Vec<Setback> = Vec::new();
    // The rows of each task that no attempt has replaced yet.
    let mut open: HashMap<&str, Vec<usize>> = HashMap::new();
    for attempt in &run.report.attempts {
        let task = &*attempt.task;
        if attempt.cause.is_some() {
            match open.remove(task) {
                Some(rows) => rows.into_iter().for_each(|row| setbacks[row].next = Some(attempt)),
                None => setbacks.push(Setback { task, attempt: None, next: Some(attempt) }),
            }
        }
        if is_notable(attempt) {
            open.entry(task).or_default().push(setbacks.len());
            setbacks.push(Setback { task, attempt: Some(attempt), next: None });
        }
    }
    // What a job cancelled on its way out, or because a backup won, has nothing to tell.
    let was_dropped = |it: &Attempt| it.outcome == AttemptOutcome::Cancelled && !it.backup;
    setbacks.retain(|it| it.next.is_some() || !it.attempt.is_some_and(was_dropped));
    setbacks
}

pub fn attempts(out: &mut String, run: &Run) {
    let setbacks = setbacks(run);
    if setbacks.is_empty() {
        return;
    }
    html!(out, "<h2>Lost, failed and backup attempts<span class='legend'>");
    if let count @ 1.. = tasks_run_again(run.report) {
        html!(out, "{} ran again; ", counted(count, "task"));
    }
    html!(
        out,
        "newest first</span></h2><table class='cards'><tr><th>Task<th>Outcome<th>Worker"
        "<th class='n'>Began<th class='n'>Ran for<th class='n'>Ran again at"
        "<th class='text'>Reason</tr>"
    );
    for setback in setbacks.iter().rev().take(PAGE_LISTED) {
        row(out, run, setback);
    }
    html!(out, "</table>");
    more(out, setbacks.len() as u64, setbacks.len());
}

fn row(out: &mut String, run: &Run, &Setback { task, attempt, next }: &Setback) {
    html!(out, "<tr><td>{}<td class='two'>", task);
    let reason = match attempt {
        Some(attempt) => {
            tags(out, attempt);
            html!(
                out,
                "<td class='whole name'>{}<td class='n' data-label='Began'>{}"
                "<td class='n' data-label='Ran for'>{}",
                attempt.worker,
                time(attempt.start),
                time(run.length(attempt)),
            );
            attempt.output_lost.as_deref().or(attempt.reason.as_deref())
        }
        None => {
            html!(out, "<span class='tag cancelled'>earlier run</span><td><td><td>");
            next.and_then(|next| next.cause.as_deref())
        }
    };
    html!(
        out,
        "<td class='n' data-label='Ran again at'>{}<td class='text' data-label='Reason'>{}</tr>",
        next.map(|next| time(next.start)).unwrap_or_default(),
        reason.unwrap_or_default(),
    );
}

fn tags(out: &mut String, attempt: &Attempt) {
    match attempt.output_lost {
        Some(_) => html!(out, "<span class='tag output-lost'>output lost</span>"),
        None => html!(out, "<span class='tag {0}'>{0}</span>", outcome_name(attempt.outcome)),
    }
    if attempt.backup {
        html!(out, " <span class='tag backup'>backup</span>");
    }
}
