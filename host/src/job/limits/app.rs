//! Limits on an app, its sandbox and the memory of its tasks.

use super::{GIB, KIB, MIB};
use std::time::Duration;

/// A component's size. A packed script holds Python, which takes 20 to 40 MiB, its own files, and as
/// its partner the query runtime, which takes about 60 MiB.
pub const APP_BYTES: u64 = 256 * MIB;
/// The files that a component carries, and the bytes in the path of one.
pub const APP_FILES: usize = 100_000;
pub const APP_PATH_BYTES: usize = 1_024;

/// A script's files with its packages and their paths: what a component holds beside Python.
pub const SCRIPT_BYTES: u64 = 80 * MIB;
/// The files, folders and links that are looked at to find them. Django has 6,000.
pub const SCRIPT_ENTRIES: usize = 50_000;
/// Folders within folders.
pub const SCRIPT_DEPTH: usize = 32;

/// The text of a query.
pub const QUERY_BYTES: u64 = 4 * MIB;

/// The CPU time for compiling an app: a base, a share for each MiB, and a ceiling. Honest code
/// takes about 2 s for each MiB.
pub const COMPILE_SECONDS: u64 = 20;
pub const COMPILE_SECONDS_PER_MIB: u64 = 10;
pub const COMPILE_SECONDS_MAX: u64 = 300;
/// A step that reads less leaves a script's functions to the interpreter, which is then done before
/// the compiler would be.
pub const COMPILED_STEP_BYTES: u64 = 128 * KIB;
/// A module that an app makes while it runs: its bytes, its machine code, and the CPU time and the
/// memory for compiling it. A long script's functions take a tenth of each.
pub const MODULE_BYTES: usize = 1 << 20;
pub const MODULE_CODE_BYTES: usize = 8 << 20;
pub const MODULE_SECONDS: u64 = 5;
pub const MODULE_MEMORY: u64 = 512 * MIB;
/// The different modules that one process compiles for an app. A script makes one for each step's phase.
pub const MODULES: usize = 64;
/// The compiler's memory, and the code that it may produce.
pub const COMPILE_MEMORY: u64 = 2 * GIB;
pub const COMPILED_BYTES: u64 = 512 * MIB;
/// Loading that code and checking its imports, beside the memory of the code itself.
pub const LOAD_SECONDS: u64 = 5;
pub const LOAD_MEMORY: u64 = 32 * MIB;
/// Finding the source lines of one backtrace, beside memory for twice the component.
pub const SYMBOL_SECONDS: u64 = 3;
pub const SYMBOL_MEMORY: u64 = 64 * MIB;
/// Finding those of all an app's backtraces on one worker.
pub const SYMBOL_TIME_IN_ALL: Duration = Duration::from_secs(10);
/// The code cache; past it, the oldest entries go.
pub const CODE_CACHE_BYTES: u64 = 2 * GIB;

/// The default of `--app-memory`.
pub const APP_MEMORY: u64 = 512 * MIB;
/// The default of `--app-timeout`: CPU time without consuming or emitting a record.
pub const APP_TIMEOUT: Duration = Duration::from_secs(10);
/// The records that count as progress while no batch enters or leaves the app. A combiner would
/// otherwise hide a loop that emits for ever.
pub const RECORDS_WITHIN_BATCH: u64 = 1 << 24;
/// The default of `--app-output` is a base plus a multiple of what the task has consumed, so that
/// a flood ends early and a large honest task does not.
pub const APP_OUTPUT: u64 = 512 * MIB;
pub const APP_OUTPUT_PER_INPUT_BYTE: u64 = 32;
/// What a call of `emit` costs at least, so that a flood of tiny ones also ends.
pub const EMIT_CHARGE: u64 = 64;

/// The native stack that wasm frames may take.
pub const APP_STACK: usize = 2 << 20;
/// Live handles, such as streams. Ordinary apps hold fewer than ten.
pub const HANDLES: usize = 10_000;
/// Core instances and tables in a component; Python has a few dozen.
pub const INSTANCES: usize = 1_000;
/// Linear memories. Each reserves 4 GiB of addresses.
pub const MEMORIES: usize = 16;
/// One request for random bytes.
pub const RANDOM_BYTES: u64 = 16 * MIB;
/// A counter's name.
pub const COUNTER_NAME_BYTES: usize = 256;
/// What is kept of an app's message, and of a record or key shown with it.
pub const MESSAGE_BYTES: usize = 4_096;
pub const PREVIEW_BYTES: usize = 256;
/// The frames of a backtrace that are shown.
pub const FRAMES: usize = 12;
/// Places in an app's code whose source lines are remembered: many more than it fails at.
pub const PLACES_KEPT: usize = 256;
/// A saved record, with the output of the earlier steps that it reads.
pub const SAVED_RECORD_BYTES: u64 = 256 * MIB;

/// All that `describe` or `plan` returns, and the names in it.
pub const PLAN_BYTES: usize = 4 << 20;
pub const NAME_BYTES: usize = 1_024;
pub const STEPS: usize = 1_024;
pub const SOURCES: usize = 1_024;
/// The programs of a plan's steps, together with its draft. Those of TPC-DS take under 1 MiB.
pub const PROGRAM_BYTES: usize = 64 << 20;
/// The coordinator keeps each revision of a plan, with the job's settings, until the job ends.
pub const REVISIONS_BYTES: usize = 2 * PROGRAM_BYTES;
/// One task's note, and the different notes of all a job's steps, which `plan` is given at once.
pub const NOTE_BYTES: usize = 1 << 20;
pub const NOTES_BYTES: usize = 16 << 20;
/// A request to an app's partner, or the reply: a batch of rows, of which one may be large.
pub const EXCHANGE_BYTES: usize = 64 << 20;
/// The partitions among which a program routes its pairs where the reducers are not known.
pub const PIPE_PARTITIONS: u32 = 200;
/// The operations of a plan that are measured and listed: ten for each of a thousand steps.
pub const OPERATIONS: usize = 10_000;
/// Each text about an operation: about two lines.
pub const OPERATION_TEXT_BYTES: usize = 200;
pub const PARAMS: usize = 256;
pub const COLUMNS: usize = 20_000;
/// Rounds of one loop. The journal keeps a little for each.
pub const ROUNDS: u32 = 100_000;
/// The attempts, and the phases, past which a loop drops the oldest from the report.
pub const LOOP_HISTORY: usize = 20_000;
/// Calls of `input-columns` with different arguments; each may read a whole input. A script asks up
/// to three times about a table, and may join fifty.
pub const TABLES: usize = 256;
/// Those calls and their answers together, which every worker is sent and holds. It is enough to
/// ask twice by name for the most columns that a plan may have, with names of 100 bytes.
pub const TABLE_BYTES: usize = 16 << 20;
/// What the coordinator holds for a reduce task until the job ends: its state, part and attempt.
pub const BYTES_PER_REDUCER: u64 = 1_024;

/// What a worker sets aside for its own code and its network buffers.
pub const WORKER_RESERVE: u64 = 24 * MIB;
/// What a task needs beside its guest: batches, a map's run, a part's writer.
pub const TASK_RESERVE: u64 = 24 * MIB;
/// How much of that the copies of large records may take.
pub const COPY_RESERVE: u64 = 16 * MIB;
/// From this size on, the copies of a record count.
pub const LARGE_RECORD_BYTES: usize = 1 << 20;
/// The sort buffer that a thread keeps for its next task, which spares the kernel clearing it again.
pub const SORT_KEPT: u64 = 64 * MIB;
/// What a task has for sorting at least, if nobody has set `--memory`.
pub const SORT_RESERVE: u64 = 64 * MIB;
/// What a guest gets however small the budget: the SDK's combiner needs it.
pub const GUEST_FLOOR: u64 = 48 * MIB;
/// The smallest budget that a worker can keep to. A smaller one only shrinks the sort buffer.
pub const WORKER_MEMORY_FLOOR: u64 = WORKER_RESERVE + TASK_RESERVE + GUEST_FLOOR;
/// One sort buffer: larger ones sort no faster than they spill and merge.
pub const SORT_BYTES: u64 = GIB;

/// Under a limit on address space (`ulimit -v`): the addresses left to the process itself...
pub const PROCESS_ADDRESSES: u64 = 512 * MIB;
/// ...those of a sort buffer, which must hold a map's run and the largest pair...
pub const SORT_ADDRESSES: u64 = 192 * MIB;
/// ...and those by which a guest's memory may grow before it has to move.
pub const GROWTH_ADDRESSES: u64 = 64 * MIB;

/// `--threads` and `--workers`: above the cores of any one machine.
pub const THREADS: u64 = 4_096;
