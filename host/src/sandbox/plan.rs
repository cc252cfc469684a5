//! Checks what an app says about itself, and turns it into the host's own types.

use super::bindings::mr::app::description as wit;
use super::{clip, trap};
use crate::job::{
    ColumnKind, ColumnSpec, Fault, Loop, Manifest, Output, Param, Plan, Scan, Shape, Shuffle,
    Source, Step, limits,
};
use std::collections::HashSet;

/// What is wrong, in the engine's words.
pub enum Refusal {
    /// It broke a rule of the interface.
    Rule(String),
    /// It is well formed, but too large.
    Limit(String),
}

type Checked<T> = Result<T, Refusal>;

impl Refusal {
    pub fn fault(self, app: trap::Title) -> Fault {
        match self {
            Refusal::Rule(why) => trap::protocol(app, &why),
            Refusal::Limit(why) => trap::past_limit(app, &why),
        }
    }
}

fn require(holds: bool, otherwise: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(Refusal::Rule(otherwise.into())) }
}

pub fn at_most(count: usize, most: usize, what: &str) -> Checked<()> {
    match count > most {
        true => Err(Refusal::Limit(format!("it has {count} {what}, and the limit is {most}"))),
        false => Ok(()),
    }
}

fn one_to(count: usize, most: usize, what: &str) -> Checked<()> {
    require(count > 0, &format!("it has no {what}"))?;
    at_most(count, most, what)
}

fn name(text: String) -> Checked<String> {
    at_most(text.len(), limits::NAME_BYTES, "bytes in a name").map(|()| text)
}

pub fn manifest(manifest: wit::Manifest) -> Checked<Manifest> {
    at_most(manifest.params.len(), limits::PARAMS, "parameters")?;
    let params = manifest.params.into_iter().map(|param| {
        Ok(Param {
            name: name(param.name)?,
            about: clip(&param.about, limits::MESSAGE_BYTES),
            default: param.default,
        })
    });
    Ok(Manifest {
        name: name(manifest.name)?,
        about: manifest.about,
        params: params.collect::<Checked<_>>()?,
    })
}

pub fn plan(steps: Vec<wit::Step>) -> Checked<Plan> {
    let count = steps.len();
    one_to(count, limits::STEPS, "steps")?;
    let steps = (0..).zip(steps).map(|(index, raw)| step(raw, index, index as usize + 1 == count));
    steps.collect::<Checked<_>>().map(Plan::new)
}

fn step(step: wit::Step, index: u32, last: bool) -> Checked<Step> {
    at_most(step.sources.len(), limits::SOURCES, "sources in a step")?;
    at_most(step.sides.len(), limits::SOURCES, "sides in a step")?;
    require(step.sides.iter().all(|&side| side < index), "a side is not an earlier step")?;
    let sources = step.sources.into_iter().map(|raw| source(raw, index)).collect::<Checked<_>>()?;
    let shuffle = step.shuffle.map(shuffle).transpose()?;
    let output = match step.output {
        wit::Output::Pairs((key, value)) => Shape::Pairs { key: kind(key)?, value: kind(value)? },
        wit::Output::Rows(specs) => {
            require(last, "only the last step may write rows")?;
            require(
                shuffle.is_none_or(|shuffle| shuffle.reduces),
                "shuffled pairs cannot be written as rows",
            )?;
            rows(specs)?
        }
    };
    Ok(Step {
        name: name(step.name)?,
        sources,
        shuffle,
        sides: step.sides,
        output,
        program: None,
        operations: Default::default(),
    })
}

fn rows(specs: Vec<wit::ColumnSpec>) -> Checked<Shape> {
    let names: HashSet<_> = specs.iter().map(|spec| &spec.name).collect();
    require(names.len() == specs.len(), "two output columns have the same name")?;
    columns(specs).map(Shape::Rows)
}

pub fn named_output(name: String, specs: Vec<wit::ColumnSpec>) -> Checked<Output> {
    Ok(Output { name: output_name(name)?, shape: rows(specs)? })
}

/// It becomes a folder, which no reader may take for hidden or for a partition.
pub fn output_name(name: String) -> Checked<String> {
    one_to(name.len(), limits::OUTPUT_NAME_BYTES, "bytes in an output's name")?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let rule =
        "an output's name is not ASCII letters and digits, with any `_` or `-` after the first";
    require(is_plain && !name.starts_with(['_', '-']), rule).map(|()| name)
}

/// Adds the outputs that the app declared while it made `plan`.
pub fn with_outputs(mut plan: Plan, main: Option<String>, named: Vec<Output>) -> Checked<Plan> {
    plan.outputs[Output::MAIN].name = main.unwrap_or(Output::MAIN_NAME.into());
    plan.outputs.extend(named);
    let names: HashSet<_> = plan.outputs.iter().map(|it| it.name.to_ascii_lowercase()).collect();
    require(names.len() == plan.outputs.len(), "two outputs have the same name").map(|()| plan)
}

/// Adds the loops that the app declared while it made `plan`.
pub fn with_loops(mut plan: Plan, loops: Vec<Loop>) -> Checked<Plan> {
    for it in loops {
        one_to(it.rounds as usize, limits::ROUNDS as usize, "rounds in a loop")?;
        let order = [&[it.state], &it.steps[..], &[plan.steps.len() as u32 - 1]].concat();
        let rule = "a loop's steps do not ascend from after its state to before the last step";
        require(order.is_sorted_by(|a, b| a < b), rule)?;
        let has_its_ends = it.has(it.next) && it.pending.is_none_or(|step| it.has(step));
        require(has_its_ends, "what a round gives does not come from the loop's state")?;
        let is_apart = it.steps.iter().all(|&step| plan.loop_of(step).is_none());
        require(is_apart, "one loop lies within another")?;
        let mut between = (it.state..it.last()).filter(|&step| !it.has(step));
        let reads_early = between.any(|step| plan.step(step).reads().any(|read| it.has(read)));
        require(!reads_early, "a step outside a loop reads it before it has ended")?;
        plan.loops.push(it);
    }
    Ok(plan)
}

fn source(source: wit::Source, index: u32) -> Checked<Source> {
    Ok(match source {
        wit::Source::Lines(input) => Source::Lines(name(input)?),
        wit::Source::Files(input) => Source::Files(name(input)?),
        wit::Source::Rows(table) => {
            // Only an app that takes batches may read no fields, which its declarations tell.
            let fields = if table.fields.is_empty() { Vec::new() } else { columns(table.fields)? };
            Source::Rows { input: name(table.input)?, fields, scan: Scan::default() }
        }
        wit::Source::Step(step) if step < index => Source::Step(step),
        wit::Source::Step(_) => {
            return Err(Refusal::Rule("a source is not an earlier step".into()));
        }
    })
}

fn shuffle(shuffle: wit::Shuffle) -> Checked<Shuffle> {
    let wit::Shuffle { total_order, sort_values, reduces, reducers } = shuffle;
    one_to(reducers.unwrap_or(1) as usize, limits::REDUCERS as usize, "reducers")?;
    Ok(Shuffle { total_order, sort_values, reduces, reducers })
}

fn columns(specs: Vec<wit::ColumnSpec>) -> Checked<Vec<ColumnSpec>> {
    one_to(specs.len(), limits::COLUMNS, "columns")?;
    specs.into_iter().map(|spec| Ok(ColumnSpec::new(name(spec.name)?, kind(spec.kind)?))).collect()
}

fn kind(kind: wit::ColumnKind) -> Checked<ColumnKind> {
    Ok(match kind {
        wit::ColumnKind::Text => ColumnKind::Text,
        wit::ColumnKind::Bytes => ColumnKind::Bytes,
        wit::ColumnKind::Boolean => ColumnKind::Boolean,
        wit::ColumnKind::Integer => ColumnKind::Integer,
        wit::ColumnKind::Unsigned => ColumnKind::Unsigned,
        wit::ColumnKind::Float => ColumnKind::Float,
        wit::ColumnKind::Decimal((precision, scale)) => {
            require(precision > 0 && scale <= precision, "a decimal has no room for its scale")?;
            ColumnKind::Decimal { precision, scale }
        }
        wit::ColumnKind::Date => ColumnKind::Date,
        wit::ColumnKind::Timestamp((digits, utc)) => ColumnKind::Timestamp { digits, utc },
        wit::ColumnKind::Json => ColumnKind::Json,
    })
}

/// A column as the app sees it.
pub fn lower(spec: &ColumnSpec) -> wit::ColumnSpec {
    let kind = match spec.kind {
        ColumnKind::Text => wit::ColumnKind::Text,
        ColumnKind::Bytes => wit::ColumnKind::Bytes,
        ColumnKind::Boolean => wit::ColumnKind::Boolean,
        ColumnKind::Integer => wit::ColumnKind::Integer,
        ColumnKind::Unsigned => wit::ColumnKind::Unsigned,
        ColumnKind::Float => wit::ColumnKind::Float,
        ColumnKind::Decimal { precision, scale } => wit::ColumnKind::Decimal((precision, scale)),
        ColumnKind::Date => wit::ColumnKind::Date,
        ColumnKind::Timestamp { digits, utc } => wit::ColumnKind::Timestamp((digits, utc)),
        ColumnKind::Json => wit::ColumnKind::Json,
    };
    wit::ColumnSpec { name: spec.name.clone(), kind }
}
