//! Tables: their fields, a row as it is read, and a row as it is shuffled and written.

mod cell;
mod cells;
mod member;
mod nested;
mod probe;
mod row;
mod scalar;
mod structs;
mod texts;
mod typed;
mod writer;

pub use cells::Cells;
pub(crate) use member::fields_of;
pub(crate) use nested::nested_types;
pub use row::Row;
pub(crate) use scalar::Scalar;
pub(crate) use structs::StructReader;
pub(crate) use typed::Typed;
pub(crate) use writer::Writer;

use crate::wit::{ColumnKind, ColumnSpec};

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name in a CSV header, a JSON object or a Parquet schema.
    pub name: String,
    /// The form of its cells.
    pub kind: Kind,
}

impl Field {
    /// A field with this name and kind.
    pub fn new(name: impl Into<String>, kind: Kind) -> Field {
        Field { name: name.into(), kind }
    }

    /// The place of the field that the user means by `name`: the one with exactly that name, or
    /// else the only one that differs from it just in case, spaces, `_` and `-`.
    pub fn find(fields: &[Field], name: &str) -> Option<usize> {
        let apart = |c: char| c.is_whitespace() || matches!(c, '_' | '-' | '\u{feff}' | '\u{200b}');
        let fold = |name: &str| name.to_lowercase().replace(apart, "");
        let only = |same: &dyn Fn(&str) -> bool| {
            let mut places = (0..fields.len()).filter(|&place| same(&fields[place].name));
            places.next().filter(|_| places.next().is_none())
        };
        only(&|field| field == name).or_else(|| only(&|field| fold(field) == fold(name)))
    }
}

impl<T: AsRef<str>> From<T> for Field {
    fn from(name: T) -> Field {
        Field::new(name.as_ref(), Kind::Text)
    }
}

/// What a column holds. A cell of any kind but `Bytes` is text, and any field can be read as
/// `Text` or `Json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Any text.
    Text,
    /// Any bytes.
    Bytes,
    /// `true` or `false`.
    Boolean,
    /// An `i64`, in decimal.
    Integer,
    /// A `u64`, in decimal.
    Unsigned,
    /// An `f64`, in decimal.
    Float,
    /// An exact number, with this precision and scale.
    Decimal(u8, u8),
    /// Such as `2024-02-29`.
    Date,
    /// As in RFC 3339, with this many digits after the seconds' point (3, 6 or 9). If `true` it is
    /// an instant and ends in `Z`; otherwise it is a time on a wall clock.
    Timestamp(u8, bool),
    /// JSON text.
    Json,
}

macro_rules! same_kinds {
    ($($kind:ident)*) => {
        #[doc(hidden)]
        impl From<Kind> for ColumnKind {
            fn from(kind: Kind) -> ColumnKind {
                match kind {
                    $(Kind::$kind => ColumnKind::$kind,)*
                    Kind::Decimal(precision, scale) => ColumnKind::Decimal((precision, scale)),
                    Kind::Timestamp(digits, utc) => ColumnKind::Timestamp((digits, utc)),
                }
            }
        }

        #[doc(hidden)]
        impl From<ColumnSpec> for Field {
            fn from(ColumnSpec { name, kind }: ColumnSpec) -> Field {
                let kind = match kind {
                    $(ColumnKind::$kind => Kind::$kind,)*
                    ColumnKind::Decimal((precision, scale)) => Kind::Decimal(precision, scale),
                    ColumnKind::Timestamp((digits, utc)) => Kind::Timestamp(digits, utc),
                };
                Field { name, kind }
            }
        }
    };
}

same_kinds!(Text Bytes Boolean Integer Unsigned Float Date Json);

#[doc(hidden)]
impl From<&Field> for ColumnSpec {
    fn from(field: &Field) -> ColumnSpec {
        ColumnSpec { name: field.name.clone(), kind: field.kind.into() }
    }
}
