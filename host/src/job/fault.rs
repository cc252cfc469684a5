//! Why a job or an attempt failed.
//!
//! Inside the engine every error is a [`Fault`]. It reaches the scheduler in a [`Failure`], which
//! says what to do about it, and the user as an [`Error`](super::Error).

use super::{AttemptId, Spec, TaskId};
use serde::{Deserialize, Serialize};
use std::{fmt, io};

/// The class of an error: `error.kind` in a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An I/O, network or engine failure.
    Engine,
    /// Bad flags or a bad app file, a plan that the app refused, or an output that exists.
    Usage,
    /// The app panicked, or raised an exception.
    Panic,
    /// The app returned an error.
    Error,
    /// The app ran an illegal instruction, or reached for something that the sandbox withholds.
    Trap,
    /// The app or the job ran out of time.
    Timeout,
    /// The app ran out of memory.
    Memory,
    /// The app ran out of stack.
    Stack,
    /// The app called `exit`.
    Exit,
    /// The app went past a limit on output, counters or handles.
    Quota,
    /// The app broke the rules of the interface, such as with a malformed batch.
    Protocol,
    /// Missing, unreadable or malformed input, or a record that the app rejected.
    Input,
    /// The job was stopped from outside.
    Interrupted,
}

impl ErrorKind {
    /// The status that `mr` exits with.
    pub fn exit_code(self) -> u8 {
        match self {
            ErrorKind::Engine => 1,
            ErrorKind::Usage => 2,
            ErrorKind::Input => 4,
            ErrorKind::Interrupted => 130,
            _ => 3,
        }
    }

    /// Whether it is the app that failed, so that a record may be the cause.
    pub(crate) fn is_app_failure(self) -> bool {
        self.exit_code() == 3
    }
}

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// An error with all that is known of it. Text from an app or from the data stays apart from the
/// engine's own words, so that `--redact` can drop it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault(Box<FaultDetails>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultDetails {
    pub kind: ErrorKind,
    /// The engine's words, such as "app `wc` panicked" or "unclosed quote". Holds no data, and no
    /// place: `file`, `line` and `key` are added when it is shown.
    pub what: String,
    /// Text from the app or the data.
    pub detail: Option<String>,
    pub file: Option<String>,
    /// The line, or for Parquet the row, counted from 1.
    pub line: Option<u64>,
    /// The record's number, as in [`Ids`](super::Ids), by which its line can be looked up.
    #[serde(skip)]
    pub record_id: Option<u64>,
    pub key: Option<String>,
    pub record: Option<String>,
    pub task: Option<TaskId>,
    /// The app's frames, innermost first.
    pub backtrace: Vec<String>,
    /// The attempt that saved the record as its [`AttemptFile::SavedRecord`](super::AttemptFile::SavedRecord).
    #[serde(rename = "case")]
    pub saved_by: Option<AttemptId>,
    /// The command that repeats the fault.
    pub repeat: Option<String>,
    /// What to try next, in the engine's words.
    pub help: Vec<String>,
    /// It came from a worker's own cap, so other workers or more `--memory` could finish the job.
    #[serde(default)]
    pub capped: bool,
    /// The input is not as its first rows made it seem, so the job should be planned again.
    #[serde(default)]
    pub wrong_guess: bool,
    /// The app failed on a quick way, so the job should be planned again without tentative steps.
    #[serde(default)]
    pub needs_caution: bool,
}

impl Fault {
    pub fn new(kind: ErrorKind, what: impl Into<String>) -> Self {
        Fault(Box::new(FaultDetails {
            kind,
            what: what.into(),
            detail: None,
            file: None,
            line: None,
            record_id: None,
            key: None,
            record: None,
            task: None,
            backtrace: Vec::new(),
            saved_by: None,
            repeat: None,
            help: Vec::new(),
            capped: false,
            wrong_guess: false,
            needs_caution: false,
        }))
    }

    pub fn engine(what: impl Into<String>) -> Self {
        Self::new(ErrorKind::Engine, what)
    }

    pub fn usage(what: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, what)
    }

    pub fn input(what: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, what)
    }

    pub fn wrong_guess(what: impl Into<String>) -> Self {
        let mut fault = Self::input(what);
        fault.wrong_guess = true;
        fault
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// A worker with more memory could do the task.
    pub fn records_too_large() -> Self {
        let what = "a task's records are too large for the worker's --memory";
        let mut fault = Self::new(ErrorKind::Memory, what)
            .help("raise --memory: a task holds several copies of its largest record or key");
        fault.capped = true;
        fault
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    pub fn in_file(mut self, file: impl Into<String>) -> Self {
        self.0.file = Some(file.into());
        self
    }

    pub fn on_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Says that `error` caused it. If that was a lack of file descriptors or memory, the machine is
    /// at fault, whichever file met it.
    pub fn because_of(mut self, error: &io::Error) -> Self {
        if is_exhaustion(error) {
            self.kind = ErrorKind::Engine;
            let lacks_files = error.raw_os_error() == Some(libc::EMFILE);
            self.help =
                Vec::from_iter(lacks_files.then(|| "raise `ulimit -n`, or lower --threads".into()));
        }
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    /// For a fault on a quick way. Only the app's own failure speaks against that way.
    pub fn ask_for_caution(&mut self) {
        self.needs_caution = self.kind.is_app_failure();
    }

    /// Whether the job of `spec` starts again, with a cautious plan.
    pub fn makes_job_cautious(&self, spec: &Spec) -> bool {
        self.needs_caution && !spec.is_cautious
    }

    /// Whether a job that ends with this keeps what `--resume` needs. A mistake in the command that
    /// resumes a job must not cost the work that was done.
    pub fn leaves_job_resumable(&self, spec: &Spec) -> bool {
        let may_go_on = matches!(self.kind, ErrorKind::Interrupted | ErrorKind::Engine)
            || self.capped
            || (spec.resume && self.task.is_none());
        may_go_on && !spec.for_author && !self.makes_job_cautious(spec)
    }

    /// The fault that a reader or writer put inside `error`, if one did.
    pub fn inside(error: &io::Error) -> Option<&Fault> {
        error.get_ref()?.downcast_ref()
    }
}

impl std::ops::Deref for Fault {
    type Target = FaultDetails;
    fn deref(&self) -> &FaultDetails {
        &self.0
    }
}

impl std::ops::DerefMut for Fault {
    fn deref_mut(&mut self) -> &mut FaultDetails {
        &mut self.0
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.explain(false).message)
    }
}

impl std::error::Error for Fault {}

/// Lets a fault travel through `Read` and `Write`; [`During`] takes it out again.
impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        io::Error::other(fault)
    }
}

/// Whether the process or the machine has run out of file descriptors or memory.
pub fn is_exhaustion(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM))
}

/// Turns an I/O error into an engine fault that says what was being done.
pub trait During<T> {
    /// `doing` completes "cannot ...".
    fn during<S: fmt::Display>(self, doing: impl FnOnce() -> S) -> Result<T>;
}

impl<T> During<T> for io::Result<T> {
    #[inline]
    fn during<S: fmt::Display>(self, doing: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| match Fault::inside(&error) {
            Some(fault) => fault.clone(),
            None => Fault::engine(format!("cannot {}: {error}", doing())).because_of(&error),
        })
    }
}

/// How an attempt failed, which decides what happens next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Failure {
    /// The app or the input is at fault, and would be on any worker unless the fault is `capped`.
    Job(Fault),
    /// This worker's disk or network failed; another try may succeed.
    Worker(Fault),
    /// The output of this map attempt is missing, corrupt or out of reach.
    Fetch {
        task: TaskId,
        attempt: AttemptId,
        reason: String,
    },
    Cancelled,
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault.kind {
            ErrorKind::Engine => Failure::Worker(fault),
            ErrorKind::Interrupted => Failure::Cancelled,
            _ => Failure::Job(fault),
        }
    }
}
