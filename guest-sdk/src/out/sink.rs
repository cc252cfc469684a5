//! Pairs on their way to the host.

use super::render::{self, Render, rewrite};
use crate::column::append;
use crate::wit::{Column, Pairs};
use crate::{Data, host, rows};

/// Large enough that the call costs nothing, small enough to stay in the cache.
const BATCH_BYTES: usize = 256 << 10;

/// From an encoded key to its partition.
pub(crate) type Route = Box<dyn Fn(&[u8]) -> u32>;

/// What becomes of encoded pairs before the host sees them.
pub(crate) enum Format {
    Encoded,
    /// For a shuffle. The `tag` goes before each value, to tell the sides of a join apart.
    Shuffled {
        route: Option<Route>,
        tag: Option<u8>,
    },
    /// For people: the keys and the values.
    Rendered([Render; 2]),
    /// Each key is a row.
    Rows(rows::Writer),
    /// For a later stage of the same map task.
    Staged(Box<dyn Receiver>),
}

/// Takes pairs within the task, in place of the host.
pub(crate) trait Receiver {
    fn receive(&mut self, pairs: &Pairs);
    fn finish(self: Box<Self>);
}

pub(crate) struct Sink {
    pairs: Pairs,
    spare: Column,
    format: Format,
}

impl Sink {
    pub fn new(format: Format) -> Sink {
        let pairs = Pairs { keys: Column::new(), values: Column::new() };
        Sink { pairs, spare: Column::new(), format }
    }

    #[inline(always)]
    pub fn push(&mut self, key: impl FnOnce(&mut Vec<u8>), value: impl FnOnce(&mut Vec<u8>)) {
        self.pairs.keys.push_with(key);
        self.pairs.values.push_with(value);
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.size() >= BATCH_BYTES
    }

    /// The bytes until it is full. A pair takes eight beside its own.
    #[inline(always)]
    pub fn room(&self) -> usize {
        BATCH_BYTES.saturating_sub(self.size())
    }

    #[inline(always)]
    fn size(&self) -> usize {
        let Pairs { keys, values } = &self.pairs;
        keys.data.len() + values.data.len() + 8 * keys.len()
    }

    /// For values whose keys follow by [`push_keys`](Sink::push_keys).
    #[inline(always)]
    pub fn values(&mut self) -> &mut Column {
        &mut self.pairs.values
    }

    /// The keys stand end to end in `data`, which reaches from the first of `bounds` to the last.
    #[inline]
    pub fn push_keys(&mut self, data: &[u8], bounds: &[u32]) {
        let keys = &mut self.pairs.keys;
        let shift = (keys.data.len() as u32).wrapping_sub(bounds[0]);
        keys.ends.extend(bounds[1..].iter().map(|end| end.wrapping_add(shift)));
        append(&mut keys.data, data);
    }

    /// Whether what a pair holds can make sending it fail: in the app's code, or in the output.
    pub fn is_picky(&self) -> bool {
        !matches!(self.format, Format::Encoded | Format::Shuffled { route: None, .. })
    }

    /// Pushes a pair that leaves the combiner.
    #[inline]
    pub fn spill<V: Data>(&mut self, key: &[u8], value: &V) {
        self.push(|out| append(out, key), |out| value.encode(out, true));
        if self.is_full() {
            self.flush();
        }
    }

    /// As [`spill`](Sink::spill), for the first `len` bytes of `key`, with no branch on that.
    #[inline(always)]
    pub fn spill_short<V: Data>(&mut self, (key, len): ([u8; 16], usize), value: &V) {
        let key = |out: &mut Vec<u8>| {
            let end = out.len() + len;
            out.extend_from_slice(&key);
            out.truncate(end);
        };
        self.push(key, |out| value.encode(out, true));
        if self.is_full() {
            self.flush();
        }
    }

    /// Gives the number of pairs sent.
    #[inline(never)]
    pub fn flush(&mut self) -> usize {
        let count = self.pairs.keys.len();
        if count > 0 {
            self.send();
            self.pairs.keys.clear();
            self.pairs.values.clear();
        }
        count
    }

    pub fn finish(mut self) {
        self.flush();
        if let Format::Staged(receiver) = self.format {
            receiver.finish();
        }
    }

    fn send(&mut self) {
        let Sink { pairs, spare, format } = self;
        match format {
            Format::Encoded => host::emit(pairs),
            Format::Shuffled { route, tag } => {
                if let Some(tag) = *tag {
                    rewrite(&mut pairs.values, spare, |value, out| {
                        out.push(tag);
                        append(out, value);
                    });
                }
                match route {
                    Some(route) => {
                        host::emit_routed(pairs, &pairs.keys.iter().map(route).collect::<Vec<_>>());
                    }
                    None => host::emit(pairs),
                }
            }
            Format::Rendered(renders) => render::send(renders, pairs, spare),
            Format::Staged(receiver) => receiver.receive(pairs),
            Format::Rows(writer) => writer.send(&pairs.keys, host::emit_rows),
        }
    }
}
