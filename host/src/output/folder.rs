//! An output folder. It is put together under a hidden name beside its own, then renamed.

use super::layout::OutputLayout;
use super::{OUTPUT_MARKER, Part, SUCCESS_FILE, logged_tables, replace, tree};
use crate::job::{During, Fault, InputFile, Location, Result, Spec};
use crate::storage::Storage;
use rustix::fs::{Access, XattrFlags};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// An extended attribute of the marker, which leaves the output's bytes the same from job to job.
const JOB_LABEL: &str = "user.mr.job";

/// What becomes of an output that exists.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Overwrite {
    Nothing,
    Partitions,
    All,
}

#[derive(Clone, Debug)]
pub struct Folder {
    /// As the user wrote it.
    name: String,
    /// Absolute, and past any link if it exists.
    path: PathBuf,
    overwrite: Overwrite,
    resume: bool,
    job_id: String,
}

impl Folder {
    pub fn check(name: &str, spec: &Spec) -> Result<Folder> {
        let unwritable = |error: io::Error| {
            Fault::usage(format!("cannot write the output: {error}"))
                .in_file(name)
                .because_of(&error)
        };
        let path = fs::canonicalize(name).or_else(|_| std::path::absolute(name));
        let path = path.map_err(unwritable)?.components().collect();
        let overwrite = match (spec.overwrite, spec.overwrite_partitions) {
            (true, true) => {
                return Err(Fault::usage("give --overwrite or --overwrite-partitions, not both"));
            }
            (true, false) => Overwrite::All,
            (false, true) => Overwrite::Partitions,
            (false, false) => Overwrite::Nothing,
        };
        let folder = Folder {
            name: name.into(),
            path,
            overwrite,
            resume: spec.resume,
            job_id: String::new(),
        };
        logged_tables::check_folder(&folder.path)?;
        // A job that was killed just after its commit resumes into its own output.
        let may_be_ours = spec.resume && folder.path.join(OUTPUT_MARKER).exists();
        if folder.exists() && (overwrite != Overwrite::Nothing || !may_be_ours) {
            folder.check_replaceable()?;
        }
        folder.check_parent().map_err(unwritable)?;
        Ok(folder)
    }

    pub fn claim(&mut self, job_id: String) -> Result<()> {
        let mut label = [0; 128];
        let len = rustix::fs::getxattr(self.path.join(OUTPUT_MARKER), JOB_LABEL, &mut label[..]);
        let may_be_ours = self.resume && self.overwrite == Overwrite::Nothing;
        if may_be_ours && len.is_ok_and(|len| label[..len] != *job_id.as_bytes()) {
            return Err(Fault::usage("the output already exists, and another job wrote it")
                .in_file(&self.name)
                .help("name a new folder, or pass --overwrite to replace it"));
        }
        self.job_id = job_id;
        Ok(())
    }

    /// Refuses, before any work, partitions that cannot go beside those that are there.
    pub fn suits(&self, layouts: &[OutputLayout], has_columns: bool) -> Result<()> {
        if self.overwrite != Overwrite::Partitions {
            return Ok(());
        }
        if let Some(whole) = layouts.iter().find(|layout| !layout.is_partitioned) {
            let flag = format!("--partition-by {}COLUMN", whole.root.replace('/', "="));
            return Err(Fault::usage(
                "--overwrite-partitions needs every output to be partitioned",
            )
            .help(format!("add {flag}, or replace everything with --overwrite")));
        }
        if !has_columns {
            return Ok(());
        }
        replace::check_same_layout(&self.path, layouts).map_err(|fault| fault.in_file(&self.name))
    }

    pub fn commit(
        &self,
        layouts: &[OutputLayout],
        parts: &[(String, &Part)],
        storage: &Storage,
    ) -> Result<()> {
        if self.exists() && self.overwrite == Overwrite::Nothing {
            let done = self.resume && self.holds(parts, storage)?;
            return if done { Ok(()) } else { self.check_replaceable() };
        }
        let (staging, writing) = (self.beside("new"), || format!("write {}", self.name));
        fs::create_dir_all(&staging).during(writing)?;
        let _lock = self.lock(&staging)?;
        let filled = tree::fill(&staging, layouts, parts).during(writing);
        // Without the label, only the parts can show whose output this is, once the job has run.
        let (marker, label) = (staging.join(OUTPUT_MARKER), self.job_id.as_bytes());
        let _ = rustix::fs::setxattr(marker, JOB_LABEL, label, XattrFlags::empty());
        filled.and_then(|()| self.publish(&staging, layouts, parts)).inspect_err(|_| {
            let _ = fs::remove_dir_all(&staging);
        })
    }

    fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    /// A hidden neighbour. The name is fixed, so that a commit clears what a killed one left.
    fn beside(&self, role: &str) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.path.with_file_name(format!(".{name}.mr-{role}"))
    }

    fn check_parent(&self) -> io::Result<()> {
        let nearest = self.path.ancestors().skip(1).find(|folder| folder.exists());
        let nearest = nearest.filter(|it| it.is_dir()).ok_or(ErrorKind::NotADirectory)?;
        rustix::fs::access(nearest, Access::WRITE_OK | Access::EXEC_OK)?;
        match self.path.metadata() {
            Ok(own) if own.dev() != nearest.metadata()?.dev() => {
                Err(io::Error::other("it is a mount point, so name a folder inside it"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses to replace anything but an empty folder, or an output with nothing added to it.
    fn check_replaceable(&self) -> Result<()> {
        let refusal = |what: &str| Fault::usage(what).in_file(&self.name);
        let flag = match self.overwrite {
            Overwrite::All => "--overwrite",
            Overwrite::Partitions => "--overwrite-partitions",
            Overwrite::Nothing => {
                return Err(refusal("the output already exists")
                    .help("name a new folder, or pass --overwrite to replace an earlier output"));
            }
        };
        let foreign = |what: &str| {
            refusal(&format!("{flag} {what}"))
                .help("name a new folder, or remove this one yourself")
        };
        let not_ours = || foreign("replaces only a folder that mr wrote");
        let is_empty = fs::read_dir(&self.path).map_err(|_| not_ours())?.next().is_none();
        if !is_empty && !self.path.join(OUTPUT_MARKER).exists() {
            return Err(not_ours());
        }
        if self.overwrite == Overwrite::All
            && let Some(path) = tree::first_foreign(&self.path).map_err(|_| not_ours())?
        {
            return Err(
                foreign("would delete a file that mr did not write").detail(path.to_string_lossy())
            );
        }
        Ok(())
    }

    /// Whether the output is exactly `parts` already.
    fn holds(&self, parts: &[(String, &Part)], storage: &Storage) -> Result<bool> {
        let mut same = self.path.join(SUCCESS_FILE).exists()
            && tree::parts_in(&self.path).count() == parts.len();
        for (name, part) in parts {
            let path = self.path.join(name);
            let Ok(found) = path.metadata() else { return Ok(false) };
            let (location, size) = (Location::Disk(path), found.len());
            same = same && part.is_in(&InputFile { location, size, ..part.file() }, storage)?;
        }
        Ok(same)
    }

    /// Keeps other jobs out of `folder`, on the file systems that can lock one.
    fn lock(&self, folder: &Path) -> Result<File> {
        let file = File::open(folder).during(|| format!("open {}", folder.display()))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(Fault::usage("another job is writing the output").in_file(&self.name))
            }
            _ => Ok(file),
        }
    }

    fn publish(
        &self,
        staging: &Path,
        layouts: &[OutputLayout],
        parts: &[(String, &Part)],
    ) -> Result<()> {
        let renaming = || format!("move the output to {}", self.name);
        // The job may have run for hours since the first checks.
        logged_tables::check_folder(&self.path)?;
        if !self.exists() {
            return fs::rename(staging, &self.path).during(renaming);
        }
        self.check_replaceable()?;
        let _lock = self.lock(&self.path)?;
        // The old files are about to go, and a power cut must not take the new ones too.
        tree::sync(staging).during(|| format!("write {}", self.name))?;
        let spare = self.beside("old");
        if self.overwrite == Overwrite::Partitions {
            replace::replace_partitions(staging, &self.path, &spare, layouts, parts)
                .map_err(|fault| fault.in_file(&self.name))?;
            tree::remove_old(staging);
        } else {
            tree::remove_old(&tree::swap(staging, &self.path, &spare).during(renaming)?);
        }
        Ok(())
    }
}
