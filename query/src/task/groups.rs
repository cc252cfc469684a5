//! A reducer's place in its input.

use crate::host::{self, Column, item_range};
use datafusion::arrow::buffer::Buffer;
use std::ops::Range;

#[derive(Default)]
pub struct Groups {
    batch: Option<GroupBatch>,
    /// The key whose values are being read.
    key: Option<Vec<u8>>,
}

/// Key `i` owns the next `counts[i]` values.
pub struct GroupBatch {
    pub keys: Column,
    pub counts: Vec<u32>,
    pub data: Buffer,
    pub ends: Vec<u32>,
    /// The first key and the first value that have not been given out.
    next: (usize, usize),
}

impl GroupBatch {
    pub fn next() -> Option<GroupBatch> {
        let host::Groups { keys, counts, values: Column { data, ends }, .. } = host::next_groups()?;
        Some(GroupBatch { keys, counts, data: Buffer::from_vec(data), ends, next: (0, 0) })
    }

    pub fn value(&self, index: usize) -> &[u8] {
        &self.data[item_range(&self.ends, index)]
    }
}

impl Groups {
    /// Skips what is left of the current key. False if there is no other.
    pub fn next_key(&mut self) -> bool {
        while self.values().is_some() {}
        self.key = self.batch.as_ref().map(|batch| batch.keys.get(batch.next.0).to_vec());
        self.key.is_some()
    }

    /// The next values of the current key.
    pub fn values(&mut self) -> Option<(&GroupBatch, Range<usize>)> {
        if self.batch.as_ref().is_none_or(|batch| batch.next.0 == batch.counts.len()) {
            self.batch = GroupBatch::next();
        }
        let batch = self.batch.as_mut()?;
        let (key, first) = batch.next;
        if self.key.as_deref() != Some(batch.keys.get(key)) {
            return None;
        }
        batch.next = (key + 1, first + batch.counts[key] as usize);
        Some((batch, first..batch.next.1))
    }
}
