//! What a class has under a name, remembered for as long as the class does not change.

use super::units::as_function;
use crate::layout;
use crate::library::{self, Native};
use crate::python::{Object, class};
use crate::single::{Map, QuickMap, Single, empty_map};
use crate::values::records::instance::FIELDS;
use crate::values::{Dict, Kind, Value, class_of, constants, py};
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use std::cell::Cell;

/// What is remembered is never freed. So that ends at this many, and for a class that keeps changing.
const REMEMBERED: usize = 1_024;
const CHANGES: usize = 4;

/// By the version of a class and the low half of a name.
static KNOWN: Single<QuickMap<&'static Entry>> = QuickMap::new();
/// By the address of a class: its latest version, and how many it has had.
static VERSIONS: Single<Map<usize, (u32, usize)>> = empty_map();

unsafe extern "C" {
    fn _PyType_Lookup(class: *mut PyTypeObject, name: *mut PyObject) -> *mut PyObject;
}

#[derive(Clone, Copy)]
pub enum Member {
    // An instance's own field hides these.
    Absent,
    /// It is no descriptor.
    Plain(Value),
    Function(Value),
    ClassMethod(Value),
    StaticMethod(Value),
    /// A method that the library has, and CPython's own.
    Native(&'static Native, Value),
    OtherDescriptor,
    // These hide an instance's own field.
    /// The item of a named tuple at this place.
    Item(usize),
    /// One of `__slots__`, at this place after the object's head.
    Slot(usize),
    /// With its getter.
    Property(Value),
    /// The `name` or the `value` of an `Enum`, with the field that it gives.
    EnumField(Value),
    OtherWithSetter,
}

pub struct Entry {
    pub member: Member,
    /// Nothing of the class's own runs when an instance is read or freed.
    pub is_simple: bool,
    /// For the instances in CPython: how many names of fields the class had, and the place of this one.
    place: Cell<(usize, usize)>,
}

/// Whether two classes have the same function in a slot.
macro_rules! inherits {
    ($class:expr, $base:expr, $($slot:ident),+) => {
        $($class.$slot.map(|it| it as usize) == $base.$slot.map(|it| it as usize))&&+
    };
}
pub(crate) use inherits;

#[inline(always)]
pub fn object_class() -> &'static PyTypeObject {
    // SAFETY: it is static, and no longer changes.
    unsafe { (&raw const ffi::PyBaseObject_Type).as_ref_unchecked() }
}

/// What `class` or one of its bases has under `name`, with no descriptor applied.
pub fn look_up(class: &PyTypeObject, name: &Object) -> Option<Borrowed<'static, 'static, PyAny>> {
    let class = (&raw const *class).cast_mut();
    // SAFETY: it gives what a class holds, or null.
    unsafe { Borrowed::from_ptr_or_opt(py(), _PyType_Lookup(class, name.as_ptr())) }
}

/// `name` is a constant. `None` if CPython must look.
#[inline(always)]
pub fn of(class: &PyTypeObject, name: Value) -> Option<&'static Entry> {
    KNOWN.get().get(key(version(class), name)).or_else(|| learn(class, name))
}

/// CPython gives a class a new one after each change, and until then 0.
#[inline(always)]
fn version(class: &PyTypeObject) -> u32 {
    // SAFETY: it is a field. Volatile, since looking a name up may set it.
    unsafe { (&raw const class.tp_version_tag).read_volatile() }
}

/// No constant lies at an address that is as low as a character's number.
#[inline(always)]
fn key(version: u32, name: Value) -> u64 {
    u64::from(version) << 32 | u64::from(name.low())
}

#[cold]
#[inline(never)]
fn learn(class: &PyTypeObject, name: Value) -> Option<&'static Entry> {
    (KNOWN.get().len() < REMEMBERED).then_some(())?;
    let found = look_up(class, &name.object()?);
    let (last, count) = VERSIONS.get().entry((&raw const *class).addr()).or_default();
    *count += usize::from(std::mem::replace(last, version(class)) != version(class));
    (version(class) != 0 && *count <= CHANGES).then_some(())?;
    let entry = &*Box::leak(Box::new(Entry {
        member: found.map_or(Member::Absent, |it| Member::of(&it)),
        is_simple: inherits!(class, object_class(), tp_getattro, tp_finalize)
            && class.tp_flags & ffi::Py_TPFLAGS_IS_ABSTRACT == 0,
        place: Cell::new((0, usize::MAX)),
    }));
    KNOWN.get().set(key(version(class), name), Some(entry));
    Some(entry)
}

impl Member {
    fn of(found: &Object<'static>) -> Member {
        let is = |class| found.is_exact_instance(class);
        // SAFETY: it is asked only of descriptors whose first field is their function.
        let function = || unsafe { layout::field(found, 0) }.map(|it| constants::identity(&it));
        let known = if let Some(field) = library::enums::field_of(found) {
            Some(Member::EnumField(field))
        } else if let Some(native) = library::native_for(found).filter(|it| it.is_method) {
            Some(Member::Native(native, constants::identity(found)))
        } else if as_function(found).is_some() {
            Some(Member::Function(constants::identity(found)))
        } else if is(class!("_collections", "_tuplegetter")) {
            // SAFETY: this is its place in the tuple.
            Some(Member::Item(unsafe { layout::word(found, 0) }))
        } else if is(class!("types", "MemberDescriptorType")) {
            layout::slot_of(found).map(Member::Slot)
        } else if is(class!("builtins", "property")) {
            function().map(Member::Property)
        } else if is(class!("builtins", "classmethod")) {
            function().map(Member::ClassMethod)
        } else if is(class!("builtins", "staticmethod")) {
            function().map(Member::StaticMethod)
        } else {
            None
        };
        known.unwrap_or_else(|| match class_of(found) {
            class if class.tp_descr_set.is_some() => Member::OtherWithSetter,
            class if class.tp_descr_get.is_some() => Member::OtherDescriptor,
            _ => Member::Plain(constants::of(found)),
        })
    }

    #[inline(always)]
    pub fn has_setter(self) -> bool {
        use Member::*;
        matches!(self, Item(_) | Slot(_) | Property(_) | EnumField(_) | OtherWithSetter)
    }
}

impl Entry {
    /// The field `name` that `value` has itself, or unset. `None` if only CPython can tell.
    #[inline(always)]
    pub fn own_field(&self, value: Value, name: Value) -> Option<Value> {
        let Some(object) = value.as_foreign() else {
            let fields = value.is(Kind::Instance).then(|| Dict(value.slot(FIELDS)));
            return Some(fields.map_or(Value::UNSET, |it| it.get_name(name)));
        };
        if class_of(&object).tp_dictoffset == 0 {
            return Some(Value::UNSET);
        }
        let (names, fields) = layout::fields(&object)?;
        if self.place.get().0 != names.len() {
            self.find_place(names, name);
        }
        let field = fields.get(self.place.get().1).and_then(Option::as_ref);
        Some(field.map_or(Value::UNSET, constants::item))
    }

    #[cold]
    fn find_place(&self, names: &[layout::Name], name: Value) {
        let place = names.iter().position(|it| crate::python::as_str(&it.0) == name.as_text());
        self.place.set((names.len(), place.unwrap_or(usize::MAX)));
    }
}
