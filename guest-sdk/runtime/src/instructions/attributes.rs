//! Attributes, methods, and the instances of plain classes.

use super::members::{self, Member, inherits, look_up, object_class};
use super::{binary_in_python, calls};
use crate::library::{self, Native};
use crate::python::{Object, class};
use crate::values::constants::{self, named};
use crate::values::records::instance::{CLASS, FIELDS};
use crate::values::{Dict, DictClass, Kind, Raise, Value, class_of, heap, is_fixed, py};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::{intern, types::PyString, types::PyTuple, types::PyType};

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

#[inline(always)]
pub fn as_class(value: Value) -> Option<&'static PyTypeObject> {
    let object = value.as_foreign()?;
    let is_class = class_of(&object).tp_flags & ffi::Py_TPFLAGS_TYPE_SUBCLASS != 0;
    // SAFETY: it is a class.
    is_class.then(|| unsafe { &*object.as_ptr().cast() })
}

fn class_of_classes() -> &'static PyTypeObject {
    // SAFETY: it is static, and no longer changes.
    unsafe { (&raw const ffi::PyType_Type).as_ref_unchecked() }
}

/// Here and below, a `name` is a constant.
pub extern "C" fn get(value: Value, name: Value) -> Option<Value> {
    known(value, name).or_else(|| get_in_python(value, name))
}

#[inline(never)]
fn get_in_python(value: Value, name: Value) -> Option<Value> {
    match crate::values::has_raised() {
        true => None,
        // It is CPython's already, so the report need not mention this.
        false if let Some(object) = value.as_foreign() => {
            object.getattr(name.object()?.cast::<PyString>().ok()?).or_raise().map(Value::of)
        }
        false => binary_in_python(ffi::PyObject_GetAttr, value, name),
    }
}

#[inline(always)]
fn known(value: Value, name: Value) -> Option<Value> {
    let (entry, object) = (members::of(class(value)?, name)?, value.as_foreign());
    let bound = |method| heap::with_slots(Kind::BoundMethod, &[value, method]);
    if object.is_some() && !entry.is_simple {
        return match of_class(value, name)? {
            Member::Plain(it) | Member::Function(it) | Member::StaticMethod(it) => Some(it),
            Member::Native(_, original) => Some(original),
            Member::ClassMethod(function) => Some(bound(function)),
            _ => None,
        };
    }
    match (entry.member, object) {
        (Member::Item(place), None) => value.as_items()?.get(place).copied(),
        (Member::Item(place), Some(tuple)) => {
            tuple.cast::<PyTuple>().ok()?.as_slice().get(place).map(constants::item)
        }
        (Member::Slot(_), None) => entry.own_field(value, name)?.given(),
        (Member::Slot(place), Some(object)) => {
            // SAFETY: its class has a slot there.
            unsafe { crate::layout::field(&object, place) }.map(|it| constants::item(&it))
        }
        (Member::Property(getter), _) => calls::call(getter, &[value]),
        (Member::EnumField(field), _) => get(value, field),
        (Member::OtherWithSetter, _) => None,
        (member, _) => entry.own_field(value, name)?.given().or_else(|| match member {
            Member::Plain(it) | Member::StaticMethod(it) => Some(it),
            Member::Function(function) if object.is_none() => Some(bound(function)),
            Member::Native(native, _) if object.is_none() => Some(bound(native.as_method())),
            Member::ClassMethod(function) if object.is_none() && value.is(Kind::Instance) => {
                Some(heap::with_slots(Kind::BoundMethod, &[value.slot(CLASS), function]))
            }
            _ => None,
        }),
    }
}

/// If `value` is a class, and its own class does not come between: its member.
#[inline(never)]
fn of_class(value: Value, name: Value) -> Option<Member> {
    let (own, class) = (as_class(value)?, class(value)?);
    let is_usual = inherits!(class, class_of_classes(), tp_getattro);
    (is_usual && !members::of(class, name)?.member.has_setter()).then_some(())?;
    members::of(own, name).map(|it| it.member)
}

/// `base(class, value).name`, where `base` is `super`.
pub extern "C" fn of_base(base: Value, class: Value, value: Value, name: Value) -> Option<Value> {
    let is_super = base.is_object(class!("builtins", "super"));
    let method = || {
        let own = value.unmoved(Kind::Instance).filter(|_| is_super)?.slot(CLASS).object()?;
        let own = own.cast_into::<PyType>().ok()?;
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
    let class = class(instance.unmoved(Kind::Instance)?)?;
    let is_field = match members::of(class, name)?.member {
        Member::Slot(_) => true,
        member => !member.has_setter() && class.tp_dictoffset != 0,
    };
    is_field.then(|| Dict(instance.slot(FIELDS)).set_name(name, content)).map(|()| Value::NONE)
}

pub extern "C" fn delete(value: Value, name: Value) -> Option<Value> {
    value.object()?.delattr(name.as_text()?).or_raise().map(|()| Value::NONE)
}

/// One place in compiled code that looks a method up.
pub struct Site {
    /// It leaves each call to CPython's method of this name.
    by_name: &'static Native,
    /// The last receiver's class, or for a class that class and 1, and the method that it had.
    last: Option<(usize, Value)>,
}

impl Site {
    pub fn new(name: &str) -> Site {
        Site { by_name: Box::leak(Native::by_name(constants::name(name)).into()), last: None }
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
    find_method(value, key, site, receiver)
}

#[inline(never)]
fn find_method(value: Value, key: usize, site: &mut Site, receiver: &mut Value) -> Option<Value> {
    let (name, class, itself) = (site.by_name.name, class(value), as_class(value));
    let entry = class.and_then(|class| members::of(class, name));
    let member = if itself.is_some() { of_class(value, name) } else { entry.map(|it| it.member) };
    match (member, entry) {
        (Some(Member::ClassMethod(function)), _) if itself.is_some() => return Some(function),
        (Some(Member::Function(function)), Some(entry))
            if entry.is_simple && entry.own_field(value, name) == Some(Value::UNSET) =>
        {
            return Some(function);
        }
        (Some(Member::Native(..)), _) if itself.is_some() => {}
        (Some(Member::Native(..) | Member::OtherDescriptor) | None, _) => {
            if let Some(class) = itself.or(class)
                && let Some(found) = look_up(class, &name.object()?)
            {
                let kind = match itself {
                    Some(_) => class!("types", "ClassMethodDescriptorType"),
                    None => class!("types", "MethodDescriptorType"),
                };
                // One that has no answer is called by its own name, which a subclass may have taken.
                let native = library::native_for(&found).filter(|it| it.name == name);
                let is_native = native.is_some_and(|it| it.is_method && itself.is_none());
                if is_native || (is_fixed(class) && found.is_exact_instance(kind)) {
                    let method = native.unwrap_or(site.by_name).as_method();
                    site.last = is_fixed(class).then_some((key, method));
                    return Some(method);
                }
            }
        }
        _ => {}
    }
    *receiver = Value::UNSET;
    get(value, name)
}

/// The library's method `name` of `object`, if neither that nor its class can ever have another.
pub fn builtin_method(object: &Object, name: &str) -> Option<&'static Native> {
    let class = class_of(object);
    library::native_for(&*look_up(class, &constants::name(name).object()?)?)
        .filter(|it| it.is_method && is_fixed(class) && class.tp_dictoffset == 0)
}

/// The attribute `name` of `class`, if that is a class which cannot change: as a constant, and as an object.
pub fn fixed_member(class: &Object<'static>, name: &str) -> Option<(Value, Object<'static>)> {
    let (owner, name) =
        (constants::identity(class.cast_exact::<PyType>().ok()?), constants::name(name).object()?);
    let fixed = as_class(owner).filter(|it| is_fixed(it))?;
    let found = look_up(fixed, &name)?;
    let member = class.getattr(name.cast::<PyString>().ok()?).ok()?;
    match library::native_for(&found)
        .filter(|_| found.is_exact_instance(class!("types", "ClassMethodDescriptorType")))
    {
        Some(native) => Some((constants::bound_method(owner, native.as_method(), &member), member)),
        None => member.is(&*found).then(|| (constants::of(&member), member)),
    }
}

/// The fields of an instance of exactly this `class`, unless it has moved.
pub fn fields_of(instance: Value, class: &Object) -> Option<Dict> {
    let is_of_class = instance.unmoved(Kind::Instance)?.slot(CLASS).as_foreign()?.is(class);
    is_of_class.then(|| Dict(instance.slot(FIELDS)))
}

/// A method such as `__call__` of an instance's class, if that is in Python.
pub fn special_method(instance: Value, name: Value) -> Option<Value> {
    let member = members::of(class(instance)?, name)?.member;
    if let Member::Function(function) = member { Some(function) } else { None }
}

pub fn is_always_true(instance: Value) -> bool {
    let lacks = |name| {
        let entry = class(instance).and_then(|class| members::of(class, name));
        entry.is_some_and(|it| matches!(it.member, Member::Absent))
    };
    lacks(named!("__bool__")) && lacks(named!("__len__"))
}

/// Calls a named tuple's class, or one whose instances are only their fields.
pub fn construct(callee: Value, arguments: &[Value], names: &[Value]) -> Option<Value> {
    let (own, class) = (as_class(callee)?, class(callee)?);
    if let (&[value], []) = (arguments, names)
        && let Some(member) = library::enums::member(own, class, value)
    {
        return Some(member);
    }
    let initialise = members::of(own, named!("__init__"))?;
    (inherits!(class, class_of_classes(), tp_call) && initialise.is_simple).then_some(())?;
    if own.tp_flags & ffi::Py_TPFLAGS_TUPLE_SUBCLASS != 0 && inherits!(own, object_class(), tp_init)
    {
        let Member::StaticMethod(new) = members::of(own, named!("__new__"))?.member else {
            return None;
        };
        return calls::call_named(new, calls::preceded(&[callee], arguments), names);
    }
    let Member::Function(initialise) = initialise.member else { return None };
    super::units::Unit::of(super::units::as_function(&*initialise.as_foreign()?)?)?;
    inherits!(own, object_class(), tp_new).then_some(())?;
    let instance = heap::with_slots(Kind::Instance, &[callee, Dict::new(DictClass::Plain, 0).0]);
    let arguments = calls::preceded(&[instance], arguments);
    match calls::call_named(initialise, arguments, names)? {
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
    // SAFETY: it is static, and no longer changes.
    let (own, tuple) =
        (as_class(class)?, unsafe { (&raw const ffi::PyTuple_Type).as_ref_unchecked() });
    let is_named = own.tp_flags & ffi::Py_TPFLAGS_TUPLE_SUBCLASS != 0
        && !is_fixed(own)
        && own.tp_dictoffset == 0
        && members::of(own, named!("__init__"))?.is_simple
        && inherits!(own, tuple, tp_iter);
    is_named.then_some(())?;
    // SAFETY: a class of tuples has these slots.
    let (own, tuple) = unsafe { (&*own.tp_as_mapping, &*tuple.tp_as_mapping) };
    inherits!(own, tuple, mp_length, mp_subscript)
        .then(|| heap::with_slots(Kind::NamedTuple, calls::preceded(&[class], items)))
}
