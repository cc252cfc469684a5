//! A job from its spec to its report.

mod again;
mod api;
mod author;
mod cluster;
mod explain;
mod plan;
mod reading;
mod repeat;
mod table;

pub use api::{Job, Stopper};
pub use author::address_to_author;
pub use explain::plan;
pub use repeat::repeat;
pub use table::Table;

use crate::coordinator::PlannedJob;
use crate::input::{Extent, Planning};
use crate::job::{ErrorKind, Fault, InputPath, Meter, Monitor, Report, Result, Spec, Status};
use crate::output::{self, Destination};
use crate::storage::{Storage, WorkDir};
use plan::{Planned, Preparation, Watch};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Instant, SystemTime};
use tokio_util::sync::CancellationToken;

/// Whoever runs a job: how they watch it, stop it and get its result.
pub struct Caller<'a> {
    pub monitor: Arc<Monitor>,
    pub began: Instant,
    pub stop: CancellationToken,
    /// For a job without an output folder.
    pub stdout: &'a mut dyn Write,
    pub on_terminal: bool,
    /// The words that run this app again, such as `mr run --app wc.wasm`.
    pub command: Vec<String>,
}

impl Caller<'_> {
    fn watch(&self) -> Watch<'_> {
        Watch { monitor: &self.monitor, began: self.began, stop: &self.stop }
    }
}

/// A monitor for a job that is about to begin.
pub fn monitor(spec: &Spec) -> Arc<Monitor> {
    let monitor = Arc::new(Monitor::default());
    let app = crate::toolchain::app_name(spec);
    let inputs = spec.inputs.iter().flat_map(|(name, paths)| {
        paths.iter().map(|path| InputPath { name: name.clone(), path: path.clone() })
    });
    *monitor.report() = Report {
        version: Report::VERSION,
        app,
        started: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
        inputs: inputs.collect(),
        output: spec.output.clone(),
        first: spec.read.first,
        // Both may hold data. A condition may also choose an author's share of it.
        conditions: if spec.redact || spec.for_author {
            Vec::new()
        } else {
            spec.conditions.clone()
        },
        params: if spec.redact { Default::default() } else { spec.params.clone() },
        ..Report::default()
    };
    monitor
}

/// The words after `mr` that run the app of `spec`.
pub fn app_words(spec: &Spec) -> Vec<String> {
    if let Some(query) = &spec.query {
        return vec!["sql".into(), query.clone()];
    }
    let paths = [("--app", Some(&spec.app)), ("--packages", spec.packages.as_ref())];
    let given = paths.into_iter().filter_map(|(flag, path)| Some((flag, path?)));
    let flags = given.flat_map(|(flag, path)| [flag.into(), path.to_string_lossy().into_owned()]);
    std::iter::once("run".into()).chain(flags).collect()
}

/// Completes the report on `monitor`.
pub fn conclude(monitor: &Monitor, result: Result<()>, began: Instant, redact: bool) {
    let mut report = monitor.report();
    report.seconds = began.elapsed().as_secs_f64();
    report.status = if result.is_ok() { Status::Succeeded } else { Status::Failed };
    report.error = result.err().map(|fault| fault.explain(redact));
}

pub fn run(mut spec: Spec, caller: &mut Caller) -> Result<()> {
    let storage = Arc::new(Storage::default());
    let destination = Destination::check(&spec, &storage, caller.on_terminal)?;
    // To the app and its tasks, a Delta table is Parquet.
    if let Destination::Delta(..) = destination {
        spec.write.format = Some(crate::job::OutputFormat::Parquet);
    }
    let spec = Arc::new(spec);
    spec.rejects.as_deref().map_or(Ok(()), output::check_rejects)?;
    let work = WorkDir::open(&spec)?;
    let mut result = Preparation::new(&spec, storage, work.path(), caller)
        .and_then(|prepared| plan_and_execute(&spec, &prepared, &destination, &work, caller));
    if let (Err(fault), false) = (&mut result, spec.for_author) {
        repeat::offer(fault, &work, &caller.command, spec.redact);
    }
    work.close(result.as_ref().is_err_and(|fault| fault.leaves_job_resumable(&spec)));
    result
}

/// A job goes through the loop once more if a guess about its input is wrong, and once more if a
/// tentative step fails.
fn plan_and_execute(
    spec: &Spec,
    prepared: &Preparation,
    destination: &Destination,
    work: &WorkDir,
    caller: &mut Caller,
) -> Result<()> {
    let (before, mut listen) = (caller.monitor.report().clone(), None);
    let mut planned = prepared.workable_plan(prepared.as_begun(spec), caller.watch())?;
    loop {
        let job = Arc::new(prepared.job(planned, listen, destination.clone(), caller)?);
        let (mut stdout, mut next) = (Stoppable { to: caller.stdout, stop: &caller.stop }, None);
        let watch = Watch { monitor: &caller.monitor, began: caller.began, stop: &caller.stop };
        let result = cluster::execute(job.clone(), caller.stop.clone(), &mut stdout, |fault| {
            next = prepared.next_plan((&job.spec, job.config()), fault, watch);
            matches!(next, Some(Ok(Planned { outcome: Ok(_), .. })))
        });
        let Some(next) = next else {
            return result.map_err(|fault| review_advice(&job, fault));
        };
        planned = next?;
        listen = caller.monitor.report().listen.as_ref().and_then(|address| address.parse().ok());
        again::forget_run(&mut caller.monitor.report(), &before);
        work.forget_run();
    }
}

/// Drops advice about a bad file that would not help, given the input's other files.
fn review_advice(job: &PlannedJob, mut fault: Fault) -> Fault {
    let Some(task) = fault.task else { return fault };
    let (files, meter) = (&(job.storage.clone() as _), &Meter::default());
    for source in &job.config().plan.step(task.step).sources {
        if let Some(input) = source.input().and_then(|name| job.inputs.named.get(name)) {
            input.review_advice(
                source,
                &mut fault,
                Planning { files, max_bad_files: 0, meter, extent: Extent::Wide, store: None },
            );
        }
    }
    fault
}

/// Printing a result may take as long as its reader likes, so it too must end when the job is stopped.
struct Stoppable<'a> {
    to: &'a mut dyn Write,
    stop: &'a CancellationToken,
}

impl Write for Stoppable<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.stop.is_cancelled() {
            let what = "interrupted while the result was being printed";
            return Err(Fault::new(ErrorKind::Interrupted, what).into());
        }
        self.to.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}
