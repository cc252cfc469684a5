//! A map's pairs on their way to a shuffle.
//!
//! A value's bytes are: what the host sorts it by, if values are sorted; the key's spelling, if
//! that is not plain; and the value itself, or the state of each fold.

use crate::bytes;
use crate::column::Emitter;
use crate::combiner::Combiner;
use crate::encoding;
use crate::fold::Fold;
use crate::key::{self, Spelling};
use crate::python::Object;
use crate::values::{Value, heap, text};
use pyo3::prelude::*;

pub struct Shuffle<'py> {
    sorts_values: bool,
    combiner: Option<Combiner<'py>>,
    /// The bytes of the current key, unless it is a `str`, which has its own.
    key: Vec<u8>,
    out: Emitter,
}

impl<'py> Shuffle<'py> {
    pub fn new(shuffle: &Object<'py>) -> PyResult<Self> {
        let folds = Fold::all_of(shuffle)?;
        Ok(Shuffle {
            sorts_values: shuffle.getattr("sort_values")?.is_truthy()?,
            combiner: (!folds.is_empty()).then(|| Combiner::new(shuffle.py(), folds)),
            key: Vec::new(),
            out: Emitter::new(),
        })
    }

    #[inline(always)]
    pub fn add(&mut self, key: Value, value: Value) -> PyResult<()> {
        if let (Some(text), Some(combiner)) = (key.as_text(), &mut self.combiner)
            && let Some(is_full) = combiner.queue(text.as_bytes(), value)
        {
            return self.flush_if(is_full?);
        }
        self.add_any(key, value)
    }

    /// As [`add`](Shuffle::add), for a key that is a `str`.
    #[inline(always)]
    pub fn add_text(&mut self, key: &str, value: Value) -> PyResult<()> {
        match self.combiner.as_mut().and_then(|combiner| combiner.queue(key.as_bytes(), value)) {
            Some(is_full) => self.flush_if(is_full?),
            None => self.add_any(text::lasting(key, false), value),
        }
    }

    #[inline(never)]
    fn add_any(&mut self, key: Value, value: Value) -> PyResult<()> {
        let (bytes, spelling) = match key.as_text() {
            Some(text) => (text.as_bytes(), Spelling::Plain),
            None => {
                self.key.clear();
                let spelling = key::write(key, &mut self.key)?;
                (&self.key[..], spelling)
            }
        };
        let spell = |out: &mut Vec<u8>| key::write_spelling(key, spelling, out);
        if let Some(combiner) = &mut self.combiner {
            let spell = (spelling != Spelling::Plain).then_some(spell);
            let is_full = combiner.add(bytes, value, spell)?;
            return self.flush_if(is_full);
        }
        let pairs = &mut self.out.0;
        if self.sorts_values {
            key::write_sort_prefix(value, &mut pairs.values.data)?;
        }
        spell(&mut pairs.values.data)?;
        encoding::write_shuffled(value, &mut pairs.values.data)?;
        bytes::append(bytes, &mut pairs.keys.data);
        self.out.end_pair();
        Ok(())
    }

    pub fn end_batch(&mut self, size: usize) -> PyResult<()> {
        let is_full =
            self.combiner.as_mut().map(|combiner| combiner.end_batch(size)).transpose()?;
        self.flush_if(is_full != Some(false))
    }

    #[inline(always)]
    fn flush_if(&mut self, is_full: bool) -> PyResult<()> {
        if is_full { self.flush() } else { Ok(()) }
    }

    #[inline(never)]
    pub fn flush(&mut self) -> PyResult<()> {
        if let Some(combiner) = &mut self.combiner {
            combiner.drain(|key, spelling, states| {
                let pairs = &mut self.out.0;
                if self.sorts_values {
                    heap::temporarily(|| {
                        key::write_sort_prefix(states[0].value(), &mut pairs.values.data)
                    })?;
                }
                bytes::append(key, &mut pairs.keys.data);
                if !spelling.is_empty() {
                    pairs.values.data.extend_from_slice(spelling);
                }
                states.iter().try_for_each(|state| state.write(&mut pairs.values.data))?;
                self.out.end_pair();
                Ok(())
            })?;
        }
        self.out.flush();
        Ok(())
    }
}
