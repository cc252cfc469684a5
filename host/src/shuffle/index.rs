//! Where each reducer's blocks lie in a map's file.

use crate::job::{Column, Partition};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::ops::Range;

/// The bytes of a key that labels and range bounds keep. Keys that agree this far share a reducer.
pub const LABEL_BYTES: usize = 256;

pub fn label_of(key: &[u8]) -> &[u8] {
    &key[..key.len().min(LABEL_BYTES)]
}

/// The first label of a partition, and the first of the next one.
pub fn labels_of(partition: &Partition) -> (ByteBuf, Option<ByteBuf>) {
    let label = |number: u32| ByteBuf::from(number.to_be_bytes());
    match partition {
        Partition::Hashed(number) => (label(*number), number.checked_add(1).map(label)),
        Partition::Merged { from, to } => (label(*from), Some(label(*to))),
        Partition::Range { from, to } => (from.clone(), to.clone()),
    }
}

/// The blocks with label `i` start at `starts[i]`. Each run ends with a label that has no block,
/// and is not below the others.
///
/// For a hashed shuffle a label is the partition, big-endian. For a total order, the keys under a
/// label lie between it and the next, once they are cut to [`LABEL_BYTES`].
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    labels: Column,
    starts: Vec<u64>,
    /// The place of each run's last label.
    runs: Vec<u32>,
}

impl Index {
    pub fn add(&mut self, label: &[u8], start: u64) {
        self.labels.push(label);
        self.starts.push(start);
    }

    pub fn end_run(&mut self, label: &[u8], end: u64) {
        self.runs.push(self.starts.len() as u32);
        self.add(label, end);
    }

    pub fn memory(&self) -> u64 {
        (128 + self.labels.data.len() + 12 * self.starts.len() + 4 * self.runs.len()) as u64
    }

    /// Whether its blocks are so small that a system call for each costs more than a copy.
    pub fn has_small_blocks(&self) -> bool {
        self.starts.last().is_some_and(|&end| end < (8 << 10) * self.starts.len() as u64)
    }

    pub fn shrink(&mut self) {
        self.labels.data.shrink_to_fit();
        self.labels.ends.shrink_to_fit();
        self.starts.shrink_to_fit();
    }

    /// The bytes of the file that hold all of `partition`, and for a range perhaps a little more.
    pub fn find(&self, partition: &Partition) -> Vec<Range<u64>> {
        let found = self.places(partition).map(|places| self.bytes_of(places));
        found.filter(|range| !range.is_empty()).collect()
    }

    /// The labels of those bytes, in each run.
    pub fn places(&self, partition: &Partition) -> impl Iterator<Item = Range<usize>> {
        self.runs().map(move |run| {
            let (start, end) = match partition {
                Partition::Hashed(partition) => {
                    let label = &partition.to_be_bytes()[..];
                    (self.seek(run.clone(), |it| it < label), self.seek(run, |it| it <= label))
                }
                Partition::Merged { from, to } => {
                    let below =
                        |end: &u32| self.seek(run.clone(), |it| it < &end.to_be_bytes()[..]);
                    (below(from), below(to))
                }
                Partition::Range { from, to } => (
                    self.first_with(&run, from),
                    self.seek(run, |it| to.as_ref().is_none_or(|to| it < &to[..])),
                ),
            };
            start..end
        })
    }

    pub fn bytes_of(&self, places: Range<usize>) -> Range<u64> {
        self.starts[places.start]..self.starts[places.end]
    }

    pub fn label(&self, place: usize) -> &[u8] {
        self.labels.view().get(place)
    }

    /// Each label, with the bytes of its blocks.
    pub fn labelled(&self) -> impl Iterator<Item = (&[u8], Range<u64>)> {
        self.runs().flatten().map(|place| (self.label(place), self.bytes_of(place..place + 1)))
    }

    /// Some labels of a run, as a run of their own.
    pub fn slice(&self, places: Range<usize>) -> Index {
        let mut slice = Index::default();
        places.clone().for_each(|place| slice.add(self.label(place), self.starts[place]));
        slice.end_run(self.label(places.end), self.starts[places.end]);
        slice
    }

    /// The bytes of the file that no range from `key` on reads.
    pub fn below(&self, key: &[u8]) -> impl Iterator<Item = Range<u64>> {
        self.runs().map(|run| self.starts[run.start]..self.starts[self.first_with(&run, key)])
    }

    /// The places of each run's labels, but for its last.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut first = 0;
        let lasts = self.runs.iter().map(|&last| last as usize);
        lasts.map(move |last| std::mem::replace(&mut first, last + 1)..last)
    }

    /// The first label of `run` under which there may be keys from `key` on.
    pub fn first_with(&self, run: &Range<usize>, key: &[u8]) -> usize {
        self.seek(run.start + 1..run.end + 1, |next| next < key) - 1
    }

    /// The first place in `range` whose label is not `before`.
    fn seek(&self, mut range: Range<usize>, before: impl Fn(&[u8]) -> bool) -> usize {
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            match before(self.label(middle)) {
                true => range.start = middle + 1,
                false => range.end = middle,
            }
        }
        range.start
    }
}
