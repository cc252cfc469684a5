//! Python's arithmetic, where it is not SQL's, for a script's functions.
//!
//! Where Python would raise, the result is null: the script tests for that by itself. Where
//! Python's result does not fit the type, the call fails, and the job then runs in Python.

use super::Type::{Any, Bool, Float, Int, Like, Text};
use super::rows::{self, Cell};
use super::{Call, Function, TEXT, batch, cast, decimal, row};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray};
use datafusion::arrow::buffer::{BooleanBuffer, NullBuffer};
use datafusion::arrow::compute;
use datafusion::arrow::datatypes::DataType::*;
use datafusion::arrow::datatypes::{
    ArrowNativeTypeOp, ArrowPrimitiveType, Decimal128Type, Float64Type, Int64Type,
};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use std::sync::Arc;

pub const FUNCTIONS: &[Function] = &[
    batch("_python_cast", &[Any, Any], Like(1), exact_cast),
    batch("_python_convert", &[Any, Any], Like(1), |call| {
        Ok(compute::cast(&call.array(0)?, call.gives)?)
    }),
    batch("_python_is_nan", &[Float], Bool, |call| {
        let numbers = call.array(0)?;
        Ok(Arc::new(BooleanArray::from_unary(numbers.as_primitive::<Float64Type>(), f64::is_nan)))
    }),
    batch("_python_divide", &[Int, Int], Float, |call| {
        dividing::<Int64Type, Float64Type>(call, |a, b| Some(true_quotient(a, b)))
    }),
    batch("_python_floor_divide", &[Any, Any, Any], Like(2), |call| match call.gives {
        Int64 => dividing::<Int64Type, Int64Type>(call, |a, b| {
            Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)))
        }),
        Float64 => dividing::<Float64Type, Float64Type>(call, |a, b| Some(float_divmod(a, b).0)),
        // Of decimals, Python's quotient is rounded towards zero.
        _ => dividing::<Decimal128Type, Decimal128Type>(call, i128::checked_div),
    }),
    batch("_python_modulo", &[Any, Any, Any], Like(2), |call| match call.gives {
        Int64 => dividing::<Int64Type, Int64Type>(call, |a, b| {
            let rest = a.wrapping_rem(b);
            Some(if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
        }),
        Float64 => dividing::<Float64Type, Float64Type>(call, |a, b| Some(float_divmod(a, b).1)),
        _ => dividing::<Decimal128Type, Decimal128Type>(call, i128::checked_rem),
    }),
    batch("_python_square_root", &[Float], Float, |call| {
        Ok(Arc::new(
            call.array(0)?.as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::sqrt),
        ))
    }),
    batch("_python_float", &[Any], Float, |call| {
        let numbers = call.array(0)?;
        let scale = decimal::scale(numbers.data_type());
        let digits = numbers.as_primitive::<Decimal128Type>();
        let factor = decimal::ten_to(scale.unsigned_abs().into()) as f64;
        Ok(Arc::new(digits.unary::<_, Float64Type>(|digits| match digits.unsigned_abs() {
            size if size <= EXACT.into() && scale <= 22 => decimal::to_float(digits) / factor,
            _ => format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN),
        })))
    }),
    batch("_python_round", &[Any, Text, Any], Like(2), round),
    row("_python_round_to", &[Float, Int], Float, |row| {
        Ok(Cell::Float(round_to(row.float(0), row.int(1).clamp(0, 22) as u32)))
    }),
];

/// Every whole number up to this is a float.
const EXACT: u64 = 1 << 53;

pub fn needs_python() -> DataFusionError {
    exec_datafusion_err!("a value is beyond what a translated function can compute")
}

fn exact_cast(call: &Call) -> Result<ArrayRef> {
    let (values, to) = (call.array(0)?, call.gives);
    let values = match values.data_type() {
        Boolean => compute::cast(&values, &Int64)?,
        // A script sees a 32-bit 0.1 as the float 0.1.
        Float32 => return cast::cast(&cast::cast(&values, &TEXT)?, to),
        narrow if narrow.is_integer() && *narrow != UInt64 => compute::cast(&values, &Int64)?,
        _ => values,
    };
    match (values.data_type(), to) {
        (from, _) if from == to => Ok(values),
        (&Decimal128(had, before), &Decimal128(room, after)) if before == after => {
            let digits = values.as_primitive::<Decimal128Type>();
            let limit = decimal::ten_to(room.into()).unsigned_abs();
            if had > room {
                check(digits, |digits| digits.unsigned_abs() < limit)?;
            }
            Ok(Arc::new(digits.clone().with_data_type(to.clone())))
        }
        (Int64, Float64) => {
            let ints = values.as_primitive::<Int64Type>();
            check(ints, |int| {
                int.unsigned_abs() <= EXACT || i128::from(int) == int as f64 as i128
            })?;
            Ok(compute::cast(&values, to)?)
        }
        (from @ (Int64 | Decimal128(..)), &Decimal128(_, scale))
            if decimal::scale(from) <= scale =>
        {
            cast::cast(&values, to)
        }
        (from, _) => {
            let results = cast::cast(&values, to)?;
            let back = match to {
                Float32 => cast::cast(&cast::cast(&results, &TEXT)?, from)?,
                _ => cast::cast(&results, from)?,
            };
            if *back == *values { Ok(results) } else { Err(needs_python()) }
        }
    }
}

/// Looks first at every row, null or not, in a loop without branches.
fn check<T: ArrowPrimitiveType>(
    numbers: &PrimitiveArray<T>,
    fits: impl Fn(T::Native) -> bool,
) -> Result<()> {
    let all_fit = numbers.values().iter().fold(true, |all, number| all & fits(*number));
    if all_fit || numbers.iter().flatten().all(fits) { Ok(()) } else { Err(needs_python()) }
}

/// Null where the divisor is zero. `divide` gives `None` if its result does not fit.
fn dividing<T: ArrowPrimitiveType, R: ArrowPrimitiveType>(
    call: &Call,
    divide: impl Fn(T::Native, T::Native) -> Option<R::Native>,
) -> Result<ArrayRef> {
    let (left, right) = (&call.arguments[0], &call.arguments[1]);
    let lefts: &[T::Native] = left.values.as_primitive::<T>().values();
    let rights: &[T::Native] = right.values.as_primitive::<T>().values();
    let divides = BooleanBuffer::collect_bool(call.rows, |row| !rights[right.index(row)].is_zero());
    let valid = NullBuffer::union(rows::valid(call, 2).as_ref(), Some(&divides.into()));
    let mut results = vec![R::Native::ZERO; call.rows];
    for row in (0..call.rows).filter(|row| valid.as_ref().is_none_or(|it| it.is_valid(*row))) {
        results[row] =
            divide(lefts[left.index(row)], rights[right.index(row)]).ok_or_else(needs_python)?;
    }
    Ok(Arc::new(PrimitiveArray::<R>::new(results.into(), valid).with_data_type(call.gives.clone())))
}

/// The float that is nearest to `a / b`.
fn true_quotient(a: i64, b: i64) -> f64 {
    if a == 0 || a.unsigned_abs().max(b.unsigned_abs()) <= EXACT {
        return a as f64 / b as f64;
    }
    // The quotient has over 60 bits, and its last says whether anything was left over.
    let (top, bottom) = (u128::from(a.unsigned_abs()), u128::from(b.unsigned_abs()));
    let shift = top.leading_zeros();
    let quotient = ((top << shift) / bottom) | u128::from(!(top << shift).is_multiple_of(bottom));
    let size = quotient as f64 / (1_u128 << shift) as f64;
    if (a < 0) == (b < 0) { size } else { -size }
}

/// The remainder has the divisor's sign, and the quotient is the whole number that goes with it.
fn float_divmod(a: f64, b: f64) -> (f64, f64) {
    let rest = a % b;
    let quotient = (a - rest) / b;
    let (quotient, rest) = match rest {
        0.0 => (quotient, 0_f64.copysign(b)),
        _ if (rest < 0.0) != (b < 0.0) => (quotient - 1.0, rest + b),
        _ => (quotient, rest),
    };
    let floor = quotient.floor();
    match quotient {
        0.0 => (0_f64.copysign(a / b), rest),
        _ => (if quotient - floor > 0.5 { floor + 1.0 } else { floor }, rest),
    }
}

/// A float or a decimal to an int, or a decimal to another scale. A half goes to the even side.
fn round(call: &Call) -> Result<ArrayRef> {
    let (numbers, how) = (call.array(0)?, call.arguments[1].values.as_string_view().value(0));
    if let Some(floats) = numbers.as_primitive_opt::<Float64Type>() {
        let whole = match how {
            "truncate" => f64::trunc,
            "floor" => f64::floor,
            "ceiling" => f64::ceil,
            _ => f64::round_ties_even,
        };
        check(floats, |number| !number.is_finite() || number.abs() < i64::MAX as f64)?;
        return Ok(Arc::new(floats.unary::<_, Int64Type>(|number| whole(number) as i64)));
    }
    let dropped = decimal::scale(numbers.data_type()) - decimal::scale(call.gives);
    if dropped < 0 {
        return cast::cast(&numbers, call.gives);
    }
    let unit = decimal::ten_to(dropped.unsigned_abs().into());
    let goes_up: fn(i128, i128, i128) -> bool = match how {
        "truncate" => |floor, _, _| floor < 0,
        "floor" => |_, _, _| false,
        "ceiling" => |_, _, _| true,
        _ => |floor, below, above| below > above || (below == above && floor % 2 != 0),
    };
    let rounded = |digits: i128| {
        let (floor, rest) = (digits.div_euclid(unit), digits.rem_euclid(unit));
        floor + i128::from(rest != 0 && goes_up(floor, rest, unit - rest))
    };
    let results = numbers.as_primitive::<Decimal128Type>().unary::<_, Decimal128Type>(rounded);
    if *call.gives != Int64 {
        return Ok(Arc::new(results.with_data_type(call.gives.clone())));
    }
    check(&results, |whole| i64::try_from(whole).is_ok())?;
    Ok(Arc::new(results.unary::<_, Int64Type>(|whole| whole as i64)))
}

/// Python rounds the float's exact value, so that 2.675 goes down. Only near a half does it matter.
fn round_to(number: f64, places: u32) -> f64 {
    let factor = decimal::ten_to(places) as f64;
    let shifted = number * factor;
    if shifted.abs() < 1e12 && (shifted - shifted.round()).abs() < 0.499 {
        return shifted.round() / factor;
    }
    format!("{number:.*}", places as usize).parse().unwrap_or(number)
}
