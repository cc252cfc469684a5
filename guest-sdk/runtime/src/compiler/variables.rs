//! Local variables, globals, cells, and the functions that a function defines.

use super::assembler::*;
use super::function::{Compiler, Hint, Operand};
use crate::instructions::variables;
use crate::values::records::closure;
use crate::values::{Kind, Value, constants};

impl Compiler<'_> {
    pub fn load(&mut self, variable: usize) {
        self.out.get(&[self.variable(variable)]);
        self.push(Hint::Nothing);
    }

    pub fn store(&mut self, variable: usize) -> &mut Self {
        let (from, to) = (self.pop().local, self.variable(variable));
        self.out.op().local_get(from).local_set(to);
        self
    }

    pub fn clear(&mut self, variable: usize) {
        let local = self.variable(variable);
        self.out.value(Value::UNSET);
        self.out.op().local_set(local);
    }

    pub fn check_bound(&mut self, variable: usize) -> &mut Self {
        let (local, name) = (self.variable(variable), self.unit.names[variable]);
        self.out.op().local_get(local).i64_const(Value::UNSET.bits() as i64).i64_eq();
        self.out.when(|out| {
            out.value(name);
            out.try_call(takes1(variables::unbound));
            out.op().drop();
        });
        self
    }

    pub fn load_global(&mut self, number: usize, is_called: bool) {
        let (unit, name) = (self.unit, &self.code.names[number]);
        let known = self.out.module.variable(&[&unit.globals, &unit.builtins], name);
        self.out.choose(|out| {
            if let Some((place, _)) = known {
                out.attempt(|out| {
                    out.load(place);
                    out.give_up_on(Value::UNSET.bits());
                });
            }
            out.address(unit);
            out.value(constants::name(name));
            out.try_call(takes2(variables::load_global));
        });
        self.push(known.map_or(Hint::Nothing, |(place, now)| Hint::Variable(place, now)));
        if is_called {
            self.push_no_receiver();
        }
    }

    fn first_outer(&self) -> usize {
        self.code.variables.len() - self.code.outer
    }

    pub fn make_cell(&mut self, variable: usize) {
        let local = self.variable(variable);
        self.out.get(&[local]);
        self.out.call(takes1(variables::new_cell));
        self.out.op().local_set(local);
    }

    pub fn take_outer_cells(&mut self) {
        for place in 0..self.code.outer {
            self.out.op().local_get(FUNCTION).i32_const(place as i32);
            self.apply(0, takes2(variables::outer_cell));
            self.store(self.first_outer() + place);
        }
    }

    pub fn load_cell(&mut self, variable: usize) {
        let (cell, name, is_outer) =
            (self.variable(variable), self.unit.names[variable], variable >= self.first_outer());
        self.out.choose(|out| {
            out.attempt(|out| {
                out.require_at(cell, Kind::Cell);
                out.op().local_get(P).i64_load(slot(0));
                out.give_up_on(Value::UNSET.bits());
            });
            out.get(&[cell]);
            out.value(name);
            out.number(is_outer.into());
            out.try_call(takes3(variables::load_cell));
        });
        self.push(Hint::Nothing);
    }

    pub fn make_function(&mut self) {
        let code = self.pop();
        let unit =
            code.constant().and_then(|it| self.out.module.units.get(&(it.low() as usize)).copied());
        let unit = unit.filter(|it| it.globals.as_ptr() == self.unit.globals.as_ptr());
        self.out.get(&[code.local]);
        self.out.value(constants::identity(&self.unit.globals));
        self.out.address(unit.map_or(std::ptr::null(), std::ptr::from_ref));
        self.out.call(takes3(variables::new_function));
        self.push(unit.map_or(Hint::Nothing, Hint::Function));
    }

    /// The function has only just been made.
    pub fn set_function_attribute(&mut self, flag: usize) {
        let (Operand { local: function, hint }, attribute) = (self.pop(), self.pop().local);
        let place = match flag {
            1 => closure::DEFAULTS,
            2 => closure::NAMED_DEFAULTS,
            8 => closure::CELLS,
            _ => closure::ANNOTATE,
        };
        self.out.op().local_get(function).i32_wrap_i64().local_get(attribute);
        self.out.op().i64_store(slot(place));
        self.out.get(&[function]);
        self.push(hint);
    }
}
