//! The folders that jobs and workers work in, and the clearing of those that were abandoned.
//!
//! Each holds a marker file, which its owner keeps locked. A folder without one is not ours, and
//! is never touched; one whose marker is not locked has been abandoned.

use super::folders::{create_folders, create_folders_with_mode, is_own, is_own_folder};
use super::parse_s3;
use crate::job::{During, Fault, Result, Spec, limits};
use rustix::fs::{Mode, OFlags};
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, io};

pub const WORK_MARKER: &str = ".mr-work";
const JOB_PREFIX: &str = "mr-job-";
const WORKER_PREFIX: &str = "mr-worker-";
const SAVED: &str = "bad";

/// The names in a work folder that `--resume` needs.
pub const JOURNAL_FILE: &str = "journal.redb";
pub const PARTS_DIR: &str = "parts";
pub const COMMIT_FILE: &str = "commit";
const RESUMED: [&str; 3] = [JOURNAL_FILE, PARTS_DIR, COMMIT_FILE];

/// A job's work folder, locked while the job runs.
pub struct WorkDir {
    path: PathBuf,
    _lock: File,
}

impl WorkDir {
    /// Opens the folder that `spec` implies; unless it resumes, what an earlier run left is cleared.
    pub fn open(spec: &Spec) -> Result<WorkDir> {
        let (first, mode) = place(spec).during(|| "find a work folder")?;
        let (mut path, mut twins) = (first.clone(), 0);
        let lock = loop {
            match claim(&path, mode).during(|| format!("use the work folder {}", path.display()))? {
                Some(lock) => break lock,
                // Jobs that write to standard output do not get in each other's way.
                None if spec.output.is_none() && !spec.resume => twins += 1,
                None => {
                    let what = format!("another job is running in {}", path.display());
                    return Err(Fault::usage(what).help("wait for it, or name another output"));
                }
            }
            path = first.with_extension(twins.to_string());
        };
        let inside =
            |input: &String| std::path::absolute(input).is_ok_and(|it| it.starts_with(&path));
        let mut kept = if spec.resume { RESUMED.to_vec() } else { Vec::new() };
        kept.extend(spec.inputs.values().flatten().any(inside).then_some(SAVED));
        clear(&path, &kept);
        Ok(WorkDir { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes the journal and the parts, so that the job can start afresh on the same inputs.
    pub fn forget_run(&self) {
        let _ = fs::remove_file(self.path.join(JOURNAL_FILE));
        let _ = fs::remove_dir_all(self.path.join(PARTS_DIR));
    }

    /// Makes and gives the folder for saved records, which outlives `close`.
    pub fn bad_dir(&self) -> Result<PathBuf> {
        let path = self.path.join(SAVED);
        create_folders(&path).during(|| format!("create {}", path.display()))?;
        Ok(path)
    }

    /// Removes all but saved records and, if the job is `resumable`, what `--resume` needs.
    pub fn close(self, resumable: bool) {
        tidy(&self.path, resumable);
    }
}

/// The folder's path and mode. The same command finds the same folder again.
fn place(spec: &Spec) -> io::Result<(PathBuf, u32)> {
    let output = match &spec.output {
        Some(url) if parse_s3(url).is_some() => Some(PathBuf::from(url.trim_end_matches('/'))),
        Some(path) => Some(std::path::absolute(path)?.components().collect()),
        None => None,
    };
    let (parent, mode) = match (&spec.work_dir, &output) {
        (None, Some(folder)) if folder.is_absolute() => {
            return Ok((folder.with_added_extension("work"), 0o777));
        }
        (Some(parent), _) => (std::path::absolute(parent)?, 0o777),
        (None, _) => (std::path::absolute(env::temp_dir())?, 0o700),
    };
    let user = rustix::process::geteuid().as_raw();
    let Spec { app, inputs, params, files, .. } = spec;
    let job = match output {
        Some(output) => format!("{user} {}", output.display()),
        None => format!("{user} {:?} {app:?} {inputs:?} {params:?} {files:?}", env::current_dir()?),
    };
    sweep(&parent);
    let name = format!("{JOB_PREFIX}{:016x}", twox_hash::XxHash3_64::oneshot(job.as_bytes()));
    Ok((parent.join(name), mode))
}

/// Makes or takes over the folder, unless a live job has it. Other jobs may remove and remake it at any moment.
fn claim(path: &Path, mode: u32) -> io::Result<Option<File>> {
    path.parent().map_or(Ok(()), create_folders)?;
    let mut tries = 0;
    loop {
        tries += 1;
        let marker = match open_marker(path, mode) {
            Err(error) if is_from_a_removal(&error) && tries < limits::WORK_CLAIMS => continue,
            marker => marker?,
        };
        match marker.try_lock() {
            Ok(()) if is_linked(&marker) => return Ok(Some(marker)),
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// Makes the folder and its marker, or opens those that are there.
fn open_marker(path: &Path, mode: u32) -> io::Result<File> {
    create_folders_with_mode(path, mode)?;
    let marker = path.join(WORK_MARKER);
    let other = fs::read_dir(path)?.flatten().map(|it| it.path()).find(|it| *it != marker);
    // A job removes its marker last, so a file that outlasts the marker is not a job's.
    // It is held meanwhile, since the next job may make another of its name.
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let other = other.and_then(|it| rustix::fs::open(it, flags, Mode::empty()).ok());
    let is_foreign = other.is_some_and(|it| !marker.exists() && is_linked(&it.into()));
    let is_private = mode & 0o077 == 0;
    if is_foreign || (is_private && !is_own(&path.symlink_metadata()?)) {
        let what = format!("{} is in the way: mr did not make it", path.display());
        return Err(Fault::usage(what).help("move it, or pass --work-dir").into());
    }
    File::options().append(true).create(true).open(&marker)
}

/// Making a folder gives the second kind if it was there, and was gone when looked at.
fn is_from_a_removal(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists)
}

/// A file that has been removed, even a locked marker, says nothing of the folder that is there now.
fn is_linked(file: &File) -> bool {
    file.metadata().is_ok_and(|it| it.nlink() > 0)
}

/// Removes everything in the folder but its marker and `kept`. What resists is left to a later run.
fn clear(path: &Path, kept: &[&str]) {
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        if entry.file_name() != WORK_MARKER && !kept.iter().any(|name| entry.file_name() == *name) {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}

/// Keeps what is of use after a job, and removes the folder if that is nothing.
fn tidy(path: &Path, resumable: bool) {
    let resumable =
        resumable && [JOURNAL_FILE, COMMIT_FILE].iter().any(|it| path.join(it).exists());
    let mut kept = if resumable { RESUMED.to_vec() } else { Vec::new() };
    kept.extend(path.join(SAVED).exists().then_some(SAVED));
    clear(path, &kept);
    if kept.is_empty() {
        remove(path);
    }
}

/// The marker goes last, so that a removal cut short is finished by a later run.
fn remove(path: &Path) {
    clear(path, &[]);
    let _ = fs::remove_file(path.join(WORK_MARKER));
    let _ = fs::remove_dir(path);
}

/// Clears what killed jobs and workers left in `parent`.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let is_named = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
        if (is_named(JOB_PREFIX) || is_named(WORKER_PREFIX))
            && is_own_folder(&path)
            && let Ok(marker) = File::options().append(true).open(path.join(WORK_MARKER))
            && marker.try_lock().is_ok()
            && is_linked(&marker)
        {
            let age =
                entry.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
            match age.is_some_and(|age| age > limits::WORK_KEPT) {
                true => remove(&path),
                false => tidy(&path, true),
            }
        }
    }
}

/// A worker's folder for one job, removed when this is dropped.
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn new(parent: &Path) -> Result<Scratch> {
        sweep(parent);
        let create = || {
            create_folders(parent)?;
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            let folder = tempfile::Builder::new()
                .prefix(WORKER_PREFIX)
                .permissions(private)
                .tempdir_in(parent)?;
            // Locked before it has its name, so that no sweep finds it unlocked.
            let marker = tempfile::NamedTempFile::new_in(&folder)?;
            marker.as_file().lock()?;
            let lock = marker.persist(folder.path().join(WORK_MARKER))?;
            Ok::<_, io::Error>(Scratch { path: folder.keep(), _lock: lock })
        };
        create().during(|| format!("create a scratch folder in {}", parent.display()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_race_for_one_folder_are_never_refused_and_keep_their_files() {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().join(format!("{JOB_PREFIX}0"));
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    for _ in 0..3000 {
                        sweep(parent.path());
                        let Some(_lock) = claim(&path, 0o700).unwrap() else { continue };
                        fs::write(path.join("data"), "mine").unwrap();
                        std::thread::yield_now();
                        assert_eq!(fs::read(path.join("data")).unwrap(), b"mine");
                        remove(&path);
                    }
                });
            }
        });
    }
}
