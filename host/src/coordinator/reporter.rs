//! The job's accounts: what its winners add up to, its limits, and the report on the monitor.

use super::input_read::InputRead;
use super::journal::WinEntry;
use super::reruns::{self, Reruns};
use super::step::RunningStep;
use super::{PlannedJob, operations};
use crate::job::{
    Attempt, AttemptId, AttemptOutcome, ErrorKind, Fault, Notice, Outcome, Phase, PhaseReport,
    Plan, Report, Result, StepId, TaskId, TaskResult, WorkerLoss, limits,
};
use crate::scheduler::{Scheduler, Start};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

/// An attempt that has not ended, and its index in the report.
#[derive(Clone, Copy)]
struct OpenAttempt {
    task: TaskId,
    index: usize,
}

pub struct Reporter {
    job: Arc<PlannedJob>,
    open: HashMap<AttemptId, OpenAttempt>,
    reruns: Reruns,
    input_read: InputRead,
    /// The step's tasks that came from the cache, and what each read when it ran.
    cached: HashMap<TaskId, u64>,
    /// The CPU time that is counted for attempts whose outcome has not come, and may never.
    cpu_counted: HashMap<AttemptId, Duration>,
    /// Wins of parts that do not show until the journal has reached their number.
    unconfirmed: VecDeque<(u64, usize)>,
    /// The index in the report of the current step's map.
    phase: usize,
    /// The task of each bad record in the report.
    listed: Vec<TaskId>,
    left_out: HashSet<Option<String>>,
    /// For each source of the step: the fields that no map so far has seen.
    absent: BTreeMap<u32, Vec<u32>>,
    emitted: u64,
    logged: usize,
}

impl Reporter {
    pub fn new(job: Arc<PlannedJob>) -> Reporter {
        let (plan, steps) = (&job.config().plan, 0..job.config().plan.known_steps());
        job.monitor.report().phases =
            steps.flat_map(|step| phases(plan, StepId { step, round: 0 })).collect();
        job.monitor.report().operations = operations::list(&job.spec, plan, 0);
        let input_read = InputRead::after(job.inputs.read_for_keys());
        let mut reporter = Reporter {
            job,
            open: HashMap::new(),
            reruns: Reruns::default(),
            input_read,
            cached: HashMap::new(),
            cpu_counted: HashMap::new(),
            unconfirmed: VecDeque::new(),
            phase: 0,
            listed: Vec::new(),
            left_out: HashSet::new(),
            absent: BTreeMap::new(),
            emitted: 0,
            logged: 0,
        };
        reporter.note_inputs();
        reporter
    }

    /// Shows the steps of a revised plan in place of those that were to follow `done`.
    pub fn list_steps_after(&mut self, done: u32) {
        let (plan, mut report) = (&self.job.config().plan, self.job.monitor.report());
        report.phases.retain(|phase| phase.step <= done);
        report.operations.retain(|operation| operation.step <= done);
        report.operations.extend(operations::list(&self.job.spec, plan, done + 1));
        let later = done + 1..plan.known_steps();
        report.phases.extend(later.flat_map(|step| phases(plan, StepId { step, round: 0 })));
    }

    /// Reports what planning found in the inputs.
    fn note_inputs(&mut self) {
        for input in self.job.inputs.named.values() {
            input.warnings.iter().for_each(|warning| self.warn(warning.clone()));
            self.left_out.extend(input.bad_files.iter().map(|fault| fault.file.clone()));
            let listed = input.bad_files.iter().map(|fault| fault.explain(self.job.spec.redact));
            self.job.monitor.report().bad_files.extend(listed.take(limits::LISTED_PER_JOB));
        }
        self.job.monitor.report().bad_files.sort_by(|a, b| a.file.cmp(&b.file));
    }

    /// `earlier` are the step's wins in the runs that this one resumes.
    pub fn begin_step(&mut self, step: &RunningStep, earlier: &BTreeMap<TaskId, WinEntry>) {
        self.input_read.begin_step(step, &self.job.config().plan.step(step.id.step).sources);
        self.reruns = Reruns::default();
        self.cached.clear();
        if step.id.round > 0 {
            self.forget_old_rounds();
        }
        let sizes: Vec<_> = step.split_sizes().map(|(_, size)| size).collect();
        let mut report = self.job.monitor.report();
        let has_begun = |phase: &&PhaseReport| phase.tasks > 0;
        self.phase += report.phases[self.phase..].iter().take_while(has_begun).count();
        if step.id.round > 0 {
            report.phases.splice(self.phase..self.phase, phases(&self.job.config().plan, step.id));
        }
        let map = &mut report.phases[self.phase];
        (map.tasks, map.bytes) = (sizes.len() as u32, sizes.iter().sum());
        let last = &mut report.phases[self.phase + usize::from(step.reducers > 0)];
        last.tasks = step.parts() as u32;
        for WinEntry { task, done, is_damaged, .. } in earlier.values() {
            let writes_parts = task.phase == Phase::Reduce || step.reducers == 0;
            if *is_damaged || !writes_parts {
                self.reruns.not_resumed(*task, writes_parts);
                continue;
            }
            last.resumed += 1;
            last.bytes_resumed += match task.phase {
                Phase::Map => sizes[task.index as usize],
                Phase::Reduce => done.bytes_in,
            };
        }
        (last.done, last.bytes_done) = (last.resumed, last.bytes_resumed);
        if last.resumed == last.tasks {
            // With every part there, no map runs either.
            let map = &mut report.phases[self.phase];
            (map.resumed, map.bytes_resumed) = (map.tasks, map.bytes);
        }
    }

    pub fn set_reducers(&mut self, count: u32) {
        self.job.monitor.report().phases[self.phase + 1].tasks = count;
    }

    /// Keeps a long loop from filling the memory. Half goes at a time, so that it seldom does.
    fn forget_old_rounds(&mut self) {
        let mut report = self.job.monitor.report();
        if report.attempts.len() > limits::LOOP_HISTORY {
            let open = self.open.values_mut().map(|open| &mut open.index);
            let mut held: Vec<_> =
                open.chain(self.unconfirmed.iter_mut().map(|it| &mut it.1)).collect();
            let count =
                held.iter().fold(report.attempts.len() / 2, |count, index| count.min(**index));
            held.iter_mut().for_each(|index| **index -= count);
            report.drop_attempts(count);
        }
        if self.phase > limits::LOOP_HISTORY {
            self.phase -= report.drop_rounds(self.phase / 2);
        }
    }

    pub fn end_step(&mut self, scheduler: &Scheduler, step: u32) {
        for (source, fields) in std::mem::take(&mut self.absent) {
            let source = &self.job.config().plan.step(step).sources[source as usize];
            let tested = self.job.config().read_options(source).filter_fields();
            let all: Vec<_> = source.fields().iter().map(|it| &*it.name).chain(tested).collect();
            for name in fields.iter().filter_map(|index| all.get(*index as usize)) {
                self.warn(format!("no row has the field `{name}`"));
            }
        }
        let mut report = self.job.monitor.report();
        let phases = report.phases[self.phase..].iter_mut().take_while(|it| it.step == step);
        for (entry, phase) in phases.zip([Phase::Map, Phase::Reduce]) {
            if phase == Phase::Reduce {
                entry.bytes =
                    entry.bytes_resumed.saturating_add(scheduler.progress(phase).bytes_in);
            }
            (entry.done, entry.bytes_done) = (entry.tasks, entry.bytes);
        }
    }

    pub fn start(&mut self, start: &Start, worker: &str) {
        let mut report = self.job.monitor.report();
        self.open
            .insert(start.attempt, OpenAttempt { task: start.task, index: report.attempts.len() });
        report.attempts.push(Attempt {
            task: start.task.to_string(),
            worker: worker.into(),
            start: self.job.began.elapsed().as_secs_f64(),
            backup: start.backup,
            cause: self.reruns.take_cause(start.task).filter(|_| !start.backup),
            ..Attempt::default()
        });
    }

    /// Notes what an attempt used, whether or not it wins.
    pub fn note_usage(&mut self, attempt: AttemptId, outcome: &Outcome) {
        let mut report = self.job.monitor.report();
        let counted = self.cpu_counted.remove(&attempt).unwrap_or_default();
        report.cpu_seconds += outcome.cpu.saturating_sub(counted).as_secs_f64();
        if let Some(&OpenAttempt { task, index }) = self.open.get(&attempt) {
            operations::add_time(&mut report, task.step, outcome);
            let entry = &mut report.attempts[index];
            (entry.spills, entry.end) =
                (outcome.spills, Some(self.job.began.elapsed().as_secs_f64()));
            if let Ok(done) = &outcome.result {
                (entry.bytes_in, entry.bytes_out) = (done.bytes_in, done.bytes_out);
                self.input_read.note(task, done.bytes_in);
                report.bytes_read = self.input_read.total();
            }
        }
    }

    pub fn end(&mut self, attempt: AttemptId, outcome: AttemptOutcome, reason: Option<String>) {
        if let Some(OpenAttempt { task, index }) = self.open.remove(&attempt) {
            let mut report = self.job.monitor.report();
            let entry = &mut report.attempts[index];
            (entry.outcome, entry.reason) = (outcome, reason);
            entry.end.get_or_insert(self.job.began.elapsed().as_secs_f64());
            self.reruns.attempt_ended(&mut report, task, index);
        }
    }

    pub fn worker_lost(&mut self, worker: String, reason: String) {
        let at = self.job.began.elapsed().as_secs_f64();
        let loss = WorkerLoss { worker, at, reason, ..WorkerLoss::default() };
        reruns::worker_lost(&mut self.job.monitor.report(), loss);
    }

    pub fn count_cached(&mut self, task: TaskId, bytes: u64) {
        let phase = &mut self.job.monitor.report().phases[self.phase + task.phase as usize];
        (phase.cached, phase.bytes_cached) = (phase.cached + 1, phase.bytes_cached + bytes);
        self.cached.insert(task, bytes);
    }

    pub fn output_lost(&mut self, task: TaskId, reason: &str) {
        if let Some(bytes) = self.cached.remove(&task) {
            let phase = &mut self.job.monitor.report().phases[self.phase];
            (phase.cached, phase.bytes_cached) = (phase.cached - 1, phase.bytes_cached - bytes);
        }
        self.reruns.output_lost(&mut self.job.monitor.report(), task, reason);
    }

    /// Ends an attempt that won a part, once the journal's entry `number` is durable.
    pub fn end_when_durable(&mut self, attempt: AttemptId, number: u64) {
        self.unconfirmed.extend(self.open.remove(&attempt).map(|open| (number, open.index)));
    }

    pub fn confirm(&mut self, durable: u64) {
        let mut report = self.job.monitor.report();
        while let Some((_, index)) = self.unconfirmed.pop_front_if(|(number, _)| *number <= durable)
        {
            report.attempts[index].outcome = AttemptOutcome::Succeeded;
        }
    }

    /// Adds a task's first win to the totals. `source` is that of a map.
    pub fn count_win(
        &mut self,
        task: TaskId,
        source: Option<u32>,
        done: &TaskResult,
    ) -> Result<()> {
        done.warnings.iter().for_each(|warning| self.warn(warning.clone()));
        let job = self.job.clone();
        let mut report = job.monitor.report();
        if let Some(source) = source {
            // A map that read nothing says nothing of the fields, unless it skipped files that may have them.
            if done.bytes_in > 0 || done.absent_fields.is_empty() {
                let absent =
                    self.absent.entry(source).or_insert_with(|| done.absent_fields.clone());
                absent.retain(|field| done.absent_fields.binary_search(field).is_ok());
            }
            if let Some(reduce) =
                report.phases.get_mut(self.phase + 1).filter(|it| it.step == task.step)
            {
                reduce.bytes =
                    reduce.bytes.saturating_add(done.bytes_shuffled.unwrap_or(done.bytes_out));
            }
        }
        operations::add_rows(&mut report, task.step, done, job.spec.redact);
        self.count(&mut report, done)?;
        self.list_skipped(&mut report, task, done)?;
        let shuffle = job.config().plan.step(task.step).shuffle;
        // A reduce that never calls the app only copies what the maps emitted.
        if task.phase == Phase::Map || shuffle.is_some_and(|shuffle| shuffle.reduces) {
            self.emitted = self.emitted.saturating_add(done.bytes_out);
        }
        self.check_output(0)
    }

    fn count(&self, report: &mut Report, done: &TaskResult) -> Result<()> {
        // A counter's name is the app's text, and may hold data.
        for (name, count) in done.counters.iter().filter(|_| !self.job.spec.redact) {
            let total = report.counters.entry(name.clone()).or_default();
            *total = total.saturating_add(*count);
        }
        if report.counters.len() > limits::COUNTERS {
            let (app, most) = (&self.job.config().app_name, limits::COUNTERS);
            return Err(Fault::new(
                ErrorKind::Quota,
                format!("app `{app}` used more than {most} counters"),
            ));
        }
        Ok(())
    }

    /// The lists are in input order, whatever the order in which tasks end.
    fn list_skipped(&mut self, report: &mut Report, task: TaskId, done: &TaskResult) -> Result<()> {
        let spec = &self.job.spec;
        let at = self.listed.partition_point(|listed| *listed < task);
        self.listed.splice(at..at, done.bad_records.iter().map(|_| task));
        report
            .bad_records
            .splice(at..at, done.bad_records.iter().map(|it| it.explain(spec.redact)));
        self.listed.truncate(limits::LISTED_PER_JOB);
        report.bad_records.truncate(limits::LISTED_PER_JOB);
        report.skipped_records = report.skipped_records.saturating_add(done.skipped);
        if report.skipped_records > spec.max_bad_records {
            return Err(too_many(task, done.bad_records.last(), "records", spec.max_bad_records));
        }
        for fault in done.bad_files.iter().filter(|fault| self.left_out.insert(fault.file.clone()))
        {
            let at = report.bad_files.partition_point(|listed| listed.file < fault.file);
            report.bad_files.insert(at, fault.explain(spec.redact));
            report.bad_files.truncate(limits::LISTED_PER_JOB);
        }
        if self.left_out.len() as u64 > spec.max_bad_files {
            return Err(too_many(task, done.bad_files.last(), "files", spec.max_bad_files));
        }
        Ok(())
    }

    fn check_output(&self, uncounted: u64) -> Result<()> {
        match self.job.spec.job_output {
            Some(most) if self.emitted.saturating_add(uncounted) > most => {
                let (app, most) = (self.job.app.title(), bytesize::ByteSize(most));
                let what = format!("{app} emitted more than {most} in the whole job");
                Err(Fault::new(ErrorKind::Quota, what).help("--job-output sets this limit"))
            }
            _ => Ok(()),
        }
    }

    /// Brings the monitor up to date with the running step, and holds that against `--job-output`.
    pub fn publish(&mut self, scheduler: &Scheduler, step: &RunningStep) -> Result<()> {
        let mut report = self.job.monitor.report();
        for reading in scheduler.readings() {
            let counted = self.cpu_counted.insert(reading.attempt, reading.cpu).unwrap_or_default();
            report.cpu_seconds += reading.cpu.saturating_sub(counted).as_secs_f64();
            if let Some(&OpenAttempt { task, index }) = self.open.get(&reading.attempt) {
                let entry = &mut report.attempts[index];
                (entry.bytes_in, entry.bytes_out) = (reading.bytes_in, reading.bytes_out);
                self.input_read.note(task, reading.bytes_in);
            }
        }
        report.bytes_read = self.input_read.total();
        let mut uncounted = 0u64;
        let phases =
            report.phases[self.phase..].iter_mut().take_while(|it| it.step == step.id.step);
        for (entry, phase) in phases.zip([Phase::Map, Phase::Reduce]) {
            let progress = scheduler.progress(phase);
            let writes_parts = phase == Phase::Reduce || step.reducers == 0;
            let unconfirmed = if writes_parts { self.unconfirmed.len() as u32 } else { 0 };
            entry.done = progress.done.saturating_sub(unconfirmed).max(entry.resumed);
            entry.bytes_done = match phase {
                Phase::Map => progress.bytes_in.clamp(entry.bytes_resumed, entry.bytes),
                // The scheduler does not know the size of a partition that was resumed.
                Phase::Reduce => progress.bytes_in.saturating_add(entry.bytes_resumed),
            };
            entry.bytes = entry.bytes.max(entry.bytes_done);
            uncounted = uncounted.saturating_add(progress.uncounted);
        }
        self.check_output(uncounted)
    }

    /// Passes on what an app printed, up to the job's limit.
    pub fn log(&mut self, task: Option<TaskId>, text: String) {
        if text.is_empty() || self.job.spec.redact || self.logged > limits::LOG_BYTES_PER_JOB {
            return;
        }
        self.logged += text.len();
        self.job.monitor.post(match self.logged > limits::LOG_BYTES_PER_JOB {
            true => Notice::Warning("the app has printed too much; the rest is not shown".into()),
            false => {
                Notice::Log { task: task.map(|task| task.to_string()).unwrap_or_default(), text }
            }
        });
    }

    pub fn warn(&self, warning: String) {
        if self.job.monitor.report().warnings.len() < limits::WARNINGS {
            self.job.monitor.post(Notice::Warning(warning));
        }
    }
}

fn phases(plan: &Plan, StepId { step, round }: StepId) -> impl Iterator<Item = PhaseReport> {
    let phases = [Some(Phase::Map), plan.step(step).shuffle.map(|_| Phase::Reduce)];
    phases.into_iter().flatten().map(move |phase| PhaseReport {
        step,
        round: plan.loop_of(step).map(|_| round),
        name: plan.step(step).name.clone(),
        phase: phase.to_string(),
        ..PhaseReport::default()
    })
}

/// The fault that took the job past a `--max-bad-` limit.
fn too_many(task: TaskId, last: Option<&Fault>, things: &str, most: u64) -> Fault {
    let mut fault = last.cloned().unwrap_or_else(|| Fault::input(format!("too many bad {things}")));
    fault.task = Some(task);
    fault.help(format!(
        "the job has more bad {things} than the {most} that --max-bad-{things} allows"
    ))
}
