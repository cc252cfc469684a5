//! Running one fragment of the query in a task.
//!
//! | File | Job |
//! |---|---|
//! | `inputs`, `groups` | Batches for the plan's leaves |
//! | `sinks` | Where its batches go |
//! | `blocks` | Batches as the values of pairs |
//! | `running` | A quicker operator for the commonest window functions |
//! | `memory` | Keeping a partial aggregate small |
//! | `sorted_rows` | Rows as pairs that the host can sort |

mod blocks;
mod groups;
mod inputs;
mod memory;
mod running;
mod sinks;
mod sorted_rows;

pub use inputs::Inputs;

use crate::limits::BATCH_ROWS;
use crate::operations::Measures;
use crate::program::{Arrival, Fragment, Program, from_bytes};
use crate::{codec, host, session};
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNode;
use datafusion::execution::TaskContext;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::SessionConfig;
use futures::TryStreamExt;
use sinks::Writer;
use std::sync::Arc;

/// A task is one partition, on one thread. Dynamic filters would need to be shared between tasks.
pub fn config() -> SessionConfig {
    let mut config = SessionConfig::new()
        .with_target_partitions(1)
        .with_batch_size(BATCH_ROWS)
        .with_create_default_catalog_and_schema(false);
    let options = config.options_mut();
    options.execution.planning_concurrency = 1;
    options.optimizer.enable_dynamic_filter_pushdown = false;
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    options.optimizer.enable_topk_dynamic_filter_pushdown = false;
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    config
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().build()?.block_on(work)
}

pub fn map(source: u32) -> Result<()> {
    let program: Program = from_bytes(&host::program())?;
    let reducers = host::partitions();
    let partitions = program.least_partitions.next_multiple_of(reducers);
    let mut task = Task::new(&program.maps[source as usize], Inputs::default(), partitions)?;
    block_on(task.run())?;
    task.finish()
}

pub fn reduce() -> Result<()> {
    let program: Program = from_bytes(&host::program())?;
    let (arrival, fragment) = program.reduce.expect("the step shuffles");
    let mut task = Task::new(&fragment, Inputs::of_reducer(&arrival)?, 1)?;
    block_on(async {
        if matches!(arrival, Arrival::Sorted { sorting, .. } if sorting.partition_by.is_empty()) {
            return task.run().await;
        }
        // It runs even on no rows, of which an aggregate may still make one.
        task.inputs.next_partition();
        task.run().await?;
        while task.inputs.next_partition() {
            task.run().await?;
        }
        Ok(())
    })?;
    task.finish()
}

struct Task<'a> {
    fragment: &'a Fragment,
    inputs: Arc<Inputs>,
    context: Arc<TaskContext>,
    /// Among which its rows are routed.
    partitions: u32,
    /// Made once the plan's schema is known.
    writer: Option<Writer>,
    measures: Measures<'a>,
}

impl<'a> Task<'a> {
    fn new(fragment: &'a Fragment, inputs: Inputs, partitions: u32) -> Result<Task<'a>> {
        let inputs = Arc::new(inputs);
        let runtime =
            RuntimeEnvBuilder::new().with_memory_pool(Arc::new(memory::PartialAggregateLimit));
        let context = Arc::into_inner(session::running(config().with_extension(inputs.clone())));
        let context = Arc::new(context.expect("just made").with_runtime(runtime.build_arc()?));
        let measures = Measures::start(&fragment.operations);
        Ok(Task { fragment, inputs, context, partitions, writer: None, measures })
    }

    /// A plan keeps state, such as a join's table, so each run decodes its own.
    async fn run(&mut self) -> Result<()> {
        let plan = codec::decode(&self.fragment.plan, &self.context)?;
        let plan = self.measures.of(plan.transform_up(running::in_place_of)?.data)?;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => none.insert(Writer::new(&self.fragment.sink, &plan.schema(), self.partitions)?),
        };
        let mut batches = plan.execute(0, self.context.clone())?;
        while let Some(batch) = batches.try_next().await? {
            writer.write(batch)?;
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.writer.map_or(Ok(()), Writer::finish)?;
        self.measures.finish();
        // A `limit` may be met, or a join's other side be empty.
        host::skip_input();
        Ok(())
    }
}
