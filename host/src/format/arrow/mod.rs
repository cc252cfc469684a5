//! Arrow's IPC files and streams, which are also known as Feather.
//!
//! A file becomes Parquet, so it is cut, filtered and typed as Parquet is. The `arrow-ipc` crate
//! allocates for whatever a file claims, so `messages` finds and unpacks what the crate then decodes.
//! `arrays` measures the result, and fits its types to Parquet's.

mod arrays;
mod messages;

use crate::job::limits::{
    ARROW_BATCH_BYTES, ARROW_COLUMNS, ARROW_GROUP_BYTES, ARROW_GROUP_ROWS, UNPACKED_BYTES,
    UNPACKED_RATIO,
};
use crate::job::{Fault, Files, InputFile, Meter, Result};
use arrow_array::{RecordBatch, make_array};
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{Schema, SchemaRef};
use bytesize::ByteSize;
use messages::Messages;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use std::collections::HashMap;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

pub fn to_parquet(
    files: &dyn Files,
    file: &InputFile,
    meter: &Meter,
    out: &mut (dyn Write + Send),
) -> Result<()> {
    panic::catch_unwind(AssertUnwindSafe(|| copy(files, file, meter, out)))
        .unwrap_or_else(|_| Err(damaged("its arrays cannot be decoded")))
}

fn copy(
    files: &dyn Files,
    file: &InputFile,
    meter: &Meter,
    out: &mut (dyn Write + Send),
) -> Result<()> {
    let most = file.size.saturating_mul(UNPACKED_RATIO).max(UNPACKED_BYTES);
    let (mut messages, schema) = Messages::open(files, file, most)?;
    if schema.flattened_fields().len() > ARROW_COLUMNS {
        return Err(too_large(format!("has more than {ARROW_COLUMNS} columns")));
    }
    schema.fields().iter().try_for_each(|field| arrays::check(field))?;
    let schema = Arc::new(schema);
    let fitted = schema.fields().iter().map(arrays::fitted_field);
    let fitted = Arc::new(Schema::new(fitted.collect::<Vec<_>>()));
    let mut writer = writer(out, fitted.clone()).map_err(unwritable)?;
    let (mut dictionaries, mut held, mut written) = (HashMap::new(), 0, 0);
    while let Some((head, body)) = messages.next()? {
        meter.beat()?;
        let message = arrow_ipc::root_as_message(&head).map_err(damaged)?;
        let version = message.version();
        if let Some(dictionary) = message.header_as_dictionary_batch() {
            held += body.len() as u64;
            if held > ARROW_BATCH_BYTES {
                let most = ByteSize(ARROW_BATCH_BYTES);
                return Err(too_large(format!("has dictionaries of over {most}")));
            }
            read_dictionary(&body, dictionary, &schema, &mut dictionaries, &version)
                .map_err(damaged)?;
            continue;
        }
        let batch =
            message.header_as_record_batch().ok_or_else(|| damaged("a batch is missing"))?;
        let batch = read_record_batch(&body, batch, schema.clone(), &dictionaries, None, &version)
            .map_err(damaged)?;
        let size = batch.columns().iter().map(arrays::plain_size).fold(0, u64::saturating_add);
        written = size.saturating_add(written);
        check_size(size, written, most)?;
        let columns = batch.columns().iter().map(|it| arrays::fitted(it.to_data()).map(make_array));
        let columns = columns.collect::<Result<_, _>>().map_err(damaged)?;
        let batch = RecordBatch::try_new(fitted.clone(), columns).map_err(damaged)?;
        writer.write(&batch).map_err(unwritable)?;
    }
    writer.close().map(drop).map_err(unwritable)
}

fn writer<W: Write + Send>(out: W, schema: SchemaRef) -> Result<ArrowWriter<W>, ParquetError> {
    // Coercion makes a date of `date64`, which would otherwise be stored as a bare integer.
    let properties = WriterProperties::builder()
        .set_coerce_types(true)
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_max_row_group_row_count(Some(ARROW_GROUP_ROWS))
        .set_max_row_group_bytes(Some(ARROW_GROUP_BYTES));
    let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
    ArrowWriter::try_new_with_options(out, schema, options.with_properties(properties.build()))
}

/// A `batch` has brought the file's size to `all`, which may be `most`.
fn check_size(batch: u64, all: u64, most: u64) -> Result<()> {
    if batch > ARROW_BATCH_BYTES {
        Err(too_large(format!("has a batch that unpacks to over {}", ByteSize(ARROW_BATCH_BYTES))))
    } else if all > most {
        Err(too_large(format!("unpacks to over {}", ByteSize(most))))
    } else {
        Ok(())
    }
}

fn damaged(cause: impl ToString) -> Fault {
    Fault::input("the Arrow file is truncated or corrupt")
        .detail(format!("{:.200}", cause.to_string()))
}

/// `what` follows "the Arrow file".
fn too_large(what: String) -> Fault {
    Fault::input(format!("the Arrow file {what}, which is the limit"))
        .help("unless it is damaged, have its writer save Parquet instead")
}

/// An error that is not the work folder's is one of the file's types or values.
fn unwritable(error: ParquetError) -> Fault {
    if let ParquetError::External(cause) = &error
        && let Some(fault) = cause.downcast_ref::<io::Error>().and_then(Fault::inside)
    {
        return fault.clone();
    }
    Fault::input("the Arrow file has a column that cannot be read")
        .detail(format!("{:.200}", error.to_string()))
}
