//! State that the whole runtime shares. A component has one thread.

use std::cell::UnsafeCell;

#[repr(transparent)]
pub struct Single<T>(UnsafeCell<T>);

// SAFETY: there is one thread.
unsafe impl<T> Sync for Single<T> {}

impl<T> Single<T> {
    pub const fn new(value: T) -> Single<T> {
        Single(UnsafeCell::new(value))
    }

    /// Hold the reference across no call that may ask for it again, such as any into Python.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    pub fn get(&self) -> &mut T {
        // SAFETY: as above.
        unsafe { &mut *self.0.get() }
    }

    pub fn address(&self) -> u32 {
        self.0.get() as u32
    }
}

pub type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;

pub const fn empty_map<K, V>() -> Single<Map<K, V>> {
    Single::new(Map::with_hasher(foldhash::fast::FixedState::with_seed(0)))
}

/// A map that is read for nearly every record. It remembers its latest answers, also that a key is absent.
pub struct QuickMap<V> {
    latest: [(u64, Option<V>); 256],
    all: Map<u64, V>,
}

impl<V: Copy> QuickMap<V> {
    /// No key may be 0.
    pub const fn new() -> Single<QuickMap<V>> {
        let all = Map::with_hasher(foldhash::fast::FixedState::with_seed(0));
        Single::new(QuickMap { latest: [(0, None); _], all })
    }

    #[inline(always)]
    fn place(key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
    }

    #[inline(always)]
    pub fn get(&mut self, key: u64) -> Option<V> {
        if self.latest[Self::place(key)].0 != key {
            self.recall(key);
        }
        self.latest[Self::place(key)].1
    }

    #[cold]
    #[inline(never)]
    fn recall(&mut self, key: u64) {
        self.latest[Self::place(key)] = (key, self.all.get(&key).copied());
    }

    pub fn set(&mut self, key: u64, value: Option<V>) {
        match value {
            Some(value) => self.all.insert(key, value),
            None => self.all.remove(&key),
        };
        self.latest[Self::place(key)] = (key, value);
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }
}

/// The key for what is at this `address`.
#[inline(always)]
pub fn key_of<T>(address: *const T) -> u64 {
    address.addr() as u64
}
