//! `mr inspect`: what an app takes and what it will do.

use super::flags::{self, Given};
use super::reading::Reading;
use crate::job::{
    ColumnKind, ColumnQuery, ColumnSpec, During, ErrorKind, Fault, Loop, Meter, Param, Result,
    Shape, Shuffle, Source, Spec, Step, printable, quoted,
};
use crate::planner::{self, Planner, argument};
use crate::toolchain::Runtime;
use bytesize::ByteSize;
use std::path::PathBuf;
use std::sync::Arc;

const EXAMPLES: &str = "\
Examples:
  mr inspect wc.wasm                                  Its parameters, steps, imports and digest
  mr inspect ngrams.wasm --param n=2 --param top=10   The steps may depend on parameters,
  mr inspect select.wasm orders.csv                   or on the fields of an input

The app runs only in the sandbox.";

/// Show an app's parameters, steps, imports and digest
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Python script, a folder that holds app.py, a .sql file, or a component
    #[arg(value_name = "APP")]
    app: PathBuf,
    /// Files that show the app the fields of its input
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,
    /// The same for a named input
    #[arg(long = "input", value_name = "NAME=PATH", value_parser = flags::assignment)]
    named: Vec<(String, String)>,
    #[command(flatten)]
    given: Given,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args) -> Result<()> {
    let mut spec = Spec { app: args.app, read: args.reading.get()?, ..args.given.spec()? };
    let positional = args.inputs.into_iter().map(|path| (String::new(), path));
    for (name, path) in positional.chain(args.named) {
        spec.inputs.entry(name).or_default().push(path);
    }
    let spec = super::setup::for_app(spec)?;
    let (app, wasm) = planner::load(&spec)?;
    let work = tempfile::tempdir().during(|| "make a temporary folder")?;
    let (storage, meter) = (&Arc::default(), &Meter::default());
    let planner = Planner { spec: &spec, app: &app, storage, work: work.path(), meter };
    let not_given = |query: &ColumnQuery| {
        Err(Fault::usage(format!("the steps depend on the fields of {}", argument(&query.input))))
    };
    let manifest = planner.describe(&not_given)?;
    let nothing_given = spec.params.is_empty() && spec.files.is_empty() && spec.inputs.is_empty();
    let (mut outputs, mut loops) = (Vec::new(), Vec::new());
    let steps = match planner.plan(&not_given, &mut String::new()) {
        Ok((mut config, mut inputs)) => {
            planner.settle(&mut config, &mut inputs)?;
            outputs.extend(
                config
                    .plan
                    .outputs
                    .iter()
                    .skip(usize::from(config.plan.open_after.is_some()))
                    .map(|it| format!("{}: {}", it.name, columns(&it.shape.columns()))),
            );
            loops.extend(config.plan.loops.iter().map(rounds));
            let known = &config.plan.steps[..config.plan.known_steps() as usize];
            let rest = config.plan.open_after.map(|_| "the rest is planned once these have run");
            known.iter().enumerate().flat_map(step).chain(rest.map(String::from)).collect()
        }
        Err(fault) if fault.kind == ErrorKind::Usage && nothing_given => unknown(&fault),
        Err(fault) => return Err(fault),
    };

    let mut lines = vec![format!("name:   {}", manifest.name)];
    lines.extend((!manifest.about.is_empty()).then(|| format!("about:  {}", manifest.about)));
    lines.push(format!("size:   {}", ByteSize(wasm.size() as u64)));
    lines.push(format!("blake3: {}", app.digest()));
    // A script's own partner is no part of it, and may have yet to be built.
    if let Some(Ok((digest, bytes))) = Runtime::of(&spec).is_none().then(|| app.partner(meter)) {
        lines.push(format!("and a partner of {}, blake3 {digest}", ByteSize(bytes.len() as u64)));
    }
    lines.extend(section("parameters", manifest.params.iter().map(param).collect()));
    lines.extend(section("steps", steps));
    if !loops.is_empty() {
        lines.extend(section("loops", loops));
    }
    if outputs.len() > 1 {
        lines.extend(section("outputs", outputs));
    }
    lines.extend(section("imports", app.imports()));
    super::print(lines.iter().map(|line| printable(line) + "\n").collect::<String>())
}

fn section(title: &str, items: Vec<String>) -> impl Iterator<Item = String> {
    let title = format!("{title}:{}", if items.is_empty() { " none" } else { "" });
    [String::new(), title].into_iter().chain(items.into_iter().map(|item| format!("  {item}")))
}

fn param(Param { name, about, default }: &Param) -> String {
    let default =
        default.as_ref().map_or("required".into(), |text| format!("default {}", quoted(text)));
    format!("{name} ({default})  {about}").trim_end().into()
}

fn unknown(fault: &Fault) -> Vec<String> {
    format!("not known yet: {fault}").lines().map(Into::into).collect()
}

pub fn step((index, step): (usize, &Step)) -> Vec<String> {
    let mut lines = vec![format!("{index} {}", step.name).trim_end().into()];
    lines.extend(step.sources.iter().map(|from| format!("  maps {}", source(from))));
    lines.extend(step.sides.iter().map(|side| format!("  reads all of step {side} in each task")));
    lines.extend(step.shuffle.map(|how| format!("  {}", shuffle(how))));
    lines.push(match &step.output {
        Shape::Pairs { key, value } => format!("  writes pairs: {}, {}", kind(key), kind(value)),
        Shape::Rows(fields) => format!("  writes rows: {}", columns(fields)),
    });
    lines
}

pub fn rounds(Loop { steps, state, next, pending, rounds }: &Loop) -> String {
    let until = pending.map(|step| format!(", or until step {step} is empty")).unwrap_or_default();
    format!(
        "steps {steps:?} run {rounds} times{until}; step {next} takes the place of step {state}"
    )
}

fn source(source: &Source) -> String {
    match source {
        Source::Lines(input) => format!("lines of {}", argument(input)),
        Source::Files(input) => format!("whole files of {}", argument(input)),
        Source::Rows { input, fields, .. } => {
            format!("rows of {}: {}", argument(input), columns(fields))
        }
        Source::Nothing => "nothing, in one task".into(),
        Source::Step(step) => format!("pairs of step {step}"),
    }
}

fn shuffle(Shuffle { total_order, sort_values, reduces, reducers }: Shuffle) -> String {
    let mut text = String::from(if reduces { "reduces" } else { "sorts" });
    text += if total_order { " in total order" } else { " by hash" };
    text.extend(sort_values.then_some(", values sorted"));
    text.extend(reducers.map(|count| format!(", reducers: {count}")));
    text
}

fn columns(columns: &[ColumnSpec]) -> String {
    let shown = columns.iter().map(|column| format!("{} ({})", column.name, kind(&column.kind)));
    shown.collect::<Vec<_>>().join(", ")
}

fn kind(kind: &ColumnKind) -> String {
    match kind {
        ColumnKind::Decimal { precision, scale } => format!("decimal {precision}.{scale}"),
        ColumnKind::Timestamp { utc: true, .. } => "UTC timestamp".into(),
        ColumnKind::Timestamp { utc: false, .. } => "timestamp".into(),
        plain => format!("{plain:?}").to_lowercase(),
    }
}
