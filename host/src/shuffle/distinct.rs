//! Orders pairs whose keys repeat: it groups them by hash, and sorts only the distinct keys.

use super::block::PairOffsets;
use super::sort::{self, Entry, REPEAT, SortOrder};
use crate::job::Padded;
use crate::platform::prefetch;
use std::hash::{BuildHasher, RandomState};
use twox_hash::XxHash3_64;

/// Pairs whose slots are fetched together.
const QUEUE: usize = 128;
/// In the last byte of a [`Key`]: the rest is a hash.
const LONG: u64 = 0xff << 56;

/// Up to 15 bytes and their number, or a hash and [`LONG`].
type Key = [u64; 2];

/// The distinct keys, by their numbers. Number 0 is no key's, so that it can mark an empty slot.
struct Keys<'a> {
    len: usize,
    keys: &'a mut [Key],
    entries: &'a mut [Entry],
    /// The offset of each one's first pair.
    firsts: &'a mut [u32],
    /// How many pairs it has; later, where the next goes.
    counts: &'a mut [u32],
}

/// Fills `order`, which has room for each pair of `bytes`, as [`sort::sort`] would. Gives up, and
/// says so, if more than three keys in eight are distinct. `scratch` has 27 bytes for each pair.
pub fn order(bytes: &[u8], order: &mut [u32], mut scratch: &mut [u8]) -> bool {
    let (pairs, most) = (order.len(), order.len() / 8 * 3);
    let rest = &mut scratch;
    let (keys, entries) = (take(rest, most), take(rest, most));
    let mut keys =
        Keys { len: 1, keys, entries, firsts: take(rest, most), counts: take(rest, most) };
    let (slots, numbers, offsets) = (take(rest, pairs), take(rest, pairs), take(rest, pairs));
    if number_keys(bytes, &mut keys, slots, numbers, offsets).is_none() {
        return false;
    }

    let Keys { len, keys, entries, firsts, counts } = keys;
    let (entries, spare) = (&mut entries[1..len], bytemuck::cast_slice_mut(&mut keys[1..len]));
    sort::sort(bytes, entries, spare, SortOrder::ByKey, |number| firsts[number] as usize);
    let mut start = 0;
    for &entry in entries.iter() {
        start += std::mem::replace(&mut counts[sort::id(entry)], start);
    }
    for (index, (&number, &offset)) in numbers.iter().zip(offsets.iter()).enumerate() {
        if let Some(&ahead) = numbers.get(index + 24) {
            prefetch(order, counts[ahead as usize] as usize);
        }
        let next = &mut counts[number as usize];
        order[*next as usize] = offset | REPEAT;
        *next += 1;
    }
    let mut start = 0;
    for &entry in entries.iter() {
        order[std::mem::replace(&mut start, counts[sort::id(entry)] as usize)] &= !REPEAT;
    }
    true
}

fn take<'a, T: bytemuck::Pod>(scratch: &mut &'a mut [u8], count: usize) -> &'a mut [T] {
    let bytes = scratch.split_off_mut(..count * size_of::<T>());
    bytemuck::cast_slice_mut(bytes.expect("the scratch is large enough"))
}

/// Notes each pair's offset and the number of its key, unless there are too many keys. `slots`
/// becomes a hash table of numbers.
///
/// Most pairs find their key in the first slot that they try. Those are settled with no branch,
/// which the processor could not predict.
fn number_keys(
    bytes: &[u8],
    keys: &mut Keys,
    slots: &mut [u32],
    numbers: &mut [u32],
    offsets: &mut [u32],
) -> Option<()> {
    *keys.keys.first_mut()? = [0, LONG];
    slots.fill(0);
    // The result does not depend on the seeds, and an app that knew them could make keys collide.
    let seeds = [0, 1].map(|index| RandomState::new().hash_one(index));
    let (mut at, mut queue, mut unsettled) = (0, [(Key::default(), 0); QUEUE], [0u8; 256]);
    for (numbers, offsets) in numbers.chunks_mut(QUEUE).zip(offsets.chunks_mut(QUEUE)) {
        for (offset, queued) in offsets.iter_mut().zip(&mut queue) {
            let place = PairOffsets::of(bytes, at);
            let key = key_of(Padded::within(bytes, place.key..place.value), seeds[0]);
            let mixed = u128::from(key[0] ^ seeds[0]) * u128::from(key[1] ^ seeds[1]);
            let hash = (mixed as u64 ^ (mixed >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let home = (((hash >> 32) * slots.len() as u64) >> 32) as usize;
            prefetch(slots, home);
            (*queued, *offset, at) = ((key, home), at as u32, place.end);
        }
        let mut count = 0u8;
        for (index, (number, &(key, home))) in numbers.iter_mut().zip(&queue).enumerate() {
            *number = slots[home];
            let held = keys.keys[*number as usize];
            let is_settled = ((held[0] ^ key[0]) | (held[1] ^ key[1]) == 0) & (key[1] != LONG);
            unsettled[usize::from(count)] = index as u8;
            count += u8::from(!is_settled);
        }
        for index in unsettled[..count.into()].iter().map(|&index| usize::from(index)) {
            numbers[index] = keys.find_or_add(bytes, slots, queue[index], offsets[index])?;
        }
        numbers.iter().for_each(|&number| keys.counts[number as usize] += 1);
    }
    Some(())
}

impl Keys<'_> {
    /// The number of `key`, which is that of the pair at `offset`, searching from `slot` on.
    #[inline(always)]
    fn find_or_add(
        &mut self,
        bytes: &[u8],
        slots: &mut [u32],
        (key, mut slot): (Key, usize),
        offset: u32,
    ) -> Option<u32> {
        let text = |offset: u32| PairOffsets::of(bytes, offset as usize).pair(bytes).0;
        while let number @ 1.. = slots[slot] as usize {
            if self.keys[number] == key
                && (key[1] != LONG || *text(offset) == *text(self.firsts[number]))
            {
                return Some(number as u32);
            }
            slot = if slot + 1 == slots.len() { 0 } else { slot + 1 };
        }
        let number = self.len;
        *self.keys.get_mut(number)? = key;
        self.entries[number] = sort::entry(text(offset), number);
        (self.firsts[number], self.counts[number]) = (offset, 0);
        (slots[slot], self.len) = (number as u32, number + 1);
        Some(number as u32)
    }
}

#[inline(always)]
fn key_of(key: Padded, seed: u64) -> Key {
    if key.len() >= Padded::HEAD {
        return [XxHash3_64::oneshot_with_seed(seed, &key), LONG];
    }
    let head = key.head();
    [head as u64, (head >> 64) as u64 | (key.len() as u64) << 56]
}
