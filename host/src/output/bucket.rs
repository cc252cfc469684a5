//! An output on S3. Nothing can be renamed there, so `_SUCCESS` comes last and alone means whole.

use super::layout::{OutputLayout, marked_folders, written_in};
use super::{OUTPUT_MARKER, Part, SUCCESS_FILE, logged_tables};
use crate::job::{ErrorKind, Fault, InputFile, Location, Result, Spec, Written};
use crate::storage::Storage;
use std::collections::HashMap;

#[derive(Clone, Debug)]
pub struct Prefix {
    bucket: String,
    /// Empty, or ending in a slash.
    folder: String,
    /// The job resumes, and found a commit here when it began, which may be its own.
    may_be_ours: bool,
    job_id: String,
}

impl Prefix {
    pub fn check(bucket: &str, key: &str, spec: &Spec, storage: &Storage) -> Result<Prefix> {
        let folder = match key.trim_matches('/') {
            "" => String::new(),
            key => format!("{key}/"),
        };
        let mut prefix =
            Prefix { bucket: bucket.into(), folder, may_be_ours: false, job_id: String::new() };
        if spec.overwrite_partitions {
            let what = "--overwrite-partitions cannot replace a partition on S3 all at once";
            return Err(Fault::usage(what)
                .in_file(prefix.url())
                .help("write to a new prefix, or to a folder"));
        }
        if spec.overwrite {
            return Err(Fault::usage("--overwrite cannot replace an output on S3 all at once")
                .in_file(prefix.url())
                .help("write to a new prefix, or delete the old output first"));
        }
        let found = prefix.list(storage, ErrorKind::Usage)?;
        prefix.may_be_ours = spec.resume && found.contains_key(OUTPUT_MARKER);
        if !found.is_empty() && !prefix.may_be_ours {
            return Err(prefix.exists());
        }
        logged_tables::check_prefix(&storage.bucket(bucket)?, &prefix.folder)?;
        // An upload that is begun and dropped proves the right to write, and leaves nothing.
        drop(storage.create(&prefix.location(SUCCESS_FILE)).map_err(|mut fault| {
            fault.kind = ErrorKind::Usage;
            fault
        })?);
        Ok(prefix)
    }

    pub fn claim(&mut self, job_id: String, storage: &Storage) -> Result<()> {
        // Whoever may only write here cannot read the label.
        let label = || storage.bucket(&self.bucket).ok()?.label(&self.key(OUTPUT_MARKER));
        if self.may_be_ours && label().is_some_and(|label| label != job_id) {
            return Err(self.taken());
        }
        self.job_id = job_id;
        Ok(())
    }

    pub fn location(&self, name: &str) -> Location {
        Location::S3 { bucket: self.bucket.clone(), key: self.key(name) }
    }

    pub fn commit(
        &self,
        layouts: &[OutputLayout],
        parts: &[(String, &Part)],
        storage: &Storage,
    ) -> Result<()> {
        let mut found = self.list(storage, ErrorKind::Engine)?;
        let claimed = found.remove(OUTPUT_MARKER).is_some();
        let whole = found.remove(SUCCESS_FILE).is_some();
        for folder in marked_folders(layouts).filter(|_| claimed) {
            found.remove(&format!("{folder}{OUTPUT_MARKER}"));
            found.remove(&format!("{folder}{SUCCESS_FILE}"));
        }
        let mut pending = Vec::new();
        let mut spare = Vec::new();
        for (name, part) in parts {
            let upload = part.receipt.upload.as_ref();
            let upload = upload.ok_or_else(|| Fault::engine("a part was not uploaded to S3"))?;
            match found.remove(name) {
                None => pending.push((self.key(name), upload)),
                Some(file) if part.is_in(&file, storage)? => spare.push((&part.at, upload)),
                Some(_) => return Err(self.exists()),
            }
        }
        // Only a commit of these very parts, cut short, may have been here before.
        if !found.is_empty() || (claimed && !self.may_be_ours) || (whole && !pending.is_empty()) {
            return Err(self.exists());
        }
        let bucket = storage.bucket(&self.bucket)?;
        // Another job may have found the prefix empty too. Only one can make the marker.
        let marker = |folder| Written::marker(written_in(folder, layouts));
        if !claimed && !bucket.put_if_absent(&self.key(OUTPUT_MARKER), marker(""), &self.job_id)? {
            return Err(self.taken());
        }
        storage.abort(spare);
        let put =
            |folder: &str, name, bytes| bucket.put(&self.key(&format!("{folder}{name}")), bytes);
        let folders: Vec<_> = marked_folders(layouts).collect();
        let mut inner = folders.iter().filter(|folder| !folder.is_empty());
        inner.try_for_each(|folder| put(folder, OUTPUT_MARKER, marker(folder)))?;
        bucket.complete(&pending)?;
        folders.iter().try_for_each(|folder| put(folder, SUCCESS_FILE, Vec::new()))
    }

    /// The objects here, by name. A refusal is a fault of the kind `refused`: this is no input.
    fn list(&self, storage: &Storage, refused: ErrorKind) -> Result<HashMap<String, InputFile>> {
        let files = storage.bucket(&self.bucket)?.folder(&self.folder).map_err(|mut fault| {
            if fault.kind == ErrorKind::Input {
                fault.kind = refused;
            }
            fault
        })?;
        let url = self.url();
        let name = |file: &InputFile| file.name.strip_prefix(&url).unwrap_or_default().into();
        Ok(files.into_iter().map(|file| (name(&file), file)).collect())
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.folder)
    }

    fn url(&self) -> String {
        format!("s3://{}/{}", self.bucket, self.folder)
    }

    fn taken(&self) -> Fault {
        let mut fault = self.exists();
        fault.what += ", and another job wrote it";
        fault
    }

    fn exists(&self) -> Fault {
        Fault::usage("the output already exists")
            .in_file(self.url())
            .help("write to a new prefix, or delete the objects under this one")
    }
}
