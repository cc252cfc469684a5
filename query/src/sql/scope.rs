//! What the names in a query refer to.

use super::comparisons::balanced;
use super::errors::{Located, span};
use super::expressions::case;
use super::value::{Kind, Value, unify};
use super::{Binder, json, names};
use datafusion::arrow::datatypes::Field;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan, Operator, SortExpr};
use datafusion::sql::sqlparser::ast::{Ident, NamedWindowDefinition};
use std::sync::Arc;

/// A plan, and the columns that a query sees in it. The plan may have more.
#[derive(Clone)]
pub struct Relation {
    pub plan: LogicalPlan,
    pub columns: Vec<Named>,
    /// From its `ORDER BY`.
    pub order: Vec<SortExpr>,
}

impl Relation {
    pub fn new(plan: LogicalPlan, columns: Vec<Named>) -> Self {
        Relation { plan, columns, order: Vec::new() }
    }
}

#[derive(Clone)]
pub struct Named {
    pub table: Option<String>,
    pub name: String,
    pub value: Value,
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Everywhere,
    /// Only with its table's name: a side of `USING`.
    Qualified,
    /// Not by `*`: a second name for a column.
    ByName,
}

impl Named {
    pub fn new(name: impl Into<String>, value: Value) -> Self {
        Named { table: None, name: name.into(), value, reach: Reach::Everywhere }
    }
}

/// A part of a query, and what it may hold.
#[derive(Clone, Copy)]
pub struct Clause {
    pub name: &'static str,
    pub has_aggregates: bool,
    pub has_windows: bool,
    pub has_sets: bool,
}

impl Clause {
    pub const fn plain(name: &'static str) -> Self {
        Clause { name, has_aggregates: false, has_windows: false, has_sets: false }
    }

    pub const fn full(name: &'static str) -> Self {
        Clause { name, has_aggregates: true, has_windows: true, has_sets: true }
    }
}

/// A call that a node of its own computes. An expression refers to the result by its name.
#[derive(Clone)]
pub struct Deferred {
    pub name: String,
    pub expr: Expr,
}

pub struct Scope {
    pub columns: Vec<Named>,
    /// The select items, for the clauses that may name them.
    pub aliases: Vec<Named>,
    pub named_windows: Vec<NamedWindowDefinition>,
    pub clause: Clause,
    /// That of the only table, if it is a sorted subquery. It holds unless the query gives another.
    pub order: Vec<SortExpr>,
    pub has_group_by: bool,
    pub aggregates: Vec<Deferred>,
    pub windows: Vec<Deferred>,
    /// Lists, each of whose elements makes a row.
    pub sets: Vec<Deferred>,
}

impl Scope {
    pub fn new(columns: Vec<Named>, clause: Clause) -> Self {
        let (aliases, named_windows, order, aggregates, windows, sets) = Default::default();
        Scope {
            columns,
            aliases,
            named_windows,
            clause,
            order,
            has_group_by: false,
            aggregates,
            windows,
            sets,
        }
    }

    pub fn of_table(&self, table: &Ident) -> Vec<&Named> {
        let in_tables = self.columns.iter().filter(|column| column.table.is_some());
        names::best(table, in_tables, |column| column.table.as_deref().unwrap_or_default())
    }

    /// The value that the first of `parts` name, and how many of them that took.
    fn find(&self, parts: &[Ident]) -> Result<Option<(Value, usize)>> {
        if let [table, name, ..] = parts
            && let Some(column) = only(name, self.of_table(table))?
        {
            return Ok(Some((column.value.clone(), 2)));
        }
        let column =
            only(&parts[0], self.columns.iter().filter(|column| column.reach != Reach::Qualified))?;
        let has_members = |value: &Value| {
            parts.len() == 1 || value.data_type.is_nested() || value.kind == Kind::Json
        };
        Ok(column
            .filter(|column| has_members(&column.value))
            .map(|column| (column.value.clone(), 1)))
    }
}

/// The column of that name, if there is one. It is an error if there are several.
pub fn only<'a>(
    name: &Ident,
    columns: impl IntoIterator<Item = &'a Named>,
) -> Result<Option<&'a Named>> {
    let found = names::best(name, columns, |column| &column.name);
    let Some(other) = found.iter().find(|other| other.value.expr != found[0].value.expr) else {
        return Ok(found.first().copied());
    };
    let advice = match (&found[0].table, &other.table) {
        (Some(a), Some(b)) if a != b => {
            format!("write {}.{name} or {}.{name}", names::quoted(a), names::quoted(b))
        }
        _ if found[0].name != other.name => {
            format!("write \"{}\" or \"{}\"", found[0].name, other.name)
        }
        _ => "give the columns different names".to_owned(),
    };
    plan_err!("the column {name} is ambiguous; {advice}").at(name.span.start)
}

impl Binder<'_> {
    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("an expression is bound in a scope")
    }

    /// Runs `bind` with these columns in view, and no aggregates or windows.
    pub(super) fn with_columns<T>(
        &mut self,
        columns: &[Named],
        clause: &'static str,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes.push(Scope::new(columns.to_vec(), Clause::plain(clause)));
        let result = bind(self);
        self.scopes.pop();
        result
    }

    pub(super) fn in_clause<T>(
        &mut self,
        clause: Clause,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = std::mem::replace(&mut self.scope().clause, clause);
        let result = bind(self);
        self.scope().clause = outer;
        result
    }

    /// A name for a column of the plan. `hint` is for those who read plans.
    pub(super) fn fresh(&mut self, hint: &str) -> String {
        self.serial += 1;
        let letters =
            hint.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_');
        format!("{}#{}", letters.take(32).collect::<String>().to_ascii_lowercase(), self.serial)
    }

    /// The name of the result of `expr`, which is added to one of the scope's lists if it is new.
    pub(super) fn defer(
        &mut self,
        hint: &str,
        expr: Expr,
        list: fn(&mut Scope) -> &mut Vec<Deferred>,
    ) -> String {
        if let Some(same) =
            list(self.scope()).iter().find(|other| other.expr == expr && !expr.is_volatile())
        {
            return same.name.clone();
        }
        let name = self.fresh(hint);
        list(self.scope()).push(Deferred { name: name.clone(), expr });
        name
    }

    /// `column`, `table.column`, or either with members after it.
    pub(super) fn reference(&mut self, parts: &[Ident]) -> Result<Value> {
        for (level, scope) in self.scopes.iter().rev().enumerate() {
            let found = match (scope.find(parts)?, parts) {
                (None, [name]) if level == 0 => {
                    only(name, &scope.aliases)?.map(|alias| (alias.value.clone(), 1))
                }
                (found, _) => found,
            };
            let Some((mut value, used)) = found else { continue };
            if level > 0 {
                value.expr = outer_reference(&value)?;
            } else if let Expr::Column(column) = &mut value.expr {
                column.spans_mut().add_span(span(parts[0].span.start));
            }
            return parts[used..]
                .iter()
                .try_fold(value, |value, name| json::member(value, name).at(name.span.start));
        }
        match parts {
            [table] if !self.scope().of_table(table).is_empty() => self.whole_row(table),
            [schema, rest @ ..] if rest.len() > 1 && names::matches(schema, "public") => {
                self.reference(rest)
            }
            _ => self.unknown_column(parts),
        }
    }

    /// A table's name as a value, as in `json_agg(t)`. A row of nulls, as an outer join makes, is null.
    pub(super) fn whole_row(&mut self, table: &Ident) -> Result<Value> {
        let mut columns = self.scope().of_table(table);
        columns.retain(|column| column.reach != Reach::ByName);
        if columns.is_empty() {
            return self.unknown_table(table);
        }
        let has_value =
            columns.iter().map(|column| column.value.expr.clone().is_not_null()).collect();
        let members =
            columns.iter().flat_map(|column| [Value::text(&column.name), column.value.clone()]);
        let results = unify(vec![json::build_object(members.collect())?, Value::null()], "a row")?;
        Ok(case(vec![balanced(has_value, Operator::Or)], results))
    }

    pub(super) fn unknown_table<T>(&self, table: &Ident) -> Result<T> {
        let columns = self.scopes.iter().rev().flat_map(|scope| &scope.columns);
        let mut tables: Vec<_> = columns.filter_map(|column| column.table.as_deref()).collect();
        tables.dedup();
        let advice = names::advice(&table.value, "tables there", &tables);
        plan_err!("there is no table {table} in FROM{advice}").at(table.span.start)
    }

    fn unknown_column<T>(&self, parts: &[Ident]) -> Result<T> {
        let scopes = self.scopes.iter().rev();
        let (name, columns, place): (_, Vec<_>, _) = match parts {
            [table, name, ..] => {
                match scopes.map(|scope| scope.of_table(table)).find(|columns| !columns.is_empty())
                {
                    Some(columns) => (name, columns, format!(" in {table}")),
                    None => return self.unknown_table(table),
                }
            }
            _ => (
                &parts[0],
                scopes.flat_map(|scope| scope.columns.iter().chain(&scope.aliases)).collect(),
                String::new(),
            ),
        };
        let all: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        let mut advice = names::advice(&name.value, "columns", &all);
        if name.quote_style.is_some() && !advice.ends_with('?') {
            advice.push_str("; text goes in single quotes");
        }
        plan_err!("there is no column {name}{place}{advice}").at(name.span.start)
    }
}

/// The value of a column, as a subquery sees it.
fn outer_reference(value: &Value) -> Result<Expr> {
    let outer = |expr| match expr {
        Expr::Column(column) => {
            let field = Arc::new(Field::new(column.name.clone(), value.data_type.clone(), true));
            Ok(Transformed::yes(Expr::OuterReferenceColumn(field, column)))
        }
        other => Ok(Transformed::no(other)),
    };
    Ok(value.expr.clone().transform_up(outer)?.data)
}
