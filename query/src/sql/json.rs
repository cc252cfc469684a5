//! JSON operators, which also apply to structs, lists, maps and text, and members of nested values.

use super::calls::array;
use super::names;
use super::overloads::{builtin, call};
use super::value::{Kind, Value};
use crate::functions::{TEXT, is_json, list_of};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, plan_err};
use datafusion::functions::core::expr_fn::get_field;
use datafusion::sql::sqlparser::ast::Ident;

/// Any value as JSON. Text becomes a JSON string.
pub fn encoded(value: Value) -> Result<Value> {
    if value.kind == Kind::Json { Ok(value) } else { call("_to_json", vec![value]) }
}

/// Any value as JSON. Text must be JSON already.
pub fn parsed(value: Value) -> Result<Value> {
    if value.is_text() { call("_json_parse", vec![value]) } else { encoded(value) }
}

/// In the one spelling that `jsonb` has.
pub fn normal(value: Value) -> Result<Value> {
    call("_json_normal", vec![value])
}

/// `value -> step -> step`. Steps into real types need no JSON, so they are taken first.
pub fn path(mut value: Value, steps: Vec<Value>, as_text: bool) -> Result<Value> {
    let mut is_inner = false;
    for step in steps {
        value = match (&value.data_type, step.literal_text(), step.literal_integer()) {
            (DataType::Struct(fields), Some(key), _) => match fields.find(key) {
                Some((_, field)) => member_of(value.clone(), field),
                None => Value::null_of(&TEXT)?.of_kind(Kind::Json),
            },
            (DataType::List(_), _, Some(index @ 0..)) => {
                element(value, Value::constant(index.saturating_add(1)))?
            }
            _ => call("->", vec![if is_inner { encoded(value)? } else { value }, step])?,
        };
        is_inner = true;
    }
    match as_text {
        true if value.is_text() => Ok(value),
        true => call("_json_text", vec![encoded(value)?]),
        false => encoded(value),
    }
}

/// `value #> steps`
pub fn at_path(value: Value, steps: Value, as_text: bool) -> Result<Value> {
    let found = call("#>", vec![value, steps])?;
    if as_text { call("_json_text", vec![found]) } else { Ok(found) }
}

fn member_of(value: Value, field: &Field) -> Value {
    Value::stored(get_field(value.expr, field.name().as_str()), field)
}

/// `value.name`
pub fn member(value: Value, name: &Ident) -> Result<Value> {
    let DataType::Struct(fields) = value.data_type.clone() else {
        return match value.kind == Kind::Json || matches!(value.data_type, DataType::Map(..)) {
            true => subscript(value, Value::text(&name.value)),
            false => plan_err!("{} has no member {name}", value.type_name()),
        };
    };
    match names::best(name, fields.iter(), |field| field.name()).first() {
        Some(field) => Ok(member_of(value, field)),
        None => {
            let all: Vec<_> = fields.iter().map(|field| field.name().as_str()).collect();
            plan_err!("there is no member {name}{}", names::advice(&name.value, "members", &all))
        }
    }
}

/// `value[key]`
pub fn subscript(value: Value, key: Value) -> Result<Value> {
    match (&value.data_type, key.literal_text()) {
        _ if value.kind == Kind::Json => path(value, vec![key], false),
        (DataType::Struct(_), Some(name)) => member(value, &Ident::with_quote('"', name)),
        (DataType::Map(..), _) => {
            element(builtin("map_extract", vec![value, key])?, Value::constant(1))
        }
        (DataType::List(_), _) => element(value, key),
        _ => plan_err!("{} cannot take a subscript", value.type_name()),
    }
}

/// The first has the number 1.
fn element(list: Value, number: Value) -> Result<Value> {
    let holds_json = matches!(&list.data_type, DataType::List(field) if is_json(field));
    Ok(call("_element", vec![list, number])?.of_kind(if holds_json {
        Kind::Json
    } else {
        Kind::Plain
    }))
}

/// A list of the JSON text of each value.
fn texts(values: Vec<Value>) -> Result<Value> {
    let text = |value| Ok(encoded(value)?.of_kind(Kind::Plain));
    array(values.into_iter().map(text).collect::<Result<_>>()?)?.cast(&list_of(&TEXT))
}

pub fn build_array(values: Vec<Value>) -> Result<Value> {
    call("_json_array", vec![texts(values)?])
}

/// From keys and values in turn.
pub fn build_object(parts: Vec<Value>) -> Result<Value> {
    if parts.len() % 2 == 1 {
        return plan_err!("a JSON object needs a value for each key");
    }
    // A key is passed as it is, and not as a JSON string.
    let part = |(place, part): (usize, Value)| {
        if place % 2 == 0 { Ok(part.cast(&TEXT)?.of_kind(Kind::Json)) } else { Ok(part) }
    };
    call(
        "_json_object",
        vec![texts(parts.into_iter().enumerate().map(part).collect::<Result<_>>()?)?],
    )
}
