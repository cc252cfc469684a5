//! A job's plan, without running it.

use super::Caller;
use super::plan::Preparation;
use crate::job::{During, Plan, Result, Spec};
use std::sync::Arc;

/// The plan with which `mr run` would begin.
pub fn plan(spec: Spec, caller: &Caller) -> Result<Plan> {
    let (spec, work) = (Arc::new(spec), tempfile::tempdir().during(|| "make a temporary folder")?);
    let prepared = Preparation::new(&spec, Arc::default(), work.path(), caller)?;
    let (config, _) = prepared.workable_plan(Spec::clone(&spec), caller.watch())?.outcome?;
    Ok(config.plan)
}
