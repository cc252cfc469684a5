//! From a cell's text to a field's value.

use crate::json;
use crate::python::{self, Object};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};
use std::str::FromStr;

enum Kind<'py> {
    Text,
    /// With its class.
    Doubted(Object<'py>),
    Bytes,
    Bool,
    Int,
    Float,
    Json,
    /// A function of the cell's text, such as `date.fromisoformat`.
    Quick(Object<'py>),
    Other,
}

pub struct CellReader<'py> {
    kind: Kind<'py>,
    /// Reads any cell, or says why it is bad.
    read: Object<'py>,
}

impl<'py> CellReader<'py> {
    /// For the `text`, `bytes` or `json` in the field that a `FieldReader` of `_records.py` reads.
    pub fn new(word: &str, reader: &Object<'py>) -> PyResult<Self> {
        let field = reader.getattr("field")?;
        let (is_typed, class) = (field.getattr("parse")?.is_none(), field.getattr("text_class")?);
        let (py, kind, quick) = (reader.py(), reader.getattr("kind")?, reader.getattr("quick")?);
        let json = [py.get_type::<PyAny>(), py.get_type::<PyDict>(), py.get_type::<PyList>()];
        let kind = match () {
            () if !class.is_none() => Kind::Doubted(class),
            () if is_typed && word == "text" => Kind::Text,
            () if is_typed && word == "bytes" => Kind::Bytes,
            () if kind.is(py.get_type::<PyString>()) => Kind::Text,
            () if kind.is(py.get_type::<PyBytes>()) => Kind::Bytes,
            () if kind.is(py.get_type::<PyBool>()) => Kind::Bool,
            () if kind.is(py.get_type::<PyInt>()) => Kind::Int,
            () if kind.is(py.get_type::<PyFloat>()) => Kind::Float,
            () if json.iter().any(|json| kind.is(json)) => Kind::Json,
            () if !quick.is_none() => Kind::Quick(quick),
            () => Kind::Other,
        };
        Ok(CellReader { kind, read: reader.getattr("read")? })
    }

    /// Whether equal cells can be one object: it never changes, and reading it has no effects.
    pub fn can_share(&self) -> bool {
        !matches!(self.kind, Kind::Json | Kind::Other)
    }

    #[inline(always)]
    pub fn read(&self, cell: &[u8]) -> PyResult<Object<'py>> {
        match self.read_plain(cell) {
            Some(value) => Ok(value),
            None => self.read.call1((cell,)),
        }
    }

    #[inline(always)]
    fn read_plain(&self, cell: &[u8]) -> Option<Object<'py>> {
        let py = self.read.py();
        let text = || python::decode(py, cell).ok();
        match &self.kind {
            Kind::Text => text(),
            Kind::Doubted(class) => class.call1((text()?,)).ok(),
            Kind::Bytes => Some(PyBytes::new(py, cell).into_any()),
            _ if cell.is_empty() => Some(python::none(py)),
            Kind::Bool => parse(cell).map(|truth| PyBool::new(py, truth).to_owned().into_any()),
            Kind::Int => parse(cell).map(|number| python::int(py, number)),
            Kind::Float => parse(cell).map(|number| python::float(py, number)),
            Kind::Json => json::parse(py, cell),
            Kind::Quick(_) if may_have_nanoseconds(cell) => None,
            Kind::Quick(parse) => parse.call1((text()?,)).ok(),
            Kind::Other => None,
        }
    }
}

/// `datetime.fromisoformat` would drop them.
fn may_have_nanoseconds(cell: &[u8]) -> bool {
    let fraction = cell.split(|byte| b".,".contains(byte)).nth(1);
    fraction.and_then(|it| it.get(..7)).is_some_and(|it| it.iter().all(u8::is_ascii_digit))
}

/// Rust reads fewer spellings than Python does, and those in the same way.
#[inline(always)]
fn parse<T: FromStr>(cell: &[u8]) -> Option<T> {
    // SAFETY: ASCII is UTF-8.
    cell.is_ascii().then(|| unsafe { str::from_utf8_unchecked(cell) })?.parse().ok()
}
