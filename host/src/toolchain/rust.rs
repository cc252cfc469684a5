//! Compiling a Rust app with cargo.

use super::tool;
use crate::job::{Fault, Result};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const TARGET: &str = "wasm32-wasip2";
const SIMD: &str = "target-feature=+simd128";
pub const INSTALL: &str = "install Rust from https://rustup.rs";

/// The parts of `cargo metadata` that a build needs.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
}

/// A `compiler-artifact` message; no other has both fields.
#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    filenames: Vec<PathBuf>,
}

/// Builds the package in `dir`, a canonical path.
pub fn build(dir: &Path, quiet: bool) -> Result<PathBuf> {
    let package = package(dir)?;
    add_target(dir)?;

    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--target", TARGET, "--package", &package.id]);
    cargo.arg("--message-format=json-render-diagnostics").args(quiet.then_some("--quiet"));
    // Backtraces need line tables. Set for this package alone, they rebuild no dependency.
    for setting in ["debug='line-tables-only'", "strip=false"] {
        cargo.arg(format!("--config=profile.release.package.{}.{setting}", package.name));
    }
    enable_simd(&mut cargo, dir);

    let messages = succeed(&mut cargo, dir)?;
    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    let mut files = artifacts.filter(|a| a.package_id == package.id).flat_map(|a| a.filenames);
    files.find(|file| file.extension().is_some_and(|suffix| suffix == "wasm")).ok_or_else(|| {
        Fault::usage(format!("package `{}` builds no component", package.name))
            .help("under [lib] in its Cargo.toml, set crate-type = [\"cdylib\"]")
    })
}

fn package(dir: &Path) -> Result<Package> {
    let mut cargo = Command::new("cargo");
    let json = succeed(cargo.args(["metadata", "--no-deps", "--format-version=1"]), dir)?;
    let Metadata { packages } = serde_json::from_str(&json)
        .map_err(|error| Fault::engine(format!("cannot read cargo's metadata: {error}")))?;
    packages.into_iter().find(|package| package.manifest_path.parent() == Some(dir)).ok_or_else(
        || {
            Fault::usage(format!("{} is a workspace, not an app", dir.display()))
                .help("name the folder of one of its members")
        },
    )
}

/// Installs the standard library for the target, if the toolchain that `dir` selects lacks it.
pub fn add_target(dir: &Path) -> Result<()> {
    let sysroot = succeed(Command::new("rustc").arg("--print=sysroot"), dir)?;
    let sysroot = Path::new(sysroot.trim_end());
    // Two rustups that install at once corrupt each other's downloads.
    let _lock = tool::lock(sysroot)?;
    if sysroot.join("lib/rustlib").join(TARGET).join("lib").exists() {
        return Ok(());
    }
    let added = succeed(Command::new("rustup").args(["target", "add", TARGET]), dir);
    added.map(drop).map_err(|_| {
        Fault::usage(format!("Rust's {TARGET} target is missing, and rustup could not add it"))
            .help(format!("run `rustup target add {TARGET}`; without rustup, {INSTALL}"))
    })
}

/// Cargo takes its flags from the first of these places that has any, so that is where ours go.
fn enable_simd(cargo: &mut Command, dir: &Path) {
    if let Ok(flags) = env::var("CARGO_ENCODED_RUSTFLAGS") {
        let flags = format!("{flags}\x1f-C\x1f{SIMD}");
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.trim_start_matches('\x1f'));
    } else if let Ok(flags) = env::var("RUSTFLAGS") {
        cargo.env("RUSTFLAGS", format!("{flags} -C {SIMD}"));
    } else if !dir.ancestors().any(configures_simd) {
        cargo.arg(format!("--config=target.{TARGET}.rustflags=['-C','{SIMD}']"));
    }
}

/// Cargo joins lists of flags, and rebuilds everything for a list that holds the same flag twice.
fn configures_simd(folder: &Path) -> bool {
    let config = fs::read_to_string(folder.join(".cargo/config.toml")).unwrap_or_default();
    config.lines().any(|line| line.split('#').next().is_some_and(|code| code.contains(SIMD)))
}

/// The standard output of `command`, run in `dir`. Its own messages go straight to the user.
fn succeed(command: &mut Command, dir: &Path) -> Result<String> {
    let output = tool::run(command.current_dir(dir).stderr(Stdio::inherit()), INSTALL)?;
    if !output.status.success() {
        let program = command.get_program().display();
        return Err(Fault::usage(format!("cannot build {}: {program} failed", dir.display())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
