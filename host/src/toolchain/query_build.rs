//! The command that builds the query runtime. The build script uses it too, for the wheel.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Settings that would replace the runtime's own, or that are meant for this machine's target.
const INHERITED: [&str; 5] =
    ["CARGO_BUILD_RUSTFLAGS", "CARGO_ENCODED", "CARGO_PROFILE", "CARGO_CFG", "RUSTFLAGS"];

/// The command, and where it leaves the component.
pub fn command(source: &Path, work: &Path) -> (Command, PathBuf) {
    let (mut cargo, target) = (Command::new("cargo"), work.join("target"));
    cargo.args(["build", "--release", "--locked", "--target", "wasm32-wasip2", "--target-dir"]);
    cargo.arg(&target).current_dir(source);
    for (name, _) in std::env::vars_os() {
        if INHERITED.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            cargo.env_remove(name);
        }
    }
    (cargo, target.join("wasm32-wasip2/release/mr_query.wasm"))
}
