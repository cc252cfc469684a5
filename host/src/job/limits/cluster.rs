//! Limits and deadlines of the scheduler and the network.

use std::time::Duration;

/// How often a worker reports its progress, and a connection that has nothing to say is probed.
pub const HEARTBEAT: Duration = Duration::from_millis(250);

/// A worker or a connection that is silent for this long is lost. Twelve heartbeats outlast packet
/// loss and a busy machine, and its tasks still start elsewhere within 5 s.
pub const SILENCE: Duration = Duration::from_secs(3);

/// How often the coordinator checks deadlines and refreshes the report. No task waits for it.
pub const TICK: Duration = Duration::from_millis(100);

/// An attempt that does no work at all for this long is stuck in I/O, and has failed. It is above
/// the retries of an S3 client.
pub const STALL: Duration = Duration::from_secs(600);

/// A worker that cannot stop a cancelled attempt within this time is lost.
pub const CANCEL_WAIT: Duration = Duration::from_secs(120);

/// A transfer that moves no byte for this long has failed, though its peer is alive.
pub const TRANSFER_WAIT: Duration = Duration::from_secs(60);

/// Failures of a disk or a network that one task may meet; the last fails the job.
pub const TASK_TRIES: u8 = 4;

/// Workers that may die while they run one task; the last fails the job. Bad luck can strike a long
/// task twice, but hardly four times.
pub const TASK_DEATHS: usize = 4;

/// The same when at most one worker is left, which the task would otherwise take too.
pub const TASK_DEATHS_IN_SMALL_CLUSTER: usize = 3;

/// After this many, the task gets a worker to itself, so that the next death is known to be its own.
pub const DEATHS_BEFORE_ISOLATION: usize = 2;

/// A worker that sent anything this shortly before an attempt began was alive then: four heartbeats.
pub const SURELY_ALIVE: Duration = Duration::from_secs(1);

/// How often one task may have its output damaged or lose its worker, also one that leaves in good
/// order or comes back. It is far above bad luck.
pub const TASK_LOSSES: u8 = 32;

/// Failures in a row, or damaged outputs, after which a worker is set aside.
pub const WORKER_STRIKES: u32 = 3;

/// A worker gets no work for this long for each failure in a row, so that a passing fault does not
/// use up a task's tries at once.
pub const REST: Duration = Duration::from_millis(400);

/// How long a task that every worker's caps refuse waits for one that is still starting.
pub const CAPPED_WAIT: Duration = Duration::from_secs(2);

/// An attempt gets a backup once it has run this long, and this many times what its size predicts.
/// Below that, the difference is noise.
pub const BACKUP_AFTER: Duration = Duration::from_secs(4);
pub const BACKUP_SLOWNESS: f64 = 3.0;

/// Tasks that failed before and are considered for one free slot: it keeps an event cheap.
pub const RETRIES_SCANNED: usize = 16;

/// Attempts that one worker runs at once.
pub const SLOTS: usize = 4_096;

/// For one try at a handshake: three round trips around the world.
pub const CONNECT_WAIT: Duration = Duration::from_secs(1);

/// For a peer's handshake and hello together.
pub const HELLO_WAIT: Duration = Duration::from_secs(10);

/// How long a worker without `--stay` waits for its coordinator to start, and to come back.
pub const JOIN_WAIT: Duration = Duration::from_secs(3_600);
pub const REJOIN_WAIT: Duration = Duration::from_secs(30);

/// Between a refused try at joining and the next.
pub const JOIN_PAUSE: Duration = Duration::from_millis(100);

/// A job with `--listen` answers for at least this long, which is above the longest pause between a
/// waiting worker's packets. So that worker hears of even the shortest job, and exits with it.
pub const LEAST_LISTEN: Duration = Duration::from_millis(700);

/// How long a peer that could not be reached is fetched from through the coordinator.
pub const RELAY_SPELL: Duration = Duration::from_secs(60);

/// How long an ending job waits for its workers to hear of it, and a worker for its attempts to
/// stop. Only one that is frozen or stuck takes it all.
pub const GOODBYE_WAIT: Duration = Duration::from_millis(500);

/// A process of `--workers` that does not join, or join again, within this time is replaced.
pub const CHILD_ABSENCE: Duration = Duration::from_secs(10);

/// How long a signal waits for a job that is stuck in I/O, such as on a pipe that nobody reads.
pub const STOP_WAIT: Duration = Duration::from_secs(10);

/// How often a process of `--workers` is replaced.
pub const CHILD_RESTARTS: u32 = 32;

/// A hello, which has a few numbers.
pub const HELLO_BYTES: usize = 4 << 10;

/// A request for data: a path, or a page of attempts and two keys.
pub const REQUEST_BYTES: usize = 1 << 20;

/// Any other message. The largest are a split of many files and an outcome with many bad records.
pub const MESSAGE_FRAME_BYTES: usize = 128 << 20;

/// Messages are not recursive; the deepest has eight levels.
pub const MESSAGE_DEPTH: usize = 24;

/// Map locations in one answer.
pub const LOCATIONS_PER_PAGE: u32 = 2_048;

/// A map's output is small if it has at most this much for each reducer, and in all. Copying so
/// little costs less than a read for each reducer.
pub const SMALL_SECTION_BYTES: u64 = 2 << 10;
pub const SMALL_MAP_OUTPUT_BYTES: u64 = 1 << 20;

/// A worker consolidates small outputs if a reducer asks it for this many at once, and the step has as
/// many reducers. That seldom happens with more workers than [`FETCH_SOURCES`].
pub const CONSOLIDATE_FROM: usize = 16;

/// The small outputs that go into one file. They are sorted in memory.
pub const CONSOLIDATED_BYTES: u64 = 4 << 20;

/// Workers that one reducer fetches from at once.
pub const FETCH_SOURCES: usize = 4;

/// What a worker holds of data that has arrived and is not yet read, shared among its streams.
pub const RECEIVE_BYTES: usize = 8 << 20;

/// The least and the most for one stream: less stalls a fast link, and more gains nothing.
pub const STREAM_WINDOW: (usize, usize) = (64 << 10, 2 << 20);

/// Data sent on one connection and not yet acknowledged.
pub const SEND_BYTES: u64 = 4 << 20;

/// The unit in which a transfer is read from a disk or written to one.
pub const CHUNK_BYTES: usize = 256 << 10;

/// Transfers at once on one connection; more wait their turn.
pub const STREAMS: u32 = 1_024;

/// Threads that read and write disks for transfers.
pub const DISK_THREADS: usize = 16;

/// The journal gathers entries for this long before each write. A job that ends sooner never
/// pays for one.
pub const JOURNAL_DELAY: Duration = Duration::from_millis(100);

/// Distinct warnings in a job.
pub const WARNINGS: usize = 100;

/// How long other jobs spare the folder of one that could be resumed, or that saved a record.
pub const WORK_KEPT: Duration = Duration::from_secs(7 * 24 * 3_600);

/// Small files that a worker asks its coordinator for at once, and their size together: a round
/// trip for each would cost more than reading it.
pub const FILES_PER_READ: usize = 128;
pub const BYTES_PER_READ: u64 = 512 << 10;

/// How often a job tries to make its work folder while others remove it. Each try takes microseconds.
pub const WORK_CLAIMS: usize = 1_000;
