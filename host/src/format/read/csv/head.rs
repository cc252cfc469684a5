//! The first rows of a CSV file, and which of them is the header.

use super::index::Index;
use super::row::{Dialect, Flaw, Row};
use crate::format::read::{Text, names, not_utf8};
use crate::job::limits::{HEADER_BYTES, HEADER_ROWS, TABLE_FIELDS};
use crate::job::{Fault, Result};
use crate::types::{Evidence, is_like_its_column};
use std::cmp::Reverse;
use std::collections::HashSet;

/// A first look stops once it has this many line breaks.
const GLANCE_BREAKS: usize = 8;

/// The rows and columns that show whether a header is like data.
const TYPED_ROWS: usize = 20;
const TYPED_COLUMNS: usize = 1_000;

/// A row near the top of the file that is not blank.
#[derive(Clone)]
pub struct Top {
    pub dialect: Dialect,
    pub start: usize,
    pub end: usize,
    /// As [`Row::width`], and with the empty fields at the end.
    pub width: usize,
    pub fields: usize,
    pub follows_blank: bool,
    pub flaw: Option<Flaw>,
    /// It is a header as R writes it, without a cell above the row names. Its width counts that.
    pub lacks_first_cell: bool,
}

/// The top of a file.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub bytes: &'a [u8],
    /// The file has no more.
    pub whole: bool,
}

impl<'a> Head<'a> {
    /// All the rows that may be the header.
    pub fn of(text: &'a mut Text) -> Result<Head<'a>> {
        Head::read(text, 2 * HEADER_ROWS)
    }

    /// The first few of those, among which the header nearly always is. Each split reads this much.
    pub fn glance(text: &'a mut Text) -> Result<Head<'a>> {
        Head::read(text, GLANCE_BREAKS)
    }

    fn read(text: &'a mut Text, enough: usize) -> Result<Head<'a>> {
        let mut length = 16 << 10;
        loop {
            text.fill(length + 1)?;
            let whole = text.bytes().len() <= length;
            text.drop_end_padding();
            let end = text.bytes().len().min(length);
            let mut breaks = memchr::memchr2_iter(b'\n', b'\r', &text.bytes()[..end]);
            if whole || length >= HEADER_BYTES || breaks.nth(enough).is_some() {
                return Ok(Head { bytes: &text.bytes()[..end], whole });
            }
            length *= 2;
        }
    }

    pub fn rows(self, dialect: Dialect) -> impl Iterator<Item = Top> {
        let mut rows = self.rows_as_typed(dialect);
        let first = rows.next().map(|top| match self.lacks_first_cell(&top) {
            true => {
                Top { width: top.width + 1, fields: top.width + 1, lacks_first_cell: true, ..top }
            }
            false => top,
        });
        first.into_iter().chain(rows)
    }

    fn rows_as_typed(self, dialect: Dialect) -> impl Iterator<Item = Top> {
        let (mut index, mut end) = (Index::default(), 0);
        let rows = std::iter::from_fn(move || {
            let first = end;
            while end < self.bytes.len() {
                let (start, rest) = (end, &self.bytes[end..]);
                let flaw = index.scan_one(dialect, rest, self.whole);
                let row = (index.len() > 0).then(|| index.row(rest, 0))?;
                end = self.bytes.len().min(start + index.length());
                if row.width() > 0 && !dialect.is_comment(rest) {
                    return Some(Top {
                        dialect,
                        start,
                        end,
                        width: row.width(),
                        fields: row.ends.len(),
                        follows_blank: start > first,
                        flaw,
                        lacks_first_cell: false,
                    });
                }
            }
            None
        });
        rows.take(HEADER_ROWS)
    }

    /// R's `write.table` quotes the header and the row names, which count from 1 unless they were set.
    fn lacks_first_cell(self, first: &Top) -> bool {
        let is_quoted = |top: &Top| Some(self.bytes[top.start]) == first.dialect.quote;
        let is_named_row = |row: &Top| {
            is_quoted(row) && !row.follows_blank && [row.width, row.fields] == [first.width + 1; 2]
        };
        // A single cell is more often a title.
        let may_be_header = first.width > 1 || self.bytes[first.end..].starts_with(b"\"1\"");
        let mut below = self.rows_as_typed(first.dialect).skip(1).take(3).peekable();
        is_quoted(first)
            && first.fields == first.width
            && may_be_header
            && below.peek().is_some()
            && below.all(|row| is_named_row(&row))
    }

    /// The first row that holds all the `wanted`, by the delimiter that gives it the most fields.
    pub fn by_names(self, dialects: &[Dialect], wanted: &[&str]) -> Option<Top> {
        let wanted: HashSet<_> = wanted.iter().map(|name| names::loose(name)).collect();
        let holds = |top: &Top| {
            let found = self.names(top);
            wanted.is_subset(&found.iter().map(|name| names::loose(name)).collect())
        };
        let mut best: Option<Top> = None;
        for &dialect in dialects {
            let rank = |top: &Top| (top.start, Reverse(top.width));
            let better = |top: &Top| best.as_ref().is_none_or(|best| rank(top) < rank(best));
            let mut rows = self.rows(dialect).take_while(better);
            let found = rows.find(|top| top.width >= wanted.len() && holds(top));
            drop(rows);
            best = found.or(best);
        }
        best
    }

    /// With no names to go by: the delimiter under which most rows fit a header of several fields.
    pub fn by_shape(self, dialects: &[Dialect], no_header: bool) -> Option<Top> {
        let table = |&dialect: &Dialect| {
            let rows: Vec<_> = self.rows(dialect).collect();
            let rows = &rows[if no_header { 0 } else { titles(&rows) }..];
            let header = rows.first()?.clone();
            let fits = |row: &&Top| row.fields > 1 && row.width <= header.fields;
            let fitting = rows.iter().filter(fits).filter(|row| row.flaw.is_none()).count();
            // Commas are common within the cells of a file that has another delimiter.
            let (tabs, commas) = (dialect.delimiter == b'\t', dialect.delimiter == b',');
            Some(((header.fields > 1, fitting, tabs, header.width, !commas && fitting > 0), header))
        };
        dialects.iter().filter_map(table).min_by_key(|(fit, _)| Reverse(*fit)).map(|(_, top)| top)
    }

    fn names(self, top: &Top) -> Vec<String> {
        let (mut index, bytes) = (Index::default(), &self.bytes[top.start..top.end]);
        index.scan_one(top.dialect, bytes, true);
        let unnamed = usize::from(top.lacks_first_cell);
        let mut names = vec![String::new(); unnamed];
        names.extend((0..top.width - unnamed).map(|at| name(top.dialect, index.row(bytes, 0), at)));
        names::make_distinct(&mut names);
        names
    }

    /// Whether each cell of `top` has the type of those below it, and not all of those are text.
    /// Years are a header over other numbers, or if they follow each other.
    pub fn is_like_data(self, top: &Top) -> bool {
        let cells = |row: &Top| {
            let (mut index, bytes) = (Index::default(), &self.bytes[row.start..row.end]);
            index.scan_one(top.dialect, bytes, true);
            Vec::from_iter(
                (0..top.width.min(TYPED_COLUMNS))
                    .map(|at| name(top.dialect, index.row(bytes, 0), at)),
            )
        };
        let is_typed =
            |cell: &String| is_like_its_column(cell.as_bytes(), &Evidence::default()).is_some();
        let first = cells(top);
        if top.lacks_first_cell || !first.iter().any(is_typed) {
            return false;
        }
        let below = self.rows(top.dialect).filter(|row| row.start > top.start).take(TYPED_ROWS);
        let below: Vec<_> = below.map(|row| cells(&row)).collect();
        let mut typed = Vec::new();
        for (place, cell) in first.iter().enumerate() {
            // A letter such as `n` or `y` is likelier a name than a boolean, unless cells below say so.
            let is_letter = matches!(cell.as_bytes(), [it] if it.is_ascii_alphabetic());
            if is_letter && below.iter().all(|row| row[place].is_empty()) {
                continue;
            }
            let mut column = Evidence::default();
            below.iter().for_each(|row| column.add(row[place].as_bytes()));
            match is_like_its_column(cell.as_bytes(), &column) {
                Some(false) => return false,
                Some(true) => typed.push(place),
                None => {}
            }
        }
        let year =
            |cell: &String| cell.parse::<u32>().ok().filter(|year| (1800..2200).contains(year));
        let Some(years) = Option::<Vec<_>>::from_iter(typed.iter().map(|&at| year(&first[at])))
        else {
            return true;
        };
        let are_in_turn = years.len() > 1 && years.windows(2).all(|it| it[0].abs_diff(it[1]) == 1);
        let has_years = |row: &Vec<String>| typed.iter().all(|&at| year(&row[at]).is_some());
        !years.is_empty() && !are_in_turn && !below.is_empty() && below.iter().all(has_years)
    }

    /// Whether a space follows each delimiter of the row.
    pub fn is_spaced(self, top: &Top) -> bool {
        let bytes = &self.bytes[top.start..top.end];
        let mut index = Index::default();
        index.scan_one(top.dialect, bytes, true);
        top.width > 1
            && (1..top.width).all(|place| index.row(bytes, 0).field(place).starts_with(b" "))
    }

    pub fn checked_names(self, top: &Top) -> Result<Vec<String>> {
        let bytes = &self.bytes[top.start..top.end];
        if top.width > TABLE_FIELDS {
            Err(Fault::input(format!("the header has more than {TABLE_FIELDS} fields")))
        } else if std::str::from_utf8(bytes).is_err() || bytes.contains(&0) {
            Err(not_utf8())
        } else {
            Ok(self.names(top))
        }
    }
}

fn name(dialect: Dialect, row: Row, at: usize) -> String {
    let mut name = Vec::new();
    dialect.unquote(row.field(at).trim_ascii(), &mut name);
    String::from_utf8_lossy(&name).trim().to_owned()
}

/// How many of `rows` are titles. A title is narrower than most rows, and is a single cell or
/// stands above a blank row; a narrow row of any other kind is a header over rows that are too wide.
fn titles(rows: &[Top]) -> usize {
    let mut widths: Vec<_> = rows.iter().map(|row| row.width).collect();
    widths.sort_unstable();
    let usual = widths.chunk_by(PartialEq::eq).max_by_key(|run| run.len()).map_or(0, |run| run[0]);
    let narrow = rows.iter().take_while(|row| row.width < usual).count();
    let set_apart = (1..=narrow).rfind(|&place| rows[place].follows_blank).unwrap_or(0);
    set_apart + rows[set_apart..narrow].iter().take_while(|row| row.width == 1).count()
}
