//! Where a task's batches go.

use super::blocks;
use super::sorted_rows::RowCodec;
use crate::host::{self, Column, Pairs};
use crate::limits::{BATCH_ROWS, BLOCK_BYTES, ROUTED_BYTES, ROUTED_ROWS};
use crate::program::Sink;
use crate::script::values;
use crate::{batches, types};
use datafusion::arrow::array::{RecordBatch, UInt32Array};
use datafusion::arrow::compute::{
    BatchCoalescer, CastOptions, cast_with_options, take_record_batch,
};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::Result;
use datafusion::common::hash_utils::{QualityRandomState, create_hashes};
use std::sync::Arc;

pub enum Writer {
    Blocks(Router),
    /// With the number of partitions.
    Sorted(RowCodec, u32),
    Records {
        names: Vec<String>,
        types: Vec<String>,
        classes: Vec<Option<u32>>,
    },
    Result(Vec<DataType>),
}

impl Writer {
    pub fn new(sink: &Sink, schema: &SchemaRef, partitions: u32) -> Result<Writer> {
        Ok(match sink {
            Sink::Stored => {
                Writer::Blocks(Router::new(None, &[], schema.fields().len(), schema, 1)?)
            }
            Sink::Hashed { tag, keys, columns } => {
                Writer::Blocks(Router::new(Some(*tag), keys, *columns, schema, partitions)?)
            }
            Sink::Sorted(sorting) => Writer::Sorted(RowCodec::new(sorting, schema)?, partitions),
            Sink::Records { names, types, classes } => Writer::Records {
                names: names.clone(),
                types: types.clone(),
                classes: classes.clone(),
            },
            Sink::Result(names) => {
                let of_name = |name: &String| Ok(types::known_field("", name)?.data_type().clone());
                Writer::Result(names.iter().map(of_name).collect::<Result<_>>()?)
            }
        })
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        match self {
            _ if batch.num_rows() == 0 => Ok(()),
            Writer::Blocks(router) => router.write(batch),
            Writer::Sorted(codec, partitions) => write_sorted(codec, &batch, *partitions),
            Writer::Records { names, types, classes } => {
                write_records(names, types, classes, &batch)
            }
            Writer::Result(types) => write_result(types, &batch),
        }
    }

    pub fn finish(self) -> Result<()> {
        if let Writer::Blocks(mut router) = self { router.flush() } else { Ok(()) }
    }
}

fn write_result(types: &[DataType], batch: &RecordBatch) -> Result<()> {
    let exact = CastOptions { safe: false, ..CastOptions::default() };
    for start in (0..batch.num_rows()).step_by(BATCH_ROWS) {
        let rows = BATCH_ROWS.min(batch.num_rows() - start);
        let columns = batch.columns().iter().zip(types);
        let columns = columns.map(|(it, to)| cast_with_options(&it.slice(start, rows), to, &exact));
        host::emit_batch("", &batches::export(&columns.collect::<Result<Vec<_>, _>>()?, rows));
    }
    Ok(())
}

fn write_records(
    names: &[String],
    types: &[String],
    classes: &[Option<u32>],
    batch: &RecordBatch,
) -> Result<()> {
    let columns = batch.columns().iter().zip(types).zip(classes);
    let fields = columns.map(|((array, of), class)| values::Writer::new(array, of, *class));
    let (fields, mut rows) = (fields.collect::<Result<Vec<_>>>()?, 0..batch.num_rows());
    while !rows.is_empty() {
        let mut pairs = Pairs { keys: Column::empty(), values: Column::empty() };
        while pairs.values.data.len() < BLOCK_BYTES
            && let Some(row) = rows.next()
        {
            values::write_row(names, &fields, row, &mut pairs.values.data)?;
            pairs.values.close();
            pairs.keys.close();
        }
        host::emit(&pairs);
    }
    Ok(())
}

fn write_sorted(codec: &RowCodec, batch: &RecordBatch, partitions: u32) -> Result<()> {
    let (mut keys, mut values) = (Column::empty(), Column::empty());
    if !codec.is_partitioned() {
        codec.encode(batch, |key, rest| {
            keys.push(key);
            values.push(rest);
        })?;
        host::emit(&Pairs { keys, values });
        return Ok(());
    }
    let routes = routes(batch, codec.partition_by(), partitions)?;
    routes.iter().for_each(|route| keys.push(&route.to_be_bytes()));
    codec.encode(batch, |key, rest| {
        RowCodec::join(key, rest, &mut values.data);
        values.close();
    })?;
    host::emit_routed(&Pairs { keys, values }, &routes);
    Ok(())
}

/// Each row's partition. The seed is none of DataFusion's, whose tables would else fill unevenly.
fn routes(batch: &RecordBatch, keys: &[usize], partitions: u32) -> Result<Vec<u32>> {
    let mut hashes = vec![0; batch.num_rows()];
    let keys = keys.iter().map(|&key| batch.column(key));
    create_hashes(keys, &QualityRandomState::with_seed(0x6d72), &mut hashes)?;
    let mixed = hashes.iter().map(|hash| hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32);
    Ok(mixed.map(|hash| ((hash * u64::from(partitions)) >> 32) as u32).collect())
}

/// Collects the rows of each partition into blocks. A pair's key is its partition's number.
pub struct Router {
    /// Absent if the blocks are not shuffled.
    tag: Option<u32>,
    keys: Vec<usize>,
    columns: Vec<usize>,
    partitions: Vec<BatchCoalescer>,
    /// Of the rows that came since all were last emitted.
    bytes: usize,
}

impl Router {
    fn new(
        tag: Option<u32>,
        keys: &[usize],
        columns: usize,
        schema: &SchemaRef,
        partitions: u32,
    ) -> Result<Router> {
        let columns = Vec::from_iter(0..columns);
        let schema = Arc::new(schema.project(&columns)?);
        let count = if keys.is_empty() { 1 } else { partitions as usize };
        let rows = (ROUTED_ROWS / count).clamp(16, BATCH_ROWS);
        // A large batch is worth a block as it is.
        let partition = |_| {
            BatchCoalescer::new(schema.clone(), rows)
                .with_biggest_coalesce_batch_size(Some(rows / 2))
        };
        Ok(Router {
            tag,
            keys: keys.into(),
            columns,
            partitions: (0..count).map(partition).collect(),
            bytes: 0,
        })
    }

    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let (rows, count) = (batch.project(&self.columns)?, self.partitions.len());
        self.bytes += blocks::size(&rows);
        if count == 1 {
            self.push(0, rows)?;
        } else {
            let (order, ends) = by_route(&routes(&batch, &self.keys, count as u32)?, count);
            let (rows, mut start) = (take_rows(&rows, order)?, 0);
            for (partition, end) in ends.into_iter().enumerate() {
                if end > start {
                    self.push(partition, rows.slice(start, end - start))?;
                }
                start = end;
            }
        }
        if self.bytes > ROUTED_BYTES { self.flush() } else { Ok(()) }
    }

    fn push(&mut self, partition: usize, rows: RecordBatch) -> Result<()> {
        self.partitions[partition].push_batch(rows)?;
        self.emit(partition)
    }

    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        (0..self.partitions.len()).try_for_each(|partition| {
            self.partitions[partition].finish_buffered_batch()?;
            self.emit(partition)
        })
    }

    fn emit(&mut self, partition: usize) -> Result<()> {
        while let Some(batch) = self.partitions[partition].next_completed_batch() {
            let route = partition as u32;
            blocks::write(&batch, self.tag.unwrap_or_default(), &mut |value| {
                let pair = Pairs {
                    keys: Column::of(route.to_be_bytes().into()),
                    values: Column::of(value),
                };
                match self.tag {
                    Some(_) => host::emit_routed(&pair, &[route]),
                    None => host::emit(&pair),
                }
            })?;
        }
        Ok(())
    }
}

fn take_rows(batch: &RecordBatch, order: Vec<u32>) -> Result<RecordBatch> {
    match batch.num_columns() {
        0 => Ok(batch.clone()),
        _ => Ok(take_record_batch(batch, &UInt32Array::from(order))?),
    }
}

/// The rows in the order of their routes, and where the rows of each route end in that order.
fn by_route(routes: &[u32], count: usize) -> (Vec<u32>, Vec<usize>) {
    let (mut order, mut next, mut total) = (vec![0; routes.len()], vec![0; count], 0);
    routes.iter().for_each(|&route| next[route as usize] += 1);
    for slot in &mut next {
        total += std::mem::replace(slot, total);
    }
    for (row, &route) in (0..).zip(routes) {
        order[next[route as usize]] = row;
        next[route as usize] += 1;
    }
    (order, next)
}
