//! The functions that have been compiled, and the frames in which they run.
//!
//! A function's values are in WebAssembly's locals, where the collector cannot see them. So before a
//! call that may take long, it *shows* them in its frame, and shares its mark with the callee.

use crate::python::Object;
use crate::single::{QuickMap, Single, key_of};
use crate::values::collector::{self, Mark};
use crate::values::records::generator::{RUNNING, STATE, VARIABLES};
use crate::values::{Value, py};
use pyo3::ffi;
use pyo3::prelude::*;
use std::cell::OnceCell;
use std::ffi::c_int;
use std::ops::Range;

/// The values in a frame. A function with more variables and stack is not compiled.
pub const FRAME: usize = 256;
/// The last of them holds the offset of the instruction that is running.
pub const OFFSET: usize = FRAME - 1;
/// Deeper calls are left to CPython, whose frames take none of the sandbox's stack.
const DEEPEST: usize = 200;

/// One function's code, with its module's globals.
pub struct Unit {
    pub code: Object<'static>,
    pub globals: Object<'static>,
    pub builtins: Object<'static>,
    /// Its place among the functions of the compiled module.
    pub number: usize,
    /// The names of its variables, of which its parameters come first.
    pub names: Vec<Value>,
    pub positional_only: usize,
    pub positional: usize,
    pub named_only: usize,
    pub has_rest: bool,
    pub has_named_rest: bool,
    /// For a generator: how many values it has to keep while it waits.
    pub generator_slots: Option<usize>,
    pub catches: bool,
    /// It has a `yield from`.
    pub delegates: bool,
    /// What its tracebacks show.
    pub frame: OnceCell<Object<'static>>,
}

/// By the address of their code.
pub static UNITS: Single<QuickMap<&'static Unit>> = QuickMap::new();
/// Where the module's functions begin in the table. The module writes it when it starts.
pub static FIRST_FUNCTION: Single<usize> = Single::new(0);

#[repr(C)]
pub struct Frame {
    pub values: [Value; FRAME],
    pub mark: Mark,
    unit: Option<&'static Unit>,
    /// Set only if the unit is a generator's.
    pub generator: Value,
    /// The values that it shows to the collector.
    pub shown: Range<usize>,
    /// Its caller shows its values, and no other code lies between them.
    shares_mark: bool,
}

struct Stack {
    /// A frame stays where it is while its function runs.
    frames: Vec<&'static mut Frame>,
    depth: usize,
    /// How many more calls CPython allows before it raises `RecursionError`.
    remaining: *mut c_int,
}

static STACK: Single<Stack> =
    Single::new(Stack { frames: Vec::new(), depth: 0, remaining: std::ptr::null_mut() });

/// Call it before any compiled code runs.
pub fn prepare() {
    /// In a thread's state, in words. The limit itself follows.
    const REMAINING: usize = 8;
    // SAFETY: the state is longer than that, and the assertion shows that these are the fields.
    unsafe {
        let remaining = ffi::PyThreadState_Get().cast::<c_int>().add(REMAINING);
        assert_eq!(*remaining.add(1), ffi::Py_GetRecursionLimit());
        STACK.get().remaining = remaining;
    }
}

/// Whether another call can run here. If not, CPython makes it, or raises `RecursionError`.
#[inline(always)]
pub fn has_room() -> bool {
    STACK.get().depth < DEEPEST && can_recurse()
}

#[inline(always)]
pub fn can_recurse() -> bool {
    // SAFETY: `prepare` found it.
    unsafe { *STACK.get().remaining > 1 }
}

/// The frame for the next call.
#[inline(always)]
pub fn next_frame() -> &'static mut Frame {
    let stack = STACK.get();
    if stack.depth == stack.frames.len() {
        add_frame(stack);
    }
    stack.frames[stack.depth]
}

#[cold]
fn add_frame(stack: &mut Stack) {
    let (values, mark) = ([Value::UNSET; FRAME], Mark::now());
    let frame = Frame {
        values,
        mark,
        unit: None,
        generator: Value::UNSET,
        shown: 0..0,
        shares_mark: false,
    };
    stack.frames.push(Box::leak(frame.into()));
}

/// For the function that is running, which has put its `count` values at the start of its frame.
#[cold]
pub extern "C" fn collect(count: usize) -> Value {
    let frames = &mut STACK.get().frames[..STACK.get().depth];
    frames[frames.len() - 1].shown = 0..count;
    let first = frames.iter().rposition(|it| !it.shares_mark).expect("the first has no caller");
    let sharing = || &mut STACK.get().frames[first..STACK.get().depth];
    let Frame { unit, generator, mark, .. } = *frames[first];
    if let Some(slots) = unit.and_then(|it| it.generator_slots)
        && generator.number(STATE) == RUNNING
    {
        // What it saved at its last `yield` is out of date.
        (0..slots).for_each(|place| generator.set_slot(VARIABLES + place, Value::UNSET));
    }
    let mut roots = sharing().iter_mut().flat_map(|it| &mut it.values[it.shown.clone()]);
    let mark = collector::collect(mark, &mut roots);
    sharing().iter_mut().for_each(|it| it.mark = mark);
    Value::NONE
}

/// With neither a loop nor a recursion, a function leaves too little behind to need this.
#[cold]
fn collect_if_recursive(unit: &Unit, result: Option<Value>) -> Option<Value> {
    let (own, callers) = STACK.get().frames[..STACK.get().depth].split_last_mut()?;
    if !callers.iter().any(|it| it.unit.is_some_and(|it| it.number == unit.number)) {
        return result;
    }
    let error = PyErr::take(py());
    own.values[0] = result.unwrap_or(Value::NONE);
    collect(1);
    error.into_iter().for_each(|it| it.restore(py()));
    result.map(|_| STACK.get().frames[STACK.get().depth - 1].values[0])
}

/// Set when compiled code leaves something to CPython: the function, and the offset in it.
pub static LEFT_TO_PYTHON: Single<Option<(&Unit, usize)>> = Single::new(None);

pub fn note_left_to_python() {
    let stack = STACK.get();
    if let Some(frame) = stack.depth.checked_sub(1).map(|it| &stack.frames[it]) {
        let offset = frame.values.as_ptr().wrapping_add(OFFSET).cast::<usize>();
        // SAFETY: the function that runs has set it.
        *LEFT_TO_PYTHON.get() = frame.unit.map(|unit| (unit, unsafe { *offset }));
    }
}

impl Unit {
    /// The unit of a function of CPython's, if it has been compiled.
    #[inline(always)]
    pub fn of(function: &ffi::PyFunctionObject) -> Option<&'static Unit> {
        let unit = UNITS.get().get(key_of(function.func_code))?;
        unit.is_of(function).then_some(unit)
    }

    #[inline(always)]
    pub fn is_of(&self, function: &ffi::PyFunctionObject) -> bool {
        function.func_code == self.code.as_ptr() && function.func_globals == self.globals.as_ptr()
    }

    #[inline(always)]
    pub fn at(address: usize) -> Option<&'static Unit> {
        // SAFETY: it is 0 or the address of a unit, and those are never freed.
        unsafe { (address as *const Unit).as_ref() }
    }

    pub fn parameters(&self) -> usize {
        self.positional
            + self.named_only
            + usize::from(self.has_rest)
            + usize::from(self.has_named_rest)
    }

    /// `frame` is the [next](next_frame). It holds the function and its arguments, or a generator's state.
    /// Callers need no value from after the `mark`, but for those shown by one that `shares_mark`.
    #[inline(always)]
    pub fn run(&'static self, frame: &mut Frame, mark: Mark, shares_mark: bool) -> Option<Value> {
        type Entry = extern "C" fn(*mut Frame) -> Option<Value>;
        (frame.unit, frame.mark, frame.shares_mark) = (Some(self), mark, shares_mark);
        // SAFETY: a function's address is its place in the table, where the module has put it.
        unsafe {
            let entry = std::mem::transmute::<usize, Entry>(*FIRST_FUNCTION.get() + self.number);
            let remaining = STACK.get().remaining;
            (STACK.get().depth, *remaining) = (STACK.get().depth + 1, *remaining - 1);
            let mut result = entry(frame);
            if frame.mark.is_due() {
                result = collect_if_recursive(self, result);
            }
            (STACK.get().depth, *remaining) = (STACK.get().depth - 1, *remaining + 1);
            result
        }
    }
}

/// CPython's own fields of `object`, if that is a function in Python.
#[inline(always)]
pub fn as_function<'a>(object: &'a Bound<'_, PyAny>) -> Option<&'a ffi::PyFunctionObject> {
    // SAFETY: it has that layout if it is of that class.
    unsafe { (ffi::PyFunction_Check(object.as_ptr()) != 0).then(|| &*object.as_ptr().cast()) }
}
