//! Writing parts, and making them the job's output all at once.

mod bucket;
mod delta;
mod discard;
mod folder;
mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod hive;
mod layout;
mod logged_tables;
mod marker;
mod part;
mod rejects;
mod replace;
mod spool;
mod stdout;
#[cfg(test)]
mod tests;
mod tree;
mod writer;

pub use discard::DiscardingSink;
pub use layout::{OutputLayout, are_files_of, path_for, too_many_partitions};
pub use part::PartWriter;
pub use rejects::{check_rejects, write_rejects};
pub use stdout::Stdout;
pub use writer::{TaskWriter, WritingAttempt};

use crate::job::limits::CHUNK_BYTES;
use crate::job::{
    During, Fault, FileLocations, FileVersion, Files, InputFile, JobConfig, Location, OutputFormat,
    Receipt, Result, Spec, TaskId, is_exhaustion,
};
use crate::storage::{OUTPUT_MARKER, SUCCESS_FILE, Storage, parse_s3};
use bucket::Prefix;
use folder::Folder;
use std::hash::Hasher;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::Arc;
use twox_hash::XxHash3_64;

/// A file that a task's winning attempt stored.
#[derive(Clone, Debug)]
pub struct Part {
    /// A file in the work folder, or an upload to S3.
    pub at: Location,
    pub receipt: Receipt,
    /// With `--cache`: the seed of its task, by which later steps know it in place of its index.
    pub label: Option<u64>,
}

impl Part {
    /// For reading the part back from the work folder.
    pub fn file(&self) -> InputFile {
        let (location, size) = (self.at.clone(), self.receipt.size);
        InputFile::new(self.at.to_string(), location, size, FileVersion::WorkFile)
    }

    /// Whether `file` holds exactly this part, as it does after a commit that was cut short.
    fn is_in(&self, file: &InputFile, storage: &Storage) -> Result<bool> {
        Ok(file.size == self.receipt.size && checksum(file, storage)? == self.receipt.checksum)
    }

    /// Parts are not synced, so a power cut may have damaged one in the work folder.
    pub fn is_whole(&self, storage: &Storage) -> Result<bool> {
        let Location::Disk(path) = &self.at else { return Ok(true) };
        match std::fs::File::open(path).map(drop) {
            Err(error) if is_exhaustion(&error) => {
                Err(error).during(|| format!("open {}", path.display()))
            }
            _ => Ok(self.is_in(&self.file(), storage).unwrap_or(false)),
        }
    }
}

fn checksum(file: &InputFile, storage: &Storage) -> Result<u64> {
    let mut from = BufReader::with_capacity(CHUNK_BYTES, storage.read(file, 0..file.size)?);
    let mut hash = XxHash3_64::new();
    while let bytes @ [_, ..] = from.fill_buf().during(|| format!("read {}", file.name))? {
        let len = bytes.len();
        hash.write(bytes);
        from.consume(len);
    }
    Ok(hash.finish())
}

/// Where a job's result goes.
#[derive(Clone, Debug)]
pub enum Destination {
    Stdout { terminal: bool },
    Folder(Folder),
    S3(Prefix),
    Delta(delta::Table),
}

impl Destination {
    /// Refuses, before any work, an output that exists or cannot be written.
    pub fn check(spec: &Spec, storage: &Arc<Storage>, terminal: bool) -> Result<Destination> {
        let Some(output) = &spec.output else {
            return Ok(Destination::Stdout { terminal });
        };
        match parse_s3(output) {
            None if output.contains("://") => {
                Err(Fault::usage("the output must be a folder or an s3:// prefix").in_file(output))
            }
            _ if spec.write.format == Some(OutputFormat::Delta) => {
                delta::Table::check(output, spec, storage).map(Destination::Delta)
            }
            _ if spec.append => Err(Fault::usage("--append needs --output-format delta")),
            Some((bucket, key)) => Prefix::check(bucket, key, spec, storage).map(Destination::S3),
            None => Folder::check(output, spec).map(Destination::Folder),
        }
    }

    /// Refuses output flags that do not suit the app's plan.
    pub fn suits(&self, config: &JobConfig) -> Result<()> {
        let layouts = OutputLayout::all(config)?;
        match self {
            Destination::Stdout { .. } if config.writes_folders() => {
                let what = match layouts.len() {
                    1 => "--partition-by writes folders, which cannot go to standard output".into(),
                    _ => format!(
                        "app `{}` has several outputs, which cannot share standard output",
                        config.app_name
                    ),
                };
                Err(Fault::usage(what).help("pass --output DIR"))
            }
            Destination::Stdout { terminal: true } if layouts[0].parts.is_binary() => {
                Err(Fault::usage("Parquet or compressed output cannot go to a terminal")
                    .help("pass --output DIR, or redirect standard output to a file"))
            }
            Destination::Folder(folder) => folder.suits(&layouts, config.plan.open_after.is_none()),
            Destination::Delta(table) => table.suits(config, &layouts),
            _ => Ok(()),
        }
    }

    /// Says which job writes here. A job that resumes is let past `check` if an output exists, as
    /// that may be its own. This refuses one that is labelled as another job's.
    pub fn claim(&mut self, job_id: String, work: &Path, storage: &Storage) -> Result<()> {
        match self {
            Destination::Stdout { .. } => Ok(()),
            Destination::Folder(folder) => folder.claim(job_id),
            Destination::S3(prefix) => prefix.claim(job_id, storage),
            Destination::Delta(table) => {
                table.claim(&job_id, work);
                Ok(())
            }
        }
    }

    /// Where an attempt at `task` stores its files: at `stem` in the work folder, or on S3.
    pub fn file_locations(
        &self,
        config: &JobConfig,
        task: TaskId,
        stem: Location,
    ) -> FileLocations {
        let s3_prefix =
            if let Destination::S3(prefix) = self { Some(prefix.location("")) } else { None };
        let direct = s3_prefix.as_ref().filter(|_| config.plan.writes_main_output(task));
        let s3_part = direct.and_then(|prefix| {
            Some(prefix.with_suffix(&OutputLayout::main(config).ok()?.part_name(task)))
        });
        FileLocations { stem, s3_part, s3_prefix }
    }

    /// Makes `parts`, in order, the output. Their files stay, so a commit cut short can be redone.
    /// A closed `stdout` is no error.
    pub fn commit(
        &self,
        config: &JobConfig,
        parts: &[Part],
        storage: &Storage,
        stdout: &mut dyn Write,
    ) -> Result<()> {
        let layouts = OutputLayout::all(config)?;
        let path = |(index, part): (usize, &Part)| {
            part.receipt.path.clone().unwrap_or_else(|| layouts[0].parts.part_name(index))
        };
        let named = || parts.iter().enumerate().map(path).zip(parts).collect::<Vec<_>>();
        match self {
            Destination::Stdout { terminal } => {
                stdout::print(&layouts[0].parts, parts, storage, stdout, *terminal)
            }
            Destination::Folder(folder) => folder.commit(&layouts, &named(), storage),
            Destination::S3(prefix) => prefix.commit(&layouts, &named(), storage),
            Destination::Delta(table) => table.commit(config, &layouts[0], &named()),
        }
    }
}
