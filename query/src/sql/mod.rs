//! From the text of a query to a logical plan.
//!
//! DataFusion's own planner follows neither PostgreSQL's names nor its types, so a `Binder` does
//! that work. It gives every expression its final type, with every conversion spelled out, and
//! every column of the plan a name that no other has. DataFusion then optimises and runs the plan.

mod aggregates;
mod calls;
mod casts;
mod clauses;
mod comparisons;
mod correlate;
mod errors;
mod expressions;
mod from;
mod grouping;
mod joins;
mod json;
pub mod limits;
mod names;
mod numbers;
mod operators;
mod overloads;
mod parse;
mod query;
mod scope;
mod select;
mod set_operations;
mod subqueries;
mod table_functions;
mod value;
mod windows;

use crate::functions::{INTERVAL, TEXT};
use crate::operations::Sources;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::metadata::FieldMetadata;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, TableSource};
use datafusion::sql::sqlparser::tokenizer::TokenWithSpan;
use scope::{Relation, Scope};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use value::Kind;

/// The key, in a field's metadata, of the message for text that may be meant as something else.
pub const DOUBT: &str = "mr:doubt";
/// The key, in a field's metadata, that marks a column with no value to show its type.
pub const BLANK: &str = "mr:blank";

/// What a query can name.
pub trait Catalog {
    fn table_names(&self) -> Vec<String>;
    /// `name` is one of `table_names`. `wanted` are words of the query that may be its columns.
    fn table(&self, name: &str, wanted: &[String]) -> Result<Arc<dyn TableSource>>;
    fn parameter(&self, name: &str) -> Option<Parameter>;

    /// Of its own functions, which hide any others of the same name.
    fn function_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// A call of one of `function_names`. The arguments' types are named as the host names them.
    fn call(
        &self,
        name: &str,
        _arguments: Vec<Expr>,
        _types: Vec<String>,
    ) -> Result<(Expr, Field)> {
        datafusion::common::internal_err!("there is no function {name}")
    }
}

pub enum Parameter {
    Null,
    /// It takes the type that its place needs, as a quoted literal does.
    Text(String),
    Number(String),
    Typed(String, DataType),
}

/// The names of the query's parameters, without `$`.
pub fn parameters(query: &str) -> Vec<String> {
    parse::tokens(query).map(|tokens| parse::parameters(&tokens)).unwrap_or_default()
}

/// The plan, not yet analysed or optimised. Its columns have the names that the result is to have.
pub fn logical_plan(
    query: &str,
    catalog: &dyn Catalog,
    state: &SessionState,
    sources: &mut Sources,
) -> Result<LogicalPlan> {
    let tokens = parse::tokens(query)?;
    let mut binder = Binder {
        catalog,
        state,
        sources,
        tokens: &tokens,
        words: parse::words(&tokens),
        tables: HashMap::new(),
        with: Vec::new(),
        scopes: Vec::new(),
        qualifiers: HashSet::new(),
        serial: 0,
        depth: 0,
        branches: 0,
        operations: 0,
    };
    let relation = binder.query(&*parse::query(tokens.clone())?)?;
    let plan = binder.result(relation)?;
    query::operations(&plan)?;
    Ok(plan)
}

/// An error of planning or of running, as the query's author should read it.
pub fn explain(query: &str, error: &DataFusionError) -> String {
    errors::explain(query, error)
}

struct Binder<'a> {
    catalog: &'a dyn Catalog,
    state: &'a SessionState,
    /// Gets the clause of each node.
    sources: &'a mut Sources,
    tokens: &'a [TokenWithSpan],
    words: Vec<String>,
    /// Those that the catalog has given so far.
    tables: HashMap<String, Arc<dyn TableSource>>,
    /// The `with` queries in view, the innermost last.
    with: Vec<query::WithQuery>,
    /// One for each query around the expression in hand, the innermost last.
    scopes: Vec<Scope>,
    /// The names that the plan has for its tables.
    qualifiers: HashSet<String>,
    /// Makes the names in the plan unique.
    serial: usize,
    /// Of the expression in hand.
    depth: usize,
    /// How many branches, which may never run, are around the expression in hand.
    branches: usize,
    /// Those that have been copied into the plan so far.
    operations: usize,
}

impl Binder<'_> {
    /// Gives the columns their names, and types that every output format has.
    fn result(&mut self, relation: Relation) -> Result<LogicalPlan> {
        let names = names::unique(relation.columns.iter().map(|column| column.name.as_str()));
        let mut outputs = Vec::new();
        for (column, name) in relation.columns.into_iter().zip(names) {
            let value = match column.value.data_type {
                DataType::Null | INTERVAL => column.value.cast(&TEXT)?,
                _ => column.value,
            };
            let metadata = (value.kind == Kind::Json).then(|| {
                let entries =
                    [("ARROW:extension:name", "arrow.json"), ("ARROW:extension:metadata", "")];
                FieldMetadata::from(BTreeMap::from(
                    entries.map(|(key, value)| (key.to_owned(), value.to_owned())),
                ))
            });
            outputs.push(value.expr.alias_with_metadata(name, metadata));
        }
        self.project(relation.plan, outputs)
    }
}
