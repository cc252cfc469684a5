//! Iterators, and loops over them.

use super::compare::is_true;
use super::{calls, generators, unary_in_python};
use crate::library::patterns;
use crate::python::class;
use crate::values::collector::Mark;
use crate::values::records::view;
use crate::values::{
    Dict, Kind, List, Raise, Range, Value, class_of, constants, heap, is_fixed, py,
};
use crate::{groups, layout};
use pyo3::exceptions::PyStopIteration;
use pyo3::ffi;
use pyo3::prelude::*;

/// The slots of every iterator. Compiled code steps through those of lists, ranges and ASCII itself.
pub const SOURCE: usize = 0;
/// For a range, how many are left: its source is the next number, and its other slot the step.
pub const PLACE: usize = 1;
pub const OTHER: usize = 2;
pub const WHICH: usize = 3;
/// The place of one that has ended, or has moved.
pub const ENDED: usize = usize::MAX;

/// As `view::PARTS`.
const PARTS: [Which; 3] = [Which::Keys, Which::Values, Which::Items];

/// What an iterator of the general kind goes through.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub enum Which {
    Tuple,
    /// Of one of CPython's lists.
    Objects,
    /// Its place is in bytes.
    Text,
    /// Of a list, a tuple or ASCII. Its place is how many are left.
    Reversed,
    /// Of a dict. The other slot has an earlier iterator of that dict, or is unset.
    Keys,
    Values,
    Items,
    /// The other slot has the next number.
    Enumerate,
    /// Its source is a tuple of iterators.
    Zip,
    /// The other slot has the function.
    Map,
    Filter,
    /// The other slot has the item before, or is unset.
    Pairwise,
    /// As `islice` with a stop. Its place is how many are left.
    First,
    /// Its source gives iterables. The other slot has the iterator of the latest, or is unset.
    Chain,
    /// A reducer's values.
    Group,
    /// The other slot has the pattern, and its place is in bytes.
    Matches,
}

#[inline(always)]
pub fn new(which: Which, source: Value, place: usize, other: Value) -> Value {
    let iterator = heap::with_slots(Kind::Iterator, &[source, Value::UNSET, other, Value::UNSET]);
    iterator.set_number(PLACE, place);
    iterator.set_number(WHICH, which as usize);
    iterator
}

#[inline(always)]
pub fn which(iterator: Value) -> Option<Which> {
    // SAFETY: `new` stored one.
    iterator.unmoved(Kind::Iterator).map(|it| unsafe { std::mem::transmute(it.number(WHICH)) })
}

#[inline(always)]
fn simple(kind: Kind, source: Value, place: usize, other: Value) -> Value {
    let iterator = heap::with_slots(kind, &[source, Value::UNSET, other]);
    iterator.set_number(PLACE, place);
    iterator
}

/// For a dict. CPython's iterators have rules of their own for a dict that gains or loses keys under
/// them, so the dict knows those of its iterators that have not ended. It then moves, and they with it.
fn of_dict(which: Which, dict: Dict) -> Option<Value> {
    /// Loops that were left early never end.
    const MOST: usize = 4;
    let earlier = unfinished(dict).next().unwrap_or(Value::UNSET);
    (unfinished(dict).count() < MOST).then_some(())?;
    let iterator = new(which, dict.0, 0, earlier);
    dict.0.set_slot(Dict::ITERATOR, iterator);
    Some(iterator)
}

/// The iterators of `dict` that have neither ended nor moved.
pub fn unfinished(dict: Dict) -> impl Iterator<Item = Value> {
    let all =
        std::iter::successors(dict.0.slot(Dict::ITERATOR).given(), |it| it.slot(OTHER).given());
    all.filter(|it| it.number(PLACE) != ENDED)
}

/// Python's `iter`.
pub extern "C" fn of(value: Value) -> Option<Value> {
    Some(match value.state() {
        Kind::Object if value.as_objects().is_some() => new(Which::Objects, value, 0, Value::UNSET),
        Kind::List => simple(Kind::ListIterator, value, 0, Value::UNSET),
        Kind::Ascii => simple(Kind::AsciiIterator, value, 0, Value::UNSET),
        Kind::Tuple | Kind::NamedTuple => new(Which::Tuple, value, 0, Value::UNSET),
        Kind::Char | Kind::Wide => new(Which::Text, value, 0, Value::UNSET),
        Kind::Dict if let Some(iterator) = of_dict(Which::Keys, Dict(value)) => iterator,
        Kind::View
            if let Some(dict) = value.slot(view::DICT).as_dict()
                && let Some(iterator) = of_dict(PARTS[value.number(view::PART)], dict) =>
        {
            iterator
        }
        Kind::Range if value.plain(Kind::Range).is_some_and(|it: Range| it.length() < 1 << 31) => {
            let range: Range = value.plain(Kind::Range)?;
            let (start, step) = (Value::int(range.start), Value::int(range.step));
            simple(Kind::RangeIterator, start, range.length() as usize, step)
        }
        Kind::Generator | Kind::Iterator => value,
        Kind::ListIterator | Kind::RangeIterator | Kind::AsciiIterator => value,
        _ => return unary_in_python(ffi::PyObject_GetIter, value),
    })
}

/// It goes through a reversed copy, and its other slot has `text` itself.
pub fn of_reversed_ascii(text: Value) -> Value {
    let reversed = crate::values::text::reversed_ascii(text.as_text().unwrap_or_default());
    simple(Kind::AsciiIterator, reversed, 0, text)
}

/// Whether [`of`] plainly succeeds, with no effects.
pub fn is_plainly_iterable(value: Value) -> bool {
    use Kind::*;
    match value.state() {
        Char | Ascii | Wide | Tuple | NamedTuple | Range | List | Dict | Set | View => true,
        Generator | ListIterator | RangeIterator | AsciiIterator | Iterator => true,
        _ => value
            .as_foreign()
            .map(|it| class_of(&it))
            .is_some_and(|it| it.tp_iter.is_some() && is_fixed(it)),
    }
}

/// The next item, or unset at the end.
#[inline(never)]
pub extern "C" fn next(iterator: Value) -> Option<Value> {
    match iterator.state() {
        Kind::Generator => generators::resume(iterator, Mark::now()),
        Kind::Iterator => match which(iterator)? {
            Which::Tuple => Some(advance(iterator, item_of_tuple(iterator))),
            part @ (Which::Keys | Which::Values | Which::Items) => Some(of_table(iterator, part)),
            Which::Enumerate | Which::Zip => of_pairs(iterator),
            Which::Map | Which::Filter => through(iterator),
            _ => general(iterator),
        },
        _ => general(iterator),
    }
}

#[inline(always)]
fn item_of_tuple(iterator: Value) -> Option<Value> {
    iterator.slot(SOURCE).as_items()?.get(iterator.number(PLACE)).copied()
}

#[inline(always)]
fn of_table(iterator: Value, part: Which) -> Value {
    let (dict, place) = (Dict(iterator.slot(SOURCE)), iterator.number(PLACE));
    let item = dict.keys().get(place).map(|&key| match part {
        Which::Keys => key,
        Which::Values => dict.values()[place],
        _ => Value::tuple(&[key, dict.values()[place]]),
    });
    advance(iterator, item)
}

#[inline(never)]
fn of_pairs(iterator: Value) -> Option<Value> {
    let (source, other) = (|| iterator.slot(SOURCE), || iterator.slot(OTHER));
    let pair = |a, b| Some(if b == Value::UNSET { b } else { Value::tuple(&[a, b]) });
    match which(iterator) {
        Some(Which::Enumerate) if let Some(number) = other().as_small() => {
            let item = step_within(source())?;
            iterator.set_slot(OTHER, Value::int(number + i64::from(item != Value::UNSET)));
            pair(Value::int(number), item)
        }
        Some(Which::Zip) if let &mut [a, b] = source().slots() => {
            let Some(first) = step_within(a)?.given() else {
                return Some(Value::UNSET);
            };
            pair(first, step_within(b)?)
        }
        _ => general(iterator),
    }
}

/// As [`next`], for an iterator within another.
#[inline(always)]
fn step_within(iterator: Value) -> Option<Value> {
    of_list(iterator).or_else(|| of_ascii(iterator)).or_else(|| next(iterator))
}

#[inline(always)]
fn of_ascii(iterator: Value) -> Option<Value> {
    let bytes = iterator.unmoved(Kind::AsciiIterator)?.slot(SOURCE).as_ascii()?;
    Some(advance(iterator, bytes.get(iterator.number(PLACE)).map(|&it| Value::char(it.into()))))
}

/// As [`next`], with no call for the commonest iterators.
#[inline(always)]
fn step(iterator: Value, mark: Mark) -> Option<Value> {
    match iterator.unmoved(Kind::Generator) {
        Some(generator) => generators::resume(generator, mark),
        None => of_list(iterator).or_else(|| next(iterator)),
    }
}

#[inline(always)]
fn of_list(iterator: Value) -> Option<Value> {
    let items = iterator.unmoved(Kind::ListIterator)?.slot(SOURCE).as_list()?.items();
    Some(advance(iterator, items.get(iterator.number(PLACE)).copied()))
}

/// For an iterator that only reads a sequence here. `None`, and no exception, for any other.
#[inline(always)]
fn of_sequence(iterator: Value) -> Option<Value> {
    (Kind::ListIterator..=Kind::Iterator).contains(&iterator.state()).then_some(())?;
    let (source, place) = (iterator.slot(SOURCE), iterator.number(PLACE));
    let item = match (iterator.kind(), which(iterator)) {
        (Kind::ListIterator, _) => return of_list(iterator),
        (Kind::AsciiIterator, _) => return of_ascii(iterator),
        (_, Some(Which::Objects)) => source.as_objects()?.get(place).map(constants::item),
        (_, Some(Which::Text)) => {
            let first = source.as_text()?[place..].chars().next();
            iterator.set_number(PLACE, place + first.map_or(0, char::len_utf8));
            return Some(first.map_or(Value::UNSET, Value::char));
        }
        (_, Some(Which::Reversed)) => {
            let Some(left) = place.checked_sub(1) else { return Some(Value::UNSET) };
            let item = match source.as_ascii() {
                Some(bytes) => Some(Value::char(bytes[left].into())),
                None => source.as_items()?.get(left).copied(),
            };
            iterator.set_number(PLACE, item.map_or(0, |_| left));
            return item.or(Some(Value::UNSET));
        }
        (Kind::RangeIterator, _) => {
            let Some(left) = place.checked_sub(1) else { return Some(Value::UNSET) };
            let step = iterator.slot(OTHER).as_small()?;
            iterator.set_slot(SOURCE, Value::int(source.as_small()? + step));
            iterator.set_number(PLACE, left);
            return Some(source);
        }
        _ => return None,
    };
    Some(advance(iterator, item))
}

#[inline(always)]
fn advance(iterator: Value, item: Option<Value>) -> Value {
    iterator.set_number(PLACE, item.map_or(ENDED, |_| iterator.number(PLACE) + 1));
    item.unwrap_or(Value::UNSET)
}

/// The next item of the iterator within another, which ends with it.
macro_rules! inner {
    ($next:expr) => {
        match $next? {
            Value::UNSET => return Some(Value::UNSET),
            item => item,
        }
    };
}

/// For `map` and `filter`.
#[inline(never)]
fn through(iterator: Value) -> Option<Value> {
    let (source, function) = (iterator.slot(SOURCE), iterator.slot(OTHER));
    if which(iterator) == Some(Which::Map) {
        return ended_by_exception(calls::call_quickly(function, &[inner!(step_within(source))]));
    }
    let mut mark = Mark::now();
    loop {
        let item = inner!(step_within(source));
        let test = if function == Value::NONE {
            Some(item)
        } else {
            calls::call_quickly(function, &[item])
        };
        match test.and_then(is_true) {
            Some(true) => return Some(item),
            Some(false) => mark.collect_if_due(&mut []),
            None => return ended_by_exception(None),
        }
    }
}

#[inline(never)]
fn general(iterator: Value) -> Option<Value> {
    if let Some(item) = of_sequence(iterator) {
        return Some(item);
    }
    let Some(which) = which(iterator) else { return in_python(iterator) };
    let (source, place, other) =
        (iterator.slot(SOURCE), iterator.number(PLACE), iterator.slot(OTHER));
    match which {
        Which::Pairwise | Which::First | Which::Chain if place == ENDED => Some(Value::UNSET),
        Which::First => {
            iterator.set_number(PLACE, ENDED);
            let item = inner!(if place == 0 { Some(Value::UNSET) } else { step_within(source) });
            iterator.set_number(PLACE, place - 1);
            Some(item)
        }
        Which::Chain => of_chain(iterator),
        Which::Pairwise => {
            iterator.set_number(PLACE, ENDED);
            let before = inner!(other.given().or_else(|| next(source)));
            let item = inner!(next(source));
            iterator.set_number(PLACE, 0);
            iterator.set_slot(OTHER, item);
            Some(Value::tuple(&[before, item]))
        }
        Which::Zip => {
            let items = heap::block(Kind::Tuple, &[], source.slots().len());
            for (place, &each) in source.slots().iter().enumerate() {
                items.set_slot(place, inner!(next(each)));
            }
            Some(items)
        }
        Which::Group => groups::next_value(other),
        Which::Matches => patterns::next_match(iterator),
        // Their list has moved, or their count is large.
        _ => in_python(iterator),
    }
}

/// As in CPython, an exception ends it, unless that comes from within one of its iterables.
fn of_chain(iterator: Value) -> Option<Value> {
    let mut mark = Mark::now();
    loop {
        if let Some(latest) = iterator.slot(OTHER).given()
            && let Some(item) = step_within(latest)?.given()
        {
            return Some(item);
        }
        iterator.set_number(PLACE, ENDED);
        iterator.set_slot(OTHER, of(inner!(next(iterator.slot(SOURCE))))?);
        iterator.set_number(PLACE, 0);
        mark.collect_if_due(&mut []);
    }
}

/// To whoever asks for an item, `StopIteration` is the end.
#[inline(always)]
fn ended_by_exception(result: Option<Value>) -> Option<Value> {
    result.or_else(|| match PyErr::take(py()) {
        Some(error) if !error.is_instance_of::<PyStopIteration>(py()) => Err(error).or_raise(),
        _ => Some(Value::UNSET),
    })
}

#[inline(never)]
fn in_python(iterator: Value) -> Option<Value> {
    let object = iterator.object()?;
    if let Some(pair) = layout::next_of_dict(&object) {
        return Some(Value::tuple(&pair.map(|it| constants::item(&it))));
    }
    let Some(next) = class_of(&object).tp_iternext else {
        // It is no iterator, and this says so.
        return calls::object_in_python(class!("builtins", "next"), &[iterator]);
    };
    // SAFETY: it is the class's own function, which gives a new reference or null.
    ended_by_exception(unsafe { Value::of_result(next(object.as_ptr())) })
}

/// Calls `take` on each item of `iterable`, until it gives false. Of the values that are made
/// meanwhile, only the `roots` that it is given last from one call to the next.
#[inline(always)]
pub fn fold<const ROOTS: usize>(
    iterable: Value,
    mut roots: [Value; ROOTS],
    mut take: impl FnMut(&mut [Value; ROOTS], Value) -> Option<bool>,
) -> Option<[Value; ROOTS]> {
    let iterator = of(iterable)?;
    let mut mark = Mark::now();
    while let Some(item) = step(iterator, if ROOTS == 0 { mark } else { Mark::now() })?.given() {
        if !take(&mut roots, item)? {
            break;
        }
        mark.collect_if_due(&mut roots);
    }
    Some(roots)
}

#[inline(always)]
pub fn each(iterable: Value, mut take: impl FnMut(Value) -> Option<()>) -> Option<()> {
    fold(iterable, [], |[], item| take(item).map(|()| true)).map(drop)
}

/// A new list of its items.
pub fn collect(iterable: Value) -> Option<List> {
    if let Some(items) = iterable.as_items() {
        return Some(List::of(items));
    }
    let list = List::empty();
    if which(iterable) == Some(Which::Group) {
        // All that is made is kept, so a collection would only take memory.
        while let Some(item) = next(iterable)?.given() {
            list.push(item);
        }
    } else {
        each(iterable, |item| Some(list.push(item)))?;
    }
    Some(list)
}

/// Its items, to read before any Python code runs.
#[inline(always)]
pub fn items_of(iterable: Value) -> Option<&'static [Value]> {
    iterable.as_items().or_else(|| Some(collect(iterable)?.items()))
}
