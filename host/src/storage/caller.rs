//! Ending a job whose caller has died, however it died.
//!
//! `mr.run` and `mr mcp` give each child `mr` a private folder as its `TMPDIR`, and hold a lock on a
//! marker there. The system frees the lock when they die, which wakes the child. It is a POSIX
//! lock, since a process that the caller forks does not inherit that kind.
//! `guest-sdk/python/mr_client/_process.py` makes the same folder.

use super::folders::{MCP_PREFIX, has_callers_name, is_own_folder};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::retry_on_intr;
use rustix::process::{Signal, getpgrp, getpid, kill_current_process_group};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, io, process, thread};
use tempfile::{NamedTempFile, TempDir};

const MARKER: &str = ".mr-caller";

/// The job's threads may add files while the folder is being removed.
const REMOVALS: usize = 100;

/// The caller's side. The folder is removed when this is dropped.
pub struct CallerFolder {
    folder: TempDir,
    _lock: File,
}

impl CallerFolder {
    pub fn new() -> io::Result<CallerFolder> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(MCP_PREFIX).permissions(private).tempdir()?;
        // Locked before it has its name, so that no one finds it unlocked.
        let marker = NamedTempFile::new_in(&folder)?;
        fcntl_lock(&marker, FlockOperation::LockExclusive)?;
        Ok(CallerFolder { _lock: marker.persist(folder.path().join(MARKER))?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// The child's side. Keep it until the process ends.
pub struct CallerWatch(Arc<MarkedFolder>);

impl CallerWatch {
    /// Does nothing unless the temporary folder is a caller's.
    pub fn start() -> Option<CallerWatch> {
        let own = Arc::new(MarkedFolder::open(env::temp_dir())?);
        // A caller that died together with its job has left its folder to a later one.
        let beside = own.path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        let others = beside.map(|entry| entry.path()).filter(|path| *path != own.path);
        others
            .filter_map(MarkedFolder::open)
            .filter(MarkedFolder::is_abandoned)
            .for_each(|it| it.remove());
        let watched = own.clone();
        thread::spawn(move || {
            if retry_on_intr(|| fcntl_lock(&watched.marker, FlockOperation::LockShared)).is_ok() {
                watched.remove();
                end_process_group();
            }
        });
        Some(CallerWatch(own))
    }
}

/// The job may end, on a closed pipe, before the thread has had its turn.
impl Drop for CallerWatch {
    fn drop(&mut self) {
        if self.0.is_abandoned() {
            self.0.remove();
        }
    }
}

struct MarkedFolder {
    path: PathBuf,
    marker: File,
}

impl MarkedFolder {
    fn open(path: PathBuf) -> Option<MarkedFolder> {
        (has_callers_name(&path) && is_own_folder(&path)).then_some(())?;
        Some(MarkedFolder { marker: File::open(path.join(MARKER)).ok()?, path })
    }

    fn is_abandoned(&self) -> bool {
        fcntl_lock(&self.marker, FlockOperation::NonBlockingLockShared).is_ok()
    }

    fn remove(&self) {
        for _ in (0..REMOVALS).take_while(|_| self.path.exists()) {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// A caller gives its child a group of its own, which holds any compiler too.
fn end_process_group() -> ! {
    if getpgrp() == getpid() {
        let _ = kill_current_process_group(Signal::KILL);
    }
    process::exit(crate::job::ErrorKind::Interrupted.exit_code().into())
}
