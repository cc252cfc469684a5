//! Which files of a Delta log give its last version.

use super::store::Store;
use crate::input::find::tables::DELTA_LOG;
use crate::job::limits::DELTA_HINT_BYTES;
use crate::job::{Fault, InputFile, Result};
use serde::Deserialize;
use std::collections::BTreeMap;

/// The file of a log that names a recent checkpoint.
pub const HINT: &str = "_last_checkpoint";

pub struct Segment {
    /// The log's folder.
    pub log: String,
    pub version: u64,
    /// Its parts. There are none if the commits start at version 0.
    pub checkpoint: Vec<InputFile>,
    pub commits: Vec<InputFile>,
}

impl Segment {
    /// The log is listed from the hinted checkpoint on, if that is whole.
    pub fn find(store: Store, table: &str) -> Result<Segment> {
        let log = &format!("{table}{DELTA_LOG}/");
        if let Some(version) = hinted_version(store, log)
            && let Ok(segment) = Segment::of(log, store.numbered(log, &format!("{version:020}"))?)
            && !segment.checkpoint.is_empty()
        {
            return Ok(segment);
        }
        Segment::of(log, store.numbered(log, "")?)
    }

    fn of(log: &str, files: Vec<InputFile>) -> Result<Segment> {
        let (mut commits, mut checkpoints) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for file in files {
            let name = file.name.rsplit('/').next().unwrap_or_default().to_owned();
            let words: Vec<_> = name.split('.').collect();
            let Some(version) = words[0].parse::<u64>().ok().filter(|_| words[0].len() == 20)
            else {
                continue;
            };
            // A version may have several checkpoints, which `kind` tells apart.
            let (parts, kind) = match words[1..] {
                ["json"] => {
                    commits.insert(version, file);
                    continue;
                }
                // A writer that failed may have left it.
                _ if file.size == 0 => continue,
                ["checkpoint", _, parts, "parquet"] => (parts.parse().unwrap_or(0), ""),
                ["checkpoint", "parquet"] | ["checkpoint", _, "json" | "parquet"] => (1, &*name),
                _ => continue,
            };
            checkpoints.entry((version, parts, kind.to_owned())).or_default().push(file);
        }
        // One whose parts are not all there is still being written, or never was finished.
        let whole = checkpoints.into_iter().rfind(|((_, parts, _), files)| *parts == files.len());
        let first = whole.as_ref().map_or(0, |((version, ..), _)| version.saturating_add(1));
        let commits = commits.split_off(&first);
        if let Some((missing, _)) =
            (first..=u64::MAX).zip(commits.keys()).find(|(next, found)| next != *found)
        {
            return Err(Fault::input(format!("the Delta log lacks its version {missing}")));
        }
        let checkpoint = whole.map(|(_, files)| files).unwrap_or_default();
        let version = commits.keys().next_back().copied().unwrap_or(first.saturating_sub(1));
        Ok(Segment {
            log: log.into(),
            version,
            checkpoint,
            commits: commits.into_values().collect(),
        })
    }
}

/// The hint only saves time, so one that cannot be read is no error.
fn hinted_version(store: Store, log: &str) -> Option<u64> {
    #[derive(Deserialize)]
    struct Hint {
        version: u64,
    }
    let file = store.file(&format!("{log}{HINT}")).ok()??;
    (1..=DELTA_HINT_BYTES).contains(&file.size).then_some(())?;
    Some(serde_json::from_slice::<Hint>(&store.read(&file, 0..file.size).ok()?).ok()?.version)
}
