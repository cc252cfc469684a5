//! Blocking readers and writers over a disk or S3.

mod caller;
mod disk;
mod folders;
mod s3;
mod scratch;
#[cfg(test)]
mod tests;
mod whole_file;

pub use caller::{CallerFolder, CallerWatch};
pub use folders::create_folders;
pub use s3::{Bucket, Listing};
pub use scratch::*;
pub use whole_file::WholeFile;

use crate::job::{
    Fault, FileVersion, Files, Inode, InputFile, Location, PendingUpload, Result, Upload,
};
use std::collections::HashMap;
use std::fs::Metadata;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};

/// Says that an output is whole. It is empty, as Hadoop's is, so `cat out/*` gives the records.
pub const SUCCESS_FILE: &str = "_SUCCESS";

/// Says that `mr` wrote an output, and in which version of the layout. It is hidden, so that other
/// readers pass over it. It is empty, or holds a [`Written`](crate::job::Written).
pub const OUTPUT_MARKER: &str = ".mr-output-v1";

/// This machine's own disks, and S3. Cheap to make: a client starts only when S3 is first used.
/// Never call it on an async thread.
#[derive(Default)]
pub struct Storage {
    buckets: Mutex<HashMap<String, Bucket>>,
}

impl Files for Storage {
    fn read(&self, file: &InputFile, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        Ok(match &file.location {
            Location::Disk(path) => Box::new(disk::Reader::open(path, file, range)?),
            Location::S3 { bucket, key } => Box::new(self.bucket(bucket)?.read(key, file, range)?),
        })
    }
}

impl Storage {
    /// On a disk, the file is whole once `finish` returns. On S3, nothing shows until the
    /// receipt's upload is completed.
    pub fn create(&self, at: &Location) -> Result<Box<dyn Upload>> {
        Ok(match at {
            Location::Disk(path) => Box::new(disk::Writer::create(path)?),
            Location::S3 { bucket, key } => Box::new(self.bucket(bucket)?.create(key)?),
        })
    }

    /// The objects that `key` names as an object, a folder or a pattern, in name order, named by
    /// their `s3://` URLs and with `index` 0.
    pub fn list_s3(&self, bucket: &str, key: &str) -> Result<Vec<InputFile>> {
        self.bucket(bucket)?.find(key)
    }

    /// Drops uploads that will not be completed.
    pub fn abort<'a>(&self, uploads: impl IntoIterator<Item = (&'a Location, &'a PendingUpload)>) {
        let mut by_bucket: HashMap<&str, Vec<_>> = HashMap::new();
        for (at, upload) in uploads {
            if let Location::S3 { bucket, key } = at {
                by_bucket.entry(bucket).or_default().push((key.as_str(), &upload.id));
            }
        }
        for (name, uploads) in by_bucket {
            if let Ok(bucket) = self.bucket(name) {
                bucket.abort(uploads);
            }
        }
    }

    /// The client for an S3 bucket, set up from the `AWS_*` variables.
    pub fn bucket(&self, name: &str) -> Result<Bucket> {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        if !buckets.contains_key(name) {
            buckets.insert(name.into(), Bucket::connect(name)?);
        }
        Ok(buckets[name].clone())
    }
}

fn changed(name: &str) -> Fault {
    Fault::input("the file changed while the job was running")
        .in_file(name)
        .help("run the job again once nothing is writing to it")
}

/// The bucket and key of an `s3://` URL, or of Hadoop's `s3a://`; `None` for any other path.
pub fn parse_s3(url: &str) -> Option<(&str, &str)> {
    let rest = url.strip_prefix("s3://").or(url.strip_prefix("s3a://"))?;
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    Some((bucket, key.strip_prefix('/').unwrap_or(key)))
}

/// The [`InputFile::version`] of a file on disk.
pub fn version_of(file: &Metadata) -> FileVersion {
    let changed = (file.ctime(), file.ctime_nsec());
    let inode = Some(Inode { number: file.ino(), changed, links: file.nlink() });
    FileVersion::Modified { seconds: file.mtime(), nanos: file.mtime_nsec(), inode }
}

/// Whether an input on disk has been written or replaced since the job found it at `version`.
pub fn has_changed(version: &FileVersion, now: &Metadata) -> bool {
    let &FileVersion::Modified { seconds, nanos, inode } = version else { return false };
    // The number alone proves nothing: some shared file systems give each machine its own.
    let is_same = |then: Inode| {
        let was_only_linked = then.number == now.ino() && then.links != now.nlink();
        then.changed == (now.ctime(), now.ctime_nsec()) || was_only_linked
    };
    (seconds, nanos) != (now.mtime(), now.mtime_nsec()) || !inode.is_none_or(is_same)
}
