//! Replaying a Delta table's log: its last checkpoint, and the commits after that.

use super::faults::{damaged, lacks, outside, parse};
use super::schema::{Schema, TableColumn};
use super::segment::Segment;
use super::store::Store;
use super::vector::Vector;
use crate::input::find::tables::DELTA_LOG;
use crate::input::locate::MapInput;
use crate::input::reader::Reader;
use crate::job::limits::{DELTA_ACTION_BYTES, DELTA_ENTRY_BYTES, INPUT_FILES};
use crate::job::{
    ColumnKind, ColumnSpec, Fault, Files, FolderField, Found, InputFile, ReadOptions, Records,
    Result, Source, Split,
};
use bytesize::ByteSize;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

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
    /// As JSON.
    pub schema: String,
    pub partition_names: Vec<String>,
    pub settings: TextMap,
    pub writer_version: u32,
    pub writer_features: Vec<String>,
    /// The applications that have noted a transaction.
    pub jobs: BTreeSet<String>,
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

/// A file that is removed, or a checkpoint's sidecar.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named {
    path: String,
    deletion_vector: Option<Vector>,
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

pub struct Replay<'a> {
    store: Store<'a>,
    keeps_statistics: bool,
    /// The memory that the list of files may take, and that it does.
    memory: u64,
    held: u64,
    /// By their decoded paths.
    files: BTreeMap<String, Add>,
    /// What the current file of the log has added so far.
    added: Vec<Add>,
    sidecars: BTreeSet<String>,
    jobs: BTreeSet<String>,
    metadata: Option<Metadata>,
    protocol: Option<Protocol>,
}

impl<'a> Replay<'a> {
    pub fn new(store: Store<'a>, memory: u64, keeps_statistics: bool) -> Self {
        let (files, added, sidecars, jobs, metadata, protocol, held) = Default::default();
        Replay {
            store,
            keeps_statistics,
            memory,
            held,
            files,
            added,
            sidecars,
            jobs,
            metadata,
            protocol,
        }
    }

    /// `None` if the log of `table` has no commit and no checkpoint.
    pub fn run(mut self, table: &str) -> Result<Option<Snapshot>> {
        let log = format!("{table}{DELTA_LOG}/");
        let Segment { version, checkpoint, commits } = Segment::find(self.store, &log)?;
        if checkpoint.is_empty() && commits.is_empty() {
            return Ok(None);
        }
        // What a checkpoint lists as removed, it does not list as added.
        checkpoint.into_iter().try_for_each(|part| self.apply(part, "sidecar"))?;
        for name in std::mem::take(&mut self.sidecars) {
            let name = format!("{log}_sidecars/{name}");
            let file = self.store.file(&name)?.filter(|file| file.size > 0);
            let missing = || damaged("a part of its checkpoint is missing").in_file(&name);
            self.apply(file.ok_or_else(missing)?, "sidecar")?;
        }
        commits.into_iter().try_for_each(|commit| self.apply(commit, "remove"))?;
        self.finish(version).map(Some)
    }

    /// A commit and a checkpoint are both tables, with a column for each kind of action. The two
    /// share four kinds, and each has one of its `own`.
    fn apply(&mut self, file: InputFile, own: &str) -> Result<()> {
        let files: &Arc<dyn Files> = &(self.store.storage.clone() as _);
        let actions = ["add", "metaData", "protocol", "txn", own];
        let fields = actions.map(|name| ColumnSpec::new(name, ColumnKind::Json)).into();
        let (name, source) = (file.name.clone(), &Source::rows(fields));
        let split = &Split::whole(file);
        let options = &ReadOptions { union_by_name: true, ..ReadOptions::default() };
        let mut reader =
            Reader::new(MapInput { files, source, split, options, memory: self.memory }, [].into());
        while let Some(found) = reader.next()? {
            let fields = match found {
                Found::Batch(batch) => match batch.records {
                    Records::Rows(fields) => fields,
                    _ => unreachable!("the source is rows"),
                },
                Found::Bad { fault, .. } => return Err(damaged(&fault.what).in_file(name)),
                Found::Nothing => continue,
            };
            for row in 0..fields[0].values.len() {
                for (action, field) in actions.iter().zip(&fields) {
                    let Some(json) = field.view().get(row) else { continue };
                    self.act(action, json).map_err(|fault| fault.in_file(&name))?;
                }
            }
            if self.files.len() + self.added.len() > INPUT_FILES {
                return Err(Fault::input(format!("the table has more than {INPUT_FILES} files")));
            }
            check_memory(self.held, self.memory)?;
        }
        // The actions of one commit have no order, and a file that it removes and adds is there.
        for add in self.added.drain(..) {
            self.held -= self.files.insert(decode(&add.path), add).map_or(0, |old| old.bytes());
        }
        Ok(())
    }

    fn act(&mut self, action: &str, json: &[u8]) -> Result<()> {
        if json.len() > DELTA_ACTION_BYTES {
            return Err(damaged(&format!("an action is over {} MiB", DELTA_ACTION_BYTES >> 20)));
        }
        match action {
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
            "sidecar" => {
                let path = decode(&parse::<Named>(json)?.path);
                self.held += DELTA_ENTRY_BYTES + path.len() as u64;
                self.sidecars.extend(path.rsplit('/').next().map(String::from));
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

    fn finish(self, version: u64) -> Result<Snapshot> {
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
        check_memory(each as u64 * self.files.len() as u64, self.memory)?;
        let files = self.files.into_iter().map(|(path, add)| live_file(path, add, &columns));
        let head = Head {
            version,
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

/// A path in the log is a URI.
fn decode(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

pub fn check_memory(held: u64, memory: u64) -> Result<()> {
    if held <= memory {
        return Ok(());
    }
    let what = format!("what the Delta log says of its files takes over {}", ByteSize(memory));
    Err(Fault::input(what).help("raise --memory, or have the table's writer compact it"))
}
