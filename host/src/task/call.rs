//! Calling the app for one map or reduce.

use super::budget::Budget;
use super::input::Input;
use crate::format::pairs;
use crate::job::{
    Files, InputFile, JobConfig, Meter, OutputFormat, Pairs, Phase, Result, Sink, Source, Step,
    TaskId,
};
use crate::sandbox::{App, Environment, GuestLimits, TaskIo, TaskRole, Usage};
use std::collections::BTreeMap;

/// All that a map or reduce depends on, but for its input.
pub struct AppCall<'a> {
    pub app: &'a App,
    pub config: &'a JobConfig,
    /// The phase and the step. It also seeds the app's random numbers, unless there is a `seed`.
    pub id: TaskId,
    pub seed: Option<u64>,
    /// For a map: the index of its source in the step.
    pub source: u32,
    /// For a map: the reducers of its step, where they are known.
    pub reducers: Option<u32>,
    pub compiles: bool,
    pub files: &'a dyn Files,
    pub sides: Sides<'a>,
    pub budget: Budget,
    pub meter: &'a Meter,
}

/// The outputs of the earlier steps that a task may read whole, by step.
pub enum Sides<'a> {
    Parts(&'a BTreeMap<u32, Vec<InputFile>>),
    InMemory(&'a BTreeMap<u32, Vec<Pairs>>),
}

impl AppCall<'_> {
    /// Runs a fresh instance of the app, which reads `input` and writes to `output`.
    pub(super) fn run(&self, input: &mut Input, output: &mut dyn Sink) -> (Result<()>, Usage) {
        let mut open = BTreeMap::new();
        let sides =
            &mut |step| open.entry(step).or_insert_with(|| self.side(step)).next().transpose();
        let role = TaskRole {
            id: self.id,
            seed: self.seed,
            source: self.source,
            reducers: self.reducers,
            compiles: self.compiles,
            step: self.step(),
            outputs: &self.config.plan.outputs,
        };
        let (result, usage) =
            self.app.run(self.environment(), TaskIo { role, input, sides, output });
        (result.map_err(|fault| self.budget.mark_if_capped(fault, &usage)), usage)
    }

    pub(super) fn step(&self) -> &Step {
        self.config.plan.step(self.id.step)
    }

    /// The whole output of the earlier `step`.
    pub(super) fn side(&self, step: u32) -> Box<dyn Iterator<Item = Result<Pairs>> + '_> {
        match self.sides {
            Sides::InMemory(all) => Box::new(all.get(&step).into_iter().flatten().cloned().map(Ok)),
            Sides::Parts(all) => Box::new(all[&step].iter().flat_map(|part| {
                let mut reader = pairs::Reader::open(self.files, part);
                std::iter::from_fn(move || match &mut reader {
                    Ok(reader) => reader.next().transpose(),
                    Err(fault) => Some(Err(fault.clone())),
                })
            })),
        }
    }

    pub(super) fn show_key(&self, key: &[u8]) -> Option<String> {
        self.app.show_key(self.environment(), (self.id.step, self.step()), key)
    }

    /// A reader of text holds a window beside the batch.
    fn input_copies(&self) -> u64 {
        match (self.id.phase, self.step().sources.get(self.source as usize)) {
            (Phase::Map, Some(Source::Lines(_) | Source::Rows { .. })) => 2,
            _ => 1,
        }
    }

    /// How many times the output holds a record while it writes that.
    pub(super) fn output_copies(&self) -> u64 {
        let shuffle = self.step().shuffle.filter(|_| self.id.phase == Phase::Map);
        match (shuffle, self.config.plan.writes_main_output(self.id)) {
            (Some(shuffle), _) => 1 + u64::from(shuffle.total_order),
            (None, false) => 1,
            _ if self.config.write.format == Some(OutputFormat::Parquet) => 4,
            _ => 0,
        }
    }

    fn environment(&self) -> Environment<'_> {
        let AppCall { config, files, budget, meter, .. } = *self;
        Environment {
            settings: &config.settings,
            files,
            columns: None,
            facts: None,
            limits: GuestLimits {
                input_copies: self.input_copies(),
                output_copies: self.output_copies(),
                ..budget.guest()
            },
            meter,
        }
    }
}
