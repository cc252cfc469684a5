//! Calls: of compiled functions, of the library, of classes, and of anything else through CPython.
//!
//! `names` are those of the last of the `arguments`. In a frame, a call is what is called, then its
//! receiver or unset, and then the arguments.

use super::units::{self, FRAME, Frame, Unit, as_function};
use super::{attributes, generators, instruction_in_python, items, iterators, listed};
use crate::layout;
use crate::library::{self, Native};
use crate::python::{Object, class};
use crate::values::collector::Mark;
use crate::values::records::{bound_method, closure};
use crate::values::{
    Dict, DictClass, Kind, List, Raise, Value, class_of, collector, constants, has_raised, py,
};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

#[inline(always)]
fn in_frame(frame: *const Value, count: usize) -> (Value, &'static [Value]) {
    let all = listed(frame, count + 2);
    (all[0], &all[if all[1] == Value::UNSET { 2 } else { 1 }..])
}

pub extern "C" fn call_from_frame(frame: *const Value, count: usize) -> Option<Value> {
    let (callee, arguments) = in_frame(frame, count);
    call_quickly(callee, arguments)
}

pub extern "C" fn call_named_from_frame(
    frame: *const Value,
    count: usize,
    names: Value,
) -> Option<Value> {
    let (callee, arguments) = in_frame(frame, count);
    call_named(callee, arguments, names.as_tuple()?)
}

/// For a call that may take long. In the frame, the caller's other values follow it, up to `end`.
pub extern "C" fn call_showing(
    frame: *mut Frame,
    count: usize,
    names: Value,
    end: usize,
) -> Option<Value> {
    // SAFETY: compiled code passes its own frame.
    let frame = || unsafe { &mut *frame };
    if frame().mark.is_due() {
        units::collect(end);
    }
    frame().shown = count + 2..end;
    let ((callee, arguments), names) =
        (in_frame(frame().values.as_ptr(), count), names.as_tuple()?);
    known_or_in_python(callee, arguments, names, Some(frame().mark))
}

/// For a `callee` that is nearly always a function of `unit`.
#[inline(always)]
pub fn call_expected(unit: &'static Unit, callee: Value, arguments: &[Value]) -> Option<Value> {
    let is_it = match callee.unmoved(Kind::Closure) {
        Some(closure) => closure.number(closure::UNIT) == (&raw const *unit).addr(),
        None => {
            callee.as_foreign().is_some_and(|it| as_function(&it).is_some_and(|it| unit.is_of(it)))
        }
    };
    let result = if is_it { compiled(unit, callee, arguments, &[], None) } else { None };
    result.or_else(|| if has_raised() { None } else { call_named(callee, arguments, &[]) })
}

/// For a call that the library has left undone, or that has raised.
pub extern "C" fn finish_from_frame(frame: *const Value, count: usize) -> Option<Value> {
    let (callee, arguments) = in_frame(frame, count);
    if has_raised() { None } else { in_python(callee, arguments, &[]) }
}

/// `callee(*by_place, **by_name)`. The last may be unset.
pub extern "C" fn call_spread(callee: Value, by_place: Value, by_name: Value) -> Option<Value> {
    let named = by_name.as_dict().filter(|it| it.keys().iter().all(|name| name.is_text()));
    if !iterators::is_plainly_iterable(by_place) || (named.is_none() && by_name != Value::UNSET) {
        let by_name = by_name.given().unwrap_or_else(|| Dict::new(DictClass::Plain, 0).0);
        return instruction_in_python("call_spread", &[callee, by_place, by_name]);
    }
    let arguments = iterators::collect(by_place)?;
    named.iter().for_each(|named| arguments.extend(named.values()));
    call_named(callee, arguments.items(), named.map_or(&[], Dict::keys))
}

#[inline(always)]
pub fn call(callee: Value, arguments: &[Value]) -> Option<Value> {
    call_named(callee, arguments, &[])
}

#[inline(never)]
pub fn call_named(callee: Value, arguments: &[Value], names: &[Value]) -> Option<Value> {
    known_or_in_python(callee, arguments, names, None)
}

/// As [`call`], in line.
#[inline(always)]
pub fn call_quickly(callee: Value, arguments: &[Value]) -> Option<Value> {
    known_or_in_python(callee, arguments, &[], None)
}

#[inline(always)]
fn known_or_in_python(
    callee: Value,
    arguments: &[Value],
    names: &[Value],
    shared: Option<Mark>,
) -> Option<Value> {
    let unit = match callee.unmoved(Kind::Closure) {
        Some(closure) => Unit::at(closure.number(closure::UNIT)),
        None => callee.as_foreign().and_then(|it| Unit::of(as_function(&it)?)),
    };
    let known = match (unit, callee.as_foreign()) {
        (Some(unit), _) => compiled(unit, callee, arguments, names, shared),
        (_, Some(it)) if let Some(native) = library::native_for(&it) => {
            native.call_named(arguments, names)
        }
        (_, Some(object)) => known_object(callee, &object, arguments, names),
        _ if callee.is(Kind::Method) => Native::of_method(callee).call_named(arguments, names),
        _ => known_other(callee, arguments, names),
    };
    known.or_else(|| if has_raised() { None } else { in_python(callee, arguments, names) })
}

#[inline(never)]
fn known_other(callee: Value, arguments: &[Value], names: &[Value]) -> Option<Value> {
    match callee.state() {
        Kind::BoundMethod => {
            let [receiver, method] =
                [bound_method::RECEIVER, bound_method::METHOD].map(|it| callee.slot(it));
            call_named(method, preceded(&[receiver], arguments), names)
        }
        _ => {
            let method = attributes::special_method(callee, constants::named!("__call__"))?;
            call_named(method, preceded(&[callee], arguments), names)
        }
    }
}

#[inline(never)]
fn known_object(
    callee: Value,
    object: &Object,
    arguments: &[Value],
    names: &[Value],
) -> Option<Value> {
    let class = (&raw mut *class_of(object)).cast::<PyObject>();
    // SAFETY: each is read only from the class that has such a field there.
    let field = |place| unsafe { layout::field(object, place) };
    let value = |place| field(place).map(|it| Value::of_borrowed(&it));
    if let Some((native, receiver)) = library::native_for_bound(object) {
        native.call_named(preceded(&[constants::item(&receiver)], arguments), names)
    } else if class == class!("types", "MethodType").as_ptr() {
        call_named(value(0)?, preceded(&[value(1)?], arguments), names)
    } else if class == class!("functools", "partial").as_ptr() {
        let (first, named) = (field(1)?, field(2)?);
        partial(value(0)?, &*first.cast().ok()?, &*named.cast().ok()?, arguments, names)
    } else if class == class!("operator", "itemgetter").as_ptr() {
        let (&[container], []) = (arguments, names) else { return None };
        // SAFETY: this is its number of keys.
        if unsafe { layout::word(object, 0) } == 1 {
            return items::get(container, value(1)?);
        }
        let (keys, found) = (value(1)?.as_tuple()?, List::empty());
        keys.iter().try_for_each(|&key| Some(found.push(items::get(container, key)?)))?;
        Some(Value::tuple(found.items()))
    } else if class_of(object).tp_flags & ffi::Py_TPFLAGS_TYPE_SUBCLASS != 0 {
        attributes::construct(callee, arguments, names)
    } else {
        known_other(callee, arguments, names)
    }
}

fn partial(
    function: Value,
    first: &Bound<PyTuple>,
    named: &Bound<PyDict>,
    arguments: &[Value],
    names: &[Value],
) -> Option<Value> {
    let has_placeholder = first.iter().any(|it| it.is(class!("functools", "Placeholder")));
    (names.is_empty() && !has_placeholder).then_some(())?;
    let (all, names) = (List::empty(), List::empty());
    first.as_slice().iter().for_each(|it| all.push(Value::of_borrowed(it)));
    all.extend(arguments);
    for (name, value) in named {
        names.push(Some(Value::of_borrowed(&name)).filter(|it| it.is_text())?);
        all.push(Value::of_borrowed(&value));
    }
    call_named(function, all.items(), names.items())
}

#[inline(always)]
pub fn preceded(first: &[Value], arguments: &[Value]) -> &'static [Value] {
    let all = crate::values::heap::block(Kind::Tuple, first, first.len() + arguments.len());
    (first.len()..).zip(arguments).for_each(|(place, &it)| all.set_slot(place, it));
    all.slots()
}

#[inline(always)]
pub fn compiled(
    unit: &'static Unit,
    function: Value,
    arguments: &[Value],
    names: &[Value],
    shared: Option<Mark>,
) -> Option<Value> {
    let next = units::has_room().then(units::next_frame)?;
    let frame = &mut next.values;
    frame[0] = function;
    if names.is_empty()
        && arguments.len() == unit.positional
        && unit.parameters() == unit.positional
    {
        // SAFETY: the frame has room for the parameters. Volatile, as in `set_slot`.
        (1..)
            .zip(arguments)
            .for_each(|(at, &it)| unsafe { frame.as_mut_ptr().add(at).write_volatile(it) });
    } else {
        bind(unit, frame, arguments, names)?;
    }
    match unit.generator_slots {
        None => unit.run(next, shared.unwrap_or_else(Mark::now), shared.is_some()),
        Some(slots) => Some(generators::new(unit, slots, &frame[..=unit.parameters()])),
    }
}

/// Gives each parameter its value in `frame`. `None` if the call is wrong, for CPython to say how.
#[inline(never)]
fn bind(
    unit: &Unit,
    frame: &mut [Value; FRAME],
    arguments: &[Value],
    names: &[Value],
) -> Option<()> {
    let (function, named_end) = (frame[0], unit.positional + unit.named_only);
    let (by_place, by_name) = arguments.split_at(arguments.len() - names.len());
    let (by_place, rest) = by_place.split_at(by_place.len().min(unit.positional));
    let parameters = &mut frame[1..=unit.parameters()];
    for (place, parameter) in parameters.iter_mut().enumerate() {
        *parameter = by_place.get(place).copied().unwrap_or(Value::UNSET);
    }
    match unit.has_rest {
        true => parameters[named_end] = Value::tuple(rest),
        false => rest.is_empty().then_some(())?,
    }
    let others = unit.has_named_rest.then(|| Dict::new(DictClass::Plain, 0));
    others.iter().for_each(|others| parameters[parameters.len() - 1] = others.0);
    for (&name, &value) in names.iter().zip(by_name) {
        let mut places = unit.positional_only..named_end;
        let is_it = |place: &usize| crate::values::equal(unit.names[*place], name) == Some(true);
        match places.clone().find(|&it| unit.names[it] == name).or_else(|| places.find(is_it)) {
            Some(place) if parameters[place] == Value::UNSET => parameters[place] = value,
            Some(_) => return None,
            None => others?.insert(name, value)?,
        }
    }
    for place in (by_place.len()..named_end).rev() {
        if parameters[place] == Value::UNSET {
            parameters[place] = default(unit, function, place)?;
        }
    }
    Some(())
}

fn default(unit: &Unit, function: Value, place: usize) -> Option<Value> {
    let from_the_end = unit.positional.checked_sub(place).filter(|&it| it > 0);
    let Some(object) = function.as_foreign() else {
        return match from_the_end {
            Some(count) => {
                function.slot(closure::DEFAULTS).as_tuple()?.iter().nth_back(count - 1).copied()
            }
            None => {
                function.slot(closure::NAMED_DEFAULTS).as_dict()?.get(unit.names[place])?.given()
            }
        };
    };
    let fields = as_function(&object)?;
    let all = if from_the_end.is_some() { fields.func_defaults } else { fields.func_kwdefaults };
    // SAFETY: it is null, or an object that the function holds.
    let all = unsafe { Borrowed::from_ptr_or_opt(py(), all) }?;
    Some(match from_the_end {
        Some(count) => {
            constants::item(all.cast::<PyTuple>().ok()?.as_slice().iter().nth_back(count - 1)?)
        }
        None => Value::of_borrowed(
            &all.cast::<PyDict>().ok()?.get_item(unit.names[place].object()?).ok()??,
        ),
    })
}

#[inline(never)]
pub fn in_python(callee: Value, arguments: &[Value], names: &[Value]) -> Option<Value> {
    units::note_left_to_python();
    let mut objects = smallvec::SmallVec::<[Object; 8]>::new();
    arguments.iter().try_for_each(|it| Some(objects.push(it.object()?)))?;
    let count = arguments.len() - names.len();
    let names = if names.is_empty() { None } else { Some(Value::tuple(names).object()?) };
    let (first, names) =
        (objects.as_ptr().cast(), names.as_ref().map_or(std::ptr::null_mut(), Bound::as_ptr));
    let is_method = callee.is(Kind::Method);
    let callee = if is_method { Native::of_method(callee).name } else { callee }.object()?;
    // SAFETY: an `Object` is laid out as its pointer. A method's receiver is the first argument.
    unsafe {
        Value::of_result(collector::in_python(|| match is_method {
            true => ffi::PyObject_VectorcallMethod(callee.as_ptr(), first, count, names),
            false => ffi::PyObject_Vectorcall(callee.as_ptr(), first, count, names),
        }))
    }
}

/// For a class or a function of the standard library.
pub fn object_in_python(callee: &Object, arguments: &[Value]) -> Option<Value> {
    in_python(Value::of_borrowed(callee), arguments, &[])
}

/// Calls the method `name` of the first of the `arguments`, in CPython.
pub fn method_in_python(name: &str, arguments: &[Value]) -> Option<Value> {
    let method = arguments[0].object()?.getattr(name).or_raise()?;
    in_python(Value::of(method), &arguments[1..], &[])
}
