//! Copies of the values that a fold keeps, since the function that gave them may yet change them.

use crate::python::{self, Object, sdk};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyBytes, PyDate, PyDateTime, PyDict, PyFloat, PyInt, PyList, PySet, PyString, PyTuple,
};

/// Containers within containers. Past this, Python copies the whole value, which may hold itself.
const DEPTH: usize = 32;

/// As `snapshot` in `_codec.py`.
pub fn of<'py>(value: &Object<'py>) -> PyResult<Object<'py>> {
    within(value, DEPTH)?.map_or_else(|| by_python(value), Ok)
}

/// `None` if the value is too deep.
fn within<'py>(value: &Object<'py>, depth: usize) -> PyResult<Option<Object<'py>>> {
    let py = value.py();
    if never_changes(value)? {
        return Ok(Some(value.clone()));
    }
    let Some(depth) = depth.checked_sub(1) else { return Ok(None) };
    if let Ok(dict) = value.cast_exact::<PyDict>() {
        let copy = dict.copy()?;
        for (name, item) in dict {
            if !never_changes(&item)? {
                let Some(item) = within(&item, depth)? else { return Ok(None) };
                copy.set_item(name, item)?;
            }
        }
        Ok(Some(copy.into_any()))
    } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        if tuple.as_slice().iter().all(|item| matches!(never_changes(item), Ok(true))) {
            return Ok(Some(value.clone()));
        }
        items(tuple.iter(), depth)?.map(|it| Ok(PyTuple::new(py, it)?.into_any())).transpose()
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        items(list.iter(), depth)?.map(|it| Ok(PyList::new(py, it)?.into_any())).transpose()
    } else if value.is_exact_instance_of::<PySet>() {
        // What can be hashed is taken not to change.
        value.call_method0(intern!(py, "copy")).map(Some)
    } else {
        by_python(value).map(Some)
    }
}

fn items<'py>(
    items: impl Iterator<Item = Object<'py>>,
    depth: usize,
) -> PyResult<Option<Vec<Object<'py>>>> {
    items.map(|item| within(&item, depth)).map(Result::transpose).collect::<Option<_>>().transpose()
}

fn by_python<'py>(value: &Object<'py>) -> PyResult<Object<'py>> {
    sdk!(value.py(), "_codec", "snapshot").call1((value,))
}

#[inline(always)]
fn never_changes(value: &Object) -> PyResult<bool> {
    Ok(value.is_exact_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_none()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyBytes>()
        || value.is_exact_instance_of::<PyDate>()
        || value.is_exact_instance_of::<PyDateTime>()
        || python::as_doubted(value).is_some()
        || value.get_type().is(sdk!(value.py(), "_codec", "Decimal")))
}
