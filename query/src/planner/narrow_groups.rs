//! Leaving out, before an aggregate, the rows of groups that a later join would drop. A correlated
//! subquery becomes such an aggregate, over all keys, though the outer query may ask for few.

use super::estimate::Estimate;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, JoinType, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

/// The other side is computed twice, so it must read far less than the aggregate, and have far fewer
/// rows than that has groups.
const LEAST_GAIN: f64 = 4.0;

/// `grouped` without some groups whose `key` is no `other_key` of `other`, if that is worth it.
pub fn narrowed(
    grouped: &LogicalPlan,
    key: &Column,
    other: &LogicalPlan,
    other_key: &Column,
) -> Result<Option<LogicalPlan>> {
    let Some((input, column)) = copied_from(grouped, key) else { return Ok(None) };
    let input = match grouped {
        LogicalPlan::Aggregate(_) => {
            let wanted = cheap_source(other, other_key, grouped)?;
            wanted.map(|(wanted, key)| semi_join(wanted, &key, input, column)).transpose()?
        }
        _ => narrowed(input, &column, other, other_key)?,
    };
    input.map(|input| grouped.with_new_exprs(grouped.expressions(), vec![input])).transpose()
}

/// The input of `plan` and the column there, if `column` is a copy of that, and rows of other values
/// have no bearing on a row.
fn copied_from<'a>(plan: &'a LogicalPlan, column: &Column) -> Option<(&'a LogicalPlan, Column)> {
    let index = plan.schema().maybe_index_of_column(column)?;
    let source = match plan {
        LogicalPlan::Projection(projection) => projection.expr[index].clone(),
        LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) => {
            plan.inputs()[0].schema().qualified_field(index).into()
        }
        LogicalPlan::Aggregate(it) if !matches!(it.group_expr.first()?, Expr::GroupingSet(_)) => {
            it.group_expr.get(index)?.clone()
        }
        _ => return None,
    };
    Some((plan.inputs()[0], source.unalias().try_as_col()?.clone()))
}

/// The highest part of `plan` that has all the values of `key`, and is worth computing twice.
fn cheap_source<'a>(
    plan: &'a LogicalPlan,
    key: &Column,
    aggregate: &LogicalPlan,
) -> Result<Option<(&'a LogicalPlan, Column)>> {
    if is_worth_it(aggregate, plan)? {
        return Ok(Some((plan, key.clone())));
    }
    let mut below = Vec::from_iter(copied_from(plan, key));
    if let LogicalPlan::Join(join) = plan {
        // An outer join adds only nulls, which match nothing.
        let mut keys = vec![key];
        for (a, b) in join.on.iter().filter(|_| join.join_type == JoinType::Inner) {
            let pair = a.try_as_col().zip(b.try_as_col());
            keys.extend(
                pair.into_iter()
                    .flat_map(|(a, b)| [(a, b), (b, a)])
                    .filter(|it| it.0 == key)
                    .map(|it| it.1),
            );
        }
        let side = |key: &Column| plan.inputs().into_iter().find(|it| it.schema().has_column(key));
        below.extend(keys.into_iter().filter_map(|key| Some((side(key)?, key.clone()))));
    }
    below.iter().find_map(|(plan, key)| cheap_source(plan, key, aggregate).transpose()).transpose()
}

fn semi_join(
    wanted: &LogicalPlan,
    key: &Column,
    rows: &LogicalPlan,
    row_key: Column,
) -> Result<LogicalPlan> {
    let own_name = Column::new_unqualified(format!("wanted {}", key.name));
    LogicalPlanBuilder::from(wanted.clone())
        .project([Expr::Column(key.clone()).alias(&own_name.name)])?
        .join(rows.clone(), JoinType::RightSemi, (vec![own_name], vec![row_key]), None)?
        .build()
}

fn is_worth_it(aggregate: &LogicalPlan, other: &LogicalPlan) -> Result<bool> {
    Ok(LEAST_GAIN * Estimate::of(other).rows <= Estimate::of(aggregate).rows
        && LEAST_GAIN * rows_read(other)? <= rows_read(aggregate)?
        && !other.exists(|node| Ok(may_differ_next_time(node)))?)
}

fn rows_read(plan: &LogicalPlan) -> Result<f64> {
    let mut rows = 0.0;
    plan.apply(|node| {
        rows += if node.inputs().is_empty() { Estimate::of(node).rows } else { 0.0 };
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(rows)
}

/// A `limit` may break ties otherwise, and a float sum may round otherwise.
fn may_differ_next_time(node: &LogicalPlan) -> bool {
    use LogicalPlan::{Filter, Join, Projection, SubqueryAlias, TableScan};
    !matches!(node, TableScan(_) | Filter(_) | Projection(_) | Join(_) | SubqueryAlias(_))
        || node.expressions().iter().any(Expr::is_volatile)
}
