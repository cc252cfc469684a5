//! One `SELECT`: its clauses are bound first, and then made into nodes in the order that they run.

use super::errors::{Located, start, unsupported};
use super::grouping::{Grouping, refers_to};
use super::scope::{Clause, Named, Reach, Relation, Scope, only};
use super::value::Value;
use super::{Binder, names, query};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast::{
    self, Distinct, Expr as Syntax, Ident, OrderByExpr, Select, SelectItem,
    SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

/// The clauses after `WHERE`.
struct Clauses {
    /// The select items, and then what only `ORDER BY` and `DISTINCT ON` need.
    outputs: Vec<Named>,
    items: usize,
    grouping: Grouping,
    having: Option<Expr>,
    qualify: Option<Expr>,
    /// These two hold places in `outputs`.
    order: Vec<usize>,
    distinct_on: Vec<usize>,
}

impl Clauses {
    fn is_grouped(&self, scope: &Scope) -> bool {
        !self.grouping.sets.is_empty() || !scope.aggregates.is_empty() || self.having.is_some()
    }
}

/// The place of the item that a number, as in `ORDER BY 2`, stands for.
pub fn position(term: &Syntax, items: &[Named]) -> Result<Option<usize>> {
    let Syntax::Value(ast::ValueWithSpan { value: ast::Value::Number(number, _), span }) = term
    else {
        return Ok(None);
    };
    match number.parse::<usize>() {
        Ok(number) if (1..=items.len()).contains(&number) => Ok(Some(number - 1)),
        _ => {
            plan_err!("there is no select item {number}; there are {}", items.len()).at(span.start)
        }
    }
}

/// The place of the item that a term of `ORDER BY` names, by its number or its name.
pub fn item(term: &Syntax, items: &[Named]) -> Result<Option<usize>> {
    let Syntax::Identifier(name) = term else { return position(term, items) };
    Ok(only(name, items)?.and_then(|found| items.iter().position(|item| std::ptr::eq(item, found))))
}

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &Select, order_by: &[OrderByExpr]) -> Result<Relation> {
        check_supported(select)?;
        let Relation { mut plan, columns, order } = self.from(&select.from)?;
        self.scopes.push(Scope { order, ..Scope::new(columns, Clause::plain("WHERE")) });
        if let Some(written) = &select.selection {
            let condition = self.condition(written, "WHERE")?;
            plan = self.filter(plan, condition)?;
            match written {
                Syntax::BinaryOp { op: ast::BinaryOperator::And, .. } => {
                    self.sources.pass_over(&plan)
                }
                _ => self.note(&plan, start(written))?,
            }
        }
        let mut clauses = self.clauses(select, order_by)?;
        let scope = self.scopes.pop().expect("pushed above");
        let keeps_rows =
            !clauses.is_grouped(&scope) && scope.sets.is_empty() && select.distinct.is_none();
        let inherited =
            if keeps_rows && order_by.is_empty() { scope.order.clone() } else { Vec::new() };
        let plan = self.compute(plan, select, &mut clauses, scope)?;
        for sort in &inherited {
            clauses.outputs.push(Named::new(
                "order",
                Value::new(sort.expr.clone(), sort.expr.get_type(plan.schema())?),
            ));
        }

        let is_distinct = select.distinct == Some(Distinct::Distinct);
        if is_distinct && clauses.outputs.len() > clauses.items {
            return plan_err!("with SELECT DISTINCT, ORDER BY can use only the select items");
        }
        let mut relation = self.projected(plan, clauses.outputs)?;
        if is_distinct {
            relation = self.distinct(relation)?;
        }
        let output = |place: &usize| relation.columns[*place].value.clone();
        let order = clauses
            .order
            .iter()
            .zip(order_by)
            .map(|(place, term)| query::sort(output(place), term));
        relation.order = order.collect::<Result<_>>()?;
        for (sort, column) in inherited.iter().zip(&relation.columns[clauses.items..]) {
            relation.order.push(sort.with_expr(column.value.expr.clone()));
        }
        if !clauses.distinct_on.is_empty() {
            let keys = clauses
                .distinct_on
                .iter()
                .map(|place| Ok(relation.columns[*place].value.clone().group_key()?.expr));
            let keys = keys.collect::<Result<Vec<_>>>()?;
            let within =
                relation.order.iter().filter(|sort| !keys.contains(&sort.expr)).cloned().collect();
            let (plan, number) = self.number_rows(relation.plan, keys, within)?;
            relation.plan = self.filter(plan, number.expr.eq(lit(1_u64)))?;
        }
        relation.columns.truncate(clauses.items);
        self.note(&relation.plan, select.select_token.0.span.start)?;
        Ok(relation)
    }

    fn clauses(&mut self, select: &Select, order_by: &[OrderByExpr]) -> Result<Clauses> {
        self.scope().named_windows = select.named_window.clone();
        self.scope().clause = Clause::full("SELECT");
        self.scope().has_group_by =
            !matches!(&select.group_by, ast::GroupByExpr::Expressions(keys, _) if keys.is_empty());
        let mut outputs = Vec::new();
        for item in &select.projection {
            self.select_item(item, &mut outputs)?;
        }
        if outputs.is_empty() {
            return plan_err!("SELECT needs at least one column");
        }
        self.scope().aliases = outputs.clone();
        let (items, grouping) = (outputs.len(), self.grouping(&select.group_by, &outputs)?);
        let mut condition = |syntax: &Option<Syntax>, clause: Clause| {
            syntax
                .as_ref()
                .map(|syntax| {
                    self.in_clause(clause, |binder| binder.condition(syntax, clause.name))
                })
                .transpose()
        };
        let having =
            condition(&select.having, Clause { has_aggregates: true, ..Clause::plain("HAVING") })?;
        let qualify =
            condition(&select.qualify, Clause { has_sets: false, ..Clause::full("QUALIFY") })?;
        let mut output = |term: &Syntax| {
            if let Some(place) = item(term, &outputs[..items])? {
                return Ok(place);
            }
            let value = self.expr(term)?;
            Ok(outputs.iter().position(|output| output.value.expr == value.expr).unwrap_or_else(
                || {
                    outputs.push(Named::new("order", value));
                    outputs.len() - 1
                },
            ))
        };
        let order = order_by.iter().map(|term| output(&term.expr)).collect::<Result<_>>()?;
        let distinct_on = match &select.distinct {
            Some(Distinct::On(terms)) => terms.iter().map(output).collect::<Result<_>>()?,
            _ => Vec::new(),
        };
        Ok(Clauses { outputs, items, grouping, having, qualify, order, distinct_on })
    }

    /// Everything between `WHERE` and the select items.
    fn compute(
        &mut self,
        mut plan: LogicalPlan,
        select: &Select,
        clauses: &mut Clauses,
        mut scope: Scope,
    ) -> Result<LogicalPlan> {
        let items = select.select_token.0.span.start;
        let (mut sets, mut windows) =
            (std::mem::take(&mut scope.sets), std::mem::take(&mut scope.windows));
        if clauses.is_grouped(&scope) {
            let grouping = std::mem::take(&mut clauses.grouping);
            let is_key = |set: &mut _| {
                grouping.keys.iter().any(|key| refers_to(&key.expr, std::slice::from_ref(set)))
            };
            plan = self.expand(plan, sets.extract_if(.., is_key).collect(), false)?;
            let grouped;
            (plan, grouped) = self.group(plan, grouping, std::mem::take(&mut scope.aggregates))?;
            let first_key = match &select.group_by {
                ast::GroupByExpr::Expressions(keys, _) => keys.first().map(start),
                ast::GroupByExpr::All(_) => None,
            };
            self.note(&plan, first_key.filter(|key| key.line > 0).unwrap_or(items))?;
            let outputs = clauses.outputs.iter_mut().map(|output| &mut output.value.expr);
            let calls = windows.iter_mut().chain(&mut sets).map(|call| &mut call.expr);
            for expr in outputs.chain(calls).chain(&mut clauses.having).chain(&mut clauses.qualify)
            {
                grouped.rewrite(expr, &scope)?;
            }
        }
        if let Some(having) = clauses.having.take() {
            if refers_to(&having, &windows) {
                return plan_err!("a window function cannot be in HAVING; use QUALIFY");
            }
            plan = self.filter(plan, having)?;
            self.note(&plan, select.having.as_ref().map_or(items, start))?;
        }
        plan = self.compute_windows(plan, windows)?;
        self.note(&plan, items)?;
        if let Some(qualify) = clauses.qualify.take() {
            plan = self.filter(plan, qualify)?;
            self.note(&plan, select.qualify.as_ref().map_or(items, start))?;
        }
        self.expand(plan, sets, false)
    }

    fn select_item(&mut self, item: &SelectItem, outputs: &mut Vec<Named>) -> Result<()> {
        match item {
            SelectItem::ExprWithAlias { expr, alias } => {
                outputs.push(Named::new(names::declared(alias), self.expr(expr)?))
            }
            SelectItem::UnnamedExpr(expr) => {
                let (value, columns) = (self.expr(expr)?, &self.scope().columns);
                let spelled = |name: &Ident| {
                    let found = names::best(name, columns, |column| &column.name);
                    let own = found
                        .iter()
                        .find(|column| column.value.expr == value.expr)
                        .or(found.first());
                    own.map_or_else(|| names::declared(name), |column| column.name.clone())
                };
                let name =
                    names::of_expression(expr, &spelled).unwrap_or_else(|| "?column?".to_owned());
                outputs.push(Named::new(name, value));
            }
            SelectItem::Wildcard(options) => {
                let all =
                    self.scope().columns.iter().filter(|column| column.reach == Reach::Everywhere);
                outputs.extend(wildcard(all, options)?);
            }
            SelectItem::QualifiedWildcard(
                SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) => {
                let Some(table) = name.0.last().and_then(|part| part.as_ident()) else {
                    return unsupported(name);
                };
                if self.scope().of_table(table).is_empty() {
                    return self.unknown_table(table);
                }
                let all = self
                    .scope()
                    .of_table(table)
                    .into_iter()
                    .filter(|column| column.reach != Reach::ByName);
                outputs.extend(wildcard(all, options)?);
            }
            SelectItem::ExprWithAliases { expr, .. }
            | SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::Expr(expr), _) => {
                return unsupported("this kind of select item").at(start(expr));
            }
        }
        Ok(())
    }

    /// A relation whose plan has exactly these columns, under new names.
    pub(super) fn projected(
        &mut self,
        plan: LogicalPlan,
        mut columns: Vec<Named>,
    ) -> Result<Relation> {
        let mut exprs = Vec::new();
        for column in &mut columns {
            let name = self.fresh(&column.name);
            let renamed = column.value.named(&name);
            exprs.push(std::mem::replace(&mut column.value, renamed).expr.alias(name));
        }
        Ok(Relation::new(self.project(plan, exprs)?, columns))
    }

    /// The relation's plan has no other columns.
    pub(super) fn distinct(&mut self, mut relation: Relation) -> Result<Relation> {
        if relation
            .columns
            .iter()
            .any(|column| column.value.is_float() || column.value.data_type.is_null())
        {
            let uniform =
                |column: Named| Ok(Named { value: Value::group_key(column.value)?, ..column });
            relation = self.projected(
                relation.plan,
                relation.columns.into_iter().map(uniform).collect::<Result<_>>()?,
            )?;
        }
        Ok(Relation::new(
            LogicalPlanBuilder::from(relation.plan).distinct()?.build()?,
            relation.columns,
        ))
    }
}

fn wildcard<'a>(
    columns: impl Iterator<Item = &'a Named>,
    options: &WildcardAdditionalOptions,
) -> Result<Vec<Named>> {
    let columns: Vec<_> =
        columns.map(|column| Named::new(&column.name, column.value.clone())).collect();
    match columns.is_empty() {
        true => plan_err!("SELECT * needs a table in FROM").at(options.wildcard_token.0.span.start),
        false => Ok(columns),
    }
}

fn check_supported(select: &Select) -> Result<()> {
    if select.into.is_some() {
        return plan_err!("a query only reads, so it cannot have INTO");
    }
    if select.top.is_some() {
        return plan_err!("TOP is not supported; use LIMIT");
    }
    let is_plain = select.lateral_views.is_empty()
        && select.connect_by.is_empty()
        && select.cluster_by.is_empty()
        && select.distribute_by.is_empty()
        && select.sort_by.is_empty()
        && select.prewhere.is_none()
        && select.exclude.is_none();
    if is_plain { Ok(()) } else { unsupported("a clause of this SELECT") }
}
