//! `mr describe`: the fields, size and first rows of data sets and files.

use super::reading::Reading;
use crate::input::{self, Description};
use crate::job::limits::DESCRIBE_ROWS;
use crate::job::{Fault, Result, Spec, printable};
use crate::planner;
use bytesize::ByteSize;
use indicatif::HumanCount;
use serde_json::value::RawValue;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  mr describe orders.csv 'logs/*.jsonl'
  mr describe --catalog catalog.toml                  Every data set, as an app would see it
  mr describe --catalog catalog.toml orders --json";

/// The characters of one value in the table.
const CELL_WIDTH: usize = 24;

/// Show the fields, size and first rows of data sets or files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Data sets of the catalog, or files, folders, quoted patterns and s3:// prefixes
    #[arg(value_name = "NAME|INPUT", required_unless_present = "catalog")]
    inputs: Vec<String>,
    /// A file that names data sets
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    catalog: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Show this many rows
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(..=DESCRIBE_ROWS as i64))]
    rows: u16,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args) -> Result<()> {
    let catalog = args.catalog.as_deref().map(input::load_catalog).transpose()?.unwrap_or_default();
    let mut spec = Spec { catalog, read: args.reading.get()?, ..Spec::default() };
    let names = match args.inputs.is_empty() {
        true => spec.catalog.data_sets.keys().cloned().collect(),
        false => args.inputs,
    };
    let mut all = Vec::new();
    for name in names {
        let set = spec.catalog.data_sets.get(&name);
        if set.is_none() && args.catalog.is_some() && !may_be_path(&name) {
            return Err(spec.catalog.missing(&name));
        }
        spec.inputs = [(String::new(), vec![name.clone()])].into();
        let mut description = planner::describe_input(&spec, args.rows.into())?;
        set.into_iter().for_each(|set| description.annotate(set));
        all.push(Description { name, ..description });
    }
    super::print(match args.json {
        true => {
            serde_json::to_string(&all).map_err(|error| Fault::engine(error.to_string()))? + "\n"
        }
        false => all.iter().map(table).collect::<Vec<_>>().join("\n"),
    })
}

fn may_be_path(name: &str) -> bool {
    name == "-" || name.contains(['/', '.', '*', '?', '[', '{']) || Path::new(name).exists()
}

/// A line for each field, with its values in the sample. That fits a table of any width.
fn table(description: &Description) -> String {
    let Description { name, about, files, bytes, rows, rows_exact, fields, sample, .. } =
        description;
    let counted = |count: u64, noun: &str| {
        format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
    };
    let is_lines = fields.is_empty() && *rows > 0;
    let at_least = if *rows_exact { "" } else { "at least " };
    let mut title = format!("{name}: {at_least}");
    title += &counted(*rows, if is_lines { "line" } else { "row" });
    if let (Some(files), Some(bytes)) = (files, bytes) {
        title += &format!(", {} in {}", ByteSize(*bytes), counted(*files as u64, "file"));
    }
    let mut lines = vec![title];
    lines.extend((!about.is_empty()).then(|| about.clone()));
    if is_lines {
        lines.extend(sample.iter().map(|line| format!("  {line}")));
    }
    let sample: Vec<HashMap<String, &RawValue>> =
        sample.iter().filter_map(|row| serde_json::from_str(row.get()).ok()).collect();
    let cells = fields.iter().map(|field| {
        let values = sample.iter().map(|row| row.get(&field.name).map_or("", |value| value.get()));
        [printable(&field.name), field.kind.clone()]
            .into_iter()
            .chain(values.map(shortened))
            .collect()
    });
    lines.extend(aligned(cells.collect()).into_iter().zip(fields).map(|(line, field)| {
        field.note.iter().fold(line, |line, note| format!("{line}  # {note}"))
    }));
    if let Some(first) = &description.first_bad_record {
        let count = counted(description.bad_records, "bad record");
        lines.push(format!("Left out: {at_least}{count}. The first:"));
        lines.extend(first.message.lines().map(|line| format!("  {line}")));
    }
    lines.iter().map(|line| printable(line.trim_end()) + "\n").collect()
}

fn shortened(value: &str) -> String {
    let value = printable(value);
    match value.chars().count() > CELL_WIDTH {
        true => value.chars().take(CELL_WIDTH - 1).chain(['…']).collect(),
        false => value,
    }
}

pub fn aligned(rows: Vec<Vec<String>>) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    // One very long name must not widen every line.
    let pad =
        |(cell, width): (&String, &usize)| format!("  {cell:0$}", (*width).min(2 * CELL_WIDTH));
    rows.iter().map(|row| row.iter().zip(&widths).map(pad).collect()).collect()
}
