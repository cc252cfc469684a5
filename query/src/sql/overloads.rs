//! Picks the overload of a function that fits the arguments, and converts them.

use super::json;
use super::value::{Kind, Value, digits};
use crate::functions::{self, Overload, TEXT, Type};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::Field;
use datafusion::common::{Result, plan_err};
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{ColumnarValue, Expr, ExprSchemable, ScalarUDF};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

/// Calls one of the functions in `crate::functions`.
pub fn call(name: &str, arguments: Vec<Value>) -> Result<Value> {
    let overloads = functions::overloads(name);
    let mut fitting: Vec<_> = overloads
        .iter()
        .filter_map(|overload| Some((cost(overload, &arguments)?, *overload)))
        .collect();
    fitting.sort_by_key(|(cost, _)| *cost);
    // A literal may read as only one of the types, as in `now() - '1 day'`.
    let is_open = arguments.iter().any(Value::is_open);
    let reads = |overload: &Overload| {
        let mut open =
            arguments.iter().zip(overload.function.takes).filter(|(value, _)| value.is_open());
        open.all(|(value, to)| convert(value.clone(), *to).is_ok())
    };
    let readable =
        fitting.iter().find(|(_, overload)| is_open && fitting.len() > 1 && reads(overload));
    match readable.or(fitting.first()) {
        Some((_, overload)) => apply(overload, arguments),
        None => misfit(name, overloads, &arguments),
    }
}

/// How many arguments need a conversion, if all can have one.
fn cost(overload: &Overload, arguments: &[Value]) -> Option<usize> {
    let takes = overload.function.takes;
    if !(takes.len() - overload.function.optional..=takes.len()).contains(&arguments.len()) {
        return None;
    }
    arguments
        .iter()
        .zip(takes)
        .map(|(value, to)| is_exact(value, *to).map(|exact| usize::from(!exact)))
        .sum()
}

/// `None` if the value cannot be converted without a cast.
fn is_exact(value: &Value, to: Type) -> Option<bool> {
    let from = &value.data_type;
    let exact_or = |is_exact: bool, converts: bool| (is_exact || converts).then_some(is_exact);
    match to {
        Type::Any => Some(true),
        _ if value.is_open() => Some(to == Type::Text),
        Type::Int => {
            exact_or(from.is_integer(), matches!(from, Decimal128(..)) && digits(from).1 == 0)
        }
        Type::Float => exact_or(from.is_floating(), from.is_numeric()),
        Type::Text => exact_or(value.is_text(), false),
        Type::Json => exact_or(value.kind == Kind::Json, *from == TEXT || from.is_nested()),
        Type::Time => exact_or(matches!(from, Time64(_)), false),
        Type::Timestamp => exact_or(matches!(from, Timestamp(_, None)), false),
        Type::Instant => {
            exact_or(matches!(from, Timestamp(_, Some(_))), matches!(from, Timestamp(..) | Date32))
        }
        Type::AnyTimestamp => exact_or(matches!(from, Timestamp(..)), *from == Date32),
        Type::Moment => exact_or(matches!(from, Timestamp(..) | Date32 | Time64(_)), false),
        Type::Texts | Type::Jsons | Type::List => exact_or(matches!(from, List(_)), false),
        _ => exact_or(*from == to.arrow(&[]), false),
    }
}

fn convert(value: Value, to: Type) -> Result<Value> {
    match to {
        Type::Any => Ok(value),
        Type::AnyTimestamp | Type::Moment | Type::List if is_exact(&value, to) == Some(true) => {
            Ok(value)
        }
        Type::Json => json::parsed(value),
        _ => value.cast(&to.arrow(&[])),
    }
}

fn apply(overload: &Overload, arguments: Vec<Value>) -> Result<Value> {
    let function = overload.function;
    let converted =
        arguments.into_iter().zip(function.takes).map(|(value, to)| convert(value, *to));
    let arguments = converted.collect::<Result<Vec<_>>>()?;
    let types: Vec<_> = arguments.iter().map(|value| value.data_type.clone()).collect();
    let gives = function.gives.arrow(&types);
    let Some(own) = &overload.own else { return builtin(function.name(), arguments)?.cast(&gives) };
    let expr = own.call(arguments.into_iter().map(|value| value.expr).collect());
    // A constant that fails is left as it is, since it may be in a branch that never runs.
    let expr = folded(&expr).and_then(Result::ok).unwrap_or(expr);
    let kind = if function.gives == Type::Json { Kind::Json } else { Kind::Plain };
    Ok(Value::new(expr, gives).of_kind(kind).usual())
}

/// The result of a call of one of our functions, if all its arguments are constant.
pub fn folded(expr: &Expr) -> Option<Result<Expr>> {
    let Expr::ScalarFunction(call) = expr else { return None };
    let constants = call
        .args
        .iter()
        .map(|argument| argument.as_literal().cloned())
        .collect::<Option<Vec<_>>>()?;
    let function = functions::declaration(&call.func).filter(|function| function.is_folded())?;
    let gives = function
        .gives
        .arrow(&constants.iter().map(|constant| constant.data_type()).collect::<Vec<_>>());
    match function.evaluate(constants.into_iter().map(ColumnarValue::Scalar).collect(), 1, &gives) {
        Ok(ColumnarValue::Scalar(result)) => Some(Ok(Expr::Literal(result, None))),
        Ok(ColumnarValue::Array(_)) => None,
        Err(error) => Some(Err(error)),
    }
}

/// Calls one of DataFusion's functions, with its own rules for the types of the arguments.
pub fn builtin(name: &str, arguments: Vec<Value>) -> Result<Value> {
    static BUILTINS: LazyLock<HashMap<String, Arc<ScalarUDF>>> = LazyLock::new(|| {
        let all = SessionStateDefaults::default_scalar_functions().into_iter();
        all.map(|function| (function.name().to_owned(), function)).collect()
    });
    let Some(function) = BUILTINS.get(name) else {
        return plan_err!("there is no function {name}");
    };
    let field = |(place, data_type): (usize, DataType)| {
        Arc::new(Field::new(place.to_string(), data_type, true))
    };
    let fields: Vec<_> =
        arguments.iter().map(|value| value.data_type.clone()).enumerate().map(field).collect();
    let Ok(wanted) = fields_with_udf(&fields, function.as_ref()) else {
        return misfit(name, &[], &arguments);
    };
    let converted =
        arguments.into_iter().zip(&wanted).map(|(value, to)| Ok(value.cast(to.data_type())?.expr));
    let arguments = converted.collect::<Result<Vec<_>>>()?;
    // The result's type may depend on a constant, but on nothing else about an argument.
    let stand_in = |(place, argument): (usize, &Expr)| match argument {
        Expr::Literal(..) => argument.clone(),
        _ => Expr::Column(datafusion::common::Column::new_unqualified(place.to_string())),
    };
    let fields: Vec<_> =
        wanted.iter().map(|field| field.data_type().clone()).enumerate().map(field).collect();
    let schema = datafusion::common::DFSchema::from_unqualified_fields(
        fields.into(),
        HashMap::<String, String>::new(),
    )?;
    let data_type =
        function.call(arguments.iter().enumerate().map(stand_in).collect()).get_type(&schema)?;
    Ok(Value::new(function.call(arguments), data_type).usual())
}

pub fn misfit<T>(name: &str, overloads: &[&Overload], arguments: &[Value]) -> Result<T> {
    arguments.iter().try_for_each(Value::check_doubt)?;
    let given: Vec<_> = arguments.iter().map(Value::type_name).collect();
    let name = name.trim_start_matches('_');
    if !name.starts_with(char::is_alphabetic) {
        return plan_err!(
            "the operator {name} does not apply to {}; a cast may help",
            given.join(" and ")
        );
    }
    let forms: Vec<_> = overloads.iter().map(|overload| form(overload)).collect();
    let advice =
        if forms.is_empty() { String::new() } else { format!("; it takes {}", forms.join(" or ")) };
    plan_err!("{name} does not take ({}){advice}", given.join(", "))
}

fn form(overload: &Overload) -> String {
    let required = overload.function.takes.len() - overload.function.optional;
    let parameter = |(place, takes): (usize, &Type)| {
        let name = match takes {
            Type::Int => "integer".to_owned(),
            Type::Float => "number".to_owned(),
            Type::Json => "json".to_owned(),
            Type::Any => "any".to_owned(),
            Type::List => "array".to_owned(),
            other => functions::cast::type_name(&other.arrow(&[])),
        };
        if place < required { name } else { format!("[{name}]") }
    };
    format!(
        "({})",
        overload.function.takes.iter().enumerate().map(parameter).collect::<Vec<_>>().join(", ")
    )
}
