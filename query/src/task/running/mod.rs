//! Running and moving sums, counts and row numbers, a batch at a time. DataFusion's window operator
//! makes several allocations for each row, and takes ten times as long. It keeps all other functions.

mod totals;

use crate::batches::with_schema;
use crate::input::{Plan, with_inputs};
use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::{concat, partition, take};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::BoundedWindowAggExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};
use std::fmt;
use std::sync::Arc;
use totals::Function;

/// Replaces a window operator, if it has only functions that are known here.
pub fn in_place_of(node: Plan) -> Result<Transformed<Plan>> {
    let running = node.downcast_ref().and_then(Window::of).is_some();
    Ok(if running { Transformed::yes(Arc::new(RunningExec(node))) } else { Transformed::no(node) })
}

/// It holds the operator that it stands for.
#[derive(Debug)]
struct RunningExec(Plan);

impl DisplayAs for RunningExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for RunningExec {
    fn name(&self) -> &str {
        "RunningExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.0.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.0.apply_expressions(visit)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> Result<Plan> {
        Ok(in_place_of(with_inputs(&self.0, inputs)?)?.data)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let mut window =
            self.0.downcast_ref().and_then(Window::of).expect("`in_place_of` has checked");
        let input = self.children()[0].execute(partition, context)?;
        let batches = input.map_ok(Some).chain(stream::iter([Ok(None)])).map(move |batch| {
            let done = match batch? {
                Some(batch) => window.add(batch),
                None => window.end_peers(),
            };
            done.map(|batches| stream::iter(batches).map(Ok))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.try_flatten())))
    }
}

/// Functions of the same window, on rows that come sorted by its partitions and its order.
struct Window {
    schema: SchemaRef,
    functions: Vec<Function>,
    partitions: Changes,
    /// Of the partition and the order together. Absent if no function's frame has the row's peers.
    peers: Option<Changes>,
    /// The latest peers, which wait until the last of them has come.
    waiting: Vec<RecordBatch>,
}

impl Window {
    fn of(operator: &BoundedWindowAggExec) -> Option<Window> {
        let all = operator.window_expr();
        let (partition_by, order_by) = (all[0].partition_by(), all[0].order_by());
        let is_one_window =
            all.iter().all(|it| it.partition_by() == partition_by && it.order_by() == order_by);
        if !is_one_window || operator.input_order_mode != InputOrderMode::Sorted {
            return None;
        }
        let functions =
            all.iter().map(|it| Function::of(it.as_ref())).collect::<Option<Vec<_>>>()?;
        let keys = partition_by.iter().chain(order_by.iter().map(|key| &key.expr));
        Some(Window {
            schema: operator.schema(),
            peers: functions
                .iter()
                .any(|it| it.has_peers)
                .then(|| Changes::of(keys.cloned().collect())),
            partitions: Changes::of(partition_by.into()),
            functions,
            waiting: Vec::new(),
        })
    }

    /// Gives the rows that are done.
    fn add(&mut self, input: RecordBatch) -> Result<Vec<RecordBatch>> {
        let (rows, mut columns) = (input.num_rows(), input.columns().to_vec());
        if rows == 0 {
            return Ok(Vec::new());
        }
        let starts = self.partitions.starts(&input)?;
        for function in &mut self.functions {
            columns.push(function.up_to_each_row(&input, &starts)?);
        }
        let batch = with_schema(&self.schema, columns, rows)?;
        let Some(peers) = &mut self.peers else { return Ok(vec![batch]) };
        let starts = peers.starts(&input)?;
        let (Some(&first), Some(&last)) = (starts.first(), starts.last()) else {
            self.waiting.push(batch);
            return Ok(Vec::new());
        };
        self.waiting.extend((first > 0).then(|| batch.slice(0, first)));
        let mut done = self.end_peers()?;
        let lasts =
            starts.windows(2).flat_map(|it| std::iter::repeat_n(it[1] as u32 - 1, it[1] - it[0]));
        done.push(self.with_totals_of(
            &batch.slice(first, last - first),
            &batch,
            lasts.collect(),
        )?);
        self.waiting.push(batch.slice(last, rows - last));
        Ok(done)
    }

    fn end_peers(&mut self) -> Result<Vec<RecordBatch>> {
        let waiting = std::mem::take(&mut self.waiting);
        let Some(last) = waiting.last() else { return Ok(waiting) };
        let last_row = |batch: &RecordBatch| vec![last.num_rows() as u32 - 1; batch.num_rows()];
        waiting.iter().map(|batch| self.with_totals_of(batch, last, last_row(batch))).collect()
    }

    /// Where a frame has peers, row `i` of `batch` gets the total of row `last_peers[i]` of `source`.
    fn with_totals_of(
        &self,
        batch: &RecordBatch,
        source: &RecordBatch,
        last_peers: Vec<u32>,
    ) -> Result<RecordBatch> {
        let (mut columns, last_peers) = (batch.columns().to_vec(), UInt32Array::from(last_peers));
        let first = columns.len() - self.functions.len();
        for (at, _) in (first..).zip(&self.functions).filter(|it| it.1.has_peers) {
            columns[at] = take(source.column(at), &last_peers, None)?;
        }
        with_schema(&self.schema, columns, batch.num_rows())
    }
}

/// Finds the rows whose keys differ from those of the row before.
struct Changes {
    keys: Vec<PhysicalExprRef>,
    /// The keys of the last row so far.
    last: Option<Vec<ArrayRef>>,
}

impl Changes {
    fn of(keys: Vec<PhysicalExprRef>) -> Changes {
        Changes { keys, last: None }
    }

    /// Ascending. The very first row is one.
    fn starts(&mut self, batch: &RecordBatch) -> Result<Vec<usize>> {
        let rows = batch.num_rows();
        let keys = self.keys.iter().map(|key| key.evaluate(batch)?.into_array(rows));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let before = self.last.replace(keys.iter().map(|key| key.slice(rows - 1, 1)).collect());
        if keys.is_empty() {
            return Ok(Vec::from_iter(before.is_none().then_some(0)));
        }
        let goes_on = match before {
            Some(before) => {
                let edges =
                    before.iter().zip(&keys).map(|(last, key)| concat(&[last, &key.slice(0, 1)]));
                partition(&edges.collect::<Result<Vec<_>, _>>()?)?.len() == 1
            }
            None => false,
        };
        Ok(partition(&keys)?.ranges().iter().map(|it| it.start).skip(goes_on.into()).collect())
    }
}
