//! Arrow's IPC files and streams, which are also known as Feather.
//!
//! A file becomes Parquet, so it is cut, filtered and typed as Parquet is. The `arrow-ipc` crate
//! allocates for whatever a file claims, so `messages` finds and unpacks what the crate then decodes.
//! `arrays` measures the result, and fits its types to Parquet's.

mod arrays;
mod limits;
mod messages;

use crate::job::limits::{ARROW_COLUMNS, ARROW_GROUP_BYTES, ARROW_GROUP_ROWS};
use crate::job::{Fault, Files, InputFile, Meter, Result};
use arrow_array::{RecordBatch, make_array};
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{Schema, SchemaRef};
use limits::{Limits, too_large};
use messages::Messages;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use std::collections::HashMap;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

/// The copy is read once. Compression, or a dictionary of more values, would cost more than it saves.
const DICTIONARY_BYTES: usize = 32 << 10;

pub fn to_parquet(
    files: &dyn Files,
    file: &InputFile,
    memory: u64,
    meter: &Meter,
    out: &mut (dyn Write + Send),
) -> Result<()> {
    panic::catch_unwind(AssertUnwindSafe(|| copy(files, file, memory, meter, out)))
        .unwrap_or_else(|_| Err(damaged("its arrays cannot be decoded")))
}

fn copy(
    files: &dyn Files,
    file: &InputFile,
    memory: u64,
    meter: &Meter,
    out: &mut (dyn Write + Send),
) -> Result<()> {
    let limits = Limits::of(file, memory);
    let (messages, schema) = Messages::open(files, file, limits)?;
    if schema.flattened_fields().len() > ARROW_COLUMNS {
        return Err(too_large(format!("has more than {ARROW_COLUMNS} columns")));
    }
    schema.fields().iter().try_for_each(|field| arrays::check(field))?;
    let schema = Arc::new(schema);
    let fitted = schema.fields().iter().map(arrays::fitted_field);
    let fitted = Arc::new(Schema::new(fitted.collect::<Vec<_>>()));
    let mut writer = writer(out, fitted.clone()).map_err(unwritable)?;
    thread::scope(|scope| {
        let (batches, to_write) = mpsc::sync_channel(0);
        let writing = scope.spawn(move || {
            to_write.into_iter().try_for_each(|batch| writer.write(&batch))?;
            writer.close()
        });
        let decoded = decode(messages, schema, fitted, limits, meter, batches);
        writing.join().unwrap_or_else(|it| panic::resume_unwind(it)).map_err(unwritable)?;
        decoded
    })
}

/// Sends each batch in the `fitted` types, and stops early if the writer has failed.
fn decode(
    mut messages: Messages,
    schema: SchemaRef,
    fitted: SchemaRef,
    limits: Limits,
    meter: &Meter,
    batches: SyncSender<RecordBatch>,
) -> Result<()> {
    let (mut dictionaries, mut held, mut written) = (HashMap::new(), 0, 0);
    while let Some((head, body)) = messages.next()? {
        meter.beat()?;
        let message = arrow_ipc::root_as_message(&head).map_err(damaged)?;
        let version = message.version();
        if let Some(dictionary) = message.header_as_dictionary_batch() {
            held += body.len() as u64;
            limits.check_held(held)?;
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
        limits.check(size, written)?;
        let columns = batch.columns().iter().map(|it| arrays::fitted(it.to_data()).map(make_array));
        let columns = columns.collect::<Result<_, _>>().map_err(damaged)?;
        let batch = RecordBatch::try_new(fitted.clone(), columns).map_err(damaged)?;
        // The writer takes an empty batch once it is done with a large one, so only one of those is held.
        let is_large = size.max(body.len() as u64) > ARROW_GROUP_BYTES as u64;
        let pause = is_large.then(|| RecordBatch::new_empty(fitted.clone()));
        if [batch].into_iter().chain(pause).any(|it| batches.send(it).is_err()) {
            break;
        }
    }
    Ok(())
}

fn writer<W: Write + Send>(out: W, schema: SchemaRef) -> Result<ArrowWriter<W>, ParquetError> {
    // Coercion makes a date of `date64`, which would otherwise be stored as a bare integer.
    let properties = WriterProperties::builder()
        .set_coerce_types(true)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_max_row_group_row_count(Some(ARROW_GROUP_ROWS))
        .set_max_row_group_bytes(Some(ARROW_GROUP_BYTES));
    let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
    ArrowWriter::try_new_with_options(out, schema, options.with_properties(properties.build()))
}

fn damaged(cause: impl ToString) -> Fault {
    Fault::input("the Arrow file is truncated or corrupt")
        .detail(format!("{:.200}", cause.to_string()))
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
