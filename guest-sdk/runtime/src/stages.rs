//! A record's way through a task's stages, to its sink.

use crate::column::Emitter;
use crate::expr::{Call, Expr};
use crate::instructions::{compare, iterators, units};
use crate::output::Output;
use crate::python::{self, Object, sdk};
use crate::shuffle::Shuffle;
use crate::values::{Kind, Raise, Value, collector, fetched, py};
use crate::{encoding, host, operations};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyTuple};
use std::cell::Cell;

thread_local! {
    static SINK_FAILED: Cell<bool> = const { Cell::new(false) };
}

enum Stage {
    Expand { call: Call, is_words: bool },
    Keep(Expr),
    Apply(Expr),
}

enum Sink<'py> {
    /// With the expressions for key and value, if the last stage only made pairs of those.
    Shuffle(Shuffle<'py>, Option<[Expr; 2]>),
    Output(Output<'py>),
    LaterStep(Emitter),
}

pub struct Task<'py> {
    py: Python<'py>,
    stages: Vec<Stage>,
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
    pub fn take(&mut self, index: usize, record: PyResult<Value>) -> PyResult<()> {
        let taken = match record {
            Ok(record) => fetched(pass(&self.stages, &mut self.sink, record)),
            Err(error) => Err(error),
        };
        operations::resume(self.stages.len() + 1);
        collector::end_record();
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
        collector::end_batch();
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

impl Stage {
    fn new(stage: &Object) -> PyResult<Self> {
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
fn take_pair(stages: &mut Vec<Stage>) -> Option<[Expr; 2]> {
    let makes_pairs =
        |stage: &mut _| matches!(stage, Stage::Apply(Expr::Tuple(it)) if it.len() == 2);
    match stages.pop_if(makes_pairs)? {
        Stage::Apply(Expr::Tuple(items)) => items.try_into().ok(),
        _ => None,
    }
}

/// `None` if it has raised.
#[inline(always)]
fn pass(stages: &[Stage], sink: &mut Sink, record: Value) -> Option<()> {
    operations::arrive(stages.len(), 1);
    match stages.split_first() {
        None => sink.take(record).inspect_err(|_| SINK_FAILED.set(true)).or_raise(),
        Some((stage, later)) => through(stage, later, sink, record),
    }
}

fn through(stage: &Stage, later: &[Stage], sink: &mut Sink, record: Value) -> Option<()> {
    // Words that are only keys need never be values.
    if let (Stage::Expand { is_words: true, .. }, []) = (stage, later)
        && let Sink::Shuffle(shuffle, Some([Expr::Whole, Expr::Constant(value)])) = sink
        && let Some(text) = record.as_text()
    {
        let mut count = 0;
        let mut words = mr_guest::text::words(text).inspect(|_| count += 1);
        let added = words.try_for_each(|word| shuffle.add_text(word, *value));
        drop(words);
        operations::arrive(0, count);
        return added.or_raise();
    }
    let note =
        || units::LEFT_TO_PYTHON.get().take().map(|it| operations::fall_back(later.len() + 1, it));
    let result = match stage {
        Stage::Keep(test) | Stage::Apply(test) => test.of(record),
        Stage::Expand { call, .. } => call.of(record),
    };
    note();
    let result = result?;
    match stage {
        Stage::Keep(_) if compare::is_true(result)? => pass(later, sink, record),
        Stage::Keep(_) => Some(()),
        Stage::Expand { .. } if !is_one_record(result) => iterators::each(
            records_in(result)?,
            #[inline(always)]
            |record| {
                note();
                pass(later, sink, record).map(|()| operations::resume(later.len() + 1))
            },
        ),
        _ => pass(later, sink, result),
    }
}

/// Whether `outputs` in `_records.py` would plainly take `result` for one record.
#[inline(always)]
fn is_one_record(result: Value) -> bool {
    match result.state() {
        Kind::Tuple | Kind::NamedTuple | Kind::Dict | Kind::Int | Kind::Float => true,
        Kind::Object => {
            result.as_exactly::<PyDict>().is_some() || result.as_exactly::<PyTuple>().is_some()
        }
        _ => result.is_text(),
    }
}

/// As `outputs` in `_records.py`.
#[inline(always)]
fn records_in(result: Value) -> Option<Value> {
    match result.state() {
        Kind::None => Some(Value::tuple(&[])),
        Kind::Object
            if result.as_exactly::<PyList>().is_some()
                || result.as_foreign()?.is_instance_of::<PyIterator>() =>
        {
            Some(result)
        }
        kind if kind != Kind::Object && iterators::is_plainly_iterable(result) => Some(result),
        _ => by_python(result).or_raise(),
    }
}

fn by_python(result: Value) -> PyResult<Value> {
    sdk!(py(), "_records", "outputs").call1((result.to_object()?,)).map(Value::of)
}

impl Sink<'_> {
    #[inline(always)]
    fn take(&mut self, record: Value) -> PyResult<()> {
        match self {
            Sink::Shuffle(shuffle, Some([key, value])) => {
                shuffle.add(fetched(key.of(record))?, fetched(value.of(record))?)
            }
            Sink::Shuffle(shuffle, None) => match record.as_tuple() {
                Some(&[key, value]) => shuffle.add(key, value),
                _ => add_odd_pair(shuffle, record),
            },
            Sink::Output(output) => output.add(record),
            Sink::LaterStep(out) => {
                encoding::write(record, &mut out.0.values.data)?;
                out.end_pair();
                Ok(())
            }
        }
    }
}

#[inline(never)]
fn add_odd_pair(shuffle: &mut Shuffle, record: Value) -> PyResult<()> {
    let pair = sdk!(py(), "_records", "as_pair").call1((record.to_object()?,))?;
    shuffle.add(Value::of(pair.get_item(0)?), Value::of(pair.get_item(1)?))
}
