//! Limits on reading and writing Parquet.

use super::{KIB, MIB};
use std::ops::RangeInclusive;

/// The values that a Parquet writer holds until it writes them as a row group: about 100,000 rows
/// of ten columns. Encoding them takes up to twice as much again.
pub const ROW_GROUP_BYTES: usize = 8 << 20;

/// A typed batch goes into a row group as it is if it has at least this many rows, and at most this
/// many bytes once its dictionaries are unpacked. Any other is cut or gathered as text.
pub const DIRECT_BATCH_ROWS: usize = 256;
pub const DIRECT_BATCH_BYTES: usize = ROW_GROUP_BYTES / 2;

/// The footer of a Parquet input, or one of its pages, packed or unpacked. Each is held whole;
/// writers aim for pages of 1 MiB, and a few go to 100 MiB.
pub const PARQUET_BLOCK_BYTES: u64 = 256 * MIB;

/// What a reader holds of one file at once is its task's share of `--memory`, within these bounds.
/// Without `--memory` a share is past the upper one, so the same files are read on every machine.
pub const PARQUET_MEMORY: RangeInclusive<u64> = 32 * MIB..=512 * MIB;

/// It may hold this many times the file's size instead: a page of each wanted column must fit, and
/// a large file may well have large pages. A small one cannot swell a worker.
pub const PARQUET_MEMORY_PER_BYTE: u64 = 8;

/// A schema once it is decoded, when each leaf has its whole path. It allows 100,000 columns.
pub const PARQUET_SCHEMA_BYTES: u64 = 48 * MIB;

/// The header of a page, which may quote the page's least and greatest value.
pub const PARQUET_HEADER_BYTES: u64 = 16 * MIB;

/// Values of one leaf in one row. At four bytes of JSON each, they fill the longest record.
pub const PARQUET_ROW_VALUES: u64 = 1 << 24;

/// Levels of lists and maps in a column; a struct counts as half. Each takes stack frames.
pub const PARQUET_DEPTH: usize = 100;

/// Levels of structs and lists in a footer or a page header. The format has eight.
pub const THRIFT_DEPTH: usize = 32;

/// What a Parquet reader fetches ahead, shared among its columns, and the least for one column.
pub const PARQUET_AHEAD_BYTES: u64 = 8 * MIB;
pub const PARQUET_AHEAD_COLUMN_BYTES: u64 = 32 * KIB;

/// A batch of a very wide table grows to this much for each column. Otherwise it would hold only a
/// row or two, and handing over its columns would cost more than their cells do.
pub const BATCH_COLUMN_BYTES: usize = 256;

/// The end of a Parquet file that is fetched in the hope that it holds the whole footer.
pub const PARQUET_TAIL_BYTES: u64 = 64 * KIB;

/// The digits of a Parquet decimal; the widest in use have 76. A wider one is read as its bytes.
pub const DECIMAL_DIGITS: u8 = u8::MAX;

/// Rows decoded at once from each Parquet column, if they are small.
pub const PARQUET_DECODE_ROWS: usize = 2048;

/// The same for strings that share prefixes, which may be far larger than the footer shows.
pub const PARQUET_DELTA_ROWS: usize = 128;

/// Fields that one written row may leave out of its structs, beyond one for each byte of their JSON.
/// Each becomes a stored null.
pub const PARQUET_ABSENT_VALUES: u64 = 1 << 20;

/// The text of one column's type: a struct of 10,000 fields. A larger column is copied as JSON.
pub const TYPE_BYTES: usize = 256 << 10;

/// Footers that are fetched from S3 at once, to compare the types of an input's files.
pub const PARQUET_FOOTERS: usize = 16;

/// The columns of a file that a Delta log gets statistics for, as with Delta's own default.
pub const DELTA_STATISTICS_COLUMNS: usize = 32;

/// How often a job tries for a Delta table's next version. Each failure is another writer's success.
pub const DELTA_COMMIT_TRIES: usize = 50;

/// A Delta table gets a checkpoint once it has this many commits since the last, as with Spark.
pub const DELTA_CHECKPOINT_COMMITS: usize = 10;

/// A checkpoint lists a removed file for this long, so that `VACUUM` spares it. It is Delta's default.
pub const DELTA_REMOVALS_KEPT: std::time::Duration = std::time::Duration::from_secs(7 * 24 * 3600);
