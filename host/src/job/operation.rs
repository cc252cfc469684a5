//! The operations of a step, as `wit/operations.wit` describes them, and what a task spent on each.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

/// One thing that a step does to its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub name: String,
    pub is_of_reduce: bool,
    /// Empty for the app's own.
    pub file: String,
    pub line: u32,
    pub code: String,
    /// Only if it calls a function.
    pub compilation: Option<Compilation>,
}

impl Operation {
    /// Such as `job.py:3`.
    pub fn source(&self, app_file: &str) -> String {
        let file = if self.file.is_empty() { app_file } else { &self.file };
        format!("{file}:{}", self.line.max(1))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compilation {
    pub is_compiled: bool,
    pub reason: Option<String>,
}

/// The rows of one operation in one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OperationRows {
    pub rows_in: u64,
    pub rows_out: u64,
    pub fallback_rows: u64,
    pub compilation: Option<Compilation>,
}

/// CPU time, by the number of the operation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OperationTimes(pub BTreeMap<u32, Duration>);

impl OperationTimes {
    pub fn add(&mut self, operation: u32, time: Duration) {
        let total = self.0.entry(operation).or_default();
        *total = total.saturating_add(time);
    }

    pub fn total(&self) -> Duration {
        self.0.values().fold(Duration::ZERO, |total, time| total.saturating_add(*time))
    }
}
