//! Quick ways through library functions that scripts call for each record. Each takes the plain,
//! valid cases, and leaves the rest, with every error, to the library's own function.

use crate::python::{self, Object};
use crate::{json, strptime, url};
use pyo3::prelude::*;
use pyo3::types::{PyDateTime, PyDict, PyTuple};

/// In a longer text, keys repeat enough that it matters that the library makes each only once.
const JSON_BYTES: usize = 64 << 10;

/// Gives the result for these arguments, if it is sure of it.
type Quick = for<'py> fn(&[Object<'py>]) -> Option<Object<'py>>;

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
        let result = named.is_none().then(|| (self.quick)(arguments.as_slice())).flatten();
        result.map_or_else(|| self.original.bind(arguments.py()).call(arguments, named), Ok)
    }
}

pub fn install(py: Python<'_>) -> PyResult<()> {
    // The public functions, such as `json.loads`, stay as they are, and look these up for each call.
    replace(&py.import("json")?.getattr("_default_decoder")?, "decode", decode_json)?;
    replace(py.import("urllib.parse")?.as_any(), "_urlsplit", url::split)?;
    replace(py.import("_strptime")?.as_any(), "_strptime_datetime_datetime", parse_time)
}

fn replace(owner: &Object, name: &str, quick: Quick) -> PyResult<()> {
    owner.setattr(name, Shortcut { quick, original: owner.getattr(name)?.unbind() })
}

fn decode_json<'py>(arguments: &[Object<'py>]) -> Option<Object<'py>> {
    let [text] = arguments else { return None };
    let bytes = python::as_str(text)?.as_bytes();
    (bytes.len() <= JSON_BYTES).then(|| json::parse(text.py(), bytes))?
}

fn parse_time<'py>(arguments: &[Object<'py>]) -> Option<Object<'py>> {
    let [class, text, format] = arguments else { return None };
    let (py, text, format) = (class.py(), python::as_str(text)?, python::as_str(format)?);
    class.is(py.get_type::<PyDateTime>()).then(|| strptime::parse(py, text, format))?
}
