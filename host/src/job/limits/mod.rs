//! Every limit, with its reason. `docs/security.md` lists those that users meet.

mod app;
mod cache;
mod catalog;
mod cluster;
mod parquet;
mod reading;
mod status;
mod writing;

pub use app::*;
pub use cache::*;
pub use catalog::*;
pub use cluster::*;
pub use parquet::*;
pub use reading::*;
pub use status::*;
pub use writing::*;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

/// The size that batches aim for: they are copied fastest while they stay in the L2 cache.
pub const BATCH_BYTES: usize = 256 << 10;

/// A batch of typed rows has about this many bytes, and at most this many rows. A query engine pays
/// for each batch in every operator, so it wants larger ones than a loop over records does.
pub const TYPED_BATCH_BYTES: usize = 1 << 20;
pub const TYPED_BATCH_ROWS: usize = 8_192;

/// A typed batch that an app emits, which the host copies to check it. It holds the largest record.
pub const EMITTED_BATCH_BYTES: usize = 2 * RECORD_BYTES;

/// A typed batch keeps a file's dictionary only if no entry is longer than this.
pub const DICTIONARY_ENTRY_BYTES: usize = 256;

/// As [`BATCH_BYTES`], for rows of so many fields. Each field of a batch has a fixed cost on both sides of the
/// wall, which for a very wide table would be paid for every row or two.
pub fn batch_bytes(fields: usize) -> usize {
    (fields * 256).clamp(BATCH_BYTES, 4 << 20)
}

/// One line, row, whole file or emitted pair. It is held whole inside the sandbox and outside.
pub const RECORD_BYTES: usize = 64 << 20;

/// Reducers in one step.
pub const REDUCERS: u32 = 100_000;

/// Skipped records that one task lists, and that a report lists. The rest are only counted.
pub const LISTED_PER_TASK: usize = 1_000;
pub const LISTED_PER_JOB: usize = 10_000;

/// Distinct counters in a task, and in a job.
pub const COUNTERS: usize = 1_000;

/// What apps print that reaches the user: from one task, and from a whole job.
pub const LOG_BYTES_PER_TASK: usize = 16 << 10;
pub const LOG_BYTES_PER_JOB: usize = 1 << 20;
