//! The limits of a query's text and values. Each is far above what a person or a model writes.
//!
//! Those on depth keep DataFusion's recursion within the runtime's stack.

pub const MAX_QUERY_BYTES: usize = 4 << 20;
/// Brackets, subqueries, calls and `case` inside each other.
pub const MAX_NESTING: usize = 64;
/// Words and signs in a row with no comma between them. The parser makes a chain of operators
/// into a tree that is as deep as the chain is long.
pub const MAX_CHAIN_TOKENS: usize = 10_000;
/// Operators applied to each other's results. Chains of `and` and of `or` do not count.
pub const MAX_EXPRESSION_DEPTH: usize = 200;
/// After `between`, `nullif` and aliases have copied their operands.
pub const MAX_EXPRESSION_PARTS: usize = 200_000;
/// Scans, joins, filters and so on, after each `with` query is copied to where it is used.
pub const MAX_PLAN_OPERATIONS: usize = 10_000;
pub const MAX_PLAN_DEPTH: usize = 200;
pub const MAX_GROUPING_SETS: usize = 4096;
/// Of a text that `repeat`, `lpad`, `rpad` or `format` makes.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;
/// What `generate_series` holds in memory at once.
pub const MAX_SERIES_VALUES: usize = 10_000_000;
/// For the functions that walk a whole JSON value.
pub const MAX_JSON_DEPTH: usize = 128;
