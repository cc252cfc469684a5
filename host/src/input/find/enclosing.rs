//! The table that a file or a folder lies in, however its path is spelled.

use super::names::{WILDCARDS, is_hidden_folder, last_name_start};
use super::tables::{self, DELTA_LOG, HUDI_FOLDER, SPARK_LOG};
use super::{Finder, disk};
use crate::format::read::format_by_name;
use crate::input::partition;
use crate::job::{ErrorKind, Fault, FolderField, InputFile, InputFormat, Result};
use crate::storage::parse_s3;
use std::collections::HashMap;
use std::path::Path;

/// A place in a Delta table.
pub struct Enclosing {
    /// With its final slash.
    pub table: String,
    /// The path from there.
    pub below: String,
    /// The fields of the input's own folders above the table.
    pub outer: Vec<FolderField>,
}

/// What a folder is the top of.
#[derive(Clone)]
enum Top {
    Nothing,
    Delta,
    /// A table that cannot be read.
    Refused(Fault),
    /// The server would not say.
    Unknown(Fault),
}

/// Folders are named with their final slash.
#[derive(Default)]
pub struct Known {
    tops: HashMap<String, Top>,
    /// Whether each is an Iceberg table.
    iceberg: HashMap<String, bool>,
    /// The last folder on a disk that was asked about, and its real path.
    last: Option<(String, String)>,
    /// A prefix on S3 that was listed, and so has shown every log below it.
    pub listed: Option<String>,
}

const UNLISTED: &str = "may be in a Delta table, but the log may not be looked for, so old and \
                        deleted rows may count";

impl Finder<'_> {
    /// If `folder` is a partition of a Delta table, adds the table's files in it and says so. With
    /// `is_pattern`, the partition's values may have wildcards.
    pub(super) fn add_partition(
        &mut self,
        folder: &str,
        own_from: usize,
        is_pattern: bool,
    ) -> Result<bool> {
        let real = self.real_folder(folder);
        let (table, below) = real.split_at(above_partitions(&real).len());
        let is_expanded = !is_pattern || !(table.contains(WILDCARDS) || folder.contains('{'));
        if below.is_empty() || !is_expanded || !matches!(self.top(table)?, Top::Delta) {
            return Ok(false);
        }
        let at = self.enclosing(folder, table, below, own_from);
        self.add_delta_partition(&at, is_pattern)
    }

    /// If `file` is in a Delta table, leaves it to the log and says so. Notes any other table's refusal.
    pub(super) fn add_by_log(&mut self, file: &InputFile, own_from: usize) -> Result<bool> {
        let (name, is_outright) = (&file.name, own_from >= file.name.len());
        let is_parquet = format_by_name(name) == Some(InputFormat::Parquet);
        // Only Parquet is worth requests, or is surely the table's own if it is named outright.
        if !is_parquet && (is_outright || parse_s3(name).is_some()) {
            return Ok(false);
        }
        let (folder, last) = name.split_at(last_name_start(name));
        let real = match is_parquet && parse_s3(name).is_none() && Path::new(name).is_symlink() {
            true => self.real_path(name),
            false => self.real_folder(folder) + last,
        };
        let own = &real[..last_name_start(&real)];
        let nearest = above_partitions(own);
        // On a disk it costs little to ask of every folder, even one that is named as a partition.
        for table in folders_up_from(if parse_s3(name).is_some() { nearest } else { own }) {
            let below = &real[table.len()..];
            if below.starts_with("data/") && self.is_iceberg(table)? {
                let table = self.spelled(folder, table);
                self.input.refusal.get_or_insert(tables::refusal("an Iceberg", &table));
            }
            match self.top(table)? {
                Top::Delta if is_parquet => {
                    let at = self.enclosing(folder, table, below, own_from);
                    return self.add_delta_file(&at, file, is_outright);
                }
                Top::Refused(mut fault) if self.input.refusal.is_none() => {
                    fault.file = Some(self.spelled(folder, table).trim_end_matches('/').into());
                    self.input.refusal = Some(fault);
                }
                Top::Unknown(fault) if table == nearest => self.doubt(name, own != table, fault)?,
                _ => {}
            }
        }
        Ok(false)
    }

    /// Whoever may read a file need not be allowed to list what is around it.
    fn doubt(&mut self, file: &str, is_in_partition: bool, fault: Fault) -> Result<()> {
        if is_in_partition && self.input.options.format != Some(InputFormat::Parquet) {
            return Err(fault.help(
                "a Delta log there would say which files count; if the partition is of no Delta \
                 table, pass --format parquet",
            ));
        }
        if !self.input.doubts.contains(UNLISTED) {
            self.input.warn(file, UNLISTED);
        }
        Ok(())
    }

    fn enclosing(&self, folder: &str, table: &str, below: &str, own_from: usize) -> Enclosing {
        let table = self.spelled(folder, table);
        let own = table.get(own_from..).filter(|_| folder.starts_with(&table));
        let outer = partition::fields_of(own.unwrap_or_default());
        Enclosing { table, below: below.into(), outer }
    }

    /// The `real` folder as the start of `folder` spells it, if it does.
    fn spelled(&self, folder: &str, real: &str) -> String {
        let ends = folder.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        let is_same = |start: &&str| Path::new(&self.real_path(start)) == Path::new(real);
        ends.map(|end| &folder[..end]).find(is_same).unwrap_or(real).into()
    }

    fn real_path(&self, name: &str) -> String {
        match parse_s3(name) {
            Some(_) => name.into(),
            None => {
                let real = disk::resolve(&self.places.here.join(name));
                // That may end in a slash, even for a file.
                real.components().as_path().to_string_lossy().into()
            }
        }
    }

    fn real_folder(&mut self, folder: &str) -> String {
        if let Some((_, real)) = self.known.last.as_ref().filter(|(last, _)| last == folder) {
            return real.clone();
        }
        let real = format!("{}/", self.real_path(folder).trim_end_matches('/'));
        self.known.last.insert((folder.into(), real)).1.clone()
    }

    fn top(&mut self, folder: &str) -> Result<Top> {
        if self.known.listed.as_ref().is_some_and(|listed| folder.starts_with(listed)) {
            return Ok(Top::Nothing);
        }
        if !self.known.tops.contains_key(folder) {
            let top =
                match self.look_for_logs(folder) {
                    Err(fault) if fault.kind == ErrorKind::Input => {
                        if self.shows_delta_log(folder) { Top::Delta } else { Top::Unknown(fault) }
                    }
                    top => top?,
                };
            self.known.tops.insert(folder.into(), top);
        }
        Ok(self.known.tops[folder].clone())
    }

    fn look_for_logs(&self, folder: &str) -> Result<Top> {
        let has = |log: &str| -> Result<bool> {
            let path = format!("{folder}{log}");
            if parse_s3(folder).is_none() {
                return Ok(Path::new(&path).is_dir());
            }
            // Without the final slash, the answer is the folder's name and not all that it holds.
            let (bucket, key) = self.bucket_of(&path)?;
            Ok(bucket.list(key, true)?.folders.contains(&format!("{key}/")))
        };
        Ok(match () {
            () if has(DELTA_LOG)? => Top::Delta,
            () if has(HUDI_FOLDER)? => Top::Refused(tables::hudi(folder)),
            () if has(SPARK_LOG)? => Top::Refused(tables::spark_stream(folder)),
            () => Top::Nothing,
        })
    }

    fn is_iceberg(&mut self, table: &str) -> Result<bool> {
        let folder = format!("{table}metadata/");
        let known = self.known.iceberg.get(table).copied();
        let names = match parse_s3(table) {
            _ if known.is_some() => return Ok(known == Some(true)),
            Some((bucket, key)) => {
                match self.places.storage.bucket(bucket)?.list(&format!("{key}metadata/"), true) {
                    Err(fault) if fault.kind == ErrorKind::Input => Vec::new(),
                    listing => listing?.objects.into_iter().map(|it| it.name).collect(),
                }
            }
            None => {
                let entries = disk::entries(Path::new(&folder)).unwrap_or_default().into_iter();
                entries.map(|(name, _)| format!("{folder}{}", name.display())).collect()
            }
        };
        let is_iceberg = names.iter().any(|name| tables::iceberg(name).is_some());
        self.known.iceberg.insert(table.into(), is_iceberg);
        Ok(is_iceberg)
    }
}

/// `folder` and those above it. No table has its files in a hidden folder, so one ends the search.
fn folders_up_from(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        let (above, last) = folder.split_at(last_name_start(folder));
        let is_last = above.is_empty() || above.ends_with("://") || is_hidden_folder(last);
        (!is_last).then_some(above)
    })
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
