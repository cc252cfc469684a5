//! The tasks of one step, and the state of each.

use crate::job::{AttemptId, Fault, Outcome, Phase, StepId, TaskId, WorkerId, limits};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};
use std::ops::{Index, IndexMut};
use std::time::Duration;

/// A step as the scheduler sees it.
#[derive(Clone, Debug, Default)]
pub struct StepTasks {
    pub step: u32,
    pub round: u32,
    pub maps: Vec<MapTask>,
    /// 0 if the maps write the parts.
    pub reducers: u32,
    pub resumed: Vec<ResumedTask>,
    pub has_cache: bool,
}

/// A task that an earlier run won.
#[derive(Clone, Copy, Debug)]
pub struct ResumedTask {
    pub id: TaskId,
    pub first_win: FirstWin,
    pub has_part: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct MapTask {
    pub size: u64,
    /// As in [`Split`](crate::job::Split).
    pub guesses: bool,
}

/// What the first win of a task settles for good.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirstWin {
    pub digest: u64,
    /// Where its split starts, if its guess was wrong.
    pub from: Option<u64>,
    /// Where the next split starts, in a CSV file.
    pub end: Option<u64>,
}

/// How far a phase has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct PhaseProgress {
    pub done: u32,
    pub bytes_in: u64,
    /// Bytes that running attempts have emitted, and that will count if they win.
    pub uncounted: u64,
}

pub enum TaskStatus {
    /// It is in one of the queues.
    Waiting,
    Running(AttemptId, Option<AttemptId>),
    /// Its guess cannot be checked yet.
    Held(Box<Held>),
    /// Its output is on a worker.
    Output {
        attempt: AttemptId,
        worker: WorkerId,
    },
    /// Its part is stored, and cannot be lost.
    Part,
}

pub struct Held {
    pub worker: WorkerId,
    pub attempt: AttemptId,
    pub took: Duration,
    pub outcome: Outcome,
}

pub struct TaskState {
    pub state: TaskStatus,
    /// Its split's size; for a reduce, what it read, once it is done.
    pub size: u64,
    /// Its next outcome has to be checked against the split before it.
    pub guesses: bool,
    pub from: Option<u64>,
    pub first_win: Option<FirstWin>,
    pub history: Option<Box<FailureHistory>>,
}

/// What has gone wrong with a task.
#[derive(Default)]
pub struct FailureHistory {
    pub failures: u8,
    pub losses: u8,
    /// Other workers are preferred to these.
    pub failed_on: Vec<WorkerId>,
    /// These never get it again.
    pub capped_on: Vec<WorkerId>,
    /// The last cap that it hit, and when.
    pub cap: Option<(Fault, Duration)>,
    /// The workers that died while they ran it, since it last won.
    pub died_on: Vec<WorkerId>,
}

impl FailureHistory {
    /// If so it gets no backup, and stays out of the coordinator's process where it can.
    pub fn may_kill_workers(&self) -> bool {
        !self.died_on.is_empty()
    }

    /// Whether it must have a worker to itself.
    pub fn needs_isolation(&self) -> bool {
        self.died_on.len() >= limits::DEATHS_BEFORE_ISOLATION
    }
}

/// The tasks of one phase.
#[derive(Default)]
pub struct PhaseState {
    all: Vec<TaskState>,
    /// Waiting tasks that any worker may have.
    pub fresh: VecDeque<u32>,
    /// Waiting tasks that have failed somewhere, or under which a worker has died.
    pub retries: VecDeque<u32>,
    done: u32,
    bytes_done: u64,
    pub pace: Pace,
    pub lookup: Lookup,
}

/// How far a phase is with asking the cache.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Lookup {
    Due,
    Asked,
    #[default]
    Done,
}

impl PhaseState {
    /// For a phase in which no task has started.
    pub fn queue_the_waiting(&mut self) {
        let waiting = |index: &u32| matches!(self.all[*index as usize].state, TaskStatus::Waiting);
        self.fresh = (0..self.all.len() as u32).filter(waiting).collect();
    }

    /// Drops tasks that have not started.
    pub fn truncate(&mut self, count: u32) {
        self.all.truncate(count as usize);
        self.fresh.retain(|&index| index < count);
    }
}

/// The totals of the tasks that this run has won.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    pub wins: u32,
    pub time: Duration,
    pub bytes: u64,
}

#[derive(Default)]
pub struct StepState {
    pub id: StepId,
    /// False before the first step, and once it is done or has failed.
    pub live: bool,
    /// For each worker that died, the tasks that have it in their `died_on`.
    pub running_at_death: BTreeMap<WorkerId, Vec<TaskId>>,
    phases: [PhaseState; 2],
}

impl StepState {
    pub fn new(layout: StepTasks) -> StepState {
        let task = |MapTask { size, guesses }| TaskState {
            state: TaskStatus::Waiting,
            size,
            guesses,
            from: None,
            first_win: None,
            history: None,
        };
        let reduces = (0..layout.reducers).map(|_| task(MapTask { size: 0, guesses: false }));
        let phases = [layout.maps.into_iter().map(task).collect(), reduces.collect()];
        let lookup = if layout.has_cache { Lookup::Due } else { Lookup::Done };
        let phases = phases.map(|all| PhaseState { all, lookup, ..PhaseState::default() });
        let id = StepId { step: layout.step, round: layout.round };
        let mut step = StepState { id, live: true, phases, ..StepState::default() };
        for ResumedTask { id, first_win, has_part } in layout.resumed {
            let task = &mut step[id];
            (task.first_win, task.from, task.guesses) = (Some(first_win), first_win.from, false);
            if has_part {
                step.close(id, TaskStatus::Part);
            }
        }
        step.phases.iter_mut().for_each(PhaseState::queue_the_waiting);
        step
    }

    pub fn tasks(&mut self, phase: Phase) -> &mut PhaseState {
        &mut self.phases[phase as usize]
    }

    pub fn count(&self, phase: Phase) -> u32 {
        self.phases[phase as usize].all.len() as u32
    }

    pub fn get(&self, id: TaskId) -> Option<&TaskState> {
        self.phases[id.phase as usize]
            .all
            .get(id.index as usize)
            .filter(|_| id.step_id() == self.id)
    }

    /// The phase whose tasks may start: no reducer does while a map output is missing.
    pub fn open_phase(&self) -> Phase {
        if self.is_whole(Phase::Map) { Phase::Reduce } else { Phase::Map }
    }

    /// The phase that writes parts.
    pub fn last_phase(&self) -> Phase {
        if self.phases[Phase::Reduce as usize].all.is_empty() { Phase::Map } else { Phase::Reduce }
    }

    pub fn is_done(&self) -> bool {
        self.is_whole(self.last_phase())
    }

    fn is_whole(&self, phase: Phase) -> bool {
        let tasks = &self.phases[phase as usize];
        tasks.done as usize == tasks.all.len()
    }

    pub fn progress(&self, phase: Phase) -> PhaseProgress {
        let tasks = &self.phases[phase as usize];
        PhaseProgress { done: tasks.done, bytes_in: tasks.bytes_done, uncounted: 0 }
    }

    /// Takes `attempt` from its task, which waits again unless it has another.
    pub fn release(&mut self, id: TaskId, attempt: AttemptId) {
        match self[id].state {
            TaskStatus::Running(first, Some(second)) => {
                self[id].state =
                    TaskStatus::Running(if first == attempt { second } else { first }, None);
            }
            _ => self.requeue(id),
        }
    }

    pub fn requeue(&mut self, id: TaskId) {
        self[id].state = TaskStatus::Waiting;
        let choosy = |it: &FailureHistory| {
            !it.failed_on.is_empty() || !it.capped_on.is_empty() || it.may_kill_workers()
        };
        match self[id].history.as_deref().is_some_and(choosy) {
            true => self.tasks(id.phase).retries.push_back(id.index),
            false => self.tasks(id.phase).fresh.push_front(id.index),
        }
    }

    pub fn close(&mut self, id: TaskId, state: TaskStatus) {
        self[id].state = state;
        let size = self[id].size;
        let tasks = self.tasks(id.phase);
        tasks.done += 1;
        tasks.bytes_done = tasks.bytes_done.saturating_add(size);
    }

    /// Undoes `close`, for an output that is lost.
    pub fn reopen(&mut self, id: TaskId) {
        let size = self[id].size;
        let tasks = self.tasks(id.phase);
        tasks.done -= 1;
        tasks.bytes_done -= size;
        self.requeue(id);
    }

    /// Leaves the task in no queue: the caller decides what becomes of it.
    pub fn take_held(&mut self, id: TaskId) -> Option<Held> {
        let TaskStatus::Held(_) = self.get(id)?.state else { return None };
        match std::mem::replace(&mut self[id].state, TaskStatus::Waiting) {
            TaskStatus::Held(held) => Some(*held),
            _ => None,
        }
    }

    pub fn take_all_held(&mut self) -> BTreeMap<TaskId, Held> {
        let (step, maps) = (self.id, self.count(Phase::Map));
        let ids = (0..maps).map(|index| step.task(Phase::Map, index));
        ids.filter_map(|id| Some((id, self.take_held(id)?))).collect()
    }
}

impl Index<TaskId> for StepState {
    type Output = TaskState;
    fn index(&self, id: TaskId) -> &TaskState {
        &self.phases[id.phase as usize].all[id.index as usize]
    }
}

impl IndexMut<TaskId> for StepState {
    fn index_mut(&mut self, id: TaskId) -> &mut TaskState {
        &mut self.phases[id.phase as usize].all[id.index as usize]
    }
}
