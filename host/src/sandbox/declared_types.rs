//! The types that an app declares while it plans: of its outputs' columns, and of its batches.

use super::declared_scans::DeclaredScans;
use crate::job::limits::{PARQUET_SCHEMA_BYTES, PLAN_BYTES};
use crate::job::{ColumnType, Output, OutputFormat, Plan, Shape};
use std::collections::HashMap;

#[derive(Default)]
pub struct DeclaredTypes {
    /// By the name of the output, and of the column.
    types: HashMap<(String, String), ColumnType>,
    pub scans: DeclaredScans,
    /// The size of all declarations: as text, and in a Parquet schema.
    text_bytes: usize,
    schema_bytes: u64,
}

impl DeclaredTypes {
    pub fn add(&mut self, output: String, column: String, text: &str) -> Result<(), String> {
        let parsed: ColumnType = text.parse().map_err(|why| format!("column {column:?}: {why}"))?;
        self.count(
            output.len() + column.len() + text.len(),
            parsed.schema_bytes(column.len() as u64),
        )?;
        self.types.insert((output, column), parsed);
        Ok(())
    }

    /// The type of a field in a batch.
    pub fn of_field(&mut self, text: &str) -> Result<ColumnType, String> {
        let parsed: ColumnType = text.parse().map_err(|why| format!("a batch's type: {why}"))?;
        self.count(text.len(), parsed.schema_bytes(0))?;
        let fits = parsed.in_batches() == parsed;
        fits.then_some(parsed).ok_or("a batch cannot hold a decimal of over 76 digits".into())
    }

    fn count(&mut self, text_bytes: usize, schema_bytes: u64) -> Result<(), String> {
        self.text_bytes += text_bytes;
        self.schema_bytes += schema_bytes;
        let fits = self.text_bytes <= PLAN_BYTES && self.schema_bytes <= PARQUET_SCHEMA_BYTES;
        fits.then_some(()).ok_or("the declared types are too large in all".into())
    }

    /// Checks them against `plan`, and gives them to its columns if `format` has any use for them, or
    /// if the app `emits_batches`. The error says which rule was broken.
    pub fn apply(
        mut self,
        mut plan: Plan,
        format: Option<OutputFormat>,
        emits_batches: bool,
    ) -> Result<Plan, String> {
        self.scans.apply(&mut plan)?;
        for (index, output) in plan.outputs.iter_mut().enumerate() {
            let name = if index == Output::MAIN { "" } else { &output.name };
            let (mut columns, before) = (output.shape.columns(), self.types.len());
            for column in &mut columns {
                column.exact = self.types.remove(&(name.to_owned(), column.name.clone()));
                if column.exact.as_ref().is_some_and(|exact| exact.kind() != column.kind) {
                    return Err(format!("the type of column {:?} is not of its kind", column.name));
                }
            }
            // Parquet writes pairs as it writes rows.
            let has_use = format == Some(OutputFormat::Parquet)
                || emits_batches && matches!(output.shape, Shape::Rows(_));
            if has_use && self.types.len() < before {
                output.shape = Shape::Rows(columns);
            }
        }
        match self.types.into_keys().min() {
            Some((_, column)) => {
                Err(format!("it declares a type for {column:?}, which is no column"))
            }
            None => Ok(plan),
        }
    }
}
