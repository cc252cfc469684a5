//! Finding a file's dialect and header. Every split of the file finds the same.

use super::advice;
use super::head::{Head, Top};
use super::row::{Dialect, Flaw};
use crate::format::read::{Text, suffix};
use crate::job::limits::HEADER_BYTES;
use crate::job::{DecimalMark, Fault, InputFile, InputFormat, ReadOptions, Result};

pub struct Header {
    pub(super) dialect: Dialect,
    /// All differ. A field without a name is named by its number, counted from 1.
    pub names: Vec<String>,
    /// The cells of its row, with any empty ones after the last name.
    pub(super) cells: usize,
    /// Its row as it was typed, if that could turn up again.
    pub(super) typed: Option<Vec<u8>>,
    pub line: u64,
    /// Why that line may not be what it is taken for. It follows the file and line in a warning.
    pub doubt: Option<&'static str>,
    /// It is a sheet whose text has decimal commas, while its stored numbers have points.
    pub has_stored_points: bool,
}

/// The byte that ends the rows of the file at whose top `text` stands: the one that ends the first.
pub fn newline(text: &mut Text, options: &ReadOptions) -> Result<u8> {
    let bytes = Head::glance(text)?.bytes;
    let quote = options.quote.0.filter(|_| bytes.first().copied() != options.comment);
    let (mut quoted, mut may_open) = (false, true);
    let first_break = bytes.iter().position(|&byte| {
        // The quote of `5" nail` opens nothing.
        let toggles = Some(byte) == quote && (quoted || may_open);
        quoted ^= toggles;
        may_open = toggles || b",;\t|".contains(&byte) || (may_open && byte == b' ');
        !quoted && matches!(byte, b'\r' | b'\n')
    });
    let returns_only = first_break
        .is_some_and(|first| bytes[first..].iter().find(|&&byte| byte != b'\r') != Some(&b'\n'));
    Ok(if returns_only { b'\r' } else { b'\n' })
}

impl Header {
    /// Moves `text` from the top of its file to the first row of data. The header is the first row
    /// that holds the `wanted`, if one does. `None` if there are no rows.
    pub fn read(text: &mut Text, wanted: &[&str], options: &ReadOptions) -> Result<Option<Header>> {
        let of_sheet;
        let format = suffix::format_of(&text.file.name, options);
        let has_stored_points = format == Some(InputFormat::Xlsx)
            && options.spelling.decimal == Some(DecimalMark::Comma);
        let options = match format {
            Some(InputFormat::Xlsx) => {
                let (delimiter, quote) = (Some(b','), Default::default());
                of_sheet = ReadOptions { delimiter, quote, escape: None, ..options.clone() };
                &of_sheet
            }
            _ => options,
        };
        let newline = newline(text, options)?;
        let written = text.file.written_csv.and_then(|it| u8::try_from(it.delimiter).ok());
        let declared = declared_delimiter(text.bytes()).filter(|_| written.is_none());
        let dialects =
            dialects(&text.file, options.delimiter.or(written).or(declared), newline, options);
        // A part of an output starts with its header.
        let wanted = if written.is_some() { &[] } else { wanted };
        let mut skipped = options.skip_rows.max(declared.is_some().into());
        text.skip_lines(newline, skipped)?;
        while options.comment.is_some() && dialects[0].is_comment(text.peek()?) {
            text.skip_lines(newline, 1)?;
            skipped += 1;
        }
        let Some(top) = find(text, &dialects, wanted, options)? else { return Ok(None) };
        let head = Head { bytes: text.bytes(), whole: text.ended() };
        if top.flaw == Some(Flaw::UnclosedQuote) {
            let id = text.offset() + top.start as u64;
            return Err(advice::unclosed_quote(id, top.dialect, &head.bytes[top.start..]));
        }
        let line =
            skipped + memchr::memchr_iter(newline, &head.bytes[..top.start]).count() as u64 + 1;
        if options.no_header {
            let cells = top.fields - usize::from(top.lacks_first_cell);
            let names = (1..=cells).map(|number| number.to_string()).collect();
            return Ok(Some(Header {
                dialect: top.dialect,
                names,
                cells,
                typed: None,
                line,
                doubt: None,
                has_stored_points,
            }));
        }
        let header = Header {
            names: head.checked_names(&top).map_err(|fault| fault.on_line(line))?,
            dialect: Dialect { spaced: written.is_none() && head.is_spaced(&top), ..top.dialect },
            cells: top.fields,
            typed: written
                .is_none()
                .then(|| head.bytes[top.start..top.end].trim_ascii_end().into()),
            doubt: doubt(head, &top).filter(|_| written.is_none()),
            line,
            has_stored_points,
        };
        let is_named = || wanted.iter().any(|name| header.names.iter().any(|it| it == name));
        if !options.has_header && written.is_none() && head.is_like_data(&top) && !is_named() {
            return Err(advice::maybe_no_header().on_line(line));
        }
        text.advance(top.end);
        Ok(Some(header))
    }

    pub fn delimiter(&self) -> u8 {
        self.dialect.delimiter
    }

    /// Whether a cell may be read as anything but what is stored: trimmed, as null, or with a comma.
    pub fn alters_cells(&self, options: &ReadOptions) -> bool {
        self.dialect.spaced || !options.nulls.is_empty() || self.has_stored_points
    }

    /// Adds the line, and what to try, to a fault about the names.
    pub fn explain(&self, fault: Fault, options: &ReadOptions) -> Fault {
        fault.on_line(self.line).help(match options.no_header {
            true => "with --no-header, fields are named by number",
            false => {
                "if that row is not the header, see --delimiter, --comment, --skip-rows and \
                 --no-header"
            }
        })
    }
}

/// Excel's first line `sep=;`.
fn declared_delimiter(top: &[u8]) -> Option<u8> {
    let line = &top[..memchr::memchr2(b'\n', b'\r', top)?];
    match line {
        [b'"', word @ .., b'=', delimiter, b'"'] | [word @ .., b'=', delimiter] => {
            (word.eq_ignore_ascii_case(b"sep") && *delimiter != b'"').then_some(*delimiter)
        }
        _ => None,
    }
}

/// One for each delimiter that the file may have, the likeliest first.
fn dialects(
    file: &InputFile,
    delimiter: Option<u8>,
    newline: u8,
    options: &ReadOptions,
) -> Vec<Dialect> {
    let delimiters = match &delimiter {
        Some(delimiter) => std::slice::from_ref(delimiter),
        None if suffix::is_tsv(&file.name) => b"\t,;|",
        None => b",;\t|",
    };
    let (quote, comment) = (options.quote.0, options.comment);
    // A quote that is written twice is the default.
    let escape = options.escape.filter(|&escape| Some(escape) != quote);
    let has_guards = file.written_csv.is_some_and(|it| it.guards);
    let dialect = |&delimiter| Dialect {
        delimiter,
        newline,
        spaced: false,
        quote,
        escape,
        comment,
        has_guards,
    };
    delimiters.iter().map(dialect).collect()
}

fn find(
    text: &mut Text,
    dialects: &[Dialect],
    wanted: &[&str],
    options: &ReadOptions,
) -> Result<Option<Top>> {
    // A file that may lack a field is likelier to have its name in a cell than a title that wide.
    let by_names = |head: Head| {
        let top = head.by_names(dialects, wanted)?;
        (!options.union_by_name || !is_below_as_wide(head, &top)).then_some(top)
    };
    if !options.no_header && !options.in_catalog && !wanted.is_empty() {
        if let Some(top) = by_names(Head::glance(text)?) {
            return Ok(Some(top));
        }
        if let Some(top) = by_names(Head::of(text)?) {
            return Ok(Some(top));
        }
    }
    let head = Head::of(text)?;
    match head.by_shape(dialects, options.no_header) {
        None if !head.whole => {
            Err(Fault::input(format!("no row ends within the first {} MiB", HEADER_BYTES >> 20))
                .help("look for an unclosed quote in the header, or name another --format"))
        }
        top => Ok(top),
    }
}

/// Whether the row just above `top` is as wide, so that `top` may well be a row of data.
fn is_below_as_wide(head: Head, top: &Top) -> bool {
    let above = head.rows(top.dialect).take_while(|row| row.start < top.start).last();
    above.is_some_and(|row| !top.follows_blank && row.width >= top.width)
}

fn doubt(head: Head, top: &Top) -> Option<&'static str> {
    if is_below_as_wide(head, top) {
        Some("holds the wanted fields and is taken for the header; the rows above it are ignored")
    } else if matches!(head.bytes[top.start..], [b'#', next, ..] if next != top.dialect.delimiter) {
        Some("starts with # and is taken for the header; if it is a comment, pass --comment '#'")
    } else if top.lacks_first_cell {
        Some("is one cell short of its rows, as R writes a header; the row names are the field `1`")
    } else {
        None
    }
}
