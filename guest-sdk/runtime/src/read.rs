//! From a map task's batches to records.

use crate::array::FieldReader;
use crate::python::{self, Object, sdk};
use crate::stages::Task;
use crate::{column, host, value};
use mr_guest::wit::mr::app::batches;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

pub fn input<'py>(input: &Object<'py>, task: &mut Task<'py>) -> PyResult<()> {
    let py = input.py();
    let bytes = |bytes: &[u8]| Ok(PyBytes::new(py, bytes).into_any());
    match input.getattr("form")?.extract()? {
        "lines" => lines(task, |line| text_line(py, line)),
        "byte_lines" => lines(task, bytes),
        "files" => std::iter::from_fn(host::next_file).try_for_each(|file| {
            let (size, record) = (file.len(), bytes(&file));
            drop(file);
            task.take(0, record)?;
            task.end_batch(size)
        }),
        _ => rows(input, task),
    }
}

fn lines<'py>(
    task: &mut Task<'py>,
    record: impl Fn(&[u8]) -> PyResult<Object<'py>>,
) -> PyResult<()> {
    while let Some((lines, ends)) = host::next_records() {
        let mut start = 0;
        for (index, end) in mr_guest::text::record_ends(&lines, &ends).enumerate() {
            task.take(index, record(&lines[start..end]))?;
            start = end + 1;
        }
        task.end_batch(lines.len())?;
    }
    Ok(())
}

#[inline(always)]
fn text_line<'py>(py: Python<'py>, line: &[u8]) -> PyResult<Object<'py>> {
    python::decode(py, line).or_else(|_| {
        let reason = sdk!(py, "_records", "NOT_UTF8");
        Err(PyErr::from_value(sdk!(py, "_errors", "Reject").call1((reason,))?))
    })
}

fn rows<'py>(input: &Object<'py>, task: &mut Task<'py>) -> PyResult<()> {
    let py = input.py();
    let readers = sdk!(py, "_records", "field_readers").call1((input,))?;
    let readers = readers.try_iter()?.map(|reader| FieldReader::new(&reader?));
    let readers = readers.collect::<PyResult<Vec<_>>>()?;
    // A copy of this has its final size and all its keys in place.
    let all_null = PyDict::new(py);
    readers.iter().try_for_each(|reader| all_null.set_item(&reader.name, python::none(py)))?;

    while let Some(batch) = batches::next_batch() {
        let size = batch.arrays.iter().map(|array| array.values.len()).sum();
        let mut flat = batch.arrays.into_iter();
        let arrays: Vec<_> = readers.iter().map(|reader| reader.take(&mut flat)).collect();
        for index in 0..batch.rows as usize {
            let row = all_null.copy().and_then(|row| {
                for (reader, array) in readers.iter().zip(&arrays) {
                    row.set_item(&reader.name, reader.read(array, index)?)?;
                }
                Ok(row.into_any())
            });
            task.take(index, row)?;
        }
        task.end_batch(size)?;
    }
    Ok(())
}

pub fn earlier_step<'py>(py: Python<'py>, task: &mut Task<'py>) -> PyResult<()> {
    let mut decoder = value::Decoder::new(py);
    while let Some(pairs) = host::next_pairs() {
        for (index, mut record) in column::items(&pairs.values).enumerate() {
            task.take(index, decoder.read(&mut record))?;
        }
        task.end_batch(pairs.values.data.len())?;
    }
    Ok(())
}
