//! The operations that an app declares while it plans, and its tasks' measures of them.
//!
//! An app has no clock, and a call for each record would cost most of the speed. So it keeps the
//! number of the running operation in its own memory, and at each tick of the engine the host gives
//! that operation the CPU time since the last.

use crate::job::limits::OPERATIONS;
use crate::job::{Operation, OperationRows, OperationTimes, Plan, thread_cpu_time};
use std::collections::BTreeMap;
use std::time::Duration;
use wasmtime::component::WasmList;

#[derive(Default)]
pub struct Operations {
    declared: BTreeMap<u32, Vec<Operation>>,
    /// Of all that were declared, even if they have been replaced since.
    count: usize,
    /// A list of one number, in the memory of this store.
    pub running: Option<WasmList<u32>>,
    /// While the other component serves a call: the operation that made it.
    pub calling: Option<u32>,
    /// This thread's CPU time at the last sample.
    sampled_at: Duration,
    measured: Measured,
}

/// What one call of an app has found out about its operations.
#[derive(Default)]
pub struct Measured {
    pub rows: BTreeMap<u32, OperationRows>,
    pub times: OperationTimes,
    /// The operations that stand for the task's input and for its output.
    pub ends: Option<(u32, u32)>,
}

impl Operations {
    /// How many more a plan may declare.
    pub fn room(&self) -> usize {
        OPERATIONS - self.count
    }

    pub fn declare(&mut self, step: u32, operations: Vec<Operation>) {
        if !operations.is_empty() {
            self.count += operations.len();
            self.declared.insert(step, operations);
        }
    }

    pub fn apply(&mut self, mut plan: Plan) -> Plan {
        for (number, step) in (0..).zip(&mut plan.steps) {
            step.operations = self.declared.remove(&number).unwrap_or_default().into();
        }
        plan
    }

    pub fn watch(&mut self, running: WasmList<u32>, ends: (u32, u32)) {
        (self.running, self.measured.ends) = (Some(running), Some(ends));
        self.sampled_at = thread_cpu_time();
    }

    pub fn sample(&mut self, operation: u32, now: Duration) {
        let since = now.saturating_sub(std::mem::replace(&mut self.sampled_at, now));
        if (operation as usize) < OPERATIONS {
            self.measured.times.add(operation, since);
        }
    }

    pub fn rows(&mut self, operation: u32) -> Option<&mut OperationRows> {
        let is_listed = (operation as usize) < OPERATIONS;
        is_listed.then(|| self.measured.rows.entry(operation).or_default())
    }

    /// The time since the last sample is shared out as the rest was.
    pub fn finish(mut self) -> Measured {
        let sampled = self.measured.times.total();
        if !sampled.is_zero() {
            let rest = thread_cpu_time().saturating_sub(self.sampled_at);
            let scale = (sampled + rest).div_duration_f64(sampled);
            self.measured.times.0.values_mut().for_each(|time| *time = time.mul_f64(scale));
        }
        self.measured
    }
}
