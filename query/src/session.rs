//! DataFusion's settings and functions, as PostgreSQL's dialect needs them.

use crate::functions;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionStateBuilder, SessionStateDefaults, TaskContext};
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::prelude::SessionConfig;
use std::collections::HashMap;
use std::sync::Arc;

/// For planning. `config` holds the settings that have nothing to do with the dialect.
pub fn planning(config: SessionConfig) -> SessionStateBuilder {
    SessionStateBuilder::new()
        .with_config(config)
        .with_scalar_functions(scalar_functions())
        .with_aggregate_functions(aggregate_functions())
        .with_window_functions(SessionStateDefaults::default_window_functions())
}

/// For a task, which needs the functions and none of the rules. Every task pays for this call.
pub fn running(config: SessionConfig) -> Arc<TaskContext> {
    Arc::new(TaskContext::new(
        None,
        String::new(),
        config,
        by_name(scalar_functions(), |function| function.name()),
        HashMap::new(),
        by_name(aggregate_functions(), |function| function.name()),
        by_name(SessionStateDefaults::default_window_functions(), |function| function.name()),
        Arc::new(RuntimeEnv::default()),
    ))
}

fn scalar_functions() -> Vec<Arc<ScalarUDF>> {
    let mut all = SessionStateDefaults::default_scalar_functions();
    all.extend(functions::all().iter().filter_map(|overload| overload.own.clone()));
    all
}

fn aggregate_functions() -> Vec<Arc<AggregateUDF>> {
    let mut all = SessionStateDefaults::default_aggregate_functions();
    let moving: Vec<_> = all.iter().filter_map(functions::moving::function).collect();
    all.extend(moving);
    all.extend([functions::sum::function(), functions::float_sum::function()]);
    all.extend(functions::pick::functions());
    all
}

fn by_name<F>(functions: Vec<Arc<F>>, name: fn(&F) -> &str) -> HashMap<String, Arc<F>> {
    functions.into_iter().map(|function| (name(&function).to_owned(), function)).collect()
}
