//! A script's plan as DataFusion's logical plan.

use super::functions::Mark;
use super::plan::{self, Ending, How, Node, Operation, Query, SortKey};
use super::scalars::Scalar;
use super::{aggregates, catalog, checked};
use crate::input::Earlier;
use crate::operations::Sources;
use crate::planner::Table;
use crate::types;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{
    Column, NullEquality, NullHandling, Result, TableReference, UnnestOptions,
};
use datafusion::datasource::provider_as_source;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{
    Expr, ExprSchemable, Filter, Join, JoinConstraint, JoinType, LogicalPlan, LogicalPlanBuilder,
    Projection, Sort, SortExpr, WindowFrame, lit,
};
use std::sync::Arc;

/// The rows of one node. The plan may have further columns, which the optimiser drops.
#[derive(Clone)]
pub struct Rows {
    pub plan: LogicalPlan,
    pub columns: Vec<Expr>,
    /// An order that has no ties, for groups. It is free to give where they are few.
    pub tidy: Vec<SortExpr>,
}

impl Rows {
    fn of(plan: LogicalPlan) -> Rows {
        Rows { columns: all_columns(&plan), plan, tidy: Vec::new() }
    }

    fn then(
        self,
        add: impl FnOnce(LogicalPlanBuilder) -> Result<LogicalPlanBuilder>,
    ) -> Result<Rows> {
        Ok(Rows { plan: add(self.plan.into())?.build()?, ..self })
    }

    pub fn exprs(&self, scalars: &[Scalar]) -> Result<Vec<Expr>> {
        scalars.iter().map(|it| it.expr(&self.columns)).collect()
    }

    pub fn sorts(&self, keys: &[SortKey]) -> Result<Vec<SortExpr>> {
        let sort = |key: &SortKey| {
            Ok(key.value.expr(&self.columns)?.sort(!key.descending, key.nulls_first))
        };
        keys.iter().map(sort).collect()
    }

    fn sorted(mut self, mark: Mark, mut keys: Vec<SortExpr>) -> Result<Rows> {
        keys.insert(0, mark.expr().sort(true, false));
        keys.append(&mut self.tidy);
        Ok(self.sorted_by(keys))
    }

    /// DataFusion's builder would take a key that the input has too for a column of that input.
    fn sorted_by(self, expr: Vec<SortExpr>) -> Rows {
        let sort = Sort { expr, input: Arc::new(self.plan), fetch: None };
        Rows { plan: LogicalPlan::Sort(sort), ..self }
    }

    fn tidied(self) -> Result<Rows> {
        if self.tidy.is_empty() { Ok(self) } else { self.sorted(Mark::SortIfFew, Vec::new()) }
    }
}

fn all_columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

pub fn project(plan: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(exprs, Arc::new(plan)).map(LogicalPlan::Projection)
}

pub struct Builder<'a> {
    query: &'a Query,
    outgrown: &'a [(u32, u64)],
    pub state: &'a SessionState,
    /// Makes the names in the plan unique.
    serial: usize,
    sources: Sources,
}

impl<'a> Builder<'a> {
    pub fn new(query: &'a Query, outgrown: &'a [(u32, u64)], state: &'a SessionState) -> Self {
        Builder { query, outgrown, state, serial: 0, sources: Sources::default() }
    }

    pub fn result(mut self) -> Result<(LogicalPlan, Sources)> {
        let rows = self.rows(self.query.nodes.len() - 1, true)?;
        let rows = if self.query.ending == Ending::Blocks { rows } else { rows.tidied()? };
        let makes_groups = |it: &&Node| {
            matches!(it.operation, Operation::Aggregate { .. } | Operation::Top { .. })
        };
        self.note(&rows, self.query.nodes.iter().rfind(makes_groups))?;
        let columns = rows.columns.into_iter().map(|it| it.alias(self.fresh())).collect();
        Ok((project(rows.plan, columns)?, self.sources))
    }

    pub fn fresh(&mut self) -> String {
        self.serial += 1;
        format!("v{}", self.serial)
    }

    /// `is_last` if nothing after the node depends on the order of its rows.
    fn rows(&mut self, node: usize, is_last: bool) -> Result<Rows> {
        let node = &self.query.nodes[node];
        let rows = self.rows_of(node, is_last)?;
        self.note(&rows, Some(node)).map(|()| rows)
    }

    /// What is new in the plan of `rows` is of the line of `node`.
    fn note(&mut self, rows: &Rows, node: Option<&Node>) -> Result<()> {
        let source = node.and_then(|node| node.source.as_ref());
        source.map_or(Ok(()), |source| self.sources.note(&rows.plan, source))
    }

    fn rows_of(
        &mut self,
        Node { operation, inputs, source }: &Node,
        is_last: bool,
    ) -> Result<Rows> {
        let is_by_row = matches!(operation, Operation::Filter { .. } | Operation::Project { .. });
        let inputs = inputs.iter().map(|input| self.rows(*input, is_last && is_by_row));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        match operation {
            Operation::Table { input, columns, statistics } => {
                let columns = columns.iter().map(Into::into).collect();
                self.scan(Table::new(input, columns, statistics.as_ref().map(plan::statistics))?)
            }
            Operation::Stored { step, columns, holds } => {
                let outgrown = self.outgrown.iter().find(|it| it.0 == *step).map(|it| it.1);
                let earlier = Earlier {
                    step: *step,
                    holds_records: *holds == Ending::Records,
                    bytes: outgrown,
                    most_bytes: self.query.small_output,
                };
                self.scan(Table::of_step(earlier, columns.iter().map(Into::into).collect())?)
            }
            Operation::Filter { test, raises } => filter(inputs.remove(0), test, raises),
            Operation::Project { values } => {
                let mut rows = inputs.remove(0);
                let exprs = rows.exprs(values)?;
                rows.columns = self.named(&mut rows, exprs)?;
                Ok(rows)
            }
            Operation::Join { how, keys } => {
                self.join(inputs.remove(0), inputs.remove(0), *how, keys)
            }
            Operation::Aggregate { keys, aggregates, order } => {
                let groups = aggregates::grouped(self, inputs.remove(0), keys, aggregates)?;
                Ok(Rows { tidy: groups.sorts(order)?, ..groups })
            }
            Operation::Sort { keys } => {
                let keys = inputs[0].sorts(keys)?;
                inputs.remove(0).sorted(Mark::StableSort { is_last }, keys)
            }
            Operation::Top { groups, keys, rows } => {
                self.top(inputs.remove(0), groups, keys, *rows)
            }
            Operation::Limit { rows } => limit(inputs.remove(0).tidied()?, *rows),
            Operation::Union {} => self.union(inputs),
            Operation::Explode { column } => self.explode(inputs.remove(0), *column),
            Operation::Sql(sql) => {
                self.sources.script.clone_from(source);
                let mut rows = Rows::of(catalog::bind(sql, inputs, self.state, &mut self.sources)?);
                self.sources.script = None;
                let fields = rows.plan.schema().fields().iter().map(|it| types::name_of(it));
                let columns =
                    rows.columns.iter().zip(fields).map(|(it, to)| {
                        Ok(typed(it.clone(), &rows.plan, &to)?.alias(self.fresh()))
                    });
                let columns = columns.collect::<Result<_>>()?;
                rows.plan = project(rows.plan, columns)?;
                Ok(Rows::of(rows.plan))
            }
        }
    }

    fn scan(&mut self, table: Table) -> Result<Rows> {
        let (name, source) =
            (TableReference::bare(self.fresh()), provider_as_source(Arc::new(table)));
        LogicalPlanBuilder::scan(name, source, None)?.build().map(Rows::of)
    }

    /// A column for each expression. Those that are not yet columns are added to `rows`.
    pub fn named(&mut self, rows: &mut Rows, mut exprs: Vec<Expr>) -> Result<Vec<Expr>> {
        let mut added = Vec::new();
        for expr in exprs.iter_mut().filter(|it| it.try_as_col().is_none()) {
            let name = self.fresh();
            added.push(std::mem::replace(expr, Column::new_unqualified(&name).into()).alias(name));
        }
        if !added.is_empty() {
            let all = [all_columns(&rows.plan), added].concat();
            rows.plan = project(std::mem::take(&mut rows.plan), all)?;
        }
        Ok(exprs)
    }

    fn join(
        &mut self,
        mut left: Rows,
        mut right: Rows,
        how: How,
        keys: &[(Scalar, Scalar)],
    ) -> Result<Rows> {
        let (mine, theirs): (Vec<_>, Vec<_>) = keys.iter().cloned().unzip();
        let (mine, theirs) = (left.exprs(&mine)?, right.exprs(&theirs)?);
        let (mine, theirs) = (self.named(&mut left, mine)?, self.named(&mut right, theirs)?);
        let join_type = match how {
            How::Inner => JoinType::Inner,
            How::Left => JoinType::Left,
            How::Right => JoinType::Right,
            How::Full => JoinType::Full,
            How::Semi => JoinType::LeftSemi,
            How::Anti => JoinType::LeftAnti,
        };
        let mut columns = left.columns;
        columns.extend(right.columns.into_iter().filter(|_| !matches!(how, How::Semi | How::Anti)));
        // The first side is held in memory, and the rows come in the order of the second.
        let (held, other, join_type) = match self.query.keeps_order {
            true => ((right.plan, theirs), (left.plan, mine), join_type.swap()),
            false => ((left.plan, mine), (right.plan, theirs), join_type),
        };
        let join = Join::try_new(
            Arc::new(held.0),
            Arc::new(other.0),
            held.1.into_iter().zip(other.1).collect(),
            None,
            join_type,
            JoinConstraint::On,
            NullEquality::NullEqualsNothing,
            false,
        )?;
        Ok(Rows { plan: LogicalPlan::Join(join), columns, tidy: Vec::new() })
    }

    fn top(
        &mut self,
        mut rows: Rows,
        groups: &[SortKey],
        keys: &[SortKey],
        count: u64,
    ) -> Result<Rows> {
        let (mut groups, keys) = (rows.sorts(groups)?, rows.sorts(keys)?);
        rows.tidy.clear();
        if groups.is_empty() {
            return limit(rows.sorted_by(keys), count);
        }
        let partition = self.named(&mut rows, groups.iter().map(|it| it.expr.clone()).collect())?;
        groups.iter_mut().zip(&partition).for_each(|(sort, it)| sort.expr = it.clone());
        let mut number = WindowFunction::new(self.state.udwf("row_number")?, Vec::new());
        (number.params.partition_by, number.params.order_by) = (partition, keys);
        number.params.window_frame = WindowFrame::new(Some(true));
        let name = self.fresh();
        let place = Expr::from(Column::new_unqualified(&name));
        let number = Expr::from(number).alias(name);
        let rows =
            rows.then(|plan| plan.window([number])?.filter(place.clone().lt_eq(lit(count))))?;
        groups.push(place.sort(true, false));
        Ok(Rows { tidy: groups, ..rows })
    }

    fn union(&mut self, inputs: Vec<Rows>) -> Result<Rows> {
        let names: Vec<_> = inputs[0].columns.iter().map(|_| self.fresh()).collect();
        let mut plans = inputs.into_iter().map(|rows| {
            project(
                rows.plan,
                rows.columns.into_iter().zip(&names).map(|(it, name)| it.alias(name)).collect(),
            )
        });
        let first = LogicalPlanBuilder::from(plans.next().expect("a union has inputs")?);
        plans.try_fold(first, |all, next| all.union(next?))?.build().map(Rows::of)
    }

    fn explode(&mut self, mut rows: Rows, column: usize) -> Result<Rows> {
        // Another field may be a copy of the list, and must stay one.
        let copy = rows.columns[column].clone().alias(self.fresh());
        let item = Column::new_unqualified(copy.schema_name().to_string());
        rows.plan = project(rows.plan.clone(), [all_columns(&rows.plan), vec![copy]].concat())?;
        let options = UnnestOptions::new().with_null_handling(NullHandling::Drop);
        let mut rows =
            rows.then(|plan| plan.unnest_columns_with_options(vec![item.clone()], options))?;
        let mut item = Expr::from(item);
        if item.get_type(rows.plan.schema())? == DataType::Utf8 {
            item = typed(item, &rows.plan, "text")?;
        }
        rows.columns[column] = self.named(&mut rows, vec![item])?.remove(0);
        Ok(Rows { tidy: Vec::new(), ..rows })
    }
}

/// The expression in the type that a table's column of `column_type` has.
pub fn typed(expr: Expr, plan: &LogicalPlan, column_type: &str) -> Result<Expr> {
    expr.cast_to(types::known_column("", column_type)?.data_type(), plan.schema())
}

/// The rows that would raise are kept at first. So the test may move, and prune a scan.
fn filter(rows: Rows, test: &Scalar, raises: &Scalar) -> Result<Rows> {
    let (test, raises) = (test.expr(&rows.columns)?, raises.expr(&rows.columns)?);
    let kept = Filter::try_new(test.or(raises.clone()), Arc::new(rows.plan))?;
    let plan = LogicalPlan::Filter(kept);
    Ok(Rows { plan: if raises == lit(false) { plan } else { checked::plan(plan, raises) }, ..rows })
}

fn limit(rows: Rows, count: u64) -> Result<Rows> {
    rows.then(|plan| plan.limit_by_expr(None, Some(lit(count.min(i64::MAX as u64) as i64))))
}
