//! The tasks of the step that is running, and what each is given.

use super::PlannedJob;
use super::notes::Notes;
use crate::input::SplitCount;
use crate::job::{
    AttemptId, InputFile, KeySample, Partition, Phase, Source, Split, SplitRule, Step, StepId,
    Task, TaskId, TaskResult, Work, limits,
};
use crate::output::Part;
use crate::scheduler::MapTask;
use crate::{input, shuffle};
use serde_bytes::ByteBuf;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hasher;
use twox_hash::XxHash3_64;

/// For each task of a step that writes parts: those of its winner, once it has one.
pub type StepParts = Vec<Option<Vec<Part>>>;

#[derive(Default)]
pub struct RunningStep {
    pub id: StepId,
    /// Each with its source.
    splits: Vec<(u32, Split)>,
    /// The partitions that the maps write. Small ones may share a reducer.
    pub reducers: u32,
    pub notes: Notes,
    has_cache: bool,
    compiles: bool,
    sides: BTreeMap<u32, Vec<InputFile>>,
    /// For a total order: each map's sample, until they become the ranges.
    samples: Option<HashMap<u32, Vec<KeySample>>>,
    /// Where small partitions may be merged: the bytes of each map's pairs, until that is settled.
    shuffled: Option<HashMap<u32, u64>>,
    ranges: Option<Vec<Partition>>,
    /// How many of the first reducers have their parts, and for how many of those the workers have
    /// been told to free the map output.
    stored: usize,
    released: usize,
}

impl RunningStep {
    /// `output_of` gives the parts of an earlier step, and `ranges` are those that an earlier run chose.
    /// It `has_reduced` if that run has finished a reducer.
    pub fn new(
        job: &PlannedJob,
        id: StepId,
        rule: SplitRule,
        output_of: impl Fn(u32) -> Vec<InputFile>,
        ranges: Option<Vec<Partition>>,
        has_reduced: bool,
    ) -> RunningStep {
        let plan = job.config().plan.step(id.step);
        let (mut splits, count) = (Vec::new(), split_count(job, plan, rule));
        for (index, source) in (0..).zip(&plan.sources) {
            let options = job.config().read_options(source);
            let parts = if let Source::Step(step) = source { output_of(*step) } else { Vec::new() };
            let input = source.input().and_then(|name| job.inputs.named.get(name));
            let files = input.map_or(&parts, |input| &input.files);
            let cut = match plan.reads_whole(index) {
                true => vec![input::uncut(source, files, options)],
                false => input::cut(source, files, options, &job.spec, count),
            };
            splits.extend(cut.into_iter().map(|split| (index, split)));
        }
        let stored = splits.iter().map(|(_, split)| split.size()).sum();
        let is_ordered = plan.shuffle.is_some_and(|shuffle| shuffle.total_order);
        // A step with blocks shuffles few of a table's columns, and cuts each reducer's share to fit its memory.
        let content = match plan.has_blocks() && !is_ordered {
            true => stored,
            false => splits.iter().map(|(_, split)| input::content_size(split)).sum(),
        };
        let is_default = plan.shuffle.is_some_and(|it| it.reducers.or(job.spec.reducers).is_none());
        let may_merge = job.app.is_script()
            && is_default
            && !(is_ordered || plan.has_blocks() || job.spec.cache.is_some() || has_reduced);
        RunningStep {
            id,
            splits,
            has_cache: job.spec.cache.is_some(),
            compiles: job.spec.compiles.unwrap_or(content >= limits::COMPILED_STEP_BYTES),
            reducers: plan
                .shuffle
                .map_or(0, |it| shuffle::reducers(&it, &job.spec, rule, stored, content)),
            sides: plan.sides.iter().map(|&step| (step, output_of(step))).collect(),
            samples: (is_ordered && ranges.is_none()).then(HashMap::new),
            shuffled: (may_merge && ranges.is_none()).then(HashMap::new),
            ranges,
            ..RunningStep::default()
        }
    }

    pub fn maps(&self) -> impl ExactSizeIterator<Item = MapTask> {
        self.splits.iter().map(|(_, split)| MapTask { size: split.size(), guesses: split.guesses })
    }

    /// The source and the size of each map's split.
    pub fn split_sizes(&self) -> impl Iterator<Item = (u32, u64)> {
        self.splits.iter().map(|(source, split)| (*source, split.size()))
    }

    /// With its source.
    pub fn largest_split(&self) -> Option<&(u32, Split)> {
        self.splits.iter().max_by_key(|(_, split)| split.size())
    }

    /// What a map reads, in words.
    pub fn describe_split(&self, task: TaskId) -> Option<String> {
        self.splits.get(task.index as usize).filter(|_| task.phase == Phase::Map)?.1.describe()
    }

    pub fn parts(&self) -> usize {
        if self.reducers == 0 { self.splits.len() } else { self.reduces() as usize }
    }

    /// Its reduce tasks.
    pub fn reduces(&self) -> u32 {
        self.ranges.as_ref().map_or(self.reducers, |it| it.len() as u32)
    }

    /// The source that a map reads.
    pub fn source(&self, task: TaskId) -> Option<u32> {
        (task.phase == Phase::Map).then(|| self.splits[task.index as usize].0)
    }

    /// A hash of its splits and its number of reducers.
    pub fn layout(&self) -> u64 {
        let mut hash = XxHash3_64::new();
        let mut add = |numbers: &[u64]| numbers.iter().for_each(|it| hash.write(&it.to_le_bytes()));
        add(&[self.reducers.into()]);
        for (source, split) in &self.splits {
            add(&[(*source).into(), split.pieces.len() as u64]);
            split.pieces.iter().for_each(|it| add(&[it.file.index.into(), it.start, it.end]));
        }
        hash.finish()
    }

    /// Takes from a map's result what the ranges are chosen by.
    pub fn add_map(&mut self, map: u32, done: &mut TaskResult) {
        let sample = std::mem::take(&mut done.sample);
        if let Some(samples) = &mut self.samples {
            samples.insert(map, sample);
        }
        if let Some(shuffled) = &mut self.shuffled {
            shuffled.insert(map, done.bytes_shuffled.unwrap_or(done.bytes_out));
        }
    }

    /// Once every map is done: chooses the ranges and gives them, if that is still to do.
    pub fn choose_ranges(&mut self) -> Option<Vec<Partition>> {
        let ranges = match self.samples.take() {
            Some(all) => shuffle::ranges(all.into_values().flatten().collect(), self.reducers),
            None => shuffle::merged(self.reducers, self.shuffled.take()?.into_values().sum())?,
        };
        Some(self.ranges.insert(ranges).clone())
    }

    /// Given the step's parts so far: the key below which map output is no longer needed, if that
    /// has moved on far enough to tell the workers.
    pub fn release(&mut self, parts: &StepParts) -> Option<ByteBuf> {
        let ranges = self.ranges.as_ref()?;
        self.stored += parts[self.stored..].iter().take_while(|part| part.is_some()).count();
        let Partition::Range { from, .. } = ranges.get(self.stored)? else { return None };
        if self.stored < self.released + ranges.len().div_ceil(limits::RELEASES) {
            return None;
        }
        self.released = self.stored;
        Some(from.clone())
    }

    /// With `--cache`: a number for the task that, for a map, stays the same when others come and go.
    pub fn seed(&self, task: TaskId) -> Option<u64> {
        let name =
            || match self.splits.get(task.index as usize).filter(|_| task.phase == Phase::Map) {
                Some((source, split)) => {
                    let first = split.pieces.first().map(|piece| (&piece.file.name, piece.start));
                    format!("{} {source} {first:?}", self.id)
                }
                None => task.to_string(),
            };
        self.has_cache.then(|| XxHash3_64::oneshot(name().as_bytes()))
    }

    /// `from` is where a map's split really starts, after a wrong guess.
    pub fn task(&self, id: TaskId, attempt: AttemptId, from: Option<u64>) -> Task {
        let TaskId { phase, index, .. } = id;
        let work = match (phase, &self.ranges) {
            (Phase::Map, _) => {
                let (source, split) = &self.splits[index as usize];
                let split = from.map_or_else(|| split.clone(), |from| split.starting_at(from));
                Work::Map { source: *source, split, reducers: self.reducers }
            }
            (Phase::Reduce, Some(ranges)) => Work::Reduce(ranges[index as usize].clone()),
            (Phase::Reduce, None) => Work::Reduce(Partition::Hashed(index)),
        };
        let (sides, compiles) = (self.sides.clone(), self.compiles);
        Task { id, attempt, work, sides, seed: self.seed(id), compiles }
    }
}

/// Each map starts its combiner from nothing, and writes a part in every partition folder. A step
/// with neither loses little by small splits, and a script may be slow enough to want them anyway.
fn split_count(job: &PlannedJob, step: &Step, rule: SplitRule) -> SplitCount {
    let is_cheap = match step.shuffle {
        // Each task of a step with blocks may have to build the tables of its joins.
        _ if step.has_blocks() => false,
        Some(shuffle) => shuffle.total_order || job.app.is_script(),
        None => job.config().write.partition_by.is_empty(),
    };
    match is_cheap && rule != SplitRule::Few {
        true if job.app.is_script() => SplitCount::Some,
        true => SplitCount::Many,
        false => SplitCount::Few,
    }
}

/// A finished step's parts, as a later step reads them.
pub fn files(step: StepId, parts: &StepParts) -> impl Iterator<Item = InputFile> {
    (0..).zip(parts.iter().flatten().flatten()).map(move |(index, part)| InputFile {
        name: part.label.map_or(format!("part {index} of step {step}"), |label| {
            format!("part {label:016x} of step {step}")
        }),
        index,
        ..part.file()
    })
}

#[test]
fn map_output_is_released_only_below_the_first_part_that_is_missing() {
    let key = |index: u8| ByteBuf::from([index]);
    let range = |index| Partition::Range { from: key(index), to: Some(key(index + 1)) };
    let mut step =
        RunningStep { ranges: Some((0..16).map(range).collect()), ..RunningStep::default() };
    let mut parts = vec![None; 16];
    let mut store = |index: usize| {
        parts[index] = Some(Vec::new());
        step.release(&parts).map(|key| key[0])
    };
    assert_eq!(
        [1, 2, 4, 0, 3, 5, 6].map(&mut store),
        [None, None, None, Some(3), Some(5), None, Some(7)]
    );
    assert_eq!((7..16).rev().filter_map(store).count(), 0, "the end of the step clears it all");
}
