//! All that one attempt writes: its pairs or its own part, and its parts in the output's folders.

use super::discard::DiscardingSink;
use super::layout::{OutputLayout, too_many_partitions};
use super::part::PartWriter;
use super::spool::Spool;
use crate::format::write::row_count;
use crate::job::limits::PARTITION_FOLDERS;
use crate::job::{
    AttemptFile, AttemptFiles, Cells, Items, JobConfig, Meter, Output, Result, Sink, TaskId,
    TaskOutput, TaskResult, TypedRows,
};
use std::collections::BTreeMap;
use std::path::Path;

const EMPTY_VALUE: &str = "a partition's value is the empty string, so Spark will refuse the table; \
                           for Spark, have the app write a null in its place";

/// The attempt that is writing.
#[derive(Clone, Copy)]
pub struct WritingAttempt<'a> {
    pub config: &'a JobConfig,
    pub task: TaskId,
    pub store: &'a dyn AttemptFiles,
    /// For spills.
    pub scratch: &'a Path,
    pub meter: &'a Meter,
}

pub struct TaskWriter<'a, O> {
    attempt: WritingAttempt<'a>,
    /// What takes the task's own output as it comes. Absent if that is partitioned.
    direct: Option<O>,
    /// Rows reach their parts only at the end, too late to tell which record a bad cell came from.
    checks: DiscardingSink,
    /// By path, with a final slash.
    folders: BTreeMap<String, SpooledFolder>,
    partitions: usize,
    spool: Spool<'a>,
}

#[derive(Clone, Copy)]
struct SpooledFolder {
    output: usize,
    /// Its number in the spool.
    number: u32,
}

impl<'a> TaskWriter<'a, PartWriter> {
    /// For a task of a step's last phase.
    pub fn for_parts(attempt: WritingAttempt<'a>) -> Result<Self> {
        let WritingAttempt { config, task, store, .. } = attempt;
        if !(config.writes_folders() && config.plan.writes_main_output(task)) {
            let part = PartWriter::new(config, task, store.create(AttemptFile::Part)?)?;
            return TaskWriter::new(attempt, Some(part));
        }
        let main = OutputLayout::main(config)?;
        let part = main.keys.is_empty().then(|| attempt.create(&main, &main.root));
        let mut writer = TaskWriter::new(attempt, part.transpose()?)?;
        // An output without rows still has a part, from which readers learn its columns.
        for output in (1..config.plan.outputs.len()).filter(|_| task.index == 0) {
            let layout = writer.checks.layout(output);
            if layout.keys.is_empty() {
                writer.number_of(output, &layout.root.clone())?;
            }
        }
        Ok(writer)
    }
}

impl<'a, O: TaskOutput> TaskWriter<'a, O> {
    pub fn new(attempt: WritingAttempt<'a>, direct: Option<O>) -> Result<Self> {
        let checks = DiscardingSink::new(attempt.config, attempt.task)?;
        let spool = Spool::new(attempt.scratch);
        Ok(TaskWriter { attempt, direct, checks, folders: BTreeMap::new(), partitions: 0, spool })
    }

    fn hold(&mut self, output: usize, fields: &[Cells]) -> Result<()> {
        self.checks.check_cells(output, fields)?;
        let mut path = String::new();
        for row in 0..row_count(fields) {
            path.clear();
            self.checks.layout(output).folder_of(fields, row, &mut path)?;
            let folder = self.number_of(output, &path)?;
            let stored = self.checks.layout(output).stored.iter();
            self.spool.push(folder, stored.map(|&column| fields[column].get(row)))?;
        }
        Ok(())
    }

    fn number_of(&mut self, output: usize, path: &str) -> Result<u32> {
        if let Some(folder) = self.folders.get(path) {
            return Ok(folder.number);
        }
        self.partitions += usize::from(!self.checks.layout(output).keys.is_empty());
        if self.partitions > PARTITION_FOLDERS {
            return Err(too_many_partitions());
        }
        let number = self.folders.len() as u32;
        self.folders.insert(path.into(), SpooledFolder { output, number });
        Ok(number)
    }

    /// Adds each file to `done` as soon as it is stored.
    fn store_all(mut self, done: &mut TaskResult) -> Result<()> {
        if let Some(direct) = self.direct {
            *done = direct.finish(std::mem::take(done))?;
        }
        if self.folders.keys().any(|path| path.contains("=/")) {
            done.warnings.push(EMPTY_VALUE.into());
        }
        self.spool.sort();
        for (path, SpooledFolder { output, number }) in self.folders {
            let layout = self.checks.layout(output);
            let mut part = self.attempt.create(layout, &path)?;
            self.spool.read(number, layout.stored.len(), |fields| {
                self.attempt.meter.beat()?;
                part.rows(fields)
            })?;
            let TaskResult { files, warnings, .. } = part.finish(TaskResult::default())?;
            done.files.extend(files);
            let new: Vec<_> =
                warnings.into_iter().filter(|it| !done.warnings.contains(it)).collect();
            done.warnings.extend(new);
        }
        Ok(())
    }
}

impl WritingAttempt<'_> {
    fn create(&self, layout: &OutputLayout, folder: &str) -> Result<PartWriter> {
        let path = format!("{folder}{}", layout.part_name(self.task));
        let upload = self.store.create(AttemptFile::InFolder(path.clone()))?;
        Ok(PartWriter::formatted(&layout.parts, true, upload)?.at(path))
    }
}

impl<O: TaskOutput> Sink for TaskWriter<'_, O> {
    fn pairs(&mut self, keys: Items, values: Items, routes: Option<&[u32]>) -> Result<()> {
        match &mut self.direct {
            Some(direct) => direct.pairs(keys, values, routes),
            None => self.rows(&[keys, values].map(|values| Cells { values, nulls: &[] })),
        }
    }

    fn rows(&mut self, fields: &[Cells]) -> Result<()> {
        match &mut self.direct {
            Some(direct) => direct.rows(fields),
            None => self.hold(Output::MAIN, fields),
        }
    }

    fn arrays(&mut self, output: usize, rows: &TypedRows) -> Result<bool> {
        self.direct.as_mut().map_or(Ok(false), |direct| direct.arrays(output, rows))
    }

    fn named_rows(&mut self, output: usize, fields: &[Cells]) -> Result<()> {
        self.hold(output, fields)
    }
}

impl<O: TaskOutput> TaskOutput for TaskWriter<'_, O> {
    fn finish(self, mut done: TaskResult) -> Result<TaskResult> {
        let store = self.attempt.store;
        self.store_all(&mut done).inspect_err(|_| store.discard(&done.files))?;
        Ok(done)
    }
}
