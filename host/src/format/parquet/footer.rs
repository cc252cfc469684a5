//! The footer of a Parquet file, and the schema in it.

use super::calendar::Legacy;
use super::error::{damaged, malformed};
use super::groups::Groups;
use super::mapping;
use super::schema::{self, Node};
use super::source::Source;
use crate::format::thrift::{BINARY, BYTE, I32, I64, Input, Known, LIST, STRUCT, TRUE};
use crate::job::Fault;
use crate::job::limits::{PARQUET_DEPTH, PARQUET_SCHEMA_BYTES, PARQUET_TAIL_BYTES};
use bytes::Bytes;
use parquet::errors::Result;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};
use parquet::schema::types::SchemaDescPtr;
use std::sync::Arc;

/// What the `parquet` crate holds for each field of a schema and each name in a leaf's path,
/// besides the names themselves.
const FIELD_BYTES: u64 = 400;
const NAME_BYTES: u64 = 40;

/// The format's `SchemaElement`, and the parts of its logical type.
#[rustfmt::skip]
const ELEMENT: Known = {
    const NONE: Known = Known(&[]);
    const UNIT: Known = Known(&[(1, STRUCT, NONE), (2, STRUCT, NONE), (3, STRUCT, NONE)]);
    const TIME: Known = Known(&[(1, TRUE, NONE), (2, STRUCT, UNIT)]);
    const DECIMAL: Known = Known(&[(1, I32, NONE), (2, I32, NONE)]);
    const INTEGER: Known = Known(&[(1, BYTE, NONE), (2, TRUE, NONE)]);
    const LOGICAL: Known = Known(&[
        (1, STRUCT, NONE), (2, STRUCT, NONE), (3, STRUCT, NONE), (4, STRUCT, NONE),
        (5, STRUCT, DECIMAL), (6, STRUCT, NONE), (7, STRUCT, TIME), (8, STRUCT, TIME),
        (10, STRUCT, INTEGER), (11, STRUCT, NONE), (12, STRUCT, NONE), (13, STRUCT, NONE),
        (14, STRUCT, NONE), (15, STRUCT, NONE), (16, STRUCT, NONE),
    ]);
    Known(&[
        (1, I32, NONE), (2, I32, NONE), (3, I32, NONE), (4, BINARY, NONE), (5, I32, NONE),
        (6, I32, NONE), (7, I32, NONE), (8, I32, NONE), (9, I32, NONE), (10, STRUCT, LOGICAL),
    ])
};

pub struct Footer {
    pub schema: SchemaDescPtr,
    /// The top-level ones.
    pub columns: Vec<Node>,
    pub groups: Groups,
    pub legacy: Legacy,
}

impl Footer {
    /// An empty file has none.
    pub fn read(source: &Arc<Source>) -> Result<Option<Footer>> {
        if source.file.size == 0 {
            return Ok(None);
        }
        let bytes = fetch(source)?;
        let (mut schema, mut rows, mut groups) = (None, None, None);
        let mut notes = Input(&[]);
        let whole = Input(&bytes).fields(|input, id, of| {
            match (id, of) {
                (2, LIST) => schema = Some(*input),
                (3, I64) => rows = { *input }.count(),
                (4, LIST) => groups = Some(bytes.slice_ref(input.0)),
                (5, LIST) => notes = *input,
                _ => {}
            }
            input.skip(of)
        });
        let (Some(()), Some(schema), Some(rows), Some(groups)) = (whole, schema, rows, groups)
        else {
            return Err(damaged("its footer"));
        };
        let schema = ParquetMetaDataReader::decode_schema(&checked_schema(schema)?)?;
        let groups =
            Groups::new(groups, rows, schema.num_columns()).ok_or_else(|| damaged("its footer"))?;
        // Spark 4.0 marks a variant only in its own copy of the schema, among the footer's notes.
        let has_unmarked_variants = memchr::memmem::find(notes.0, br#"ype":"variant""#).is_some();
        let mut columns = schema::columns(&schema, has_unmarked_variants);
        if let Some(fields) = source.file.in_table.as_ref().and_then(|it| it.columns.as_ref()) {
            mapping::apply(&mut columns, fields)?;
        }
        Ok(Some(Footer { schema, columns, groups, legacy: Legacy::of(notes) }))
    }
}

fn fetch(source: &Arc<Source>) -> Result<Bytes> {
    let size = source.file.size;
    let tail = source.fetch(size.saturating_sub(PARQUET_TAIL_BYTES)..size)?;
    let end = tail.split_last_chunk::<FOOTER_SIZE>();
    let Some((before, Ok(end))) = end.map(|(before, end)| (before, FooterTail::try_new(end)))
    else {
        return Err(source.fail(Fault::input("the file is cut short, or is not Parquet")));
    };
    if end.is_encrypted_footer() {
        return Err(source.fail(Fault::input("encrypted Parquet files cannot be read")));
    }
    if let Some(start) = before.len().checked_sub(end.metadata_length()) {
        return Ok(tail.slice(start..before.len()));
    }
    let stop = size - FOOTER_SIZE as u64;
    let start = stop.checked_sub(end.metadata_length() as u64);
    source.fetch(start.ok_or_else(|| malformed("the footer is longer than the file"))?..stop)
}

/// A footer that has only the schema, which is neither too deep nor too large for the `parquet`
/// crate: that recurses into groups, and gives each leaf a copy of its whole path.
///
/// The crate goes by a field's ID alone, whatever type it is marked with. So it gets only the fields
/// that were checked, and cannot find in them a schema other than the one measured here.
fn checked_schema(mut input: Input) -> Result<Vec<u8>> {
    let list = input.0;
    let count = input.list_of(STRUCT).ok_or_else(|| damaged("its footer"))?;
    let mut copy = [&[2 << 4 | LIST], &list[..list.len() - input.0.len()]].concat();
    // For each group that is open: the fields that it has yet to get, and the size of its path.
    let mut open: Vec<(u32, u64)> = Vec::new();
    let mut size = 0;
    for _ in 0..count {
        let (name, fields) =
            copy_element(&mut input, &mut copy).ok_or_else(|| damaged("its footer"))?;
        while open.pop_if(|(left, _)| *left == 0).is_some() {}
        let path = open.last_mut().map_or(0, |(left, path)| {
            *left -= 1;
            *path + name + NAME_BYTES
        });
        size += FIELD_BYTES + name + if fields == 0 { path } else { 0 };
        if size > PARQUET_SCHEMA_BYTES {
            let limit = PARQUET_SCHEMA_BYTES >> 20;
            return Err(malformed(&format!("its columns and their names take over {limit} MiB")));
        }
        // A list or a map takes two levels.
        if open.len() > 2 * PARQUET_DEPTH {
            return Err(malformed(&format!("a column is nested over {PARQUET_DEPTH} levels deep")));
        }
        open.push((fields, path));
    }
    // The crate makes room for a group's fields before it reads them.
    if open.iter().any(|&(left, _)| left > 0) { Err(damaged("its footer")) } else { Ok(copy) }
}

/// Gives the length of the element's name, and the number of its fields.
fn copy_element(input: &mut Input, to: &mut Vec<u8>) -> Option<(u64, u32)> {
    let start = to.len();
    input.copy(&ELEMENT, to)?;
    // A logical type that is not known leaves an empty one, which the crate would refuse.
    let mut is_unknown = false;
    let (mut name, mut fields) = (0, 0);
    Input(&to[start..]).fields(|input, id, of| {
        is_unknown = id == 10 && input.0.starts_with(&[0]);
        match id {
            4 => name = input.binary()?.len() as u64,
            5 => fields = input.count::<i32>()? as u32,
            _ => input.skip(of)?,
        }
        Some(())
    })?;
    if is_unknown {
        to.splice(to.len() - 4.., [0]);
    }
    Some((name, fields))
}
