//! A record's way through a task's stages, to its sink.

use crate::column::Emitter;
use crate::expr::{Call, Expr};
use crate::output::Output;
use crate::python::{self, Object, sdk};
use crate::shuffle::Shuffle;
use crate::{host, layout, operations, value};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use std::cell::Cell;

thread_local! {
    static SINK_FAILED: Cell<bool> = const { Cell::new(false) };
}

enum Stage<'py> {
    Expand { call: Call<'py>, is_words: bool },
    Keep(Expr<'py>),
    Apply(Expr<'py>),
}

enum Sink<'py> {
    /// With the expressions for key and value, if the last stage only made pairs of those.
    Shuffle(Shuffle<'py>, Option<[Expr<'py>; 2]>),
    Output(Output<'py>),
    LaterStep(Emitter),
}

pub struct Task<'py> {
    py: Python<'py>,
    stages: Vec<Stage<'py>>,
    sink: Sink<'py>,
}

impl<'py> Task<'py> {
    pub fn new(stages: &Object<'py>, writes: &Object<'py>) -> PyResult<Self> {
        let stages = stages.try_iter()?.map(|stage| Stage::new(&stage?));
        let mut stages = stages.collect::<PyResult<Vec<_>>>()?;
        let sink = match &*python::class_name(writes)? {
            "Shuffle" => Sink::Shuffle(Shuffle::new(writes)?, take_pair(&mut stages)),
            "NoneType" => Sink::LaterStep(Emitter::new()),
            _ => Sink::Output(Output::new(writes)?),
        };
        operations::begin(stages.len());
        Ok(Task { py: writes.py(), stages, sink })
    }

    /// Takes record `index` of the current batch, or the reason why it could not be made.
    #[inline(always)]
    pub fn take(&mut self, index: usize, record: PyResult<Object<'py>>) -> PyResult<()> {
        let taken = record.and_then(|record| pass(&self.stages, &mut self.sink, record));
        operations::resume(self.stages.len() + 1);
        taken.or_else(|error| reject(self.py, index, error))
    }

    /// Follows each batch, of `size` bytes. What the host refuses is then blamed on that batch.
    pub fn end_batch(&mut self, size: usize) -> PyResult<()> {
        operations::resume(0);
        match &mut self.sink {
            Sink::Shuffle(shuffle, _) => shuffle.end_batch(size)?,
            Sink::Output(output) => output.flush(),
            Sink::LaterStep(out) => out.flush(),
        }
        sdk!(self.py, "_task", "task").call_method0("flush_outputs")?;
        operations::resume(self.stages.len() + 1);
        Ok(())
    }

    pub fn finish(&mut self) -> PyResult<()> {
        operations::resume(0);
        match &mut self.sink {
            Sink::Shuffle(shuffle, _) => shuffle.flush(),
            _ => self.end_batch(0),
        }
    }
}

#[cold]
fn reject(py: Python<'_>, index: usize, error: PyErr) -> PyResult<()> {
    let is_of_sink = SINK_FAILED.replace(false);
    if !error.is_instance(py, sdk!(py, "_errors", "Reject")) {
        // A combiner may fail for what earlier records left in it.
        let (host, raised) = (sdk!(py, "_task", "task").getattr("host")?, error.into_value(py));
        let is_skipped =
            !is_of_sink && host.call_method1("skip_raised", (index, &raised))?.is_truthy()?;
        return if is_skipped {
            Ok(())
        } else {
            Err(PyErr::from_value(raised.into_bound(py).into_any()))
        };
    }
    let reason = sdk!(py, "_task", "printable").call1((error.value(py).str()?,))?;
    host::reject(index as u32, reason.extract()?);
    Ok(())
}

impl<'py> Stage<'py> {
    fn new(stage: &Object<'py>) -> PyResult<Self> {
        Ok(match &*python::class_name(stage)? {
            "Keep" => Stage::Keep(Expr::new(&stage.getattr("test")?)?),
            "Apply" => Stage::Apply(Expr::new(&stage.getattr("expr")?)?),
            _ => {
                let call = Call::new(&stage.getattr("call")?)?;
                Stage::Expand { is_words: call.is_words(), call }
            }
        })
    }
}

/// Takes off a last stage that makes pairs, so that no tuple is made only to be taken apart.
fn take_pair<'py>(stages: &mut Vec<Stage<'py>>) -> Option<[Expr<'py>; 2]> {
    let makes_pairs =
        |stage: &mut _| matches!(stage, Stage::Apply(Expr::Tuple(it)) if it.len() == 2);
    match stages.pop_if(makes_pairs)? {
        Stage::Apply(Expr::Tuple(items)) => items.try_into().ok(),
        _ => None,
    }
}

#[inline(always)]
fn pass<'py>(stages: &[Stage<'py>], sink: &mut Sink<'py>, record: Object<'py>) -> PyResult<()> {
    operations::arrive(stages.len(), 1);
    match stages.split_first() {
        None => sink
            .take(&record)
            .map(|()| layout::release(record))
            .inspect_err(|_| SINK_FAILED.set(true)),
        Some((stage, later)) => through(stage, later, sink, record),
    }
}

fn through<'py>(
    stage: &Stage<'py>,
    later: &[Stage<'py>],
    sink: &mut Sink<'py>,
    record: Object<'py>,
) -> PyResult<()> {
    // Words that are only keys need never be objects.
    if let (Stage::Expand { is_words: true, .. }, []) = (stage, later)
        && let Sink::Shuffle(shuffle, Some([Expr::Whole, Expr::Constant(value)])) = sink
        && let Some(text) = python::as_str(&record)
    {
        let mut count = 0;
        let mut words = mr_guest::text::words(text).inspect(|_| count += 1);
        let added = words.try_for_each(|word| shuffle.add_text(word, value));
        drop(words);
        operations::arrive(0, count);
        return added;
    }
    let result = match stage {
        Stage::Keep(test) if test.of(&record)?.is_truthy()? => return pass(later, sink, record),
        Stage::Keep(_) => return Ok(()),
        Stage::Apply(expr) => return pass(later, sink, expr.of(&record)?),
        Stage::Expand { call, .. } => call.of(&record)?,
    };
    if let Ok(list) = result.cast_exact::<PyList>() {
        // A later function may change the list's length.
        let mut next = 0;
        while next < list.len() {
            // SAFETY: the index is within the list.
            pass(later, sink, unsafe { list.get_item_unchecked(next) })?;
            next += 1;
        }
        return Ok(());
    }
    if result.is_none() {
        return Ok(());
    }
    if is_one_record(&result) {
        return pass(later, sink, result);
    }
    // SAFETY: it is a live object.
    let records = match unsafe { ffi::PyIter_Check(result.as_ptr()) } {
        0 => sdk!(result.py(), "_records", "outputs").call1((&result,))?,
        _ => result,
    };
    python::for_each(
        &records,
        #[inline(always)]
        |record| pass(later, sink, record).map(|()| operations::resume(later.len() + 1)),
    )
}

/// Whether `outputs` in `_records.py` would plainly take `result` for one record.
#[inline(always)]
fn is_one_record(result: &Object) -> bool {
    result.is_exact_instance_of::<PyTuple>()
        || result.is_exact_instance_of::<PyDict>()
        || result.is_exact_instance_of::<PyString>()
        || result.is_exact_instance_of::<PyInt>()
        || result.is_exact_instance_of::<PyFloat>()
}

impl<'py> Sink<'py> {
    #[inline(always)]
    fn take(&mut self, record: &Object<'py>) -> PyResult<()> {
        match self {
            Sink::Shuffle(shuffle, Some([key, value])) => {
                shuffle.add(&key.of(record)?, &value.of(record)?)
            }
            Sink::Shuffle(shuffle, None) => {
                match record.cast_exact::<PyTuple>().map(|tuple| tuple.as_slice()) {
                    Ok([key, value]) => shuffle.add(key, value),
                    _ => add_odd_pair(shuffle, record),
                }
            }
            Sink::Output(output) => output.add(record),
            Sink::LaterStep(out) => {
                value::write(record, &mut out.0.values.data)?;
                out.end_pair();
                Ok(())
            }
        }
    }
}

#[inline(never)]
fn add_odd_pair<'py>(shuffle: &mut Shuffle<'py>, record: &Object<'py>) -> PyResult<()> {
    let pair = sdk!(record.py(), "_records", "as_pair").call1((record,))?;
    shuffle.add(&pair.get_item(0)?, &pair.get_item(1)?)
}
