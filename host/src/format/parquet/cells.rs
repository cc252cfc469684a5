//! One column, as the cells or the array that the app asked for.

use super::calendar::Legacy;
use super::decoder::Decoder;
use super::groups::Chunk;
use super::schema::Node;
use crate::format::columns::{Flaw, Values};
use crate::job::limits::RECORD_BYTES;
use crate::job::{ColumnSpec, ColumnType, Field};
use arrow_array::ArrayRef;
use parquet::errors::Result as Decoded;
use std::ops::Range;

pub struct Cells {
    pub field: ColumnSpec,
    pub column: Node,
    decoder: Decoder,
    legacy: Legacy,
    /// What was decoded last, and those of its rows that are left.
    values: Option<Values>,
    pub left: Range<usize>,
}

impl Cells {
    /// Reads `column` as `field`.
    pub fn new(field: &ColumnSpec, column: &Node, decoder: Decoder, legacy: Legacy) -> Cells {
        let mut column = column.clone();
        field.exact.iter().for_each(|exact| column.widen_floats(exact));
        Cells { field: field.clone(), column, decoder, legacy, values: None, left: 0..0 }
    }

    /// Frees what is held of a row group.
    pub fn stop(&mut self) {
        (self.values, self.left) = (None, 0..0);
        self.decoder.stop();
    }

    pub fn start(&mut self, chunks: &[Chunk], rows: u64) -> Decoded<()> {
        self.decoder.start(chunks, rows)
    }

    /// Decodes more rows if none are left, and says how many are.
    pub fn decode(&mut self) -> Decoded<usize> {
        if self.left.is_empty() {
            // Frees the pages that they point into before more are read.
            self.values = None;
            let array = self.decoder.next()?;
            self.legacy.check(&self.column, &array)?;
            self.values = Some(self.column.values(&array, None));
            self.left = 0..array.len();
        }
        Ok(self.left.len())
    }

    /// Appends the first `count` rows that are left, if they fit in `room`, and gives their size.
    pub fn append(&self, count: usize, room: usize, to: &mut Field) -> Result<usize, Flaw> {
        let values = self.values.as_ref().expect("some rows are decoded");
        values.append(self.left.start..self.left.start + count, self.field.kind, room, to)
    }

    /// The cell of the row that was passed last, if it has text. Nothing may be decoded in between.
    pub fn last(&self) -> Option<Field> {
        let (row, mut cell) = (self.left.start - 1..self.left.start, Field::default());
        self.values.as_ref()?.append(row, self.field.kind, RECORD_BYTES, &mut cell).ok()?;
        Some(cell)
    }

    /// The next `count` rows as an array of the field's type. Their size is taken from `room`.
    pub fn array(&self, count: usize, of: &ColumnType, room: &mut usize) -> Result<ArrayRef, Flaw> {
        let values = self.values.as_ref().expect("some rows are decoded");
        values.array(self.left.start..self.left.start + count, of, room)
    }
}
