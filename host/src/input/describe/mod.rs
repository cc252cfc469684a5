//! What an input holds, for `mr describe`. It is read as an app would read it, so a restricted data
//! set shows only its share.

mod nested;

use super::inputs::{Input, Planning};
use super::locate::MapInput;
use super::reader::Reader;
use crate::format::read::is_plain_text;
use crate::format::read::names::loose;
use crate::format::write::json;
use crate::job::limits::{
    DESCRIBE_BYTES, DESCRIBE_CELL_BYTES, DESCRIBE_ROWS, DESCRIBE_SEARCH_BYTES,
};
use crate::job::{
    Batch, ColumnKind, ColumnQuery, ColumnSpec, DataSet, Error, Fault, Found, InputFormat, Records,
    Result, Source, Split,
};
use nested::Nested;
use serde::Serialize;
use serde_json::value::RawValue;
use std::collections::HashMap;

#[derive(Default, Serialize)]
pub struct Description {
    pub name: String,
    pub about: String,
    /// Absent for a restricted data set: they would tell how much data others have.
    pub files: Option<usize>,
    pub bytes: Option<u64>,
    /// How many were read.
    pub rows: u64,
    /// Whether those are all.
    pub rows_exact: bool,
    /// How many were met among the rows, and are not counted as such.
    pub bad_records: u64,
    pub first_bad_record: Option<Error>,
    /// Empty for lines. A nested field follows its parent.
    pub fields: Vec<FieldKind>,
    /// An object for each row, or a string for each line.
    pub sample: Vec<Box<RawValue>>,
}

#[derive(Serialize)]
pub struct FieldKind {
    /// A path, in which `[]` stands for the items of a list.
    pub name: String,
    pub kind: String,
    /// From the catalog.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Description {
    /// Adds what the catalog says of its data set.
    pub fn annotate(&mut self, set: &DataSet) {
        let plain = |name: &str| loose(&name.replace("[]", ""));
        let mut notes: HashMap<_, _> =
            set.notes.iter().map(|(it, note)| (plain(it), note)).collect();
        for field in &mut self.fields {
            field.note = notes.remove(&plain(&field.name)).cloned();
        }
        self.about.clone_from(&set.about);
    }
}

impl Input {
    /// With up to `sample` rows, and no name.
    pub fn describe(&self, sample: usize, planning: Planning) -> Result<Description> {
        let is_open = self.options.policy.is_none();
        let is_lines = match self.options.format {
            None if self.options.record_start.is_some() => is_open,
            None => is_open && self.files.iter().all(|file| is_plain_text(&file.name)),
            format => format == Some(InputFormat::Lines),
        };
        let columns = if is_lines { Vec::new() } else { self.columns(&[], planning)? };
        let description = Description {
            files: is_open.then_some(self.files.len()),
            bytes: is_open.then(|| self.files.iter().map(|file| file.size).sum()),
            rows_exact: true,
            ..Description::default()
        };
        // The types are those that a script gets. Nested fields are listed from the rows.
        let query = ColumnQuery { own_kinds: true, schema: true, ..Default::default() };
        let guessed = if is_lines { Vec::new() } else { self.kinds(&query, planning)? };
        let shown = columns.iter().zip(guessed).map(|(column, guessed)| match guessed.kind {
            ColumnKind::Json => column.clone(),
            _ => guessed,
        });
        let shown: Vec<_> = shown.collect();
        let nested = shown.iter().map(Nested::new).collect();
        let mut survey = Survey { columns: &shown, nested, sample, description };
        let source = match is_lines {
            true => Source::Lines(String::new()),
            false => {
                let read = |(stored, shown): (&ColumnSpec, &ColumnSpec)| {
                    if self.masked(&stored.name).is_some() { shown } else { stored }.clone()
                };
                Source::rows(columns.iter().zip(&shown).map(read).collect())
            }
        };
        if is_lines || !columns.is_empty() {
            survey.read(self, &source, planning)?;
        }
        let fields = survey.nested.into_iter().flat_map(Nested::fields).collect();
        Ok(Description { fields, ..survey.description })
    }
}

struct Survey<'a> {
    columns: &'a [ColumnSpec],
    nested: Vec<Nested>,
    sample: usize,
    description: Description,
}

impl Survey<'_> {
    fn read(&mut self, input: &Input, source: &Source, planning: Planning) -> Result<()> {
        let (mut bytes, most) = (0, input.options.first.unwrap_or(u64::MAX));
        for file in input.files.iter().filter(|file| file.size > 0) {
            let split = &Split::whole(file.clone());
            let from = planning.map_input(source, split, &input.options);
            let (mut reader, mut bad) = (Reader::new(from, [].into()), BadRecords::default());
            let mut is_done = false;
            while !is_done && let Some(found) = reader.next()? {
                planning.meter.beat()?;
                let has_sample = self.description.sample.len() >= self.sample;
                let enough = if has_sample { DESCRIBE_BYTES } else { DESCRIBE_SEARCH_BYTES };
                match found {
                    Found::Batch(batch) => {
                        let wanted = most - self.description.rows;
                        bad.settle(last_id(&batch, wanted));
                        self.add(&batch, most);
                    }
                    Found::Bad { id, fault } => bad.add(id, fault),
                    Found::Nothing => {}
                }
                is_done = self.description.rows == most;
                if !is_done && bytes + reader.bytes_read() > enough {
                    (self.description.rows_exact, is_done) = (false, true);
                }
            }
            self.add_bad(bad, from)?;
            if is_done {
                break;
            }
            bytes += file.size;
        }
        Ok(())
    }

    /// Adds the bad records of the file that `from` reads.
    fn add_bad(&mut self, mut bad: BadRecords, from: MapInput) -> Result<()> {
        bad.settle(None);
        let Description { bad_records, first_bad_record, .. } = &mut self.description;
        *bad_records += bad.count;
        if let Some(mut fault) = bad.first.filter(|_| first_bad_record.is_none()) {
            from.locate(0, vec![&mut fault])?;
            *first_bad_record = Some(fault.explain(false));
        }
        Ok(())
    }

    /// Adds the records of `batch`, up to `most` in all.
    fn add(&mut self, batch: &Batch, most: u64) {
        let Description { rows, sample, .. } = &mut self.description;
        let count = (batch.records.count() as u64).min(most - *rows) as usize;
        let to_study = count.min(DESCRIBE_ROWS.saturating_sub(*rows as usize));
        let to_show = count.min(self.sample - sample.len());
        *rows += count as u64;
        let raw = |json: Vec<u8>| RawValue::from_string(String::from_utf8(json).ok()?).ok();
        let string = |text: &[u8]| {
            let mut json = Vec::new();
            add_cell(text, ColumnKind::Bytes, &mut json);
            raw(json)
        };
        match &batch.records {
            Records::Rows(fields) => {
                for (field, nested) in fields.iter().zip(&mut self.nested) {
                    (0..to_study)
                        .filter_map(|row| field.view().get(row))
                        .for_each(|it| nested.add(it));
                }
                sample.extend((0..to_show).filter_map(|row| {
                    raw(object(self.columns, fields.iter().map(|field| field.view().get(row))))
                }));
            }
            Records::Lines(lines) => {
                sample.extend(lines.split(|&byte| byte == b'\n').take(to_show).filter_map(string))
            }
            Records::Multiline(records) => {
                let records = records.view().iter().take(to_show);
                sample.extend(records.filter_map(|it| string(it.strip_suffix(b"\n")?)))
            }
            _ => {}
        }
    }
}

/// Those of one file. They come in any order, and ahead of the batch that holds the rows before them.
#[derive(Default)]
struct BadRecords {
    count: u64,
    first: Option<Fault>,
    /// The ids of those since the last batch, which may lie past the last row of `--first`.
    waiting: Vec<u64>,
}

impl BadRecords {
    fn add(&mut self, id: u64, mut fault: Fault) {
        self.waiting.push(id);
        if self.first.as_ref().is_none_or(|first| Some(id) < first.record_id) {
            fault.record_id = Some(id);
            self.first = Some(fault);
        }
    }

    /// Counts those that wait, unless they follow the record `last`.
    fn settle(&mut self, last: Option<u64>) {
        let last = last.unwrap_or(u64::MAX);
        self.count += self.waiting.drain(..).filter(|&id| id <= last).count() as u64;
        self.first.take_if(|first| first.record_id > Some(last));
    }
}

/// The id of the last of the `wanted` records, if `batch` has that many.
fn last_id(batch: &Batch, wanted: u64) -> Option<u64> {
    let last = wanted.checked_sub(1).filter(|&last| last < batch.count() as u64)?;
    Some(batch.ids()[last as usize])
}

fn object<'a>(columns: &[ColumnSpec], cells: impl Iterator<Item = Option<&'a [u8]>>) -> Vec<u8> {
    let mut out = vec![b'{'];
    for (index, (column, cell)) in columns.iter().zip(cells).enumerate() {
        out.extend((index > 0).then_some(b','));
        json::string(column.name.as_bytes(), &mut out);
        out.push(b':');
        match cell {
            Some(cell) => add_cell(cell, column.kind, &mut out),
            None => out.extend(b"null"),
        }
    }
    out.push(b'}');
    out
}

/// As a JSON value. One that is long, or not of its kind, becomes a string.
fn add_cell(cell: &[u8], kind: ColumnKind, out: &mut Vec<u8>) {
    let start = out.len();
    if cell.len() > DESCRIBE_CELL_BYTES {
        let text = String::from_utf8_lossy(&cell[..DESCRIBE_CELL_BYTES]);
        json::string(format!("{}…", text.trim_end_matches('\u{fffd}')).as_bytes(), out);
    } else if json::value(cell, kind, out).is_none() {
        out.truncate(start);
        json::string(cell, out);
    }
}
