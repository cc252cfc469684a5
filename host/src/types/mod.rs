//! The types of cells that are stored as text: in CSV, in JSON and in the names of folders.
//!
//! | Job | Files |
//! |---|---|
//! | The grammars, each of which exists once | `number`, `time`, `words`, `json` |
//! | Deciding a column's type and spelling from its cells | `evidence`, `decide` |
//! | Reading a cell as a type, and a column as an Arrow array | `value`, `cast` |
//! | The names of types in `--type` | `names` |
//!
//! Deciding and casting must agree: a column's cells all fit the guess that they lead to, and a
//! cell that would have led to another type does not. `tests` holds both rules.

mod cast;
mod decide;
mod evidence;
mod json;
mod names;
mod number;
#[cfg(test)]
mod tests;
mod time;
mod value;
mod words;

pub use cast::{Cast, Caster, NULL_NOTICE};
pub use decide::{Decision, Table, is_like_its_column};
pub use evidence::{Evidence, Stored};
pub use names::parse_kind;
pub use number::{Number, float, is_non_finite, loose_number};
pub use time::{instant, is_other_date, lacks_zone, time_of_day, year};
pub use value::{convert, holds, is_null, not_of_kind};
pub use words::{boolean, is_null_word};
