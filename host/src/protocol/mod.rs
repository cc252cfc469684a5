//! The messages between a coordinator and its workers.
//!
//! A worker makes two connections, so that no heartbeat waits behind data. Each starts with a
//! [`Hello`]. On the first, that stream goes on to carry [`Update`]s one way and [`Order`]s the
//! other. On the second, each further stream carries one [`Request`], or from the coordinator one
//! [`Pull`]. Workers send each other nothing but pulls.

#[cfg(any(test, fuzzing))]
pub mod fuzz;

use crate::job::{
    AttemptFile, AttemptId, Fault, FileLocations, JobConfig, Location, Outcome, Partition,
    Progress, Task, WorkerId,
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

/// Covers these messages, and the bytes of map output.
pub const VERSION: u32 = 6;

/// The part of a [`Hello`] that no version may change.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub version: u32,
    pub pid: u32,
    /// Its [`this_process`], by which it is known when it joins again.
    #[serde(default)]
    pub process: Option<u64>,
    /// Absent on the control connection, which gets a [`Welcome`]; the data connection gets `()`.
    pub ticket: Option<Ticket>,
}

/// A random number that this process keeps. Its address and its `pid` would not do: a container
/// that is started again has the same ones.
pub fn this_process() -> u64 {
    static NUMBER: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));
    *NUMBER
}

/// Ties a data connection to its worker.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub worker: WorkerId,
    pub secret: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    /// Tells this run of this job from any other.
    pub run: u64,
    pub ticket: Ticket,
    pub config: Arc<JobConfig>,
    pub shared_fs: bool,
    /// With `--cache`: the folder for the files of map outputs.
    pub map_folder: Option<Location>,
}

#[derive(Serialize, Deserialize)]
pub enum Update {
    /// Asks for this many tasks.
    Ready {
        slots: u32,
    },
    /// In place of `Ready`.
    Unable(Fault),
    Heartbeat(Vec<Progress>),
    /// Asks for one more task.
    Finished(AttemptId, Box<Outcome>),
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Run(Box<Assignment>),
    /// The tasks that follow belong to this plan.
    Revise(Arc<JobConfig>),
    Cancel(AttemptId),
    /// Removes one map output.
    Discard(AttemptId),
    /// No reducer of this total order needs the keys below this one any more.
    Release(ByteBuf),
    /// Removes every map output.
    Clear,
    End,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub task: Task,
    /// Where its files go.
    pub files: FileLocations,
    /// The maps and the reducers of its step.
    pub maps: u32,
    pub reducers: u32,
    /// [`Locations`] fetched under the same number still hold.
    pub generation: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Answered with a transfer, as are `Partner`, `Keys`, `Read` and `Relay`.
    App,
    Partner,
    /// Those of a `within`, by their digest.
    Keys(String),
    /// The ranges end to end.
    Read(Vec<(Location, Range<u64>)>),
    Relay(Pull),
    /// Followed by a transfer; answered with a `Result<Receipt>`.
    Store(AttemptId, AttemptFile),
    /// Answered with a `Result<u64>`: how often `newline` comes before `offset` in an input file.
    CountNewlines {
        file: Location,
        newline: u8,
        offset: u64,
    },
    /// Answered with `Option<Locations>`: none if one of those outputs has been lost.
    Locate {
        step: u32,
        page: u32,
    },
}

/// Where the outputs of a page of maps are.
#[derive(Default, Serialize, Deserialize)]
pub struct Locations {
    pub outputs: Vec<(AttemptId, WorkerId)>,
    /// As the coordinator sees them.
    pub addresses: BTreeMap<WorkerId, SocketAddr>,
}

/// Asks for one section of each of `attempts`, end to end, as a transfer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pull {
    pub run: u64,
    pub source: WorkerId,
    pub attempts: Vec<AttemptId>,
    pub partition: Partition,
    /// How many partitions there are.
    pub reducers: u32,
    /// The bytes that already came by another route.
    pub skip: u64,
}
