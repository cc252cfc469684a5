//! The types of number literals, of arithmetic and of rounding.

use super::overloads::{call, misfit};
use super::value::{Kind, Value, common_type, computed, decimal, digits, number_kind};
use crate::functions::decimal::{self as decimals, DIGITS};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::common::{Result, ScalarValue, plan_err};

/// A product with more digits after the point is a float, since few would be left before it.
const MAX_PRODUCT_SCALE: i32 = 24;

/// The first of `integer`, `bigint` and a decimal that holds it.
pub fn literal(text: &str) -> Result<Value> {
    let text = text.replace('_', "");
    if let Ok(number) = text.parse::<i64>() {
        return Ok(i32::try_from(number).map_or(Value::constant(number), Value::constant));
    }
    if let Some((digits, scale)) = decimals::parse(&text)
        && scale <= DIGITS.into()
        && let Some(digits) =
            decimals::shift(digits, (-scale).max(0)).filter(|digits| decimals::fits(*digits))
    {
        let (length, scale) =
            (digits.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1, scale.max(0));
        return Ok(Value::constant(ScalarValue::Decimal128(
            Some(digits),
            length.max(scale) as u8,
            scale as i8,
        )));
    }
    let has_exponent = text.contains(['e', 'E']);
    let is_zero = || {
        !text
            .split(['e', 'E'])
            .next()
            .unwrap_or_default()
            .contains(|digit| matches!(digit, '1'..='9'))
    };
    match text.parse::<f64>() {
        Ok(number)
            if number.is_finite()
                && (number != 0.0 || is_zero())
                && (has_exponent || number.abs() < 1.0) =>
        {
            Ok(Value::constant(number).of_kind(Kind::Numeric))
        }
        _ => plan_err!(
            "the number is out of range: the limit is {DIGITS} digits, or 1e308 with an exponent"
        ),
    }
}

/// The number that a quoted literal or a parameter spells.
pub fn from_literal(value: &Value) -> Option<Value> {
    literal(value.literal_text()?.trim()).ok()
}

/// The value as a number in a type that is computed in. `other` types an unreadable literal.
pub fn number(value: Value, other: &DataType) -> Result<Value> {
    let (to, kind) = match value.is_open() {
        true => match from_literal(&value) {
            Some(number) => return Ok(number),
            None => (computed(other), Kind::Plain),
        },
        false => (computed(&value.data_type), value.kind),
    };
    Ok(value.cast(&to)?.of_kind(kind))
}

/// The only argument of `function`, which must be a number.
pub fn argument(function: &str, value: Value) -> Result<Value> {
    match value.data_type.is_numeric() || value.is_open() {
        true => number(value, &Float64),
        false => misfit(function, &[], &[value]),
    }
}

/// `symbol` is `+`, `-`, `*`, `/`, `%` or `div`. Each side is a number or a literal.
pub fn arithmetic(symbol: &str, left: Value, right: Value) -> Result<Value> {
    let is_integer = |value: &Value| {
        (value.data_type.is_integer() && value.kind != Kind::Numeric) || value.data_type == UInt64
    };
    let is_unsigned = [&left, &right].map(|side| side.data_type == UInt64);
    let (left_type, right_type) = (left.data_type.clone(), right.data_type.clone());
    let (left, right) = (number(left, &right_type)?, number(right, &left_type)?);
    let are_integers =
        (is_unsigned[0] || is_integer(&left)) && (is_unsigned[1] || is_integer(&right));
    let kind = number_kind([&left, &right]);
    let ((left_before, left_after), (right_before, right_after)) =
        (digits(&left.data_type), digits(&right.data_type));
    let common = common_type(&left.data_type, &right.data_type).unwrap_or(Float64);
    let apply = |name, left: Value, right: Value, result: &DataType| {
        call(name, vec![left, right, Value::null_of(result)?])
    };
    let name = match symbol {
        "+" => "_add",
        "-" => "_subtract",
        "*" => "_multiply",
        "%" => "_remainder",
        _ => "_divide",
    };
    let result = match (symbol, &common) {
        ("div", Float64) => return round("trunc", vec![arithmetic("/", left, right)?]),
        ("/", _) if common != Float64 && !are_integers => return quotient(left, right),
        ("*", Decimal128(..)) if left_after + right_after > MAX_PRODUCT_SCALE => {
            return Ok(apply(name, left.cast(&Float64)?, right.cast(&Float64)?, &Float64)?
                .of_kind(Kind::Numeric));
        }
        ("*", Decimal128(..)) => {
            let result = decimal(left_before + right_before, left_after + right_after);
            apply(name, with_scale(left, left_after)?, with_scale(right, right_after)?, &result)?
        }
        (_, Decimal128(..)) => {
            let (before, after) = digits(&common);
            let result = if name == "_divide" {
                decimal(DIGITS.into(), 0)
            } else {
                decimal(before + 1, after)
            };
            apply(name, with_scale(left, after)?, with_scale(right, after)?, &result)?
        }
        (_, Float64) if kind == Kind::Numeric => {
            call(&format!("{name}_numeric"), vec![left, right])?
        }
        _ => apply(name, left.cast(&common)?, right.cast(&common)?, &common)?,
    };
    Ok(result.of_kind(kind))
}

fn with_scale(value: Value, scale: i32) -> Result<Value> {
    let to = decimal(digits(&value.data_type).0, scale);
    value.cast(&to)
}

/// Of two integers or decimals. No scale is right for every quotient, so it is a float.
pub fn quotient(left: Value, right: Value) -> Result<Value> {
    let as_decimal = |value: Value| {
        let scale = digits(&value.data_type).1;
        with_scale(value, scale)
    };
    Ok(call("_quotient", vec![as_decimal(left)?, as_decimal(right)?])?.of_kind(Kind::Numeric))
}

/// `_negate` or `_abs`.
pub fn with_sign(function: &str, value: Value) -> Result<Value> {
    let value = argument(function, value)?;
    let kind = value.kind;
    Ok(call(function, vec![value])?.of_kind(kind))
}

/// `how` is `round`, `trunc`, `floor` or `ceil`. The second argument, if any, is the places.
pub fn round(how: &str, mut arguments: Vec<Value>) -> Result<Value> {
    let most = if matches!(how, "round" | "trunc") { 2 } else { 1 };
    let is_count = |places: &Value| places.data_type.is_integer() || places.is_open();
    if !(1..=most).contains(&arguments.len()) || !arguments[1..].iter().all(is_count) {
        return misfit(how, &[], &arguments);
    }
    let value = argument(how, arguments.remove(0))?;
    if arguments.is_empty() && value.is_float() {
        return call("_round_float", vec![value, Value::text(how)]);
    }
    if arguments.is_empty() && value.data_type.is_integer() {
        return Ok(value.of_kind(Kind::Numeric));
    }
    let places = arguments.pop().unwrap_or(Value::constant(0)).cast(&Int64)?;
    let scale = places
        .literal_integer()
        .map(|places| places.max(0))
        .filter(|scale| *scale <= MAX_PRODUCT_SCALE.into());
    let scale = scale.map(|scale| scale as i32);
    if value.data_type == Float64 {
        let kind = value.kind;
        let rounded =
            call("_round_as_decimal", vec![value, places, Value::text(how)])?.of_kind(kind);
        return match scale {
            Some(scale) if kind == Kind::Numeric => rounded.cast(&decimal(DIGITS.into(), scale)),
            _ => Ok(rounded),
        };
    }
    let (before, after) = digits(&value.data_type);
    let rounded = call(
        "_round_decimal",
        vec![value.cast(&decimal(before + 1, after))?, places, Value::text(how)],
    )?;
    rounded.cast(&decimal(before + 1, scale.unwrap_or(after)))
}
