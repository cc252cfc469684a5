//! Tables whose log names their files. Replacing a file corrupts such a table, and one that is added
//! is never read, and is deleted by the table's next clean-up.

use crate::job::{Fault, Result};
use crate::storage::Bucket;
use std::fs;
use std::path::Path;

/// Each format, the folder that holds its log, and what is in the name of some file there.
const LOGS: [(&str, &str, &str); 4] = [
    ("a Delta", "_delta_log", ""),
    ("a Hudi", ".hoodie", ""),
    ("an Iceberg", "metadata", ".metadata.json"),
    ("a Spark streaming", "_spark_metadata", ""),
];

/// Refuses if `folder`, which need not exist, is such a table or lies in one.
pub fn check_folder(folder: &Path) -> Result<()> {
    let real = folder.ancestors().find_map(|it| it.canonicalize().ok()).unwrap_or_default();
    real.ancestors().try_for_each(check_only)
}

/// The same, for `folder` alone.
pub fn check_only(folder: &Path) -> Result<()> {
    check(&folder.to_string_lossy(), |log, sign| {
        let mut entries = fs::read_dir(folder.join(log)).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().contains(sign))
    })
}

/// The same, for the prefixes above `key`. Whoever may only write below it cannot list those.
pub fn check_prefix(bucket: &Bucket, key: &str) -> Result<()> {
    let above = key.trim_end_matches('/').match_indices('/').map(|(slash, _)| &key[..=slash]);
    above.chain([""]).try_for_each(|prefix| {
        check(&bucket.url(prefix), |log, sign| {
            let found = bucket.list(&format!("{prefix}{log}/"), true).unwrap_or_default();
            found.objects.iter().any(|object| object.name.contains(sign))
        })
    })
}

fn check(table: &str, holds: impl Fn(&str, &str) -> bool) -> Result<()> {
    LOGS.iter().find(|(_, log, sign)| holds(log, sign)).map_or(Ok(()), |(format, ..)| {
        Err(Fault::usage(format!("the output would change {format} table without its log"))
            .in_file(table)
            .help("write outside the table, or to a Delta table's top with --output-format delta"))
    })
}
