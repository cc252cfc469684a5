//! Which attempt runs where: a state machine that does no I/O and has no clock.
//!
//! Events go in through methods, and [`Scheduler::poll`] gives what is to be done about them. Time
//! is an argument: how long the job has run. It holds a few words for each task and each worker,
//! and nothing for a pair of them.

mod deadlines;
mod dispatch;
mod losses;
mod outcomes;
mod reuse;
#[cfg(test)]
mod rules;
#[cfg(test)]
mod simulator;
mod step;
mod workers;

pub use losses::Departure;
pub use reuse::Reused;
pub use step::{FirstWin, MapTask, PhaseProgress, ResumedTask, StepTasks};

use crate::job::{
    AttemptId, AttemptOutcome, Fault, Phase, Progress, Receipt, TaskId, TaskResult, WorkerId,
};
use std::collections::{HashMap, VecDeque};
use std::time::Duration;
use step::{StepState, TaskStatus};
use workers::Workers;

#[derive(Debug, PartialEq)]
pub enum Action {
    Start(Start),
    Cancel {
        worker: WorkerId,
        attempt: AttemptId,
    },
    /// Comes once for each attempt.
    Ended {
        attempt: AttemptId,
        outcome: AttemptOutcome,
        reason: Option<String>,
    },
    /// In place of `Ended`, for the attempt whose output is used.
    Won(Box<Win>),
    /// No task of the phase starts until [`Scheduler::reuse`] is told which are in the cache. Each
    /// may be stored as an attempt of its own: `first` and its index.
    AskCache {
        phase: Phase,
        first: AttemptId,
    },
    /// As `Won`, for a result from the cache.
    Reused(Box<Win>),
    /// What an attempt wrote is not wanted: its `files`, and any map output on its worker.
    Discard {
        worker: WorkerId,
        task: TaskId,
        attempt: AttemptId,
        files: Vec<Receipt>,
    },
    /// The worker is no longer part of the job.
    Lost {
        worker: WorkerId,
        reason: String,
    },
    /// The output of a map that has won is gone, so the map will run again.
    OutputLost {
        task: TaskId,
        reason: String,
    },
    /// So many workers have died under the task that it gets one to itself from now on.
    Isolated(TaskId),
    SetAside {
        worker: WorkerId,
        reason: String,
    },
    /// Every part of the step has been won, and its map outputs can go.
    StepDone,
    /// The job has failed. `log` is what the app printed on the way.
    Fail {
        fault: Fault,
        log: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Start {
    pub worker: WorkerId,
    pub task: TaskId,
    pub attempt: AttemptId,
    pub backup: bool,
    /// Where its split really starts, after a wrong guess.
    pub from: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub struct Win {
    pub task: TaskId,
    pub attempt: AttemptId,
    /// Only a task's first win counts; a later one replaces an output that was lost.
    pub first: bool,
    /// The task writes parts, which cannot be lost with its worker.
    pub is_durable: bool,
    pub first_win: FirstWin,
    pub done: TaskResult,
    pub log: String,
}

/// An attempt that holds a slot.
struct Running {
    task: TaskId,
    worker: WorkerId,
    began: Duration,
    progress: Progress,
    /// When it last did any work, or was cancelled.
    moved: Duration,
    /// It has `Ended`, and only its slot is awaited.
    cancelled: bool,
    /// It has its worker to itself.
    is_isolated: bool,
}

pub struct Scheduler {
    next_attempt: u64,
    workers: Workers,
    step: StepState,
    running: HashMap<AttemptId, Running>,
    actions: VecDeque<Action>,
    generation: u64,
    last_tick: Duration,
}

impl Scheduler {
    /// Attempts are numbered from `first`.
    pub fn new(first: AttemptId) -> Scheduler {
        Scheduler {
            next_attempt: first.0,
            workers: Workers::default(),
            step: StepState::default(),
            running: HashMap::new(),
            actions: VecDeque::new(),
            generation: 0,
            last_tick: Duration::ZERO,
        }
    }

    /// Starts the first step, or after [`Action::StepDone`] the next.
    pub fn begin(&mut self, layout: StepTasks) {
        self.step = StepState::new(layout);
        self.generation += 1;
        self.end_step_if_done(self.last_tick);
    }

    /// Drops the reducers from `count` on, none of which has started.
    pub fn keep_reducers(&mut self, count: u32) {
        self.step.tasks(Phase::Reduce).truncate(count);
    }

    pub fn join(&mut self, now: Duration, worker: WorkerId, slots: usize) {
        self.workers.add(worker, slots, now);
    }

    /// For a worker that has just joined from within the coordinator's process.
    pub fn mark_embedded(&mut self, worker: WorkerId) {
        self.workers.change(worker, |worker| worker.is_embedded = true);
    }

    pub fn heartbeat(&mut self, now: Duration, worker: WorkerId, readings: &[Progress]) {
        self.workers.hear(worker, now);
        for reading in readings {
            let running = self.running.get_mut(&reading.attempt);
            if let Some(running) = running.filter(|it| it.worker == worker && !it.cancelled) {
                if running.progress != *reading {
                    running.moved = now;
                }
                running.progress = *reading;
            }
        }
    }

    /// The next thing to do. Call it after each event, until it gives nothing.
    pub fn poll(&mut self, now: Duration) -> Option<Action> {
        if self.actions.is_empty() {
            self.dispatch(now);
        }
        self.actions.pop_front()
    }

    /// Where the output of a map of the current step is, unless it has been lost.
    pub fn output(&self, step: u32, index: u32) -> Option<(AttemptId, WorkerId)> {
        match self.step.get(TaskId { step, ..self.step.id.task(Phase::Map, index) })?.state {
            TaskStatus::Output { attempt, worker } if self.step.live => Some((attempt, worker)),
            _ => None,
        }
    }

    /// Changes whenever [`Scheduler::output`] takes back an answer.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// The task of `attempt`, if that is running on `worker` and is still wanted.
    pub fn task_of(&self, worker: WorkerId, attempt: AttemptId) -> Option<TaskId> {
        let running = self.running.get(&attempt)?;
        (running.worker == worker && !running.cancelled).then_some(running.task)
    }

    /// The attempts that all the workers together can run at once.
    pub fn slots(&self) -> usize {
        self.workers.slots()
    }

    pub fn workers(&self) -> usize {
        self.workers.len()
    }

    /// How far a phase of the current step has come, with its running attempts.
    pub fn progress(&self, phase: Phase) -> PhaseProgress {
        let mut progress = self.step.progress(phase);
        for (attempt, running) in self.wanted().filter(|(_, it)| it.task.phase == phase) {
            let task = &self.step[running.task];
            if matches!(task.state, TaskStatus::Running(first, _) if first == attempt) {
                progress.bytes_in = progress.bytes_in.saturating_add(running.progress.bytes_in);
                if task.first_win.is_none() && !task.guesses {
                    progress.uncounted =
                        progress.uncounted.saturating_add(running.progress.bytes_out);
                }
            }
        }
        progress
    }

    /// The last reading of each running attempt.
    pub fn readings(&self) -> impl Iterator<Item = Progress> {
        self.wanted().map(|(_, running)| running.progress)
    }

    /// The attempts that are running and not cancelled, in an order that repeats.
    fn wanted(&self) -> impl Iterator<Item = (AttemptId, &Running)> {
        let attempts = self.workers.iter().flat_map(|(_, worker)| &worker.attempts);
        attempts.map(|id| (*id, &self.running[id])).filter(|(_, running)| !running.cancelled)
    }

    fn ended(&mut self, attempt: AttemptId, outcome: AttemptOutcome, reason: &str) {
        self.actions.push_back(Action::Ended { attempt, outcome, reason: Some(reason.into()) });
    }

    fn cancel(&mut self, now: Duration, attempt: AttemptId, outcome: AttemptOutcome, reason: &str) {
        if let Some(running) = self.running.get_mut(&attempt).filter(|it| !it.cancelled) {
            (running.cancelled, running.moved) = (true, now);
            self.actions.push_back(Action::Cancel { worker: running.worker, attempt });
            self.ended(attempt, outcome, reason);
        }
    }

    fn end_step_if_done(&mut self, now: Duration) {
        if self.step.live && self.step.is_done() {
            self.halt(now, "its step is done");
            self.actions.push_back(Action::StepDone);
        }
    }

    fn fail(&mut self, now: Duration, task: TaskId, mut fault: Fault, log: String) {
        if self.step.live {
            fault.task.get_or_insert(task);
            self.halt(now, "the job failed");
            self.actions.push_back(Action::Fail { fault, log });
        }
    }

    /// Cancels every attempt, and starts no more in this step.
    pub fn halt(&mut self, now: Duration, reason: &str) {
        self.step.live = false;
        self.workers.forget_outputs();
        for attempt in self.wanted().map(|(attempt, _)| attempt).collect::<Vec<_>>() {
            self.cancel(now, attempt, AttemptOutcome::Cancelled, reason);
        }
        for (task, held) in self.step.take_all_held() {
            self.ended(held.attempt, AttemptOutcome::Cancelled, reason);
            self.discard(held.worker, task, held.attempt, held.outcome);
        }
    }
}
