//! What a job tells its user: the report, while it runs and when it has ended.

use super::Error;
use super::totals::Totals;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The account of a job, as `--report` writes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format. New fields do not change it.
    pub version: u32,
    /// The stem of the app's file name.
    pub app: String,
    /// Whether the job has ended, and how.
    pub status: Status,
    /// Why it failed.
    pub error: Option<Error>,
    /// Where the app's clock started, in RFC 3339, as `--now` takes it. Absent for a component
    /// that was not given `--now`.
    #[serde(default)]
    pub now: Option<String>,
    /// Wall time since the job began.
    pub seconds: f64,
    /// The CPU time of every attempt that reported back, winner or not.
    pub cpu_seconds: f64,
    /// The app's counters, each task counted once.
    pub counters: BTreeMap<String, u64>,
    /// With `--first`: how many records of each input the job read at most.
    #[serde(default)]
    pub first: Option<u64>,
    /// The columns of the result, once the job is planned. Pairs have `key` and `value`.
    #[serde(default)]
    pub columns: Vec<ResultColumn>,
    /// How many records were skipped.
    pub skipped_records: u64,
    /// The first of those records.
    pub bad_records: Vec<Error>,
    /// The files that were left out.
    pub bad_files: Vec<Error>,
    /// Things to know that did not stop the job.
    pub warnings: Vec<String>,
    /// With [`Job::for_author`](crate::Job::for_author): the warnings that the author must not see,
    /// such as that another tenant's row is malformed. They are never serialized.
    #[serde(skip)]
    pub operator_warnings: Vec<String>,
    /// Each phase of each step, in the order in which they run.
    pub phases: Vec<PhaseReport>,
    /// What each step of a script or a query does, with its rows and its CPU time.
    #[serde(default)]
    pub operations: Vec<OperationReport>,
    /// Every try at a task, in the order in which they began.
    pub attempts: Vec<Attempt>,
    /// The workers that are connected, or were at the end.
    pub workers: u32,
    /// When the job began, in RFC 3339 and UTC.
    #[serde(default)]
    pub started: Option<String>,
    /// The inputs, as they were given.
    #[serde(default)]
    pub inputs: Vec<InputPath>,
    /// The catalog's data sets that the job reads, once it is planned.
    #[serde(default)]
    pub data_sets: Vec<String>,
    /// Each `--where`, as it was given. Empty with `--redact` or `--for-author`.
    #[serde(default)]
    pub conditions: Vec<String>,
    /// Each `--param`. Empty with `--redact`.
    #[serde(default)]
    pub params: BTreeMap<String, String>,
    /// The output, as it was given; absent for standard output.
    #[serde(default)]
    pub output: Option<String>,
    /// The address at which workers can join, with `--listen`.
    #[serde(default)]
    pub listen: Option<String>,
    /// The bytes of the inputs that this run has read, as they are stored. An input counts once,
    /// however many steps and attempts read it. Files and row groups that were skipped do not count,
    /// nor does what one step writes for another.
    #[serde(default)]
    pub bytes_read: u64,
    /// For each input or data set that the app reads as rows, the fields that it asked for.
    #[serde(default)]
    pub fields_read: BTreeMap<String, Vec<String>>,
    /// How many workers were lost, or left, before the job ended.
    #[serde(default)]
    pub lost_workers: u64,
    /// The first of those losses.
    #[serde(default)]
    pub losses: Vec<WorkerLoss>,
    /// What a long loop has dropped from `attempts` and `phases`.
    #[serde(skip)]
    pub(crate) dropped: Totals,
}

impl Report {
    pub(crate) const VERSION: u32 = 1;

    /// The phases, with only the latest round of each step of a loop.
    pub(crate) fn latest_phases(&self) -> impl Iterator<Item = &PhaseReport> {
        let by_step = self.phases.iter().map(|it| ((it.step, &it.phase), it));
        by_step.collect::<BTreeMap<_, _>>().into_values()
    }

    /// Of the whole job, including what has been dropped.
    pub(crate) fn totals(&self) -> Totals {
        let mut totals = self.dropped;
        self.attempts.iter().for_each(|attempt| attempt.add_to(&mut totals));
        self.phases.iter().for_each(|phase| phase.add_to(&mut totals));
        totals
    }

    /// Drops the first `count` attempts, which have ended.
    pub(crate) fn drop_attempts(&mut self, count: usize) {
        self.attempts.drain(..count).for_each(|attempt| attempt.add_to(&mut self.dropped));
    }

    /// Among the first `count` phases, drops those of a loop's later rounds. Gives their number.
    pub(crate) fn drop_rounds(&mut self, count: usize) -> usize {
        let dropped = self.phases.extract_if(..count, |phase| phase.round > Some(0));
        dropped.inspect(|phase| phase.add_to(&mut self.dropped)).count()
    }
}

/// A file, folder, pattern or `s3://` prefix that a job was given to read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InputPath {
    /// The name of the app's input; empty for the unnamed one.
    pub name: String,
    /// As it was given.
    pub path: String,
}

/// A worker that went while the job ran, and the work that went with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerLoss {
    /// The worker's name.
    pub worker: String,
    /// When the loss was noticed, in seconds since the job began.
    pub at: f64,
    /// How it was noticed.
    pub reason: String,
    /// The attempts that it was running.
    pub attempts: u32,
    /// The finished maps whose output it held.
    pub outputs: u32,
}

/// One column of a job's result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ResultColumn {
    /// Its name.
    pub name: String,
    /// Its type, such as `integer`, `decimal(12,2)` or `list<text>`.
    pub kind: String,
}

/// The state of a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// Not ended yet.
    #[default]
    Running,
    /// The output is whole.
    Succeeded,
    /// There is no output.
    Failed,
}

/// The progress of the map or the reduce of one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PhaseReport {
    /// The step's index in the plan.
    pub step: u32,
    /// For a step of a loop: the round, counted from 0. Each round has its own entries.
    #[serde(default)]
    pub round: Option<u32>,
    /// The step's name.
    pub name: String,
    /// `map` or `reduce`.
    pub phase: String,
    /// Its tasks; 0 until the step begins.
    pub tasks: u32,
    /// The tasks that have succeeded.
    pub done: u32,
    /// Of those, the ones taken from the journal by `--resume`.
    pub resumed: u32,
    /// Of those done, the ones taken from `--cache`. They have no attempt.
    #[serde(default)]
    pub cached: u32,
    /// The bytes to read; for a reduce, an estimate until it is done.
    pub bytes: u64,
    /// The bytes read so far, running attempts included.
    pub bytes_done: u64,
    /// Of those, the ones that the `resumed` tasks read in an earlier run.
    #[serde(default)]
    pub bytes_resumed: u64,
    /// The same for the `cached` tasks.
    #[serde(default)]
    pub bytes_cached: u64,
}

/// One operation of a step, summed over its tasks and over the rounds of a loop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OperationReport {
    /// The step's index in the plan.
    pub step: u32,
    /// `map` or `reduce`. Absent for `start`, which is of both.
    pub phase: Option<String>,
    /// A script's verb, or a word such as `read`, `join` or `aggregate`. Each step begins with `start`:
    /// the time in which its tasks ran no other operation.
    pub name: String,
    /// The file and line, such as `job.py:3`.
    pub source: String,
    /// That line of a script, or the clause of a query. Empty with `--redact`.
    pub code: String,
    /// The rows that reached it, each task counted once.
    pub rows_in: u64,
    /// The rows that it gave.
    pub rows_out: u64,
    /// Its share of the job's `cpu_seconds`, by sampling.
    pub cpu_seconds: f64,
    /// If it calls a function: whether that ran as machine code, and not in CPython.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiled: Option<bool>,
    /// If it calls a function: the rows on which the compiled form gave way to CPython.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback_rows: Option<u64>,
    /// Why the function was not compiled, or why rows fell back, with the line that caused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl OperationReport {
    /// How its function ran, in words.
    pub(crate) fn compilation(&self) -> Option<String> {
        let mut words = String::from(if self.compiled? { "compiled" } else { "not compiled" });
        match self.fallback_rows {
            None | Some(0) => {}
            Some(1) => words += ", but 1 row fell back to CPython",
            Some(rows) => words += &format!(", but {rows} rows fell back to CPython"),
        }
        Some(self.reason.iter().fold(words, |words, reason| format!("{words}: {reason}")))
    }
}

/// One try at a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Phase, step and index, such as `map-0-3`; in round 7 of a loop, `map-0.7-3`.
    pub task: String,
    /// The worker's name.
    pub worker: String,
    /// How it ended.
    pub outcome: AttemptOutcome,
    /// Seconds since the job began.
    pub start: f64,
    /// Seconds since the job began; absent while it runs.
    pub end: Option<f64>,
    /// It was started beside a slow attempt at the same task.
    pub backup: bool,
    /// Bytes read. For a reduce, this is the size of its partition.
    pub bytes_in: u64,
    /// Bytes that the app emitted.
    pub bytes_out: u64,
    /// Sorted runs that went to disk for want of memory.
    pub spills: u32,
    /// Why it did not succeed.
    pub reason: Option<String>,
    /// Why its task had to run again. Absent for a task's first attempt, and for a backup.
    #[serde(default)]
    pub cause: Option<String>,
    /// For a map that succeeded: how its output was lost while reducers still needed it.
    #[serde(default)]
    pub output_lost: Option<String>,
}

impl Attempt {
    fn add_to(&self, totals: &mut Totals) {
        *match self.outcome {
            AttemptOutcome::Running => &mut totals.running,
            AttemptOutcome::Succeeded => &mut totals.succeeded,
            AttemptOutcome::Failed => &mut totals.failed,
            AttemptOutcome::Lost => &mut totals.lost,
            AttemptOutcome::Cancelled => &mut totals.cancelled,
        } += 1;
        totals.backups += u64::from(self.backup);
        totals.reruns += u64::from(self.cause.is_some());
        totals.spills += u64::from(self.spills);
    }
}

impl PhaseReport {
    fn add_to(&self, totals: &mut Totals) {
        totals.tasks += u64::from(self.tasks);
        totals.resumed += u64::from(self.resumed);
        totals.cached += u64::from(self.cached);
    }
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AttemptOutcome {
    /// Not ended yet.
    #[default]
    Running,
    /// It finished its task.
    Succeeded,
    /// It reported an error.
    Failed,
    /// Its worker was lost while it ran.
    Lost,
    /// It was no longer needed.
    Cancelled,
}

#[test]
fn totals_keep_what_a_long_loop_drops() {
    let attempt = Attempt { outcome: AttemptOutcome::Lost, spills: 2, ..Attempt::default() };
    let phase = |round| PhaseReport { round: Some(round), tasks: 3, ..PhaseReport::default() };
    let (attempts, phases) = (vec![attempt; 5], (0..4).map(phase).collect());
    let mut report = Report { attempts, phases, ..Report::default() };
    report.drop_attempts(4);
    assert_eq!(report.drop_rounds(3), 2);
    assert_eq!((report.attempts.len(), report.phases.len()), (1, 2));
    assert_eq!(report.totals(), Totals { lost: 5, spills: 10, tasks: 12, ..Totals::default() });
}
