//! Whether a table is small enough for every task to hold, for an app that asks while it plans.

use super::inputs::{Input, Planning};
use super::reader::Reader;
use crate::job::limits::{SMALL_TABLE_BYTES, SMALL_TABLE_FILES};
use crate::job::{ColumnQuery, ColumnSpec, Found, ReadOptions, Result, Source, Split};

/// What a malformed row counts for, so that a file of nothing else is not read to its end.
const BAD_ROW_BYTES: usize = 64;

impl Input {
    /// The answer to `table-is-small`. Only reading can tell, since a small file may unpack to any
    /// size. A restricted data set is never small: that would tell of the rows that it withholds.
    pub fn kinds_if_small(
        &self,
        query: &ColumnQuery,
        planning: Planning,
    ) -> Result<Vec<ColumnSpec>> {
        let stored: u64 = self.files.iter().map(|file| file.size).sum();
        let is_large = stored > SMALL_TABLE_BYTES as u64 || self.files.len() > SMALL_TABLE_FILES;
        if is_large || self.options.policy.is_some() || query.wanted.is_empty() {
            return Ok(Vec::new());
        }
        let columns = self.kinds(query, planning)?;
        let source = &Source::rows(columns.clone());
        // In a job of several inputs, a condition may be meant for another.
        let options = &ReadOptions { filter: Vec::new(), ..self.options.clone() };
        let mut size = 0;
        for split in self.files.iter().filter(|file| file.size > 0).cloned().map(Split::whole) {
            let mut reader = Reader::new(planning.map_input(source, &split, options), [].into());
            while let Some(found) = reader.next()? {
                planning.meter.beat()?;
                size += match found {
                    Found::Batch(batch) => batch.records.size(),
                    _ => BAD_ROW_BYTES,
                };
                if size > SMALL_TABLE_BYTES {
                    return Ok(Vec::new());
                }
            }
        }
        Ok(columns)
    }
}
