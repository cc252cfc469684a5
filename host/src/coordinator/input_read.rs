//! How much of the job's inputs this run has read: [`Report::bytes_read`](crate::job::Report).

use super::step::RunningStep;
use crate::job::{Phase, Source, TaskId};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct InputRead {
    /// For each map of the running step, the most that one of its attempts has read.
    by_map: Vec<MapRead>,
    /// For each source of the running step that is an input: that input, and its maps' sum.
    by_source: Vec<Option<(String, u64)>>,
    /// The most that any one source has read of each input.
    by_input: BTreeMap<String, u64>,
    /// What planning has read, for the keys of `within`.
    for_keys: u64,
}

struct MapRead {
    source: usize,
    size: u64,
    read: u64,
}

impl InputRead {
    pub fn after(for_keys: u64) -> InputRead {
        InputRead { for_keys, ..InputRead::default() }
    }

    pub fn begin_step(&mut self, step: &RunningStep, sources: &[Source]) {
        let unread = |(source, size)| MapRead { source: source as usize, size, read: 0 };
        self.by_map = step.split_sizes().map(unread).collect();
        self.by_source = sources.iter().map(|it| Some((it.input()?.into(), 0))).collect();
    }

    /// Notes that an attempt at `task` has read `bytes` so far.
    pub fn note(&mut self, task: TaskId, bytes: u64) {
        if task.phase != Phase::Map {
            return;
        }
        let map = &mut self.by_map[task.index as usize];
        let Some((input, sum)) = &mut self.by_source[map.source] else { return };
        let more = bytes.min(map.size).saturating_sub(map.read);
        map.read += more;
        *sum += more;
        let most = self.by_input.entry(input.clone()).or_default();
        *most = (*most).max(*sum);
    }

    pub fn total(&self) -> u64 {
        self.for_keys + self.by_input.values().sum::<u64>()
    }
}
