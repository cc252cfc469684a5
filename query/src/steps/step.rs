//! A finished step, as the host and its tasks get it.

use super::Cutter;
use super::flow::{Branch, Feed, Flow, Map, Source, Stored};
use crate::codec;
use crate::host::description::Shuffle;
use crate::input::{InputExec, Origin, Plan, with_inputs};
use crate::limits::{PARTITION_BYTES, PARTITIONS};
use crate::operations::{Listing, Share};
use crate::program::{Arrival, Fragment, Program, Sink};
use crate::script::functions::Mark;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::physical_planning_context::{ScalarSubqueryResults, SubqueryIndex};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_optimizer::{
    PhysicalOptimizerRule, combine_partial_final_agg::CombinePartialFinalAggregate,
    ensure_requirements::EnsureRequirements, limit_pushdown::LimitPushdown,
    limit_pushdown_past_window::LimitPushPastWindows,
    limited_distinct_aggregation::LimitedDistinctAggregation,
    output_requirements::OutputRequirements, projection_pushdown::ProjectionPushdown,
    topk_aggregation::TopKAggregation, update_aggr_exprs::OptimizeAggregateOrder,
};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::scalar_subquery::{ScalarSubqueryExec, ScalarSubqueryLink};
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct Step {
    /// What it does, for the report.
    pub name: String,
    pub sources: Vec<Source>,
    pub sides: BTreeSet<u32>,
    pub shuffle: Option<Shuffle>,
    pub program: Program,
    pub operations: Listing,
    /// The size of its output that the later steps were planned for.
    pub most_bytes: Option<u64>,
}

impl Cutter<'_> {
    /// Ends the tasks of `flow` in `sink`, and gives the number of their step.
    pub fn add_step(&mut self, mut flow: Flow, sink: Sink) -> Result<u32> {
        let (mut maps, last) = match flow.branches[..] {
            [Branch { feed: Feed::Nothing | Feed::Shuffle(..), .. }] => {
                match flow.branches.remove(0) {
                    Branch { plan, feed: Feed::Shuffle(maps, arrival) } => {
                        (maps, Some((plan, Some(arrival))))
                    }
                    Branch { plan, .. } => (Vec::new(), Some((plan, None))),
                }
            }
            _ => (self.maps(flow, sink.clone())?, None),
        };
        maps.sort_by_key(|map| if let Sink::Hashed { tag, .. } = map.sink { tag } else { 0 });
        let scanned = maps.iter().filter_map(|map| match &map.source.of {
            Stored::Table(scan) => Some(scan.size?.bytes),
            Stored::Step(_) => None,
        });
        // It seldom changes as a table grows, so neither do the keys of `--cache`.
        let partitions = scanned.fold(0, u64::saturating_add) / PARTITION_BYTES;
        let is_routed = matches!(last, Some((_, Some(Arrival::Hashed | Arrival::Sorted { .. }))));
        let least_partitions =
            if is_routed { partitions.min(PARTITIONS).next_power_of_two() as u32 } else { 1 };
        let mut step = Step {
            name: String::new(),
            sources: Vec::new(),
            sides: BTreeSet::new(),
            shuffle: None,
            program: Program { maps: Vec::new(), reduce: None, least_partitions },
            operations: Listing::default(),
            most_bytes: None,
        };
        for Map { source, plan, sink } in maps {
            let earlier = match source.of {
                Stored::Step(earlier) => earlier.checked_sub(self.layout.first_step),
                Stored::Table(_) => None,
            };
            let follows = earlier.and_then(|it| self.steps[it as usize].operations.0.last());
            let share = Share {
                plan: &plan,
                sink: &sink,
                reads: Some(&source.of),
                follows,
                is_of_reduce: false,
            };
            let fragment = self.fragment(share, &mut step)?;
            step.program.maps.push(fragment);
            step.sources.push(source);
        }
        if let Some((plan, arrival)) = last {
            let share = Share {
                plan: &plan,
                sink: &sink,
                reads: None,
                follows: None,
                is_of_reduce: arrival.is_some(),
            };
            let fragment = self.fragment(share, &mut step)?;
            step.shuffle = arrival.as_ref().map(shuffle);
            match arrival {
                Some(arrival) => step.program.reduce = Some((arrival, fragment)),
                None => step.program.maps.push(fragment),
            }
        }
        if step.name.is_empty() {
            step.name = "select".into();
        }
        self.steps.push(step);
        Ok(self.next_step() - 1)
    }

    /// Notes in `step` what the plan reads and does.
    fn fragment(&self, share: Share, step: &mut Step) -> Result<Fragment> {
        let (plan, sink) = (self.with_subqueries(share.plan.clone())?, share.sink.clone());
        plan.clone().transform_up(|node| {
            if let Some(InputExec { origin: Origin::Side(side), .. }) = node.downcast_ref() {
                step.sides.insert(*side);
            }
            step.name_after(&node);
            Ok(Transformed::no(node))
        })?;
        // The host keeps its own copy of the steps that have run.
        let has_run = self.layout.outgrown.iter().any(|outgrown| self.next_step() <= outgrown.0);
        let plan = if has_run { plan } else { self.optimize(plan)? };
        let operations =
            step.operations.add(&Share { plan: &plan, ..share }, self.layout.sources)?;
        let plan = if has_run { Default::default() } else { codec::encode(plan)? };
        Ok(Fragment { plan, sink, operations })
    }

    /// Lets the plan read the scalar subqueries that it names.
    fn with_subqueries(&self, plan: Plan) -> Result<Plan> {
        let mut named = vec![false; self.subqueries.len()];
        plan.apply(|node| {
            node.apply_expressions(&mut |root| {
                root.apply(|expr| {
                    if let Some(subquery) = expr.downcast_ref::<ScalarSubqueryExpr>() {
                        named[subquery.index().as_usize()] = true;
                    }
                    Ok(TreeNodeRecursion::Continue)
                })
            })
        })?;
        if !named.contains(&true) {
            return Ok(plan);
        }
        let link = |(index, side): (usize, &Plan)| ScalarSubqueryLink {
            plan: if named[index] { side.clone() } else { Arc::new(EmptyExec::new(side.schema())) },
            index: SubqueryIndex::new(index),
        };
        let links = self.subqueries.iter().enumerate().map(link).collect();
        Ok(Arc::new(ScalarSubqueryExec::new(plan, links, ScalarSubqueryResults::new(named.len()))))
    }

    /// The rules of DataFusion's that make sense within one task.
    fn optimize(&self, plan: Plan) -> Result<Plan> {
        let rules: [&dyn PhysicalOptimizerRule; _] = [
            &OutputRequirements::new_add_mode(),
            &LimitedDistinctAggregation::new(),
            &EnsureRequirements::new(),
            &CombinePartialFinalAggregate::new(),
            &OptimizeAggregateOrder::new(),
            &ProjectionPushdown::new(),
            &OutputRequirements::new_remove_mode(),
            &TopKAggregation::new(),
            &LimitPushPastWindows::new(),
            &LimitPushdown::new(),
        ];
        let options = self.context.session_config().options();
        let plan = rules.iter().try_fold(plan, |plan, rule| rule.optimize(plan, options))?;
        let mut plan = plan.transform_up(without_waiting)?.data;
        if self.layout.joins_keep_order {
            plan = plan.transform_up(in_order)?.data;
        }
        Ok(match plan.output_partitioning().partition_count() {
            1 => plan,
            _ => Arc::new(CoalescePartitionsExec::new(plan)),
        })
    }
}

/// A filter holds rows back until it has a full batch. A fault in them would then come while the
/// task is on a later batch, and the host would look for the bad record in the wrong one.
fn without_waiting(node: Plan) -> Result<Transformed<Plan>> {
    Ok(match node.downcast_ref::<FilterExec>() {
        Some(filter) => Transformed::yes(Arc::new(filter.with_batch_size(1)?)),
        None => Transformed::no(node),
    })
}

/// A join leaves unmatched rows in their places only if their side claims an order. A merge of one
/// partition claims one, and does no work.
fn in_order(node: Plan) -> Result<Transformed<Plan>> {
    let Some(join) = node.downcast_ref::<HashJoinExec>() else { return Ok(Transformed::no(node)) };
    let order = [PhysicalSortExpr::new_default(Mark::position())].into();
    let ordered = Arc::new(SortPreservingMergeExec::new(order, join.right().clone()));
    with_inputs(&node, vec![join.left().clone(), ordered]).map(Transformed::yes)
}

fn shuffle(arrival: &Arrival) -> Shuffle {
    let partition_by = match arrival {
        Arrival::Sorted { sorting, .. } => Some(sorting.partition_by.len()),
        _ => None,
    };
    Shuffle {
        total_order: partition_by == Some(0),
        sort_values: partition_by > Some(0),
        reduces: true,
        reducers: matches!(arrival, Arrival::Gathered).then_some(1),
    }
}

impl Step {
    fn name_after(&mut self, node: &Plan) {
        const WORDS: [(&str, &str); 6] = [
            ("Join", "join"),
            ("Window", "window"),
            ("Aggregate", "aggregate"),
            ("Sort", "sort"),
            ("Recursive", "recursion"),
            ("Limit", "limit"),
        ];
        let is_sorted =
            matches!(node.downcast_ref(), Some(InputExec { origin: Origin::Sorted, .. }));
        let name = if is_sorted { "Sort" } else { node.name() };
        if let Some((_, word)) =
            WORDS.iter().find(|it| name.contains(it.0) && !self.name.contains(it.1))
        {
            self.name += if self.name.is_empty() { "" } else { ", " };
            self.name += word;
        }
    }
}
