//! Values as cells of a kind.

use super::values::{Flaw, Json, Shape, Values};
use crate::format::write::cell;
use crate::job::limits::{RECORD_BYTES, TYPED_BATCH_ROWS, batch_bytes};
use crate::job::{Column, ColumnKind, Field, TypedRows};
use std::ops::Range;

/// Typed rows as batches of cells, each in the form of its column's kind. A dictionary or a struct may
/// stand for far more text than it takes, so there may be many. An error names a column by its index.
pub struct TextBatches {
    columns: Vec<(Values, ColumnKind)>,
    left: Range<usize>,
    /// How many rows to try for the next batch.
    count: usize,
}

impl TextBatches {
    pub fn new(typed: &TypedRows) -> TextBatches {
        let each = typed.columns.iter().zip(&*typed.types);
        let columns = each.map(|(array, of)| (Values::of(array, of), of.kind())).collect();
        TextBatches { columns, left: 0..typed.rows, count: TYPED_BATCH_ROWS }
    }
}

impl Iterator for TextBatches {
    type Item = Result<Vec<Field>, (usize, Flaw)>;

    fn next(&mut self) -> Option<Self::Item> {
        let most = 8 * batch_bytes(self.columns.len());
        while !self.left.is_empty() {
            let count =
                self.count.min(self.left.len()).min(most / (4 * self.columns.len().max(1))).max(1);
            let rows = self.left.start..self.left.start + count;
            let mut room = if count == 1 { RECORD_BYTES } else { most };
            let cells = self.columns.iter().enumerate().map(|(place, (values, kind))| {
                let mut cells = Field::default();
                room -= values
                    .append(rows.clone(), *kind, room, &mut cells)
                    .map_err(|it| (place, it))?;
                Ok(cells)
            });
            match cells.collect() {
                Err((_, Flaw::TooLong)) if count > 1 => self.count = count / 2,
                cells => {
                    self.count =
                        if room > most / 2 { TYPED_BATCH_ROWS.min(2 * count) } else { count };
                    self.left.start += count;
                    return Some(cells);
                }
            }
        }
        None
    }
}

/// The cells of the first row, for a message. If that has no text, they are empty.
pub fn first_cells(typed: &TypedRows) -> Vec<Field> {
    let empty = Field { values: Column::from_iter([b""]), nulls: Vec::new() };
    let cells = TextBatches::new(&typed.slice(0, 1)).next().and_then(Result::ok);
    cells.unwrap_or_else(|| vec![empty; typed.columns.len()])
}

impl Values {
    /// Appends `rows` as cells of the `wanted` kind, if they fit in `room`, and gives their size.
    pub fn append(
        &self,
        rows: Range<usize>,
        wanted: ColumnKind,
        room: usize,
        to: &mut Field,
    ) -> Result<usize, Flaw> {
        let (first, start) = (to.values.len(), to.values.data.len());
        let (limit, scratch) = (start + room, &mut Vec::new());
        match (&self.shape, wanted) {
            (Shape::Leaf(_), ColumnKind::Json)
            | (Shape::Struct(_) | Shape::Variant(_) | Shape::List(..) | Shape::Map(..), _) => {
                fill(self, rows, to, limit, |row, out| {
                    let start = out.len();
                    Json { out, limit, scratch }.write(self, row)?;
                    // A variant may be a string, which a field of another kind gets bare.
                    if wanted != ColumnKind::Json && out.get(start) == Some(&b'"') {
                        let string = out.split_off(start);
                        out.extend_from_slice(&cell::unquote(&string));
                        return if start + string.len() > limit {
                            Err(Flaw::TooLong)
                        } else {
                            Ok(true)
                        };
                    }
                    Ok(&out[start..] != b"null")
                })?;
            }
            // Stored JSON, for a field of another kind: a string loses its quotes.
            (Shape::Leaf(leaf), _) if leaf.scalar.kind() == ColumnKind::Json => {
                fill(self, rows, to, limit, |row, out| {
                    scratch.clear();
                    leaf.write(row, scratch)?;
                    out.extend_from_slice(&cell::unquote(scratch));
                    cell::is_text(scratch).then_some(scratch != b"null").ok_or(Flaw::NotUtf8)
                })?
            }
            (Shape::Leaf(leaf), _) => {
                let all_at_once = || leaf.write_all(rows.clone(), &mut to.values, limit);
                (!self.has_nulls()).then(all_at_once).flatten().unwrap_or_else(|| {
                    fill(self, rows, to, limit, |row, out| leaf.write(row, out).map(|()| true))
                })?;
                // Nothing makes a writer keep to UTF-8.
                let is_string = matches!(leaf.scalar.kind(), ColumnKind::Text | ColumnKind::Bytes);
                if is_string && wanted != ColumnKind::Bytes && !is_text(to, first, start) {
                    return Err(Flaw::NotUtf8);
                }
            }
        }
        Ok(to.values.data.len() - start)
    }
}

/// Appends `rows` of `values` `to` a field that may grow to `limit` bytes. `write` appends the text
/// of a row, and gives `false` if that stands for a null.
#[inline]
fn fill(
    values: &Values,
    rows: Range<usize>,
    to: &mut Field,
    limit: usize,
    mut write: impl FnMut(usize, &mut Vec<u8>) -> Result<bool, Flaw>,
) -> Result<(), Flaw> {
    for row in rows {
        let start = to.values.data.len();
        if values.is_null(row) || !write(row, &mut to.values.data)? {
            to.values.data.truncate(start);
            to.nulls.push(to.values.len() as u32);
        }
        if to.values.data.len() > limit {
            return Err(Flaw::TooLong);
        }
        to.values.close();
    }
    Ok(())
}

/// Whether each cell is UTF-8 from the row `first` on, which begins at the byte `start`.
pub(super) fn is_text(field: &Field, first: usize, start: usize) -> bool {
    let (bytes, ends) = (&field.values.data[start..], &field.values.ends[first..]);
    let is_cut_well =
        |text: &str| ends.iter().all(|&it| text.is_char_boundary(it as usize - start));
    bytes.is_ascii() || cell::text(bytes).is_some_and(is_cut_well)
}
