//! Starting an app from a template.

use super::embedded;
use crate::job::{Fault, Result};
use std::path::Path;

/// The languages that have an SDK.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
}

/// Package names that clash with the SDK or the standard library.
const TAKEN: [&str; 6] = ["mr-guest", "mr_guest", "std", "core", "alloc", "test"];

/// Fills `dir`, which is new or empty, with a word count, its test and a copy of the SDK.
pub fn create(dir: &Path, language: Language) -> Result<()> {
    let vacant = dir.read_dir().map_or(!dir.exists(), |mut entries| entries.next().is_none());
    if !vacant {
        return Err(Fault::usage(format!("{} already exists", dir.display()))
            .help("name a new or empty folder"));
    }
    match language {
        Language::Rust => {
            let name = package_name(dir)?;
            for (path, text) in embedded::files("templates/rust") {
                embedded::write(&dir.join(path), &text.replace("{name}", &name))?;
            }
            embedded::unpack("embedded/rust", &dir.join("mr-guest"))
        }
        Language::Python => {
            embedded::unpack("templates/python", dir)?;
            embedded::unpack("embedded/python/mr", &dir.join("mr"))
        }
    }
}

fn package_name(dir: &Path) -> Result<String> {
    let whole = std::path::absolute(dir).unwrap_or_default();
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    let plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !plain {
        return Err(Fault::usage(format!("`{name}` cannot name a Rust package"))
            .help("start with a letter, and use only letters, digits, `-` and `_`"));
    }
    Ok(if TAKEN.contains(&&*name) { format!("{name}-app") } else { name.into_owned() })
}
