//! The modules of `host` stand in tiers: each uses only lower ones, never a sibling. Within a
//! module, no files use each other in a circle.

use crate::support::root;
use std::collections::BTreeMap;
use std::path::Path;

const TIERS: &[&[&str]] = &[
    &["job", "platform"],
    &["net"],
    &["protocol", "types"],
    &["format", "storage"],
    &["scheduler", "sandbox", "shuffle", "input"],
    &["output"],
    &["cache", "task", "status", "toolchain"],
    &["planner", "coordinator", "worker"],
    &["run", "pipe"],
    &["mcp"],
    &["cli"],
];

#[test]
fn each_module_uses_only_lower_tiers() {
    let tier = |module: &str| TIERS.iter().position(|tier| tier.contains(&module));
    let source = root().join("host/src");
    for entry in walkdir::WalkDir::new(&source).min_depth(2).into_iter().flatten() {
        let path = entry.path().strip_prefix(&source).unwrap();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let module = path.iter().next().unwrap().to_str().unwrap();
        let own = tier(module).unwrap_or_else(|| panic!("{module} is in no tier"));
        let text = std::fs::read_to_string(entry.path()).unwrap();
        for rest in text
            .lines()
            .filter(|line| !line.trim().starts_with("//"))
            .flat_map(|line| line.split("crate::").skip(1))
        {
            let used = match rest.strip_prefix('{') {
                Some(list) => {
                    list.split([',', ' ', '}', ';']).filter(|name| !name.is_empty()).collect()
                }
                None => vec![rest.split(|c: char| !c.is_alphanumeric()).next().unwrap()],
            };
            for used in used.into_iter().filter(|&used| used != module) {
                assert!(
                    tier(used).is_some_and(|tier| tier < own),
                    "{} uses {used}",
                    path.display()
                );
            }
        }
    }
}

/// The source of each file in `folder` by its module's name, but for `mod.rs` and the tests.
fn sources(folder: &Path) -> BTreeMap<String, String> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let source = |path: std::path::PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".rs")?;
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests").next()?.lines();
        let code = code.filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>();
        (!["mod", "tests"].contains(&name)).then(|| (name.into(), code.join("\n")))
    };
    paths.filter_map(source).collect()
}

/// Whether `user` names the file `name`, or an item of it that their `mod.rs` exports.
fn uses(folder: &Path, files: &BTreeMap<String, String>, user: &str, name: &str) -> bool {
    let source = &files[name];
    let paths =
        files[user].split("super::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split(';').next().unwrap().split(',').collect(),
            None => vec![rest],
        });
    let is_boundary = |c: char| !c.is_alphanumeric() && c != '_';
    let defines = |item: &str| {
        let starts =
            ["struct", "enum", "trait", "type", "fn"].map(|it| format!("\npub {it} {item}"));
        starts.iter().any(|it| source.split(it).skip(1).any(|rest| rest.starts_with(is_boundary)))
    };
    let is_module = |first: &str| files.contains_key(first) || folder.join(first).is_dir();
    let mut firsts = paths.filter_map(|path| path.trim().split(is_boundary).next());
    firsts.any(|first| first == name || (!is_module(first) && defines(first)))
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    let folders = walkdir::WalkDir::new(root().join("host/src")).into_iter().flatten();
    for folder in folders.filter(|entry| entry.file_type().is_dir()) {
        // A file that uses no other, or that none uses, is in no circle.
        let files = sources(folder.path());
        let mut left = files.clone();
        let edge = |from: &String, to: &String| from != to && uses(folder.path(), &files, from, to);
        while let Some(free) = left.keys().find(|file| {
            !left.keys().any(|other| edge(file, other))
                || !left.keys().any(|other| edge(other, file))
        }) {
            left.remove(&free.clone());
        }
        assert!(left.is_empty(), "in {}: {:?}", folder.path().display(), left.keys());
    }
}
