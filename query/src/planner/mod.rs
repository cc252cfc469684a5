//! From a query to one physical plan, as if a single task were to run it all.
//!
//! | File | Job |
//! |---|---|
//! | `tables` | The job's inputs as DataFusion's tables |
//! | `condition` | What the host may prune a scan by |
//! | `estimate` | How many rows a part of the plan gives |
//! | `join_order` | Which tables to join first, and which side to hold in memory |
//! | `narrow_groups` | Aggregating only the groups that a join keeps |

pub mod condition;
mod estimate;
mod join_order;
mod narrow_groups;
mod tables;

pub use tables::{Scan, Table, field};

use crate::input::Plan;
use crate::operations::Sources;
use crate::{session, sql, task, types};
use chrono::{SubsecRound, Utc};
use datafusion::arrow::datatypes::FieldRef;
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::datasource::source_as_provider;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Projection};
use datafusion::optimizer::Optimizer;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};
use std::sync::{Arc, Mutex};

/// A query, planned.
pub struct Planned {
    /// It has none of the physical optimiser's changes: those are made once it is cut into steps.
    pub plan: Plan,
    /// The name of each column of the result, and the host's name of its type.
    pub columns: Vec<(String, String)>,
    pub sources: Sources,
}

pub fn plan(query: &str) -> Result<Planned> {
    let (planning, mut sources) = (Planning::new(Vec::new()), Sources::default());
    let catalog = tables::JobCatalog::default();
    let bound = sql::logical_plan(query, &catalog, &planning.state, &mut sources)?;
    planning.physical(&bound, sources, true)
}

type Extensions = Vec<Arc<dyn ExtensionPlanner + Send + Sync>>;

pub struct Planning {
    pub state: SessionState,
    capture: Arc<Capture>,
    extensions: Extensions,
}

impl Planning {
    pub fn new(extensions: Extensions) -> Planning {
        let capture = Arc::new(Capture::default());
        let rules = PhysicalOptimizer::with_rules(vec![capture.clone()]).rules;
        let mut state =
            session::planning(task::config()).with_physical_optimizer_rules(rules).build();
        // Each reading moves the sandbox's clock on by a microsecond.
        state.execution_props_mut().query_execution_start_time = Some(Utc::now().trunc_subsecs(3));
        Planning { state, capture, extensions }
    }

    pub fn physical(
        self,
        bound: &LogicalPlan,
        sources: Sources,
        reorders_joins: bool,
    ) -> Result<Planned> {
        let Planning { state, capture, extensions } = self;
        let sources = sources.finished();
        let plan = state.optimize(bound)?;
        let pruning = Optimizer::with_rules(vec![Arc::new(OptimizeProjections::new())]);
        let reordered =
            if reorders_joins { join_order::reorder(plan)? } else { Transformed::no(plan) };
        let plan = match reordered.transformed {
            true => pruning.optimize(reordered.data, &state, |_, _| {})?,
            false => reordered.data,
        };
        let plan = plan.transform_up_with_subqueries(read_work_table_whole)?.data;
        let planner = DefaultPhysicalPlanner::with_extension_planners(extensions);
        task::block_on(planner.create_physical_plan(&plan, &state))?;
        let plan = capture.0.lock().expect("one thread").take().expect("the rule has run");
        // The optimiser may drop a field's metadata, which says whether its text is JSON.
        let column = |(bound, planned): (&FieldRef, &FieldRef)| {
            let field = bound.as_ref().clone().with_data_type(planned.data_type().clone());
            (bound.name().clone(), types::name_of(&field))
        };
        let columns =
            bound.schema().fields().iter().zip(plan.schema().fields()).map(column).collect();
        Ok(Planned { plan, columns, sources })
    }
}

/// Takes the plan, and leaves an empty one. DataFusion's planner would refuse the plan itself for
/// lacking the sorts that its optimiser adds.
#[derive(Debug, Default)]
struct Capture(Mutex<Option<Plan>>);

impl PhysicalOptimizerRule for Capture {
    fn optimize(&self, plan: Plan, _: &datafusion::config::ConfigOptions) -> Result<Plan> {
        let empty = datafusion::physical_plan::empty::EmptyExec::new(plan.schema());
        *self.0.lock().expect("one thread") = Some(plan);
        Ok(Arc::new(empty))
    }

    fn name(&self) -> &str {
        "capture"
    }

    fn schema_check(&self) -> bool {
        false
    }
}

/// A recursive query's scan of its own rows hides its projection, which could then not be encoded.
fn read_work_table_whole(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::TableScan(scan) = &plan else { return Ok(Transformed::no(plan)) };
    if scan.projection.is_none() || !source_as_provider(&scan.source)?.is::<CteWorkTable>() {
        return Ok(Transformed::no(plan));
    }
    let whole = LogicalPlanBuilder::scan(scan.table_name.clone(), scan.source.clone(), None)?;
    let columns = scan.projected_schema.columns().into_iter().map(Expr::Column).collect();
    let projection = Projection::try_new(columns, Arc::new(whole.build()?))?;
    Ok(Transformed::yes(LogicalPlan::Projection(projection)))
}
