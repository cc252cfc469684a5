//! `GROUP BY`.

use super::errors::{Located, start, unsupported};
use super::limits::MAX_GROUPING_SETS;
use super::scope::{Clause, Deferred, Named, Scope};
use super::select::position;
use super::subqueries::subquery_of;
use super::value::Value;
use super::{Binder, names};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result, plan_err};
use datafusion::functions_aggregate::count::count_all;
use datafusion::logical_expr::{Expr, GroupingSet, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{Expr as Syntax, GroupByExpr};
use datafusion::sql::sqlparser::tokenizer::Location;
use std::collections::HashSet;

/// Each set holds the places of its keys.
type Sets = Vec<Vec<usize>>;

#[derive(Default)]
pub struct Grouping {
    pub keys: Vec<Value>,
    /// None without `GROUP BY`.
    pub sets: Sets,
}

/// What the expressions above an aggregation can refer to.
pub struct Grouped {
    /// Each spelling of a key, and the column that holds it.
    keys: Vec<(Expr, Expr)>,
    /// The columns below the aggregation that are not keys.
    lost: HashSet<Column>,
}

pub fn refers_to(expr: &Expr, calls: &[Deferred]) -> bool {
    expr.column_refs().iter().any(|column| calls.iter().any(|call| call.name == column.name))
}

impl Binder<'_> {
    pub(super) fn grouping(&mut self, group_by: &GroupByExpr, items: &[Named]) -> Result<Grouping> {
        let mut grouping = Grouping::default();
        match group_by {
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let scope = self.scope();
                let is_key = |value: &&Value| {
                    !refers_to(&value.expr, &scope.aggregates)
                        && !refers_to(&value.expr, &scope.windows)
                };
                let keys = items
                    .iter()
                    .map(|item| &item.value)
                    .filter(is_key)
                    .filter(|key| key.literal().is_none());
                grouping.sets = vec![keys.map(|key| grouping.place(key.clone())).collect()];
            }
            GroupByExpr::Expressions(terms, modifiers) if modifiers.is_empty() => {
                for term in terms {
                    let clause = Clause { has_sets: true, ..Clause::plain("GROUP BY") };
                    let sets =
                        self.in_clause(clause, |binder| binder.sets(term, items, &mut grouping))?;
                    grouping.sets = if grouping.sets.is_empty() {
                        sets
                    } else {
                        product(&grouping.sets, &sets)?
                    };
                }
            }
            _ => return unsupported("GROUP BY ... WITH"),
        }
        Ok(grouping)
    }

    fn sets(&mut self, term: &Syntax, items: &[Named], grouping: &mut Grouping) -> Result<Sets> {
        let mut places = |keys: &[Syntax]| {
            keys.iter()
                .map(|key| Ok(grouping.place(self.key(key, items)?)))
                .collect::<Result<Vec<_>>>()
        };
        match term {
            Syntax::GroupingSets(sets) => sets.iter().map(|set| places(set)).collect(),
            Syntax::Rollup(levels) => {
                let levels = levels.iter().map(|level| places(level)).collect::<Result<Sets>>()?;
                product(
                    &[Vec::new()],
                    &(0..=levels.len())
                        .rev()
                        .map(|depth| levels[..depth].concat())
                        .collect::<Sets>(),
                )
            }
            Syntax::Cube(sides) => sides.iter().try_fold(vec![Vec::new()], |sets, side| {
                product(&sets, &[places(side)?, Vec::new()])
            }),
            Syntax::Tuple(keys) => Ok(vec![places(keys)?]),
            key => Ok(vec![places(std::slice::from_ref(key))?]),
        }
    }

    fn key(&mut self, key: &Syntax, items: &[Named]) -> Result<Value> {
        let value = match position(key, items)? {
            Some(place) => items[place].value.clone(),
            None => self.expr(key)?,
        };
        let scope = self.scope();
        match refers_to(&value.expr, &scope.aggregates) || refers_to(&value.expr, &scope.windows) {
            true => {
                plan_err!("an aggregate or a window function cannot be in GROUP BY").at(start(key))
            }
            false => Ok(value),
        }
    }

    pub(super) fn group(
        &mut self,
        plan: LogicalPlan,
        grouping: Grouping,
        mut aggregates: Vec<Deferred>,
    ) -> Result<(LogicalPlan, Grouped)> {
        let mut lost: HashSet<_> = plan.schema().columns().into_iter().collect();
        let (mut keys, mut columns, mut computed) = (Vec::new(), Vec::new(), Vec::new());
        for key in grouping.keys {
            let uniform = key.clone().group_key()?.expr;
            let column = match (&uniform, &key.expr) {
                (Expr::Column(column), _) => {
                    lost.remove(column);
                    uniform.clone()
                }
                _ => {
                    let name = self.fresh("key");
                    computed.push(uniform.clone().alias(&name));
                    key.named(&name).expr
                }
            };
            if key.data_type.is_null() {
                columns.push(column);
                continue;
            }
            keys.extend([(uniform, column.clone()), (key.expr, column.clone())]);
            columns.push(column);
        }
        let grouped = Grouped { keys, lost };
        for call in aggregates.iter_mut().filter(|call| matches!(&call.expr, Expr::AggregateFunction(call) if call.func.name() == "grouping")) {
            call.expr = grouped.with_keys(std::mem::take(&mut call.expr), true)?;
        }
        let plan = self.extend(plan, computed)?;
        let plan =
            self.compute_subqueries(plan, aggregates.iter_mut().map(|call| &mut call.expr))?;
        let set = |places: &Vec<usize>| {
            (0..columns.len())
                .filter(|place| places.contains(place))
                .map(|place| columns[place].clone())
                .collect()
        };
        let group = match &grouping.sets[..] {
            [_, _, ..] if !columns.is_empty() => vec![Expr::GroupingSet(
                GroupingSet::GroupingSets(grouping.sets.iter().map(set).collect()),
            )],
            _ => columns.clone(),
        };
        if group.is_empty() && aggregates.is_empty() {
            aggregates.push(Deferred { name: self.fresh("count"), expr: count_all().unalias() });
        }
        Ok((self.aggregation(plan, group, aggregates)?, grouped))
    }

    fn aggregation(
        &mut self,
        plan: LogicalPlan,
        group: Vec<Expr>,
        calls: Vec<Deferred>,
    ) -> Result<LogicalPlan> {
        let plan = LogicalPlanBuilder::from(plan);
        // The optimiser makes `count(distinct x)` into two groupings, but only if it has no alias.
        let is_distinct = |call: &Deferred| matches!(&call.expr, Expr::AggregateFunction(call) if call.params.distinct && call.func.name() == "count");
        if let [call] = &calls[..]
            && is_distinct(call)
            && !matches!(group[..], [Expr::GroupingSet(_)])
        {
            let result = Expr::Column(Column::new_unqualified(call.expr.schema_name().to_string()))
                .alias(&call.name);
            return plan
                .aggregate(group.clone(), [call.expr.clone()])?
                .project(group.into_iter().chain([result]))?
                .build();
        }
        plan.aggregate(group, calls.into_iter().map(|call| call.expr.alias(call.name)))?.build()
    }
}

impl Grouping {
    fn place(&mut self, key: Value) -> usize {
        self.keys.iter().position(|other| other.expr == key.expr).unwrap_or_else(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }
}

fn product(left: &[Vec<usize>], right: &[Vec<usize>]) -> Result<Sets> {
    if left.len() * right.len() > MAX_GROUPING_SETS {
        return plan_err!("there are too many grouping sets: the limit is {MAX_GROUPING_SETS}");
    }
    Ok(left
        .iter()
        .flat_map(|left| right.iter().map(move |right| [&left[..], right].concat()))
        .collect())
}

impl Grouped {
    /// A constant is the same in every group, and some functions need to see it.
    fn with_keys(&self, expr: Expr, constants_too: bool) -> Result<Expr> {
        let replaced =
            expr.transform_down(|expr| match self.keys.iter().find(|(key, _)| *key == expr) {
                Some((key, column)) if constants_too || key.as_literal().is_none() => {
                    Ok(Transformed::new(column.clone(), true, TreeNodeRecursion::Jump))
                }
                _ => Ok(Transformed::no(expr)),
            });
        Ok(replaced?.data)
    }

    /// Makes an expression refer to the keys, and checks that it needs no other column.
    pub fn rewrite(&self, expr: &mut Expr, scope: &Scope) -> Result<()> {
        *expr = self.with_keys(std::mem::take(expr), false)?;
        expr.apply(|part| {
            let outer =
                subquery_of(part).into_iter().flat_map(|subquery| &subquery.outer_ref_columns);
            for reference in outer.chain([part]) {
                if let Expr::Column(column) | Expr::OuterReferenceColumn(_, column) = reference
                    && self.lost.contains(column)
                {
                    return ungrouped(column, scope);
                }
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(())
    }
}

fn ungrouped<T>(column: &Column, scope: &Scope) -> Result<T> {
    let named = scope.columns.iter().find(|named| named.value.expr.try_as_col() == Some(column));
    let name = named.map_or("a column".to_owned(), |named| {
        format!("the column {}", names::quoted(&named.name))
    });
    let start =
        column.spans().first().map(|span| Location::new(span.start.line, span.start.column));
    plan_err!("{name} must be in GROUP BY, or inside an aggregate such as min or any_value")
        .at(start.unwrap_or(Location::empty()))
}
