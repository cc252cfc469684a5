//! Tuples, lists, rows and loops, in line for the commonest cases.

use super::assembler::*;
use super::function::{Compiler, Hint, heap_field};
use super::opcodes::UNPACK_SEQUENCE;
use crate::instructions::iterators::{self, OTHER, PLACE, SOURCE, Which};
use crate::instructions::{building, items};
use crate::values::heap::{HEADER, Header, Heap};
use crate::values::{Dict, INT_BIAS, Kind, List, Value, constants};
use pyo3::prelude::*;
use pyo3::types::PySlice;
use std::mem::offset_of;

/// After the header of a text: where its bytes are, and how many.
pub const BYTES: usize = HEADER;
pub const BYTE_COUNT: usize = HEADER + 4;

impl Assembler<'_> {
    /// Takes the address of a block, and leaves one from which [`slot`] 0 is its item `Q`.
    fn item_address(&mut self) {
        self.op().local_get(Q).i32_const(3).i32_shl().i32_add();
    }

    /// Takes the address of a block, and leaves its item `Q`.
    fn item(&mut self) {
        self.item_address();
        self.op().i64_load(slot(0));
    }

    /// Takes the address of some ASCII, and leaves its character `Q`.
    fn character(&mut self) {
        self.op().local_get(Q).i32_add().i32_load8_u(at(0));
        self.make(Kind::Char);
    }

    /// Takes a length. Gives up unless `index` is within that, and then `Q` has its place.
    fn require_place(&mut self, index: Local, may_be_negative: bool) {
        self.op().i64_extend_i32_u().local_set(U);
        self.int(index);
        if may_be_negative {
            self.op().local_tee(T).local_get(T).i64_const(63).i64_shr_s().local_get(U).i64_and();
            self.op().i64_add();
        }
        self.op().local_tee(T).local_get(U).i64_ge_u();
        self.give_up_if();
        self.op().local_get(T).i32_wrap_i64().local_set(Q);
    }

    /// Leaves the address of the items of `list`, or gives up. `Q` has the place of `index`.
    fn list_items(&mut self, list: Local, index: Local, may_be_negative: bool) {
        self.require_at(list, Kind::List);
        self.op().local_get(P).i32_load(slot(List::LENGTH));
        self.require_place(index, may_be_negative);
        self.op().local_get(P).i32_load(slot(List::ITEMS));
    }

    /// Takes the address of a block, sets its item `Q`, and gives `None`.
    fn set_item(&mut self, item: Local) {
        self.item_address();
        self.op().local_get(item).i64_store(slot(0));
        self.value(Value::NONE);
    }

    /// Gives `None`, or gives up if `list` has no room.
    pub fn append(&mut self, list: Local, item: Local) {
        self.require_at(list, Kind::List);
        self.op().local_get(P).i32_load(slot(List::LENGTH)).local_tee(Q);
        self.op().local_get(P).i32_load(slot(List::CAPACITY)).i32_ge_u();
        self.give_up_if();
        self.op().local_get(P).local_get(Q).i32_const(1).i32_add().i32_store(slot(List::LENGTH));
        self.op().local_get(P).i32_load(slot(List::ITEMS));
        self.set_item(item);
    }

    /// Looks where the field `name` was last found, which `last_place` has.
    fn field(&mut self, row: Local, name: Local, last_place: u32) {
        self.require_at(row, Kind::Dict);
        self.op().i32_const(0).i32_load(at(last_place as usize)).local_tee(Q);
        self.op().local_get(P).i32_load(slot(Dict::LENGTH)).i32_ge_u();
        self.give_up_if();
        self.op().local_get(P).i32_load(slot(Dict::KEYS));
        self.item();
        self.op().local_get(name).i64_ne();
        self.give_up_if();
        self.op().local_get(P).i32_load(slot(Dict::VALUES));
        self.item();
    }

    /// The attempts for an iterator of a list or of ASCII.
    fn next_of_sequence(&mut self, iterator: Local) {
        self.attempt(|out| {
            out.advance(iterator, Kind::ListIterator, [List::LENGTH, List::ITEMS].map(slot));
            out.item();
        });
        self.attempt(|out| {
            out.advance(iterator, Kind::AsciiIterator, [BYTE_COUNT, BYTES].map(at));
            out.character();
        });
    }

    /// For an `enumerate` of one of those. The pair is always the same tuple, so take it apart at once.
    fn enumerate(&mut self, iterator: Local) {
        self.require_at(iterator, Kind::Iterator);
        self.op().local_get(P).i32_load(slot(iterators::WHICH)).i32_const(Which::Enumerate as i32);
        self.op().i32_ne();
        self.op().local_get(P).i32_load(at(offset_of!(Header, object))).i32_or();
        self.give_up_if();
        self.op().local_get(P).i64_load(slot(OTHER)).local_tee(T).i64_const(1).i64_add();
        self.op().local_set(U);
        self.require_ints(&[T, U]);
        self.op().local_get(P).i64_load(slot(SOURCE)).local_set(U);
        let pair = constants::spare_pair();
        self.choose(|out| {
            out.next_of_sequence(U);
            out.branch(Label::Otherwise);
        });
        self.op().local_set(U);
        self.value(pair);
        self.op().i32_wrap_i64().local_tee(P).local_get(T).i64_store(slot(0));
        self.op().local_get(P).local_get(U).i64_store(slot(1));
        self.op().local_get(iterator).i32_wrap_i64().local_get(T).i64_const(1).i64_add();
        self.op().i64_store(slot(OTHER));
        self.value(pair);
    }

    /// Moves an `iterator` of this `kind` on, or gives up. `Q` has the place, and it leaves the address
    /// of the items. Its source has their `length` and their `start` at these offsets.
    fn advance(&mut self, iterator: Local, kind: Kind, [length, start]: [wasm_encoder::MemArg; 2]) {
        self.require_at(iterator, kind);
        self.op().local_get(P).i32_load(slot(SOURCE)).i32_load(length);
        self.op().local_get(P).i32_load(slot(PLACE)).local_tee(Q).i32_le_u();
        self.give_up_if();
        self.op().local_get(P).local_get(Q).i32_const(1).i32_add().i32_store(slot(PLACE));
        self.op().local_get(P).i32_load(slot(SOURCE)).i32_load(start);
    }
}

impl Compiler<'_> {
    pub fn subscript(&mut self) {
        let (key, container) = (self.pop(), self.pop().local);
        let slice = key.constant().and_then(|it| it.as_exactly::<PySlice>());
        let parts = slice.map(|it| {
            ["start", "stop", "step"].map(|name| it.getattr(name).map(|it| constants::of(&it)))
        });
        if let Some([Ok(start), Ok(stop), Ok(Value::NONE)]) = parts {
            self.out.get(&[container]);
            [start, stop].into_iter().for_each(|it| self.out.value(it));
            return self.apply(0, takes3(items::slice));
        }
        let (constant, key) = (key.constant(), key.local);
        let may_be_negative = constant.is_none_or(|it| it.as_small() < Some(0));
        self.out.choose(|out| {
            if constant.is_some_and(Value::is_text) {
                let last_place = out.module.place(0);
                out.attempt(|out| out.field(container, key, last_place));
                out.op().local_get(container).local_get(key).i32_const(last_place as i32);
                return out.try_call(takes3(items::get_field));
            }
            out.attempt(|out| {
                out.list_items(container, key, may_be_negative);
                out.item();
            });
            out.attempt(|out| {
                if constant.is_some() {
                    out.require_at(container, Kind::Tuple);
                    out.op().local_get(P).i32_load(at(0)).i32_const(3).i32_shr_u().i32_const(1);
                    out.op().i32_sub();
                    out.require_place(key, may_be_negative);
                    out.get(&[P]);
                    out.item();
                } else {
                    out.require_at(container, Kind::Ascii);
                    out.op().local_get(P).i32_load(at(BYTE_COUNT));
                    out.require_place(key, false);
                    out.op().local_get(P).i32_load(at(BYTES));
                    out.character();
                }
            });
            out.get(&[container, key]);
            out.try_call(takes2(items::get));
        });
        self.push(Hint::Nothing);
    }

    pub fn store_item(&mut self) {
        let (key, container, value) = (self.pop(), self.pop().local, self.pop().local);
        self.out.choose(|out| {
            if key.constant().is_none_or(|it| it.as_small().is_some()) {
                out.attempt(|out| {
                    out.list_items(container, key.local, true);
                    out.set_item(value);
                });
            }
            out.get(&[container, key.local, value]);
            out.try_call(takes3(items::set));
        });
        self.out.op().drop();
    }

    pub fn append_to_list(&mut self, depth: usize) {
        let (item, list) = (self.pop().local, self.peek(depth));
        self.out.choose(|out| {
            out.attempt(|out| out.append(list, item));
            out.get(&[list, item]);
            out.try_call(takes2(building::append));
        });
        self.out.op().drop();
    }

    pub fn build_tuple(&mut self, count: usize) {
        let (items, size) = (self.pop_all(count), (HEADER + 8 * count) as i32);
        let [top, end] = [offset_of!(Heap, top), offset_of!(Heap, end)].map(heap_field);
        self.out.choose(|out| {
            out.attempt(|out| {
                out.op().i32_const(0).i32_load(top).local_tee(P).i32_const(size).i32_add();
                out.op().local_tee(Q);
                out.op().i32_const(0).i32_load(end).i32_gt_u();
                out.give_up_if();
                out.op().i32_const(0).local_get(Q).i32_store(top);
                out.op().local_get(P).i64_const(size.into()).i64_store(at(0));
                for (place, &item) in items.iter().enumerate() {
                    out.op().local_get(P).local_get(item).i64_store(slot(place));
                }
                out.get(&[P]);
                out.make(Kind::Tuple);
            });
            out.store_in_frame(items.iter().copied());
            out.op().local_get(FRAME).i32_const(count as i32);
            out.call(takes2(building::tuple));
        });
        self.push(Hint::Nothing);
    }

    pub fn build_dict(&mut self, count: usize) -> PyResult<()> {
        let name = |hint: &Hint| match hint {
            Hint::Constant(name)
                if name.as_text().is_some_and(|it| it.len() <= constants::NAME_BYTES) =>
            {
                Some(*name)
            }
            _ => None,
        };
        let keys: Option<Vec<_>> =
            self.stack[self.stack.len() - 2 * count..].iter().step_by(2).map(name).collect();
        let are_different =
            |keys: &Vec<Value>| (0..count).all(|at| !keys[..at].contains(&keys[at]));
        match keys.filter(|keys| count > 0 && are_different(keys)) {
            None => self.build(2 * count, takes2(building::dict)),
            Some(keys) => {
                let values = self.pop_all(2 * count).into_iter().skip(1).step_by(2);
                self.out.store_in_frame(values);
                self.out.op().local_get(FRAME).i32_const(count as i32);
                self.out.value(constants::row_keys(&keys)?);
                self.apply(0, takes3(building::row));
            }
        }
        Ok(())
    }

    /// `starred` is the argument of an `UNPACK_EX`.
    pub fn unpack(&mut self, count: usize, starred: Option<usize>) {
        let value = self.pop().local;
        // What is chosen is where the items are.
        self.out.choose(|out| {
            if starred.is_none() {
                out.attempt(|out| {
                    out.require_at(value, Kind::Tuple);
                    out.op().local_get(P).i32_load(at(0)).i32_const((HEADER + 8 * count) as i32);
                    out.op().i32_ne();
                    out.give_up_if();
                    out.op().local_get(value).i64_const(HEADER as i64).i64_add();
                });
            }
            out.op().local_get(value).local_get(FRAME).i32_const(starred.unwrap_or(count) as i32);
            let unpack =
                starred.map_or(takes3(building::unpack), |_| takes3(building::unpack_starred));
            out.try_call(unpack);
            out.op().drop().local_get(FRAME).i64_extend_i32_u();
        });
        self.out.op().i32_wrap_i64().local_set(P);
        for place in (0..count).rev() {
            self.out.op().local_get(P).i64_load(at(8 * place));
            self.push(Hint::Nothing);
        }
    }

    /// Pushes the next item of the iterator on the top, or at its end jumps to `end`.
    pub fn next_item(&mut self, end: usize) {
        let iterator = self.peek(1);
        self.stack.push(Hint::Nothing);
        let end = self.label(end);
        self.stack.pop();
        let after = self.code.instructions.iter().find(|it| it.offset > self.out.current.offset);
        let takes_pairs = after.is_some_and(|it| (it.opcode, it.argument) == (UNPACK_SEQUENCE, 2));
        self.out.choose(|out| {
            if takes_pairs {
                out.attempt(|out| out.enumerate(iterator));
            }
            out.next_of_sequence(iterator);
            out.attempt(|out| {
                out.require_at(iterator, Kind::RangeIterator);
                out.op().local_get(P).i32_load(slot(PLACE)).local_tee(Q).i32_eqz();
                out.give_up_if();
                out.op().local_get(P).local_get(Q).i32_const(1).i32_sub().i32_store(slot(PLACE));
                out.op().local_get(P).local_get(P).i64_load(slot(SOURCE)).local_tee(T);
                out.op().local_get(P).i64_load(slot(OTHER)).i64_add().i64_const(INT_BIAS).i64_add();
                out.op().i64_store(slot(SOURCE)).local_get(T);
            });
            out.get(&[iterator]);
            out.try_call(takes1(iterators::next));
            out.value(Value::UNSET);
            out.op().i64_eq();
            out.branch_if(end);
            out.get(&[T]);
        });
        self.push(Hint::Nothing);
    }
}
