//! Catalogs, `mr describe` and `mr mcp`.

use super::{GIB, MIB};
use std::time::Duration;

/// A catalog's file. This is room for thousands of data sets, or a long list of tenants.
pub const CATALOG_BYTES: u64 = 16 * MIB;

/// The file of a `mask-key`. A larger one is probably some other file.
pub const MASK_KEY_BYTES: u64 = 64 << 10;

/// Links in a chain of `within`. Each costs a pass over a data set before the job starts.
pub const WITHIN_DEPTH: usize = 16;
/// The keys of all a job's `within`, in memory. They may also take no more than half of `--memory`.
pub const WITHIN_BYTES: u64 = 2 * GIB;

/// Hidden fields are looked for this deep in a nested value. A deeper one is withheld whole.
pub const HIDDEN_DEPTH: usize = 64;

/// The sample that lists a data set's JSON keys counts a byte of others' rows as this many times
/// less than one of its own, so that a small tenant does not cost a pass over all the data.
pub const SAMPLE_SKIP_RATIO: u64 = 32;

/// `mr describe` counts rows until it has its sample and has read this much...
pub const DESCRIBE_BYTES: u64 = 32 * MIB;
/// ...or, without a sample, this much.
pub const DESCRIBE_SEARCH_BYTES: u64 = 4 * GIB;
/// The rows in which it looks for nested fields, and the most that it can show.
pub const DESCRIBE_ROWS: usize = 1_000;
/// The nested fields that it lists for one column. More are probably the keys of a map.
pub const DESCRIBE_NESTED: usize = 100;
/// The bytes of a cell in its sample.
pub const DESCRIBE_CELL_BYTES: usize = 1_000;

/// A script that `mr mcp` is sent. A model writes a few KiB.
pub const MCP_SCRIPT_BYTES: usize = 1 << 20;
/// Calls that wait for their turn. A further one is refused.
pub const MCP_WAITING: usize = 64;
/// What a model is shown of what its script printed, and of an error.
pub const MCP_LOG_BYTES: usize = 8 << 10;
/// A run that outlives its `--job-timeout` by this much is killed.
pub const MCP_GRACE: Duration = Duration::from_secs(10);
