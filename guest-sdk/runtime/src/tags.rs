//! The first byte of a value between tasks. The query runtime has a link to this file.

pub const NONE: u8 = 0;
pub const FALSE: u8 = 1;
pub const TRUE: u8 = 2;
pub const INT: u8 = 3;
pub const FLOAT: u8 = 4;
pub const TEXT: u8 = 5;
pub const BYTES: u8 = 6;
pub const TUPLE: u8 = 7;
pub const LIST: u8 = 8;
pub const DICT: u8 = 9;
pub const DATE: u8 = 10;
pub const TIME: u8 = 11;
pub const DECIMAL: u8 = 12;
pub const ENCODED: u8 = 13;
/// No value: a sum of floats with what rounding took from it, as a fold's state.
pub const PARTIAL_SUM: u8 = 14;
/// No value: the key as the map spelled it follows, and then the value.
pub const SPELLING: u8 = 15;
/// Text, and then the number of its class in `_doubts.py`.
pub const DOUBTED: u8 = 16;
/// Only the query runtime writes these: JSON text, and nanoseconds before the time that has them.
pub const JSON: u8 = 17;
pub const NANOSECONDS: u8 = 18;
/// Only within a shuffle: a hash of a row's names, and then its values.
pub const ROW: u8 = 19;
