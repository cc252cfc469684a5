//! Where the CPU time went: each operation, with its line and its rows.

use super::markup::html;
use super::run::Run;
use crate::job::OperationReport;
use crate::job::limits::PAGE_LISTED;
use crate::status::units::{counted, time};
use indicatif::HumanCount;
use std::collections::BTreeMap;

pub fn operations(out: &mut String, run: &Run) {
    let all = &run.report.operations;
    if all.is_empty() {
        return;
    }
    let total: f64 = all.iter().map(|it| it.cpu_seconds).sum();
    html!(out, "<h2>Operations");
    if let Some((source, seconds)) = slowest_line(all).filter(|_| total > 0.0) {
        html!(
            out,
            "<span id='slowest'>Slowest line: {}, with {}% of the CPU time</span>",
            source,
            (100.0 * seconds / total).round(),
        );
    }
    html!(
        out,
        "</h2><table class='cards'><tr><th>Step<th>Operation<th>Line<th class='text'>Code"
        "<th class='n'>Rows in<th class='n'>Rows out<th class='n'>CPU time<th class='share'></tr>"
    );
    let mut shown: Vec<_> = all.iter().enumerate().collect();
    shown.sort_by(|a, b| b.1.cpu_seconds.total_cmp(&a.1.cpu_seconds));
    shown.truncate(PAGE_LISTED);
    shown.sort_by_key(|(place, _)| *place);
    shown.iter().for_each(|(_, operation)| row(out, operation, total));
    html!(out, "</table>");
    if let hidden @ 1.. = all.len() - shown.len() {
        let hidden = counted(hidden as u64, "operation");
        html!(out, "<p class='dim'>Not shown: {} that took less time.</p>", hidden);
    }
}

/// With the CPU time of all its operations. Starting tasks is of no line.
fn slowest_line(all: &[OperationReport]) -> Option<(&str, f64)> {
    let mut by_line = BTreeMap::<&str, f64>::new();
    for operation in all.iter().filter(|it| it.phase.is_some()) {
        *by_line.entry(&operation.source).or_default() += operation.cpu_seconds;
    }
    by_line.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, seconds)| *seconds > 0.0)
}

fn row(out: &mut String, operation: &OperationReport, total: f64) {
    let OperationReport { step, phase, name, source, code, cpu_seconds, .. } = operation;
    let rows =
        |count: u64| phase.as_ref().map(|_| HumanCount(count).to_string()).unwrap_or_default();
    html!(
        out,
        "<tr><td>{} <span class='dim'>{}</span><td>{}<td class='name'>{}<td class='text'>",
        step,
        phase.as_deref().unwrap_or_default(),
        name,
        source,
    );
    if !code.is_empty() {
        html!(out, "<code>{}</code>", code);
    }
    if let Some(note) = operation.compilation() {
        html!(out, "<div class='dim'>{}</div>", note);
    }
    html!(
        out,
        "<td class='n' data-label='Rows in'>{}<td class='n' data-label='Rows out'>{}"
        "<td class='n' data-label='CPU time'>{}"
        "<td class='share'><progress class='{}' value='{}'></progress></tr>",
        rows(operation.rows_in),
        rows(operation.rows_out),
        time(*cpu_seconds),
        phase.as_deref().unwrap_or("cancelled"),
        format!("{:.3}", if total > 0.0 { cpu_seconds / total } else { 0.0 }),
    );
}
