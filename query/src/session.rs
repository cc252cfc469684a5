//! DataFusion's settings, functions and rules, as PostgreSQL's dialect needs them.

use datafusion::execution::{SessionStateBuilder, TaskContext};
use datafusion::prelude::SessionConfig;
use std::sync::Arc;

/// For planning. `config` holds the settings that have nothing to do with the dialect.
pub fn planning(config: SessionConfig) -> SessionStateBuilder {
    SessionStateBuilder::new().with_config(config).with_default_features()
}

/// For a task, which needs the functions and none of the rules. Every task pays for this call.
pub fn running(config: SessionConfig) -> Arc<TaskContext> {
    planning(config).build().task_ctx()
}
