//! Rows as pairs that the host can sort: a key whose bytes have the rows' order, and the other columns.

use crate::batches::with_schema;
use crate::program::Sorting;
use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::{SortOptions, cast};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::Result;

pub struct RowCodec {
    key: Columns,
    /// Absent if every column is part of the key.
    rest: Option<Columns>,
    partition_by: Vec<usize>,
}

struct Columns {
    places: Vec<usize>,
    converter: RowConverter,
}

impl RowCodec {
    /// `schema` is that of the rows to encode.
    pub fn new(sorting: &Sorting, schema: &SchemaRef) -> Result<RowCodec> {
        let columns = |all: Vec<(usize, SortOptions)>| -> Result<Columns> {
            let field = |&(at, options): &(usize, _)| {
                SortField::new_with_options(schema.field(at).data_type().clone(), options)
            };
            let converter = RowConverter::new(all.iter().map(field).collect())?;
            Ok(Columns { places: all.iter().map(|it| it.0).collect(), converter })
        };
        let keys = sorting.keys.iter();
        let key = columns(
            keys.map(|it| (it.column, SortOptions::new(it.descending, it.nulls_first))).collect(),
        )?;
        let rest = (0..sorting.columns).filter(|at| !key.places.contains(at));
        let rest = Vec::from_iter(rest.map(|at| (at, SortOptions::default())));
        let rest = (!rest.is_empty()).then(|| columns(rest)).transpose()?;
        Ok(RowCodec { key, rest, partition_by: sorting.partition_by.clone() })
    }

    pub fn partition_by(&self) -> &[usize] {
        &self.partition_by
    }

    /// The host then sorts the values of each partition, so a row must be one value: see `join`.
    pub fn is_partitioned(&self) -> bool {
        !self.partition_by.is_empty()
    }

    /// Calls `each` with the key and the rest of every row.
    pub fn encode(&self, batch: &RecordBatch, mut each: impl FnMut(&[u8], &[u8])) -> Result<()> {
        let (keys, rests) =
            (self.key.encode(batch)?, self.rest.as_ref().map(|it| it.encode(batch)).transpose()?);
        for (row, key) in keys.iter().enumerate() {
            each(key.data(), rests.as_ref().map_or(&[], |rests| rests.row(row).data()));
        }
        Ok(())
    }

    pub fn join(key: &[u8], rest: &[u8], value: &mut Vec<u8>) {
        value.extend_from_slice(key);
        value.extend_from_slice(rest);
        value.extend_from_slice(&(key.len() as u32).to_le_bytes());
    }

    pub fn split(value: &[u8]) -> (&[u8], &[u8]) {
        let (row, key_len) = value.split_last_chunk().expect("`join` made it");
        row.split_at(u32::from_le_bytes(*key_len) as usize)
    }

    pub fn decode<'a>(
        &self,
        rows: impl Iterator<Item = (&'a [u8], &'a [u8])>,
        schema: &SchemaRef,
    ) -> Result<RecordBatch> {
        let (keys, rests): (Vec<_>, Vec<_>) = rows.unzip();
        let mut columns = self.key.decode(&keys)?;
        columns.extend(
            self.rest.as_ref().map(|it| it.decode(&rests)).transpose()?.into_iter().flatten(),
        );
        columns.sort_by_key(|column| column.0);
        columns.dedup_by_key(|column| column.0);
        // A dictionary comes back as its values.
        let typed =
            columns.iter().zip(schema.fields()).map(|(it, field)| cast(&it.1, field.data_type()));
        with_schema(schema, typed.collect::<Result<_, _>>()?, keys.len())
    }
}

impl Columns {
    fn encode(&self, batch: &RecordBatch) -> Result<Rows> {
        let columns = self.places.iter().map(|&at| batch.column(at).clone());
        Ok(self.converter.convert_columns(&Vec::from_iter(columns))?)
    }

    fn decode(&self, rows: &[&[u8]]) -> Result<Vec<(usize, ArrayRef)>> {
        let parser = self.converter.parser();
        let columns = self.converter.convert_rows(rows.iter().map(|row| parser.parse(row)))?;
        Ok(self.places.iter().copied().zip(columns).collect())
    }
}
