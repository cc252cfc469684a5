//! `mr explain`: the steps of a job and their operations, each with its line.

use super::describe::aligned;
use super::run::JobArgs;
use super::{inspect, setup, signals};
use crate::job::{Fault, OperationReport, OutputFormat, Plan, Result, Source, Step, printable};
use crate::run::{self, Caller};
use crate::status::Console;
use crate::{coordinator, toolchain};
use std::path::Path;
use std::time::Instant;

const EXAMPLES: &str = "\
Examples:
  mr explain job.py orders.csv
  mr explain query.sql --catalog lake.toml --param since=2026-01-01
  mr explain 'select city, count(*) from input group by city' orders.csv

It takes the flags of `mr run`, since they shape the plan, but runs no task and writes no file.
For each operation's rows and CPU time, run the job with --report.";

/// Show the steps of a job and their operations, each with its line
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Python script, a folder that holds app.py, a .sql file, a component, or the text of a query
    #[arg(value_name = "APP", allow_hyphen_values = true)]
    app: String,
    #[command(flatten)]
    job: JobArgs,
}

pub fn run(Args { app, job }: Args) -> Result<()> {
    let unfit = [("--redact", job.redact), ("--for-author", job.for_author)];
    if let Some((flag, _)) = unfit.into_iter().find(|(_, is_given)| *is_given) {
        return Err(Fault::usage(format!(
            "`mr explain` shows the app's own text, so it has no {flag}"
        ))
        .help("the --report of a job has the operations too"));
    }
    let mut spec = job.spec()?;
    match is_query(&app) {
        true => spec.query = Some(app),
        false => spec.app = app.into(),
    }
    if spec.write.format == Some(OutputFormat::Delta) {
        spec.write.format = Some(OutputFormat::Parquet);
    }
    let spec = setup::for_app(spec)?;
    let (monitor, app_file) = (run::monitor(&spec), toolchain::app_file(&spec));
    let caller = Caller {
        monitor: monitor.clone(),
        began: Instant::now(),
        stop: signals::stop_on_signal()?,
        stdout: &mut std::io::sink(),
        on_terminal: false,
        command: Vec::new(),
    };
    let console = Console::start(monitor, true);
    let plan = run::plan(spec, &caller);
    console.finish();
    let lines = lines(&plan?, &app_file);
    super::print(lines.iter().map(|line| printable(line.trim_end()) + "\n").collect::<String>())
}

/// Any other word is taken for a file that is missing.
fn is_query(app: &str) -> bool {
    let first = app.split(|it: char| !it.is_alphabetic()).find(|word| !word.is_empty());
    let starts = |word| first.is_some_and(|first| first.eq_ignore_ascii_case(word));
    let has_comment = app.starts_with("--") || app.starts_with("/*");
    let reads_so = ["select", "with", "values"].into_iter().any(starts) || has_comment;
    reads_so && app.contains(char::is_whitespace) && !Path::new(app).exists()
}

fn lines(plan: &Plan, app_file: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, step) in (0..plan.known_steps()).zip(&plan.steps) {
        if step.operations.is_empty() {
            let mut described = inspect::step((number as usize, step));
            described[0].insert_str(0, "step ");
            lines.extend(described);
        } else {
            lines.push(title(number, step));
            lines.extend(operations(step, app_file));
        }
    }
    if let (Some(_), Some(last)) = (plan.open_after, plan.steps.last()) {
        lines.push("the rest is planned once these have run, from the types that they give".into());
        lines.extend(operations(last, app_file));
    }
    lines.extend(plan.loops.iter().map(inspect::rounds));
    lines
}

fn title(number: u32, step: &Step) -> String {
    let source = |source: &Source| match (source, source.input()) {
        (Source::Step(step), _) => format!("step {step}"),
        (_, Some("")) => "the input".into(),
        (_, name) => name.unwrap_or("nothing").into(),
    };
    let sides = step.sides.iter().map(|side| format!("all of step {side}"));
    let reads: Vec<_> = step.sources.iter().map(source).chain(sides).collect();
    let name = format!("step {number} {}", step.name);
    format!("{}: reads {}", name.trim_end(), reads.join(", "))
}

fn operations(step: &Step, app_file: &str) -> Vec<String> {
    let all = step.operations.iter().map(|it| coordinator::planned_operation(0, it, app_file));
    let all: Vec<_> = all.collect();
    let cells = all.iter().map(|OperationReport { phase, name, source, code, .. }| {
        let phase = phase.clone().filter(|_| step.shuffle.is_some());
        phase.into_iter().chain([name, source, code].map(String::clone)).collect()
    });
    let lines = aligned(cells.collect()).into_iter().zip(&all);
    let with_note = |(line, operation): (String, &OperationReport)| {
        [line].into_iter().chain(operation.compilation().map(|note| format!("      {note}")))
    };
    lines.flat_map(with_note).collect()
}
