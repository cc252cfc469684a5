//! From a catalog's TOML to its data sets. No data is touched.

use super::filter::one_of;
use super::masks::parse_mask;
use crate::format::read::check_options;
use crate::input::find::names::WILDCARDS;
use crate::input::parse_filter;
use crate::job::limits::CATALOG_BYTES;
use crate::job::{
    Catalog, DataSet, DateOrder, DecimalMark, Fault, InputFormat, Literal, Mask, Prefer, Quote,
    Result, ValueKind, Within,
};
use crate::storage;
use crate::types::parse_kind;
use clap::ValueEnum;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const KEYS: [&str; 28] = [
    "path",
    "about",
    "where",
    "hide",
    "fields",
    "within",
    "mask",
    "mask-key",
    "notes",
    "format",
    "delimiter",
    "quote",
    "escape",
    "comment",
    "null",
    "no-header",
    "header",
    "skip-rows",
    "skip-footer",
    "decimal",
    "date-order",
    "encoding",
    "sheet",
    "record-start",
    "union-by-name",
    "prefer",
    "type",
    "first",
];

type Value<'a> = Spanned<DeValue<'a>>;

pub fn load_catalog(path: &Path) -> Result<Catalog> {
    let name = path.display().to_string();
    let refuse =
        |why: String| Fault::usage(format!("cannot read the catalog: {why}")).in_file(&name);
    let mut text = String::new();
    let read = File::open(path).and_then(|it| it.take(CATALOG_BYTES + 1).read_to_string(&mut text));
    if read.map_err(|error| refuse(error.to_string()))? as u64 > CATALOG_BYTES {
        return Err(refuse(format!("it is larger than {} MiB", CATALOG_BYTES >> 20)));
    }
    let whole = std::path::absolute(path).map_err(|error| refuse(error.to_string()))?;
    let text = text.trim_start_matches('\u{feff}');
    let newlines = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let parser = Parser { newlines, folder: whole.parent().unwrap_or(&whole) };
    let data_sets = parser.data_sets(text).map_err(|fault| fault.in_file(&name))?;
    match data_sets.is_empty() {
        true => Err(refuse("it has no data set".into()).help(EXAMPLE)),
        false => {
            let catalog =
                Catalog { file: Some(path.into()), data_sets: data_sets.into_iter().collect() };
            catalog.check_links().map(|()| catalog)
        }
    }
}

const EXAMPLE: &str =
    "start each with a line such as [orders], and give it a path = \"lake/orders\"";

/// Refuses a data set that no files could make sense of.
pub fn check_data_set(name: &str, set: &DataSet) -> Result<()> {
    let why = if name.is_empty() || name.contains(|it: char| "/=".contains(it) || it.is_control()) {
        "has a name that is empty, or holds `/` or `=`"
    } else if set.paths.is_empty() {
        "has no `path`"
    } else if set.fields.as_ref().is_some_and(Vec::is_empty) {
        "lists no `fields`"
    } else if set.is_restricted() && set.read.format == Some(InputFormat::Lines) {
        "is lines, which have no fields for `where`, `within`, `hide`, `fields` or `mask`"
    } else if set.mask_key.is_none() && set.masks.values().any(|mask| *mask == Mask::Hash) {
        "has the mask `hash`, but no `mask-key`: without a key, anyone could test a guess"
    } else {
        return check_options(&set.read);
    };
    Err(Fault::usage(format!("data set `{name:.100}` {why}")))
}

struct Parser<'a> {
    newlines: Vec<usize>,
    /// What paths are relative to.
    folder: &'a Path,
}

impl Parser<'_> {
    fn line<T>(&self, of: &Spanned<T>) -> u64 {
        self.line_at(of.span().start)
    }

    fn line_at(&self, offset: usize) -> u64 {
        self.newlines.partition_point(|&newline| newline < offset) as u64 + 1
    }

    /// Gives a fault the line of `of`, unless it has a nearer one.
    fn at<T, R>(&self, of: &Spanned<T>, result: Result<R>) -> Result<R> {
        result.map_err(
            |fault| if fault.line.is_some() { fault } else { fault.on_line(self.line(of)) },
        )
    }

    fn data_sets(&self, text: &str) -> Result<Vec<(String, DataSet)>> {
        let tables = DeTable::parse(text).map_err(|error| {
            let line = self.line_at(error.span().map_or(0, |span| span.start));
            Fault::usage(format!("the catalog is not valid TOML ({})", error.message()))
                .on_line(line)
        })?;
        let each = tables.get_ref().iter().map(|(name, table)| {
            let set = self.at(name, self.data_set(name.get_ref(), table))?;
            Ok((name.get_ref().to_string(), set))
        });
        each.collect()
    }

    fn data_set(&self, name: &str, table: &Value) -> Result<DataSet> {
        let table = table.get_ref().as_table().ok_or_else(|| {
            Fault::usage(format!("`{name:.100}` is outside any data set")).help(EXAMPLE)
        })?;
        let (mut set, mut seen) = (DataSet::default(), Vec::new());
        for (key, value) in table.iter() {
            let spelled = key.get_ref().replace('_', "-");
            if seen.contains(&spelled) {
                return self.at(key, Err(Fault::usage(format!("`{spelled}` is given twice"))));
            }
            self.at(key, self.set(&mut set, &spelled, value))?;
            seen.push(spelled);
        }
        check_data_set(name, &set).map(|()| set)
    }

    fn set(&self, set: &mut DataSet, key: &str, value: &Value) -> Result<()> {
        let read = &mut set.read;
        match key {
            "path" => {
                set.line = Some(self.line(value));
                set.paths =
                    items(value).map(|it| self.path(text(key, it)?)).collect::<Result<_>>()?
            }
            "about" => set.about = text(key, value)?.into(),
            "where" if items(value).next().is_none() => return Err(empty_filter()),
            "where" => items(value).try_for_each(|it| self.at(it, self.filter(set, it)))?,
            "hide" => set.hide = self.fields(set, key, value)?,
            "fields" => set.fields = Some(self.fields(set, key, value)?),
            "within" => self.by_field(set, key, value, |set, field, target, line| {
                set.within.push(Within { field, target: target.into(), line: Some(line) });
                Ok(())
            })?,
            "mask" => self.by_field(set, key, value, |set, field, mask, _| {
                parse_mask(mask).map(|mask| set.masks.extend([(field, mask)]))
            })?,
            "mask-key" => set.mask_key = Some(self.folder.join(text(key, value)?)),
            "notes" => self.by_field(set, key, value, |set, field, note, _| {
                set.notes.insert(field, note.into());
                Ok(())
            })?,
            "type" => items(value).try_for_each(|it| self.at(it, self.types(set, it)))?,
            "format" => {
                let format = InputFormat::from_str(text(key, value)?, true);
                read.format = Some(
                    format
                        .or(Err(takes(key, "csv, jsonl, json, parquet, xlsx, arrow or lines")))?,
                )
            }
            "delimiter" => read.delimiter = Some(character(key, value)?),
            "quote" if text(key, value)?.eq_ignore_ascii_case("none") => read.quote = Quote(None),
            "quote" => (read.quote, read.has_quotes) = (Quote(Some(character(key, value)?)), true),
            "escape" => read.escape = Some(character(key, value)?),
            "comment" if text(key, value)?.eq_ignore_ascii_case("none") => {
                read.has_no_comments = true
            }
            "comment" => read.comment = Some(character(key, value)?),
            "null" => {
                read.nulls =
                    items(value).map(|it| Ok(text(key, it)?.into())).collect::<Result<_>>()?
            }
            "no-header" => read.no_header = switch(key, value)?,
            "union-by-name" => read.union_by_name = switch(key, value)?,
            "prefer" => {
                let whose = Prefer::from_str(text(key, value)?, true);
                read.prefer = Some(whose.or(Err(takes(key, "folder or file")))?)
            }
            "skip-rows" => read.skip_rows = count(key, value)?,
            "header" => read.has_header = switch(key, value)?,
            "skip-footer" => read.skip_footer = Some(count(key, value)?),
            "decimal" => {
                let mark = DecimalMark::from_str(text(key, value)?, true);
                read.spelling.decimal = Some(mark.or(Err(takes(key, "point or comma")))?)
            }
            "date-order" => {
                let order = DateOrder::from_str(text(key, value)?, true);
                read.spelling.date_order = Some(order.or(Err(takes(key, "dmy, mdy or ymd")))?)
            }
            "sheet" => read.sheet = Some(text(key, value)?.into()),
            "record-start" => {
                read.record_start = Some(text(key, value)?.into());
                crate::format::read::multiline::record_start(read)?;
            }
            "first" => read.first = Some(count(key, value)?),
            "encoding" => {
                read.encoding = Some(text(key, value)?.into());
                crate::format::read::encoding(read)?;
            }
            _ => return Err(unknown(key)),
        }
        Ok(())
    }

    fn path(&self, path: &str) -> Result<String> {
        if path.is_empty() {
            return Err(takes("path", "a file, a folder, a pattern or an s3:// prefix"));
        } else if storage::parse_s3(path).is_some() {
            return Ok(path.into());
        }
        let folder = self.folder.to_string_lossy();
        let is_pattern = path.contains(WILDCARDS) && !self.folder.join(path).exists();
        let folder = if is_pattern { glob::Pattern::escape(&folder) } else { folder.into() };
        Ok(Path::new(&folder).join(path).to_string_lossy().into_owned())
    }

    fn note_field(&self, set: &mut DataSet, field: &str, at: &Value) {
        set.field_lines.entry(field.into()).or_insert(self.line(at));
    }

    fn fields(&self, set: &mut DataSet, key: &str, value: &Value) -> Result<Vec<String>> {
        let each = items(value).map(|item| {
            let field = self.at(item, text(key, item))?;
            self.note_field(set, field, item);
            Ok(field.into())
        });
        each.collect()
    }

    /// Gives `add` each field of a table, with its text and its line.
    fn by_field(
        &self,
        set: &mut DataSet,
        key: &str,
        value: &Value,
        add: impl Fn(&mut DataSet, String, &str, u64) -> Result<()>,
    ) -> Result<()> {
        let table = value.get_ref().as_table();
        let table = table.ok_or_else(|| takes(key, "a table such as { field = \"...\" }"))?;
        // As with `where`, a program that found nothing to put here must not show every row.
        if table.is_empty() && key == "within" {
            return Err(Fault::usage("`within` is empty").help("to show every row, leave it out"));
        }
        leaves("", table).into_iter().try_for_each(|(field, item)| {
            self.note_field(set, &field, item);
            self.at(item, text(key, item).and_then(|text| add(set, field, text, self.line(item))))
        })
    }

    /// SQL, or a table of the values that fields must have.
    fn filter(&self, set: &mut DataSet, value: &Value) -> Result<()> {
        let mut conditions = Vec::new();
        match value.get_ref() {
            DeValue::String(sql) if sql.trim().is_empty() => return Err(empty_filter()),
            DeValue::Table(table) if table.is_empty() => return Err(empty_filter()),
            DeValue::String(sql) => conditions = parse_filter(sql)?,
            DeValue::Table(table) => {
                for (field, values) in leaves("", table) {
                    conditions
                        .push(one_of(&field, items(values).map(literal).collect::<Result<_>>()?));
                }
            }
            _ => {
                return Err(takes(
                    "where",
                    "a condition in SQL, or a table such as { tenant = 7 }",
                ));
            }
        }
        conditions.iter().flat_map(|it| &it.fields).for_each(|it| self.note_field(set, it, value));
        set.read.filter.extend(conditions);
        Ok(())
    }

    /// `FIELD=KIND` as the flag has it, or a table of kinds.
    fn types(&self, set: &mut DataSet, value: &Value) -> Result<()> {
        let misshapen = || takes("type", "a table such as { units = \"integer\" }");
        let mut add = |field: &str, kind: &str| {
            self.note_field(set, field, value);
            parse_kind(kind).map(|kind| set.read.types.extend([(field.into(), kind)]))
        };
        match value.get_ref() {
            DeValue::String(both) => {
                let (field, kind) = both.rsplit_once('=').ok_or_else(misshapen)?;
                add(field.trim(), kind)
            }
            DeValue::Table(table) => leaves("", table)
                .iter()
                .try_for_each(|(field, kind)| add(field, text("type", kind)?)),
            _ => Err(misshapen()),
        }
    }
}

/// The items of a list, or a single value as one.
fn items<'a, 'b>(value: &'a Value<'b>) -> impl Iterator<Item = &'a Value<'b>> {
    value.get_ref().as_array().map_or(std::slice::from_ref(value), |list| &list[..]).iter()
}

/// TOML takes the key `user.id` for a table within a table. This makes it a path again.
fn leaves<'a, 'b>(above: &str, table: &'a DeTable<'b>) -> Vec<(String, &'a Value<'b>)> {
    let each = table.iter().flat_map(|(key, value)| match value.get_ref() {
        DeValue::Table(inner) if !inner.is_empty() => {
            leaves(&format!("{above}{}.", key.get_ref()), inner)
        }
        _ => vec![(format!("{above}{}", key.get_ref()), value)],
    });
    each.collect()
}

fn literal(value: &Value) -> Result<Literal> {
    let wrong = || takes("where", "text, numbers, booleans and dates as the values of fields");
    let (text, kind) = match value.get_ref() {
        DeValue::String(text) => (text.to_string(), ValueKind::Text),
        DeValue::Integer(number) => {
            let number = i128::from_str_radix(number.as_str(), number.radix()).or(Err(wrong()))?;
            (number.to_string(), ValueKind::Number)
        }
        DeValue::Float(number) => (number.as_str().into(), ValueKind::Number),
        DeValue::Boolean(answer) => (answer.to_string(), ValueKind::Boolean),
        DeValue::Datetime(time) if time.date.is_some() => (time.to_string(), ValueKind::Time),
        _ => return Err(wrong()),
    };
    Ok(Literal { text, kind })
}

fn text<'a>(key: &str, value: &'a Value) -> Result<&'a str> {
    value.get_ref().as_str().ok_or_else(|| takes(key, "text in quotes"))
}

fn character(key: &str, value: &Value) -> Result<u8> {
    match text(key, value)?.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err(takes(key, "one ASCII character")),
    }
}

fn switch(key: &str, value: &Value) -> Result<bool> {
    value.get_ref().as_bool().ok_or_else(|| takes(key, "true or false"))
}

fn count(key: &str, value: &Value) -> Result<u64> {
    let number = value.get_ref().as_integer();
    let count = number.and_then(|it| u64::from_str_radix(it.as_str(), it.radix()).ok());
    count.ok_or_else(|| takes(key, "a whole number from 0"))
}

fn takes(key: &str, what: &str) -> Fault {
    Fault::usage(format!("`{key}` takes {what}"))
}

/// A program that found no claims for a user must not show them every row.
fn empty_filter() -> Fault {
    Fault::usage("`where` is empty, or has an empty part")
        .help("to show every row, leave `where` out; to show none, write where = \"false\"")
}

fn unknown(key: &str) -> Fault {
    let likeness = |known: &str| strsim::jaro_winkler(known, key);
    let help = match KEYS.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(known) if likeness(known) > 0.8 => format!("did you mean `{known}`?"),
        _ => format!("the keys are {}", KEYS.join(", ")),
    };
    Fault::usage(format!("a data set has no key `{key:.100}`")).help(help)
}
