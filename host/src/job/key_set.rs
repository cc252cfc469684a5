//! The keys that a data set's `within` lets through.
//!
//! There may be millions, so a job's settings hold only their digest. A worker fetches them once,
//! and all that is in one process shares one copy. They are never written to a disk.

use super::{Column, lock};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use twox_hash::XxHash3_64;

/// The bits that mark each integer, and the fewest for all of them.
const BITS_PER_INTEGER: usize = 16;
const FEWEST_BITS: usize = 1 << 23;

/// Texts, each of which equals only itself. One such as `7`, but not `007`, is held as an integer.
#[derive(Default)]
pub struct KeySet {
    integers: Integers,
    texts: Texts,
}

impl KeySet {
    pub fn add(&mut self, key: &[u8]) {
        match plain_integer(key) {
            Some(integer) => self.add_integer(integer),
            None => self.texts.add(key),
        }
    }

    pub fn add_integer(&mut self, key: i64) {
        let Integers { values, distinct, .. } = &mut self.integers;
        values.push(key);
        // A column of few distinct values must not take the memory of all its rows.
        if values.len() > (2 * *distinct).max(1 << 20) {
            self.integers.sort();
        }
    }

    #[inline]
    pub fn has(&self, key: &[u8]) -> bool {
        plain_integer(key).map_or_else(|| self.texts.has(key), |it| self.has_integer(it))
    }

    #[inline]
    pub fn has_integer(&self, key: i64) -> bool {
        self.integers.has(key)
    }

    pub fn has_integer_between(&self, least: i64, most: i64) -> bool {
        let values = &self.integers.values;
        values.get(values.partition_point(|&it| it < least)).is_some_and(|&it| it <= most)
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> u64 {
        let (Integers { values, bits, .. }, Texts { all, slots, .. }) =
            (&self.integers, &self.texts);
        (8 * (values.len() + bits.len()) + all.data.len() + 4 * (all.len() + slots.len())) as u64
    }

    fn parts(&self) -> [&[u8]; 3] {
        let Column { data, ends } = &self.texts.all;
        [bytemuck::cast_slice(&self.integers.values), bytemuck::cast_slice(ends), data]
    }

    /// The lengths of its parts, and then the parts, for [`KeySet::decode`].
    pub fn encode(&self) -> Vec<u8> {
        let (parts, lengths) =
            (self.parts(), self.parts().map(|it| (it.len() as u64).to_le_bytes()));
        [lengths.as_flattened(), parts[0], parts[1], parts[2]].concat()
    }

    fn decode(bytes: &[u8]) -> Option<KeySet> {
        let (lengths, rest) = bytes.split_at_checked(24)?;
        let length = |part: usize| u64::from_le_bytes(lengths.as_chunks().0[part]) as usize;
        let (integers, rest) = rest.split_at_checked(length(0))?;
        let (ends, data) = rest.split_at_checked(length(1))?;
        let (mut set, mut start) = (KeySet::default(), 0);
        set.integers.values =
            integers.as_chunks().0.iter().map(|it| i64::from_le_bytes(*it)).collect();
        for end in ends.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it) as usize) {
            set.texts.add(data.get(std::mem::replace(&mut start, end)..end)?);
        }
        Some(set)
    }
}

/// The integer that is written just so.
#[inline]
fn plain_integer(text: &[u8]) -> Option<i64> {
    match text {
        b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => {
            str::from_utf8(text).ok()?.parse().ok()
        }
        _ => None,
    }
}

#[derive(Default)]
struct Integers {
    /// The first `distinct` of them ascend. Once the set is shared, that is all.
    values: Vec<i64>,
    distinct: usize,
    /// If `is_dense`, a bit for each integer from the least on. Otherwise one for each of some hashes.
    bits: Vec<u64>,
    is_dense: bool,
}

impl Integers {
    fn sort(&mut self) {
        self.values.sort_unstable();
        self.values.dedup();
        self.distinct = self.values.len();
    }

    fn finish(&mut self) {
        self.sort();
        self.values.shrink_to_fit();
        let (Some(least), Some(most)) = (self.values.first(), self.values.last()) else { return };
        let (span, room) = (most.abs_diff(*least), BITS_PER_INTEGER * self.values.len());
        self.is_dense = span < room.max(FEWEST_BITS) as u64;
        self.bits = vec![0; if self.is_dense { span as usize } else { room } / 64 + 1];
        for index in 0..self.values.len() {
            let bit = self.bit_of(self.values[index]);
            self.bits[(bit / 64) as usize] |= 1 << (bit % 64);
        }
    }

    #[inline]
    fn bit_of(&self, key: i64) -> u64 {
        if self.is_dense {
            return key.wrapping_sub(self.values[0]) as u64;
        }
        let hash = (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((u128::from(hash) * (64 * self.bits.len()) as u128) >> 64) as u64
    }

    #[inline]
    fn has(&self, key: i64) -> bool {
        let bit = self.bit_of(key);
        self.bits.get((bit / 64) as usize).is_some_and(|word| word >> (bit % 64) & 1 == 1)
            && (self.is_dense || self.values.binary_search(&key).is_ok())
    }
}

/// A hash table whose texts lie end to end, in the order in which they came.
#[derive(Default)]
struct Texts {
    all: Column,
    /// Each is 0 or one more than an index in `all`. A quarter or more are 0.
    slots: Vec<u32>,
    seed: u64,
}

impl Texts {
    fn add(&mut self, key: &[u8]) {
        if 4 * self.all.len() >= 3 * self.slots.len() {
            self.grow();
        }
        let slot = self.slot_of(key);
        if self.slots[slot] == 0 {
            self.all.push(key);
            self.slots[slot] = self.all.len() as u32;
        }
    }

    fn grow(&mut self) {
        // Whoever chooses the keys must not be able to make them collide.
        self.seed = RandomState::new().hash_one(0);
        self.slots = vec![0; (2 * self.slots.len()).max(16)];
        for (key, number) in self.all.view().iter().zip(1..) {
            let slot = self.slots_for(key).find(|&slot| self.slots[slot] == 0);
            self.slots[slot.expect("some are empty")] = number;
        }
    }

    fn has(&self, key: &[u8]) -> bool {
        !self.slots.is_empty() && self.slots[self.slot_of(key)] != 0
    }

    /// The slot that has `key`, or else the one that would.
    fn slot_of(&self, key: &[u8]) -> usize {
        let fits = |number: u32| number == 0 || self.all.view().get(number as usize - 1) == key;
        self.slots_for(key).find(|&slot| fits(self.slots[slot])).expect("some are empty")
    }

    fn slots_for(&self, key: &[u8]) -> impl Iterator<Item = usize> + use<> {
        let last = self.slots.len() - 1;
        let first = XxHash3_64::oneshot_with_seed(self.seed, key) as usize & last;
        (first..).map(move |slot| slot & last)
    }
}

/// The sets that this process holds, by their digests.
static HELD: Mutex<BTreeMap<String, Weak<KeySet>>> = Mutex::new(BTreeMap::new());

/// A [`KeySet`] that is complete. Only its digest is serialized.
#[derive(Clone, Serialize, Deserialize)]
pub struct SharedKeys {
    pub digest: String,
    #[serde(skip)]
    set: OnceLock<Arc<KeySet>>,
}

impl SharedKeys {
    pub fn new(mut set: KeySet) -> SharedKeys {
        set.integers.finish();
        let mut hash = blake3::Hasher::new();
        for part in set.parts() {
            hash.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        let (digest, mut held) = (hash.finalize().to_string(), lock(&HELD));
        held.retain(|_, set| set.strong_count() > 0);
        let set = held.get(&digest).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(set));
        held.insert(digest.clone(), Arc::downgrade(&set));
        SharedKeys { digest, set: set.into() }
    }

    /// The keys, if this process has them. From then on it keeps them, for as long as `self` lives.
    #[inline]
    pub fn held(&self) -> Option<&KeySet> {
        let look_up = || {
            let set = lock(&HELD).get(&self.digest)?.upgrade()?;
            Some(self.set.get_or_init(|| set))
        };
        self.set.get().or_else(look_up).map(Arc::as_ref)
    }

    #[inline]
    pub fn get(&self) -> &KeySet {
        self.held().expect("a worker fetches the keys before it takes a task")
    }

    /// From what [`KeySet::encode`] gave in another process.
    pub fn decode(encoded: &[u8]) -> Option<SharedKeys> {
        KeySet::decode(encoded).map(SharedKeys::new)
    }
}

impl PartialEq for SharedKeys {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl fmt::Debug for SharedKeys {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.digest)
    }
}

#[test]
fn a_set_has_just_its_keys_also_in_another_process() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (count, spread) in [(0, 9), (1, 9), (5_000, 9_000), (5_000, i64::MAX)] {
        let mut key = || {
            let number =
                [rng.i64(-spread..spread), spread, -spread - 1][rng.usize(..9).saturating_sub(6)];
            format!("{}{number}", ["", "", "0", "+", "k"][rng.usize(..5)])
        };
        let keys: std::collections::BTreeSet<_> = (0..count).map(|_| key()).collect();
        let mut set = KeySet::default();
        keys.iter().chain(&keys).for_each(|key| set.add(key.as_bytes()));
        let sent = SharedKeys::new(set);
        let (text, encoded) = (serde_json::to_string(&sent).unwrap(), sent.get().encode());
        drop(sent);
        let received: SharedKeys = serde_json::from_str(&text).unwrap();
        assert!(received.held().is_none());
        let _decoded = SharedKeys::decode(&encoded);
        for key in keys.iter().cloned().chain((0..5_000).map(|_| key())) {
            assert_eq!(received.get().has(key.as_bytes()), keys.contains(&key), "{key}");
        }
    }
}
