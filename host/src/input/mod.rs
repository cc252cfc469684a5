//! Finding a job's files, cutting them into splits, and reading a split.
//!
//! | When | What | Files |
//! |---|---|---|
//! | Planning | From arguments to files | `find`, `copies`, `archives`, `convert`, `inputs` |
//! | Planning | Fitting each input to what the app reads | `columns`, `kinds`, `sample`, `pruned`, `guesses`, `schema`, `small`, `settle`, `first`, `cut` |
//! | In a task | From a split to batches | `reader`, `table`, `rows`, `typed`, `last_record` |
//! | Both | `--where`, `--type` and Hive's folders | `filter`, `given`, `partition` |
//! | Both | Skipping what an app's own condition rules out | `scan` |
//! | Both | Data sets, and keeping from an app what is not its share | `catalog`, `private`, `describe` |
//! | After a fault | Its line, and what to advise | `locate`, `advice`, `review`, `whole_records` |

mod advice;
mod answers;
mod archives;
mod catalog;
mod columns;
mod convert;
mod copies;
mod cut;
mod describe;
mod filter;
mod find;
mod first;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod given;
mod guesses;
#[cfg(any(test, fuzzing))]
mod in_memory;
mod inputs;
mod kinds;
mod last_record;
mod locate;
mod partition;
mod private;
mod pruned;
mod reader;
mod review;
mod rows;
mod sample;
mod scan;
mod schema;
mod settle;
mod small;
mod stored_types;
mod table;
#[cfg(test)]
mod tests;
mod typed;
mod whole_records;

pub use advice::advise_on_row;
pub use answers::{check_answers, note_input_types};
pub use catalog::{catalog_paths, check_data_set, check_flags, load_catalog, one_of, parse_mask};
pub use cut::{SplitCount, can_divide, content_size, cut, uncut};
pub use describe::Description;
pub use filter::parse_filter;
pub use find::{DELTA_BEGUN, DeltaFile, DeltaSnapshot, delta_actions, delta_snapshot, find};
pub use inputs::{EvidenceStore, Extent, Inputs, Planning};
pub use locate::MapInput;
pub use partition::fields_of as folder_fields;
pub use reader::Reader;
pub use whole_records::row_as_json;
