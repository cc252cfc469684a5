//! One task's result in an entry: a description, a copy of each file that it stored, and its pairs.

use crate::job::limits::WRITE_BLOCK_BYTES;
use crate::job::{FileLocations, Location, Receipt, TaskId, TaskResult};
use crate::output::{OutputLayout, path_for};
use crate::scheduler::FirstWin;
use crate::storage::Storage;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use twox_hash::XxHash3_64;

const PAIRS: &str = "pairs";

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub first_win: FirstWin,
    /// The entry has each of its `files`, by their index.
    pub done: TaskResult,
    pub log: String,
    /// For a map whose pairs are shuffled: the checksum of their file, and the hashes of its sections.
    pub pairs: Option<(u64, ByteBuf)>,
}

/// The pairs of an entry that was found. They are not looked at unless a reduce has to run.
pub struct CachedPairs {
    path: PathBuf,
    checksum: u64,
}

impl Entry {
    /// Puts the files of the attempt that has just won into the entry's `folder`.
    pub fn fill(
        mut self,
        folder: &Path,
        stored: &FileLocations,
        pairs: &Path,
    ) -> io::Result<Entry> {
        for (index, receipt) in self.done.files.iter_mut().enumerate() {
            receipt.upload = None;
            let Location::Disk(path) = stored.on_disk(&receipt.file()) else {
                unreachable!("it is on disk")
            };
            // Never a link: the file may become part of an output, which its user may edit.
            fs::copy(path, folder.join(index.to_string()))?;
        }
        if let Some((sum, _)) = &mut self.pairs {
            link(pairs, &folder.join(PAIRS))?;
            *sum = checksum(&folder.join(PAIRS))?;
        }
        Ok(self)
    }

    pub fn pairs_in(&self, folder: &Path) -> Option<CachedPairs> {
        self.pairs.as_ref().map(|&(checksum, _)| CachedPairs { path: folder.join(PAIRS), checksum })
    }

    /// Stores the entry's files as if `task` had just written them. `None` if one is damaged.
    pub fn restore(
        mut self,
        folder: &Path,
        task: TaskId,
        (to, layouts): (&FileLocations, &[OutputLayout]),
        storage: &Storage,
    ) -> Option<Entry> {
        let kept = std::mem::take(&mut self.done.files);
        for (index, then) in kept.iter().enumerate() {
            let path = then.path.as_ref().map(|path| path_for(layouts, path, task));
            let at = to.of_receipt(&Receipt { path: path.clone(), ..Receipt::default() });
            let now = copy(&folder.join(index.to_string()), &at, storage).ok();
            let is_whole = now
                .as_ref()
                .is_some_and(|now| (now.size, now.checksum) == (then.size, then.checksum));
            self.done.files.extend(now.map(|now| Receipt { path, ..now }));
            if !is_whole {
                let files =
                    Vec::from_iter(self.done.files.iter().map(|it| (to.of_receipt(it), it)));
                storage
                    .abort(files.iter().filter_map(|(at, file)| Some((at, file.upload.as_ref()?))));
                return None;
            }
        }
        let faults = self.done.bad_records.iter_mut().chain(&mut self.done.bad_files);
        faults.for_each(|fault| fault.task = fault.task.and(Some(task)));
        Some(self)
    }
}

impl CachedPairs {
    /// Makes them the map output at `path`, and says whether they are whole.
    pub fn restore(&self, path: &Path) -> bool {
        link(&self.path, path).and_then(|()| checksum(path)).is_ok_and(|sum| sum == self.checksum)
    }
}

fn copy(from: &Path, to: &Location, storage: &Storage) -> io::Result<Receipt> {
    let (mut from, to) = (File::open(from)?, storage.create(to)?);
    let mut to = BufWriter::with_capacity(WRITE_BLOCK_BYTES, to);
    io::copy(&mut from, &mut to)?;
    Ok(to.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?)
}

/// No one writes to a map output once it is whole. Some file systems have no links.
fn link(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}

fn checksum(path: &Path) -> io::Result<u64> {
    let (mut from, mut hash) =
        (BufReader::with_capacity(128 << 10, File::open(path)?), XxHash3_64::new());
    while let bytes @ [_, ..] = from.fill_buf()? {
        let length = bytes.len();
        hash.write(bytes);
        from.consume(length);
    }
    Ok(hash.finish())
}
