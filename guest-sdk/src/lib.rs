//! Write sandboxed MapReduce apps for `mr`.
//!
//! An app is a function that describes a [`Job`]: it starts from an [`input`], maps, perhaps
//! reduces, and writes.
//!
//! ```
//! use mr_guest::{Job, Out, Params, Result, Values, input, text};
//!
//! mr_guest::app!(job);
//!
//! fn job(_: &Params) -> Result<Job> {
//!     Ok(input::lines().map(map).reduce(reduce).write())
//! }
//!
//! fn map(line: &str, out: &mut Out<String, u64>) {
//!     for word in text::words(line) {
//!         out.emit(word, 1);
//!     }
//! }
//!
//! fn reduce(word: &str, counts: Values<u64>, out: &mut Out<String, u64>) {
//!     out.emit(word, counts.sum::<u64>());
//! }
//!
//! # fn main() {
//! let output = APP.test().input("to be or not to be").run().unwrap();
//! assert_eq!(output.text, "be\t2\nnot\t1\nor\t1\nto\t2\n");
//! # }
//! ```

mod app;
mod column;
mod data;
mod error;
mod flow;
mod host;
pub mod input;
mod json;
mod named_output;
mod out;
mod params;
mod rows;
#[cfg(not(target_family = "wasm"))]
pub mod test;
pub mod text;
mod tuning;
#[doc(hidden)]
pub mod wit;

pub use app::App;
/// The calendar library behind [`Date`] and [`Timestamp`].
pub use chrono;
pub use data::{
    Data, Date, Decimal, Emit, Json, LocalTimestamp, NullableText, Number, Numeric, RawJson, Serde,
    Timestamp,
};
pub use error::{Error, Outcome, Result};
pub use flow::{IntoMapped, Job, Mapped, Setup, Step, Values, round};
pub use named_output::NamedOutput;
#[doc(hidden)]
pub use out::progress;
pub use out::{Out, Place};
pub use params::Params;
pub use rows::{Cells, Field, Kind, Row};
