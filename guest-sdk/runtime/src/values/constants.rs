//! Values that last for the whole task: the constants of code, global variables and fields' names.

use super::heap::{self, HEAP, Heap};
use super::{Dict, DictClass, Kind, Value, py};
use crate::python::Object;
use crate::single::{Map, QuickMap, Single, empty_map, key_of};
use crate::{bytes, layout};
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use std::ffi::c_int;

/// Equal texts up to this length are one value, which is then found by its bits.
pub const NAME_BYTES: usize = 128;
/// The sets of keys that rows between tasks may share, and the keys in one.
const SHAPES: usize = 16;
const FIELDS: usize = 256;
/// A larger tuple or dict is read where it is.
const ITEMS: usize = 1 << 14;
/// A longer tuple is copied once, however many constants hold it.
const FEW_ITEMS: usize = 16;
/// The first parts of a list, a dict or an instance that are made constants, and how many in all.
const PARTS: usize = 128;
const ALL_PARTS: usize = 1 << 12;

static PERMANENT: Single<Heap> = Single::new(Heap::EMPTY);
static USUAL_KEYS: Single<[Option<Value>; FIELDS]> = Single::new([None; FIELDS]);
/// The constants that lists, dicts and instances among the constants held, each at a place that its address gives.
static BY_ADDRESS: Single<[(usize, Option<Value>); 1 << 10]> = Single::new([(0, None); _]);
static TEXTS: Single<Map<&'static [u8], Value>> = empty_map();
/// By the address of each such tuple, which its copy keeps.
static TUPLES: Single<Map<u64, Value>> = empty_map();
/// By the address of each dict among the constants that has not changed: its copy, once it is read.
static MIRRORS: Single<QuickMap<Option<Dict>>> = QuickMap::new();
/// By a global's name: the places that hold its value, and are unset when it changes.
static WATCHED: Single<Map<String, Vec<*mut Value>>> = empty_map();

unsafe extern "C" {
    fn PyDict_AddWatcher(callback: Watcher) -> c_int;
    fn PyDict_Watch(watcher: c_int, dict: *mut PyObject) -> c_int;
}

/// What `make` makes is never freed, and must point to nothing that is.
fn permanently<T>(make: impl FnOnce() -> T) -> T {
    // One constant may need another, as when a dict's keys are hashed.
    static IS_SWAPPED: Single<bool> = Single::new(false);
    if std::mem::replace(IS_SWAPPED.get(), true) {
        return make();
    }
    std::mem::swap(HEAP.get(), PERMANENT.get());
    let made = make();
    std::mem::swap(HEAP.get(), PERMANENT.get());
    *IS_SWAPPED.get() = false;
    made
}

pub fn of(object: &Object) -> Value {
    permanently(|| convert(object, 4))
}

/// One that only stands for `object`.
pub fn identity(object: &Object) -> Value {
    permanently(|| Value::foreign(object.clone()))
}

/// A tuple of two that is filled again and again.
pub fn spare_pair() -> Value {
    permanently(|| Value::tuple(&[Value::NONE; 2]))
}

/// `method` of a constant `receiver`, which in CPython is `object`.
pub fn bound_method(receiver: Value, method: Value, object: &Object) -> Value {
    permanently(|| heap::with_slots(Kind::BoundMethod, &[receiver, method]).with_object(object))
}

/// Equal names have the same bits.
#[inline(never)]
pub fn name(text: &str) -> Value {
    let value = of(&PyString::intern(py(), text));
    let long = value.as_text().filter(|it| it.len() > NAME_BYTES);
    long.map_or(value, |text| *TEXTS.get().entry(text.as_bytes()).or_insert(value))
}

/// As [`name`], made once.
macro_rules! named {
    ($text:literal) => {{
        static MADE: $crate::single::Single<Option<$crate::values::Value>> =
            $crate::single::Single::new(None);
        *MADE.get().get_or_insert_with(|| $crate::values::constants::name($text))
    }};
}
pub(crate) use named;

/// As [`name`], for a `text` of the data. `None` if it is long, or if others have taken its place.
#[inline(always)]
pub fn short_name(text: &str) -> Option<Value> {
    static MADE: Single<[Option<Value>; 1 << 10]> = Single::new([None; _]);
    let place = (text.len() <= 32).then(|| bytes::hash(text.as_bytes()) >> 54)?;
    let known = *MADE.get()[place as usize].get_or_insert_with(|| name(text));
    bytes::same(known.as_text()?.as_bytes(), text.as_bytes()).then_some(known)
}

/// The keys that the last row of this `length` had, as [`row_keys`] gives them.
#[inline(always)]
pub fn usual_keys(length: usize) -> Option<Value> {
    USUAL_KEYS.get().get(length).copied().flatten()
}

/// Makes these `keys` of a dict the usual ones, if they are like those of a row and there is room.
pub fn learn_keys(keys: &[Value]) -> Option<Value> {
    static LEARNT: Single<Vec<Value>> = Single::new(Vec::new());
    let is_name = |key: &Value| key.as_text().is_some_and(|it| it.len() < NAME_BYTES);
    (keys.len() < FIELDS && keys.iter().all(is_name)).then_some(())?;
    let are_these = |block: &&Value| {
        block.slots().len() == keys.len()
            && block.slots().iter().zip(keys).all(|(&a, &b)| super::equal(a, b) == Some(true))
    };
    let block = LEARNT.get().iter().find(are_these).copied().or_else(|| {
        (LEARNT.get().len() < SHAPES).then_some(())?;
        let names: Vec<_> = keys.iter().filter_map(|key| key.as_text()).map(name).collect();
        let are_different = (0..names.len()).all(|at| !names[..at].contains(&names[at]));
        are_different.then(|| row_keys(&names).ok())?.inspect(|&block| LEARNT.get().push(block))
    })?;
    USUAL_KEYS.get()[keys.len()] = Some(block);
    Some(block)
}

/// The block of keys for rows with these `names`, which are all different.
pub fn row_keys(names: &[Value]) -> PyResult<Value> {
    static MADE: Single<Map<Vec<u64>, Value>> = empty_map();
    let key = Vec::from_iter(names.iter().map(|name| name.bits()));
    if let Some(&made) = MADE.get().get(&key) {
        return Ok(made);
    }
    let template = PyDict::new(py());
    names.iter().try_for_each(|name| template.set_item(name.to_object()?, py().None()))?;
    let block = permanently(|| heap::with_slots(Kind::Block, names).with_object(&template));
    Ok(*MADE.get().entry(key).or_insert(block))
}

#[inline(always)]
fn by_address(object: &Object) -> &'static mut (usize, Option<Value>) {
    let all = BY_ADDRESS.get();
    &mut all[object.as_ptr().addr() / 16 % all.len()]
}

/// The value of a part of one of CPython's objects. A table that a script keeps is converted only once.
#[inline(always)]
pub fn item(object: &Object) -> Value {
    match *by_address(object) {
        (address, Some(value)) if address == object.as_ptr().addr() => value,
        _ => Value::of_borrowed(object),
    }
}

/// Makes a constant of `object`, for [`item`] to find.
pub fn expect(object: &Object) {
    permanently(|| remember(object, 4));
}

fn remember(object: &Object, depth: usize) {
    static COUNT: Single<usize> = Single::new(0);
    if *COUNT.get() < ALL_PARTS && by_address(object).0 != object.as_ptr().addr() {
        *COUNT.get() += 1;
        let value = convert(object, depth);
        // It holds the object, so that no other can have that address.
        *by_address(object) = (heap::keep(object.clone()).addr(), Some(value));
    }
}

fn convert(object: &Object, depth: usize) -> Value {
    let tuple = object.cast_exact::<PyTuple>().ok().filter(|it| it.len() <= ITEMS && depth > 0);
    if let Some(tuple) = tuple {
        if let Some(&made) = TUPLES.get().get(&key_of(object.as_ptr())) {
            return made;
        }
        let items: Vec<_> = tuple.iter().map(|item| convert(&item, depth - 1)).collect();
        let made = Value::tuple(&items).with_object(object);
        if items.len() > FEW_ITEMS {
            TUPLES.get().insert(key_of(object.as_ptr()), made);
        }
        return made;
    }
    let mut parts = Vec::new();
    if let Some(dict) = object.cast_exact::<PyDict>().ok().filter(|it| it.len() <= ITEMS) {
        watch(object, 1, forget_mirror);
        let mirror = MIRRORS.get().get(key_of(object.as_ptr())).flatten();
        MIRRORS.get().set(key_of(object.as_ptr()), Some(mirror));
        parts.extend(dict.iter().take(PARTS).flat_map(<[_; 2]>::from));
    } else if let Ok(list) = object.cast_exact::<PyList>() {
        parts.extend(list.iter().take(PARTS));
    } else if let Some((names, fields)) = layout::fields(object) {
        parts.extend(fields.iter().take(names.len()).flatten().cloned());
    } else if let Some((_, receiver)) = crate::library::native_for_bound(object) {
        parts.push(receiver.to_owned());
    }
    parts.iter().filter(|_| depth > 0).for_each(|part| remember(part, depth - 1));
    let value = Value::of_borrowed(object);
    match value.as_text().filter(|text| value.is_in_heap() && text.len() <= NAME_BYTES) {
        Some(text) => *TEXTS.get().entry(text.as_bytes()).or_insert(value),
        None => value,
    }
}

type Watcher = extern "C" fn(c_int, *mut PyObject, *mut PyObject, *mut PyObject) -> c_int;

fn watch(dict: &Object, which: usize, callback: Watcher) {
    static WATCHERS: Single<[Option<c_int>; 2]> = Single::new([None; 2]);
    // SAFETY: it is a dict, and CPython has room for both watchers.
    let status = unsafe {
        let watcher = WATCHERS.get()[which].get_or_insert_with(|| PyDict_AddWatcher(callback));
        PyDict_Watch(*watcher, dict.as_ptr())
    };
    assert_eq!(status, 0, "a dict can be watched");
}

/// Unsets `place` when the dict `variables` next changes what it has for `name`.
pub fn watch_variable(variables: &Object, name: &str, place: *mut Value) {
    watch(variables, 0, forget_variable);
    WATCHED.get().entry(name.into()).or_default().push(place);
}

extern "C" fn forget_variable(
    _: c_int,
    _: *mut PyObject,
    key: *mut PyObject,
    _: *mut PyObject,
) -> c_int {
    // SAFETY: it is a live object, or null if all keys may change.
    let key = unsafe { Borrowed::from_ptr_or_opt(py(), key) };
    let places = match key.as_deref().and_then(crate::python::as_str) {
        Some(name) => WATCHED.get().remove(name).unwrap_or_default(),
        None => WATCHED.get().drain().flat_map(|(_, places)| places).collect(),
    };
    // SAFETY: the places are static.
    places.into_iter().for_each(|place| unsafe { *place = Value::UNSET });
    0
}

extern "C" fn forget_mirror(
    _: c_int,
    dict: *mut PyObject,
    _: *mut PyObject,
    _: *mut PyObject,
) -> c_int {
    MIRRORS.get().set(key_of(dict), None);
    0
}

/// A copy of `dict` to read, if that is a constant which has not changed.
#[inline(always)]
pub fn mirror(dict: Value) -> Option<Dict> {
    let address = dict.is(Kind::Object).then(|| dict.low().into())?;
    MIRRORS.get().get(address)?.or_else(|| make_mirror(dict))
}

#[cold]
fn make_mirror(of: Value) -> Option<Dict> {
    let (address, original) = (of.low().into(), of.as_exactly::<PyDict>()?);
    let mirror = permanently(|| {
        let mirror = Dict::new(DictClass::Plain, original.len());
        for (key, value) in original.iter() {
            mirror.insert(convert(&key, 4), convert(&value, 4))?;
        }
        mirror.complete_index();
        Some(mirror)
    });
    MIRRORS.get().set(address, mirror.map(Some));
    mirror
}
