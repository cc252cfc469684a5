//! From values to CPython's objects.

use super::records::{bound_method, closure, instance, named_tuple, view};
use super::time::{DAY, SECOND, Time, date_of};
use super::{Decimal, Dict, DictClass, Kind, List, Origin, Raise, Range, Set, Value, fetched, py};
use crate::python::{self, Object, class};
use crate::{instructions, library};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyDate, PyDateTime, PyDelta, PyDict, PyFrozenSet, PyRange, PySet, PyTzInfo,
};

/// Containers that lie deeper are filled afterwards, so that a long chain needs no deep stack.
const DEPTH: usize = 48;

impl Value {
    /// The same value in CPython. All that it holds moves there too.
    #[inline(always)]
    pub fn object(self) -> Option<Object<'static>> {
        known(self).or_else(|| made(self))
    }

    #[inline(always)]
    pub fn to_object<'py>(self) -> PyResult<Object<'py>> {
        fetched(self.object())
    }
}

#[inline(always)]
fn known(value: Value) -> Option<Object<'static>> {
    let object = match value.kind() {
        Kind::Object => value.low() as *mut PyObject,
        Kind::Int => return value.as_small().map(|it| python::int(py(), it)),
        _ if value.is_in_heap() => value.header().object,
        _ => return None,
    };
    // SAFETY: the heap keeps a reference for as long as the value lasts.
    unsafe { Bound::from_borrowed_ptr_or_opt(py(), object) }
}

#[inline(never)]
fn made(value: Value) -> Option<Object<'static>> {
    let mut maker = Maker { unfilled: Vec::new() };
    let object = maker.make(value, DEPTH)?;
    while let Some((value, object)) = maker.unfilled.pop() {
        maker.fill(value, &object, DEPTH)?;
    }
    Some(object)
}

struct Maker {
    unfilled: Vec<(Value, Object<'static>)>,
}

/// # Safety
/// `object` must be a new reference, or null for an exception.
unsafe fn owned(object: *mut PyObject) -> Option<Object<'static>> {
    // SAFETY: as above.
    unsafe { Bound::from_owned_ptr_or_opt(py(), object) }
}

impl Maker {
    #[inline(always)]
    fn object(&mut self, value: Value, depth: usize) -> Option<Object<'static>> {
        known(value).or_else(|| self.make(value, depth))
    }

    fn make(&mut self, value: Value, depth: usize) -> Option<Object<'static>> {
        let Some(object) = empty_container(value) else {
            let object = self.whole(value, depth)?;
            // A generator that has started stays here, and CPython gets a stand-in.
            if !value.is(Kind::Generator) || instructions::generators::is_new(value) {
                value.with_object(&object);
            }
            return Some(object);
        };
        let object = object?;
        value.with_object(&object);
        match depth.checked_sub(1) {
            Some(depth) => self.fill(value, &object, depth)?,
            // A key must be whole when it is hashed.
            None if super::keys::hash(value).is_some() => self.fill(value, &object, DEPTH)?,
            None => self.unfilled.push((value, object.clone())),
        }
        Some(object)
    }

    /// For a value that cannot hold itself.
    fn whole(&mut self, value: Value, depth: usize) -> Option<Object<'static>> {
        let py = py();
        Some(match value.kind() {
            Kind::None => python::none(py),
            Kind::Bool => PyBool::new(py, value == Value::TRUE).to_owned().into_any(),
            Kind::Char | Kind::Ascii | Kind::Wide => python::string(py, value.as_text()?),
            Kind::Float => python::float(py, value.as_float()?),
            Kind::Big => value.as_whole()?.into_pyobject(py).or_raise()?.into_any(),
            Kind::Date => {
                let (year, month, day) = date_of(value.as_date()?);
                PyDate::new(py, year, month, day).or_raise()?.into_any()
            }
            Kind::Time => time(value.as_time()?).or_raise()?,
            Kind::Delta => delta(value.as_delta()?).or_raise()?.into_any(),
            Kind::Decimal => decimal(value.as_decimal()?).or_raise()?,
            Kind::Range => {
                let Range { start, stop, step } = value.plain(Kind::Range)?;
                py.get_type::<PyRange>().call1((start, stop, step)).or_raise()?
            }
            Kind::Set => {
                let object = set(Set(value))?;
                Dict(value).empty_out();
                object
            }
            Kind::View => {
                let (dict, part) = (value.slot(view::DICT).object()?, value.number(view::PART));
                dict.call_method0(view::PARTS[part]).or_raise()?
            }
            Kind::BoundMethod => {
                let receiver = self.object(value.slot(bound_method::RECEIVER), depth)?;
                match value.slot(bound_method::METHOD) {
                    method if method.is(Kind::Method) => {
                        receiver.getattr(library::Native::of_method(method).name.as_text()?)
                    }
                    function => class!("types", "MethodType").call1((function.object()?, receiver)),
                }
                .or_raise()?
            }
            Kind::Match => library::patterns::match_object(value)?,
            Kind::Generator => instructions::generators::object(value)?,
            Kind::ListIterator | Kind::RangeIterator | Kind::AsciiIterator | Kind::Iterator => {
                super::to_iterator::object(value)?
            }
            _ => unreachable!("no other kind is a value of Python's without parts"),
        })
    }

    fn fill(&mut self, value: Value, object: &Object<'static>, depth: usize) -> Option<()> {
        let (raw, mut part) = (object.as_ptr(), |part: Value| self.object(part, depth));
        match value.kind() {
            Kind::Tuple | Kind::NamedTuple => {
                for (place, &item) in (0..).zip(value.as_items()?) {
                    // SAFETY: it is a new tuple of that length.
                    unsafe { ffi::PyTuple_SET_ITEM(raw, place, part(item)?.into_ptr()) };
                }
            }
            Kind::List => {
                for (place, &item) in (0..).zip(List(value).take()) {
                    // SAFETY: it is a new list of that length.
                    unsafe { ffi::PyList_SET_ITEM(raw, place, part(item)?.into_ptr()) };
                }
            }
            Kind::Dict => {
                let (dict, object) = (Dict(value), object.cast::<PyDict>().ok()?);
                let (keys, values) = (dict.keys(), dict.values());
                dict.empty_out();
                if let DictClass::Default(factory) = dict.class() {
                    object.setattr("default_factory", part(factory)?).or_raise()?;
                }
                for (key, &value) in keys.iter().zip(&*values) {
                    object.set_item(key.object()?, part(value)?).or_raise()?;
                }
                instructions::iterators::unfinished(dict)
                    .try_for_each(|it| it.object().map(drop))?;
            }
            Kind::Instance => {
                let fields = Dict(value.slot(instance::FIELDS));
                for (name, &field) in fields.keys().iter().zip(&*fields.values()) {
                    let (name, field) = (name.object()?, part(field)?);
                    // SAFETY: all three are live objects.
                    let status =
                        unsafe { ffi::PyObject_GenericSetAttr(raw, name.as_ptr(), field.as_ptr()) };
                    (status == 0).then_some(())?;
                }
            }
            Kind::Cell => {
                if let Some(content) = value.slot(0).given() {
                    value.set_slot(0, Value::UNSET);
                    // SAFETY: it is a cell.
                    unsafe { ffi::PyCell_Set(raw, part(content)?.as_ptr()) };
                }
            }
            _ => {
                if let Some(cells) = value.slot(closure::CELLS).given() {
                    // SAFETY: it is a function, and that is a tuple of cells.
                    unsafe { ffi::PyFunction_SetClosure(raw, part(cells)?.as_ptr()) };
                }
                let names = ["__defaults__", "__kwdefaults__", "__annotate__"];
                for (slot, name) in (closure::DEFAULTS..).zip(names) {
                    if let Some(attribute) = value.slot(slot).given() {
                        object.setattr(name, part(attribute)?).or_raise()?;
                    }
                }
            }
        }
        Some(())
    }
}

/// For a value that may hold itself: its object, which is still to be filled.
fn empty_container(value: Value) -> Option<Option<Object<'static>>> {
    let instance_of = |class: Value, items: usize| {
        let class = class.as_foreign()?.as_ptr().cast();
        // SAFETY: it is a class of tuples, or one whose `__new__` is that of `object`.
        unsafe { owned(ffi::PyType_GenericAlloc(class, items as isize)) }
    };
    // SAFETY: each function gives a new reference, and is given what it takes.
    Some(unsafe {
        match value.kind() {
            Kind::Tuple => owned(ffi::PyTuple_New(value.slots().len() as isize)),
            Kind::List => owned(ffi::PyList_New(List(value).length() as isize)),
            Kind::Dict => empty_dict(Dict(value)).or_raise(),
            Kind::NamedTuple => {
                let class = value.slot(named_tuple::CLASS);
                let object = instance_of(class, value.slots().len() - 1);
                object.inspect(|it| crate::layout::forget_hash(it))
            }
            Kind::Instance => instance_of(value.slot(instance::CLASS), 0),
            Kind::Cell => owned(ffi::PyCell_New(std::ptr::null_mut())),
            Kind::Closure => {
                let [code, globals] = [closure::CODE, closure::GLOBALS].map(|it| value.slot(it));
                owned(ffi::PyFunction_New(code.low() as _, globals.low() as _))
            }
            _ => return None,
        }
    })
}

fn empty_dict(dict: Dict) -> PyResult<Object<'static>> {
    // The keys that rows share have a dict, of which a copy has its size and its keys already.
    let template = known(dict.0.slot(Dict::KEYS));
    match (dict.class(), template) {
        (DictClass::Plain, Some(template)) => Ok(template.cast::<PyDict>()?.copy()?.into_any()),
        (DictClass::Plain, None) => Ok(PyDict::new(py()).into_any()),
        (DictClass::Counter, _) => class!("collections", "Counter").call0(),
        (DictClass::Default(_), _) => class!("collections", "defaultdict").call0(),
    }
}

fn set(set: Set) -> Option<Object<'static>> {
    let class = match set.is_frozen() {
        true => py().get_type::<PyFrozenSet>(),
        false => py().get_type::<PySet>(),
    };
    let listed = |keys: &[Value]| List::of(keys).0.object();
    let Some((origin, count)) = set.origin() else {
        return class.call1((listed(set.keys())?,)).or_raise();
    };
    let (first, later) = set.keys().split_at(count);
    let object = match origin {
        Origin::Union(a, b) => a.0.object()?.bitor(b.0.object()?).or_raise()?,
        Origin::Among(source) => {
            let kept = class.call1((listed(first)?,)).or_raise()?;
            let is_kept = kept.getattr("__contains__").or_raise()?;
            let keys = class!("builtins", "filter").call1((is_kept, source.0.object()?));
            class.call1((keys.or_raise()?,)).or_raise()?
        }
    };
    if !later.is_empty() {
        object.call_method1("update", (listed(later)?,)).or_raise()?;
    }
    Some(object)
}

fn delta(micros: i64) -> PyResult<Bound<'static, PyDelta>> {
    let (days, rest) = (micros.div_euclid(DAY), micros.rem_euclid(DAY));
    PyDelta::new(py(), days as i32, (rest / SECOND) as i32, (rest % SECOND) as i32, false)
}

fn time(time: Time) -> PyResult<Object<'static>> {
    let zone = |offset| match offset {
        0 => PyTzInfo::utc(py()).map(Borrowed::to_owned),
        _ => PyTzInfo::fixed_offset(py(), delta(i64::from(offset) * SECOND)?),
    };
    let ((year, month, day), [hour, minute, second]) = (date_of(time.day), time.clock());
    let (micros, zone) = ((time.micros % SECOND) as u32, time.offset.map(zone).transpose()?);
    let time = PyDateTime::new(py(), year, month, day, hour, minute, second, micros, zone.as_ref());
    time.map(Bound::into_any)
}

/// `Decimal` has no quicker way in than its digits.
fn decimal(Decimal { units, exponent }: Decimal) -> PyResult<Object<'static>> {
    let mut text = String::with_capacity(48);
    text.push_str(itoa::Buffer::new().format(units));
    text.push('E');
    text.push_str(itoa::Buffer::new().format(exponent));
    class!("decimal", "Decimal").call1((python::string(py(), &text),))
}
