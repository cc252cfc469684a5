//! The members of an `Enum`.

use crate::instructions::attributes::look_up;
use crate::python::{Object, class};
use crate::single::Single;
use crate::values::{Value, constants, py};
use pyo3::ffi::PyTypeObject;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The descriptors `value` and `name`, each with the field that it gives.
static PROPERTIES: Single<Vec<(usize, Value)>> = Single::new(Vec::new());

pub fn install() {
    for name in ["value", "name"] {
        let descriptor = super::Owner::class("enum", "Enum").member(name).into_ptr();
        PROPERTIES.get().push((descriptor.addr(), constants::name(&format!("_{name}_"))));
    }
}

/// The name of the field that `descriptor` gives, if it is one of those.
#[inline(always)]
pub fn field_of(descriptor: &Object) -> Option<Value> {
    PROPERTIES.get().iter().find(|it| it.0 == descriptor.as_ptr().addr()).map(|it| it.1)
}

/// What calling `class`, whose own class is `of`, gives for a `value` that one of its members has.
pub fn member(class: &PyTypeObject, of: &PyTypeObject, value: Value) -> Option<Value> {
    let is_enum = std::ptr::eq(of, class!("enum", "EnumType").as_ptr().cast());
    (is_enum && (value.is_text() || value.as_small().is_some())).then_some(())?;
    let members = look_up(class, intern!(py(), "_value2member_map_"))?;
    members.cast_exact::<PyDict>().ok()?.get_item(value.object()?).ok()?.map(Value::foreign)
}
