//! Text: a record on each line, bytes as given.

use super::{Put, cell, row_count};
use crate::job::{Cells, ColumnKind, ErrorKind, Fault, Items, Result, Shape};
use memchr::{memchr, memchr2, memmem};

pub struct Text {
    separator: Vec<u8>,
    /// The kinds of the columns; absent for pairs.
    kinds: Option<Vec<ColumnKind>>,
    /// `--raw-text`: a record may be several lines, and a cell several columns.
    is_raw: bool,
}

impl Text {
    pub fn new(shape: &Shape, separator: &str, is_raw: bool) -> Text {
        let kinds = match shape {
            Shape::Pairs { .. } => None,
            Shape::Rows(columns) => Some(columns.iter().map(|column| column.kind).collect()),
        };
        Text { separator: separator.into(), kinds, is_raw }
    }

    pub(super) fn rows(&self, fields: &[Cells], out: &mut impl Put) -> Result<()> {
        let Some(kinds) = &self.kinds else {
            let (keys, values) = (fields[0].values, fields[1].values);
            if !self.is_raw {
                self.check_pairs(keys, values)?;
            }
            self.write_pairs(keys, values, out);
            return Ok(());
        };
        self.write_rows(kinds, fields, out)
    }

    fn write_pairs(&self, keys: Items, values: Items, out: &mut impl Put) {
        match self.separator[..] {
            _ if values.bytes().is_empty() => keys.iter().for_each(|key| {
                out.put(key);
                out.put(b"\n");
            }),
            // A length known at compile time turns the copy into one store.
            [byte] => join(keys, values, [byte], out),
            _ => join(keys, values, &self.separator, out),
        }
    }

    /// A line is read back by its first separator, so a value may hold one, as may a key without a
    /// value. This scans whole columns, and looks at single items only if that finds something.
    fn check_pairs(&self, keys: Items, values: Items) -> Result<()> {
        for column in [keys, values].iter().filter(|it| memchr(b'\n', it.bytes()).is_some()) {
            column.iter().try_for_each(check_one_line)?;
        }
        let Some(&first) = self.separator.first() else { return Ok(()) };
        if values.bytes().is_empty() || memchr(first, keys.bytes()).is_none() {
            return Ok(());
        }
        let mut pairs = keys.iter().zip(values.iter()).filter(|(_, value)| !value.is_empty());
        pairs.try_for_each(|(key, _)| self.check_one_column(key, true))
    }

    fn write_rows(&self, kinds: &[ColumnKind], fields: &[Cells], out: &mut impl Put) -> Result<()> {
        // One scan of a column spares its cells theirs, unless JSON's escapes may hide something.
        let separator = self.separator.first().copied().unwrap_or(b'\n');
        let is_suspect = |(field, &kind): (&Cells, _)| {
            !self.is_raw
                && (kind == ColumnKind::Json
                    || memchr2(b'\n', separator, field.values.bytes()).is_some())
        };
        let suspects: Vec<_> = fields.iter().zip(kinds).map(is_suspect).collect();
        for row in 0..row_count(fields) {
            for (index, (field, &kind)) in fields.iter().zip(kinds).enumerate() {
                let cell = cell::bare(field, row, kind).unwrap_or_default();
                if suspects[index] {
                    check_one_line(&cell)?;
                    if fields.len() > 1 {
                        self.check_one_column(&cell, index + 1 < fields.len())?;
                    }
                }
                if index > 0 {
                    out.put(&self.separator);
                }
                out.put(&cell);
            }
            out.put(b"\n");
        }
        Ok(())
    }

    /// If the cell `is_followed` by the separator, its end may start one, as `a:` does before `::`.
    fn check_one_column(&self, cell: &[u8], is_followed: bool) -> Result<()> {
        let separator = &self.separator[..];
        let overlaps = |length: usize| {
            cell.ends_with(&separator[..length]) && separator.starts_with(&separator[length..])
        };
        let splits = separator.first().is_some_and(|&first| memchr(first, cell).is_some())
            && (memmem::find(cell, separator).is_some()
                || (is_followed && (1..separator.len()).any(overlaps)));
        if !splits {
            return Ok(());
        }
        Err(ambiguous(
            "a key or cell that holds the separator, which text would make two columns",
            cell,
        )
        .help("to keep it whole, pass another --separator, or --output-format csv or jsonl")
        .help("if it is meant as several columns, pass --raw-text"))
    }
}

fn check_one_line(cell: &[u8]) -> Result<()> {
    if memchr(b'\n', cell).is_none() {
        return Ok(());
    }
    Err(ambiguous("a record that holds a newline, which text would make two records", cell)
        .help("to keep it whole, pass --output-format csv or jsonl")
        .help("if it is meant as several lines, pass --raw-text"))
}

#[cold]
fn ambiguous(what: &str, cell: &[u8]) -> Fault {
    Fault::new(ErrorKind::Protocol, format!("the app wrote {what}")).detail(cell::shown(cell))
}

fn join(keys: Items, values: Items, separator: impl AsRef<[u8]>, out: &mut impl Put) {
    for (key, value) in keys.padded().zip(values.padded()) {
        out.put_padded(key);
        if !value.is_empty() {
            out.put(separator.as_ref());
            out.put_padded(value);
        }
        out.put(b"\n");
    }
}
