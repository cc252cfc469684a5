//! Catalogs: named data sets, each of which becomes an input when an app first asks for it.

mod errors;
mod filter;
mod guard;
mod links;
mod masks;
mod open;
mod parse;

pub use filter::one_of;
pub use guard::{catalog_paths, check_flags};
pub use masks::parse_mask;
pub use parse::{check_data_set, load_catalog};
