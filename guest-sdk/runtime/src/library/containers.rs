//! Lists, tuples, dicts, `Counter` and `defaultdict`.

use super::{Owner, exactly, int_or, padded, sorting};
use crate::instructions::iterators::{self, is_plainly_iterable};
use crate::instructions::{arithmetic, building, calls, items};
use crate::python::class;
use crate::values::records::view;
use crate::values::{Dict, DictClass, Kind, List, Raise, Value, class_of, constants, equal, heap};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

pub fn install() {
    install_lists();
    install_dicts();
    let collections = Owner::module("collections");
    collections.add("defaultdict", |[factory]| {
        let can_call = factory.as_foreign().is_some_and(|it| class_of(&it).tp_call.is_some());
        (can_call || factory.is(Kind::Closure)).then(|| Dict::new(DictClass::Default(factory), 0).0)
    });
    collections.add_any("Counter", |it| {
        let ([items], counter) = (padded(it, 0)?, Dict::new(DictClass::Counter, 0).0);
        items.given().map_or(Some(counter), |items| count(counter, items))
    });
    let counter = Owner::class("collections", "Counter");
    counter.add("update", |[counter, items]| {
        count(of_class(counter, DictClass::Counter)?.0, items).map(|_| Value::NONE)
    });
    counter.add_any("most_common", most_common);
    counter.add("total", |[it]| {
        let counts = of_class(it, DictClass::Counter)?.values();
        counts.iter().try_fold(0i64, |all, it| all.checked_add(it.as_small()?)).map(Value::int)
    });
}

fn install_lists() {
    let list = Owner::class("builtins", "list");
    list.add("append", |[list, item]| {
        (list.is(Kind::List) || list.as_exactly::<PyList>().is_some()).then_some(())?;
        building::append(list, item)
    });
    list.add("extend", |[list, items]| {
        (list.as_list().is_some() && is_plainly_iterable(items)).then_some(())?;
        building::extend(list, items)
    });
    list.add_any("pop", |it| {
        let [list, index] = padded(it, 1)?;
        let list = list.as_list()?;
        let place = items::place_in(list.length(), index.given().unwrap_or(Value::int(-1)))?;
        Some(take_out(list, place))
    });
    list.add_any("remove", |it| {
        let place = first_place(it)?;
        take_out(it[0].as_list()?, place);
        Some(Value::NONE)
    });
    list.add("insert", |[list, index, item]| {
        let list =
            list.as_list().filter(|_| index.as_index().is_some_and(|it| it.abs() < 1 << 31))?;
        let (place, _) = items::bounds(list.length(), index, Value::NONE)?;
        list.push(item);
        list.items()[place..].rotate_right(1);
        Some(Value::NONE)
    });
    list.add("reverse", |[it]| it.as_list().map(|it| it.items().reverse()).map(|()| Value::NONE));
    list.add("clear", |[it]| it.as_list().map(|it| it.truncate(0)).map(|()| Value::NONE));
    list.add("copy", |[it]| Some(List::of(it.as_list()?.items()).0));
    list.add_any("index", |it| first_place(it).filter(|_| it[0].is(Kind::List)).map(Value::count));
    list.add_any("count", |it| occurrences(it).filter(|_| it[0].is(Kind::List)));
    let tuple = Owner::class("builtins", "tuple");
    tuple
        .add_any("index", |it| first_place(it).filter(|_| it[0].is(Kind::Tuple)).map(Value::count));
    tuple.add_any("count", |it| occurrences(it).filter(|_| it[0].is(Kind::Tuple)));
}

fn take_out(list: List, place: usize) -> Value {
    let item = list.items()[place];
    if place + 1 < list.length() {
        list.items().copy_within(place + 1.., place);
    }
    list.truncate(list.length() - 1);
    item
}

fn first_place(arguments: &[Value]) -> Option<usize> {
    let [items, wanted] = exactly(arguments)?;
    for (place, &item) in items.as_items()?.iter().enumerate() {
        if equal(item, wanted)? {
            return Some(place);
        }
    }
    None
}

fn occurrences(arguments: &[Value]) -> Option<Value> {
    let [items, wanted] = exactly(arguments)?;
    let count = |count, &item| Some(count + usize::from(equal(item, wanted)?));
    items.as_items()?.iter().try_fold(0, count).map(Value::count)
}

fn install_dicts() {
    Owner::module("builtins").add_any("dict", new_dict).with_any_names(|it, names, values| {
        if !it.is_empty() {
            return set_all(new_dict(it)?, names, values);
        }
        let dict = Dict::new(DictClass::Plain, names.len());
        names.iter().zip(values).for_each(|(&name, &value)| dict.push(name, value));
        Some(dict.0)
    });
    let dict = Owner::class("builtins", "dict");
    dict.add_any("get", |it| {
        let [dict, key, default] = padded(it, 2)?;
        let found = match dict.as_dict().or_else(|| constants::mirror(dict)) {
            Some(dict) => dict.get(key)?.given(),
            None => {
                let (dict, key) = (dict.as_exactly::<PyDict>()?, key.object()?);
                dict.get_item(key).or_raise()?.map(Value::of)
            }
        };
        Some(found.or(default.given()).unwrap_or(Value::NONE))
    });
    dict.add_any("setdefault", |it| {
        let [dict, key, default] = padded(it, 2)?;
        let entry = dict.as_dict()?.entry(key)?;
        *entry = entry.given().or(default.given()).unwrap_or(Value::NONE);
        Some(*entry)
    });
    dict.add_any("pop", |it| {
        let [dict, key, default] = padded(it, 2)?;
        dict.as_dict()?.remove(key)?.given().or(default.given())
    });
    dict.add_any("keys", |it| new_view(it, 0));
    dict.add_any("values", |it| new_view(it, 1));
    dict.add_any("items", |it| new_view(it, 2));
    dict.add("copy", |[it]| Some(of_class(it, DictClass::Plain)?.copy(0).0));
    dict.add_any("update", update).with_any_names(|it, names, values| {
        update(it).and_then(|_| set_all(it[0], names, values)).map(|_| Value::NONE)
    });
    dict.add("__or__", |[dict, more]| {
        let [dict, more] = [of_class(dict, DictClass::Plain)?, of_class(more, DictClass::Plain)?];
        arithmetic::binary(dict.0, more.0, arithmetic::Operator::Or as u32)
    });
    dict.add_any("fromkeys", |it| {
        let [class, keys, value] = padded(it, 2)?;
        (class.is_object(class!("builtins", "dict")) && is_plainly_iterable(keys)).then_some(())?;
        let (dict, value) =
            (Dict::new(DictClass::Plain, 0).0, value.given().unwrap_or(Value::NONE));
        iterators::each(keys, |key| items::set(dict, key, value).map(drop)).map(|()| dict)
    });
}

fn update(arguments: &[Value]) -> Option<Value> {
    let [dict, more] = padded(arguments, 1)?;
    let dict = of_class(dict, DictClass::Plain)?.0;
    more.given().map_or(Some(Value::NONE), |more| building::update_dict(dict, more.as_dict()?.0))
}

fn set_all(dict: Value, keys: &[Value], values: &[Value]) -> Option<Value> {
    let mut entries = keys.iter().zip(values);
    entries.try_for_each(|(&key, &value)| items::set(dict, key, value).map(drop)).map(|()| dict)
}

fn of_class(dict: Value, class: DictClass) -> Option<Dict> {
    dict.as_dict().filter(|it| it.class() == class)
}

fn new_view(arguments: &[Value], part: usize) -> Option<Value> {
    let dict = exactly::<1>(arguments)?[0].as_dict()?.0;
    let view = heap::with_slots(Kind::View, &[dict, Value::UNSET]);
    view.set_number(view::PART, part);
    Some(view)
}

fn new_dict(arguments: &[Value]) -> Option<Value> {
    let [source] = padded(arguments, 0)?;
    if let Some(source) = source.as_dict() {
        return Some(source.copy(0).0);
    }
    let dict = Dict::new(DictClass::Plain, 0).0;
    let Some(source) = source.given() else { return Some(dict) };
    let pairs =
        (source.state() != Kind::Object && is_plainly_iterable(source)).then_some(source)?;
    let (pairs, mut taken) = (iterators::of(pairs)?, 0);
    let start = [Value::NONE, Value::NONE, Value::UNSET];
    let [key, value, odd] = iterators::fold(pairs, start, |[key, value, odd], pair| {
        let Some(&[first, second]) = pair.as_items() else {
            *odd = pair;
            return Some(false);
        };
        (*key, *value, taken) = (first, second, taken + 1);
        items::set(dict, first, second).map(|_| true)
    })?;
    let Some(odd) = odd.given() else { return Some(dict) };
    // CPython's error names a pair by its number, so the latest stands in for each that was taken.
    let earlier = [Value::tuple(&[key, value]), Value::count(taken)];
    let earlier = calls::object_in_python(class!("itertools", "repeat"), &earlier)?;
    let all = [earlier, Value::tuple(&[odd]), pairs];
    let all = calls::object_in_python(class!("itertools", "chain"), &all)?;
    calls::method_in_python("update", &[dict, all]).map(|_| dict)
}

/// Counts `items` in `counter`, unless they are a mapping.
fn count(counter: Value, items: Value) -> Option<Value> {
    let is_own = is_plainly_iterable(items) && !matches!(items.state(), Kind::Dict | Kind::Object);
    (is_own || items.as_exactly::<PyList>().is_some()).then_some(())?;
    iterators::each(items, |item| {
        let entry = counter.as_dict().and_then(|it| it.entry(item));
        match entry.and_then(|it| Some((int_or(*it, 0)?, it))) {
            Some((count, entry)) => *entry = Value::int(count + 1),
            None => _ = calls::method_in_python("update", &[counter, Value::tuple(&[item])])?,
        }
        Some(())
    })?;
    Some(counter)
}

fn most_common(arguments: &[Value]) -> Option<Value> {
    let [counter, count] = padded(arguments, 1)?;
    let counter =
        of_class(counter, DictClass::Counter).filter(|it| sorting::are_alike(it.values()))?;
    let count = count.unless_none().map_or(Some(i64::MAX), Value::as_small)?;
    let places = List::with_capacity(&[], counter.length());
    (0..counter.length()).for_each(|place| places.push(Value::count(place)));
    sorting::sort_by(places.items(), counter.values(), true);
    places.truncate(count.clamp(0, counter.length() as i64) as usize);
    for item in places.items() {
        let place = item.as_small()? as usize;
        *item = Value::tuple(&[counter.keys()[place], counter.values()[place]]);
    }
    Some(places.0)
}
