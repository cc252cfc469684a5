//! What a plan leaves for the tasks of one step.

use datafusion::common::{Result, internal_datafusion_err};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

#[derive(Serialize, Deserialize)]
pub struct Program {
    /// One for each source.
    pub maps: Vec<Fragment>,
    pub reduce: Option<(Arrival, Fragment)>,
    /// The host counts reducers by the size of the files, which may hold far more than it thinks.
    pub least_partitions: u32,
}

/// The share of the query that one task runs.
#[derive(Serialize, Deserialize)]
pub struct Fragment {
    /// A physical plan of one partition, as [`crate::codec`] writes it.
    pub plan: ByteBuf,
    pub sink: Sink,
    pub operations: Numbering,
}

/// The numbers of a fragment's operations among those of its step.
#[derive(Default, Serialize, Deserialize)]
pub struct Numbering {
    /// For each node of the plan, after its inputs.
    pub nodes: Vec<Option<u32>>,
    pub reads: u32,
    pub writes: u32,
}

/// Where a fragment's rows go. A plan may have columns past `columns`, which only serve as keys.
#[derive(Clone, Serialize, Deserialize)]
pub enum Sink {
    /// Into the step's output, for a later step.
    Stored,
    /// To the reducer that their `keys` hash to, as its input `tag`.
    Hashed { tag: u32, keys: Vec<usize>, columns: usize },
    /// Through the host's sort.
    Sorted(Sorting),
    /// Into the step's output, as dicts for Python. Doubted text has the number of its class.
    Records { names: Vec<String>, types: Vec<String>, classes: Vec<Option<u32>> },
    /// Into the job's output, with these types.
    Result(Vec<String>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sorting {
    pub keys: Vec<SortKey>,
    /// The rows of each value of these columns are sorted apart. Without any, all rows are together.
    pub partition_by: Vec<usize>,
    pub columns: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SortKey {
    pub column: usize,
    pub descending: bool,
    pub nulls_first: bool,
}

/// How rows reach a reducer.
#[derive(Clone, Serialize, Deserialize)]
pub enum Arrival {
    /// All at one reducer.
    Gathered,
    /// The fragment runs once for each partition.
    Hashed,
    /// `schema` is that of the maps' plans.
    Sorted { sorting: Sorting, schema: ByteBuf },
}

pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("plain data")
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| internal_datafusion_err!("a bad program: {error}"))
}
