//! Quick ways through library functions that interpreted code calls for each record. Each takes the plain,
//! valid cases, and leaves the rest, with every error, to the library's own function.

use crate::library::{json, strptime, url};
use crate::python::{self, Object};
use crate::values::{Value, heap};
use pyo3::prelude::*;
use pyo3::types::{PyDateTime, PyDict, PyTuple};

/// In a longer text, keys repeat enough that it matters that the library makes each only once.
const JSON_BYTES: usize = 64 << 10;

/// Gives the result for these arguments, if it is sure of it.
type Quick = fn(&[Object]) -> Option<Value>;

/// It has no frame, so a traceback is what it would be without it.
#[pyclass(frozen)]
struct Shortcut {
    quick: Quick,
    #[pyo3(get, name = "__wrapped__")]
    original: Py<PyAny>,
}

#[pymethods]
impl Shortcut {
    #[pyo3(signature = (*arguments, **named))]
    fn __call__<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let quick =
            || heap::temporarily(|| (self.quick)(arguments.as_slice()).map(Value::to_object));
        let result = named.is_none().then(quick).flatten();
        result.unwrap_or_else(|| self.original.bind(arguments.py()).call(arguments, named))
    }
}

pub fn install(py: Python<'_>) -> PyResult<()> {
    // The public functions, such as `json.loads`, stay as they are, and look these up for each call.
    replace(&py.import("json")?.getattr("_default_decoder")?, "decode", decode_json)?;
    replace(py.import("urllib.parse")?.as_any(), "_urlsplit", split_url)?;
    replace(py.import("_strptime")?.as_any(), "_strptime_datetime_datetime", parse_time)
}

fn replace(owner: &Object, name: &str, quick: Quick) -> PyResult<()> {
    owner.setattr(name, Shortcut { quick, original: owner.getattr(name)?.unbind() })
}

fn decode_json(arguments: &[Object]) -> Option<Value> {
    let [text] = arguments else { return None };
    json::parse(python::as_str(text).filter(|it| it.len() <= JSON_BYTES)?)
}

fn split_url(arguments: &[Object]) -> Option<Value> {
    let [url, default_scheme, allows_fragments] = arguments else { return None };
    let [url, default, allows] = [url, default_scheme, allows_fragments].map(Value::of_borrowed);
    (allows == Value::TRUE && (default == Value::NONE || default.as_text() == Some("")))
        .then_some(())?;
    let mut parts = url::split(url)?;
    parts[0] = parts[0].unless_none().unwrap_or(default);
    Some(Value::tuple(&parts))
}

fn parse_time(arguments: &[Object]) -> Option<Value> {
    let [class, text, format] = arguments else { return None };
    let time = strptime::parse(python::as_str(text)?, python::as_str(format)?)?;
    class.is(class.py().get_type::<PyDateTime>()).then(|| time.value())
}
