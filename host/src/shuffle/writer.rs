//! A map's side of the shuffle: its pairs become runs of labelled blocks in one file.

use super::MapOutputs;
use super::block::{BlockBuilder, Pair};
use super::map_file::MapFile;
use super::ordered::Ordered;
use crate::job::{Cells, During, Items, Result, Shuffle, Sink, Task, TaskOutput, TaskResult};
use std::{io, iter};
use twox_hash::XxHash3_64;

pub struct MapWriter<'a> {
    file: MapFile<'a>,
    run: Run,
}

enum Run {
    Hashed(Hashed),
    Ordered(Ordered),
}

impl<'a> MapWriter<'a> {
    /// `keep` is the memory that this thread may hold on to between tasks.
    pub fn new(
        outputs: &'a MapOutputs,
        task: &Task,
        shuffle: &Shuffle,
        reducers: u32,
        keep: u64,
    ) -> Result<Self> {
        let run = match shuffle.total_order {
            true => Run::Ordered(Ordered::new(
                keep,
                reducers,
                task.seed.map_or(task.id.index, |seed| seed as u32),
            )?),
            false => Run::Hashed(Hashed::new(reducers)),
        };
        Ok(MapWriter { file: MapFile::create(outputs, task.attempt)?, run })
    }
}

impl TaskOutput for MapWriter<'_> {
    fn finish(self, done: TaskResult) -> Result<TaskResult> {
        let MapWriter { mut file, run } = self;
        let dir = file.dir();
        let finish = || {
            let sample = match run {
                Run::Hashed(mut run) => run.flush(&mut file).map(|()| Vec::new())?,
                Run::Ordered(mut run) => run.flush(&mut file).map(|()| run.into_sample())?,
            };
            let bytes_shuffled = Some(file.payload_bytes);
            Ok(TaskResult { digest: file.publish()?, sample, bytes_shuffled, ..done })
        };
        finish().during(|| format!("write map output in {}", dir.display()))
    }
}

impl Sink for MapWriter<'_> {
    fn pairs(&mut self, keys: Items, values: Items, routes: Option<&[u32]>) -> Result<()> {
        let file = &mut self.file;
        let written = match &mut self.run {
            Run::Ordered(run) => run.extend(file, keys.padded().zip(values.padded())),
            Run::Hashed(run) => run.add(file, keys, values, routes),
        };
        written.during(|| format!("write map output in {}", file.dir().display()))
    }

    fn rows(&mut self, _: &[Cells]) -> Result<()> {
        unreachable!("the sandbox lets no rows into a shuffle")
    }
}

/// Pairs by partition, unsorted: their reducer has to sort them anyway.
struct Hashed {
    partitions: Vec<BlockBuilder>,
    size: usize,
    limit: usize,
}

impl Hashed {
    fn new(reducers: u32) -> Hashed {
        // Small enough for the cache when partitions are few, and for worthwhile blocks when not.
        let limit = (reducers as usize * (64 << 10)).clamp(1 << 20, 6 << 20);
        Hashed {
            partitions: (0..reducers).map(|_| BlockBuilder::default()).collect(),
            size: 0,
            limit,
        }
    }

    /// It chooses the partitions of some pairs and then copies them: two short loops are quicker
    /// than one long one.
    fn add(
        &mut self,
        file: &mut MapFile,
        keys: Items,
        values: Items,
        routes: Option<&[u32]>,
    ) -> io::Result<()> {
        let (count, mut chosen, mut first) = (self.partitions.len() as u64, [0; 256], 0);
        while first < keys.len() {
            let rows = first..keys.len().min(first + chosen.len());
            match routes {
                Some(routes) => iter::zip(&mut chosen, &routes[rows.clone()])
                    .for_each(|(partition, route)| *partition = route % count as u32),
                None => iter::zip(&mut chosen, keys.padded_in(rows.clone())).for_each(
                    |(partition, key)| {
                        *partition = (((XxHash3_64::oneshot(&key) >> 32) * count) >> 32) as u32;
                    },
                ),
            }
            let pairs = keys.padded_in(rows.clone()).zip(values.padded_in(rows));
            first += self.push_until_full(&chosen, pairs);
            if self.size >= self.limit {
                self.flush(file)?;
            }
        }
        Ok(())
    }

    /// Says how many pairs it took.
    #[inline(never)]
    fn push_until_full<'a>(
        &mut self,
        chosen: &[u32],
        pairs: impl Iterator<Item = Pair<'a>>,
    ) -> usize {
        let (partitions, mut size, mut taken) = (&mut self.partitions[..], self.size, 0);
        for (&partition, (key, value)) in chosen.iter().zip(pairs) {
            partitions[partition as usize].push((key, value));
            // Tiny pairs count for more, since sorting them takes more than their bytes.
            (size, taken) = (size + 8 + key.len() + value.len(), taken + 1);
            if size >= self.limit {
                break;
            }
        }
        self.size = size;
        taken
    }

    fn flush(&mut self, file: &mut MapFile) -> io::Result<()> {
        let mut room = 2 * self.limit;
        for (partition, pending) in (0u32..).zip(&mut self.partitions) {
            if pending.pairs > 0 {
                file.label(&partition.to_be_bytes());
                file.block(pending)?;
            }
            // A skew that wanders would otherwise leave every partition with a whole run's room.
            match room.checked_sub(pending.memory()) {
                Some(left) => room = left,
                None => *pending = BlockBuilder::default(),
            }
        }
        self.size = 0;
        file.end_run(&u32::MAX.to_be_bytes())
    }
}
