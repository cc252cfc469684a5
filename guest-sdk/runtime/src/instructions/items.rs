//! Subscripts, slices, `in` and `len`.

use super::compare::{is_same_or_equal, truth};
use super::{attributes, binary_in_python, calls};
use crate::library::{patterns, sets};
use crate::values::records::view;
use crate::values::{Dict, DictClass, Kind, List, Raise, Range, Value, constants, text};
use crate::{bytes, layout};
use pyo3::exceptions::PyKeyError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PySlice, PyTuple};

/// A longer slice of one of CPython's lists stays there, since few of its items may be read.
const COPIED: usize = 64;

#[inline(always)]
pub fn place_in(length: usize, index: Value) -> Option<usize> {
    let index = index.as_index()?;
    let place = if index < 0 { index + length as i64 } else { index };
    (0..length as i64).contains(&place).then_some(place as usize)
}

pub extern "C" fn get(container: Value, key: Value) -> Option<Value> {
    if let Some(dict) = container.as_dict()
        && let Some(value) = dict.get(key)
    {
        return value.given().or_else(|| missing(dict, key));
    }
    let mirrored = || constants::mirror(container)?.get(key)?.given();
    mirrored().or_else(|| get_any(container, key))
}

#[inline(never)]
fn get_any(container: Value, key: Value) -> Option<Value> {
    known(container, key).or_else(|| binary_in_python(ffi::PyObject_GetItem, container, key))
}

/// For a constant `name`. Compiled code looks first at the place where it was last found.
pub extern "C" fn get_field(row: Value, name: Value, last_place: &mut usize) -> Option<Value> {
    if let Some(dict) = row.as_dict()
        && let Some(place) = dict.place(name).flatten()
    {
        *last_place = place;
        return Some(dict.values()[place]);
    }
    get(row, name)
}

#[inline(never)]
fn missing(dict: Dict, key: Value) -> Option<Value> {
    match dict.class() {
        DictClass::Counter => Some(Value::count(0)),
        DictClass::Default(factory) => {
            let value = calls::call(factory, &[])?;
            set(dict.0, key, value).map(|_| value)
        }
        DictClass::Plain => Err(PyKeyError::new_err((key.object()?.unbind(),))).or_raise(),
    }
}

#[inline(always)]
fn known(container: Value, key: Value) -> Option<Value> {
    if let Some(slice) = key.as_exactly::<PySlice>() {
        // SAFETY: a slice has these three.
        let part =
            |place| unsafe { layout::field(&slice, place) }.map(|it| Value::of_borrowed(&it));
        return known_slice(container, part(0)?, part(1)?, part(2)?);
    }
    match container.state() {
        Kind::List | Kind::Tuple | Kind::NamedTuple => {
            let items = container.as_items()?;
            Some(items[place_in(items.len(), key)?])
        }
        Kind::Ascii | Kind::Char | Kind::Wide => {
            let place = place_in(container.characters(), key)?;
            characters(container, place, place + 1)
        }
        Kind::Match => patterns::group(container, key),
        Kind::Object => of_object(container, key),
        _ => None,
    }
}

fn of_object(container: Value, key: Value) -> Option<Value> {
    let object = container.as_foreign()?;
    if let Some(items) = container.as_objects() {
        return Some(constants::item(&items[place_in(items.len(), key)?]));
    }
    let tuple = object.cast_exact::<PyTuple>().ok()?;
    Some(Value::of_borrowed(&tuple.as_slice()[place_in(tuple.len(), key)?]))
}

/// Those of `text` from `start` up to `end`, which it has.
#[inline(always)]
fn characters(text: Value, start: usize, end: usize) -> Option<Value> {
    Some(text.part(text.between(start, end)?))
}

/// The places that `start` and `stop` mean, at a step of 1. The second may lie before the first.
#[inline(always)]
pub fn bounds(length: usize, start: Value, stop: Value) -> Option<(usize, usize)> {
    let place = |bound: Value, default: usize| {
        let Some(bound) = bound.unless_none() else { return Some(default) };
        let (index, length) = (bound.as_index()?, length as i64);
        Some(if index < 0 { (index + length).max(0) } else { index.min(length) } as usize)
    };
    Some((place(start, 0)?, place(stop, length)?))
}

pub extern "C" fn slice(container: Value, start: Value, stop: Value) -> Option<Value> {
    let of_ascii = || {
        let (start, stop) = bounds(container.as_ascii()?.len(), start, stop)?;
        characters(container, start, stop.max(start))
    };
    of_ascii().or_else(|| slice_any(container, start, stop))
}

#[inline(never)]
fn slice_any(container: Value, start: Value, stop: Value) -> Option<Value> {
    known_slice(container, start, stop, Value::NONE).or_else(|| {
        binary_in_python(ffi::PyObject_GetItem, container, new_slice(start, stop, Value::NONE)?)
    })
}

pub extern "C" fn new_slice(start: Value, stop: Value, step: Value) -> Option<Value> {
    let [start, stop, step] = [start.object()?, stop.object()?, step.object()?];
    // SAFETY: it takes any objects.
    unsafe { Value::of_result(ffi::PySlice_New(start.as_ptr(), stop.as_ptr(), step.as_ptr())) }
}

#[inline(always)]
fn known_slice(container: Value, start: Value, stop: Value, step: Value) -> Option<Value> {
    if step != Value::NONE {
        return stepped(container, start, stop, step.as_index()?);
    }
    if container.is_text() {
        let (start, stop) = bounds(container.characters(), start, stop)?;
        return characters(container, start, stop.max(start));
    }
    if let Some(objects) = container.as_objects() {
        let (start, stop) = bounds(objects.len(), start, stop)?;
        return (stop <= start + COPIED)
            .then(|| List::of_objects(&objects[start..stop.max(start)]).0);
    }
    let items = container.as_items()?;
    let (start, stop) = bounds(items.len(), start, stop)?;
    Some(match (container.kind(), &items[start..stop.max(start)]) {
        (Kind::List, part) => List::of(part).0,
        (Kind::Tuple, part) if part.len() == items.len() => container,
        (_, part) => Value::tuple(part),
    })
}

#[inline(never)]
fn stepped(container: Value, start: Value, stop: Value, step: i64) -> Option<Value> {
    let text = container.as_ascii();
    let length = text.map(<[_]>::len).or_else(|| Some(container.as_items()?.len()))?;
    let (length, low) = (length as i64, if step < 0 { -1 } else { 0 });
    let place = |bound: Value, default: i64| {
        let Some(bound) = bound.unless_none() else { return Some(default) };
        let index = bound.as_index()?;
        Some(if index < 0 { (index + length).max(low) } else { index.min(length + low) })
    };
    let (first, last) = if step < 0 { (length - 1, -1) } else { (0, length) };
    let range = Range { start: place(start, first)?, stop: place(stop, last)?, step };
    let count = (step != 0).then(|| range.length())?;
    let places = (0..count).map(|at| (range.start + at * step) as usize);
    if let Some(text) = text {
        return text::build(|out| Some(places.for_each(|at| out.push_char(text[at].into()))));
    }
    let (items, taken) = (container.as_items()?, List::with_capacity(&[], count as usize));
    places.for_each(|at| taken.push(items[at]));
    Some(if container.is(Kind::List) { taken.0 } else { Value::tuple(taken.items()) })
}

pub extern "C" fn set(container: Value, key: Value, value: Value) -> Option<Value> {
    let is_set = match container.state() {
        Kind::Dict => Dict(container).insert(key, value),
        Kind::List => {
            let items = List(container).items();
            place_in(items.len(), key).map(|place| items[place] = value)
        }
        _ => None,
    };
    if is_set.is_none() {
        container.object()?.set_item(key.object()?, value.object()?).or_raise()?;
    }
    Some(Value::NONE)
}

pub extern "C" fn delete(container: Value, key: Value) -> Option<Value> {
    if container.as_dict().and_then(|dict| dict.remove(key)?.given()).is_none() {
        container.object()?.del_item(key.object()?).or_raise()?;
    }
    Some(Value::NONE)
}

pub extern "C" fn contains(item: Value, container: Value) -> Option<Value> {
    match (container.as_ascii(), item.as_ascii(), item.as_char()) {
        (Some(all), Some(part), _) => Some(Value::bool(bytes::find(all, part).is_some())),
        (Some(all), _, Some(one @ ..'\u{80}')) => {
            Some(Value::bool(bytes::find_byte(all, one as u8).is_some()))
        }
        _ => contains_any(item, container),
    }
}

#[inline(never)]
fn contains_any(item: Value, container: Value) -> Option<Value> {
    let known = match container.state() {
        Kind::Ascii | Kind::Wide | Kind::Char => {
            let both = container.as_text().zip(item.as_text());
            both.map(|(text, part)| text::find(text, part).is_some())
        }
        Kind::List | Kind::Tuple => return Some(Value::bool(position(container, item)?.is_some())),
        Kind::Dict | Kind::Set => Dict(container).place(item).map(|it| it.is_some()),
        Kind::View if container.number(view::PART) == 0 => {
            return contains(item, container.slot(view::DICT));
        }
        Kind::Range => container.plain(Kind::Range).zip(item.as_small()).map(|(range, number)| {
            let Range { start, step, .. } = range;
            (number - start) % step == 0 && (0..range.length()).contains(&((number - start) / step))
        }),
        Kind::Object if container.as_objects().is_some_and(|it| it.len() <= COPIED) => {
            return Some(Value::bool(position(container, item)?.is_some()));
        }
        Kind::Object if container.as_exactly::<PyDict>().is_some() => {
            constants::mirror(container).and_then(|it| it.place(item)).map(|it| it.is_some())
        }
        Kind::Object => sets::contains(container, item),
        _ => None,
    };
    known.map(Value::bool).or_else(|| contains_other(item, container))
}

#[inline(never)]
fn contains_other(item: Value, container: Value) -> Option<Value> {
    match attributes::special_method(container, constants::named!("__contains__")) {
        Some(method) => truth(calls::call(method, &[container, item])?),
        None => container.object()?.contains(item.object()?).or_raise().map(Value::bool),
    }
}

/// Where a list or a tuple first has `item`. Comparing may let a list move.
pub fn position(sequence: Value, item: Value) -> Option<Option<usize>> {
    if let Some(items) = sequence.as_items().filter(|_| item.is_text()) {
        let mut texts = items.iter().take_while(|it| it.is_text());
        match texts.position(|&other| crate::values::equal(other, item) == Some(true)) {
            None if !items.iter().all(|it| it.is_text()) => {}
            found => return Some(found),
        }
    }
    for place in 0.. {
        let other = match sequence.as_items() {
            Some(items) => items.get(place).copied(),
            None => sequence.as_objects()?.get(place).map(constants::item),
        };
        let Some(other) = other else { break };
        if is_same_or_equal(other, item)? {
            return Some(Some(place));
        }
    }
    Some(None)
}

pub extern "C" fn length(value: Value) -> Option<Value> {
    length_of(value).map(Value::count)
}

#[inline(always)]
pub fn length_of(value: Value) -> Option<usize> {
    match value.state() {
        Kind::Ascii | Kind::Wide | Kind::Char => Some(value.characters()),
        Kind::List | Kind::Tuple | Kind::NamedTuple => Some(value.as_items()?.len()),
        Kind::Dict | Kind::Set => Some(Dict(value).length()),
        Kind::View if value.slot(view::DICT).as_dict().is_some() => {
            Some(Dict(value.slot(view::DICT)).length())
        }
        _ => value.as_objects().map(<[_]>::len).or_else(|| value.object()?.len().or_raise()),
    }
}
