//! A job's inputs: for each, its files and how they are read.

use super::advice::SKIP_FILES;
use super::archives::Unpacker;
use super::convert::{convert, converted_format};
use super::copies::Copies;
use super::filter::Scopes;
use super::locate::{MapInput, is_bad_file};
use super::partition;
use super::pruned::Pruned;
use crate::format::read::archive_by_name;
use crate::job::limits::{INPUT_FILES, JSON_SAMPLE_BYTES, SAMPLE_BYTES, WIDE_SAMPLE_BYTES};
use crate::job::{
    ColumnSpec, Fault, Files, InputFile, Meter, ReadOptions, Result, SharedKeys, Source, Split,
    Written,
};
use crate::types::Decision;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The positional one is named "".
    pub named: BTreeMap<String, Input>,
    /// `--file NAME=PATH`.
    pub side_files: BTreeMap<String, InputFile>,
    pub(super) copies: Copies,
    /// The job's `--where`.
    pub(super) scopes: Scopes,
    pub(super) has_sampled: Arc<AtomicBool>,
    /// By the target of a `within`, such as `orders.id`.
    pub(super) keys: BTreeMap<String, KnownKeys>,
}

#[derive(Clone, Debug)]
pub(super) struct KnownKeys {
    pub keys: SharedKeys,
    pub bytes_read: u64,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub options: ReadOptions,
    /// In order.
    pub files: Vec<InputFile>,
    /// The archives that could not be unpacked, within `--max-bad-files`.
    pub bad_files: Vec<Fault>,
    pub warnings: Vec<String>,
    /// What the `warnings` say, without their files.
    pub(super) doubts: BTreeSet<&'static str>,
    /// The columns, where a table's log states them.
    pub(super) schema: Option<Vec<ColumnSpec>>,
    /// What their markers say, if all its files are parts of outputs.
    pub(super) written: Option<Written>,
    /// The names of the columns of all its Delta tables.
    pub(super) delta_names: BTreeSet<String>,
    /// Why its files give no lines or rows, though they may be read whole.
    pub(super) refusal: Option<Fault>,
    /// Archives among its files have given way to their members, or other files to converted copies.
    pub(super) is_unpacked: bool,
    /// A workbook stores a number such as 1.459, so no sample may take the comma for the decimal mark.
    pub(super) has_stored_point: bool,
    pub(super) pruned: Pruned,
    pub(super) guessed: Guessed,
}

/// What an app has been told of an input on the strength of a sample.
#[derive(Clone, Debug, Default)]
pub(super) struct Guessed {
    pub decisions: BTreeMap<String, Decision>,
    /// The fields that it was told of, if there may be more.
    pub listed: Option<Listed>,
    /// Whether any answer about any of the job's inputs rests on only a part of that.
    pub has_sampled: Arc<AtomicBool>,
}

#[derive(Clone, Debug)]
pub(super) struct Listed {
    /// With those that a policy hides.
    pub names: BTreeSet<String>,
    /// Another field matters to an app that reads this many: one that named a few, only if it goes
    /// on to read them all.
    pub matters_from: usize,
}

/// What it takes to look into an input's files while a job is planned.
#[derive(Clone, Copy)]
pub struct Planning<'a> {
    pub files: &'a Arc<dyn Files>,
    pub max_bad_files: u64,
    pub meter: &'a Meter,
    pub extent: Extent,
    /// With `--cache`, while all rows are read.
    pub store: Option<&'a dyn EvidenceStore>,
}

/// Keeps what a split's cells have shown, by the content of its files and the way of `reading` them.
pub trait EvidenceStore: Sync {
    /// Comes before any call about these files.
    fn prepare(&self, files: &[InputFile], meter: &Meter);
    fn get(&self, split: &Split, reading: &[u8]) -> Option<Vec<u8>>;
    fn put(&self, split: &Split, reading: &[u8], evidence: &[u8]);
}

/// How much of an input is read to find its fields and their types.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// Little: if it misleads, the job is planned again.
    Quick,
    /// As much as takes no noticeable time.
    Wide,
    Whole {
        threads: usize,
    },
}

impl Extent {
    pub(super) fn bytes_for_keys(self) -> u64 {
        match self {
            Extent::Quick => SAMPLE_BYTES,
            Extent::Wide => JSON_SAMPLE_BYTES,
            Extent::Whole { .. } => u64::MAX,
        }
    }

    pub(super) fn bytes_for_types(self) -> u64 {
        if self == Extent::Wide { WIDE_SAMPLE_BYTES } else { SAMPLE_BYTES }
    }
}

impl<'a> Planning<'a> {
    /// Planning has no share of `--memory`, so a file may take as much as in any task.
    pub(super) fn map_input(
        self,
        source: &'a Source,
        split: &'a Split,
        options: &'a ReadOptions,
    ) -> MapInput<'a> {
        MapInput { files: self.files, source, split, options, memory: u64::MAX }
    }
}

impl Inputs {
    pub(super) fn new(copies: Copies) -> Inputs {
        Inputs { copies, ..Inputs::default() }
    }

    /// The files of every input, each with its input's name.
    pub fn files(&self) -> impl Iterator<Item = (&String, &InputFile)> {
        self.named.iter().flat_map(|(name, input)| input.files.iter().map(move |it| (name, it)))
    }

    /// The memory that the keys of every `within` take.
    pub fn key_bytes(&self) -> u64 {
        self.keys.values().map(|it| it.keys.get().bytes()).sum()
    }

    /// The stored bytes that were read to find those keys.
    pub fn read_for_keys(&self) -> u64 {
        self.keys.values().map(|it| it.bytes_read).sum()
    }

    /// The input `name`, made ready to give lines or rows: each archive becomes its members.
    pub fn for_records(&mut self, name: &str, planning: Planning) -> Result<Option<&mut Input>> {
        let Some(input) = self.named.get_mut(name) else { return Ok(None) };
        input.make_records(&mut self.copies, planning)?;
        input.guessed.has_sampled.clone_from(&self.has_sampled);
        Ok(Some(input))
    }
}

impl Input {
    pub(super) fn new(options: ReadOptions) -> Input {
        Input { options, ..Input::default() }
    }

    /// `doubt` follows the name of the `file`.
    pub(super) fn warn(&mut self, file: &str, doubt: &'static str) {
        self.warnings.push(format!("{file} {doubt}"));
        self.doubts.insert(doubt);
    }

    /// Refuses a table whose files cannot be read without metadata that is unknown to us.
    pub fn check_has_records(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Whether a copy of one of its files would give other rows, away from its Delta table's log.
    pub fn needs_log(&self) -> bool {
        let is_misplaced = |file: &InputFile| {
            let in_name = partition::in_name(file);
            file.folders.iter().any(|own| {
                partition::exactly(&in_name, &own.name).is_none_or(|it| it.value != own.value)
            })
        };
        self.options.has_delta_table
            && self.files.iter().any(|file| file.in_table.is_some() || is_misplaced(file))
    }

    pub(super) fn make_records(&mut self, copies: &mut Copies, planning: Planning) -> Result<()> {
        self.check_has_records()?;
        if self.is_unpacked {
            return Ok(());
        }
        if self.files.iter().any(is_archive) {
            self.unpack(copies, planning)?;
        }
        if self.files.iter().any(|file| converted_format(file, &self.options).is_some()) {
            // An app that asks while it plans may pass over the fault, which must then come again.
            self.convert(copies, planning).inspect_err(|it| self.refusal = Some(it.clone()))?;
        }
        Ok(())
    }

    pub(super) fn check_file_count(&self) -> Result<()> {
        match self.files.len() > INPUT_FILES {
            true => Err(Fault::input(format!("an input has more than {INPUT_FILES} files"))),
            false => Ok(()),
        }
    }

    pub(super) fn number_files(&mut self) {
        self.files.iter_mut().zip(0..).for_each(|(file, index)| file.index = index);
    }

    fn unpack(&mut self, copies: &mut Copies, planning: Planning) -> Result<()> {
        let mut rest = std::mem::take(&mut self.files).into_iter();
        while let Some(file) = rest.next() {
            let Some(kind) = archive_by_name(&file.name).filter(|_| file.size > 0) else {
                self.files.push(file);
                continue;
            };
            match Unpacker::new(&file, copies, planning.meter).unpack(kind, &**planning.files) {
                Ok(unpacked) => {
                    self.files.extend(unpacked.members);
                    if unpacked.has_links {
                        self.warn(&file.name, "holds links, which are not read");
                    }
                }
                Err(fault) => self.leave_out(fault, rest.len() + self.files.len() > 0, planning)?,
            }
            self.check_file_count()?;
        }
        self.is_unpacked = true;
        self.number_files();
        Ok(())
    }

    fn convert(&mut self, copies: &mut Copies, planning: Planning) -> Result<()> {
        let mut kept = Vec::new();
        for file in self.files.clone() {
            let copy = match converted_format(&file, &self.options) {
                Some(_) => convert(&file, &self.options, copies, &**planning.files, planning.meter),
                None => Ok((file, false)),
            };
            match copy {
                Ok((copy, has_point)) => {
                    kept.push(copy);
                    self.has_stored_point |= has_point;
                }
                Err(fault) => self.leave_out(fault, self.files.len() > 1, planning)?,
            }
        }
        self.files = kept;
        self.is_unpacked = true;
        self.number_files();
        Ok(())
    }

    /// Lists a bad file, if `--max-bad-files` allows it.
    fn leave_out(&mut self, fault: Fault, has_others: bool, planning: Planning) -> Result<()> {
        if !is_bad_file(&fault) {
            Err(fault)
        } else if (self.bad_files.len() as u64) < planning.max_bad_files {
            self.bad_files.push(fault);
            Ok(())
        } else if has_others {
            Err(fault.help(SKIP_FILES))
        } else {
            Err(fault)
        }
    }
}

fn is_archive(file: &InputFile) -> bool {
    file.size > 0 && archive_by_name(&file.name).is_some()
}
