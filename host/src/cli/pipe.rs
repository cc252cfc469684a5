//! `mr pipe`: one task of an app as a filter, for Hadoop Streaming, Spark or a shell.

use super::flags;
use super::reading::Reading;
use crate::job::{Phase, Result, Spec};
use crate::pipe::{self, InputPosition, PipeTask};
use clap::ValueHint;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Example:
  mr pipe map --app wc.wasm < book.txt | LC_ALL=C sort | mr pipe reduce --app wc.wasm

Give every task of a job the same --param, --file, --columns and --now.";

/// Run one task of an app as a filter, for Hadoop Streaming or Spark
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Turn input files, or an earlier step's lines, into lines to sort
    Map(MapArgs),
    /// Turn a map's sorted lines into the step's output
    Reduce(TaskArgs),
    /// Print the app's steps as JSON
    Plan {
        /// Also list the files that these stand for
        #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
        inputs: Vec<String>,
        #[command(flatten)]
        job: JobArgs,
    },
}

#[derive(clap::Args)]
struct MapArgs {
    /// Files, folders or quoted patterns [default: standard input]
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    inputs: Vec<String>,
    /// Which of the step's sources this is, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    source: u32,
    /// What the app and messages call the file; once for each [default: Hadoop's name for it]
    #[arg(long = "name", value_name = "NAME")]
    names: Vec<String>,
    /// The input is the part of a larger file that starts after this byte [default: Hadoop's, or 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..1 << 63))]
    offset: Option<u64>,
    #[command(flatten)]
    task: TaskArgs,
}

#[derive(clap::Args)]
struct TaskArgs {
    /// The step, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    step: u32,
    /// The position of the first file in its input, or of the partition [default: files go by name]
    #[arg(long, value_name = "N")]
    index: Option<u32>,
    /// All the lines of an earlier step that this one reads whole
    #[arg(long = "side", value_name = "STEP=PATH", value_parser = side)]
    sides: Vec<(u32, PathBuf)>,
    #[command(flatten)]
    job: JobArgs,
}

#[derive(clap::Args)]
struct JobArgs {
    /// The app: a Python script, a folder that holds app.py, a .sql file, or a WebAssembly component
    #[arg(long, value_name = "APP", value_hint = ValueHint::AnyPath)]
    app: PathBuf,
    #[command(flatten)]
    given: flags::Given,
    /// A file with the columns of an input, for an app that asks for them
    #[arg(long, value_name = "[NAME=]PATH")]
    columns: Vec<String>,
    /// Keep records, and all text from the app, out of messages
    #[arg(long)]
    redact: bool,
    #[command(flatten)]
    read: Reading,
    #[command(flatten)]
    write: flags::Writing,
    #[command(flatten)]
    limits: flags::Limits,
}

fn side(text: &str) -> Result<(u32, PathBuf), String> {
    let (step, path) = flags::assignment(text)?;
    Ok((step.parse().map_err(|_| "write a step's number, `=` and a path")?, path.into()))
}

pub fn run(args: Args) -> ExitCode {
    let (job, result) = match &args.action {
        Action::Map(map) => (&map.task.job, map.task.run(&map.pipe_task())),
        Action::Reduce(task) => (&task.job, task.run(&task.reduce())),
        Action::Plan { inputs, job } => {
            (job, job.spec().and_then(|spec| pipe::plan(&spec, inputs)))
        }
    };
    super::exit(result.err().map(|fault| fault.explain(job.redact)))
}

/// Hadoop Streaming describes a task in its environment.
fn from_hadoop<T: std::str::FromStr>(name: &str) -> Option<T> {
    std::env::var(name).ok()?.parse().ok()
}

impl MapArgs {
    fn pipe_task(&self) -> PipeTask {
        let MapArgs { inputs, source, names, offset, task } = self;
        let (mut names, mut offset) = (names.clone(), *offset);
        if inputs.is_empty() && names.is_empty() {
            names.extend(from_hadoop("mapreduce_map_input_file"));
            offset = offset.or(from_hadoop("mapreduce_map_input_start"));
        }
        let (path, offset) = (inputs.first().cloned(), offset.unwrap_or(0));
        let position = InputPosition { source: *source, index: task.index, names, path, offset };
        PipeTask { inputs: inputs.clone(), ..task.pipe_task(Phase::Map, position) }
    }
}

impl TaskArgs {
    fn run(&self, task: &PipeTask) -> Result<()> {
        pipe::run(&self.job.spec()?, task)
    }

    fn reduce(&self) -> PipeTask {
        let index = self.index.or(from_hadoop("mapreduce_task_partition"));
        self.pipe_task(Phase::Reduce, InputPosition { index, ..InputPosition::default() })
    }

    fn pipe_task(&self, phase: Phase, position: InputPosition) -> PipeTask {
        let sides = self.sides.iter().cloned().collect();
        PipeTask { step: self.step, phase, inputs: Vec::new(), position, sides }
    }
}

impl JobArgs {
    fn spec(&self) -> Result<Spec> {
        let mut inputs: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for sample in &self.columns {
            // A folder such as `day=1` is no input's name.
            let named = sample.split_once('=').filter(|_| !Path::new(sample).exists());
            let (name, path) =
                named.filter(|(name, _)| !name.contains('/')).unwrap_or(("", sample));
            inputs.entry(name.into()).or_default().push(path.into());
        }
        let spec = Spec {
            app: self.app.clone(),
            inputs,
            read: self.read.get()?,
            write: self.write.get()?,
            limits: self.limits.get(),
            redact: self.redact,
            ..self.given.spec()?
        };
        super::setup::for_app(spec)
    }
}
