//! An app's plan as JSON, for a program that runs its tasks.

use crate::job::{InputFile, JobConfig, Source, Step};
use crate::sandbox::App;
use serde_json::{Value, json};

/// The version of this JSON and of the line protocol. New fields do not change it.
const VERSION: u32 = 1;

pub fn json(app: &App, config: &JobConfig, files: &[InputFile], needs_log: bool) -> Value {
    let steps: Value = config.plan.steps.iter().map(step).collect();
    let mut json = json!({ "version": VERSION, "steps": steps });
    if let Some(now) = config.settings.now_text() {
        json["now"] = now.into();
    }
    if app.is_query() {
        json["query"] = true.into();
    }
    if !files.is_empty() {
        json["files"] = files.iter().map(|it| it.name.as_str()).collect();
    }
    if needs_log {
        json["needs_log"] = true.into();
    }
    json
}

fn step(step: &Step) -> Value {
    json!({
        "name": step.name,
        "sources": step.sources.iter().map(source).collect::<Value>(),
        "shuffle": step.shuffle.map(|it| json!({ "total_order": it.total_order, "reducers": it.reducers })),
        "sides": step.sides,
    })
}

fn source(source: &Source) -> Value {
    match source {
        Source::Lines(input) => json!({ "reads": "lines", "input": input }),
        Source::Files(input) => json!({ "reads": "files", "input": input }),
        Source::Rows { input, .. } => json!({ "reads": "rows", "input": input }),
        Source::Nothing => json!({ "reads": "nothing" }),
        Source::Step(step) => json!({ "reads": "step", "step": step }),
    }
}
