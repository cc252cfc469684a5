//! Each file format, read and written.

pub mod arrow;
pub mod columns;
pub mod pairs;
pub mod parquet;
pub mod read;
mod thrift;
pub mod workbook;
pub mod write;
