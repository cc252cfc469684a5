//! The asynchronous shell around the scheduler: connections, clock and journal.

mod cache_thread;
mod cleanup;
mod control;
mod data;
mod fingerprint;
mod folder_parts;
mod idle;
mod input_read;
mod journal;
mod lines;
mod memory;
mod notes;
mod operations;
mod peer;
mod reporter;
mod reruns;
mod resume;
mod revision;
mod sequence;
mod state;
mod step;

pub use memory::for_reducers as memory_for_reducers;
pub use operations::planned as planned_operation;
pub use resume::as_begun;
pub use revision::JobConfigs;

use crate::input::Inputs;
use crate::job::{
    AttemptId, ErrorKind, Fault, FileLocations, Location, Monitor, Receipt, Result, Spec, StepId,
    TaskId, limits,
};
use crate::net::{Close, Endpoint};
use crate::output::{Destination, Part};
use crate::sandbox::{App, Wasm};
use crate::storage::{PARTS_DIR, Storage};
use cache_thread::{Answer, CacheThread};
use state::JobState;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

/// A job that is planned and ready to run.
pub struct PlannedJob {
    pub spec: Arc<Spec>,
    pub configs: JobConfigs,
    pub app: App,
    pub wasm: Wasm,
    pub inputs: Inputs,
    pub destination: Destination,
    pub storage: Arc<Storage>,
    /// The job's work folder.
    pub work: PathBuf,
    /// Gets counters, skipped records, warnings, notices, phases and attempts, redacted if asked.
    /// The caller sets `status` and `error`.
    pub monitor: Arc<Monitor>,
    pub began: Instant,
}

impl PlannedJob {
    /// The same for every run of the same command on the same files.
    pub fn id(&self) -> String {
        fingerprint::Fingerprint::of(self).digest()
    }

    fn file_locations(&self, task: TaskId, attempt: AttemptId) -> FileLocations {
        let stem = Location::Disk(self.work.join(PARTS_DIR).join(attempt.to_string()));
        self.destination.file_locations(self.config(), task, stem)
    }

    /// The `files` that an attempt stored, each with its location.
    fn parts(&self, task: TaskId, attempt: AttemptId, files: &[Receipt]) -> Vec<Part> {
        let locations = self.file_locations(task, attempt);
        let part =
            |it: &Receipt| Part { at: locations.of_receipt(it), receipt: it.clone(), label: None };
        files.iter().map(part).collect()
    }

    /// Removes a part that will not be used. Blocks.
    fn discard(&self, part: &Part) {
        match (&part.at, &part.receipt.upload) {
            (Location::Disk(path), _) => drop(std::fs::remove_file(path)),
            (at, Some(upload)) => self.storage.abort([(at, upload)]),
            (_, None) => {}
        }
    }
}

/// Where the [`AttemptFile::SavedRecord`](crate::job::AttemptFile::SavedRecord) of `attempt` is kept.
pub fn saved_record_path(work: &Path, attempt: AttemptId) -> PathBuf {
    work.join(PARTS_DIR).join(format!("{attempt}.case"))
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Coordinator {
    job: Arc<PlannedJob>,
    /// Never held across a wait.
    state: Arc<Mutex<JobState>>,
    readable: Arc<Mutex<data::Readable>>,
    lines: Arc<lines::LineCounts>,
    from_cache: Arc<tokio::sync::Mutex<UnboundedReceiver<Answer>>>,
    /// Cancelled once the job has its result.
    decided: CancellationToken,
    opened: Instant,
}

impl Coordinator {
    /// Takes up the journal, if the job resumes. Blocks.
    pub fn new(job: Arc<PlannedJob>, stop: &CancellationToken) -> Result<Coordinator> {
        let decided = CancellationToken::new();
        let (answers, from_cache) = unbounded_channel();
        let (journal, earlier) = resume::open(&job, stop)?;
        let mut state = JobState::new(job.clone(), journal, earlier, decided.clone());
        state.cache = CacheThread::start(&job, answers)?;
        let (state, from_cache) = (Arc::new(state.into()), Arc::new(from_cache.into()));
        let (readable, lines) = Default::default();
        Ok(Coordinator { job, state, readable, lines, from_cache, decided, opened: Instant::now() })
    }

    /// Runs every step with the workers that join `endpoint`, and gives the parts of the output.
    pub async fn run(&self, endpoint: &Endpoint, stop: &CancellationToken) -> Result<Vec<Part>> {
        self.update(|state| state.begin_step(StepId::default()));
        let mut from_cache = self.from_cache.lock().await;
        let mut clock = interval(limits::TICK);
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut revising, due) = (JoinSet::new(), self.state().revision_due.clone());
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => self.fail(interrupted()),
                () = self.decided.cancelled() => {}
                Some(answer) = from_cache.recv() => self.update(|state| state.hear_cache(answer)),
                () = due.notified() => {
                    let (job, end) = (self.job.clone(), self.state().take_step_end());
                    revising.spawn_blocking(move || job.revised(end));
                }
                Some(revised) = revising.join_next() => {
                    let revised = revised.unwrap_or_else(|_| Err(Fault::engine("a bug in mr ended the job")));
                    self.update(|state| state.revise(revised));
                }
                _ = clock.tick() => self.update(|state| state.tick(endpoint.address())),
                peer = endpoint.accept() => drop(tokio::spawn(self.clone().admit(peer))),
            }
            if let Some(result) = self.state().take_result() {
                return result;
            }
        }
    }

    /// Ends the job, unless it has ended.
    pub fn fail(&self, fault: Fault) {
        self.state().decide(Err(fault));
    }

    /// Tells the workers that the job is over, and gives them a moment to stop.
    pub async fn dismiss(&self, endpoint: &Endpoint) {
        let connections = self.state().dismiss();
        let mut leaving = JoinSet::new();
        for connection in connections.clone() {
            leaving.spawn(async move { connection.closed().await });
        }
        let mut goodbyes = pin!(async {
            let _ = timeout(limits::GOODBYE_WAIT, leaving.join_all()).await;
            if self.job.spec.listen.is_some() {
                sleep_until((self.opened + limits::LEAST_LISTEN).into()).await;
            }
        });
        loop {
            tokio::select! {
                () = &mut goodbyes => break,
                peer = endpoint.accept() => drop(tokio::spawn(self.clone().admit(peer))),
            }
        }
        connections.iter().for_each(|connection| connection.close(Close::Ended, "the job is over"));
        // The connections' drivers get a turn to send that.
        tokio::task::yield_now().await;
    }

    /// Lets the workers go in such a way that they join again, for the job's second plan.
    pub async fn release(&self) {
        let connections = self.state().connections();
        connections
            .iter()
            .for_each(|it| it.close(Close::Dropped, "the job is being planned again"));
        tokio::task::yield_now().await;
    }

    /// Leaves the journal and the uploads to S3 as `result` calls for. Blocks.
    pub fn close(&self, result: &Result<()>) {
        let mut state = self.state();
        state.cache.take().into_iter().for_each(|cache| cache.finish(result.is_err()));
        let mut unheard = self.from_cache.try_lock().expect("the job has run");
        while let Ok((_, Ok(found))) = unheard.try_recv() {
            let parts = found
                .hits
                .iter()
                .flat_map(|it| self.job.parts(it.task, it.attempt, &it.done.files));
            parts.for_each(|part| self.job.discard(&part));
        }
        if result.as_ref().is_err_and(|fault| fault.leaves_job_resumable(&self.job.spec)) {
            state.journal.flush();
            let durable = state.journal.durable().unwrap_or(0);
            return state.cleanup.take_due(durable).map_or((), |remove| remove());
        }
        state.journal.abandon();
        if result.is_err() {
            let parts = state.parts.values().flatten().flatten().flatten();
            let parts = parts.chain(state.folder_parts.all());
            let uploads = parts.filter_map(|it| Some((&it.at, it.receipt.upload.as_ref()?)));
            self.job.storage.abort(uploads);
        }
    }

    fn state(&self) -> MutexGuard<'_, JobState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies an event, and then does all that the scheduler asks for.
    fn update<T>(&self, event: impl FnOnce(&mut JobState) -> T) -> T {
        let mut state = self.state();
        let result = event(&mut state);
        state.act();
        result
    }
}

fn interrupted() -> Fault {
    Fault::new(ErrorKind::Interrupted, "the job was interrupted")
        .help("the same command with --resume goes on from here")
}

/// A number that no peer can guess.
fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0)
}
