//! A column as an Arrow array and as the text of its cells, and the ways from each to the other.
//!
//! | From | To | Files |
//! |---|---|---|
//! | An array, typed or as Parquet stores it | [`Values`], a view of it | `values` |
//! | That view | Text; JSON for nested values | `text`, `scalar`, `as_json`, `variant` |
//! | That view | An array of a column type | `arrays` |
//! | That view | A bit for each row, for `--where` | `compare` |
//! | Text | An array of a column type | `parse`, `nested`, `builder`, `calendar` |

mod arrays;
mod as_json;
mod builder;
mod calendar;
mod compare;
mod nested;
mod parse;
pub mod scalar;
mod text;
mod values;
mod variant;

pub use builder::uuid;
pub use compare::compare;
pub use nested::{Tally, Tree};
pub use parse::{can_parse, parse};
pub use text::{TextBatches, first_cells};
pub use values::{Flaw, Leaf, Member, Shape, Values};
