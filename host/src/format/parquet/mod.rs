//! Apache Parquet, through the Arrow reader and writer of the `parquet` crate.
//!
//! | Reading | Files |
//! |---|---|
//! | Bytes, and the memory that the file may take | `source` |
//! | The footer, with its schema and its row groups | `footer`, `schema`, `groups` |
//! | Pages, unpacked and checked | `pages`, `header`, `codec`, `guard`, `runs` |
//! | Arrow arrays | `decoder` |
//! | A column as the app asked for it, through `format::columns` | `cells` |
//! | Batches of rows, less the row groups that `--where` rules out | `reader`, `statistics` |
//! | A Delta table's names for the columns, and its deleted rows | `mapping`, `deleted` |
//! | Dates that Spark wrote in another calendar | `calendar` |
//! | Rows and bounds, for a table's log | `summary` |
//! | Sizes and ranges, for an app that plans | `estimate` |
//! | One type for a column across files | `widen` |
//!
//! The crate allocates for whatever a file claims, so we read footers and page headers ourselves
//! and hand it only what has been checked.
//!
//! Writing goes from Arrow arrays to row groups (`writer`), whose types are chosen in `stored`.

mod calendar;
mod cells;
mod codec;
mod decoder;
mod deleted;
mod error;
mod estimate;
mod footer;
mod groups;
mod guard;
mod header;
mod join;
mod mapping;
mod pages;
mod reader;
mod runs;
mod schema;
mod source;
mod statistics;
mod stored;
mod summary;
#[cfg(test)]
mod tests;
mod widen;
mod writer;

pub use decoder::Form;
pub use deleted::DeletedRows;
pub use estimate::estimate;
pub use join::join;
pub use reader::{Reader, columns};
pub use summary::{ColumnSummary, Summary, summary};
pub use widen::{shared_types, widen};
pub use writer::{Writer, check};
