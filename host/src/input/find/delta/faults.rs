//! What can be wrong with a Delta table's log.

use crate::job::{Fault, Result};
use serde::de::DeserializeOwned;

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json)
        .map_err(|error| damaged("an action is malformed").detail(error.to_string()))
}

pub fn damaged(cause: &str) -> Fault {
    Fault::input(format!("the Delta log is damaged: {cause}"))
}

pub fn outside(path: &str) -> Fault {
    Fault::input("the Delta table lists a file outside its folder, as a shallow clone does")
        .detail(path)
        .help("read the table that holds the files, or a deep clone")
}

pub fn lacks(features: &str) -> Fault {
    Fault::input(format!("the Delta table needs a reader feature that mr lacks: {features:.200}"))
        .help("have its writer drop the feature, or export the table to Parquet")
}
