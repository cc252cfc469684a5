//! The row groups that a footer lists. They are read one at a time, since the `parquet` crate's own
//! form of them all takes up to twenty times the footer's size.

use super::error::{damaged, malformed};
use crate::format::thrift::{BINARY, I32, I64, Input, LIST, STRUCT};
use bytes::Bytes;
use parquet::basic::{Encoding, PageType, Type as Physical};
use parquet::errors::Result;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct Groups {
    /// The footer from the next group on, and the groups that are left in it.
    bytes: Bytes,
    left: u64,
    leaves: usize,
    /// The rows that the file claims to have, and those of the groups so far.
    declared_rows: u64,
    rows: u64,
    /// Where the last group started.
    start: u64,
}

pub struct Group {
    /// Its rows' numbers in the file.
    pub rows: Range<u64>,
    /// Its place in the file. That counts as no earlier than the group's before it, which keeps
    /// rows in order however the file is cut.
    pub start: u64,
    chunks: Bytes,
    leaves: usize,
}

/// One leaf of the schema in one row group.
#[derive(Default)]
pub struct Chunk<'a> {
    pub physical: Option<Physical>,
    pub codec: i64,
    /// Its values, counting each null and each empty list as one.
    pub values: u64,
    pub unpacked_bytes: u64,
    pub statistics: Statistics<'a>,
    /// A bit for each encoding that it lists, and for each that its data pages are said to have.
    encodings: u64,
    page_encodings: Option<u64>,
    stored_bytes: u64,
    data_offset: i64,
    dictionary_offset: i64,
    is_elsewhere: bool,
}

/// The least and the greatest value are as in a plain page.
#[derive(Default)]
pub struct Statistics<'a> {
    pub nulls: Option<u64>,
    pub range: [Option<&'a [u8]>; 2],
    /// As old writers give it, by a signed comparison whatever the type.
    pub signed_range: [Option<&'a [u8]>; 2],
}

impl Groups {
    /// `list` starts with the list of groups.
    pub fn new(list: Bytes, declared_rows: u64, leaves: usize) -> Option<Groups> {
        let mut input = Input(&list);
        let left = input.list_of(STRUCT)?;
        let bytes = list.slice_ref(input.0);
        Some(Groups { bytes, left, leaves, declared_rows, rows: 0, start: 0 })
    }

    /// The next group that has rows.
    pub fn next(&mut self) -> Result<Option<Group>> {
        while self.left > 0 {
            let group = self.read().ok_or_else(|| damaged("its footer"))?;
            if !group.rows.is_empty() {
                return Ok(Some(group));
            }
        }
        // Some writers leave the file's own count at 0.
        if ![0, self.rows].contains(&self.declared_rows) {
            return Err(malformed("its row groups do not add up to its row count"));
        }
        Ok(None)
    }

    fn read(&mut self) -> Option<Group> {
        let (mut input, mut chunks, mut rows) = (Input(&self.bytes), None, None);
        input.fields(|input, id, of| {
            match (id, of) {
                (1, LIST) => chunks = Some(*input),
                (3, I64) => rows = { *input }.count(),
                _ => {}
            }
            input.skip(of)
        })?;
        let mut chunks = chunks?;
        chunks.list_of(STRUCT).filter(|&count| count == self.leaves as u64)?;
        if self.leaves > 0 {
            self.start = self.start.max(Chunk::read(&mut { chunks })?.data_offset.max(0) as u64);
        }
        let rows = self.rows..self.rows.checked_add(rows?)?;
        let chunks = self.bytes.slice_ref(chunks.0);
        self.bytes = self.bytes.slice_ref(input.0);
        self.left -= 1;
        self.rows = rows.end;
        Some(Group { rows, start: self.start, chunks, leaves: self.leaves })
    }
}

impl Group {
    pub fn row_count(&self) -> u64 {
        self.rows.end - self.rows.start
    }

    /// One for each leaf of the schema.
    pub fn chunks(&self) -> Result<Vec<Chunk<'_>>> {
        let mut input = Input(&self.chunks);
        (0..self.leaves)
            .map(|_| Chunk::read(&mut input).ok_or_else(|| damaged("its footer")))
            .collect()
    }
}

impl<'a> Chunk<'a> {
    pub fn shares_prefixes(&self) -> bool {
        self.encodings & bit(Encoding::DELTA_BYTE_ARRAY as i64) != 0
    }

    /// Whether the footer says that all its values are keys of its dictionary.
    pub fn is_all_coded(&self) -> bool {
        let keys = bit(Encoding::PLAIN_DICTIONARY as i64) | bit(Encoding::RLE_DICTIONARY as i64);
        let of_levels = bit(Encoding::RLE as i64) | bit(BIT_PACKED);
        let of_values = self.page_encodings.unwrap_or(self.encodings & !of_levels);
        of_values != 0 && of_values & !keys == 0
    }

    /// Where its pages lie. Some writers give 0 as the place of a dictionary that is absent.
    pub fn range(&self, file_size: u64) -> Result<Range<u64>> {
        let has_dictionary = self.dictionary_offset > 0;
        let start = if has_dictionary { self.dictionary_offset } else { self.data_offset } as u64;
        let end = start.saturating_add(self.stored_bytes);
        if end > file_size || self.is_elsewhere {
            return Err(malformed("a column lies outside the file"));
        }
        Ok(start..end)
    }

    /// Reads the format's `ColumnChunk`.
    fn read(input: &mut Input<'a>) -> Option<Chunk<'a>> {
        let (mut chunk, mut is_described) = (Chunk::default(), false);
        input.fields(|input, id, of| {
            match (id, of) {
                (1, BINARY) => chunk.is_elsewhere = !input.binary()?.is_empty(),
                (3, STRUCT) => is_described = chunk.read_metadata(input)?,
                _ => input.skip(of)?,
            }
            Some(())
        })?;
        is_described.then_some(chunk)
    }

    /// Reads a `ColumnMetaData`, and says whether it has the fields that it must.
    fn read_metadata(&mut self, input: &mut Input<'a>) -> Option<bool> {
        let mut seen = [false; 14];
        input.fields(|input, id, of| {
            match (id, of) {
                (1, I32) => {
                    let number = input.integer()?;
                    self.physical =
                        Physical::VARIANTS.iter().copied().find(|&it| it as i64 == number);
                }
                (2, LIST) => {
                    for _ in 0..input.list_of(I32)? {
                        self.encodings |= bit(input.integer()?);
                    }
                }
                (4, I32) => self.codec = input.integer()?,
                (5, I64) => self.values = input.integer()?.max(0) as u64,
                (6, I64) => self.unpacked_bytes = input.integer()?.max(0) as u64,
                (7, I64) => self.stored_bytes = input.count()?,
                (9, I64) => self.data_offset = input.integer()?,
                (11, I64) => self.dictionary_offset = input.integer()?,
                (12, STRUCT) => self.statistics = Statistics::read(input)?,
                (13, LIST) => {
                    self.page_encodings = page_encodings(&mut { *input });
                    input.skip(of)?
                }
                _ => return input.skip(of),
            }
            seen[id as usize] = true;
            Some(())
        })?;
        Some([2, 4, 5, 6, 7, 9].iter().all(|&id| seen[id]))
    }
}

/// The old encoding of levels.
const BIT_PACKED: i64 = 4;

fn bit(encoding: i64) -> u64 {
    1 << encoding.clamp(0, 63)
}

/// Reads a list of the format's `PageEncodingStats`, and gives the encodings of the data pages.
fn page_encodings(input: &mut Input) -> Option<u64> {
    let mut encodings = 0;
    for _ in 0..input.list_of(STRUCT)? {
        let (mut page, mut encoding) = (0, 0);
        input.fields(|input, id, of| {
            match (id, of) {
                (1, I32) => page = input.integer()?,
                (2, I32) => encoding = input.integer()?,
                _ => input.skip(of)?,
            }
            Some(())
        })?;
        encodings |= if page == PageType::DICTIONARY_PAGE as i64 { 0 } else { bit(encoding) };
    }
    Some(encodings)
}

impl<'a> Statistics<'a> {
    fn read(input: &mut Input<'a>) -> Option<Statistics<'a>> {
        let mut it = Statistics::default();
        input.fields(|input, id, of| {
            match (id, of) {
                (1, BINARY) => it.signed_range[1] = Some(input.binary()?),
                (2, BINARY) => it.signed_range[0] = Some(input.binary()?),
                (3, I64) => it.nulls = input.integer()?.try_into().ok(),
                (5, BINARY) => it.range[1] = Some(input.binary()?),
                (6, BINARY) => it.range[0] = Some(input.binary()?),
                _ => input.skip(of)?,
            }
            Some(())
        })?;
        Some(it)
    }
}
