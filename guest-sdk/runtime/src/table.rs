//! A hash table from a key's bytes to a slot. A short key lies in its slot, beside its number, so
//! that most pairs cost one miss of the cache.

use crate::bytes;

const FIRST_SLOTS: usize = 1 << 10;
/// 16 MiB of slots, for about 400,000 keys.
const MOST_SLOTS: usize = 1 << 19;
/// In place of the length of a short key.
const LONG: u64 = 0xff;

/// Up to 15 bytes and then their length. For a longer key: its hash, and where its bytes are.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Key([u64; 2]);

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Slot {
    key: Key,
    /// The fields for the table's user. A slot whose `holds` is 0 is vacant.
    pub number: i64,
    pub holds: u32,
    /// The length of a long key.
    length: u32,
}

pub struct Table {
    slots: Vec<Slot>,
    used: usize,
    long_keys: Vec<u8>,
}

impl Key {
    /// Overlapping loads take the bytes without a loop.
    #[inline(always)]
    pub fn short(key: &[u8]) -> Option<Key> {
        let length = key.len();
        let [low, high] = if length > 15 {
            return None;
        } else if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) {
            [u64::from_le_bytes(*first), u64::from_le_bytes(*last) >> 8 >> (8 * (15 - length))]
        } else if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) {
            let [first, last] = [first, last].map(|bytes| u64::from(u32::from_le_bytes(*bytes)));
            [first | last << (8 * (length - 4)), 0]
        } else if length > 0 {
            let byte = |at: usize| u64::from(key[at]) << (8 * at);
            [byte(0) | byte(length / 2) | byte(length - 1), 0]
        } else {
            [0, 0]
        };
        Some(Key([low, high | (length as u64) << 56]))
    }

    fn is_long(self) -> bool {
        self.0[1] >> 56 == LONG
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let high = if self.is_long() { 0 } else { self.0[1] };
        let mixed = self.0[0] ^ high.wrapping_mul(0xc2b2_ae3d_27d4_eb4f).rotate_left(29);
        let mixed = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as usize
    }
}

impl Table {
    pub fn new() -> Table {
        Table { slots: vec![Slot::default(); FIRST_SLOTS], used: 0, long_keys: Vec::new() }
    }

    /// WebAssembly cannot prefetch, but the misses of loads in a row overlap.
    #[inline(always)]
    pub fn touch(&self, keys: impl Iterator<Item = Key>) {
        let mask = self.slots.len() - 1;
        std::hint::black_box(keys.fold(0, |all, key| all ^ self.slots[key.hash() & mask].holds));
    }

    /// The caller must fill a vacant slot, and empty the table soon after it is full.
    #[inline(always)]
    pub fn short(&mut self, key: Key) -> &mut Slot {
        let at = self.find(key, |slot| slot.key == key);
        if self.slots[at].holds == 0 { self.claim(at, key) } else { &mut self.slots[at] }
    }

    #[inline(always)]
    pub fn long(&mut self, bytes: &[u8]) -> &mut Slot {
        let hash = bytes::hash(bytes);
        let key = Key([hash, self.long_keys.len() as u64 | LONG << 56]);
        let is_it = |it: &Slot| {
            it.key.0[0] == hash && it.key.is_long() && bytes::same(self.bytes(it), bytes)
        };
        let at = self.find(key, is_it);
        if self.slots[at].holds != 0 {
            return &mut self.slots[at];
        }
        self.long_keys.extend_from_slice(bytes);
        let slot = self.claim(at, key);
        slot.length = bytes.len() as u32;
        slot
    }

    fn bytes(&self, long: &Slot) -> &[u8] {
        &self.long_keys[long.key.0[1] as u32 as usize..][..long.length as usize]
    }

    /// The place of the slot that `is_it`, or else of the vacant one for `key`.
    #[inline(always)]
    fn find(&self, key: Key, is_it: impl Fn(&Slot) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut at = key.hash() & mask;
        while !is_it(&self.slots[at]) && self.slots[at].holds != 0 {
            at = (at + 1) & mask;
        }
        at
    }

    #[inline(never)]
    fn claim(&mut self, mut at: usize, key: Key) -> &mut Slot {
        self.used += 1;
        if 2 * self.used > self.slots.len() && self.slots.len() < MOST_SLOTS {
            let larger = vec![Slot::default(); (8 * self.slots.len()).min(MOST_SLOTS)];
            for slot in std::mem::replace(&mut self.slots, larger) {
                if slot.holds != 0 {
                    let to = self.find(slot.key, |_| false);
                    self.slots[to] = slot;
                }
            }
            at = self.find(key, |_| false);
        }
        self.slots[at].key = key;
        &mut self.slots[at]
    }

    pub fn is_full(&self) -> bool {
        self.used >= MOST_SLOTS / 4 * 3
    }

    /// The memory of the keys that are not in slots.
    pub fn long_bytes(&self) -> usize {
        self.long_keys.len()
    }

    /// Empties the table into `take`, which gets each key's bytes and its slot.
    pub fn drain<E>(
        &mut self,
        mut take: impl FnMut(&[u8], &Slot) -> Result<(), E>,
    ) -> Result<(), E> {
        for at in 0..self.slots.len() {
            if self.slots[at].holds != 0 {
                let slot = std::mem::take(&mut self.slots[at]);
                let short =
                    (u128::from(slot.key.0[1]) << 64 | u128::from(slot.key.0[0])).to_le_bytes();
                let key = short.get(..usize::from(short[15]));
                take(key.unwrap_or_else(|| self.bytes(&slot)), &slot)?;
            }
        }
        self.used = 0;
        self.long_keys.clear();
        Ok(())
    }
}
