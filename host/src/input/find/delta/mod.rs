//! Finding the files of a Delta table: those that its log lists, and no others.

mod actions;
mod faults;
mod log;
mod schema;
mod segment;
mod standing;
mod statistics;
mod store;
mod vector;

pub use log::{LiveFile as DeltaFile, Snapshot as DeltaSnapshot};

use super::Finder;
use super::bucket::each;
use super::enclosing::Enclosing;
use super::names::WILDCARDS;
use super::tables::DELTA_LOG;
use crate::input::filter::{agrees_with_folder, kind_of};
use crate::input::partition;
use crate::job::limits::{DELTA_LOG_BYTES, S3_LISTINGS};
use crate::job::{
    ColumnKind, ErrorKind, Fault, FileVersion, FolderField, InputFile, Location, Result, TableFile,
};
use crate::storage::{Storage, parse_s3};
use actions::Player;
use log::{LiveFile, Snapshot};
use segment::Segment;
use standing::{Action, Standing};
use statistics::Statistics;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use store::Store;

/// What a job makes in a new table before any other file, so that none is read until it commits.
pub const DELTA_BEGUN: &str = "_delta_log/.mr-begun";

/// The memory that a log may take, if the job has `all`.
pub fn log_memory(all: Option<u64>) -> u64 {
    all.map_or(DELTA_LOG_BYTES, |all| all / 2)
}

/// For a writer: the last version of `table`, if it has any.
pub fn delta_snapshot(
    table: &str,
    storage: &Arc<Storage>,
    memory: Option<u64>,
) -> Result<Option<Snapshot>> {
    let store = Store { storage, here: std::path::Path::new("") };
    Snapshot::read(store, table, log_memory(memory), false).map_err(|fault| in_log(fault, table))
}

/// For a writer: what a checkpoint of `table` must hold, unless its last version is not `version`.
pub fn delta_actions(
    table: &str,
    version: u64,
    storage: &Arc<Storage>,
    memory: Option<u64>,
) -> Result<Option<impl Iterator<Item = Action> + use<>>> {
    let store = Store { storage, here: std::path::Path::new("") };
    let (segment, mut standing) = (Segment::find(store, table)?, Standing::default());
    if segment.version != version {
        return Ok(None);
    }
    Player::new(store, log_memory(memory), &mut standing).play(segment)?;
    Ok(Some(standing.actions.into_values()))
}

/// Folders are named with their final slash.
#[derive(Default)]
pub struct Tables {
    /// For each folder whose log was looked for, its table if it is one.
    snapshots: HashMap<String, Option<Rc<Snapshot>>>,
    /// What the current argument has led to. A pattern may reach a file by its partition and again
    /// by its folder.
    pub reached: HashSet<String>,
    /// The size of the deletion vectors so far.
    vector_bytes: u64,
}

impl<'a> Finder<'a> {
    /// Adds all the files of `table`. False if its log has no commit.
    pub(super) fn add_delta_table(&mut self, table: &str, own_from: usize) -> Result<bool> {
        let Some(snapshot) = self.snapshot(table)? else { return Ok(false) };
        let outer = partition::fields_of(table.get(own_from..).unwrap_or_default());
        self.add_live(table, &snapshot, &outer, snapshot.files.iter()).map(|()| true)
    }

    /// The same, if the log has a checkpoint. That shows without listing the table's whole history.
    pub(super) fn add_checkpointed_table(&mut self, table: &str, own_from: usize) -> Result<bool> {
        match self.store().file(&format!("{table}{DELTA_LOG}/{}", segment::HINT)) {
            Ok(Some(_)) => self.add_delta_table(table, own_from),
            Err(fault) if fault.kind != ErrorKind::Input => Err(fault.in_file(table)),
            _ => Ok(false),
        }
    }

    /// Whether `table` shows a log without being listed. Nearly every log has one of these files.
    pub(super) fn shows_delta_log(&self, table: &str) -> bool {
        [segment::HINT, "00000000000000000000.json"].iter().any(|name| {
            self.store().file(&format!("{table}{DELTA_LOG}/{name}")).is_ok_and(|it| it.is_some())
        })
    }

    /// If the path below the table names partitions, adds the files that the log puts in those,
    /// whatever their folders, and says so. With `is_pattern`, a value may have wildcards.
    pub(super) fn add_delta_partition(&mut self, at: &Enclosing, is_pattern: bool) -> Result<bool> {
        let fields = at.below.split_terminator('/').map(partition::field_of);
        let Some(fields) = fields.collect::<Option<Vec<_>>>() else { return Ok(false) };
        let Some(snapshot) = self.snapshot(&at.table)? else { return Ok(false) };
        let place = |field: &FolderField| {
            let mut columns = snapshot.partitions.iter().map(|&at| &snapshot.schema.columns[at]);
            columns.position(|it| it.spec.name == field.name || it.physical_name == field.name)
        };
        let Some(places) = fields.iter().map(place).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        let is_inside = |file: &&LiveFile| {
            let mut each = fields.iter().zip(&places);
            each.all(|(named, &place)| is_named(&file.partition[place], named, is_pattern))
        };
        let files = snapshot.files.iter().filter(is_inside);
        self.add_live(&at.table, &snapshot, &at.outer, files).map(|()| true)
    }

    /// Adds a `file` that was found in a table's folder, if the log lists it. False if the log has
    /// no commit.
    pub(super) fn add_delta_file(
        &mut self,
        at: &Enclosing,
        file: &InputFile,
        is_outright: bool,
    ) -> Result<bool> {
        let Some(snapshot) = self.snapshot(&at.table)? else { return Ok(false) };
        self.has_matched = true;
        match snapshot.files.binary_search_by(|live| live.path.cmp(&at.below)) {
            Ok(place) if self.delta.reached.insert(format!("{}{}", at.table, at.below)) => {
                let live = &snapshot.files[place];
                let found = Found { name: file.name.clone(), file: Some(file.clone()), live };
                self.add_found(&at.table, &snapshot, &at.outer, vec![found])?
            }
            Err(_) if is_outright => {
                return Err(Fault::input("the log of the file's Delta table does not list it")
                    .in_file(&file.name)
                    .help("name the table; to read old or deleted rows, copy the file out of it"));
            }
            _ => {}
        }
        Ok(true)
    }

    /// `outer` are the fields of the input's own folders above the table.
    fn add_live<'s>(
        &mut self,
        table: &str,
        snapshot: &'s Snapshot,
        outer: &[FolderField],
        files: impl Iterator<Item = &'s LiveFile>,
    ) -> Result<()> {
        self.has_matched = true;
        let name = |file: &LiveFile| format!("{table}{}", file.path);
        let (mut wanted, ruled_out): (Vec<_>, Vec<_>) =
            files.partition(|file| !self.rules_out(snapshot, outer, file));
        if wanted.is_empty() {
            // It may be needed to show the fields.
            wanted.extend(ruled_out.first());
        }
        wanted.retain(|file| self.delta.reached.insert(name(file)));
        let names: Vec<_> = wanted.iter().map(|file| name(file)).collect();
        // Finding many objects would take a listing of the table's whole history. Their names are
        // never used twice, and each read checks the size, so only a cache needs their tags.
        let is_trusted = names.len() > S3_LISTINGS && !self.places.has_cache;
        let stored = match is_trusted && parse_s3(table).is_some() {
            true => names.iter().zip(&wanted).map(|(name, it)| unseen(name, it.size)).collect(),
            false => self.store().files(&names)?,
        };
        let each = stored.into_iter().zip(names).zip(wanted);
        let found = each.map(|((file, name), live)| Found { name, file, live }).collect();
        self.add_found(table, snapshot, outer, found)
    }

    /// Whether `--where` holds for no row of `file`, by its partition or its statistics.
    fn rules_out(&self, snapshot: &Snapshot, outer: &[FolderField], file: &LiveFile) -> bool {
        let fields = [outer, &file.partition].concat();
        self.filter.excludes(&fields)
            || file.statistics.as_deref().map(Statistics::parse).is_some_and(|statistics| {
                self.filter.excludes_within(&fields, |name| {
                    let column = snapshot.schema.columns.iter().find(|it| it.spec.name == name)?;
                    Some((statistics.bounds(column)?, column.spec.kind))
                })
            })
    }

    fn add_found(
        &mut self,
        table: &str,
        snapshot: &Snapshot,
        outer: &[FolderField],
        found: Vec<Found>,
    ) -> Result<()> {
        let mut vectors = self.fetch_vectors(table, &found)?.into_iter();
        for Found { name, file, live } in found {
            let file = file.filter(|file| file.size == live.size).ok_or_else(|| {
                Fault::input(
                    "the Delta table's log lists this file, but it is missing or has another size",
                )
                .in_file(&name)
                .help("restore it, or have the table's writer repair the log")
            })?;
            let fields = [outer, &live.partition].concat();
            if fields.iter().any(lacks_zone) && !self.input.doubts.contains(NO_ZONE) {
                self.input.warn(&name, NO_ZONE);
            }
            let deleted = live.vector.as_ref().and_then(|_| vectors.next()).unwrap_or_default();
            let columns = snapshot.schema.mapping.clone();
            let in_table = (columns.is_some() || !deleted.is_empty())
                .then(|| Arc::new(TableFile { columns, deleted }));
            self.add_with_fields(InputFile { folders: fields.into(), in_table, ..file })?;
        }
        Ok(())
    }

    /// One for each of the files that has a deletion vector.
    fn fetch_vectors(&mut self, table: &str, found: &[Found]) -> Result<Vec<Vec<u8>>> {
        let vectors = found.iter().filter_map(|it| Some((&it.name, it.live.vector.as_ref()?)));
        let (vectors, store): (Vec<_>, _) = (vectors.collect(), self.store());
        self.delta.vector_bytes +=
            vectors.iter().map(|it| u64::from(it.1.size_in_bytes)).sum::<u64>();
        actions::check_memory(self.delta.vector_bytes, self.places.log_memory)
            .map_err(|fault| in_log(fault, table))?;
        each(&vectors, |(name, vector)| {
            vector.fetch(store, table).map_err(|fault| fault.in_file(*name))
        })
    }

    /// Old files lack the columns that were added since, and the log says which there are.
    pub(super) fn adopt_schema(&mut self) {
        let tables: Vec<_> = self.delta.snapshots.values().flatten().collect();
        self.input.options.union_by_name |= !tables.is_empty();
        self.input.options.has_delta_table = !tables.is_empty();
        let columns = || tables.iter().flat_map(|it| &it.schema.columns).map(|it| it.spec.clone());
        self.input.delta_names = columns().map(|column| column.name).collect();
        if tables.len() == 1 && !self.has_plain_files {
            self.input.schema = Some(columns().collect());
        }
    }

    fn store(&self) -> Store<'a> {
        Store { storage: self.places.storage, here: &self.places.here }
    }

    fn snapshot(&mut self, table: &str) -> Result<Option<Rc<Snapshot>>> {
        if !self.delta.snapshots.contains_key(table) {
            // Which files a data set has must not depend on the values in rows that it hides.
            let options = &self.input.options;
            let uses_statistics = !options.in_catalog && !options.filter.is_empty();
            let snapshot =
                Snapshot::read(self.store(), table, self.places.log_memory, uses_statistics);
            let snapshot = snapshot.map_err(|fault| in_log(fault, table))?;
            if snapshot.is_none() && self.store().file(&format!("{table}{DELTA_BEGUN}"))?.is_some()
            {
                return Err(Fault::input("the Delta table has no commit yet")
                    .in_file(table)
                    .help("finish the job that writes it"));
            }
            self.delta.snapshots.insert(table.into(), snapshot.map(Rc::new));
        }
        Ok(self.delta.snapshots[table].clone())
    }
}

/// A file that the log lists, and what is stored under its name.
struct Found<'s> {
    name: String,
    file: Option<InputFile>,
    live: &'s LiveFile,
}

/// The object `name`, on the log's word.
fn unseen(name: &str, size: u64) -> Option<InputFile> {
    let (bucket, key) = parse_s3(name)?;
    let location = Location::S3 { bucket: bucket.into(), key: key.into() };
    Some(InputFile::new(name.into(), location, size, FileVersion::ETag(String::new())))
}

fn in_log(fault: Fault, table: &str) -> Fault {
    if fault.file.is_some() { fault } else { fault.in_file(format!("{table}{DELTA_LOG}")) }
}

/// Whether a file's `own` partition is the one that a folder has `named`.
fn is_named(own: &FolderField, named: &FolderField, is_pattern: bool) -> bool {
    match (own.value.as_deref(), named.value.as_deref()) {
        (own, Some(pattern)) if is_pattern && pattern.contains(WILDCARDS) => {
            glob::Pattern::new(pattern).is_ok_and(|it| it.matches(own.unwrap_or(partition::NULL)))
        }
        (Some(value), Some(named)) => {
            let kind = kind_of(own.kind.unwrap_or(ColumnKind::Text));
            agrees_with_folder(value.as_bytes(), kind, named.as_bytes())
        }
        (own, named) => own == named.filter(|it| !it.is_empty()),
    }
}

const NO_ZONE: &str = "is in a Delta partition whose time is ambiguous: the log gives it no zone, so \
                       it is read as UTC, though its writer may have meant local time";

fn lacks_zone(field: &FolderField) -> bool {
    let is_instant = matches!(field.kind, Some(ColumnKind::Timestamp { utc: true, .. }));
    is_instant && field.value.as_ref().is_some_and(|time| crate::types::lacks_zone(time.as_bytes()))
}
