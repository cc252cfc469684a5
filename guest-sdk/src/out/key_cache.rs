//! The keys of a typed column by their codes, so that a value which repeats is printed once.

use super::Out;
use super::key::Key;
use crate::rows::Typed;
use crate::{Data, Emit, NullableText};
use std::mem::needs_drop;

/// As many as a batch's dictionary can have.
const PLACES: usize = 1 << 12;

/// Each code has one place, and takes it from any other.
pub(crate) struct KeyCache {
    /// A key is empty if its text is too long for one.
    keys: Box<[(u64, Key); PLACES]>,
    texts: Vec<Option<Vec<u8>>>,
}

impl KeyCache {
    pub fn new() -> KeyCache {
        let keys = vec![(0, Key::default()); PLACES].try_into().ok().expect("it has that length");
        KeyCache { keys, texts: vec![None; PLACES] }
    }

    /// Codes that follow each other, as days do, get places that are spread evenly.
    #[inline(always)]
    fn place(code: u64) -> usize {
        (code.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACES.ilog2())) as usize
    }

    /// The key that has this code. `print` appends its text, if that is not known yet.
    #[inline]
    pub fn text(&mut self, code: u64, print: impl FnOnce(&mut Vec<u8>)) -> Option<&str> {
        let place = KeyCache::place(code);
        let is_known = self.keys[place].0 == code && self.texts[place].is_some();
        let (text, is_null) = (self.texts[place].get_or_insert_default(), code == Typed::NULL_CODE);
        if !is_known {
            text.clear();
            if !is_null {
                print(text);
            }
        }
        let text = (!is_null).then(|| str::from_utf8(text).expect("only text has codes"));
        let short =
            Emit::<NullableText>::verbatim(&text).filter(|bytes| bytes.len() <= Key::INLINE);
        self.keys[place] = (code, short.map(Key::inline).unwrap_or_default());
        text
    }
}

impl<V: Data> Out<NullableText, V> {
    /// Whether [`emit_known`](Out::emit_known) can take any pairs.
    pub(crate) fn is_combining(&self) -> bool {
        self.combiner.is_open() && !needs_drop::<V>()
    }

    /// As [`emit_column`](Out::emit_column), where key `i` has the code `codes[i]`. It also stops at
    /// a key that is not in the cache, or is long.
    #[inline(always)]
    pub(crate) fn emit_known(
        &mut self,
        (codes, cache): (&[u64], &KeyCache),
        first: usize,
        mut value: impl FnMut(usize) -> Option<V>,
    ) -> usize {
        let (mut room, mut row, codes) = (self.combiner.room(), first, &codes[first..]);
        for &code in &codes[..codes.len().min(room.pairs())] {
            let (known, key) = cache.keys[KeyCache::place(code)];
            if known != code || key.is_empty() {
                break;
            }
            let Some(value) = value(row) else { break };
            // SAFETY: the loop has no more turns than there is room, and does not use the combiner.
            room = unsafe { room.put(key, value) };
            row += 1;
        }
        // SAFETY: this is the room that the combiner gave last.
        unsafe { self.combiner.settle(room) };
        row
    }
}
