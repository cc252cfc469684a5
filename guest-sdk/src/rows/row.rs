//! One row of a batch of columns.

use super::texts::Texts;
use super::{Scalar, Typed};
use crate::{Date, Decimal, Error, Result, Timestamp, host, wit};
use std::cell::OnceCell;
use std::rc::Rc;
use std::str::FromStr;

/// It has typed values, or text, or both once the text of typed values has been asked for.
struct Column {
    typed: Option<Typed>,
    texts: OnceCell<Texts>,
}

impl Column {
    fn of_texts(texts: Texts) -> Column {
        Column { typed: None, texts: texts.into() }
    }

    #[inline(always)]
    fn texts(&self) -> &Texts {
        self.texts.get_or_init(|| self.typed.as_ref().expect("it has no text yet").texts())
    }
}

#[cold]
#[inline(never)]
fn as_text(cell: &[u8]) -> &str {
    str::from_utf8(cell).expect("read a field of bytes with `bytes`")
}

/// A row of an input. Fields are numbered in the order in which they were asked for.
pub struct Row {
    columns: Vec<Column>,
    rows: usize,
    /// Every column has this row.
    index: usize,
    /// The fields that should have text, but may not in every row of the batch.
    suspect: Vec<usize>,
    is_csv: OnceCell<bool>,
}

impl Row {
    /// `texts` says of each field whether it should be UTF-8.
    pub(crate) fn of_cells(fields: Vec<wit::Field>, texts: &[bool]) -> Row {
        let columns: Vec<_> = fields.into_iter().map(Texts::of_field).collect();
        let rows = columns[0].len();
        assert!(rows > 0 && columns.iter().all(|column| column.len() == rows));
        let suspect = (0..columns.len()).filter(|&at| texts[at] && !columns[at].is_text).collect();
        let columns = columns.into_iter().map(Column::of_texts).collect();
        Row { columns, rows, index: 0, suspect, is_csv: OnceCell::new() }
    }

    /// A field without a scalar type is text, which the host has checked, or bytes.
    pub(crate) fn of_batch(batch: wit::Batch, scalars: &[Option<Scalar>]) -> Row {
        let mut arrays = batch.arrays.into_iter();
        let column = |&scalar: &Option<Scalar>| {
            let array = arrays.next().expect("each field has an array");
            assert!(array.rows == batch.rows && array.rows > 0);
            match scalar.is_none() && array.validity.is_empty() && !array.has_dictionary {
                true => Column::of_texts(Texts::of_array(array)),
                false => Column {
                    typed: Some(Typed::new(array, &mut arrays, scalar)),
                    texts: OnceCell::new(),
                },
            }
        };
        let columns: Vec<_> = scalars.iter().map(column).collect();
        let is_suspect =
            |&at: &usize| columns[at].typed.as_ref().is_some_and(|it| !it.is_in_range());
        let suspect = (0..columns.len()).filter(is_suspect).collect();
        Row { columns, rows: batch.rows as usize, index: 0, suspect, is_csv: OnceCell::new() }
    }

    /// Whether the row is from a CSV file, where every cell is text whatever it looks like.
    pub fn is_csv(&self) -> bool {
        *self.is_csv.get_or_init(host::rows_are_csv)
    }

    pub(crate) fn batch_len(&self) -> usize {
        self.rows
    }

    /// The text of the first field, if the batch came with it.
    pub(crate) fn first_column(&self) -> Rc<Vec<u8>> {
        self.columns[0].texts.get().map(|texts| texts.data.clone()).unwrap_or_default()
    }

    /// The cells of a field, as their data and its bounds, if no row can fail to be text.
    pub(crate) fn text_column(&self, field: usize) -> Option<(Rc<Vec<u8>>, Vec<u32>)> {
        let texts = self.columns[field].texts();
        (texts.is_text && self.suspect.is_empty())
            .then(|| (texts.data.clone(), texts.bounds.clone()))
    }

    /// The typed values of a field, if no row can fail to be text.
    pub(crate) fn typed_column(&self, field: usize) -> Option<&Typed> {
        self.typed(field).filter(|_| self.suspect.is_empty())
    }

    #[inline(always)]
    fn typed(&self, field: usize) -> Option<&Typed> {
        self.columns[field].typed.as_ref()
    }

    /// Becomes row `index` of the batch.
    ///
    /// # Safety
    /// `index` must be below [`batch_len`](Row::batch_len).
    #[inline(always)]
    pub(crate) unsafe fn move_to(&mut self, index: usize) {
        self.index = index;
    }

    /// As [`move_to`](Row::move_to), and checks that the row's fields have text.
    ///
    /// # Safety
    /// The same.
    #[inline(always)]
    pub(crate) unsafe fn seek(&mut self, index: usize) -> Result {
        self.index = index;
        if self.suspect.is_empty() { Ok(()) } else { self.check() }
    }

    #[cold]
    fn check(&self) -> Result {
        self.suspect.iter().try_for_each(|&field| match self.typed(field) {
            None => str::from_utf8(self.cell(field)).map(drop).map_err(|_| crate::text::not_utf8()),
            Some(typed) if typed.is_null(self.index) => Ok(()),
            Some(typed) => typed
                .print(self.index, &mut Vec::new())
                .ok_or_else(|| Error::bad_record("a date or a time is out of range")),
        })
    }

    #[inline(always)]
    fn cell(&self, field: usize) -> &[u8] {
        // SAFETY: every column has the row `index`.
        unsafe { self.columns[field].texts().get_unchecked(self.index) }
    }

    /// A cell's text, which is empty for a null.
    ///
    /// # Panics
    /// If the field is of [`Kind::Bytes`](crate::Kind::Bytes) and the cell is not UTF-8.
    #[inline(always)]
    pub fn text(&self, field: usize) -> &str {
        let cell = self.cell(field);
        if self.columns[field].texts().is_text {
            // SAFETY: `Texts::new` found the data to be UTF-8, with every bound between characters.
            unsafe { str::from_utf8_unchecked(cell) }
        } else {
            as_text(cell)
        }
    }

    /// As [`text`](Row::text), but `None` for a null.
    #[inline(always)]
    pub fn get(&self, field: usize) -> Option<&str> {
        Some(self.text(field)).filter(|text| !(text.is_empty() && self.is_null(field)))
    }

    /// A [typed](crate::input::Input::typed) integer or decimal, or else what [`Decimal::parse`] makes
    /// of the cell's text. It is quicker than that call, for a field that is read in most rows.
    #[inline(always)]
    pub fn decimal(&self, field: usize, mark: Option<char>) -> Result<Decimal> {
        let number = match self.quick_decimal(field, mark) {
            Some(number) => number,
            None => self.parse_decimal(field, mark)?.in_registers(),
        };
        Ok(number)
    }

    /// What [`decimal`](Row::decimal) gives, for most cells that are numbers.
    #[inline(always)]
    pub(crate) fn quick_decimal(&self, field: usize, mark: Option<char>) -> Option<Decimal> {
        let column = &self.columns[field];
        match &column.typed {
            Some(typed) => typed.decimal(self.index),
            None => column.texts().decimals().get(self.index, mark),
        }
    }

    #[cold]
    #[inline(never)]
    fn parse_decimal(&self, field: usize, mark: Option<char>) -> Result<Decimal> {
        Decimal::parse(self.text_unless_null(field), mark)
    }

    /// A cell as an integer. For this and the next three, a cell of another type is parsed from its
    /// text, and one that does not parse, such as a null, is a bad record.
    #[inline(always)]
    pub fn integer(&self, field: usize) -> Result<i64> {
        self.typed_or_parsed(field, Typed::integer, "an integer")
    }

    /// A cell as a float.
    #[inline(always)]
    pub fn float(&self, field: usize) -> Result<f64> {
        self.typed_or_parsed(field, Typed::float, "a number")
    }

    /// The cell of a typed field of floats, unless it is null.
    #[inline(always)]
    pub(crate) fn typed_float(&self, field: usize) -> Option<f64> {
        self.typed(field)?.float(self.index)
    }

    /// A cell as a date.
    #[inline]
    pub fn date(&self, field: usize) -> Result<Date> {
        self.typed_or_parsed(field, Typed::date, "a date")
    }

    /// A cell as an instant. A time without a zone is taken to be in UTC.
    #[inline]
    pub fn timestamp(&self, field: usize) -> Result<Timestamp> {
        self.typed_or_parsed(field, Typed::timestamp, "a timestamp")
    }

    #[inline(always)]
    fn typed_or_parsed<T: FromStr>(
        &self,
        field: usize,
        read: impl Fn(&Typed, usize) -> Option<T>,
        what: &str,
    ) -> Result<T> {
        match self.typed(field).and_then(|typed| read(typed, self.index)) {
            Some(value) => Ok(value),
            None => self.parse(field, what),
        }
    }

    #[inline(never)]
    fn parse<T: FromStr>(&self, field: usize, what: &str) -> Result<T> {
        let text = self.text_unless_null(field);
        text.trim().parse().map_err(|_| Error::bad_record(format!("`{text:.100}` is not {what}")))
    }

    /// As [`text`](Row::text), but a null does not have the rest of a typed field printed.
    pub(crate) fn text_unless_null(&self, field: usize) -> &str {
        if self.typed(field).is_some_and(|it| it.is_null(self.index)) {
            ""
        } else {
            self.text(field)
        }
    }

    /// A cell's bytes, or `None` for a null.
    #[inline(always)]
    pub fn bytes(&self, field: usize) -> Option<&[u8]> {
        Some(self.cell(field)).filter(|cell| !(cell.is_empty() && self.is_null(field)))
    }

    /// Whether a cell is null.
    #[inline(never)]
    pub fn is_null(&self, field: usize) -> bool {
        match self.typed(field) {
            Some(typed) => typed.is_null(self.index),
            None => self.columns[field].texts().is_null(self.index),
        }
    }

    /// The bytes of each cell.
    pub fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        (0..self.columns.len()).map(|field| self.bytes(field))
    }
}
