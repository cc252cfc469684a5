//! A map's side of the shuffle: its pairs become runs of labelled blocks in one file.

use super::MapOutputs;
use super::block::{BlockBuilder, Pair};
use super::map_file::MapFile;
use super::ordered::Ordered;
use crate::job::{Cells, During, Items, Result, Shuffle, Sink, Task, TaskOutput, TaskResult};
use std::io;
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
            Ok(TaskResult { digest: file.publish()?, sample, ..done })
        };
        finish().during(|| format!("write map output in {}", dir.display()))
    }
}

impl Sink for MapWriter<'_> {
    fn pairs(&mut self, keys: Items, values: Items, routes: Option<&[u32]>) -> Result<()> {
        let (file, pairs) = (&mut self.file, keys.padded().zip(values.padded()));
        let written = match (&mut self.run, routes) {
            (Run::Ordered(run), _) => run.extend(file, pairs),
            (Run::Hashed(run), None) => {
                let count = run.partitions.len() as u64;
                let partition =
                    |key: &[u8]| (((XxHash3_64::oneshot(key) >> 32) * count) >> 32) as usize;
                run.extend(file, pairs.map(|pair| (partition(&pair.0), pair)))
            }
            (Run::Hashed(run), Some(routes)) => {
                let count = run.partitions.len();
                run.extend(file, routes.iter().map(|&route| route as usize % count).zip(pairs))
            }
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

    fn extend<'a>(
        &mut self,
        file: &mut MapFile,
        pairs: impl Iterator<Item = (usize, Pair<'a>)>,
    ) -> io::Result<()> {
        for (partition, (key, value)) in pairs {
            self.partitions[partition].push((key, value));
            // Tiny pairs count for more, since sorting them takes more than their bytes.
            self.size += 8 + key.len() + value.len();
            if self.size >= self.limit {
                self.flush(file)?;
            }
        }
        Ok(())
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
