//! Tables as typed batches, into an app and out of it.

mod hostile;
mod reading;
mod round_trip;
mod scans;
mod sdk;

use crate::support::{Dir, Ran};
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use std::sync::Arc;

fn columnar(dir: &Dir, args: &str) -> Ran {
    dir.run("columnar", args)
}

/// What the app copies, as JSON Lines.
#[track_caller]
fn copied(dir: &Dir, args: &str) -> String {
    columnar(dir, &format!("--output-format jsonl {args}")).ok().text().into()
}

/// The rows that the app is given.
#[track_caller]
fn given(dir: &Dir, args: &str) -> u64 {
    columnar(dir, &format!("--param show=nothing {args}")).ok();
    dir.report()["counters"]["rows"].as_u64().unwrap_or(0)
}

/// A Parquet file, as another program writes one, with so many rows in each group.
pub fn parquet(columns: Vec<(&str, ArrayRef)>, group_rows: usize) -> Vec<u8> {
    let columns = columns.into_iter().map(|(name, it)| (name, it.clone(), it.is_nullable()));
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(group_rows));
    let mut file =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    file.write(&batch).unwrap();
    file.into_inner().unwrap()
}

fn numbers(numbers: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(numbers))
}

fn strings(strings: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(strings))
}
