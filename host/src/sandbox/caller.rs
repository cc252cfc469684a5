//! What a caller gives an app, and what it gets back.

use super::operations::Measured;
use crate::job::{
    Batch, ColumnQuery, ColumnSpec, Fault, Files, Meter, Output, OutputFormat, Pairs, Result,
    Settings, Sink, Spec, Step, TableStatistics, TaskId,
};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// The limits of one instance.
#[derive(Clone, Copy, Debug)]
pub struct GuestLimits {
    pub memory: u64,
    /// For its memory together with the host's copies of its largest batch and emitted record...
    pub ceiling: u64,
    /// ...of which the host makes this many.
    pub input_copies: u64,
    pub output_copies: u64,
    pub timeout: Duration,
    /// What it may emit, beside `output_per_input_byte` for each byte that it has consumed...
    pub output: u64,
    pub output_per_input_byte: u64,
    /// ...but never more than this.
    pub output_cap: u64,
}

/// Answers `input-columns` and `input-kinds`.
pub type ColumnLookup<'a> = dyn Fn(&ColumnQuery) -> Result<Vec<ColumnSpec>> + Sync + 'a;

/// Answers the questions of an app that plans whose answers its tasks do not get.
pub trait InputFacts: Sync {
    /// Whether there is an answer to be had about the input of `query`.
    fn has_input(&self, query: &ColumnQuery) -> bool;
    fn statistics(&self, input: &str, fields: &[String]) -> Result<Option<TableStatistics>>;
    fn input_names(&self) -> Vec<String>;
    fn demands(&self) -> Demands;
    fn revision(&self) -> Option<Revision<'_>>;
}

/// What a job asks of its plan, as `wit/programs.wit` describes.
#[derive(Clone, Copy, Default)]
pub struct Demands {
    pub splits: bool,
    pub shuffles: bool,
    pub fixed: bool,
    pub cautious: bool,
    pub output_format: Option<OutputFormat>,
}

impl Demands {
    pub fn of(spec: &Spec) -> Demands {
        Demands {
            splits: spec.split_size.is_some() || spec.cache.is_some(),
            shuffles: spec.reducers.is_some(),
            fixed: spec.inputs_are_samples,
            // A job whose tasks others run cannot start again.
            cautious: spec.is_cautious || spec.inputs_are_samples,
            output_format: spec.write.format,
        }
    }
}

/// Why a plan is made again.
#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub draft: &'a [u8],
    /// Each step whose parts took more than the plan allowed for, and what they took.
    pub outgrown: &'a [(u32, u64)],
    /// Each step that leaves notes and has ended, with its different ones.
    pub notes: &'a [(u32, Arc<[String]>)],
}

/// What every call into an app can reach.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub settings: &'a Settings,
    pub files: &'a dyn Files,
    /// While planning. Tasks get the answers that `settings` holds.
    pub columns: Option<&'a ColumnLookup<'a>>,
    pub facts: Option<&'a dyn InputFacts>,
    pub limits: GuestLimits,
    pub meter: &'a Meter,
}

/// Which map or reduce an instance runs.
#[derive(Clone, Copy)]
pub struct TaskRole<'a> {
    /// Also seeds the random numbers, unless there is a `seed`.
    pub id: TaskId,
    pub seed: Option<u64>,
    /// For a map: the index of its source in the step.
    pub source: u32,
    /// For a map: the reducers of its step, where they are known.
    pub reducers: Option<u32>,
    /// Whether it may make code of its own.
    pub compiles: bool,
    pub step: &'a Step,
    pub outputs: &'a [Output],
}

/// What one map or reduce reads and writes.
pub struct TaskIo<'a> {
    pub role: TaskRole<'a>,
    pub input: &'a mut dyn TaskInput,
    /// The next pairs of one of the step's sides.
    pub sides: &'a mut dyn FnMut(u32) -> Result<Option<Pairs>>,
    pub output: &'a mut dyn Sink,
}

/// Where a task's records come from.
pub trait TaskInput {
    /// Not called again once it has given `None`.
    fn next_batch(&mut self) -> Result<Option<Rc<Batch>>>;
    /// The app rejects record `index` of the last batch. False if there is no such record.
    fn reject(&mut self, index: usize, fault: Fault) -> Result<bool>;
    /// Whether a record has been skipped for an exception that it raises alone.
    fn has_skipped_an_exception(&self) -> bool;
    /// The app needs no more records. Nothing is called after this.
    fn skip_rest(&mut self) -> Result<()>;
}

/// What a call left behind, however it ended.
#[derive(Default)]
pub struct Usage {
    pub counters: BTreeMap<String, u64>,
    pub log: String,
    pub emitted: u64,
    pub note: Option<String>,
    pub operations: Measured,
    /// What to use instead of the things that it tried and the sandbox withholds.
    pub advice: Vec<&'static str>,
    /// It was stopped at [`GuestLimits::ceiling`].
    pub hit_ceiling: bool,
}
