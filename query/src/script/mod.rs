//! The runtime as the partner of a script, whose verbs and `mr.sql` come as a logical plan.
//!
//! | File | Job |
//! |---|---|
//! | `plan` | That plan, as `_relation.py` writes it |
//! | `relations`, `aggregates`, `scalars` | The same as DataFusion's |
//! | `catalog` | What `mr.sql` can name |
//! | `checked` | Keeping the errors of a function that was translated |
//! | `functions` | Calling Python, and marks for cutting the plan into steps |
//! | `values` | Arrays to and from Python's values |

mod aggregates;
mod catalog;
mod checked;
pub mod functions;
mod plan;
mod relations;
pub mod scalars;
pub mod values;

use crate::host::{self, Demands};
use crate::program::Sink;
use crate::steps::{self, Layout, Step, Stored};
use crate::{app, planner, session, sql, task};
use datafusion::arrow::datatypes::Schema;
use datafusion::common::Result;
use datafusion::logical_expr::{ident, lit};
use plan::{Ending, Prune, Query, Request};
use serde_json::{Value, json};
use std::sync::Arc;

/// Answers one request of the script, which is JSON as the answer is.
pub fn serve(request: &[u8]) -> Result<Vec<u8>, String> {
    let answer =
        match serde_json::from_slice(request).map_err(|error| format!("a bad plan: {error}"))? {
            Request::Describe(query) => {
                catalog::describe(&query).map_err(|error| sql::explain(&query.query, &error))?
            }
            Request::Prune(filter) => prune(&filter).map_err(|error| sql::explain("", &error))?,
            Request::Plan(query) => steps(&query).map_err(|error| sql::explain("", &error))?,
        };
    Ok(answer.to_string().into_bytes())
}

/// Declares the programs of the query's steps, and gives those steps.
fn steps(query: &Query) -> Result<Value> {
    let outgrown = host::current_revision().map(|it| it.outgrown).unwrap_or_default();
    let planning = planner::Planning::new(vec![Arc::new(checked::Planner)]);
    let (bound, sources) = relations::Builder::new(query, &outgrown, &planning.state).result()?;
    let planned = planning.physical(&bound, sources, !query.keeps_order)?;
    let types = query.columns.iter().map(|it| it.column_type.clone()).collect();
    let sink = match query.ending {
        Ending::Blocks => Sink::Stored,
        Ending::Result => Sink::Result(types),
        Ending::Records => {
            let names = query.columns.iter().map(|it| it.name.clone()).collect();
            Sink::Records { names, types, classes: query.classes.clone() }
        }
    };
    let layout = Layout {
        demands: Demands { fixed: query.small_output.is_none(), ..host::job_demands() },
        sources: &planned.sources,
        outgrown: &outgrown,
        first_step: query.first_step,
        unions_keep_order: true,
        joins_keep_order: query.keeps_order,
    };
    let mut steps = steps::cut(&planned.plan, sink, layout, &session::running(task::config()))?;
    if let (Ending::Blocks, Some(last)) = (query.ending, steps.last_mut()) {
        last.most_bytes = query.small_output;
    }
    let declare = |(number, step)| {
        app::declare(number, &step, query.is_tentative);
        described(step)
    };
    Ok((query.first_step..).zip(steps).map(declare).collect())
}

fn prune(Prune { step, source, columns, test, raises }: &Prune) -> Result<Value> {
    let fields = columns.iter().map(|it| planner::field(&it.into())).collect::<Result<Vec<_>>>()?;
    let columns = Vec::from_iter(columns.iter().map(|it| ident(&it.name)));
    let (test, raises) = (test.expr(&columns)?, raises.expr(&columns)?);
    let kept = if raises == lit(false) { test } else { test.or(raises) };
    app::declare_condition(
        *step,
        *source,
        &planner::condition::nodes(&[kept], &Schema::new(fields)),
    );
    Ok(Value::Null)
}

fn described(Step { name, sources, sides, shuffle, .. }: Step) -> Value {
    let sources = sources.into_iter().map(|source| match source.of {
        Stored::Step(step) => json!(step),
        Stored::Table(scan) => {
            json!((scan.input, Vec::from_iter(scan.fields.iter().map(|it| &it.0))))
        }
    });
    let shuffle = shuffle.map(|it| (it.total_order, it.sort_values, it.reduces, it.reducers));
    json!({"name": name, "sources": Vec::from_iter(sources), "sides": sides, "shuffle": shuffle})
}
