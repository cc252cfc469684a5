//! The folds of `_folds.py`. Plain numbers and times are folded without making a Python object.

use crate::python::{self, Object, Time, sdk};
use crate::snapshot;
use crate::values::time::{self, DAY};
use crate::values::{Decimal, Kind, Value, heap};
use crate::{encoding, tags};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDateTime, PyFloat, PyTuple};

pub enum Fold<'py> {
    Count,
    CountPresent,
    Sum,
    Min,
    Max,
    First,
    /// `operator.add` as the user's function, which unlike `Sum` rounds as it goes.
    Add,
    Function(Object<'py>),
}

/// Some of a key's values, as one.
#[derive(Default)]
pub enum State<'py> {
    /// None, or only those that the fold leaves out.
    #[default]
    Empty,
    Int(i64),
    /// With what rounding has taken from it, if it is a sum.
    Float(f64, f64),
    /// A decimal, a date or a time, as so many units.
    Counted(i64, Unit),
    Other(Object<'py>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    PowerOfTen(i32),
    Day,
    Microsecond { utc: bool },
}

impl<'py> Fold<'py> {
    /// The folds of a `Shuffle`.
    pub fn all_of(shuffle: &Object<'py>) -> PyResult<Vec<Self>> {
        let add = shuffle.py().import("operator")?.getattr("add")?;
        python::each(shuffle, "folds", |fold| {
            Ok(match python::as_str(&fold) {
                Some("count") => Fold::Count,
                Some("count_present") => Fold::CountPresent,
                Some("sum") => Fold::Sum,
                Some("min") => Fold::Min,
                Some("max") => Fold::Max,
                Some("first") => Fold::First,
                _ if fold.is(&add) => Fold::Add,
                _ => Fold::Function(fold),
            })
        })
    }

    fn skips_none(&self) -> bool {
        matches!(self, Fold::Sum | Fold::Min | Fold::Max | Fold::First)
    }

    /// The state for one value, if that is a whole number.
    #[inline(always)]
    pub fn start_with_number(&self, value: Value) -> Option<i64> {
        match self {
            Fold::Count => Some(1),
            Fold::CountPresent => Some((value != Value::NONE).into()),
            Fold::Function(_) => None,
            _ => value.as_int(),
        }
    }

    /// Two such states as one, if that fits.
    #[inline(always)]
    pub fn merge_numbers(&self, earlier: i64, later: i64) -> Option<i64> {
        match self {
            Fold::Count | Fold::CountPresent | Fold::Sum | Fold::Add => earlier.checked_add(later),
            Fold::Min => Some(earlier.min(later)),
            Fold::Max => Some(earlier.max(later)),
            Fold::First => Some(earlier),
            Fold::Function(_) => None,
        }
    }

    /// The state for one value.
    #[inline(always)]
    pub fn start(&self, value: Value) -> PyResult<State<'py>> {
        if let Some(number) = self.start_with_number(value) {
            return Ok(State::Int(number));
        }
        if let Fold::Function(_) = self {
            return Ok(State::Other(value.to_object()?));
        }
        match value.as_float() {
            Some(number) => Ok(State::Float(number, 0.0)),
            _ if value == Value::NONE && self.skips_none() => Ok(State::Empty),
            _ => State::counted(value).map_or_else(|| self.start_other(&value.to_object()?), Ok),
        }
    }

    fn start_other(&self, value: &Object<'py>) -> PyResult<State<'py>> {
        let is_nan = value.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan());
        Ok(match self {
            Fold::Min | Fold::Max if is_nan => State::Empty,
            Fold::Sum if value.is_exact_instance_of::<PyBool>() => State::Int(value.extract()?),
            Fold::Sum => {
                sdk!(value.py(), "_folds", "check_summand").call1((value,))?;
                State::of(value.clone())
            }
            _ => State::Other(value.clone()),
        })
    }

    /// Adds the `later` values to `state`, which shares nothing with them that could change.
    #[inline(always)]
    pub fn merge(
        &self,
        py: Python<'py>,
        state: &mut State<'py>,
        later: State<'py>,
    ) -> PyResult<()> {
        use Fold::{Add, Max, Min, Sum};
        if let (State::Int(a), &State::Int(b)) = (&mut *state, &later)
            && let Some(merged) = self.merge_numbers(*a, b)
        {
            *a = merged;
            return Ok(());
        }
        match (self, &mut *state, &later) {
            (Sum, State::Float(a, lost), &State::Float(b, more)) => add_floats(a, lost, b, more),
            (Add, State::Float(a, _), &State::Float(b, _)) => *a += b,
            (Min, State::Float(a, _), &State::Float(b, _)) => *a = if b < *a { b } else { *a },
            (Max, State::Float(a, _), &State::Float(b, _)) => *a = if b > *a { b } else { *a },
            (Min | Max, State::Counted(a, unit), &State::Counted(b, other)) if *unit == other => {
                *a = if matches!(self, Min) { b.min(*a) } else { b.max(*a) };
            }
            (Sum, earlier, _) if let Some(sum) = add_decimals(earlier, &later) => *earlier = sum,
            (_, State::Empty, State::Other(b)) => *state = State::Other(snapshot::of(b)?),
            (_, State::Empty, _) => *state = later,
            (_, _, State::Empty) | (Fold::First, ..) => {}
            _ => *state = self.merge_objects(py, state, &later)?,
        }
        Ok(())
    }

    fn merge_objects(
        &self,
        py: Python<'py>,
        a: &State<'py>,
        b: &State<'py>,
    ) -> PyResult<State<'py>> {
        let (first, second) = (a.object(py)?, snapshot::of(&b.object(py)?)?);
        Ok(match self {
            Fold::Function(function) => State::Other(function.call1((first, second))?),
            Fold::Min => State::of(if is_less(&second, &first)? { second } else { first }),
            Fold::Max => State::of(if is_less(&first, &second)? { second } else { first }),
            Fold::Sum => match State::of(add_exactly(&first, &second)?) {
                State::Float(..) => {
                    let (mut sum, mut lost) = (first.extract()?, a.lost());
                    add_floats(&mut sum, &mut lost, second.extract()?, b.lost());
                    State::Float(sum, lost)
                }
                sum => sum,
            },
            _ => State::of(first.add(second)?),
        })
    }

    pub fn finish(&self, state: State<'py>) -> Value {
        match (self, state) {
            (Fold::Count | Fold::CountPresent | Fold::Sum, State::Empty) => Value::int(0),
            (_, State::Float(sum, lost)) if lost != 0.0 && lost.is_finite() => {
                Value::float(sum + lost)
            }
            (_, state) => state.value(),
        }
    }

    /// Takes a state that [`State::write`] wrote off the front of `bytes`.
    #[inline(always)]
    pub fn read(&self, bytes: &mut &[u8]) -> PyResult<State<'py>> {
        let (tag, mut rest) = bytes.split_first().map_or((0, *bytes), |(tag, rest)| (*tag, rest));
        let state = match tag {
            tags::NONE if self.skips_none() => State::Empty,
            tags::INT => State::Int(encoding::read_int(&mut rest)?),
            tags::FLOAT => State::Float(encoding::read_float(&mut rest)?, 0.0),
            tags::PARTIAL_SUM => {
                State::Float(encoding::read_float(&mut rest)?, encoding::read_float(&mut rest)?)
            }
            _ => {
                return heap::temporarily(|| {
                    let value = encoding::read(bytes)?;
                    State::counted(value).map_or_else(|| value.to_object().map(State::Other), Ok)
                });
            }
        };
        *bytes = rest;
        Ok(state)
    }
}

/// As `order_key` in `_codec.py` has it. Python's `<` is wrong for an hour that a zone repeats.
fn is_less<'py>(a: &Object<'py>, b: &Object<'py>) -> PyResult<bool> {
    let has_odd_zone = a.is_instance_of::<PyDateTime>() && Time::of(a).is_none();
    if !has_odd_zone && !a.is_instance_of::<PyTuple>() {
        return a.lt(b);
    }
    let key = sdk!(a.py(), "_codec", "order_key");
    key.call1((a,))?.lt(key.call1((b,))?)
}

/// Of two decimals, or a decimal and an integer, if that fits.
fn add_decimals<'py>(a: &State, b: &State) -> Option<State<'py>> {
    if let (State::Int(_), State::Int(_)) = (a, b) {
        return None;
    }
    let (a, b) = (a.decimal()?, b.decimal()?);
    let exponent = a.exponent.min(b.exponent);
    let units = a.units_at(exponent)?.checked_add(b.units_at(exponent)?)?;
    Some(State::Counted(units.try_into().ok()?, Unit::PowerOfTen(exponent)))
}

/// As in `_folds.py`.
fn add_exactly<'py>(a: &Object<'py>, b: &Object<'py>) -> PyResult<Object<'py>> {
    let decimal = sdk!(a.py(), "_codec", "Decimal");
    match a.is_instance(decimal)? || b.is_instance(decimal)? {
        true => sdk!(a.py(), "_folds", "add_decimals").call1((a, b)),
        false => a.add(b),
    }
}

/// Neumaier's summation, as Python's own `sum` has it.
#[inline(always)]
pub fn add_floats(sum: &mut f64, lost: &mut f64, other: f64, also_lost: f64) {
    let (large, small) = if sum.abs() >= other.abs() { (*sum, other) } else { (other, *sum) };
    *sum += other;
    *lost = (*lost + also_lost) + ((large - *sum) + small);
}

impl<'py> State<'py> {
    fn of(object: Object<'py>) -> Self {
        let float = || python::as_float(&object).map(|number| State::Float(number, 0.0));
        let counted = || heap::temporarily(|| State::counted(Value::of_borrowed(&object)));
        let plain = python::as_int(&object).map(State::Int).or_else(float).or_else(counted);
        plain.unwrap_or(State::Other(object))
    }

    fn counted(value: Value) -> Option<Self> {
        Some(match value.kind() {
            Kind::Decimal => {
                let Decimal { units, exponent } = value.as_decimal()?;
                State::Counted(units.try_into().ok()?, Unit::PowerOfTen(exponent))
            }
            Kind::Date => State::Counted(value.as_date()?.into(), Unit::Day),
            _ => {
                let (utc, micros) = value.as_time().filter(|it| it.parts().is_some())?.instant();
                State::Counted(micros, Unit::Microsecond { utc })
            }
        })
    }

    fn decimal(&self) -> Option<Decimal> {
        match *self {
            State::Int(units) => Some(Decimal { units: units.into(), exponent: 0 }),
            State::Counted(units, Unit::PowerOfTen(exponent)) => {
                Some(Decimal { units: units.into(), exponent })
            }
            _ => None,
        }
    }

    fn lost(&self) -> f64 {
        if let State::Float(_, lost) = self { *lost } else { 0.0 }
    }

    pub fn value(&self) -> Value {
        match self {
            State::Empty => Value::NONE,
            State::Int(number) => Value::int(*number),
            State::Float(number, _) => Value::float(*number),
            State::Counted(count, unit) => match *unit {
                Unit::PowerOfTen(_) => self.decimal().map(Decimal::value),
                Unit::Day => Value::date(*count),
                Unit::Microsecond { utc } => {
                    time::Time::new(count / DAY, count % DAY, utc.then_some(0))
                        .map(time::Time::value)
                }
            }
            .expect("it was made of a value"),
            State::Other(object) => Value::of(object.clone()),
        }
    }

    fn object(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(match self {
            State::Empty => python::none(py),
            State::Int(number) => python::int(py, *number),
            State::Float(number, _) => python::float(py, *number),
            State::Counted(..) => heap::temporarily(|| self.value().to_object())?,
            State::Other(object) => object.clone(),
        })
    }

    /// For any fold but a sum, these are also the bytes of the state as a value.
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>) -> PyResult<()> {
        match *self {
            State::Empty => out.push(tags::NONE),
            State::Int(number) => encoding::write_int(number, out),
            State::Float(number, 0.0) => encoding::write_floats(tags::FLOAT, &[number], out),
            State::Float(sum, lost) => encoding::write_floats(tags::PARTIAL_SUM, &[sum, lost], out),
            State::Counted(..) => heap::temporarily(|| encoding::write(self.value(), out))?,
            State::Other(ref object) => encoding::write_object(object, out)?,
        }
        Ok(())
    }
}
