//! The types that a query can name, and its casts.

use super::overloads::call;
use super::value::{Kind, Value, decimal, digits};
use super::{json, names, numbers};
use crate::functions::cast::can_cast;
use crate::functions::decimal::DIGITS;
use crate::functions::{INTERVAL, TEXT, TIME, TIMESTAMP, instant, list_of};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{self, ArrayElemTypeDef};

const NAMES: &[&str] = &[
    "boolean",
    "smallint",
    "integer",
    "bigint",
    "numeric",
    "real",
    "float8",
    "text",
    "date",
    "time",
    "timestamp",
    "timestamptz",
    "interval",
    "json",
    "jsonb",
    "bytea",
];

enum Target {
    Arrow(DataType),
    /// Without a precision.
    Numeric,
    /// `varchar(n)`
    Cut(i64),
    Json,
    Jsonb,
}

fn target(written: &ast::DataType) -> Result<Target> {
    if let ast::DataType::Array(ArrayElemTypeDef::SquareBracket(element, _)) = written {
        return Ok(Target::Arrow(list_of(&match target(element)? {
            Target::Arrow(element) => element,
            Target::Numeric => Float64,
            _ => TEXT,
        })));
    }
    let written = written.to_string().to_lowercase();
    let (name, rest) = written.split_once('(').unwrap_or((&written, ")"));
    let (sizes, rest) = rest.split_once(')').unwrap_or_default();
    let sizes: Vec<i64> = sizes.split(',').filter_map(|size| size.trim().parse().ok()).collect();
    Ok(Target::Arrow(
        match (format!("{name}{rest}").trim_start_matches("pg_catalog."), &sizes[..]) {
            ("boolean" | "bool", _) => Boolean,
            ("smallint" | "int2", _) => Int16,
            ("integer" | "int" | "int4", _) => Int32,
            ("bigint" | "int8", _) => Int64,
            ("real" | "float4", _) | ("float", [..=24]) => Float32,
            ("double precision" | "double" | "float8" | "float", _) => Float64,
            ("numeric" | "decimal" | "dec", []) => return Ok(Target::Numeric),
            ("numeric" | "decimal" | "dec", [all, scale @ ..]) => {
                match (*all, scale.first().copied().unwrap_or(0)) {
                    (all @ 1..=1000, scale) if (0..=all.min(DIGITS.into())).contains(&scale) => {
                        decimal((all - scale) as i32, scale as i32)
                    }
                    _ => {
                        return plan_err!(
                            "a numeric has 1 to {DIGITS} digits, and from none to all of them are after the point"
                        );
                    }
                }
            }
            ("varchar" | "character varying" | "char" | "character", [length]) => {
                return Ok(Target::Cut(*length));
            }
            ("char" | "character", _) => return Ok(Target::Cut(1)),
            ("text" | "varchar" | "character varying" | "string" | "bpchar" | "uuid", _) => TEXT,
            ("bytea", _) => Binary,
            ("date", _) => Date32,
            ("time" | "time without time zone", _) => TIME,
            ("timestamp" | "timestamp without time zone" | "datetime", _) => TIMESTAMP,
            ("timestamptz" | "timestamp with time zone", _) => instant(),
            ("interval", _) => INTERVAL,
            ("json", _) => return Ok(Target::Json),
            ("jsonb", _) => return Ok(Target::Jsonb),
            (name, _) => {
                return plan_err!("there is no type {name}{}", names::advice(name, "types", NAMES));
            }
        },
    ))
}

/// With `or_null`, a value that cannot be cast becomes null.
pub fn cast(value: Value, written: &ast::DataType, or_null: bool) -> Result<Value> {
    let (target, is_open) = (target(written)?, value.is_open());
    let value = Value { doubt: None, ..value.settled() };
    let value = match target {
        Target::Json => return json::parsed(value),
        Target::Jsonb => return json::normal(value),
        // The call drops the metadata that would have the result written as JSON.
        _ if value.kind == Kind::Json && matches!(target, Target::Arrow(TEXT) | Target::Cut(_)) => {
            call("_cast", vec![value, Value::null_of(&TEXT)?])?
        }
        _ if value.kind == Kind::Json => call("_json_text", vec![value])?,
        _ => value,
    };
    match target {
        Target::Cut(length) => call("left", vec![value.cast(&TEXT)?, Value::constant(length)]),
        Target::Arrow(to) => to_type(value, &to, or_null),
        _ => match numbers::from_literal(&value).filter(|_| is_open) {
            Some(number) => to_numeric(number, or_null),
            None => to_numeric(value, or_null),
        },
    }
}

fn to_type(value: Value, to: &DataType, or_null: bool) -> Result<Value> {
    let value = match value.data_type {
        Float64 if value.kind == Kind::Numeric && to.is_integer() => {
            call("_round_as_decimal", vec![value, Value::constant(0), Value::text("round")])?
        }
        _ => value,
    };
    if value.data_type == INTERVAL && *to == TIME {
        return call("+", vec![Value::text("00:00").cast(&TIME)?, value]);
    }
    if value.data_type.is_numeric() && to.is_temporal() {
        return plan_err!(
            "cannot cast a number to a date or a time; use to_timestamp(seconds), make_date, or number * interval '1 day'"
        );
    }
    match or_null && can_cast(&value.data_type, to) {
        true => call("_try_cast", vec![value, Value::null_of(to)?]),
        false => Ok(value.cast(to)?.of_kind(Kind::Plain)),
    }
}

fn to_numeric(value: Value, or_null: bool) -> Result<Value> {
    let float = match &value.data_type {
        Decimal128(..) => return Ok(value),
        integer if integer.is_integer() || integer.is_null() => {
            let to = decimal(digits(integer).0, 0);
            return value.cast(&to);
        }
        Utf8View if !or_null => call("_numeric", vec![value])?,
        // By way of its text, so that 0.1 does not become 0.10000000149.
        Float32 => value.cast(&TEXT)?.cast(&Float64)?,
        Float64 | Utf8View => to_type(value, &Float64, or_null)?,
        _ => return plan_err!("cannot cast {} to numeric", value.type_name()),
    };
    Ok(float.of_kind(Kind::Numeric))
}
