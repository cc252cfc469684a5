//! Hive's folders, such as `day=2026-01-31`, each of which gives a field to the rows below it.

use super::filter::{Form, Known, evaluate, kind_of};
use super::given::Types;
use crate::format::read::names::loose;
use crate::job::{
    Bounds, ColumnKind, Condition, Fault, FolderField, InputFile, Prefer, ReadOptions, Result,
    Spelling, ValueKind,
};
use crate::types;
use percent_encoding::percent_decode_str;

pub const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// What DuckDB names the folder of nulls, and other writers that of this very text.
pub const NULL_WORD: &str = "NULL";

/// The value of a folder's `field`, which `--type` may have `given` a kind. `nulls` are `--null`.
pub fn value<'a>(
    field: &'a FolderField,
    given: Option<ColumnKind>,
    nulls: &[String],
) -> Result<Option<&'a [u8]>> {
    match field.value.as_deref() {
        Some(NULL_WORD) if field.kind.is_none() && nulls.iter().any(|it| it == NULL_WORD) => {
            Ok(None)
        }
        Some(NULL_WORD) if field.kind.or(given).is_none() => {
            let name = &field.name;
            Err(Fault::input(format!(
                "the folder `{name:.100}=NULL` is ambiguous: it may hold nulls, or the text NULL"
            ))
            .help(format!("pass --null NULL for nulls, or --type {name:.100}=text for the text")))
        }
        value => Ok(value.map(str::as_bytes)),
    }
}

/// The field that a folder of this name gives, if any.
pub fn field_of(folder: &str) -> Option<FolderField> {
    let (name, value) = folder.split_once('=').filter(|(name, _)| !name.is_empty())?;
    // Only `%XX` is an escape: a `+` stays.
    let decode = |text| percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into_owned();
    let value = (value != NULL).then(|| decode(value));
    Some(FolderField { name: decode(name), value, kind: None })
}

/// Adds the fields of each folder of `path`. Of two with one name the outer wins, so that a folder
/// can be skipped for its name alone.
pub fn extend(fields: &mut Vec<FolderField>, path: &str) {
    for field in path.split('/').filter_map(field_of) {
        if exactly(fields, &field.name).is_none() {
            fields.push(field);
        }
    }
}

pub fn fields_of(path: &str) -> Vec<FolderField> {
    let mut fields = Vec::new();
    extend(&mut fields, path);
    fields
}

/// The fields of every folder in the file's name, the nearest first. Those that are not among its
/// own lie above the argument.
pub fn in_name(file: &InputFile) -> Vec<FolderField> {
    file.name.rsplit('/').skip(1).filter_map(field_of).collect()
}

/// The file's own fields, and then those of the folders above the argument.
pub fn of_file(file: &InputFile) -> Vec<FolderField> {
    [&file.folders[..], &in_name(file)].concat()
}

pub type Find = for<'a> fn(&'a [FolderField], &str) -> Option<&'a FolderField>;

pub fn exactly<'a>(fields: &'a [FolderField], name: &str) -> Option<&'a FolderField> {
    fields.iter().find(|field| field.name == name)
}

/// A field of a like name will do, though a column of that very name would win over it.
pub fn find<'a>(fields: &'a [FolderField], name: &str) -> Option<&'a FolderField> {
    exactly(fields, name).or_else(|| fields.iter().find(|field| loose(&field.name) == loose(name)))
}

/// How an input with these options finds the fields of its folders.
pub fn finder(options: &ReadOptions) -> Find {
    if options.has_delta_table { exactly } else { find }
}

/// Answers `--where` by folders alone. Only a field's very name counts, since the files, which may
/// have that name, are not opened.
pub struct FolderFilter<'a> {
    conditions: &'a [Condition],
    types: Types,
    /// In a job of several inputs, a condition applies only to those that have all its fields.
    is_shared: bool,
    prefers_files: bool,
    options: &'a ReadOptions,
}

impl<'a> FolderFilter<'a> {
    pub fn new(options: &'a ReadOptions, is_shared: bool) -> Self {
        let (types, prefers_files) = (Types::of(options), options.prefer == Some(Prefer::File));
        FolderFilter { conditions: &options.filter, types, is_shared, prefers_files, options }
    }

    /// Whether no row with these fields can match.
    pub fn excludes(&self, fields: &[FolderField]) -> bool {
        let has_all = |it: &Condition| it.fields.iter().all(|name| exactly(fields, name).is_some());
        let mut conditions = self.conditions.iter().filter(|it| !self.is_shared || has_all(it));
        !fields.is_empty() && conditions.any(|it| self.answer(it, fields) == Some(false))
    }

    /// The same, where `bounds` gives what a file's statistics say of a column, and its kind.
    pub fn excludes_within(
        &self,
        fields: &[FolderField],
        bounds: impl Fn(&str) -> Option<(Bounds, ColumnKind)>,
    ) -> bool {
        let known = |name: &str, form| match exactly(fields, name) {
            Some(field) => field.kind.map(|_| self.known(field, form)),
            None if self.types.get(name).is_some() => None,
            None => bounds(name).map(|(it, kind)| Known::Within(it.into(), kind_of(kind))),
        };
        let has_all = |it: &Condition| it.fields.iter().all(|it| known(it, Form::Read).is_some());
        let mut conditions = self.conditions.iter().filter(|it| !self.is_shared || has_all(it));
        conditions.any(|it| {
            !evaluate(it, &|at, form| known(&it.fields[at], form).unwrap_or(Known::Unknown))
                .may_be_true
        })
    }

    /// Whether rows with these fields meet `condition`, if that does not depend on the row.
    pub fn answer(&self, condition: &Condition, fields: &[FolderField]) -> Option<bool> {
        // Only a Delta table's log states a kind, and its values always win.
        let is_final = |field: &&FolderField| !self.prefers_files || field.kind.is_some();
        self.answer_by(condition, |at| exactly(fields, &condition.fields[at]).filter(is_final))
    }

    /// The same, for a file that has no fields of its own.
    pub fn answer_loosely(&self, condition: &Condition, fields: &[FolderField]) -> Option<bool> {
        self.answer_by(condition, |at| find(fields, &condition.fields[at]))
    }

    /// The same, where `find` gives the folder, if any, of the condition's field with an index.
    pub fn answer_by<'b>(
        &self,
        condition: &Condition,
        find: impl Fn(usize) -> Option<&'b FolderField>,
    ) -> Option<bool> {
        let known = |index: usize, form| match find(index) {
            Some(field) => self.known(field, form),
            None => Known::Unknown,
        };
        let answers = evaluate(condition, &known);
        (answers.is_true() || !answers.may_be_true).then_some(answers.may_be_true)
    }

    /// Whether the conditions name no field beside these.
    pub fn names_only(&self, fields: &[FolderField]) -> bool {
        self.conditions.iter().flat_map(|it| &it.fields).all(|name| exactly(fields, name).is_some())
    }

    /// Whether a folder of this name may decide a condition.
    pub fn concerns(&self, folder: &str) -> bool {
        let field = field_of(folder);
        let mut names = self.conditions.iter().flat_map(|condition| &condition.fields);
        names.any(|name| exactly(field.as_slice(), name).is_some())
    }

    fn known<'b>(&self, field: &FolderField, form: Form) -> Known<'b> {
        let given = self.types.get(&field.name).filter(|_| form == Form::Read);
        let value = match form {
            Form::Read => value(field, given, &self.options.nulls),
            Form::Stored => Ok(field.value.as_deref().map(str::as_bytes)),
        };
        let Ok(value) = value else { return Known::Unknown };
        let Some(value) = value else { return Known::Null };
        let spelling =
            if field.kind.is_some() { Spelling::default() } else { self.options.spelling };
        let Some(kind) = given.or(field.kind) else {
            return Known::Cell(value.to_vec().into(), ValueKind::Untyped);
        };
        let mut cell = Vec::new();
        match types::convert(value, kind, spelling, &mut cell) {
            _ if types::is_null(value, kind) => Known::Null,
            Some(()) => Known::cell(cell.into(), kind_of(kind)),
            None => Known::Unknown,
        }
    }
}
