//! Calls of functions, and the functions whose types a table of overloads cannot express.

use super::comparisons::compare;
use super::errors::unsupported;
use super::expressions::case;
use super::overloads::{builtin, call, misfit};
use super::value::{Kind, Value, unify};
use super::{Binder, aggregates, json, names, numbers, operators, table_functions, windows};
use crate::functions::{self, INTERVAL, TEXT, TIME, TIMESTAMP, instant, list_of};
use crate::types;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Expr, Operator, binary_expr, cast};
use datafusion::sql::sqlparser::ast::{
    self, Expr as Syntax, FunctionArg, FunctionArgExpr, FunctionArguments, Ident,
};
use std::slice;

/// The functions of `scalar_call` that no table has.
const SPECIAL: &[&str] = &[
    "coalesce",
    "nullif",
    "greatest",
    "least",
    "abs",
    "round",
    "trunc",
    "floor",
    "ceil",
    "ceiling",
    "mod",
    "div",
    "concat",
    "concat_ws",
    "format",
    "to_number",
    "date_part",
    "now",
    "date",
    "to_json",
    "row_to_json",
    "json_build_object",
    "json_build_array",
    "json_extract_path",
    "json_extract_path_text",
    "array_length",
    "array_append",
    "array_prepend",
    "array_cat",
    "array_remove",
    "array_replace",
    "num_nulls",
    "num_nonnulls",
    "pg_typeof",
    "row",
    "array_upper",
    "array_to_json",
];

/// DataFusion's functions of arrays and maps.
const NESTED: &[&str] = &[
    "cardinality",
    "array_position",
    "array_positions",
    "array_reverse",
    "array_sort",
    "array_distinct",
    "map_keys",
    "map_values",
];

/// Functions of other dialects, and what to write here.
const FOREIGN: &[(&str, &str)] = &[
    ("strftime date_format", "to_char(moment, 'YYYY-MM-DD')"),
    ("strptime str_to_date", "to_timestamp(text, 'YYYY-MM-DD')"),
    (
        "datediff date_diff timestampdiff julianday",
        "later_date - earlier_date, or extract(epoch from later - earlier)",
    ),
    ("dateadd date_add date_sub", "moment + interval '1 day'"),
    ("year month day hour minute quarter week", "extract(year from moment)"),
    ("getdate curdate today sysdate", "now() or current_date"),
    ("ifnull nvl isnull", "coalesce(a, b)"),
    ("if iif", "case when condition then a else b end"),
    ("group_concat listagg", "string_agg(text, ',')"),
    ("instr charindex locate", "strpos(text, part)"),
    ("len", "length(text)"),
    ("count_if countif", "count(*) filter (where condition)"),
    (
        "arg_max arg_min max_by min_by first last",
        "(array_agg(value order by key desc))[1], or DISTINCT ON",
    ),
    (
        "quantile quantile_cont approx_quantile percentile",
        "percentile_cont(0.5) within group (order by value)",
    ),
    ("json_extract json_value json_extract_string", "value ->> 'key'"),
    ("regexp_extract", "substring(text from 'pattern')"),
];

/// An argument as it is written. `*` and `table.*` have no value.
#[derive(Clone, Copy)]
pub struct Written<'s> {
    pub name: Option<&'s Ident>,
    pub value: Option<&'s Syntax>,
    pub table: Option<&'s Ident>,
}

pub fn written(function: &ast::Function) -> Result<Vec<Written<'_>>> {
    match &function.args {
        FunctionArguments::List(list) => written_list(&list.args),
        FunctionArguments::None => Ok(Vec::new()),
        FunctionArguments::Subquery(_) => plan_err!("a subquery needs its own brackets here"),
    }
}

pub fn written_list(arguments: &[FunctionArg]) -> Result<Vec<Written<'_>>> {
    fn one(argument: &FunctionArg) -> Result<Written<'_>> {
        let (name, value) = match argument {
            FunctionArg::Unnamed(value) => (None, value),
            FunctionArg::Named { name, arg, .. }
            | FunctionArg::ExprNamed { name: Syntax::Identifier(name), arg, .. } => {
                (Some(name), arg)
            }
            _ => return unsupported("this kind of argument"),
        };
        match value {
            FunctionArgExpr::Expr(value) => Ok(Written { name, value: Some(value), table: None }),
            FunctionArgExpr::Wildcard => Ok(Written { name, value: None, table: None }),
            FunctionArgExpr::QualifiedWildcard(table) => Ok(Written {
                name,
                value: None,
                table: table.0.last().and_then(|part| part.as_ident()),
            }),
            _ => unsupported("this kind of argument"),
        }
    }
    arguments.iter().map(one).collect()
}

/// Whether there is a `DISTINCT`, an `ORDER BY` or the like among the arguments.
pub fn has_clauses(function: &ast::Function) -> bool {
    let FunctionArguments::List(list) = &function.args else { return false };
    list.duplicate_treatment.is_some() || !list.clauses.is_empty()
}

fn scalar_arguments<'s>(name: &str, function: &'s ast::Function) -> Result<Vec<Written<'s>>> {
    let has_more = function.over.is_some() || function.filter.is_some();
    if has_more || has_clauses(function) || !function.within_group.is_empty() {
        return plan_err!(
            "{name} is not an aggregate, so it takes no OVER, FILTER, DISTINCT or ORDER BY"
        );
    }
    written(function)
}

/// `json` and `jsonb` share their functions.
pub fn function_name(name: &ast::ObjectName) -> String {
    names::builtin(name).replace("jsonb", "json")
}

impl Binder<'_> {
    #[inline(never)]
    pub(super) fn function(&mut self, function: &ast::Function) -> Result<Value> {
        let name = function_name(&function.name);
        match (&function.args, function.name.0[0].as_ident()) {
            (FunctionArguments::Subquery(query), _) if name == "array" => {
                return self.array_subquery(query);
            }
            // The parser takes `user` for a function.
            (FunctionArguments::None, Some(column)) if name.ends_with("user") => {
                return self.reference(slice::from_ref(column));
            }
            _ => {}
        }
        let given = self.catalog.function_names();
        if let [ast::ObjectNamePart::Identifier(written)] = &function.name.0[..]
            && let [own, ..] = names::best(written, &given, |it| it)[..]
        {
            return self.given_function(own, function);
        }
        if function.over.is_some() && windows::NAMES.contains(&name.as_str()) {
            return self.window_function(&name, function);
        }
        if aggregates::is_aggregate(&name) {
            return self.aggregate(&name, function);
        }
        if !is_known(&name) {
            return unknown(&name);
        }
        let written = scalar_arguments(&name, function)?;
        let arguments = match name.as_str() {
            "coalesce" => self.branch(|binder| binder.arguments(&written))?,
            "make_interval" => self.interval_arguments(&written)?,
            _ => self.arguments(&written)?,
        };
        match table_functions::NAMES.contains(&name.as_str()) {
            true => self.set_in_select(&name, arguments),
            false => self.scalar_call(&name, arguments),
        }
    }

    /// One of the catalog's own functions.
    fn given_function(&mut self, name: &str, function: &ast::Function) -> Result<Value> {
        let (mut exprs, mut takes) = (Vec::new(), Vec::new());
        for value in self.arguments(&scalar_arguments(name, function)?)? {
            let of = match value.data_type {
                _ if value.kind == Kind::Json => "json".to_owned(),
                DataType::Null => "text".to_owned(),
                _ => types::name_of(&Field::new("", value.data_type.clone(), true)),
            };
            exprs.push(value.cast(types::known_column("", &of)?.data_type())?.expr);
            takes.push(of);
        }
        let (expr, field) = self.catalog.call(name, exprs, takes)?;
        Ok(Value::stored(expr, &field))
    }

    pub(super) fn arguments(&mut self, written: &[Written]) -> Result<Vec<Value>> {
        let bind = |argument: &Written| match argument {
            Written { name: None, value: Some(value), .. } => self.expr(value),
            Written { name: None, table: Some(table), .. } => self.whole_row(table),
            Written { name: Some(_), .. } => {
                plan_err!("only make_interval takes arguments by name")
            }
            _ => plan_err!("only count takes *"),
        };
        written.iter().map(bind).collect()
    }

    fn interval_arguments(&mut self, written: &[Written]) -> Result<Vec<Value>> {
        const NAMES: [&str; 7] = ["years", "months", "weeks", "days", "hours", "mins", "secs"];
        let mut arguments = vec![Value::constant(0); NAMES.len()];
        for (place, argument) in written.iter().enumerate() {
            let place = argument.name.map_or(Some(place), |name| {
                NAMES.iter().position(|known| names::matches(name, known))
            });
            match (place.and_then(|place| arguments.get_mut(place)), argument.value) {
                (Some(slot), Some(value)) => *slot = self.expr(value)?,
                _ => return plan_err!("make_interval takes {}", NAMES.join(", ")),
            }
        }
        Ok(arguments)
    }

    fn now(&self, to: &DataType) -> Result<Value> {
        let Some(start) = self.state.execution_props().query_execution_start_time else {
            return plan_err!("the time is not known here");
        };
        Value::constant(ScalarValue::TimestampMicrosecond(
            Some(start.timestamp_micros()),
            Some("UTC".into()),
        ))
        .cast(to)
    }

    pub(super) fn scalar_call(&mut self, name: &str, mut arguments: Vec<Value>) -> Result<Value> {
        if let Some(data_type) = clock(name) {
            return self.now(&data_type);
        }
        let is_number = arguments.first().is_some_and(|first| first.data_type.is_numeric());
        let count = arguments.len();
        let mut next = || arguments.remove(0);
        match (name, count) {
            ("coalesce", 1..) => coalesce(arguments),
            ("nullif", 2) => null_if(next(), next()),
            ("greatest" | "least", 1..) => extreme(name, arguments),
            ("abs", 1) => numbers::with_sign("_abs", next()),
            ("round" | "trunc" | "floor" | "ceil", _) => numbers::round(name, arguments),
            ("ceiling", _) => numbers::round("ceil", arguments),
            ("mod", 2) => operators::apply("%", next(), next()),
            ("div", 2) => operators::apply("div", next(), next()),
            ("sqrt" | "exp" | "ln" | "log" | "log10" | "power" | "pow", _) => math(name, arguments),
            ("concat", 1..) | ("concat_ws", 2..) => builtin(name, texts(arguments)?),
            ("format", 1..) => call("_format", vec![next(), array(texts(arguments)?)?]),
            ("to_char", 2) if is_number => call("_number_to_char", arguments),
            ("to_number", 2) => {
                Ok(call("_numeric", vec![call("_number_text", arguments)?])?.of_kind(Kind::Numeric))
            }
            ("date_part", 2) => match extract(next(), next())? {
                fraction if fraction.data_type != DataType::Int64 => {
                    fraction.cast(&DataType::Float64)
                }
                whole => Ok(whole),
            },
            ("date", 1) => next().cast(&DataType::Date32),
            ("age", 1) => call(name, vec![self.now(&DataType::Date32)?, next()]),
            ("to_json" | "row_to_json" | "array_to_json", 1) => json::encoded(next()),
            ("json_build_object", _) => json::build_object(arguments),
            ("json_build_array", _) => json::build_array(arguments),
            ("json_extract_path" | "json_extract_path_text", 2..) => {
                json::at_path(next(), array(texts(arguments)?)?, name.ends_with("text"))
            }
            ("array_length" | "array_upper", 1 | 2) => null_if(
                builtin("array_length", arguments)?.cast(&DataType::Int32)?,
                Value::constant(0),
            ),
            ("array_append", 2) => operators::concatenate_lists(next(), array(arguments)?),
            ("array_prepend", 2) => operators::concatenate_lists(array(vec![next()])?, next()),
            ("array_cat", 2) => operators::concatenate_lists(next(), next()),
            ("array_remove", 2) => match (next(), next()) {
                (list, value) if value.literal().is_some_and(ScalarValue::is_null) => {
                    builtin("array_compact", vec![list])
                }
                (list, value) => builtin("array_remove_all", vec![list, value]),
            },
            ("array_replace", 3) => builtin("array_replace_all", arguments),
            ("row", 1..) => builtin("struct", arguments),
            ("num_nulls" | "num_nonnulls", 1..) => Ok(count_nulls(arguments, name == "num_nulls")),
            ("pg_typeof", 1) => Ok(Value::text(&next().type_name())),
            _ if NESTED.contains(&name) => match builtin(name, arguments)? {
                count if count.data_type == DataType::UInt64 => count.cast(&DataType::Int32),
                other => Ok(other),
            },
            _ => call(name, arguments),
        }
    }
}

/// The type in which the function gives the job's start.
fn clock(name: &str) -> Option<DataType> {
    match name {
        "now"
        | "current_timestamp"
        | "transaction_timestamp"
        | "statement_timestamp"
        | "clock_timestamp" => Some(instant()),
        "localtimestamp" => Some(TIMESTAMP),
        "current_date" => Some(DataType::Date32),
        "current_time" | "localtime" => Some(TIME),
        _ => None,
    }
}

fn special_names() -> impl Iterator<Item = &'static str> {
    [SPECIAL, NESTED, table_functions::NAMES].into_iter().flatten().copied()
}

fn scalar_names() -> impl Iterator<Item = &'static str> {
    let listed = functions::all().iter().flat_map(|overload| overload.function.names());
    special_names().chain(listed.filter(|name| name.starts_with(char::is_alphabetic)))
}

fn is_known(name: &str) -> bool {
    clock(name).is_some()
        || (name.starts_with(char::is_alphabetic) && !functions::overloads(name).is_empty())
        || special_names().any(|known| known == name)
}

fn unknown<T>(name: &str) -> Result<T> {
    if windows::NAMES.contains(&name) {
        return plan_err!("{name} needs an OVER clause");
    }
    let all = scalar_names().chain(aggregates::names()).chain(windows::NAMES.iter().copied());
    let advice =
        match FOREIGN.iter().find(|(names, _)| names.split(' ').any(|foreign| foreign == name)) {
            Some((_, ours)) => format!("; write {ours}"),
            None => names::nearest(name, all)
                .map(|near| format!("; did you mean {near}?"))
                .unwrap_or_default(),
        };
    plan_err!("there is no function {name}{advice}")
}

fn texts(values: Vec<Value>) -> Result<Vec<Value>> {
    values.into_iter().map(|value| Ok(value.cast(&TEXT)?.of_kind(Kind::Plain))).collect()
}

/// `array[a, b]`
pub fn array(elements: Vec<Value>) -> Result<Value> {
    let elements = unify(elements, "an array")?;
    let list = list_of(elements.first().map_or(&DataType::Null, |first| &first.data_type));
    let DataType::List(field) = &list else { unreachable!() };
    let elements = elements
        .into_iter()
        .map(|element| element.cast(field.data_type()))
        .collect::<Result<Vec<_>>>()?;
    match elements.iter().map(|element| element.literal().cloned()).collect::<Option<Vec<_>>>() {
        Some(constants) => Ok(Value::constant(ScalarValue::List(ScalarValue::new_list_nullable(
            &constants,
            field.data_type(),
        )))),
        None => builtin("make_array", elements),
    }
}

/// Of exact numbers, the result rounds as a `numeric` does.
pub fn math(name: &str, arguments: Vec<Value>) -> Result<Value> {
    let kind = if arguments.iter().any(Value::is_float) { Kind::Plain } else { Kind::Numeric };
    let is_numeric = arguments.iter().any(|value| {
        value.kind == Kind::Numeric || matches!(value.data_type, DataType::Decimal128(..))
    });
    Ok(call(name, arguments)?.of_kind(if is_numeric { kind } else { Kind::Plain }))
}

pub fn extract(field: Value, from: Value) -> Result<Value> {
    if !from.data_type.is_temporal() && !from.is_open() {
        from.check_doubt()?;
        return plan_err!("extract needs a date, a time or an interval, not {}", from.type_name());
    }
    match field.literal_text().map(functions::time::has_fraction) {
        Some(true) => call("_extract_seconds", vec![field, from]),
        Some(false) => Ok(call("_extract", vec![field, from])?.of_kind(Kind::Numeric)),
        None => plan_err!("the field of date_part must be a constant"),
    }
}

pub fn coalesce(values: Vec<Value>) -> Result<Value> {
    let mut values = unify(values, "coalesce")?;
    // `CASE` would need two copies of the first value, and of any subquery in it.
    if let [first, second] = &values[..]
        && second.literal().is_some()
        && !matches!(first.expr, Expr::Column(_))
        && !first.data_type.is_null()
    {
        let like = first.like(Expr::default());
        return Ok(like.like(call("_coalesce", values)?.expr));
    }
    let last = values.split_off(values.len() - 1);
    let conditions = values.iter().map(|value| value.expr.clone().is_not_null()).collect();
    values.extend(last);
    Ok(case(conditions, values))
}

fn null_if(value: Value, other: Value) -> Result<Value> {
    let is_equal = compare(value.clone(), Operator::Eq, other.clone())?;
    let value =
        if value.is_open() { super::value::unify_two(value, other, "nullif")?.0 } else { value };
    Ok(case(vec![is_equal], vec![Value::null_of(&value.data_type)?, value]))
}

fn extreme(name: &str, values: Vec<Value>) -> Result<Value> {
    values.iter().try_for_each(Value::check_doubt)?;
    let values = unify(values, name)?;
    let kind = values[0].kind;
    if values[0].data_type == INTERVAL {
        let lengths = values.into_iter().map(Value::sort_key).collect::<Result<_>>()?;
        return call("_of_length", vec![builtin(name, lengths)?]);
    }
    if kind == Kind::Json {
        return misfit(name, &[], &values);
    }
    Ok(builtin(name, values)?.of_kind(kind))
}

fn count_nulls(values: Vec<Value>, nulls: bool) -> Value {
    let one = |value: Value| {
        cast(if nulls { value.expr.is_null() } else { value.expr.is_not_null() }, DataType::Int32)
    };
    let sum = values.into_iter().map(one).reduce(|a, b| binary_expr(a, Operator::Plus, b));
    Value::new(sum.unwrap_or_default(), DataType::Int32)
}
