//! The functions that have been compiled, and the frames in which they run.

use crate::python::Object;
use crate::single::{QuickMap, Single, key_of};
use crate::values::Value;
use pyo3::ffi;
use pyo3::prelude::*;
use std::cell::OnceCell;
use std::ffi::c_int;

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
struct Frame {
    values: [Value; FRAME],
    unit: *const Unit,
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
pub fn next_frame() -> &'static mut [Value; FRAME] {
    let stack = STACK.get();
    if stack.depth == stack.frames.len() {
        add_frame(stack);
    }
    &mut stack.frames[stack.depth].values
}

#[cold]
fn add_frame(stack: &mut Stack) {
    stack
        .frames
        .push(Box::leak(Box::new(Frame { values: [Value::UNSET; FRAME], unit: std::ptr::null() })));
}

/// Set when compiled code leaves something to CPython: the function, and the offset in it.
pub static LEFT_TO_PYTHON: Single<Option<(&Unit, usize)>> = Single::new(None);

pub fn note_left_to_python() {
    let stack = STACK.get();
    if let Some(frame) = stack.depth.checked_sub(1).map(|it| &stack.frames[it]) {
        let offset = frame.values.as_ptr().wrapping_add(OFFSET).cast::<usize>();
        // SAFETY: the function that runs has set both.
        *LEFT_TO_PYTHON.get() = Some(unsafe { (&*frame.unit, *offset) });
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

    /// `frame` is the [next](next_frame). It holds the function and its arguments, or a generator.
    #[inline(always)]
    pub fn run(&self, frame: &mut [Value; FRAME]) -> Option<Value> {
        type Entry = extern "C" fn(*mut Value) -> Option<Value>;
        // SAFETY: a function's address is its place in the table, where the module has put it.
        unsafe {
            let entry = std::mem::transmute::<usize, Entry>(*FIRST_FUNCTION.get() + self.number);
            let remaining = STACK.get().remaining;
            (*frame.as_mut_ptr().cast::<Frame>()).unit = self;
            (STACK.get().depth, *remaining) = (STACK.get().depth + 1, *remaining - 1);
            let result = entry(frame.as_mut_ptr());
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
