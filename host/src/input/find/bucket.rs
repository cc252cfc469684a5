//! Finding objects on S3.

use super::names::{
    WILDCARDS, fixed_length, hidden_from, hidden_in, is_hidden_folder, last_name_start,
};
use super::tables::{self, DELTA_LOG, HUDI_FOLDER, SPARK_LOG};
use super::{Finder, overlap, unfinished};
use crate::format::read::format_by_name;
use crate::input::partition;
use crate::job::limits::S3_LISTINGS;
use crate::job::{InputFile, Result};
use crate::storage::{self, Bucket, Listing, OUTPUT_MARKER, SUCCESS_FILE};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::thread;

/// Objects, hidden ones too, and the names of hidden folders that were not listed.
#[derive(Default)]
struct Found {
    objects: Vec<InputFile>,
    hidden_folders: Vec<String>,
}

impl Finder<'_> {
    /// `braced` is the argument, if `url` is one of its alternatives.
    pub(super) fn objects(&mut self, url: &str, braced: Option<&str>) -> Result<()> {
        let (bucket, key) = storage::parse_s3(url).expect("it is such a URL");
        let output = self.places.output.and_then(storage::parse_s3);
        if output.is_some_and(|(its, folder)| its == bucket && Path::new(folder).starts_with(key)) {
            return Err(overlap(Path::new(url)));
        }
        let (root, name) = (format!("s3://{bucket}/"), format!("s3://{bucket}/{key}"));
        let folder = format!("{}/", name.trim_end_matches('/'));
        let pattern = braced.and_then(storage::parse_s3).map_or(key, |(_, pattern)| pattern);
        let in_pattern = root.len() + fixed_length(pattern);
        let own_from =
            if braced.is_some() { in_pattern } else { root.len() + last_name_start(key) };
        let may_be_table = !key.contains(WILDCARDS) && format_by_name(key).is_none();
        if self.add_partition(&folder, own_from, true)?
            || may_be_table && self.add_checkpointed_table(&folder, own_from)?
        {
            return Ok(());
        }
        if let Some(found) = self.list_partitions(&folder, own_from)? {
            return self.add_folder(found, &folder, own_from);
        }
        let objects = self.places.storage.list_s3(bucket, key)?;
        let is_folder = objects.first().is_none_or(|it| it.name.starts_with(&folder));
        let found = Found { objects, ..Found::default() };
        if is_folder {
            return self.add_folder(found, &folder, own_from);
        }
        // A pattern, or one object, which is its own pattern.
        let is_named = |object: &str| object == name;
        let own_from = if braced.is_none() && is_named(&found.objects[0].name) {
            name.len()
        } else {
            in_pattern
        };
        let hides = hidden_from(key);
        self.add_objects(found, own_from, |it| !is_named(it) && hides(&it[root.len()..]))
    }

    /// All that is below `folder`, whatever `--where` says of its folders.
    pub(super) fn prefix(&mut self, folder: &str, own_from: usize) -> Result<()> {
        let (bucket, key) = self.bucket_of(folder)?;
        let found = Found { objects: bucket.folder(key)?, ..Found::default() };
        self.add_folder(found, folder, own_from)
    }

    fn add_folder(&mut self, found: Found, folder: &str, own_from: usize) -> Result<()> {
        self.known.listed = Some(folder.into());
        let added = self.add_objects(found, own_from, |it| is_hidden_below(it, folder));
        self.known.listed = None;
        added
    }

    pub(super) fn bucket_of<'a>(&self, url: &'a str) -> Result<(Bucket, &'a str)> {
        let (bucket, key) = storage::parse_s3(url).expect("it is such a URL");
        Ok((self.places.storage.bucket(bucket)?, key))
    }

    /// Lists `folder` a level at a time, leaving out what `--where` rules out. That takes a request
    /// for each folder, so it gives `None` unless the filter names a partition's field.
    fn list_partitions(&mut self, folder: &str, own_from: usize) -> Result<Option<Found>> {
        let (bucket, key) = self.bucket_of(folder)?;
        let root = &folder[..folder.len() - key.len()];
        let depth = self.depth(&bucket, key);
        let (mut found, mut level) = (Found::default(), vec![key.to_owned()]);
        for _ in 0..depth {
            for listing in each(&std::mem::take(&mut level), |key| bucket.list(key, true))? {
                let Listing { objects, folders } = listing;
                found.objects.extend(objects.into_iter().filter(|it| !it.name.ends_with('/')));
                let is_table = folders.iter().any(|it| last_name(it) == DELTA_LOG);
                for key in folders {
                    let name = format!("{root}{key}");
                    if is_hidden_folder(last_name(&key)) {
                        found.hidden_folders.push(name);
                    } else if !is_table && !self.skips(&name, own_from) {
                        level.push(key);
                    }
                }
            }
        }
        if depth == 0 {
            return Ok(None);
        }
        found.objects.extend(each(&level, |key| bucket.folder(key))?.into_iter().flatten());
        found.objects.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(Some(found))
    }

    /// How many levels of partitions below `key` concern the filter, going by the first of each
    /// that it does not rule out. A failure is left for the full listing to report.
    fn depth(&self, bucket: &Bucket, key: &str) -> usize {
        let fields = |folder: &str| partition::fields_of(&folder[key.len()..]);
        let (mut next, mut level, mut depth) = (Some(key.to_owned()), 0, 0);
        while let Some(folder) = next.filter(|it| !self.filter.names_only(&fields(it))) {
            let mut folders = bucket.list(&folder, true).unwrap_or_default().folders;
            folders.retain(|it| !is_hidden_folder(last_name(it)));
            folders.retain(|it| partition::field_of(last_name(it)).is_some());
            level += 1;
            if folders.first().is_some_and(|it| self.filter.concerns(last_name(it))) {
                depth = level;
            }
            next = folders.into_iter().find(|it| !self.filter.excludes(&fields(it)));
        }
        depth
    }

    fn add_objects(
        &mut self,
        Found { objects, hidden_folders }: Found,
        own_from: usize,
        is_hidden: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let folders = |name| objects.iter().filter_map(move |it| it.name.strip_suffix(name));
        let whole: HashSet<_> = folders(SUCCESS_FILE).collect();
        if let Some(folder) = folders(OUTPUT_MARKER).find(|folder| !whole.contains(folder)) {
            return Err(unfinished(folder));
        }
        for marker in objects.iter().filter(|it| last_name(&it.name) == OUTPUT_MARKER) {
            if !is_hidden(&marker.name[..last_name_start(&marker.name)]) {
                self.add_output(marker);
            }
        }
        // A table counts if its log is below the argument, and nothing else hides it.
        let owners = |hidden| -> BTreeSet<String> {
            let names = objects.iter().map(|it| &it.name).chain(&hidden_folders);
            let owners =
                names.filter(|it| is_hidden(it)).filter_map(|it| tables::owner(it, hidden));
            owners.filter(|table| !is_hidden(table)).map(String::from).collect()
        };
        if let Some(table) = owners(HUDI_FOLDER).first() {
            self.input.refusal.get_or_insert(tables::hudi(table));
        }
        if let Some(table) = owners(SPARK_LOG).first() {
            self.input.refusal.get_or_insert(tables::spark_stream(table));
        }
        let mut delta_tables = Vec::new();
        for table in owners(DELTA_LOG) {
            if self.add_delta_table(&table, own_from)? {
                delta_tables.push(table);
            }
        }
        let in_table = |name: &str| delta_tables.iter().any(|table| name.starts_with(table));
        let mut shown =
            objects.into_iter().filter(|it| !is_hidden(&it.name) && !in_table(&it.name));
        shown.try_for_each(|object| self.add(object, own_from))
    }
}

fn is_hidden_below(name: &str, folder: &str) -> bool {
    hidden_in(name.get(folder.len()..).unwrap_or_default()).next().is_some()
}

fn last_name(key: &str) -> &str {
    key[last_name_start(key)..].trim_end_matches('/')
}

/// The answers to a request for each key, several of which are made at once.
pub(super) fn each<K: Sync, T: Send>(
    keys: &[K],
    request: impl Fn(&K) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    thread::scope(|scope| {
        let share = |keys: &[K]| keys.iter().map(&request).collect::<Result<Vec<_>>>();
        let shares = keys.chunks(keys.len().div_ceil(S3_LISTINGS).max(1));
        let threads: Vec<_> = shares.map(|keys| scope.spawn(move || share(keys))).collect();
        let mut answers = Vec::new();
        for thread in threads {
            answers.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(answers)
    })
}
