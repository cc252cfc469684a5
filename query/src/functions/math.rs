//! Functions of numbers. Outside its domain a function fails, and does not give NaN.

use super::Type::*;
use super::rows::{Cell, Row};
use super::{Function, builtin, decimal, row};
use datafusion::common::{Result, exec_datafusion_err, exec_err};

pub const FUNCTIONS: &[Function] = &[
    row("sqrt", &[Float], Float, |row| unary(row, "sqrt", f64::sqrt)),
    row("cbrt", &[Float], Float, |row| unary(row, "cbrt", f64::cbrt)),
    row("exp", &[Float], Float, |row| unary(row, "exp", f64::exp)),
    row("ln", &[Float], Float, |row| unary(row, "ln", f64::ln)),
    row("log log10", &[Float], Float, |row| unary(row, "log", f64::log10)),
    row("log2", &[Float], Float, |row| unary(row, "log2", f64::log2)),
    row("log", &[Float, Float], Float, |row| {
        binary(row, "log", |base, x| x.log10() / base.log10())
    }),
    row("power pow ^", &[Float, Float], Float, |row| binary(row, "power", f64::powf)),
    row("sin", &[Float], Float, |row| unary(row, "sin", f64::sin)),
    row("cos", &[Float], Float, |row| unary(row, "cos", f64::cos)),
    row("tan", &[Float], Float, |row| unary(row, "tan", f64::tan)),
    row("cot", &[Float], Float, |row| unary(row, "cot", |x| 1.0 / x.tan())),
    row("asin", &[Float], Float, |row| unary(row, "asin", f64::asin)),
    row("acos", &[Float], Float, |row| unary(row, "acos", f64::acos)),
    row("atan", &[Float], Float, |row| unary(row, "atan", f64::atan)),
    row("atan2", &[Float, Float], Float, |row| binary(row, "atan2", f64::atan2)),
    row("sinh", &[Float], Float, |row| unary(row, "sinh", f64::sinh)),
    row("cosh", &[Float], Float, |row| unary(row, "cosh", f64::cosh)),
    row("tanh", &[Float], Float, |row| unary(row, "tanh", f64::tanh)),
    row("degrees", &[Float], Float, |row| unary(row, "degrees", f64::to_degrees)),
    row("radians", &[Float], Float, |row| unary(row, "radians", f64::to_radians)),
    row("sign", &[Float], Int32, |row| {
        Ok(Cell::Int(i64::from(row.float(0) > 0.0) - i64::from(row.float(0) < 0.0)))
    }),
    row("width_bucket", &[Float, Float, Float, Int], Int32, width_bucket),
    row("factorial", &[Int], Decimal(0), |row| {
        let product =
            (1..=row.int(0)).try_fold(1_i128, |product, factor| product.checked_mul(factor.into()));
        let product = product.filter(|_| row.int(0) >= 0).map(Cell::Decimal);
        product.ok_or_else(|| exec_datafusion_err!("factorial({}) is out of range", row.int(0)))
    }),
    builtin("gcd", &[Int, Int], Int),
    builtin("lcm", &[Int, Int], Int),
    builtin("isnan", &[Float], Bool),
    builtin("pi", &[], Float),
    builtin("random", &[], Float),
    // The last argument is `round`, `trunc`, `floor` or `ceil`.
    row("_round_decimal", &[Any, Int, Text], Like(0), round_decimal),
    row("_round_as_decimal", &[Float, Int, Text], Float, round_as_decimal),
    row("_round_float", &[Float, Text], Float, |row| {
        Ok(Cell::Float(whole(row.float(0), row.text(1), f64::round_ties_even)))
    }),
];

fn unary(row: &Row, name: &str, function: fn(f64) -> f64) -> Result<Cell<'static>> {
    match (row.float(0), function(row.float(0))) {
        (x, result) if x.is_finite() && !result.is_finite() => {
            exec_err!("{name}({x}) is undefined or out of range")
        }
        (_, result) => Ok(Cell::Float(result)),
    }
}

fn binary(row: &Row, name: &str, function: fn(f64, f64) -> f64) -> Result<Cell<'static>> {
    let (x, y) = (row.float(0), row.float(1));
    match function(x, y) {
        result if x.is_finite() && y.is_finite() && !result.is_finite() => {
            exec_err!("{name}({x}, {y}) is undefined or out of range")
        }
        result => Ok(Cell::Float(result)),
    }
}

fn width_bucket(row: &Row) -> Result<Cell<'static>> {
    let (number, low, high, count) = (row.float(0), row.float(1), row.float(2), row.int(3));
    if count <= 0 || low == high || number.is_nan() || !(high - low).is_finite() {
        return exec_err!(
            "width_bucket needs a number, two different bounds and a count above zero"
        );
    }
    let bucket = decimal::shift_float((number - low) * count as f64 / (high - low), 0).floor();
    Ok(Cell::Int((bucket as i64).clamp(-1, count).saturating_add(1)))
}

fn whole(number: f64, how: &str, round: fn(f64) -> f64) -> f64 {
    match how {
        "round" => round(number),
        "floor" => number.floor(),
        "ceil" => number.ceil(),
        _ => number.trunc(),
    }
}

/// Rounds a float as the decimal that it stands for would be rounded.
fn round_as_decimal(row: &Row) -> Result<Cell<'static>> {
    let (number, places) = (row.float(0), row.int(1).clamp(-308, 308) as i32);
    let shifted = decimal::shift_float(number, places);
    if shifted.abs() >= decimal::FLOAT_EXACT_BELOW {
        return Ok(Cell::Float(if places == 0 {
            whole(number, row.text(2), f64::round)
        } else {
            number
        }));
    }
    let (whole, factor) = (whole(shifted, row.text(2), f64::round), 10_f64.powi(places.abs()));
    Ok(Cell::Float(if places < 0 { whole * factor } else { whole / factor } + 0.0))
}

/// The result keeps the scale.
fn round_decimal(row: &Row) -> Result<Cell<'static>> {
    let (digits, scale) = row.decimal(0);
    let dropped = i64::from(scale).saturating_sub(row.int(1)).clamp(0, decimal::DIGITS.into());
    let unit = decimal::ten_to(dropped as u32);
    let rest = digits % unit;
    let is_away = match row.text(2) {
        "round" => rest.abs() >= (unit + 1) / 2,
        "floor" => rest < 0,
        "ceil" => rest > 0,
        _ => false,
    };
    Ok(Cell::Decimal(digits - rest + if is_away { rest.signum() * unit } else { 0 }))
}
