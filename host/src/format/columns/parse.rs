//! Cells in the form of their kind, as an Arrow array.

use super::nested::{Tally, Tree};
use super::text::is_text;
use crate::format::write::cell;
use crate::job::{Column, ColumnKind, ColumnType, Field};
use arrow_array::{ArrayRef, BinaryArray, StringArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use std::sync::Arc;

/// Gives the field back if some cell is not of the type. Cells of `json` are taken to be JSON.
pub fn parse(field: Field, of: &ColumnType) -> Result<ArrayRef, Field> {
    match of {
        ColumnType::Kind(ColumnKind::Bytes) => Ok(Arc::new(into_strings(field))),
        ColumnType::Kind(ColumnKind::Text | ColumnKind::Json) if is_text(&field, 0, 0) => {
            let (offsets, bytes, nulls) = into_strings(field).into_parts();
            // SAFETY: `is_text` has found each cell to be UTF-8.
            Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) }))
        }
        _ => {
            let (mut tree, tally, cells) = (Tree::new(of), &mut Tally::default(), field.view());
            let parsed = (0..cells.values.len()).try_for_each(|row| {
                tally.start_row();
                tree.push(cell::present(&cells, row, of.kind()), tally)
            });
            parsed.map(|()| tree.take()).ok_or(field)
        }
    }
}

/// Whether [`parse`] takes this cell.
pub fn can_parse(cell: &[u8], of: &ColumnType) -> bool {
    parse(Field { values: Column::from_iter([cell]), nulls: Vec::new() }, of).is_ok()
}

/// The bytes stay where they are.
fn into_strings(Field { values: Column { data, ends }, nulls }: Field) -> BinaryArray {
    let nulls = (!nulls.is_empty()).then(|| {
        let mut validity = BooleanBufferBuilder::new(ends.len());
        validity.append_n(ends.len(), true);
        nulls.iter().for_each(|&row| validity.set_bit(row as usize, false));
        NullBuffer::new(validity.finish())
    });
    let offsets = [&[0], bytemuck::cast_slice::<u32, i32>(&ends)].concat();
    BinaryArray::new(OffsetBuffer::new(offsets.into()), data.into(), nulls)
}
