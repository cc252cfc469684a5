//! The blocking interfaces between a task and the world, so that it runs the same anywhere.
//!
//! Readers and writers report a failure of the storage itself as a [`Fault`] inside the
//! `io::Error`. An error without one comes from a decoder, and means that the bytes are bad.

use super::limits::BATCH_BYTES;
use super::{
    AttemptId, Batch, Cells, During, Fault, InputFile, Items, Location, Receipt, Result, TaskId,
    TaskResult, TypedRows,
};
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};
use std::ops::Range;

/// Reads inputs, side files and the parts of earlier steps.
pub trait Files: Send + Sync {
    /// The stored bytes in `range`, which lies within the file. They are fetched as they are read,
    /// so a reader may ask for the rest of a file and stop early. A file that has changed is an
    /// error at the latest when the end of `range` is read.
    fn read(&self, file: &InputFile, range: Range<u64>) -> Result<Box<dyn Read + Send>>;

    /// How often the byte `newline` comes before `offset` in the stored file.
    fn newlines_before(&self, file: &InputFile, newline: u8, offset: u64) -> Result<u64> {
        count_byte(&mut self.read(file, 0..offset)?, offset, newline)
    }
}

/// How often `byte` comes in the next `length` bytes of `stream`.
pub fn count_byte(stream: &mut impl Read, length: u64, byte: u8) -> Result<u64> {
    let (mut buffer, mut left, mut count) = (vec![0; BATCH_BYTES.min(length as usize)], length, 0);
    while left > 0 {
        let bytes = &mut buffer[..BATCH_BYTES.min(left as usize)];
        stream.read_exact(bytes).during(|| "count a file's lines")?;
        count += memchr::memchr_iter(byte, bytes).count() as u64;
        left -= bytes.len() as u64;
    }
    Ok(count)
}

/// The files that an attempt may hand in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AttemptFile {
    Part,
    /// One of the parts of an output that has folders, by its path within the output.
    InFolder(String),
    /// The record that the app failed on, saved for `mr run --repeat`.
    SavedRecord,
}

/// The path of the [`AttemptFile::InFolder`] that holds a task's lines for `--rejects`. No part of an
/// output has it.
pub const REJECTS_PATH: &str = "_rejects";

/// Where each file of one attempt is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileLocations {
    /// Every name in the work folder starts with this path.
    pub stem: Location,
    /// For an output on S3, to which parts go directly: the task's one part, and the output itself.
    pub s3_part: Option<Location>,
    pub s3_prefix: Option<Location>,
}

impl FileLocations {
    pub fn of(&self, file: &AttemptFile) -> Location {
        match (file, &self.s3_prefix) {
            (AttemptFile::Part, _) => self.s3_part.as_ref().unwrap_or(&self.stem).clone(),
            (AttemptFile::InFolder(path), Some(prefix)) if path != REJECTS_PATH => {
                prefix.with_suffix(path)
            }
            // Until the commit, no value from the data is part of a name on disk.
            (AttemptFile::InFolder(path), _) => self
                .stem
                .with_suffix(&format!("-{}", &blake3::hash(path.as_bytes()).to_hex()[..32])),
            (AttemptFile::SavedRecord, _) => self.stem.with_suffix(".case"),
        }
    }

    /// Where `file` goes in the work folder. With `--cache`, one for S3 has a copy there.
    pub fn on_disk(&self, file: &AttemptFile) -> Location {
        FileLocations { stem: self.stem.clone(), s3_part: None, s3_prefix: None }.of(file)
    }

    pub fn of_receipt(&self, receipt: &Receipt) -> Location {
        self.of(&receipt.file())
    }
}

impl Receipt {
    pub fn file(&self) -> AttemptFile {
        self.path.clone().map_or(AttemptFile::Part, AttemptFile::InFolder)
    }
}

/// Stores one attempt's files.
pub trait AttemptFiles {
    fn attempt(&self) -> AttemptId;

    /// Replaces whatever this attempt stored as `file` before.
    fn create(&self, file: AttemptFile) -> Result<Box<dyn Upload>>;

    /// Drops finished files that the attempt will not hand in after all.
    fn discard(&self, files: &[Receipt]);
}

/// A file being written, in large writes. Dropped without `finish`, it is discarded.
pub trait Upload: Write + Send {
    /// A stream that is not stored has nothing to prove.
    fn finish(mut self: Box<Self>) -> Result<Receipt> {
        self.flush().during(|| "write to standard output")?;
        Ok(Receipt::default())
    }
}

impl Upload for std::io::Sink {}

/// One map's share of a reducer's input, as `shuffle::MapOutputs::serve` wrote it.
pub struct Section<'a> {
    pub task: TaskId,
    pub attempt: AttemptId,
    /// The section marks its own end and is never read past it, so one stream can carry many.
    pub bytes: &'a mut dyn Read,
}

/// Brings a reducer its share of each map output, in the order of the maps.
pub trait Fetch {
    fn next(&mut self) -> Result<Option<Section<'_>>>;
}

/// What a reader finds next in one file.
#[derive(Debug)]
pub enum Found {
    Batch(Batch),
    /// A malformed record that can be skipped. `id` is as in [`Ids`](super::Ids).
    Bad {
        id: u64,
        fault: Fault,
    },
    /// Records that the app is not to see. The reader pauses there, so that it can be cancelled.
    Nothing,
}

/// Where an app's output goes. It is given whole, well-formed batches; both columns of pairs have
/// the same length, and so have all the fields of rows. Their contents are still the app's.
pub trait Sink {
    /// With `routes`, pair `i` goes to partition `routes[i] % reducers`.
    fn pairs(&mut self, keys: Items, values: Items, routes: Option<&[u32]>) -> Result<()>;
    fn rows(&mut self, fields: &[Cells]) -> Result<()>;

    /// Takes rows for the output with this index as they are, if it can, and says whether it did.
    /// Otherwise they are given to it as cells.
    fn arrays(&mut self, _output: usize, _rows: &TypedRows) -> Result<bool> {
        Ok(false)
    }

    /// Rows for a named output, by its index in the plan.
    fn named_rows(&mut self, _output: usize, _fields: &[Cells]) -> Result<()> {
        Err(Fault::usage("only `mr run` can write named outputs"))
    }
}

/// Where the output of a task in a job goes: to a shuffle, or into a part.
pub trait TaskOutput: Sink {
    /// Completes the output, and adds to `done` what the coordinator must know of it.
    fn finish(self, done: TaskResult) -> Result<TaskResult>;
}

/// Several readers end to end, each opened when its turn comes.
pub struct Concat<I> {
    rest: I,
    current: Box<dyn Read + Send>,
}

impl<I> Concat<I> {
    pub fn new(readers: I) -> Self {
        Concat { rest: readers, current: Box::new(std::io::empty()) }
    }
}

impl<I: Iterator<Item = Result<Box<dyn Read + Send>>>> Read for Concat<I> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let Some(next) = self.rest.next() else { return Ok(0) };
            self.current = next?;
        }
    }
}
