//! Sets. Each result says how CPython would have made it, so that its order is CPython's if it moves.

use super::{Owner, exactly, padded};
use crate::bytes;
use crate::instructions::arithmetic::Operator;
use crate::instructions::compare::{AT_LEAST, AT_MOST, EQUAL, GREATER};
use crate::instructions::iterators::{self, is_plainly_iterable};
use crate::instructions::{building, calls, items};
use crate::python;
use crate::python::class;
use crate::values::{Kind, List, Origin, Raise, Set, Value};
use pyo3::ffi::{self, PySetObject};
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PySet, PyString};

/// A set with more behind it is made by CPython, so that a loop does not keep every earlier one.
const ANCESTORS: usize = 8;

pub fn install() {
    for sample in ["", "a", "four", "seven..", "a longer sample"] {
        assert_eq!(
            PyString::new(crate::values::py(), sample).hash().ok(),
            Some(python_hash(sample.as_bytes()))
        );
    }
    let builtins = Owner::module("builtins");
    builtins.add_any("set", |it| new(it, false));
    builtins.add_any("frozenset", |it| new(it, true));
    let set = Owner::class("builtins", "set");
    set.add("add", |[set, item]| {
        set.as_set().filter(|it| !it.is_frozen())?.add(item).map(|()| Value::NONE)
    });
    set.add("update", |[set, items]| {
        (!set.as_set()?.is_frozen() && is_added_one_by_one(items)).then_some(())?;
        iterators::each(items, |item| building::add_to_set(set, item).map(drop))
            .map(|()| Value::NONE)
    });
    let frozen = Owner::class("builtins", "frozenset");
    set.add_any("intersection", |it| intersection(of_class(it, false)?));
    frozen.add_any("intersection", |it| intersection(of_class(it, true)?));
    set.add_any("union", |it| of_class(it, false).and_then(|[a, b]| binary(a, b, Operator::Or)));
    frozen.add_any("union", |it| of_class(it, true).and_then(|[a, b]| binary(a, b, Operator::Or)));
    for owner in [set, frozen] {
        owner.add("difference", |[a, b]| binary(a, b, Operator::Subtract));
        owner.add("issubset", |[a, b]| compare(a, b, AT_MOST).map(Value::bool));
        owner.add("issuperset", |[a, b]| compare(a, b, AT_LEAST).map(Value::bool));
        owner.add_any("isdisjoint", |it| {
            let [set, other] = exactly(it).filter(|it| length(it[0]).is_some())?;
            let [large, small] =
                if length(other) > length(set) { [other, set] } else { [set, other] };
            let keys = small.as_set().map(Set::keys).or_else(|| small.as_items())?;
            has_each(large, keys, false).map(Value::bool)
        });
    }
}

/// CPython has other ways with a set and with a dict, which give other orders.
fn is_added_one_by_one(items: Value) -> bool {
    let is_table = |it: &python::Object| {
        it.is_instance_of::<PySet>()
            || it.is_instance_of::<PyFrozenSet>()
            || it.is_instance_of::<pyo3::types::PyDict>()
    };
    is_plainly_iterable(items)
        && !matches!(items.kind(), Kind::Set | Kind::Dict)
        && !items.as_foreign().is_some_and(|it| is_table(&it))
}

fn new(arguments: &[Value], is_frozen: bool) -> Option<Value> {
    let [items] = padded(arguments, 0)?;
    let Some(items) = items.given() else { return Some(Set::new(is_frozen).0) };
    is_added_one_by_one(items).then_some(())?;
    gather(items, is_frozen, usize::MAX, |_| Some(true))
}

/// A set of those `items` that are `wanted`. It takes no more once it has `most` keys.
#[inline(always)]
fn gather(
    items: Value,
    is_frozen: bool,
    most: usize,
    wanted: impl Fn(Value) -> Option<bool>,
) -> Option<Value> {
    // A frozen set cannot be added to once it has moved, so then it is made at the end.
    let (set, added) = (Set::new(false), is_frozen.then(List::empty));
    iterators::fold(items, [], |[], item| {
        if !wanted(item)? {
            return Some(true);
        }
        let before = length(set.0)?;
        building::add_to_set(set.0, item)?;
        let count = length(set.0)?;
        added.filter(|_| count > before).into_iter().for_each(|it| it.push(item));
        Some(count < most)
    })?;
    match (added, set.0.as_set()) {
        (None, _) => Some(set.0),
        (Some(_), Some(set)) => Some(set.frozen()),
        (Some(added), None) => calls::object_in_python(class!("builtins", "frozenset"), &[added.0]),
    }
}

/// The length of a set or a frozen set, but not of a subclass.
#[inline(always)]
fn length(set: Value) -> Option<usize> {
    match set.as_set() {
        Some(set) => Some(set.keys().len()),
        None => foreign(set).map(|it| it.used as usize),
    }
}

#[inline(always)]
fn foreign(set: Value) -> Option<&'static PySetObject> {
    let object = set.as_foreign()?.as_ptr();
    // SAFETY: it has this layout if it is a set.
    unsafe { (ffi::PyAnySet_CheckExact(object) != 0).then(|| &*object.cast()) }
}

fn is_frozen(set: Value) -> bool {
    set.as_set().map_or_else(|| set.as_exactly::<PyFrozenSet>().is_some(), Set::is_frozen)
}

/// `None` if only CPython can tell.
#[inline(always)]
pub fn contains(set: Value, key: Value) -> Option<bool> {
    match set.as_set() {
        Some(set) => set.contains(key),
        None if key.is_ascii() => has_ascii(foreign(set)?, key.as_text()?),
        None if key.is_text() || key.as_whole().is_some() || key == Value::NONE => {
            foreign(set).and_then(|_| set.object()?.contains(key.object()?).ok())
        }
        None => None,
    }
}

/// Whether `set` has each of the `keys`, or else has none.
fn has_each(set: Value, keys: &[Value], has: bool) -> Option<bool> {
    for &key in keys {
        if contains(set, key)? != has {
            return Some(false);
        }
    }
    Some(true)
}

/// That of a `str` with these characters, if they are ASCII. Here CPython uses FNV, and the runtime
/// fixes its seed at 0.
#[inline(always)]
fn python_hash(bytes: &[u8]) -> isize {
    let Some(&first) = bytes.first() else { return 0 };
    let (words, rest) = bytes.split_at((bytes.len() - 1) / 4 * 4);
    let mix = |hash: u32, more: u32| hash.wrapping_mul(1_000_003) ^ more;
    // With no branch on the length of a short text.
    let mix_if =
        |is: bool, hash: u32, more: u32| std::hint::select_unpredictable(is, mix(hash, more), hash);
    let start = mix_if(!words.is_empty(), u32::from(first) << 7, bytes::head(bytes) as u32);
    let later = words.as_chunks().0.iter().skip(1).map(|word| u32::from_le_bytes(*word));
    let last = (bytes::head(rest) as u32).to_le_bytes();
    let hash = (0..4)
        .fold(later.fold(start, mix), |hash, at| mix_if(at < rest.len(), hash, last[at].into()));
    match (hash ^ bytes.len() as u32) as isize {
        -1 => -2,
        hash => hash,
    }
}

/// Searches one of CPython's sets as it does, with no object made of `text`.
fn has_ascii(set: &PySetObject, text: &str) -> Option<bool> {
    const NEIGHBOURS: usize = 9;
    let (hash, mask) = (python_hash(text.as_bytes()), set.mask as usize);
    // SAFETY: its table has that many entries.
    let table = unsafe { std::slice::from_raw_parts(set.table, mask + 1) };
    let (mut place, mut rest) = (hash as usize & mask, hash as usize);
    loop {
        let count = if place + NEIGHBOURS <= mask { NEIGHBOURS + 1 } else { 1 };
        for entry in &table[place..place + count] {
            if entry.key.is_null() {
                return Some(false);
            }
            if entry.hash == hash {
                // SAFETY: the set holds it.
                let key = unsafe { Borrowed::from_ptr(crate::values::py(), entry.key) };
                if bytes::same(python::as_str(&key)?.as_bytes(), text.as_bytes()) {
                    return Some(true);
                }
            }
        }
        rest >>= 5;
        place = place.wrapping_mul(5).wrapping_add(1).wrapping_add(rest) & mask;
    }
}

/// Those keys of `source` that `other` has, or else has not, in the order of `source`.
fn among(source: Value, other: Value, has: bool, is_frozen: bool) -> Option<Value> {
    let (result, own) = (Set::new(is_frozen), source.as_set());
    own.is_none_or(|it| it.ancestors(ANCESTORS) < ANCESTORS).then_some(())?;
    for &key in own.map(Set::keys).or_else(|| iterators::items_of(source))? {
        if contains(other, key)? == has {
            result.add(key)?;
        }
    }
    own.into_iter().for_each(|own| result.set_origin(Origin::Among(own)));
    Some(result.0)
}

pub fn binary(a: Value, b: Value, operator: Operator) -> Option<Value> {
    let (first, second, is_frozen) = (length(a)?, length(b)?, is_frozen(a));
    match operator {
        _ if a.is_same(b) => None,
        Operator::And if second > first => among(a, b, true, is_frozen),
        Operator::And => among(b, a, true, is_frozen),
        Operator::Subtract if first >> 2 <= second => among(a, b, false, is_frozen),
        Operator::Or => {
            let (a, b, result) = (a.as_set()?, b.as_set()?, Set::new(is_frozen));
            (a.ancestors(ANCESTORS) + b.ancestors(ANCESTORS) < ANCESTORS).then_some(())?;
            a.keys().iter().chain(b.keys()).try_for_each(|&key| result.add(key))?;
            result.set_origin(Origin::Union(a, b));
            Some(result.0)
        }
        _ => None,
    }
}

/// In `set.union(*sets)`, the first must not be frozen.
fn of_class(arguments: &[Value], is_for_frozen: bool) -> Option<[Value; 2]> {
    exactly(arguments).filter(|it| is_frozen(it[0]) == is_for_frozen)
}

fn intersection([set, other]: [Value; 2]) -> Option<Value> {
    let count = length(set)?;
    if !is_added_one_by_one(other) {
        return binary(set, other, Operator::And);
    }
    gather(other, is_frozen(set), count, |item| {
        // Unlike `in`, this hashes an item that is a set.
        contains(set, item).or_else(|| {
            item.object()?.hash().or_raise()?;
            Some(items::contains(item, set)? == Value::TRUE)
        })
    })
}

/// For `==`, and for the tests of subsets.
pub fn compare(a: Value, b: Value, operator: u32) -> Option<bool> {
    let (small, large) = if let GREATER | AT_LEAST = operator { (b, a) } else { (a, b) };
    let (fewer, more) = (length(small)?, length(large)?);
    let fits = match operator {
        EQUAL => fewer == more,
        AT_MOST | AT_LEAST => fewer <= more,
        _ => fewer < more,
    };
    let keys = || small.as_set().map(Set::keys).or_else(|| iterators::items_of(small));
    if fits { has_each(large, keys()?, true) } else { Some(false) }
}
