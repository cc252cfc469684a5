//! The records and files that a task skips, within `--max-bad-records` and `--max-bad-files`.

use super::numbered::{NumberedBatch, Picker, RecordPosition, as_text, preview};
use super::reasons::Reasons;
use crate::input::advise_on_row;
use crate::job::limits::{LISTED_PER_TASK, MESSAGE_BYTES};
use crate::job::{ErrorKind, Fault, JobConfig, Result};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A record that is malformed, or that the app rejects or fails on.
#[derive(Clone)]
pub struct BadRecord {
    pub position: RecordPosition,
    pub fault: Fault,
    /// In a reduce; only if short enough to show.
    pub key: Option<Vec<u8>>,
    /// The record itself, if the app was given it.
    pub batch: Option<NumberedBatch>,
}

impl BadRecord {
    /// For the one record of `batch`.
    pub fn of(batch: NumberedBatch, mut fault: Fault) -> BadRecord {
        fault.record = batch.preview();
        fault.key = batch.key().and_then(as_text).map(preview);
        fault.help.extend(advise_on_row(&batch.batch).map(String::from));
        let key = batch.key().filter(|key| key.len() <= MESSAGE_BYTES).map(Vec::from);
        BadRecord { position: batch.position(), fault, key, batch: Some(batch) }
    }
}

#[derive(Clone, Default)]
pub struct Skipped {
    /// Absent outside a job, where there is no such flag to advise.
    max_records: Option<u64>,
    pub max_files: u64,
    pub records: BTreeSet<RecordPosition>,
    /// The first of them, for the report.
    pub listed: BTreeMap<RecordPosition, BadRecord>,
    /// With `--rejects`: of them all.
    pub reasons: Option<Rc<RefCell<Reasons>>>,
    /// By the index of their pieces in the split.
    pub files: BTreeMap<usize, Fault>,
    /// The record that could not be skipped, and so ends the task.
    pub fatal: Option<BadRecord>,
    /// The app was given some of these before they were skipped.
    pub app_saw_some: bool,
    pub has_timeout: bool,
    pub has_panic: bool,
}

impl Skipped {
    pub fn within_limits_of(config: &JobConfig) -> Skipped {
        let max_records = Some(config.max_bad_records);
        Skipped { max_records, max_files: config.max_bad_files, ..Skipped::default() }
    }

    /// Fails with the record's fault if it may not be skipped.
    pub fn add_record(&mut self, mut record: BadRecord) -> Result<()> {
        if self.records.contains(&record.position) {
            return Ok(());
        }
        // A worker with higher caps may well manage the record.
        if record.fault.capped {
            return Err(self.fatal.insert(record).fault.clone());
        }
        if self.records.len() as u64 >= self.max_records.unwrap_or(0) {
            record.fault.help.extend(self.max_records.map(|max| too_many("records", max)));
            return Err(self.fatal.insert(record).fault.clone());
        }
        if let Some(reasons) = &self.reasons {
            reasons.borrow_mut().add(record.position, &record.fault, record.batch.as_ref())?;
        }
        self.app_saw_some |= record.batch.take().is_some();
        self.has_timeout |= record.fault.kind == ErrorKind::Timeout;
        self.has_panic |= record.fault.kind == ErrorKind::Panic;
        self.records.insert(record.position);
        self.listed.insert(record.position, record);
        if self.listed.len() > LISTED_PER_TASK {
            self.listed.pop_last();
        }
        Ok(())
    }

    /// Takes back the advice to skip such records.
    pub fn withdraw_advice(&self, fault: &mut Fault) {
        let advice = self.max_records.map(|max| too_many("records", max));
        fault.help.retain(|help| Some(help) != advice.as_ref());
    }

    /// Leaves a file out whole, or fails with `fault` if no more may be.
    pub fn add_file(&mut self, piece: usize, fault: Fault) -> Result<()> {
        if self.files.len() as u64 >= self.max_files && !self.files.contains_key(&piece) {
            return Err(fault.help(too_many("files", self.max_files)));
        }
        self.app_saw_some = true;
        self.files.insert(piece, fault);
        let within = RecordPosition { piece, id: 0 }..=RecordPosition { piece, id: u64::MAX };
        self.records.extract_if(within.clone(), |_| true).for_each(drop);
        self.listed.extract_if(within, |_, _| true).for_each(drop);
        Ok(())
    }

    /// `batch` less its skipped records, unless that leaves none.
    pub fn remove_from(&self, batch: NumberedBatch) -> Option<NumberedBatch> {
        if self.records.is_empty() {
            return Some(batch);
        }
        let within: Vec<_> = self.records.range(batch.bounds()).copied().collect();
        match within.is_empty() {
            true => Some(batch),
            false => Picker::new(batch).filter(|position| within.binary_search(&position).is_err()),
        }
    }
}

fn too_many(things: &str, allowed: u64) -> String {
    match allowed {
        0 => format!("pass --max-bad-{things} N to skip such {things}"),
        _ => format!(
            "there are more than {allowed} bad {things}: raise --max-bad-{things} to skip them all"
        ),
    }
}
