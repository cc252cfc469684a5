//! From a record's ID to its line, for messages.

use super::table::Format;
use crate::format::read::{Text, csv, format_of};
use crate::job::{ErrorKind, Fault, Files, InputFormat, Piece, ReadOptions, Result, Source, Split};
use std::sync::Arc;

/// A split, and all that it takes to read it.
#[derive(Clone, Copy)]
pub struct MapInput<'a> {
    pub files: &'a Arc<dyn Files>,
    pub source: &'a Source,
    pub split: &'a Split,
    pub options: &'a ReadOptions,
    /// The task's share of `--memory`, which bounds what a file may unpack to.
    pub memory: u64,
}

impl MapInput<'_> {
    /// Adds the file and line to the faults of some records of a piece, whose IDs ascend.
    pub fn locate(self, piece: usize, mut faults: Vec<&mut Fault>) -> Result<()> {
        if let Source::Step(_) = self.source {
            return Ok(());
        }
        let ids: Vec<_> = faults.iter().filter_map(|fault| fault.record_id).collect();
        let (name, lines) = (&self.split.pieces[piece].file.name, self.lines(piece, &ids)?);
        faults.iter_mut().for_each(|fault| fault.file = Some(name.clone()));
        faults.iter_mut().zip(lines).for_each(|(fault, line)| fault.line = Some(line));
        Ok(())
    }

    /// The line of each of the ascending `ids`, or nothing if these records have no lines.
    pub fn lines(self, piece: usize, ids: &[u64]) -> Result<Vec<u64>> {
        let MapInput { files, source, split, options, .. } = self;
        let piece = &split.pieces[piece];
        let lines = match source {
            Source::Step(_) | Source::Files(_) | Source::Nothing => Ok(Vec::new()),
            // A line would tell how many rows others have.
            _ if options.policy.is_some() => Ok(Vec::new()),
            Source::Lines(_) => {
                Text::open_lines(files, piece, options).and_then(|text| text.lines_of(b'\n', ids))
            }
            Source::Rows { .. } => lines_of_rows(files, piece, options, ids),
        };
        lines.map_err(|fault| add_file_and_line(fault, files, piece, options))
    }
}

/// Whether a reader's fault is one of the file as a whole, which `--max-bad-files` may leave out.
pub(super) fn is_bad_file(fault: &Fault) -> bool {
    fault.kind == ErrorKind::Input && fault.record_id.is_none() && !fault.wrong_guess
}

/// For a fault that stopped the reading of `piece`.
pub(super) fn add_file_and_line(
    mut fault: Fault,
    files: &Arc<dyn Files>,
    piece: &Piece,
    options: &ReadOptions,
) -> Fault {
    if let Some(id) = fault.record_id.take() {
        fault = match lines_of_rows(files, piece, options, &[id]) {
            Ok(lines) => fault.on_line(lines[0]),
            Err(unreadable) => unreadable,
        };
    }
    if fault.file.is_some() { fault } else { fault.in_file(&piece.file.name) }
}

/// The line (for Parquet, the row), counted from 1, of each of the ascending `ids`, in one pass.
pub(super) fn lines_of_rows(
    files: &Arc<dyn Files>,
    piece: &Piece,
    options: &ReadOptions,
    ids: &[u64],
) -> Result<Vec<u64>> {
    match Format::of(files, piece, options)? {
        Format::Csv(text) if format_of(&piece.file.name, options) == Some(InputFormat::Xlsx) => {
            text.rows_of(ids)
        }
        Format::Csv(mut text) => {
            csv::newline(&mut text, options).and_then(|end| text.lines_of(end, ids))
        }
        Format::Json(text) => text.lines_of(b'\n', ids),
        Format::Parquet => Ok(ids.iter().map(|row| row + 1).collect()),
    }
}
