//! A map's runs for a total order. The reducers' ranges are not known until every map is done, so
//! a run is cut by key into many short bands. Their reducer sorts within them.

use super::block::Pair;
use super::buffer::Buffer;
use super::index::label_of;
use super::map_file::MapFile;
use super::ranges;
use super::sort::SortOrder;
use crate::job::{KeySample, Result};
use serde_bytes::ByteBuf;
use std::io;

/// The memory of one run, for each reducer and in all. A small run is sorted within the cache; a
/// large one spares each reducer reads.
const RUN_PER_REDUCER: usize = 128 << 10;
const RUN: (usize, usize) = (4 << 20, 16 << 20);
/// The bytes of a band of pairs of the mean size. One with larger pairs has several blocks.
const BAND: (usize, usize) = (4 << 10, 64 << 10);
/// The keys that each run offers as samples.
const SAMPLES_PER_RUN: usize = 256;

pub struct Ordered {
    buffer: Buffer,
    run_size: usize,
    band_size: usize,
    samples: Vec<KeySample>,
    most_samples: u32,
    phase: f64,
}

impl Ordered {
    pub fn new(keep: u64, reducers: u32, map: u32) -> Result<Ordered> {
        let run_size = (reducers as usize * RUN_PER_REDUCER).clamp(RUN.0, RUN.1);
        Ok(Ordered {
            buffer: Buffer::new(keep)?,
            run_size,
            // A reducer reads half a band too much at each end of its share of each run.
            band_size: (run_size / 16 / reducers as usize).clamp(BAND.0, BAND.1),
            samples: Vec::new(),
            // More reducers mean more maps, and the coordinator holds the samples of them all.
            most_samples: (32_768 / reducers).clamp(32, 256),
            phase: (0.5 + f64::from(map) * std::f64::consts::GOLDEN_RATIO).fract(),
        })
    }

    /// For a file from which each reducer wants little.
    pub fn for_short_reads() -> Result<Ordered> {
        Ok(Ordered { band_size: BAND.0, ..Ordered::new(0, 1, 0)? })
    }

    pub fn extend<'a>(
        &mut self,
        file: &mut MapFile,
        pairs: impl Iterator<Item = Pair<'a>>,
    ) -> io::Result<()> {
        for pair in pairs {
            self.buffer.push(pair);
            if self.buffer.cost() >= self.run_size {
                self.flush(file)?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, file: &mut MapFile) -> io::Result<()> {
        if self.buffer.cost() == 0 {
            return Ok(());
        }
        let band = 1 << (self.band_size / self.buffer.pair_size()).max(1).ilog2();
        self.buffer.sort(SortOrder::InBands(band), |_| true);
        self.sample();
        let (mut sorted, mut last) = (self.buffer.cursor(), None);
        while sorted.len() > 0 {
            let first = label_of(sorted.key(0));
            file.label(last.map_or(first, |last| shortest_above(last, first)));
            last = Some(label_of(sorted.key(band.min(sorted.len()) - 1)));
            for pair in sorted.by_ref().take(band) {
                if file.push(pair) > BAND.1 {
                    file.close_block()?;
                }
            }
            file.close_block()?;
        }
        file.end_run(last.expect("it has a pair"))?;
        self.buffer.clear();
        Ok(())
    }

    fn sample(&mut self) {
        let sorted = self.buffer.cursor();
        let stride = sorted.len().div_ceil(SAMPLES_PER_RUN);
        let weight = (self.buffer.cost() * stride / sorted.len()) as u64;
        let places = ((stride as f64 * self.phase) as usize..sorted.len()).step_by(stride);
        self.samples.extend(
            places.map(|at| KeySample { key: ByteBuf::from(label_of(sorted.key(at))), weight }),
        );
        if self.samples.len() > 64 * SAMPLES_PER_RUN {
            let samples = std::mem::take(&mut self.samples);
            self.samples = ranges::thin(samples, 16 * SAMPLES_PER_RUN as u32, self.phase);
        }
    }

    pub fn into_sample(self) -> Vec<KeySample> {
        ranges::thin(self.samples, self.most_samples, self.phase)
    }
}

/// The shortest start of `key` that is above `last`, or all of it.
fn shortest_above<'a>(last: &[u8], key: &'a [u8]) -> &'a [u8] {
    let shared = key.iter().zip(last).take_while(|(a, b)| a == b).count();
    &key[..key.len().min(shared + 1)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::{AttemptId, Partition};
    use crate::shuffle::{MapOutputs, block};

    /// The keys within `slice` that a reducer is served.
    fn served(outputs: &MapOutputs, from: &[u8], to: Option<&[u8]>) -> io::Result<Vec<Vec<u8>>> {
        let slice = Partition::Range { from: ByteBuf::from(from), to: to.map(ByteBuf::from) };
        let (mut section, mut payloads) = (outputs.serve(AttemptId(1), &slice), Vec::new());
        while block::append_block(&mut section, &mut payloads)? {}
        let mut keys: Vec<_> = block::pairs(&payloads).map(|(key, _)| key.to_vec()).collect();
        keys.retain(|key| **key >= *from && to.is_none_or(|to| **key < *to));
        keys.sort();
        Ok(keys)
    }

    #[test]
    fn a_release_frees_the_keys_below_it_and_no_others() {
        for (seed, index_memory) in [(0, 0), (1, u64::MAX), (2, u64::MAX)] {
            let mut rng = fastrand::Rng::with_seed(seed);
            let dir = tempfile::tempdir().unwrap();
            let outputs = MapOutputs::new(dir.path().into(), index_memory);
            // A few values are larger than a block, and with the last seed keys repeat a lot.
            let letters = if seed == 2 { b'b' } else { b'z' };
            let mut pair = |_| {
                let key: Vec<_> = (0..rng.usize(..9)).map(|_| rng.u8(b'a'..=letters)).collect();
                (key, vec![1; if rng.u16(..5_000) == 0 { 100_000 } else { 90 }])
            };
            let pairs: Vec<_> = (0..60_000).map(&mut pair).collect();
            let mut file = MapFile::create(&outputs, AttemptId(1)).unwrap();
            let mut ordered = Ordered::new(0, 8, 0).unwrap();
            let padded = pairs.iter().map(|(key, value)| (key[..].into(), value[..].into()));
            ordered.extend(&mut file, padded).and_then(|()| ordered.flush(&mut file)).unwrap();
            file.publish().unwrap();

            let mut keys: Vec<_> = pairs.into_iter().map(|(key, _)| key).collect();
            keys.sort();
            assert!(served(&outputs, b"", None).unwrap() == keys, "seed {seed}");
            for bound in keys.iter().skip(20_000).step_by(13_000) {
                outputs.release(AttemptId(1), bound);
                let rest = &keys[keys.partition_point(|key| key < bound)..];
                assert!(served(&outputs, bound, None).unwrap() == rest, "seed {seed}");
                assert!(served(&outputs, b"", Some(bound)).is_err(), "seed {seed}");
            }
        }
    }
}
