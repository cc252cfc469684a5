//! Replaying a Delta table's log: its last checkpoint, and the commits after that.

use crate::input::locate::MapInput;
use crate::input::reader::Reader;
use crate::job::limits::INPUT_FILES;
use crate::job::{
    ColumnKind, ColumnSpec, Fault, Files, FolderField, Found, InputFile, ReadOptions, Records,
    Result, Source, Split,
};
use crate::types;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The reader features that ask nothing more of us. Column mapping is judged by its mode.
const FEATURES: [&str; 3] = ["timestampNtz", "vacuumProtocolCheck", "columnMapping"];

/// A table as of its last commit.
pub struct Snapshot {
    pub columns: Vec<ColumnSpec>,
    /// In the order of their paths.
    pub files: Vec<LiveFile>,
}

pub struct LiveFile {
    /// From the table's folder.
    pub path: String,
    pub size: u64,
    pub partition: Vec<FolderField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Add {
    path: String,
    size: u64,
    partition_values: Option<TextMap>,
    deletion_vector: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Remove {
    path: String,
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
}

type TextMap = BTreeMap<String, Option<String>>;

#[derive(Deserialize)]
struct Schema {
    fields: Vec<SchemaField>,
}

#[derive(Deserialize)]
struct SchemaField {
    name: String,
    r#type: serde_json::Value,
}

#[derive(Default)]
struct State {
    /// By their decoded paths.
    files: BTreeMap<String, Add>,
    metadata: Option<Metadata>,
    protocol: Option<Protocol>,
}

impl Snapshot {
    /// `log` is what the log's folder holds. `None` if that is no commit and no checkpoint.
    pub fn read(files: &Arc<dyn Files>, log: Vec<InputFile>) -> Result<Option<Snapshot>> {
        let segment = Segment::of(log)?;
        if segment.checkpoint.is_empty() && segment.commits.is_empty() {
            return Ok(None);
        }
        let mut state = State::default();
        // What a checkpoint lists as removed, it does not list as added.
        segment.checkpoint.into_iter().try_for_each(|part| state.apply(files, part, false))?;
        segment.commits.into_iter().try_for_each(|commit| state.apply(files, commit, true))?;
        state.finish().map(Some)
    }
}

/// The files of a log that give its last version.
struct Segment {
    checkpoint: Vec<InputFile>,
    commits: Vec<InputFile>,
}

impl Segment {
    fn of(log: Vec<InputFile>) -> Result<Segment> {
        let (mut commits, mut checkpoints) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for file in log {
            let name = file.name.rsplit('/').next().unwrap_or_default().to_owned();
            let words: Vec<_> = name.split('.').collect();
            let Some(version) = words[0].parse::<u64>().ok().filter(|_| words[0].len() == 20)
            else {
                continue;
            };
            let parts = match words[1..] {
                ["json"] => {
                    commits.insert(version, file);
                    continue;
                }
                ["checkpoint", "parquet"] => 1,
                ["checkpoint", _, parts, "parquet"] => parts.parse().unwrap_or(0),
                ["checkpoint", _, "json" | "parquet"] => return Err(lacks("v2Checkpoint")),
                _ => continue,
            };
            // A checkpoint in one part has two spellings.
            checkpoints.entry((version, parts, words.len())).or_default().push(file);
        }
        // One whose parts are not all there is still being written, or never was finished.
        let whole = checkpoints.into_iter().rfind(|((_, parts, _), files)| *parts == files.len());
        let first = whole.as_ref().map_or(0, |((version, ..), _)| version.saturating_add(1));
        let commits = commits.split_off(&first);
        if let Some((missing, _)) =
            (first..).zip(commits.keys()).find(|(next, found)| next != *found)
        {
            return Err(Fault::input(format!("the Delta log lacks its version {missing}")));
        }
        let checkpoint = whole.map(|(_, files)| files).unwrap_or_default();
        Ok(Segment { checkpoint, commits: commits.into_values().collect() })
    }
}

impl State {
    /// A commit and a checkpoint are both tables, with a column for each kind of action.
    fn apply(&mut self, files: &Arc<dyn Files>, file: InputFile, removes: bool) -> Result<()> {
        let actions =
            ["add", "metaData", "protocol"].into_iter().chain(removes.then_some("remove"));
        let fields = actions.map(|name| ColumnSpec::new(name, ColumnKind::Json)).collect();
        let (name, source) = (file.name.clone(), &Source::rows(fields));
        let split = &Split::whole(file);
        let options = &ReadOptions { union_by_name: true, ..ReadOptions::default() };
        let mut reader =
            Reader::new(MapInput { files, source, split, options, memory: u64::MAX }, [].into());
        let mut added = Vec::new();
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
                let cell = |field: usize| fields.get(field).and_then(|it| it.view().get(row));
                self.act(cell, &mut added).map_err(|fault| fault.in_file(&name))?;
            }
            if self.files.len() + added.len() > INPUT_FILES {
                return Err(Fault::input(format!("the table has more than {INPUT_FILES} files")));
            }
        }
        // The actions of one commit have no order, and a file that it removes and adds is there.
        self.files.extend(added.into_iter().map(|add| (decode(&add.path), add)));
        Ok(())
    }

    fn act<'a>(
        &mut self,
        cell: impl Fn(usize) -> Option<&'a [u8]>,
        added: &mut Vec<Add>,
    ) -> Result<()> {
        added.extend(cell(0).map(parse::<Add>).transpose()?);
        self.metadata = cell(1).map(parse).transpose()?.or(self.metadata.take());
        self.protocol = cell(2).map(parse).transpose()?.or(self.protocol.take());
        if let Some(Remove { path }) = cell(3).map(parse).transpose()? {
            self.files.remove(&decode(&path));
        }
        Ok(())
    }

    fn finish(self) -> Result<Snapshot> {
        let (Some(metadata), Some(protocol)) = (self.metadata, self.protocol) else {
            return Err(damaged("it has no schema or no protocol"));
        };
        check_features(&protocol, &metadata)?;
        let schema: Schema = parse(metadata.schema_string.as_bytes())?;
        let column = |field: SchemaField| ColumnSpec::new(field.name, kind_of(&field.r#type));
        let columns: Vec<_> = schema.fields.into_iter().map(column).collect();
        let names = metadata.partition_columns.unwrap_or_default();
        let partitions: Vec<_> = columns.iter().filter(|it| names.contains(&it.name)).collect();
        let files = self.files.into_iter().map(|(path, add)| live_file(path, add, &partitions));
        Ok(Snapshot { files: files.collect::<Result<_>>()?, columns })
    }
}

fn check_features(protocol: &Protocol, metadata: &Metadata) -> Result<()> {
    if protocol.min_reader_version > 3 {
        return Err(lacks(&format!("reader version {}", protocol.min_reader_version)));
    }
    let features = protocol.reader_features.iter().flatten().map(String::as_str);
    let mut lacking: Vec<_> = features.filter(|feature| !FEATURES.contains(feature)).collect();
    let mode = metadata.configuration.as_ref().and_then(|it| it.get("delta.columnMapping.mode"));
    if mode.and_then(Option::as_deref).is_some_and(|mode| !mode.eq_ignore_ascii_case("none")) {
        lacking.push("columnMapping");
    }
    if lacking.is_empty() { Ok(()) } else { Err(lacks(&lacking.join(", "))) }
}

fn live_file(path: String, add: Add, partitions: &[&ColumnSpec]) -> Result<LiveFile> {
    if add.deletion_vector.is_some() {
        return Err(lacks("deletionVectors"));
    }
    if path.starts_with('/') || path.contains(":/") || path.split('/').any(|name| name == "..") {
        let fault = Fault::input(
            "the Delta table lists a file outside its folder, as a shallow clone does",
        );
        return Err(fault
            .detail(path)
            .help("read the table that holds the files, or a deep clone"));
    }
    let mut values = add.partition_values.unwrap_or_default();
    let field = |column: &&ColumnSpec| FolderField {
        name: column.name.clone(),
        // The protocol takes an empty string for null.
        value: values.remove(&column.name).flatten().filter(|value| !value.is_empty()),
        kind: Some(column.kind),
    };
    Ok(LiveFile { path, size: add.size, partition: partitions.iter().map(field).collect() })
}

fn kind_of(delta_type: &serde_json::Value) -> ColumnKind {
    match delta_type.as_str().unwrap_or_default() {
        "string" => ColumnKind::Text,
        "binary" => ColumnKind::Bytes,
        "byte" | "short" | "integer" | "long" => ColumnKind::Integer,
        "float" | "double" => ColumnKind::Float,
        "timestamp" => ColumnKind::Timestamp { digits: 6, utc: true },
        "timestamp_ntz" => ColumnKind::Timestamp { digits: 6, utc: false },
        // Booleans, dates and decimals have our names. The rest is nested.
        other => types::parse_kind(other).unwrap_or(ColumnKind::Json),
    }
}

/// A path in the log is a URI.
fn decode(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json)
        .map_err(|error| damaged("an action is malformed").detail(error.to_string()))
}

fn damaged(cause: &str) -> Fault {
    Fault::input(format!("the Delta log is damaged: {cause}"))
}

fn lacks(features: &str) -> Fault {
    Fault::input(format!("the Delta table needs a reader feature that mr lacks: {features:.200}"))
        .help("have its writer drop the feature, or export the table to Parquet")
}
