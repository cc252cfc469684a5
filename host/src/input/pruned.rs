//! The folders that `--where` has ruled out. Their names still count toward their fields' types, so
//! that `month=10` is text beside `month=09` whichever of them is read.

use super::partition;
use crate::job::FolderField;
use crate::job::limits::PRUNED_FOLDERS;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Pruned {
    values: BTreeMap<String, BTreeSet<String>>,
    /// Those on a disk that were not listed.
    unlisted: Vec<PathBuf>,
}

impl Pruned {
    pub fn add(&mut self, fields: &[FolderField]) {
        for FolderField { name, value, .. } in fields {
            self.values.entry(name.clone()).or_default().extend(value.clone());
        }
    }

    pub fn add_unlisted(&mut self, folder: &str) {
        self.unlisted.extend((self.unlisted.len() < PRUNED_FOLDERS).then(|| folder.into()));
    }

    /// Lists the folders above the field's own, but none that holds only files.
    pub fn values_of(&self, name: &str) -> BTreeSet<String> {
        let mut values = self.values.get(name).cloned().unwrap_or_default();
        let own = |folder: &Path| {
            let fields = partition::fields_of(&folder.to_string_lossy());
            fields.into_iter().find(|field| field.name == name)
        };
        let mut pending: Vec<_> =
            self.unlisted.iter().filter(|it| own(it).is_none()).cloned().collect();
        for _ in 0..PRUNED_FOLDERS {
            let Some(folder) = pending.pop() else { break };
            // Damage in what is skipped goes unnoticed.
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            let is_field =
                |entry: &std::fs::DirEntry| entry.file_name().as_encoded_bytes().contains(&b'=');
            for path in entries.filter(is_field).map(|it| it.path()).filter(|it| it.is_dir()) {
                match own(&path) {
                    Some(field) => values.extend(field.value),
                    None => pending.push(path),
                }
            }
        }
        values
    }
}
