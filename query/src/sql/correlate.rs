//! Joins whose right side refers to the left: lateral joins, and most kinds of correlated subquery.
//!
//! The right side is run once, for all the distinct values that it refers to. Those values are
//! joined in at its leaves and carried up, as extra keys of each grouping, window and limit.

use super::Binder;
use super::errors::unsupported;
use super::set_operations::union_all;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, NullEquality, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Distinct, Expr, FetchType, Join, JoinType, Limit, LogicalPlan,
    LogicalPlanBuilder, Operator, SkipType, binary_expr, lit, when,
};

/// The columns of outer queries that a plan refers to.
pub fn outer_columns(plan: &LogicalPlan) -> Vec<Column> {
    let column =
        |expr| if let Expr::OuterReferenceColumn(_, column) = expr { Some(column) } else { None };
    plan.all_out_ref_exprs().into_iter().filter_map(column).collect()
}

/// Whether DataFusion can lift the plan's correlated filters into a join. With `is_value`, the
/// plan must be one aggregate of all its rows, and those filters must be equalities.
pub fn is_simple(plan: &LogicalPlan, is_value: bool) -> bool {
    match plan {
        LogicalPlan::Projection(projection) if is_value => {
            !plan.contains_outer_reference() && is_simple(&projection.input, true)
        }
        LogicalPlan::Aggregate(aggregate) if is_value => {
            aggregate.group_expr.is_empty()
                && !plan.contains_outer_reference()
                && has_only_filters(&aggregate.input, true)
        }
        _ => !is_value && has_only_filters(plan, false),
    }
}

fn has_only_filters(plan: &LogicalPlan, equalities: bool) -> bool {
    let is_key =
        |inner: &Expr, outer: &Expr| inner.try_as_col().is_some() && !outer.any_column_refs();
    let is_liftable = |part: &&Expr| match part {
        _ if !part.contains_outer() => true,
        _ if super::subqueries::has_subquery(part) => false,
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right })
            if is_key(left, right) || is_key(right, left) =>
        {
            true
        }
        _ => !equalities,
    };
    match plan {
        LogicalPlan::Filter(filter) => {
            split_conjunction(&filter.predicate).iter().all(is_liftable)
                && has_only_filters(&filter.input, equalities)
        }
        LogicalPlan::Projection(projection) => {
            !plan.contains_outer_reference() && has_only_filters(&projection.input, equalities)
        }
        _ => outer_columns(plan).is_empty(),
    }
}

/// The left side, and those of its columns that the right side refers to.
struct Outer<'a> {
    plan: &'a LogicalPlan,
    columns: Vec<Column>,
}

/// A plan that has been run for every outer value, and its columns that hold those values.
struct Carried {
    plan: LogicalPlanBuilder,
    keys: Vec<Expr>,
}

impl Outer<'_> {
    fn is_used_by(&self, plan: &LogicalPlan) -> bool {
        outer_columns(plan).iter().any(|column| self.columns.contains(column))
    }

    fn replace(&self, expr: &Expr, keys: &[Expr]) -> Result<Expr> {
        let replaced = expr.clone().transform_up(|part| {
            let place = if let Expr::OuterReferenceColumn(_, column) = &part {
                self.columns.iter().position(|own| own == column)
            } else {
                None
            };
            Ok(place.map_or(Transformed::no(part), |place| Transformed::yes(keys[place].clone())))
        });
        Ok(replaced?.data)
    }

    fn replace_all(&self, exprs: &[Expr], keys: &[Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.replace(expr, keys)).collect()
    }
}

fn same_keys(left: &[Expr], right: &[Expr]) -> Vec<Expr> {
    left.iter()
        .zip(right)
        .map(|(a, b)| binary_expr(a.clone(), Operator::IsNotDistinctFrom, b.clone()))
        .collect()
}

fn joined(
    left: LogicalPlanBuilder,
    right: LogicalPlan,
    kind: JoinType,
    conditions: Vec<Expr>,
) -> Result<LogicalPlanBuilder> {
    match conjunction(conditions) {
        None if kind == JoinType::Inner => left.cross_join(right),
        condition => left.join_on(right, kind, [condition.unwrap_or(lit(true))]),
    }
}

impl Binder<'_> {
    /// A plain join, if the right side does not refer to the left.
    pub(super) fn dependent_join(
        &mut self,
        left: LogicalPlan,
        right: LogicalPlan,
        kind: JoinType,
        condition: Option<Expr>,
    ) -> Result<LogicalPlan> {
        let columns: Vec<_> = outer_columns(&right)
            .into_iter()
            .filter(|column| left.schema().has_column(column))
            .collect();
        if columns.is_empty() {
            return joined(left.into(), right, kind, condition.into_iter().collect())?.build();
        }
        if matches!(kind, JoinType::Right | JoinType::Full) {
            return unsupported("a right or full join with a side that refers to the other");
        }
        let ours: Vec<_> = columns.iter().cloned().map(Expr::Column).collect();
        let right = self.carry(&right, &Outer { plan: &left, columns })?;
        let conditions = same_keys(&ours, &right.keys).into_iter().chain(condition).collect();
        joined(left.into(), right.plan.build()?, kind, conditions)?.build()
    }

    /// The distinct outer values.
    fn domain(&mut self, outer: &Outer) -> Result<Carried> {
        let names: Vec<_> = outer.columns.iter().map(|column| self.fresh(&column.name)).collect();
        let values = outer
            .columns
            .iter()
            .zip(&names)
            .map(|(column, name)| Expr::Column(column.clone()).alias(name));
        let plan = LogicalPlanBuilder::from(self.copy(outer.plan)?).project(values)?.distinct()?;
        Ok(Carried {
            plan,
            keys: names
                .into_iter()
                .map(|name| Expr::Column(Column::new_unqualified(name)))
                .collect(),
        })
    }

    fn carry(&mut self, node: &LogicalPlan, outer: &Outer) -> Result<Carried> {
        let input = match (node, &node.inputs()[..]) {
            (LogicalPlan::EmptyRelation(empty), _) if empty.produce_one_row => {
                return self.domain(outer);
            }
            _ if !outer.is_used_by(node) => {
                let Carried { plan, keys } = self.domain(outer)?;
                return Ok(Carried { plan: plan.cross_join(node.clone())?, keys });
            }
            (LogicalPlan::Join(join), _) => return self.carry_join(join, outer),
            (LogicalPlan::Union(_), inputs) => return self.carry_union(inputs, outer),
            (LogicalPlan::Limit(limit), _) => return self.carry_limit(limit, outer),
            (_, [input]) => *input,
            _ => return unsupported("a reference to an outer query in this place"),
        };
        let Carried { plan, mut keys } = self.carry(input, outer)?;
        let plan = match node {
            LogicalPlan::Filter(filter) => plan.filter(outer.replace(&filter.predicate, &keys)?)?,
            LogicalPlan::Projection(projection) => {
                plan.project([outer.replace_all(&projection.expr, &keys)?, keys.clone()].concat())?
            }
            LogicalPlan::Aggregate(aggregate) => {
                return self.carry_aggregate(aggregate, Carried { plan, keys }, outer);
            }
            LogicalPlan::Sort(_) => plan,
            LogicalPlan::Distinct(Distinct::All(_)) => plan.distinct()?,
            LogicalPlan::Unnest(unnest) => plan
                .unnest_columns_with_options(unnest.exec_columns.clone(), unnest.options.clone())?,
            LogicalPlan::SubqueryAlias(alias) => {
                for key in &mut keys {
                    if let Expr::Column(column) = key {
                        column.relation = Some(alias.alias.clone());
                    }
                }
                plan.alias(alias.alias.clone())?
            }
            LogicalPlan::Window(window) => {
                let mut calls = outer.replace_all(&window.window_expr, &keys)?;
                for call in &mut calls {
                    if let Expr::Alias(alias) = call
                        && let Expr::WindowFunction(function) = alias.expr.as_mut()
                    {
                        function.params.partition_by.extend(keys.clone());
                    }
                }
                plan.window(calls)?
            }
            _ => return unsupported("a reference to an outer query in this place"),
        };
        Ok(Carried { plan, keys })
    }

    fn carry_aggregate(
        &mut self,
        aggregate: &Aggregate,
        Carried { plan, keys }: Carried,
        outer: &Outer,
    ) -> Result<Carried> {
        if matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]) {
            return unsupported("grouping sets in a subquery that refers to an outer query");
        }
        let group = [outer.replace_all(&aggregate.group_expr, &keys)?, keys.clone()].concat();
        let plan = plan.aggregate(group, outer.replace_all(&aggregate.aggr_expr, &keys)?)?;
        if !aggregate.group_expr.is_empty() {
            return Ok(Carried { plan, keys });
        }
        // An outer value with no rows still has a result, in which a count is 0.
        let all = self.domain(outer)?;
        let mut results = all.keys.clone();
        for (call, column) in aggregate.aggr_expr.iter().zip(aggregate.schema.columns()) {
            let (name, result) = (column.name.clone(), Expr::Column(column));
            results.push(match call.clone().unalias() {
                Expr::AggregateFunction(call) if call.func.name() == "count" => {
                    when(result.clone().is_null(), lit(0_i64)).otherwise(result)?.alias(name)
                }
                _ => result,
            });
        }
        let plan = joined(all.plan, plan.build()?, JoinType::Left, same_keys(&all.keys, &keys))?
            .project(results)?;
        Ok(Carried { plan, keys: all.keys })
    }

    fn carry_limit(&mut self, limit: &Limit, outer: &Outer) -> Result<Carried> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            unreachable!("limits are constant")
        };
        let order = if let LogicalPlan::Sort(sort) = limit.input.as_ref() {
            sort.expr.clone()
        } else {
            Vec::new()
        };
        let Carried { plan, keys } = self.carry(&limit.input, outer)?;
        let (plan, number) = self.number_rows(plan.build()?, keys.clone(), order)?;
        let last = fetch.map(|fetch| number.expr.clone().lt_eq(lit((skip + fetch) as u64)));
        let is_kept = last.into_iter().fold(number.expr.gt(lit(skip as u64)), Expr::and);
        Ok(Carried { plan: LogicalPlanBuilder::from(plan).filter(is_kept)?, keys })
    }

    fn carry_union(&mut self, inputs: &[&LogicalPlan], outer: &Outer) -> Result<Carried> {
        let (names, mut plans): (Vec<_>, _) =
            (outer.columns.iter().map(|column| self.fresh(&column.name)).collect(), Vec::new());
        for input in inputs {
            let Carried { plan, keys } = self.carry(input, outer)?;
            let keys = keys.into_iter().zip(&names).map(|(key, name)| key.alias(name));
            plans.push(
                plan.project(input.schema().columns().into_iter().map(Expr::Column).chain(keys))?
                    .build()?,
            );
        }
        let keys =
            names.into_iter().map(|name| Expr::Column(Column::new_unqualified(name))).collect();
        Ok(Carried { plan: union_all(plans)?.into(), keys })
    }

    fn carry_join(&mut self, join: &Join, outer: &Outer) -> Result<Carried> {
        if matches!(join.join_type, JoinType::Right | JoinType::Full) {
            return unsupported("a right or full join that refers to an outer query");
        }
        let Carried { plan, keys } = self.carry(&join.left, outer)?;
        let equals = if join.null_equality == NullEquality::NullEqualsNull {
            Operator::IsNotDistinctFrom
        } else {
            Operator::Eq
        };
        let conditions: Vec<_> = join
            .on
            .iter()
            .map(|(a, b)| binary_expr(a.clone(), equals, b.clone()))
            .chain(join.filter.clone())
            .collect();
        let mut conditions = outer.replace_all(&conditions, &keys)?;
        let mut right = join.right.as_ref().clone();
        if outer.is_used_by(&right) {
            let carried = self.carry(&right, outer)?;
            conditions.extend(same_keys(&keys, &carried.keys));
            right = carried.plan.build()?;
        }
        Ok(Carried { plan: joined(plan, right, join.join_type, conditions)?, keys })
    }
}
