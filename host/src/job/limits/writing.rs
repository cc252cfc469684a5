//! Limits on storage and on writing parts.

use std::time::Duration;

/// What a writer hands on at once: few system calls, yet still in the L2 cache when it is hashed.
/// The kernel keeps it in one page of that size, which a part can take over from used-up map output.
pub const WRITE_BLOCK_BYTES: usize = 64 << 10;

/// One piece of an S3 upload. One is filled while another is sent.
pub const S3_CHUNK_BYTES: usize = 8 << 20;

/// The pieces that S3 allows an object, so a part there holds at most 78 GiB.
pub const S3_CHUNKS: usize = 10_000;

/// Objects under one S3 prefix. The listing is held in memory.
pub const S3_OBJECTS: usize = 10_000_000;

/// Uploads that a commit completes at once.
pub const S3_COMPLETIONS: usize = 16;

/// The wait for an S3 connection, and for a server that has never answered.
pub const S3_CONNECT: Duration = Duration::from_secs(5);

/// The wait for an answer from S3, or for more of it. A piece of an upload must fit in this time.
pub const S3_SILENCE: Duration = Duration::from_secs(60);

/// A request of up to this size is sent again if it has no answer after this long, and so is one
/// whose answer stops. A new connection usually does better; the second try gets the full wait.
pub const S3_SMALL_REQUEST_BYTES: usize = 1 << 20;
pub const S3_FIRST_WAIT: Duration = Duration::from_secs(10);

/// A failed S3 request is sent again, after growing pauses, until it is this old. That outlasts
/// throttling, and the task has retries of its own.
pub const S3_RETRY_TIME: Duration = Duration::from_secs(30);
pub const S3_LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// The wait for S3 to drop an upload. It is only tidying: once one takes longer, the rest stay.
pub const S3_ABORT: Duration = Duration::from_secs(5);

/// The workers free a total order's map output in this many portions, as its reduce uses them up.
pub const RELEASES: usize = 8;

/// Named outputs beside the main one, and the length of a name. Jobs have two or three.
pub const NAMED_OUTPUTS: usize = 64;
pub const OUTPUT_NAME_BYTES: usize = 64;

/// The partition folders of a job: eleven years by the hour. A task and the coordinator each hold
/// their names.
pub const PARTITION_FOLDERS: usize = 100_000;

/// The parts in those folders. The coordinator holds a few hundred bytes for each.
pub const FOLDER_PARTS: usize = 1_000_000;

/// One `column=value`, escaped: the longest name that file systems take.
pub const FOLDER_NAME_BYTES: usize = 255;

/// All the folders above a part. It leaves room for a prefix in the 1,024 bytes of an S3 key.
pub const FOLDER_PATH_BYTES: usize = 640;

/// The rows that a task holds for parts in folders before it spills them.
pub const SPOOL_BYTES: usize = 4 << 20;

/// Files that are flushed to disk at once, which lets a file system commit them together.
pub const FILES_SYNCED_AT_ONCE: usize = 8;
