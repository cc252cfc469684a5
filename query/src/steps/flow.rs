//! Rows on their way through the job: the plan that gives them, and the tasks that will run it.

use crate::input::{InputExec, Origin, Plan, with_inputs};
use crate::limits::{SMALL_BYTES, UNKNOWN_BYTES};
use crate::planner::Scan;
use crate::program::{Arrival, Sink};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;

/// The rows of one node of the query's plan.
#[derive(Clone)]
pub struct Flow {
    /// Several only for a `union all`.
    pub branches: Vec<Branch>,
    pub schema: SchemaRef,
    /// One task has all the rows.
    pub is_single: bool,
    pub size: Size,
    /// What its tasks read in all, roughly.
    pub read_bytes: u64,
}

/// A plan that no step holds yet, so that it can still grow.
#[derive(Clone)]
pub struct Branch {
    pub plan: Plan,
    pub feed: Feed,
}

/// What makes the tasks that run a branch.
#[derive(Clone)]
pub enum Feed {
    /// One task, with no input but sides.
    Nothing,
    /// A task for each split.
    Source(Source),
    /// The reducers of these maps.
    Shuffle(Vec<Map>, Arrival),
}

#[derive(Clone)]
pub struct Source {
    pub of: Stored,
    /// It is one split.
    pub is_whole: bool,
}

#[derive(Clone)]
pub enum Stored {
    Table(Scan),
    Step(u32),
}

#[derive(Clone)]
pub struct Map {
    pub source: Source,
    pub plan: Plan,
    pub sink: Sink,
}

/// The bytes of a flow's rows. A guess may cost time, but no result depends on it.
#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    About(u64),
    AtMost(u64),
    Unknown,
}

impl Size {
    pub fn most(self) -> Option<u64> {
        match self {
            Size::About(bytes) | Size::AtMost(bytes) => Some(bytes),
            Size::Unknown => None,
        }
    }

    pub fn is_within(self, limit: u64) -> bool {
        self.most().is_some_and(|bytes| bytes <= limit)
    }

    pub fn is_over(self, limit: u64) -> bool {
        matches!(self, Size::About(bytes) if bytes > limit)
    }

    /// After some rows are dropped.
    pub fn filtered(self) -> Size {
        self.most().map_or(Size::Unknown, Size::AtMost)
    }

    pub fn plus(self, other: Size) -> Size {
        match (self, other) {
            (Size::About(a), Size::About(b)) => Size::About(a.saturating_add(b)),
            _ => self.bounded_by(other, u64::saturating_add),
        }
    }

    /// Of every row beside every row of `other`.
    pub fn times(self, other: Size) -> Size {
        self.bounded_by(other, |a, b| (a.saturating_mul(b) / 8).max(a).max(b))
    }

    fn bounded_by(self, other: Size, bound: impl Fn(u64, u64) -> u64) -> Size {
        self.most().zip(other.most()).map_or(Size::Unknown, |(a, b)| Size::AtMost(bound(a, b)))
    }
}

impl Flow {
    pub fn new(plan: Plan, feed: Feed, size: Size) -> Flow {
        let is_single = match &feed {
            Feed::Nothing | Feed::Shuffle(_, Arrival::Gathered) => true,
            Feed::Source(source) => source.is_whole,
            Feed::Shuffle(..) => false,
        };
        let (schema, read_bytes) = (plan.schema(), size.most().unwrap_or(UNKNOWN_BYTES));
        Flow { branches: vec![Branch { plan, feed }], schema, is_single, size, read_bytes }
    }

    /// The rows of a table, or of an earlier step.
    pub fn reading(of: Stored, schema: SchemaRef, is_whole: bool, size: Size) -> Flow {
        let origin = if matches!(of, Stored::Table(_)) { Origin::Table } else { Origin::Stored };
        Flow::new(InputExec::plan(origin, schema), Feed::Source(Source { of, is_whole }), size)
    }

    /// Whether one task has the rows, and can hold them all.
    pub fn is_small(&self) -> bool {
        self.is_single && self.size.is_within(SMALL_BYTES)
    }

    /// Puts a node on top of the plan in each task. It gives rows of `schema`.
    pub fn then(mut self, schema: SchemaRef, add: impl Fn(Plan) -> Result<Plan>) -> Result<Flow> {
        for branch in &mut self.branches {
            branch.plan = add(branch.plan.clone())?;
        }
        Ok(Flow { schema, ..self })
    }

    /// Puts `node` on top, in place of its only input.
    pub fn under(self, node: &Plan) -> Result<Flow> {
        self.then(node.schema(), |input| with_inputs(node, vec![input]))
    }

    pub fn sized(self, size: Size) -> Flow {
        Flow { size, ..self }
    }

    pub fn filtered(self) -> Flow {
        Flow { size: self.size.filtered(), ..self }
    }
}
