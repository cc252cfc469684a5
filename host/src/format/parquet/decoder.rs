//! One column as Arrow arrays. Each column is decoded at its own pace, so that one of large values
//! neither swells the others nor slows them.

use super::error::malformed;
use super::groups::Chunk;
use super::guard::{Guard, value_bytes};
use super::pages::Pages;
use super::schema::{Node, Shape};
use super::source::{Reservation, Source};
use crate::format::columns::scalar::Scalar;
use crate::job::limits::{
    BATCH_BYTES, PARQUET_AHEAD_COLUMN_BYTES, PARQUET_DECODE_ROWS, PARQUET_DELTA_ROWS,
    TYPED_BATCH_BYTES, TYPED_BATCH_ROWS,
};
use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{
    ArrowSchemaConverter, FieldLevels, ProjectionMask, parquet_to_arrow_field_levels,
};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, SchemaDescriptor};
use std::iter::{self, Once};
use std::ops::Range;
use std::sync::Arc;

/// What the Arrow reader holds for each leaf whatever its values, and for each level above a leaf.
const LEAF_BYTES: u64 = 8 << 10;
const LEVEL_BYTES: u64 = 512;

/// The least memory to aim at for an array. Smaller ones would cost more time than their values.
const ARRAY_BYTES: u64 = 4 << 10;

/// What a reader gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The text of cells.
    Cells,
    /// Arrays of the fields' types.
    Arrays,
    /// The same, but a column of strings may keep its dictionary, which has those of other rows too.
    Dictionaries,
}

pub struct Decoder {
    form: Form,
    source: Arc<Source>,
    /// The stored columns under it: their places in the file, and what they are.
    places: Range<usize>,
    leaves: Vec<ColumnDescPtr>,
    levels: FieldLevels,
    /// To decode the keys of a dictionary, if the column may keep one.
    coded_levels: Option<FieldLevels>,
    /// That of a file with no other column.
    footer: ParquetMetaData,
    /// Each leaf's share of the memory for fetching ahead.
    share: u64,
    arrays: Option<ParquetRecordBatchReader>,
    _reservation: Reservation,
}

impl Decoder {
    pub fn new(
        source: &Arc<Source>,
        schema: &SchemaDescriptor,
        column: &Node,
        share: u64,
        form: Form,
    ) -> Result<Decoder> {
        if column.has_empty_struct() {
            return Err(malformed("a struct has no fields"));
        }
        let leaves = schema.columns()[column.leaves.clone()].to_vec();
        let names = leaves.iter().flat_map(|leaf| leaf.path().parts());
        let paths: u64 = names.map(|name| LEVEL_BYTES + name.len() as u64).sum();
        let _reservation = source.reserve(paths + LEAF_BYTES * leaves.len() as u64)?;

        let arrow = Schema::new([column.arrow_field().into()]);
        // The same leaves and levels as in the file, without the annotations.
        let plain = ArrowSchemaConverter::new().convert(&arrow)?;
        let levels_as = |field: Field| {
            parquet_to_arrow_field_levels(
                &plain,
                ProjectionMask::all(),
                Some(&[Arc::new(field)].into()),
            )
        };
        let is_string =
            matches!(column.shape, Shape::Leaf(Scalar::Text | Scalar::Bytes, DataType::BinaryView));
        let coded = DataType::Dictionary(DataType::Int32.into(), DataType::Binary.into());
        let coded = (is_string && form == Form::Dictionaries)
            .then(|| column.arrow_field().with_data_type(coded));
        let (levels, coded_levels) =
            (levels_as(column.arrow_field())?, coded.map(levels_as).transpose()?);
        let footer = FileMetaData::new(1, 0, None, None, plain.into(), None);
        Ok(Decoder {
            form,
            source: source.clone(),
            places: column.leaves.clone(),
            leaves,
            levels,
            coded_levels,
            footer: ParquetMetaData::new(footer, Vec::new()),
            share,
            arrays: None,
            _reservation,
        })
    }

    /// Frees what is held of a row group.
    pub fn stop(&mut self) {
        self.arrays = None;
    }

    /// Goes to the start of a row group, which has `rows` rows and these `chunks`.
    pub fn start(&mut self, chunks: &[Chunk], rows: u64) -> Result<()> {
        let chunks = &chunks[self.places.clone()];
        let each = chunks.iter().zip(&self.leaves);
        let rows =
            each.map(|(chunk, leaf)| self.rows_at_once(chunk, leaf, rows)).min().unwrap_or(1);
        let coded = self.coded_levels.as_ref().filter(|_| chunks[0].is_all_coded());
        let chunks = Chunks { decoder: self, chunks, rows, is_coded: coded.is_some() };
        let levels = coded.unwrap_or(&self.levels);
        let arrays =
            ParquetRecordBatchReader::try_new_with_row_groups(levels, &chunks, rows, None)?;
        self.arrays = Some(arrays);
        Ok(())
    }

    /// The next rows of the row group, which must have some left.
    pub fn next(&mut self) -> Result<ArrayRef> {
        let batch = self.arrays.as_mut().and_then(Iterator::next);
        let batch = batch.ok_or_else(|| malformed("a column has fewer rows than its row group"))?;
        Ok(batch?.column(0).clone())
    }

    /// How many of a chunk's `rows` make an array of a good size, going by what the footer says.
    fn rows_at_once(&self, chunk: &Chunk, leaf: &ColumnDescriptor, rows: u64) -> usize {
        let values = chunk.values.saturating_mul(value_bytes(leaf));
        let row_bytes = values.saturating_add(chunk.unpacked_bytes) / rows;
        let (bytes, most) = match self.form {
            Form::Cells => (BATCH_BYTES, PARQUET_DECODE_ROWS),
            _ => (TYPED_BATCH_BYTES, TYPED_BATCH_ROWS),
        };
        let fitting = self.share.clamp(ARRAY_BYTES, bytes as u64) / row_bytes.max(1);
        let most = if chunk.shares_prefixes() { PARQUET_DELTA_ROWS } else { most };
        // A batch of arrays ends where any of them does. Powers of two end together.
        (1 << fitting.clamp(1, most as u64).ilog2()).min(rows) as usize
    }
}

/// The leaves of one column in one row group, as the Arrow reader asks for them.
struct Chunks<'a> {
    decoder: &'a Decoder,
    chunks: &'a [Chunk<'a>],
    /// In each array.
    rows: usize,
    is_coded: bool,
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.rows
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let Decoder { source, leaves, share, .. } = self.decoder;
        let guard = Guard::new(source, leaves[leaf].clone(), self.rows as u64, self.is_coded)?;
        let ahead = PARQUET_AHEAD_COLUMN_BYTES.max(*share);
        let pages = Pages::open(source, &self.chunks[leaf], guard, ahead)?;
        Ok(Box::new(OneChunk(iter::once(Box::new(pages)))))
    }

    /// Only for columns that the reader would make up, such as of row numbers.
    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(iter::empty())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.decoder.footer
    }
}

struct OneChunk(Once<Box<dyn PageReader>>);

impl PageIterator for OneChunk {}

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(Ok)
    }
}
