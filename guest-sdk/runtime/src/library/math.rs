//! `math`. These are the C library's functions that CPython calls, so every bit is the same.

use super::builtins::whole;
use super::{Owner, exactly, padded};
use crate::values::Value;
use std::f64::consts::PI;

unsafe extern "C" {
    safe fn acos(x: f64) -> f64;
    safe fn asin(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    safe fn cosh(x: f64) -> f64;
    safe fn sinh(x: f64) -> f64;
    safe fn atan(x: f64) -> f64;
    safe fn atan2(y: f64, x: f64) -> f64;
    safe fn cos(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
    safe fn exp(x: f64) -> f64;
    safe fn expm1(x: f64) -> f64;
    safe fn log(x: f64) -> f64;
    safe fn log10(x: f64) -> f64;
    safe fn log1p(x: f64) -> f64;
    safe fn log2(x: f64) -> f64;
    safe fn pow(x: f64, y: f64) -> f64;
    safe fn sin(x: f64) -> f64;
    safe fn tan(x: f64) -> f64;
    safe fn tanh(x: f64) -> f64;
}

pub fn install() {
    let math = Owner::module("math");
    macro_rules! as_in_c {
        ($($name:ident)+) => {$(math.add_any(stringify!($name), |it| of_one(it, |x| $name(x)));)+};
    }
    as_in_c!(acosh asinh atanh cosh sinh acos asin atan cos erf exp expm1 log10 log1p log2 sin tan tanh);
    math.add_any("sqrt", |it| of_one(it, f64::sqrt));
    math.add_any("fabs", |it| of_one(it, f64::abs));
    math.add_any("radians", |it| of_one(it, |x| x * (PI / 180.0)));
    math.add_any("degrees", |it| of_one(it, |x| x * (180.0 / PI)));
    math.add_any("log", |it| {
        let [x, base] = padded(it, 1)?;
        let logarithm = |value: Value| {
            value.as_real().filter(|it| *it > 0.0 && it.is_finite()).map(|it| log(it))
        };
        finite(logarithm(x)? / base.given().map_or(Some(1.0), logarithm)?)
    });
    math.add_any("atan2", |it| of_two(it, |y, x| (y != 0.0).then(|| atan2(y, x))));
    math.add_any("pow", |it| of_two(it, power));
    math.add_any("copysign", |it| of_two(it, |x, sign| Some(x.copysign(sign))));
    math.add_any("floor", |it| to_whole(it, f64::floor));
    math.add_any("ceil", |it| to_whole(it, f64::ceil));
    math.add_any("trunc", |it| to_whole(it, f64::trunc));
    math.add("isnan", |[it]| it.as_real().map(|_| Value::FALSE));
    math.add("isinf", |[it]| it.as_real().map(|it| Value::bool(it.is_infinite())));
    math.add("isfinite", |[it]| it.as_real().map(|it| Value::bool(it.is_finite())));
    math.add("isqrt", |[it]| it.as_int()?.checked_isqrt().map(Value::int));
    math.add("gcd", |[a, b]| {
        let (mut a, mut b) = (a.as_small()?.abs(), b.as_small()?.abs());
        while b != 0 {
            (a, b) = (b, a % b);
        }
        Some(Value::int(a))
    });
}

/// Any other result is an error in Python, or has a rule of its own.
#[inline(always)]
fn finite(result: f64) -> Option<Value> {
    result.is_finite().then(|| Value::float(result))
}

#[inline(always)]
fn of_one(arguments: &[Value], function: impl Fn(f64) -> f64) -> Option<Value> {
    finite(function(exactly::<1>(arguments)?[0].as_real().filter(|it| it.is_finite())?))
}

#[inline(always)]
fn of_two(arguments: &[Value], function: impl Fn(f64, f64) -> Option<f64>) -> Option<Value> {
    let [x, y] = exactly(arguments)?.map(|it| it.as_real().filter(|it| it.is_finite()));
    finite(function(x?, y?)?)
}

#[inline(always)]
fn to_whole(arguments: &[Value], round: fn(f64) -> f64) -> Option<Value> {
    whole(round(exactly::<1>(arguments)?[0].as_real()?))
}

/// `x ** y`, where all three are finite.
#[inline(always)]
pub fn power(x: f64, y: f64) -> Option<f64> {
    if y == 2.0
        && let Some(square) = plain_square(x)
    {
        return Some(square);
    }
    (x.is_finite() && y.is_finite()).then(|| pow(x, y)).filter(|it| it.is_finite())
}

/// `pow` is within 0.55 of the last place. So it gives the rounded product, unless that is nearly
/// halfway between two floats.
#[inline(always)]
fn plain_square(x: f64) -> Option<f64> {
    // Dekker's method gives what rounding took.
    let (square, wide) = (x * x, x * f64::from((1 << 27) + 1));
    let high = wide - (wide - x);
    let low = x - high;
    let lost = high * high - square + 2.0 * high * low + low * low;
    ((1e-200..1e200).contains(&square) && square + 1.15 * lost == square).then_some(square)
}
