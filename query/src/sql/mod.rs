//! From the text of a query to a logical plan.

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{LogicalPlan, TableSource};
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
pub fn logical_plan(_query: &str, _: &dyn Catalog, _: &SessionState) -> Result<LogicalPlan> {
    Err(DataFusionError::NotImplemented("planning".into()))
}

/// An error of planning or of running, as the query's author should read it.
pub fn explain(_query: &str, error: &DataFusionError) -> String {
    error.to_string()
}
