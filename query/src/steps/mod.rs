//! Cutting a query's physical plan into the steps of a job.
//!
//! Each node's rows are a [`Flow`]. A node that works on a row at a time is put on top of its input,
//! in the same tasks. Any other needs certain rows to meet, and first moves them.
//!
//! | File | Job |
//! |---|---|
//! | `flow` | Rows, and the tasks that have them |
//! | `moves` | Storing, gathering, broadcasting, shuffling and sorting a flow |
//! | `joins` | Which of those each join needs |
//! | `sorts` | Which each sort needs |
//! | `step` | A finished step, as the host and its tasks get it |

mod flow;
mod joins;
mod moves;
mod sorts;
mod step;

pub use flow::Stored;
pub use step::Step;

use crate::host::Demands;
use crate::input::{Earlier, InputExec, Origin, Plan, with_inputs};
use crate::limits::{MERGED_BYTES, SMALL_BYTES, SMALL_STORED_BYTES, TOP_ROWS};
use crate::operations::Sources;
use crate::planner::Scan;
use crate::program::Sink;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Result, not_impl_err};
use datafusion::execution::TaskContext;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::memory::LazyMemoryExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::work_table::WorkTableExec;
use flow::{Feed, Flow, Size};
use std::sync::Arc;

/// What decides the steps of a plan, beside the plan.
#[derive(Clone)]
pub struct Layout<'a> {
    pub demands: Demands,
    pub sources: &'a Sources,
    /// The steps that have outgrown their size so far. Those up to the last of them do not depend on
    /// its size, so a revised plan begins as the one before it did.
    pub outgrown: &'a [(u32, u64)],
    /// The job's number for the plan's first step.
    pub first_step: u32,
    /// A union gives its inputs one after another.
    pub unions_keep_order: bool,
    /// Each join's left side is small, and its rows come in the order of the right.
    pub joins_keep_order: bool,
}

/// The steps that take the plan's rows to `sink`.
pub fn cut(plan: &Plan, sink: Sink, layout: Layout, context: &TaskContext) -> Result<Vec<Step>> {
    let mut cutter = Cutter { layout, context, steps: Vec::new(), subqueries: Vec::new(), tags: 0 };
    cutter.query(plan, |cutter, flow| cutter.add_step(flow, sink))?;
    Ok(cutter.steps)
}

struct Cutter<'a> {
    layout: Layout<'a>,
    context: &'a TaskContext,
    steps: Vec<Step>,
    /// The sides that hold the scalar subqueries of the query that is being cut, by their index.
    subqueries: Vec<Plan>,
    /// How many inputs of reducers have been given a tag.
    tags: u32,
}

impl Cutter<'_> {
    /// Cuts a query or a subquery, and lets `end` put its rows into a step.
    fn query<T>(
        &mut self,
        plan: &Plan,
        end: impl FnOnce(&mut Self, Flow) -> Result<T>,
    ) -> Result<T> {
        let (mut body, mut sides) = (plan, Vec::new());
        if let Some(with) = plan.downcast_ref::<ScalarSubqueryExec>() {
            body = with.input();
            for link in with.subqueries() {
                sides.push(self.query(&link.plan, Self::side)?);
            }
        }
        let outer = std::mem::replace(&mut self.subqueries, sides);
        let ended = self.flow(body).and_then(|flow| end(self, flow));
        self.subqueries = outer;
        ended
    }

    fn flow(&mut self, node: &Plan) -> Result<Flow> {
        if let Some(InputExec { origin: Origin::Scan(scan), .. }) = node.downcast_ref() {
            return Ok(self.scan(node, scan));
        } else if let Some(InputExec { origin: Origin::Earlier(earlier), .. }) = node.downcast_ref()
        {
            return Ok(self.earlier(node, earlier));
        } else if node.is::<UnionExec>() {
            return self.union(node);
        } else if node.is::<RecursiveQueryExec>() {
            return Ok(Flow::new(self.in_one_task(node)?, Feed::Nothing, Size::Unknown));
        }
        match node.children()[..] {
            [] if node.is::<LazyMemoryExec>() => {
                Ok(Flow::new(node.clone(), Feed::Nothing, Size::Unknown))
            }
            [] => Ok(Flow::new(node.clone(), Feed::Nothing, Size::AtMost(0))),
            [input] => {
                let input = self.flow(input)?;
                self.unary(node, input)
            }
            [left, right] => {
                let (left, right) = (self.flow(left)?, self.flow(right)?);
                self.join(node, left, right)
            }
            _ => not_impl_err!("{} cannot run in a job", node.name()),
        }
    }

    fn scan(&self, node: &Plan, scan: &Scan) -> Flow {
        let is_small = scan
            .size
            .is_some_and(|it| it.bytes <= SMALL_BYTES && it.stored_bytes <= SMALL_STORED_BYTES);
        let size = scan.size.map_or(Size::Unknown, |size| Size::About(size.bytes));
        Flow::reading(
            Stored::Table(scan.clone()),
            node.schema(),
            is_small && self.may_read_whole(),
            size,
        )
    }

    fn earlier(&self, node: &Plan, earlier: &Earlier) -> Flow {
        let bound = earlier.most_bytes.map_or(Size::Unknown, Size::AtMost);
        let size = earlier.bytes.map_or(bound, Size::About);
        let is_whole = size.is_within(SMALL_BYTES) && self.may_read_whole();
        let mut flow = Flow::reading(Stored::Step(earlier.step), node.schema(), is_whole, size);
        if earlier.holds_records {
            flow.branches[0].plan = InputExec::plan(Origin::Records, node.schema());
        }
        flow
    }

    fn may_read_whole(&self) -> bool {
        let Demands { splits, shuffles, fixed, .. } = self.layout.demands;
        !(splits || shuffles || fixed)
    }

    /// The job's number for the step that is added next.
    fn next_step(&self) -> u32 {
        self.layout.first_step + self.steps.len() as u32
    }

    fn unary(&mut self, node: &Plan, input: Flow) -> Result<Flow> {
        if let Some(aggregate) = node.downcast_ref::<AggregateExec>() {
            self.aggregate(node, aggregate, input)
        } else if let Some(sort) = node.downcast_ref::<SortExec>() {
            self.sort(node, sort, input)
        } else if let Some(limit) = node.downcast_ref::<GlobalLimitExec>() {
            self.limit(node, limit, input)
        } else if let Some(window) = node.downcast_ref::<BoundedWindowAggExec>() {
            self.window(node, window.window_expr(), input)
        } else if let Some(window) = node.downcast_ref::<WindowAggExec>() {
            self.window(node, window.window_expr(), input)
        } else if node.is::<FilterExec>() || node.is::<LocalLimitExec>() {
            Ok(input.under(node)?.filtered())
        } else if node.is::<ProjectionExec>() {
            input.under(node)
        } else if node.is::<UnnestExec>() {
            Ok(input.under(node)?.sized(Size::Unknown))
        } else {
            self.single(input)?.under(node)
        }
    }

    /// DataFusion has planned each aggregate as a partial one under a final one.
    fn aggregate(&mut self, node: &Plan, aggregate: &AggregateExec, input: Flow) -> Result<Flow> {
        let keys = aggregate.group_expr();
        let flow = match aggregate.mode() {
            AggregateMode::Partial => input,
            _ if keys.is_true_no_grouping() => self.single(input)?,
            _ => match self.single_if_within(input, MERGED_BYTES)? {
                merged if merged.is_small() => merged,
                spread => {
                    let schema = spread.schema.clone();
                    self.shuffle(vec![(spread, keys.input_exprs())], &schema, |mut it| {
                        Ok(it.remove(0))
                    })?
                }
            },
        };
        let is_fixed = node.schema().fields().iter().all(|it| it.data_type().is_primitive());
        let size = match keys.is_true_no_grouping() && is_fixed {
            true => Size::AtMost(8 * node.schema().fields().len() as u64),
            false => flow.size.filtered(),
        };
        Ok(flow.under(node)?.sized(size))
    }

    fn limit(&mut self, node: &Plan, limit: &GlobalLimitExec, mut input: Flow) -> Result<Flow> {
        let rows = limit.fetch().map(|fetch| fetch.saturating_add(limit.skip()));
        if let (Some(rows), false) = (rows, input.is_single) {
            let schema = input.schema.clone();
            input = input.then(schema, |plan| Ok(Arc::new(LocalLimitExec::new(plan, rows))))?;
        }
        let size = match rows {
            Some(..=TOP_ROWS) if !input.size.is_within(MERGED_BYTES) => Size::AtMost(MERGED_BYTES),
            _ => input.size.filtered(),
        };
        Ok(self.single(input)?.under(node)?.sized(size))
    }

    fn window(&mut self, node: &Plan, all: &[Arc<dyn WindowExpr>], input: Flow) -> Result<Flow> {
        let ordering = node.required_input_ordering().remove(0).map(|it| it.into_single().into());
        let mut partition_by = all[0].partition_by().to_vec();
        partition_by.retain(|key| all.iter().all(|other| other.partition_by().contains(key)));
        match ordering {
            _ if input.is_small() => input,
            None => self.single(input)?,
            Some(ordering) => self.sorted_apart(input, ordering, partition_by)?,
        }
        .under(node)
    }

    fn union(&mut self, node: &Plan) -> Result<Flow> {
        let (schema, mut flows) = (node.schema(), Vec::new());
        let named_as_union = |input: Plan| {
            let (own, names) = (input.schema(), schema.fields().iter().map(|it| it.name().clone()));
            let columns = own.fields().iter().enumerate();
            let columns = columns.map(|(at, field)| Arc::new(Column::new(field.name(), at)) as _);
            Ok(Arc::new(ProjectionExec::try_new(columns.zip(names), input)?) as Plan)
        };
        for input in node.children() {
            flows.push(self.flow(input)?.then(schema.clone(), named_as_union)?);
        }
        let size = flows.iter().fold(Size::About(0), |sum, flow| sum.plus(flow.size));
        let is_small = flows.iter().all(Flow::is_small) && size.is_within(SMALL_BYTES);
        if is_small && !self.layout.unions_keep_order {
            let concat = |inputs| {
                Ok(Arc::new(CoalescePartitionsExec::new(UnionExec::try_new(inputs)?)) as Plan)
            };
            return Ok(Flow { schema, ..self.together(flows, size, concat)? });
        }
        let read_bytes = flows.iter().map(|flow| flow.read_bytes).fold(0, u64::saturating_add);
        let branches = flows.into_iter().flat_map(|flow| flow.branches).collect();
        Ok(Flow { branches, schema, is_single: false, size, read_bytes })
    }

    /// A recursive query reads its tables again in each round, so they all become sides.
    fn in_one_task(&mut self, node: &Plan) -> Result<Plan> {
        let is_scan = |node: &Plan| Ok(node.is::<InputExec>());
        let recurs = |node: &Plan| Ok(node.is::<WorkTableExec>());
        if node.exists(is_scan)? && !node.exists(recurs)? && !node.is::<RecursiveQueryExec>() {
            let flow = self.flow(node)?;
            return self.side(flow);
        }
        let inputs = node.children().into_iter().map(|input| self.in_one_task(input));
        match inputs.collect::<Result<Vec<_>>>()? {
            none if none.is_empty() => Ok(node.clone()),
            inputs => with_inputs(node, inputs),
        }
    }
}
