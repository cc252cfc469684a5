//! Attributes, methods, and the instances of plain classes.

use super::{binary_in_python, calls};
use crate::layout;
use crate::library::{self, Native};
use crate::python::{Object, class};
use crate::values::records::instance::{CLASS, FIELDS};
use crate::values::{Dict, DictClass, Kind, Raise, Value, class_of, constants, heap, py};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::{intern, types::PyString, types::PyTuple, types::PyType};

unsafe extern "C" {
    fn _PyType_Lookup(class: *mut PyTypeObject, name: *mut PyObject) -> *mut PyObject;
}

/// The class of `value`, unless it would have to become an object to tell.
#[inline(always)]
pub fn class(value: Value) -> Option<&'static PyTypeObject> {
    let class = match value.state() {
        Kind::Object => return Some(class_of(&*value.as_foreign()?)),
        Kind::Instance | Kind::NamedTuple => value.slot(CLASS).low() as *mut PyObject,
        Kind::Char | Kind::Ascii | Kind::Wide => (&raw mut ffi::PyUnicode_Type).cast(),
        Kind::Int | Kind::Big => (&raw mut ffi::PyLong_Type).cast(),
        Kind::Float => (&raw mut ffi::PyFloat_Type).cast(),
        Kind::Bool => (&raw mut ffi::PyBool_Type).cast(),
        Kind::Tuple => (&raw mut ffi::PyTuple_Type).cast(),
        Kind::List => (&raw mut ffi::PyList_Type).cast(),
        _ => other_class(value)?.as_ptr(),
    };
    // SAFETY: it is a class, which lasts as long as the value.
    Some(unsafe { &*class.cast() })
}

fn other_class(value: Value) -> Option<&'static Object<'static>> {
    Some(match value.kind() {
        Kind::None => class!("types", "NoneType"),
        Kind::Dict => match Dict(value).class() {
            DictClass::Plain => class!("builtins", "dict"),
            DictClass::Counter => class!("collections", "Counter"),
            DictClass::Default(_) => class!("collections", "defaultdict"),
        },
        Kind::Set if value.as_set()?.is_frozen() => class!("builtins", "frozenset"),
        Kind::Set => class!("builtins", "set"),
        Kind::Date => class!("datetime", "date"),
        Kind::Time => class!("datetime", "datetime"),
        Kind::Delta => class!("datetime", "timedelta"),
        Kind::Decimal => class!("decimal", "Decimal"),
        Kind::Range => class!("builtins", "range"),
        Kind::Match => class!("re", "Match"),
        _ => return None,
    })
}

/// What `class` or one of its bases has under `name`, with no descriptor applied.
#[inline(always)]
pub fn look_up(class: &PyTypeObject, name: &Object) -> Option<Borrowed<'static, 'static, PyAny>> {
    // SAFETY: it gives what a class holds, or null.
    unsafe {
        Borrowed::from_ptr_or_opt(
            py(),
            _PyType_Lookup((&raw const *class).cast_mut(), name.as_ptr()),
        )
    }
}

pub fn as_class(value: Value) -> Option<&'static PyTypeObject> {
    let object = value.as_foreign()?;
    let is_class = class_of(&object).tp_flags & ffi::Py_TPFLAGS_TYPE_SUBCLASS != 0;
    // SAFETY: it is a class.
    is_class.then(|| unsafe { &*object.as_ptr().cast() })
}

fn is_of(object: &Object, class: &Object) -> bool {
    std::ptr::eq(class_of(object), class.as_ptr().cast())
}

fn object_class() -> &'static PyTypeObject {
    // SAFETY: it is static, and no longer changes.
    unsafe { &*class!("builtins", "object").as_ptr().cast() }
}

/// Whether two classes have the same function in a slot.
macro_rules! inherits {
    ($class:expr, $base:expr, $($slot:ident),+) => {
        $($class.$slot.map(|it| it as usize) == $base.$slot.map(|it| it as usize))&&+
    };
}

pub extern "C" fn get(value: Value, name: Value) -> Option<Value> {
    let known = match value.state() {
        Kind::Object if !class(value).is_some_and(is_simple) => None,
        _ => class(value).and_then(|class| known(value, class, name)),
    };
    known.or_else(|| match crate::values::has_raised() {
        true => None,
        // It is CPython's already, so the report need not mention this.
        false if let Some(object) = value.as_foreign() => {
            object.getattr(name.object()?.cast::<PyString>().ok()?).or_raise().map(Value::of)
        }
        false => binary_in_python(ffi::PyObject_GetAttr, value, name),
    })
}

#[inline(always)]
fn known(value: Value, class: &PyTypeObject, name: Value) -> Option<Value> {
    let own =
        || value.unmoved(Kind::Instance).and_then(|it| Dict(it.slot(FIELDS)).get(name)?.given());
    let Some(found) = look_up(class, &name.object()?) else { return own() };
    let descriptor = class_of(&found);
    if let Some(field) = library::enums::field_of(&found) {
        return get(value, field);
    }
    if is_of(&found, class!("_collections", "_tuplegetter")) {
        // SAFETY: this is its place in the tuple.
        let place = unsafe { layout::word(&found, 0) };
        match value.as_foreign() {
            Some(tuple) => {
                tuple.cast::<PyTuple>().ok()?.as_slice().get(place).map(Value::of_borrowed)
            }
            None => value.as_items()?.get(place).copied(),
        }
    } else if is_of(&found, class!("builtins", "property")) {
        // SAFETY: this is its getter.
        calls::call(Value::of_borrowed(&*unsafe { layout::field(&found, 0) }?), &[value])
    } else if descriptor.tp_descr_set.is_some() {
        is_of(&found, class!("types", "MemberDescriptorType")).then(own)?
    } else if value.state() == Kind::Object {
        None
    } else if super::units::as_function(&found).is_some() && library::native_for(&found).is_none() {
        own().or_else(|| {
            Some(heap::with_slots(Kind::BoundMethod, &[value, Value::of_borrowed(&found)]))
        })
    } else if let Some(native) = library::native_for(&found).filter(|it| it.is_method) {
        Some(heap::with_slots(Kind::BoundMethod, &[value, native.as_method()]))
    } else {
        own().or_else(|| descriptor.tp_descr_get.is_none().then(|| Value::of_borrowed(&found)))
    }
}

/// `base(class, value).name`, where `base` is `super`.
pub extern "C" fn of_base(base: Value, class: Value, value: Value, name: Value) -> Option<Value> {
    let is_super = base.as_foreign().is_some_and(|it| it.is(class!("builtins", "super")));
    let method = || {
        let own = value
            .unmoved(Kind::Instance)
            .filter(|_| is_super)?
            .slot(CLASS)
            .object()?
            .cast_into::<PyType>()
            .ok()?;
        let mut later =
            own.mro().into_iter().skip_while(|it| !Value::of_borrowed(it).is_same(class)).skip(1);
        let found = later.find_map(|it| {
            it.getattr(intern!(py(), "__dict__")).ok()?.get_item(name.object()?).ok()
        })?;
        super::units::as_function(&found)?;
        Some(heap::with_slots(Kind::BoundMethod, &[value, Value::of_borrowed(&found)]))
    };
    method().or_else(|| get(calls::call(base, &[class, value])?, name))
}

pub extern "C" fn set(value: Value, name: Value, content: Value) -> Option<Value> {
    let is_plain = class(value).is_some_and(|class| inherits!(class, object_class(), tp_setattro));
    if !is_plain || set_field(value, name, content).is_none() {
        let name = name.object()?.cast_into::<PyString>().ok()?;
        value.object()?.setattr(name, content.object()?).or_raise()?;
    }
    Some(Value::NONE)
}

/// As `object.__setattr__`, for a plain field of an instance that has not moved.
pub fn set_field(instance: Value, name: Value, content: Value) -> Option<Value> {
    let class = class(instance.unmoved(Kind::Instance).filter(|_| name.is_text())?)?;
    let is_field = match look_up(class, &name.object()?) {
        Some(found) if class_of(&found).tp_descr_set.is_some() => {
            is_of(&found, class!("types", "MemberDescriptorType"))
        }
        _ => class.tp_dictoffset != 0,
    };
    is_field.then(|| Dict(instance.slot(FIELDS)).insert(name, content))?.map(|()| Value::NONE)
}

pub extern "C" fn delete(value: Value, name: Value) -> Option<Value> {
    value.object()?.delattr(name.as_text()?).or_raise().map(|()| Value::NONE)
}

/// One place in compiled code that looks a method up.
pub struct Site {
    /// It leaves each call to CPython's method of this name.
    by_name: Native,
    /// The last receiver's class, or for a class that class and 1, and the method that it had.
    last: Option<(usize, Value)>,
}

impl Site {
    pub fn new(name: &str) -> Site {
        Site { by_name: Native::by_name(constants::name(name)), last: None }
    }
}

/// Gives what is to be called. If that does not take `value` as its receiver, `receiver` is unset.
pub extern "C" fn method(
    value: Value,
    site: &'static mut Site,
    receiver: &mut Value,
) -> Option<Value> {
    *receiver = value;
    let (class, itself) = (class(value), as_class(value));
    let key =
        itself.or(class).map_or(0, |it| (&raw const *it).addr() + usize::from(itself.is_some()));
    if let Some((_, method)) = site.last.filter(|last| last.0 == key) {
        return Some(method);
    }
    let name = site.by_name.name;
    if let Some(class) = itself.or(class)
        && let Some(found) = look_up(class, &name.object()?)
    {
        let is_fixed = class.tp_flags & ffi::Py_TPFLAGS_IMMUTABLETYPE != 0;
        let kind = match itself {
            Some(_) => class!("types", "ClassMethodDescriptorType"),
            None => class!("types", "MethodDescriptorType"),
        };
        let native = library::native_for(&found).filter(|it| it.is_method && itself.is_none());
        let is_builtin = is_fixed && is_of(&found, kind);
        if native.is_some() || is_builtin {
            let method = library::native_for(&found).unwrap_or(&site.by_name).as_method();
            site.last = is_fixed.then_some((key, method));
            return Some(method);
        }
        let is_hidden = |it: Value| Dict(it.slot(FIELDS)).get(name) != Some(Value::UNSET);
        let is_here = value.is(Kind::NamedTuple)
            || value.unmoved(Kind::Instance).is_some_and(|it| !is_hidden(it));
        if is_here && super::units::as_function(&found).is_some() {
            return Some(Value::of_borrowed(&found));
        }
    }
    *receiver = Value::UNSET;
    get(value, name)
}

/// The library's method `name` of `object`, if neither that nor its class can ever have another.
pub fn builtin_method(object: &Object, name: &str) -> Option<&'static Native> {
    let class = class_of(object);
    let is_fixed = class.tp_flags & ffi::Py_TPFLAGS_IMMUTABLETYPE != 0 && class.tp_dictoffset == 0;
    library::native_for(&*look_up(class, &constants::name(name).object()?)?)
        .filter(|it| it.is_method && is_fixed)
}

/// The attribute `name` of `class`, if that is a class which cannot change: as a constant, and as an object.
pub fn fixed_member(class: &Object<'static>, name: &str) -> Option<(Value, Object<'static>)> {
    let (owner, name) =
        (constants::identity(class.cast_exact::<PyType>().ok()?), constants::name(name).object()?);
    let found = look_up(
        as_class(owner).filter(|it| it.tp_flags & ffi::Py_TPFLAGS_IMMUTABLETYPE != 0)?,
        &name,
    )?;
    let member = class.getattr(name.cast::<PyString>().ok()?).ok()?;
    match library::native_for(&found)
        .filter(|_| is_of(&found, class!("types", "ClassMethodDescriptorType")))
    {
        Some(native) => Some((constants::bound_method(owner, native.as_method(), &member), member)),
        None => member.is(&*found).then(|| (constants::of(&member), member)),
    }
}

/// The `__call__` of an instance, if that is in Python.
pub fn call_method_of(instance: Value) -> Option<Value> {
    let found = look_up(class(instance)?, intern!(py(), "__call__"))?;
    super::units::as_function(&found).map(|_| Value::of_borrowed(&found))
}

pub fn is_always_true(instance: Value) -> bool {
    let lacks = |class, name| look_up(class, name).is_none();
    class(instance).is_some_and(|it| {
        lacks(it, intern!(py(), "__bool__")) && lacks(it, intern!(py(), "__len__"))
    })
}

/// Nothing of its own runs when an instance is read or freed.
fn is_simple(class: &PyTypeObject) -> bool {
    inherits!(class, object_class(), tp_getattro, tp_finalize)
        && class.tp_flags & ffi::Py_TPFLAGS_IS_ABSTRACT == 0
}

/// Calls a named tuple's class, or one whose instances are only their fields.
pub fn construct(callee: Value, arguments: &[Value], names: &[Value]) -> Option<Value> {
    let (own, class) = (as_class(callee)?, class(callee)?);
    if let (&[value], []) = (arguments, names)
        && let Some(member) = library::enums::member(own, class, value)
    {
        return Some(member);
    }
    let of_classes = &*class_of(class!("builtins", "type"));
    (inherits!(class, of_classes, tp_call) && is_simple(own)).then_some(())?;
    if own.tp_flags & ffi::Py_TPFLAGS_TUPLE_SUBCLASS != 0 && inherits!(own, object_class(), tp_init)
    {
        let new = look_up(own, intern!(py(), "__new__"))?;
        // SAFETY: this is its function.
        let new = is_of(&new, class!("builtins", "staticmethod"))
            .then(|| unsafe { layout::field(&new, 0) })??;
        return calls::call_named(
            Value::of_borrowed(&new),
            calls::preceded(&[callee], arguments),
            names,
        );
    }
    let initialise = look_up(own, intern!(py(), "__init__"))?;
    super::units::Unit::of(super::units::as_function(&initialise)?)?;
    inherits!(own, object_class(), tp_new).then_some(())?;
    let instance = heap::with_slots(Kind::Instance, &[callee, Dict::new(DictClass::Plain, 0).0]);
    let arguments = calls::preceded(&[instance], arguments);
    match calls::call_named(Value::of_borrowed(&initialise), arguments, names)? {
        Value::NONE => Some(instance),
        other => {
            let class = other.object()?.get_type().name().or_raise()?;
            Err(PyTypeError::new_err(format!("__init__() should return None, not '{class}'")))
                .or_raise()
        }
    }
}

/// As `tuple.__new__`, for a class that only adds names and methods.
pub fn new_named_tuple(class: Value, items: &[Value]) -> Option<Value> {
    let (own, tuple) =
        (as_class(class)?, as_class(Value::of_borrowed(class!("builtins", "tuple")))?);
    let is_named = own.tp_flags & ffi::Py_TPFLAGS_TUPLE_SUBCLASS != 0
        && own.tp_flags & ffi::Py_TPFLAGS_IMMUTABLETYPE == 0
        && own.tp_dictoffset == 0
        && is_simple(own)
        && inherits!(own, tuple, tp_iter);
    is_named.then_some(())?;
    // SAFETY: a class of tuples has these slots.
    let (own, tuple) = unsafe { (&*own.tp_as_mapping, &*tuple.tp_as_mapping) };
    inherits!(own, tuple, mp_length, mp_subscript)
        .then(|| heap::with_slots(Kind::NamedTuple, calls::preceded(&[class], items)))
}
