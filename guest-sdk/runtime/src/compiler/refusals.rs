//! The functions that stay in the interpreter, since compiled they could be told from Python's own.

use super::bytecode::{Code, Instruction};
use super::opcodes::*;
use crate::instructions::units::OFFSET;
use crate::python::{Object, class};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction};

/// A longer function would take more time to compile than most jobs have.
const INSTRUCTIONS: usize = 3_000;
/// These look at their caller's frame, which a compiled function does not have, or at addresses.
const GLOBALS: [&str; 9] =
    ["locals", "globals", "vars", "dir", "eval", "exec", "super", "id", "breakpoint"];
const ATTRIBUTES: [&str; 6] =
    ["_getframe", "currentframe", "warn", "tb_frame", "extract_stack", "print_stack"];

pub struct Refusal {
    pub offset: usize,
    pub why: String,
}

pub fn checked(
    code: &Object<'static>,
    globals: &Object<'static>,
) -> PyResult<Result<Code, Refusal>> {
    let code = Code::of(code)?;
    let has_rest = code.flags & (ffi::CO_VARARGS | ffi::CO_VARKEYWORDS) != 0;
    let whole = match () {
        () if code.flags & (ffi::CO_COROUTINE | ffi::CO_ASYNC_GENERATOR) != 0 => {
            Some("it is `async`")
        }
        () if code.flags & ffi::CO_OPTIMIZED == 0 => Some("it is no function"),
        () if code.is_generator() && has_rest => Some("it is a generator that takes `*` or `**`"),
        () if code.instructions.len() > INSTRUCTIONS => Some("it is too long"),
        () if code.variables.len() + code.stack >= OFFSET => Some("it has too many variables"),
        () => None,
    };
    let start = code.instructions.iter().find(|it| it.opcode == RESUME).map_or(0, |it| it.offset);
    let of_whole = whole.map(|why| Refusal { offset: start, why: why.into() });
    let of_one = |(place, it): (usize, &Instruction)| {
        Some(Refusal { offset: it.offset, why: why(&code, place, globals)? })
    };
    let refusal = of_whole.or_else(|| code.reached().find_map(of_one));
    Ok(refusal.map_or(Ok(code), Err))
}

fn why(code: &Code, place: usize, globals: &Object<'static>) -> Option<String> {
    let (all, it) = (&code.instructions, &code.instructions[place]);
    let is_dropped = |place: usize| all[place].opcode == POP_TOP;
    let is_fixed = |it: &Instruction| {
        matches!(it.opcode, LOAD_CONST | LOAD_GLOBAL | LOAD_ATTR | LOAD_COMMON_CONSTANT)
    };
    let gives_none =
        |it: &Instruction| it.opcode == LOAD_CONST && code.constants[it.argument].is_none();
    let is_jumped_to = || all.iter().any(|it| it.target == Some(place));
    let name = code.loaded_name(it);
    Some(match it.opcode {
        opcode if !is_known(opcode, it.argument) => unknown(opcode),
        // That of `super().method` is not called where it is loaded.
        LOAD_GLOBAL
            if name? == "super"
                && all[place + 1..].iter().take(3).any(|it| it.opcode == LOAD_SUPER_ATTR) =>
        {
            return None;
        }
        LOAD_GLOBAL if GLOBALS.contains(&name?) => format!("it uses `{}`", name?),
        LOAD_GLOBAL | LOAD_ATTR if ATTRIBUTES.contains(&name?) => format!("it uses `{}`", name?),
        // Compiled code keeps what it drops until the record ends, and so would close it late.
        LOAD_GLOBAL if is_generator_that_cleans_up(globals, name?) == Some(true) => {
            format!("it calls `{}`, which yields inside `with` or `finally`", name?)
        }
        IS_OP if !is_fixed(&all[place - 1]) => "it compares two variables with `is`".into(),
        YIELD_VALUE if it.argument == 0 && !is_dropped(place + 2) => {
            "it uses what `yield` gives".into()
        }
        RETURN_VALUE if code.is_generator() && (!gives_none(&all[place - 1]) || is_jumped_to()) => {
            "it is a generator that returns a value".into()
        }
        END_SEND if !is_dropped(place + 1) => "it uses what `yield from` gives".into(),
        YIELD_VALUE if acts_when_closed(code, place) => {
            "it yields where `finally` or a bare `except` would see it closed".into()
        }
        _ => return None,
    })
}

fn unknown(opcode: u8) -> String {
    let name =
        class!("opcode", "opname").get_item(opcode).map(|it| it.to_string()).unwrap_or_default();
    match &*name {
        "LOAD_BUILD_CLASS" => "it defines a class".into(),
        "CHECK_EG_MATCH" => "it uses `except*`".into(),
        "DELETE_GLOBAL" | "DELETE_DEREF" => {
            "it deletes a variable that other functions share".into()
        }
        _ => format!("it has the instruction {name}"),
    }
}

fn is_generator_that_cleans_up(globals: &Object<'static>, name: &str) -> Option<bool> {
    let function = globals.cast_exact::<PyDict>().ok()?.get_item(name).ok()??;
    let code = function.cast_exact::<PyFunction>().ok()?.getattr("__code__").ok()?;
    let flags: i32 = code.getattr("co_flags").ok()?.extract().ok()?;
    let code = (flags & ffi::CO_GENERATOR != 0).then(|| Code::of(&code))?.ok()?;
    let mut yields = code.reached().filter(|it| it.1.opcode == YIELD_VALUE);
    Some(yields.any(|(place, _)| acts_when_closed(&code, place)))
}

/// Whether anything would run if `GeneratorExit` came to the `yield` at `place`.
fn acts_when_closed(code: &Code, place: usize) -> bool {
    // That of `yield from` has a handler of its own, before those of the instruction after it.
    let mut handler = code.instructions[place + code.instructions[place].argument].handler;
    while let Some(mut place) = handler {
        handler = loop {
            let it = &code.instructions[place];
            place = match it.opcode {
                RERAISE => break it.handler,
                CHECK_EXC_MATCH => match code.instructions[place..].iter().find_map(|it| it.target)
                {
                    Some(unmatched) => unmatched,
                    None => return true,
                },
                _ if matches!(code.loaded_name(it), Some("GeneratorExit" | "BaseException")) => {
                    return true;
                }
                LOAD_GLOBAL | LOAD_ATTR | BUILD_TUPLE | PUSH_EXC_INFO | POP_EXCEPT
                | EXTENDED_ARG => place + 1,
                COPY | SWAP | POP_TOP | LOAD_CONST | STORE_FAST | DELETE_FAST
                | CALL_INTRINSIC_1 | NOP => place + 1,
                _ => return true,
            };
        };
    }
    false
}
