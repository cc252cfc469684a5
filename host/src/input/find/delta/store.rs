//! The files of a Delta table by their names, on a disk or on S3 alike.

use crate::input::find::bucket::each;
use crate::input::find::{disk, unreadable};
use crate::job::limits::S3_LISTINGS;
use crate::job::{During, Files, InputFile, Result};
use crate::storage::{Storage, parse_s3};
use std::collections::HashMap;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Store<'a> {
    pub storage: &'a Arc<Storage>,
    /// What a relative name starts from.
    pub here: &'a Path,
}

impl Store<'_> {
    pub fn file(self, name: &str) -> Result<Option<InputFile>> {
        if let Some((bucket, key)) = parse_s3(name) {
            return self.storage.bucket(bucket)?.object(key);
        }
        match std::fs::metadata(name) {
            Ok(metadata) => disk::file(self.here, name.into(), &metadata).map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(Path::new(name), &error)),
        }
    }

    /// One for each of the ascending `names`. On S3, a listing finds many in one request.
    pub fn files(self, names: &[String]) -> Result<Vec<Option<InputFile>>> {
        let (Some(first), Some(last)) = (names.first(), names.last()) else { return Ok(vec![]) };
        let shared = first.char_indices().zip(last.chars()).find(|((_, a), b)| a != b);
        match parse_s3(&first[..shared.map_or(first.len(), |it| it.0.0)]) {
            None => names.iter().map(|name| self.file(name)).collect(),
            Some(_) if names.len() <= S3_LISTINGS => each(names, |name| self.file(name)),
            Some((bucket, prefix)) => {
                let objects = self.storage.bucket(bucket)?.list(prefix, false)?.objects.into_iter();
                let mut objects: HashMap<_, _> = objects.map(|it| (it.name.clone(), it)).collect();
                Ok(names.iter().map(|name| objects.remove(name)).collect())
            }
        }
    }

    /// The files in `folder` whose names start with a digit and sort after `after`.
    pub fn numbered(self, folder: &str, after: &str) -> Result<Vec<InputFile>> {
        if let Some((bucket, key)) = parse_s3(folder) {
            let after = (!after.is_empty()).then(|| format!("{key}{after}"));
            return Ok(self.storage.bucket(bucket)?.list_after(key, true, after)?.objects);
        }
        let entries = disk::entries(Path::new(folder))?.into_iter().filter(|it| !it.1);
        let names = entries.filter_map(|(name, _)| name.into_string().ok());
        let names = names.filter(|it| it.as_bytes()[0].is_ascii_digit() && it.as_str() > after);
        names.filter_map(|name| self.file(&format!("{folder}{name}")).transpose()).collect()
    }

    pub fn read(self, file: &InputFile, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.storage.read(file, range)?.read_to_end(&mut bytes);
        read.during(|| format!("read {}", file.name)).map(|_| bytes)
    }
}
