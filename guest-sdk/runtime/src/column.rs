//! Byte strings packed end to end, as they cross to the host.

use crate::host;
pub use mr_guest::wit::mr::app::types::{Column, Field, Pairs};

/// Batches cross the wall fastest while they stay in the L2 cache.
pub const BATCH_BYTES: usize = 256 << 10;

pub fn empty() -> Column {
    Column { data: Vec::new(), ends: Vec::new() }
}

#[inline(always)]
pub fn item(column: &Column, index: usize) -> &[u8] {
    let start = index.checked_sub(1).map_or(0, |before| column.ends[before]);
    &column.data[start as usize..column.ends[index] as usize]
}

pub fn items(column: &Column) -> impl ExactSizeIterator<Item = &[u8]> {
    (0..column.ends.len()).map(|index| item(column, index))
}

/// Makes an item of the bytes that were added since the last.
#[inline(always)]
pub fn end_item(column: &mut Column) {
    column.ends.push(column.data.len() as u32);
}

#[inline(always)]
pub fn size(column: &Column) -> usize {
    column.data.len() + 4 * column.ends.len()
}

pub fn clear(column: &mut Column) {
    column.data.clear();
    column.ends.clear();
}

/// Pairs on their way to the host.
pub struct Emitter(pub Pairs);

impl Emitter {
    pub fn new() -> Emitter {
        mr_guest::progress::show_to_host();
        Emitter(Pairs { keys: empty(), values: empty() })
    }

    /// Makes a pair of the bytes that were added to both columns since the last.
    #[inline(always)]
    pub fn end_pair(&mut self) {
        mr_guest::progress::note();
        end_item(&mut self.0.keys);
        end_item(&mut self.0.values);
        if size(&self.0.keys) + size(&self.0.values) >= BATCH_BYTES {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        if !self.0.keys.ends.is_empty() {
            crate::operations::emit(self.0.keys.ends.len());
            host::emit(&self.0);
            clear(&mut self.0.keys);
            clear(&mut self.0.values);
        }
    }
}
