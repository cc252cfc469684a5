//! From a spec to a job that is ready to run.

use super::Caller;
use crate::coordinator::{self, JobConfigs, PlannedJob};
use crate::input::{self, Inputs};
use crate::job::{
    ColumnQuery, ErrorKind, Fault, JobConfig, Meter, Monitor, Notice, Result, Source, Spec, Step,
    limits,
};
use crate::output::Destination;
use crate::planner::{self, Planner, argument};
use crate::sandbox::{App, Wasm};
use crate::storage::Storage;
use bytesize::ByteSize;
use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// How soon planning notices that the job has been stopped.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A [`Caller`], less the stream that gets the result.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub monitor: &'a Monitor,
    pub began: Instant,
    pub stop: &'a CancellationToken,
}

/// What a job has before it is planned, and keeps if it is planned again.
#[derive(Clone)]
pub struct Preparation {
    app: App,
    wasm: Wasm,
    pub inputs: Arc<Inputs>,
    storage: Arc<Storage>,
    work: PathBuf,
}

/// The app's answer, and what it printed.
pub struct Planned {
    spec: Spec,
    pub outcome: Result<(JobConfig, Inputs)>,
    log: String,
}

impl Preparation {
    /// Compiles the app, and finds the inputs.
    pub fn new(
        spec: &Arc<Spec>,
        storage: Arc<Storage>,
        work: &Path,
        caller: &Caller,
    ) -> Result<Self> {
        if spec.memory.is_some_and(|memory| memory < limits::WORKER_MEMORY_FLOOR) {
            let floor = ByteSize(limits::WORKER_MEMORY_FLOOR);
            caller.monitor.post(Notice::Warning(format!(
                "a worker may need {floor}: a --memory below that only makes it spill sooner"
            )));
        }
        let (owned, work, monitor) = (spec.clone(), work.to_owned(), caller.monitor.clone());
        stoppable(spec, caller.watch(), move |_| {
            let told = monitor.clone();
            let announce = move |line: &str| told.post(Notice::Info(line.into()));
            let (app, wasm) = planner::load_announcing(&owned, announce)?;
            app.warning().into_iter().for_each(|it| monitor.post(Notice::Warning(it)));
            let inputs = input::find(&owned, &storage, &work)?.into();
            Ok(Preparation { app, wasm, inputs, storage, work })
        })
    }

    /// `spec`, with what a job that resumes must go on with.
    pub fn as_begun(&self, spec: &Spec) -> Spec {
        coordinator::as_begun(spec, &self.work, self.app.has_job_clock())
    }

    pub fn plan(&self, spec: &Spec, caller: Watch) -> Result<Planned> {
        let (Preparation { app, inputs, storage, work, .. }, owned) = (self.clone(), spec.clone());
        stoppable(spec, caller, move |meter| {
            let (spec, mut log) = (&owned, String::new());
            let planner = Planner { spec, app: &app, storage: &storage, work: &work, meter };
            let not_given = |query: &ColumnQuery| Err(missing(&app, spec, &query.input));
            let outcome = planner.plan_on(Inputs::clone(&inputs), &not_given, &mut log);
            let outcome = outcome.and_then(|(mut config, mut inputs)| {
                match_inputs(&app, &config.plan.steps, spec)?;
                planner.settle(&mut config, &mut inputs).map(|()| (config, inputs))
            });
            Ok(Planned { spec: owned, outcome, log })
        })
    }

    /// Makes the plan the job's. Its workers are to `listen` where those of an earlier plan did.
    pub fn job(
        &self,
        Planned { spec, outcome, log }: Planned,
        listen: Option<SocketAddr>,
        destination: Destination,
        caller: &Caller,
    ) -> Result<PlannedJob> {
        if !log.is_empty() && !spec.redact {
            caller.monitor.post(Notice::Log { task: "plan".into(), text: log });
        }
        let (config, inputs) = outcome?;
        let Preparation { app, wasm, storage, work, .. } = self.clone();
        let spec = Arc::new(Spec { listen: listen.or(spec.listen), ..spec });
        let (monitor, began) = (caller.monitor.clone(), caller.began);
        let mut job = PlannedJob {
            spec,
            configs: JobConfigs::new(config),
            app,
            wasm,
            inputs,
            destination,
            storage,
            work,
            monitor,
            began,
        };
        job.check(job.config())?;
        job.report_columns();
        caller.monitor.report().now = job.config().settings.now_text();
        job.destination.claim(job.id(), &job.work, &job.storage)?;
        Ok(job)
    }
}

/// Runs `work` on a thread that is left behind if the job is stopped or runs out of time: it may be
/// waiting for standard input, or for the compiler.
pub fn stoppable<T: Send + 'static>(
    spec: &Spec,
    caller: Watch,
    work: impl FnOnce(&Meter) -> Result<T> + Send + 'static,
) -> Result<T> {
    let ((done, result), meter) = (mpsc::channel(), Arc::new(Meter::default()));
    let theirs = meter.clone();
    thread::spawn(move || done.send(work(&theirs)));
    let fault = loop {
        match result.recv_timeout(POLL_INTERVAL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => {
                break Fault::engine("a bug in mr ended the job");
            }
            _ if caller.stop.is_cancelled() => break Fault::interrupted(),
            _ => {}
        }
        if let Some(limit) = spec.job_timeout.filter(|limit| caller.began.elapsed() > *limit) {
            let limit = humantime::format_duration(limit);
            let what = format!("the job ran past its --job-timeout of {limit}");
            break Fault::new(ErrorKind::Timeout, what);
        }
    };
    meter.cancelled.store(true, Relaxed);
    Err(fault)
}

/// The app must read every input that was given, and no other.
fn match_inputs(app: &App, steps: &[Step], spec: &Spec) -> Result<()> {
    let read: BTreeSet<&str> =
        steps.iter().flat_map(|step| &step.sources).filter_map(Source::input).collect();
    let is_given = |name| spec.inputs.contains_key(name) || spec.data_set_for(name).is_some();
    if let Some(name) = read.iter().find(|&&name| !is_given(name)) {
        return Err(missing(app, spec, name));
    }
    // As a database may have tables that a query does not name.
    let unused = spec.inputs.keys().find(|name| !read.contains(name.as_str()) && !app.is_query());
    let Some(unused) = unused else { return Ok(()) };
    let what = match unused.as_str() {
        "" => format!("app `{}` reads only named inputs", app.name()),
        name => format!("app `{}` has no input `{name}`", app.name()),
    };
    Err(Fault::usage(what)
        .help(format!("it takes {}", read.into_iter().map(argument).collect::<Vec<_>>().join(" "))))
}

fn missing(app: &App, spec: &Spec, name: &str) -> Fault {
    if !spec.catalog.data_sets.is_empty() {
        return spec.catalog.missing(name);
    }
    let fault = Fault::usage(format!("app `{}` needs {}", app.name(), argument(name)));
    if name.is_empty() {
        fault.help("name files, folders or patterns, or `-` for standard input")
    } else {
        fault
    }
}
