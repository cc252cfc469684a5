//! A task's records on their way to the app, less those that are skipped.

use super::numbered::{Batches, NumberedBatch, Numbering, Picker, RecordPosition};
use super::skipped::{BadRecord, Skipped};
use crate::input::{self, MapInput};
use crate::job::{Batch, Fault, Found, JobConfig, Meter, Result, Span};
use crate::sandbox::TaskInput;
use crate::shuffle::Sorted;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

/// The records of a task in a job. They can be read any number of times.
#[derive(Clone, Copy)]
pub enum TaskData<'a> {
    /// The meter counts the bytes that are read.
    Split(MapInput<'a>, &'a Meter),
    Sorted(&'a Sorted),
}

/// One reading of a task's records.
pub struct Input<'a> {
    /// Absent if they can be read only once.
    pub data: Option<TaskData<'a>>,
    reader: BatchReader<'a>,
    numbering: Numbering,
    pub skipped: Skipped,
    pub reached: Reached,
    /// How many batches the app has been given.
    pub given: usize,
    /// For the app's current batch, once it has rejected a record of that.
    picker: Option<Picker>,
}

enum BatchReader<'a> {
    Split(Box<input::Reader<'a>>, &'a Meter),
    Batches(Box<dyn Iterator<Item = Result<Batch>> + 'a>),
    /// Records of another input, to try the app on. Nothing is skipped.
    Trial(Batches<'a>),
}

/// How far an app has come in its input.
#[derive(Clone)]
pub enum Reached {
    /// It has not asked for a record yet.
    Start,
    Batch(NumberedBatch),
    /// It has seen the last.
    End,
}

impl<'a> Input<'a> {
    pub fn open(data: TaskData<'a>, config: &JobConfig) -> Result<Self> {
        Input::without(data, Skipped::within_limits_of(config))
    }

    fn without(data: TaskData<'a>, skipped: Skipped) -> Result<Self> {
        let reader = match data {
            TaskData::Sorted(sorted) => BatchReader::Batches(sorted.groups()?),
            TaskData::Split(split, meter) => {
                let left_out = skipped.files.keys().copied().collect();
                BatchReader::Split(Box::new(input::Reader::new(split, left_out)), meter)
            }
        };
        Ok(Input { data: Some(data), skipped, ..Input::new(reader) })
    }

    pub fn once(batches: impl Iterator<Item = Result<Batch>> + 'a) -> Self {
        Input::new(BatchReader::Batches(Box::new(batches)))
    }

    pub fn trial(batches: impl Iterator<Item = Result<NumberedBatch>> + 'a) -> Self {
        Input::new(BatchReader::Trial(Box::new(batches)))
    }

    fn new(reader: BatchReader<'a>) -> Self {
        let (numbering, skipped) = Default::default();
        Input {
            data: None,
            reader,
            numbering,
            skipped,
            reached: Reached::Start,
            given: 0,
            picker: None,
        }
    }

    /// Another reading from the start, without all that has been skipped so far.
    pub fn reopen(&self) -> Result<Self> {
        let mut skipped = self.skipped.clone();
        skipped.app_saw_some = false;
        Input::without(self.data.expect("an input that can be read again"), skipped)
    }

    /// False if the app was given a record that has been skipped since, so that it must run again.
    pub fn is_final(&self) -> bool {
        !self.skipped.app_saw_some
    }

    /// The reader of a map's split, which knows things about it that are not records.
    pub fn split_reader(&self) -> Option<&input::Reader<'a>> {
        if let BatchReader::Split(reader, _) = &self.reader { Some(reader) } else { None }
    }

    pub fn span(&self) -> Option<Span> {
        self.split_reader()?.span()
    }

    fn read(&mut self) -> Result<Option<NumberedBatch>> {
        loop {
            let (batch, piece) = match &mut self.reader {
                BatchReader::Trial(batches) => return batches.next().transpose(),
                BatchReader::Batches(batches) => (batches.next().transpose()?, 0),
                BatchReader::Split(reader, meter) => {
                    (read_well_formed(reader, &mut self.skipped, meter)?, reader.piece())
                }
            };
            let Some(batch) = batch else { return Ok(None) };
            if let Some(rest) = self.skipped.remove_from(self.numbering.number(piece, batch)) {
                return Ok(Some(rest));
            }
        }
    }
}

/// The next batch of a split. Malformed records and corrupt files on the way are skipped.
fn read_well_formed(
    reader: &mut input::Reader,
    skipped: &mut Skipped,
    meter: &Meter,
) -> Result<Option<Batch>> {
    loop {
        let found = reader.next();
        meter.bytes_in.fetch_max(reader.bytes_used(), Relaxed);
        let piece = reader.piece();
        match found {
            Ok(None) => return Ok(None),
            Ok(Some(Found::Batch(batch))) => return Ok(Some(batch)),
            Ok(Some(Found::Bad { id, fault })) => {
                let position = RecordPosition { piece, id };
                skipped.add_record(BadRecord { position, fault, key: None, batch: None })?
            }
            Ok(Some(Found::Nothing)) => {}
            Err(fault) if reader.leave_file() => skipped.add_file(piece, fault)?,
            Err(fault) => return Err(fault),
        }
        meter.beat()?;
    }
}

impl Iterator for Input<'_> {
    type Item = Result<NumberedBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

impl TaskInput for Input<'_> {
    fn next_batch(&mut self) -> Result<Option<Rc<Batch>>> {
        // The last batch goes first, so that the next can take its memory while that is in the cache.
        self.picker = None;
        if let Reached::Batch(last) = std::mem::replace(&mut self.reached, Reached::End)
            && let (Some(last), BatchReader::Split(reader, _)) =
                (Rc::into_inner(last.batch), &mut self.reader)
        {
            reader.recycle(last);
        }
        let Some(numbered) = self.read()? else { return Ok(None) };
        let batch = numbered.batch.clone();
        self.reached = Reached::Batch(numbered);
        self.given += 1;
        Ok(Some(batch))
    }

    /// Text is read to its end all the same: that shows where the next split's first row starts,
    /// and whether the types that were guessed for it hold.
    fn skip_rest(&mut self) -> Result<()> {
        if matches!(self.data, Some(TaskData::Sorted(_))) {
            return Ok(());
        }
        loop {
            if let BatchReader::Split(reader, meter) = &mut self.reader {
                meter.beat()?;
                reader.skip_parquet();
            }
            if self.next_batch()?.is_none() {
                return Ok(());
            }
        }
    }

    fn has_skipped_an_exception(&self) -> bool {
        self.skipped.has_panic
    }

    fn reject(&mut self, index: usize, fault: Fault) -> Result<bool> {
        let Reached::Batch(batch) = &self.reached else { return Ok(false) };
        let picker = self.picker.get_or_insert_with(|| Picker::new(batch.clone()));
        let exists = index < picker.len();
        if exists && !matches!(self.reader, BatchReader::Trial(_)) {
            self.skipped.add_record(BadRecord::of(picker.range(index..index + 1), fault))?;
        }
        Ok(exists)
    }
}
