//! Limits on finding, cutting and parsing inputs.

use super::{GIB, MIB};

/// Files in one input. The coordinator holds a few hundred bytes for each.
pub const INPUT_FILES: usize = 10_000_000;

/// Without `--split-size`, an input is cut into about this many splits, within the bounds below:
/// enough to fill a small machine, and no more, as each split starts its combiner from nothing.
pub const DEFAULT_SPLITS: u64 = 8;

/// Below this, starting a task costs more than sharing out the work saves.
pub const SMALLEST_DEFAULT_SPLIT: u64 = MIB;

/// Above this a combiner gains little, and a lost task costs more.
pub const LARGEST_DEFAULT_SPLIT: u64 = 128 * MIB;

/// A step that loses little by small splits has about this many instead, enough for 32 cores, as long
/// as each has this many bytes.
pub const MANY_SPLITS: u64 = 64;
pub const SMALLEST_OF_MANY_SPLITS: u64 = 16 * MIB;

/// A phase that takes this long, on under half of the threads, gets advice on how to use more.
pub const IDLE_ADVICE_SECONDS: f64 = 0.5;

/// A `--split-size` that would cut one input into more splits than this is raised.
pub const SPLITS_PER_INPUT: u64 = 1_000_000;

/// Files in one split, which travels in one control message.
pub const FILES_PER_SPLIT: usize = 4_096;

/// A CSV header is looked for in this many rows, and this many bytes, after `--skip-rows`.
pub const HEADER_ROWS: usize = 100;
pub const HEADER_BYTES: usize = 16 << 20;

/// Fields in a CSV row, and distinct keys in a sample of JSON Lines. A spreadsheet has 16,384.
pub const TABLE_FIELDS: usize = 100_000;

/// How much JSON Lines is read, before the job starts, to list its fields.
pub const JSON_SAMPLE_BYTES: u64 = 32 * MIB;

/// How much of a CSV input is read, before the job starts, to guess the kinds of its fields.
pub const CSV_SAMPLE_BYTES: usize = 8 << 20;

/// A table is small enough for every task to hold if its cells take this many bytes. To tell, it is
/// read before the job starts, so it may also have only this many files.
pub const SMALL_TABLE_BYTES: usize = 1 << 20;
pub const SMALL_TABLE_FILES: usize = 64;

/// The marker of an output, which lists its columns. A larger one is not read.
pub const MARKER_BYTES: u64 = 32 * MIB;

/// A table's size is estimated from this many of its files, and from this much of them if they are text.
pub const STATISTICS_FILES: usize = 8;
pub const STATISTICS_TEXT_BYTES: usize = 1 << 20;

/// A compressed file is unpacked on a thread of its own once this much has come out of it. The
/// thread stays up to this many batches ahead.
pub const UNPACK_AHEAD_FROM: usize = 4 << 20;
pub const UNPACK_AHEAD_BATCHES: usize = 4;

/// How much of a JSON file is looked at to tell whether its objects are one to a line.
pub const JSON_LAYOUT_BYTES: usize = 64 << 10;

/// Field names in one error message.
pub const LISTED_FIELDS: usize = 200;

/// A zstd window of 2^31 bytes is the most that `zstd --long` writes. The decoder holds no more of
/// it than the file needs.
pub const ZSTD_WINDOW_LOG: u32 = 31;

/// What unpacking one xz stream may take. `xz -9` needs 65 MiB.
pub const XZ_MEMORY_BYTES: u64 = 256 * MIB;

/// A zip or tar archive is unpacked into the work folder, so a small one must not fill the disk. It
/// may hold this many bytes, or this many times its own size if that is more. Logs shrink by up to 50.
pub const UNPACKED_BYTES: u64 = GIB;
pub const UNPACKED_RATIO: u64 = 200;

/// Entries of one archive, each of which becomes a file.
pub const ARCHIVE_ENTRIES: usize = 1_000_000;

/// A tar entry's headers, with its long name and attributes, which are held in memory.
pub const TAR_HEADER_BYTES: u64 = MIB;

/// The patterns that the braces of one argument stand for.
pub const BRACE_ALTERNATIVES: usize = 10_000;

/// The text of one `--where`, which is as much as Linux lets one argument hold.
pub const FILTER_BYTES: usize = 128 << 10;

/// Its names, operators and brackets, and how deep they nest. Both bound the stack that it takes.
pub const FILTER_WORDS: usize = 4_096;
pub const FILTER_DEPTH: usize = 64;

/// Before advising a flag that skips or pads a file, this many others are read, each for up to this
/// many batches, to see whether all have the same fault.
pub const COMPARED_FILES: usize = 16;
pub const COMPARED_BATCHES: usize = 16;

/// Listings of S3 folders that are asked for at once.
pub const S3_LISTINGS: usize = 16;

/// Having counted a file's lines, the coordinator keeps the count at about this many places in it,
/// but no closer together than this many bytes.
pub const LINE_MARKS: u64 = 65_536;
pub const LINE_MARK_BYTES: u64 = 4 << 10;
