//! Aggregates, with or without a window. Many are made of simpler ones: an average is a sum over
//! a count, and a mode is picked from a list of the values.

use super::errors::unsupported;
use super::expressions::case;
use super::overloads::{call, misfit};
use super::scope::Clause;
use super::value::{Kind, Value};
use super::windows::Window;
use super::{Binder, calls, json, numbers};
use crate::functions::{self, INTERVAL, TEXT};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{Expr, SortExpr, lit};
use datafusion::sql::sqlparser::ast::{
    self, DuplicateTreatment, FunctionArgumentClause, FunctionArguments,
};
use std::sync::Arc;

const GENERAL: &[&str] = &[
    "count",
    "sum",
    "avg",
    "min",
    "max",
    "bool_and",
    "bool_or",
    "every",
    "bit_and",
    "bit_or",
    "bit_xor",
    "array_agg",
    "string_agg",
    "json_agg",
    "json_object_agg",
    "any_value",
    "median",
    "grouping",
];
const ORDERED: &[&str] = &["mode", "percentile_cont", "percentile_disc"];
/// Of one float.
const SPREADS: &[&str] =
    &["stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop"];
/// Of two floats.
const REGRESSIONS: &[&str] = &[
    "corr",
    "covar_pop",
    "covar_samp",
    "regr_slope",
    "regr_intercept",
    "regr_count",
    "regr_r2",
    "regr_avgx",
    "regr_avgy",
    "regr_sxx",
    "regr_syy",
    "regr_sxy",
];

pub fn names() -> impl Iterator<Item = &'static str> {
    [GENERAL, ORDERED, SPREADS, REGRESSIONS].into_iter().flatten().copied()
}

pub fn is_aggregate(name: &str) -> bool {
    names().any(|known| known == name)
}

/// Which rows an aggregate sees.
#[derive(Clone, Default)]
struct Rows {
    is_distinct: bool,
    filter: Option<Expr>,
    /// Each value, and the sort by it.
    order: Vec<(Value, SortExpr)>,
    window: Option<Window>,
}

impl Rows {
    fn unordered(&self) -> Rows {
        Rows { order: Vec::new(), ..self.clone() }
    }

    /// Only those in which the value is not null.
    fn with_value(&self, value: &Value) -> Rows {
        let filter = self.filter.iter().cloned().fold(value.expr.clone().is_not_null(), Expr::and);
        Rows { filter: Some(filter), ..self.clone() }
    }
}

impl Binder<'_> {
    pub(super) fn aggregate(&mut self, name: &str, function: &ast::Function) -> Result<Value> {
        let clause = self.scope().clause;
        let inner = match &function.over {
            Some(_) => self.window_clause(name)?,
            None if clause.has_aggregates => Clause::plain("another aggregate"),
            None if clause.name == "WHERE" => {
                return plan_err!("an aggregate cannot be in WHERE; use HAVING");
            }
            None => {
                return plan_err!(
                    "an aggregate cannot be in {}; compute it in a subquery",
                    clause.name
                );
            }
        };
        if ORDERED.contains(&name) != (function.within_group.len() == 1) {
            return plan_err!(
                "WITHIN GROUP (ORDER BY value) goes with {}, which need it",
                ORDERED.join(", ")
            );
        }
        let (arguments, rows) = self.in_clause(inner, |binder| {
            let arguments = match (name, &calls::written(function)?[..]) {
                ("count", [] | [calls::Written { value: None, table: None, .. }]) => {
                    vec![Value::constant(1_i64)]
                }
                (_, written) => binder.arguments(written)?,
            };
            Ok((arguments, binder.rows(function)?))
        })?;
        match ORDERED.contains(&name) {
            true => self.ordered_set(name, arguments, rows),
            false => self.general(name, arguments, &rows),
        }
    }

    fn rows(&mut self, function: &ast::Function) -> Result<Rows> {
        let (mut rows, mut order) = (Rows::default(), &function.within_group);
        if let FunctionArguments::List(list) = &function.args {
            rows.is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
            for clause in &list.clauses {
                let FunctionArgumentClause::OrderBy(terms) = clause else {
                    return unsupported(clause);
                };
                order = terms;
            }
        }
        if function.null_treatment.is_some() {
            return unsupported("IGNORE NULLS on an aggregate");
        }
        for term in order {
            let value = self.expr(&term.expr)?;
            rows.order.push((value.clone(), super::query::sort(value, term)?));
        }
        rows.filter =
            function.filter.as_ref().map(|filter| self.condition(filter, "FILTER")).transpose()?;
        rows.window = function.over.as_ref().map(|over| self.window(over)).transpose()?;
        Ok(rows)
    }

    fn general(&mut self, name: &str, arguments: Vec<Value>, rows: &Rows) -> Result<Value> {
        let any_order = &rows.unordered();
        let fits = |value: &Value, is_right: bool| is_right || value.is_open();
        match (name, &arguments[..]) {
            ("count", [value]) if rows.is_distinct => {
                self.collect(name, vec![value.clone().group_key()?], any_order)
            }
            ("count", [_]) => self.collect(name, arguments, any_order),
            ("sum" | "avg", [value]) if value.data_type == INTERVAL && !rows.is_distinct => {
                self.of_intervals(name, value, any_order)
            }
            ("sum" | "avg", [value @ Value { data_type: DataType::Time64(_), .. }]) => {
                self.general(name, vec![value.clone().cast(&INTERVAL)?], rows)
            }
            ("sum", [value]) => self.sum(numbers::argument(name, value.clone())?, any_order),
            ("avg", [value]) => self.average(numbers::argument(name, value.clone())?, any_order),
            ("min" | "max", [value]) => self.extreme(name, value.clone(), any_order),
            ("median", [value]) => {
                self.percentile(value.clone(), Value::constant(0.5), false, any_order)
            }
            ("any_value", [value]) => self.first(value, any_order),
            ("bool_and" | "bool_or" | "every", [value]) => {
                let name = if name == "every" { "bool_and" } else { name };
                // As `min` or `max`, which also work in a moving window.
                let truth =
                    Value::boolean(value.clone().condition(name)?).cast(&DataType::Int32)?;
                self.collect(
                    if name == "bool_and" { "min" } else { "max" },
                    vec![truth],
                    any_order,
                )?
                .cast(&DataType::Boolean)
            }
            ("bit_and" | "bit_or" | "bit_xor", [value]) if value.data_type.is_integer() => {
                self.collect(name, arguments, any_order)
            }
            ("array_agg", [value]) => self.gather(value, value.clone(), rows),
            ("string_agg", [value, separator]) if fits(value, value.is_text()) => {
                self.joined(value, separator, rows)
            }
            ("json_agg", [value]) => {
                call("_json_array", vec![self.gather(value, json::encoded(value.clone())?, rows)?])
            }
            ("json_object_agg", [key, value]) => {
                let members =
                    self.gather(key, json::build_object(vec![key.clone(), value.clone()])?, rows)?;
                call("_json_merge", vec![members])
            }
            ("grouping", [_, ..]) if rows.window.is_none() => {
                let keys = arguments.into_iter().map(Value::group_key).collect::<Result<_>>()?;
                self.collect(name, keys, any_order)
            }
            (_, [_]) if SPREADS.contains(&name) => {
                self.statistic(if name == "variance" { "var" } else { name }, arguments, any_order)
            }
            (_, [_, _]) if REGRESSIONS.contains(&name) => {
                self.statistic(name, arguments, any_order)
            }
            _ => misfit(name, &[], &arguments),
        }
    }

    fn ordered_set(&mut self, name: &str, arguments: Vec<Value>, rows: Rows) -> Result<Value> {
        let ((value, sort), rows) = (rows.order[0].clone(), &rows.unordered());
        let descending = Value::constant(!sort.asc);
        match (name, &arguments[..]) {
            ("mode", []) => {
                let list = self.gather(&value, value.clone(), rows)?;
                Ok(call("_mode", vec![list, descending])?.of_kind(value.kind))
            }
            (_, [fractions])
                if name != "mode" && matches!(fractions.literal(), Some(ScalarValue::List(_))) =>
            {
                let Some(ScalarValue::List(list)) = fractions.literal() else { unreachable!() };
                let rows = Rows { order: vec![(value, sort)], ..rows.clone() };
                let each = (0..list.values().len()).map(|index| {
                    let fraction =
                        Value::constant(ScalarValue::try_from_array(list.values(), index)?);
                    self.ordered_set(name, vec![fraction], rows.clone())
                });
                calls::array(each.collect::<Result<_>>()?)
            }
            ("percentile_cont", [fraction]) => {
                self.percentile(value, fraction.clone(), !sort.asc, rows)
            }
            ("percentile_disc", [fraction]) if value.data_type == INTERVAL => {
                let list = self.gather(&value, value.clone().sort_key()?, rows)?;
                call(
                    "_of_length",
                    vec![call("_percentile_disc", vec![list, fraction.clone(), descending])?],
                )
            }
            ("percentile_disc", [fraction]) => {
                let list = self.gather(&value, value.clone(), rows)?;
                Ok(call("_percentile_disc", vec![list, fraction.clone(), descending])?
                    .of_kind(value.kind))
            }
            _ => misfit(name, &[], &arguments),
        }
    }

    /// Has one of the session's aggregates computed. The arguments have the types that it takes.
    fn collect(&mut self, name: &str, mut arguments: Vec<Value>, rows: &Rows) -> Result<Value> {
        let function = self.state.udaf(name)?;
        let fields: Vec<_> = arguments
            .iter()
            .map(|value| Arc::new(Field::new("", value.data_type.clone(), true)))
            .collect();
        let data_type = function.return_field(&fields)?.data_type().clone();
        let name = match &rows.window {
            Some(_) if !rows.order.is_empty() => {
                return unsupported("ORDER BY inside an aggregate that has a window");
            }
            Some(window) => {
                // A window's filter is not serialised. These aggregates skip nulls.
                if let Some(filter) = &rows.filter {
                    let first = arguments.remove(0);
                    let null = Value::null_of(&first.data_type)?;
                    arguments.insert(0, case(vec![filter.clone()], vec![first, null]));
                }
                let expr = window.call(function.into(), arguments, rows.is_distinct, None);
                self.defer(name, expr, |scope| &mut scope.windows)
            }
            None => {
                let arguments = arguments.into_iter().map(|value| value.expr).collect();
                let (filter, order) = (
                    rows.filter.clone().map(Box::new),
                    rows.order.iter().map(|(_, sort)| sort.clone()).collect(),
                );
                let call = AggregateFunction::new_udf(
                    function,
                    arguments,
                    rows.is_distinct,
                    filter,
                    order,
                    None,
                );
                self.defer(name, Expr::AggregateFunction(call), |scope| &mut scope.aggregates)
            }
        };
        Ok(Value::new(lit(0), data_type).named(&name).usual())
    }

    /// A list of `element`, which is made from `value`.
    fn gather(&mut self, value: &Value, element: Value, rows: &Rows) -> Result<Value> {
        let element = if element.data_type == TEXT || element.data_type.is_null() {
            element.cast(&DataType::Utf8)?
        } else {
            element
        };
        let mut rows = rows.clone();
        if rows.window.is_some() && rows.filter.is_some() {
            return unsupported("FILTER on this aggregate in a window");
        }
        if rows.is_distinct && rows.window.is_none() {
            // As in PostgreSQL, distinct values come out sorted.
            let sort = match &rows.order[..] {
                [] => element.expr.clone().sort(true, false),
                [(by, sort)] if by.expr == value.expr => sort.with_expr(element.expr.clone()),
                _ => {
                    return plan_err!(
                        "with DISTINCT, an aggregate can be ordered only by its argument"
                    );
                }
            };
            rows.order = vec![(element.clone(), sort)];
        }
        if rows.order.is_empty() && rows.window.is_none() {
            rows.order =
                self.scope().order.iter().map(|sort| (element.clone(), sort.clone())).collect();
        }
        self.collect("array_agg", vec![element], &rows)
    }

    fn joined(&mut self, value: &Value, separator: &Value, rows: &Rows) -> Result<Value> {
        if separator.literal().is_none() {
            return unsupported("string_agg with a separator that is not constant");
        }
        let separator = calls::coalesce(vec![separator.clone(), Value::text("")])?;
        // A window has no filter, but there the list's nulls are left out as it is joined.
        let rows = if rows.window.is_some() { rows.clone() } else { rows.with_value(value) };
        let list = self.gather(value, value.clone().cast(&TEXT)?, &rows)?;
        call("_join", vec![list, separator])
    }

    fn sum(&mut self, number: Value, rows: &Rows) -> Result<Value> {
        let kind = number.kind;
        let sum = match rows.is_distinct {
            true => {
                let total = Value::null_of(&functions::sum::result_type(&number.data_type))?;
                call("_sum_of_list", vec![self.gather(&number, number.clone(), rows)?, total])?
            }
            false => self.collect("pg_sum", vec![number], rows)?,
        };
        match (&sum.data_type, kind) {
            (DataType::Float64, Kind::Numeric) => {
                numbers::arithmetic("+", sum.of_kind(kind), Value::constant(0))
            }
            _ => Ok(sum.of_kind(kind)),
        }
    }

    fn average(&mut self, number: Value, rows: &Rows) -> Result<Value> {
        // With no values the sum is null, so nothing is divided by zero.
        let (sum, count) =
            (self.sum(number.clone(), rows)?, self.collect("count", vec![number], rows)?);
        if sum.data_type == DataType::Float64 {
            numbers::arithmetic("/", sum, count)
        } else {
            numbers::quotient(sum, count)
        }
    }

    fn of_intervals(&mut self, name: &str, interval: &Value, rows: &Rows) -> Result<Value> {
        let parts = (0..3).map(|part| {
            self.sum(call("_part", vec![interval.clone(), Value::constant(part)])?, rows)
        });
        let sum = call("_of_parts", parts.collect::<Result<_>>()?)?;
        if name == "sum" {
            Ok(sum)
        } else {
            call("/", vec![sum, self.collect("count", vec![interval.clone()], rows)?])
        }
    }

    fn extreme(&mut self, name: &str, value: Value, rows: &Rows) -> Result<Value> {
        value.check_doubt()?;
        let (value, rows) = (value.settled(), &Rows { is_distinct: false, ..rows.clone() });
        match value.data_type {
            INTERVAL if rows.window.is_some() => {
                call("_of_length", vec![self.collect(name, vec![value.sort_key()?], rows)?])
            }
            INTERVAL => {
                let sort = value.clone().sort_key()?.expr.sort(name == "min", false);
                self.first(&value, &Rows { order: vec![(value.clone(), sort)], ..rows.clone() })
            }
            _ if value.kind == Kind::Json => misfit(name, &[], &[value]),
            _ => {
                let kind = value.kind;
                Ok(self.collect(name, vec![value.group_key()?], rows)?.of_kind(kind))
            }
        }
    }

    fn first(&mut self, value: &Value, rows: &Rows) -> Result<Value> {
        if rows.window.is_some() {
            return unsupported("any_value in a window");
        }
        let first = self.collect("first_value", vec![value.clone()], &rows.with_value(value))?;
        Ok(value.clone().settled().like(first.expr))
    }

    fn percentile(
        &mut self,
        value: Value,
        fraction: Value,
        descending: bool,
        rows: &Rows,
    ) -> Result<Value> {
        let fraction = match fraction.cast(&DataType::Float64)?.literal() {
            Some(ScalarValue::Float64(Some(fraction @ 0.0..=1.0))) => {
                if descending {
                    1.0 - fraction
                } else {
                    *fraction
                }
            }
            _ => return plan_err!("a percentile must be a constant from 0 to 1"),
        };
        if value.data_type == INTERVAL {
            let nanos =
                self.percentile(value.sort_key()?, Value::constant(fraction), false, rows)?;
            let nanos =
                numbers::round("round", vec![nanos.of_kind(Kind::Numeric), Value::constant(-3)])?;
            return call("_of_length", vec![nanos]);
        }
        let number = numbers::argument("percentile_cont", value)?.cast(&DataType::Float64)?;
        // A window would give each row a copy of the list.
        match rows.window {
            Some(_) if fraction == 0.5 => return self.collect("median", vec![number], rows),
            Some(_) => return unsupported("in a window, a percentile other than the median"),
            None => {}
        }
        let numbers = self.collect("array_agg", vec![number], rows)?;
        call("_percentile_cont", vec![numbers, Value::constant(fraction)])
    }

    fn statistic(&mut self, name: &str, arguments: Vec<Value>, rows: &Rows) -> Result<Value> {
        let kind = if arguments.len() == 1 && !arguments[0].is_float() {
            Kind::Numeric
        } else {
            Kind::Plain
        };
        let floats = arguments
            .into_iter()
            .map(|value| numbers::argument(name, value)?.cast(&DataType::Float64));
        let name = match rows.window {
            Some(_) => functions::moving::name(&*self.state.udaf(name)?),
            None => name.to_owned(),
        };
        match self.collect(&name, floats.collect::<Result<_>>()?, rows)? {
            count if count.data_type == DataType::UInt64 => count.cast(&DataType::Int64),
            result => Ok(result.of_kind(kind)),
        }
    }
}
