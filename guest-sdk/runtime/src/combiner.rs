//! Folding the values of each key, in a map.

use crate::column::{self, Column};
use crate::fold::{Fold, State};
use crate::instructions::iterators::items_of;
use crate::table::{Key, Slot, Table};
use crate::values::{Value, fetched};
use mr_guest::progress;
use pyo3::prelude::*;

/// What the keys and states outside the table's slots may take.
const BYTES: usize = 16 << 20;
/// A Python object's size, against that of its bytes in a shuffle, and beside that.
const OBJECT_FACTOR: usize = 4;
const OBJECT_BYTES: usize = 48;
/// Objects that can grow are not measured again. Each byte of input is taken to add this to them.
const GROWTH: usize = 8;
/// The pairs whose slots are fetched together.
const WAITING: usize = 64;

/// What a slot `holds`: nothing, the one state as its `number`, or entry `holds - SPILLED` of `Spill`.
const VACANT: u32 = 0;
const NUMBER: u32 = 1;
const SPILLED: u32 = 2;

/// When it is full depends on the data alone.
pub struct Combiner<'py> {
    table: Table,
    /// Short, plain keys with a whole number each, which have yet to go into the table.
    waiting: Vec<(Key, i64)>,
    spill: Spill<'py>,
}

/// All that does not fit in a slot.
struct Spill<'py> {
    py: Python<'py>,
    folds: Vec<Fold<'py>>,
    /// For each entry, its key's spelling or nothing.
    spellings: Column,
    /// For each entry, a state for each fold.
    states: Vec<State<'py>>,
    /// The memory that the objects among the states are taken to hold.
    object_bytes: usize,
    scratch: Vec<u8>,
}

impl<'py> Combiner<'py> {
    pub fn new(py: Python<'py>, folds: Vec<Fold<'py>>) -> Self {
        progress::show_to_host();
        let (spellings, states, scratch) = (column::empty(), Vec::new(), Vec::new());
        let spill = Spill { py, folds, spellings, states, object_bytes: 0, scratch };
        Combiner { table: Table::new(), waiting: Vec::with_capacity(WAITING), spill }
    }

    /// As [`add`](Combiner::add) for a plain key, if that is short and the value a whole number.
    #[inline(always)]
    pub fn queue(&mut self, key: &[u8], value: Value) -> Option<PyResult<bool>> {
        let [fold] = &self.spill.folds[..] else { return None };
        self.waiting.push((Key::short(key)?, fold.start_with_number(value)?));
        progress::note();
        Some(if self.waiting.len() < WAITING { Ok(false) } else { self.settle() })
    }

    /// Says whether it is now full. `spell` writes the spelling of a key that is not plain.
    #[inline(always)]
    pub fn add(
        &mut self,
        key: &[u8],
        value: Value,
        spell: Option<impl FnOnce(&mut Vec<u8>) -> PyResult<()>>,
    ) -> PyResult<bool> {
        if let Some(is_full) = spell.is_none().then(|| self.queue(key, value)).flatten() {
            return is_full;
        }
        progress::note();
        let short = Key::short(key);
        // A key's values are folded in their order.
        let was_full = short.is_some() && !self.waiting.is_empty() && self.settle()?;
        let slot = match short {
            Some(key) => self.table.short(key),
            None => self.table.long(key),
        };
        let is_new = slot.holds == VACANT;
        if let Some(spell) = spell.filter(|_| is_new) {
            spell(&mut self.spill.spellings.data)?;
            self.spill.take_over(slot);
        }
        match &self.spill.folds[..] {
            [fold] if let Some(number) = fold.start_with_number(value) => {
                self.spill.add_number(slot, number)?
            }
            _ => self.spill.add(slot, value, is_new)?,
        }
        Ok(was_full || (is_new && self.is_full()))
    }

    /// Puts the waiting pairs into the table, and says whether it is now full.
    #[inline(never)]
    fn settle(&mut self) -> PyResult<bool> {
        self.table.touch(self.waiting.iter().map(|&(key, _)| key));
        for (key, number) in self.waiting.drain(..) {
            self.spill.add_number(self.table.short(key), number)?;
        }
        Ok(self.is_full())
    }

    /// Follows a batch of `size` bytes, and says whether it is now full.
    pub fn end_batch(&mut self, size: usize) -> PyResult<bool> {
        let Spill { folds, object_bytes, .. } = &mut self.spill;
        if *object_bytes > 0 && folds.iter().any(|it| matches!(it, Fold::Add | Fold::Function(_))) {
            *object_bytes += GROWTH * size;
        }
        self.settle()
    }

    fn is_full(&self) -> bool {
        let Spill { spellings, states, object_bytes, .. } = &self.spill;
        let spilled = column::size(spellings) + size_of_val(&states[..]) + object_bytes;
        self.table.is_full() || self.table.long_bytes() + spilled >= BYTES
    }

    /// Empties it into `take`, which gets each key, its spelling and its states.
    pub fn drain(
        &mut self,
        mut take: impl FnMut(&[u8], &[u8], &[State<'py>]) -> PyResult<()>,
    ) -> PyResult<()> {
        self.settle()?;
        let Spill { folds, spellings, states, object_bytes, .. } = &mut self.spill;
        self.table.drain(|key, slot| {
            match slot.holds.checked_sub(SPILLED).map(|it| it as usize) {
                None => take(key, &[], &[State::Int(slot.number)]),
                Some(entry) => {
                    let own = &states[entry * folds.len()..][..folds.len()];
                    take(key, column::item(spellings, entry), own)
                }
            }
        })?;
        column::clear(spellings);
        states.clear();
        *object_bytes = 0;
        Ok(())
    }
}

impl<'py> Spill<'py> {
    /// For the only fold.
    #[inline(always)]
    fn add_number(&mut self, slot: &mut Slot, number: i64) -> PyResult<()> {
        let folded = match slot.holds {
            NUMBER => self.folds[0].merge_numbers(slot.number, number),
            VACANT => Some(number),
            _ => None,
        };
        match folded {
            Some(folded) => (slot.holds, slot.number) = (NUMBER, folded),
            None => {
                let first = self.take_over(slot);
                self.folds[0].merge(self.py, &mut self.states[first], State::Int(number))?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn add(&mut self, slot: &mut Slot, value: Value, is_new: bool) -> PyResult<()> {
        let values = match &self.folds[..] {
            [_] => &[value],
            _ => fetched(items_of(value))?,
        };
        let first = self.take_over(slot);
        for ((fold, state), &value) in self.folds.iter().zip(&mut self.states[first..]).zip(values)
        {
            fold.merge(self.py, state, fold.start(value)?)?;
            if is_new && matches!(state, State::Other(_)) {
                // This also refuses a bad value now, while its record can still be blamed.
                self.scratch.clear();
                state.write(&mut self.scratch)?;
                self.object_bytes += OBJECT_FACTOR * self.scratch.len() + OBJECT_BYTES;
            }
        }
        Ok(())
    }

    /// Gives `slot` an entry here unless it has one, and says where its states begin.
    fn take_over(&mut self, slot: &mut Slot) -> usize {
        if slot.holds < SPILLED {
            let entry = self.spellings.ends.len();
            column::end_item(&mut self.spellings);
            self.states.extend((slot.holds == NUMBER).then_some(State::Int(slot.number)));
            self.states.resize_with((entry + 1) * self.folds.len(), State::default);
            slot.holds = SPILLED + entry as u32;
        }
        (slot.holds - SPILLED) as usize * self.folds.len()
    }
}
