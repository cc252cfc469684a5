//! A script's groups and aggregates as DataFusion's.

use super::plan::{Aggregate, Function};
use super::relations::{Builder, Rows, project, typed};
use super::scalars::Scalar;
use crate::functions::{TEXT, float_sum, overloads, pick};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{NullEquality, Result};
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{
    self, Expr, ExprSchemable, Join, JoinConstraint, JoinType, LogicalPlan, cast, ident, lit,
};
use std::sync::Arc;

/// The rows are read once more for each count of distinct values. With more, all are held in memory.
const SEPARATE_COUNTS: usize = 4;

/// The columns are the keys and then the aggregates.
pub fn grouped(
    builder: &mut Builder,
    mut rows: Rows,
    keys: &[Scalar],
    aggregates: &[Aggregate],
) -> Result<Rows> {
    let keys = rows.exprs(keys)?;
    let keys = builder.named(&mut rows, keys)?;
    let names: Vec<_> = aggregates.iter().map(|_| builder.fresh()).collect();
    let is_distinct = |it: &Aggregate| matches!(it.function, Function::CountDistinct);
    let calls_python = rows.plan.exists(|it| Ok(it.expressions().iter().any(Expr::is_volatile)))?;
    let counts = aggregates.iter().filter(|it| is_distinct(it)).count();
    let separates = aggregates.len() == 1 || (counts <= SEPARATE_COUNTS && !calls_python);
    let (mut calls, mut parts) = (Vec::new(), Vec::new());
    for (aggregate, name) in aggregates.iter().zip(&names) {
        match separates && is_distinct(aggregate) {
            true => parts.push(count_distinct(builder, &rows, &keys, &aggregate.value, name)?),
            false => calls.push(call(builder, &rows, aggregate)?.alias(name)),
        }
    }
    let mut plan = match parts.pop_if(|_| calls.is_empty()) {
        Some(only) => only,
        None => aggregate(rows.plan, &keys, calls)?,
    };
    for part in parts {
        plan = side_by_side(builder, plan, part, &keys)?;
    }
    let mut columns = keys;
    for (aggregate, name) in aggregates.iter().zip(names) {
        let mut result = ident(name);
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

/// The `keys` are columns, and may repeat.
fn aggregate(input: LogicalPlan, keys: &[Expr], calls: Vec<Expr>) -> Result<LogicalPlan> {
    let first_uses = keys.iter().enumerate().filter(|(at, key)| !keys[..*at].contains(key));
    let keys = first_uses.map(|(_, key)| key.clone()).collect();
    logical_expr::Aggregate::try_new(Arc::new(input), keys, calls).map(LogicalPlan::Aggregate)
}

/// In two rounds, so that one group's values need not fit in memory.
fn count_distinct(
    builder: &mut Builder,
    rows: &Rows,
    keys: &[Expr],
    value: &Scalar,
    name: &str,
) -> Result<LogicalPlan> {
    let (value, mut rows) = (value.expr(&rows.columns)?, rows.clone());
    let value = builder.named(&mut rows, vec![value])?;
    let once = aggregate(rows.plan, &[keys, &value].concat(), Vec::new())?;
    aggregate(once, keys, vec![builder.state.udaf("count")?.call(value).alias(name)])
}

/// Two aggregates of the same groups. The second has one column after its keys.
fn side_by_side(
    builder: &mut Builder,
    first: LogicalPlan,
    second: LogicalPlan,
    keys: &[Expr],
) -> Result<LogicalPlan> {
    let names: Vec<_> = keys.iter().map(|_| builder.fresh()).collect();
    let mut renamed =
        Vec::from_iter(keys.iter().zip(&names).map(|(key, it)| key.clone().alias(it)));
    renamed.extend(second.schema().columns().pop().map(Expr::Column));
    let join = Join::try_new(
        Arc::new(first),
        Arc::new(project(second, renamed)?),
        keys.iter().cloned().zip(names.into_iter().map(ident)).collect(),
        None,
        JoinType::Inner,
        JoinConstraint::On,
        NullEquality::NullEqualsNull,
        false,
    );
    join.map(LogicalPlan::Join)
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
