//! The threads that run attempts.

use super::fetch::Fetcher;
use super::files::JobFiles;
use super::resources::Resources;
use super::store::AttemptStore;
use super::watched::watch;
use crate::job::{AttemptId, JobConfig, Meter, Outcome, Progress, Work, limits, lock};
use crate::net::Waiter;
use crate::protocol::Assignment;
use crate::sandbox::STACK_BYTES;
use crate::task::{self, AttemptContext, Budget};
use serde_bytes::ByteBuf;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

type Queued = (Assignment, Arc<JobConfig>, Arc<Meter>, Waiter);
type Ended = (AttemptId, Outcome);

struct RunningAttempt {
    meter: Arc<Meter>,
    cancel: CancellationToken,
    /// It is a map whose output stays here.
    shuffles: bool,
}

pub struct Slots {
    pub resources: Arc<Resources>,
    /// With the latest plan.
    pub config: Arc<JobConfig>,
    running: HashMap<AttemptId, RunningAttempt>,
    /// The attempts whose map output is kept here.
    kept: BTreeSet<AttemptId>,
    /// Started as they are needed; they end when `queue` is dropped.
    threads: usize,
    queue: (mpsc::Sender<Queued>, Arc<Mutex<mpsc::Receiver<Queued>>>),
    results: (UnboundedSender<Ended>, UnboundedReceiver<Ended>),
}

impl Slots {
    pub fn new(resources: Resources) -> Slots {
        let (sender, receiver) = mpsc::channel();
        Slots {
            config: resources.link.welcome.config.clone(),
            resources: Arc::new(resources),
            running: HashMap::new(),
            kept: BTreeSet::new(),
            threads: 0,
            queue: (sender, Arc::new(Mutex::new(receiver))),
            results: unbounded_channel(),
        }
    }

    pub fn start(&mut self, assignment: Assignment) -> io::Result<()> {
        if self.running.len() >= self.threads && self.threads < self.resources.budget.slots {
            self.add_thread()?;
        }
        let (meter, cancel) = (Arc::new(Meter::default()), CancellationToken::new());
        let shuffles = matches!(assignment.task.work, Work::Map { reducers: 1.., .. });
        let running = RunningAttempt { meter: meter.clone(), cancel: cancel.clone(), shuffles };
        self.running.insert(assignment.task.attempt, running);
        let waiter = Waiter { runtime: tokio::runtime::Handle::current(), cancel };
        self.queue
            .0
            .send((assignment, self.config.clone(), meter, waiter))
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn add_thread(&mut self) -> io::Result<()> {
        let (resources, queue, results) =
            (self.resources.clone(), self.queue.1.clone(), self.results.0.clone());
        let next = move || lock(&queue).recv();
        let thread = std::thread::Builder::new().name("task".into()).stack_size(STACK_BYTES);
        thread.spawn(move || {
            while let Ok((assignment, config, meter, waiter)) = next() {
                let outcome = resources.turns.run(resources.budget, &meter, &waiter, |budget| {
                    attempt(&resources, &assignment, &config, budget, &meter, &waiter)
                });
                let _ = results.send((assignment.task.attempt, outcome));
            }
        })?;
        self.threads += 1;
        Ok(())
    }

    /// The next attempt to end. Cancel-safe.
    pub async fn finished(&mut self) -> Ended {
        let (attempt, outcome) = self.results.1.recv().await.expect("a sender is kept beside it");
        let shuffles = self.running.remove(&attempt).is_some_and(|running| running.shuffles);
        if shuffles && outcome.result.is_ok() {
            self.kept.insert(attempt);
        }
        (attempt, outcome)
    }

    pub fn readings(&self) -> Vec<Progress> {
        let reading =
            |(attempt, RunningAttempt { meter, .. }): (&AttemptId, &RunningAttempt)| Progress {
                attempt: *attempt,
                bytes_in: meter.bytes_in.load(Relaxed),
                bytes_out: meter.bytes_out.load(Relaxed),
                pulse: meter.pulse.load(Relaxed),
                cpu: meter.cpu(),
            };
        self.running.iter().map(reading).collect()
    }

    pub fn cancel(&self, attempt: AttemptId) {
        if let Some(RunningAttempt { meter, cancel, .. }) = self.running.get(&attempt) {
            meter.cancelled.store(true, Relaxed);
            cancel.cancel();
        }
    }

    /// Removes one map output, or all.
    pub fn discard(&mut self, only: Option<AttemptId>) {
        let unwanted: Vec<_> = match only {
            Some(attempt) => self.kept.take(&attempt).into_iter().collect(),
            None => std::mem::take(&mut self.kept).into_iter().collect(),
        };
        let outputs = self.resources.outputs.clone();
        if only.is_none() {
            outputs.forget_indexes();
        }
        let consolidator = self.resources.consolidator.clone();
        tokio::task::spawn_blocking(move || {
            consolidator.forget(only);
            unwanted.into_iter().for_each(|it| outputs.remove(it));
        });
    }

    /// Frees what the map outputs hold below `key`. The newest go first: their pages are the
    /// likeliest not to have been written to the disk yet.
    pub fn release(&self, key: ByteBuf) {
        let (kept, outputs) = (self.kept.clone(), self.resources.outputs.clone());
        tokio::task::spawn_blocking(move || {
            kept.into_iter().rev().for_each(|it| outputs.release(it, &key))
        });
    }

    /// Cancels every attempt, and waits for those that are not stuck.
    pub async fn stop(mut self) {
        self.running.keys().for_each(|attempt| self.cancel(*attempt));
        let drain = async {
            while !self.running.is_empty() {
                self.finished().await;
            }
        };
        let _ = tokio::time::timeout(limits::GOODBYE_WAIT, drain).await;
    }
}

fn attempt(
    resources: &Resources,
    assignment: &Assignment,
    config: &JobConfig,
    budget: Budget,
    meter: &Arc<Meter>,
    waiter: &Waiter,
) -> Outcome {
    // A cleaner of temporary files may have removed it, which should cost only what it held.
    let _ = std::fs::create_dir(&resources.folder);
    let Resources { link, app, outputs, .. } = resources;
    let context = AttemptContext {
        task: &assignment.task,
        config,
        app,
        budget,
        files: watch(
            Arc::new(JobFiles::new(link.clone(), waiter.clone(), &assignment.task)),
            &assignment.task,
            meter,
        ),
        outputs,
        store: &AttemptStore { link, assignment, waiter },
        meter,
    };
    task::run(&context, &mut Fetcher::new(resources, assignment, waiter))
}
