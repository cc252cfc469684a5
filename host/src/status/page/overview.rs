//! The job in figures: what it was given, its totals and its counters.

use super::markup::html;
use super::run::Run;
use crate::job::limits::{PAGE_FACT_BYTES, PAGE_INPUTS};
use crate::job::{Report, Status, clip};
use crate::status::stage::Stage;
use crate::status::units::{counted, listed, rate, size, time};
use indicatif::HumanCount;

pub fn job(out: &mut String, run: &Run) {
    let report = run.report;
    heading(out, report);
    facts(out, report);
    // The script writes here too, when the coordinator falls silent.
    html!(out, "<p id='notice'>");
    if let (Stage::WaitingForWorkers, Some(address)) = (Stage::of(report), &report.listen) {
        html!(out, "No task can run until a worker joins at {}.", address);
    }
    html!(out, "</p><dl>");
    let figures = [
        ("Elapsed", time(run.seconds)),
        ("Tasks done", tasks_done(report)),
        ("Input read", size(report.bytes_read)),
        ("Mean rate", rate(report.bytes_read, run.seconds)),
        ("CPU time", time(report.cpu_seconds)),
        ("Workers", HumanCount(report.workers.into()).to_string()),
    ];
    for (name, figure) in figures {
        html!(out, "<div><dt>{}</dt><dd>{}</dd></div>", name, figure);
    }
    html!(out, "</dl>");
}

/// With the total only once that is final: a step's tasks are counted when it begins.
fn tasks_done(report: &Report) -> String {
    let tasks = report.totals().tasks;
    let left: u64 =
        report.phases.iter().map(|it| u64::from(it.tasks.saturating_sub(it.done))).sum();
    // A plan that has yet to be completed has no columns.
    let all_begun = !report.columns.is_empty() && report.phases.iter().all(|it| it.tasks > 0);
    match all_begun || report.status != Status::Running {
        true => format!("{} / {}", HumanCount(tasks - left), HumanCount(tasks)),
        false => HumanCount(tasks - left).to_string(),
    }
}

/// The app and its stage, with a link to each kind of trouble that the stage does not tell of.
fn heading(out: &mut String, report: &Report) {
    let stage = Stage::of(report);
    let class = match stage {
        Stage::Starting | Stage::Running | Stage::Finishing => "running",
        Stage::WaitingForWorkers => "warning",
        Stage::Succeeded | Stage::Failed => stage.name(),
    };
    html!(out, "<h1><small>mr</small>{}<span id='status' class='tag {}'", report.app, class);
    if report.status == Status::Running {
        html!(out, " data-seconds='{}'", report.seconds);
    }
    html!(out, ">{}</span>", stage.name());
    if let Some(first) = report.first {
        let first = counted(first, "record");
        html!(out, "<span id='trial' class='tag warning'>trial: the first {}</span>", first);
    }
    for (count, noun, section) in [
        (report.skipped_records, "skipped record", "skipped"),
        (report.bad_files.len() as u64, "skipped file", "skipped"),
        (report.lost_workers, "lost worker", "losses"),
    ] {
        if count > 0 {
            html!(out, "<a class='tag warning' href='#{}'>{}</a>", section, counted(count, noun));
        }
    }
    html!(out, "</h1>");
}

/// What tells this job from another of the same app.
fn facts(out: &mut String, report: &Report) {
    let inputs = report.inputs.iter().map(|input| match &*input.name {
        "" => input.path.clone(),
        name => format!("{name}={}", input.path),
    });
    // A command whose flags were refused names no app, and its output is not known.
    let stdout = (!report.app.is_empty()).then(|| "standard output".into());
    let short = |text: &String| clip(text, PAGE_FACT_BYTES);
    let params = report.params.iter().map(|(name, value)| format!("{name}={}", short(value)));
    let facts = [
        ("Input", some_of(inputs)),
        ("Tables", some_of(report.data_sets.iter())),
        ("Where", some_of(report.conditions.iter().map(short))),
        ("Parameters", some_of(params)),
        ("Output", report.output.clone().or(stdout)),
        ("Started", report.started.as_ref().map(|at| at.replace('T', " ").replace('Z', " UTC"))),
    ];
    html!(out, "<p class='facts'>");
    for (name, fact) in facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))) {
        html!(out, "<span><span class='dim'>{}</span> {}</span>", name, fact);
    }
    html!(out, "</p>");
}

fn some_of(items: impl ExactSizeIterator<Item = impl ToString>) -> Option<String> {
    (items.len() > 0).then(|| listed(items, PAGE_INPUTS))
}

pub fn counters(out: &mut String, run: &Run) {
    if run.report.counters.is_empty() {
        return;
    }
    html!(out, "<h2>Counters</h2><table>");
    for (name, &value) in &run.report.counters {
        html!(out, "<tr><td class='text'>{}<td class='n'>{}</tr>", name, HumanCount(value));
    }
    html!(out, "</table>");
}
