//! Writes one function's WebAssembly: blocks by name, calls into the runtime, and the parts of values.

use super::bytecode::Instruction;
use super::flow::Flow;
use super::module::Module;
use crate::instructions::attributes::Site;
use crate::instructions::units::{Frame, OFFSET, Unit};
use crate::values::heap::HEADER;
use crate::values::{Kind, LEAST_INT, Value};
use std::ops::Range;
use wasm_encoder::{BlockType, InstructionSink, MemArg, ValType};

/// The number of a local of the WebAssembly function.
pub type Local = u32;

/// These are of 32 bits: the frame's address, where the dispatcher goes, a generator's address, and two spare.
pub const FRAME: Local = 0;
pub const NEXT: Local = 1;
pub const GENERATOR: Local = 2;
pub const P: Local = 3;
pub const Q: Local = 4;
/// A spare float.
pub const X: Local = 5;
/// These are of 64 bits: the function itself, and two spare. Python's variables and its stack follow.
pub const FUNCTION: Local = 6;
pub const T: Local = 7;
pub const U: Local = 8;
pub const VARIABLES: Local = 9;

pub type Signature = (Vec<ValType>, Option<ValType>);

#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    /// A branch to it goes to this instruction.
    To(usize),
    Dispatcher,
    /// The exception leaves the function.
    Raise,
    /// The end of a [`choose`](Assembler::choose), and the next of its ways.
    Chosen,
    Otherwise,
    Unnamed,
}

/// How a parameter or a result of the runtime's crosses to compiled code.
pub trait Word {
    const TYPE: ValType;
}

macro_rules! words {
    ($wasm:ident: $($rust:ty),+) => {$(impl Word for $rust {
        const TYPE: ValType = ValType::$wasm;
    })+};
}
words!(I64: Value, Option<Value>);
words!(I32: usize, u32, i32, bool, *const Value, *mut Value, *mut Frame, &Unit, &mut usize, &mut Value, &mut Site);

/// A function of the runtime: its place in the table, and its type.
pub struct Callee(pub usize, pub Signature);

macro_rules! callees {
    ($($name:ident($($parameter:ident)+))+) => {$(
        pub fn $name<$($parameter: Word,)+ R: Word>(function: extern "C" fn($($parameter),+) -> R) -> Callee {
            Callee(function as usize, (vec![$($parameter::TYPE),+], Some(R::TYPE)))
        }
    )+};
}
callees!(takes1(A) takes2(A B) takes3(A B C) takes4(A B C D));

pub struct Assembler<'a> {
    pub module: &'a mut Module,
    pub flow: &'a Flow,
    pub bytes: Vec<u8>,
    pub labels: Vec<Label>,
    /// The instruction that is being compiled.
    pub current: Instruction,
}

pub fn at(offset: usize) -> MemArg {
    MemArg { offset: offset as u64, align: 0, memory_index: 0 }
}

pub fn slot(place: usize) -> MemArg {
    at(HEADER + 8 * place)
}

impl Assembler<'_> {
    pub fn op(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.bytes)
    }

    pub fn get(&mut self, locals: &[Local]) {
        locals.iter().for_each(|&local| _ = self.op().local_get(local));
    }

    pub fn number(&mut self, number: usize) {
        self.op().i32_const(number as i32);
    }

    pub fn value(&mut self, value: Value) {
        if value.is_in_heap() || value.is(Kind::Object) {
            let place = self.module.constant(value.bits());
            self.load(place);
        } else {
            self.op().i64_const(value.bits() as i64);
        }
    }

    /// From a place in the pool.
    pub fn load(&mut self, place: u32) {
        self.op().i32_const(0).i64_load(at(place as usize));
    }

    /// The address of something that is never freed.
    pub fn address<A>(&mut self, of: *const A) {
        let place = self.module.constant(of.addr() as u64);
        self.op().i32_const(0).i32_load(at(place as usize));
    }

    /// Puts `locals` at the start of the frame.
    pub fn store_in_frame(&mut self, locals: impl IntoIterator<Item = Local>) {
        for (place, local) in locals.into_iter().enumerate() {
            self.op().local_get(FRAME).local_get(local).i64_store(at(8 * place));
        }
    }

    /// Shows the collector `live` from this `place` of the frame on, while `call` runs.
    pub fn show(&mut self, live: Range<Local>, place: usize, call: impl FnOnce(&mut Self)) {
        for (place, local) in (place..).zip(live.clone()) {
            self.op().local_get(FRAME).local_get(local).i64_store(at(8 * place));
        }
        call(self);
        for (place, local) in (place..).zip(live) {
            self.op().local_get(FRAME).i64_load(at(8 * place)).local_set(local);
        }
    }

    pub fn open(&mut self, label: Label) {
        self.op().block(BlockType::Empty);
        self.labels.push(label);
    }

    pub fn open_loop(&mut self, label: Label) {
        self.op().loop_(BlockType::Empty);
        self.labels.push(label);
    }

    pub fn close(&mut self) {
        self.op().end();
        self.labels.pop();
    }

    /// Takes a condition.
    pub fn when(&mut self, then: impl FnOnce(&mut Self)) {
        self.op().if_(BlockType::Empty);
        self.labels.push(Label::Unnamed);
        then(self);
        self.close();
    }

    pub fn depth(&self, label: Label) -> Option<u32> {
        self.labels.iter().rev().position(|it| *it == label).map(|it| it as u32)
    }

    pub fn branch(&mut self, label: Label) {
        match (self.depth(label), label) {
            (Some(depth), _) => _ = self.op().br(depth),
            (None, Label::To(place)) => {
                let number =
                    self.flow.dispatched.binary_search(&place).expect("the flow has each way");
                self.op().i32_const(number as i32).local_set(NEXT);
                self.branch(Label::Dispatcher);
            }
            (None, _) => unreachable!("the label is open"),
        }
    }

    /// Takes a condition.
    pub fn branch_if(&mut self, label: Label) {
        match self.depth(label) {
            Some(depth) => _ = self.op().br_if(depth),
            None => self.when(|it| it.branch(label)),
        }
    }

    /// `ways` leaves a value, unless one of its [attempts](Assembler::attempt) has given one.
    pub fn choose(&mut self, ways: impl FnOnce(&mut Self)) {
        self.op().block(BlockType::Result(ValType::I64));
        self.labels.push(Label::Chosen);
        ways(self);
        self.close();
    }

    /// `way` leaves the value, or gives up with [`give_up_if`](Assembler::give_up_if) before any effect.
    pub fn attempt(&mut self, way: impl FnOnce(&mut Self)) {
        self.open(Label::Otherwise);
        way(self);
        self.branch(Label::Chosen);
        self.close();
    }

    /// Takes a condition.
    pub fn give_up_if(&mut self) {
        self.branch_if(Label::Otherwise);
    }

    /// Takes a value, and leaves it unless it is `unwanted`.
    pub fn give_up_on(&mut self, unwanted: u64) {
        self.op().local_tee(T).i64_const(unwanted as i64).i64_eq();
        self.give_up_if();
        self.get(&[T]);
    }

    /// Gives up unless `local` is of the kind `first`, or one of those up to `last`.
    pub fn require_kinds(&mut self, local: Local, first: Kind, last: Kind) {
        self.op().local_get(local).i64_const(32).i64_shr_u().i32_wrap_i64().i32_const(first as i32);
        match last as i32 - first as i32 {
            0 => _ = self.op().i32_ne(),
            more => _ = self.op().i32_sub().i32_const(more).i32_gt_u(),
        }
        self.give_up_if();
    }

    pub fn require(&mut self, local: Local, kind: Kind) {
        self.require_kinds(local, kind, kind);
    }

    /// As [`require`](Assembler::require), and then `P` has its address.
    pub fn require_at(&mut self, local: Local, kind: Kind) {
        self.require(local, kind);
        self.op().local_get(local).i32_wrap_i64().local_set(P);
    }

    /// Gives up unless all `locals` are small integers.
    pub fn require_ints(&mut self, locals: &[Local]) {
        self.get(locals);
        (1..locals.len()).for_each(|_| _ = self.op().i64_and());
        self.op().i64_const(LEAST_INT as i64).i64_lt_u();
        self.give_up_if();
    }

    /// Takes the low half of a value.
    pub fn make(&mut self, kind: Kind) {
        self.op().i64_extend_i32_u().i64_const((kind as i64) << 32).i64_or();
    }

    /// Takes its arguments.
    pub fn call(&mut self, Callee(place, signature): Callee) {
        let signature = self.module.type_of(signature);
        self.op().i32_const(place as i32).call_indirect(0, signature);
    }

    /// Notes which instruction runs, for a traceback and for the report.
    pub fn note_offset(&mut self, offset: i32) {
        self.op().local_get(FRAME).i32_const(offset).i32_store(at(8 * OFFSET));
    }

    /// As [`call`](Assembler::call), for one that may raise. `T` then has the result too.
    pub fn try_call(&mut self, callee: Callee) {
        self.note_offset(self.current.offset as i32);
        self.call(callee);
        self.check_result();
    }

    /// Takes what a call gave, and leaves it unless that has raised.
    pub fn check_result(&mut self) {
        self.op().local_tee(T).i64_eqz();
        self.branch_if(self.on_failure());
        self.get(&[T]);
    }

    pub fn on_failure(&self) -> Label {
        self.current.failure().map_or(Label::Raise, Label::To)
    }
}
