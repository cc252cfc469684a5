//! Starting a journal, or taking up the one that an earlier run left.

use super::fingerprint::{Fingerprint, Inodes, changed};
use super::journal::{self, Journal, JournalEntry, WinEntry};
use super::notes::Notes;
use super::revision::StepEnd;
use super::sequence::Sequence;
use super::{PlannedJob, interrupted};
use crate::job::{
    AttemptId, During, Files, Location, Notice, Partition, Result, Spec, SplitRule, StepId, TaskId,
};
use crate::storage::{JOURNAL_FILE, PARTS_DIR, create_folders};
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};
use tokio_util::sync::CancellationToken;

/// An epoch is a millisecond or more after the last, and no run starts 2^20 attempts in each.
const EPOCH_SHIFT: u32 = 20;

/// What earlier runs of the job achieved.
pub struct EarlierRuns {
    /// Above that of any attempt of theirs.
    pub first_attempt: AttemptId,
    pub split_rule: SplitRule,
    pub steps: BTreeMap<StepId, EarlierStep>,
}

#[derive(Default)]
pub struct EarlierStep {
    pub layout: Option<u64>,
    pub slices: Option<Vec<Partition>>,
    pub wins: BTreeMap<TaskId, WinEntry>,
}

impl EarlierStep {
    fn notes(&self) -> Notes {
        let mut notes = Notes::default();
        for won in self.wins.values() {
            won.done.note.iter().for_each(|note| notes.add(won.task.index, note));
        }
        notes
    }
}

pub fn open(job: &PlannedJob, stop: &CancellationToken) -> Result<(Journal, EarlierRuns)> {
    let parts = job.work.join(PARTS_DIR);
    create_folders(&parts).during(|| format!("create {}", parts.display()))?;
    let (journal, entries) = Journal::open(job.work.join(JOURNAL_FILE))?;
    let (resumes, now) = (!entries.is_empty(), Fingerprint::of(job));
    let inodes = Inodes::of(job);
    let mut epoch =
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let mut steps = BTreeMap::<StepId, EarlierStep>::new();
    let (mut begun, mut split_rule) = (Vec::new(), SplitRule::ReducersByContent);
    for entry in entries {
        match entry {
            JournalEntry::Run { epoch: earlier, job: then, split_rule: rule, inodes: found } => {
                now.check_same_as(&then)?;
                found.map_or(Ok(()), |found| inodes.check_same_as(&found))?;
                split_rule = rule;
                epoch = epoch.max(earlier + 1);
            }
            JournalEntry::Step { step, round, layout } => {
                begun.push(StepId { step, round });
                steps.entry(StepId { step, round }).or_default().layout = Some(layout)
            }
            JournalEntry::Ranges { step, round, slices } => {
                steps.entry(StepId { step, round }).or_default().slices = Some(slices)
            }
            JournalEntry::Revised { step, bytes, partner } => {
                let notes = steps.entry(StepId { step, round: 0 }).or_default().notes();
                job.adopt(job.revised(StepEnd { step, bytes, notes })?);
                if job.config().plan.partner != partner {
                    return Err(changed("the app"));
                }
            }
            JournalEntry::Won(mut won) => {
                won.done.files.extend(won.done.only_file.take());
                epoch = epoch.max((won.attempt.0 >> EPOCH_SHIFT) + 1);
                steps.entry(won.task.step_id()).or_default().wins.insert(won.task, *won);
            }
        }
    }
    journal.append(JournalEntry::Run { epoch, job: now, split_rule, inodes: Some(inodes) });
    if resumes {
        // Files were found by `stat`, which NFS answers from its cache. Opening one checks it.
        for (_, file) in job.inputs.files().chain(&job.inputs.side_files) {
            job.storage.read(file, 0..0)?;
        }
        journal.sync();
    } else if job.spec.resume {
        job.monitor.post(Notice::Info("there is nothing to resume; starting afresh".into()));
    }
    keep_whole_parts(job, &begun, &mut steps, stop)?;
    Ok((journal, EarlierRuns { first_attempt: AttemptId(epoch << EPOCH_SHIFT), split_rule, steps }))
}

/// `spec`, with what the job whose journal is in `work` must go on with: its clock, the rows that
/// gave its types, and its caution. [`open`] reports a journal that cannot be read.
pub fn as_begun(spec: &Spec, work: &Path, has_job_clock: bool) -> Spec {
    let entries = journal::read(&work.join(JOURNAL_FILE)).map(|it| it.1).unwrap_or_default();
    let Some(JournalEntry::Run { job, .. }) = entries.first() else { return spec.clone() };
    Spec {
        now: spec.now.or(job.now().filter(|_| has_job_clock)),
        checks_all_rows: job.checks_all_rows(),
        is_cautious: job.is_cautious(),
        ..spec.clone()
    }
}

/// Marks each win whose files are still needed but not all whole, and removes every file that is
/// not kept. An output's files are always needed. Other parts are if a task that has to run reads them.
fn keep_whole_parts(
    job: &PlannedJob,
    begun: &[StepId],
    steps: &mut BTreeMap<StepId, EarlierStep>,
    stop: &CancellationToken,
) -> Result<()> {
    let plan = &job.config().plan;
    let mut sequence = Sequence::default();
    begun.iter().for_each(|&step| sequence.begin(step));
    let (mut needed, mut whole) = (HashSet::new(), HashSet::new());
    for &id in begun.iter().rev() {
        let (step, number) = (steps.entry(id).or_default(), id.step);
        let is_needed = needed.contains(&id) || sequence.is_needed(plan, id);
        let mut map_must_run = false;
        // Maps come first.
        for won in step.wins.values_mut() {
            if stop.is_cancelled() {
                return Err(interrupted());
            }
            let mut parts = job.parts(won.task, won.attempt, &won.done.files);
            parts.retain(|part| is_needed || part.receipt.path.is_some());
            let checks = parts.iter().map(|part| part.is_whole(&job.storage));
            won.is_damaged = checks.collect::<Result<Vec<_>>>()?.contains(&false);
            if !plan.step(number).writes_parts(won.task.phase) {
                map_must_run |= won.is_damaged;
            } else if std::mem::take(&mut map_must_run) {
                // Maps run again only for a reduce that needs them.
                won.is_damaged = true;
            }
            if won.is_damaged {
                needed.extend(plan.step(number).reads().map(|it| sequence.read_by(plan, id, it)));
            } else {
                whole.extend(parts.into_iter().map(|part| part.at));
            }
        }
    }
    for entry in fs::read_dir(job.work.join(PARTS_DIR)).into_iter().flatten().flatten() {
        if !whole.contains(&Location::Disk(entry.path())) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
