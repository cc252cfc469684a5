//! How many reducers a step has, and for a total order which keys each gets.

use crate::job::limits::{KIB, MIB};
use crate::job::{KeySample, Partition, Shuffle, Spec, SplitRule};
use serde_bytes::ByteBuf;

/// The input for each reducer by default. A hashed shuffle mostly carries less than its input; a
/// total order carries all of it.
const HASHED_SHARE: u64 = 32 * MIB;
const ORDERED_SHARE: u64 = 24 * MIB;
/// A total order loses little by small reducers, so up to this many get half a share each. A slow
/// one then leaves the other cores idle for less time.
const MANY_ORDERED: u64 = 96;
/// From this input on, a second reducer gains more than it costs.
const TWO_FROM: u64 = 2 * MIB;
/// People want few parts; past this many, reducers spill instead.
const MOST_BY_DEFAULT: u64 = 4_096;
/// A script takes about as long to start as to reduce this much.
const MERGED_SHARE: u64 = 64 * KIB;

/// How many reducers a step has, given the size of all its splits as they are stored and of their
/// content. With `--cache` it is a power of two, so that it seldom changes as an input grows.
pub fn reducers(shuffle: &Shuffle, spec: &Spec, rule: SplitRule, stored: u64, content: u64) -> u32 {
    let share = if shuffle.total_order { ORDERED_SHARE } else { HASHED_SHARE };
    let count = match rule {
        SplitRule::Few | SplitRule::ManyWhereCheap => stored.div_ceil(share),
        SplitRule::ReducersByContent if shuffle.total_order => {
            content.div_ceil(share / 2).min(MANY_ORDERED).max(content.div_ceil(share))
        }
        SplitRule::ReducersByContent => content.div_ceil(share),
    };
    let least = if stored < TWO_FROM { 1 } else { 2 };
    let count = count.clamp(least, MOST_BY_DEFAULT) as u32;
    let default = if spec.cache.is_some() { count.next_power_of_two() } else { count };
    shuffle.reducers.or(spec.reducers).unwrap_or(default)
}

/// Fewer shares of a hashed shuffle's `partitions`, if its maps have left only so many `bytes`.
pub fn merged(partitions: u32, bytes: u64) -> Option<Vec<Partition>> {
    let count = bytes.div_ceil(MERGED_SHARE).max(2);
    let edge = |share: u64| (share * u64::from(partitions) / count) as u32;
    let share = |it| Partition::Merged { from: edge(it), to: edge(it + 1) };
    (count < partitions.into()).then(|| (0..count).map(share).collect())
}

/// Exactly `reducers` ranges that cover all keys, whatever the order of `samples`.
pub fn ranges(mut samples: Vec<KeySample>, reducers: u32) -> Vec<Partition> {
    samples.sort_unstable_by(|a, b| a.key.cmp(&b.key));
    let mut bounds: Vec<ByteBuf> =
        quantiles(&samples, reducers, 0.0).map(|sample| sample.key.clone()).collect();
    bounds.resize(reducers as usize, ByteBuf::new());
    bounds[0].clear();
    let range =
        |i: usize| Partition::Range { from: bounds[i].clone(), to: bounds.get(i + 1).cloned() };
    (0..bounds.len()).map(range).collect()
}

/// At most `most` samples that stand for all of `samples`. Maps of similar data would all pick the
/// same keys, so each starts at another `phase` between 0 and 1.
pub(super) fn thin(mut samples: Vec<KeySample>, most: u32, phase: f64) -> Vec<KeySample> {
    if samples.len() <= most as usize {
        return samples;
    }
    samples.sort_unstable_by(|a, b| a.key.cmp(&b.key));
    let weight = samples.iter().map(|sample| sample.weight).sum::<u64>().div_ceil(most.into());
    quantiles(&samples, most, phase)
        .map(|sample| KeySample { key: sample.key.clone(), weight })
        .collect()
}

/// The samples at `(i + phase) / count` of the total weight; none if there are none.
fn quantiles(sorted: &[KeySample], count: u32, phase: f64) -> impl Iterator<Item = &KeySample> {
    let total: f64 = sorted.iter().map(|sample| sample.weight as f64).sum();
    let (mut at, mut below) = (0, 0.0);
    (0..count).map_while(move |i| {
        let target = total * (f64::from(i) + phase) / f64::from(count);
        while at + 1 < sorted.len() && below + sorted[at].weight as f64 <= target {
            below += sorted[at].weight as f64;
            at += 1;
        }
        sorted.get(at)
    })
}

#[test]
fn each_rule_keeps_its_number_of_reducers() {
    let count = |rule, total_order, stored: u64, content: u64| {
        let shuffle = Shuffle { total_order, sort_values: false, reduces: true, reducers: None };
        reducers(&shuffle, &Spec::default(), rule, stored * MIB, content * MIB)
    };
    for older in [SplitRule::Few, SplitRule::ManyWhereCheap] {
        assert_eq!([false, true].map(|ordered| count(older, ordered, 960, 3_840)), [30, 40]);
    }
    let rule = SplitRule::ReducersByContent;
    assert_eq!(count(rule, false, 240, 960), 30);
    assert_eq!(count(rule, false, 1, 4), 1);
    let ordered = [1, 2, 960, 1_152, 2_304, 2_400, 1 << 20].map(|mib| count(rule, true, mib, mib));
    assert_eq!(ordered, [1, 2, 80, 96, 96, 100, 4_096]);
}
