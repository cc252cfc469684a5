//! The rules of CSV, a row at a time. A quote is special only at the start of a field.

use crate::format::write::looks_guarded;
use crate::job::Column;
use crate::job::limits::TABLE_FIELDS;
use memchr::{memchr, memchr_iter, memchr2, memchr2_iter, memchr3};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    pub delimiter: u8,
    /// `\n`, or `\r` in a file from an old Mac.
    pub newline: u8,
    /// The file is typed as `a, b, c`: blanks around a field are not part of it.
    pub spaced: bool,
    pub quote: Option<u8>,
    /// It acts within quotes, or anywhere if the dialect has none.
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    /// `mr` wrote the file, and put a `'` before each formula.
    pub has_guards: bool,
}

/// Something wrong with the quotes of a row. The later is the worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// Text follows a closing quote, and the quotes hold a delimiter or end in a backslash: where the
    /// field ends is unclear.
    StrayQuote,
    /// The file ends within quotes, or what closes them on a later line is not the end of a field.
    UnclosedQuote,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    RowStart,
    FieldStart,
    Unquoted,
    Quoted,
    /// Just past a quote that closes the field, unless another follows.
    Closed,
    /// In blanks after a closing quote.
    Padding,
    /// Just past an escape.
    Escaped,
    Comment,
}

/// Finds the end of one row, which may be given in parts.
#[derive(Default)]
pub struct Scanner {
    state: State,
    /// What it would be if text followed the closing quote of this field.
    risk: Option<Flaw>,
    pub flaw: Option<Flaw>,
}

impl Scanner {
    /// Gives the place of the row's newline, or of the end of `bytes` if they are the file's `last`.
    /// `ends` gets the place of the end of each field; those past the limit count as one.
    pub fn scan(
        &mut self,
        dialect: Dialect,
        bytes: &[u8],
        last: bool,
        ends: &mut Vec<u32>,
    ) -> Option<usize> {
        ends.clear();
        let mut next = 0;
        while let Some(place) = self.next_of_note(dialect, bytes, next) {
            let byte = bytes[place];
            next = place + 1;
            if self.state == State::RowStart {
                let is_comment = Some(byte) == dialect.comment;
                self.state = if is_comment { State::Comment } else { State::FieldStart };
            }
            if self.state == State::Escaped {
                self.state = if dialect.quote.is_some() { State::Quoted } else { State::Unquoted };
            } else if self.state == State::Quoted {
                self.quoted(dialect, byte, bytes[..place].ends_with(b"\\"));
            } else if byte == dialect.newline {
                ends.push(place as u32);
                return Some(place);
            } else if self.state == State::Comment {
                continue;
            } else if byte == dialect.delimiter {
                ends.extend((ends.len() < TABLE_FIELDS).then_some(place as u32));
                (self.state, self.risk) = (State::FieldStart, None);
            } else if !(dialect.spaced && byte == b' ' && self.state == State::FieldStart) {
                self.unquoted(dialect, byte);
            }
        }
        if last && dialect.quote.is_some() && matches!(self.state, State::Quoted | State::Escaped) {
            self.flaw = Some(Flaw::UnclosedQuote);
        }
        ends.push(bytes.len() as u32);
        last.then_some(bytes.len())
    }

    /// The first place from `from` on whose byte might change the state.
    #[inline]
    fn next_of_note(&self, dialect: Dialect, bytes: &[u8], from: usize) -> Option<usize> {
        let (Dialect { delimiter, newline, .. }, rest) = (dialect, &bytes[from..]);
        let skipped = match self.state {
            State::Quoted | State::Unquoted if dialect.escape.is_some() => {
                let special = [Some(delimiter), Some(newline), dialect.quote, dialect.escape];
                rest.iter().position(|&byte| special.contains(&Some(byte)))
            }
            State::Quoted => memchr3(dialect.quote?, delimiter, newline, rest),
            State::Unquoted => memchr2(delimiter, newline, rest),
            State::Comment => memchr(newline, rest),
            _ => (!rest.is_empty()).then_some(0),
        };
        Some(from + skipped?)
    }

    fn quoted(&mut self, dialect: Dialect, byte: u8, follows_backslash: bool) {
        if Some(byte) == dialect.quote {
            self.state = State::Closed;
            if follows_backslash && dialect.escape.is_none() {
                self.risk = self.risk.max(Some(Flaw::StrayQuote));
            }
        } else if Some(byte) == dialect.escape {
            self.state = State::Escaped;
        } else if byte == dialect.newline {
            self.risk = Some(Flaw::UnclosedQuote);
        } else if byte == dialect.delimiter {
            self.risk = self.risk.max(Some(Flaw::StrayQuote));
        }
    }

    fn unquoted(&mut self, dialect: Dialect, byte: u8) {
        self.state = match self.state {
            State::FieldStart | State::Closed if Some(byte) == dialect.quote => State::Quoted,
            State::Closed | State::Padding if is_padding(byte) => State::Padding,
            _ if dialect.quote.is_none() && Some(byte) == dialect.escape => State::Escaped,
            _ => {
                self.flaw = self.flaw.max(self.risk);
                State::Unquoted
            }
        };
    }
}

fn is_padding(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

/// A row whose fields have been found. All places are in `bytes`.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub bytes: &'a [u8],
    pub start: usize,
    pub ends: &'a [u32],
}

impl<'a> Row<'a> {
    /// The field as typed; empty if the row is too short to have it.
    #[inline]
    pub fn field(&self, place: usize) -> &'a [u8] {
        let Some(&end) = self.ends.get(place) else { return &[] };
        let start =
            place.checked_sub(1).map_or(self.start, |before| self.ends[before] as usize + 1);
        let mut field = &self.bytes[start..end as usize];
        while let (true, [rest @ .., b'\r']) = (place + 1 == self.ends.len(), field) {
            field = rest;
        }
        field
    }

    /// The whole row as typed.
    pub fn text(&self) -> &'a [u8] {
        &self.bytes[self.start..self.ends.last().map_or(self.start, |&end| end as usize)]
    }

    /// Whether it holds only delimiters and blanks, or a Ctrl-Z or NULs.
    #[inline]
    pub fn is_blank(&self) -> bool {
        let is_blank = |&byte: &u8| is_padding(byte) || matches!(byte, 0x1a | 0);
        (0..self.ends.len()).all(|place| self.field(place).iter().all(is_blank))
    }

    /// The number of fields, less the empty ones at the end.
    pub fn width(&self) -> usize {
        let filled = |&place: &usize| !matches!(self.field(place).trim_ascii(), b"" | b"\"\"");
        (0..self.ends.len()).rfind(filled).map_or(0, |last| last + 1)
    }
}

impl Dialect {
    /// All that may be meant as a cell of a malformed row: each field, and in case its quotes are
    /// what is wrong, the text between any two delimiters or across one.
    pub fn possible_cells(&self, row: Row) -> Column {
        let mut cells = Column::default();
        for place in 0..row.ends.len() {
            self.unquote(row.field(place).trim_ascii(), &mut cells.data);
            cells.close();
        }
        let (text, mut starts) = (row.text(), [0; 2]);
        for end in memchr2_iter(self.delimiter, self.newline, text).chain([text.len()]) {
            for piece in starts.map(|start| &text[start..end]) {
                let is_kept = |byte: &u8| !is_padding(*byte) && Some(*byte) != self.quote;
                if let (Some(first), Some(last)) =
                    (piece.iter().position(is_kept), piece.iter().rposition(is_kept))
                {
                    cells.push(&piece[first..=last]);
                }
            }
            starts = [starts[1], end + 1];
        }
        cells
    }

    /// Whether the row spans lines, each of which would be a row of `cells` if quotes meant nothing.
    pub fn is_several_rows(&self, row: Row, cells: usize) -> bool {
        let is_row = |line: &[u8]| memchr_iter(self.delimiter, line).count() + 1 == cells;
        row.text().contains(&self.newline) && row.text().split(|&it| it == self.newline).all(is_row)
    }

    /// Whether the row that `bytes` start with is a comment.
    pub fn is_comment(&self, bytes: &[u8]) -> bool {
        self.comment.is_some() && bytes.first().copied() == self.comment
    }

    /// Appends the value of a field. One such as `"Big" Joe` is not a quoted field, and stays as typed.
    #[inline]
    pub fn unquote(&self, field: &[u8], value: &mut Vec<u8>) {
        match (field, self.quote, self.escape) {
            ([first, inside @ ..], Some(quote), escape) if *first == quote => {
                let before = value.len();
                if append_quoted(inside, quote, escape.unwrap_or(quote), value).is_none() {
                    value.truncate(before);
                    value.extend_from_slice(field);
                } else if self.has_guards && looks_guarded(&value[before..]) {
                    value.remove(before);
                }
            }
            (_, None, Some(escape)) => self.append_escaped(field, escape, value),
            _ => value.extend_from_slice(field),
        }
    }

    /// An escape before a byte that needs none, as in `C:\dir`, stays.
    fn append_escaped(&self, mut field: &[u8], escape: u8, value: &mut Vec<u8>) {
        let special = [escape, self.delimiter, self.newline, b'\r', b'"'];
        while let Some(at) = memchr(escape, field) {
            let escapes = field.get(at + 1).is_some_and(|next| special.contains(next));
            let kept = at + usize::from(escapes);
            value.extend_from_slice(&field[..at]);
            value.push(field[kept]);
            field = &field[kept + 1..];
        }
        value.extend_from_slice(field);
    }
}

/// `rest` follows an opening quote. `None` if it does not end in the closing one.
#[inline]
fn append_quoted(mut rest: &[u8], quote: u8, escape: u8, value: &mut Vec<u8>) -> Option<()> {
    loop {
        let at = memchr2(quote, escape, rest)?;
        value.extend_from_slice(&rest[..at]);
        let (kept, after) = match (rest[at], &rest[at + 1..]) {
            (found, [next, after @ ..]) if *next == quote || *next == found => (*next, after),
            (found, after) if found != quote => (found, after),
            (_, after) => return after.iter().all(|&byte| is_padding(byte)).then_some(()),
        };
        value.push(kept);
        rest = after;
    }
}
