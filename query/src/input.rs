//! The leaf of a physical plan: rows that the host gives.

use crate::planner::Scan;
use crate::task::Inputs;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, LexOrdering, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildrenPropertiesMode, DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning,
    PlanProperties, ReplaceChildrenOptions,
};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

pub type Plan = Arc<dyn ExecutionPlan>;

/// `node` on top of other inputs.
pub fn with_inputs(node: &Plan, inputs: Vec<Plan>) -> Result<Plan> {
    node.clone()
        .replace_children(inputs, ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    /// Only before the plan is cut into steps.
    Scan(Scan),
    Earlier(Earlier),
    /// The task's split of a table.
    Table,
    /// The task's split of an earlier step's output.
    Stored,
    /// The same, where Python wrote it.
    Records,
    /// The whole output of an earlier step. It may be read more than once.
    Side(u32),
    /// What the maps sent with this tag.
    Shuffled(u32),
    /// What the host has sorted.
    Sorted,
}

/// The output of a step that comes before the query's own.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Earlier {
    pub step: u32,
    /// Python's dicts, and not blocks.
    pub holds_records: bool,
    /// Its size, if it has outgrown `most_bytes`.
    pub bytes: Option<u64>,
    pub most_bytes: Option<u64>,
}

#[derive(Debug)]
pub struct InputExec {
    pub origin: Origin,
    properties: Arc<PlanProperties>,
}

impl InputExec {
    pub fn plan(origin: Origin, schema: SchemaRef) -> Plan {
        InputExec::ordered(origin, schema, None)
    }

    pub fn ordered(origin: Origin, schema: SchemaRef, ordering: Option<LexOrdering>) -> Plan {
        let properties = PlanProperties::new(
            EquivalenceProperties::new_with_orderings(schema, ordering),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Arc::new(InputExec { origin, properties: Arc::new(properties) })
    }
}

impl DisplayAs for InputExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.origin {
            Origin::Scan(scan) => write!(f, "InputExec: {}", scan.input),
            origin => write!(f, "InputExec: {origin:?}"),
        }
    }
}

impl ExecutionPlan for InputExec {
    fn name(&self) -> &str {
        "InputExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let inputs = context.session_config().get_extension::<Inputs>();
        let inputs = inputs.ok_or_else(|| internal_datafusion_err!("only a task has input"))?;
        let batches = futures::stream::iter(inputs.batches(self.origin.clone(), self.schema()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
