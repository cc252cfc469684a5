//! What the query of an `mr.sql` can name: the streams, functions and values that it was given.

use super::functions::{Mark, PythonCall};
use super::plan::{Column, Sql};
use super::relations::{Rows, project};
use crate::operations::Sources;
use crate::planner::{self, Table};
use crate::sql::{self, Parameter};
use crate::types;
use datafusion::arrow::datatypes::Field;
use datafusion::common::metadata::FieldMetadata;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, TableSource, lit, when};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::sync::Arc;

/// The query's columns; or the first call for whose arguments the script has given no type yet.
pub fn describe(query: &Sql) -> Result<Value> {
    let table = |(name, columns): &(String, Vec<Column>)| {
        let table = Table::new(name, columns.iter().map(Into::into).collect(), None)?;
        Ok(provider_as_source(Arc::new(table)))
    };
    let catalog = Catalog::new(query, query.tables.iter().map(table).collect::<Result<_>>()?);
    let state = planner::Planning::new(vec![]).state;
    let bound = sql::logical_plan(&query.query, &catalog, &state, &mut Sources::default());
    if let Some((function, takes)) = catalog.untyped.take() {
        return Ok(json!({"function": function, "takes": takes}));
    }
    let column = |field: &Arc<Field>| Column {
        name: field.name().clone(),
        column_type: types::name_of(field),
        doubt: field.metadata().get(sql::DOUBT).cloned(),
        is_blank: false,
    };
    Ok(json!({"columns": Vec::from_iter(bound?.schema().fields().iter().map(column))}))
}

/// The query's plan, on top of those of its tables.
pub fn bind(
    query: &Sql,
    inputs: Vec<Rows>,
    state: &SessionState,
    sources: &mut Sources,
) -> Result<LogicalPlan> {
    let view = |(rows, (_, columns)): (Rows, &(String, Vec<Column>))| {
        let named = rows.columns.into_iter().zip(columns).map(|(expr, column)| {
            let metadata = FieldMetadata::from(planner::field(&column.into())?.metadata());
            Ok(expr.alias_with_metadata(&column.name, Some(metadata)))
        });
        let plan = project(rows.plan, named.collect::<Result<_>>()?)?;
        Ok(provider_as_source(Arc::new(ViewTable::new(plan, None))))
    };
    let tables = inputs.into_iter().zip(&query.tables).map(view).collect::<Result<_>>()?;
    let plan = sql::logical_plan(&query.query, &Catalog::new(query, tables), state, sources);
    if !query.gives_arguments {
        return plan;
    }
    plan.and_then(|plan| untyped_arguments(&plan)).or_else(|error| {
        let why = sql::explain(&query.query, &error);
        plan_err!("{why}\nthe type of a function is not known: annotate what it returns")
    })
}

/// The arguments of [`Mark::Untyped`], in each row on which it may be called.
fn untyped_arguments(plan: &LogicalPlan) -> Result<LogicalPlan> {
    let mut found = None;
    plan.apply_with_subqueries(|node| {
        node.apply_expressions(|root| {
            root.apply(|expr| {
                if let (Expr::ScalarFunction(call), [input]) = (expr, &node.inputs()[..])
                    && call.func.inner().downcast_ref() == Some(&Mark::Untyped)
                {
                    found = Some(((*input).clone(), call.args.clone()));
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    let Some((input, arguments)) = found else {
        return plan_err!("a function cannot be tried in the condition of a join");
    };
    project(
        input,
        (0..).zip(arguments).map(|(at, it)| it.alias(format!("argument {at}"))).collect(),
    )
}

struct Catalog<'a> {
    query: &'a Sql,
    tables: Vec<Arc<dyn TableSource>>,
    untyped: RefCell<Option<(String, Vec<String>)>>,
}

impl<'a> Catalog<'a> {
    fn new(query: &'a Sql, tables: Vec<Arc<dyn TableSource>>) -> Self {
        Catalog { query, tables, untyped: RefCell::default() }
    }
}

impl sql::Catalog for Catalog<'_> {
    fn table_names(&self) -> Vec<String> {
        self.query.tables.iter().map(|it| it.0.clone()).collect()
    }

    fn table(&self, name: &str, _: &[String]) -> Result<Arc<dyn TableSource>> {
        let place = self.query.tables.iter().position(|it| it.0 == name);
        Ok(self.tables[place.expect("it is one of the names")].clone())
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        Some(match self.query.parameters.get(name)?.clone() {
            (None, _) => Parameter::Null,
            (Some(text), None) => Parameter::Text(text),
            (Some(text), Some(of)) if of == "number" => Parameter::Number(text),
            (Some(text), Some(of)) => {
                Parameter::Typed(text, types::column("", &of)?.data_type().clone())
            }
        })
    }

    fn function_names(&self) -> Vec<String> {
        self.query.functions.iter().map(|it| it.name.clone()).collect()
    }

    fn call(&self, name: &str, arguments: Vec<Expr>, takes: Vec<String>) -> Result<(Expr, Field)> {
        let function = self.query.functions.iter().find(|it| it.name == name);
        let function = function.expect("it is one of the names");
        let Some(known) = function.uses.iter().find(|it| it.takes == takes) else {
            let is_first = self.untyped.borrow().is_none();
            self.untyped.borrow_mut().get_or_insert((name.into(), takes));
            // Like a column with no values, it takes the type that its place needs.
            let open = types::known_column(name, "text")?.with_metadata([(sql::BLANK, "")]);
            let null = lit(ScalarValue::Utf8View(None));
            return Ok((if is_first { Mark::Untyped.call(arguments) } else { null }, open));
        };
        let gives = types::known_column(name, &known.gives)?;
        let takes_null = known.takes_null.iter().copied().chain(std::iter::repeat(false));
        let takes: Vec<_> = takes.into_iter().zip(takes_null).collect();
        let strict = arguments.iter().zip(&takes).filter(|(_, of)| !of.1);
        let is_null = strict.fold(lit(false), |any, (it, _)| any.or(it.clone().is_null()));
        let (name, number) = (name.into(), function.number);
        let call = Mark::Python(PythonCall { name, number, takes, gives: known.gives.clone() });
        // The expression repeats its arguments, and a call of Python must happen once.
        let Some(value) = known.value.as_ref().filter(|_| !arguments.iter().any(Expr::is_volatile))
        else {
            return Ok((call.call(arguments), gives));
        };
        let (value, raises) = (value.expr(&arguments)?, known.raises.expr(&arguments)?);
        let null = lit(ScalarValue::try_from(gives.data_type())?);
        Ok((when(is_null, null).when(raises, call.call(arguments)).otherwise(value)?, gives))
    }
}
