//! Starting an app, compiling one, and packing a script into one.

mod embedded;
mod runtime;
mod rust;
mod scaffold;
mod script;
mod tool;

pub use runtime::set_up;
pub use scaffold::{Language, create};
pub use script::{app_name, holds_script, is_script, main_file, pack};
pub use tool::write_whole;

use crate::job::{Fault, Result};
use std::path::{Path, PathBuf};

/// Compiles the Rust app in `dir` and gives the path of its component.
pub fn build(dir: &Path, quiet: bool) -> Result<PathBuf> {
    let refuse = |why: &dyn std::fmt::Display| {
        Fault::usage(format!("cannot build {}: {why}", dir.display()))
            .help("name the folder of an app, or start one with `mr new NAME`")
    };
    let refuse_script = || {
        Fault::usage(format!("cannot build {}: a Python script needs no build", dir.display()))
            .help("run it with `mr run --app`, or make one file of it with `mr pack`")
    };
    let dir = dir.canonicalize().map_err(|error| refuse(&error))?;
    if dir.join("Cargo.toml").is_file() {
        rust::build(&dir, quiet)
    } else if holds_script(&dir) {
        Err(refuse_script())
    } else {
        Err(refuse(&"it holds no Cargo.toml"))
    }
}
