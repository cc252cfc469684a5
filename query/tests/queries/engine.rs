//! Runs a query on the engine in memory, and prints its rows as `mr sql --exact-csv` does.

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::arrow::util::display::array_value_to_string;
use mr_query::host::Demands;
use mr_query::host::memory::Job;
use mr_query::sql;

/// A job with no tables. With `is_spread`, every join, group and sort is shuffled.
pub fn job(is_spread: bool) -> Job {
    Job {
        tables: Default::default(),
        params: Default::default(),
        demands: Demands {
            splits: is_spread,
            shuffles: is_spread,
            fixed: false,
            cautious: false,
            output_format: None,
        },
        split_rows: 2,
        scale: None,
    }
}

/// The header and then the rows, or else the message.
pub fn run(job: &Job, query: &str) -> Result<Vec<String>, String> {
    let (schema, batches, _) = job.run(query).map_err(|error| sql::explain(query, &error))?;
    let mut lines = vec![line(schema.fields().iter().map(|field| Some(field.name().clone())))];
    lines.extend(batches.iter().flat_map(rows));
    Ok(lines)
}

fn rows(batch: &RecordBatch) -> impl Iterator<Item = String> {
    let cell = |column: &ArrayRef, row| {
        column.is_valid(row).then(|| array_value_to_string(column, row).unwrap())
    };
    (0..batch.num_rows())
        .map(move |row| line(batch.columns().iter().map(|column| cell(column, row))))
}

fn line(cells: impl Iterator<Item = Option<String>>) -> String {
    let quoted = |cell: String| match cell.is_empty() || cell.contains([',', '"', '\n']) {
        true => format!("\"{}\"", cell.replace('"', "\"\"")),
        false => cell,
    };
    cells.map(|cell| cell.map(quoted).unwrap_or_default()).collect::<Vec<_>>().join(",")
}
