//! Lists the source files that the binary carries, and for the wheel builds the runtimes.

#[cfg(feature = "query-runtime")]
#[path = "build/query_runtime.rs"]
mod query_runtime;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut files = Vec::new();
    for folder in ["embedded", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
        list(Path::new(folder), &mut files)?;
    }
    files.sort();
    let entry = |file: &PathBuf| {
        format!("({file:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), '/', {file:?}))),")
    };
    let entries: String = files.iter().map(entry).collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("embedded.rs"), format!("&[{entries}]"))?;
    println!("cargo::rustc-env=MR_SOURCE_HASH={:016x}", hash_source()?);
    #[cfg(feature = "query-runtime")]
    query_runtime::build(&out)?;
    #[cfg(not(feature = "query-runtime"))]
    ["sql.wasm", "sql.code"].iter().try_for_each(|name| fs::write(out.join(name), ""))?;
    match env::var_os("CARGO_FEATURE_PYTHON_RUNTIME") {
        Some(_) => build_python_runtime(&out),
        None => fs::write(out.join("python.wasm"), ""),
    }
}

/// Any change to the engine may change a result, so `--cache` keeps those of each build apart.
fn hash_source() -> io::Result<u64> {
    println!("cargo::rerun-if-changed=src");
    let (mut files, mut hasher) = (Vec::new(), DefaultHasher::new());
    list(Path::new("src"), &mut files)?;
    files.sort();
    // In a checkout, and in a package.
    for lock in ["../Cargo.lock", "Cargo.lock"].into_iter().filter(|it| Path::new(it).exists()) {
        println!("cargo::rerun-if-changed={lock}");
        files.push(lock.into());
    }
    (env!("CARGO_PKG_VERSION"), env::var("TARGET").ok()).hash(&mut hasher);
    for file in files {
        fs::read(file)?.hash(&mut hasher);
    }
    Ok(hasher.finish())
}

/// Only a checkout has the runtime's source where its own paths lead.
fn build_python_runtime(out: &Path) -> io::Result<()> {
    let script = fs::canonicalize("embedded/runtime/build.py")?;
    let mut python = Command::new("python3");
    python.arg("-B").arg(script).arg(out.join("runtime")).arg(out.join("python.wasm"));
    match python.status()?.success() {
        true => Ok(()),
        false => Err(io::Error::other("cannot build the Python runtime")),
    }
}

/// Only sources count: an editor or Python may have left other files beside them.
fn list(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    const SOURCES: [&str; 8] = ["cfg", "in", "md", "py", "rs", "toml", "typed", "wit"];
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            list(&path, files)?;
        } else if path.extension().is_some_and(|found| SOURCES.iter().any(|known| found == *known))
        {
            files.push(path);
        }
    }
    Ok(())
}
