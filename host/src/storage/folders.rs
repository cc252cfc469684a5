//! Telling whose a folder is, and making folders that may lie in a caller's.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, absolute};
use std::{env, io};

/// How the names of the folders of `mr mcp` and of `mr.run` start.
pub(super) const MCP_PREFIX: &str = "mr-mcp-";
const PYTHON_PREFIX: &str = "mr-run-";

pub(super) fn is_own(folder: &fs::Metadata) -> bool {
    folder.is_dir() && folder.uid() == rustix::process::geteuid().as_raw()
}

pub(super) fn is_own_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| is_own(&it))
}

pub(super) fn has_callers_name(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| name.starts_with(MCP_PREFIX) || name.starts_with(PYTHON_PREFIX))
}

/// `fs::create_dir_all`, for a path that may lie in the temporary folder. If that is a caller's, it is
/// never made again: the job's threads go on for a moment after its removal.
pub fn create_folders(path: &Path) -> io::Result<()> {
    create_folders_with_mode(path, 0o777)
}

pub(super) fn create_folders_with_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut folder = env::temp_dir();
    let below =
        || Some(absolute(path).ok()?.strip_prefix(absolute(&folder).ok()?).ok()?.to_owned());
    let Some(below) = has_callers_name(&folder).then(below).flatten() else {
        return DirBuilder::new().recursive(true).mode(mode).create(path);
    };
    below.iter().try_for_each(|name| {
        folder.push(name);
        let made = DirBuilder::new().mode(mode).create(&folder);
        if folder.is_dir() { Ok(()) } else { made }
    })
}
