//! The notes that the tasks of a step leave for the next revision of the plan.

use std::collections::HashMap;
use std::sync::Arc;

/// What a note takes beside its text.
const PER_NOTE: usize = 64;

#[derive(Default)]
pub struct Notes {
    /// Each different one, with the first task that left it.
    first_tasks: HashMap<String, u32>,
    bytes: usize,
}

impl Notes {
    pub fn add(&mut self, task: u32, note: &str) {
        let first = self.first_tasks.entry(note.into()).or_insert_with(|| {
            self.bytes += PER_NOTE + note.len();
            task
        });
        *first = task.min(*first);
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn in_task_order(self) -> Arc<[String]> {
        let mut all = Vec::from_iter(self.first_tasks.into_iter().map(|(note, task)| (task, note)));
        all.sort();
        all.into_iter().map(|(_, note)| note).collect()
    }
}
