//! Rows to Parquet. Row groups end where the rows alone decide, however cells were batched.

use super::error::unwritable;
use super::stored::{needs_no_text, parquet_type, storable, stored_array};
use crate::format::columns::{Tally, Tree};
use crate::format::write::{Warnings, cell, row_count};
use crate::job::limits::{
    DIRECT_BATCH_BYTES, DIRECT_BATCH_ROWS, ROW_GROUP_BYTES, WRITE_BLOCK_BYTES,
};
use crate::job::{
    Cells, ColumnSpec, ColumnType, Compression, During, ErrorKind, Fault, Result, TypedRows,
};
use arrow_array::ArrayRef;
use arrow_schema::{Field, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression as Codec, LogicalType, Repetition, TimeUnit, ZstdLevel};
use parquet::errors::Result as Encoded;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type, TypePtr};
use std::io::{self, BufWriter, Write};
use std::mem;
use std::sync::Arc;

/// The rows that are encoded at once.
const STRIDE: usize = 1024;

const NANOSECONDS: &str = "Spark cannot read the timestamps in nanoseconds that were written; \
                           --type 'FIELD=timestamp(6)' reads a field as microseconds";

pub struct Writer<W: Write + Send> {
    file: SerializedFileWriter<BufWriter<W>>,
    held: Held,
    /// For each column, the rows of the next row group that come before those that are `held`.
    arrays: Vec<Vec<ArrayRef>>,
    /// Whether there are rows after those.
    holds_cells: bool,
}

impl<W: Write + Send> Writer<W> {
    /// Without a `compression`, pages are compressed with Snappy, as other tools do it.
    pub fn new(columns: Vec<ColumnSpec>, compression: Option<Compression>, to: W) -> Result<Self> {
        let to = BufWriter::with_capacity(WRITE_BLOCK_BYTES, to);
        let file = start(&columns, compression, to).map_err(unwritable)?;
        let arrays = vec![Vec::new(); columns.len()];
        let mut held = Held::new(columns);
        let mut types = file.schema_descr().columns().iter().flat_map(|it| it.logical_type_ref());
        if types.any(|it| matches!(it, LogicalType::Timestamp(it) if it.unit == TimeUnit::NANOS)) {
            held.tally.warnings.insert(NANOSECONDS);
        }
        Ok(Writer { file, held, arrays, holds_cells: false })
    }

    pub fn rows(&mut self, fields: &[Cells]) -> Result<()> {
        for row in 0..row_count(fields) {
            self.held.push(fields, row)?;
            self.holds_cells = true;
            if self.held.tally.bytes >= ROW_GROUP_BYTES {
                self.write_group().map_err(unwritable)?;
            }
        }
        Ok(())
    }

    /// Takes `rows` as they are, and says so, unless they are few or large, or need a check that only
    /// their text gets.
    pub fn arrays(&mut self, rows: &TypedRows) -> Result<bool> {
        if rows.rows < DIRECT_BATCH_ROWS || !rows.types.iter().all(needs_no_text) {
            return Ok(false);
        }
        let (mut room, each) = (DIRECT_BATCH_BYTES, rows.columns.iter().zip(&*rows.types));
        let stored: Option<Vec<_>> =
            each.map(|(array, of)| stored_array(array, of, &mut room)).collect();
        let Some(stored) = stored else { return Ok(false) };
        self.settle_cells();
        self.held.tally.bytes += rows.size() + DIRECT_BATCH_BYTES - room;
        self.arrays.iter_mut().zip(stored).for_each(|(arrays, array)| arrays.push(array));
        if self.held.tally.bytes >= ROW_GROUP_BYTES {
            self.write_group().map_err(unwritable)?;
        }
        Ok(true)
    }

    /// Turns the cells that are held into arrays.
    fn settle_cells(&mut self) {
        if mem::take(&mut self.holds_cells) {
            for ((column, tree), arrays) in self.held.columns.iter_mut().zip(&mut self.arrays) {
                let array = stored_array(&tree.take(), &storable(&column.column_type()), &mut 0);
                arrays.push(array.expect("each cell was checked"));
            }
        }
    }

    pub fn finish(mut self) -> Result<(W, Warnings)> {
        if self.held.tally.bytes > 0 {
            self.write_group().map_err(unwritable)?;
        }
        let to = self.file.into_inner().map_err(unwritable)?;
        let to = to.into_inner().map_err(io::IntoInnerError::into_error);
        Ok((to.during(|| "write the output")?, self.held.tally.warnings))
    }

    fn write_group(&mut self) -> Encoded<()> {
        let schema = self.file.schema_descr().root_schema_ptr();
        let properties = self.file.properties().clone();
        self.settle_cells();
        let mut group = self.file.next_row_group()?;
        for (arrays, stored) in self.arrays.iter_mut().zip(schema.get_fields()) {
            for chunk in encode(mem::take(arrays), stored, &properties)? {
                chunk.append_to_row_group(&mut group)?;
            }
        }
        self.held.tally.bytes = 0;
        group.close().map(drop)
    }
}

/// The rows of the next row group.
struct Held {
    columns: Vec<(ColumnSpec, Tree)>,
    tally: Tally,
}

impl Held {
    fn new(columns: Vec<ColumnSpec>) -> Held {
        let trees: Vec<_> =
            columns.iter().map(|column| Tree::new(&storable(&column.column_type()))).collect();
        Held { columns: columns.into_iter().zip(trees).collect(), tally: Tally::default() }
    }

    #[inline]
    fn push(&mut self, fields: &[Cells], row: usize) -> Result<()> {
        self.tally.start_row();
        for (field, (column, tree)) in fields.iter().zip(&mut self.columns) {
            let cell = cell::present(field, row, column.kind);
            if tree.push(cell, &mut self.tally).is_none() {
                return Err(refusal(column, cell.unwrap_or_default(), &self.tally));
            }
        }
        Ok(())
    }
}

#[cold]
fn refusal(column: &ColumnSpec, cell: &[u8], tally: &Tally) -> Fault {
    let mut fault = cell::not_of_kind(column, cell);
    match column.column_type() {
        _ if tally.row_is_too_large() => {
            fault = Fault::new(ErrorKind::Quota, "the app wrote a row of too many nested values")
                .detail(format!("in column {:?}", column.name));
        }
        ColumnType::Kind(_) => {}
        declared => {
            fault.what = "the app wrote a cell that is not of its column's declared type".into();
            let holds = fault.detail.take().unwrap_or_default();
            fault.detail = Some(format!("{holds}, and is a {:.200}", declared.to_string()));
        }
    }
    fault
}

/// Encodes one column as if the file had no other. `ArrowWriter` would hold the encoders of all
/// columns at once, each with its own dictionary and compressor.
fn encode(
    arrays: Vec<ArrayRef>,
    stored: &TypePtr,
    properties: &WriterPropertiesPtr,
) -> Encoded<Vec<ArrowColumnChunk>> {
    let schema = Type::group_type_builder("schema").with_fields(vec![stored.clone()]).build()?;
    let alone = SerializedFileWriter::new(io::sink(), schema.into(), properties.clone())?;
    let field = Arc::new(Field::new(stored.name(), arrays[0].data_type().clone(), true));
    let factory = ArrowRowGroupWriterFactory::try_new(&alone, Schema::new([field.clone()]).into())?;
    let mut encoders = factory.create_column_writers(0)?;
    let strides = |array: ArrayRef| {
        (0..array.len())
            .step_by(STRIDE)
            .map(move |at| array.slice(at, STRIDE.min(array.len() - at)))
    };
    for rows in arrays.into_iter().flat_map(strides) {
        for (encoder, leaf) in encoders.iter_mut().zip(compute_leaves(&field, &rows)?) {
            encoder.write(&leaf)?;
        }
    }
    encoders.into_iter().map(|encoder| encoder.close()).collect()
}

pub(super) fn start<W: Write + Send>(
    columns: &[ColumnSpec],
    compression: Option<Compression>,
    to: W,
) -> Encoded<SerializedFileWriter<W>> {
    let fields =
        columns.iter().map(|it| parquet_type(&it.name, &it.column_type(), Repetition::OPTIONAL));
    let schema = Type::group_type_builder("schema").with_fields(fields.collect::<Encoded<_>>()?);
    let codec = match compression {
        None => Codec::SNAPPY,
        Some(Compression::Gzip) => Codec::GZIP(Default::default()),
        Some(Compression::Zstd) => {
            Codec::ZSTD(ZstdLevel::try_new(zstd::DEFAULT_COMPRESSION_LEVEL)?)
        }
    };
    // A page index would be held until the end of the part, and row groups are small without it.
    let properties = WriterProperties::builder()
        .set_compression(codec)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    SerializedFileWriter::new(to, Arc::new(schema.build()?), Arc::new(properties.build()))
}

/// Refuses the cells that a [`Writer`] would, at a fraction of the cost of writing them.
pub fn check(columns: &[ColumnSpec], fields: &[Cells]) -> Result<()> {
    let mut held = Held::new(columns.to_vec());
    (0..row_count(fields)).try_for_each(|row| held.push(fields, row))
}
