//! The thread on which a job uses `--cache`, so that no heartbeat waits for a disk.

use super::PlannedJob;
use crate::cache::{Cache, CachedJob, Found, Question};
use crate::job::{During, Fault, JobConfig, Location, Meter, Phase, Result};
use crate::scheduler::{Reused, Win};
use crate::storage::PARTS_DIR;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use tokio::sync::mpsc::UnboundedSender;

pub type Answer = (Phase, Result<Found>);

enum Request {
    Find(Phase, Question),
    Add(Box<Reused>),
    Revise(Arc<JobConfig>),
}

pub struct CacheThread {
    pub map_folder: Location,
    requests: mpsc::Sender<Request>,
    meter: Arc<Meter>,
    thread: JoinHandle<()>,
}

impl CacheThread {
    /// `None` if the job has no cache.
    pub fn start(
        job: &Arc<PlannedJob>,
        answers: UnboundedSender<Answer>,
    ) -> Result<Option<CacheThread>> {
        let Some(path) = &job.spec.cache else { return Ok(None) };
        let (job, meter) = (job.clone(), Arc::<Meter>::default());
        let about = CachedJob {
            spec: job.spec.clone(),
            config: job.config().clone(),
            storage: job.storage.clone(),
            monitor: job.monitor.clone(),
            parts: job.work.join(PARTS_DIR),
            meter: meter.clone(),
        };
        let mut cache = Cache::open(path, about)?;
        let (map_folder, (requests, queue)) =
            (Location::Disk(cache.map_folder().into()), mpsc::channel());
        let serve = move || {
            let each = |request| match request {
                Request::Find(phase, tasks) => drop(answers.send((phase, cache.find(tasks)))),
                Request::Revise(config) => cache.revise(config),
                Request::Add(won) => {
                    let files = job.file_locations(won.task, won.attempt);
                    cache.add(*won, &files)
                }
            };
            match catch_unwind(AssertUnwindSafe(|| queue.into_iter().for_each(each))) {
                Ok(()) => cache.close(),
                Err(_) => drop(
                    answers.send((Phase::Map, Err(Fault::engine("a bug in mr ended the job")))),
                ),
            }
        };
        let thread = std::thread::Builder::new().name("cache".into()).spawn(serve);
        Ok(Some(CacheThread {
            map_folder,
            requests,
            meter,
            thread: thread.during(|| "start the cache")?,
        }))
    }

    pub fn ask(&self, phase: Phase, tasks: Question) {
        let _ = self.requests.send(Request::Find(phase, tasks));
    }

    pub fn revise(&self, config: Arc<JobConfig>) {
        let _ = self.requests.send(Request::Revise(config));
    }

    pub fn add(&self, win: &Win) {
        let Win { task, attempt, first_win, .. } = *win;
        let won = Reused { task, attempt, first_win, done: win.done.clone(), log: win.log.clone() };
        let _ = self.requests.send(Request::Add(Box::new(won)));
    }

    /// Waits until the results so far are kept. In a job that `failed`, nothing more is hashed.
    pub fn finish(self, failed: bool) {
        self.meter.cancelled.store(failed, Relaxed);
        drop(self.requests);
        let _ = self.thread.join();
    }
}
