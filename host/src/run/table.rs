//! The library's data sets.

use super::api::Job;
use crate::input::{check_data_set, load_catalog, one_of, parse_filter, parse_mask};
use crate::job::{
    Catalog, DataSet, DateOrder, DecimalMark, Fault, InputFormat, Literal, Prefer, Quote, Result,
    ValueKind, Within,
};
use crate::types::parse_kind;
use std::path::{Path, PathBuf};

/// A data set: some files, how they are read, and which of their rows and fields an app may see.
/// Each setting is that of the catalog's key of the same name.
///
/// ```no_run
/// # let tenant = "acme";
/// let orders = mr::Table::new("lake/orders").equal("tenant", [tenant]).hide(["email"]);
/// let mut rows = Vec::new();
/// let report = mr::Job::new("job.py").table("orders", orders).for_author(true).run_into(&mut rows);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Table(Result<DataSet>);

impl Table {
    /// The data in a file, folder, pattern or `s3://` prefix.
    pub fn new(path: impl Into<String>) -> Table {
        Table(Ok(DataSet::default())).path(path)
    }

    fn with(self, change: impl FnOnce(&mut DataSet)) -> Table {
        self.try_with(|set| {
            change(set);
            Ok(())
        })
    }

    fn try_with(self, change: impl FnOnce(&mut DataSet) -> Result<()>) -> Table {
        Table(self.0.and_then(|mut set| change(&mut set).map(|()| set)))
    }

    /// Adds more files.
    pub fn path(self, path: impl Into<String>) -> Table {
        self.with(|set| set.paths.push(path.into()))
    }

    /// Shows only the rows whose `field` equals one of `values`. They are data, and never parsed as
    /// SQL. Each matches only itself: `7` matches the integer 7 and the text `7`, but not `007`.
    pub fn equal<T: ToString>(self, field: &str, values: impl IntoIterator<Item = T>) -> Table {
        let literal = |value: T| Literal { text: value.to_string(), kind: ValueKind::Text };
        self.with(|set| {
            set.read.filter.push(one_of(field, values.into_iter().map(literal).collect()))
        })
    }

    /// `where`: shows only the rows that meet this condition in SQL, and any given before. Do not
    /// build it from a user's text: [`equal`](Table::equal) is for that.
    pub fn filter(self, condition: &str) -> Table {
        self.try_with(|set| parse_filter(condition).map(|it| set.read.filter.extend(it)))
    }

    /// Hides these fields, which may be paths such as `user.phone`.
    pub fn hide<T: Into<String>>(self, fields: impl IntoIterator<Item = T>) -> Table {
        self.with(|set| set.hide.extend(fields.into_iter().map(Into::into)))
    }

    /// Shows these fields and no others.
    pub fn fields<T: Into<String>>(self, fields: impl IntoIterator<Item = T>) -> Table {
        self.with(|set| set.fields = Some(fields.into_iter().map(Into::into).collect()))
    }

    /// Shows only the rows whose `field` is that of a row which another of the job's data sets shows.
    /// `target` names that data set and its field, as in `orders.id`.
    pub fn within(self, field: impl Into<String>, target: impl Into<String>) -> Table {
        self.with(|set| {
            set.within.push(Within { field: field.into(), target: target.into(), line: None })
        })
    }

    /// Shows of `field` only its `"hash"`, its `"year"`, or its last characters, as with `"last(4)"`.
    pub fn mask(self, field: impl Into<String>, mask: &str) -> Table {
        self.try_with(|set| parse_mask(mask).map(|it| set.masks.extend([(field.into(), it)])))
    }

    /// The file whose bytes key the mask `"hash"`.
    pub fn mask_key(self, file: impl Into<PathBuf>) -> Table {
        self.with(|set| set.mask_key = Some(file.into()))
    }

    /// As [`Job::format`].
    pub fn format(self, format: InputFormat) -> Table {
        self.with(|set| set.read.format = Some(format))
    }

    /// As [`Job::delimiter`].
    pub fn delimiter(self, delimiter: u8) -> Table {
        self.with(|set| set.read.delimiter = Some(delimiter))
    }

    /// As [`Job::quote`].
    pub fn quote(self, quote: Option<u8>) -> Table {
        self.with(|set| (set.read.quote, set.read.has_quotes) = (Quote(quote), quote.is_some()))
    }

    /// As [`Job::escape`].
    pub fn escape(self, escape: u8) -> Table {
        self.with(|set| set.read.escape = Some(escape))
    }

    /// As [`Job::comment`].
    pub fn comment(self, comment: u8) -> Table {
        self.with(|set| set.read.comment = Some(comment))
    }

    /// As [`Job::no_comments`].
    pub fn no_comments(self, no_comments: bool) -> Table {
        self.with(|set| set.read.has_no_comments = no_comments)
    }

    /// As [`Job::header`].
    pub fn header(self, header: bool) -> Table {
        self.with(|set| set.read.has_header = header)
    }

    /// As [`Job::skip_footer`].
    pub fn skip_footer(self, count: u64) -> Table {
        self.with(|set| set.read.skip_footer = Some(count))
    }

    /// As [`Job::decimal`].
    pub fn decimal(self, mark: DecimalMark) -> Table {
        self.with(|set| set.read.spelling.decimal = Some(mark))
    }

    /// As [`Job::date_order`].
    pub fn date_order(self, order: DateOrder) -> Table {
        self.with(|set| set.read.spelling.date_order = Some(order))
    }

    /// As [`Job::null`].
    pub fn null(self, text: impl Into<String>) -> Table {
        self.with(|set| set.read.nulls.push(text.into()))
    }

    /// As [`Job::no_header`].
    pub fn no_header(self, no_header: bool) -> Table {
        self.with(|set| set.read.no_header = no_header)
    }

    /// As [`Job::skip_rows`].
    pub fn skip_rows(self, count: u64) -> Table {
        self.with(|set| set.read.skip_rows = count)
    }

    /// As [`Job::encoding`].
    pub fn encoding(self, label: impl Into<String>) -> Table {
        self.with(|set| set.read.encoding = Some(label.into()))
    }

    /// As [`Job::sheet`].
    pub fn sheet(self, name: impl Into<String>) -> Table {
        self.with(|set| set.read.sheet = Some(name.into()))
    }

    /// As [`Job::record_start`].
    pub fn record_start(self, pattern: impl Into<String>) -> Table {
        self.with(|set| set.read.record_start = Some(pattern.into()))
    }

    /// As [`Job::union_by_name`].
    pub fn union_by_name(self, union_by_name: bool) -> Table {
        self.with(|set| set.read.union_by_name = union_by_name)
    }

    /// As [`Job::prefer`].
    pub fn prefer(self, whose: Prefer) -> Table {
        self.with(|set| set.read.prefer = Some(whose))
    }

    /// As [`Job::field_type`].
    pub fn field_type(self, field: impl Into<String>, kind: &str) -> Table {
        self.try_with(|set| parse_kind(kind).map(|it| set.read.types.extend([(field.into(), it)])))
    }

    /// Shows only the first `count` of the rows that pass the filter.
    pub fn first(self, count: u64) -> Table {
        self.with(|set| set.read.first = Some(count))
    }
}

impl Job {
    /// Offers the app each data set of this catalog, as a named input. The job fails if the file is
    /// not a valid catalog, or is the second.
    pub fn catalog(self, path: impl AsRef<Path>) -> Job {
        self.try_with(|spec| {
            let Catalog { file, data_sets } = load_catalog(path.as_ref())?;
            if std::mem::replace(&mut spec.catalog.file, file).is_some() {
                return Err(Fault::usage("a job takes one catalog"));
            }
            data_sets.into_iter().try_for_each(|(name, set)| add(&mut spec.catalog, name, set))
        })
    }

    /// Offers the app `table` as the input `name`. The job fails if a setting of that was refused.
    pub fn table(self, name: impl Into<String>, table: Table) -> Job {
        self.try_with(|spec| add(&mut spec.catalog, name.into(), table.0?))
    }

    /// Makes the report fit to return to the app's author: its errors quote the script's lines, and
    /// name no flag and no path of this machine. The job leaves no record in its work folder.
    pub fn for_author(self, for_author: bool) -> Job {
        self.with(|spec| spec.for_author = for_author)
    }
}

fn add(catalog: &mut Catalog, name: String, set: DataSet) -> Result<()> {
    check_data_set(&name, &set)?;
    let twice = Fault::usage(format!("data set `{name}` is given twice"));
    catalog.data_sets.insert(name, set).map_or(Ok(()), |_| Err(twice))
}
