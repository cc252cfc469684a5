//! One function: its start, its blocks in order, its handlers, and how a generator waits.

use super::assembler::*;
use super::bytecode::Code;
use super::discover::Found;
use super::flow::Flow;
use super::module::Module;
use crate::instructions::errors;
use crate::instructions::units::{self, Frame, OFFSET, Unit};
use crate::python::Object;
use crate::values::Value;
use crate::values::heap::{HEAP, Heap};
use crate::values::records::generator;
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::mem::offset_of;
use wasm_encoder::{Function, MemArg, ValType};

/// What is known of a value on the stack while compiling.
#[derive(Clone)]
pub enum Hint {
    Nothing,
    Constant(Value),
    Bool,
    /// What a comparison gave, which is nearly always a `bool`.
    Compared,
    /// A function that has just been defined.
    Function(&'static Unit),
    /// In place of a call's receiver.
    NoReceiver,
    /// It was loaded from this place in the pool, unless that was unset: then it could be anything.
    Variable(u32, Object<'static>),
    /// A method of this name.
    Method(String),
}

impl Hint {
    /// For a value that comes from one of two ways.
    fn or(&self, other: &Hint) -> Hint {
        let is_same = match (self, other) {
            (Hint::Constant(a), Hint::Constant(b)) => a == b,
            (Hint::Variable(a, _), Hint::Variable(b, _)) => a == b,
            (Hint::Method(a), Hint::Method(b)) => a == b,
            (Hint::Function(a), Hint::Function(b)) => std::ptr::eq(*a, *b),
            (Hint::Bool, Hint::Bool) | (Hint::NoReceiver, Hint::NoReceiver) => true,
            _ => false,
        };
        if is_same { self.clone() } else { Hint::Nothing }
    }
}

/// A value that has been taken off the stack. Its local keeps it until another is pushed there.
pub struct Operand {
    pub local: Local,
    pub hint: Hint,
}

impl Operand {
    pub fn constant(&self) -> Option<Value> {
        if let Hint::Constant(value) = self.hint { Some(value) } else { None }
    }
}

pub struct Compiler<'a> {
    pub out: Assembler<'a>,
    pub code: &'a Code,
    pub unit: &'static Unit,
    pub stack: Vec<Hint>,
    /// The stack at each instruction that an earlier one jumps to.
    arrivals: BTreeMap<usize, Vec<Hint>>,
    falls_through: bool,
}

pub fn of(Found { unit, code }: &Found, module: &mut Module) -> PyResult<Function> {
    let flow = Flow::of(code);
    let current = code.instructions[0];
    let out = Assembler { module, flow: &flow, bytes: Vec::new(), labels: Vec::new(), current };
    let (stack, arrivals) = Default::default();
    let mut it = Compiler { out, code, unit, stack, arrivals, falls_through: true };
    it.begin();
    it.out.open(Label::Raise);
    let has_dispatcher = flow.dispatched.len() > 1;
    if has_dispatcher {
        it.out.open_loop(Label::Dispatcher);
    }
    it.add_pieces(0, code.instructions.len(), false)?;
    if has_dispatcher {
        it.out.close();
    }
    it.out.op().unreachable();
    it.out.close();
    it.take_exception(takes2(errors::pass_on));
    it.out.op().end();

    let values = VARIABLES - FUNCTION + (code.variables.len() + code.stack + 1) as u32;
    let mut function =
        Function::new([(X - 1, ValType::I32), (1, ValType::F64), (values, ValType::I64)]);
    function.raw(it.out.bytes);
    Ok(function)
}

pub fn heap_field(offset: usize) -> MemArg {
    at(HEAP.address() as usize + offset)
}

impl Compiler<'_> {
    pub fn variable(&self, number: usize) -> Local {
        VARIABLES + number as u32
    }

    /// The local of this place on the stack, from the bottom.
    fn stack_local(&self, place: usize) -> Local {
        self.variable(self.code.variables.len() + place)
    }

    /// The variables and the stack.
    pub fn live(&self) -> std::ops::Range<Local> {
        VARIABLES..self.stack_local(self.stack.len())
    }

    pub fn pop(&mut self) -> Operand {
        let hint = self.stack.pop().expect("CPython's bytecode keeps to its stack");
        Operand { local: self.stack_local(self.stack.len()), hint }
    }

    /// The locals of the top `count` values, in the order in which they were pushed.
    pub fn pop_all(&mut self, count: usize) -> Vec<Local> {
        self.stack.truncate(self.stack.len() - count);
        (self.stack_local(self.stack.len())..).take(count).collect()
    }

    /// The local of the value that is `depth` from the top, which is 1.
    pub fn peek(&self, depth: usize) -> Local {
        self.stack_local(self.stack.len() - depth)
    }

    /// Takes a value.
    pub fn push(&mut self, hint: Hint) {
        let local = self.stack_local(self.stack.len());
        self.out.op().local_set(local);
        self.stack.push(hint);
    }

    /// The label of the instruction `target`, which is reached with the stack as it is now.
    pub fn label(&mut self, target: usize) -> Label {
        let arrival = self.arrivals.entry(target).or_insert_with(|| self.stack.clone());
        arrival.iter_mut().zip(&self.stack).for_each(|(hint, other)| *hint = hint.or(other));
        Label::To(target)
    }

    fn begin(&mut self) {
        let (variables, out) = (self.code.variables.len(), &mut self.out);
        if !self.code.is_generator() {
            out.op().local_get(FRAME).i64_load(at(0)).local_set(FUNCTION);
            for number in 0..variables {
                match number < self.unit.parameters() {
                    true => _ = out.op().local_get(FRAME).i64_load(at(8 + 8 * number)),
                    false => out.value(Value::UNSET),
                }
                out.op().local_set(VARIABLES + number as u32);
            }
            return;
        }
        out.op().local_get(FRAME).i32_load(at(offset_of!(Frame, generator))).local_tee(GENERATOR);
        out.op().i64_load(slot(generator::FUNCTION)).local_set(FUNCTION);
        // The low half of a small integer is its own.
        out.op().local_get(FRAME).i32_load(at(0)).local_set(NEXT);
        for number in 0..self.code.generator_slots() {
            out.op().local_get(GENERATOR).i64_load(slot(generator::VARIABLES + number));
            out.op().local_set(VARIABLES + number as u32);
        }
    }

    /// `yield`, at this `place`.
    pub fn wait(&mut self, place: usize) {
        let item = self.pop();
        for (number, local) in self.live().enumerate() {
            self.out.op().local_get(GENERATOR).local_get(local);
            self.out.op().i64_store(slot(generator::VARIABLES + number));
        }
        let state =
            self.out.flow.dispatched.binary_search(&(place + 1)).expect("it is resumed there");
        self.out.op().local_get(GENERATOR).i64_const(state as i64);
        self.out.op().i64_store(slot(generator::STATE));
        self.out.op().local_get(item.local).return_();
        // What it is sent is dropped at once.
        self.stack.push(Hint::Nothing);
    }

    /// At the end of a round of a loop.
    pub fn collect_if_due(&mut self) {
        let (live, mut op) = (self.live(), self.out.op());
        op.i32_const(0).i64_load(heap_field(offset_of!(Heap, weight)));
        op.local_get(FRAME).i64_load(at(offset_of!(Frame, mark))).i64_sub();
        op.i32_const(0).i64_load(heap_field(offset_of!(Heap, budget))).i64_gt_u();
        self.out.when(|out| {
            out.show(live.clone(), 0, |out| {
                out.number(live.len());
                out.call(takes1(units::collect));
                out.op().drop();
            })
        });
    }

    fn take_exception(&mut self, take: Callee) {
        self.out.address(self.unit);
        self.out.op().local_get(FRAME).i32_load(at(8 * OFFSET));
        self.out.call(take);
    }

    /// The instructions `start..end`, which are the whole function or else the body of a loop.
    fn add_pieces(&mut self, start: usize, end: usize, is_body: bool) -> PyResult<()> {
        let flow = self.out.flow;
        let starts = flow.pieces(start, end, is_body);
        starts[1..].iter().rev().for_each(|&it| self.out.open(Label::To(it)));
        if !is_body && flow.dispatched.len() > 1 {
            self.out.open(Label::To(0));
            let depths: Vec<_> =
                flow.dispatched.iter().filter_map(|&it| self.out.depth(Label::To(it))).collect();
            self.out.op().local_get(NEXT).br_table(depths, 0);
            self.out.close();
        }
        for (place, &first) in starts.iter().enumerate() {
            let after = starts.get(place + 1).copied().unwrap_or(end);
            if flow.loops.contains_key(&first) && !(is_body && first == start) {
                self.out.open_loop(Label::To(first));
                self.add_pieces(first, after, true)?;
                self.out.close();
            } else {
                (first..after).try_for_each(|place| self.add(place))?;
            }
            if after < end {
                self.out.close();
            }
        }
        Ok(())
    }

    fn add(&mut self, place: usize) -> PyResult<()> {
        let instruction = self.code.instructions[place];
        let Some(depth) = instruction.depth else { return Ok(()) };
        if self.out.flow.targets.contains(&place) {
            if self.falls_through {
                self.label(place);
            }
            self.stack = self.arrivals.remove(&place).unwrap_or_else(|| vec![Hint::Nothing; depth]);
        }
        if self.out.flow.revisited.contains(&place) {
            // The way back is not compiled yet, and may bring other values.
            let facts =
                self.stack.iter_mut().filter(|it| matches!(it, Hint::Constant(_) | Hint::Bool));
            facts.for_each(|it| *it = Hint::Nothing);
        }
        if let Some(has_offset) = instruction.catches {
            self.stack.truncate(depth - 1 - usize::from(has_offset));
            if has_offset {
                self.push_constant(Value::NONE);
            }
            self.take_exception(takes2(errors::catch));
            self.push(Hint::Nothing);
        }
        assert_eq!(self.stack.len(), depth, "the stack is as deep as CPython has it");
        (self.out.current, self.falls_through) = (instruction, instruction.falls_through());
        self.translate(place)
    }
}
