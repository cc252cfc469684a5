//! The flags that say how inputs are read.

use super::flags::{delimiter, separator};
use crate::input::parse_filter;
use crate::job::{
    DateOrder, DecimalMark, Fault, InputFormat, Prefer, Quote, ReadOptions, Result, Spelling,
};
use crate::types::parse_kind;

#[derive(clap::Args)]
pub struct Reading {
    /// How to parse the inputs [default: by each file's name]
    #[arg(long, help_heading = "Input", ignore_case = true)]
    format: Option<InputFormat>,
    /// Read only the rows that meet this condition in SQL, such as "day >= '2026-01-31'"
    #[arg(long = "where", help_heading = "Input", value_name = "EXPR", allow_hyphen_values = true)]
    pub filters: Vec<String>,
    /// For a trial: read only the first N records of each input, after --where
    #[arg(long, help_heading = "Input", value_name = "N")]
    first: Option<u64>,
    /// Give a field a kind, such as integer, float, decimal(12,2), date or timestamp
    #[arg(long = "type", help_heading = "Input", value_name = "FIELD=KIND", value_parser = field_and_kind)]
    types: Vec<(String, String)>,
    /// Read the fields of all files; one that a file lacks is null there
    #[arg(long, help_heading = "Input")]
    union_by_name: bool,
    /// Whose value counts where a file and its folder both give a field [default: they must agree]
    #[arg(long, help_heading = "Input", value_name = "WHOSE", ignore_case = true)]
    prefer: Option<Prefer>,
    /// The separator of CSV input [default: found from the header]
    #[arg(long, help_heading = "Input", value_name = "C", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The quote of CSV input, or `none` if quotes are plain text [default: "]
    #[arg(long, help_heading = "Input", value_name = "C", value_parser = character_or_none)]
    quote: Option<Mark>,
    /// What escapes a quote in CSV input [default: a second quote]
    #[arg(long, help_heading = "Input", value_name = "C", value_parser = character)]
    escape: Option<u8>,
    /// Ignore the lines of CSV input that start with this, or `none` if no line is a comment
    #[arg(long, help_heading = "Input", value_name = "C", value_parser = character_or_none)]
    comment: Option<Mark>,
    /// An unquoted CSV cell that stands for null, such as NA
    #[arg(long = "null", help_heading = "Input", value_name = "TEXT", allow_hyphen_values = true)]
    nulls: Vec<String>,
    /// CSV input has no header row
    #[arg(long, help_heading = "Input")]
    no_header: bool,
    /// The first row of CSV input is a header, even if it is like the others
    #[arg(long, help_heading = "Input")]
    header: bool,
    /// Ignore this many rows at the top of each file
    #[arg(long, help_heading = "Input", value_name = "N", default_value_t = 0)]
    skip_rows: u64,
    /// Ignore this many rows at the end of each CSV file; 0 says that totals there are data
    #[arg(long, help_heading = "Input", value_name = "N")]
    skip_footer: Option<u64>,
    /// The decimal mark of numbers in CSV input [default: the one that fits the table]
    #[arg(long, help_heading = "Input", value_name = "MARK", ignore_case = true)]
    decimal: Option<DecimalMark>,
    /// How to read a date such as 01/02/2026 [default: the order that fits its column]
    #[arg(long, help_heading = "Input", value_name = "ORDER", ignore_case = true)]
    date_order: Option<DateOrder>,
    /// The encoding of text input, such as latin1 [default: UTF-8, or as a byte order mark says]
    #[arg(long, help_heading = "Input", value_name = "E")]
    encoding: Option<String>,
    /// The sheet of an Excel workbook [default: the only one with data]
    #[arg(long, help_heading = "Input", value_name = "NAME")]
    sheet: Option<String>,
    /// A record is a line that matches this, with the lines up to the next that does
    #[arg(long, help_heading = "Input", value_name = "REGEX", allow_hyphen_values = true)]
    record_start: Option<String>,
}

impl Reading {
    pub fn get(&self) -> Result<ReadOptions> {
        let mut options = ReadOptions {
            format: self.format,
            delimiter: self.delimiter,
            quote: self.quote.map_or_else(Quote::default, |it| Quote(it.0)),
            has_quotes: self.quote.is_some_and(|it| it.0.is_some()),
            escape: self.escape,
            comment: self.comment.and_then(|it| it.0),
            has_no_comments: self.comment.is_some_and(|it| it.0.is_none()),
            has_header: self.header,
            skip_footer: self.skip_footer,
            spelling: Spelling { decimal: self.decimal, date_order: self.date_order },
            nulls: self.nulls.clone(),
            no_header: self.no_header,
            skip_rows: self.skip_rows,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            record_start: self.record_start.clone(),
            union_by_name: self.union_by_name,
            prefer: self.prefer,
            first: self.first,
            ..ReadOptions::default()
        };
        for filter in &self.filters {
            options.filter.extend(parse_filter(filter)?);
        }
        for (field, kind) in &self.types {
            if options.types.insert(field.clone(), parse_kind(kind)?).is_some() {
                return Err(Fault::usage(format!("--type {field} is given twice")));
            }
        }
        Ok(options)
    }
}

/// A field's name may hold `=`, and a kind's does not.
fn field_and_kind(text: &str) -> Result<(String, String), String> {
    match text.rsplit_once('=') {
        Some((field, kind)) if !field.trim().is_empty() => Ok((field.trim().into(), kind.into())),
        _ => Err("write a field, `=` and a kind, such as units=integer".into()),
    }
}

fn character(text: &str) -> Result<u8, String> {
    match *separator(text)?.as_bytes() {
        [byte] if !b"\r\n".contains(&byte) => Ok(byte),
        _ => Err("write one ASCII character".into()),
    }
}

/// A character, or the word `none`.
#[derive(Clone, Copy)]
struct Mark(Option<u8>);

fn character_or_none(text: &str) -> Result<Mark, String> {
    match text.eq_ignore_ascii_case("none") {
        true => Ok(Mark(None)),
        false => character(text).map(|it| Mark(Some(it))).map_err(|help| help + ", or none"),
    }
}
