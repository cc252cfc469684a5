//! Which tables to join first, and which side of each join to hold in memory: always the left.
//! DataFusion joins tables in the order in which the query names them.

use super::estimate::Estimate;
use super::narrow_groups::narrowed;
use crate::limits::REORDERED_TABLES;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchemaRef, NullEquality, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Join, JoinConstraint, JoinType, LogicalPlan, Projection};
use std::sync::Arc;

/// Leaves columns that nothing needs in the new joins, so projections must be optimised again.
pub fn reorder(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Join(join) = &plan else {
        return plan.map_subqueries(reorder)?.transform_sibling(|plan| plan.map_children(reorder));
    };
    let (schema, mut graph) = (plan.schema().clone(), Graph::default());
    graph.add(&plan)?;
    if graph.tables.len() > 1
        && graph.tables.len() <= REORDERED_TABLES
        && graph.has_distinct_names()
    {
        return with_columns(graph.join_all()?, schema).map(Transformed::yes);
    }
    let (left, right) = (Relation::reordered(&join.left)?, Relation::reordered(&join.right)?);
    with_columns(left.join(right, join.clone())?.plan, schema).map(Transformed::yes)
}

fn with_columns(plan: LogicalPlan, schema: DFSchemaRef) -> Result<LogicalPlan> {
    let columns = schema.columns().into_iter().map(Expr::Column).collect();
    Ok(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(plan))?))
}

struct Relation {
    plan: LogicalPlan,
    estimate: Estimate,
}

impl Relation {
    fn reordered(plan: &LogicalPlan) -> Result<Relation> {
        let plan = reorder(plan.clone())?.data;
        Ok(Relation { estimate: Estimate::of(&plan), plan })
    }

    fn bytes(&self) -> f64 {
        self.estimate.bytes(self.plan.schema())
    }

    fn has(&self, expr: &Expr) -> bool {
        expr.column_refs().iter().all(|column| self.plan.schema().has_column(column))
    }

    fn narrow_groups(&mut self, key: &Column, other: &Relation, other_key: &Column) -> Result<()> {
        if let Some(plan) = narrowed(&self.plan, key, &other.plan, other_key)? {
            *self = Relation { estimate: Estimate::of(&plan), plan };
        }
        Ok(())
    }

    /// Joins the two as `like` joins its own inputs, with the smaller on the left.
    fn join(mut self, mut right: Relation, mut like: Join) -> Result<Relation> {
        if let Some((Expr::Column(a), Expr::Column(b))) = like.on.first()
            && like.null_equality == NullEquality::NullEqualsNothing
            && !like.null_aware
        {
            use JoinType::*;
            if matches!(like.join_type, Inner | Left | LeftSemi | LeftAnti | LeftMark) {
                right.narrow_groups(b, &self, a)?;
            }
            if matches!(like.join_type, Inner | Right | RightSemi | RightAnti) {
                self.narrow_groups(a, &right, b)?;
            }
        }
        let can_swap = !like.null_aware && like.join_type != JoinType::LeftMark;
        let (left, right) = if can_swap && right.bytes() < self.bytes() {
            like.on.iter_mut().for_each(|pair| std::mem::swap(&mut pair.0, &mut pair.1));
            like.join_type = like.join_type.swap();
            (right, self)
        } else {
            (self, right)
        };
        let join = Join::try_new(
            Arc::new(left.plan),
            Arc::new(right.plan),
            like.on,
            like.filter,
            like.join_type,
            JoinConstraint::On,
            like.null_equality,
            like.null_aware,
        )?;
        let plan = LogicalPlan::Join(join.with_null_aware_value_keys(like.null_aware_value_keys));
        Ok(Relation {
            estimate: Estimate::from_inputs(&plan, vec![left.estimate, right.estimate]),
            plan,
        })
    }
}

/// Tables that inner joins connect, and that may so be joined in any order.
#[derive(Default)]
struct Graph<'a> {
    tables: Vec<&'a LogicalPlan>,
    /// One of the inner joins, to make the others like.
    inner: Option<&'a Join>,
    keys: Vec<(Expr, Expr)>,
    /// Columns that are all equal, each of another table. Any two connect their tables.
    classes: Vec<Vec<Expr>>,
    filters: Vec<Expr>,
    /// `in` and `exists` with a plain key, which may narrow a single table before it is joined.
    semi_joins: Vec<&'a Join>,
}

impl<'a> Graph<'a> {
    fn add(&mut self, plan: &'a LogicalPlan) -> Result<()> {
        let only_picks =
            |it: &Projection| it.expr.iter().all(|expr| matches!(expr, Expr::Column(_)));
        match plan {
            LogicalPlan::Projection(projection)
                if only_picks(projection) && matches!(*projection.input, LogicalPlan::Join(_)) =>
            {
                self.add(&projection.input)?
            }
            LogicalPlan::Join(join) if is_plain(join, JoinType::Inner) => {
                self.inner = Some(join);
                self.keys.extend(join.on.iter().cloned());
                self.filters.extend(join.filter.iter().flat_map(split_conjunction).cloned());
                self.add(&join.left)?;
                self.add(&join.right)?;
            }
            LogicalPlan::Join(join)
                if is_plain(join, JoinType::LeftSemi) && join.filter.is_none() =>
            {
                self.semi_joins.push(join);
                self.add(&join.left)?;
            }
            _ => self.tables.push(plan),
        }
        Ok(())
    }

    /// A projection may have dropped a column whose name another table has too.
    fn has_distinct_names(&self) -> bool {
        let mut schemas = self.tables.iter().map(|table| table.schema().as_ref().clone());
        let first = schemas.next().expect("there are several");
        schemas.try_fold(first, |all, next| all.join(&next)).is_ok()
    }

    /// Again and again joins the two relations that give the fewest rows.
    fn join_all(mut self) -> Result<LogicalPlan> {
        let tables = self.tables.iter().map(|table| Relation::reordered(table));
        let mut relations = tables.collect::<Result<Vec<_>>>()?;
        self.find_classes(&relations);
        let mut last = Vec::new();
        for join in std::mem::take(&mut self.semi_joins) {
            let wanted = Relation::reordered(&join.right)?;
            let narrows = |it: &Relation| {
                join.on.iter().all(|key| it.has(&key.0)) && wanted.estimate.rows <= it.estimate.rows
            };
            match relations.iter().position(narrows) {
                Some(at) => {
                    let narrowed = relations.remove(at).join(wanted, join.clone())?;
                    relations.insert(at, narrowed);
                }
                None => last.push((wanted, join)),
            }
        }
        while let Some((first, second)) = self.cheapest(&relations) {
            let (right, left) = (relations.remove(second), relations.remove(first));
            relations.insert(first, self.join(left, right)?);
        }
        let all = relations.pop().expect("one is left");
        Ok(last
            .into_iter()
            .try_fold(all, |all, (wanted, join)| all.join(wanted, join.clone()))?
            .plan)
    }

    /// From `a = b` and `b = c` follows `a = c`, which may be the better join to begin with.
    fn find_classes(&mut self, tables: &[Relation]) {
        let is_plain = |key: &&(Expr, Expr)| matches!(key, (Expr::Column(_), Expr::Column(_)));
        for (a, b) in self.keys.iter().filter(is_plain) {
            let touched = self.classes.extract_if(.., |it| it.contains(a) || it.contains(b));
            let mut class: Vec<_> = touched.flatten().filter(|it| it != a && it != b).collect();
            class.extend([a.clone(), b.clone()]);
            self.classes.push(class);
        }
        // Two columns of one table would have to be compared with each other too.
        self.classes.retain(|class| {
            tables.iter().all(|table| class.iter().filter(|column| table.has(column)).count() < 2)
        });
        let in_class =
            |(a, b): &(Expr, Expr)| self.classes.iter().any(|it| it.contains(a) && it.contains(b));
        self.keys.retain(|key| !in_class(key));
    }

    /// Within each relation, the columns of a class have been compared already.
    fn keys_between(&self, left: &Relation, right: &Relation) -> Vec<(Expr, Expr)> {
        let member = |class: &[Expr], of: &Relation| class.iter().find(|it| of.has(it)).cloned();
        let of_classes =
            self.classes.iter().filter_map(|it| member(it, left).zip(member(it, right)));
        of_classes.chain(self.keys.iter().filter_map(|key| facing(key, left, right))).collect()
    }

    /// Two that no key connects come last.
    fn cheapest(&self, relations: &[Relation]) -> Option<(usize, usize)> {
        let pairs = (0..relations.len()).flat_map(|second| (0..second).map(move |it| (it, second)));
        let cost = |(first, second): (usize, usize)| {
            let (left, right) = (&relations[first], &relations[second]);
            let on = self.keys_between(left, right);
            let rows = left.estimate.joined_rows(&right.estimate, &on, false);
            ((on.is_empty(), rows as u64), (first, second))
        };
        pairs.map(cost).min().map(|cheapest| cheapest.1)
    }

    /// Uses up the keys and filters that need no other table.
    fn join(&mut self, left: Relation, right: Relation) -> Result<Relation> {
        let schemas = [left.plan.schema(), right.plan.schema()];
        let is_ready = |expr: &Expr| {
            expr.column_refs().iter().all(|column| schemas.iter().any(|it| it.has_column(column)))
        };
        let mut filters: Vec<_> = self.filters.extract_if(.., |filter| is_ready(filter)).collect();
        let on = self.keys_between(&left, &right);
        let used = self.keys.extract_if(.., |key| is_ready(&key.0) && is_ready(&key.1));
        filters.extend(
            used.filter(|key| facing(key, &left, &right).is_none()).map(|it| it.0.eq(it.1)),
        );
        let like = self.inner.expect("an inner join has connected the tables").clone();
        left.join(right, Join { on, filter: conjunction(filters), ..like })
    }
}

fn is_plain(join: &Join, of_type: JoinType) -> bool {
    join.join_type == of_type && join.null_equality == NullEquality::NullEqualsNothing
}

/// The key with its first half from `left` and its second from `right`, if it connects the two.
fn facing((a, b): &(Expr, Expr), left: &Relation, right: &Relation) -> Option<(Expr, Expr)> {
    let fitting = [(a, b), (b, a)].into_iter().find(|(a, b)| left.has(a) && right.has(b));
    fitting.map(|(a, b)| (a.clone(), b.clone()))
}
