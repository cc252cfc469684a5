//! What a mask makes of one value, and of its type.

use crate::format::write::json;
use crate::job::{ColumnKind, ColumnSpec, ColumnType, Masker};
use crate::types;

/// Of a hash. With 128 bits, no two values will ever share one.
const HASH_DIGITS: usize = 32;

impl Masker {
    /// Appends the JSON of what is shown of `text`. `None` if it should be a date, and is not.
    pub(super) fn apply(&self, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match self {
            Masker::Hash(key) => {
                json::string(
                    &blake3::keyed_hash(key, text).to_hex().as_bytes()[..HASH_DIGITS],
                    out,
                );
            }
            Masker::Last(count) => {
                let text = String::from_utf8_lossy(text);
                let starts = text.char_indices().rev().take(*count as usize);
                json::string(text[starts.last().map_or(text.len(), |it| it.0)..].as_bytes(), out);
            }
            Masker::Year(order) => {
                let year = types::year(text.trim_ascii(), *order)?;
                out.extend_from_slice(itoa::Buffer::new().format(year).as_bytes());
            }
        }
        Some(())
    }

    fn kind(&self) -> ColumnKind {
        if matches!(self, Masker::Year(_)) { ColumnKind::Integer } else { ColumnKind::Text }
    }

    /// A list stays one. JSON of no known type may be one too.
    pub(super) fn masked_type(&self, of: &ColumnType) -> ColumnType {
        match of {
            ColumnType::List(item) => ColumnType::List(self.masked_type(item).into()),
            ColumnType::Kind(ColumnKind::Json) => of.clone(),
            _ => ColumnType::Kind(self.kind()),
        }
    }

    pub(super) fn masked_column(&self, column: &ColumnSpec) -> ColumnSpec {
        match (self.masked_type(&column.column_type()), &column.exact) {
            (ColumnType::Kind(kind), None) => ColumnSpec::new(&column.name, kind),
            (masked, _) => ColumnSpec::typed(&column.name, masked),
        }
    }
}
