//! A code object's instructions, with where each may lead and how deep the stack is there.

use super::opcodes::*;
use crate::python::Object;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCode;
use std::ffi::c_int;

unsafe extern "C" {
    safe fn PyCompile_OpcodeStackEffectWithJump(
        opcode: c_int,
        argument: c_int,
        jump: c_int,
    ) -> c_int;
}

#[derive(Clone, Copy, Default)]
pub struct Instruction {
    pub opcode: u8,
    pub argument: usize,
    /// In bytes.
    pub offset: usize,
    /// The place of the instruction that it may jump to, and of the one that catches what it raises.
    pub target: Option<usize>,
    pub handler: Option<usize>,
    /// Of the stack before it. One that is never reached has none.
    pub depth: Option<usize>,
    /// For a handler: whether an offset lies under the exception on the stack.
    pub catches: Option<bool>,
}

pub struct Code {
    pub object: Object<'static>,
    pub name: String,
    pub instructions: Vec<Instruction>,
    pub constants: Vec<Object<'static>>,
    pub names: Vec<String>,
    /// The local ones, and then the `outer` ones.
    pub variables: Vec<String>,
    pub outer: usize,
    pub stack: usize,
    pub flags: c_int,
}

impl Instruction {
    pub fn falls_through(&self) -> bool {
        let jumps =
            matches!(self.opcode, JUMP_FORWARD | JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT);
        !jumps && !matches!(self.opcode, RETURN_VALUE | RAISE_VARARGS | RERAISE)
    }

    /// Its handler, unless it cannot raise. Nothing is thrown into a compiled generator.
    pub fn failure(&self) -> Option<usize> {
        self.handler.filter(|_| !matches!(self.opcode, YIELD_VALUE | RESUME | NOP | NOT_TAKEN))
    }

    fn effect(&self, jumps: bool) -> isize {
        PyCompile_OpcodeStackEffectWithJump(
            self.opcode.into(),
            self.argument as c_int,
            jumps.into(),
        ) as isize
    }
}

pub fn line(code: &Object, offset: usize) -> i32 {
    // SAFETY: it is code, and an offset past its end has no line.
    unsafe { ffi::PyCode_Addr2Line(code.as_ptr().cast(), offset as c_int) }
}

impl Code {
    pub fn of(object: &Object<'static>) -> PyResult<Code> {
        let texts = |name| object.getattr(name)?.extract::<Vec<String>>();
        let (mut variables, outer) = (texts("co_varnames")?, texts("co_freevars")?);
        for cell in texts("co_cellvars")? {
            if !variables.contains(&cell) {
                variables.push(cell);
            }
        }
        let mut instructions = decode(object.getattr("co_code")?.extract()?);
        add_handlers(&mut instructions, object.getattr("co_exceptiontable")?.extract()?);
        Ok(Code {
            object: object.clone(),
            name: object.getattr("co_name")?.extract()?,
            instructions,
            constants: object.getattr("co_consts")?.extract()?,
            names: texts("co_names")?,
            outer: outer.len(),
            variables: [variables, outer].concat(),
            stack: object.getattr("co_stacksize")?.extract()?,
            flags: object.getattr("co_flags")?.extract()?,
        })
    }

    /// The code of the functions and generators that it defines.
    pub fn inner(&self) -> impl DoubleEndedIterator<Item = Object<'static>> {
        self.constants.iter().filter(|it| it.is_exact_instance_of::<PyCode>()).cloned()
    }

    pub fn is_generator(&self) -> bool {
        self.flags & ffi::CO_GENERATOR != 0
    }

    /// Whether a call of it may take long: it loops, or names one of the compiled `functions`.
    pub fn may_take_long(&self, functions: &[&str]) -> bool {
        let mut names = self.names.iter().chain(&self.variables);
        let loops = self.reached().any(|it| it.1.opcode == JUMP_BACKWARD);
        !self.is_generator() && (loops || names.any(|it| functions.contains(&it.as_str())))
    }

    /// The values that a generator keeps while it waits: its variables, and its stack.
    pub fn generator_slots(&self) -> usize {
        let waits = self.reached().filter(|it| it.1.opcode == YIELD_VALUE);
        self.variables.len() + waits.filter_map(|it| it.1.depth).max().unwrap_or(0)
    }

    /// Those that can be reached, each with its place.
    pub fn reached(&self) -> impl Iterator<Item = (usize, &Instruction)> {
        self.instructions.iter().enumerate().filter(|(_, it)| it.depth.is_some())
    }

    /// The name that a `LOAD_GLOBAL` or a `LOAD_ATTR` loads.
    pub fn loaded_name(&self, instruction: &Instruction) -> Option<&str> {
        let loads = matches!(instruction.opcode, LOAD_GLOBAL | LOAD_ATTR);
        loads.then(|| &*self.names[instruction.argument >> 1])
    }
}

fn decode(bytes: &[u8]) -> Vec<Instruction> {
    let (mut all, mut high) = (Vec::new(), 0);
    for (place, &[opcode, low]) in
        bytes.as_chunks().0.iter().enumerate().filter(|it| it.1[0] != CACHE)
    {
        let argument = high << 8 | usize::from(low);
        high = if opcode == EXTENDED_ARG { argument } else { 0 };
        all.push(Instruction { opcode, argument, offset: 2 * place, ..Instruction::default() });
    }
    for place in 0..all.len() {
        let (end, distance) =
            (all.get(place + 1).map_or(bytes.len(), |it| it.offset), 2 * all[place].argument);
        let target = match all[place].opcode {
            JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT => end.checked_sub(distance),
            JUMP_FORWARD | FOR_ITER | SEND | POP_JUMP_IF_FALSE..=POP_JUMP_IF_TRUE => {
                Some(end + distance)
            }
            _ => None,
        };
        all[place].target = target.map(|offset| place_of(&all, offset));
    }
    all
}

fn place_of(all: &[Instruction], offset: usize) -> usize {
    all.partition_point(|it| it.offset < offset)
}

/// Also works out the depths, from the start and from each handler that can be reached.
fn add_handlers(all: &mut [Instruction], table: &[u8]) {
    let mut bytes = table.iter();
    let mut number = || {
        let mut number = 0;
        loop {
            let byte = bytes.next()?;
            number = number << 6 | usize::from(byte & 63);
            if byte & 64 == 0 {
                return Some(number);
            }
        }
    };
    let mut depths = vec![0; all.len()];
    while let [Some(start), Some(length), Some(target), Some(depth)] = [(); 4].map(|()| number()) {
        let [start, end, target] = [start, start + length, target].map(|it| place_of(all, 2 * it));
        all[start..end].iter_mut().for_each(|it| it.handler = Some(target));
        (all[target].catches, depths[target]) = (Some(depth & 1 == 1), depth / 2 + depth % 2 + 1);
    }
    let mut pending = vec![(0, 0)];
    while let Some((place, depth)) = pending.pop() {
        let it = &mut all[place];
        if it.depth.replace(depth).is_none() && is_known(it.opcode, it.argument) {
            let after = |jumps| usize::saturating_add_signed(depth, it.effect(jumps));
            pending.extend(it.failure().map(|handler| (handler, depths[handler])));
            pending.extend(it.target.map(|target| (target, after(true))));
            pending.extend(it.falls_through().then(|| (place + 1, after(false))));
        }
    }
}
