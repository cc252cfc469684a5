//! An app as a filter that speaks the line protocol of Hadoop Streaming.

mod filter;
mod hadoop;
mod line;
mod map_files;
mod plan;
mod read_lines;
mod stderr;
mod write_lines;

pub use filter::PipeTask;
pub use map_files::InputPosition;

use crate::job::{During, ErrorKind, Fault, JobConfig, Meter, Notice, Result, Source, Spec};
use crate::output::Stdout;
use crate::planner::{self, Planner};
use crate::sandbox::App;
use crate::storage::Scratch;
use filter::Filter;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const TABLES_OF_QUERY: &str =
    "here a query has only the tables that --columns NAME=PATH shows, each by one of its files";

/// Writes the app's plan to standard output, with the files that `inputs` stand for. The inputs
/// of `spec` only show their columns.
pub fn plan(spec: &Spec, inputs: &[String]) -> Result<()> {
    with_plan(spec, |planner, config, mut stdout| {
        let input = planner.find(inputs)?.named.remove("").unwrap_or_default();
        let mut sources = config.plan.steps.iter().flat_map(|step| &step.sources);
        if !sources.any(|source| matches!(source, Source::Files(_))) {
            input.check_has_records()?;
        }
        let json = plan::json(planner.app, config, &input.files, input.needs_log());
        writeln!(stdout, "{json}").during(|| "write the plan")
    })
}

/// Runs one task between the standard streams. The inputs of `spec` only show their columns.
pub fn run(spec: &Spec, task: &PipeTask) -> Result<()> {
    with_plan(spec, |planner, config, stdout| Filter::new(planner, config, task)?.run(stdout))
}

fn with_plan(
    spec: &Spec,
    body: impl FnOnce(&Planner, &JobConfig, Stdout<io::Stdout>) -> Result<()>,
) -> Result<()> {
    let spec = &Spec { inputs_are_samples: true, ..spec.clone() };
    // Standard input is copied there, since a fault's line is found by reading it again.
    let work = Scratch::new(&std::env::temp_dir())?;
    let (app, storage) = (&planner::load(spec)?.0, &Arc::default());
    app.warning().map(Notice::Warning).into_iter().for_each(stderr::tell);
    let planner = Planner { spec, app, storage, work: work.path(), meter: &Meter::default() };
    // Every task must get the same plan, so none may go by the input that it happens to have.
    let planned = planner.plan(&|query| Err(no_columns(app, &query.input)), &mut String::new());
    let (mut config, mut samples) = planned.map_err(|fault| match fault.kind {
        ErrorKind::Usage if app.is_query() && fault.help.is_empty() => fault.help(TABLES_OF_QUERY),
        _ => fault,
    })?;
    samples.note_guesses(&Vec::from_iter(config.plan.steps.iter().flat_map(|step| &step.sources)));
    config.read = samples.named.into_iter().map(|(name, it)| (name, it.options)).collect();
    if !config.plan.loops.is_empty() {
        let what =
            format!("app `{}` has a loop, and `mr pipe` and Spark run each step once", app.name());
        return Err(Fault::usage(what).help("use `mr run`"));
    }
    if config.writes_folders() {
        let cause = if config.plan.outputs.len() > 1 {
            "an app's named outputs"
        } else {
            "the folders of --partition-by"
        };
        let what =
            format!("a task of `mr pipe` or Spark has one stream, which cannot hold {cause}");
        return Err(Fault::usage(what).help("use `mr run` with --output DIR"));
    }
    let stdout = Stdout::new(io::stdout(), io::stdout().is_terminal());
    let closed = stdout.closed.clone();
    // Each task writes a part of its own, with its header.
    let result = body(&planner, &JobConfig { to_stdout: false, ..config }, stdout);
    if closed.load(Relaxed) { Ok(()) } else { result }
}

fn no_columns(app: &App, input: &str) -> Fault {
    let equals = if input.is_empty() { "" } else { "=" };
    Fault::usage(format!("app `{}` needs to know the columns of its input", app.name()))
        .help(format!("give every task --columns {input}{equals}PATH, with a file that has them"))
}
