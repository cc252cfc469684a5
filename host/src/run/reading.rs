//! The library's settings for how inputs are read.

use super::api::Job;
use crate::input::parse_filter;
use crate::job::{DateOrder, DecimalMark, InputFormat, Prefer, Quote};
use crate::types::parse_kind;

impl Job {
    /// How to parse the inputs. By default each file's name decides.
    pub fn format(self, format: InputFormat) -> Job {
        self.with(|spec| spec.read.format = Some(format))
    }

    /// The separator of CSV input. By default it is found from the header.
    pub fn delimiter(self, delimiter: u8) -> Job {
        self.with(|spec| spec.read.delimiter = Some(delimiter))
    }

    /// The quote of CSV input, or `None` if quotes are plain text. By default, `"`.
    pub fn quote(self, quote: Option<u8>) -> Job {
        self.with(|spec| (spec.read.quote, spec.read.has_quotes) = (Quote(quote), quote.is_some()))
    }

    /// What escapes a quote in CSV input. By default a quote is written twice.
    pub fn escape(self, escape: u8) -> Job {
        self.with(|spec| spec.read.escape = Some(escape))
    }

    /// Ignores the lines of CSV input that start with `comment`.
    pub fn comment(self, comment: u8) -> Job {
        self.with(|spec| spec.read.comment = Some(comment))
    }

    /// `--comment none`: a short line that starts with `#` is data, and no error.
    pub fn no_comments(self, no_comments: bool) -> Job {
        self.with(|spec| spec.read.has_no_comments = no_comments)
    }

    /// The first row of CSV input is a header, even if it is like the others.
    pub fn header(self, header: bool) -> Job {
        self.with(|spec| spec.read.has_header = header)
    }

    /// Ignores `count` rows at the end of each CSV file. With 0, totals and notes there are data.
    pub fn skip_footer(self, count: u64) -> Job {
        self.with(|spec| spec.read.skip_footer = Some(count))
    }

    /// The decimal mark of numbers in CSV input. By default, the one that fits the table.
    pub fn decimal(self, mark: DecimalMark) -> Job {
        self.with(|spec| spec.read.spelling.decimal = Some(mark))
    }

    /// How to read a date such as `01/02/2026`. By default, in the order that fits its column.
    pub fn date_order(self, order: DateOrder) -> Job {
        self.with(|spec| spec.read.spelling.date_order = Some(order))
    }

    /// Adds an unquoted CSV cell that stands for null, such as `NA`.
    pub fn null(self, text: impl Into<String>) -> Job {
        self.with(|spec| spec.read.nulls.push(text.into()))
    }

    /// CSV input has no header row, and its fields are named `1`, `2` and so on.
    pub fn no_header(self, no_header: bool) -> Job {
        self.with(|spec| spec.read.no_header = no_header)
    }

    /// Ignores `count` rows at the top of each file.
    pub fn skip_rows(self, count: u64) -> Job {
        self.with(|spec| spec.read.skip_rows = count)
    }

    /// The encoding of text input, such as `latin1`. By default, UTF-8 or as a byte order mark says.
    pub fn encoding(self, label: impl Into<String>) -> Job {
        self.with(|spec| spec.read.encoding = Some(label.into()))
    }

    /// The sheet of an Excel workbook. By default, the only one with data.
    pub fn sheet(self, name: impl Into<String>) -> Job {
        self.with(|spec| spec.read.sheet = Some(name.into()))
    }

    /// For an app that reads lines: a record is a line that matches this regular expression, with
    /// the lines up to the next that does.
    pub fn record_start(self, pattern: impl Into<String>) -> Job {
        self.with(|spec| spec.read.record_start = Some(pattern.into()))
    }

    /// Reads the fields of all files. One that a file lacks is null there.
    pub fn union_by_name(self, union_by_name: bool) -> Job {
        self.with(|spec| spec.read.union_by_name = union_by_name)
    }

    /// Whose value counts where a file and its folder both give a field. By default they must agree.
    pub fn prefer(self, whose: Prefer) -> Job {
        self.with(|spec| spec.read.prefer = Some(whose))
    }

    /// `--type`: gives `field` a kind such as `integer` or `decimal(12,2)`. The job fails if there
    /// is no such kind.
    pub fn field_type(self, field: impl Into<String>, kind: &str) -> Job {
        self.try_with(|spec| {
            parse_kind(kind).map(|it| spec.read.types.extend([(field.into(), it)]))
        })
    }

    /// `--where`: reads only the rows that meet this condition in SQL, and any given before. The job
    /// fails if it cannot be parsed.
    pub fn filter(self, condition: &str) -> Job {
        self.try_with(|spec| {
            spec.conditions.push(condition.into());
            parse_filter(condition).map(|it| spec.read.filter.extend(it))
        })
    }

    /// For a trial: reads only the first `count` records of each input that pass the filter.
    pub fn first(self, count: u64) -> Job {
        self.with(|spec| spec.read.first = Some(count))
    }
}
