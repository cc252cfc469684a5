//! Input files, and the shares of them that map tasks read.

use super::limits::HASHED_CHUNK;
use super::{ColumnKind, TableFile, WrittenCsv};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    /// A path on the coordinator's machine. Absolute, so that it holds under `--shared-fs`.
    Disk(#[serde(with = "path_bytes")] PathBuf),
    S3 {
        bucket: String,
        key: String,
    },
}

impl Location {
    /// With `suffix` appended to its path or key, as text.
    pub fn with_suffix(&self, suffix: &str) -> Location {
        let mut longer = self.clone();
        match &mut longer {
            Location::Disk(path) => path.as_mut_os_string().push(suffix),
            Location::S3 { key, .. } => key.push_str(suffix),
        }
        longer
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Location::Disk(path) => write!(f, "{}", path.display()),
            Location::S3 { bucket, key } => write!(f, "s3://{bucket}/{key}"),
        }
    }
}

/// Serde's own form of a path refuses one that is not UTF-8.
mod path_bytes {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    pub fn serialize<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(path.as_os_str().as_bytes())
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        Ok(OsString::from_vec(serde_bytes::deserialize(from)?).into())
    }
}

/// A file as it was when the job began. Reading it fails if it has changed since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputFile {
    /// The path as reached from the argument.
    pub name: String,
    /// Its index in its input.
    pub index: u32,
    pub location: Location,
    pub size: u64,
    #[serde(default)]
    pub version: FileVersion,
    /// The fields that its folders give, from the argument down.
    #[serde(default)]
    pub folders: Arc<[FolderField]>,
    /// For a part of an earlier job's output that is CSV.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_csv: Option<WrittenCsv>,
    /// For a file whose bytes alone would give other rows or columns than its table has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_table: Option<Arc<TableFile>>,
}

impl InputFile {
    pub fn new(name: String, location: Location, size: u64, version: FileVersion) -> InputFile {
        InputFile {
            name,
            index: 0,
            location,
            size,
            version,
            folders: Arc::default(),
            written_csv: None,
            in_table: None,
        }
    }
}

/// What a folder such as `day=2026-01-31` says of the rows below it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FolderField {
    pub name: String,
    pub value: Option<String>,
    /// Only a table's log or an output's marker states it.
    pub kind: Option<ColumnKind>,
}

/// What shows whether a file has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum FileVersion {
    /// One that the job wrote, which never changes.
    #[default]
    WorkFile,
    Modified {
        seconds: i64,
        nanos: i64,
        /// Absent from the saved records of the first release.
        #[serde(default)]
        inode: Option<Inode>,
    },
    /// The hash of a stream that was copied.
    Hash(String),
    ETag(String),
}

/// What tells a file from another of the same size and time, as `cp -p`, `rsync` and `tar` leave it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inode {
    pub number: u64,
    /// The time of its last change, in seconds and nanoseconds, which no program can set back.
    pub changed: (i64, i64),
    pub links: u64,
}

/// Journals hold a hash of this text.
impl fmt::Display for FileVersion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            FileVersion::WorkFile => Ok(()),
            FileVersion::Modified { seconds, nanos, .. } => write!(f, "{seconds}.{nanos}"),
            FileVersion::Hash(text) | FileVersion::ETag(text) => f.write_str(text),
        }
    }
}

/// The records of one file that start within `start..end`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub file: InputFile,
    pub start: u64,
    pub end: u64,
}

impl Piece {
    pub fn whole(file: InputFile) -> Piece {
        Piece { start: 0, end: file.size, file }
    }

    /// How much of its file `--cache` takes for the piece's content: all before it, which may hold a
    /// header or an open quote, and room for the record that crosses its end.
    pub fn hashed_end(&self) -> u64 {
        (self.end + HASHED_CHUNK).next_multiple_of(HASHED_CHUNK).min(self.file.size)
    }
}

/// What one map task reads: a share of a large file, or several small files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub pieces: Vec<Piece>,
    /// The task has to guess where its first row starts. Its outcome counts only once its
    /// [`Span::start`] equals the [`Span::end`] of the split before it, itself settled.
    pub guesses: bool,
}

impl Split {
    pub fn whole(file: InputFile) -> Split {
        Split { pieces: vec![Piece::whole(file)], guesses: false }
    }

    /// The bytes that it covers, as stored.
    pub fn size(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.end - piece.start).sum()
    }

    /// What it covers, in words.
    pub fn describe(&self) -> Option<String> {
        Some(match &self.pieces[..] {
            [] => return None,
            [only] if only.end - only.start == only.file.size => only.file.name.clone(),
            [only] => format!("bytes {} to {} of {}", only.start, only.end, only.file.name),
            [first, .., last] => {
                format!(
                    "{} files, from {} to {}",
                    self.pieces.len(),
                    first.file.name,
                    last.file.name
                )
            }
        })
    }

    /// The split to run in place of a wrong guess, now that the one before is known to end at `start`.
    pub fn starting_at(&self, start: u64) -> Split {
        let mut split = Split { guesses: false, ..self.clone() };
        let first = &mut split.pieces[0];
        (first.start, first.end) = (start, first.end.max(start));
        split
    }
}

/// Where a task found its first row, and where the first row past its split starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub start: u64,
    /// Meaningless if the attempt failed.
    pub end: u64,
}

/// How inputs are cut when no flag says. A journal holds the name of the rule that its job began under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum SplitRule {
    /// Few splits for every step. Journals that name no rule have this one.
    #[default]
    Few,
    /// Many for a step that loses little by them.
    ManyWhereCheap,
    /// The same splits. For the number of reducers, Parquet and archives count as what they hold,
    /// and a total order has many.
    ReducersByContent,
}
