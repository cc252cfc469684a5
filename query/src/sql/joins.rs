//! Joins.

use super::comparisons::{balanced, compare};
use super::errors::{Located, unsupported};
use super::from::{factor_start, table_call};
use super::limits::MAX_PLAN_DEPTH;
use super::scope::{Named, Reach, Relation, only};
use super::subqueries::has_subquery;
use super::{Binder, calls, names};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    BinaryExpr, Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, binary_expr,
};
use datafusion::sql::sqlparser::ast::{
    Ident, Join, JoinConstraint, JoinOperator, TableFactor, TableWithJoins,
};

fn is_lateral(factor: &TableFactor) -> bool {
    matches!(factor, TableFactor::Derived { lateral: true, .. })
        || matches!(table_call(factor), Ok(Some(_)))
}

/// The columns that `USING` or `NATURAL` joins on, as their places on the left and on the right.
fn shared_columns(
    left: &[Named],
    right: &[Named],
    constraint: &JoinConstraint,
) -> Result<Vec<(usize, usize)>> {
    fn visible(columns: &[Named]) -> impl Iterator<Item = &Named> {
        columns.iter().filter(|column| column.reach == Reach::Everywhere)
    }
    let shared: Vec<Ident> = match constraint {
        JoinConstraint::Using(names) => {
            names.iter().filter_map(|name| name.0.last()?.as_ident().cloned()).collect()
        }
        JoinConstraint::Natural => {
            let names = visible(left).map(|column| Ident::new(&column.name));
            names
                .filter(|name| visible(right).any(|column| names::matches(name, &column.name)))
                .collect()
        }
        _ => Vec::new(),
    };
    let place = |name: &Ident, columns: &[Named], side: &str| match only(name, visible(columns))? {
        Some(found) => {
            Ok(columns.iter().take_while(|column| !std::ptr::eq(*column, found)).count())
        }
        None => {
            let all: Vec<_> = visible(columns).map(|column| column.name.as_str()).collect();
            plan_err!(
                "there is no column {name} on the {side} of the join{}",
                names::advice(&name.value, "columns", &all)
            )
            .at(name.span.start)
        }
    };
    shared
        .iter()
        .map(|name| Ok((place(name, left, "left")?, place(name, right, "right")?)))
        .collect()
}

impl Binder<'_> {
    pub(super) fn from(&mut self, tables: &[TableWithJoins]) -> Result<Relation> {
        if tables.iter().map(|table| 1 + table.joins.len()).sum::<usize>() > MAX_PLAN_DEPTH {
            return plan_err!("there are too many joins: the limit is {MAX_PLAN_DEPTH}");
        }
        let cross = JoinOperator::CrossJoin(JoinConstraint::None);
        let mut all: Option<Relation> = None;
        for table in tables {
            // A lateral factor sees all the tables before it, so those are joined first.
            let sees_left = is_lateral(&table.relation)
                || table.joins.iter().any(|join| is_lateral(&join.relation));
            let mut joined = match all.take_if(|_| sees_left) {
                Some(left) => self.join(left, &table.relation, &cross, false)?,
                None => self.factor(&table.relation)?,
            };
            for Join { relation, global, join_operator } in &table.joins {
                joined = self.join(joined, relation, join_operator, *global)?;
                self.note(&joined.plan, factor_start(relation))?;
            }
            all = Some(match all {
                Some(left) => {
                    let columns =
                        both(left.columns, joined.columns).at(factor_start(&table.relation))?;
                    Relation::new(
                        LogicalPlanBuilder::from(left.plan).cross_join(joined.plan)?.build()?,
                        columns,
                    )
                }
                None => joined,
            });
            all.iter().try_for_each(|all| self.note(&all.plan, factor_start(&table.relation)))?;
        }
        all.map_or_else(
            || Ok(Relation::new(LogicalPlanBuilder::empty(true).build()?, Vec::new())),
            Ok,
        )
    }

    /// `is_as_of` is for DuckDB's spelling.
    fn join(
        &mut self,
        left: Relation,
        factor: &TableFactor,
        operator: &JoinOperator,
        is_as_of: bool,
    ) -> Result<Relation> {
        use JoinOperator::*;
        let (kind, constraint) = match operator {
            Join(constraint) | Inner(constraint) | CrossJoin(constraint) => {
                (JoinType::Inner, constraint)
            }
            Left(constraint) | LeftOuter(constraint) | AsOf { constraint, .. } => {
                (JoinType::Left, constraint)
            }
            Right(constraint) | RightOuter(constraint) => (JoinType::Right, constraint),
            FullOuter(constraint) => (JoinType::Full, constraint),
            Semi(constraint) | LeftSemi(constraint) => (JoinType::LeftSemi, constraint),
            Anti(constraint) | LeftAnti(constraint) => (JoinType::LeftAnti, constraint),
            _ => return unsupported("this kind of join").at(factor_start(factor)),
        };
        if *constraint == JoinConstraint::None && !matches!(operator, CrossJoin(_) | AsOf { .. }) {
            return plan_err!("a join needs ON or USING; CROSS JOIN gives every pair")
                .at(factor_start(factor));
        }
        let right = match (is_lateral(factor), table_call(factor)?) {
            // Where nothing can turn an element down, each row simply makes its own.
            (_, Some(call))
                if matches!(kind, JoinType::Inner | JoinType::Left) && is_always(constraint) =>
            {
                return self
                    .table_function(Some(left), &call, kind == JoinType::Left)
                    .at(factor_start(factor));
            }
            (true, _) => {
                self.with_columns(&left.columns, "FROM", |binder| binder.factor(factor))?
            }
            (false, _) => self.factor(factor)?,
        };
        let (shared, left_count) =
            (shared_columns(&left.columns, &right.columns, constraint)?, left.columns.len());
        let mut columns = both(left.columns, right.columns).at(factor_start(factor))?;
        let shared: Vec<_> =
            shared.into_iter().map(|(left, right)| (left, left_count + right)).collect();
        let mut conditions = Vec::new();
        for (place, (left, right)) in shared.iter().enumerate() {
            let operator =
                if is_as_of && place + 1 == shared.len() { Operator::GtEq } else { Operator::Eq };
            conditions.push(
                compare(columns[*left].value.clone(), operator, columns[*right].value.clone())
                    .at(factor_start(factor))?,
            );
        }
        let written = [
            if let JoinConstraint::On(on) = constraint { Some(on) } else { None },
            if let AsOf { match_condition, .. } = operator { Some(match_condition) } else { None },
        ];
        for condition in written.into_iter().flatten() {
            conditions.push(
                self.with_columns(&columns, "ON", |binder| binder.condition(condition, "ON"))?,
            );
        }
        let condition = (!conditions.is_empty()).then(|| balanced(conditions, Operator::And));
        let plan = match is_as_of || matches!(operator, AsOf { .. }) {
            true => self.as_of_join(left.plan, right.plan, kind, condition),
            false => self.plain_join(left.plan, right.plan, kind, condition),
        };
        let plan = plan.at(factor_start(factor))?;
        if matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti) {
            columns.truncate(left_count);
            return Ok(Relation::new(plan, columns));
        }
        self.merge_shared(plan, columns, &shared, kind)
    }

    fn plain_join(
        &mut self,
        left: LogicalPlan,
        right: LogicalPlan,
        kind: JoinType,
        condition: Option<Expr>,
    ) -> Result<LogicalPlan> {
        match condition {
            Some(condition) if kind == JoinType::Inner && has_subquery(&condition) => {
                let pairs = self.dependent_join(left, right, kind, None)?;
                self.filter(pairs, condition)
            }
            Some(mut condition) if has_subquery(&condition) => {
                let left = self.compute_on_side(left, &mut condition)?;
                let right = self.compute_on_side(right, &mut condition)?;
                if has_subquery(&condition) {
                    return unsupported(
                        "a subquery that refers to both sides of an outer join, in its ON,",
                    );
                }
                self.dependent_join(left, right, kind, Some(condition))
            }
            condition => self.dependent_join(left, right, kind, condition),
        }
    }

    /// For each left row, the nearest right row for which the one inequality holds.
    fn as_of_join(
        &mut self,
        left: LogicalPlan,
        right: LogicalPlan,
        kind: JoinType,
        condition: Option<Expr>,
    ) -> Result<LogicalPlan> {
        let is_equality =
            |part: &Expr| matches!(part, Expr::BinaryExpr(BinaryExpr { op: Operator::Eq, .. }));
        let (keys, others): (Vec<_>, Vec<_>) =
            condition.into_iter().flat_map(split_conjunction_owned).partition(is_equality);
        let (
            [
                Expr::BinaryExpr(BinaryExpr {
                    left: a,
                    op: op @ (Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq),
                    right: b,
                }),
            ],
            JoinType::Inner | JoinType::Left,
        ) = (&others[..], kind)
        else {
            return plan_err!(
                "an ASOF join is inner or left, and needs equalities and exactly one inequality, such as a.time >= b.time"
            );
        };
        let is_left =
            |side: &Expr| side.column_refs().iter().all(|column| left.schema().has_column(column));
        let (ours, op, theirs) =
            if is_left(a) { (a, *op, b) } else { (b, op.swap().unwrap_or(*op), a) };
        let nearest = binary_expr(*ours.clone(), op, *theirs.clone());
        let joined = LogicalPlanBuilder::from(left)
            .asof_join_on(right, conjunction(keys), nearest)?
            .build()?;
        if kind == JoinType::Inner {
            self.filter(joined, theirs.clone().is_not_null())
        } else {
            Ok(joined)
        }
    }

    /// Each pair of `USING` becomes one column, and these come first.
    fn merge_shared(
        &mut self,
        plan: LogicalPlan,
        mut columns: Vec<Named>,
        shared: &[(usize, usize)],
        kind: JoinType,
    ) -> Result<Relation> {
        let (mut merged, mut computed) = (Vec::new(), Vec::new());
        for &(left, right) in shared {
            let value = match kind {
                JoinType::Full => {
                    let either = calls::coalesce(vec![
                        columns[left].value.clone(),
                        columns[right].value.clone(),
                    ])?;
                    let name = self.fresh(&columns[left].name);
                    computed.push(either.expr.clone().alias(&name));
                    either.named(&name)
                }
                JoinType::Right => columns[right].value.clone(),
                _ => columns[left].value.clone(),
            };
            merged.push(Named::new(&columns[left].name, value));
            (columns[left].reach, columns[right].reach) = (Reach::Qualified, Reach::Qualified);
        }
        merged.extend(columns);
        Ok(Relation::new(self.extend(plan, computed)?, merged))
    }
}

fn is_always(constraint: &JoinConstraint) -> bool {
    match constraint {
        JoinConstraint::On(datafusion::sql::sqlparser::ast::Expr::Value(value)) => {
            value.to_string().eq_ignore_ascii_case("true")
        }
        other => *other == JoinConstraint::None,
    }
}

/// The columns of both sides.
pub fn both(mut left: Vec<Named>, right: Vec<Named>) -> Result<Vec<Named>> {
    let mut tables: Vec<_> = right.iter().filter_map(|column| column.table.as_ref()).collect();
    tables.dedup();
    if let Some(twice) =
        tables.iter().find(|table| left.iter().any(|column| column.table.as_ref() == Some(table)))
    {
        return plan_err!("FROM has two tables named {}; give one an alias", names::quoted(twice));
    }
    left.extend(right);
    Ok(left)
}
