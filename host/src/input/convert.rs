//! Formats that are read through a copy in the work folder: a workbook's sheet as CSV, and Arrow as Parquet.
//!
//! A copy keeps its file's name, which is how a task knows what it was made from.

use super::copies::Copies;
use crate::format::read::format_of;
use crate::format::{arrow, workbook};
use crate::job::{Files, InputFile, InputFormat, Meter, ReadOptions, Result};

/// What the format is called, if `file` is read through a copy.
pub fn converted_format(file: &InputFile, options: &ReadOptions) -> Option<&'static str> {
    match format_of(&file.name, options).filter(|_| file.size > 0)? {
        InputFormat::Xlsx => Some("an Excel workbook"),
        InputFormat::Arrow => Some("Arrow"),
        _ => None,
    }
}

/// The copy, and whether it rules out a guess that the decimal mark is a comma.
pub fn convert(
    file: &InputFile,
    options: &ReadOptions,
    copies: &mut Copies,
    files: &dyn Files,
    meter: &Meter,
) -> Result<(InputFile, bool)> {
    let (mut has_point, memory) = (false, copies.memory());
    let copy = copies.make(&file.name, |out| match format_of(&file.name, options) {
        Some(InputFormat::Arrow) => arrow::to_parquet(files, file, memory, meter, out),
        _ => workbook::to_csv(files, file, options, memory, meter, out).map(|it| has_point = it),
    });
    let copy = copy.map_err(|fault| fault.in_file(&file.name))?;
    Ok((InputFile { folders: file.folders.clone(), ..copy }, has_point))
}
