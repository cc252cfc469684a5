//! From a cell's text to a field's value.

use crate::library::json;
use crate::python::Object;
use crate::values::{Value, text};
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

    /// `cell` stays where it is until its batch ends.
    #[inline(always)]
    pub fn read(&self, cell: &[u8], is_known_ascii: bool) -> PyResult<Value> {
        let value = match self.kind {
            Kind::Text => text::decode(cell, is_known_ascii),
            _ => self.read_plain(cell),
        };
        value.map_or_else(|| self.read.call1((cell,)).map(Value::of), Ok)
    }

    #[inline(never)]
    fn read_plain(&self, cell: &[u8]) -> Option<Value> {
        let call = |function: &Object| function.call1((text::utf8(cell)?,)).ok().map(Value::of);
        match &self.kind {
            Kind::Doubted(class) => call(class),
            Kind::Bytes => Some(Value::foreign(PyBytes::new(self.read.py(), cell).into_any())),
            Kind::Text => None,
            _ if cell.is_empty() => Some(Value::NONE),
            Kind::Bool => parse(cell).map(Value::bool),
            Kind::Int => parse(cell).map(Value::int),
            Kind::Float => parse(cell).map(Value::float),
            Kind::Json => json::parse(text::utf8(cell)?),
            Kind::Quick(_) if may_have_nanoseconds(cell) => None,
            Kind::Quick(parse) => call(parse),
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
    text::utf8(cell)?.parse().ok()
}
