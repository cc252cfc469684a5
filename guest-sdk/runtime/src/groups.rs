//! From a reduce task's batches to records: each key with its values, or with their folds' results.

use crate::column::{self, Column};
use crate::fold::{Fold, State};
use crate::python::{self, Object};
use crate::stages::Task;
use crate::value::Decoder;
use crate::{host, key, operations};
use mr_guest::progress;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use std::ops::Range;
use std::vec;

pub fn read<'py>(shuffle: &Object<'py>, task: &mut Task<'py>) -> PyResult<()> {
    progress::show_to_host();
    let py = shuffle.py();
    let is = |option: &str| shuffle.getattr(option)?.is_truthy();
    let folds = if is("finishes")? { Fold::all_of(shuffle)? } else { Vec::new() };
    let mut values = Values::new(py, is("sort_values")?);
    let mut folder = Folder { py, states: folds.iter().map(|_| State::Empty).collect(), folds };
    let mut any_came = false;

    while let Some(groups) = host::next_groups() {
        any_came = true;
        operations::receive(groups.values.ends.len());
        let mut start = 0;
        for (index, &count) in groups.counts.iter().enumerate() {
            let own = start..start + count as usize;
            start = own.end;
            let key = values.key(column::item(&groups.keys, index), &groups.values, own.start)?;
            if !folder.folds.is_empty() {
                folder.add(&mut values, &groups.values, own)?;
                let mut continues = groups.continues;
                while let Some(more) = next_piece(&mut continues) {
                    folder.add(&mut values, &more, 0..more.ends.len())?;
                }
                task.take(index, pair(key, folder.finish()?))?;
            } else {
                let (unread, continues) = (values.decode(&groups.values, own)?, groups.continues);
                let stream =
                    Bound::new(py, ValueStream { unread, continues, sorted: values.sorted })?;
                task.take(index, pair(key, stream.clone().into_any()))?;
                // A reducer may stop early, and the rest of its values must not pass for another key.
                while next_piece(&mut stream.borrow_mut().continues).is_some() {}
            }
        }
        task.end_batch(0)?;
    }
    if is("always")? && !any_came {
        let nothing = match folder.folds.is_empty() {
            true => PyList::empty(py).try_iter()?.into_any(),
            false => folder.finish()?,
        };
        task.take(0, pair(python::none(py), nothing))?;
    }
    Ok(())
}

#[inline(always)]
fn pair<'py>(key: Object<'py>, value: Object<'py>) -> PyResult<Object<'py>> {
    let py = key.py();
    Ok((key, value).into_pyobject(py)?.into_any())
}

/// The next batch of the values of a key that has more than one batch holds.
fn next_piece(continues: &mut bool) -> Option<Column> {
    let groups = continues.then(host::next_groups)??;
    *continues = groups.continues;
    operations::receive(groups.values.ends.len());
    Some(groups.values)
}

/// A key's values, as its reducer gets them. It reads on from the host as it goes.
#[pyclass(name = "values")]
struct ValueStream {
    unread: vec::IntoIter<Py<PyAny>>,
    continues: bool,
    sorted: bool,
}

#[pymethods]
impl ValueStream {
    fn __iter__(stream: PyRef<Self>) -> PyRef<Self> {
        stream
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        while self.unread.len() == 0 {
            let Some(more) = next_piece(&mut self.continues) else { return Ok(None) };
            self.unread = Values::new(py, self.sorted).decode(&more, 0..more.ends.len())?;
        }
        progress::note();
        Ok(self.unread.next())
    }
}

/// Reads the values that `shuffle.rs` wrote.
struct Values<'py> {
    py: Python<'py>,
    decoder: Decoder<'py>,
    sorted: bool,
}

impl<'py> Values<'py> {
    fn new(py: Python<'py>, sorted: bool) -> Self {
        Values { py, decoder: Decoder::new(py), sorted }
    }

    /// The key's spelling, if value `index` has one, and the value's own bytes.
    #[inline(always)]
    fn open<'a>(
        &mut self,
        values: &'a Column,
        index: usize,
    ) -> PyResult<(Option<Object<'py>>, &'a [u8])> {
        let bytes = column::item(values, index);
        let mut bytes = if self.sorted { key::skip_sort_prefix(bytes) } else { bytes };
        Ok((self.decoder.read_spelling(&mut bytes)?, bytes))
    }

    /// A key is spelled as it was for its `first` value.
    #[inline(always)]
    fn key(&mut self, key: &[u8], values: &Column, first: usize) -> PyResult<Object<'py>> {
        self.open(values, first)?.0.map_or_else(|| key::read(self.py, key), Ok)
    }

    fn decode(&mut self, values: &Column, own: Range<usize>) -> PyResult<vec::IntoIter<Py<PyAny>>> {
        let mut items = Vec::with_capacity(own.len());
        for index in own {
            let (_, mut bytes) = self.open(values, index)?;
            items.push(self.decoder.read(&mut bytes)?.unbind());
        }
        Ok(items.into_iter())
    }
}

/// Merges the states that the maps wrote for one key.
struct Folder<'py> {
    py: Python<'py>,
    folds: Vec<Fold<'py>>,
    states: Vec<State<'py>>,
}

impl<'py> Folder<'py> {
    #[inline(always)]
    fn add(
        &mut self,
        values: &mut Values<'py>,
        column: &Column,
        own: Range<usize>,
    ) -> PyResult<()> {
        for index in own {
            progress::note();
            let (_, mut bytes) = values.open(column, index)?;
            for (fold, state) in self.folds.iter().zip(&mut self.states) {
                fold.merge(self.py, state, fold.read(&mut bytes, &mut values.decoder)?)?;
            }
        }
        Ok(())
    }

    /// The result, or a tuple of one for each fold. The next key starts afresh.
    #[inline(always)]
    fn finish(&mut self) -> PyResult<Object<'py>> {
        let states = self.states.iter_mut().map(std::mem::take);
        let mut results = self.folds.iter().zip(states).map(|(fold, it)| fold.finish(self.py, it));
        match results.len() {
            1 => Ok(results.next().expect("there is one")),
            _ => Ok(PyTuple::new(self.py, results)?.into_any()),
        }
    }
}
