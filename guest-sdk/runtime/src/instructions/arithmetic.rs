//! Operators.

use super::{binary_in_python, unary_in_python};
use crate::library::{dates, decimals, format, math, sets};
use crate::values::decimal::multiply;
use crate::values::{DictClass, Kind, List, Value, has_raised, heap, text};
use pyo3::ffi::{self, PyObject};

/// In the order of `BINARY_OP`'s argument. The same follow, in place.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
#[expect(dead_code, reason = "`of` makes them of numbers")]
pub enum Operator {
    Add,
    And,
    FloorDivide,
    ShiftLeft,
    MatrixMultiply,
    Multiply,
    Remainder,
    Or,
    Power,
    ShiftRight,
    Subtract,
    Divide,
    Xor,
}
use Operator::*;

const OPERATORS: u32 = Xor as u32 + 1;
/// A longer repetition is left to CPython, which knows when to refuse.
const REPEATED: usize = 1 << 22;
/// Up to here a float holds every integer.
const EXACT: u128 = 1 << 53;

impl Operator {
    /// With whether it is in place.
    #[inline(always)]
    pub fn of(code: u32) -> (Operator, bool) {
        // SAFETY: the operators are numbered from 0 on.
        (unsafe { std::mem::transmute::<u32, Operator>(code % OPERATORS) }, code >= OPERATORS)
    }
}

pub extern "C" fn binary(a: Value, b: Value, code: u32) -> Option<Value> {
    let (operator, is_in_place) = Operator::of(code);
    let result = match (a.as_real(), b.as_real()) {
        (Some(x), Some(y)) if a.as_float().is_some() || b.as_float().is_some() => {
            floats(x, y, operator)
        }
        _ if operator == Add && a.is_text() => text::concatenate(a, b),
        _ => others(a, b, operator, is_in_place),
    };
    result.or_else(|| {
        if has_raised() { None } else { binary_in_python(IN_PYTHON[code as usize], a, b) }
    })
}

pub fn add(a: Value, b: Value) -> Option<Value> {
    binary(a, b, Add as u32)
}

#[inline(never)]
fn others(a: Value, b: Value, operator: Operator, is_in_place: bool) -> Option<Value> {
    if let (Some(x), Some(y)) = (a.as_whole(), b.as_whole()) {
        let result = wholes(x, y, operator)?;
        let is_truth = a.is(Kind::Bool) && b.is(Kind::Bool) && matches!(operator, And | Or | Xor);
        return Some(if is_truth { Value::bool(result == Value::count(1)) } else { result });
    }
    match (a.state(), operator, b.state()) {
        (_, Remainder, _) if a.is_text() => format::percent(a, b),
        (Kind::Big, _, Kind::Float) => floats(a.as_whole()? as f64, b.as_float()?, operator),
        (Kind::Float, _, Kind::Big) => floats(a.as_float()?, b.as_whole()? as f64, operator),
        (Kind::List, Add, Kind::List | Kind::Tuple) if is_in_place => {
            List(a).extend(b.as_items()?);
            Some(a)
        }
        (Kind::List, Add, Kind::List) | (Kind::Tuple, Add, Kind::Tuple) => {
            let (first, second) = (a.as_items()?, b.as_items()?);
            let both = List::with_capacity(first, first.len() + second.len());
            both.extend(second);
            Some(if a.is(Kind::List) { both.0 } else { Value::tuple(both.items()) })
        }
        (Kind::List, Multiply, _) if is_in_place => None,
        (_, Multiply, Kind::Int | Kind::Bool) if !is_number_like(a) => repeat(a, b),
        (Kind::Int | Kind::Bool, Multiply, _) if !is_number_like(b) => repeat(b, a),
        (Kind::Decimal, ..) | (_, _, Kind::Decimal) => decimals::binary(a, b, operator),
        (Kind::Date | Kind::Time | Kind::Delta, ..) | (_, _, Kind::Delta) => {
            dates::binary(a, b, operator)
        }
        (Kind::Dict, Or, Kind::Dict) if !is_in_place => {
            let (first, second) = (a.as_dict()?, b.as_dict()?);
            (first.class() == DictClass::Plain && second.class() == DictClass::Plain)
                .then_some(())?;
            let both = first.copy(second.length());
            super::building::update_dict(both.0, b).map(|_| both.0)
        }
        (Kind::Set, ..) | (_, _, Kind::Set) if !is_in_place => sets::binary(a, b, operator),
        _ => None,
    }
}

fn is_number_like(value: Value) -> bool {
    value.is(Kind::Decimal) || value.is(Kind::Delta)
}

fn repeat(sequence: Value, times: Value) -> Option<Value> {
    let times = usize::try_from(i32::try_from(times.as_index()?).ok()?.max(0))
        .ok()
        .filter(|&it| it <= REPEATED)?;
    let fits = |length: usize| length.checked_mul(times).filter(|&it| it <= REPEATED);
    if let Some(piece) = sequence.as_text() {
        fits(piece.len())?;
        return text::build(|out| Some((0..times).for_each(|_| out.push(piece))));
    }
    let items = sequence.as_items().filter(|_| !sequence.is(Kind::NamedTuple))?;
    let all = List::with_capacity(&[], fits(items.len())?);
    (0..times).for_each(|_| all.extend(items));
    Some(if sequence.is(Kind::List) { all.0 } else { heap::with_slots(Kind::Tuple, all.items()) })
}

/// Python's `divmod`.
#[inline(always)]
pub fn divide_wholes(a: i128, b: i128) -> Option<(i128, i128)> {
    let (quotient, rest) = match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => (a.checked_div(b)?.into(), (a % b).into()),
        _ => (a.checked_div(b)?, a % b),
    };
    Some(if rest != 0 && (rest < 0) != (b < 0) {
        (quotient - 1, rest + b)
    } else {
        (quotient, rest)
    })
}

#[inline(always)]
fn wholes(a: i128, b: i128, operator: Operator) -> Option<Value> {
    Some(Value::big(match operator {
        Add => a.checked_add(b)?,
        Subtract => a.checked_sub(b)?,
        Multiply => multiply(a, b)?,
        FloorDivide => divide_wholes(a, b)?.0,
        Remainder => divide_wholes(a, b)?.1,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a.checked_shl(b.try_into().ok()?).filter(|shifted| shifted >> b == a)?,
        ShiftRight if b >= 0 => a >> b.min(127),
        Power => a.checked_pow(b.try_into().ok()?)?,
        Divide if a.unsigned_abs() <= EXACT && b.unsigned_abs() <= EXACT => {
            return floats(a as i64 as f64, b as i64 as f64, Divide);
        }
        _ => return None,
    }))
}

#[inline(always)]
fn floats(a: f64, b: f64, operator: Operator) -> Option<Value> {
    let result = match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide if b != 0.0 => a / b,
        FloorDivide => divide_floats(a, b)?.0,
        Remainder => divide_floats(a, b)?.1,
        Power if a != 0.0 || b > 0.0 => math::power(a, b)?,
        _ => return None,
    };
    (!result.is_nan()).then(|| Value::float(result))
}

/// Python's `divmod`, for finite numbers.
fn divide_floats(a: f64, b: f64) -> Option<(f64, f64)> {
    (b != 0.0 && a.is_finite() && b.is_finite()).then_some(())?;
    // With a whole divisor this is exact, if the rounded quotient has not reached the next number.
    let quick = a - (a / b).trunc() * b;
    let is_exact = a > 0.0 && a < EXACT as f64 && b > 0.0 && b.trunc() == b && quick >= 0.0;
    let mut rest = if is_exact { quick } else { a % b };
    let mut quotient = (a - rest) / b;
    if rest == 0.0 {
        rest = 0.0_f64.copysign(b);
    } else if (rest < 0.0) != (b < 0.0) {
        (rest, quotient) = (rest + b, quotient - 1.0);
    }
    let floor = match quotient.floor() {
        _ if quotient == 0.0 => 0.0_f64.copysign(a / b),
        floor if quotient - floor > 0.5 => floor + 1.0,
        floor => floor,
    };
    Some((floor, rest))
}

pub extern "C" fn negative(a: Value) -> Option<Value> {
    let result = match a.kind() {
        Kind::Float => a.as_float().map(|it| Value::float(-it)),
        Kind::Decimal => decimals::binary(a, Value::int(-1), Multiply),
        Kind::Delta => a.as_delta().and_then(i64::checked_neg).map(Value::delta),
        _ => a.as_whole().and_then(i128::checked_neg).map(Value::big),
    };
    result.or_else(|| unary_in_python(ffi::PyNumber_Negative, a))
}

pub extern "C" fn positive(a: Value) -> Option<Value> {
    unary_in_python(ffi::PyNumber_Positive, a)
}

pub extern "C" fn invert(a: Value) -> Option<Value> {
    a.as_int().map(|it| Value::int(!it)).or_else(|| unary_in_python(ffi::PyNumber_Invert, a))
}

unsafe extern "C" fn power(a: *mut PyObject, b: *mut PyObject) -> *mut PyObject {
    // SAFETY: it takes any objects.
    unsafe { ffi::PyNumber_Power(a, b, ffi::Py_None()) }
}

unsafe extern "C" fn power_in_place(a: *mut PyObject, b: *mut PyObject) -> *mut PyObject {
    // SAFETY: it takes any objects.
    unsafe { ffi::PyNumber_InPlacePower(a, b, ffi::Py_None()) }
}

static IN_PYTHON: [super::Binary; 26] = [
    ffi::PyNumber_Add,
    ffi::PyNumber_And,
    ffi::PyNumber_FloorDivide,
    ffi::PyNumber_Lshift,
    ffi::PyNumber_MatrixMultiply,
    ffi::PyNumber_Multiply,
    ffi::PyNumber_Remainder,
    ffi::PyNumber_Or,
    power,
    ffi::PyNumber_Rshift,
    ffi::PyNumber_Subtract,
    ffi::PyNumber_TrueDivide,
    ffi::PyNumber_Xor,
    ffi::PyNumber_InPlaceAdd,
    ffi::PyNumber_InPlaceAnd,
    ffi::PyNumber_InPlaceFloorDivide,
    ffi::PyNumber_InPlaceLshift,
    ffi::PyNumber_InPlaceMatrixMultiply,
    ffi::PyNumber_InPlaceMultiply,
    ffi::PyNumber_InPlaceRemainder,
    ffi::PyNumber_InPlaceOr,
    power_in_place,
    ffi::PyNumber_InPlaceRshift,
    ffi::PyNumber_InPlaceSubtract,
    ffi::PyNumber_InPlaceTrueDivide,
    ffi::PyNumber_InPlaceXor,
];
