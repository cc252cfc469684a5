//! The actions of a Delta log that no later one has replaced, which is what a checkpoint holds.

use super::actions::{Listener, Named, check_memory, decode};
use super::faults::parse;
use crate::job::Result;
use crate::job::limits::DELTA_ENTRY_BYTES;
use serde_json::Value;
use std::collections::BTreeMap;

/// Its kind, and its JSON as the log has it.
pub type Action = (&'static str, Vec<u8>);

/// What an action is about: a kind of thing, and which one.
type Subject = (&'static str, String);

#[derive(Default)]
pub struct Standing {
    pub actions: BTreeMap<Subject, Action>,
    /// What the current file of the log has added so far.
    added: Vec<(Subject, Action)>,
    held: u64,
}

impl Standing {
    fn replace(&mut self, subject: Subject, action: Action) {
        let beside = DELTA_ENTRY_BYTES + subject.1.len() as u64;
        self.held -=
            self.actions.insert(subject, action).map_or(0, |old| beside + old.1.len() as u64);
    }
}

impl Listener for Standing {
    fn kinds(&self, _: bool) -> &'static [&'static str] {
        &["add", "remove", "metaData", "protocol", "txn", "domainMetadata"]
    }

    fn act(&mut self, kind: &'static str, json: &[u8]) -> Result<()> {
        let subject = match kind {
            "add" | "remove" => {
                let Named { path, deletion_vector } = parse(json)?;
                (
                    "file",
                    format!("{:?}", (decode(&path), deletion_vector.as_ref().map(|it| it.id()))),
                )
            }
            "txn" => (kind, parse::<Value>(json)?["appId"].to_string()),
            "domainMetadata" => (kind, parse::<Value>(json)?["domain"].to_string()),
            _ => (kind, String::new()),
        };
        self.held += DELTA_ENTRY_BYTES + (subject.1.len() + json.len()) as u64;
        match kind {
            "add" => self.added.push((subject, (kind, json.into()))),
            _ => self.replace(subject, (kind, json.into())),
        }
        Ok(())
    }

    fn end_file(&mut self) {
        for (subject, action) in std::mem::take(&mut self.added) {
            self.replace(subject, action);
        }
    }

    fn check(&self, memory: u64) -> Result<()> {
        check_memory(self.held, memory)
    }
}
