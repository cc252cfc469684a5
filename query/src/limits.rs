//! The sizes that decide a plan's shape. None depends on a worker, so a plan repeats anywhere.

const MIB: u64 = 1 << 20;

/// What one task takes on alone, with no shuffle: its time is then about that of starting several.
pub const SMALL_BYTES: u64 = 32 * MIB;
/// The same for a table, as its files are stored.
pub const SMALL_STORED_BYTES: u64 = 16 * MIB;
/// The partial aggregates that one task merges. Past that, a shuffle is quicker.
pub const MERGED_BYTES: u64 = 8 * MIB;

/// Every task builds the hash table of a broadcast side. So that side may be only a share of what
/// the other side's tasks read in all, within these bounds.
pub const BROADCAST_SHARE: u64 = 32;
pub const BROADCAST_BYTES: (u64, u64) = (4 * MIB, 32 * MIB);
/// What a table without statistics is taken to hold.
pub const UNKNOWN_ROWS: f64 = 1e6;
pub const UNKNOWN_BYTES: u64 = 256 * MIB;
/// What one value of an earlier step's output is taken to hold.
pub const STORED_VALUE_BYTES: u64 = 16;

/// The largest `limit` for which each task keeps its own first rows. Past it, all rows are sorted.
pub const TOP_ROWS: usize = 100_000;
/// Tables whose order of joining is chosen together. More are joined as the query has them.
pub const REORDERED_TABLES: usize = 64;
/// The nodes of a condition that prunes a scan. A larger one is left out.
pub const CONDITION_NODES: usize = 1_000;

/// What one partition of a shuffle is meant to hold at most. A reducer takes one at a time.
pub const PARTITION_BYTES: u64 = 64 * MIB;
pub const PARTITIONS: u64 = 4_096;
/// What a map's partial aggregate holds before it gives out its groups.
pub const PARTIAL_AGGREGATE_BYTES: usize = 48 * MIB as usize;

/// The rows of a batch.
pub const BATCH_ROWS: usize = 8_192;
/// What a block of rows between tasks takes at most, unless it has just one row.
pub const BLOCK_BYTES: usize = MIB as usize;
/// A larger block is several pairs, since the host limits the size of one.
pub const PAIR_BYTES: usize = 4 * BLOCK_BYTES;
/// The rows, and their bytes, that a map holds back for all its partitions together.
pub const ROUTED_ROWS: usize = 1 << 18;
pub const ROUTED_BYTES: usize = 32 * MIB as usize;

/// The nodes of a logical plan whose lines are kept, and the names and constants kept of each.
/// Finding a node's line compares it with all of them.
pub const NOTED_NODES: usize = 1_000;
pub const NODE_WORDS: usize = 128;
/// The conditions of one filter whose lines are looked for.
pub const FILTER_PARTS: usize = 16;
/// Each text about an operation. The host refuses more than 1,024 bytes.
pub const OPERATION_TEXT_CHARS: usize = 200;
