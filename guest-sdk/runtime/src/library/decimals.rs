//! Arithmetic on `Decimal`, in any context that differs from the default only in its precision and rounding.

use super::Owner;
use crate::instructions::arithmetic::{Operator, divide_wholes};
use crate::layout;
use crate::python::{Object, class};
use crate::single::Single;
use crate::values::decimal::{digits, multiply, power_of_ten};
use crate::values::{Decimal, Kind, Value, py};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use std::cmp::Ordering;
use std::ptr::null_mut;

/// The words of a context, after its head, and two of its flags, as libmpdec has them.
const PRECISION: usize = 0;
const FLAGS: usize = 4;
const ROUNDING: usize = 6;
const WORDS: usize = 8;
const INEXACT: usize = 0x40;
const ROUNDED: usize = 0x1000;
/// By their numbers.
const ROUNDINGS: [&str; 7] = [
    "ROUND_UP",
    "ROUND_DOWN",
    "ROUND_CEILING",
    "ROUND_FLOOR",
    "ROUND_HALF_UP",
    "ROUND_HALF_DOWN",
    "ROUND_HALF_EVEN",
];

static DEFAULT: Single<[usize; WORDS]> = Single::new([0; WORDS]);
/// The `ContextVar` that holds the current context.
static VARIABLE: Single<*mut PyObject> = Single::new(null_mut());

struct Context {
    object: Object<'static>,
    precision: u32,
    rounding: usize,
}

fn words(context: &Object) -> [usize; WORDS] {
    // SAFETY: a context has that many.
    std::array::from_fn(|place| unsafe { layout::word(context, place) })
}

pub fn install() {
    let class = class!("decimal", "Decimal");
    let sample = class.call1(("-12345678901.25",)).expect("it is a number");
    assert_eq!(Decimal::of(&sample), Some(Decimal { units: -1234567890125, exponent: -2 }));
    let context = class!("decimal", "Context").call0().expect("there is a default");
    *DEFAULT.get() = words(&context);
    context.call_method1("divide", (1, 3)).expect("it is a number");
    let after = words(&context);
    assert_eq!([after[PRECISION], after[FLAGS], after[ROUNDING]], [28, INEXACT | ROUNDED, 6]);
    *VARIABLE.get() = variable().expect("a context is in a variable").into_ptr();

    Owner::module("decimal").add("Decimal", |[value]| {
        value.as_decimal().or_else(|| Decimal::parse(value.as_text()?)).map(Decimal::value)
    });
    Owner::class("decimal", "Decimal").add_named("quantize", ["rounding"], quantize);
}

/// It is the only one that `getcontext` sets.
fn variable() -> PyResult<Object<'static>> {
    let variables = class!("_contextvars", "Context").call0()?;
    variables.call_method1("run", (class!("decimal", "getcontext"),))?;
    variables.try_iter()?.call_method0("__next__")
}

/// It is read for each operation, since any Python code may have changed it.
#[inline(always)]
fn context() -> Option<Context> {
    let mut found = null_mut();
    // SAFETY: it is a variable, and this gives a new reference or null.
    let found = unsafe {
        ffi::PyContextVar_Get(*VARIABLE.get(), null_mut(), &mut found);
        Bound::from_owned_ptr_or_opt(py(), found)
    };
    let object = found.or_else(|| class!("decimal", "getcontext").call0().ok())?;
    let own = words(&object);
    let is_usual = |at| matches!(at, PRECISION | FLAGS | ROUNDING) || own[at] == DEFAULT.get()[at];
    let (precision, rounding) = (own[PRECISION] as u32, own[ROUNDING]);
    ((0..WORDS).all(is_usual) && precision <= 37).then_some(Context { object, precision, rounding })
}

impl Context {
    fn note(&self, flags: usize) {
        // SAFETY: a context has that word.
        unsafe { layout::set_word(&self.object, FLAGS, layout::word(&self.object, FLAGS) | flags) };
    }

    /// `size` without its last `count` digits, and the flags for that. `has_more` is whether anything
    /// but zeros would follow those.
    fn cut(
        size: i128,
        count: u32,
        has_more: bool,
        is_negative: bool,
        rounding: usize,
    ) -> Option<(i128, usize)> {
        let unit = power_of_ten(count).filter(|_| count < 38)?;
        let (kept, rest) = divide_wholes(size, unit)?;
        let half =
            (2 * rest).cmp(&unit).then(if has_more { Ordering::Greater } else { Ordering::Equal });
        let goes_up = [
            true,
            false,
            !is_negative,
            is_negative,
            half.is_ge(),
            half.is_gt(),
            half.is_gt() || (half.is_eq() && kept & 1 == 1),
        ];
        let is_exact = rest == 0 && !has_more;
        let kept = kept + i128::from(!is_exact && *goes_up.get(rounding)?);
        Some((kept, if is_exact { ROUNDED } else { INEXACT | ROUNDED }))
    }

    /// A result, rounded to the precision.
    #[inline(always)]
    fn fit(&self, is_negative: bool, size: i128, exponent: i32, has_more: bool) -> Option<Value> {
        let limit = power_of_ten(self.precision)?;
        if size < limit && !has_more {
            return Decimal::signed(is_negative, size, exponent).map(Decimal::value);
        }
        let extra = digits(size).checked_sub(self.precision).filter(|&it| it > 0)?;
        let (kept, flags) = Context::cut(size, extra, has_more, is_negative, self.rounding)?;
        let result =
            Decimal::signed(is_negative, (kept < limit).then_some(kept)?, exponent + extra as i32)?;
        self.note(flags);
        Some(result.value())
    }

    fn divide(&self, a: Decimal, b: Decimal) -> Option<Value> {
        let (is_negative, mut exponent) = ((a.units < 0) != (b.units < 0), a.exponent - b.exponent);
        let divisor = b.units.checked_abs().filter(|&it| it != 0 && it < 1 << 120)?;
        let (mut size, mut rest) = divide_wholes(a.units.checked_abs()?, divisor)?;
        // It takes more digits than the precision, in steps that fit 64 bits for a usual divisor.
        let (limit, ideal) = (power_of_ten(self.precision)?, exponent);
        let most = 18u32.saturating_sub(digits(divisor)).max(1);
        while rest != 0 && size < limit {
            let count = most.min(self.precision + 1 - digits(size)).max(1);
            let unit = power_of_ten(count)?;
            let (more, left) = divide_wholes(rest * unit, divisor)?;
            (size, rest, exponent) = (size * unit + more, left, exponent - count as i32);
        }
        // An exact quotient has as few further digits as it can.
        while rest == 0
            && exponent < ideal
            && let (fewer, 0) = divide_wholes(size, 10)?
        {
            (size, exponent) = (fewer, exponent + 1);
        }
        self.fit(is_negative, size, exponent, rest != 0)
    }
}

pub fn binary(a: Value, b: Value, operator: Operator) -> Option<Value> {
    let (a, b, context) = (a.as_decimal()?, b.as_decimal()?, context()?);
    let exponent = a.exponent.min(b.exponent);
    let sum = match operator {
        Operator::Add => a.units_at(exponent)?.checked_add(b.units_at(exponent)?)?,
        Operator::Subtract => a.units_at(exponent)?.checked_sub(b.units_at(exponent)?)?,
        Operator::Multiply => {
            let size = multiply(a.units, b.units)?.checked_abs()?;
            let is_negative = (a.units < 0) != (b.units < 0);
            return context.fit(is_negative, size, a.exponent + b.exponent, false);
        }
        Operator::Divide => return context.divide(a, b),
        _ => return None,
    };
    // Rounding towards the floor makes this a negative zero.
    (sum != 0 || ROUNDINGS.get(context.rounding) != Some(&"ROUND_FLOOR")).then_some(())?;
    context.fit(sum < 0, sum.checked_abs()?, exponent, false)
}

/// `number` at `exponent`, and the flags for that. Without a `rounding` it is the context's.
fn at_exponent(
    number: Decimal,
    exponent: i32,
    rounding: Option<usize>,
) -> Option<(Decimal, usize)> {
    let (size, is_negative) = (number.units.checked_abs()?, number.units < 0);
    let (size, flags) = match u32::try_from(exponent - number.exponent) {
        Ok(count @ 1..) if size != 0 => {
            Context::cut(size, count, false, is_negative, rounding.or(Some(context()?.rounding))?)?
        }
        Ok(_) => (size, 0),
        Err(_) => (number.units_at(exponent)?.checked_abs()?, 0),
    };
    Some((Decimal::signed(is_negative, size, exponent)?, flags))
}

/// As formatting rounds, which sets no flag and knows no precision.
pub fn rounded(number: Decimal, exponent: i32) -> Option<Decimal> {
    at_exponent(number, exponent, None).map(|it| it.0)
}

fn quantized(number: Decimal, exponent: i32, rounding: Option<usize>) -> Option<Value> {
    let ((result, flags), context) = (at_exponent(number, exponent, rounding)?, context()?);
    (result.units.abs() < power_of_ten(context.precision)?).then_some(())?;
    context.note(flags);
    Some(result.value())
}

fn quantize([number, like, rounding]: [Value; 3]) -> Option<Value> {
    let place = |name: Value| ROUNDINGS.iter().position(|it| Some(*it) == name.as_text());
    let rounding = rounding.unless_none().map_or(Some(None), |name| place(name).map(Some))?;
    quantized(number.plain(Kind::Decimal)?, like.as_decimal()?.exponent, rounding)
}

pub fn round(number: Decimal, places: i64) -> Option<Value> {
    quantized(number, -i32::from(i8::try_from(places).ok()?), None)
}

pub fn truncated(number: Decimal) -> Option<Value> {
    Some(Value::big(match u32::try_from(-number.exponent) {
        Ok(places) => number.units / power_of_ten(places)?,
        Err(_) => number.units_at(0)?,
    }))
}

/// Where both of its parts are exactly floats, their quotient is the nearest one.
pub fn as_float(Decimal { units, exponent }: Decimal) -> Option<f64> {
    let unit = power_of_ten(u32::try_from(-exponent).ok().filter(|&it| it <= 18)?)?;
    (units.unsigned_abs() < 1 << 53).then(|| units as i64 as f64 / unit as i64 as f64)
}
