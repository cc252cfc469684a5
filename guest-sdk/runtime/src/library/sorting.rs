//! Sorting, and searching what is sorted.

use super::{Owner, exactly};
use crate::instructions::compare::{LESS, holds, is_true, order};
use crate::instructions::iterators::{self, is_plainly_iterable};
use crate::instructions::{building, calls, items};
use crate::python::class;
use crate::values::constants::named;
use crate::values::{Kind, List, Raise, Value, fetched, heap, py};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::cmp::Ordering;

pub fn install() {
    Owner::module("builtins").add_with_options("sorted", ["key", "reverse"], sorted);
    Owner::class("builtins", "list").add_with_options("sort", ["key", "reverse"], sort);
    let bisect = Owner::module("bisect");
    bisect.add_any("bisect_left", |it| search(it, |item, wanted| holds(item, wanted, LESS)));
    bisect.add_any("bisect_right", |it| {
        search(it, |item, wanted| holds(wanted, item, LESS).map(|it| !it))
    });
    Owner::module("statistics").add_any("median", median);
}

/// Whether no other value equals it, so that it does not matter which of two equals comes first.
pub fn is_plain(value: Value) -> bool {
    let is_single = |it: &Value| it.is_text() || it.as_small().is_some() || it.is(Kind::Date);
    is_single(&value) || value.as_tuple().is_some_and(|items| items.iter().all(is_single))
}

/// For a loop whose result does not depend on the order, if all items are alike and `are_such`: a
/// set's keys, so that the set need not move. Otherwise, `items` itself.
#[inline(always)]
pub fn in_any_order(items: Value, are_such: impl Fn(Value) -> bool) -> Value {
    let keys = items.as_set().map(|set| set.keys());
    let keys = keys.filter(|keys| keys.iter().all(|&it| are_such(it)) && are_alike(keys));
    keys.map_or(items, Value::tuple)
}

/// Whether [`order`] knows the order of any two.
pub fn are_alike(keys: &[Value]) -> bool {
    keys.iter().all(|&key| is_like(keys[0], key, 4))
}

fn is_like(a: Value, b: Value, depth: usize) -> bool {
    match (a.kind(), b.kind()) {
        (Kind::Tuple, Kind::Tuple) => {
            let (xs, ys) = (a.slots(), b.slots());
            depth > 0
                && xs.len() == ys.len()
                && xs.iter().zip(&*ys).all(|(&x, &y)| is_like(x, y, depth - 1))
        }
        (Kind::Date, Kind::Date) | (Kind::Delta, Kind::Delta) => true,
        (Kind::Time, Kind::Time) => order(a, b).is_some(),
        (Kind::Decimal, Kind::Decimal) => [a, b].iter().all(|it| {
            it.as_decimal().is_some_and(|it| {
                it.units.unsigned_abs() < 1 << 60 && (-9..=9).contains(&it.exponent)
            })
        }),
        _ => (a.is_text() && b.is_text()) || (a.as_real().is_some() && b.as_real().is_some()),
    }
}

/// Sorts `items` stably by `keys`, which [are alike](are_alike).
pub fn sort_by(items: &mut [Value], keys: &[Value], is_reversed: bool) {
    let mut pairs: smallvec::SmallVec<[_; 32]> =
        keys.iter().copied().zip(items.iter().copied()).collect();
    let compare = |a, b| order(a, b).unwrap_or(Ordering::Equal);
    pairs.sort_by(|&(a, _), &(b, _)| if is_reversed { compare(b, a) } else { compare(a, b) });
    items.iter_mut().zip(pairs).for_each(|(item, pair)| *item = pair.1);
}

/// Sorts `list`, which no other code can reach.
fn sort_own(list: List, key: Option<Value>, is_reversed: bool) -> Option<Value> {
    let keys = match key {
        None => List::of(list.items()),
        Some(key) => {
            let keys = List::with_capacity(&[], list.length());
            iterators::each(list.0, |item| Some(keys.push(calls::call(key, &[item])?)))?;
            keys
        }
    };
    in_order(list, keys, is_reversed)
}

/// Sorts `list` by its items' `keys`. No other code can reach either. If two cannot be compared, it
/// stays partly sorted, as in CPython.
pub fn in_order(list: List, keys: List, is_reversed: bool) -> Option<Value> {
    if are_alike(keys.items()) {
        sort_by(list.items(), keys.items(), is_reversed);
        return Some(list.0);
    }
    // CPython compares the same keys in the same order, and gives their places.
    let (unsorted, places) = (List::of(list.items()), List::with_capacity(&[], list.length()));
    (0..list.length()).for_each(|place| places.push(Value::count(place)));
    let key = crate::instructions::attributes::get(keys.0, named!("__getitem__"))?;
    let (arguments, names) =
        ([places.0, key, Value::bool(is_reversed)], [named!("key"), named!("reverse")]);
    let sort = Value::of(class!("builtins", "list").getattr("sort").or_raise()?);
    let result = fetched(calls::in_python(sort, &arguments, &names));
    list.truncate(0);
    iterators::each(places.0, |place| Some(list.push(items::get(unsorted.0, place)?)))?;
    result.map(|_| list.0).or_raise()
}

fn options(named: &[Value]) -> Option<(Option<Value>, bool)> {
    let is_reversed =
        named[1].given().map_or(Some(false), |it| it.as_index().and_then(|_| is_true(it)))?;
    Some((named[0].unless_none(), is_reversed))
}

fn sorted(arguments: &[Value], named: &[Value]) -> Option<Value> {
    let ([items], (key, is_reversed)) = (exactly(arguments)?, options(named)?);
    let items = if key.is_none() { in_any_order(items, is_plain) } else { items };
    sort_own(iterators::collect(is_plainly_iterable(items).then_some(items)?)?, key, is_reversed)
}

fn sort(arguments: &[Value], named: &[Value]) -> Option<Value> {
    let ([list], (key, is_reversed)) = (exactly(arguments)?, options(named)?);
    let own = list.as_list().filter(|it| key.is_some() || are_alike(it.items()))?;
    // A key's function sees an empty list, and must leave it so.
    let taken = List::of(own.items());
    own.truncate(0);
    _ = sort_own(taken, key, is_reversed);
    let error = PyErr::take(py());
    let was_changed = items::length_of(list)? > 0;
    if was_changed {
        calls::method_in_python("clear", &[list])?;
    }
    building::extend(list, taken.0)?;
    let error =
        error.or_else(|| was_changed.then(|| PyValueError::new_err("list modified during sort")));
    error.map_or(Ok(Value::NONE), Err).or_raise()
}

/// The first place in a sorted sequence whose item is not `before` the wanted one.
fn search(arguments: &[Value], is_before: fn(Value, Value) -> Option<bool>) -> Option<Value> {
    let [sorted, wanted] = exactly(arguments)?;
    (sorted.as_items().is_some() || sorted.as_exactly::<pyo3::types::PyList>().is_some())
        .then_some(())?;
    let (mut low, mut high) = (0, items::length_of(sorted)?);
    while low < high {
        let middle = low.midpoint(high);
        match is_before(items::get(sorted, Value::count(middle))?, wanted)? {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    Some(Value::count(low))
}

fn median(arguments: &[Value]) -> Option<Value> {
    let items = exactly::<1>(arguments)?[0].as_items()?;
    (!items.is_empty() && items.iter().all(|it| it.as_real().is_some())).then_some(())?;
    let sorted = heap::with_slots(Kind::Block, items).slots();
    sort_by(sorted, items, false);
    let middle = sorted.len() / 2;
    match sorted.len() % 2 {
        1 => Some(sorted[middle]),
        _ => Some(Value::float((sorted[middle - 1].as_real()? + sorted[middle].as_real()?) / 2.0)),
    }
}
