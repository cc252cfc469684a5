//! Replaying a Delta table's log: its last checkpoint, and the commits after that.

use super::actions::{Listener, Named, Player, check_memory, decode};
use super::faults::{damaged, lacks, outside, parse};
use super::schema::{Schema, TableColumn};
use super::segment::Segment;
use super::store::Store;
use super::vector::Vector;
use crate::job::limits::{DELTA_ENTRY_BYTES, INPUT_FILES};
use crate::job::{Fault, FolderField, Result};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

/// The reader features that are built, or that ask nothing of a reader.
const FEATURES: [&str; 7] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
];

/// A table as of its last commit.
pub struct Snapshot {
    pub head: Head,
    pub schema: Schema,
    /// The places among the schema's columns of those that it is partitioned by.
    pub partitions: Vec<usize>,
    /// In the order of their paths.
    pub files: Vec<LiveFile>,
}

/// What only a writer needs of it.
pub struct Head {
    pub version: u64,
    /// How many there are since the last checkpoint.
    pub commits: usize,
    /// As JSON.
    pub schema: String,
    pub partition_names: Vec<String>,
    pub settings: TextMap,
    pub writer_version: u32,
    pub writer_features: Vec<String>,
    /// The applications that have noted a transaction.
    pub jobs: BTreeSet<String>,
}

impl Head {
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name)?.as_deref()
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        self.setting(name)?.to_ascii_lowercase().parse().ok()
    }
}

pub struct LiveFile {
    /// As the log spells it.
    pub uri: String,
    /// From the table's folder.
    pub path: String,
    pub size: u64,
    /// One for each of the table's `partitions`.
    pub partition: Vec<FolderField>,
    pub vector: Option<Vector>,
    pub statistics: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Add {
    path: String,
    size: u64,
    partition_values: Option<TextMap>,
    deletion_vector: Option<Vector>,
    stats: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    schema_string: String,
    partition_columns: Option<Vec<String>>,
    configuration: Option<TextMap>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Protocol {
    min_reader_version: u32,
    reader_features: Option<Vec<String>>,
    min_writer_version: Option<u32>,
    writer_features: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Transaction {
    app_id: String,
}

type TextMap = BTreeMap<String, Option<String>>;

#[derive(Default)]
struct Replay {
    keeps_statistics: bool,
    /// The memory that the list of files takes.
    held: u64,
    /// By their decoded paths.
    files: BTreeMap<String, Add>,
    /// What the current file of the log has added so far.
    added: Vec<Add>,
    jobs: BTreeSet<String>,
    metadata: Option<Metadata>,
    protocol: Option<Protocol>,
}

impl Snapshot {
    /// `None` if the log of `table` has no commit and no checkpoint.
    pub(super) fn read(
        store: Store,
        table: &str,
        memory: u64,
        keeps_statistics: bool,
    ) -> Result<Option<Snapshot>> {
        let segment = Segment::find(store, table)?;
        if segment.checkpoint.is_empty() && segment.commits.is_empty() {
            return Ok(None);
        }
        let (version, commits) = (segment.version, segment.commits.len());
        let mut replay = Replay { keeps_statistics, ..Replay::default() };
        Player::new(store, memory, &mut replay).play(segment)?;
        replay.finish(version, commits, memory).map(Some)
    }
}

impl Listener for Replay {
    /// What a checkpoint lists as removed, it does not list as added.
    fn kinds(&self, of_checkpoint: bool) -> &'static [&'static str] {
        &["remove", "add", "metaData", "protocol", "txn"][usize::from(of_checkpoint)..]
    }

    fn act(&mut self, kind: &'static str, json: &[u8]) -> Result<()> {
        match kind {
            "add" => {
                let mut add: Add = parse(json)?;
                add.stats.take_if(|_| !self.keeps_statistics);
                self.held += add.bytes();
                self.added.push(add);
            }
            "remove" => {
                // With another vector, it is an earlier state of the file that is removed.
                let Named { path, deletion_vector } = parse(json)?;
                let (path, id) = (decode(&path), deletion_vector.as_ref().map(Vector::id));
                let is_same = |add: &Add| add.deletion_vector.as_ref().map(Vector::id) == id;
                if self.files.get(&path).is_some_and(is_same) {
                    self.held -= self.files.remove(&path).map_or(0, |old| old.bytes());
                }
            }
            "txn" => {
                let Transaction { app_id } = parse(json)?;
                let bytes = DELTA_ENTRY_BYTES + app_id.len() as u64;
                self.held += if self.jobs.insert(app_id) { bytes } else { 0 };
            }
            "metaData" => self.metadata = Some(parse(json)?),
            _ => self.protocol = Some(parse(json)?),
        }
        Ok(())
    }

    fn end_file(&mut self) {
        for add in self.added.drain(..) {
            self.held -= self.files.insert(decode(&add.path), add).map_or(0, |old| old.bytes());
        }
    }

    fn check(&self, memory: u64) -> Result<()> {
        if self.files.len() + self.added.len() > INPUT_FILES {
            return Err(Fault::input(format!("the table has more than {INPUT_FILES} files")));
        }
        check_memory(self.held, memory)
    }
}

impl Replay {
    fn finish(self, version: u64, commits: usize, memory: u64) -> Result<Snapshot> {
        let (Some(metadata), Some(protocol)) = (self.metadata, self.protocol) else {
            return Err(damaged("it has no schema or no protocol"));
        };
        protocol.check()?;
        let mut settings = metadata.configuration.unwrap_or_default();
        let mode = settings.remove("delta.columnMapping.mode").flatten();
        // The setting counts only where the protocol has the feature.
        let mode = mode.filter(|_| protocol.min_reader_version > 1);
        let schema = Schema::parse(&metadata.schema_string, mode.as_deref())?;
        let names = BTreeSet::from_iter(metadata.partition_columns.iter().flatten());
        let is_partition = |&at: &usize| names.contains(&schema.columns[at].spec.name);
        let partitions: Vec<_> = (0..schema.columns.len()).filter(is_partition).collect();
        let columns: Vec<_> = partitions.iter().map(|&at| &schema.columns[at]).collect();
        let each: usize =
            columns.iter().map(|it| size_of::<FolderField>() + it.spec.name.len()).sum();
        check_memory(each as u64 * self.files.len() as u64, memory)?;
        let files = self.files.into_iter().map(|(path, add)| live_file(path, add, &columns));
        let head = Head {
            version,
            commits,
            schema: metadata.schema_string,
            partition_names: metadata.partition_columns.unwrap_or_default(),
            settings,
            writer_version: protocol.min_writer_version.unwrap_or_default(),
            writer_features: protocol.writer_features.unwrap_or_default(),
            jobs: self.jobs,
        };
        Ok(Snapshot { head, files: files.collect::<Result<_>>()?, schema, partitions })
    }
}

impl Add {
    /// About what it takes in memory.
    fn bytes(&self) -> u64 {
        let value = |(name, value): (&String, &Option<String>)| {
            size_of::<FolderField>() + name.len() + value.as_ref().map_or(0, String::len)
        };
        let values: usize = self.partition_values.iter().flatten().map(value).sum();
        let vector = self.deletion_vector.as_ref().map_or(0, |it| it.path_or_inline_dv.len());
        let statistics = self.stats.as_ref().map_or(0, String::len);
        DELTA_ENTRY_BYTES + (2 * self.path.len() + values + vector + statistics) as u64
    }
}

impl Protocol {
    fn check(&self) -> Result<()> {
        if self.min_reader_version > 3 {
            return Err(lacks(&format!("reader version {}", self.min_reader_version)));
        }
        let features = self.reader_features.iter().flatten().map(String::as_str);
        let lacking: Vec<_> = features.filter(|feature| !FEATURES.contains(feature)).collect();
        if lacking.is_empty() { Ok(()) } else { Err(lacks(&lacking.join(", "))) }
    }
}

fn live_file(path: String, add: Add, partitions: &[&TableColumn]) -> Result<LiveFile> {
    if path.starts_with('/') || path.contains(":/") || path.split('/').any(|name| name == "..") {
        return Err(outside(&path));
    }
    let mut values = add.partition_values.unwrap_or_default();
    let field = |column: &&TableColumn| FolderField {
        name: column.spec.name.clone(),
        // The protocol takes an empty string for null.
        value: values.remove(&column.physical_name).flatten().filter(|value| !value.is_empty()),
        kind: Some(column.spec.kind),
    };
    let partition = partitions.iter().map(field).collect();
    let (vector, statistics) = (add.deletion_vector, add.stats);
    Ok(LiveFile { uri: add.path, path, size: add.size, partition, vector, statistics })
}
