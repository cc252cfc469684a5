//! Rows at the end of a file that may not be data: a row of totals, or notes under a blank row.
//!
//! The reader that meets a file's last row looks at the rows just before it. Only if those leave it
//! in doubt is the file read again, so the answer is the same at every split size.

use super::cells::{looks_like_stored_fraction, with_comma};
use super::index::Index;
use super::row::{Dialect, Row};
use crate::format::read::Text;
use crate::job::limits::{BATCH_BYTES, FOOTER_BYTES, FOOTER_ROWS, UNLABELLED_TOTALS_BYTES};
use crate::job::{Fault, Result, quoted};
use crate::types::loose_number;
use std::collections::VecDeque;

/// How a row of totals is labelled, in lower case.
const LABELS: [&str; 14] = [
    "total",
    "totals",
    "totale",
    "totaal",
    "totalt",
    "sum",
    "summe",
    "suma",
    "summa",
    "gesamt",
    "overall",
    "итого",
    "合计",
    "合計",
];

/// Small numbers add up by chance, as 1 and 2 do to 3. Without a label, the totals must have this
/// many digits between them, and be those of this many rows.
const TELLING_DIGITS: usize = 4;
const TELLING_ROWS: u64 = 3;

/// The last rows that a reader has passed, less the blank ones.
pub struct Footer {
    dialect: Dialect,
    width: usize,
    /// Where the file's rows start.
    top: u64,
    /// As in the header.
    has_stored_points: bool,
    /// Each with its id, and as it was typed.
    rows: VecDeque<(u64, Vec<u8>)>,
}

/// What the rows above a file's last come to.
struct Above {
    /// For each number of the last row.
    sums: Vec<Sum>,
    rows: u64,
    /// Whether each of them has a first cell.
    is_labelled: bool,
    /// The id of the first of the notes that stand under a blank row, and their number.
    notes: Option<(u64, usize)>,
}

struct Sum {
    place: usize,
    /// With a point and with a comma as the decimal mark: the last row's cell, and the others' sum.
    readings: [Option<(f64, f64)>; 2],
    digits: usize,
    has_negative: bool,
}

impl Footer {
    pub fn new(dialect: Dialect, width: usize, top: u64, has_stored_points: bool) -> Footer {
        Footer { dialect, width, top, has_stored_points, rows: VecDeque::new() }
    }

    /// Notes the rows of `index`, whose `bytes` start at `offset`.
    pub fn pass(&mut self, index: &Index, bytes: &[u8], offset: u64) {
        let rows = (0..index.len()).rev().map(|number| index.row(bytes, number));
        let mut last = [None; FOOTER_ROWS];
        let data = rows.filter(|row| !row.is_blank() && !self.dialect.is_comment(row.text()));
        last.iter_mut().zip(data).for_each(|(slot, row)| *slot = Some(row));
        for row in last.into_iter().flatten().rev() {
            let oldest = (self.rows.len() == FOOTER_ROWS).then(|| self.rows.pop_front());
            let mut text = oldest.flatten().unwrap_or_default().1;
            row.text().clone_into(&mut text);
            self.rows.push_back((offset + row.start as u64, text));
        }
    }

    /// `text` stands past the reader's last row. If that is the file's last too and may not be data,
    /// gives its id, and a fault with the id of the first such row.
    pub fn doubt(&self, text: &mut Text) -> Result<Option<(u64, Fault)>> {
        let Some((id, typed)) = self.rows.back() else { return Ok(None) };
        if *id == self.top || !self.is_at_end(text)? {
            return Ok(None);
        }
        let (mut index, mut other) = (Index::default(), Index::default());
        index.scan_one(self.dialect, typed, true);
        let last = index.row(typed, 0);
        let has_label = self.has_label(last);
        let (mut near, mut is_apart) = (self.above(last), true);
        for (row_id, typed) in self.rows.iter().take(self.rows.len() - 1) {
            other.scan_one(self.dialect, typed, true);
            near.add(self, *row_id, other.row(typed, 0));
            is_apart = self.is_note(other.row(typed, 0)) || row_id + typed.len() as u64 + 1 < *id;
        }
        let may_be_unlabelled = *id <= UNLABELLED_TOTALS_BYTES
            && !near.sums.is_empty()
            && near.sums.iter().all(Sum::may_be_total);
        if !(has_label && !near.sums.is_empty()
            || may_be_unlabelled
            || is_apart && self.is_note(last))
        {
            return Ok(None);
        }
        let mut above = self.above(last);
        self.each_row(text.reopen()?, *id, |id, row| above.add(self, id, row))?;
        let shown =
            format!("it holds {}", quoted(&format!("{:.100}", String::from_utf8_lossy(typed))));
        let (first, count, what) = match above.notes.filter(|_| self.is_note(last)) {
            Some((first, count)) if count < FOOTER_ROWS && above.rows > count as u64 => (
                first.min(*id),
                count + 1,
                "the file ends with what seem to be notes under a blank row",
            ),
            _ if above.has_total(has_label, may_be_unlabelled, self.cell(last, 0).is_empty()) => {
                (*id, 1, "the last row holds the sums of the others")
            }
            _ => return Ok(None),
        };
        let mut fault = Fault::input(what).detail(shown).help(format!(
            "pass --skip-footer {count} to leave that out, or --skip-footer 0 if it is data"
        ));
        fault.record_id = Some(first);
        Ok(Some((*id, fault)))
    }

    /// Whether nothing but blank rows follows.
    fn is_at_end(&self, text: &mut Text) -> Result<bool> {
        let is_blank =
            |byte: &u8| b" \t\r\n\x1a\0".contains(byte) || *byte == self.dialect.delimiter;
        while text.peek()?.iter().all(is_blank) && text.bytes().len() <= FOOTER_BYTES {
            if text.ended() {
                return Ok(true);
            }
            text.widen()?;
        }
        Ok(false)
    }

    fn above(&self, last: Row) -> Above {
        let sum = |place| {
            let cell = self.cell(last, place);
            let readings = loose_number(&cell).map(|it| Some((it.filter(|&it| it != 0.0)?, 0.0)));
            let digits = cell.iter().skip_while(|it| !(b'1'..=b'9').contains(it));
            let digits = digits.filter(|it| it.is_ascii_digit()).count();
            readings.iter().any(Option::is_some).then_some(Sum {
                place,
                readings,
                digits,
                has_negative: false,
            })
        };
        let sums = (0..last.ends.len().min(self.width)).filter_map(sum).collect();
        Above { sums, rows: 0, is_labelled: true, notes: None }
    }

    fn has_label(&self, row: Row) -> bool {
        (0..row.ends.len()).any(|place| {
            let cell = String::from_utf8_lossy(&self.cell(row, place)).to_lowercase();
            let mut words = cell.split(|it: char| !it.is_alphabetic());
            cell.len() <= 40 && words.any(|word| LABELS.contains(&word))
        })
    }

    /// Whether it is far too short for a row of data, or is a sentence with empty cells after it.
    fn is_note(&self, row: Row) -> bool {
        match row.width() {
            1 => self.width > 1 && (row.ends.len() == 1 || self.cell(row, 0).contains(&b' ')),
            filled => row.ends.len() < self.width && 2 * filled <= self.width,
        }
    }

    fn cell(&self, row: Row, place: usize) -> Vec<u8> {
        if self.has_stored_points && looks_like_stored_fraction(row.field(place)) {
            return with_comma(row.field(place)).collect();
        }
        let mut cell = Vec::new();
        self.dialect.unquote(row.field(place).trim_ascii(), &mut cell);
        cell
    }

    /// Visits each row that starts before `end`.
    fn each_row(&self, mut text: Text, end: u64, mut visit: impl FnMut(u64, Row)) -> Result<()> {
        text.move_to(self.top)?;
        let mut index = Index::default();
        while text.offset() < end {
            index.scan_one(self.dialect, text.bytes(), text.ended());
            if index.len() > 0 {
                visit(text.offset(), index.row(text.bytes(), 0));
                text.advance(index.length().min(text.bytes().len()));
            } else if text.bytes().len() < BATCH_BYTES {
                text.fill(BATCH_BYTES)?;
            } else if !text.widen()? {
                break;
            }
            if text.ended() && text.bytes().is_empty() {
                break;
            }
        }
        Ok(())
    }
}

impl Above {
    fn add(&mut self, footer: &Footer, id: u64, row: Row) {
        if footer.dialect.is_comment(row.text()) {
            return;
        } else if row.is_blank() {
            self.notes.get_or_insert((u64::MAX, 0));
            return;
        }
        let notes = self.notes.filter(|_| footer.is_note(row));
        self.notes = notes.map(|(first, count)| (first.min(id), count + 1));
        self.rows += 1;
        self.is_labelled &= !row.field(0).trim_ascii().is_empty();
        for Sum { place, readings, has_negative, .. } in &mut self.sums {
            for (reading, value) in readings.iter_mut().zip(loose_number(&footer.cell(row, *place)))
            {
                if let (Some((_, sum)), Some(value)) = (reading, value) {
                    *sum += value;
                    *has_negative |= value < 0.0;
                }
            }
        }
    }

    fn has_total(&self, has_label: bool, may_be_unlabelled: bool, lacks_first_cell: bool) -> bool {
        let digits: usize = self.sums.iter().map(|sum| sum.digits).sum();
        let is_telling = digits >= TELLING_DIGITS && self.rows >= TELLING_ROWS
            || lacks_first_cell && self.is_labelled && self.rows > 1;
        let are_all_totals = self.sums.iter().all(|sum| sum.is_total() && !sum.has_negative);
        has_label && self.sums.iter().any(Sum::is_total)
            || may_be_unlabelled && is_telling && are_all_totals
    }
}

impl Sum {
    /// A spreadsheet adds up more digits than it shows, so a large total may be a little off.
    fn is_total(&self) -> bool {
        let tolerance = if self.digits > 5 { 1e-5 } else { 1e-9 };
        self.readings
            .iter()
            .flatten()
            .any(|(last, sum)| (last - sum).abs() <= tolerance * last.abs())
    }

    /// Whether more rows, none of them negative, could make it one.
    fn may_be_total(&self) -> bool {
        !self.has_negative
            && (self.is_total() || self.readings.iter().flatten().any(|it| it.0 > it.1))
    }
}

/// Where the last `count` lines that are not blank start. `text` stands where the file's rows do.
pub fn start_of_last(text: &Text, dialect: Dialect, count: u64) -> Result<u64> {
    let (top, mut text) = (text.offset(), text.reopen()?);
    let tail = text.file.size.saturating_sub(FOOTER_BYTES as u64);
    let from = if text.is_plain() { top.max(tail) } else { top };
    text.move_to(from)?;
    if from > top {
        text.skip_line(dialect.newline, u64::MAX)?;
    }
    let (mut starts, mut line, mut is_blank) = (VecDeque::new(), text.offset(), true);
    while !text.peek()?.is_empty() {
        for (offset, byte) in (text.offset()..).zip(text.bytes()) {
            if *byte == dialect.newline {
                (line, is_blank) = (offset + 1, true);
            } else if is_blank && !b" \t\r\x1a\0".contains(byte) && *byte != dialect.delimiter {
                is_blank = false;
                starts.push_back(line);
                starts.drain(..starts.len().saturating_sub(count as usize));
            }
        }
        text.advance(text.bytes().len());
    }
    let start = starts.front().copied().unwrap_or(top);
    match from > top && (starts.len() as u64) < count || text.offset() - start > FOOTER_BYTES as u64
    {
        true => Err(Fault::input(format!(
            "the lines of --skip-footer take more than {} KiB",
            FOOTER_BYTES >> 10
        ))),
        false => Ok(start),
    }
}
