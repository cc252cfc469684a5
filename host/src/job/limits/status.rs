//! Limits on showing a job, and on `mr pipe`.

use super::{MIB, RECORD_BYTES};
use std::time::Duration;

/// How often the console looks at the report. A job that ends sooner never shows a bar.
pub const CONSOLE_TICK: Duration = Duration::from_millis(125);

/// The gap between progress lines in a log starts at the first and doubles up to the second.
pub const LOG_GAP_FIRST: Duration = Duration::from_secs(5);
pub const LOG_GAP_MOST: Duration = Duration::from_secs(60);

/// Skipped records, skipped files and counters that the console lists; the report has the rest.
pub const CONSOLE_LISTED: usize = 20;

/// Tasks that the console names for one cause of running again: about two lines.
pub const CONSOLE_TASKS: usize = 16;

/// Open connections to the status server; more wait in the listen queue. Each serves one request.
pub const STATUS_CONNECTIONS: usize = 32;

/// How long a client has to send its request, and then to take the answer.
pub const STATUS_REQUEST_TIME: Duration = Duration::from_secs(5);
pub const STATUS_RESPONSE_TIME: Duration = Duration::from_secs(60);

/// How long the server keeps a page's request for news before it answers. It takes longer for a job
/// that is slow to draw, but stays below [`STATUS_REQUEST_TIME`].
pub const PAGE_REFRESH: Duration = Duration::from_secs(1);
pub const PAGE_REFRESH_SLOWEST: Duration = Duration::from_secs(3);

/// A page that has not asked for this long is closed, and an ended job does not wait for it. That
/// is the slowest refresh, or the usual one on a link with a round trip of two seconds.
pub const STATUS_LINGER: Duration = Duration::from_secs(5);

/// How long an ended job then waits for its last answers to leave.
pub const STATUS_LAST_ANSWER: Duration = Duration::from_secs(2);

/// Open pages that an ended job waits for: far more than people watch one job.
pub const STATUS_PAGES: usize = 1_024;

/// Attempts or skipped records copied in one hold of the report's lock: well under a millisecond.
pub const COPIED_PER_LOCK: usize = 1_024;

/// The timeline's workers, and their rows in all. More would not fit a few screens.
pub const PAGE_WORKERS: usize = 64;
pub const PAGE_LANES: usize = 192;

/// Places for a bar in the timeline; attempts that share one are drawn as one bar.
pub const PAGE_BARS: usize = 6_000;

/// Columns in a chart: about four pixels each.
pub const PAGE_COLUMNS: usize = 120;

/// Steps whose partitions are drawn. A loop may have hundreds, all alike.
pub const PAGE_SHUFFLES: usize = 8;

/// Inputs, tables, conditions or parameters that the page names; a shell's pattern may have given
/// thousands of inputs.
pub const PAGE_INPUTS: usize = 8;
/// One condition, or the value of one parameter: about two lines.
pub const PAGE_FACT_BYTES: usize = 300;
/// The lines of a script or a query that stand beside a step's name.
pub const PAGE_STEP_LINES: usize = 3;

/// Rows in each of the page's lists; the report has the rest.
pub const PAGE_LISTED: usize = 100;

/// Hadoop's defaults: counters in a job, and characters in the name of one.
pub const HADOOP_COUNTERS: usize = 120;
pub const HADOOP_COUNTER_NAME: usize = 64;
/// How many of those counters are left to Hadoop. Most of its own do not count towards the limit.
pub const HADOOP_OWN_COUNTERS: usize = 20;

/// A line of `mr pipe`: the largest pair with every byte escaped, and room for its place.
pub const PIPE_LINE_BYTES: usize = 3 * RECORD_BYTES + (64 << 10);

/// The lines of one `mr pipe --side`, whose pairs are held in memory.
pub const PIPE_SIDE_BYTES: u64 = 256 * MIB;
