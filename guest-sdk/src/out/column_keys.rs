//! Emits pairs whose keys are the cells of one column, many rows in one loop. The result is just
//! what [`Out::emit`] would give for each.

use super::Out;
use super::key::Key;
use crate::{Data, NullableText};
use std::mem::needs_drop;

impl<V: Data> Out<NullableText, V> {
    /// Key `i` is `data[bounds[i]..bounds[i + 1]]`. Emits the pairs from `first` on, and says at which
    /// row it stopped: at the end, where `value` gives `None`, or at one that needs `emit`.
    #[inline(always)]
    pub(crate) fn emit_column(
        &mut self,
        (data, bounds): (&[u8], &[u32]),
        first: usize,
        mut value: impl FnMut(usize) -> Option<V>,
    ) -> usize {
        let (mut row, mut start) = (first, bounds[first] as usize);
        if !self.combiner.is_open() {
            let (mut room, first_byte) = (self.sink.room(), start);
            let values = self.sink.values();
            room += start + values.data.len();
            for &end in &bounds[first + 1..] {
                // It stops once the sink is full, and at an empty key, which may be a null.
                let fits = start + values.data.len() + 8 * (row - first) < room;
                let Some(value) = (fits & (end as usize != start)).then(|| value(row)).flatten()
                else {
                    break;
                };
                values.push_with(|out| value.encode(out, true));
                (row, start) = (row + 1, end as usize);
            }
            self.sink.push_keys(&data[first_byte..start], &bounds[first..=row]);
            self.flush_if_full();
        } else if !needs_drop::<V>() {
            let mut room = self.combiner.room();
            let ends = &bounds[first + 1..];
            for &end in &ends[..ends.len().min(room.pairs())] {
                let len = end as usize - start;
                let padded =
                    data[start..].first_chunk().filter(|_| len.wrapping_sub(1) < Key::INLINE);
                let Some(padded) = padded else { break };
                let Some(value) = value(row) else { break };
                // SAFETY: the loop has no more turns than there is room, and does not use the combiner.
                room = unsafe { room.put(Key::cut(padded, len), value) };
                (row, start) = (row + 1, end as usize);
            }
            // SAFETY: this is the room that the combiner gave last.
            unsafe { self.combiner.settle(room) };
        }
        row
    }
}
