//! Counting the rows of a task's operations, and showing the host which of them is running.

use super::in_order;
use crate::host;
use crate::input::Plan;
use crate::program::Numbering;
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildrenPropertiesMode, DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties,
    ReplaceChildrenOptions,
};
use futures::{StreamExt, stream};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::task::Poll;

/// The number of the operation that is running, which the host samples.
static RUNNING: AtomicU32 = AtomicU32::new(0);

#[derive(Debug, Default)]
struct Rows {
    came: AtomicU64,
    went: AtomicU64,
}

/// Those of one task.
pub struct Measures<'a> {
    numbering: &'a Numbering,
    rows: BTreeMap<u32, Arc<Rows>>,
}

impl<'a> Measures<'a> {
    /// Whatever runs outside the plan's nodes counts as writing.
    pub fn start(numbering: &'a Numbering) -> Measures<'a> {
        RUNNING.store(numbering.writes, Relaxed);
        // SAFETY: it is a valid number, and the task's one thread does not write it meanwhile.
        let running = std::slice::from_ref(unsafe { &*RUNNING.as_ptr() });
        host::watch_operation(running, numbering.reads, numbering.writes);
        Measures { numbering, rows: BTreeMap::new() }
    }

    /// The fragment's plan, with a counter on top of each node that is an operation.
    pub fn of(&mut self, plan: Plan) -> Result<Plan> {
        let Numbering { nodes, writes, .. } = self.numbering;
        if in_order(&plan).len() != nodes.len() {
            return Ok(plan);
        }
        let sink = self.rows.entry(*writes).or_default().clone();
        self.wrap(&plan, &sink, &mut nodes.iter())
    }

    /// It meets the nodes as `in_order` does before it turns them round, so it takes `numbers` from
    /// their end.
    fn wrap(
        &mut self,
        node: &Plan,
        reader: &Arc<Rows>,
        numbers: &mut std::slice::Iter<Option<u32>>,
    ) -> Result<Plan> {
        let number = numbers.next_back().copied().flatten();
        let own = number.map(|number| self.rows.entry(number).or_default().clone());
        let inputs = node.children().into_iter().rev();
        let inputs = inputs.map(|input| self.wrap(input, own.as_ref().unwrap_or(reader), numbers));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        inputs.reverse();
        let inner = match inputs.is_empty() {
            true => node.clone(),
            false => node.clone().replace_children(
                inputs,
                ReplaceChildrenOptions::new(ChildrenPropertiesMode::Keep),
            )?,
        };
        Ok(match number.zip(own) {
            Some((number, own)) => {
                Arc::new(MeasuredExec { inner, number, own, reader: reader.clone() })
            }
            None => inner,
        })
    }

    /// A leaf gives the rows that it reads, and the sink writes those that it is given.
    pub fn finish(self) {
        for (number, rows) in self.rows {
            let (came, went) = (rows.came.load(Relaxed), rows.went.load(Relaxed));
            let went = if number == self.numbering.writes { came } else { went };
            host::count_rows(number, came, went);
        }
    }
}

#[derive(Clone, Debug)]
struct MeasuredExec {
    inner: Plan,
    number: u32,
    own: Arc<Rows>,
    /// Of the operation that takes its rows.
    reader: Arc<Rows>,
}

impl DisplayAs for MeasuredExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for MeasuredExec {
    fn name(&self) -> &str {
        "MeasuredExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.inner.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.inner]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut inputs: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(MeasuredExec { inner: inputs.remove(0), ..MeasuredExec::clone(&self) }))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let MeasuredExec { inner, number, own, reader } = self.clone();
        let (mut batches, is_leaf) =
            (inner.execute(partition, context)?, inner.children().is_empty());
        let counted = stream::poll_fn(move |waker| {
            let outer = RUNNING.swap(number, Relaxed);
            let polled = batches.poll_next_unpin(waker);
            RUNNING.store(outer, Relaxed);
            if let Poll::Ready(Some(Ok(batch))) = &polled {
                let counts =
                    [&own.went, &reader.came].into_iter().chain(is_leaf.then_some(&own.came));
                counts.for_each(|count| _ = count.fetch_add(batch.num_rows() as u64, Relaxed));
            }
            polled
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), counted)))
    }
}
