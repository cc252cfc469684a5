//! Running the programs that a build needs.

use crate::job::{During, Fault, Result};
use std::fmt::Display;
use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// Runs `command` to its end. `install` says how to get the program, should it be missing.
pub fn run(command: &mut Command, install: &str) -> Result<Output> {
    // Standard input may be the input of the job that follows the build.
    let output = command.stdin(Stdio::null()).output();
    let program = Path::new(command.get_program()).display();
    match output {
        Err(error) if error.kind() == ErrorKind::NotFound => Err(missing(program, install)),
        output => output.during(|| format!("run `{program}`")),
    }
}

fn missing(program: impl Display, install: &str) -> Fault {
    Fault::usage(format!("building this app needs `{program}`, which is not on PATH")).help(install)
}

/// Holds off other builds that lock the same folder, until the result is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    let locked = File::open(folder).and_then(|file| file.lock().map(|()| file));
    locked.during(|| format!("lock {}", folder.display()))
}

/// A job that starts meanwhile reads the old file or the new one, never half of one.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        // The user's umask applies to these.
        let readable = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().during(|| format!("write {}", path.display()))
}
