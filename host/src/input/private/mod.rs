//! Restricted data sets: keeping from an app the rows and fields that are not its share.
//!
//! Records pass through `rows` alone, which lies below the sandbox, the search for bad records and
//! every message. The readers beneath it see whole files, so whatever else they give is replaced:
//! their errors in `conceal`, their lists of fields in `columns`, and the names of files when the
//! data set is opened.
//!
//! | File | Job |
//! |---|---|
//! | `screen` | Whether a name is shown, hidden, masked, or the parent of such a field |
//! | `masks` | What a mask makes of a value |
//! | `prune` | Removing what is hidden from a nested value, and from its type |
//! | `rows` | A piece's rows, as the app may see them |
//! | `columns` | The fields that the app may know of and ask for |
//! | `conceal` | Errors without the data in them |
//! | `keys` | The keys that a data set gives to another's `within` |
//! | `check` | That each field which the catalog names exists |

mod check;
mod columns;
mod conceal;
mod keys;
mod masks;
mod prune;
mod rows;
mod screen;

pub use check::{Named, unknown_fields};
pub use columns::OwnRows;
pub use conceal::{conceal, concealed, log_for_owner};
pub use keys::KeySearch;
pub use rows::ShownRows;
pub use screen::is_wholly_shown;
