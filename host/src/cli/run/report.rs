//! The file of `--report`.

use crate::job::{During, Fault, Report, Result};
use crate::storage::WholeFile;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Made before the job, so that a bad path costs no work.
pub struct ReportFile(PathBuf);

impl ReportFile {
    pub fn check(path: &Path) -> Result<ReportFile> {
        WholeFile::check(path).map(|()| ReportFile(path.into())).map_err(|why| {
            Fault::usage(format!("cannot write the report {}: {why}", path.display()))
        })
    }

    /// The file that these arguments name, whatever else is wrong with them.
    pub fn named_in(words: impl Iterator<Item = OsString>) -> Option<ReportFile> {
        let mut words = words.take_while(|word| word != "--");
        while let Some(word) = words.next() {
            if let Some(path) = word.as_bytes().strip_prefix(b"--report=") {
                return Some(ReportFile(OsStr::from_bytes(path).into()));
            } else if word == "--report" {
                let path = words.next().filter(|next| !next.as_bytes().starts_with(b"-"))?;
                return Some(ReportFile(path.into()));
            }
        }
        None
    }

    pub fn write(&self, report: &Report) -> Result<()> {
        let html = self
            .0
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
        let write = || {
            let text = if html {
                crate::status::page(report)
            } else {
                serde_json::to_string_pretty(report)? + "\n"
            };
            let mut to = WholeFile::create(&self.0)?;
            to.file().write_all(text.as_bytes())?;
            to.finish()
        };
        // An earlier job's report must not pass for this one's.
        let remove_earlier = |_: &io::Error| {
            if self.0.symlink_metadata().is_ok_and(|it| it.is_file()) {
                let _ = fs::remove_file(&self.0);
            }
        };
        write()
            .inspect_err(remove_earlier)
            .during(|| format!("write the report {}", self.0.display()))
    }
}
