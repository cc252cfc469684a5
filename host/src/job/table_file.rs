//! What a table's log says of one of its files, beyond the file's partition.

use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableFile {
    /// The table's columns, if the file may hold them under other names or in narrower types.
    /// They are the JSON of a list of [`MappedField`], since they may nest deeper than a message can.
    pub columns: Option<Arc<str>>,
    /// The numbers of its rows that no longer count, as a Delta deletion vector. Empty if all do.
    #[serde(with = "serde_bytes")]
    pub deleted: Vec<u8>,
}

/// A column of a table, or a field of a struct in one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MappedField {
    pub name: String,
    pub stored_as: StoredAs,
    pub value: MappedValue,
}

/// How a field is found in a Parquet file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StoredAs {
    Name(String),
    Id(i32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MappedValue {
    AsStored,
    /// A file may hold it as a narrower float.
    Double,
    List(Box<MappedValue>),
    Map(Box<[MappedValue; 2]>),
    Struct(Vec<MappedField>),
}
