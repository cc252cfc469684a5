//! One attempt at a task: what it is given, and what it reports.

use super::{
    AttemptId, Failure, Fault, InputFile, OperationRows, OperationTimes, Span, Split, TaskId,
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub attempt: AttemptId,
    pub work: Work,
    /// The parts of each of the step's sides, in order.
    pub sides: BTreeMap<u32, Vec<InputFile>>,
    /// With `--cache`: what stands for its index wherever that would show, as in random numbers.
    pub seed: Option<u64>,
    /// Whether a script compiles its functions. The result is the same either way.
    pub compiles: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    /// `source` is an index into the step's sources; `reducers` is 0 in a map-only step.
    Map {
        source: u32,
        split: Split,
        reducers: u32,
    },
    Reduce(Partition),
}

/// One reducer's share of every map output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Partition {
    Hashed(u32),
    /// The hashed partitions `from..to`, where each alone is too small to be worth a task.
    Merged {
        from: u32,
        to: u32,
    },
    /// The keys in `from..to`, for a total order. Without `to` there is no upper bound.
    Range {
        from: ByteBuf,
        to: Option<ByteBuf>,
    },
}

/// A key, cut short, that stands for `weight` bytes of a map's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeySample {
    pub key: ByteBuf,
    pub weight: u64,
}

/// The proof that a file was stored whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The bytes stored, and their XXH3-64 hash.
    pub size: u64,
    pub checksum: u64,
    /// An S3 upload that the coordinator completes if this attempt wins.
    pub upload: Option<PendingUpload>,
    /// As in [`AttemptFile::InFolder`](super::AttemptFile::InFolder). Absent for a task's one part.
    #[serde(default)]
    pub path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingUpload {
    pub id: String,
    pub tags: Vec<String>,
}

/// What an attempt that succeeded leaves behind. The same for every attempt at one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskResult {
    /// A hash of the records written.
    pub digest: u64,
    /// What it stored for good. Pairs to be shuffled stay on their worker, and are not listed.
    #[serde(default)]
    pub files: Vec<Receipt>,
    /// Only in a journal of the first release, in place of `files`.
    #[serde(default, rename = "part", skip_serializing)]
    pub only_file: Option<Receipt>,
    /// For a map in a total order.
    pub sample: Vec<KeySample>,
    pub counters: BTreeMap<String, u64>,
    /// How many records were skipped; `bad_records` lists the first of them.
    pub skipped: u64,
    pub bad_records: Vec<Fault>,
    pub bad_files: Vec<Fault>,
    /// In the engine's words. The job shows each distinct one once.
    pub warnings: Vec<String>,
    /// For a map over rows: the indexes of the fields that none of its rows had. The job warns of
    /// those that every map of the source lists.
    pub absent_fields: Vec<u32>,
    /// Bytes read, and bytes that the app emitted.
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// For a map that shuffles: what its pairs take as reducers read them.
    #[serde(default)]
    pub bytes_shuffled: Option<u64>,
    #[serde(default)]
    pub depends_on: Dependencies,
    /// For the next revision of the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// By the number of the operation.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub operations: BTreeMap<u32, OperationRows>,
}

/// What a task has made use of, among the things that most tasks do not. Its result can be reused
/// only while those stay the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dependencies {
    pub wall_clock: bool,
    /// `source-index`.
    pub file_index: bool,
    /// It read past [`Piece::hashed_end`](super::Piece::hashed_end).
    pub whole_file: bool,
    /// It skipped a record for a timeout, which need not happen again.
    pub timing: bool,
    /// It called `partner.call`.
    #[serde(default)]
    pub partner: bool,
}

/// How an attempt ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub result: Result<TaskResult, Failure>,
    /// For a split of a CSV file that was cut.
    pub span: Option<Span>,
    /// What the app printed: bounded, not yet escaped.
    pub log: String,
    pub cpu: Duration,
    /// The part of `cpu` that went to the step's operations.
    pub operation_times: OperationTimes,
    /// Sorted runs that went to disk for want of memory.
    pub spills: u32,
}

impl Outcome {
    pub fn of(result: Result<TaskResult, Failure>) -> Outcome {
        Outcome {
            result,
            span: None,
            log: String::new(),
            cpu: Duration::ZERO,
            operation_times: OperationTimes::default(),
            spills: 0,
        }
    }
}

/// What a running attempt shares with its worker.
#[derive(Debug, Default)]
pub struct Meter {
    /// Set by the worker; the attempt soon ends as [`Failure::Cancelled`].
    pub cancelled: AtomicBool,
    /// As in [`TaskResult`], so far.
    pub bytes_in: AtomicU64,
    pub bytes_out: AtomicU64,
    /// Grows whenever the attempt does any work. If it stands still, the attempt is stuck in I/O.
    pub pulse: AtomicU64,
    /// Its thread's CPU time in microseconds: when the attempt began, and when it last looked.
    cpu: [AtomicU64; 2],
    depends_on: Mutex<Dependencies>,
}

impl Meter {
    /// Takes readings of [`thread_cpu_time`], of which the first is the attempt's start.
    pub fn note_cpu(&self, now: Duration) {
        let now = (now.as_micros() as u64).max(1);
        let _ = self.cpu[0].compare_exchange(0, now, Relaxed, Relaxed);
        self.cpu[1].store(now, Relaxed);
    }

    /// So far, by any of the app's instances.
    pub fn depends_on(&self) -> MutexGuard<'_, Dependencies> {
        self.depends_on.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn cpu(&self) -> Duration {
        Duration::from_micros(self.cpu[1].load(Relaxed).saturating_sub(self.cpu[0].load(Relaxed)))
    }

    /// Notes that the attempt is at work, and ends it if it has been cancelled.
    pub fn beat(&self) -> Result<(), Fault> {
        self.pulse.fetch_add(1, Relaxed);
        if self.cancelled.load(Relaxed) { Err(Fault::interrupted()) } else { Ok(()) }
    }
}

/// The CPU time that this thread has used. Unlike wall time, it does not run on a loaded machine.
pub fn thread_cpu_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// A reading of an attempt's [`Meter`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub attempt: AttemptId,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub pulse: u64,
    pub cpu: Duration,
}

impl Progress {
    pub fn none(attempt: AttemptId) -> Progress {
        Progress { attempt, bytes_in: 0, bytes_out: 0, pulse: 0, cpu: Duration::ZERO }
    }
}
