//! Finding the files of a Delta table: those that its log lists, and no others.

use super::delta_log::Snapshot;
use super::names::last_name_start;
use super::tables::DELTA_LOG;
use super::{Finder, disk};
use crate::format::read::format_by_name;
use crate::input::partition;
use crate::job::{Fault, Files, FolderField, InputFile, InputFormat, Result};
use crate::storage;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

/// Folders are named with their final slash.
#[derive(Default)]
pub struct Tables {
    /// For each folder whose log was looked for, its table if it is one.
    snapshots: HashMap<String, Option<Rc<Snapshot>>>,
    /// The folders that were looked at only for a warning.
    probed: HashSet<String>,
}

impl Finder<'_> {
    /// If `folder` is a partition of a Delta table, adds the table's files in it and says so.
    pub(super) fn add_from_enclosing_table(
        &mut self,
        folder: &str,
        own_from: usize,
    ) -> Result<bool> {
        let (table, below) = folder.split_at(above_partitions(folder).len());
        // Whoever may read a partition need not be allowed to list what is above it.
        let is_table =
            !below.is_empty() && (self.delta.snapshots.contains_key(table) || self.has_log(table));
        Ok(is_table && self.add_delta_table(table, below, own_from)?)
    }

    /// Adds the files of `table` whose paths start with `below`. False if its log has no commit.
    pub(super) fn add_delta_table(
        &mut self,
        table: &str,
        below: &str,
        own_from: usize,
    ) -> Result<bool> {
        let Some(snapshot) = self.snapshot(table)? else { return Ok(false) };
        self.has_matched = true;
        let outer = partition::fields_of(table.get(own_from..).unwrap_or_default());

        let all = snapshot.files.iter().filter(|file| file.path.starts_with(below));
        let all = all.map(|file| (file, [&outer[..], &file.partition].concat()));
        let (mut wanted, ruled_out): (Vec<(_, Vec<FolderField>)>, Vec<_>) =
            all.partition(|(_, fields)| !self.filter.excludes(fields));
        if wanted.is_empty() {
            // It may be needed to show the fields.
            wanted.extend(ruled_out.into_iter().next());
        }
        let names: Vec<_> =
            wanted.iter().map(|(file, _)| format!("{table}{}", file.path)).collect();
        let mut objects = self.objects_around(&names)?;
        for (name, (live, fields)) in names.iter().zip(wanted) {
            let file = match &mut objects {
                Some(objects) => objects.remove(name),
                None if Path::new(name).exists() => Some(self.look_up(name.into())?),
                None => None,
            };
            let file = file.filter(|file| file.size == live.size).ok_or_else(|| {
                Fault::input(
                    "the Delta table's log lists this file, but it is missing or has another size",
                )
                .in_file(name)
                .help("restore it, or have the table's writer repair the log")
            })?;
            if fields.iter().any(lacks_zone) && !self.input.doubts.contains(NO_ZONE) {
                self.input.warn(name, NO_ZONE);
            }
            self.add_with_fields(InputFile { folders: fields.into(), ..file })?;
        }
        Ok(true)
    }

    /// Old files lack the columns that were added since, and the log says which there are.
    pub(super) fn adopt_schema(&mut self) {
        let tables: Vec<_> = self.delta.snapshots.values().flatten().collect();
        self.input.options.union_by_name |= !tables.is_empty();
        self.input.options.has_delta_table = !tables.is_empty();
        self.input.delta_names =
            tables.iter().flat_map(|table| &table.columns).map(|it| it.name.clone()).collect();
        if let ([table], false) = (&tables[..], self.has_plain_files) {
            self.input.schema = Some(table.columns.clone());
        }
    }

    /// For a file that was named or matched by itself.
    pub(super) fn warn_if_in_delta_table(&mut self, file: &str) {
        let table = above_partitions(&file[..last_name_start(file)]);
        if format_by_name(file) == Some(InputFormat::Parquet)
            && self.delta.probed.insert(table.into())
            && self.has_log(table)
        {
            let doubt = "is read without the log of its Delta table, so old and deleted rows may \
                         count; name the table's folder instead";
            self.input.warn(file, doubt);
        }
    }

    fn has_log(&self, table: &str) -> bool {
        self.log_files(table).is_ok_and(|log| !log.is_empty())
    }

    fn snapshot(&mut self, table: &str) -> Result<Option<Rc<Snapshot>>> {
        if !self.delta.snapshots.contains_key(table) {
            let files: Arc<dyn Files> = self.places.storage.clone();
            let snapshot = Snapshot::read(&files, self.log_files(table)?).map_err(|fault| {
                if fault.file.is_some() {
                    fault
                } else {
                    fault.in_file(format!("{table}{DELTA_LOG}"))
                }
            })?;
            self.delta.snapshots.insert(table.into(), snapshot.map(Rc::new));
        }
        Ok(self.delta.snapshots[table].clone())
    }

    fn log_files(&self, table: &str) -> Result<Vec<InputFile>> {
        let log = format!("{table}{DELTA_LOG}/");
        if storage::parse_s3(&log).is_some() {
            let (bucket, key) = self.bucket_of(&log)?;
            return Ok(bucket.list(key, true)?.objects);
        }
        let entries = disk::entries(Path::new(&log))?.into_iter();
        let numbered = entries
            .filter(|(name, is_folder)| !is_folder && name.as_encoded_bytes()[0].is_ascii_digit());
        numbered.map(|(name, _)| self.look_up(Path::new(&log).join(name))).collect()
    }

    /// On S3: objects by name, among which are all the ascending `names` that exist.
    fn objects_around(&self, names: &[String]) -> Result<Option<HashMap<String, InputFile>>> {
        let (Some(first), Some(last)) = (names.first(), names.last()) else { return Ok(None) };
        if storage::parse_s3(first).is_none() {
            return Ok(None);
        }
        let shared = first.char_indices().zip(last.chars()).find(|((_, a), b)| a != b);
        let (bucket, prefix) = self.bucket_of(&first[..shared.map_or(first.len(), |it| it.0.0)])?;
        let objects = bucket.list(prefix, false)?.objects.into_iter();
        Ok(Some(objects.map(|object| (object.name.clone(), object)).collect()))
    }
}

/// `folder` less the partitions that it ends in.
fn above_partitions(mut folder: &str) -> &str {
    loop {
        let (above, last) = folder.split_at(last_name_start(folder));
        if partition::field_of(last).is_none() || above.ends_with("://") {
            return folder;
        }
        folder = above;
    }
}

const NO_ZONE: &str = "is in a Delta partition whose time is ambiguous: the log gives it no zone, so \
                       it is read as UTC, though its writer may have meant local time";

fn lacks_zone(field: &crate::job::FolderField) -> bool {
    let is_instant =
        matches!(field.kind, Some(crate::job::ColumnKind::Timestamp { utc: true, .. }));
    is_instant && field.value.as_ref().is_some_and(|time| crate::types::lacks_zone(time.as_bytes()))
}
