//! The fields whose typed values say just what their text would, for an app that asks while it plans.

use super::inputs::{Input, Planning};
use super::partition;
use super::table::Format;
use crate::format::parquet;
use crate::job::{ColumnSpec, Piece, Result};

impl Input {
    /// The answer to `stored-types`. A restricted data set has none: its policy may mask a field.
    pub fn stored_types(&self, fields: &[String], planning: Planning) -> Result<Vec<ColumnSpec>> {
        let files: Vec<_> = self.files.iter().filter(|file| file.size > 0).cloned().collect();
        let is_as_stored = self.options.policy.is_none()
            && self.options.types.is_empty()
            && self.schema.iter().flatten().all(|column| column.exact.is_none());
        let Some(first) = files.first().filter(|_| is_as_stored) else { return Ok(Vec::new()) };
        let format = Format::of(planning.files, &Piece::whole(first.clone()), &self.options)?;
        if !matches!(format, Format::Parquet) {
            return Ok(Vec::new());
        }
        let is_in_folders = |name| {
            files.iter().any(|file| partition::find(&partition::of_file(file), name).is_some())
        };
        let names: Vec<_> =
            fields.iter().map(String::as_str).filter(|&it| !is_in_folders(it)).collect();
        let types = names.iter().zip(parquet::shared_types(planning.files, &files, &names)?);
        Ok(types.filter_map(|(&name, of)| Some(ColumnSpec::typed(name, of?))).collect())
    }
}
