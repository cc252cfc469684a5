//! From the text of a query to a logical plan.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::{TableReference, plan_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner};
use datafusion::logical_expr::{
    AggregateUDF, HigherOrderUDF, LogicalPlan, ScalarUDF, TableSource, WindowUDF,
};
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::{ast, dialect::PostgreSqlDialect, parser::Parser};
use std::sync::Arc;

/// The key, in a field's metadata, of the message for text that may be meant as something else.
pub const DOUBT: &str = "mr:doubt";

/// What a query can name.
pub trait Catalog {
    fn table_names(&self) -> Vec<String>;
    /// `name` is one of `table_names`. `wanted` are words of the query that may be its columns.
    fn table(&self, name: &str, wanted: &[String]) -> Result<Arc<dyn TableSource>>;
    fn parameter(&self, name: &str) -> Option<String>;
}

/// The names of the query's parameters, without `$`.
pub fn parameters(_query: &str) -> Vec<String> {
    Vec::new()
}

/// The plan, not yet analysed or optimised. Its columns have the names that the result is to have.
pub fn logical_plan(
    query: &str,
    catalog: &dyn Catalog,
    state: &SessionState,
) -> Result<LogicalPlan> {
    let mut statements = Parser::parse_sql(&PostgreSqlDialect {}, query)?;
    if !matches!(statements[..], [ast::Statement::Query(_)]) {
        return plan_err!("expected one query, which only reads");
    }
    SqlToRel::new(&Names { catalog, state }).sql_statement_to_plan(statements.remove(0))
}

struct Names<'a> {
    catalog: &'a dyn Catalog,
    state: &'a SessionState,
}

impl ContextProvider for Names<'_> {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>> {
        match self.catalog.table_names().iter().find(|t| t.eq_ignore_ascii_case(name.table())) {
            Some(table) => self.catalog.table(table, &[]),
            None => plan_err!("there is no table {name}"),
        }
    }
    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        self.state.expr_planners()
    }
    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        self.state.scalar_functions().get(name).cloned()
    }
    fn get_higher_order_meta(&self, _: &str) -> Option<Arc<HigherOrderUDF>> {
        None
    }
    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.state.aggregate_functions().get(name).cloned()
    }
    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.state.window_functions().get(name).cloned()
    }
    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }
    fn options(&self) -> &ConfigOptions {
        self.state.config_options()
    }
    fn udf_names(&self) -> Vec<String> {
        self.state.scalar_functions().keys().cloned().collect()
    }
    fn higher_order_function_names(&self) -> Vec<String> {
        Vec::new()
    }
    fn udaf_names(&self) -> Vec<String> {
        Vec::new()
    }
    fn udwf_names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// An error of planning or of running, as the query's author should read it.
pub fn explain(_query: &str, error: &DataFusionError) -> String {
    error.to_string()
}
