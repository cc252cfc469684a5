//! Where a map or reduce function puts its pairs.

mod column_keys;
mod combiner;
mod key;
mod key_cache;
mod lanes;
pub mod progress;
mod render;
mod sink;
mod slots;
mod table;
mod window;

pub(crate) use combiner::Combiner;
pub(crate) use key_cache::KeyCache;
pub(crate) use render::render_as;
pub(crate) use sink::{Format, Receiver, Route, Sink};

use crate::{Data, Emit, host, named_output};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::mem::needs_drop;
use std::rc::Rc;
use window::Window;

/// More than the host allows, so that it sees a flood of counters before they fill the memory.
const COUNTERS_HELD: usize = 4096;

/// A record's file and its position in that file. Places sort in input order, and are the same in
/// every step that reads the input.
pub type Place = (u32, u64);

/// Takes the pairs that a function emits, and knows where the current record came from.
pub struct Out<K, V = ()> {
    sink: Sink,
    combiner: Combiner<V>,
    scratch: Vec<u8>,
    window: Window,
    /// The current record's index in its batch.
    pub(crate) record: usize,
    pub(crate) block_is_record: bool,
    file_name: OnceCell<Rc<str>>,
    places: OnceCell<(u32, Vec<u64>)>,
    counters: BTreeMap<String, u64>,
    key: PhantomData<K>,
}

// With the bounds on the methods, the compiler says what to do about a type that is not `Data`.
impl<K, V> Out<K, V> {
    /// Emits one pair.
    #[inline(always)]
    pub fn emit(&mut self, key: impl Emit<K>, value: impl Emit<V>)
    where
        K: Data,
        V: Data,
    {
        progress::note();
        if self.combiner.has_room()
            && !needs_drop::<V>()
            && let Some(key) = key.verbatim().and_then(|bytes| self.window.key(bytes))
        {
            self.combiner.queue(key, value.into_owned());
        } else if self.combiner.is_open() {
            self.combine(key, value.into_owned());
        } else {
            self.sink.push(
                #[inline(always)]
                |out| key.encode(out, true),
                #[inline(always)]
                |out| value.encode(out, true),
            );
            self.flush_if_full();
        }
    }

    /// Emits the same value for each key. With a combiner, and keys that are slices of the record,
    /// it is quicker than a loop around [`emit`](Out::emit).
    #[inline(always)]
    pub fn emit_each(&mut self, keys: impl Iterator<Item: Emit<K>>, value: V)
    where
        K: Data,
        V: Data + Copy,
    {
        let window = self.window.clone();
        let room = keys.fold(
            self.combiner.room(),
            #[inline(always)]
            |room, key| match key.verbatim().and_then(|bytes| window.key_if(bytes, room.left())) {
                // SAFETY: some room is left, and the combiner has not been used since it gave it.
                Some(key) => unsafe {
                    progress::note();
                    room.put(key, value)
                },
                None => {
                    // SAFETY: this is the room that the combiner gave last.
                    unsafe { self.combiner.settle(room) };
                    self.emit_apart(key, value);
                    self.combiner.room()
                }
            },
        );
        // SAFETY: as above.
        unsafe { self.combiner.settle(room) };
    }
}

impl<K: Data, V: Data> Out<K, V> {
    #[cold]
    #[inline(never)]
    fn emit_apart(&mut self, key: impl Emit<K>, value: V) {
        self.emit(key, value);
    }

    #[inline(never)]
    fn combine(&mut self, key: impl Emit<K>, value: V) {
        let bytes = key.verbatim().unwrap_or_else(|| {
            self.scratch.clear();
            key.encode(&mut self.scratch, true);
            &self.scratch
        });
        self.combiner.add(bytes, value, &mut self.sink);
    }

    /// As [`emit`](Out::emit), for a key that is already encoded.
    #[inline]
    pub(crate) fn emit_under(&mut self, key: &[u8], value: V) {
        match self.combiner.is_open() {
            true => self.combiner.add(key, value, &mut self.sink),
            false => self.forward(key, |out| value.encode(out, true)),
        }
    }

    /// As [`emit`](Out::emit), for a pair that is already encoded.
    #[inline]
    pub(crate) fn emit_encoded(&mut self, key: &[u8], value: &[u8]) {
        match self.combiner.is_open() {
            true => self.combiner.add(key, crate::data::decode(value), &mut self.sink),
            false => self.forward(key, |out| crate::column::append(out, value)),
        }
    }

    /// Emits a key as it came from the shuffle.
    #[inline(always)]
    pub(crate) fn forward(&mut self, key: &[u8], value: impl FnOnce(&mut Vec<u8>)) {
        self.sink.push(|out| crate::column::append(out, key), value);
        self.flush_if_full();
    }

    #[inline(always)]
    fn flush_if_full(&mut self) {
        if self.sink.is_full() {
            self.combiner.passed_by(self.sink.flush());
        }
    }
}

impl<K> Out<K> {
    /// Emits a key without a value, such as a line or a row.
    #[inline(always)]
    pub fn push(&mut self, key: impl Emit<K>)
    where
        K: Data,
    {
        self.emit(key, ());
    }
}

impl<K, V> Out<K, V> {
    /// Adds to a counter of the job's report. A task that runs twice counts once.
    pub fn count(&mut self, counter: &str, by: u64) {
        if let Some(total) = self.counters.get_mut(counter) {
            *total = total.saturating_add(by);
            return;
        }
        self.counters.insert(counter.into(), by);
        if self.counters.len() >= COUNTERS_HELD {
            self.report_counters();
        }
    }

    /// The path of the current record's file; empty for what an earlier phase emitted.
    pub fn file_name(&self) -> Rc<str> {
        self.file_name.get_or_init(|| host::source_name().into()).clone()
    }

    /// Another name for [`file_name`](Out::file_name).
    pub fn source_name(&self) -> Rc<str> {
        self.file_name()
    }

    /// Where the current record stands in its input; for a block, where its first line does.
    /// Only records of an input have a place.
    pub fn place(&self) -> Place {
        let (file, ids) = self.places.get_or_init(|| (host::source_index(), host::record_ids()));
        (*file, ids[self.record])
    }

    /// Whether the current [block](crate::input::blocks) is one record of `--record-start`, and not
    /// lines that have nothing to do with each other.
    pub fn block_is_record(&self) -> bool {
        self.block_is_record
    }

    fn report_counters(&mut self) {
        std::mem::take(&mut self.counters).iter().for_each(|(name, &by)| host::count(name, by));
    }
}

impl<K: Data, V: Data> Out<K, V> {
    pub(crate) fn new(sink: Sink, combiner: Combiner<V>) -> Self {
        progress::show_to_host();
        Out {
            sink,
            combiner,
            scratch: Vec::new(),
            window: Window::new(Rc::default()),
            record: 0,
            block_is_record: false,
            file_name: OnceCell::new(),
            places: OnceCell::new(),
            counters: BTreeMap::new(),
            key: PhantomData,
        }
    }

    /// Says that keys may be borrowed from `batch`, which makes them quicker to read.
    pub(crate) fn begin_batch(&mut self, batch: &Rc<Vec<u8>>) {
        self.window = Window::new(batch.clone());
    }

    /// Runs all of the app's code that the batch calls for, so that the host blames a fault on it.
    pub(crate) fn end_batch(&mut self) {
        self.combiner.absorb();
        // A combiner counts pairs as they are sent, and must not learn where batches end.
        if self.sink.is_picky() && self.combiner.is_none() {
            self.sink.flush();
        }
        named_output::send_all();
        self.window = Window::new(Rc::default());
        (self.record, self.file_name, self.places) = Default::default();
    }

    pub(crate) fn finish(mut self) {
        self.combiner.finish(&mut self.sink);
        self.report_counters();
        self.sink.finish();
        named_output::send_all();
    }
}
