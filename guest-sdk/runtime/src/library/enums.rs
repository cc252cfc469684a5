//! The members of an `Enum`.

use crate::instructions::members::{self, Member, inherits, object_class};
use crate::python::{Object, class};
use crate::single::Single;
use crate::values::constants::{self, named};
use crate::values::{Value, class_of};
use pyo3::ffi::PyTypeObject;

/// The descriptors `value` and `name`, each with the field that it gives.
static PROPERTIES: Single<Vec<(usize, Value)>> = Single::new(Vec::new());

/// The address of `Enum.__hash__`.
static HASH: Single<usize> = Single::new(0);

pub fn install() {
    *HASH.get() = super::Owner::class("enum", "Enum").member("__hash__").into_ptr().addr();
    for (property, field) in [("value", named!("_value_")), ("name", named!("_name_"))] {
        let descriptor = super::Owner::class("enum", "Enum").member(property).into_ptr();
        PROPERTIES.get().push((descriptor.addr(), field));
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
    let Member::Plain(all) = members::of(class, named!("_value2member_map_"))?.member else {
        return None;
    };
    constants::mirror(all)?.get(value)?.given()
}

/// Whether `object` is a member that is equal only to itself, and so can be a key here.
pub fn is_unique(object: &Object) -> bool {
    let class = &*class_of(object);
    let has_usual_hash = || {
        let Member::Function(own) = members::of(class, named!("__hash__"))?.member else {
            return None;
        };
        own.as_foreign().filter(|it| it.as_ptr().addr() == *HASH.get())
    };
    inherits!(class, object_class(), tp_richcompare) && has_usual_hash().is_some()
}
