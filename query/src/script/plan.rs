//! What a script asks of the runtime. A column is known by its place.

use super::scalars::Scalar;
use crate::host;
use crate::operations::Source;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Deserialize)]
pub enum Request {
    /// The columns that a query gives.
    Describe(Sql),
    Plan(Query),
    /// Python will filter a table, so the host may skip what the filter would drop.
    Prune(Prune),
}

#[derive(Deserialize)]
pub struct Prune {
    pub step: u32,
    pub source: u32,
    pub columns: Vec<Column>,
    pub test: Scalar,
    pub raises: Scalar,
}

#[derive(Deserialize)]
pub struct Query {
    /// Each after its inputs. The last gives the rows.
    pub nodes: Vec<Node>,
    pub columns: Vec<Column>,
    /// For each column of doubted text: the number of its class in Python.
    pub classes: Vec<Option<u32>>,
    pub ending: Ending,
    pub first_step: u32,
    /// What a step of this job writes at most, unless it has outgrown that. Absent if the plan
    /// cannot be revised.
    pub small_output: Option<u64>,
    /// The rows are to come in the order of their tables, also through a join.
    pub keeps_order: bool,
    pub is_tentative: bool,
}

/// Who reads the rows.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Python.
    Records,
    /// Later queries.
    Blocks,
    /// The job's output.
    Result,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Column {
    pub name: String,
    pub column_type: String,
    pub doubt: Option<String>,
    pub is_blank: bool,
}

#[derive(Deserialize)]
pub struct Node {
    pub operation: Operation,
    pub inputs: Vec<usize>,
    /// The verb's line.
    #[serde(default)]
    pub source: Option<Source>,
}

/// A table's rows, its stored bytes, and each column's bytes and range.
type Statistics = (u64, u64, Vec<(f32, Option<(f64, f64)>)>);

#[derive(Deserialize)]
pub enum Operation {
    Table {
        input: String,
        columns: Vec<Column>,
        statistics: Option<Statistics>,
    },
    /// The output of an earlier step.
    Stored {
        step: u32,
        columns: Vec<Column>,
        holds: Ending,
    },
    /// It fails if any row `raises`.
    Filter {
        test: Scalar,
        raises: Scalar,
    },
    Project {
        values: Vec<Scalar>,
    },
    /// Both sides' columns; for a semi or an anti join, the left side's.
    Join {
        how: How,
        keys: Vec<(Scalar, Scalar)>,
    },
    /// The keys, and then the aggregates. The groups may come in any order, but `order` is tidy.
    Aggregate {
        keys: Vec<Scalar>,
        aggregates: Vec<Aggregate>,
        order: Vec<SortKey>,
    },
    /// Equal rows keep their order.
    Sort {
        keys: Vec<SortKey>,
    },
    /// The first `rows` of each group, or of all.
    Top {
        groups: Vec<SortKey>,
        keys: Vec<SortKey>,
        rows: u64,
    },
    Limit {
        rows: u64,
    },
    Union {},
    Explode {
        column: usize,
    },
    Sql(Sql),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Deserialize)]
pub struct Aggregate {
    pub function: Function,
    pub value: Scalar,
    pub gives: String,
}

/// All but `FirstRow` leave out nulls.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Count,
    CountDistinct,
    Sum,
    Min,
    Max,
    First,
    Last,
    FirstRow,
    List,
    Median,
    Std,
    Quantile(f64),
}

#[derive(Deserialize)]
pub struct SortKey {
    pub value: Scalar,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Deserialize)]
pub struct Sql {
    pub query: String,
    /// One for each input.
    pub tables: Vec<(String, Vec<Column>)>,
    /// Each one's text, and unless that is its value its type, or `number`.
    pub parameters: HashMap<String, (Option<String>, Option<String>)>,
    pub functions: Vec<PythonFunction>,
    /// In place of the query's rows, it gives the arguments of the first call that has no `Use`.
    #[serde(default)]
    pub gives_arguments: bool,
}

#[derive(Deserialize)]
pub struct PythonFunction {
    pub name: String,
    pub number: u32,
    pub uses: Vec<Use>,
}

/// A function, for arguments of certain types.
#[derive(Deserialize)]
pub struct Use {
    pub takes: Vec<String>,
    pub gives: String,
    /// A null for any other argument gives null, with no call.
    pub takes_null: Vec<bool>,
    /// What it gives unless it `raises`, if that is known without Python.
    pub value: Option<Scalar>,
    pub raises: Scalar,
}

impl From<&Column> for host::TypedColumn {
    fn from(column: &Column) -> host::TypedColumn {
        let Column { name, column_type, doubt, is_blank } = column.clone();
        host::TypedColumn { name, column_type, doubt, is_blank }
    }
}

pub fn statistics((rows, stored_bytes, columns): &Statistics) -> host::Statistics {
    let columns = columns.iter().map(|&(bytes, range)| host::ColumnStatistics { bytes, range });
    host::Statistics { rows: *rows, stored_bytes: *stored_bytes, columns: columns.collect() }
}
