//! The expressions of `_exprs.py`. `None` is that one has raised.

use crate::array::row_of;
use crate::compiler::IS_ACTIVE;
use crate::instructions::units::{Unit, as_function};
use crate::instructions::{calls, items, iterators};
use crate::library::sorting;
use crate::observed::Forms;
use crate::python::{self, Object, class, each, sdk};
use crate::values::{Kind, List, Raise, Value, constants, fetched, heap};
use pyo3::prelude::*;
use std::cell::RefCell;

/// A row with no more fields is first searched for the very name that is asked for.
const FIELDS: usize = 32;

pub enum Expr {
    Whole,
    Constant(Value),
    Item(Value, Box<Expr>),
    Tuple(Vec<Expr>),
    /// With the block of its names.
    Row(Value, Vec<Expr>),
    Call(Box<Call>),
    /// `in_memory` of `_order.py`: the records that the second gives, in the order of the first.
    InOrder(Box<[Expr; 2]>),
    /// The call of an `Observer`.
    Observed(Box<Call>, Box<RefCell<Forms>>),
}

pub struct Call {
    function: Value,
    /// If it was compiled.
    unit: Option<&'static Unit>,
    of: Expr,
    /// If the function takes the parts of a record: the method that takes one apart.
    arguments: Option<Value>,
    parameters: Vec<Value>,
}

/// In a task that has compiled nothing, only CPython runs a script's function, even a builtin.
#[inline(always)]
pub fn call(function: Value, arguments: &[Value]) -> Option<Value> {
    match *IS_ACTIVE.get() {
        true => calls::call(function, arguments),
        false => calls::in_python(function, arguments, &[]),
    }
}

impl Expr {
    pub fn new(expr: &Object) -> PyResult<Self> {
        let part = |name: &str| Expr::new(&expr.getattr(name)?);
        Ok(match &*python::class_name(expr)? {
            "Whole" => Expr::Whole,
            "Constant" => Expr::Constant(constants::of(&expr.getattr("value")?)),
            "Item" => Expr::Item(constants::of(&expr.getattr("key")?), part("of")?.into()),
            "TupleOf" => Expr::Tuple(each(expr, "items", |item| Expr::new(&item))?),
            "RowOf" => Expr::Row(
                constants::row_keys(&each(expr, "fields", |it| {
                    Ok(constants::of(&it.get_item(0)?))
                })?)?,
                each(expr, "fields", |it| Expr::new(&it.get_item(1)?))?,
            ),
            _ => {
                let function = expr.getattr("function")?;
                if function.is_exact_instance(sdk!(expr.py(), "_observer", "Observer")) {
                    let forms = RefCell::new(Forms::new(&function)?);
                    return Ok(Expr::Observed(Call::new(expr)?.into(), forms.into()));
                }
                let is_order = function.is_exact_instance(class!("functools", "partial"))
                    && function.getattr("func")?.is(sdk!(expr.py(), "_order", "in_memory"));
                match is_order {
                    true => Expr::InOrder(
                        [Expr::new(&function.getattr("args")?.get_item(0)?)?, part("of")?].into(),
                    ),
                    false => Expr::Call(Call::new(expr)?.into()),
                }
            }
        })
    }

    #[inline(always)]
    pub fn of(&self, record: Value) -> Option<Value> {
        match self {
            Expr::Whole => Some(record),
            Expr::Constant(value) => Some(*value),
            Expr::Item(name, of)
                if let (Expr::Whole, Some(row)) = (&**of, record.as_dict())
                    && row.length() <= FIELDS =>
            {
                row.get_name(*name).given().or_else(|| self.work_out(record))
            }
            _ => self.work_out(record),
        }
    }

    fn work_out(&self, record: Value) -> Option<Value> {
        match self {
            Expr::Whole | Expr::Constant(_) => self.of(record),
            Expr::Item(key, of) => items::get(of.of(record)?, *key),
            Expr::Tuple(items) => {
                let tuple = heap::block(Kind::Tuple, &[], items.len());
                for (place, item) in items.iter().enumerate() {
                    tuple.set_slot(place, item.of(record)?);
                }
                Some(tuple)
            }
            Expr::Row(names, fields) => {
                row_of(*names, fields.iter().map(|it| fetched(it.of(record)))).or_raise()
            }
            Expr::Observed(_, forms) if !forms.borrow_mut().is_new(record) => Some(record),
            Expr::Call(call) | Expr::Observed(call, _) => call.of(record),
            Expr::InOrder(parts) => in_order(iterators::collect(parts[1].of(record)?)?, &parts[0]),
        }
    }
}

fn in_order(records: List, by: &Expr) -> Option<Value> {
    let mut keys = List::with_capacity(&[], records.length());
    for &record in &*records.items() {
        keys.push(by.of(record)?);
    }
    if !sorting::are_alike(keys.items()) {
        let ordered = Value::of_borrowed(class!("mr._codec", "order_keys"));
        keys = iterators::collect(calls::in_python(ordered, &[keys.0], &[])?)?;
    }
    sorting::in_order(records, keys, false)
}

impl Call {
    pub fn new(call: &Object) -> PyResult<Self> {
        let takes_parts = !call.getattr("parameters")?.is_none();
        let constant = |name: &str| call.getattr(name).map(|it| constants::of(&it));
        Ok(Call {
            function: constant("function")?,
            unit: as_function(&call.getattr("function")?).and_then(Unit::of),
            of: Expr::new(&call.getattr("of")?)?,
            parameters: takes_parts
                .then(|| each(call, "parameters", |it| Ok(constants::of(&it))))
                .transpose()?
                .unwrap_or_default(),
            arguments: takes_parts.then(|| constant("arguments")).transpose()?,
        })
    }

    /// Whether it is `mr.words` of the whole record.
    pub fn is_words(&self) -> bool {
        let words = python::WORDS.get(crate::values::py());
        let is_words =
            self.function.as_foreign().zip(words).is_some_and(|(own, words)| own.is(words));
        is_words && matches!(self.of, Expr::Whole) && self.arguments.is_none()
    }

    #[inline(always)]
    pub fn of(&self, record: Value) -> Option<Value> {
        let value = self.of.of(record)?;
        match (self.arguments, value.as_tuple()) {
            (None, _) if let Some(unit) = self.unit => {
                calls::call_expected(unit, self.function, &[value])
            }
            (None, _) => call(self.function, &[value]),
            (Some(_), Some(parts)) => call(self.function, parts),
            (Some(arguments), None) => call(self.function, self.parts(arguments, value)?),
        }
    }

    /// A row's fields go by name, which `arguments` explains if it cannot.
    #[inline(never)]
    fn parts(&self, arguments: Value, record: Value) -> Option<&'static [Value]> {
        let of_row = || {
            let (row, parts) =
                (record.as_dict().filter(|_| !self.parameters.is_empty())?, List::empty());
            for &name in &self.parameters {
                parts.push(row.get(name)?.given()?);
            }
            Some(&*parts.items())
        };
        of_row().or_else(|| iterators::items_of(calls::in_python(arguments, &[record], &[])?))
    }
}
