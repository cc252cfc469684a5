//! Subqueries in expressions.
//!
//! DataFusion turns the usual correlated ones into joins. Any other is planned as a subquery with
//! one value, which `correlate` joins to the rows that it depends on.

use super::comparisons::{any, comparable};
use super::correlate::{is_simple, outer_columns};
use super::errors::unsupported;
use super::overloads::{builtin, call};
use super::scope::{Named, Relation};
use super::value::Value;
use super::{Binder, calls};
use crate::functions::{TEXT, list_of};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result, Spans, plan_err};
use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::functions_aggregate::count::count_all;
use datafusion::logical_expr::expr::{AggregateFunction, Exists, InSubquery};
use datafusion::logical_expr::{
    Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, Subquery, lit,
};
use datafusion::sql::sqlparser::ast::{Expr as Syntax, Query};
use std::sync::Arc;

pub fn subquery_of(expr: &Expr) -> Option<&Subquery> {
    match expr {
        Expr::ScalarSubquery(subquery)
        | Expr::Exists(Exists { subquery, .. })
        | Expr::InSubquery(InSubquery { subquery, .. }) => Some(subquery),
        _ => None,
    }
}

pub fn has_subquery(expr: &Expr) -> bool {
    expr.exists(|part| Ok(subquery_of(part).is_some())).unwrap_or(false)
}

fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery {
        outer_ref_columns: plan.all_out_ref_exprs(),
        subquery: Arc::new(plan),
        spans: Spans::new(),
    }
}

fn check_width(relation: &Relation, wanted: usize) -> Result<()> {
    match relation.columns.len() {
        width if width == wanted => Ok(()),
        width => plan_err!("the subquery has {width} columns, but here it needs {wanted}"),
    }
}

impl Binder<'_> {
    fn one_column(&mut self, query: &Query) -> Result<(Relation, Value)> {
        let relation = self.query(query)?;
        check_width(&relation, 1)?;
        let value = relation.columns[0].value.clone().settled();
        Ok((relation, value))
    }

    /// Whether DataFusion can make a semi join of it.
    fn is_semi_join(&mut self, plan: &LogicalPlan) -> bool {
        let columns = &self.scope().columns;
        let is_near = |outer: &Column| {
            columns.iter().any(|column| column.value.expr.try_as_col() == Some(outer))
        };
        is_simple(plan, false) && outer_columns(plan).iter().all(is_near)
    }

    /// A subquery that gives one aggregate of the plan's rows.
    fn aggregated(&mut self, plan: LogicalPlan, aggregate: Expr) -> Result<Expr> {
        let name = self.fresh("subquery");
        let plan = LogicalPlanBuilder::from(plan)
            .aggregate(Vec::<Expr>::new(), [aggregate.alias(&name)])?;
        Ok(Expr::ScalarSubquery(subquery(
            plan.project([Expr::Column(Column::new_unqualified(name))])?.build()?,
        )))
    }

    /// The values of a subquery's only column, as a list.
    fn gathered(&mut self, relation: Relation, value: Value) -> Result<Value> {
        let value = if value.data_type == TEXT || value.data_type.is_null() {
            value.cast(&DataType::Utf8)?
        } else {
            value
        };
        let all = AggregateFunction::new_udf(
            array_agg_udaf(),
            vec![value.expr],
            false,
            None,
            relation.order,
            None,
        );
        let list = Value::new(
            self.aggregated(relation.plan, Expr::AggregateFunction(all))?,
            list_of(&value.data_type),
        );
        calls::coalesce(vec![list, calls::array(Vec::new())?.cast(&list_of(&value.data_type))?])
    }

    pub(super) fn scalar_subquery(&mut self, query: &Query) -> Result<Value> {
        let (relation, value) = self.one_column(query)?;
        if outer_columns(&relation.plan).is_empty()
            || relation.plan.max_rows().is_some_and(|rows| rows <= 1)
        {
            let plan = match relation.plan.schema().fields().len() {
                1 => relation.plan,
                _ => self.project(relation.plan, vec![value.expr.clone()])?,
            };
            return Ok(value.like(Expr::ScalarSubquery(subquery(plan))));
        }
        let only = call("_only", vec![self.gathered(relation, value.clone())?])?;
        Ok(Value { kind: value.kind, doubt: value.doubt, ..only })
    }

    /// `array(select ...)`
    pub(super) fn array_subquery(&mut self, query: &Query) -> Result<Value> {
        let (relation, value) = self.one_column(query)?;
        self.gathered(relation, value)
    }

    pub(super) fn any_of_subquery(
        &mut self,
        left: &Syntax,
        operator: Operator,
        query: &Query,
    ) -> Result<Expr> {
        let (left, (relation, value)) = (self.expr(left)?, self.one_column(query)?);
        // Only the least and the greatest value, and whether there is a null, can decide it.
        let (left, value) = comparable(left, value, "ANY")?;
        let list = self.extremes(relation.plan, value)?;
        any(left, operator, list)
    }

    /// A list of the least and the greatest value, and a null if there is one. It may be empty.
    fn extremes(&mut self, plan: LogicalPlan, value: Value) -> Result<Value> {
        use datafusion::functions_aggregate::expr_fn::{count, max, min};
        let parts = [
            min(value.expr.clone()),
            max(value.expr.clone()),
            count(value.expr.clone()),
            count_all().unalias(),
        ];
        let names = ["min", "max", "values", "rows"].map(|name| self.fresh(name));
        let plan = LogicalPlanBuilder::from(plan).aggregate(
            Vec::<Expr>::new(),
            parts.into_iter().zip(&names).map(|(part, name)| part.alias(name)),
        )?;
        let [least, greatest, values, rows] = names.map(|name| value.named(&name));
        let with_null = calls::array(vec![least.clone(), greatest.clone(), Value::null()])?;
        let empty = calls::array(Vec::new())?.cast(&with_null.data_type)?;
        let conditions = vec![rows.expr.clone().eq(lit(0_i64)), rows.expr.gt(values.expr)];
        let list = super::expressions::case(
            conditions,
            vec![empty, with_null, calls::array(vec![least, greatest])?],
        );
        let one_row = self.projected(plan.build()?, vec![Named::new("extremes", list.clone())])?;
        Ok(list.like(Expr::ScalarSubquery(subquery(one_row.plan))))
    }

    pub(super) fn exists(&mut self, query: &Query, negated: bool) -> Result<Expr> {
        let plan = self.query(query)?.plan;
        if self.is_semi_join(&plan) && self.scope().clause.name == "WHERE" {
            return Ok(Expr::Exists(Exists::new(subquery(plan), negated)));
        }
        let rows = self.aggregated(plan, count_all().unalias())?;
        Ok(if negated { rows.eq(lit(0_i64)) } else { rows.gt(lit(0_i64)) })
    }

    pub(super) fn in_subquery(
        &mut self,
        left: &Syntax,
        query: &Query,
        negated: bool,
    ) -> Result<Expr> {
        let (row, relation) = (self.row(left)?, self.query(query)?);
        check_width(&relation, row.len())?;
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for (value, column) in row.into_iter().zip(&relation.columns) {
            let (value, other) = comparable(value, column.value.clone().settled(), "IN")?;
            ours.push(value);
            theirs.push(Named::new(&column.name, other));
        }
        if self.is_semi_join(&relation.plan) {
            let plan = self.projected(relation.plan, theirs)?.plan;
            let value = if ours.len() == 1 { ours.remove(0) } else { builtin("struct", ours)? };
            return Ok(Expr::InSubquery(InSubquery::new(
                Box::new(value.expr),
                subquery(plan),
                negated,
            )));
        }
        if ours.len() > 1 {
            return unsupported("IN with several columns and this kind of subquery");
        }
        let is_in =
            any(ours.remove(0), Operator::Eq, self.gathered(relation, theirs.remove(0).value)?)?;
        Ok(if negated { !is_in } else { is_in })
    }

    pub(super) fn project(
        &mut self,
        plan: LogicalPlan,
        mut exprs: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let plan = self.join_subqueries(plan, &mut exprs)?;
        datafusion::logical_expr::Projection::try_new(exprs, Arc::new(plan))
            .map(LogicalPlan::Projection)
    }

    pub(super) fn filter(&mut self, mut plan: LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
        let filter = |plan, condition| {
            datafusion::logical_expr::Filter::try_new(condition, Arc::new(plan))
                .map(LogicalPlan::Filter)
        };
        let is_hard = |part: &Expr| part.exists(|part| Ok(is_hard(part, &plan))).unwrap_or(false);
        if !is_hard(&condition) {
            return filter(plan, condition);
        }
        // The other conditions come first, so that a subquery is run for fewer rows.
        let (mut hard, easy): (Vec<_>, Vec<_>) =
            datafusion::logical_expr::utils::split_conjunction_owned(condition)
                .into_iter()
                .partition(is_hard);
        plan = filter(plan, super::comparisons::balanced(easy, Operator::And))?;
        plan = self.join_subqueries(plan, &mut hard)?;
        filter(plan, super::comparisons::balanced(hard, Operator::And))
    }

    /// Joins the subqueries that DataFusion could not, and leaves their columns in their place.
    fn join_subqueries(
        &mut self,
        mut plan: LogicalPlan,
        exprs: &mut [Expr],
    ) -> Result<LogicalPlan> {
        let mut joined: Vec<(Expr, Expr)> = Vec::new();
        for expr in exprs.iter_mut().filter(|expr| has_subquery(expr)) {
            let replaced = std::mem::take(expr).transform_up(|part| {
                if let Some((_, column)) = joined.iter().find(|(same, _)| *same == part) {
                    return Ok(Transformed::yes(column.clone()));
                }
                let (true, Some(subquery)) = (is_hard(&part, &plan), subquery_of(&part)) else {
                    return Ok(Transformed::no(part));
                };
                let (name, value) = (
                    self.fresh("subquery"),
                    Expr::Column(subquery.subquery.schema().columns().remove(0)),
                );
                let right =
                    self.project(subquery.subquery.as_ref().clone(), vec![value.alias(&name)])?;
                plan =
                    self.dependent_join(std::mem::take(&mut plan), right, JoinType::Left, None)?;
                joined.push((part, Expr::Column(Column::new_unqualified(name))));
                Ok(Transformed::yes(joined[joined.len() - 1].1.clone()))
            });
            *expr = replaced?.data;
        }
        Ok(plan)
    }

    /// For the arguments of aggregates and windows, whose nodes can hold no subquery.
    pub(super) fn compute_subqueries<'e>(
        &mut self,
        plan: LogicalPlan,
        exprs: impl Iterator<Item = &'e mut Expr>,
    ) -> Result<LogicalPlan> {
        let mut computed = Vec::new();
        for expr in exprs.filter(|expr| has_subquery(expr)) {
            computed.extend(self.take_subqueries(expr, |_, _| true)?);
        }
        self.extend(plan, computed)
    }

    /// Computes those subqueries of a join's condition that need only this side.
    pub(super) fn compute_on_side(
        &mut self,
        side: LogicalPlan,
        condition: &mut Expr,
    ) -> Result<LogicalPlan> {
        let computed = self.take_subqueries(condition, |whole, subquery| {
            let outer = outer_columns(&subquery.subquery);
            whole
                .column_refs()
                .into_iter()
                .chain(&outer)
                .all(|column| side.schema().has_column(column))
        })?;
        self.extend(side, computed)
    }

    /// Replaces subqueries by columns, and gives the expressions for those.
    fn take_subqueries(
        &mut self,
        expr: &mut Expr,
        is_wanted: impl Fn(&Expr, &Subquery) -> bool,
    ) -> Result<Vec<Expr>> {
        let mut computed = Vec::new();
        let replaced = std::mem::take(expr).transform_down(|part| {
            if !subquery_of(&part).is_some_and(|subquery| is_wanted(&part, subquery)) {
                return Ok(Transformed::no(part));
            }
            let name = self.fresh("subquery");
            computed.push(part.alias(&name));
            Ok(Transformed::new(
                Expr::Column(Column::new_unqualified(name)),
                true,
                TreeNodeRecursion::Jump,
            ))
        });
        *expr = replaced?.data;
        Ok(computed)
    }
}

/// Whether this is a correlated subquery that DataFusion could not join to `input`.
fn is_hard(expr: &Expr, input: &LogicalPlan) -> bool {
    let Expr::ScalarSubquery(Subquery { subquery, outer_ref_columns, .. }) = expr else {
        return false;
    };
    let is_near = || outer_columns(subquery).iter().all(|column| input.schema().has_column(column));
    !(outer_ref_columns.is_empty() || (is_simple(subquery, true) && is_near()))
}
