//! Tuples, lists and ranges.

use super::{Kind, Value, constants, heap};
use crate::python::Object;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyList;

#[derive(Clone, Copy)]
pub struct List(pub Value);

#[derive(Clone, Copy)]
pub struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

impl Value {
    #[inline(always)]
    pub fn tuple(items: &[Value]) -> Value {
        heap::with_slots(Kind::Tuple, items)
    }

    #[inline(always)]
    pub fn as_tuple(self) -> Option<&'static [Value]> {
        self.is(Kind::Tuple).then(|| &*self.slots())
    }

    #[inline(always)]
    pub fn as_list(self) -> Option<List> {
        self.unmoved(Kind::List).map(List)
    }

    /// The items that one of CPython's lists has now. They hold only until Python code runs.
    #[inline(always)]
    pub fn as_objects(self) -> Option<&'static [Object<'static>]> {
        let list = self.as_exactly::<PyList>()?;
        // SAFETY: a list has that many references there, and an `Object` is laid out as one.
        Some(unsafe {
            let items = (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item;
            if list.is_empty() { &[] } else { std::slice::from_raw_parts(items.cast(), list.len()) }
        })
    }

    /// The items of a list or of any tuple. Those of a list hold only until Python code runs.
    #[inline(always)]
    pub fn as_items(self) -> Option<&'static [Value]> {
        match self.kind() {
            Kind::Tuple => Some(self.slots()),
            Kind::NamedTuple => Some(&self.slots()[1..]),
            _ => Some(self.as_list()?.items()),
        }
    }
}

impl List {
    /// Its slots, which compiled code reads too. Once it has moved, the two numbers are 0.
    pub const LENGTH: usize = 0;
    pub const CAPACITY: usize = 1;
    pub const ITEMS: usize = 2;

    #[inline(always)]
    pub fn with_capacity(start: &[Value], capacity: usize) -> List {
        let items = heap::block(Kind::Block, start, capacity);
        let list = heap::with_slots(Kind::List, &[Value::UNSET, Value::UNSET, items]);
        list.set_number(List::LENGTH, start.len());
        list.set_number(List::CAPACITY, capacity);
        List(list)
    }

    pub fn of(items: &[Value]) -> List {
        List::with_capacity(items, if items.is_empty() { 8 } else { items.len() })
    }

    pub fn of_objects(objects: &[Object]) -> List {
        let list = List::with_capacity(&[], objects.len());
        objects.iter().for_each(|it| list.push(constants::item(it)));
        list
    }

    pub fn empty() -> List {
        List::of(&[])
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.0.number(List::LENGTH)
    }

    #[inline(always)]
    pub fn items(self) -> &'static mut [Value] {
        // SAFETY: the block has at least that many slots.
        unsafe { std::slice::from_raw_parts_mut(self.0.slot(List::ITEMS).content(), self.length()) }
    }

    #[inline(always)]
    pub fn push(self, item: Value) {
        let length = self.length();
        if length == self.0.number(List::CAPACITY) {
            self.grow(length + 1);
        }
        self.0.slot(List::ITEMS).set_slot(length, item);
        self.0.set_number(List::LENGTH, length + 1);
    }

    pub fn extend(self, items: &[Value]) {
        if self.length() + items.len() > self.0.number(List::CAPACITY) {
            self.grow(self.length() + items.len());
        }
        items.iter().for_each(|&item| self.push(item));
    }

    pub fn truncate(self, length: usize) {
        (length..self.length()).for_each(|at| self.0.slot(List::ITEMS).set_slot(at, Value::UNSET));
        self.0.set_number(List::LENGTH, length);
    }

    #[inline(never)]
    fn grow(self, needed: usize) {
        let length = self.length();
        let capacity = needed.max(length + if length < 1 << 12 { length + 12 } else { length / 2 });
        self.0.set_slot(List::ITEMS, heap::block(Kind::Block, self.items(), capacity));
        self.0.set_number(List::CAPACITY, capacity);
    }

    /// Its items, which it no longer has, since it has moved.
    pub(super) fn take(self) -> &'static [Value] {
        let items = self.items();
        self.0.set_number(List::LENGTH, 0);
        self.0.set_number(List::CAPACITY, 0);
        self.0.set_slot(List::ITEMS, Value::UNSET);
        items
    }
}

impl Range {
    #[inline(always)]
    pub fn length(self) -> i64 {
        let Range { start, stop, step } = self;
        match step {
            1 => (stop - start).max(0),
            2.. => ((stop - start + step - 1) / step).max(0),
            _ => ((start - stop - step - 1) / -step).max(0),
        }
    }
}
