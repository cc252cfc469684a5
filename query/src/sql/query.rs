//! What is around a `SELECT`: `WITH`, `ORDER BY` and `LIMIT`.

use super::errors::{Located, body_start, query_start, start, unsupported};
use super::limits::{MAX_PLAN_DEPTH, MAX_PLAN_OPERATIONS};
use super::scope::{Named, Relation};
use super::subqueries::subquery_of;
use super::value::Value;
use super::{Binder, names, select};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, SortExpr, lit};
use datafusion::sql::sqlparser::ast::{
    self, LimitClause, OrderByExpr, OrderByKind, OrderBySort, Query, SetExpr,
};

pub struct WithQuery {
    pub name: String,
    pub relation: Relation,
    /// Whether the query has named it.
    pub is_used: bool,
}

pub fn sort(value: Value, term: &OrderByExpr) -> Result<SortExpr> {
    let ascending = match &term.options.sort {
        None | Some(OrderBySort::Asc) => true,
        Some(OrderBySort::Desc) => false,
        Some(OrderBySort::Using(_)) => return unsupported("ORDER BY ... USING"),
    };
    let key = value.sort_key().at(start(&term.expr))?;
    Ok(key.expr.sort(ascending, term.options.nulls_first.unwrap_or(!ascending)))
}

/// Counts the nodes of a plan, and checks its size and depth.
pub fn operations(plan: &LogicalPlan) -> Result<usize> {
    fn count(plan: &LogicalPlan, depth: usize, total: &mut usize) -> Result<()> {
        *total += 1;
        if depth > MAX_PLAN_DEPTH {
            return plan_err!(
                "the query is too deep: the limit is {MAX_PLAN_DEPTH} joins and other operations on each other's results"
            );
        }
        check_operations(*total)?;
        plan.apply_expressions(|expr| {
            expr.apply(|part| {
                subquery_of(part)
                    .map(|subquery| count(&subquery.subquery, depth + 1, total))
                    .transpose()?;
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        plan.inputs().into_iter().try_for_each(|input| count(input, depth + 1, total))
    }
    let mut total = 0;
    count(plan, 1, &mut total).map(|()| total)
}

fn check_operations(count: usize) -> Result<()> {
    match count <= MAX_PLAN_OPERATIONS {
        true => Ok(()),
        false => plan_err!(
            "the query is too large: the limit is {MAX_PLAN_OPERATIONS} operations, with a copy for each use of a WITH query"
        ),
    }
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &Query) -> Result<Relation> {
        let outer = self.with.len();
        let relation = self
            .with_queries(query)
            .and_then(|()| self.sorted(query))
            .and_then(|relation| self.limit(relation, query));
        self.with.truncate(outer);
        let relation = relation.at(query_start(query))?;
        let limit = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit: Some(limit), .. }) => start(limit),
            _ => query_start(query),
        };
        self.note(&relation.plan, limit).map(|()| relation)
    }

    /// A copy of a plan, which counts against the limit.
    pub(super) fn copy(&mut self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        self.operations += operations(plan)?;
        // A copy of a plan that holds copies counts those again, so this bound is looser.
        check_operations(self.operations / 16).map(|()| plan.clone())
    }

    fn with_queries(&mut self, query: &Query) -> Result<()> {
        let Some(with) = &query.with else { return Ok(()) };
        let outer = self.with.len();
        for table in &with.cte_tables {
            let name = names::declared(&table.alias.name);
            if self.with[outer..].iter().any(|other| other.name == name) {
                return plan_err!("there are two WITH queries named {name}").at(table
                    .alias
                    .name
                    .span
                    .start);
            }
            let relation = match if with.recursive { self.recursive(&name, table)? } else { None } {
                Some(relation) => relation,
                None => super::from::with_column_names(self.query(&table.query)?, &table.alias)?,
            };
            self.with.push(WithQuery { name, relation, is_used: false });
        }
        Ok(())
    }

    fn sorted(&mut self, query: &Query) -> Result<Relation> {
        if !query.locks.is_empty() {
            return plan_err!("a query only reads, so it cannot lock rows");
        }
        if query.for_clause.is_some()
            || query.settings.is_some()
            || query.format_clause.is_some()
            || !query.pipe_operators.is_empty()
        {
            return unsupported("a clause of this query");
        }
        let terms = match query.order_by.as_ref().map(|order_by| &order_by.kind) {
            Some(OrderByKind::Expressions(terms)) => &terms[..],
            Some(OrderByKind::All(_)) => return unsupported("ORDER BY ALL"),
            None => &[],
        };
        let mut relation = match &*query.body {
            SetExpr::Select(select) => self.select(select, terms)?,
            body if terms.is_empty() => return self.body(body),
            body => {
                let mut relation = self.body(body)?;
                relation.order = terms
                    .iter()
                    .map(|term| self.sort_of_result(&relation.columns, term))
                    .collect::<Result<_>>()?;
                relation
            }
        };
        if !relation.order.is_empty() {
            relation.plan =
                LogicalPlanBuilder::from(relation.plan).sort(relation.order.clone())?.build()?;
            self.note(
                &relation.plan,
                terms.first().map_or(query_start(query), |it| start(&it.expr)),
            )?;
        }
        Ok(relation)
    }

    fn sort_of_result(&mut self, columns: &[Named], term: &OrderByExpr) -> Result<SortExpr> {
        match select::item(&term.expr, columns)? {
            Some(place) => sort(columns[place].value.clone(), term),
            None => sort(
                self.with_columns(columns, "ORDER BY", |binder| binder.expr(&term.expr))?,
                term,
            ),
        }
    }

    pub(super) fn body(&mut self, body: &SetExpr) -> Result<Relation> {
        let relation = match body {
            SetExpr::Select(select) => self.select(select, &[]),
            SetExpr::Query(query) => self.query(query),
            SetExpr::Values(values) => self.values(values),
            SetExpr::SetOperation { .. } => self.set_operations(body),
            SetExpr::Table(_) => unsupported("TABLE"),
            _ => plan_err!("a query only reads, so it cannot insert, update, delete or merge"),
        };
        let relation = relation.at(body_start(body))?;
        self.note(&relation.plan, body_start(body)).map(|()| relation)
    }

    fn limit(&mut self, mut relation: Relation, query: &Query) -> Result<Relation> {
        let (limit, offset) = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(_) => return unsupported("this kind of LIMIT"),
            None => (None, None),
        };
        let (skip, mut fetch) = (self.count(offset, false)?.unwrap_or(0), self.count(limit, true)?);
        if let Some(clause) = &query.fetch {
            let count = self.count(clause.quantity.as_ref(), false)?.unwrap_or(1);
            if clause.percent || (clause.with_ties && (skip > 0 || relation.order.is_empty())) {
                return unsupported(
                    "FETCH with PERCENT, or WITH TIES with an OFFSET or without ORDER BY,",
                );
            }
            if clause.with_ties {
                return self.first_with_ties(relation, count);
            }
            fetch = Some(count);
        }
        if skip > 0 || fetch.is_some() {
            relation.plan = LogicalPlanBuilder::from(relation.plan).limit(skip, fetch)?.build()?;
        }
        Ok(relation)
    }

    fn first_with_ties(&mut self, mut relation: Relation, count: usize) -> Result<Relation> {
        let (plan, rank) = self.rank_rows(relation.plan, relation.order.clone())?;
        let plan = self.filter(plan, rank.expr.lt_eq(lit(count as u64)))?;
        relation.plan = LogicalPlanBuilder::from(plan).sort(relation.order.clone())?.build()?;
        Ok(relation)
    }

    fn count(&mut self, count: Option<&ast::Expr>, is_limit: bool) -> Result<Option<usize>> {
        let Some(syntax) = count else { return Ok(None) };
        let count = self
            .with_columns(&[], "LIMIT", |binder| binder.expr(syntax)?.cast(&DataType::Int64))
            .at(start(syntax))?;
        match (count.literal_integer(), count.literal()) {
            // The runtime counts in 32 bits, and adds the offset to the limit.
            (Some(count @ 0..=0x7fff_ffff), _) => Ok(Some(count as usize)),
            (Some(i64::MAX), _) if is_limit => Ok(None),
            (None, Some(_)) => Ok(None),
            _ => plan_err!("LIMIT and OFFSET need a constant from 0 to {}", i32::MAX)
                .at(start(syntax)),
        }
    }

    /// The plan's columns, and these too.
    pub(super) fn extend(&mut self, plan: LogicalPlan, more: Vec<Expr>) -> Result<LogicalPlan> {
        if more.is_empty() {
            return Ok(plan);
        }
        let all = plan.schema().columns().into_iter().map(Expr::Column).chain(more).collect();
        self.project(plan, all)
    }
}
