//! Finds the functions that some given ones may call: through globals, modules, closures, classes and
//! small containers. One that is missed is only interpreted.

use super::bytecode::Code;
use super::opcodes::{LOAD_ATTR, LOAD_GLOBAL, PUSH_EXC_INFO, SEND};
use super::refusals;
use crate::instructions::units::Unit;
use crate::library;
use crate::python::{self, Object, class};
use crate::single::Map;
use crate::values::constants;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction, PyList, PyModule, PyTuple, PyType};
use std::collections::{BTreeSet, VecDeque};

/// The instructions that are compiled for one step, and of those, for functions of libraries.
pub const INSTRUCTIONS: usize = 6_000;
const OF_LIBRARIES: usize = 2_000;
/// The items of a container that are looked at, and the objects in all.
const ITEMS: usize = 64;
const OBJECTS: usize = 10_000;

/// The special methods that code calls without naming them, for most records.
const IMPLIED: &str = "init new call contains getitem eq lt hash add sub mul len";

pub struct Found {
    pub unit: &'static Unit,
    pub code: Code,
}

#[derive(Default)]
struct Search<'a> {
    own: &'a [String],
    /// Objects to look at, and then the functions of libraries among them.
    pending: VecDeque<Object<'static>>,
    of_libraries: VecDeque<Object<'static>>,
    /// By their addresses, which no others can have while these are held.
    seen: Map<usize, Object<'static>>,
    /// The attributes that the compiled code names, and the members of classes that it has not named.
    attributes: BTreeSet<String>,
    members: Vec<(String, Object<'static>)>,
    room: usize,
    found: Vec<Found>,
    functions: Vec<Object<'static>>,
}

/// Gives their code, and the functions that have it.
pub fn all(
    roots: impl Iterator<Item = Object<'static>>,
    own: &[String],
) -> PyResult<(Vec<Found>, Vec<Object<'static>>)> {
    let attributes = IMPLIED.split(' ').map(|name| format!("__{name}__")).collect();
    let (pending, room) = (roots.collect(), INSTRUCTIONS);
    let mut search = Search { own, pending, attributes, room, ..Search::default() };
    search.look_at_pending()?;
    search.room = search.room.min(OF_LIBRARIES);
    while let Some(function) = search.of_libraries.pop_front() {
        search.add_function(&function)?;
        search.look_at_pending()?;
    }
    Ok((search.found, search.functions))
}

/// The function that runs first when `callee` is called, if that is Python's and the library has no quick way.
pub fn function_called(callee: &Object<'static>) -> PyResult<Option<Object<'static>>> {
    if library::native_for(callee).is_some() {
        Ok(None)
    } else if callee.is_exact_instance_of::<PyFunction>() {
        Ok(Some(callee.clone()))
    } else if callee.is_exact_instance(class!("functools", "partial")) {
        function_called(&callee.getattr("func")?)
    } else if callee.is_exact_instance(class!("functools", "_lru_cache_wrapper")) {
        function_called(&callee.getattr("__wrapped__")?)
    } else if callee.is_exact_instance(class!("types", "MethodType")) {
        function_called(&callee.getattr("__func__")?)
    } else {
        let method = callee.get_type().getattr_opt("__call__")?;
        method
            .filter(|it| it.is_exact_instance_of::<PyFunction>())
            .map_or(Ok(None), |it| function_called(&it))
    }
}

impl Search<'_> {
    fn is_new(&mut self, object: &Object<'static>) -> bool {
        self.seen.len() < OBJECTS
            && self.seen.insert(object.as_ptr().addr(), object.clone()).is_none()
    }

    fn look_at_pending(&mut self) -> PyResult<()> {
        loop {
            let named = self.members.extract_if(.., |member| self.attributes.contains(&member.0));
            self.pending.extend(named.map(|member| member.1));
            if self.pending.is_empty() {
                return Ok(());
            }
            while let Some(object) = self.pending.pop_front() {
                if library::native_for(&object).is_none() && self.is_new(&object) {
                    self.look_at(object)?;
                }
            }
        }
    }

    /// It runs none of the script's code: it asks only objects of the builtin classes.
    fn look_at(&mut self, object: Object<'static>) -> PyResult<()> {
        let is = |class| object.is_exact_instance(class);
        let parts: &[&str] = if object.is_exact_instance_of::<PyFunction>() {
            let file = object.getattr("__code__")?.getattr("co_filename")?.to_string();
            match self.own.iter().any(|start| file.starts_with(start)) {
                true => self.add_function(&object)?,
                false => self.of_libraries.push_back(object.clone()),
            }
            &[]
        } else if is(class!("functools", "partial")) {
            &["func", "args", "keywords"]
        } else if is(class!("types", "MethodType")) {
            &["__func__", "__self__"]
        } else if is(class!("functools", "_lru_cache_wrapper")) {
            &["__wrapped__"]
        } else if is(class!("builtins", "property")) {
            &["fget"]
        } else if is(class!("builtins", "staticmethod")) || is(class!("builtins", "classmethod")) {
            &["__func__"]
        } else {
            return self.look_inside(object);
        };
        for name in parts {
            self.pending.extend(object.getattr_opt(name)?);
        }
        Ok(())
    }

    fn look_inside(&mut self, object: Object<'static>) -> PyResult<()> {
        // SAFETY: it is given classes.
        let fields = |class: &Object| unsafe { &*class.as_ptr().cast::<ffi::PyTypeObject>() };
        let is_in_python =
            |class: &Object| fields(class).tp_flags & ffi::Py_TPFLAGS_IMMUTABLETYPE == 0;
        if let Ok(dict) = object.cast_exact::<PyDict>() {
            self.pending.extend(dict.iter().take(ITEMS).map(|entry| entry.1));
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            self.pending.extend(list.iter().take(ITEMS));
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            self.pending.extend(tuple.iter().take(ITEMS).chain([object.get_type().into_any()]));
        } else if let Ok(class) = object.cast::<PyType>() {
            for base in class.mro().iter().filter(is_in_python) {
                // SAFETY: a class that is in Python holds a dict.
                let members = unsafe { Bound::from_borrowed_ptr(base.py(), fields(&base).tp_dict) };
                for (name, member) in members.cast::<PyDict>()? {
                    self.members.extend(python::as_str(&name).map(|name| (name.into(), member)));
                }
            }
        } else if is_in_python(&object.get_type()) {
            self.pending.push_back(object.get_type().into_any());
        }
        Ok(())
    }

    fn add_function(&mut self, function: &Object<'static>) -> PyResult<()> {
        let scopes = [function.getattr("__globals__")?, function.getattr("__builtins__")?];
        if scopes.iter().all(|it| it.is_exact_instance_of::<PyDict>()) {
            self.add_code(&function.getattr("__code__")?, &scopes)?;
            self.functions.push(function.clone());
        }
        for cell in
            function.getattr("__closure__")?.extract::<Option<Vec<Object>>>()?.unwrap_or_default()
        {
            self.pending.extend(cell.getattr("cell_contents").ok().inspect(constants::expect));
        }
        let defaults = function.getattr("__defaults__")?.extract::<Option<Vec<Object>>>()?;
        self.pending.extend(defaults.into_iter().flatten().inspect(constants::expect));
        Ok(())
    }

    /// `scopes` are its globals and its builtins.
    fn add_code(
        &mut self,
        object: &Object<'static>,
        scopes: &[Object<'static>; 2],
    ) -> PyResult<()> {
        if self.found.iter().any(|it| it.code.object.is(object)) {
            return Ok(());
        }
        let code = refusals::checked(object, &scopes[0])?.ok();
        let Some(code) = code.filter(|it| it.instructions.len() <= self.room) else {
            return Ok(());
        };
        self.room -= code.instructions.len();
        let mut last = None;
        for (_, instruction) in code.reached() {
            let name = code.loaded_name(instruction).unwrap_or_default();
            last = match instruction.opcode {
                LOAD_GLOBAL => scopes.iter().find_map(|scope| scope.get_item(name).ok()),
                LOAD_ATTR => {
                    self.attributes.insert(name.into());
                    last.and_then(|it: Object| {
                        it.cast_into_exact::<PyModule>().ok()?.dict().get_item(name).ok()?
                    })
                }
                _ => None,
            };
            self.pending.extend(last.clone());
        }
        let inner: Vec<_> = code.inner().collect();
        let unit = Box::leak(Box::new(new_unit(&code, scopes, self.found.len())?));
        self.found.push(Found { unit, code });
        inner.iter().try_for_each(|it| self.add_code(it, scopes))
    }
}

fn new_unit(
    code: &Code,
    [globals, builtins]: &[Object<'static>; 2],
    number: usize,
) -> PyResult<Unit> {
    let count = |name| code.object.getattr(name)?.extract::<usize>();
    Ok(Unit {
        code: code.object.clone(),
        globals: globals.clone(),
        builtins: builtins.clone(),
        number,
        names: code.variables.iter().map(|name| constants::name(name)).collect(),
        positional_only: count("co_posonlyargcount")?,
        positional: count("co_argcount")?,
        named_only: count("co_kwonlyargcount")?,
        has_rest: code.flags & ffi::CO_VARARGS != 0,
        has_named_rest: code.flags & ffi::CO_VARKEYWORDS != 0,
        generator_slots: code.is_generator().then(|| code.generator_slots()),
        catches: code.reached().any(|it| it.1.opcode == PUSH_EXC_INFO),
        delegates: code.reached().any(|it| it.1.opcode == SEND),
        frame: Default::default(),
    })
}
