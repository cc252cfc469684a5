//! Arithmetic that fails where it would overflow. Both sides have the same type, and for all but
//! a product or a quotient of decimals the same scale.

use super::Type::{Any, Float, Like};
use super::{Call, Function, batch, cast, decimal, print, rows};
use datafusion::arrow::array::{ArrayRef, AsArray, PrimitiveArray};
use datafusion::arrow::datatypes::*;
use datafusion::common::{Result, exec_err};
use std::sync::Arc;

pub const FUNCTIONS: &[Function] = &[
    batch("_add", &[Any, Any, Any], Like(2), add),
    batch("_subtract", &[Any, Any, Any], Like(2), subtract),
    batch("_multiply", &[Any, Any, Any], Like(2), multiply),
    batch("_divide", &[Any, Any, Any], Like(2), divide),
    batch("_remainder", &[Any, Any, Any], Like(2), remainder),
    batch("_add_numeric", &[Float, Float], Float, |call| numerics(call, "+", |a, b| a + b)),
    batch("_subtract_numeric", &[Float, Float], Float, |call| numerics(call, "-", |a, b| a - b)),
    batch("_multiply_numeric", &[Float, Float], Float, |call| numerics(call, "*", |a, b| a * b)),
    batch("_divide_numeric", &[Float, Float], Float, |call| numerics(call, "/", |a, b| a / b)),
    batch("_remainder_numeric", &[Float, Float], Float, |call| {
        numerics(call, "%", |a, b| a - decimal::shift_float(a / b, 0).trunc() * b)
    }),
    batch("_quotient", &[Any, Any], Float, quotient),
    batch("_negate", &[Any], Like(0), |call| with_sign(call, true)),
    batch("_abs", &[Any], Like(0), |call| with_sign(call, false)),
    batch("_sortable", &[Float], Float, sortable),
];

/// Not zero if the number needs more than 64 bits.
fn excess(number: i128) -> i64 {
    ((number >> 64) as i64) ^ ((number as i64) >> 63)
}

/// In WebAssembly a product of 128 bits is a call, which most numbers are too small to need.
#[inline(always)]
fn product(a: i64, b: i64) -> i128 {
    match a.unsigned_abs().leading_zeros() + b.unsigned_abs().leading_zeros() {
        65.. => i128::from(a.wrapping_mul(b)),
        _ => i128::from(a) * i128::from(b),
    }
}

fn add(call: &Call) -> Result<ArrayRef> {
    match call.gives {
        DataType::Int32 => checked::<Int32Type>(call, "+", i32::overflowing_add, i32::checked_add),
        DataType::Int64 => checked::<Int64Type>(call, "+", i64::overflowing_add, i64::checked_add),
        DataType::Float64 => floats(call, "+", |a, b| a + b),
        _ => decimals(call, "+", i128::wrapping_add, i128::checked_add),
    }
}

fn subtract(call: &Call) -> Result<ArrayRef> {
    match call.gives {
        DataType::Int32 => checked::<Int32Type>(call, "-", i32::overflowing_sub, i32::checked_sub),
        DataType::Int64 => checked::<Int64Type>(call, "-", i64::overflowing_sub, i64::checked_sub),
        DataType::Float64 => floats(call, "-", |a, b| a - b),
        _ => decimals(call, "-", i128::wrapping_sub, i128::checked_sub),
    }
}

fn multiply(call: &Call) -> Result<ArrayRef> {
    match call.gives {
        DataType::Int32 => checked::<Int32Type>(call, "*", i32::overflowing_mul, i32::checked_mul),
        DataType::Int64 => {
            let quick = |a: i64, b: i64| {
                let wide = product(a, b);
                (wide as i64, excess(wide) != 0)
            };
            checked::<Int64Type>(call, "*", quick, i64::checked_mul)
        }
        DataType::Float64 => floats(call, "*", |a, b| a * b),
        _ => decimals(call, "*", |a, b| product(a as i64, b as i64), i128::checked_mul),
    }
}

/// Of integers and decimals, the whole part.
fn divide(call: &Call) -> Result<ArrayRef> {
    match call.gives {
        DataType::Int32 => exactly::<Int32Type>(call, "/", i32::checked_div),
        DataType::Int64 => exactly::<Int64Type>(call, "/", i64::checked_div),
        DataType::Float64 => floats(call, "/", |a, b| a / b),
        _ => exactly::<Decimal128Type>(call, "/", i128::checked_div),
    }
}

fn remainder(call: &Call) -> Result<ArrayRef> {
    match call.gives {
        DataType::Int32 => {
            exactly::<Int32Type>(call, "%", |a, b| (b != 0).then(|| a.wrapping_rem(b)))
        }
        DataType::Int64 => {
            exactly::<Int64Type>(call, "%", |a, b| (b != 0).then(|| a.wrapping_rem(b)))
        }
        DataType::Float64 => floats(call, "%", |a, b| a % b),
        _ => exactly::<Decimal128Type>(call, "%", i128::checked_rem),
    }
}

/// One division of two whole numbers, so that the float is the nearest to the true quotient.
fn quotient(call: &Call) -> Result<ArrayRef> {
    let scale = |side: usize| i32::from(decimal::scale(call.arguments[side].values.data_type()));
    let shift = scale(1) - scale(0);
    let (up, down) = (10_f64.powi(shift.max(0)), 10_f64.powi((-shift).max(0)));
    let divide = |a, b| (decimal::to_float(a) * up) / (decimal::to_float(b) * down) + 0.0;
    combine::<Decimal128Type, Float64Type>(
        call,
        "/",
        |a, b| (divide(a, b), b == 0),
        |a, b| (b != 0).then(|| divide(a, b)),
    )
}

/// No sum or product of two 64-bit numbers has more than 38 digits.
fn decimals(
    call: &Call,
    symbol: &str,
    small: impl Fn(i128, i128) -> i128,
    large: impl Fn(i128, i128) -> Option<i128>,
) -> Result<ArrayRef> {
    let quick = |a, b| (small(a, b), excess(a) | excess(b) != 0);
    let exact = |a, b| large(a, b).filter(|digits| decimal::fits(*digits));
    checked::<Decimal128Type>(call, symbol, quick, exact)
}

fn floats(call: &Call, symbol: &str, operation: impl Fn(f64, f64) -> f64) -> Result<ArrayRef> {
    let quick = |a, b| {
        let result = operation(a, b);
        (result, !result.is_finite())
    };
    let divides = matches!(symbol, "/" | "%");
    let exact = |a: f64, b: f64| match operation(a, b) {
        _ if divides && b == 0.0 && !a.is_nan() => None,
        // Processors differ in the sign that they give a NaN, and the sign would decide its order.
        result if result.is_nan() => Some(f64::NAN),
        result if result.is_infinite() && a.is_finite() && b.is_finite() => None,
        result => Some(result),
    };
    checked::<Float64Type>(call, symbol, quick, exact)
}

/// For floats that stand for decimals, so that 57 / 100.0 * 100 is 57.
fn numerics(call: &Call, symbol: &str, operation: fn(f64, f64) -> f64) -> Result<ArrayRef> {
    let cancels = matches!(symbol, "+" | "-" | "%");
    floats(call, symbol, |a, b| {
        let result = operation(a, b);
        decimal::without_error(
            result,
            if cancels { a.abs().max(result.abs()) } else { result.abs() },
        )
    })
}

fn exactly<T: ArrowPrimitiveType>(
    call: &Call,
    symbol: &str,
    exact: impl Fn(T::Native, T::Native) -> Option<T::Native> + Copy,
) -> Result<ArrayRef> {
    let quick = |a, b| exact(a, b).map_or((a, true), |result| (result, false));
    checked::<T>(call, symbol, quick, exact)
}

fn checked<T: ArrowPrimitiveType>(
    call: &Call,
    symbol: &str,
    quick: impl Fn(T::Native, T::Native) -> (T::Native, bool),
    exact: impl Fn(T::Native, T::Native) -> Option<T::Native>,
) -> Result<ArrayRef> {
    combine::<T, T>(call, symbol, quick, exact)
}

/// Runs `quick` on every row, null or not, in a loop without branches. If it doubts any of its
/// results, `exact` does the rows that are not null again.
fn combine<T: ArrowPrimitiveType, R: ArrowPrimitiveType>(
    call: &Call,
    symbol: &str,
    quick: impl Fn(T::Native, T::Native) -> (R::Native, bool),
    exact: impl Fn(T::Native, T::Native) -> Option<R::Native>,
) -> Result<ArrayRef> {
    let (left, right) = (&call.arguments[0], &call.arguments[1]);
    let lefts: &[T::Native] = left.values.as_primitive::<T>().values();
    let rights: &[T::Native] = right.values.as_primitive::<T>().values();
    let mut doubts = false;
    let mut apply = |a, b| {
        let (result, doubt) = quick(a, b);
        doubts |= doubt;
        result
    };
    let mut results: Vec<_> = match (left.is_constant, right.is_constant, lefts, rights) {
        (true, false, &[a], _) => rights.iter().map(|b| apply(a, *b)).collect(),
        (false, true, _, &[b]) => lefts.iter().map(|a| apply(*a, b)).collect(),
        _ => lefts.iter().zip(rights).take(call.rows).map(|(a, b)| apply(*a, *b)).collect(),
    };
    let valid = rows::valid(call, 2);
    if doubts {
        for row in (0..call.rows).filter(|row| valid.as_ref().is_none_or(|v| v.is_valid(*row))) {
            match exact(lefts[left.index(row)], rights[right.index(row)]) {
                Some(result) => results[row] = result,
                None => return failure(call, symbol, row, rights[right.index(row)].is_zero()),
            }
        }
    }
    Ok(Arc::new(PrimitiveArray::<R>::new(results.into(), valid).with_data_type(call.gives.clone())))
}

fn failure(call: &Call, symbol: &str, row: usize, by_zero: bool) -> Result<ArrayRef> {
    let side = |side: usize| {
        let argument = &call.arguments[side];
        print::text(&argument.values, argument.index(row))
    };
    let (left, right) = (side(0)?, side(1)?);
    if by_zero {
        return exec_err!(
            "division by zero in {left} {symbol} {right}; nullif(divisor, 0) gives null instead"
        );
    }
    overflow(&format!("{left} {symbol} {right}"), call.gives)
}

pub fn overflow<T>(what: &str, data_type: &DataType) -> Result<T> {
    let advice = match data_type {
        DataType::Int32 => "; cast to bigint first",
        DataType::Int64 => "; cast to numeric first",
        DataType::Decimal128(..) => "; cast to double precision first",
        _ => "",
    };
    exec_err!("overflow: {what} is out of range for {}{advice}", cast::type_name(data_type))
}

/// Negates every number, or else just those below zero.
fn with_sign(call: &Call, every: bool) -> Result<ArrayRef> {
    fn exact<T: ArrowPrimitiveType>(numbers: &ArrayRef, every: bool) -> Result<ArrayRef> {
        let data_type = numbers.data_type();
        let results = numbers.as_primitive::<T>().try_unary::<_, T, _>(|number| {
            if !every && number.is_ge(T::Native::ZERO) {
                return Ok(number);
            }
            number.neg_checked().or_else(|_| overflow(&format!("-({number:?})"), data_type))
        })?;
        Ok(Arc::new(results.with_data_type(data_type.clone())))
    }
    let numbers = call.array(0)?;
    match call.gives {
        DataType::Int32 => exact::<Int32Type>(&numbers, every),
        DataType::Int64 => exact::<Int64Type>(&numbers, every),
        DataType::Float64 => map_floats(call, |x| if every && !x.is_nan() { -x } else { x.abs() }),
        _ => exact::<Decimal128Type>(&numbers, every),
    }
}

/// Arrow sorts by bits. With this, -0 ties with 0, and every NaN comes last.
fn sortable(call: &Call) -> Result<ArrayRef> {
    map_floats(call, |number| if number.is_nan() { f64::NAN } else { number + 0.0 })
}

fn map_floats(call: &Call, map: impl Fn(f64) -> f64) -> Result<ArrayRef> {
    Ok(Arc::new(call.array(0)?.as_primitive::<Float64Type>().unary::<_, Float64Type>(map)))
}
