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
/// A script's task takes as long to start as a compiled function takes for several MiB. So it has no
/// more than this many, until each has this many bytes.
pub const SOME_SPLITS: u64 = 16;
pub const LARGEST_OF_SOME_SPLITS: u64 = 64 * MIB;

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

/// How much of an input is read, before the job starts, to guess its types and its JSON keys. It takes
/// a few milliseconds. Tasks check the guess, so a larger sample would only spare some jobs a rerun.
pub const SAMPLE_BYTES: u64 = MIB;

/// The same where a job cannot be planned again, for JSON keys and for types. The first is also for an
/// app that asks for no types: the kinds that it gets depend on it.
pub const JSON_SAMPLE_BYTES: u64 = 32 * MIB;
pub const WIDE_SAMPLE_BYTES: u64 = 8 * MIB;

/// A sample ends after this many files too. Once a filter has let any row in, it also ends when this
/// many times its size has been searched.
pub const SAMPLE_FILES: usize = 64;
pub const SAMPLE_STORED_RATIO: u64 = 8;

/// A column is in doubt if fewer than one cell in this many keeps it from having a type. A sample errs
/// toward doubt, since a job that fails on that is checked against all rows.
pub const STRAY_CELLS: u64 = 100;
pub const STRAY_CELLS_IN_SAMPLE: u64 = 10;

/// JSON objects with more distinct keys than this are a map, and not a struct.
pub const STRUCT_FIELDS: usize = 256;

/// A JSON value that is nested deeper, or whose type would have more parts, has the type `json`.
pub const NESTED_DEPTH: usize = 32;
pub const NESTED_FIELDS: usize = 10_000;

/// How much of a cell a message shows.
pub const SHOWN_CELL_BYTES: usize = 100;

/// The rows at the end of a CSV file that may be notes, and the bytes that `--skip-footer` may drop.
pub const FOOTER_ROWS: usize = 16;
pub const FOOTER_BYTES: usize = 64 << 10;

/// A last row with no word such as "Total" is compared with the others' sums only in a file of up to
/// this size, as a spreadsheet saves. The comparison may take a second pass.
pub const UNLABELLED_TOTALS_BYTES: u64 = 64 * MIB;

/// The folders, among those that `--where` rules out, that are listed to find the type of a field.
pub const PRUNED_FOLDERS: usize = 10_000;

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

/// Lines end in CR if this much of a file has several, and no LF.
pub const LINE_ENDING_BYTES: usize = 64 << 10;

/// The text of `--record-start`, and the automaton that each task makes of it.
pub const RECORD_START_BYTES: usize = 4 << 10;
pub const RECORD_START_AUTOMATON_BYTES: usize = 4 << 20;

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

/// Copying a workbook or an Arrow file may take this much, however low `--memory` is.
pub const CONVERSION_MEMORY_FLOOR: u64 = 64 * MIB;

/// A workbook is held in memory while its sheet is read. A full sheet of 20 columns takes about half
/// of each of these, as it is stored and as XML.
pub const WORKBOOK_BYTES: u64 = 256 * MIB;
pub const WORKBOOK_UNPACKED_BYTES: u64 = GIB;

/// The files within a workbook, and how deep their elements nest. Excel's own nest about 20 deep.
pub const WORKBOOK_PARTS: usize = 65_536;
pub const XML_DEPTH: usize = 4_096;

/// The memory for a workbook's lists of strings and styles, beside their text: 11 million strings.
pub const WORKBOOK_HELD_BYTES: u64 = 512 * MIB;

/// Without `--sheet`, this many sheets are searched for data in vain. All may name one large part.
pub const EMPTY_SHEETS: usize = 16;

/// A sheet's cells that are not empty, and their text, which is held to put them in order.
pub const SHEET_CELLS: usize = 32_000_000;
pub const SHEET_TEXT_BYTES: u64 = 512 * MIB;

/// A sheet's rows with data, times the columns that they span. Each takes a byte of the work folder.
pub const SHEET_AREA: u64 = 256_000_000;

/// One batch of an Arrow file, unpacked, and all its dictionaries. Some writers make one batch of a
/// whole table. The file as a whole may unpack to as much as an archive.
pub const ARROW_BATCH_BYTES: u64 = 2 * GIB;

/// A batch may also take only one part in this many of the job's memory: it is held packed and unpacked,
/// beside the dictionaries and a row group of the copy.
pub const ARROW_MEMORY_PARTS: u64 = 4;

/// What each value counts for beside its text, since even a null takes memory on its way to Parquet.
pub const ARROW_VALUE_BYTES: u64 = 8;

/// An Arrow file's footer, or the head of one of its messages.
pub const ARROW_HEAD_BYTES: u64 = 16 * MIB;

/// Its columns, with those within others. Parquet's writer holds buffers for each.
pub const ARROW_COLUMNS: usize = 10_000;

/// A row group of its copy, which is the least that a task reads.
pub const ARROW_GROUP_ROWS: usize = 128 << 10;
pub const ARROW_GROUP_BYTES: usize = 32 << 20;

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

/// The memory for what a Delta log says of its files, and as much again for their deletion vectors.
/// With `--memory`, each may take half of that instead.
pub const DELTA_LOG_BYTES: u64 = 4 << 30;

/// What each of those files takes beside the text that the log has for it.
pub const DELTA_ENTRY_BYTES: u64 = 256;

/// One action of a Delta log, of which a schema is the largest: this allows some 40,000 columns.
pub const DELTA_ACTION_BYTES: usize = 8 << 20;

/// A log's `_last_checkpoint`. A larger one is ignored.
pub const DELTA_HINT_BYTES: u64 = 8 << 20;

/// One file's deletion vector, which travels with each task that reads the file. It is enough for
/// any choice among 60 million rows.
pub const DELETION_VECTOR_BYTES: u32 = 8 << 20;
