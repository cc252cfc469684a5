//! The cells of one sheet, each spelled as the types of CSV expect it.

use super::{Room, Workbook, damaged, too_large};
use crate::format::read::csv::looks_like_stored_fraction;
use crate::job::limits::{SHEET_AREA, SHEET_CELLS, SHEET_TEXT_BYTES};
use crate::job::{Column, Fault, Meter, ReadOptions, Result};
use bytesize::ByteSize;
use calamine::{DataRef, ExcelDateTime};
use std::borrow::Cow;
use std::io::{self, Write};

/// The size of Excel's grid.
const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;

/// The serial number of the day after 9999-12-31.
const DAYS: f64 = 2_958_466.0;
const DAY_MILLIS: f64 = 86_400_000.0;

/// Its cells that are not empty.
pub struct Sheet {
    /// By row and then by column.
    cells: Vec<Cell>,
    texts: Column,
    /// The first column that has a cell, and the last.
    columns: (u16, u16),
    /// Whether it stores a number such as 1.459, which beside decimal commas would pass for 1459.
    pub has_unsure_point: bool,
}

struct Cell {
    row: u32,
    column: u16,
    /// Its index among the texts.
    text: u32,
    needs_quotes: bool,
}

impl Sheet {
    pub(super) fn read(
        workbook: &mut Workbook,
        name: &str,
        options: &ReadOptions,
        mut room: Room,
        meter: &Meter,
    ) -> Result<Sheet> {
        let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        let (mut cells, mut texts) = (Vec::new(), Column::default());
        let mut has_unsure_point = false;
        while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
            let (row, column) = cell.pos;
            if row >= ROWS || column >= COLUMNS {
                return Err(damaged("a cell lies outside the rows and columns of a sheet"));
            } else if u64::from(row) < options.skip_rows {
                continue;
            } else if cell.formula.is_some() && cell.value == DataRef::Empty {
                return Err(Fault::input("a formula was saved without its result")
                    .on_line(u64::from(row) + 1)
                    .help("open the workbook in a spreadsheet, and save it again"));
            }
            let text = spell(&cell.value);
            if text.is_empty() {
                continue;
            } else if cells.len() == SHEET_CELLS {
                return Err(too_large(format!("has a sheet of over {SHEET_CELLS} cells")));
            } else if (texts.data.len() + text.len()) as u64 > SHEET_TEXT_BYTES {
                let most = ByteSize(SHEET_TEXT_BYTES);
                return Err(too_large(format!("has a sheet with over {most} of text")));
            } else if cells.len().is_multiple_of(1 << 16) {
                meter.beat()?;
            }
            room = room.less((size_of::<Cell>() + size_of::<u32>() + text.len()) as u64)?;
            has_unsure_point |= matches!(cell.value, DataRef::Float(_))
                && matches!(text.as_bytes(), [.., b'.', _, _, _]);
            let needs_quotes = needs_quotes(&cell.value, &text, options);
            cells.push(Cell { row, column: column as u16, text: texts.len() as u32, needs_quotes });
            texts.push(text.as_bytes());
        }
        cells.sort_unstable_by_key(|cell| (cell.row, cell.column));
        if !cells.is_sorted_by(|a, b| (a.row, a.column) < (b.row, b.column)) {
            return Err(damaged("it gives a cell twice"));
        }
        let places = || cells.iter().map(|cell| cell.column);
        let columns = (places().min().unwrap_or(0), places().max().unwrap_or(0));
        let rows = cells.chunk_by(|a, b| a.row == b.row).count() as u64;
        if rows * u64::from(columns.1 - columns.0 + 1) > SHEET_AREA {
            return Err(too_large(format!("has a sheet whose rows span over {SHEET_AREA} cells")));
        }
        Ok(Sheet { cells, texts, columns, has_unsure_point })
    }

    /// An empty row is an empty line. The others all have the same number of cells.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        // With a byte order mark, neither --encoding nor a magic number applies to it.
        let (mut line, mut next_row) = (Vec::from("\u{feff}"), 0);
        for cells in self.cells.chunk_by(|a, b| a.row == b.row) {
            line.resize(line.len() + (cells[0].row - next_row) as usize, b'\n');
            let mut column = self.columns.0;
            for cell in cells {
                line.resize(line.len() + usize::from(cell.column - column), b',');
                let text = self.texts.view().get(cell.text as usize);
                if cell.needs_quotes {
                    push_quoted(text, &mut line)
                } else {
                    line.extend(text)
                }
                column = cell.column;
            }
            line.resize(line.len() + usize::from(self.columns.1 - column), b',');
            line.push(b'\n');
            out.write_all(&line)?;
            line.clear();
            next_row = cells[0].row + 1;
        }
        Ok(())
    }
}

/// Quotes also tell the text `1.200` from a stored number, to which `--decimal` does not apply.
/// `--null` matches no quoted cell.
fn needs_quotes(value: &DataRef, text: &str, options: &ReadOptions) -> bool {
    let is_text = matches!(value, DataRef::SharedString(_) | DataRef::String(_));
    let is_null = || options.nulls.iter().any(|null| null == text);
    text.contains([',', '"', '\r', '\n'])
        || is_text && looks_like_stored_fraction(text.as_bytes()) && !is_null()
}

fn push_quoted(text: &[u8], line: &mut Vec<u8>) {
    line.push(b'"');
    for &byte in text {
        line.extend((byte == b'"').then_some(b'"'));
        line.push(byte);
    }
    line.push(b'"');
}

fn spell<'a>(value: &'a DataRef) -> Cow<'a, str> {
    match value {
        DataRef::Empty => "".into(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DurationIso(text) => text.into(),
        DataRef::DateTimeIso(text) => {
            text.strip_suffix("T00:00:00").unwrap_or(text).replacen('T', " ", 1).into()
        }
        DataRef::Bool(answer) => answer.to_string().into(),
        DataRef::Int(number) => number.to_string().into(),
        DataRef::Float(number) => spell_number(*number).into(),
        DataRef::Error(error) => error.to_string().into(),
        DataRef::DateTime(time) => match time.as_f64() {
            days if time.is_duration() && days.abs() < DAYS => spell_hours(days).into(),
            days if (0.0..1.0).contains(&days) => spell_hours(days).into(),
            days if (1.0..DAYS).contains(&days) => spell_date(time).into(),
            days => spell_number(days).into(),
        },
    }
}

fn spell_number(number: f64) -> String {
    // Past 2^53 the last digits are not known, so it must not pass for an integer.
    let is_plain = number == 0.0 || (1e-9..(1_u64 << 53) as f64).contains(&number.abs());
    if is_plain { number.to_string() } else { format!("{number:e}") }
}

fn spell_date(time: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let seconds = (u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second);
    match seconds * 1000 + u64::from(milli) {
        0 => format!("{year:04}-{month:02}-{day:02}"),
        millis => format!("{year:04}-{month:02}-{day:02} {}", spell_millis(millis)),
    }
}

fn spell_hours(days: f64) -> String {
    let sign = if days < 0.0 { "-" } else { "" };
    format!("{sign}{}", spell_millis((days.abs() * DAY_MILLIS).round() as u64))
}

fn spell_millis(millis: u64) -> String {
    let seconds = millis / 1000;
    let clock = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if millis.is_multiple_of(1000) { clock } else { format!("{clock}.{:03}", millis % 1000) }
}
