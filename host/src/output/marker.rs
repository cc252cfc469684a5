//! What a job puts in an output's marker, for the job that reads the output.

use super::format::PartFormat;
use crate::job::{ColumnKind, ColumnSpec, ColumnType, JobConfig, OutputFormat, Source, Written};
use crate::job::{InputColumns, WrittenColumn, WrittenCsv};
use std::collections::HashSet;

/// `keys` name the folders of the `parts`. `None` if the parts say all there is to say.
pub fn describe(config: &JobConfig, parts: &PartFormat, keys: &[ColumnSpec]) -> Option<Written> {
    if keys.is_empty() && matches!(parts.format, OutputFormat::Text | OutputFormat::Parquet) {
        return None;
    }
    let as_stored = read_as_stored(config);
    let column = |column: &ColumnSpec| {
        let is_known = |of: &ColumnType| match of {
            ColumnType::Kind(ColumnKind::Json) | ColumnType::Null => false,
            ColumnType::Kind(ColumnKind::Text | ColumnKind::Bytes) => {
                !as_stored.contains(&*column.name)
            }
            _ => true,
        };
        let column_type = Some(column.column_type().in_batches()).filter(is_known);
        WrittenColumn { name: column.name.clone(), column_type }
    };
    let csv = WrittenCsv { delimiter: parts.delimiter().into(), guards: !parts.exact_csv };
    Some(Written {
        columns: parts.columns().iter().chain(keys).map(column).collect(),
        csv: Some(csv).filter(|_| parts.format == OutputFormat::Csv),
    })
}

/// The fields that the app reads as a kind that neither the data nor `--type` surely gives them, as
/// `select` reads CSV. A column of such a name is text only because it was copied.
fn read_as_stored(config: &JobConfig) -> HashSet<&str> {
    let mut known = HashSet::new();
    for InputColumns { query, columns } in &config.settings.tables {
        let is_decided = query.own_kinds && !query.peeks;
        let is_text = |it: &&ColumnSpec| matches!(it.kind, ColumnKind::Text | ColumnKind::Bytes);
        let is_sure = |it: &&ColumnSpec| it.doubt.is_none() && (is_decided || it.exact.is_some());
        known.extend(
            columns.iter().filter(is_text).filter(is_sure).map(|it| (&query.input, &it.name)),
        );
    }
    let mut as_stored = HashSet::new();
    for source in config.plan.steps.iter().flat_map(|step| &step.sources) {
        let Source::Rows { input, fields, .. } = source else { continue };
        let given = &config.read_options(source).types;
        let is_copied = |field: &&ColumnSpec| {
            matches!(field.kind, ColumnKind::Text | ColumnKind::Bytes | ColumnKind::Json)
                && !given.contains_key(&field.name)
                && !known.contains(&(input, &field.name))
        };
        as_stored.extend(fields.iter().filter(is_copied).map(|field| &*field.name));
    }
    as_stored
}
