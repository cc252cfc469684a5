//! Orders pairs whose keys repeat: it groups them by hash, and sorts only the distinct keys.

use super::block::PairOffsets;
use super::sort::{self, Entry, REPEAT, SortOrder, prefetch};
use crate::job::Padded;
use std::hash::{BuildHasher, RandomState};
use twox_hash::XxHash3_64;

/// Pairs whose slots are fetched together.
const QUEUE: usize = 64;
/// In the last byte of a [`Key`]: the rest is a hash.
const LONG: u64 = 0xff << 56;

/// Up to 15 bytes and their number, or a hash and [`LONG`].
type Key = [u64; 2];

/// All zeros is an empty slot.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Slot {
    key: Key,
    /// The offset of the key's first pair.
    first: u32,
    /// How many pairs it has; later, where the next goes.
    count: u32,
}

/// Fills `order`, which has room for each pair of `bytes[..len]`, as [`sort::sort`] would. Gives up,
/// and says so, if more than three keys in eight are distinct. `scratch` has 28 bytes for each pair.
pub fn order(bytes: &[u8], len: usize, order: &mut [u32], scratch: &mut [u8]) -> bool {
    let (slots, most) = (order.len() / 2, order.len() / 8 * 3);
    let (entries, rest) = scratch.split_at_mut(2 * most * size_of::<Entry>());
    let (slots, rest) = rest.split_at_mut(slots * size_of::<Slot>());
    let (slots, members): (&mut [Slot], &mut [u32]) = (
        bytemuck::cast_slice_mut(slots),
        bytemuck::cast_slice_mut(&mut rest[..size_of_val(order)]),
    );
    let (entries, spare) = bytemuck::cast_slice_mut::<_, Entry>(entries).split_at_mut(most);
    let Some(keys) = group(bytes, slots, members, entries) else { return false };

    let entries = &mut entries[..keys];
    sort::sort(bytes, entries, &mut spare[..keys], SortOrder::ByKey, |slot| {
        slots[slot].first as usize
    });
    let mut start = 0;
    for (index, &entry) in entries.iter().enumerate() {
        if let Some(&ahead) = entries.get(index + 16) {
            prefetch(slots, sort::id(ahead));
        }
        start += std::mem::replace(&mut slots[sort::id(entry)].count, start);
    }
    let mut at = 0;
    for (index, &slot) in members.iter().enumerate() {
        if let Some(&[near, .., far]) = members.get(index + 16..index + 48) {
            prefetch(slots, far as usize);
            prefetch(order, slots[near as usize].count as usize);
        }
        let slot = &mut slots[slot as usize];
        order[slot.count as usize] = at as u32 | if slot.first == at as u32 { 0 } else { REPEAT };
        slot.count += 1;
        at = PairOffsets::of(bytes, at).end;
    }
    debug_assert_eq!(at, len);
    true
}

/// Notes each pair's slot in `members`, and gives each key an entry, unless there are too many.
fn group(
    bytes: &[u8],
    slots: &mut [Slot],
    members: &mut [u32],
    entries: &mut [Entry],
) -> Option<usize> {
    if entries.is_empty() {
        return None;
    }
    slots.fill(Slot::default());
    // The result does not depend on the seeds, and an app that knew them could make keys collide.
    let seeds = [0, 1].map(|index| RandomState::new().hash_one(index));
    let (mut at, mut keys) = (0, 0);
    let mut queue = [(Key::default(), 0); QUEUE];
    for members in members.chunks_mut(QUEUE) {
        for (member, queued) in members.iter_mut().zip(&mut queue) {
            let place = PairOffsets::of(bytes, at);
            let key = key_of(place.pair(bytes).0, seeds[0]);
            let mixed = u128::from(key[0] ^ seeds[0]) * u128::from(key[1] ^ seeds[1]);
            let hash = (mixed as u64 ^ (mixed >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            *member = (((hash >> 32) * slots.len() as u64) >> 32) as u32;
            prefetch(slots, *member as usize);
            prefetch(slots, *member as usize + 1);
            (*queued, at) = ((key, at), place.end);
        }
        for (member, &(key, at)) in members.iter_mut().zip(&queue) {
            let text = |at| PairOffsets::of(bytes, at).pair(bytes).0;
            loop {
                let slot = &mut slots[*member as usize];
                if slot.count == 0 {
                    *slot = Slot { key, first: at as u32, count: 1 };
                    *entries.get_mut(keys)? = sort::entry(text(at), *member as usize);
                    keys += 1;
                    break;
                }
                if slot.key == key && (key[1] != LONG || *text(at) == *text(slot.first as usize)) {
                    slot.count += 1;
                    break;
                }
                *member = if *member as usize + 1 == slots.len() { 0 } else { *member + 1 };
            }
        }
    }
    Some(keys)
}

#[inline]
fn key_of(key: Padded, seed: u64) -> Key {
    if key.len() >= Padded::HEAD {
        return [XxHash3_64::oneshot_with_seed(seed, &key), LONG];
    }
    let head = key.head();
    [head as u64, (head >> 64) as u64 | (key.len() as u64) << 56]
}
