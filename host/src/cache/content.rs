//! The hashes of files. Those of inputs are remembered from job to job, by the files' time stamps.

use super::folder::Folder;
use super::in_parallel;
use crate::job::limits::{HASHED_CHUNK, STAMP_SETTLES};
use crate::job::{FileVersion, Files, InputFile, Location, Meter};
use crate::storage::{self, Storage};
use blake3::{Hash, Hasher};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// It changes whenever a file is written or replaced. Unlike the time of modification, that of the
/// last change cannot be set back.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: Duration,
}

#[derive(Clone, Serialize, Deserialize)]
struct Hashed {
    stamp: Stamp,
    /// The hash of each chunk, end to end.
    chunks: ByteBuf,
    /// The file had been still for long enough that any later change shows in its stamp.
    is_settled: bool,
}

/// What is known of the files of one folder, by their names.
#[derive(Default)]
struct Listing {
    files: HashMap<ByteBuf, Hashed>,
    has_news: bool,
}

pub struct Contents {
    storage: Arc<Storage>,
    /// Of this job's files.
    known: HashMap<PathBuf, Hashed>,
    remembered: HashMap<PathBuf, Listing>,
}

impl Contents {
    pub fn new(storage: Arc<Storage>) -> Contents {
        Contents { storage, known: HashMap::new(), remembered: HashMap::new() }
    }

    /// Hashes those of `files` that are new. One that cannot be read is left to the task that meets it.
    pub fn learn<'a>(
        &mut self,
        files: impl Iterator<Item = &'a InputFile>,
        folder: &Folder,
        meter: &Meter,
    ) {
        let mut new = HashMap::new();
        for (file, path) in files.filter_map(|file| Some((file, path_of(file)?))) {
            if self.known.contains_key(path) || new.contains_key(path) {
                continue;
            }
            let Some((stamp, is_settled)) = Stamp::of(file, path) else { continue };
            let earlier = self
                .listing(file, path, folder)
                .and_then(|(listing, name)| listing.files.get(&name));
            match earlier.filter(|earlier| earlier.stamp == stamp).cloned() {
                Some(earlier) => drop(self.known.insert(path.into(), earlier)),
                None => drop(new.insert(path, (file, stamp, is_settled))),
            }
        }
        let new = Vec::from_iter(new);
        let starts = |file: &'a InputFile| {
            (0..file.size).step_by(HASHED_CHUNK as usize).map(move |at| (file, at))
        };
        let chunks = new.iter().flat_map(|(_, (file, ..))| starts(file)).collect();
        let mut hashes =
            in_parallel(chunks, |(file, start)| self.hash_chunk(file, start, meter)).into_iter();
        for (path, (file, stamp, is_settled)) in new {
            let own: Vec<_> = hashes.by_ref().take(starts(file).count()).collect();
            let Some(own) = own.into_iter().collect::<Option<Vec<_>>>() else { continue };
            let hashed = Hashed { stamp, chunks: own.concat().into(), is_settled };
            if let Some((listing, name)) = self.listing(file, path, folder).filter(|_| is_settled) {
                listing.files.insert(name, hashed.clone());
                listing.has_news = true;
            }
            self.known.insert(path.into(), hashed);
        }
    }

    fn hash_chunk(
        &self,
        file: &InputFile,
        start: u64,
        meter: &Meter,
    ) -> Option<[u8; blake3::OUT_LEN]> {
        meter.beat().ok()?;
        let from = self.storage.read(file, start..file.size.min(start + HASHED_CHUNK)).ok()?;
        Some(Hasher::new().update_reader(from).ok()?.finalize().into())
    }

    /// The listing of an input's folder, and its name there. The job's own files are not remembered.
    fn listing(
        &mut self,
        file: &InputFile,
        path: &Path,
        folder: &Folder,
    ) -> Option<(&mut Listing, ByteBuf)> {
        let FileVersion::Modified { .. } = file.version else { return None };
        let (parent, name) = path.parent().zip(path.file_name())?;
        let read =
            || Listing { files: folder.read(&key_of(parent)).unwrap_or_default(), has_news: false };
        Some((
            self.remembered.entry(parent.into()).or_insert_with(read),
            name.as_bytes().to_vec().into(),
        ))
    }

    /// Stands for the bytes of `file` up to `end`, which is the end of a chunk or of the file.
    pub fn hash(&self, file: &InputFile, end: u64) -> Option<Hash> {
        let Some(path) = path_of(file) else {
            // S3 gives an object a new tag whenever its bytes change, and the job reads no other.
            let FileVersion::ETag(tag) = &file.version else { return None };
            let object = format!("{:?} {} {tag}", file.location, file.size);
            return (!tag.is_empty()).then(|| blake3::hash(object.as_bytes()));
        };
        let length = end.div_ceil(HASHED_CHUNK) as usize * blake3::OUT_LEN;
        let chunks = self.known.get(path)?.chunks.get(..length)?;
        Some(Hasher::new().update(chunks).update(&[u8::from(end == file.size)]).finalize())
    }

    /// Whether `file` has held the bytes that were hashed ever since.
    pub fn still_holds(&mut self, file: &InputFile, folder: &Folder, meter: &Meter) -> bool {
        let (Some(path), FileVersion::Modified { .. }) = (path_of(file), &file.version) else {
            return true;
        };
        let Some(then) = self.known.get(path) else { return false };
        if Stamp::of(file, path).is_none_or(|(now, _)| now != then.stamp) {
            return false;
        }
        if then.is_settled {
            return true;
        }
        let then = self.known.remove(path).expect("it was just there");
        self.learn([file].into_iter(), folder, meter);
        let is_same = self
            .known
            .get(path)
            .is_some_and(|now| now.stamp == then.stamp && now.chunks == then.chunks);
        if !is_same {
            self.known.remove(path);
        }
        is_same
    }

    /// Frees what is known of the parts of steps, which are in `work`.
    pub fn forget_parts(&mut self, work: &Path) {
        self.known.retain(|path, _| !path.starts_with(work));
    }

    /// Says whether there was anything new.
    pub fn remember(&mut self, folder: &Folder) -> bool {
        self.remembered.retain(|_, listing| listing.has_news);
        for (parent, Listing { files, .. }) in &mut self.remembered {
            files.retain(|name, _| parent.join(std::ffi::OsStr::from_bytes(name)).exists());
            // Without it, the next job only hashes them again.
            let _ = folder.publish(&key_of(parent), |_| Ok(&*files));
        }
        !self.remembered.is_empty()
    }
}

impl Stamp {
    /// Also says whether it has settled. `None` if the file is not as the job found it.
    fn of(file: &InputFile, path: &Path) -> Option<(Stamp, bool)> {
        // NFS answers `stat` from its cache for up to a minute, but asks its server on `open`.
        let (now, it) = (SystemTime::now(), File::open(path).ok()?.metadata().ok()?);
        let is_other = storage::has_changed(&file.version, &it);
        let changed = Duration::new(it.ctime().try_into().ok()?, it.ctime_nsec() as u32);
        let modified = (it.mtime(), it.mtime_nsec());
        let stamp = Stamp { device: it.dev(), inode: it.ino(), size: it.len(), modified, changed };
        (!is_other && stamp.size == file.size)
            .then_some((stamp, UNIX_EPOCH + changed + STAMP_SETTLES < now))
    }
}

fn path_of(file: &InputFile) -> Option<&Path> {
    if let Location::Disk(path) = &file.location { Some(path) } else { None }
}

fn key_of(folder: &Path) -> Hash {
    Hasher::new().update(b"the files of\0").update(folder.as_os_str().as_bytes()).finalize()
}
