//! A job as its author builds it: typed steps that lead to an output.

mod by_key;
mod chain;
mod job;
mod join;
mod mapped;
mod repeat;
mod setup;
mod stage;
mod step;
mod top;
mod values;
mod whole;
mod write;

pub use chain::IntoMapped;
pub use job::Job;
pub use mapped::Mapped;
pub use repeat::round;
pub use setup::Setup;
pub use step::Step;
pub use values::Values;

use crate::out::Format;
use crate::{Result, wit};
use std::cell::Cell;
use std::rc::Rc;

/// What a map task reads.
#[derive(Clone)]
pub(crate) enum Source {
    /// With its fields' types, if it is rows that come as typed batches.
    Input(wit::Source, Option<Vec<String>>),
    Step(Rc<Node>),
    /// What the last round gave.
    Loop(Rc<repeat::Loop>),
}

type RunMap = Box<dyn FnOnce(usize, Format) -> Result>;
type RunReduce = Box<dyn FnOnce(Format) -> Result>;

/// A step with its types erased. An instance runs one task, so it takes each function at most once.
pub(crate) struct Node {
    /// Its place among the job's steps, set when the job is complete.
    index: Cell<u32>,
    name: &'static str,
    sources: Vec<Source>,
    sides: Vec<Rc<Node>>,
    shuffle: Option<wit::Shuffle>,
    /// Why the step cannot run as it was built.
    flaw: Option<&'static str>,
    /// Takes the source, and the format for a step without a shuffle.
    map: Cell<Option<RunMap>>,
    reduce: Cell<Option<RunReduce>>,
    render_key: fn(&[u8], &mut Vec<u8>),
}
