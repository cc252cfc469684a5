//! Putting files into a Delta table's folder, on a disk or on S3.

use crate::job::{During, Fault, Files, Location, Result};
use crate::output::{Part, logged_tables};
use crate::storage::{Storage, create_folders, parse_s3};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// A folder or an `s3://` prefix, with its final slash.
#[derive(Clone, Debug)]
pub struct Place(pub String);

impl Place {
    /// Refuses a place inside another table, and one that cannot be written.
    pub fn check(&self, storage: &Storage) -> Result<()> {
        if let Some((bucket, key)) = parse_s3(&self.0) {
            logged_tables::check_prefix(&storage.bucket(bucket)?, key)?;
            // An upload that is begun and dropped proves the right to write, and leaves nothing.
            let at = Location::S3 { bucket: bucket.into(), key: format!("{key}_probe") };
            return storage.create(&at).map(drop);
        }
        let check = || {
            let path = fs::canonicalize(&self.0).or_else(|_| std::path::absolute(&self.0))?;
            let nearest = path.ancestors().find(|it| it.exists()).ok_or(ErrorKind::NotFound)?;
            rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)?;
            io::Result::Ok(path)
        };
        let unwritable = |error| Fault::usage(format!("cannot write the output: {error}"));
        check().map_err(unwritable)?.parent().map_or(Ok(()), logged_tables::check_folder)
    }

    /// Whether there is anything in its `folder`, which is "" or ends in a slash.
    pub fn holds_any(&self, folder: &str, storage: &Storage) -> Result<bool> {
        let name = format!("{}{folder}", self.0);
        if let Some((bucket, key)) = parse_s3(&name) {
            return storage.bucket(bucket)?.holds_any(key);
        }
        match fs::read_dir(&name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            entries => Ok(entries.during(|| format!("list {name}"))?.next().is_some()),
        }
    }

    /// Whether it has a log's folder, which on a disk may be empty if a job was killed.
    pub fn has_log(&self, storage: &Storage) -> Result<bool> {
        match parse_s3(&self.0) {
            Some(_) => self.holds_any("_delta_log/", storage),
            None => Ok(Path::new(&self.0).join("_delta_log").is_dir()),
        }
    }

    /// Stores `part` at `path`, which no other job uses.
    pub fn put_part(&self, path: &str, part: &Part, storage: &Storage) -> Result<()> {
        let (name, file) = (format!("{}{path}", self.0), part.file());
        let writing = || format!("write {name}");
        if let Some((bucket, key)) = parse_s3(&name) {
            let mut to =
                storage.create(&Location::S3 { bucket: bucket.into(), key: key.into() })?;
            io::copy(&mut storage.read(&file, 0..file.size)?, &mut to).during(writing)?;
            let upload =
                to.finish()?.upload.ok_or_else(|| Fault::engine("a part was not uploaded"))?;
            return storage.bucket(bucket)?.complete(&[(key.into(), &upload)]);
        }
        // A link would keep the part's old time, by which a clean-up might delete it before the commit.
        let mut from = storage.read(&file, 0..file.size)?;
        write_durably(Path::new(&name), |to| io::copy(&mut from, to).map(drop)).during(writing)?;
        self.sync_folders_of(path);
        Ok(())
    }

    /// Makes a file appear whole at `path`, and says whether it was the first to.
    pub fn put_if_absent(&self, path: &str, bytes: Vec<u8>, storage: &Storage) -> Result<bool> {
        let name = format!("{}{path}", self.0);
        if let Some((bucket, key)) = parse_s3(&name) {
            return storage.bucket(bucket)?.put_if_absent(key, bytes, "delta");
        }
        // Unlike a rename, a link fails if the name is taken.
        match self.by_draft(path, &bytes, |draft| fs::hard_link(draft, &name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            linked => linked.map(|()| true).during(|| format!("write {name}")),
        }
    }

    /// Makes a file appear whole at `path`, in place of any that is there.
    pub fn put(&self, path: &str, bytes: Vec<u8>, storage: &Storage) -> Result<()> {
        let name = format!("{}{path}", self.0);
        if let Some((bucket, key)) = parse_s3(&name) {
            return storage.bucket(bucket)?.put(key, bytes);
        }
        self.by_draft(path, &bytes, |draft| fs::rename(draft, &name))
            .during(|| format!("write {name}"))
    }

    /// A draft's name is never used twice, since a killed job may leave one that is linked to a commit.
    fn by_draft(
        &self,
        path: &str,
        bytes: &[u8],
        publish: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let draft = Path::new(&self.0).join(path).with_file_name(format!(".{}.tmp", random_uuid()));
        let published =
            write_durably(&draft, |to| to.write_all(bytes)).and_then(|()| publish(&draft));
        let _ = fs::remove_file(&draft);
        self.sync_folders_of(path);
        published
    }

    /// Some file systems cannot sync a folder, so a failure is no error.
    fn sync_folders_of(&self, path: &str) {
        for folder in Path::new(path).ancestors().skip(1) {
            let _ = File::open(Path::new(&self.0).join(folder)).and_then(|it| it.sync_all());
        }
    }
}

pub fn write_durably(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_folders)?;
    let mut file = File::create(path)?;
    fill(&mut file)?;
    file.sync_all()
}

pub fn random_uuid() -> String {
    let [a, b] = [0, 1].map(|half| RandomState::new().hash_one(half));
    let (first, second, last) = (a >> 32, a as u16, b >> 16);
    format!("{first:08x}-{second:04x}-4{:03x}-8{:03x}-{last:012x}", (a >> 16) & 0xfff, b & 0xfff)
}
