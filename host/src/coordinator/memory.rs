//! The coordinator's memory for the reduce tasks that a plan asks for. It comes out of `--memory`.

use crate::job::limits::{BYTES_PER_REDUCER, WORKER_MEMORY_FLOOR};
use crate::job::{ErrorKind, Fault, JobConfig, Plan, Result, Spec, Step};
use crate::platform::machine_memory;
use bytesize::ByteSize;

/// The coordinator may take one part in this many.
const PARTS: u64 = 4;

/// Each reducer counts once, and again for each time that the greediest step reads its part.
pub fn for_reducers(plan: &Plan) -> u64 {
    let asked = |step: &Step| u64::from(step.shuffle.and_then(|it| it.reducers).unwrap_or(0));
    let parts_read = |step: &Step| step.reads().map(|it| asked(plan.step(it))).sum::<u64>();
    let reducers: u64 = plan.steps.iter().map(asked).sum();
    BYTES_PER_REDUCER * (reducers + plan.steps.iter().map(parts_read).max().unwrap_or(0))
}

pub fn check(config: &JobConfig, spec: &Spec) -> Result<()> {
    let needed = PARTS * for_reducers(&config.plan);
    // Even the smallest --memory does for many thousands.
    let has = || spec.memory.unwrap_or_else(|| machine_memory() / 4 * 3);
    if needed <= WORKER_MEMORY_FLOOR || needed <= has() {
        return Ok(());
    }
    let (app, has, needed) = (&config.app_name, ByteSize(has()), ByteSize(needed));
    let what =
        format!("app `{app}` asks for more reducers than a job with {has} of memory can run");
    Err(Fault::new(ErrorKind::Memory, what).help(format!("it takes a --memory of over {needed}")))
}
