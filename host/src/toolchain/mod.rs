//! Starting an app, compiling one, and packing a script or a query into one.

mod embedded;
mod query;
mod query_build;
mod runtime;
mod rust;
mod scaffold;
mod script;
mod tool;

pub use runtime::Runtime;
pub use scaffold::{Language, create};
pub use script::{holds_script, main_file};
pub use tool::write_whole;

use crate::job::{Fault, Result, Spec};
use crate::sandbox::Wasm;
use std::path::{Path, PathBuf};

/// What messages call the app of `spec`.
pub fn app_name(spec: &Spec) -> String {
    if spec.query.is_some() { "query".into() } else { script::app_name(&spec.app) }
}

/// What a line of the app's own is said to be in.
pub fn app_file(spec: &Spec) -> String {
    let file = script::main_file(&spec.app).unwrap_or_else(|| spec.app.clone());
    file.file_name().map_or("query".into(), |name| name.to_string_lossy().into_owned())
}

/// The script or query of `spec`, with its `runtime`, as one component. `private` gives the canonical
/// paths at or under which a script's folder must have no file.
pub fn pack(spec: &Spec, runtime: Runtime, private: impl FnOnce() -> Vec<PathBuf>) -> Result<Wasm> {
    let files = match runtime {
        Runtime::Sql => query::files(spec),
        // A single file brings no others, so the data sets need not be looked for.
        Runtime::Python if spec.app.is_file() && spec.packages.is_none() => {
            script::files(spec, Vec::new())
        }
        Runtime::Python => script::files(spec, private()),
    };
    Ok(Wasm { added_files: files?.into(), component: runtime.component()? })
}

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
