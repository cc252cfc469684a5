//! Finding files on this machine.

use super::names::{
    WILDCARDS, fixed_length, hidden_from, is_hidden_file, is_hidden_folder, last_name_start,
};
use super::tables::{self, DELTA_LOG, HUDI_FOLDER, SPARK_LOG};
use super::{Finder, overlap, unfinished, unmatched, unreadable, unusable};
use crate::job::{InputFile, Location, Result};
use crate::storage::{self, OUTPUT_MARKER, SUCCESS_FILE};
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, DirEntry, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

impl Finder<'_> {
    /// A name is a pattern only if no such file exists. One with braces is left to the caller,
    /// unless it `is_simple`.
    pub(super) fn path_or_pattern(&mut self, argument: &str, is_simple: bool) -> Result<()> {
        match fs::metadata(argument) {
            Ok(metadata) => {
                // A folder that is named gives its field; the folders of a named file do not.
                let own_from = match metadata.is_dir() {
                    true => last_name_start(argument),
                    false => argument.len(),
                };
                self.path(Path::new(argument), &metadata, own_from)
            }
            Err(_) if !is_simple => Ok(()),
            Err(_) if argument.contains(WILDCARDS) => {
                self.pattern(argument, fixed_length(argument))?;
                if self.has_matched { Ok(()) } else { Err(unmatched(argument)) }
            }
            Err(error) => Err(unreadable(Path::new(argument), &error)),
        }
    }

    /// `fixed` is the length of the folders that are above the argument.
    pub(super) fn pattern(&mut self, pattern: &str, fixed: usize) -> Result<()> {
        let matches = glob::glob(pattern).map_err(|error| {
            unmatched(pattern).help(format!("the pattern is malformed: {}", error.msg))
        })?;
        if self.add_partition(&format!("{}/", pattern.trim_end_matches('/')), fixed, true)? {
            return Ok(());
        }
        let (hides, mut matched) = (hidden_from(pattern), HashSet::new());
        // A match may spell those folders another way, such as without `./`.
        let is_name = |name: &&str| !matches!(*name, "" | ".");
        let above = pattern[..fixed].split('/').filter(is_name).count();
        for path in matches {
            let path = path.map_err(|error| unreadable(error.path(), error.error()))?;
            // `**` matches a folder and also what is in it.
            if path.ancestors().any(|folder| matched.contains(folder)) {
                continue;
            }
            let (name, metadata) = (path.to_string_lossy(), fs::metadata(&path));
            let slash = if metadata.as_ref().is_ok_and(Metadata::is_dir) { "/" } else { "" };
            if !hides(&format!("{name}{slash}")) {
                let first_own = name.split('/').filter(is_name).nth(above);
                let own_from =
                    first_own.map_or(name.len(), |it| it.as_ptr().addr() - name.as_ptr().addr());
                self.path(&path, &metadata.map_err(|error| unreadable(&path, &error))?, own_from)?;
                matched.insert(path);
            }
        }
        Ok(())
    }

    fn path(&mut self, path: &Path, metadata: &Metadata, own_from: usize) -> Result<()> {
        if metadata.is_dir() {
            return self.folder(path, own_from);
        }
        // These name another file in each process, or have a size that says nothing.
        let special =
            ["/dev/stdin", "/dev/fd", "/proc", "/sys"].iter().any(|at| path.starts_with(at));
        if metadata.is_file() && !special {
            return self.add(file(&self.places.here, path.into(), metadata)?, own_from);
        }
        let stream = File::open(path).map_err(|error| unreadable(path, &error))?;
        self.stream(&path.to_string_lossy(), stream)
    }

    pub(super) fn folder(&mut self, folder: &Path, own_from: usize) -> Result<()> {
        let name = format!("{}/", folder.to_string_lossy().trim_end_matches('/'));
        if self.add_partition(&name, own_from, false)? || self.skips(&name, own_from) {
            return Ok(());
        }
        self.walk(folder, own_from, &mut Vec::new())
    }

    /// `above` holds the real paths of the folders that led here.
    fn walk(&mut self, folder: &Path, own_from: usize, above: &mut Vec<PathBuf>) -> Result<()> {
        let real = resolve(&self.places.here.join(folder));
        if above.contains(&real) {
            return Err(unusable(folder, "it links to a folder that holds it"));
        }
        if !self.may_enter(folder, &real)? {
            return Ok(());
        }
        let entries = entries(folder)?;
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let name = folder.join("").to_string_lossy().into_owned();
        if has(OUTPUT_MARKER) && !has(SUCCESS_FILE) {
            return Err(unfinished(&name));
        }
        if let Some(Ok(marker)) =
            has(OUTPUT_MARKER).then(|| self.look_up(folder.join(OUTPUT_MARKER)))
        {
            self.add_output(&marker);
        }
        if has(DELTA_LOG) && self.add_delta_table(&name, own_from)? {
            return Ok(());
        }
        if has(HUDI_FOLDER) {
            self.input.refusal.get_or_insert(tables::hudi(&name));
        }
        if has(SPARK_LOG) {
            self.input.refusal.get_or_insert(tables::spark_stream(&name));
        }
        above.push(real);
        for (name, is_folder) in entries {
            let (path, name) = (folder.join(&name), name.to_string_lossy());
            if self.has_sample() {
                break;
            } else if is_folder {
                if !is_hidden_folder(&name) && !self.skips(&path.to_string_lossy(), own_from) {
                    self.walk(&path, own_from, above)?;
                }
            } else if !is_hidden_file(&name) {
                self.add(self.look_up(path)?, own_from)?;
            }
        }
        above.pop();
        Ok(())
    }

    /// The job's own work folder is never input.
    fn may_enter(&self, folder: &Path, real: &Path) -> Result<bool> {
        match &self.places.output_folder {
            Some(output) if output.starts_with(real) => Err(overlap(folder)),
            _ => Ok(real != self.copies.folder),
        }
    }

    pub(super) fn look_up(&self, path: PathBuf) -> Result<InputFile> {
        let metadata = fs::metadata(&path).map_err(|error| unreadable(&path, &error))?;
        file(&self.places.here, path, &metadata)
    }
}

pub(super) fn file(here: &Path, path: PathBuf, metadata: &Metadata) -> Result<InputFile> {
    static USER: LazyLock<u32> = LazyLock::new(|| rustix::process::geteuid().as_raw());
    if !metadata.is_file() {
        let fault = unusable(&path, "it is not a regular file");
        return Err(fault.help("a pipe is read only if it is named outright"));
    }
    // Opening each of many small files twice would be a good part of the job.
    if metadata.uid() != *USER || metadata.mode() & 0o400 == 0 {
        File::open(&path).map_err(|error| unreadable(&path, &error))?;
    }
    let absolute = here.join(&path);
    let Some(name) = path.to_str().filter(|_| absolute.to_str().is_some()) else {
        return Err(unusable(&path, "its path is not UTF-8").help("rename it"));
    };
    let version = storage::version_of(metadata);
    Ok(InputFile::new(name.into(), Location::Disk(absolute), metadata.len(), version))
}

/// The names in a folder, in order, and whether each is a folder or a link to one.
pub(super) fn entries(folder: &Path) -> Result<Vec<(OsString, bool)>> {
    let entry = |entry: io::Result<DirEntry>| {
        let entry = entry?;
        let kind = entry.file_type()?;
        Ok((entry.file_name(), kind.is_dir() || (kind.is_symlink() && entry.path().is_dir())))
    };
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(entry).collect());
    let mut entries: Vec<_> = entries.map_err(|error| unreadable(folder, &error))?;
    entries.sort_unstable();
    Ok(entries)
}

/// An absolute `path`, with the links resolved in as much of it as exists.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let real = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().find_map(real).unwrap_or_else(|| path.into())
}
