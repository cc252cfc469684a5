//! From a map task's batches to records.

use crate::array::{FieldReader, row_of};
use crate::python::{Object, sdk};
use crate::stages::Task;
use crate::values::{Value, constants, py, text};
use crate::{column, encoding, host};
use mr_guest::wit::mr::app::batches;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

pub fn input<'py>(input: &Object<'py>, task: &mut Task<'py>) -> PyResult<()> {
    let bytes = |bytes: &[u8]| Ok(Value::foreign(PyBytes::new(py(), bytes).into_any()));
    match input.getattr("form")?.extract()? {
        "lines" => lines(task, text_line),
        "byte_lines" => lines(task, |line, _| bytes(line)),
        "files" => std::iter::from_fn(host::next_file).try_for_each(|file| {
            let (size, record) = (file.len(), bytes(&file));
            drop(file);
            task.take(0, record)?;
            task.end_batch(size)
        }),
        _ => rows(input, task),
    }
}

/// `record` is told whether the whole batch is ASCII.
fn lines(task: &mut Task, record: impl Fn(&[u8], bool) -> PyResult<Value>) -> PyResult<()> {
    while let Some((lines, ends)) = host::next_records() {
        let (mut start, is_ascii) = (0, lines.is_ascii());
        for (index, end) in mr_guest::text::record_ends(&lines, &ends).enumerate() {
            task.take(index, record(&lines[start..end], is_ascii))?;
            start = end + 1;
        }
        task.end_batch(lines.len())?;
    }
    Ok(())
}

#[inline(always)]
fn text_line(line: &[u8], is_known_ascii: bool) -> PyResult<Value> {
    let Some(line) = text::decode(line, is_known_ascii) else {
        let reason = sdk!(py(), "_records", "NOT_UTF8");
        return Err(PyErr::from_value(sdk!(py(), "_errors", "Reject").call1((reason,))?));
    };
    Ok(line)
}

fn rows<'py>(input: &Object<'py>, task: &mut Task<'py>) -> PyResult<()> {
    let readers = sdk!(py(), "_records", "field_readers").call1((input,))?;
    let readers = readers.try_iter()?.map(|reader| FieldReader::new(&reader?));
    let readers = readers.collect::<PyResult<Vec<_>>>()?;
    let names = constants::row_keys(&Vec::from_iter(readers.iter().map(|it| it.name)))?;

    while let Some(batch) = batches::next_batch() {
        let size = batch.arrays.iter().map(|array| array.values.len()).sum();
        let mut flat = batch.arrays.into_iter();
        let arrays: Vec<_> = readers.iter().map(|reader| reader.take(&mut flat)).collect();
        for index in 0..batch.rows as usize {
            let values =
                readers.iter().zip(&arrays).map(|(reader, array)| reader.read(array, index));
            task.take(index, row_of(names, values))?;
        }
        task.end_batch(size)?;
    }
    Ok(())
}

pub fn earlier_step(task: &mut Task) -> PyResult<()> {
    while let Some(pairs) = host::next_pairs() {
        for (index, record) in column::items(&pairs.values).enumerate() {
            task.take(index, encoding::read(&mut &*record))
                .inspect_err(|it| _ = show(record, it))?;
        }
        task.end_batch(pairs.values.data.len())?;
    }
    Ok(())
}

/// The host cannot read a stored record, so the error says what it is.
#[cold]
fn show(mut record: &[u8], error: &PyErr) -> PyResult<()> {
    let shown = encoding::read_object(&mut record)?.repr()?;
    error.add_note(py(), format!("the record is {:.300}", shown.to_string_lossy()))
}
