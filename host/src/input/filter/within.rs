//! Whether a cell is one of the keys of a `within`. As with a policy's values, text matches only itself.

use super::value::{kind_of, without_padding};
use super::{Answers, Known};
use crate::job::{ColumnKind, ColumnType, KeySet, ValueKind};
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_buffer::BooleanBuffer;

/// A float of more digits may be a neighbour of the integer that was meant.
const FLOAT_DIGITS: usize = 15;

/// The keys that a stored cell stands for: its text, and for a typed number such as `7.00` also `7`.
pub fn spellings(cell: &[u8], kind: ValueKind) -> impl Iterator<Item = &[u8]> {
    let bare = match kind {
        ValueKind::Number => Some(without_padding(cell)),
        ValueKind::Float => Some(without_padding(cell)).filter(|it| it.len() <= FLOAT_DIGITS),
        _ => None,
    };
    std::iter::once(cell).chain(bare.filter(|bare| bare.len() < cell.len()))
}

/// `None` if nothing can be said.
pub(super) fn is_key(cell: &Known, keys: &KeySet) -> Option<Answers> {
    match cell {
        Known::Null => Some(Answers::NULL),
        Known::Cell(text, kind) => {
            Some(Answers::just(spellings(text, *kind).any(|it| keys.has(it))))
        }
        Known::Within(bounds, ValueKind::Number) => {
            let integer =
                |bound: &Option<Vec<u8>>| str::from_utf8(bound.as_ref()?).ok()?.parse().ok();
            let has_any = keys.has_integer_between(integer(&bounds.min)?, integer(&bounds.max)?);
            (!has_any).then(|| Answers::just(false))
        }
        _ => None,
    }
}

/// The same for each row of an array, if it has a usual type. The bit of a null means nothing.
pub(super) fn are_keys(array: &ArrayRef, of: &ColumnType, keys: &KeySet) -> Option<BooleanBuffer> {
    fn each<T: Copy + Into<i64>>(values: &[T], keys: &KeySet) -> BooleanBuffer {
        BooleanBuffer::collect_bool(values.len(), |row| keys.has_integer(values[row].into()))
    }
    if *of == ColumnType::Kind(ColumnKind::Text) {
        let texts = array.as_string_opt::<i32>()?;
        return Some(BooleanBuffer::collect_bool(array.len(), |row| {
            keys.has(texts.value(row).as_bytes())
        }));
    }
    (kind_of(of.kind()) == ValueKind::Number).then_some(())?;
    let wide = array.as_primitive_opt::<Int64Type>().map(|it| each(it.values(), keys));
    wide.or_else(|| Some(each(array.as_primitive_opt::<Int32Type>()?.values(), keys)))
}
