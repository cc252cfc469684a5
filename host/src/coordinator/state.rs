//! The job's state, and the carrying out of what the scheduler decides.

use super::cache_thread::{Answer, CacheThread};
use super::cleanup::Cleanup;
use super::fingerprint::changed;
use super::folder_parts::FolderParts;
use super::idle;
use super::journal::{Journal, JournalEntry, WinEntry};
use super::peer::Peer;
use super::reporter::Reporter;
use super::resume::{EarlierRuns, EarlierStep};
use super::revision::StepEnd;
use super::sequence::Sequence;
use super::step::{self, RunningStep, StepParts};
use super::{JobConfigs, PlannedJob, random};
use crate::format::pairs;
use crate::job::{
    AttemptId, AttemptOutcome, ErrorKind, Fault, Notice, Phase, Receipt, Result, SplitRule, StepId,
    TaskId, WorkerId, limits,
};
use crate::output::Part;
use crate::protocol::{Assignment, Order};
use crate::scheduler::{Action, ResumedTask, Scheduler, Start, StepTasks, Win};
use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub struct JobState {
    pub job: Arc<PlannedJob>,
    /// See [`Welcome::run`](crate::protocol::Welcome::run).
    pub run: u64,
    pub scheduler: Scheduler,
    pub journal: Journal,
    pub reporter: Reporter,
    pub step: RunningStep,
    pub sequence: Sequence,
    /// Of the running step, and of the earlier ones that are still needed.
    pub parts: BTreeMap<StepId, StepParts>,
    pub folder_parts: FolderParts,
    pub cleanup: Cleanup,
    pub cache: Option<CacheThread>,
    pub peers: HashMap<WorkerId, Peer>,
    pub joined: u32,
    /// The workers that were lost, by their [`Hello::process`](crate::protocol::Hello::process).
    pub lost: HashMap<u64, WorkerId>,
    /// The workers have been told that the job is over.
    pub dismissed: bool,
    earlier: BTreeMap<StepId, EarlierStep>,
    split_rule: SplitRule,
    has_advised: bool,
    /// Since when the job has had no worker, and whether it has said so.
    alone: Option<(Duration, bool)>,
    result: Option<Result<Vec<Part>>>,
    pub decided: CancellationToken,
    /// Told when a step has ended, and the next must wait for [`JobState::revise`].
    pub revision_due: Arc<Notify>,
}

impl JobState {
    pub fn new(
        job: Arc<PlannedJob>,
        journal: Journal,
        earlier: EarlierRuns,
        decided: CancellationToken,
    ) -> JobState {
        JobState {
            run: random(),
            scheduler: Scheduler::new(earlier.first_attempt),
            journal,
            reporter: Reporter::new(job.clone()),
            step: RunningStep::default(),
            sequence: Sequence::default(),
            parts: BTreeMap::new(),
            folder_parts: FolderParts::default(),
            cleanup: Cleanup::default(),
            cache: None,
            peers: HashMap::new(),
            joined: 0,
            lost: HashMap::new(),
            dismissed: false,
            earlier: earlier.steps,
            split_rule: earlier.split_rule,
            has_advised: false,
            alone: None,
            result: None,
            revision_due: Arc::default(),
            decided,
            job,
        }
    }

    pub fn now(&self) -> Duration {
        self.job.began.elapsed()
    }

    pub fn begin_step(&mut self, step: StepId) {
        self.sequence.begin(step);
        match self.lay_out(step) {
            Ok(layout) => self.scheduler.begin(layout),
            Err(fault) => self.decide(Err(fault)),
        }
    }

    /// Starts the next step, or ends the job after the last.
    fn end_step(&mut self) {
        self.reporter.end_step(&self.scheduler, self.step.id.step);
        if !self.has_advised
            && let Some(advice) = idle::advice(&self.job, &self.step, self.scheduler.slots())
        {
            self.has_advised = true;
            self.job.monitor.post(Notice::Info(advice));
        }
        self.peers.values().for_each(|peer| peer.order(Order::Clear));
        let (step, bytes) = self.step_size();
        if self.job.needs_revision(step, bytes) {
            self.revision_due.notify_one()
        } else {
            self.go_on()
        }
    }

    pub fn take_step_end(&mut self) -> StepEnd {
        let (step, bytes) = self.step_size();
        StepEnd { step, bytes, notes: std::mem::take(&mut self.step.notes) }
    }

    /// The current step, and what its parts take.
    fn step_size(&self) -> (u32, u64) {
        let parts = self.parts[&self.step.id].iter().flatten().flatten();
        (self.step.id.step, parts.map(|part| part.receipt.size).sum())
    }

    /// Goes on after the current step by a new plan.
    pub fn revise(&mut self, revised: Result<JobConfigs>) {
        match revised {
            Ok(_) if self.decided.is_cancelled() => {}
            Ok(revised) => {
                let (step, bytes) = self.step_size();
                self.job.adopt(revised);
                let partner = self.job.config().plan.partner.clone();
                self.journal.append(JournalEntry::Revised { step, bytes, partner });
                self.reporter.list_steps_after(step);
                self.cache.iter().for_each(|cache| cache.revise(self.job.config().clone()));
                self.go_on();
            }
            Err(fault) => self.decide(Err(fault)),
        }
    }

    fn go_on(&mut self) {
        let repeats = match self.loop_goes_on() {
            Ok(repeats) => repeats,
            Err(fault) => return self.decide(Err(fault)),
        };
        let Some(next) = self.sequence.following(&self.job.config().plan, repeats) else {
            let main = self.parts[&self.step.id].iter().flatten().flatten();
            let parts = main.chain(self.folder_parts.all());
            return self.decide(Ok(parts.cloned().collect()));
        };
        self.begin_step(next);
        // `--resume` takes a step for done only once the next has begun.
        if !self.decided.is_cancelled() {
            let is_unused =
                |step: &StepId, _: &mut _| !self.sequence.is_needed(&self.job.config().plan, *step);
            for (_, parts) in self.parts.extract_if(.., is_unused) {
                self.cleanup.add(self.journal.appended(), parts.iter().flatten().flatten());
            }
        }
    }

    /// Whether the step that is done ends a round, after which another is due.
    fn loop_goes_on(&self) -> Result<bool> {
        let Some(it) = self.sequence.ends_round(&self.job.config().plan) else { return Ok(false) };
        let (round, is_last) = (self.step.id.round, self.step.id.round + 1 == it.rounds);
        let Some(step) = it.pending else { return Ok(!is_last) };
        let mut parts = self.parts[&StepId { step, round }].iter().flatten().flatten();
        let has_pending = parts.any(|part| part.receipt.size > pairs::EMPTY_BYTES);
        if has_pending && is_last {
            let rounds = it.rounds;
            let what =
                format!("a loop reached its limit of {rounds} rounds, with work still pending");
            return Err(Fault::new(ErrorKind::Quota, what).help(
                "allow it more rounds; to stop there on purpose, leave nothing pending in the last",
            ));
        }
        Ok(has_pending)
    }

    fn lay_out(&mut self, id: StepId) -> Result<StepTasks> {
        let StepId { step, round } = id;
        let earlier = self.earlier.remove(&id).unwrap_or_default();
        let output_of = |step| {
            let stored = self.sequence.read_by(&self.job.config().plan, id, step);
            step::files(stored, &self.parts[&stored]).collect()
        };
        let has_reduced = earlier.wins.keys().any(|task| task.phase == Phase::Reduce);
        self.step = RunningStep::new(
            &self.job,
            id,
            self.split_rule,
            output_of,
            earlier.slices,
            has_reduced,
        );
        match (earlier.layout, self.step.layout()) {
            (None, layout) => drop(self.journal.append(JournalEntry::Step { step, round, layout })),
            (Some(then), now) if then != now => {
                return Err(changed("how mr cuts the inputs"));
            }
            _ => {}
        }
        self.parts.insert(id, vec![None; self.step.parts()]);
        let plan = self.job.config().plan.step(step);
        let has_part = |won: &WinEntry| plan.writes_parts(won.task.phase) && !won.is_damaged;
        let resumed = earlier.wins.values().map(|won| ResumedTask {
            id: won.task,
            first_win: won.first_win,
            has_part: has_part(won),
        });
        let resumed: Vec<_> = resumed.collect();
        self.reporter.begin_step(&self.step, &earlier.wins);
        for won in earlier.wins.into_values() {
            self.reporter.count_win(won.task, self.step.source(won.task), &won.done)?;
            if !won.is_damaged {
                self.keep_files(&won)?;
            }
        }
        Ok(StepTasks {
            step,
            round,
            maps: self.step.maps().collect(),
            reducers: self.step.reduces(),
            resumed,
            has_cache: self.cache.is_some(),
        })
    }

    fn keep_files(&mut self, &WinEntry { task, attempt, ref done, .. }: &WinEntry) -> Result<()> {
        let label = self.step.seed(task);
        let files = self
            .job
            .parts(task, attempt, &done.files)
            .into_iter()
            .map(|part| Part { label, ..part });
        let (in_folders, own) = files.partition(|part| part.receipt.path.is_some());
        if self.job.config().plan.step(task.step).writes_parts(task.phase) {
            self.parts.entry(task.step_id()).or_default()[task.index as usize] = Some(own);
        }
        if let Some(note) = &done.note {
            self.step.notes.add(task.index, note);
            self.job.check_notes(task.step, &self.step.notes)?;
        }
        self.folder_parts.add(task, in_folders)
    }

    fn discard_files(&self, task: TaskId, attempt: AttemptId, files: &[Receipt]) {
        let (job, parts) = (self.job.clone(), self.job.parts(task, attempt, files));
        tokio::task::spawn_blocking(move || parts.iter().for_each(|part| job.discard(part)));
    }

    pub fn act(&mut self) {
        while let Some(action) = self.scheduler.poll(self.now()) {
            match action {
                Action::Start(start) => self.start(&start),
                Action::Cancel { worker, attempt } => self.order(worker, Order::Cancel(attempt)),
                Action::Ended { attempt, outcome, reason } => {
                    self.reporter.end(attempt, outcome, reason)
                }
                Action::Won(win) => {
                    self.cache.iter().for_each(|cache| cache.add(&win));
                    self.win(*win)
                }
                Action::AskCache { phase, first } => self.ask_cache(phase, first),
                Action::Reused(win) => {
                    self.reporter.count_cached(win.task, win.done.bytes_in);
                    self.win(*win)
                }
                Action::Discard { worker, task, attempt, files } => {
                    self.order(worker, Order::Discard(attempt));
                    self.discard_files(task, attempt, &files);
                }
                Action::Lost { worker, reason } => self.drop_peer(worker, &reason),
                Action::OutputLost { task, reason } => self.reporter.output_lost(task, &reason),
                Action::Isolated(task) => {
                    let deaths = limits::DEATHS_BEFORE_ISOLATION;
                    self.job.monitor.post(Notice::Info(format!(
                        "{task} has lost its worker {deaths} times, and will get one to itself"
                    )));
                }
                Action::SetAside { worker, reason } => {
                    let name = self.name(worker);
                    self.reporter
                        .warn(format!("worker {name} keeps failing and is set aside: {reason}"));
                }
                Action::StepDone if !self.decided.is_cancelled() => self.end_step(),
                Action::StepDone => {}
                Action::Fail { mut fault, log } => {
                    if fault.kind == ErrorKind::Engine && fault.detail.is_none() {
                        let split = fault.task.and_then(|task| self.step.describe_split(task));
                        fault.detail = split.map(|split| format!("the task reads {split}"));
                    }
                    if !fault.makes_job_cautious(&self.job.spec) {
                        self.reporter.log(fault.task, log);
                    }
                    self.decide(Err(fault));
                }
            }
        }
    }

    fn ask_cache(&mut self, phase: Phase, first: AttemptId) {
        self.begin_phase(phase);
        let (parts, shuffles) =
            (&self.parts[&self.step.id], phase == Phase::Map && self.step.reducers > 0);
        let count = if shuffles { self.step.maps().len() } else { parts.len() };
        let question = (0..count as u32)
            .filter(|&index| shuffles || parts[index as usize].is_none())
            .map(|index| {
                let (task, attempt) =
                    (self.step.id.task(phase, index), AttemptId(first.0 + u64::from(index)));
                (self.step.task(task, attempt, None), self.job.file_locations(task, attempt))
            });
        self.cache.as_ref().expect("the scheduler was told of one").ask(phase, question.collect());
    }

    pub fn hear_cache(&mut self, (phase, found): Answer) {
        match found {
            Ok(found) => self.scheduler.reuse(self.now(), phase, found.hits, found.lost),
            Err(fault) => self.decide(Err(fault)),
        }
    }

    /// Does nothing the second time.
    fn begin_phase(&mut self, phase: Phase) {
        if phase == Phase::Reduce
            && let Some(slices) = self.step.choose_ranges()
        {
            let StepId { step, round } = self.step.id;
            self.journal.append(JournalEntry::Ranges { step, round, slices });
            self.scheduler.keep_reducers(self.step.reduces());
            self.parts.entry(self.step.id).or_default().truncate(self.step.parts());
            self.reporter.set_reducers(self.step.reduces());
        }
    }

    fn start(&mut self, start: &Start) {
        self.begin_phase(start.task.phase);
        let revisions = self.job.revisions();
        let known = self.peers.get_mut(&start.worker).map(|peer| &mut peer.revisions);
        if known.is_some_and(|known| std::mem::replace(known, revisions) < revisions) {
            self.order(start.worker, Order::Revise(self.job.config().clone()));
        }
        let assignment = Assignment {
            task: self.step.task(start.task, start.attempt, start.from),
            files: self.job.file_locations(start.task, start.attempt),
            maps: self.step.maps().len() as u32,
            reducers: self.step.reducers,
            generation: self.scheduler.generation(),
        };
        self.reporter.start(start, &self.name(start.worker));
        self.order(start.worker, Order::Run(Box::new(assignment)));
    }

    fn win(&mut self, Win { task, attempt, first, is_durable, first_win, mut done, log }: Win) {
        if !is_durable {
            self.step.add_map(task.index, &mut done);
            self.reporter.end(attempt, AttemptOutcome::Succeeded, None);
        }
        let mut counted = Ok(());
        if first && !self.decided.is_cancelled() {
            self.reporter.log(Some(task), log);
            counted = self.reporter.count_win(task, self.step.source(task), &done);
        }
        if self.folder_parts.has_those_of(task) {
            // A map ran again for its pairs, and what it wrote to named outputs was never lost.
            // The cache may have yet to copy those on disk, which then go with the work folder.
            done.files.retain(|file| self.cache.is_none() || file.upload.is_some());
            self.discard_files(task, attempt, &done.files);
        } else if first || is_durable || !done.files.is_empty() {
            let won = WinEntry { task, attempt, first_win, done, is_damaged: false };
            counted = counted.and(self.keep_files(&won));
            let number = self.journal.append(JournalEntry::Won(Box::new(won)));
            self.reporter.end_when_durable(attempt, number);
        }
        // A map output that is in the cache must stay whole.
        if self.cache.is_none()
            && let Some(key) =
                self.parts.get(&self.step.id).and_then(|parts| self.step.release(parts))
        {
            self.peers.values().for_each(|peer| peer.order(Order::Release(key.clone())));
        }
        if let Err(fault) = counted {
            self.decide(Err(fault));
        }
    }

    pub fn tick(&mut self, address: SocketAddr) {
        self.scheduler.tick(self.now());
        self.say_if_alone(address);
        if let Err(fault) = self.check() {
            self.decide(Err(fault));
        }
    }

    fn check(&mut self) -> Result<()> {
        let durable = self.journal.durable()?;
        self.reporter.confirm(durable);
        if let Some(remove) = self.cleanup.take_due(durable) {
            tokio::task::spawn_blocking(remove);
        }
        self.job.monitor.report().seconds = self.now().as_secs_f64();
        self.reporter.publish(&self.scheduler, &self.step)?;
        match self.job.spec.job_timeout {
            Some(most) if self.now() > most => {
                let what =
                    format!("the job ran for longer than {}", humantime::format_duration(most));
                Err(Fault::new(ErrorKind::Timeout, what).help("--job-timeout sets this limit"))
            }
            _ => Ok(()),
        }
    }

    fn say_if_alone(&mut self, address: SocketAddr) {
        let now = self.now();
        let has_its_own = self.job.spec.threads != Some(0) || self.job.spec.workers > 0;
        if has_its_own || !self.peers.is_empty() {
            self.alone = None;
        } else if let (since, said @ false) = self.alone.get_or_insert((now, false))
            && now >= *since + limits::HEARTBEAT
        {
            *said = true;
            self.job
                .monitor
                .post(Notice::Info(format!("waiting for workers to join at {address}")));
        }
    }

    /// Only the first result counts.
    pub fn decide(&mut self, result: Result<Vec<Part>>) {
        if !self.decided.is_cancelled() {
            self.decided.cancel();
            self.scheduler.halt(self.now(), "the job failed");
            self.result = Some(result);
        }
    }

    pub fn take_result(&mut self) -> Option<Result<Vec<Part>>> {
        let result = self.result.take()?;
        self.act();
        // The report is final only after the output or the journal is.
        self.reporter.confirm(u64::MAX);
        if result.is_err() {
            let _ = self.reporter.publish(&self.scheduler, &self.step);
        }
        Some(result)
    }

    pub fn name(&self, worker: WorkerId) -> String {
        self.peers.get(&worker).map(|peer| peer.name.clone()).unwrap_or_default()
    }

    fn order(&self, worker: WorkerId, order: Order) {
        if let Some(peer) = self.peers.get(&worker) {
            peer.order(order);
        }
    }
}
