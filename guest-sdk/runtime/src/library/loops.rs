//! The builtins that go through an iterable.

use super::{Owner, exactly, padded, sorting};
use crate::instructions::compare::{GREATER, LESS, holds, is_true};
use crate::instructions::iterators::{self, Which, fold, is_plainly_iterable};
use crate::instructions::{arithmetic, calls, generators};
use crate::python::class;
use crate::values::{Kind, Raise, Range, Value, heap};
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyInt, PyTuple};

/// A longer text is read backwards where it is, since a loop may stop after a few characters.
const COPIED: usize = 256;

pub fn install() {
    let builtins = Owner::module("builtins");
    builtins.add("iter", |[it]| iterators::of(it));
    builtins.add_any("next", next);
    builtins.add_any("list", |it| Some(iterators::collect(only(it)?)?.0));
    builtins.add_any("tuple", |it| match only(it)? {
        tuple if tuple.is(Kind::Tuple) || tuple.as_exactly::<PyTuple>().is_some() => Some(tuple),
        items => iterators::items_of(items).map(Value::tuple),
    });
    builtins.add("any", |[it]| find(it, true));
    builtins.add("all", |[it]| find(it, false));
    builtins.add_named("sum", ["start"], sum);
    builtins.add_with_options("min", ["key", "default"], |it, named| extreme(it, named, LESS));
    builtins.add_with_options("max", ["key", "default"], |it, named| extreme(it, named, GREATER));
    builtins.add_named("enumerate", ["start"], enumerate);
    builtins.add_any("zip", |it| {
        (!it.is_empty() && it.iter().all(|&it| is_plainly_iterable(it))).then_some(())?;
        let all = heap::block(Kind::Tuple, &[], it.len());
        (0..).zip(it).try_for_each(|(place, &it)| Some(all.set_slot(place, iterators::of(it)?)))?;
        Some(iterators::new(Which::Zip, all, 0, Value::UNSET))
    });
    builtins.add_any("map", |it| through(Which::Map, it));
    builtins.add_any("filter", |it| through(Which::Filter, it));
    builtins.add("reversed", reversed);
    let itertools = Owner::module("itertools");
    itertools.add("pairwise", |[it]| over(Which::Pairwise, it, 0));
    itertools.add("islice", |[items, count]| {
        over(Which::First, items, i32::try_from(count.as_small()?).ok()?.try_into().ok()?)
    });
    itertools.add_any("chain", |it| over(Which::Chain, Value::tuple(it), 0));
    Owner::class("itertools", "chain").add("from_iterable", |[class, each]| {
        class.is_object(class!("itertools", "chain")).then(|| over(Which::Chain, each, 0))?
    });
    Owner::module("statistics").add("mean", |[it]| {
        let numbers = it.as_items().filter(|it| !it.is_empty())?;
        let sum = numbers.iter().try_fold(0i64, |all, it| all.checked_add(it.as_small()?))?;
        let count = numbers.len() as i64;
        let mean =
            || (sum.unsigned_abs() < 1 << 53).then(|| Value::float(sum as f64 / count as f64));
        if sum % count == 0 { Some(Value::int(sum / count)) } else { mean() }
    });
    Owner::module("functools").add_any("reduce", |it| {
        let [function, mut items, mut start] =
            padded(it, 2).filter(|it| is_plainly_iterable(it[1]))?;
        if start == Value::UNSET {
            items.as_items()?.first()?;
            items = iterators::of(items)?;
            start = iterators::next(items)?;
        }
        reduce(items, start, |all, item| calls::call(function, &[all, item]))
    });
}

fn over(which: Which, items: Value, place: usize) -> Option<Value> {
    Some(iterators::new(which, iterators::of(items)?, place, Value::UNSET))
}

/// The one argument, or for none an empty tuple.
fn only(arguments: &[Value]) -> Option<Value> {
    let [items] = padded(arguments, 0)?;
    items
        .given()
        .map_or_else(|| Some(Value::tuple(&[])), |it| is_plainly_iterable(it).then_some(it))
}

fn next(arguments: &[Value]) -> Option<Value> {
    let [iterator, default] = padded(arguments, 1)?;
    (Kind::Generator..=Kind::Iterator).contains(&iterator.state()).then_some(())?;
    // Whoever steps through a generator by hand may send it a value, or throw an exception into it.
    (!generators::is_new_and_listens(iterator)).then_some(())?;
    let item = iterators::next(iterator)?.given().or(default.given());
    item.ok_or_else(|| PyStopIteration::new_err(())).or_raise()
}

/// `any` looks for a true item, and `all` for a false one.
#[inline(always)]
fn find(items: Value, truth: bool) -> Option<Value> {
    let mut is_found = false;
    fold(items, [], |[], item| {
        is_found = is_true(item)? == truth;
        Some(!is_found)
    })?;
    Some(Value::bool(is_found == truth))
}

/// CPython adds in stages: small integers, then floats with what rounding takes, then anything.
fn sum([items, start]: [Value; 2]) -> Option<Value> {
    let start = start.given().unwrap_or(Value::count(0));
    (!start.is_text() && start.state() != Kind::Object).then_some(())?;
    let iterator = iterators::of(sorting::in_any_order(items, |it| it.as_small().is_some()))?;
    let small = |value: Value| value.as_index().and_then(|it| i32::try_from(it).ok());
    let mut all = start;
    if let Some(mut count) = small(start).filter(|_| !start.is(Kind::Bool)) {
        let [other] = fold(iterator, [Value::UNSET], |[other], item| {
            let more = small(item).and_then(|it| count.checked_add(it));
            more.map_or_else(|| *other = item, |more| count = more);
            Some(more.is_some())
        })?;
        all = Value::int(count.into());
        let Some(other) = other.given() else { return Some(all) };
        all = arithmetic::add(all, other)?;
    }
    if let Some(mut total) = all.as_float() {
        let mut lost = 0.0;
        let [other] = fold(iterator, [Value::UNSET], |[other], item| {
            let number = match item.as_real().or_else(|| item.as_whole().map(|it| it as f64)) {
                None if item.as_foreign().is_some_and(|it| it.is_instance_of::<PyInt>()) => {
                    Some(item.object()?.extract().or_raise()?)
                }
                number => number,
            };
            number.map_or_else(
                || *other = item,
                |it| crate::fold::add_floats(&mut total, &mut lost, it, 0.0),
            );
            Some(number.is_some())
        })?;
        all = Value::float(if lost != 0.0 && lost.is_finite() { total + lost } else { total });
        let Some(other) = other.given() else { return Some(all) };
        all = arithmetic::add(all, other)?;
    }
    if all.as_exactly::<PyComplex>().is_some() {
        return calls::object_in_python(class!("builtins", "sum"), &[iterator, all]);
    }
    reduce(iterator, all, arithmetic::add)
}

fn reduce(
    items: Value,
    start: Value,
    join: impl Fn(Value, Value) -> Option<Value>,
) -> Option<Value> {
    let [all] = fold(items, [start], |[all], item| {
        *all = join(*all, item)?;
        Some(true)
    })?;
    Some(all)
}

/// `min` or `max`, whose `named` arguments are `key` and `default`.
fn extreme(arguments: &[Value], named: &[Value], operator: u32) -> Option<Value> {
    let (key, default) = (named[0].unless_none(), named[1]);
    let items = match *arguments {
        [a, b] if key.is_none() && default == Value::UNSET => {
            return Some(if holds(b, a, operator)? { b } else { a });
        }
        [items] if key.is_none() => sorting::in_any_order(items, sorting::is_plain),
        [items] => items,
        [_, _, ..] if default == Value::UNSET => Value::tuple(arguments),
        _ => return None,
    };
    let [best, _] = fold(items, [Value::UNSET; 2], |[best, best_rank], item| {
        let rank = key.map_or(Some(item), |key| calls::call(key, &[item]))?;
        if *best == Value::UNSET || holds(rank, *best_rank, operator)? {
            (*best, *best_rank) = (item, rank);
        }
        Some(true)
    })?;
    best.given().or(default.given()).or_else(|| {
        let function =
            if operator == LESS { class!("builtins", "min") } else { class!("builtins", "max") };
        calls::object_in_python(function, &[Value::tuple(&[])])
    })
}

fn enumerate([items, start]: [Value; 2]) -> Option<Value> {
    let start = start.given().unwrap_or(Value::count(0));
    start.as_small()?;
    Some(iterators::new(Which::Enumerate, iterators::of(items)?, 0, start))
}

fn through(which: Which, arguments: &[Value]) -> Option<Value> {
    let [function, items] = exactly(arguments)?;
    Some(iterators::new(which, iterators::of(items)?, 0, function))
}

fn reversed([items]: [Value; 1]) -> Option<Value> {
    let length = match items.state() {
        Kind::Ascii if items.characters() > COPIED => items.characters(),
        Kind::Ascii => return Some(iterators::of_reversed_ascii(items)),
        Kind::List | Kind::Tuple => items.as_items()?.len(),
        _ => {
            let range: Range = items.plain(Kind::Range)?;
            let (start, step) = (range.start + (range.length() - 1) * range.step, -range.step);
            let stop = range.start + step;
            return iterators::of(heap::plain(Kind::Range, Range { start, stop, step }));
        }
    };
    Some(iterators::new(Which::Reversed, items, length, Value::UNSET))
}
