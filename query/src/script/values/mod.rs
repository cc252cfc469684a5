//! Python's values as bytes: a tag, and then what the tag needs. The Python runtime has the same
//! format, in `guest-sdk/runtime/src/value.rs`.

mod read;
mod write;

pub use read::{read, read_rows, take};
pub use write::{Writer, request, write_row, write_tuple};

/// `None`, as a whole value.
pub const NULL: &[u8] = &[NONE];

const NONE: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT: u8 = 4;
const TEXT: u8 = 5;
const BYTES: u8 = 6;
const TUPLE: u8 = 7;
const LIST: u8 = 8;
const DICT: u8 = 9;
const DATE: u8 = 10;
const TIME: u8 = 11;
const DECIMAL: u8 = 12;
const ENCODED: u8 = 13;
const DOUBTED: u8 = 16;
const JSON: u8 = 17;
const NANOSECONDS: u8 = 18;
