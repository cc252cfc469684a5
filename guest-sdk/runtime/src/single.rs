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
