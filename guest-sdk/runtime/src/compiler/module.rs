//! The module: its imports, its functions, and the pool from which they load their constants.
//!
//! Its bytes hold no address of the script's objects, so every task of a step makes the same bytes.

use super::assembler::{Signature, at};
use super::discover::{Found, INSTRUCTIONS};
use super::function;
use crate::instructions::units::{FIRST_FUNCTION, Unit};
use crate::python::Object;
use crate::single::{Map, Single};
use crate::values::{Value, constants};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::borrow::Cow;
use wasm_encoder::{
    CodeSection, ElementSection, Elements, Function, FunctionSection, HeapType, ImportSection,
    MemoryType, NameMap, NameSection, RefType, StartSection, TableType, TypeSection, ValType,
};

/// No instruction takes more than three places.
static POOL: Single<[u64; 3 * INSTRUCTIONS]> = Single::new([0; _]);

/// What the functions of a module share.
#[derive(Default)]
pub struct Module {
    signatures: Vec<Signature>,
    used: usize,
    constants: Map<u64, u32>,
    /// By the address of a dict of variables, and a name in it.
    variables: Map<(usize, String), u32>,
    /// By the address of their code.
    pub units: Map<usize, &'static Unit>,
    /// The functions that may take long, with their names.
    pub long: Vec<(&'static Unit, String)>,
}

impl Module {
    pub fn type_of(&mut self, signature: Signature) -> u32 {
        let known = self.signatures.iter().position(|it| *it == signature);
        known.unwrap_or_else(|| {
            self.signatures.push(signature);
            self.signatures.len() - 1
        }) as u32
    }

    /// The address of a new place in the pool.
    pub fn place(&mut self, bits: u64) -> u32 {
        POOL.get()[self.used] = bits;
        self.used += 1;
        POOL.address() + 8 * (self.used as u32 - 1)
    }

    /// The address of a place that always holds `bits`.
    pub fn constant(&mut self, bits: u64) -> u32 {
        self.constants.get(&bits).copied().unwrap_or_else(|| {
            let place = self.place(bits);
            *self.constants.entry(bits).or_insert(place)
        })
    }

    /// The address of a place that holds the variable `name` of the first of `scopes` that has it, and
    /// what that is now. The place is unset from when that changes.
    pub fn variable(
        &mut self,
        scopes: &[&Object<'static>],
        name: &str,
    ) -> Option<(u32, Object<'static>)> {
        let now =
            scopes.iter().find_map(|scope| scope.cast::<PyDict>().ok()?.get_item(name).ok()?)?;
        let key = (scopes[0].as_ptr().addr(), name.to_owned());
        let place = self.variables.get(&key).copied().unwrap_or_else(|| {
            let place = self.place(constants::of(&now).bits());
            scopes
                .iter()
                .for_each(|scope| constants::watch_variable(scope, name, place as *mut Value));
            *self.variables.entry(key).or_insert(place)
        });
        Some((place, now))
    }
}

pub fn of(found: &[Found]) -> PyResult<Vec<u8>> {
    let units = found.iter().map(|it| (it.unit.code.as_ptr().addr(), it.unit)).collect();
    let all = Vec::from_iter(found.iter().map(|it| &*it.code.name));
    let long = found.iter().filter(|it| it.code.may_take_long(&all));
    let long = long.map(|it| (it.unit, it.code.name.clone())).collect();
    let mut module = Module { units, long, ..Module::default() };
    let (mut functions, mut bodies, mut names) =
        (FunctionSection::new(), CodeSection::new(), NameMap::new());
    let (entry, count) =
        (module.type_of((vec![ValType::I32], Some(ValType::I64))), found.len() as u32);
    for (number, it) in (0..).zip(found) {
        functions.function(entry);
        bodies.function(&function::of(it, &mut module)?);
        names.append(number, &it.code.object.getattr("co_qualname")?.to_string());
    }
    functions.function(module.type_of((Vec::new(), None)));
    bodies.function(&start(count as i32));

    let (mut types, mut imports, mut elements) =
        (TypeSection::new(), ImportSection::new(), ElementSection::new());
    for (parameters, result) in module.signatures {
        types.ty().function(parameters, result);
    }
    let memory = MemoryType {
        minimum: 0,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    let table = TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: 0,
        maximum: None,
        shared: false,
    };
    imports.import("env", "memory", memory).import("env", "table", table);
    elements.passive(Elements::Functions(Cow::Owned((0..count).collect())));
    let (mut whole, mut name_section) = (wasm_encoder::Module::new(), NameSection::new());
    name_section.functions(&names);
    let start = StartSection { function_index: count };
    whole.section(&types).section(&imports).section(&functions).section(&start);
    whole.section(&elements).section(&bodies).section(&name_section);
    Ok(whole.finish())
}

/// Adds the module's `count` functions to the table, and notes where.
fn start(count: i32) -> Function {
    let mut function = Function::new([(1, ValType::I32)]);
    let mut code = function.instructions();
    code.ref_null(HeapType::FUNC).i32_const(count).table_grow(0).local_set(0);
    code.local_get(0).i32_const(0).i32_const(count).table_init(0, 0);
    code.i32_const(0).local_get(0).i32_store(at(FIRST_FUNCTION.address() as usize)).end();
    function
}
