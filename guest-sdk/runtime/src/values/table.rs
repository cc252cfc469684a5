//! Dicts and sets: keys in the order in which they came, and an index once there are many.
//!
//! Each method that takes a key gives `None` for one that [`hash`] does not know. The caller then lets
//! the table move.

use super::heap::{self, BYTES};
use super::keys::{LONG, equal, hash};
use super::{Kind, Value};
use crate::bytes;
use crate::instructions::iterators;

/// Up to this many keys are searched one by one for a text.
const FEW: usize = 8;
/// So are a row's, whose names are mostly the very constants that are asked for.
const FIELDS: usize = 32;

const CAPACITY: usize = 3;
const INDEX: usize = 4;
/// For a dict: `None`, `True` for a `Counter`, or the factory of a `defaultdict`. For a set: its origin.
const EXTRA: usize = 5;

#[derive(Clone, Copy)]
pub struct Dict(pub Value);

#[derive(Clone, Copy, PartialEq)]
pub enum DictClass {
    Plain,
    Counter,
    /// With its factory.
    Default(Value),
}

/// It has a dict's slots. In place of values, it has whether it is frozen.
#[derive(Clone, Copy)]
pub struct Set(pub Value);

/// The order of one of CPython's sets follows from how it was made, so that must be done again in the
/// same way when a set moves. Keys after those of its origin were added one by one.
#[derive(Clone, Copy)]
pub enum Origin {
    /// Some of this set's keys, in its order.
    Among(Set),
    Union(Set, Set),
}

/// Where a key is, or its hash if it is absent.
type Found = Result<usize, u32>;

impl Value {
    #[inline(always)]
    pub fn as_dict(self) -> Option<Dict> {
        self.unmoved(Kind::Dict).map(Dict)
    }

    #[inline(always)]
    pub fn as_set(self) -> Option<Set> {
        self.unmoved(Kind::Set).map(Set)
    }
}

impl Dict {
    /// Its slots, which compiled code reads too. Once it has moved, the length is 0.
    pub const LENGTH: usize = 0;
    pub const KEYS: usize = 1;
    pub const VALUES: usize = 2;
    /// Its latest iterator, or unset.
    pub const ITERATOR: usize = 6;

    #[inline(always)]
    pub fn new(class: DictClass, capacity: usize) -> Dict {
        let capacity = if capacity == 0 { FEW } else { capacity };
        let block = || heap::block(Kind::Block, &[], capacity);
        let extra = match class {
            DictClass::Plain => Value::NONE,
            DictClass::Counter => Value::TRUE,
            DictClass::Default(factory) => factory,
        };
        Dict::assemble(Kind::Dict, [block(), block(), extra], 0, capacity)
    }

    /// `keys` and `values` are full blocks. Other dicts may share the keys.
    #[inline(always)]
    pub fn of_blocks(keys: Value, values: Value) -> Dict {
        let length = values.slots().len();
        Dict::assemble(Kind::Dict, [keys, values, Value::NONE], length, length)
    }

    #[inline(always)]
    fn assemble(kind: Kind, parts: [Value; 3], length: usize, capacity: usize) -> Dict {
        let ([keys, values, extra], unset) = (parts, Value::UNSET);
        let table = heap::with_slots(kind, &[unset, keys, values, unset, unset, extra, unset]);
        table.set_number(Dict::LENGTH, length);
        table.set_number(CAPACITY, capacity);
        Dict(table)
    }

    /// A plain dict with the same entries, and room for `more`.
    pub fn copy(self, more: usize) -> Dict {
        let (length, capacity) = (self.length(), self.length() + more);
        let block = |items| heap::block(Kind::Block, items, capacity);
        let parts = [block(self.keys()), block(self.values()), Value::NONE];
        Dict::assemble(Kind::Dict, parts, length, capacity)
    }

    /// Takes the entries of `other` with no search for each, if it is new and has none of its own.
    pub fn fill_from(self, other: Dict) -> Option<()> {
        let is_unused = [INDEX, Dict::ITERATOR].iter().all(|&it| self.0.slot(it) == Value::UNSET);
        (self.length() == 0 && is_unused).then_some(())?;
        let capacity = other.length() + FEW;
        self.0.set_slot(Dict::KEYS, heap::block(Kind::Block, other.keys(), capacity));
        self.0.set_slot(Dict::VALUES, heap::block(Kind::Block, other.values(), capacity));
        self.0.set_number(CAPACITY, capacity);
        Some(self.0.set_number(Dict::LENGTH, other.length()))
    }

    #[inline(always)]
    pub fn class(self) -> DictClass {
        match self.0.slot(EXTRA) {
            Value::NONE => DictClass::Plain,
            Value::TRUE => DictClass::Counter,
            factory => DictClass::Default(factory),
        }
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.0.number(Dict::LENGTH)
    }

    #[inline(always)]
    fn part(self, slot: usize) -> &'static mut [Value] {
        // SAFETY: the block has at least that many slots.
        unsafe { std::slice::from_raw_parts_mut(self.0.slot(slot).content(), self.length()) }
    }

    #[inline(always)]
    pub fn keys(self) -> &'static [Value] {
        self.part(Dict::KEYS)
    }

    #[inline(always)]
    pub fn values(self) -> &'static mut [Value] {
        self.part(Dict::VALUES)
    }

    /// The place of `key`, if it is there.
    #[inline(always)]
    pub fn place(self, key: Value) -> Option<Option<usize>> {
        self.find(key).map(Result::ok)
    }

    /// Unset if the key is absent.
    #[inline(always)]
    pub fn get(self, key: Value) -> Option<Value> {
        Some(self.place(key)?.map_or(Value::UNSET, |place| self.values()[place]))
    }

    /// The place for the value of `key`, which the caller must fill if it is unset.
    #[inline(always)]
    pub fn entry(self, key: Value) -> Option<&'static mut Value> {
        let place = match self.find(key)? {
            Ok(place) => place,
            Err(hash) => self.can_change_keys().then(|| self.add(key, hash))?,
        };
        Some(&mut self.values()[place])
    }

    pub fn insert(self, key: Value, value: Value) -> Option<()> {
        self.entry(key).map(|entry| *entry = value)
    }

    /// For a dict that has not been searched: adds `key`, which is text and is not there yet.
    #[inline(always)]
    pub fn push(self, key: Value, value: Value) {
        let place = self.add(key, 0);
        self.values()[place] = value;
    }

    /// For a dict whose keys are all [names](super::constants::name), as `name` is. Unset if it is absent.
    #[inline(always)]
    pub fn get_name(self, name: Value) -> Value {
        self.keys().iter().position(|&it| it == name).map_or(Value::UNSET, |it| self.values()[it])
    }

    /// For such a dict, if no other method has searched it.
    #[inline(always)]
    pub fn set_name(self, name: Value, value: Value) {
        match self.keys().iter().position(|&it| it == name) {
            Some(place) => self.values()[place] = value,
            None => self.push(name, value),
        }
    }

    /// The value that `key` had, or unset. It takes time for each key, so a large dict moves instead.
    pub fn remove(self, key: Value) -> Option<Value> {
        let Some(place) = self.place(key)? else { return Some(Value::UNSET) };
        let (length, value) = (self.length(), self.values()[place]);
        (length <= FIELDS && self.can_change_keys()).then_some(())?;
        self.resize(length);
        for slot in [Dict::KEYS, Dict::VALUES] {
            self.part(slot)[place..].rotate_left(1);
            self.part(slot)[length - 1] = Value::UNSET;
        }
        self.0.set_number(Dict::LENGTH, length - 1);
        self.0.set_slot(INDEX, Value::UNSET);
        Some(value)
    }

    #[inline(always)]
    fn can_change_keys(self) -> bool {
        self.0.slot(Dict::ITERATOR) == Value::UNSET || iterators::unfinished(self).next().is_none()
    }

    #[inline(always)]
    fn find(self, key: Value) -> Option<Found> {
        match key.as_ascii().filter(|it| it.len() <= LONG) {
            Some(bytes) if self.0.slot(INDEX) != Value::UNSET => Some(self.find_in_index(bytes)),
            Some(bytes) if self.length() <= FEW => Some(self.find_among_few(bytes).ok_or(0)),
            _ => self.find_any(key),
        }
    }

    #[inline(never)]
    fn find_among_few(self, ascii: &[u8]) -> Option<usize> {
        self.keys().iter().position(|it| it.as_ascii().is_some_and(|it| bytes::same(it, ascii)))
    }

    #[inline(never)]
    fn find_in_index(self, ascii: &[u8]) -> Found {
        let is_it = |other: Value| other.as_ascii().is_some_and(|it| bytes::same(it, ascii));
        self.probe((bytes::hash(ascii) >> 32) as u32, is_it)
    }

    #[inline(never)]
    fn find_any(self, key: Value) -> Option<Found> {
        let keys = self.keys();
        let is_it = |other: Value| other == key || equal(other, key) == Some(true);
        if self.0.slot(INDEX) == Value::UNSET {
            if keys.len() <= FEW && key.is(Kind::Wide) {
                let is_it = |other: Value| other.is(Kind::Wide) && is_it(other);
                return Some(keys.iter().position(|&other| is_it(other)).ok_or(0));
            }
            if keys.len() <= FIELDS
                && let Some(place) = keys.iter().position(|&other| other == key)
            {
                return Some(Ok(place));
            }
            // No other value is equal to a character, and no other integer to an integer.
            let are_integers =
                || key.as_small().is_some() && keys.iter().all(|it| it.as_small().is_some());
            if keys.len() <= FEW && (key.is(Kind::Char) || are_integers()) {
                return Some(Err(0));
            }
            self.make_index(&[]);
        }
        Some(self.probe(hash(key)?, is_it))
    }

    #[inline(always)]
    fn probe(self, hash: u32, is_it: impl Fn(Value) -> bool) -> Found {
        let (keys, index) = (self.keys(), self.index());
        let mut at = hash as usize;
        loop {
            at &= index.len() - 1;
            match index[at] {
                [_, 0] => return Err(hash),
                [own, place] if own == hash && is_it(keys[place as usize - 1]) => {
                    return Ok(place as usize - 1);
                }
                _ => at += 1,
            }
        }
    }

    #[inline(always)]
    fn add(self, key: Value, hash: u32) -> usize {
        let place = self.length();
        if place == self.0.number(CAPACITY) {
            self.resize(if place < 1 << 10 { 3 * place + FEW } else { 2 * place });
        }
        self.0.slot(Dict::KEYS).set_slot(place, key);
        self.0.set_number(Dict::LENGTH, place + 1);
        if self.0.slot(INDEX) != Value::UNSET {
            if 2 * place >= self.index().len() {
                self.make_index(self.index());
            }
            enter(self.index(), [hash, place as u32 + 1]);
        }
        place
    }

    #[inline(never)]
    fn resize(self, capacity: usize) {
        self.0.set_slot(Dict::KEYS, heap::block(Kind::Block, self.keys(), capacity));
        if self.0.is(Kind::Dict) {
            self.0.set_slot(Dict::VALUES, heap::block(Kind::Block, self.values(), capacity));
        }
        self.0.set_number(CAPACITY, capacity);
    }

    /// Each entry is a hash and a place from 1 on, or zeros.
    #[inline(always)]
    fn index(self) -> &'static mut [[u32; 2]] {
        let block = self.0.slot(INDEX);
        let count = (block.header().size as usize - heap::HEADER) / 8;
        // SAFETY: `make_index` made the block so.
        unsafe { std::slice::from_raw_parts_mut(block.content(), count) }
    }

    /// From the entries of the `old` one, or if there is none, from the keys.
    #[inline(never)]
    fn make_index(self, old: &[[u32; 2]]) {
        let length = self.length();
        let count =
            (if length < 1 << 10 { 8 * length.max(4) } else { 3 * length }).next_power_of_two();
        self.0.set_slot(INDEX, heap::allocate(Kind::Block, BYTES, 8 * count));
        self.index().fill([0, 0]);
        old.iter().filter(|it| it[1] != 0).for_each(|&entry| enter(self.index(), entry));
        for (place, &key) in (1..).zip(self.keys()).take_while(|_| old.is_empty()) {
            enter(self.index(), [hash(key).unwrap_or_default(), place]);
        }
    }

    /// After this, reading it allocates nothing.
    pub(super) fn complete_index(self) {
        if self.0.slot(INDEX) == Value::UNSET {
            self.make_index(&[]);
        }
    }

    /// It has moved.
    pub(super) fn empty_out(self) {
        self.0.set_number(Dict::LENGTH, 0);
        for slot in [Dict::KEYS, Dict::VALUES, INDEX] {
            self.0.set_slot(slot, Value::UNSET);
        }
    }
}

#[inline(always)]
fn enter(index: &mut [[u32; 2]], entry: [u32; 2]) {
    let mut at = entry[0] as usize & (index.len() - 1);
    while index[at][1] != 0 {
        at = (at + 1) & (index.len() - 1);
    }
    index[at] = entry;
}

impl Set {
    pub fn new(is_frozen: bool) -> Set {
        let parts = [heap::block(Kind::Block, &[], FEW), Value::bool(is_frozen), Value::NONE];
        Set(Dict::assemble(Kind::Set, parts, 0, FEW).0)
    }

    pub fn is_frozen(self) -> bool {
        self.0.slot(Dict::VALUES) == Value::TRUE
    }

    /// Makes it a frozen set.
    pub fn frozen(self) -> Value {
        self.0.set_slot(Dict::VALUES, Value::TRUE);
        self.0
    }

    /// Not in Python's order.
    pub fn keys(self) -> &'static [Value] {
        Dict(self.0).keys()
    }

    #[inline(always)]
    pub fn contains(self, key: Value) -> Option<bool> {
        Dict(self.0).find(key).map(|found| found.is_ok())
    }

    #[inline(always)]
    pub fn add(self, key: Value) -> Option<()> {
        if let Err(hash) = Dict(self.0).find(key)? {
            Dict(self.0).add(key, hash);
        }
        Some(())
    }

    /// Says where all its keys so far came from.
    pub fn set_origin(self, origin: Origin) {
        let count = Value::count(self.keys().len());
        let record = match origin {
            Origin::Among(source) => Value::tuple(&[count, source.as_it_is()]),
            Origin::Union(a, b) => Value::tuple(&[count, a.as_it_is(), b.as_it_is()]),
        };
        self.0.set_slot(EXTRA, record);
    }

    /// With the number of keys that came from it.
    pub(super) fn origin(self) -> Option<(Origin, usize)> {
        let (count, origin) = match *self.0.slot(EXTRA).as_tuple()? {
            [count, source] => (count, Origin::Among(Set(source))),
            [count, a, b] => (count, Origin::Union(Set(a), Set(b))),
            _ => return None,
        };
        Some((origin, count.as_small()? as usize))
    }

    /// How many sets lie behind it, counted up to `most`.
    pub fn ancestors(self, most: usize) -> usize {
        match self.origin().filter(|_| most > 0) {
            Some((Origin::Among(source), _)) => 1 + source.ancestors(most - 1),
            Some((Origin::Union(a, b), _)) => 2 + a.ancestors(most - 1) + b.ancestors(most - 1),
            None => 0,
        }
    }

    /// A set that stays as this one is now. Keys are only ever added, so it can share them.
    fn as_it_is(self) -> Value {
        let parts = [Dict::KEYS, Dict::VALUES, EXTRA].map(|slot| self.0.slot(slot));
        Dict::assemble(Kind::Set, parts, self.keys().len(), self.keys().len()).0
    }
}
