//! A reducer's side of the shuffle: its share of every map output, fetched and sorted.

use super::block::{self, Header};
use super::buffer::Buffer;
use super::groups::{Cursor, Grouper, next_pairs};
use super::merge::Runs;
use super::outputs::MapOutputs;
use super::sort::SortOrder;
use crate::job::{
    Batch, Failure, Fault, Fetch, Meter, Pairs, Partition, Result, Section, Shuffle, is_exhaustion,
    limits,
};
use std::sync::atomic::Ordering::Relaxed;

/// A partition in key order, which can be read any number of times.
pub struct Sorted {
    buffer: Buffer,
    /// If there are any, they hold everything.
    runs: Option<Runs>,
    pub spills: u32,
    pub largest_pair: u64,
}

/// The bytes that a task may sort in.
#[derive(Clone, Copy)]
pub struct SortMemory {
    pub limit: u64,
    /// How many of them its thread may hold on to for its next task.
    pub kept: u64,
    /// The most that it may take for pairs that are larger than the limit.
    pub ceiling: u64,
}

pub fn gather(
    fetch: &mut dyn Fetch,
    shuffle: &Shuffle,
    partition: &Partition,
    outputs: &MapOutputs,
    memory: SortMemory,
    meter: &Meter,
) -> Result<Sorted, Failure> {
    let (mut buffer, mut runs) = (Buffer::new(memory.kept)?, None);
    let limit = buffer.capacity().min(memory.limit.min(limits::SORT_BYTES) as usize);
    let order = if shuffle.sort_values { SortOrder::ByKeyAndValue } else { SortOrder::ByKey };
    let sort = |buffer: &mut Buffer| match partition {
        Partition::Range { from, to } => {
            let (from, to) = (Bound::new(from), to.as_ref().map(|to| Bound::new(to)));
            let outside = buffer
                .sort(order, |key| !from.above(key) && to.as_ref().is_none_or(|to| to.above(key)));
            // The blocks at a range's ends hold keys of other partitions too.
            meter.bytes_in.fetch_sub(outside as u64, Relaxed);
        }
        _ if !shuffle.sort_values && buffer.group() => {}
        _ => _ = buffer.sort(order, |_| true),
    };
    let spill = |buffer: &mut Buffer, runs: Option<Runs>| {
        let mut runs = runs.map_or_else(|| Runs::new(outputs.dir(), shuffle.sort_values), Ok)?;
        sort(buffer);
        runs.add(buffer.cursor(), meter)?;
        buffer.clear();
        Ok::<_, Fault>(runs)
    };

    let mut largest = 0;
    while let Some(Section { task, attempt, bytes }) = fetch.next()? {
        let blame = |error: std::io::Error| match meter.beat() {
            Ok(()) if is_exhaustion(&error) => Failure::Worker(
                Fault::engine(format!("cannot read the output of {task}: {error}"))
                    .because_of(&error),
            ),
            Ok(()) => Failure::Fetch { task, attempt, reason: error.to_string() },
            Err(_) => Failure::Cancelled,
        };
        while let Some(header) = Header::read(bytes).map_err(blame)? {
            let (len, pairs) = (header.len as usize, header.pairs as usize);
            // A merge holds two blocks at least.
            if 2 * len as u64 > memory.ceiling {
                return Err(Fault::records_too_large().into());
            }
            if buffer.cost() > 0 && buffer.cost() + Buffer::cost_of(len, pairs) > limit {
                runs = Some(spill(&mut buffer, runs)?);
            }
            buffer.make_room(Buffer::cost_of(len, pairs))?;
            let payload = buffer.extend(len, pairs);
            header.read_payload(bytes, payload).map_err(blame)?;
            largest = largest.max(block::check_pairs(payload, header.pairs).map_err(blame)?);
            meter.bytes_in.fetch_add(len as u64, Relaxed);
            meter.beat()?;
        }
        meter.beat()?;
    }
    // A large pair is copied on its way out, and the copies need part of the same memory.
    let (largest_pair, is_large) = (largest as u64, largest >= limits::LARGE_RECORD_BYTES);
    let left = if is_large { limit.saturating_sub(5 * largest) } else { limit };
    if runs.is_none() && (!is_large || buffer.cost() <= left) {
        sort(&mut buffer);
        return Ok(Sorted { buffer, runs, spills: 0, largest_pair });
    }
    let runs = spill(&mut buffer, runs)?;
    buffer.shrink(0);
    Ok(Sorted {
        buffer,
        spills: runs.len() as u32,
        largest_pair,
        runs: Some(runs.reduce(outputs.dir(), limit, left, meter)?),
    })
}

/// One end of a range. Its first bytes, as a number, settle most comparisons.
struct Bound<'a> {
    key: &'a [u8],
    head: Option<u32>,
}

impl<'a> Bound<'a> {
    fn new(key: &'a [u8]) -> Self {
        Bound { key, head: key.first_chunk().copied().map(u32::from_be_bytes) }
    }

    #[inline]
    fn above(&self, key: &[u8]) -> bool {
        match (self.head, key.first_chunk().copied().map(u32::from_be_bytes)) {
            (Some(ours), Some(theirs)) if ours != theirs => ours > theirs,
            _ => self.key > key,
        }
    }
}

impl Sorted {
    /// What it holds while it is read.
    pub fn memory(&self) -> u64 {
        self.runs.as_ref().map_or(self.buffer.cost(), Runs::memory) as u64
    }

    /// The pairs grouped by key, a batch at a time.
    pub fn groups(&self) -> Result<Box<dyn Iterator<Item = Result<Batch>> + '_>> {
        let largest = self.largest_pair as usize;
        Ok(match &self.runs {
            Some(runs) => Box::new(Grouper::new(runs.merge()?)),
            None => Box::new(Grouper::new(self.buffer.cursor()).with_largest_pair(largest)),
        })
    }

    /// Calls `each` on the pairs as they are, a batch at a time.
    pub fn pairs(&self, each: impl FnMut(&Pairs) -> Result<()>) -> Result<()> {
        fn drain(
            mut cursor: impl Cursor,
            mut each: impl FnMut(&Pairs) -> Result<()>,
        ) -> Result<()> {
            let mut batch = Pairs::default();
            while next_pairs(&mut cursor, &mut batch)? {
                each(&batch)?;
            }
            Ok(())
        }
        match &self.runs {
            Some(runs) => drain(runs.merge()?, each),
            None => drain(self.buffer.cursor(), each),
        }
    }
}
