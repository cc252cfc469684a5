//! Keys and values, in an encoding whose bytes sort as the type does.
//!
//! A value that is the `last` in its item runs to the item's end. Any other delimits itself, and
//! then no encoding is a prefix of another.

mod compound;
mod decimal;
mod nullable;
mod number;
mod numbers;
mod numeric;
mod ordered;
pub(crate) mod partial_sum;
mod raw_json;
mod strings;
#[cfg(test)]
mod tests;
mod time;
mod wrappers;

pub(crate) use compound::encode_option;
pub use decimal::Decimal;
pub(crate) use decimal::ShortDecimals;
pub use nullable::NullableText;
pub use number::Number;
pub use numeric::Numeric;
pub use raw_json::RawJson;
pub use time::{Date, LocalTimestamp, Timestamp};
pub use wrappers::{Json, Serde};

use crate::Kind;
use std::cmp::Ordering;

/// A type that can be a key or a value.
///
/// These are `String`, `Vec<u8>`, the integers up to 64 bits, `f32`, `f64`, `bool`, `()`,
/// [`Decimal`], [`Number`], [`Date`], [`Timestamp`], [`LocalTimestamp`], [`NullableText`],
/// [`RawJson`], [`Cells`](crate::Cells), tuples of up to six, `Option`, `std::cmp::Reverse`, and
/// any serde type inside [`Serde`] or [`Json`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key or a value as it is",
    note = "wrap a list, struct or enum in `mr_guest::Serde`, as `Serde<{Self}>`; wrap a map in `mr_guest::Json`"
)]
pub trait Data: Emit<Self> + Sized + 'static {
    /// What a function borrows a key as: `str` for `String`, `[u8]` for `Vec<u8>`, else the type.
    type View: ?Sized;

    #[doc(hidden)]
    const KIND: Kind;

    /// Whether the encoding is also what the job writes.
    #[doc(hidden)]
    const VERBATIM: bool = false;

    #[doc(hidden)]
    fn decode(input: &mut &[u8], last: bool) -> Self;

    #[doc(hidden)]
    fn view<R>(item: &[u8], borrow: impl FnOnce(&Self::View) -> R) -> R;

    #[doc(hidden)]
    fn write_json(&self, out: &mut Vec<u8>);

    /// Appends `item` as the job writes it.
    #[doc(hidden)]
    #[inline]
    fn render(item: &[u8], out: &mut Vec<u8>) {
        match Self::VERBATIM {
            true => out.extend_from_slice(item),
            false => decode::<Self>(item).write_json(out),
        }
    }

    /// Appends `item` as a cell of a column that is not JSON. Gives `false` for a null.
    #[doc(hidden)]
    #[inline]
    fn render_cell(item: &[u8], out: &mut Vec<u8>) -> bool {
        Self::render(item, out);
        true
    }

    /// The order for `top` and `max_by_key`. It is that of the encodings, but for equal numbers
    /// of different scales. Most types have a quicker way to it.
    #[doc(hidden)]
    fn compare(&self, other: &Self) -> Ordering {
        let [mut ours, mut theirs] = [Vec::new(), Vec::new()];
        self.encode(&mut ours, true);
        other.encode(&mut theirs, true);
        ours.cmp(&theirs)
    }

    /// Whether this is a null or NaN, which is neither least nor greatest.
    #[doc(hidden)]
    #[inline(always)]
    fn is_missing(&self) -> bool {
        false
    }
}

/// What can be emitted as a `T`: a `T`, a reference to one, `&str` for `String`, `&[u8]` for
/// `Vec<u8>`, and tuples of such.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be emitted as `{T}`",
    note = "emit the type that `Out` declares; a list, struct or enum goes inside `mr_guest::Serde`, as `Serde(value)`"
)]
pub trait Emit<T> {
    #[doc(hidden)]
    fn encode(&self, out: &mut Vec<u8>, last: bool);

    /// The encoding as a whole item, if that already stands in memory.
    #[doc(hidden)]
    #[inline(always)]
    fn verbatim(&self) -> Option<&[u8]> {
        None
    }

    #[doc(hidden)]
    fn into_owned(self) -> T;
}

#[inline(always)]
pub(crate) fn decode<T: Data>(mut item: &[u8]) -> T {
    T::decode(&mut item, true)
}

/// The `View` of a type that is borrowed as itself.
macro_rules! viewed_as_itself {
    () => {
        type View = Self;

        #[inline(always)]
        fn view<R>(item: &[u8], borrow: impl FnOnce(&Self) -> R) -> R {
            borrow(&$crate::data::decode(item))
        }
    };
}

/// The `compare` of a type whose `Ord` agrees with its encoding.
macro_rules! compared_by_ord {
    () => {
        #[inline(always)]
        fn compare(&self, other: &Self) -> std::cmp::Ordering {
            self.cmp(other)
        }
    };
}

/// Implements `Emit` for a type and for references to it.
macro_rules! emit {
    ([$($generics:tt)*] $type:ty, |$value:ident, $out:ident, $last:pat_param| $encode:expr) => {
        impl<$($generics)*> $crate::Emit<$type> for $type {
            #[inline(always)]
            fn encode(&self, $out: &mut Vec<u8>, $last: bool) {
                let $value = self;
                $encode
            }

            #[inline(always)]
            fn into_owned(self) -> $type {
                self
            }
        }

        impl<$($generics)*> $crate::Emit<$type> for &$type where $type: Clone {
            #[inline(always)]
            fn encode(&self, out: &mut Vec<u8>, last: bool) {
                <$type as $crate::Emit<$type>>::encode(self, out, last)
            }

            #[inline(always)]
            fn into_owned(self) -> $type {
                <$type>::clone(self)
            }
        }
    };
}

pub(crate) use {compared_by_ord, emit, viewed_as_itself};

#[inline(always)]
pub(crate) fn take<'a>(input: &mut &'a [u8], len: usize) -> &'a [u8] {
    input.split_off(..len).expect("an item is as long as its encoding says")
}
