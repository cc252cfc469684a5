//! From several maps' files to a reducer's batches, by each way that they can take.

use super::*;
use crate::job::{
    AttemptId, Batch, Column, Failure, Fetch, Meter, Partition, Phase, Records, Result, Section,
    Shuffle, Sink, Split, Task, TaskId, TaskOutput, Work,
};
use std::io::{Cursor, Read};
use std::sync::Arc;
use std::{fs, iter};

const REDUCERS: u32 = 20;

/// Map outputs on one worker.
struct Maps {
    folder: tempfile::TempDir,
    shuffle: Shuffle,
    outputs: Arc<MapOutputs>,
    consolidator: Arc<Consolidator>,
    attempts: Vec<AttemptId>,
    partitions: Vec<Partition>,
}

impl Maps {
    /// A map for each of `sizes`, with that many pairs. Their values tell them apart.
    fn new(seed: u64, total_order: bool, keys: u32, sizes: &[usize]) -> Maps {
        let (mut rng, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let index_memory = if rng.bool() { 0 } else { u64::MAX };
        let outputs = Arc::new(MapOutputs::new(folder.path().into(), index_memory));
        let shuffle = Shuffle { total_order, sort_values: false, reduces: true, reducers: None };
        let (attempts, mut samples) =
            (Vec::from_iter((0..sizes.len() as u64).map(AttemptId)), Vec::new());
        for (&attempt, &size) in iter::zip(&attempts, sizes) {
            let work = Work::Map { source: 0, split: Split::default(), reducers: REDUCERS };
            let id = TaskId::new(0, Phase::Map, attempt.0 as u32);
            let task =
                Task { id, attempt, work, sides: Default::default(), seed: None, compiles: false };
            let mut key = |_| match rng.u32(..keys) {
                0 => String::new(),
                key => format!("{key}{}", "-".repeat([0, 9, 14, 20, 300][key as usize % 41 / 10])),
            };
            let keys: Column = (0..size).map(&mut key).collect();
            let values: Column = (0..size).map(|pair| format!("{attempt} {pair}")).collect();
            let mut writer = MapWriter::new(&outputs, &task, &shuffle, REDUCERS, 0).unwrap();
            writer.pairs(keys.view(), values.view(), None).unwrap();
            samples.extend(writer.finish(Default::default()).unwrap().sample);
        }
        let partitions = match total_order {
            true => ranges(samples, REDUCERS),
            false => (0..REDUCERS).map(Partition::Hashed).collect(),
        };
        let consolidator = Arc::new(Consolidator::new(outputs.clone(), index_memory));
        Maps { folder, shuffle, outputs, consolidator, attempts, partitions }
    }

    /// What a reducer gets from `attempts`. With few `reducers`, nothing is consolidated.
    fn reduce(
        &self,
        attempts: &[AttemptId],
        partition: &Partition,
        reducers: u32,
        limit: u64,
    ) -> Result<Vec<Batch>, Failure> {
        let mut bytes = Vec::new();
        for mut sections in
            self.consolidator.clone().serve(attempts.to_vec(), partition.clone(), reducers)
        {
            sections.read_to_end(&mut bytes).unwrap();
        }
        let fetch = &mut Sections { attempts: attempts.iter(), bytes: Cursor::new(bytes) };
        let memory = SortMemory { limit, kept: u64::MAX, ceiling: u64::MAX };
        let sorted =
            gather(fetch, &self.shuffle, partition, &self.outputs, memory, &Meter::default())?;
        assert_eq!(fetch.bytes.position() as usize, fetch.bytes.get_ref().len());
        Ok(sorted.groups()?.collect::<Result<_>>()?)
    }

    fn assert_consolidating_changes_nothing(&self, attempts: &[AttemptId]) {
        for partition in &self.partitions {
            let reduce = |reducers| self.reduce(attempts, partition, reducers, u64::MAX).unwrap();
            assert!(reduce(REDUCERS) == reduce(1), "{partition:?}");
        }
    }

    fn consolidated_files(&self) -> Vec<std::path::PathBuf> {
        let entries = fs::read_dir(self.folder.path().join("consolidated")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

struct Sections<'a> {
    attempts: std::slice::Iter<'a, AttemptId>,
    bytes: Cursor<Vec<u8>>,
}

impl Fetch for Sections<'_> {
    fn next(&mut self) -> Result<Option<Section<'_>>> {
        let task = TaskId::new(0, Phase::Map, 0);
        Ok(self.attempts.next().map(|&attempt| Section { task, attempt, bytes: &mut self.bytes }))
    }
}

#[test]
fn consolidated_outputs_give_each_reducer_the_same_batches() {
    for seed in 0..8 {
        // The one in the middle is not small.
        let sizes = [&[300, 0, 1, 40].repeat(5)[..], &[5_000], &[200; 20]].concat();
        let maps =
            Maps::new(seed, seed % 2 == 0, [3, 50, 2_000, 1 << 30][seed as usize / 2], &sizes);
        maps.assert_consolidating_changes_nothing(&maps.attempts);
        assert_eq!(maps.consolidated_files().len(), 2);

        // Maps that have run again leave gaps in the list.
        let mut attempts = maps.attempts.clone();
        attempts.retain(|attempt| attempt.0 % 7 != 3);
        attempts.swap(1, 30);
        maps.assert_consolidating_changes_nothing(&attempts);

        maps.attempts[..20].iter().for_each(|&it| maps.consolidator.forget(Some(it)));
        assert_eq!(maps.consolidated_files().len(), 1);
        maps.consolidator.forget(None);
        assert!(maps.consolidated_files().is_empty());
    }
}

#[test]
fn merged_partitions_give_the_groups_of_their_parts() {
    let mut maps = Maps::new(3, false, 2_000, &[300; 20]);
    let groups = |maps: &Maps| {
        let reduce = |it| maps.reduce(&maps.attempts, it, 1, u64::MAX).unwrap();
        let mut all = Vec::new();
        for batch in maps.partitions.iter().flat_map(reduce) {
            let Records::Groups(groups) = batch.records else { panic!("a reducer gets groups") };
            let mut values = groups.values.view().iter().map(<[u8]>::to_vec);
            for (key, &count) in iter::zip(groups.keys.view().iter(), &groups.counts) {
                all.push((key.to_vec(), Vec::from_iter(values.by_ref().take(count as usize))));
            }
        }
        all.sort();
        all
    };
    let apart = groups(&maps);
    maps.partitions = merged(REDUCERS, 150_000).unwrap();
    assert_eq!(maps.partitions.len(), 3);
    assert!(groups(&maps) == apart);
    maps.assert_consolidating_changes_nothing(&maps.attempts);
}

#[test]
fn a_damaged_consolidated_file_gives_way_to_the_small_outputs() {
    for total_order in [false, true] {
        let maps = Maps::new(1, total_order, 500, &[100; 20]);
        maps.assert_consolidating_changes_nothing(&maps.attempts);
        assert!(maps.consolidator.repeats_itself());
        fs::write(&maps.consolidated_files()[0], "damaged").unwrap();
        maps.assert_consolidating_changes_nothing(&maps.attempts);
        assert!(!maps.consolidator.repeats_itself());
    }
}

#[test]
fn a_damaged_small_output_is_blamed_on_its_own_map() {
    for (total_order, is_missing) in [(false, false), (true, false), (false, true), (true, true)] {
        let maps = Maps::new(2, total_order, 500, &[100; 20]);
        let path = maps.outputs.path(AttemptId(7));
        let mut bytes = fs::read(&path).unwrap();
        bytes[20] ^= 1;
        if is_missing { fs::remove_file(path) } else { fs::write(path, bytes) }.unwrap();
        let blamed = maps.partitions.iter().filter_map(|partition| {
            match maps.reduce(&maps.attempts, partition, REDUCERS, u64::MAX).err()? {
                Failure::Fetch { attempt, .. } => Some(attempt.0),
                other => panic!("{other:?}"),
            }
        });
        assert_eq!(std::collections::BTreeSet::from_iter(blamed), [7].into());
    }
}

/// In memory, pairs are grouped many at a time. From spills they come one by one.
#[test]
fn batches_end_at_the_same_pairs_with_and_without_spills() {
    for (seed, keys) in [(0, 2), (1, 30), (2, 9_000), (3, 1 << 30)] {
        let maps = Maps::new(seed, true, keys, &[40_000, 50_000]);
        let all = Partition::Range { from: Default::default(), to: None };
        let reduce = |limit| maps.reduce(&maps.attempts, &all, 1, limit).unwrap();
        let batches = reduce(u64::MAX);
        assert!(batches.len() > 3 && batches == reduce(1 << 20), "{keys} keys");
    }
}
