//! Running a job from a Rust program.

use super::Caller;
use crate::job::{Compression, Fault, OutputFormat, Report, Result, Spec};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};
use tokio_util::sync::CancellationToken;

/// A job to run in this process. Each setting is that of the `mr run` flag of the same name.
///
/// ```no_run
/// let report = mr::Job::new("wc.wasm").input("books").output("counts").run();
/// match report.error {
///     None => println!("{} s of CPU time", report.cpu_seconds),
///     Some(error) => eprintln!("{error}"),
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    spec: Spec,
    stopper: Stopper,
    /// What is wrong with the first setting that was refused.
    refusal: Option<Fault>,
}

/// Stops jobs from another thread. They end as [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted).
#[derive(Clone, Debug, Default)]
pub struct Stopper(CancellationToken);

impl Stopper {
    /// Stops every job that was given this stopper, or a clone of it. Returns at once.
    pub fn stop(&self) {
        self.0.cancel();
    }
}

impl Job {
    /// A job for the app at `app`: a component, a query, a Python script, or a folder that holds `app.py`.
    pub fn new(app: impl Into<PathBuf>) -> Job {
        Job {
            spec: Spec { app: app.into(), ..Spec::default() },
            stopper: Stopper::default(),
            refusal: None,
        }
    }

    /// A job for a query, as `mr sql` runs it.
    pub fn sql(query: impl Into<String>) -> Job {
        Job::new("").with(|spec| spec.query = Some(query.into()))
    }

    pub(super) fn try_with(mut self, change: impl FnOnce(&mut Spec) -> Result<()>) -> Job {
        self.refusal = self.refusal.or(change(&mut self.spec).err());
        self
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Spec)) -> Job {
        change(&mut self.spec);
        self
    }

    /// Lets a script import the pure-Python packages in this folder.
    pub fn packages(self, folder: impl Into<PathBuf>) -> Job {
        self.with(|spec| spec.packages = Some(folder.into()))
    }

    /// Starts the app's wall clock at `time`, or at 1970 if that is later. By default a script's
    /// starts with the job, and a component's at 2000-01-01.
    pub fn now(self, time: SystemTime) -> Job {
        self.with(|spec| spec.now = Some(time.max(SystemTime::UNIX_EPOCH)))
    }

    /// Whether a script's functions are compiled. By default they are unless the input is small.
    pub fn compile(self, compiles: bool) -> Job {
        self.with(|spec| spec.compiles = Some(compiles))
    }

    /// Adds a file, folder, pattern or `s3://` prefix to the app's unnamed input.
    pub fn input(self, path: impl Into<String>) -> Job {
        self.named_input("", path)
    }

    /// Adds to the input `name`.
    pub fn named_input(self, name: impl Into<String>, path: impl Into<String>) -> Job {
        self.with(|spec| spec.inputs.entry(name.into()).or_default().push(path.into()))
    }

    /// Sets one of the app's parameters.
    pub fn param(self, name: impl Into<String>, value: impl Into<String>) -> Job {
        self.with(|spec| spec.params.extend([(name.into(), value.into())]))
    }

    /// Lets every task read the file at `path` as `name`.
    pub fn file(self, name: impl Into<String>, path: impl Into<String>) -> Job {
        self.with(|spec| spec.files.extend([(name.into(), path.into())]))
    }

    /// The folder or `s3://` prefix for the result. It must not exist yet.
    pub fn output(self, path: impl Into<String>) -> Job {
        self.with(|spec| spec.output = Some(path.into()))
    }

    /// Replaces an output folder that mr wrote, once the new result is whole.
    pub fn overwrite(self, overwrite: bool) -> Job {
        self.with(|spec| spec.overwrite = overwrite)
    }

    /// By default, text for pairs and CSV for rows.
    pub fn output_format(self, format: OutputFormat) -> Job {
        self.with(|spec| spec.write.format = Some(format))
    }

    /// The format of one of the app's outputs, by its name.
    pub fn named_output_format(self, name: impl Into<String>, format: OutputFormat) -> Job {
        self.with(|spec| spec.write.named_formats.extend([(name.into(), format)]))
    }

    /// Adds a level of `column=value` folders to the result.
    pub fn partition_by(self, column: impl Into<String>) -> Job {
        self.named_partition_by("", column)
    }

    /// As [`partition_by`](Job::partition_by), for one of the app's outputs, by its name.
    pub fn named_partition_by(self, name: impl Into<String>, column: impl Into<String>) -> Job {
        self.with(|spec| {
            spec.write.partition_by.entry(name.into()).or_default().push(column.into())
        })
    }

    /// Replaces only the partitions that this job writes, in an output folder that mr wrote.
    pub fn overwrite_partitions(self, overwrite: bool) -> Job {
        self.with(|spec| spec.overwrite_partitions = overwrite)
    }

    /// Adds the result to a Delta table, with [`OutputFormat::Delta`].
    pub fn append(self, append: bool) -> Job {
        self.with(|spec| spec.append = append)
    }

    /// Compresses the result.
    pub fn compress(self, compression: Compression) -> Job {
        self.with(|spec| spec.write.compress = Some(compression))
    }

    /// Writes CSV cells as they are, even those that a spreadsheet would run as formulas.
    pub fn exact_csv(self, exact: bool) -> Job {
        self.with(|spec| spec.write.exact_csv = exact)
    }

    /// Writes text as it is, even a record that holds a newline or a key that holds the separator.
    pub fn raw_text(self, raw: bool) -> Job {
        self.with(|spec| spec.write.raw_text = raw)
    }

    /// Writes every skipped record to this file, whole, as JSON Lines.
    pub fn rejects(self, path: impl Into<PathBuf>) -> Job {
        self.with(|spec| spec.rejects = Some(path.into()))
    }

    /// Keeps each task's result in this folder, and runs only the tasks that are not there.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Job {
        self.with(|spec| spec.cache = Some(folder.into()))
    }

    /// The bytes that the cache keeps. By default, 20 GiB.
    pub fn cache_size(self, bytes: u64) -> Job {
        self.with(|spec| spec.cache_size = Some(bytes))
    }

    /// Tasks that run at once, at least 1. By default, one for each core.
    pub fn threads(self, threads: usize) -> Job {
        self.with(|spec| spec.threads = Some(threads.max(1)))
    }

    /// The job's memory in bytes, apps included. By default, three quarters of the machine's.
    pub fn memory(self, bytes: u64) -> Job {
        self.with(|spec| spec.memory = Some(bytes))
    }

    /// The app's memory in one task, in bytes. By default, 512 MiB.
    pub fn app_memory(self, bytes: u64) -> Job {
        self.with(|spec| spec.limits.memory = Some(bytes))
    }

    /// The CPU time that the app may spend without consuming or emitting a record. By default, 10 s.
    pub fn app_timeout(self, time: Duration) -> Job {
        self.with(|spec| spec.limits.timeout = Some(time))
    }

    /// The bytes that the app may emit in one task. By default, 512 MiB and 32 for each one read.
    pub fn app_output(self, bytes: u64) -> Job {
        self.with(|spec| spec.limits.output = Some(bytes))
    }

    /// The wall time of the whole job. By default there is no limit.
    pub fn job_timeout(self, time: Duration) -> Job {
        self.with(|spec| spec.job_timeout = Some(time))
    }

    /// The bytes that the whole job may emit. By default there is no limit.
    pub fn job_output(self, bytes: u64) -> Job {
        self.with(|spec| spec.job_output = Some(bytes))
    }

    /// Skips and lists up to `count` records that are malformed, or that the app fails on.
    pub fn max_bad_records(self, count: u64) -> Job {
        self.with(|spec| spec.max_bad_records = count)
    }

    /// Leaves out and lists up to `count` files that are corrupt.
    pub fn max_bad_files(self, count: u64) -> Job {
        self.with(|spec| spec.max_bad_files = count)
    }

    /// Keeps records, and all text from the app, out of the report.
    pub fn redact(self, redact: bool) -> Job {
        self.with(|spec| spec.redact = redact)
    }

    /// Where the job keeps its intermediate files.
    pub fn work_dir(self, path: impl Into<PathBuf>) -> Job {
        self.with(|spec| spec.work_dir = Some(path.into()))
    }

    /// The `mr` binary of this same version. An app is compiled, and its debug information is read,
    /// in a child process with limits on time and memory. By default that child is your own program,
    /// which this crate takes over before `main`.
    ///
    /// That works only on Linux, and not from a shared library. **Elsewhere, set this for apps that
    /// you do not trust**: without it the app is compiled in this process, where a component made to
    /// be slow or huge to compile cannot be stopped, and backtraces have no lines.
    pub fn compiler(self, path: impl Into<PathBuf>) -> Job {
        self.with(|spec| spec.helper = Some(path.into()))
    }

    /// Lets `stopper` end the job.
    pub fn stopper(self, stopper: Stopper) -> Job {
        Job { stopper, ..self }
    }

    /// Runs the job to its end. Without an [`output`](Job::output), the result goes to standard output.
    ///
    /// It blocks: in asynchronous code, call it from a thread that may.
    #[must_use = "a failure shows only in the report"]
    pub fn run(self) -> Report {
        self.run_into(&mut io::stdout())
    }

    /// As [`run`](Job::run), with `writer` in place of standard output. Nothing is written to it until
    /// every task has succeeded.
    #[must_use = "a failure shows only in the report"]
    pub fn run_into(self, writer: &mut dyn Write) -> Report {
        let Job { spec, stopper, refusal } = self;
        let (began, monitor, redact) = (Instant::now(), super::monitor(&spec), spec.redact);
        let command = [vec!["mr".into()], super::app_words(&spec)].concat();
        let stop = stopper.0.child_token();
        let mut caller = Caller {
            monitor: monitor.clone(),
            began,
            stop,
            stdout: writer,
            on_terminal: false,
            command,
        };
        let for_author = spec.for_author.then(|| spec.clone());
        let result = refusal.map_or_else(|| super::run(spec, &mut caller), Err);
        super::conclude(&monitor, result, began, redact);
        let mut report = std::mem::take(&mut *monitor.report());
        for_author.inspect(|spec| super::address_to_author(spec, &mut report));
        report
    }
}
