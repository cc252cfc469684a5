//! The ways in which rows get from some tasks to others.

use super::Cutter;
use super::flow::{Branch, Feed, Flow, Map, Size, Source, Stored};
use crate::codec;
use crate::input::{InputExec, Origin, Plan};
use crate::program::{Arrival, Sink, SortKey, Sorting};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalExprRef};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use std::sync::Arc;

pub type Keys = Vec<PhysicalExprRef>;

impl Cutter<'_> {
    /// The step whose output is the rows of `flow`.
    fn store(&mut self, flow: Flow) -> Result<u32> {
        match flow.stored_step() {
            Some(step) => Ok(step),
            None => self.add_step(flow, Sink::Stored),
        }
    }

    /// The same rows, read back from a step. If `is_whole`, one task gets them all.
    pub fn stored(&mut self, flow: Flow, is_whole: bool) -> Result<Flow> {
        let (schema, size) = (flow.schema.clone(), flow.size);
        Ok(Flow::reading(Stored::Step(self.store(flow)?), schema, is_whole, size))
    }

    /// A leaf that gives all the rows, to any task of a later step.
    pub fn side(&mut self, flow: Flow) -> Result<Plan> {
        let schema = flow.schema.clone();
        Ok(InputExec::plan(Origin::Side(self.store(flow)?), schema))
    }

    /// The flow, with a size that is within `limit` if it really is. Where that is in doubt, it is
    /// stored and taken to be. Should it turn out larger, the plan is revised, and its size is known.
    pub fn measured(&mut self, flow: Flow, limit: u64) -> Result<Flow> {
        let is_sure = flow.size.is_within(limit / 8) || flow.size.is_over(limit);
        if is_sure || self.layout.demands.fixed {
            return Ok(flow);
        }
        let (schema, bound, count) = (flow.schema.clone(), flow.size.most(), self.steps.len());
        let step = self.store(flow)?;
        let size = match self.layout.outgrown.iter().find(|outgrown| outgrown.0 == step) {
            Some(&(_, bytes)) => Size::About(bytes),
            None if self.steps.len() > count => {
                self.steps.last_mut().expect("one was added").most_bytes = Some(limit);
                Size::AtMost(bound.map_or(limit, |bound| bound.min(limit)))
            }
            None => bound.map_or(Size::Unknown, Size::AtMost),
        };
        Ok(Flow::reading(Stored::Step(step), schema, false, size))
    }

    /// Gives all the rows to one task if they take at most `limit`, or if it has them and can hold them.
    pub fn single_if_within(&mut self, flow: Flow, limit: u64) -> Result<Flow> {
        if flow.is_small() || self.layout.demands.shuffles {
            return Ok(flow);
        }
        let flow = self.measured(flow, limit)?;
        if flow.size.is_within(limit) { self.single(flow) } else { Ok(flow) }
    }

    /// Gives all the rows to one task, in the order of the tasks that had them.
    pub fn single(&mut self, flow: Flow) -> Result<Flow> {
        let is_mapped = flow.branches.iter().all(|it| matches!(it.feed, Feed::Source(_)));
        if flow.is_single {
            Ok(flow)
        } else if self.layout.demands.fixed || (is_mapped && flow.stored_step().is_none()) {
            let (schema, size) = (flow.schema.clone(), flow.size);
            let (input, maps) = self.hashed(flow, &[])?;
            Ok(Flow { schema, ..Flow::new(input, Feed::Shuffle(maps, Arrival::Gathered), size) })
        } else {
            self.stored(flow, true)
        }
    }

    /// Gives several flows to the same single task, which runs what `combine` makes of their plans.
    pub fn together(
        &mut self,
        flows: Vec<Flow>,
        size: Size,
        combine: impl FnOnce(Vec<Plan>) -> Result<Plan>,
    ) -> Result<Flow> {
        let needs_input =
            |flow: &&Flow| flow.branches.iter().any(|it| !matches!(it.feed, Feed::Nothing));
        let has_one_feed = flows.iter().filter(needs_input).count() <= 1;
        let (mut plans, mut all_maps, mut only_feed) = (Vec::new(), Vec::new(), Feed::Nothing);
        for mut flow in flows {
            let feed = flow.is_single.then(|| &flow.branches[0].feed);
            let (plan, maps) = match feed {
                Some(Feed::Nothing) => (flow.branches.remove(0).plan, Vec::new()),
                Some(Feed::Shuffle(maps, Arrival::Gathered)) => {
                    (flow.branches[0].plan.clone(), maps.clone())
                }
                Some(feed) if has_one_feed => {
                    only_feed = feed.clone();
                    (flow.branches.remove(0).plan, Vec::new())
                }
                _ => self.hashed(flow, &[])?,
            };
            plans.push(plan);
            all_maps.extend(maps);
        }
        let feed = if all_maps.is_empty() {
            only_feed
        } else {
            Feed::Shuffle(all_maps, Arrival::Gathered)
        };
        Ok(Flow::new(combine(plans)?, feed, size))
    }

    /// Rows with equal keys meet at one reducer, which runs what `combine` makes of its inputs. It
    /// gets them in the order given, so the last need not wait in its memory.
    pub fn shuffle(
        &mut self,
        flows: Vec<(Flow, Keys)>,
        schema: &SchemaRef,
        combine: impl FnOnce(Vec<Plan>) -> Result<Plan>,
    ) -> Result<Flow> {
        let read_bytes = flows.iter().map(|it| it.0.read_bytes).fold(0, u64::saturating_add);
        let hashed = flows.into_iter().map(|(flow, keys)| self.hashed(flow, &keys));
        let (inputs, maps): (Vec<_>, Vec<_>) = hashed.collect::<Result<_>>()?;
        let feed = Feed::Shuffle(maps.concat(), Arrival::Hashed);
        Ok(Flow {
            schema: schema.clone(),
            read_bytes,
            ..Flow::new(combine(inputs)?, feed, Size::Unknown)
        })
    }

    /// The maps that send the rows by their `keys`, and the leaf by which a reducer gets them.
    fn hashed(&mut self, flow: Flow, keys: &[PhysicalExprRef]) -> Result<(Plan, Vec<Map>)> {
        let (schema, tag) = (flow.schema.clone(), self.tags);
        self.tags += 1;
        let (flow, keys) = with_keys(flow, keys)?;
        let maps = self.maps(flow, Sink::Hashed { tag, keys, columns: schema.fields().len() })?;
        Ok((InputExec::plan(Origin::Shuffled(tag), schema), maps))
    }

    /// Sorts the rows of each value of `partition_by`, and gives those to one task. Without any such
    /// keys, that is all the rows.
    pub fn sorted_apart(
        &mut self,
        flow: Flow,
        ordering: LexOrdering,
        partition_by: Keys,
    ) -> Result<Flow> {
        let is_total = partition_by.is_empty();
        let mut sorted = self.sorted(flow, ordering.clone(), partition_by)?;
        if is_total && !sorted.is_single {
            sorted = self.single(sorted)?;
            let leaf = &mut sorted.branches[0].plan;
            let origin =
                leaf.downcast_ref::<InputExec>().expect("it has just moved").origin.clone();
            *leaf = InputExec::ordered(origin, leaf.schema(), Some(ordering));
        }
        Ok(sorted)
    }

    /// Has the host sort the rows, which it does in bounded memory. Without `partition_by`, the
    /// tasks' rows follow each other in order.
    pub fn sorted(
        &mut self,
        flow: Flow,
        ordering: LexOrdering,
        partition_by: Keys,
    ) -> Result<Flow> {
        let (schema, size, read_bytes) = (flow.schema.clone(), flow.size, flow.read_bytes);
        let fields = schema.fields().iter().map(|it| SortField::new(it.data_type().clone()));
        if !RowConverter::supports_fields(&Vec::from_iter(fields)) {
            let sort = |input| Ok(Arc::new(SortExec::new(ordering.clone(), input)) as Plan);
            return self.single(flow)?.then(schema, sort);
        }
        let exprs: Keys = ordering.iter().map(|key| key.expr.clone()).chain(partition_by).collect();
        let (flow, mut columns) = with_keys(flow, &exprs)?;
        let partition_by = columns.split_off(ordering.len());
        let keys = ordering.iter().zip(columns).map(|(key, column)| SortKey {
            column,
            descending: key.options.descending,
            nulls_first: key.options.nulls_first,
        });
        let sorting =
            Sorting { keys: keys.collect(), partition_by, columns: schema.fields().len() };
        let arrival = Arrival::Sorted {
            sorting: sorting.clone(),
            schema: codec::encode_schema(&flow.schema)?,
        };
        let feed = Feed::Shuffle(self.maps(flow, Sink::Sorted(sorting))?, arrival);
        Ok(Flow {
            read_bytes,
            ..Flow::new(InputExec::ordered(Origin::Sorted, schema, Some(ordering)), feed, size)
        })
    }

    /// The maps of a step that take the rows to `sink`. A branch that cannot be a map is stored first.
    pub fn maps(&mut self, flow: Flow, sink: Sink) -> Result<Vec<Map>> {
        let mut maps = Vec::new();
        for Branch { plan, feed } in flow.branches {
            let (source, plan) = match feed {
                Feed::Source(source) => (source, plan),
                feed => {
                    let step = self.add_step(Flow::new(plan, feed, flow.size), Sink::Stored)?;
                    let source = Source { of: Stored::Step(step), is_whole: false };
                    (source, InputExec::plan(Origin::Stored, flow.schema.clone()))
                }
            };
            maps.push(Map { source, plan, sink: sink.clone() });
        }
        Ok(maps)
    }
}

impl Flow {
    /// The step whose output these rows are, as they are.
    fn stored_step(&self) -> Option<u32> {
        match &self.branches[..] {
            [Branch { plan, feed: Feed::Source(Source { of: Stored::Step(step), .. }) }] => {
                matches!(plan.downcast_ref::<InputExec>()?.origin, Origin::Stored).then_some(*step)
            }
            _ => None,
        }
    }
}

/// The column of each key. Those that are not yet columns are added at the end.
fn with_keys(flow: Flow, keys: &[PhysicalExprRef]) -> Result<(Flow, Vec<usize>)> {
    let own = flow.schema.fields().iter().enumerate();
    let mut columns: Vec<(PhysicalExprRef, String)> = own
        .map(|(at, it)| (Arc::new(Column::new(it.name(), at)) as _, it.name().clone()))
        .collect();
    let place = |key: &PhysicalExprRef| match key.downcast_ref::<Column>() {
        Some(column) => column.index(),
        None => {
            columns.push((key.clone(), format!("key {}", columns.len())));
            columns.len() - 1
        }
    };
    let places = keys.iter().map(place).collect();
    if columns.len() == flow.schema.fields().len() {
        return Ok((flow, places));
    }
    let project = |input| Ok(Arc::new(ProjectionExec::try_new(columns.clone(), input)?) as Plan);
    let schema = project(InputExec::plan(Origin::Stored, flow.schema.clone()))?.schema();
    Ok((flow.then(schema, project)?, places))
}
