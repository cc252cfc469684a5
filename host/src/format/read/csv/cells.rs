//! Turning a row's wanted fields into cells.

use super::row::{Dialect, Row};
use crate::format::read::not_utf8;
use crate::job::{ColumnKind, Field, Padded, Result};
use std::mem;

/// Few cells are longer than [`Padded::HEAD`] in a column whose mean length is at most this.
const MOSTLY_SHORT: usize = 14;

/// One wanted field.
#[derive(Clone, Copy)]
pub struct Pick {
    /// Among the cells of a row.
    pub place: usize,
    pub kind: ColumnKind,
    /// It is to be parsed with a decimal comma, which a sheet's stored numbers must then have too.
    pub needs_comma: bool,
}

/// The fields to take from each row of one file.
pub struct Picker {
    /// The number of fields in the header.
    pub width: usize,
    pub dialect: Dialect,
    /// `--null`.
    pub nulls: Vec<String>,
    pub picks: Vec<Pick>,
    /// The places of further fields, which are taken as stored: untrimmed, and whatever `--null` says.
    pub as_stored: Vec<usize>,
}

impl Picker {
    /// Adds a cell to each of `fields`, or fails part way. With `utf8`, the row is known to be.
    #[inline]
    pub fn pick(&self, row: Row, utf8: bool, fields: &mut [Field]) -> Result<()> {
        let dialect = &self.dialect;
        if self.is_row_of_nulls(row.field(0), row.ends) {
            fields.iter_mut().for_each(|field| field.push(None));
            return Ok(());
        }
        let (fields, stored) = fields.split_at_mut(self.picks.len());
        for (&place, field) in self.as_stored.iter().zip(stored) {
            // In `a, b, c`, one space is part of the delimiter.
            let typed = row.field(place);
            match typed.strip_prefix(b" ").filter(|_| dialect.spaced && place > 0).unwrap_or(typed)
            {
                [] => field.push(None),
                typed => {
                    dialect.unquote(typed, &mut field.values.data);
                    field.values.close();
                }
            }
        }
        for (&Pick { place, kind, needs_comma }, field) in self.picks.iter().zip(fields) {
            let typed =
                if dialect.spaced { row.field(place).trim_ascii() } else { row.field(place) };
            if !utf8 && kind != ColumnKind::Bytes && simdutf8::basic::from_utf8(typed).is_err() {
                return Err(not_utf8());
            }
            match kind {
                _ if typed.is_empty() || self.nulls.iter().any(|null| null.as_bytes() == typed) => {
                    field.push(None)
                }
                _ if needs_comma && looks_like_stored_fraction(row.field(place)) => {
                    field.values.data.extend(with_comma(typed));
                    field.values.close();
                }
                ColumnKind::Text | ColumnKind::Bytes => {
                    dialect.unquote(typed, &mut field.values.data);
                    field.values.close();
                }
                _ => push_converted(dialect, field, kind, typed),
            }
        }
        Ok(())
    }

    /// `mr` starts a row of only nulls with `""`, so that no reader skips it. `ends` are the row's.
    #[inline]
    fn is_row_of_nulls(&self, first: &[u8], ends: &[u32]) -> bool {
        self.dialect.has_guards && first == b"\"\"" && ends.windows(2).all(|it| it[1] == it[0] + 1)
    }

    /// Whether [`pick_even`](Self::pick_even) suits its fields.
    pub fn is_plain(&self) -> bool {
        let is_text =
            |it: &Pick| matches!(it.kind, ColumnKind::Text | ColumnKind::Bytes) && !it.needs_comma;
        let Dialect { spaced, escape, .. } = self.dialect;
        !spaced
            && escape.is_none()
            && self.nulls.is_empty()
            && self.as_stored.is_empty()
            && self.picks.iter().all(is_text)
    }

    /// As `pick` for each of many rows that are UTF-8 and as wide as the header, a column at a time.
    pub fn pick_even(&self, bytes: &[u8], rows: (usize, &[u32]), fields: &mut [Field]) {
        for (&Pick { place, .. }, field) in self.picks.iter().zip(fields) {
            // The batch's cells so far show which way of copying will seldom need a branch.
            match field.values.data.len() > MOSTLY_SHORT * field.values.len() {
                true => self.pick_column::<{ Padded::WIDE }>(bytes, rows, place, field),
                false => self.pick_column::<{ Padded::HEAD }>(bytes, rows, place, field),
            }
        }
    }

    /// A cell of up to `COPIED` bytes is copied as that many.
    #[inline(never)]
    fn pick_column<const COPIED: usize>(
        &self,
        bytes: &[u8],
        (start, ends): (usize, &[u32]),
        place: usize,
        Field { values, nulls }: &mut Field,
    ) {
        let (width, quote) = (self.width, self.dialect.quote.unwrap_or(b'"'));
        let mut next_row = start;
        let cells = ends.chunks_exact(width).map(move |ends| {
            let row = mem::replace(&mut next_row, ends[width - 1] as usize + 1);
            let start = place.checked_sub(1).map_or(row, |it| ends[it] as usize + 1);
            let mut end = ends[place] as usize;
            while place + 1 == width && bytes[start..end].ends_with(b"\r") {
                end -= 1;
            }
            Padded::within(bytes, start..end)
        });
        let (first, mut unquoted) = (values.len() as u32, Vec::new());
        let room = |(_, cell): &(_, Padded)| cell.len() + COPIED;
        values.extend_with(cells.enumerate(), room, |(row, cell), data, end| {
            match cell.first() {
                None => nulls.push(first + row as u32),
                Some(&opening) if opening == quote => {
                    if place == 0 && self.is_row_of_nulls(&cell, &ends[row * width..][..width]) {
                        nulls.push(first + row as u32);
                        return end;
                    }
                    unquoted.clear();
                    self.dialect.unquote(cell.bytes(), &mut unquoted);
                    return Padded::from(&unquoted[..]).put(data, end);
                }
                Some(_) => {}
            }
            cell.put_as::<COPIED>(data, end)
        });
    }
}

/// In the copy of a sheet, only a stored number looks so: any such text is within quotes.
pub fn looks_like_stored_fraction(typed: &[u8]) -> bool {
    typed.contains(&b'.') && typed.iter().all(|byte| b"0123456789.-e".contains(byte))
}

pub fn with_comma(number: &[u8]) -> impl Iterator<Item = u8> {
    number.iter().map(|&byte| if byte == b'.' { b',' } else { byte })
}

/// As JSON, a cell is a string. As a number, a date or the like, it has no blanks around it.
fn push_converted(dialect: &Dialect, field: &mut Field, kind: ColumnKind, typed: &[u8]) {
    let data = &mut field.values.data;
    let start = data.len();
    dialect.unquote(typed, data);
    let value = start..data.len();
    if kind == ColumnKind::Json {
        let text = String::from_utf8_lossy(&data[value.clone()]).into_owned();
        data.truncate(start);
        serde_json::to_writer(&mut *data, &text).expect("a vector takes any string");
    } else {
        data.truncate(start + data[value].trim_ascii_end().len());
        let blanks = data[start..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        data.drain(start..start + blanks);
    }
    if data.len() == start { field.push(None) } else { field.values.close() }
}
