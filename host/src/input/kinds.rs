//! The kinds that a table's own data has, for an app that asks while it plans.

use super::inputs::{Input, Planning};
use super::partition;
use super::reader::Reader;
use super::table::Format;
use super::types::Types;
use crate::format::read::names::Names;
use crate::job::limits::CSV_SAMPLE_BYTES;
use crate::job::{
    ColumnKind, ColumnQuery, ColumnSpec, Found, Piece, Prefer, Records, Result, Source, Split,
};
use chrono::{DateTime, NaiveDate, NaiveDateTime};

impl Input {
    /// The answer to an app's `input-kinds` or `peek-kinds`. Parquet states its kinds, and JSON has
    /// one in each value. Those of CSV and of folders are guessed. `--type` wins over all.
    pub fn kinds(&self, query: &ColumnQuery, planning: Planning) -> Result<Vec<ColumnSpec>> {
        let ColumnQuery { wanted, peeks, .. } = query;
        let stored = self.files.iter().filter(|file| file.size > 0);
        let format = stored.map(|file| Piece::whole(file.clone()));
        let format =
            format.filter_map(|it| Format::of(planning.files, &it, &self.options).ok()).next();
        let (is_csv, is_json) =
            (matches!(format, Some(Format::Csv(_))), matches!(format, Some(Format::Json(_))));
        let mut found =
            if is_json && *peeks { Vec::new() } else { self.columns(wanted, planning)? };
        let in_files = self.fields_of_files(&found, is_csv);
        if !wanted.is_empty() {
            let names = Names::new(found.iter().map(|column| &column.name));
            let column = |name: &String| match names.find(name)? {
                Some(at) => Ok(ColumnSpec { name: name.clone(), ..found[at].clone() }),
                None => Ok(ColumnSpec::new(name, ColumnKind::Json)),
            };
            found = wanted.iter().map(column).collect::<Result<_>>()?;
        }
        let (types, mut in_csv) = (Types::of(&self.options), Vec::new());
        for column in &mut found {
            let of_folders = |name: &str| {
                self.kind_in_folders(name, !peeks).filter(|_| !in_files.iter().any(|it| it == name))
            };
            let stated = |name| types.get(name).or_else(|| of_folders(name));
            match self.testable(&column.name).and_then(stated) {
                Some(kind) if kind != column.kind => *column = ColumnSpec::new(&column.name, kind),
                None if is_json => column.kind = ColumnKind::Json,
                None if is_csv && !peeks && column.kind == ColumnKind::Text => in_csv.push(column),
                _ => {}
            }
        }
        self.guess(in_csv, planning).map(|()| found)
    }

    /// The names of those `columns` whose values come from the files, whatever the folders are called.
    fn fields_of_files(&self, columns: &[ColumnSpec], is_csv: bool) -> Vec<String> {
        let folders = self.files.first().map_or(&[][..], |file| &file.folders);
        let of_file = |column: &&ColumnSpec| match partition::exactly(folders, &column.name) {
            Some(folder) if folder.kind.is_none() && self.options.prefer == Some(Prefer::File) => {
                is_csv || column.exact.is_some() || column.kind != ColumnKind::Text
            }
            folder => folder.is_none(),
        };
        columns.iter().filter(of_file).map(|column| column.name.clone()).collect()
    }

    /// The kind of the field `name`, if the input's own folders give that field.
    fn kind_in_folders(&self, name: &str, guesses: bool) -> Option<ColumnKind> {
        let first = partition::find(&self.files.first()?.folders, name)?;
        let fields = self.files.iter().filter_map(|file| partition::find(&file.folders, name));
        let values = fields.filter_map(|field| field.value.as_deref()).filter(|it| !it.is_empty());
        let guess = || values.fold(None, |all, one| Some(widen(all, kind_of(one.as_bytes()))));
        Some(first.kind.or_else(|| guesses.then(guess)?).unwrap_or(ColumnKind::Text))
    }

    /// Gives each column the kind that all its cells have in the first rows that `--where` lets in.
    /// What cannot be read there is left to the task that meets it.
    fn guess(&self, columns: Vec<&mut ColumnSpec>, planning: Planning) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let fields = columns.iter().map(|column| ColumnSpec::clone(column)).collect();
        let source = &Source::rows(fields);
        // In a job of several inputs, a condition may be meant for another.
        let mut options = self.options.clone();
        let tested: Vec<_> = self.options.filter_fields().collect();
        if !tested.is_empty() && !options.in_catalog {
            let all = self.columns_if_there(&tested, planning)?;
            let names = Names::new(all.iter().map(|column| &column.name));
            options.filter.retain(|it| it.fields.iter().all(|field| names.has(field)));
        }
        let mut guesses = vec![None; columns.len()];
        let mut left = CSV_SAMPLE_BYTES;
        for file in self.files.iter().take(SAMPLE_FILES) {
            let split = &Split::whole(file.clone());
            let mut reader = Reader::new(planning.map_input(source, split, &options), [].into());
            while let Some(Ok(Some(found))) = (left > 0).then(|| reader.next()) {
                planning.meter.beat()?;
                let Found::Batch(batch) = found else {
                    left = left.saturating_sub(BAD_RECORD_BYTES);
                    continue;
                };
                left = left.saturating_sub(batch.records.size());
                let Records::Rows(fields) = &batch.records else { break };
                for (field, guess) in fields.iter().zip(&mut guesses) {
                    let cells = field.values.view();
                    for cell in cells.iter().filter(|cell| !cell.is_empty()) {
                        if *guess == Some(ColumnKind::Text) {
                            break;
                        }
                        *guess = Some(widen(*guess, kind_of(cell)));
                    }
                }
                // A filter that few rows pass would have the whole input read.
                if reader.bytes_read() > SAMPLE_STORED_BYTES && guesses.iter().any(Option::is_some)
                {
                    left = 0;
                }
            }
        }
        for (column, guess) in columns.into_iter().zip(guesses) {
            column.kind = guess.unwrap_or(ColumnKind::Text);
        }
        Ok(())
    }
}

/// Once it has any row, the sample reads no more of a file than this.
const SAMPLE_STORED_BYTES: u64 = 8 * CSV_SAMPLE_BYTES as u64;

/// The sample ends after this many files too, and a malformed row counts as this much of it.
const SAMPLE_FILES: usize = 32;
const BAD_RECORD_BYTES: usize = 1_024;

fn widen(so_far: Option<ColumnKind>, kind: ColumnKind) -> ColumnKind {
    use ColumnKind::{Float, Integer, Text};
    match (so_far.unwrap_or(kind), kind) {
        (a, b) if a == b => a,
        (Integer | Float, Integer | Float) => Float,
        _ => Text,
    }
}

fn kind_of(cell: &[u8]) -> ColumnKind {
    let Ok(text) = str::from_utf8(cell) else { return ColumnKind::Text };
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let timestamp = |utc| ColumnKind::Timestamp { digits: 6, utc };
    match (cell, digits) {
        ([_, _, _, _, b'-', _, _, b'-', _, _], _) if text.parse::<NaiveDate>().is_ok() => {
            ColumnKind::Date
        }
        ([_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', _, _, ..], _) => {
            let text = text.replacen(' ', "T", 1);
            // Seconds are often left out, and so are the minutes of an offset.
            match text.parse::<NaiveDateTime>().or_else(|_| format!("{text}:00").parse()) {
                Ok(_) => timestamp(false),
                _ if DateTime::parse_from_str(&text, "%FT%T%.f%#z").is_ok() => timestamp(true),
                _ => ColumnKind::Text,
            }
        }
        // A postal code or an ID, which would lose its zeros as a number.
        (_, [b'0', b'0'..=b'9', ..]) => ColumnKind::Text,
        // So would a long one its last digits.
        _ if digits.iter().all(u8::is_ascii_digit) => {
            text.parse::<i64>().map_or(ColumnKind::Text, |_| ColumnKind::Integer)
        }
        (_, [b'0'..=b'9' | b'.', ..]) if text.parse::<f64>().is_ok() => ColumnKind::Float,
        (b"true" | b"false" | b"True" | b"False" | b"TRUE" | b"FALSE", _) => ColumnKind::Boolean,
        _ => ColumnKind::Text,
    }
}

#[test]
fn a_column_has_the_kind_of_all_its_cells() {
    use ColumnKind::{Boolean, Date, Float, Integer, Text, Timestamp};
    for (cells, kind) in [
        ("1|-20|0", Integer),
        ("1|2.5|-.5|1e-3", Float),
        ("1|007", Text),
        ("12345678901234567890", Text),
        ("+491234|-", Text),
        ("1|nan", Text),
        ("true|FALSE", Boolean),
        ("2024-02-29", Date),
        ("2023-02-29", Text),
        ("2024-01-31 12:00|2024-01-31T12:00:00.25", Timestamp { digits: 6, utc: false }),
        ("2024-01-31T12:00:00Z|2024-01-31 12:00:00+02", Timestamp { digits: 6, utc: true }),
        ("2024-01-31T12:00:00Z|2024-01-31T12:00:00", Text),
    ] {
        let kinds = cells.split('|').map(|cell| kind_of(cell.as_bytes()));
        assert_eq!(kinds.fold(None, |all, one| Some(widen(all, one))), Some(kind), "{cells}");
    }
}
