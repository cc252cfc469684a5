//! The journal: entries in order, written in groups by a thread of its own.
//!
//! What survives a crash is always a prefix, so no part is there without the ranges and the earlier
//! steps that it came from.

use super::fingerprint::{Fingerprint, Inodes};
use crate::job::{
    AttemptId, During, Fault, Partition, Result, SplitRule, TaskId, TaskResult, is_exhaustion,
    limits,
};
use crate::scheduler::FirstWin;
use redb::backends::FileBackend;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

const VERSION: u32 = 1;
const FORMAT: TableDefinition<&str, u32> = TableDefinition::new("format");
const ENTRIES: TableDefinition<u64, &[u8]> = TableDefinition::new("entries");
const CACHE_BYTES: usize = 1 << 20;

type AnyResult<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Journals hold the names of these variants and fields, and of those within them.
#[derive(Serialize, Deserialize)]
pub enum JournalEntry {
    /// A run began.
    Run {
        epoch: u64,
        job: Fingerprint,
        #[serde(default)]
        split_rule: SplitRule,
        /// Absent from the journals of the first release.
        #[serde(default)]
        inodes: Option<Inodes>,
    },
    /// A step began, with splits and reducers that have this hash.
    Step {
        step: u32,
        #[serde(default)]
        round: u32,
        layout: u64,
    },
    Ranges {
        step: u32,
        #[serde(default)]
        round: u32,
        slices: Vec<Partition>,
    },
    Won(Box<WinEntry>),
    /// The plan was revised after this step, whose parts took `bytes`. Its notes are in its wins.
    Revised {
        step: u32,
        bytes: u64,
        /// As in the new plan.
        partner: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct WinEntry {
    pub task: TaskId,
    pub attempt: AttemptId,
    #[serde(rename = "known")]
    pub first_win: FirstWin,
    pub done: TaskResult,
    /// The task must run again, as a job that resumes has found.
    #[serde(skip)]
    pub is_damaged: bool,
}

pub struct Journal(Arc<JournalFile>, Option<JoinHandle<()>>);

struct JournalFile {
    path: PathBuf,
    queue: Mutex<Queue>,
    changed: Condvar,
    /// Held while the file is made. True once that must not happen any more.
    abandoned: Mutex<bool>,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<JournalEntry>,
    /// How many entries there are, and how many of them are on the disk.
    appended: u64,
    durable: u64,
    hurry: bool,
    closed: bool,
    fault: Option<Fault>,
}

impl Journal {
    /// Gives the entries that the file at `path` holds, if there is one.
    pub fn open(path: PathBuf) -> Result<(Journal, Vec<JournalEntry>)> {
        let unreadable = |error| {
            Fault::usage(format!("cannot resume from {}: {error}", path.display()))
                .help("without --resume, the job starts afresh")
        };
        // Only a journal that can be opened may be called damaged.
        if let Err(error) = File::open(&path)
            && is_exhaustion(&error)
        {
            return Err(error).during(|| format!("open {}", path.display()));
        }
        let found = path.exists().then(|| read(&path)).transpose().map_err(unreadable)?;
        let (database, entries) = found.map_or((None, Vec::new()), |(db, all)| (Some(db), all));
        let count = entries.len() as u64;
        let queue = Mutex::new(Queue { appended: count, durable: count, ..Queue::default() });
        let shared =
            Arc::new(JournalFile { path, queue, changed: Condvar::new(), abandoned: false.into() });
        let writer = shared.clone();
        let thread = std::thread::Builder::new().name("journal".into());
        let started = thread.spawn(move || writer.write_all(database));
        Ok((Journal(shared, Some(started.during(|| "start the journal")?)), entries))
    }

    /// The entry is safe once [`Journal::durable`] has reached the number that this gives.
    pub fn append(&self, entry: JournalEntry) -> u64 {
        let mut queue = self.0.queue();
        queue.waiting.push(entry);
        queue.appended += 1;
        if queue.waiting.len() == 1 {
            self.0.changed.notify_all();
        }
        queue.appended
    }

    /// The number of the last entry.
    pub fn appended(&self) -> u64 {
        self.0.queue().appended
    }

    pub fn durable(&self) -> Result<u64> {
        let queue = self.0.queue();
        queue.fault.clone().map_or(Ok(queue.durable), Err)
    }

    /// Waits until every entry is on the disk, or the journal has failed.
    pub fn sync(&self) {
        let mut queue = self.0.queue();
        queue.hurry = true;
        self.0.changed.notify_all();
        let behind = |queue: &mut Queue| queue.durable < queue.appended && queue.fault.is_none();
        self.0.changed.wait_while(queue, behind).unwrap_or_else(PoisonError::into_inner).hurry =
            false;
    }

    /// Closes the journal of a job that may be resumed.
    pub fn flush(&mut self) {
        self.sync();
        self.abandon();
        self.1.take().map(JoinHandle::join);
    }

    /// Closes a journal that nobody will read, without waiting for the disk.
    pub fn abandon(&self) {
        *self.0.abandoned.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.0.queue().closed = true;
        self.0.changed.notify_all();
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.abandon();
    }
}

impl JournalFile {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_all(&self, mut database: Option<Database>) {
        while let Some((first, entries)) = self.next_group() {
            let written = match &database {
                Some(database) => write(database, first, &entries),
                None => self.create(&entries).map(|made| database = made),
            };
            let mut queue = self.queue();
            match written {
                Ok(()) => queue.durable = first + entries.len() as u64,
                Err(error) => {
                    let what = format!("cannot write {}: {error}", self.path.display());
                    (queue.fault, queue.closed) = (Some(Fault::engine(what)), true);
                }
            }
            self.changed.notify_all();
        }
    }

    fn next_group(&self) -> Option<(u64, Vec<JournalEntry>)> {
        let idle = |queue: &mut Queue| queue.waiting.is_empty() && !queue.closed;
        let queue = self.changed.wait_while(self.queue(), idle).ok()?;
        let can_wait = |queue: &mut Queue| !queue.hurry && !queue.closed;
        let mut queue =
            self.changed.wait_timeout_while(queue, limits::JOURNAL_DELAY, can_wait).ok()?.0;
        (!queue.closed).then(|| (queue.durable, std::mem::take(&mut queue.waiting)))
    }

    /// The file gets its name only once it is whole. Gives nothing if the journal is abandoned.
    fn create(&self, entries: &[JournalEntry]) -> AnyResult<Option<Database>> {
        let alive = || self.abandoned.lock().ok().filter(|abandoned| !**abandoned);
        let draft = self.path.with_extension("new");
        let options = File::options().read(true).write(true).create(true).truncate(true).clone();
        let Some(file) = alive().map(|_guard| options.open(&draft)) else { return Ok(None) };
        let database = Database::builder()
            .set_cache_size(CACHE_BYTES)
            .create_with_backend(FileBackend::new(file?))?;
        write(&database, 0, entries)?;
        alive().map(|_guard| fs::rename(&draft, &self.path)).transpose()?;
        self.path.parent().map(|folder| File::open(folder)?.sync_all()).transpose()?;
        Ok(Some(database))
    }
}

fn write(database: &Database, first: u64, entries: &[JournalEntry]) -> AnyResult<()> {
    let transaction = database.begin_write()?;
    if first == 0 {
        transaction.open_table(FORMAT)?.insert("version", VERSION)?;
    }
    let mut table = transaction.open_table(ENTRIES)?;
    for (number, entry) in (first..).zip(entries) {
        table.insert(number, rmp_serde::to_vec_named(entry)?.as_slice())?;
    }
    drop(table);
    Ok(transaction.commit()?)
}

pub fn read(path: &Path) -> AnyResult<(Database, Vec<JournalEntry>)> {
    let database = Database::builder()
        .set_cache_size(CACHE_BYTES)
        .set_check_integrity_on_open(true)
        .open(path)?;
    let transaction = database.begin_read()?;
    let version = transaction.open_table(FORMAT)?.get("version")?.map(|version| version.value());
    if version != Some(VERSION) {
        return Err("a newer mr wrote it".into());
    }
    let mut entries = Vec::new();
    for entry in transaction.open_table(ENTRIES)?.iter()? {
        entries.push(rmp_serde::from_slice(entry?.1.value())?);
    }
    drop(transaction);
    Ok((database, entries))
}
