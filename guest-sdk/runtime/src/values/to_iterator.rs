//! From the iterators of compiled code to CPython's.

use super::records::view;
use super::{Kind, Raise, Value};
use crate::instructions::calls;
use crate::instructions::iterators::{ENDED, OTHER, PLACE, SOURCE, Which, which};
use crate::library::patterns;
use crate::python::{Object, class};
use crate::{groups, layout};
use pyo3::prelude::*;

/// CPython's iterator at the same place. Compiled code no longer steps through this one.
pub fn object(iterator: Value) -> Option<Object<'static>> {
    let (source, place, other) =
        (iterator.slot(SOURCE), iterator.number(PLACE), iterator.slot(OTHER));
    let call = |class, arguments: &[Value]| calls::object_in_python(class, arguments)?.object();
    let at = |iterator: Object<'static>, place: isize| match source.as_objects() {
        // `__setstate__` would bring the place within a list that has shrunk.
        Some(_) => {
            // SAFETY: an iterator of a list, forwards or backwards, has its place there.
            unsafe { layout::set_word(&iterator, 0, place as usize) };
            Some(iterator)
        }
        None => iterator.call_method1("__setstate__", (place,)).or_raise().map(|_| iterator),
    };
    let from = |sequence: Value, place: usize| {
        let start = sequence.object()?.try_iter().or_raise()?.into_any();
        match place {
            ENDED => at(start, isize::MAX).inspect(|it| drop(it.call_method0("__next__"))),
            _ => at(start, place as isize),
        }
    };
    // What is left of its source, after the item that it holds.
    let chain = class!("itertools", "chain");
    let rest = || {
        let held = Value::tuple(other.given().as_slice());
        call(chain, &[held, source][..if place == ENDED { 0 } else { 2 }])
    };
    let object = match (iterator.kind(), which(iterator)) {
        (Kind::RangeIterator, _) => {
            let (start, step) = (source.as_int()?, other.as_int()?);
            let stop = Value::int(start + step * place as i64);
            iterator.set_number(PLACE, 0);
            let range = call(class!("builtins", "range"), &[source, stop, other])?;
            return Some(range.try_iter().or_raise()?.into_any());
        }
        (Kind::AsciiIterator, _) if other != Value::UNSET => {
            let left = other.characters().saturating_sub(place);
            at(call(class!("builtins", "reversed"), &[other])?, left as isize - 1)
        }
        (_, None | Some(Which::Tuple | Which::Objects)) => from(source, place),
        (_, Some(Which::Text)) => from(source, source.as_text()?[..place].chars().count()),
        (_, Some(Which::Reversed)) => {
            at(call(class!("builtins", "reversed"), &[source])?, place as isize - 1)
        }
        (_, Some(part @ (Which::Keys | Which::Values | Which::Items))) => {
            // Its dict must not move it a second time.
            iterator.set_number(PLACE, ENDED);
            let dict = source.object()?;
            let part = view::PARTS[part as usize - Which::Keys as usize];
            let mut all = dict.call_method0(part).and_then(|it| it.try_iter()).or_raise()?;
            all.by_ref().take(place).for_each(drop);
            Some(all.into_any())
        }
        (_, Some(Which::Enumerate)) => call(class!("builtins", "enumerate"), &[source, other]),
        (_, Some(Which::Zip)) => call(class!("builtins", "zip"), source.slots()),
        (_, Some(Which::Map)) => call(class!("builtins", "map"), &[other, source]),
        (_, Some(Which::Filter)) => call(class!("builtins", "filter"), &[other, source]),
        (_, Some(Which::Pairwise)) => class!("itertools", "pairwise").call1((rest()?,)).or_raise(),
        (_, Some(Which::First)) => {
            let left = Value::count(if place == ENDED { 0 } else { place });
            call(class!("itertools", "islice"), &[source, left])
        }
        (_, Some(Which::Chain)) => chain.call_method1("from_iterable", (rest()?,)).or_raise(),
        (_, Some(Which::Group)) => groups::values_object(other),
        (_, Some(Which::Matches)) => patterns::matches_object(iterator),
    };
    iterator.set_number(PLACE, ENDED);
    object
}
