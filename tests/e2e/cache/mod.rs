//! `--cache`.

mod folder;
mod model;
mod reuse;
mod tenants;

use crate::support::{Dir, prose};

/// The tasks of each phase of the last job that had to run.
fn ran(dir: &Dir) -> Vec<u64> {
    let count = |phase: &serde_json::Value| {
        phase["tasks"].as_u64().unwrap() - phase["cached"].as_u64().unwrap()
    };
    dir.report()["phases"].as_array().unwrap().iter().map(count).collect()
}

/// Four files in `in`, each of which is three splits under [`JOB`].
fn corpus() -> Dir {
    let dir = Dir::new();
    for seed in 0..4 {
        dir.write(&format!("in/{seed}.txt"), prose(seed, 10 << 10, 500) + &" ".repeat(6 << 10));
    }
    dir
}

const JOB: &str = "in --split-size 8KiB --reducers 4 --cache c";

/// The files of the entries in the cache `c`.
fn entry_files(dir: &Dir) -> Vec<std::path::PathBuf> {
    let all = walkdir::WalkDir::new(dir.path("c/_mr-cache-v1/entries")).sort_by_file_name();
    all.into_iter()
        .flatten()
        .filter(|it| it.file_type().is_file())
        .map(|it| it.into_path())
        .collect()
}
