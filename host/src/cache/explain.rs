//! Why a task was not found: how it differs from the same task in the app's last run
//! for the same [audience](super::keys::audience).

use super::folder::Folder;
use super::keys::{CHANGES, Ingredients, hash};
use crate::job::limits::EXPLAINED_TASKS;
use crate::job::{Dependencies, Task, Work};
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// The start of each of a task's ingredients. It only explains, so it need not resist forgery.
#[derive(PartialEq, Serialize, Deserialize)]
struct Note {
    always: [u32; CHANGES.len()],
    conditional: [u32; 3],
    depends_on: Dependencies,
}

/// The tasks of a run, by their seeds.
type Notes = HashMap<u64, Note>;

pub struct Explainer {
    key: Hash,
    /// Read when it is first needed.
    last_run: Option<Notes>,
    this_run: Notes,
}

impl Explainer {
    pub fn new(app_name: &str, audience: Hash) -> Explainer {
        Explainer {
            key: hash(&("the last run of", app_name, audience.as_bytes())),
            last_run: None,
            this_run: Notes::new(),
        }
    }

    pub fn note(&mut self, task: &Task, ingredients: &Ingredients, depends_on: Dependencies) {
        self.this_run.insert(task.seed.unwrap_or(0), Note::of(ingredients, depends_on));
    }

    /// A line for each of the tasks of one phase that were `missed`.
    pub fn explain(
        &mut self,
        missed: &[(&Task, Option<&Ingredients>)],
        folder: &Folder,
    ) -> Vec<String> {
        let last_run =
            self.last_run.get_or_insert_with(|| folder.read(&self.key).unwrap_or_default());
        let line = |(task, ingredients): &(&Task, Option<&Ingredients>)| {
            let why = match (ingredients, last_run.get(&task.seed.unwrap_or(0))) {
                (None, _) => "its input could not be hashed",
                (Some(now), Some(then)) => Note::of(now, then.depends_on).change_from(then),
                _ if last_run.is_empty() => "the cache holds no earlier run of this app",
                _ => "the last run had no such task",
            };
            format!("{}{} is not in the cache: {why}", task.id, reads(task))
        };
        let mut lines: Vec<_> = missed.iter().take(EXPLAINED_TASKS).map(line).collect();
        let more = missed.len() - lines.len();
        lines.extend(
            (more > 0).then(|| format!("{more} more tasks of that phase are not in the cache")),
        );
        lines
    }

    pub fn save(&self, folder: &Folder) {
        // Without it, the next run can only say less.
        let _ = folder.publish(&self.key, |_| Ok(&self.this_run));
    }
}

impl Note {
    fn of(ingredients: &Ingredients, depends_on: Dependencies) -> Note {
        let start =
            |hash: Hash| u32::from_le_bytes(*hash.as_bytes().first_chunk().expect("it is longer"));
        let Ingredients { always, wall_clock, file_index, whole_file } = *ingredients;
        Note {
            always: always.map(start),
            conditional: [wall_clock, file_index, whole_file].map(start),
            depends_on,
        }
    }

    fn change_from(&self, then: &Note) -> &'static str {
        let Dependencies { wall_clock, file_index, whole_file, timing, .. } = then.depends_on;
        let always = CHANGES
            .into_iter()
            .enumerate()
            .map(|(at, why)| (self.always[at] != then.always[at], why));
        let differs = |at: usize| self.conditional[at] != then.conditional[at];
        let conditional = [
            (whole_file && differs(2), "its file has changed"),
            (
                wall_clock && differs(0),
                "it reads the clock, as `import logging` does too; pass --now to fix the time",
            ),
            (
                file_index && differs(1),
                "it asks for its file's place in the input, which has moved",
            ),
            (timing, "it skipped a record for a timeout, so its result was not kept"),
        ];
        let first = always.chain(conditional).find(|(has_changed, _)| *has_changed);
        first.map_or("its entry was evicted, is damaged, or could not be written", |(_, why)| why)
    }
}

fn reads(task: &Task) -> String {
    let Work::Map { split, .. } = &task.work else { return String::new() };
    split.describe().map(|files| format!(" ({files})")).unwrap_or_default()
}
