//! Reserves the memory that the Arrow reader will take for a page, before it gets the page.
//!
//! That reader believes every count, and decodes a fixed number of rows at once, however long their
//! lists are. An allocation that fails ends the process, so it cannot be left to find out.

use super::error::{damaged, malformed};
use super::runs;
use super::schema::INT96_BYTES;
use super::source::{Reservation, Source};
use crate::format::thrift::Input;
use crate::job::limits::PARQUET_ROW_VALUES;
use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::Page;
use parquet::errors::Result;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use std::sync::Arc;

/// The memory of a decoded string, besides the bytes that it points to. No number takes more.
const VIEW_BYTES: u64 = 16;

/// The memory of one decoded value of `column`, with its levels and its place in each list above.
pub fn value_bytes(column: &ColumnDescriptor) -> u64 {
    let width = match column.physical_type() {
        Physical::BYTE_ARRAY | Physical::INT96 => VIEW_BYTES,
        Physical::FIXED_LEN_BYTE_ARRAY => column.type_length() as u64,
        _ => 8,
    };
    width + 4 + 4 * column.max_rep_level() as u64
}

/// Follows one column chunk.
pub struct Guard {
    source: Arc<Source>,
    column: ColumnDescPtr,
    counts: Counts,
    /// For the largest array so far.
    array: Reservation,
    dictionary: Option<Reservation>,
    /// At most this many bytes of the current array are strings that were copied out of their pages.
    copied_bytes: u64,
    /// The reader keeps the dictionary. If a page does without, it copies each string of its array.
    is_coded: bool,
    longest_entry: u64,
}

impl Guard {
    /// The reader makes arrays of `rows` rows.
    pub fn new(
        source: &Arc<Source>,
        column: ColumnDescPtr,
        rows: u64,
        is_coded: bool,
    ) -> Result<Guard> {
        Ok(Guard {
            source: source.clone(),
            array: source.reserve(rows * value_bytes(&column))?,
            column,
            counts: Counts { rows_in_array: rows, largest_array: rows, ..Counts::default() },
            dictionary: None,
            copied_bytes: 0,
            is_coded,
            longest_entry: 0,
        })
    }

    /// Gives `page` its `body`, if there is memory to decode it.
    pub fn admit(&mut self, mut page: Page, mut body: Bytes) -> Result<Page> {
        if page.is_dictionary_page() {
            self.admit_dictionary(page.num_values().into(), &body)?;
        } else {
            body = self.admit_data(&page, body)?;
        }
        let (Page::DataPage { buf, .. }
        | Page::DataPageV2 { buf, .. }
        | Page::DictionaryPage { buf, .. }) = &mut page;
        *buf = body;
        Ok(page)
    }

    fn admit_dictionary(&mut self, count: u64, body: &[u8]) -> Result<()> {
        // Each value takes a bit at least, except for a lone one of no length.
        if count > 8 * body.len() as u64 + 1 {
            return Err(malformed("a dictionary claims more values than it holds"));
        }
        if self.dictionary.is_some() {
            return Err(malformed("a column has two dictionaries"));
        }
        let (mut entries, mut copy) = (Input(body), 0);
        while let Some(entry) = self.is_coded.then(|| sized(&mut entries)).flatten() {
            self.longest_entry = self.longest_entry.max(entry.0.len() as u64);
            copy += entry.0.len() as u64;
        }
        self.dictionary = Some(self.source.reserve(count * VIEW_BYTES + copy)?);
        Ok(())
    }

    fn admit_data(&mut self, page: &Page, mut body: Bytes) -> Result<Bytes> {
        let (row_before, mut values) = (self.counts.rows, Input(&body));
        self.read_levels(page, &mut values).ok_or_else(|| damaged("a page"))?;
        if self.counts.longest_row > PARQUET_ROW_VALUES {
            return Err(malformed(&format!("a row's lists hold over {PARQUET_ROW_VALUES} values")));
        }
        let (lengths, mut copied) = self.reserve_lengths(page, values)?;
        let has_keys =
            matches!(page.encoding(), Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
        if self.is_coded && !has_keys {
            // Once as they come, and once more as a new dictionary.
            copied =
                2 * (copied + body.len() as u64 + self.counts.rows_in_array * self.longest_entry);
        }
        let array = self.counts.largest_array.saturating_mul(value_bytes(&self.column));
        self.array.grow_to(array.saturating_add(self.copied_bytes).saturating_add(copied))?;
        let is_same_array =
            self.counts.array_of(row_before) == self.counts.array_of(self.counts.rows);
        self.copied_bytes = copied + if is_same_array { self.copied_bytes } else { 0 };

        // fastparquet pads its pages, which the decoder of fixed-length bytes would refuse.
        if (self.column.physical_type(), page.encoding()) == (Physical::INT96, Encoding::PLAIN) {
            body.truncate(body.len() - values.0.len() % INT96_BYTES);
        }
        Ok(match lengths {
            Some(reservation) => reservation.attach(body),
            None => body,
        })
    }

    /// Counts the page's rows and values, and leaves `input` after its levels.
    fn read_levels(&mut self, page: &Page, input: &mut Input) -> Option<()> {
        let count = u64::from(page.num_values());
        let [repetition_bits, definition_bits] =
            [self.column.max_rep_level(), self.column.max_def_level()]
                .map(|max| i16::BITS - max.leading_zeros());
        let add = &mut |level, count| self.counts.add(level, count);
        if repetition_bits == 0 {
            add(0, count);
        }
        match *page {
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => {
                // The only other encoding that the reader accepts is the old, packed one.
                match (repetition_bits, rep_level_encoding) {
                    (0, _) => {}
                    (bits, Encoding::RLE) => runs::levels(sized(input)?, bits, count, add)?,
                    (bits, _) => runs::packed_levels(input, bits, count, add)?,
                }
                match (u64::from(definition_bits), def_level_encoding) {
                    (0, _) => Some(()),
                    (_, Encoding::RLE) => sized(input).map(drop),
                    (bits, _) => input.take((bits * count).div_ceil(8)).map(drop),
                }
            }
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                let levels = Input(input.take(rep_levels_byte_len.into())?);
                if repetition_bits > 0 {
                    runs::levels(levels, repetition_bits, count, add)?;
                }
                input.take(def_levels_byte_len.into()).map(drop)
            }
            Page::DictionaryPage { .. } => None,
        }
    }

    /// The delta encodings of strings begin with all the page's lengths, which are decoded at once.
    /// Also gives the most that the page's strings can add to one array by being copied.
    fn reserve_lengths(
        &self,
        page: &Page,
        mut values: Input,
    ) -> Result<(Option<Reservation>, u64)> {
        let count = |input| {
            let count = runs::delta_count(input).filter(|&it| it <= page.num_values().into());
            count.ok_or_else(|| malformed("a page claims more lengths than it has values"))
        };
        match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => {
                Ok((Some(self.source.reserve(4 * count(values)?)?), 0))
            }
            Encoding::DELTA_BYTE_ARRAY => {
                let prefixes = count(values)?;
                let reservation = self.source.reserve(8 * prefixes)?;
                let (mut all, mut longest) = (0u64, 0);
                let walked = runs::deltas(&mut values, |length| {
                    all += u64::from(length.unsigned_abs());
                    longest = u64::from(length.unsigned_abs()).max(longest);
                });
                if walked.is_none() || count(values)? != prefixes {
                    return Err(damaged("a page"));
                }
                let shared = all.min(longest.saturating_mul(self.counts.largest_array));
                Ok((Some(reservation), shared + values.0.len() as u64))
            }
            _ => Ok((None, 0)),
        }
    }
}

/// Bytes that follow their length.
fn sized<'a>(input: &mut Input<'a>) -> Option<Input<'a>> {
    let length = u32::from_le_bytes(input.take(4)?.try_into().ok()?);
    input.take(length.into()).map(Input)
}

/// How the values so far fall into rows, and the rows into arrays.
#[derive(Default)]
struct Counts {
    rows_in_array: u64,
    rows: u64,
    /// The values of the last row and of the last array, and the most that any had.
    row_values: u64,
    array_values: u64,
    longest_row: u64,
    largest_array: u64,
}

impl Counts {
    /// Adds `count` values whose repetition level is `level`. One of level 0 starts a row.
    #[inline]
    fn add(&mut self, level: u64, count: u64) {
        if level > 0 {
            self.row_values += count;
            self.array_values += count;
            self.longest_row = self.longest_row.max(self.row_values);
        } else if count > 0 {
            let room = self.rows.next_multiple_of(self.rows_in_array) - self.rows;
            self.array_values += count.min(room);
            self.rows += count;
            self.row_values = 1;
            if count > room {
                self.largest_array = self.largest_array.max(self.array_values);
                self.array_values = (self.rows - 1) % self.rows_in_array + 1;
            }
        }
        self.largest_array = self.largest_array.max(self.array_values);
    }

    /// Which array holds the last of the first `rows` rows.
    fn array_of(&self, rows: u64) -> u64 {
        rows.div_ceil(self.rows_in_array)
    }
}
