//! Batches as the values of pairs: a header with a tag, and then an Arrow IPC stream of one batch.

use crate::batches::{compact, with_schema};
use crate::host::{Column, item_range};
use crate::limits::{BLOCK_BYTES, PAIR_BYTES};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::buffer::Buffer;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::arrow::ipc::MetadataVersion;
use datafusion::arrow::ipc::reader::StreamDecoder;
use datafusion::arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use datafusion::common::{Result, internal_datafusion_err};

/// The header's size. Buffers start at multiples of it, so that a reader need not copy them.
const ALIGNMENT: usize = 16;
/// In the header, after the tag: whether the block goes on in the next value.
const CONTINUES: usize = 4;

/// Gives `emit` the values that hold `batch`, as one block or more.
pub fn write(batch: &RecordBatch, tag: u32, emit: &mut impl FnMut(Vec<u8>)) -> Result<()> {
    let (rows, size) = (batch.num_rows(), size(batch));
    if size > BLOCK_BYTES && rows > 1 {
        write(&batch.slice(0, rows / 2), tag, emit)?;
        return write(&batch.slice(rows / 2, rows - rows / 2), tag, emit);
    }
    let columns = batch.columns().iter().map(compact).collect::<Result<_>>()?;
    let batch = with_schema(batch.schema_ref(), columns, rows)?;
    let mut header = u128::from(tag).to_le_bytes();
    let mut block = Vec::with_capacity(size + 256 * (1 + batch.num_columns()));
    block.extend_from_slice(&header);
    let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?;
    StreamWriter::try_new_with_options(&mut block, batch.schema_ref(), options)?.write(&batch)?;
    if block.len() <= PAIR_BYTES {
        emit(block);
        return Ok(());
    }
    let mut pieces = block[ALIGNMENT..].chunks(PAIR_BYTES);
    while let Some(piece) = pieces.next() {
        header[CONTINUES] = u8::from(pieces.len() > 0);
        emit([&header, piece].concat());
    }
    Ok(())
}

/// About what the rows take, less whatever else their buffers hold.
pub fn size(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(array_size).sum()
}

fn array_size(array: &ArrayRef) -> usize {
    match array.data_type() {
        DataType::Utf8View => 16 * array.len() + array.as_string_view().total_buffer_bytes_used(),
        DataType::Struct(_) => array.as_struct().columns().iter().map(array_size).sum(),
        DataType::List(_) => {
            let (list, offsets) = (array.as_list::<i32>(), array.as_list::<i32>().value_offsets());
            let items = offsets[0] as usize..offsets[list.len()] as usize;
            4 * list.len() + array_size(&list.values().slice(items.start, items.len()))
        }
        other => match other.primitive_width() {
            Some(width) => width * array.len(),
            None => array.to_data().get_slice_memory_size().unwrap_or_default(),
        },
    }
}

/// The blocks of a column, which share its memory.
pub fn split(Column { data, ends }: Column) -> impl Iterator<Item = Block> {
    let data = Buffer::from_vec(data);
    (0..ends.len()).map(move |index| Block::within(&data, &ends, index))
}

/// Puts together the blocks that came as several values.
pub fn joined(mut values: impl Iterator<Item = Block>) -> impl Iterator<Item = Block> {
    std::iter::from_fn(move || {
        let first = values.next()?;
        if first.0[CONTINUES] == 0 {
            return Some(first);
        }
        let mut whole = first.0.to_vec();
        for Block(piece) in values.by_ref() {
            whole.extend_from_slice(&piece[ALIGNMENT..]);
            if piece[CONTINUES] == 0 {
                break;
            }
        }
        Some(Block(Buffer::from_vec(whole)))
    })
}

#[derive(Clone)]
pub struct Block(Buffer);

impl Block {
    pub fn within(data: &Buffer, ends: &[u32], index: usize) -> Block {
        let range = item_range(ends, index);
        Block(data.slice_with_length(range.start, range.len()))
    }

    pub fn tag(&self) -> u32 {
        u32::from_le_bytes(*self.0.first_chunk().expect("a block has a tag"))
    }

    /// The writer's schema may differ from `schema` in its names, and in which columns allow nulls.
    pub fn read(&self, schema: &SchemaRef) -> Result<RecordBatch> {
        // SAFETY: `write` made the block, and the host has checked its checksum.
        let mut decoder = unsafe { StreamDecoder::new().with_skip_validation(true) };
        let batch = decoder.decode(&mut self.0.slice(ALIGNMENT))?;
        let batch = batch.ok_or_else(|| internal_datafusion_err!("a block has no batch"))?;
        with_schema(schema, batch.columns().to_vec(), batch.num_rows())
    }
}
