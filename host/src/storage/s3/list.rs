//! Finding objects: by key, under a folder, or by a pattern.

use super::{Bucket, errors::unreadable, keys};
use crate::job::limits::S3_OBJECTS;
use crate::job::{ErrorKind, Fault, FileVersion, InputFile, Location, Result};
use crate::storage::{OUTPUT_MARKER, SUCCESS_FILE};
use glob::{MatchOptions, Pattern};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::{Error, ObjectMeta, ObjectStoreExt};
use std::collections::HashSet;

const WILDCARDS: [char; 3] = ['*', '?', '['];

impl Bucket {
    /// The object `key`, or else those under the folder `key`, or else those that `key` matches as
    /// a pattern. They are in name order.
    pub fn find(&self, key: &str) -> Result<Vec<InputFile>> {
        let is_refusal = |fault: &Fault| fault.kind == ErrorKind::Input;
        // An empty object may only mark a folder, and a policy may allow only what is below `key`.
        let object = match self.object(key) {
            Ok(Some(object)) if object.size > 0 => return Ok(vec![object]),
            Err(fault) if !is_refusal(&fault) => return Err(fault),
            object => object,
        };
        match (self.folder(key), object) {
            (Ok(below), _) if !below.is_empty() => Ok(below),
            (Err(fault), Ok(Some(object))) if is_refusal(&fault) => Ok(vec![object]),
            (Ok(_), Ok(Some(object))) => Ok(vec![object]),
            (Ok(_), _) if key.contains(WILDCARDS) => self.matches(key),
            (Err(fault), _) | (_, Err(fault)) => Err(fault),
            (Ok(none), Ok(None)) => Ok(none),
        }
    }

    /// The object with exactly this key, if there is one.
    pub fn object(&self, key: &str) -> Result<Option<InputFile>> {
        if key.is_empty() || key.ends_with('/') {
            return Ok(None);
        }
        match self.runtime.block_on(self.store.head(&self.path(key)?)) {
            Ok(object) => Ok(Some(self.file(object))),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(unreadable(&self.url(key), &error)),
        }
    }

    /// Every object under the folder `key`, in name order.
    pub fn folder(&self, key: &str) -> Result<Vec<InputFile>> {
        let slash = if key.is_empty() || key.ends_with('/') { "" } else { "/" };
        self.starting_with(&format!("{key}{slash}"))
    }

    /// The objects that `pattern` matches, and those under the folders that it matches. The two
    /// markers of an output come with its parts, so that the caller can tell whether it is whole.
    fn matches(&self, pattern: &str) -> Result<Vec<InputFile>> {
        let glob = Pattern::new(pattern.trim_end_matches('/')).map_err(|error| {
            Fault::input("no such object, and no object matches it as a pattern")
                .in_file(self.url(pattern))
                .help(format!("the pattern is malformed: {}", error.msg))
        })?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let root = self.url("").len();
        let mut objects =
            self.starting_with(pattern.split(WILDCARDS).next().unwrap_or_default())?;
        objects.retain(|object| {
            let key = &object.name[root..];
            let is_marker = [OUTPUT_MARKER, SUCCESS_FILE].iter().any(|name| key.ends_with(name));
            let itself = (!is_marker && !pattern.ends_with('/')).then_some(key);
            folders(key).chain(itself).any(|path| glob.matches_with(path, options))
        });
        Ok(objects)
    }

    fn starting_with(&self, prefix: &str) -> Result<Vec<InputFile>> {
        let mut objects = self.list(prefix, false)?.objects;
        // Consoles and Hadoop mark a folder with an empty object.
        let folders: HashSet<_> = objects.iter().flat_map(|it| folders(&it.name)).collect();
        let is_marker = |it: &InputFile| {
            it.size == 0 && (it.name.ends_with('/') || folders.contains(it.name.as_str()))
        };
        let mut markers = objects.iter().map(is_marker).collect::<Vec<_>>().into_iter();
        objects.retain(|_| markers.next() == Some(false));
        Ok(objects)
    }

    /// Whether there is anything under the folder `prefix` but its own marker. It takes one request.
    pub fn holds_any(&self, prefix: &str) -> Result<bool> {
        let options = PaginatedListOptions { max_keys: Some(2), ..PaginatedListOptions::default() };
        let page = self.store.list_paginated(Some(prefix).filter(|it| !it.is_empty()), options);
        let page = self.runtime.block_on(page).map_err(|it| unreadable(&self.url(prefix), &it))?;
        Ok(page.page_token.is_some_and(|token| !token.is_empty())
            || page.result.objects.iter().any(|it| keys::from_path(&it.location) != prefix))
    }

    /// What starts with `prefix`, in name order. If it is `shallow`, that ends at the next slash.
    pub fn list(&self, prefix: &str, shallow: bool) -> Result<Listing> {
        self.list_after(prefix, shallow, None)
    }

    /// The same, from the first key that sorts after `offset`.
    pub fn list_after(
        &self,
        prefix: &str,
        shallow: bool,
        offset: Option<String>,
    ) -> Result<Listing> {
        let mut listing = Listing::default();
        let delimiter = shallow.then_some("/".into());
        let mut options =
            PaginatedListOptions { delimiter, offset, ..PaginatedListOptions::default() };
        loop {
            let page = self
                .store
                .list_paginated(Some(prefix).filter(|it| !it.is_empty()), options.clone());
            let page = (self.runtime.block_on(page))
                .map_err(|error| unreadable(&self.url(prefix), &error))?;
            listing.objects.extend(page.result.objects.into_iter().map(|it| self.file(it)));
            listing.folders.extend(page.result.common_prefixes.iter().map(keys::from_path));
            if listing.objects.len() + listing.folders.len() > S3_OBJECTS {
                let what = format!("more than {S3_OBJECTS} objects under one prefix");
                return Err(Fault::input(what).in_file(self.url(prefix)));
            }
            options.page_token = page.page_token.filter(|token| !token.is_empty());
            if options.page_token.is_none() {
                listing.objects.sort_unstable_by(|a, b| a.name.cmp(&b.name));
                listing.folders.sort_unstable();
                return Ok(listing);
            }
        }
    }

    fn file(&self, object: ObjectMeta) -> InputFile {
        let key = keys::from_path(&object.location);
        let (name, version) = (self.url(&key), FileVersion::ETag(object.e_tag.unwrap_or_default()));
        let location = Location::S3 { bucket: self.name.to_string(), key };
        InputFile::new(name, location, object.size, version)
    }
}

#[derive(Default)]
pub struct Listing {
    pub objects: Vec<InputFile>,
    /// The keys of the folders, each with its final slash. Only a shallow listing has any.
    pub folders: Vec<String>,
}

/// The folders that `key` lies in, each without its final slash.
fn folders(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('/').map(|(slash, _)| &key[..slash])
}
