//! Fast ways through text.

#[cfg(feature = "pattern")]
mod dfa;
mod edges;
mod letters;
#[cfg(feature = "pattern")]
mod literal;
mod newlines;
mod number_key;
#[cfg(feature = "pattern")]
mod pattern;
mod words;

#[doc(hidden)]
pub use newlines::record_ends;

pub use number_key::number_key;
#[cfg(feature = "pattern")]
pub use pattern::Pattern;
pub use words::{Words, words};

#[cold]
pub(crate) fn not_utf8() -> crate::Error {
    crate::Error::bad_record("the text is not UTF-8: name its encoding, as in --encoding latin1")
}
