//! Output formats, whole outputs, Parquet in both directions, and S3.

mod delta;
mod duckdb;
mod folder;
mod formats;
mod named;
mod parquet;
mod parquet_types;
mod partitions;
mod readers;
mod s3;
mod s3_faults;
mod s3_mock;
mod s3_tables;

use crate::support::Ran;
use serde_json::Value;

/// The rows that a job printed as JSON Lines.
fn rows(ran: &Ran) -> Vec<Value> {
    ran.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
