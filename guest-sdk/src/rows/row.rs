//! One row of a batch of columns.

use crate::data::ShortDecimals;
use crate::{Decimal, Result, host, wit};
use std::cell::OnceCell;
use std::rc::Rc;

struct Column {
    /// Copied out of `data`, which keeps it valid, to spare each cell a load.
    start: *const u8,
    data: Rc<Vec<u8>>,
    /// One more than there are rows. They ascend, within `data`.
    bounds: Vec<u32>,
    nulls: Vec<u32>,
    /// Whether every cell is UTF-8.
    is_text: bool,
    decimals: OnceCell<ShortDecimals>,
}

impl Column {
    fn new(wit::Field { values, nulls }: wit::Field) -> Column {
        let wit::Column { data, ends: mut bounds } = values;
        bounds.insert(0, 0);
        debug_assert!(bounds.is_sorted() && bounds.last() == Some(&(data.len() as u32)));
        let whole = |text: &str| bounds.iter().all(|&at| text.is_char_boundary(at as usize));
        let is_text = is_ascii(&data) || simdutf8::basic::from_utf8(&data).is_ok_and(whole);
        Column {
            start: data.as_ptr(),
            data: Rc::new(data),
            bounds,
            nulls,
            is_text,
            decimals: OnceCell::new(),
        }
    }

    /// # Safety
    /// The column must have this row.
    #[inline(always)]
    unsafe fn cell(&self, row: usize) -> &[u8] {
        // SAFETY: so there are two bounds, and the host gives only those that ascend within the data.
        unsafe {
            let [start, end] = *self.bounds.as_ptr().add(row).cast::<[u32; 2]>();
            std::slice::from_raw_parts(self.start.add(start as usize), (end - start) as usize)
        }
    }
}

/// The standard one tests a word at a time.
fn is_ascii(bytes: &[u8]) -> bool {
    let (blocks, rest) = bytes.as_chunks::<256>();
    let ascii = |block: &[u8; 256]| block.iter().fold(0, |bits, byte| bits | byte).is_ascii();
    blocks.iter().all(ascii) && rest.is_ascii()
}

#[cold]
#[inline(never)]
fn as_text(cell: &[u8]) -> &str {
    str::from_utf8(cell).expect("read a field of bytes with `bytes`")
}

/// A row of an input. Fields are numbered in the order in which they were asked for.
pub struct Row {
    columns: Vec<Column>,
    /// Every column has this row.
    index: usize,
    /// The fields that should be text, but are not in every row of the batch.
    suspect: Vec<usize>,
    is_csv: OnceCell<bool>,
}

impl Row {
    pub(crate) fn new(fields: Vec<wit::Field>, texts: &[bool]) -> Row {
        let columns: Vec<_> = fields.into_iter().map(Column::new).collect();
        let rows = columns[0].bounds.len() - 1;
        assert!(rows > 0 && columns.iter().all(|column| column.bounds.len() == rows + 1));
        let suspect = (0..columns.len()).filter(|&at| texts[at] && !columns[at].is_text).collect();
        Row { columns, index: 0, suspect, is_csv: OnceCell::new() }
    }

    /// Whether the row is from a CSV file, where every cell is text whatever it looks like.
    pub fn is_csv(&self) -> bool {
        *self.is_csv.get_or_init(host::rows_are_csv)
    }

    pub(crate) fn batch_len(&self) -> usize {
        self.columns[0].bounds.len() - 1
    }

    pub(crate) fn first_column(&self) -> &Rc<Vec<u8>> {
        &self.columns[0].data
    }

    /// The cells of a field, as their data and its bounds, if no row can fail to be text.
    pub(crate) fn text_column(&self, field: usize) -> Option<(Rc<Vec<u8>>, Vec<u32>)> {
        let column = &self.columns[field];
        (column.is_text && self.suspect.is_empty())
            .then(|| (column.data.clone(), column.bounds.clone()))
    }

    /// Becomes row `index` of the batch.
    ///
    /// # Safety
    /// `index` must be below [`batch_len`](Row::batch_len).
    #[inline(always)]
    pub(crate) unsafe fn move_to(&mut self, index: usize) {
        self.index = index;
    }

    /// As [`move_to`](Row::move_to), and checks that the row's text is UTF-8.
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
        match self.suspect.iter().all(|&field| str::from_utf8(self.cell(field)).is_ok()) {
            true => Ok(()),
            false => Err(crate::text::not_utf8()),
        }
    }

    #[inline(always)]
    fn cell(&self, field: usize) -> &[u8] {
        // SAFETY: every column has the row `index`.
        unsafe { self.columns[field].cell(self.index) }
    }

    /// A cell's text, which is empty for a null.
    ///
    /// # Panics
    /// If the field is of [`Kind::Bytes`](crate::Kind::Bytes) and the cell is not UTF-8.
    #[inline(always)]
    pub fn text(&self, field: usize) -> &str {
        let cell = self.cell(field);
        if self.columns[field].is_text {
            // SAFETY: `Column::new` found the data to be UTF-8, with every bound between characters.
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

    /// What [`Decimal::parse`] makes of a cell's text. This is quicker, for a field that is read in
    /// most rows.
    #[inline(always)]
    pub fn decimal(&self, field: usize, mark: Option<char>) -> Result<Decimal> {
        let Column { decimals, data, bounds, .. } = &self.columns[field];
        // SAFETY: the host gives only bounds that ascend within the data.
        let short = decimals.get_or_init(|| unsafe { ShortDecimals::read(data, bounds) });
        let number = match short.get(self.index, mark) {
            Some(number) => number,
            None => self.parse_decimal(field, mark)?.in_registers(),
        };
        Ok(number)
    }

    #[cold]
    #[inline(never)]
    fn parse_decimal(&self, field: usize, mark: Option<char>) -> Result<Decimal> {
        Decimal::parse(self.text(field), mark)
    }

    /// A cell's bytes, or `None` for a null.
    #[inline]
    pub fn bytes(&self, field: usize) -> Option<&[u8]> {
        Some(self.cell(field)).filter(|cell| !(cell.is_empty() && self.is_null(field)))
    }

    #[cold]
    #[inline(never)]
    fn is_null(&self, field: usize) -> bool {
        self.columns[field].nulls.binary_search(&(self.index as u32)).is_ok()
    }

    /// The bytes of each cell.
    pub fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        (0..self.columns.len()).map(|field| self.bytes(field))
    }
}
