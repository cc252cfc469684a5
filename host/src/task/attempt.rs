//! The path of a task: read the input, call the app, write the output.

use super::budget::Budget;
use super::call::{AppCall, Sides};
use super::diagnosis::diagnose;
use super::input::{Input, TaskData};
use super::rejects;
use super::summary::summarize;
use crate::input::MapInput;
use crate::job::{
    AttemptFiles, Batch, Failure, Fault, Fetch, Files, JobConfig, Meter, Outcome, Partition,
    Result, Sink, Split, Step, Task, TaskOutput, TaskResult, Work, thread_cpu_time,
};
use crate::output::{PartWriter, TaskWriter, WritingAttempt};
use crate::sandbox::{App, Usage, on_app_stack};
use crate::shuffle::{self, MapOutputs, MapWriter, Sorted};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// One attempt at a task, with all that its worker gives it.
pub struct AttemptContext<'a> {
    pub task: &'a Task,
    pub config: &'a JobConfig,
    pub app: &'a App,
    pub budget: Budget,
    pub files: Arc<dyn Files>,
    pub outputs: &'a MapOutputs,
    pub store: &'a dyn AttemptFiles,
    pub meter: &'a Meter,
}

impl AttemptContext<'_> {
    fn map(
        &self,
        source: u32,
        split: &Split,
        reducers: u32,
        outcome: &mut Outcome,
    ) -> Result<TaskResult> {
        let AttemptContext { task, config, budget, files, outputs, meter, .. } = self;
        let (call, step) = (self.call(source), self.step());
        let source = &step.sources[source as usize];
        let options = config.read_options(source);
        let input = MapInput { files, source, split, options, memory: budget.share };
        let data = TaskData::Split(input, meter);
        match &step.shuffle {
            Some(shuffle) => self.process((data, Duration::ZERO), call, outcome, || {
                let memory = budget.sort_memory(true).kept;
                let pairs = MapWriter::new(outputs, task, shuffle, reducers, memory)?;
                TaskWriter::new(self.writing(), Some(pairs))
            }),
            None => self.process((data, Duration::ZERO), call, outcome, || self.parts()),
        }
    }

    fn reduce(
        &self,
        partition: &Partition,
        fetch: &mut dyn Fetch,
        outcome: &mut Outcome,
    ) -> Result<TaskResult, Failure> {
        let shuffle = self.step().shuffle.expect("only a step that shuffles has reduces");
        let (memory, began) = (self.budget.sort_memory(shuffle.reduces), thread_cpu_time());
        let sorted = shuffle::gather(fetch, &shuffle, partition, self.outputs, memory, self.meter)?;
        let gathering = thread_cpu_time() - began;
        outcome.spills = sorted.spills;
        let call = AppCall { budget: self.budget.beside(sorted.memory()), ..self.call(0) };
        if (1 + call.output_copies()) * sorted.largest_pair > call.budget.guest().ceiling {
            return Err(Fault::records_too_large().into());
        }
        Ok(match shuffle.reduces {
            true => self
                .process((TaskData::Sorted(&sorted), gathering), call, outcome, || self.parts())?,
            false => self.copy(&sorted)?,
        })
    }

    /// Runs the app from `data`, which took the CPU time `gathering` to get, to an output. A healthy
    /// task goes through the loop once.
    fn process<O: TaskOutput>(
        &self,
        (data, mut gathering): (TaskData, Duration),
        mut call: AppCall,
        outcome: &mut Outcome,
        create_output: impl Fn() -> Result<O>,
    ) -> Result<TaskResult> {
        let mut input = self.open(data)?;
        loop {
            let mut output = create_output()?;
            let (result, usage) = call.run(&mut input, &mut output);
            outcome.log.clone_from(&usage.log);
            outcome.span = input.span();
            let (times, ends) = (&mut outcome.operation_times, usage.operations.ends);
            usage.operations.times.0.iter().for_each(|(number, time)| times.add(*number, *time));
            ends.inspect(|(reads, _)| times.add(*reads, std::mem::take(&mut gathering)));
            match result {
                Ok(()) if input.is_final() => {
                    let began = thread_cpu_time();
                    let done = output.finish(summarize(&call, input, usage, self.store)?);
                    ends.inspect(|(_, writes)| times.add(*writes, thread_cpu_time() - began));
                    return done;
                }
                Ok(()) => {}
                // A search for the record would copy it again.
                Err(fault) if usage.hit_ceiling => return Err(fault),
                Err(fault) => diagnose(&mut call, &mut input, fault, Some(self.store))?,
            }
            input = input.reopen()?;
        }
    }

    /// For a step that only sorts: writes the pairs as they are, without the app.
    fn copy(&self, sorted: &Sorted) -> Result<TaskResult> {
        let (mut part, mut done) = (self.parts()?, TaskResult::default());
        sorted.pairs(|pairs| {
            part.pairs(pairs.keys.view(), pairs.values.view(), None)?;
            done.bytes_out += pairs.size() as u64;
            self.meter.beat()
        })?;
        part.finish(done)
    }

    fn open<'a>(&self, data: TaskData<'a>) -> Result<Input<'a>> {
        let mut input = Input::open(data, self.config)?;
        let reasons = || Rc::new(RefCell::new(rejects::new_reasons(self.outputs.dir(), data)));
        input.skipped.reasons = self.config.rejects.map(|_| reasons());
        Ok(input)
    }

    fn step(&self) -> &Step {
        self.config.plan.step(self.task.id.step)
    }

    fn call(&self, source: u32) -> AppCall<'_> {
        let AttemptContext { task, config, app, budget, ref files, meter, .. } = *self;
        let sides = Sides::Parts(&task.sides);
        AppCall {
            app,
            config,
            id: task.id,
            seed: task.seed,
            source,
            reducers: if let Work::Map { reducers, .. } = task.work {
                Some(reducers)
            } else {
                None
            },
            compiles: task.compiles,
            files: &**files,
            sides,
            budget,
            meter,
        }
    }

    fn parts(&self) -> Result<TaskWriter<'_, PartWriter>> {
        TaskWriter::for_parts(self.writing())
    }

    fn writing(&self) -> WritingAttempt<'_> {
        let AttemptContext { task, config, store, outputs, meter, .. } = *self;
        WritingAttempt { config, task: task.id, store, scratch: outputs.dir(), meter }
    }
}

/// Runs an attempt on this thread. Only a reduce uses `fetch`. Never panics.
pub fn run(context: &AttemptContext, fetch: &mut dyn Fetch) -> Outcome {
    let AttemptContext { task, meter, .. } = context;
    let began = thread_cpu_time();
    meter.note_cpu(began);
    let mut outcome = Outcome::of(Err(Fault::engine("a bug in mr ended the task").into()));
    let result = catch_unwind(AssertUnwindSafe(|| match &task.work {
        Work::Map { source, split, reducers } => {
            Ok(context.map(*source, split, *reducers, &mut outcome)?)
        }
        Work::Reduce(partition) => context.reduce(partition, fetch, &mut outcome),
    }));
    outcome.result = result.unwrap_or(outcome.result);
    match &mut outcome.result {
        Ok(done) => {
            done.bytes_in = meter.bytes_in.load(Relaxed);
            done.depends_on = *meter.depends_on();
        }
        // Cancelling cuts transfers short, which is nobody's fault.
        Err(failure) if meter.beat().is_err() => *failure = Failure::Cancelled,
        Err(Failure::Job(fault) | Failure::Worker(fault)) => {
            fault.task = Some(task.id);
            if context.step().is_tentative() {
                fault.ask_for_caution();
            }
        }
        Err(_) => {}
    }
    Outcome { cpu: thread_cpu_time() - began, ..outcome }
}

/// Runs one map or reduce outside any job, for `mr pipe` and `--repeat`. The batches can be read
/// only once, so no record is skipped, and a fault has its record's ID in place of file and line.
pub fn run_once(
    mut call: AppCall,
    batches: impl Iterator<Item = Result<Batch>> + Send,
    output: &mut (dyn Sink + Send),
) -> (Result<()>, Usage) {
    on_app_stack(|| {
        let mut input = Input::once(batches);
        let (result, usage) = call.run(&mut input, output);
        (result.or_else(|fault| diagnose(&mut call, &mut input, fault, None)), usage)
    })
}
