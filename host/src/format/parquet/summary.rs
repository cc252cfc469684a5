//! A file's rows and the bounds of its columns, for the log of its table.

use super::footer::Footer;
use super::source::Source;
use super::statistics;
use crate::job::{ColumnKind, Files, InputFile, Result};
use std::sync::Arc;

#[derive(Default)]
pub struct Summary {
    pub rows: u64,
    /// The top-level columns that are not nested.
    pub columns: Vec<ColumnSummary>,
}

pub struct ColumnSummary {
    pub name: String,
    pub kind: ColumnKind,
    pub nulls: Option<u64>,
    /// The text of the least and the greatest value in each row group that has any. `None` unless
    /// all are known.
    pub extremes: Option<Vec<String>>,
}

pub fn summary(files: &Arc<dyn Files>, file: &InputFile) -> Result<Summary> {
    let source = Source::new(files, file, 0);
    source.decoding(|| {
        let mut all = Summary::default();
        let Some(Footer { columns, mut groups, .. }) = Footer::read(&source)? else {
            return Ok(all);
        };
        let flat: Vec<_> = columns.iter().filter_map(|it| Some((it, it.scalar()?))).collect();
        all.columns.extend(flat.iter().map(|(column, scalar)| ColumnSummary {
            name: column.name.clone(),
            kind: scalar.kind(),
            nulls: Some(0),
            extremes: Some(Vec::new()),
        }));
        while let Some(group) = groups.next()? {
            let chunks = group.chunks()?;
            all.rows += group.row_count();
            for (summary, (column, scalar)) in all.columns.iter_mut().zip(&flat) {
                let chunk = &chunks[column.leaves.start];
                summary.nulls = summary.nulls.zip(chunk.statistics.nulls).map(|(a, b)| a + b);
                if chunk.statistics.nulls != Some(group.row_count()) {
                    let range =
                        statistics::range(*scalar, chunk).map(|it| String::from_utf8(it?).ok());
                    match (&mut summary.extremes, range) {
                        (Some(extremes), [Some(min), Some(max)]) => extremes.extend([min, max]),
                        _ => summary.extremes = None,
                    }
                }
            }
        }
        Ok(all)
    })
}
