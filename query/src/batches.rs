//! Between Arrow's arrays and the batches of `wit/batches.wit`.

use crate::host;
use datafusion::arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, MutableArrayData, RecordBatch, RecordBatchOptions,
    StringViewArray, make_array,
};
use datafusion::arrow::buffer::Buffer;
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::{Result, internal_datafusion_err};
use std::sync::Arc;

/// Takes over the memory of `batch`.
pub fn import(batch: host::Batch, schema: &SchemaRef) -> Result<RecordBatch> {
    let mut arrays = batch.arrays.into_iter();
    let columns = schema.fields().iter().map(|field| import_array(&mut arrays, field.data_type()));
    with_schema(schema, columns.collect::<Result<_>>()?, batch.rows as usize)
}

/// A batch that has `rows` even if it has no columns.
pub fn with_schema(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

/// Views keep alive all the text that they were cut from, and IPC would write it all.
pub fn compact(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Utf8View => {
            let views = array.as_string_view();
            let held: usize = views.data_buffers().iter().map(Buffer::len).sum();
            let is_tight = held == 0 || held <= views.total_buffer_bytes_used();
            if is_tight { array.clone() } else { Arc::new(views.gc()) }
        }
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        nested if nested.is_nested() => {
            // A copy leaves only these rows in the arrays within.
            let data = array.to_data();
            let mut copy = MutableArrayData::new(vec![&data], false, array.len());
            copy.try_extend(0, 0, array.len())?;
            let copy = copy.freeze();
            let within = |child: &ArrayData| Ok(compact(&make_array(child.clone()))?.into_data());
            let children = copy.child_data().iter().map(within).collect::<Result<_>>()?;
            make_array(copy.into_builder().child_data(children).build()?)
        }
        _ => array.clone(),
    })
}

fn import_array(arrays: &mut std::vec::IntoIter<host::Array>, of: &DataType) -> Result<ArrayRef> {
    let array = arrays.next().ok_or_else(|| internal_datafusion_err!("a batch lacks an array"))?;
    let host::Array { rows, validity, offsets, values, has_dictionary } = array;
    let (offsets, values) = (Buffer::from_vec(offsets), Buffer::from_vec(values));
    let mut child = |of: &DataType| import_array(arrays, of).map(|child| child.into_data());
    let (stored, buffers, children) = match of {
        _ if has_dictionary => (DataType::Int32, vec![values], vec![]),
        DataType::Null => (of.clone(), vec![], vec![]),
        DataType::Utf8View => (DataType::Utf8, vec![offsets, values], vec![]),
        DataType::Utf8 | DataType::Binary => (of.clone(), vec![offsets, values], vec![]),
        DataType::List(item) => (of.clone(), vec![offsets], vec![child(item.data_type())?]),
        DataType::Map(entries, _) => {
            let halves = fields_of(entries.data_type()).map(child).collect::<Result<Vec<_>>>()?;
            let entries = ArrayData::builder(entries.data_type().clone()).len(halves[0].len());
            (of.clone(), vec![offsets], vec![entries.child_data(halves).build()?])
        }
        DataType::Struct(_) => {
            (of.clone(), vec![], fields_of(of).map(child).collect::<Result<_>>()?)
        }
        _ => (of.clone(), vec![values], vec![]),
    };
    let has_nulls = !validity.is_empty() && stored != DataType::Null;
    let data = ArrayData::builder(stored)
        .len(rows as usize)
        .null_bit_buffer(has_nulls.then(|| Buffer::from_vec(validity)))
        .buffers(buffers)
        .child_data(children)
        .align_buffers(true);
    // SAFETY: the host gives valid arrays, of the types that the plan declared.
    let array = make_array(unsafe { data.build_unchecked() });
    Ok(match of {
        _ if has_dictionary => take(&import_array(arrays, of)?, &array, None)?,
        DataType::Utf8View => Arc::new(StringViewArray::from(array.as_string::<i32>())),
        _ => array,
    })
}

fn fields_of(data_type: &DataType) -> impl Iterator<Item = &DataType> {
    let fields = if let DataType::Struct(fields) = data_type { &fields[..] } else { &[] };
    fields.iter().map(|field| field.data_type())
}

/// `columns` have types that [`crate::types::field`] gives.
pub fn export(columns: &[ArrayRef], rows: usize) -> host::Batch {
    let mut arrays = Vec::new();
    columns.iter().for_each(|column| export_array(column, &mut arrays));
    host::Batch { rows: rows as u32, arrays }
}

fn export_array(array: &ArrayRef, arrays: &mut Vec<host::Array>) {
    let (data, rows) = (array.to_data(), array.len());
    let bits = |buffer: Buffer| buffer[..rows.div_ceil(8)].to_vec();
    let validity = array.nulls().map_or_else(Vec::new, |nulls| bits(nulls.inner().sliced()));
    let offsets = match array.data_type() {
        DataType::Utf8 | DataType::Binary | DataType::List(_) | DataType::Map(..) => {
            &data.buffer::<i32>(0)[..=rows]
        }
        _ => &[],
    };
    let (first, last) = (*offsets.first().unwrap_or(&0), *offsets.last().unwrap_or(&0));
    let within = |child: &ArrayRef| child.slice(first as usize, (last - first) as usize);
    let (values, children) = match array.data_type() {
        DataType::Null => (vec![], vec![]),
        DataType::Boolean => (bits(array.as_boolean().values().sliced()), vec![]),
        DataType::Utf8 | DataType::Binary => {
            (data.buffers()[1][first as usize..last as usize].to_vec(), vec![])
        }
        DataType::List(_) => (vec![], vec![within(array.as_list::<i32>().values())]),
        DataType::Map(..) => {
            (vec![], array.as_map().entries().columns().iter().map(within).collect())
        }
        DataType::Struct(_) => (vec![], array.as_struct().columns().to_vec()),
        other => {
            let width = other.primitive_width().unwrap_or_default();
            (data.buffers()[0][data.offset() * width..][..rows * width].to_vec(), vec![])
        }
    };
    let offsets = offsets.iter().map(|offset| offset - first).collect();
    arrays.push(host::Array {
        rows: rows as u32,
        validity,
        offsets,
        values,
        has_dictionary: false,
    });
    children.iter().for_each(|child| export_array(child, arrays));
}
