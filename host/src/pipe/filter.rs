//! One map or reduce, from its input to standard output.

use super::map_files::{InputPosition, MapFiles};
use super::read_lines::{self, LineReader, WrittenBy};
use super::stderr;
use super::write_lines::LineWriter;
use crate::job::{
    Batch, Fault, JobConfig, Notice, Phase, Records, Result, Sink, Source, Step, TaskId,
    TaskOutput, TaskResult,
};
use crate::output::{Destination, PartWriter, Stdout};
use crate::planner::Planner;
use crate::shuffle::Grouper;
use crate::task::{self, AppCall, Budget, Sides};
use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

const STDIN: &str = "standard input";

type Counters = BTreeMap<String, u64>;

/// One task, as whoever schedules it describes it.
pub struct PipeTask {
    pub step: u32,
    pub phase: Phase,
    /// The files that a map reads. Without any: standard input.
    pub inputs: Vec<String>,
    pub position: InputPosition,
    /// For each of the step's sides, a file of its lines.
    pub sides: BTreeMap<u32, PathBuf>,
}

pub struct Filter<'a> {
    planner: &'a Planner<'a>,
    config: &'a JobConfig,
    task: &'a PipeTask,
    id: TaskId,
    step: &'a Step,
}

impl<'a> Filter<'a> {
    /// Refuses a task that the plan does not have.
    pub fn new(planner: &'a Planner, config: &'a JobConfig, task: &'a PipeTask) -> Result<Self> {
        let PipeTask { step: number, phase, position, sides, .. } = task;
        let refuse = |what: String| {
            let what = format!("{} has no {what}", planner.app.title());
            Fault::usage(what)
                .help("`mr pipe plan` lists its steps and sources, which count from 0")
        };
        let step = config.plan.steps.get(*number as usize);
        let step = step.ok_or_else(|| refuse(format!("step {number}")))?;
        if position.source as usize >= step.sources.len() {
            return Err(refuse(format!("source {} in step {number}", position.source)));
        }
        if *phase == Phase::Reduce && step.shuffle.is_none() {
            return Err(refuse(format!("reduce in step {number}")));
        }
        if let Some(side) = step.sides.iter().find(|side| !sides.contains_key(side)) {
            let what = format!("step {number} reads the whole output of step {side}");
            return Err(Fault::usage(what).help(format!("pass --side {side}=PATH")));
        }
        Destination::Stdout { terminal: io::stdout().is_terminal() }.suits(config)?;
        let id = TaskId::new(*number, *phase, position.seed());
        Ok(Filter { planner, config, task, id, step })
    }

    pub fn run(&self, stdout: Stdout<io::Stdout>) -> Result<()> {
        let counters = if self.config.plan.writes_main_output(self.id) {
            let mut part = PartWriter::new(self.config, self.id, Box::new(stdout))?;
            let counters = self.feed(&mut part)?;
            let warnings = part.finish(TaskResult::default())?.warnings;
            warnings.into_iter().map(Notice::Warning).for_each(stderr::tell);
            counters
        } else {
            let shuffle = self.step.shuffle.filter(|_| self.id.phase == Phase::Map);
            let mut lines = LineWriter::new(stdout, shuffle, self.task.position.text());
            let result = self.feed(&mut lines);
            let ended = lines.end(result.is_ok());
            result.and_then(|counters| ended.map(|()| counters))?
        };
        // Their names are text from the app.
        if self.planner.spec.redact { Ok(()) } else { stderr::count(&counters) }
    }

    fn feed(&self, sink: &mut (dyn Sink + Send)) -> Result<Counters> {
        match (self.task.phase, &self.step.sources[self.task.position.source as usize]) {
            (Phase::Reduce, _) => self.reduce(sink),
            (Phase::Map, Source::Step(_)) => self.map_pairs(sink),
            (Phase::Map, Source::Nothing) => self.call_app(std::iter::empty(), sink),
            (Phase::Map, source) => self.map_input(source, sink),
        }
    }

    fn map_input(&self, source: &Source, sink: &mut (dyn Sink + Send)) -> Result<Counters> {
        let files = &self.planner.files();
        let PipeTask { inputs, position, .. } = self.task;
        let paths = if inputs.is_empty() { vec!["-".into()] } else { inputs.clone() };
        let (mut found, planning) = (self.planner.find(&paths)?, self.planner.planning(files));
        let guesses = &self.config.read_options(source).guesses;
        found.named.values_mut().for_each(|input| input.options.guesses.clone_from(guesses));
        let input = MapFiles::new(source, found, position, inputs.is_empty(), planning)?;
        let mut batches = input.read();
        let counters = self.call_app(&mut batches, sink).map_err(|fault| batches.locate(fault))?;
        batches.warnings().map(Notice::Warning).for_each(stderr::tell);
        Ok(counters)
    }

    fn map_pairs(&self, sink: &mut (dyn Sink + Send)) -> Result<Counters> {
        if !self.task.inputs.is_empty() {
            return Err(Fault::usage(
                "this map reads an earlier step's lines, from standard input",
            ));
        }
        let pairs = LineReader::open(io::stdin(), STDIN, WrittenBy::Step)?.batches();
        self.call_app(pairs.map(|pairs| Ok(Batch::without_origin(Records::Pairs(pairs?)))), sink)
    }

    fn reduce(&self, sink: &mut (dyn Sink + Send)) -> Result<Counters> {
        let sorted = LineReader::open(io::stdin(), STDIN, WrittenBy::Map)?;
        if self.step.shuffle.is_some_and(|shuffle| !shuffle.reduces) {
            for pairs in sorted.batches() {
                pairs.and_then(|pairs| sink.pairs(pairs.keys.view(), pairs.values.view(), None))?;
            }
            return Ok(Counters::new());
        }
        self.call_app(Grouper::new(sorted), sink)
    }

    fn call_app(
        &self,
        batches: impl Iterator<Item = Result<Batch>> + Send,
        sink: &mut (dyn Sink + Send),
    ) -> Result<Counters> {
        let Planner { spec, app, storage, meter, .. } = *self.planner;
        let PipeTask { step, phase, position, sides, .. } = self.task;
        let side = |step: &u32| Ok((*step, read_lines::side(&sides[step])?));
        let sides = self.step.sides.iter().map(side).collect::<Result<_>>()?;
        let call = AppCall {
            seed: None,
            app,
            config: self.config,
            id: self.id,
            source: position.source,
            reducers: None,
            compiles: spec.compiles != Some(false),
            files: &**storage,
            sides: Sides::InMemory(&sides),
            budget: Budget::alone(spec.limits),
            meter,
        };
        let (result, usage) = task::run_once(call, batches, sink);
        if !spec.redact {
            stderr::tell(Notice::Log { task: format!("{phase}-{step}"), text: usage.log });
        }
        result.map(|()| usage.counters)
    }
}
