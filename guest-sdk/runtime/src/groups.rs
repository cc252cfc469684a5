//! From a reduce task's batches to records: each key with its values, or with their folds' results.

use crate::column::{self, Column};
use crate::fold::{Fold, State};
use crate::instructions::iterators::{self, Which};
use crate::python::Object;
use crate::single::Single;
use crate::stages::Task;
use crate::values::collector::Mark;
use crate::values::{Kind, Raise, Value, heap, py};
use crate::{encoding, host, key, operations};
use mr_guest::progress;
use pyo3::prelude::*;
use std::ops::Range;
use std::rc::Rc;
use std::vec;

/// The values of the key that is being reduced.
static CURRENT: Single<Option<Values>> = Single::new(None);

/// Reads the values that `shuffle.rs` wrote for one key, on into further batches.
struct Values {
    /// Of the key within its task.
    number: Value,
    batch: Rc<Column>,
    unread: Range<usize>,
    continues: bool,
    are_sorted: bool,
}

pub fn read<'py>(shuffle: &Object<'py>, task: &mut Task<'py>) -> PyResult<()> {
    progress::show_to_host();
    let is = |option: &str| shuffle.getattr(option)?.is_truthy();
    let folds = if is("finishes")? { Fold::all_of(shuffle)? } else { Vec::new() };
    let mut folder = Folder { states: folds.iter().map(|_| State::Empty).collect(), folds };
    let (are_sorted, mut keys) = (is("sort_values")?, 0);

    while let Some(groups) = host::next_groups() {
        operations::receive(groups.values.ends.len());
        let (batch, continues, mut start) = (Rc::new(groups.values), groups.continues, 0);
        for (index, &count) in groups.counts.iter().enumerate() {
            let (unread, number) = (start..start + count as usize, Value::int(keys));
            (start, keys) = (unread.end, keys + 1);
            let mut values = Values { number, batch: batch.clone(), unread, continues, are_sorted };
            // A key is spelled as it was for its first value.
            let spelling = encoding::read_spelling(&mut values.bytes(values.unread.start))?;
            let key = spelling.map_or_else(|| key::read(column::item(&groups.keys, index)), Ok)?;
            if !folder.folds.is_empty() {
                folder.add(&mut values)?;
                task.take(index, Ok(Value::tuple(&[key, folder.finish()])))?;
            } else {
                *CURRENT.get() = Some(values);
                let stream = iterators::new(Which::Group, Value::NONE, 0, number);
                task.take(index, Ok(Value::tuple(&[key, stream])))?;
                // A reducer may stop early, and the rest of its values must not pass for another key.
                CURRENT.get().take().iter_mut().for_each(|values| while values.next_batch() {});
            }
        }
        task.end_batch(0)?;
    }
    if is("always")? && keys == 0 {
        let nothing = match folder.folds.is_empty() {
            true => iterators::new(Which::Group, Value::NONE, 0, Value::NONE),
            false => folder.finish(),
        };
        task.take(0, Ok(Value::tuple(&[Value::NONE, nothing])))?;
    }
    Ok(())
}

impl Values {
    /// Those of value `index`, from the key's spelling on.
    #[inline(always)]
    fn bytes(&self, index: usize) -> &[u8] {
        let bytes = column::item(&self.batch, index);
        if self.are_sorted { key::skip_sort_prefix(bytes) } else { bytes }
    }

    /// The next value's own bytes.
    #[inline(always)]
    fn next(&mut self) -> PyResult<Option<&[u8]>> {
        while self.unread.is_empty() && self.next_batch() {}
        let Some(index) = self.unread.next() else { return Ok(None) };
        progress::note();
        let mut bytes = self.bytes(index);
        encoding::read_spelling(&mut bytes).map(|_| Some(bytes))
    }

    /// Whether the key has another batch.
    #[inline(never)]
    fn next_batch(&mut self) -> bool {
        let Some(groups) = self.continues.then(host::next_groups).flatten() else { return false };
        operations::receive(groups.values.ends.len());
        (self.unread, self.continues) = (0..groups.values.ends.len(), groups.continues);
        self.batch = Rc::new(groups.values);
        true
    }
}

/// Those of the key with this `number`, unless that is over.
#[inline(always)]
fn current(number: Value) -> Option<&'static mut Values> {
    CURRENT.get().as_mut().filter(|it| it.number == number)
}

/// For the iterator of a key's values. It gives unset at their end.
pub fn next_value(number: Value) -> Option<Value> {
    match current(number).map_or(Ok(None), Values::next).or_raise()? {
        Some(mut bytes) => encoding::read(&mut bytes).or_raise(),
        None => Some(Value::UNSET),
    }
}

/// The same iterator for CPython. It keeps the values of this batch, in case it outlives its key.
pub fn values_object(number: Value) -> Option<Object<'static>> {
    let mut stream = ValueStream { unread: Vec::new().into_iter(), number };
    stream.read_batch().or_raise()?;
    Bound::new(py(), stream).map(Bound::into_any).or_raise()
}

/// A key's values, as an interpreted reducer gets them. It reads on from the host as it goes.
#[pyclass(name = "values")]
struct ValueStream {
    unread: vec::IntoIter<Py<PyAny>>,
    number: Value,
}

impl ValueStream {
    fn read_batch(&mut self) -> PyResult<()> {
        let Some(values) = current(self.number) else { return Ok(()) };
        let mut items = Vec::with_capacity(values.unread.len());
        while !values.unread.is_empty() {
            let read =
                || values.next()?.map(|mut it| encoding::read(&mut it)?.to_object()).transpose();
            items.extend(heap::temporarily(read)?.map(Bound::unbind));
        }
        self.unread = items.into_iter();
        Ok(())
    }
}

#[pymethods]
impl ValueStream {
    fn __iter__(stream: PyRef<Self>) -> PyRef<Self> {
        stream
    }

    fn __next__(&mut self) -> PyResult<Option<Py<PyAny>>> {
        while self.unread.len() == 0 && current(self.number).is_some_and(Values::next_batch) {
            self.read_batch()?;
        }
        progress::note();
        Ok(self.unread.next())
    }
}

/// Merges the states that the maps wrote for one key.
struct Folder<'py> {
    folds: Vec<Fold<'py>>,
    states: Vec<State<'py>>,
}

impl Folder<'_> {
    #[inline(always)]
    fn add(&mut self, values: &mut Values) -> PyResult<()> {
        let mut mark = Mark::now();
        while let Some(mut bytes) = values.next()? {
            for (fold, state) in self.folds.iter().zip(&mut self.states) {
                fold.merge(py(), state, fold.read(&mut bytes)?)?;
            }
            mark.collect_if_due(&mut []);
        }
        Ok(())
    }

    /// The result, or a tuple of one for each fold. The next key starts afresh.
    #[inline(always)]
    fn finish(&mut self) -> Value {
        let results = heap::block(Kind::Tuple, &[], self.folds.len());
        for (place, (fold, state)) in self.folds.iter().zip(&mut self.states).enumerate() {
            results.set_slot(place, fold.finish(std::mem::take(state)));
        }
        if self.folds.len() == 1 { results.slot(0) } else { results }
    }
}
