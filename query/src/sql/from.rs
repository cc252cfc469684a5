//! The tables in `FROM`.

use super::errors::{Located, name_start, query_start, unsupported};
use super::scope::{Named, Reach, Relation};
use super::value::Value;
use super::{Binder, calls, names};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result, TableReference, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName, TableAlias, TableFactor};
use datafusion::sql::sqlparser::tokenizer::Location;

/// A function in `FROM`, as it is written.
pub struct TableCall<'s> {
    pub name: String,
    pub arguments: Vec<calls::Written<'s>>,
    pub with_ordinality: bool,
    pub alias: Option<&'s TableAlias>,
}

pub fn table_call(factor: &TableFactor) -> Result<Option<TableCall<'_>>> {
    let (name, arguments, with_ordinality, alias) = match factor {
        TableFactor::Table {
            name,
            args: Some(ast::TableFunctionArgs { args, .. }),
            with_ordinality,
            alias,
            ..
        }
        | TableFactor::Function { name, args, with_ordinality, alias, .. } => {
            (calls::function_name(name), calls::written_list(args)?, with_ordinality, alias)
        }
        TableFactor::UNNEST { array_exprs, with_ordinality, alias, with_offset: false, .. } => {
            let arguments = array_exprs.iter().map(|list| calls::Written {
                name: None,
                value: Some(list),
                table: None,
            });
            ("unnest".to_owned(), arguments.collect(), with_ordinality, alias)
        }
        _ => return Ok(None),
    };
    Ok(Some(TableCall {
        name,
        arguments,
        with_ordinality: *with_ordinality,
        alias: alias.as_ref(),
    }))
}

pub fn factor_start(factor: &TableFactor) -> Location {
    match factor {
        TableFactor::Table { name, .. } | TableFactor::Function { name, .. } => name_start(name),
        TableFactor::Derived { subquery, .. } => query_start(subquery),
        TableFactor::UNNEST { array_exprs, .. } => {
            array_exprs.first().map_or(Location::empty(), super::errors::start)
        }
        _ => Location::empty(),
    }
}

/// Applies the `(a, b)` of `name (a, b)`.
pub fn with_column_names(mut relation: Relation, alias: &TableAlias) -> Result<Relation> {
    if alias.columns.len() > relation.columns.len() {
        let (has, named) = (relation.columns.len(), alias.columns.len());
        return plan_err!("{} has {has} columns, but {named} names for them", alias.name)
            .at(alias.name.span.start);
    }
    for (column, given) in relation.columns.iter_mut().zip(&alias.columns) {
        column.name = names::declared(&given.name);
    }
    Ok(relation)
}

/// The relation as the rest of the query sees it: under its alias, or else under `name`.
pub fn aliased(
    mut relation: Relation,
    name: Option<&str>,
    alias: Option<&TableAlias>,
) -> Result<Relation> {
    relation.columns.retain(|column| column.reach == Reach::Everywhere);
    if let Some(alias) = alias {
        relation = with_column_names(relation, alias)?;
    }
    let table = alias.map(|alias| names::declared(&alias.name)).or(name.map(str::to_owned));
    let column =
        |column: Named| Named { table: table.clone(), value: column.value.settled(), ..column };
    Ok(Relation { columns: relation.columns.into_iter().map(column).collect(), ..relation })
}

impl Binder<'_> {
    /// A factor that does not see the tables to its left.
    pub(super) fn factor(&mut self, factor: &TableFactor) -> Result<Relation> {
        let relation = match (factor, table_call(factor)?) {
            (_, Some(call)) => self.table_function(None, &call, false),
            (TableFactor::Table { name, alias, sample: None, version: None, .. }, _) => self
                .table(name)
                .and_then(|(name, relation)| aliased(relation, Some(&name), alias.as_ref())),
            (TableFactor::Table { .. }, _) => unsupported("TABLESAMPLE, or a version of a table,"),
            (TableFactor::Derived { subquery, alias, sample: None, .. }, _) => {
                aliased(self.query(subquery)?, None, alias.as_ref())
            }
            (TableFactor::NestedJoin { table_with_joins, alias }, _) => {
                let joined = self.from(std::slice::from_ref(table_with_joins))?;
                if alias.is_some() { aliased(joined, None, alias.as_ref()) } else { Ok(joined) }
            }
            (TableFactor::Pivot { .. } | TableFactor::Unpivot { .. }, _) => {
                plan_err!(
                    "PIVOT and UNPIVOT are not supported; use aggregates with FILTER, or a lateral VALUES"
                )
            }
            _ => unsupported("this kind of table"),
        };
        let relation = relation.at(factor_start(factor))?;
        self.note_table(&relation.plan, factor_start(factor)).map(|()| relation)
    }

    /// A `with` query or a table of the catalog, and its own spelling of its name.
    fn table(&mut self, written: &ObjectName) -> Result<(String, Relation)> {
        let parts: Vec<&Ident> = written.0.iter().filter_map(|part| part.as_ident()).collect();
        let name = match parts[..] {
            [name] => name.clone(),
            [schema, name] if names::matches(schema, "public") => name.clone(),
            _ => Ident::new(
                parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join("."),
            ),
        };
        if let Some(with) =
            self.with.iter_mut().rfind(|with| parts.len() == 1 && names::matches(&name, &with.name))
        {
            with.is_used = true;
            let (name, relation) = (with.name.clone(), with.relation.clone());
            return Ok((name.clone(), self.use_of(&name, relation)?));
        }
        let tables = self.catalog.table_names();
        match names::best(&name, &tables, |table| table)[..] {
            [table] => Ok((table.clone(), self.scan(table)?)),
            [a, b, ..] => plan_err!("the table {name} is ambiguous; write \"{a}\" or \"{b}\""),
            [] if name.quote_style == Some('\'') || name.value.contains('/') => {
                plan_err!(
                    "a query cannot name a file or a URL{}",
                    names::advice("", "tables", &as_strs(&tables))
                )
            }
            [] => {
                let all =
                    [as_strs(&tables), self.with.iter().map(|with| with.name.as_str()).collect()]
                        .concat();
                plan_err!(
                    "there is no table {written}{}",
                    names::advice(&name.value, "tables", &all)
                )
            }
        }
    }

    /// The name that one use of a table has in the plan.
    fn qualifier(&mut self, name: &str) -> TableReference {
        TableReference::bare(if self.qualifiers.insert(name.to_owned()) {
            name.to_owned()
        } else {
            self.fresh(name)
        })
    }

    fn scan(&mut self, name: &str) -> Result<Relation> {
        let source = match self.tables.get(name) {
            Some(source) => source.clone(),
            None => self.catalog.table(name, &self.words)?,
        };
        self.tables.insert(name.to_owned(), source.clone());
        let (scan, qualifier) = (
            LogicalPlanBuilder::scan(TableReference::bare(name), source, None)?,
            self.qualifier(name),
        );
        self.stored(if qualifier.table() == name { scan } else { scan.alias(qualifier)? }.build()?)
    }

    /// The columns of a scan.
    pub(super) fn stored(&mut self, plan: LogicalPlan) -> Result<Relation> {
        let column = |(table, field): (Option<&TableReference>, &std::sync::Arc<_>)| {
            let column = Column::from((table, field));
            Named::new(column.name.clone(), Value::stored(Expr::Column(column), field))
        };
        let columns: Vec<_> = plan.schema().iter().map(column).collect();
        match columns.iter().all(|column| column.value.expr.try_as_col().is_some()) {
            true => Ok(Relation::new(plan, columns)),
            false => self.projected(plan, columns),
        }
    }

    fn use_of(&mut self, name: &str, mut relation: Relation) -> Result<Relation> {
        let (plan, qualifier) =
            (self.copy(&relation.plan)?, TableReference::bare(self.fresh(name)));
        let values = relation.columns.iter_mut().map(|column| &mut column.value.expr);
        for expr in values.chain(relation.order.iter_mut().map(|sort| &mut sort.expr)) {
            let requalified = std::mem::take(expr).transform_up(|part| match part {
                Expr::Column(column) => {
                    Ok(Transformed::yes(Expr::Column(column.with_relation(qualifier.clone()))))
                }
                other => Ok(Transformed::no(other)),
            });
            *expr = requalified?.data;
        }
        Ok(Relation { plan: LogicalPlanBuilder::from(plan).alias(qualifier)?.build()?, ..relation })
    }
}

fn as_strs(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}
