//! The format and the names of one output's parts.

use crate::format::write::{self, Csv, JsonLines, Syntax, Text};
use crate::job::{ColumnSpec, Compression, Fault, OutputFormat, Result, Shape};
use std::io::Write;

pub const PART: &str = "part-";

pub struct PartFormat {
    pub format: OutputFormat,
    pub compress: Option<Compression>,
    pub separator: Option<String>,
    pub exact_csv: bool,
    /// The parts go into an output that has a marker, and not to a stream.
    pub is_marked: bool,
    pub raw_text: bool,
    /// What the files hold, which is not the columns that name their folders.
    pub shape: Shape,
}

impl PartFormat {
    pub fn check(&self) -> Result<()> {
        let separator = self.separator.as_deref().map(str::as_bytes);
        let what = match (self.format, separator) {
            (OutputFormat::Csv, Some([] | [b'"' | b'\n' | b'\r'] | [_, _, ..])) => {
                "--separator for CSV must be one ASCII character, and no quote or line break"
            }
            (OutputFormat::Delta, _) => {
                "--output-format delta is for the only output of `mr run` or `mr sql`, with --output"
            }
            (OutputFormat::Jsonl | OutputFormat::Parquet, Some(_)) => {
                "--separator applies only to text and CSV output"
            }
            _ => return Ok(()),
        };
        Err(Fault::usage(what))
    }

    pub fn is_binary(&self) -> bool {
        self.format == OutputFormat::Parquet || self.compress.is_some()
    }

    pub fn columns(&self) -> Vec<ColumnSpec> {
        self.shape.columns()
    }

    /// For CSV.
    pub fn delimiter(&self) -> u8 {
        self.separator.as_deref().and_then(|it| it.bytes().next()).unwrap_or(b',')
    }

    /// Names sort as their indexes do: past five digits, a letter that counts the digits leads.
    pub fn part_name(&self, index: usize) -> String {
        let digits = format!("{index:05}");
        let lead = (b'a'..).take(digits.len() - 5).last().map(char::from);
        format!("{PART}{}{digits}{}", String::from_iter(lead), self.extensions())
    }

    pub fn extensions(&self) -> String {
        let extension = match self.format {
            OutputFormat::Text => "",
            OutputFormat::Csv => ".csv",
            OutputFormat::Jsonl => ".jsonl",
            OutputFormat::Parquet | OutputFormat::Delta => ".parquet",
        };
        let compression = match self.compress {
            Some(_) if self.format == OutputFormat::Parquet => "",
            Some(Compression::Gzip) => ".gz",
            Some(Compression::Zstd) => ".zst",
            None => "",
        };
        format!("{extension}{compression}")
    }

    /// The writer for any format but Parquet.
    pub fn text_writer<W: Write>(&self, to: W) -> Result<write::Writer<W>> {
        let syntax = match self.format {
            OutputFormat::Csv => Syntax::Csv(Csv::new(
                self.columns(),
                self.delimiter(),
                self.exact_csv,
                self.is_marked,
            )),
            OutputFormat::Jsonl => Syntax::JsonLines(JsonLines::new(self.columns())),
            _ => self.text_syntax(),
        };
        write::Writer::new(syntax, self.compress, to)
    }

    pub fn text_syntax(&self) -> Syntax {
        let separator = self.separator.as_deref().unwrap_or("\t");
        Syntax::Text(Text::new(&self.shape, separator, self.raw_text))
    }
}

/// Whether a job could have written a part of this name: `part-00000.csv`, or for a named output
/// `part-000-map-00000.csv`, but not `part-00000.bak`.
pub fn is_part_name(name: &str) -> bool {
    let mut pieces = name.strip_prefix(PART).unwrap_or_default().split('.');
    let is_number = |digits: &str| digits.parse::<u32>().is_ok();
    let is_index = |index: &str| {
        is_number(index.strip_prefix(|c: char| c.is_ascii_lowercase()).unwrap_or(index))
    };
    let has_stem = match pieces.next().unwrap_or_default().split('-').collect::<Vec<_>>()[..] {
        [index] => is_index(index),
        [step, "map" | "reduce", index] => is_number(step) && is_index(index),
        [step, round, "map" | "reduce", index] => {
            is_number(step) && is_number(round) && is_index(index)
        }
        _ => false,
    };
    has_stem && pieces.all(|suffix| ["csv", "jsonl", "parquet", "gz", "zst"].contains(&suffix))
}
