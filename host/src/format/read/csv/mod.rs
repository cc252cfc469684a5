//! CSV and TSV, as RFC 4180 has them and as people type them.
//!
//! The parser is our own because the fast ones take the quote of `5" nail` for the start of a
//! quoted field, and the lenient ones let an unclosed quote swallow rows without a word.

mod advice;
mod cells;
mod footer;
mod head;
mod header;
mod index;
mod row;

pub use cells::{Pick, looks_like_stored_fraction};
pub use header::{Header, newline};

use super::rows::Rows;
use super::{Text, stored_records, suffix, too_long};
use crate::job::limits::{BATCH_BYTES, batch_bytes};
use crate::job::{Column, Fault, Found, InputFormat, ReadOptions, Result, Span};
use cells::Picker;
use footer::Footer;
use index::Index;
use row::{Dialect, Flaw, Row, Scanner};

/// How many line starts a guess tries, and how many rows must then look right.
const GUESS_TRIES: usize = 64;
const GUESS_ROWS: usize = 16;

/// Rows whose cells are picked together: few enough that they stay in the first cache.
const ROWS_AT_ONCE: usize = 128;

const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Reader {
    pub text: Text,
    dialect: Dialect,
    /// The header's.
    names: Vec<String>,
    picker: Picker,
    /// Where the first row of this reader starts.
    start: u64,
    /// The rows that the window starts with, of which the first `passed` are done with.
    index: Index,
    passed: usize,
    /// Whether all of those rows are UTF-8.
    utf8: bool,
    /// The window is at a row that was refused for its length.
    refused: bool,
    rows: Rows,
    /// Whether to look for quotes that swallow rows: TSV often means nothing by a quote.
    doubts_quotes: bool,
    /// What it has noticed, in words that follow the file's name.
    pub warning: Option<&'static str>,
    /// In a restricted data set: the cells that every row must have. One more or less could move a
    /// hidden value into a field that is shown.
    exact_cells: Option<usize>,
    /// In a restricted data set: what may be the cells of the row that `next` has just refused, if
    /// reading can go on after it.
    pub bad_cells: Option<Column>,
    /// Unless a flag says what the last rows are.
    footer: Option<Footer>,
    /// Whether a short row that starts with `#` is refused.
    doubts_comments: bool,
    /// The header as typed, which comes again where files have been joined end to end.
    header_row: Option<Vec<u8>>,
    /// It is the copy of a workbook's sheet, whose author sees no delimiters or quotes.
    is_sheet: bool,
}

impl Reader {
    /// `text` stands just past the `header`, and `picks` are indexes among its names. So are
    /// `as_stored`, whose fields follow. Unless it `guesses`, a row starts where the share does.
    pub fn new(
        mut text: Text,
        header: Header,
        picks: Vec<Pick>,
        as_stored: Vec<usize>,
        guesses: bool,
        options: &ReadOptions,
    ) -> Result<Reader> {
        let (dialect, width) = (header.dialect, header.names.len());
        // All rows of an output are data. Where a policy hides rows, no sum may tell of them.
        let is_foreign = text.file.written_csv.is_none();
        let is_open = is_foreign && !options.filter.iter().any(|it| it.is_policy);
        let footer = (is_open && options.skip_footer.is_none())
            .then(|| Footer::new(dialect, width, text.offset(), header.has_stored_points));
        if let Some(count @ 1..) = options.skip_footer {
            let end = footer::start_of_last(&text, dialect, count)?;
            text.share = text.share.start.min(end)..text.share.end.min(end);
        }
        if guesses && text.share.start > text.offset() && !text.share.is_empty() {
            guess(&mut text, dialect, width)?;
        } else {
            text.seek(text.share.start);
        }
        let is_tsv = dialect.delimiter == b'\t' && (width > 1 || suffix::is_tsv(&text.file.name));
        let is_sheet = suffix::format_of(&text.file.name, options) == Some(InputFormat::Xlsx);
        Ok(Reader {
            start: text.offset(),
            text,
            dialect,
            names: header.names,
            index: Index::default(),
            passed: 0,
            utf8: false,
            refused: false,
            rows: Rows::new(picks.len() + as_stored.len()),
            picker: Picker { width, dialect, nulls: options.nulls.clone(), picks, as_stored },
            doubts_quotes: is_tsv
                && dialect.quote.is_some()
                && (is_foreign && !options.has_quotes || options.policy.is_some()),
            warning: None,
            exact_cells: options.policy.as_ref().map(|_| header.cells),
            bad_cells: None,
            footer,
            doubts_comments: is_foreign && dialect.comment.is_none() && !options.has_no_comments,
            // In a single column, the header's word may well be a value.
            header_row: header.typed.filter(|_| width > 1),
            is_sheet,
        })
    }

    /// Where its rows start and, once all are read, end; `None` if the file cannot be cut.
    pub fn span(&self) -> Option<Span> {
        self.text.is_plain().then(|| Span { start: self.start, end: self.text.offset() })
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        self.bad_cells = None;
        while !self.rows.is_full() {
            let bad = if self.passed < self.index.len() {
                self.pick_rows()
            } else if self.slide()? {
                self.find_rows()?
            } else {
                break;
            };
            if bad.is_some() {
                return Ok(bad);
            }
        }
        Ok(self.rows.take(&self.text.file))
    }

    /// Once `next` has given all rows: if they end the file with totals or notes, the id of the last
    /// row, and the fault.
    pub fn doubtful_end(&mut self) -> Result<Option<(u64, Fault)>> {
        self.footer.take().map_or(Ok(None), |footer| footer.doubt(&mut self.text))
    }

    /// Adds indexed rows to the batch, until it is full or one is bad.
    fn pick_rows(&mut self) -> Option<Found> {
        let (bytes, offset) = (self.text.bytes(), self.text.offset());
        let width = self.picker.width;
        let checks_each = self.exact_cells.is_some_and(|it| it != width) || self.warning.is_some();
        let plain = self.utf8 && self.picker.is_plain() && !checks_each;
        let header = self.header_row.as_deref().unwrap_or(BOM);
        let initial = header.first().copied().unwrap_or_default();
        let may_be_header = |row: &[u8]| {
            (row[0] == initial || row[0] == BOM[0])
                && (row.starts_with(header) || row.starts_with(BOM))
        };
        while self.passed < self.index.len() && !self.rows.is_full() {
            let most = if plain { ROWS_AT_ONCE } else { 0 };
            if let even @ (mut start, [_, ..]) =
                self.index.even_rows(bytes, self.passed, most, width, may_be_header)
            {
                self.picker.pick_even(bytes, even, &mut self.rows.fields);
                self.passed += even.1.len() / width;
                self.rows.keep_all(even.1.chunks_exact(width).map(|ends| {
                    offset + std::mem::replace(&mut start, ends[width - 1] as usize + 1) as u64
                }));
                continue;
            }
            let row = self.index.row(bytes, self.passed);
            self.passed += 1;
            if row.is_blank() || self.is_header(row) {
                continue;
            }
            let id = offset + row.start as u64;
            let checked = self.check_cells(row);
            if let Err(fault) =
                checked.and_then(|()| self.picker.pick(row, self.utf8, &mut self.rows.fields))
            {
                self.rows.drop_row();
                self.bad_cells = self.cells_of_bad(row);
                return Some(Found::Bad { id, fault });
            }
            self.rows.keep(id);
        }
        None
    }

    fn is_header(&self, row: Row) -> bool {
        let typed = row.text().strip_prefix(BOM).unwrap_or(row.text());
        self.header_row.as_ref().is_some_and(|header| header == typed.trim_ascii_end())
    }

    #[inline]
    fn check_cells(&self, row: Row) -> Result<()> {
        let (found, width) = (row.ends.len(), self.picker.width);
        match self.exact_cells {
            _ if found > width && row.width() > width => Err(match self.is_sheet {
                true => advice::beside_header(),
                false => advice::too_wide(self.dialect, row, &self.names),
            }),
            _ if found < width && self.doubts_comments && row.text().starts_with(b"#") => {
                Err(advice::maybe_comment())
            }
            Some(cells) if found != cells => {
                Err(Fault::input(format!("the row has {found} cells, but the header has {cells}"))
                    .help(
                        "in a restricted data set every row needs all its cells, even empty ones",
                    ))
            }
            cells
                if self.warning.is_some()
                    && self.dialect.is_several_rows(row, cells.unwrap_or(width)) =>
            {
                Err(advice::swallowed_rows(cells.is_none()))
            }
            _ => Ok(()),
        }
    }

    fn cells_of_bad(&self, row: Row) -> Option<Column> {
        self.exact_cells.map(|_| self.dialect.possible_cells(row))
    }

    /// Moves the window past the rows that are done with; false if no more start within the share.
    fn slide(&mut self) -> Result<bool> {
        if let Some(footer) = &mut self.footer {
            footer.pass(&self.index, self.text.bytes(), self.text.offset());
        }
        self.text.advance(self.index.length().min(self.text.bytes().len()));
        self.index.clear();
        self.passed = 0;
        if std::mem::take(&mut self.refused) {
            self.skip_row()?;
        }
        if self.text.share_left() == 0 {
            return Ok(false);
        }
        // Filling moves what is left, which must not happen for each of many irregular rows.
        let window = batch_bytes(self.names.len());
        if self.text.bytes().len() < window / 16 {
            self.text.fill_share(window)?;
        }
        self.text.drop_end_padding();
        Ok(!self.text.bytes().is_empty())
    }

    /// Indexes at least one row, unless the first is bad.
    fn find_rows(&mut self) -> Result<Option<Found>> {
        let (bytes, id) = (self.text.bytes(), self.text.offset());
        let length = bytes.len().min(batch_bytes(self.names.len())).min(self.text.share_left());
        self.index.scan(self.dialect, &bytes[..length]);
        while self.index.len() == 0 {
            self.text.drop_end_padding();
            let (dialect, bytes) = (self.dialect, self.text.bytes());
            match self.index.scan_one(dialect, bytes, self.text.ended()) {
                Some(Flaw::UnclosedQuote) => {
                    // Where a row would start after it is in doubt, unless it takes all that is left.
                    if self.text.ended() && self.index.length() >= bytes.len() {
                        self.passed = 1;
                        self.bad_cells = self.cells_of_bad(self.index.row(bytes, 0));
                    }
                    return Err(advice::unclosed_quote(id, dialect, bytes));
                }
                Some(Flaw::StrayQuote) if self.index.len() > 0 => {
                    self.passed = 1;
                    self.bad_cells = self.cells_of_bad(self.index.row(bytes, 0));
                    let fault = advice::stray_quote(dialect, self.index.row(bytes, 0));
                    return Ok(Some(Found::Bad { id, fault }));
                }
                _ if self.index.len() > 0 && dialect.is_comment(bytes) => self.passed = 1,
                _ if self.index.len() > 0 || self.text.widen()? => {}
                _ => {
                    self.refused = true;
                    let fault = too_long("row").help("look for an unclosed quote on that line");
                    return Ok(Some(Found::Bad { id, fault }));
                }
            }
        }
        let bytes = self.text.bytes();
        let rows = &bytes[..self.index.length().min(bytes.len())];
        self.utf8 = simdutf8::basic::from_utf8(rows).is_ok();
        if self.doubts_quotes
            && memchr::memchr_iter(self.dialect.newline, rows).count() > self.index.len()
            && (0..self.index.len())
                .any(|row| advice::swallows_rows(self.dialect, self.index.row(bytes, row)))
        {
            (self.doubts_quotes, self.warning) = (false, Some(advice::SWALLOWED));
        }
        Ok(None)
    }

    /// Moves past a row without holding all of it.
    fn skip_row(&mut self) -> Result<()> {
        let (text, mut scanner, mut ends) = (&mut self.text, Scanner::default(), Vec::new());
        let id = text.offset();
        loop {
            let end = scanner.scan(self.dialect, text.bytes(), text.ended(), &mut ends);
            if scanner.flaw == Some(Flaw::UnclosedQuote) {
                return Err(advice::unclosed_quote(id, self.dialect, &[]));
            }
            text.advance(end.map_or(usize::MAX, |end| end + 1).min(text.bytes().len()));
            if end.is_some() {
                return Ok(());
            }
            text.fill(BATCH_BYTES)?;
        }
    }
}

/// The rows that start at `ids`, as they were typed. `text` stands just past the `header`.
pub fn rows_at(
    text: Text,
    header: &Header,
    ids: &[u64],
    visit: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let length =
        |bytes: &[u8], last| Scanner::default().scan(header.dialect, bytes, last, &mut Vec::new());
    stored_records::each(text, ids, length, visit)
}

/// Moves to the first line start in the share that is followed by rows as wide as the header, or
/// else to the very first. Any other is probably within quotes.
fn guess(text: &mut Text, dialect: Dialect, width: usize) -> Result<()> {
    text.enter_share(dialect.newline, u64::MAX)?;
    text.fill(BATCH_BYTES / 4)?;
    let (bytes, mut index) = (text.bytes(), Index::default());
    let mut plausible = |&start: &usize| {
        let mut rest = &bytes[start..];
        for _ in 0..GUESS_ROWS {
            let flaw = index.scan_one(dialect, rest, text.ended());
            if flaw.is_some() || index.len() == 0 {
                return flaw.is_none();
            }
            let row = index.row(rest, 0);
            // A quote that does not close a field is most often the end of one begun earlier.
            let last = row.field(row.ends.len() - 1);
            let is_quote = |byte: Option<&u8>| byte.is_some() && byte.copied() == dialect.quote;
            let dangles = is_quote(last.last()) && !is_quote(last.first());
            let is_data = !row.is_blank() && !dialect.is_comment(rest);
            if is_data && (row.ends.len() < width || row.width() > width || dangles) {
                return false;
            }
            rest = &rest[index.length().min(rest.len())..];
        }
        true
    };
    let later = memchr::memchr_iter(dialect.newline, bytes).map(|end| end + 1);
    let start = std::iter::once(0).chain(later).take(GUESS_TRIES).find(&mut plausible);
    text.advance(start.unwrap_or(0));
    Ok(())
}
