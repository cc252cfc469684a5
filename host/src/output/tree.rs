//! The files of an output on disk: laying them out, and knowing them again.

use super::Part;
use super::format::is_part_name;
use super::layout::{OutputLayout, marked_folders, written_in};
use crate::job::limits::FILES_SYNCED_AT_ONCE;
use crate::job::{Fault, Location, Written};
use crate::storage::{OUTPUT_MARKER, SUCCESS_FILE};
use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, thread};
use walkdir::{DirEntry, WalkDir};

/// Makes `folder` hold `parts`, by their paths, and nothing else.
pub fn fill(folder: &Path, layouts: &[OutputLayout], parts: &[(String, &Part)]) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let remove = if entry.file_type()?.is_dir() { fs::remove_dir_all } else { fs::remove_file };
        remove(entry.path())?;
    }
    let paths = parts.iter().map(|(path, _)| path.as_str()).chain(marked_folders(layouts));
    let folders = paths.flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
    // Each is made once, so a file system that ignores case fails rather than merge two.
    for name in folders.collect::<BTreeSet<_>>() {
        fs::create_dir(folder.join(name))?;
    }
    for (path, part) in parts {
        let damaged = || Fault::engine("a finished part is damaged").in_file(part.file().name);
        let Location::Disk(from) = &part.at else { return Err(damaged().into()) };
        let to = folder.join(path);
        // A link cannot cross file systems, and some have none.
        fs::hard_link(from, &to)
            .or_else(|_| io::copy(&mut File::open(from)?, &mut File::create_new(&to)?).map(drop))?;
        if to.metadata()?.len() != part.receipt.size {
            return Err(damaged().into());
        }
    }
    for inner in marked_folders(layouts) {
        fs::write(
            folder.join(inner).join(OUTPUT_MARKER),
            Written::marker(written_in(inner, layouts)),
        )?;
    }
    mark_whole(folder, layouts)
}

/// Waits until all that is in `folder` is on the disk.
pub fn sync(folder: &Path) -> io::Result<()> {
    let entries = WalkDir::new(folder).into_iter().collect::<Result<Vec<_>, _>>()?;
    let sync = |share: &[DirEntry]| {
        share.iter().try_for_each(|entry| match File::open(entry.path())?.sync_all() {
            // Some file systems cannot sync a folder.
            Err(_) if entry.file_type().is_dir() => Ok(()),
            synced => synced,
        })
    };
    thread::scope(|scope| {
        let shares = entries.chunks(entries.len().div_ceil(FILES_SYNCED_AT_ONCE));
        let start = |share| thread::Builder::new().spawn_scoped(scope, move || sync(share));
        let threads = shares.map(start).collect::<io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
    })
}

/// Puts `_SUCCESS` in each output's folder, and then in the job's.
pub fn mark_whole(folder: &Path, layouts: &[OutputLayout]) -> io::Result<()> {
    marked_folders(layouts)
        .try_for_each(|inner| fs::write(folder.join(inner).join(SUCCESS_FILE), ""))
}

/// The first thing in `folder` that no job could have written, by its path from there.
pub fn first_foreign(folder: &Path) -> io::Result<Option<PathBuf>> {
    let is_ours = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        match entry.file_type().is_dir() {
            true => {
                name.contains('=')
                    || entry.depth() == 1 && entry.path().join(OUTPUT_MARKER).exists()
            }
            false => is_part_name(&name) || name == SUCCESS_FILE || name == OUTPUT_MARKER,
        }
    };
    let mut entries = WalkDir::new(folder).min_depth(1).into_iter();
    let foreign = entries.find(|entry| !entry.as_ref().is_ok_and(is_ours)).transpose()?;
    Ok(foreign.map(|entry| entry.path().strip_prefix(folder).unwrap_or(entry.path()).into()))
}

/// The parts in `folder`, at any depth.
pub fn parts_in(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| is_part_name(&entry.file_name().to_string_lossy()))
}

/// Puts the folder `new` at `path`, which exists, and gives where the old one went: to `new`, or to `spare`.
pub fn swap(new: &Path, path: &Path, spare: &Path) -> io::Result<PathBuf> {
    match rustix::fs::renameat_with(CWD, new, CWD, path, RenameFlags::EXCHANGE) {
        Ok(()) => Ok(new.into()),
        // NFS cannot exchange. There the folder is absent for a moment, but never mixed.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            let _ = fs::remove_dir_all(spare);
            fs::rename(path, spare)?;
            fs::rename(new, path).inspect_err(|_| {
                let _ = fs::rename(spare, path);
            })?;
            Ok(spare.into())
        }
        Err(error) => Err(error.into()),
    }
}

/// A failure is only logged: the output itself is whole.
pub fn remove_old(old: &Path) {
    if let Err(error) = fs::remove_dir_all(old) {
        tracing::warn!("cannot remove the old output, now {}: {error}", old.display());
    }
}
