//! Python's builtins and library, for [values](crate::values).
//!
//! Each function here takes the plain cases of one of CPython's, which is known by its identity. For any
//! other case, and so for nearly every error, it gives `None` before it has had any effect, and
//! CPython's own is called. So one that has taken an item from an iterator must finish the call itself.

mod addresses;
pub mod builtins;
pub mod characters;
mod codecs;
mod containers;
pub mod dates;
pub mod decimals;
pub mod enums;
pub mod format;
pub mod json;
mod loops;
mod matcher;
pub mod math;
pub mod patterns;
mod program;
pub mod sets;
mod similarity;
pub mod sorting;
pub mod strptime;
mod texts;
pub mod url;

use crate::instructions::listed;
use crate::python::{Object, class};
use crate::single::{QuickMap, Single, key_of};
use crate::values::{Kind, Value, constants, py};
use pyo3::ffi;
use pyo3::prelude::*;

type Entry = extern "C" fn(*const Value, usize) -> Option<Value>;
/// It takes the arguments by place, and one for each name, which is unset if it was not given.
type WithNames = Box<dyn Fn(&[Value], &[Value]) -> Option<Value>>;
/// It takes the arguments by place, the names of the others, and those.
type WithAnyNames = fn(&[Value], &[Value], &[Value]) -> Option<Value>;
const MOST_NAMES: usize = 8;

/// The named arguments that a function takes.
enum Names {
    None,
    These(Vec<Value>, WithNames),
    Any(WithAnyNames),
}

/// Compiled code reads the first field.
#[repr(C)]
pub struct Native {
    /// For a call with no named arguments. A method's receiver comes first.
    pub entry: Entry,
    pub name: Value,
    pub is_method: bool,
    names: Names,
}

/// By the address of what each stands in for. A method in C is also under that of its definition.
static NATIVES: Single<QuickMap<*const Native>> = QuickMap::new();

#[inline(always)]
pub fn native_for(object: &Object) -> Option<&'static Native> {
    // SAFETY: it is never freed, and changes only while the library is installed.
    NATIVES.get().get(key_of(object.as_ptr())).map(|it| unsafe { &*it })
}

/// For a method in C that is bound, such as `PATTERN.search`: the library's, and its receiver.
#[inline(always)]
pub fn native_for_bound<'a>(
    object: &'a Object,
) -> Option<(&'static Native, Borrowed<'a, 'static, PyAny>)> {
    // SAFETY: it has these fields if it is of one of those classes, and a native is never freed.
    unsafe {
        let class = ffi::Py_TYPE(object.as_ptr());
        let is_in_c =
            class == &raw mut ffi::PyCFunction_Type || class == &raw mut ffi::PyCMethod_Type;
        let bound = is_in_c.then(|| &*object.as_ptr().cast::<ffi::PyCFunctionObject>())?;
        Some((
            &*NATIVES.get().get(key_of(bound.m_ml))?,
            Borrowed::from_ptr_or_opt(py(), bound.m_self)?,
        ))
    }
}

impl Native {
    /// One that takes no case.
    pub fn by_name(name: Value) -> Native {
        Native { entry: entry(|_| None), name, is_method: true, names: Names::None }
    }

    pub fn as_method(&'static self) -> Value {
        Value::new(Kind::Method, (&raw const *self).addr() as u32)
    }

    #[inline(always)]
    pub fn of_method(method: Value) -> &'static Native {
        // SAFETY: `as_method` made it.
        unsafe { &*(method.low() as *const Native) }
    }

    #[inline(always)]
    pub fn call_named(&self, arguments: &[Value], names: &[Value]) -> Option<Value> {
        if names.is_empty() {
            return (self.entry)(arguments.as_ptr(), arguments.len());
        }
        self.call_with_names(arguments, names)
    }

    #[inline(never)]
    fn call_with_names(&self, arguments: &[Value], names: &[Value]) -> Option<Value> {
        let (by_place, by_name) = arguments.split_at(arguments.len() - names.len());
        let (own, function) = match &self.names {
            Names::None => return None,
            Names::These(own, function) => (own, function),
            Names::Any(function) => return function(by_place, names, by_name),
        };
        let mut named = [Value::UNSET; MOST_NAMES];
        for (name, &value) in names.iter().zip(by_name) {
            named[own.iter().position(|it| it == name)?] = value;
        }
        function(by_place, &named[..own.len()])
    }

    /// Lets it take named arguments as `**kwargs` does.
    fn with_any_names(&mut self, function: WithAnyNames) {
        self.names = Names::Any(function);
    }
}

/// `function` as one that compiled code can call.
fn entry<F: Fn(&[Value]) -> Option<Value> + Copy>(_function: F) -> Entry {
    extern "C" fn call<F: Fn(&[Value]) -> Option<Value>>(
        first: *const Value,
        count: usize,
    ) -> Option<Value> {
        const { assert!(size_of::<F>() == 0) };
        // SAFETY: it has no bytes, and `entry` was given one, which can be copied.
        let function: F = unsafe { std::mem::zeroed() };
        function(listed(first, count))
    }
    call::<F>
}

/// A module or a class, whose members are being stood in for.
struct Owner {
    members: Object<'static>,
    is_class: bool,
}

impl Owner {
    fn module(name: &str) -> Owner {
        let module = py().import(name).expect("the library has the module");
        Owner { members: module.dict().into_any(), is_class: false }
    }

    fn class(module: &str, name: &str) -> Owner {
        let members = Owner::module(module).member(name).getattr("__dict__");
        Owner { members: members.expect("a class has members"), is_class: true }
    }

    /// Its one member is `function`, under `name`.
    fn of_function(name: &str, function: &Object) -> Owner {
        let members = pyo3::types::PyDict::new(py());
        members.set_item(name, function).expect("it is a dict");
        Owner { members: members.into_any(), is_class: false }
    }

    /// For the function that the descriptor `name` has as its `part`.
    fn within(&self, name: &str, part: &str) -> Owner {
        Owner::of_function(part, &self.member(name).getattr(part).expect("it is such a descriptor"))
    }

    fn member(&self, name: &str) -> Object<'static> {
        self.members.get_item(name).unwrap_or_else(|_| panic!("the library has `{name}`"))
    }

    /// For a `function` of exactly this many arguments.
    fn add<const COUNT: usize>(
        &self,
        name: &str,
        function: impl Fn([Value; COUNT]) -> Option<Value> + Copy,
    ) {
        self.add_any(name, move |it| function(exactly(it)?));
    }

    /// Its last parameters are optional, and may be given by these `names`.
    fn add_named<const COUNT: usize, const NAMES: usize>(
        &self,
        name: &str,
        names: [&str; NAMES],
        function: impl Fn([Value; COUNT]) -> Option<Value> + Copy + 'static,
    ) {
        let with_names = Box::new(move |it: &[_], named: &[_]| function(merged(it, named)?));
        let native = self.add_any(name, move |it| function(padded(it, COUNT - NAMES)?));
        native.names = Names::These(names.map(constants::name).into(), with_names);
    }

    /// The `function` is as [`WithNames`], for options that can be given only by these `names`.
    fn add_with_options<const NAMES: usize>(
        &self,
        name: &str,
        names: [&str; NAMES],
        function: impl Fn(&[Value], &[Value]) -> Option<Value> + Copy + 'static,
    ) {
        let native = self.add_any(name, move |it| function(it, &[Value::UNSET; NAMES]));
        native.names = Names::These(names.map(constants::name).into(), Box::new(function));
    }

    fn add_any(
        &self,
        name: &str,
        function: impl Fn(&[Value]) -> Option<Value> + Copy,
    ) -> &'static mut Native {
        let (member, name) = (self.member(name), constants::name(name));
        let is_of_class = member.is_exact_instance(class!("types", "ClassMethodDescriptorType"));
        let is_method = self.is_class && !is_of_class && member.hasattr("__get__").unwrap_or(false);
        let native = Native { entry: entry(function), name, is_method, names: Names::None };
        let native = Box::into_raw(native.into());
        if is_of_class || member.is_exact_instance(class!("types", "MethodDescriptorType")) {
            // SAFETY: both classes have these fields.
            let definition =
                unsafe { (*member.as_ptr().cast::<ffi::PyMethodDescrObject>()).d_method };
            NATIVES.get().set(key_of(definition), Some(native));
        }
        // The reference is kept, so that nothing else can have this address.
        NATIVES.get().set(key_of(member.into_ptr()), Some(native));
        // SAFETY: it has just been made.
        unsafe { &mut *native }
    }
}

/// The arguments, if there are from `least` to `COUNT`. Those that were not given are unset.
#[inline(always)]
fn padded<const COUNT: usize>(arguments: &[Value], least: usize) -> Option<[Value; COUNT]> {
    let at = |place: usize| arguments.get(place).copied().unwrap_or(Value::UNSET);
    (least..=COUNT).contains(&arguments.len()).then(|| std::array::from_fn(at))
}

#[inline(always)]
fn exactly<const COUNT: usize>(arguments: &[Value]) -> Option<[Value; COUNT]> {
    arguments.try_into().ok()
}

/// For parameters that may be given either way: `named` are the last ones.
fn merged<const COUNT: usize>(arguments: &[Value], named: &[Value]) -> Option<[Value; COUNT]> {
    let mut all = padded::<COUNT>(arguments, COUNT - named.len())?;
    for (place, value) in (COUNT - named.len()..).zip(named).filter(|it| *it.1 != Value::UNSET) {
        (std::mem::replace(&mut all[place], *value) == Value::UNSET).then_some(())?;
    }
    Some(all)
}

/// An optional argument that is a small integer.
#[inline(always)]
fn int_or(value: Value, default: i64) -> Option<i64> {
    value.given().map_or(Some(default), Value::as_index)
}

/// For `mr.words`.
pub fn install_words(function: &Object) {
    Owner::of_function("words", function).add("words", |[text]| {
        let found =
            crate::values::List::with_capacity(&[], (text.as_text()?.len() / 4 + 1).min(64));
        mr_guest::text::words(text.as_text()?).for_each(|word| found.push(text.part(word)));
        Some(found.0)
    });
}

/// Call it while the runtime is built, before any script can replace what is stood in for.
pub fn install() {
    addresses::install();
    builtins::install();
    characters::install();
    codecs::install();
    containers::install();
    dates::install();
    decimals::install();
    enums::install();
    json::install();
    loops::install();
    math::install();
    patterns::install();
    sets::install();
    similarity::install();
    sorting::install();
    texts::install();
    url::install();
}
