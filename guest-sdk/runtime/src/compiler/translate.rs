//! The code for each instruction.

use super::assembler::*;
use super::function::{Compiler, Hint};
use super::opcodes::*;
use crate::instructions::{
    arithmetic, attributes, building, calls, compare, errors, items, iterators, variables,
};
use crate::library::format;
use crate::python::class;
use crate::values::{Kind, Value, constants};
use pyo3::prelude::*;

impl Compiler<'_> {
    pub fn translate(&mut self, place: usize) -> PyResult<()> {
        let instruction = self.out.current;
        let (argument, target) = (instruction.argument, instruction.target.unwrap_or_default());
        let (first, second) = (argument >> 4, argument & 15);
        match instruction.opcode {
            NOP | NOT_TAKEN | RESUME | EXTENDED_ARG => {}
            POP_TOP | POP_ITER | END_FOR => _ = self.pop(),
            RETURN_GENERATOR => self.push_constant(Value::NONE),
            PUSH_NULL => self.push_no_receiver(),
            COPY => {
                self.out.get(&[self.peek(argument)]);
                self.push(self.stack[self.stack.len() - argument].clone());
            }
            SWAP => self.swap(argument),

            LOAD_CONST => self.push_constant(constants::of(&self.code.constants[argument])),
            LOAD_SMALL_INT => self.push_constant(Value::count(argument)),
            LOAD_COMMON_CONSTANT => self.push_constant(constants::of(
                &class!("opcode", "_common_constants").get_item(argument)?,
            )),
            LOAD_FAST | LOAD_FAST_BORROW => self.load(argument),
            LOAD_FAST_LOAD_FAST | LOAD_FAST_BORROW_LOAD_FAST_BORROW => {
                [first, second].into_iter().for_each(|it| self.load(it))
            }
            LOAD_FAST_CHECK => self.check_bound(argument).load(argument),
            LOAD_FAST_AND_CLEAR => {
                self.load(argument);
                self.clear(argument);
            }
            DELETE_FAST => self.check_bound(argument).clear(argument),
            STORE_FAST => _ = self.store(argument),
            STORE_FAST_STORE_FAST => _ = self.store(first).store(second),
            STORE_FAST_LOAD_FAST => self.store(first).load(second),
            LOAD_GLOBAL => self.load_global(argument >> 1, argument & 1 == 1),
            STORE_GLOBAL => {
                self.out.address(self.unit);
                self.name(argument);
                self.perform(1, takes3(variables::store_global));
            }
            MAKE_CELL => self.make_cell(argument),
            COPY_FREE_VARS => self.take_outer_cells(),
            LOAD_DEREF => self.load_cell(argument),
            STORE_DEREF => {
                self.out.get(&[self.variable(argument)]);
                self.perform(1, takes2(variables::store_cell));
            }
            MAKE_FUNCTION => self.make_function(),
            SET_FUNCTION_ATTRIBUTE => self.set_function_attribute(argument),
            IMPORT_NAME => {
                self.out.address(self.unit);
                self.name(argument);
                self.apply(2, takes4(variables::import));
            }
            IMPORT_FROM => {
                self.out.get(&[self.peek(1)]);
                self.name(argument);
                self.apply(0, takes2(variables::import_from));
            }

            BINARY_OP if argument == SUBSCRIPT => self.subscript(),
            BINARY_OP => self.binary(argument),
            UNARY_NEGATIVE => self.apply(1, takes1(arithmetic::negative)),
            UNARY_INVERT => self.apply(1, takes1(arithmetic::invert)),
            UNARY_NOT => {
                self.take(1);
                self.push_truth(1);
            }
            TO_BOOL => self.truth(),
            COMPARE_OP => self.compare(argument as u32 >> 5, argument & 16 != 0),
            IS_OP => self.identity(argument),
            CONTAINS_OP => {
                self.take(2);
                self.out.try_call(takes2(items::contains));
                self.push_truth(argument);
            }
            CALL_INTRINSIC_1 => match argument {
                POSITIVE => self.apply(1, takes1(arithmetic::positive)),
                LIST_TO_TUPLE => self.apply(1, takes1(building::list_to_tuple)),
                _ => self.apply(1, takes1(errors::leaving_generator)),
            },

            BINARY_SLICE => self.apply(3, takes3(items::slice)),
            BUILD_SLICE => self.build_slice(argument),
            STORE_SLICE => {
                self.build_slice(2);
                self.store_item();
            }
            STORE_SUBSCR => self.store_item(),
            DELETE_SUBSCR => self.perform(2, takes2(items::delete)),
            LOAD_ATTR => self.load_attribute(&self.code.names[argument >> 1], argument & 1 == 1),
            LOAD_SUPER_ATTR => {
                self.take(3);
                self.name(argument >> 2);
                self.apply(0, takes4(attributes::of_base));
                if argument & 1 == 1 {
                    self.push_no_receiver();
                }
            }
            LOAD_SPECIAL => {
                self.take(1);
                self.out.number(argument);
                self.apply(0, takes2(errors::special_method));
                self.push_no_receiver();
            }
            WITH_EXCEPT_START => {
                self.out.get(&[self.peek(5), self.peek(1)]);
                self.apply(0, takes2(errors::leave_with));
            }
            STORE_ATTR => {
                self.take(1);
                self.name(argument);
                self.perform(1, takes3(attributes::set));
            }
            DELETE_ATTR => {
                self.take(1);
                self.name(argument);
                self.perform(0, takes2(attributes::delete));
            }

            BUILD_TUPLE => self.build_tuple(argument),
            BUILD_LIST => self.build(argument, takes2(building::list)),
            BUILD_SET => self.build(argument, takes2(building::set)),
            BUILD_STRING => self.build(argument, takes2(building::string)),
            BUILD_MAP => self.build_dict(argument)?,
            LIST_APPEND => self.append_to_list(argument),
            LIST_EXTEND => self.add_to(argument, 1, takes2(building::extend)),
            SET_ADD => self.add_to(argument, 1, takes2(building::add_to_set)),
            SET_UPDATE => self.add_to(argument, 1, takes2(building::update_set)),
            DICT_UPDATE => self.add_to(argument, 1, takes2(building::update_dict)),
            MAP_ADD => self.add_to(argument, 2, takes3(items::set)),
            DICT_MERGE => {
                let more = self.pop().local;
                self.out.get(&[self.peek(argument), more, self.peek(argument + 3)]);
                self.perform(0, takes3(building::merge_arguments));
            }
            UNPACK_SEQUENCE => self.unpack(argument, None),
            UNPACK_EX => self.unpack((argument & 0xff) + 1 + (argument >> 8), Some(argument)),

            FORMAT_SIMPLE => self.format(),
            FORMAT_WITH_SPEC => self.apply(2, takes2(format::with_spec)),
            CONVERT_VALUE => self.apply(
                1,
                takes1([format::string, format::representation, format::ascii][argument - 1]),
            ),

            CALL => self.call(argument),
            CALL_KW => self.call_named(argument),
            CALL_FUNCTION_EX => {
                let all = self.pop_all(4);
                self.out.get(&[all[0], all[2], all[3]]);
                self.apply(0, takes3(calls::call_spread));
            }

            JUMP_FORWARD | JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT => {
                if instruction.opcode != JUMP_FORWARD {
                    self.collect_if_due();
                }
                let label = self.label(target);
                self.out.branch(label);
            }
            POP_JUMP_IF_TRUE => self.jump_if(Value::TRUE, true, target),
            POP_JUMP_IF_FALSE => self.jump_if(Value::TRUE, false, target),
            POP_JUMP_IF_NONE => self.jump_if(Value::NONE, true, target),
            POP_JUMP_IF_NOT_NONE => self.jump_if(Value::NONE, false, target),
            GET_ITER | GET_YIELD_FROM_ITER => self.apply(1, takes1(iterators::of)),
            FOR_ITER => self.next_item(target),
            SEND => {
                self.pop();
                self.next_item(target);
            }
            END_SEND => {
                self.pop_all(2);
                self.push_constant(Value::NONE);
            }
            YIELD_VALUE => self.wait(place),
            RETURN_VALUE => {
                let result = self.pop().local;
                match self.code.is_generator() {
                    true => self.out.value(Value::UNSET),
                    false => self.out.get(&[result]),
                }
                self.out.op().return_();
            }

            RAISE_VARARGS => {
                self.in_frame(argument);
                self.raise(takes2(errors::raise), false);
            }
            RERAISE => {
                self.take(1);
                self.raise(takes1(errors::raise_again), true);
            }
            PUSH_EXC_INFO => self.apply_to_top(1, takes1(errors::begin_handling)).swap(2),
            POP_EXCEPT => self.perform(1, takes1(errors::set_handled)),
            CHECK_EXC_MATCH => {
                self.out.get(&[self.peek(2)]);
                self.apply(1, takes2(errors::matches));
            }

            GET_LEN => _ = self.apply_to_top(1, takes1(items::length)),
            MATCH_KEYS => _ = self.apply_to_top(2, takes2(building::match_keys)),
            MATCH_MAPPING | MATCH_SEQUENCE => {
                self.out.get(&[self.peek(1)]);
                self.out.number((instruction.opcode == MATCH_MAPPING).into());
                self.apply(0, takes2(building::can_match));
            }
            MATCH_CLASS => {
                self.take(3);
                self.out.number(argument);
                self.apply(0, takes4(building::match_class));
            }
            _ => unreachable!("`refusals` lets no other instruction through"),
        }
        Ok(())
    }

    /// Moves the top `count` values of Python's stack to WebAssembly's.
    pub fn take(&mut self, count: usize) {
        let locals = self.pop_all(count);
        self.out.get(&locals);
    }

    /// Calls `callee`, whose last arguments are the top `count` values, and pushes what it gives.
    pub fn apply(&mut self, count: usize, callee: Callee) {
        self.take(count);
        self.out.try_call(callee);
        self.push(Hint::Nothing);
    }

    /// As [`apply`](Compiler::apply), but the values stay on the stack.
    fn apply_to_top(&mut self, count: usize, callee: Callee) -> &mut Self {
        (1..=count).rev().for_each(|depth| self.out.get(&[self.peek(depth)]));
        self.apply(0, callee);
        self
    }

    /// As [`apply`](Compiler::apply), for its effect.
    fn perform(&mut self, count: usize, callee: Callee) {
        self.take(count);
        self.out.try_call(callee);
        self.out.op().drop();
    }

    /// Moves the top `count` values to the frame, and leaves its address and `count`.
    fn in_frame(&mut self, count: usize) {
        let locals = self.pop_all(count);
        self.out.store_in_frame(locals);
        self.out.op().local_get(FRAME).i32_const(count as i32);
    }

    pub fn build(&mut self, count: usize, callee: Callee) {
        self.in_frame(count);
        self.apply(0, callee);
    }

    /// Adds the top `count` values to the container that lies `depth` under them.
    fn add_to(&mut self, depth: usize, count: usize, callee: Callee) {
        self.out.get(&[self.peek(depth + count)]);
        self.perform(count, callee);
    }

    pub fn push_constant(&mut self, value: Value) {
        self.out.value(value);
        self.push(Hint::Constant(value));
    }

    pub fn push_no_receiver(&mut self) {
        self.out.value(Value::UNSET);
        self.push(Hint::NoReceiver);
    }

    /// Takes a `bool`, and pushes it, or if `negated` is 1, its opposite.
    fn push_truth(&mut self, negated: usize) {
        self.out.op().i64_const(negated as i64).i64_xor();
        self.push(Hint::Bool);
    }

    fn name(&mut self, number: usize) {
        self.out.value(constants::name(&self.code.names[number]));
    }

    fn swap(&mut self, depth: usize) {
        let (top, other, count) = (self.peek(1), self.peek(depth), self.stack.len());
        self.out.op().local_get(top).local_get(other).local_set(top).local_set(other);
        self.stack.swap(count - 1, count - depth);
    }

    fn build_slice(&mut self, count: usize) {
        self.take(count);
        if count == 2 {
            self.out.value(Value::NONE);
        }
        self.apply(0, takes3(items::new_slice));
    }

    fn format(&mut self) {
        let value = self.pop().local;
        self.out.choose(|out| {
            out.attempt(|out| {
                out.require_kinds(value, Kind::Char, Kind::Wide);
                out.get(&[value]);
            });
            out.get(&[value]);
            out.try_call(takes1(format::simple));
        });
        self.push(Hint::Nothing);
    }

    fn identity(&mut self, negated: usize) {
        let (b, a) = (self.pop(), self.pop());
        self.out.get(&[a.local, b.local]);
        if b.constant().is_some_and(|it| !it.is_in_heap()) {
            self.out.op().i64_eq();
            self.out.make(Kind::Bool);
        } else {
            self.out.call(takes2(compare::is_same));
        }
        self.push_truth(negated);
    }

    fn jump_if(&mut self, value: Value, is_equal: bool, target: usize) {
        self.take(1);
        self.out.value(value);
        match is_equal {
            true => _ = self.out.op().i64_eq(),
            false => _ = self.out.op().i64_ne(),
        }
        let label = self.label(target);
        self.out.branch_if(label);
    }

    /// `callee` raises, and has been given its arguments.
    fn raise(&mut self, callee: Callee, is_again: bool) {
        self.out.note_offset(if is_again { errors::AGAIN } else { self.out.current.offset as i32 });
        self.out.call(callee);
        self.out.op().drop();
        self.out.branch(self.out.on_failure());
    }
}
