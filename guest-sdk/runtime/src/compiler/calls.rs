//! Attributes and calls. One of the library is called straight, once a test shows that it is the one.

use super::assembler::*;
use super::function::{Compiler, Hint, Operand};
use super::sequences::BYTE_COUNT;
use crate::instructions::attributes::{self, Site};
use crate::instructions::calls;
use crate::instructions::units::as_function;
use crate::library::{self, Native, characters, dates, patterns};
use crate::python::{Object, class};
use crate::values::{Dict, Kind, List, Value, constants};
use pyo3::prelude::*;
use pyo3::types::{PyModule, PyTuple};
use std::ops::Range;

/// The library's methods of this `name`, each with the first and the last kind that has it.
fn methods(name: &str) -> Vec<(Kind, Kind, &'static Native)> {
    let one = |kind, class| (kind, kind, class);
    let classes = [
        (Kind::Char, Kind::Wide, class!("builtins", "str")),
        one(Kind::List, class!("builtins", "list")),
        one(Kind::Dict, class!("builtins", "dict")),
        one(Kind::Set, class!("builtins", "set")),
        one(Kind::Match, class!("re", "Match")),
        one(Kind::Time, class!("datetime", "datetime")),
        one(Kind::Delta, class!("datetime", "timedelta")),
    ];
    let method = |(first, last, class): (_, _, &Object<'static>)| {
        let native = library::native_for(&class.getattr_opt(name).ok()??)?;
        native.is_method.then_some((first, last, native))
    };
    classes.into_iter().filter_map(method).take(2).collect()
}

impl Assembler<'_> {
    /// Gives up unless `local` is still what the variable at `place` was.
    fn require_variable(&mut self, local: Local, place: u32) {
        self.get(&[local]);
        self.load(place);
        self.op().i64_ne();
        self.give_up_if();
    }

    fn length(&mut self, value: Local) {
        for (kind, length) in [(Kind::Ascii, at(BYTE_COUNT)), (Kind::List, slot(List::LENGTH))] {
            self.attempt(|out| {
                out.require_at(value, kind);
                // A list that has moved seems empty.
                out.op().local_get(P).i32_load(length).local_tee(Q).i32_eqz();
                out.give_up_if();
                out.op().local_get(Q).i64_extend_i32_u();
                out.make_int();
            });
        }
    }

    fn extreme(&mut self, values: &[Local], is_least: bool) {
        self.require_ints(values);
        self.get(&values[..1]);
        for &other in &values[1..] {
            self.op().local_tee(T).local_get(other).local_get(T).local_get(other);
            match is_least {
                true => _ = self.op().i64_lt_u().select(),
                false => _ = self.op().i64_gt_u().select(),
            }
        }
    }

    /// For a method such as `isdigit`, of one character of ASCII. Each of its `members` has a bit.
    fn is_in_class(&mut self, character: Local, members: u128) {
        self.op().local_get(character).i64_const(Value::char('\0').bits() as i64).i64_sub();
        self.op().local_tee(T).i64_const(128).i64_ge_u();
        self.give_up_if();
        self.op().i64_const(members as i64).i64_const((members >> 64) as i64);
        self.op().local_get(T).i64_const(64).i64_lt_u().select();
        self.op().local_get(T).i64_shr_u().i64_const(1).i64_and();
        self.op().i64_const(Value::FALSE.bits() as i64).i64_or();
    }

    /// The attempts in line for the builtin `function`.
    fn builtin(&mut self, function: &Object, arguments: &[Local]) {
        let (is_min, is_max) =
            (function.is(class!("builtins", "min")), function.is(class!("builtins", "max")));
        match *arguments {
            [_, _, ..] if is_min || is_max => self.attempt(|out| out.extreme(arguments, is_min)),
            [value] if function.is(class!("builtins", "len")) => self.length(value),
            [value] if function.is(class!("builtins", "int")) => self.attempt(|out| {
                out.op().local_get(value).i64_const(Value::char('0').bits() as i64).i64_sub();
                out.op().local_tee(T).i64_const(9).i64_gt_u();
                out.give_up_if();
                out.get(&[T]);
                out.make_int();
            }),
            [value] if function.is(class!("builtins", "ord")) => self.attempt(|out| {
                out.require(value, Kind::Char);
                out.op().local_get(value).i32_wrap_i64().i64_extend_i32_u();
                out.make_int();
            }),
            _ => {}
        }
    }

    /// Leaves the address of the frame's value at `place`, and `count`.
    fn frame_from(&mut self, place: usize, count: usize) {
        self.op().local_get(FRAME).i32_const(8 * place as i32).i32_add().i32_const(count as i32);
    }

    /// Makes the call that is in the frame, and shows the caller's `live` values meanwhile.
    fn call_showing(&mut self, count: usize, names: Value, live: Range<Local>) {
        self.show(live.clone(), count + 2, |out| {
            out.frame_from(0, count);
            out.value(names);
            out.number(count + 2 + live.len());
            out.call(takes4(calls::call_showing));
        });
    }
}

impl Compiler<'_> {
    pub fn load_attribute(&mut self, name: &str, is_called: bool) {
        let Operand { local: owner, hint } = self.pop();
        let member = match &hint {
            Hint::Variable(place, now) => self.member(now, name).map(|it| (*place, it)),
            _ => None,
        };
        if is_called && member.is_none() {
            return self.load_method(owner, &hint, name);
        }
        let last_group = (name == "lastgroup").then_some(patterns::last_group as _);
        self.out.choose(|out| {
            if let Some((module, (place, _))) = member {
                out.attempt(|out| {
                    out.require_variable(owner, module);
                    out.load(place);
                    out.give_up_on(Value::UNSET.bits());
                });
            } else if let Some(known) = dates::attribute(name).or(last_group) {
                out.attempt(|out| {
                    out.get(&[owner]);
                    out.call(takes1(known));
                    out.give_up_on(0);
                });
            }
            out.get(&[owner]);
            out.value(constants::name(name));
            out.try_call(takes2(attributes::get));
        });
        self.push(member.map_or(Hint::Nothing, |(_, (place, now))| Hint::Variable(place, now)));
        if is_called {
            self.push_no_receiver();
        }
    }

    /// For a member of a module, or of a class that cannot change: its place in the pool, and what it is.
    fn member(&mut self, owner: &Object<'static>, name: &str) -> Option<(u32, Object<'static>)> {
        match owner.cast_exact::<PyModule>() {
            Ok(module) => self.out.module.variable(&[module.dict().as_any()], name),
            Err(_) => attributes::fixed_member(owner, name)
                .map(|(value, now)| (self.out.module.place(value.bits()), now)),
        }
    }

    fn load_method(&mut self, owner: Local, hint: &Hint, name: &str) {
        let receiver = owner + 1;
        self.out.op().local_get(owner).local_set(receiver);
        self.out.choose(|out| {
            let known = match hint {
                Hint::Variable(place, now) => {
                    attributes::builtin_method(now, name).map(|it| (*place, it))
                }
                _ => None,
            };
            if let Some((place, method)) = known {
                out.attempt(|out| {
                    out.require_variable(owner, place);
                    out.value(method.as_method());
                });
            }
            for (first, last, method) in methods(name).into_iter().filter(|_| known.is_none()) {
                out.attempt(|out| {
                    out.require_kinds(owner, first, last);
                    if first == Kind::Set {
                        // A frozen set lacks some of the methods.
                        out.op().local_get(owner).i32_wrap_i64().i64_load(slot(Dict::VALUES));
                        out.op().i64_const(Value::FALSE.bits() as i64).i64_ne();
                        out.give_up_if();
                    }
                    out.value(method.as_method());
                });
            }
            out.get(&[owner]);
            out.address(Box::leak(Box::new(Site::new(name))));
            out.get(&[FRAME]);
            out.try_call(takes3(attributes::method));
            out.op().local_get(FRAME).i64_load(at(0)).local_set(receiver);
        });
        self.push(Hint::Method(name.into()));
        self.stack.push(Hint::Nothing);
    }

    fn may_take_long(&self, callee: &Hint) -> bool {
        let mut long = self.out.module.long.iter();
        match callee {
            Hint::Nothing => true,
            Hint::Method(name) => long.any(|it| it.1 == *name),
            Hint::Variable(_, now) => {
                as_function(now).is_some_and(|now| long.any(|it| it.0.is_of(now)))
            }
            Hint::Function(unit) => long.any(|it| it.0.number == unit.number),
            _ => false,
        }
    }

    pub fn call_named(&mut self, count: usize) {
        let names = self.pop();
        let shows = self.may_take_long(&self.stack[self.stack.len() - count - 2]);
        let (call, live) = (self.pop_all(count + 2), self.live());
        self.out.store_in_frame(call);
        if let Some(names) = names.constant().filter(|_| shows) {
            self.out.note_offset(self.out.current.offset as i32);
            self.out.call_showing(count, names, live);
            self.out.check_result();
            return self.push(Hint::Nothing);
        }
        self.out.frame_from(0, count);
        self.out.get(&[names.local]);
        self.apply(0, takes3(calls::call_named_from_frame));
    }

    pub fn call(&mut self, count: usize) {
        let hints = self.stack[self.stack.len() - count - 2..].to_vec();
        let locals = self.pop_all(count + 2);
        let (callee, offset) = (locals[0], self.out.current.offset as i32);
        let native = match &hints[..2] {
            [Hint::Variable(place, now), Hint::NoReceiver] => {
                library::native_for(now).map(|it| (*place, now, it))
            }
            _ => None,
        };
        let (shows, live) = (self.may_take_long(&hints[0]), self.live());
        let method = if let Hint::Method(name) = &hints[0] { Some(&**name) } else { None };
        self.out.choose(|out| {
            if let Some((place, function, _)) = native {
                out.open(Label::Otherwise);
                out.require_variable(callee, place);
                out.builtin(function, &locals[2..]);
                out.close();
            } else if let (Some("append"), &[_, list, item]) = (method, &locals[..]) {
                out.attempt(|out| out.append(list, item));
            } else if let (Some(name), &[_, character]) = (method, &locals[..])
                && let Some(members) = characters::ascii_class(name)
            {
                out.attempt(|out| out.is_in_class(character, members));
            }
            out.store_in_frame(locals.iter().copied());
            out.note_offset(offset);
            // Where the library has no answer, it goes on to `finish_from_frame`.
            out.attempt(|out| {
                out.choose(|out| {
                    if let Some((place, _, native)) = native {
                        out.attempt(|out| {
                            out.require_variable(callee, place);
                            out.frame_from(2, count);
                            out.call(takes2(native.entry));
                        });
                    } else if method.is_some() {
                        out.attempt(|out| {
                            out.require(callee, Kind::Method);
                            out.frame_from(1, count + 1);
                            let signature = out.module.type_of(takes2(calls::call_from_frame).1);
                            out.op().local_get(callee).i32_wrap_i64().i32_load(at(0));
                            out.op().call_indirect(0, signature);
                        });
                    }
                    if shows {
                        let no_names = constants::of(&PyTuple::empty(crate::values::py()));
                        return out.call_showing(count, no_names, live);
                    }
                    out.frame_from(0, count);
                    out.call(takes2(calls::call_from_frame));
                });
                out.give_up_on(0);
            });
            out.frame_from(0, count);
            out.try_call(takes2(calls::finish_from_frame));
        });
        self.push(Hint::Nothing);
    }
}
