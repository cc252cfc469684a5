//! Python's values as bytes: a tag, and then what the tag needs. The Python runtime has the same
//! format, in `guest-sdk/runtime/src/encoding.rs`.

mod read;
#[expect(dead_code, reason = "some are only for the Python runtime")]
mod tags;
mod write;

pub use read::{read, read_rows, take};
use tags::*;
pub use write::{Writer, request, write_row, write_tuple};

/// `None`, as a whole value.
pub const NULL: &[u8] = &[NONE];
