//! `str.encode` and `bytes.decode`, for UTF-8 and ASCII.

use super::Owner;
use crate::values::Value;
use crate::values::text::{self, Writer};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

pub fn install() {
    Owner::class("builtins", "str").add_named("encode", ["encoding", "errors"], encode);
    Owner::class("builtins", "bytes").add_named("decode", ["encoding", "errors"], decode);
}

fn is_utf8(encoding: Value) -> bool {
    encoding == Value::UNSET || matches!(encoding.as_text(), Some("utf-8" | "utf8" | "UTF-8"))
}

/// For bytes that are valid, so that `errors` plays no part.
fn decode([bytes, name, errors]: [Value; 3]) -> Option<Value> {
    let bytes = bytes.as_exactly::<PyBytes>()?;
    let is_ascii = name.as_text() == Some("ascii") && bytes.as_bytes().is_ascii();
    let is_usual = errors == Value::UNSET || matches!(errors.as_text(), Some("ignore" | "replace"));
    ((is_utf8(name) || is_ascii) && is_usual).then_some(())?;
    text::utf8(bytes.as_bytes()).map(text::new)
}

fn encode([value, name, errors]: [Value; 3]) -> Option<Value> {
    let (mut text, is_ascii) = (value.as_text()?, name.as_text() == Some("ascii"));
    let ignores = errors.as_text() == Some("ignore");
    ((is_utf8(name) || is_ascii) && (ignores || errors == Value::UNSET)).then_some(())?;
    if is_ascii && !value.is_ascii() {
        let write = |out: &mut Writer| {
            ignores.then(|| text.chars().filter(char::is_ascii).for_each(|it| out.push_char(it)))
        };
        text = text::build(write)?.as_text()?;
    }
    Some(Value::foreign(PyBytes::new(crate::values::py(), text.as_bytes()).into_any()))
}
