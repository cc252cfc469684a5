//! A script's groups and aggregates as DataFusion's.

use super::plan::{Aggregate, Function};
use super::relations::{Builder, Rows, typed};
use super::scalars::Scalar;
use crate::functions::{TEXT, float_sum, overloads, pick};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column, Result};
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{self, Expr, ExprSchemable, LogicalPlan, cast, lit};
use std::sync::Arc;

pub fn grouped(
    builder: &mut Builder,
    mut rows: Rows,
    keys: &[Scalar],
    aggregates: &[Aggregate],
) -> Result<Rows> {
    let keys = rows.exprs(keys)?;
    let mut columns = builder.named(&mut rows, keys)?;
    let mut keys = Vec::new();
    for key in &columns {
        keys.extend((!keys.contains(key)).then(|| key.clone()));
    }
    let names: Vec<_> = aggregates.iter().map(|_| builder.fresh()).collect();
    let calls =
        aggregates.iter().zip(&names).map(|(it, name)| Ok(call(builder, &rows, it)?.alias(name)));
    let calls = calls.collect::<Result<_>>()?;
    let plan =
        LogicalPlan::Aggregate(logical_expr::Aggregate::try_new(Arc::new(rows.plan), keys, calls)?);
    for (aggregate, name) in aggregates.iter().zip(names) {
        let mut result = Expr::from(Column::new_unqualified(name));
        if let Function::Quantile(fraction) = aggregate.function {
            let function = overloads("_percentile_cont")[0].own.as_ref().expect("it is our own");
            result = function.call(vec![result, lit(fraction)]);
        }
        columns.push(typed(result, &plan, &aggregate.gives)?);
    }
    let mut groups = Rows { plan, columns: Vec::new(), tidy: Vec::new() };
    groups.columns = builder.named(&mut groups, columns)?;
    Ok(groups)
}

fn call(builder: &Builder, rows: &Rows, aggregate: &Aggregate) -> Result<Expr> {
    let value = aggregate.value.expr(&rows.columns)?;
    let data_type = value.get_type(rows.plan.schema())?;
    let name = match aggregate.function {
        Function::Count | Function::CountDistinct => "count",
        Function::Sum if data_type == DataType::Float64 => float_sum::NAME,
        Function::Sum => "pg_sum",
        Function::Min => "min",
        Function::Max => "max",
        Function::First => pick::Pick::First.name(),
        Function::Last => pick::Pick::Last.name(),
        Function::FirstRow => pick::Pick::FirstRow.name(),
        Function::List | Function::Quantile(_) => "array_agg",
        Function::Median => "median",
        Function::Std => "stddev",
    };
    let is_list = matches!(aggregate.function, Function::List);
    let filter = is_list.then(|| Box::new(value.clone().is_not_null()));
    let arguments = match aggregate.function {
        Function::List if data_type == TEXT => vec![cast(value, DataType::Utf8)],
        _ => vec![value],
    };
    let is_distinct = matches!(aggregate.function, Function::CountDistinct);
    let function = builder.state.udaf(name)?;
    let call = AggregateFunction::new_udf(function, arguments, is_distinct, filter, vec![], None);
    Ok(Expr::AggregateFunction(call))
}
