//! Arithmetic, comparisons and truth, in line for small integers, floats and characters.

use super::assembler::*;
use super::function::{Compiler, Hint, Operand};
use super::sequences::{BYTE_COUNT, BYTES};
use crate::instructions::arithmetic::{self, Operator};
use crate::instructions::compare::{self, AT_MOST, EQUAL, GREATER, LESS, UNEQUAL};
use crate::values::{FLOAT_BIAS, GREATEST_FLOAT, INT_BIAS, Kind, LEAST_INT, Value};
use wasm_encoder::{BlockType, ValType};

impl Operand {
    fn may_be(&self, test: impl Fn(Value) -> bool) -> bool {
        self.constant().is_none_or(test)
    }

    fn may_be_int(&self) -> bool {
        self.may_be(|it| it.as_small().is_some())
    }

    fn may_be_real(&self) -> bool {
        self.may_be(|it| it.as_real().is_some())
    }

    fn is_float(&self) -> bool {
        self.constant().is_some_and(|it| it.as_float().is_some())
    }
}

impl Assembler<'_> {
    /// The number that `local` is if it is a small integer. For any other value it has at least 48 bits.
    pub fn int(&mut self, local: Local) {
        self.op().local_get(local).i64_const(INT_BIAS).i64_add();
    }

    /// Takes a number of up to 48 bits.
    pub fn make_int(&mut self) {
        self.op().i64_const(INT_BIAS).i64_sub();
    }

    /// Takes any number, and gives up if it has more.
    fn make_int_if_small(&mut self) {
        self.make_int();
        self.op().local_set(T);
        self.require_ints(&[T]);
        self.get(&[T]);
    }

    /// Leaves `operand` as a float, or gives up. An integer counts if it is a constant, or if `takes_int`.
    fn float(&mut self, operand: &Operand, takes_int: bool) {
        if let Some(number) = operand.constant().and_then(Value::as_real) {
            self.op().f64_const(number.into());
            return;
        }
        if takes_int {
            self.op().local_get(operand.local).i64_const(LEAST_INT as i64).i64_ge_u();
            self.op().if_(BlockType::Result(ValType::F64));
            self.labels.push(Label::Unnamed);
            self.int(operand.local);
            self.op().f64_convert_i64_s().else_();
        }
        self.op().local_get(operand.local).i64_const(FLOAT_BIAS as i64).i64_sub();
        self.op().local_tee(T).i64_const(GREATEST_FLOAT as i64).i64_gt_u();
        self.give_up_if();
        self.op().local_get(T).f64_reinterpret_i64();
        if takes_int {
            self.close();
        }
    }

    fn of_ints(&mut self, a: Local, b: Local, operator: Operator) {
        use Operator::*;
        match operator {
            // What overflows in a product of these sizes is no small integer either.
            Multiply => {
                for (local, bits) in [(a, 33), (b, 30)] {
                    self.int(local);
                    self.op().i64_const(1 << bits).i64_add().i64_const(2 << bits).i64_ge_u();
                    self.give_up_if();
                }
            }
            // The first is not negative, and the second is positive.
            FloorDivide | Remainder => {
                self.int(a);
                self.int(b);
                self.op().i64_const(1).i64_sub().i64_or().i64_const(INT_BIAS).i64_ge_u();
                self.give_up_if();
            }
            _ => self.require_ints(&[a, b]),
        }
        self.int(a);
        self.int(b);
        let mut op = self.op();
        match operator {
            Add => op.i64_add(),
            Subtract => op.i64_sub(),
            Multiply => op.i64_mul(),
            FloorDivide => op.i64_div_u(),
            Remainder => op.i64_rem_u(),
            And => op.i64_and(),
            Or => op.i64_or(),
            Xor => op.i64_xor(),
            ShiftLeft => op.i64_shl(),
            _ => op.i64_shr_s(),
        };
        match operator {
            Add | Subtract | Multiply | ShiftLeft => self.make_int_if_small(),
            _ => self.make_int(),
        }
    }

    fn of_floats(&mut self, a: &Operand, b: &Operand, operator: Operator) {
        if operator != Operator::Divide && a.constant().is_none() && b.constant().is_none() {
            self.op().local_get(a.local).local_get(b.local).i64_and().i64_const(LEAST_INT as i64);
            self.op().i64_ge_u();
            self.give_up_if();
        }
        let is_int = |it: &Operand| it.constant().is_some() && !it.is_float();
        let takes_int = operator == Operator::Divide || !(is_int(a) || is_int(b));
        self.float(a, takes_int);
        self.float(b, takes_int);
        match operator {
            Operator::Add => _ = self.op().f64_add(),
            Operator::Subtract => _ = self.op().f64_sub(),
            Operator::Multiply => _ = self.op().f64_mul(),
            _ => {
                self.op().local_tee(X).f64_const(0.0.into()).f64_eq();
                self.give_up_if();
                self.op().local_get(X).f64_div();
            }
        }
        self.op().local_tee(X).local_get(X).f64_ne();
        self.give_up_if();
        self.op().local_get(X).i64_reinterpret_f64().i64_const(FLOAT_BIAS as i64).i64_add();
    }

    /// Takes two floats, or else two values whose bits are in their order.
    fn compare(&mut self, operator: u32, are_floats: bool) {
        let mut op = self.op();
        match (operator, are_floats) {
            (LESS, false) => op.i64_lt_u(),
            (LESS, true) => op.f64_lt(),
            (AT_MOST, false) => op.i64_le_u(),
            (AT_MOST, true) => op.f64_le(),
            (EQUAL, false) => op.i64_eq(),
            (EQUAL, true) => op.f64_eq(),
            (UNEQUAL, false) => op.i64_ne(),
            (UNEQUAL, true) => op.f64_ne(),
            (GREATER, false) => op.i64_gt_u(),
            (GREATER, true) => op.f64_gt(),
            (_, false) => op.i64_ge_u(),
            (_, true) => op.f64_ge(),
        };
        self.make(Kind::Bool);
    }
}

impl Compiler<'_> {
    pub fn binary(&mut self, code: usize) {
        use Operator::*;
        let (b, a, (operator, _)) = (self.pop(), self.pop(), Operator::of(code as u32));
        let shift = b.constant().and_then(Value::as_small);
        let has_ints = match operator {
            Add | Subtract | Multiply | FloorDivide | Remainder | And | Or | Xor => true,
            ShiftLeft => shift.is_some_and(|it| (0..16).contains(&it)),
            ShiftRight => shift.is_some_and(|it| (0..64).contains(&it)),
            _ => false,
        };
        let has_floats = matches!(operator, Add | Subtract | Multiply | Divide)
            && (a.constant().is_none() || b.constant().is_none());
        self.out.choose(|out| {
            if matches!(operator, Add | Subtract | Multiply)
                && matches!(b.hint, Hint::Bool | Hint::Compared)
            {
                out.attempt(|out| {
                    out.require(b.local, Kind::Bool);
                    out.op().local_get(b.local).i64_const(1).i64_and();
                    out.make_int();
                    out.op().local_set(U);
                    out.of_ints(a.local, U, operator);
                });
            } else if has_ints && a.may_be_int() && b.may_be_int() {
                out.attempt(|out| out.of_ints(a.local, b.local, operator));
            }
            if has_floats && a.may_be_real() && b.may_be_real() {
                out.attempt(|out| out.of_floats(&a, &b, operator));
            }
            out.get(&[a.local, b.local]);
            out.number(code);
            out.try_call(takes3(arithmetic::binary));
        });
        self.push(Hint::Nothing);
    }

    pub fn compare(&mut self, operator: u32, as_bool: bool) {
        let (b, a, is_equality) = (self.pop(), self.pop(), matches!(operator, EQUAL | UNEQUAL));
        let is_char = |it: Value| it.is(Kind::Char);
        let has_char = [&a, &b].iter().any(|it| it.constant().is_some_and(is_char));
        self.out.choose(|out| {
            if a.may_be_int() && b.may_be_int() {
                out.attempt(|out| {
                    out.require_ints(&[a.local, b.local]);
                    out.get(&[a.local, b.local]);
                    out.compare(operator, false);
                });
            }
            if is_equality
                && [&a, &b].iter().all(|it| matches!(it.hint, Hint::Bool | Hint::Compared))
            {
                out.attempt(|out| {
                    [&a, &b].iter().for_each(|it| out.require(it.local, Kind::Bool));
                    out.get(&[a.local, b.local]);
                    out.compare(operator, false);
                });
            }
            if a.may_be(is_char) && b.may_be(is_char) && (is_equality || has_char) {
                out.attempt(|out| {
                    // No other text is equal to a character.
                    let last = if is_equality && has_char { Kind::Wide } else { Kind::Char };
                    [&a, &b].iter().for_each(|it| out.require_kinds(it.local, Kind::Char, last));
                    out.get(&[a.local, b.local]);
                    out.compare(operator, false);
                });
            }
            let is_ascii = |it: Value| it.is(Kind::Ascii);
            if is_equality && a.may_be(is_ascii) && b.may_be(is_ascii) {
                out.attempt(|out| {
                    // Texts whose lengths or first bytes differ.
                    for it in [&a, &b] {
                        out.require_at(it.local, Kind::Ascii);
                        out.op().local_get(P).i32_load(at(BYTE_COUNT)).local_tee(Q).i32_eqz();
                        out.give_up_if();
                        out.op().local_get(Q).i32_const(8).i32_shl();
                        out.op().local_get(P).i32_load(at(BYTES)).i32_load8_u(at(0)).i32_or();
                    }
                    out.op().i32_eq();
                    out.give_up_if();
                    out.value(Value::bool(operator == UNEQUAL));
                });
            }
            let has_float = a.is_float() || b.is_float();
            let takes_int = has_float || (a.constant().is_none() && b.constant().is_none());
            if a.may_be_real() && b.may_be_real() && (has_float || !is_equality) {
                out.attempt(|out| {
                    [&a, &b].iter().for_each(|it| out.float(it, takes_int));
                    out.compare(operator, true);
                });
            }
            out.get(&[a.local, b.local]);
            out.number(operator as usize);
            out.try_call(takes3(if as_bool { compare::compare_as_bool } else { compare::compare }));
        });
        self.push(if as_bool { Hint::Bool } else { Hint::Compared });
    }

    pub fn truth(&mut self) {
        if let Some(Hint::Bool) = self.stack.last() {
            return;
        }
        let value = self.pop().local;
        self.out.choose(|out| {
            out.attempt(|out| {
                // The low half of `None` is that of `False`.
                out.require_kinds(value, Kind::None, Kind::Bool);
                out.op().local_get(value).i32_wrap_i64();
                out.make(Kind::Bool);
            });
            out.get(&[value]);
            out.try_call(takes1(compare::truth));
        });
        self.push(Hint::Bool);
    }
}
