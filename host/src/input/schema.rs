//! A table's size, for an app that asks while it plans.

use super::inputs::{Input, Planning};
use super::reader::Reader;
use super::table::Format;
use crate::format::parquet;
use crate::job::limits::{STATISTICS_FILES, STATISTICS_TEXT_BYTES};
use crate::job::{ColumnKind, ColumnSpec, ColumnStatistics, Found, InputFile, Piece};
use crate::job::{ErrorKind, ReadOptions, Records, Result, Source, Split, TableStatistics};

impl Input {
    /// The answer to `table-statistics`, from a few files that are spread over the input. There is
    /// none for a restricted data set: it would tell of the rows that are withheld.
    pub fn statistics(
        &self,
        fields: &[String],
        planning: Planning,
    ) -> Result<Option<TableStatistics>> {
        if self.options.policy.is_some() {
            return Ok(None);
        }
        let files: Vec<_> = self.files.iter().filter(|file| file.size > 0).collect();
        let sampled = files.iter().step_by(files.len().div_ceil(STATISTICS_FILES).max(1));
        let text_bytes = STATISTICS_TEXT_BYTES / sampled.len().max(1);
        let mut all = TableStatistics::of_nothing(fields.len());
        for file in sampled {
            planning.meter.beat()?;
            match self.statistics_of(file, fields, text_bytes, planning) {
                Ok(own) => all.add(&TableStatistics { stored_bytes: file.size, ..own }),
                // Its task will say so.
                Err(fault) if matches!(fault.kind, ErrorKind::Input | ErrorKind::Usage) => {}
                Err(fault) => return Err(fault),
            }
        }
        let stored_bytes = files.iter().map(|file| file.size).sum();
        let rows = scaled(all.rows, stored_bytes, all.stored_bytes);
        let rows = rows.min(self.options.first.unwrap_or(u64::MAX));
        Ok(Some(TableStatistics { rows, stored_bytes, ..all }))
    }

    /// Of text, about the first `text_bytes` are read.
    fn statistics_of(
        &self,
        file: &InputFile,
        fields: &[String],
        text_bytes: usize,
        planning: Planning,
    ) -> Result<TableStatistics> {
        if let Format::Parquet =
            Format::of(planning.files, &Piece::whole(file.clone()), &self.options)?
        {
            return parquet::estimate(planning.files, file, fields);
        }
        let as_text = fields.iter().map(|name| ColumnSpec::new(name, ColumnKind::Bytes));
        let (source, split) = (&Source::rows(as_text.collect()), &Split::whole(file.clone()));
        let options = &ReadOptions { filter: Vec::new(), types: [].into(), ..self.options.clone() };
        let mut reader = Reader::new(planning.map_input(source, split, options), [].into());
        let (mut all, mut left) = (TableStatistics::of_nothing(fields.len()), text_bytes);
        while left > 0 {
            let Some(found) = reader.next()? else { return Ok(all) };
            left -= 1;
            let Found::Batch(batch) = found else { continue };
            let (rows, Records::Rows(cells)) = (batch.count(), &batch.records) else { continue };
            let bytes = cells.iter().map(|it| 4.0 + it.values.data.len() as f32 / rows as f32);
            let columns = bytes.map(|bytes| ColumnStatistics { bytes, range: None }).collect();
            all.add(&TableStatistics { rows: rows as u64, stored_bytes: 0, columns });
            let enough = reader.bytes_read() as usize >= 4 * text_bytes;
            left = if enough { 0 } else { left.saturating_sub(batch.records.size().max(rows)) };
        }
        all.rows = scaled(all.rows, file.size, reader.bytes_read());
        Ok(all)
    }
}

/// The rows in `whole` bytes, if `part` of them hold `rows`.
fn scaled(rows: u64, whole: u64, part: u64) -> u64 {
    (rows as f64 * whole as f64 / part.max(1) as f64).round() as u64
}
