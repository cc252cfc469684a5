//! `VALUES`, `UNION`, `INTERSECT`, `EXCEPT` and recursive queries: rows from several sources,
//! which must agree on their types.

use super::Binder;
use super::errors::{Located, body_start, unsupported};
use super::from::with_column_names;
use super::query::{WithQuery, operations};
use super::scope::{Named, Relation};
use super::value::{Kind, Value, decimal, digits, unify};
use crate::functions::decimal::DIGITS;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{Column, Result, TableReference, plan_err};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Union};
use datafusion::sql::sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};
use std::sync::Arc;

/// Gives each column of the rows one type.
fn unified(rows: Vec<Vec<Value>>, place: &str) -> Result<Vec<Vec<Value>>> {
    let (width, mut results) = (rows[0].len(), vec![Vec::new(); rows.len()]);
    if let Some(other) = rows.iter().find(|row| row.len() != width) {
        return plan_err!(
            "each part of {place} needs the same number of columns, not {width} and {}",
            other.len()
        );
    }
    let mut rows: Vec<_> = rows.into_iter().map(Vec::into_iter).collect();
    for _ in 0..width {
        let column = unify(rows.iter_mut().filter_map(Iterator::next).collect(), place)?;
        results.iter_mut().zip(column).for_each(|(row, value)| row.push(value));
    }
    Ok(results)
}

fn values_of(relation: &Relation) -> Vec<Value> {
    relation.columns.iter().map(|column| column.value.clone()).collect()
}

fn renamed(names: &[Named], values: Vec<Value>) -> Vec<Named> {
    names.iter().zip(values).map(|(named, value)| Named::new(&named.name, value)).collect()
}

fn is_all(quantifier: &SetQuantifier) -> Result<bool> {
    match quantifier {
        SetQuantifier::All => Ok(true),
        SetQuantifier::Distinct | SetQuantifier::None => Ok(false),
        other => unsupported(other),
    }
}

impl Binder<'_> {
    pub(super) fn values(&mut self, values: &ast::Values) -> Result<Relation> {
        let rows = self.with_columns(&[], "VALUES", |binder| {
            values.rows.iter().map(|row| binder.exprs(&row.content)).collect()
        })?;
        let rows = unified(rows, "VALUES")?;
        let name = |(place, value): (usize, &Value)| {
            Named::new(format!("column{}", place + 1), value.clone())
        };
        let mut columns: Vec<_> = rows[0].iter().enumerate().map(name).collect();
        if rows.iter().flatten().any(|value| value.literal().is_none() || value.data_type.is_null())
        {
            let one_row = LogicalPlanBuilder::empty(true).build()?;
            return self.union(
                rows.into_iter()
                    .map(|row| Relation::new(one_row.clone(), renamed(&columns, row)))
                    .collect(),
            );
        }
        let plan = LogicalPlanBuilder::values(
            rows.into_iter().map(|row| row.into_iter().map(|value| value.expr).collect()).collect(),
        )?;
        for column in &mut columns {
            column.value = column.value.named(&column.name);
        }
        self.projected(plan.build()?, columns)
    }

    pub(super) fn set_operations(&mut self, mut body: &SetExpr) -> Result<Relation> {
        let mut steps = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = body {
            steps.push((*op, is_all(set_quantifier)?, &**right));
            body = left;
        }
        steps.reverse();
        let mut result = self.body(body)?;
        // A run of unions is one node, however long it is.
        for run in steps.chunk_by(|a, b| a.0 == SetOperator::Union && (a.0, a.1) == (b.0, b.1)) {
            let ((operator, all, first), mut parts) = (run[0], vec![result]);
            for (.., part) in run {
                parts.push(self.body(part)?);
            }
            result = match operator {
                SetOperator::Union if all => self.union(parts),
                SetOperator::Union => self.union(parts).and_then(|union| self.distinct(union)),
                _ => self.intersect_or_except(parts, operator, all),
            }
            .at(body_start(first))?;
            operations(&result.plan)?;
        }
        Ok(result)
    }

    fn union(&mut self, parts: Vec<Relation>) -> Result<Relation> {
        let rows = unified(parts.iter().map(values_of).collect(), "UNION")?;
        let names: Vec<_> =
            parts[0].columns.iter().map(|column| self.fresh(&column.name)).collect();
        let columns = renamed(
            &parts[0].columns,
            rows[0].iter().zip(&names).map(|(value, name)| value.named(name)).collect(),
        );
        let mut plans = Vec::new();
        for (part, row) in parts.into_iter().zip(rows) {
            plans.push(self.project(
                part.plan,
                row.into_iter().zip(&names).map(|(value, name)| value.expr.alias(name)).collect(),
            )?);
        }
        Ok(Relation::new(union_all(plans)?, columns))
    }

    fn intersect_or_except(
        &mut self,
        parts: Vec<Relation>,
        operator: SetOperator,
        all: bool,
    ) -> Result<Relation> {
        let (rows, mut sides) =
            (unified(parts.iter().map(values_of).collect(), &operator.to_string())?, Vec::new());
        for (part, row) in parts.into_iter().zip(rows) {
            let keys = row.into_iter().map(Value::group_key).collect::<Result<_>>()?;
            let mut side = self.projected(part.plan, renamed(&part.columns, keys))?;
            if all {
                // The n-th copy of a row matches only the n-th copy on the other side.
                let keys = side.columns.iter().map(|column| column.value.expr.clone()).collect();
                side.plan = self.number_rows(side.plan, keys, Vec::new())?.0;
            }
            sides.push(side);
        }
        let (right, left) = (sides.swap_remove(1), sides.swap_remove(0));
        let plan = match operator {
            SetOperator::Intersect => LogicalPlanBuilder::intersect(left.plan, right.plan, all),
            _ => LogicalPlanBuilder::except(left.plan, right.plan, all),
        };
        Ok(Relation::new(plan?, left.columns))
    }

    /// `None` if the query does not refer to itself.
    pub(super) fn recursive(&mut self, name: &str, table: &ast::Cte) -> Result<Option<Relation>> {
        let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } =
            &*table.query.body
        else {
            return Ok(None);
        };
        if table.query.with.is_some() {
            return Ok(None);
        }
        let first = with_column_names(self.body(left)?, &table.alias)?;
        let mut types: Vec<_> = values_of(&first).into_iter().map(Value::settled).collect();
        // The step may give wider types than it was given. It is then bound again with those.
        for attempt in 0..4 {
            let start = self.projected(
                first.plan.clone(),
                renamed(&first.columns, cast_like(values_of(&first), &types)?),
            )?;
            let (work_name, work) = (self.fresh(name), start.columns.clone());
            self.with.push(WithQuery {
                name: name.to_owned(),
                relation: work_table(&work_name, &work)?,
                is_used: false,
            });
            let step = self.body(right)?;
            if !self.with.pop().is_some_and(|work| work.is_used) {
                return Ok(None);
            }
            if table.query.order_by.is_some() || table.query.limit_clause.is_some() {
                return unsupported("ORDER BY or LIMIT in a recursive query");
            }
            let wider = unified(vec![values_of(&start), values_of(&step)], "a recursive UNION")?
                .swap_remove(0);
            if wider.iter().zip(&types).all(|(wider, given)| wider.data_type == given.data_type) {
                let step = self.projected(
                    step.plan.clone(),
                    renamed(&work, cast_like(values_of(&step), &types)?),
                )?;
                let plan = LogicalPlanBuilder::from(start.plan).to_recursive_query(
                    work_name,
                    step.plan,
                    !is_all(set_quantifier)?,
                )?;
                return Ok(Some(Relation::new(plan.build()?, work)));
            }
            types = wider
                .into_iter()
                .zip(&types)
                .map(|(wider, given)| lasting(wider, given, attempt))
                .collect();
        }
        plan_err!("the types of {name} change with each step; cast its columns")
    }
}

/// A type for a column of a recursive query, which further steps will not outgrow.
fn lasting(wider: Value, given: &Value, attempt: usize) -> Value {
    let scale = digits(&wider.data_type).1;
    match wider.data_type {
        DataType::Decimal128(..) if attempt > 0 && scale > digits(&given.data_type).1 => {
            Value::constant(0.0).of_kind(Kind::Numeric)
        }
        DataType::Decimal128(..) => Value { data_type: decimal(DIGITS.into(), scale), ..wider },
        _ => wider,
    }
}

fn cast_like(values: Vec<Value>, types: &[Value]) -> Result<Vec<Value>> {
    values
        .into_iter()
        .zip(types)
        .map(|(value, like)| Ok(value.cast(&like.data_type)?.of_kind(like.kind)))
        .collect()
}

/// The rows of the step before.
fn work_table(name: &str, columns: &[Named]) -> Result<Relation> {
    let (table, mut columns, mut fields) =
        (TableReference::bare(name), columns.to_vec(), Vec::new());
    for Named { value, .. } in &mut columns {
        let field = Field::new(value.expr.schema_name().to_string(), value.data_type.clone(), true);
        value.expr = Expr::Column(Column::new(Some(table.clone()), field.name()));
        fields.push(field);
    }
    let source =
        provider_as_source(Arc::new(CteWorkTable::new(name, Arc::new(Schema::new(fields)))));
    Ok(Relation::new(LogicalPlanBuilder::scan(table, source, None)?.build()?, columns))
}

/// The plans have the same names and types.
pub fn union_all(mut plans: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    match plans.len() {
        1 => Ok(plans.remove(0)),
        _ => Union::try_new_with_loose_types(plans.into_iter().map(Arc::new).collect())
            .map(LogicalPlan::Union),
    }
}
