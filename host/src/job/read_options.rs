//! How one input is read.

use super::guess::is_default;
use super::{ColumnKind, Condition, DateOrder, Guesses, SharedKeys, Spelling, Test};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How input files are parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[non_exhaustive]
pub enum InputFormat {
    /// Lines of text.
    Lines,
    /// CSV or TSV.
    Csv,
    /// JSON Lines.
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// JSON objects in an array or one after another, on any lines.
    Json,
    /// A sheet of an Excel workbook.
    Xlsx,
    /// An Arrow IPC file or stream, also known as Feather.
    Arrow,
}

/// Whose value counts where a file has a field that a folder such as `day=2026-01-31` also gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[non_exhaustive]
pub enum Prefer {
    /// The folder's.
    Folder,
    /// The file's.
    File,
}

/// All that decides which records an input's files give. Each input has its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadOptions {
    /// Without one, each file's name decides.
    pub format: Option<InputFormat>,
    pub delimiter: Option<u8>,
    pub quote: Quote,
    /// The quote was named, so a cell of TSV within quotes is one, whatever it holds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_quotes: bool,
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    /// The unquoted CSV cells that are null, beside the empty one.
    pub nulls: Vec<String>,
    pub no_header: bool,
    /// `--header`: the first row is one, even if it is like the others.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_header: bool,
    /// `--comment none`: a short row that starts with `#` is data.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_no_comments: bool,
    pub skip_rows: u64,
    /// Without it, rows at the end of CSV that seem to be totals or notes are an error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip_footer: Option<u64>,
    /// `--decimal` and `--date-order`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spelling: Spelling,
    /// A WHATWG label such as `latin1`.
    pub encoding: Option<String>,
    /// The sheet of each workbook. Without one, only one sheet may have data.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sheet: Option<String>,
    /// A regular expression. A record is a line that matches it, with the lines up to the next one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub record_start: Option<String>,
    /// A field that a file lacks is null there.
    pub union_by_name: bool,
    /// Without it, a row whose value differs from its folder's is an error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefer: Option<Prefer>,
    /// The input has a Delta table, whose columns are found only by their very names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_delta_table: bool,
    /// `--type`, by field.
    pub types: BTreeMap<String, ColumnKind>,
    /// `--where`. A data set's own conditions come first.
    pub filter: Vec<Condition>,
    /// What planning has told the app, and tasks are to check.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guesses: Guesses,
    /// `--first`.
    pub first: Option<u64>,
    /// The last record that `first` lets in. Planning finds it, so that tasks need not count.
    pub last_record: Option<LastRecord>,
    /// The input is a data set. No app has a say in which row of its CSV is the header.
    pub in_catalog: bool,
    /// Present for a data set whose files hold something that an app may not see.
    pub policy: Option<Policy>,
}

/// Which fields of a restricted data set are shown. The filter decides which rows are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub data_set: String,
    pub hide: Vec<String>,
    /// The only fields to show, as the first file spells them.
    pub fields: Option<Vec<String>>,
    /// Its rows may have any key, so a field that it lacks is null and no error.
    pub is_json: bool,
    /// Of the files' real names, so that `--resume` notices a change in those.
    pub names_digest: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub masks: BTreeMap<String, Masker>,
    /// The job's conditions on masked fields. They are kept from the filter, which sees what is stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_masks: Vec<Condition>,
}

/// A [`Mask`](super::Mask), with all that it takes to apply it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Masker {
    Hash([u8; 32]),
    Last(u32),
    Year(Option<DateOrder>),
}

impl Policy {
    /// For a file that outlasts the job: it changes with the masks' key, but does not tell that.
    pub fn without_secrets(mut self) -> Policy {
        for masker in self.masks.values_mut() {
            if let Masker::Hash(key) = masker {
                *key = blake3::hash(key).into();
            }
        }
        self
    }
}

/// The character around a CSV field that holds special ones, if the files have any.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote(pub Option<u8>);

impl Default for Quote {
    fn default() -> Quote {
        Quote(Some(b'"'))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastRecord {
    /// The index of its file in the input.
    pub file: u32,
    /// As in [`Ids`](super::Ids).
    pub id: u64,
    /// A piece of the file that ends here has every record up to it.
    pub piece_end: u64,
}

impl ReadOptions {
    /// The id past which the file with this index gives no records, if there is one.
    pub fn last_id(&self, file: u32) -> Option<u64> {
        self.last_record.filter(|last| last.file == file).map(|last| last.id)
    }

    /// Whether the field `name` is null in a file that lacks it, and no error.
    pub fn may_lack(&self, name: &str) -> bool {
        self.union_by_name || self.guesses.late_fields.contains(name)
    }

    /// The keys of each `within` in the filter.
    pub fn key_sets(&self) -> impl Iterator<Item = &SharedKeys> {
        self.filter.iter().filter_map(|condition| match &condition.test {
            Test::Within(_, keys) => Some(keys),
            _ => None,
        })
    }

    /// The fields of each condition of the filter in turn.
    pub fn filter_fields(&self) -> impl Iterator<Item = &str> {
        self.filter.iter().flat_map(|condition| &condition.fields).map(String::as_str)
    }
}
