//! Making containers, taking them apart, and `match`.

use super::{attributes, calls, instruction_in_python, items, iterators, listed, shaped_in_python};
use crate::library::builtins;
use crate::values::constants::named;
use crate::values::{Dict, DictClass, Kind, List, Raise, Set, Value, text};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

pub extern "C" fn tuple(items: *const Value, count: usize) -> Value {
    Value::tuple(listed(items, count))
}

pub extern "C" fn list(items: *const Value, count: usize) -> Value {
    List::with_capacity(listed(items, count), count.max(12)).0
}

pub extern "C" fn set(items: *const Value, count: usize) -> Option<Value> {
    let set = Set::new(false).0;
    listed(items, count).iter().try_for_each(|&item| add_to_set(set, item).map(drop))?;
    Some(set)
}

/// From keys and values in turn.
pub extern "C" fn dict(items: *const Value, count: usize) -> Option<Value> {
    let dict = Dict::new(DictClass::Plain, count / 2).0;
    for &[key, value] in listed(items, count).as_chunks().0 {
        items::set(dict, key, value)?;
    }
    Some(dict)
}

/// For keys that are different constants, in a block that such dicts share.
pub extern "C" fn row(items: *const Value, count: usize, keys: Value) -> Value {
    Dict::of_blocks(keys, crate::values::heap::with_slots(Kind::Block, listed(items, count))).0
}

pub extern "C" fn string(parts: *const Value, count: usize) -> Option<Value> {
    let parts = listed(parts, count);
    text::join(named!(""), parts)
        .or_else(|| calls::method_in_python("join", &[text::new(""), Value::tuple(parts)]))
}

pub extern "C" fn append(list: Value, item: Value) -> Option<Value> {
    match list.as_list() {
        Some(list) => list.push(item),
        None => list.object()?.cast::<PyList>().ok()?.append(item.object()?).or_raise()?,
    }
    Some(Value::NONE)
}

pub extern "C" fn extend(list: Value, items: Value) -> Option<Value> {
    match list.as_list().zip(items.as_items()) {
        Some((list, items)) => list.extend(items),
        None if iterators::is_plainly_iterable(items) => {
            iterators::each(items, |item| append(list, item).map(drop))?
        }
        None => return extend(list, instruction_in_python("spread", &[items])?),
    }
    Some(Value::NONE)
}

pub extern "C" fn list_to_tuple(list: Value) -> Option<Value> {
    iterators::items_of(list).map(Value::tuple)
}

pub extern "C" fn add_to_set(set: Value, item: Value) -> Option<Value> {
    match set.as_set().and_then(|set| set.add(item)) {
        Some(()) => Some(Value::NONE),
        None => calls::method_in_python("add", &[set, item]),
    }
}

pub extern "C" fn update_set(set: Value, items: Value) -> Option<Value> {
    calls::method_in_python("update", &[set, items])
}

/// `{**dict, **more}`, in place.
pub extern "C" fn update_dict(dict: Value, more: Value) -> Option<Value> {
    if let Some(more) = more.as_dict() {
        if dict.as_dict().and_then(|it| it.fill_from(more)).is_some() {
            return Some(Value::NONE);
        }
        // It moves if one of its values holds it, and these blocks then stay as they are.
        for (&key, &value) in more.keys().iter().zip(&*more.values()) {
            items::set(dict, key, value)?;
        }
    } else if let Some(more) = more.as_exactly::<PyDict>() {
        for (key, value) in Vec::from_iter(more.iter()) {
            items::set(dict, Value::of_borrowed(&key), Value::of_borrowed(&value))?;
        }
    } else {
        return update_dict(dict, instruction_in_python("spread_mapping", &[more])?);
    }
    Some(Value::NONE)
}

/// `callee(**dict, **more)`: adds to the named arguments.
pub extern "C" fn merge_arguments(dict: Value, more: Value, callee: Value) -> Option<Value> {
    let is_new = |key: &Value| dict.as_dict().and_then(|it| it.get(*key)) == Some(Value::UNSET);
    match more.as_dict().is_some_and(|more| more.keys().iter().all(is_new)) {
        true => update_dict(dict, more),
        false => instruction_in_python("merge_arguments", &[dict, more, callee]),
    }
}

/// Puts the `count` items of `value` at `to`, and gives `None` as a value.
pub extern "C" fn unpack(value: Value, to: *mut Value, count: usize) -> Option<Value> {
    let is_simple =
        value.is_text() || value.is(Kind::Range) || value.as_exactly::<PyList>().is_some();
    let mut items = value.as_items();
    if is_simple && items::length_of(value) == Some(count) {
        items = iterators::items_of(value);
    } else if iterators::which(value) == Some(iterators::Which::Map)
        || value.state() == Kind::Generator
    {
        // What was taken is all that CPython's message needs.
        let taken = List::empty();
        iterators::fold(value, [], |[], item| {
            taken.push(item);
            Some(taken.length() <= count)
        })?;
        if taken.length() != count {
            return shaped_in_python("unpack", &[Value::count(count)], &[iterators::of(taken.0)?]);
        }
        items = Some(taken.items());
    }
    match items.filter(|items| items.len() == count) {
        Some(items) => put(items, to),
        None => put_all(shaped_in_python("unpack", &[Value::count(count)], &[value])?, to),
    }
}

/// For `a, *b, c`: the low byte of `counts` is the number before the star, and the rest that after it.
pub extern "C" fn unpack_starred(value: Value, to: *mut Value, counts: usize) -> Option<Value> {
    let (before, after) = (counts & 0xff, counts >> 8);
    let Some(items) = value.as_items().filter(|items| items.len() >= before + after) else {
        let counts = [before, after].map(Value::count);
        return put_all(shaped_in_python("unpack", &counts, &[value])?, to);
    };
    let (first, rest) = items.split_at(before);
    let (middle, last) = rest.split_at(rest.len() - after);
    put(calls::preceded(calls::preceded(first, &[List::of(middle).0]), last), to)
}

fn put_all(tuple: Value, to: *mut Value) -> Option<Value> {
    put(iterators::items_of(tuple)?, to)
}

#[inline(always)]
fn put(items: &[Value], to: *mut Value) -> Option<Value> {
    // SAFETY: the frame has room for them. Volatile, as in `set_slot`.
    (0..).zip(items).for_each(|(place, &item)| unsafe { to.add(place).write_volatile(item) });
    Some(Value::NONE)
}

/// Whether it can match a pattern for a mapping, or else one for a sequence.
pub extern "C" fn can_match(value: Value, is_mapping: bool) -> Option<Value> {
    let class =
        attributes::class(value).or_else(|| attributes::class(Value::foreign(value.object()?)))?;
    let flag = if is_mapping { ffi::Py_TPFLAGS_MAPPING } else { ffi::Py_TPFLAGS_SEQUENCE };
    Some(Value::bool(class.tp_flags & flag != 0))
}

/// A tuple of the values of `keys`, or `None` as a value if one is absent.
pub extern "C" fn match_keys(mapping: Value, keys: Value) -> Option<Value> {
    let known = || {
        let (dict, keys) = (mapping.as_dict()?, keys.as_tuple()?);
        let (seen, found) = (Set::new(false), List::empty());
        for &key in keys {
            seen.add(key)?;
            let Some(value) = dict.get(key)?.given() else { return Some(Value::NONE) };
            found.push(value);
        }
        (seen.keys().len() == keys.len()).then(|| Value::tuple(found.items()))
    };
    known().or_else(|| {
        let named = instruction_in_python("keys_as_attributes", &[keys])?;
        shaped_in_python("match_keys", &[items::length(keys)?], &[mapping, named])
    })
}

/// A tuple of the attributes that a class's pattern asks for, or `None` as a value.
pub extern "C" fn match_class(
    value: Value,
    class: Value,
    names: Value,
    count: usize,
) -> Option<Value> {
    let asks_nothing = count == 0 && names.as_tuple().is_some_and(<[_]>::is_empty);
    match attributes::as_class(class).and_then(|_| builtins::is_instance(value, class)) {
        Some(false) => Some(Value::NONE),
        Some(true) if asks_nothing => Some(names),
        _ => shaped_in_python("match_class", &[names, Value::count(count)], &[value, class]),
    }
}
