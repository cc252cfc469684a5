//! Which fields an input has, for an app that asks while it plans.

use super::given::Types;
use super::inputs::{Extent, Input, Planning};
use super::locate::{add_file_and_line, is_bad_file};
use super::partition;
use super::private::OwnRows;
use super::table::{Content, Table};
use crate::format::parquet;
use crate::format::read::jsonl::Sample;
use crate::format::read::names::Names;
use crate::job::{
    ColumnKind, ColumnSpec, Fault, FolderField, InputFile, InputFormat, Piece, Prefer, Result,
    Source, Split,
};
use std::collections::HashMap;

impl Input {
    /// The answer to an app's `input-columns`: the fields of the first file that has any, or for
    /// JSON those of its first rows, or with `--union-by-name` or on a second plan those of all files. The fields of
    /// its folders follow.
    pub fn columns(&self, wanted: &[String], planning: Planning) -> Result<Vec<ColumnSpec>> {
        let wanted: Vec<_> = wanted.iter().map(String::as_str).collect();
        if let Some(policy) = &self.options.policy {
            return self.shown_columns(policy, &wanted, planning);
        }
        let survey = Survey::new(self, &wanted, self.options.union_by_name, planning.extent);
        let mut columns = survey.run(planning).map_err(|mut fault| {
            let fields = wanted.iter().map(|&it| ColumnSpec::new(it, ColumnKind::Text)).collect();
            self.review_advice(&Source::rows(fields), &mut fault, planning);
            fault
        })?;
        parquet::widen(planning.files, &self.files, &mut columns, &wanted)?;
        // A table that has widened a column's type may have no file of that type yet.
        let types = Types::of(&self.options);
        for stated in self.schema.iter().flatten().filter(|it| it.exact.is_some()) {
            let column = columns.iter_mut().find(|it| it.name == stated.name);
            if let Some(column) = column.filter(|it| types.get(&it.name).is_none()) {
                column.clone_from(stated);
            }
        }
        Ok(columns)
    }

    /// The same, where the input need not have the `wanted`. Hidden fields are among them.
    pub(super) fn columns_if_there(
        &self,
        wanted: &[&str],
        planning: Planning,
    ) -> Result<Vec<ColumnSpec>> {
        Survey::new(self, wanted, true, planning.extent).run(planning)
    }
}

struct Survey<'a> {
    input: &'a Input,
    wanted: &'a [&'a str],
    may_lack: bool,
    /// Each with the format of the file that first had it.
    columns: Vec<(ColumnSpec, InputFormat)>,
    /// Those of the last file with a header or a footer. Most files repeat them.
    last: Vec<ColumnSpec>,
    /// Those of the first such file.
    first: Option<Vec<ColumnSpec>>,
    folders: Vec<FolderField>,
    json: Sample,
    /// The first record of JSON that was not an object.
    malformed: Option<(Fault, &'a InputFile)>,
}

impl<'a> Survey<'a> {
    fn new(input: &'a Input, wanted: &'a [&'a str], may_lack: bool, extent: Extent) -> Self {
        let (columns, last, folders) = Default::default();
        let json = Sample::new(wanted, extent.bytes_for_keys());
        Survey {
            input,
            wanted,
            may_lack,
            columns,
            last,
            first: None,
            folders,
            json,
            malformed: None,
        }
    }

    fn run(mut self, planning: Planning) -> Result<Vec<ColumnSpec>> {
        let Input { files, options, schema, .. } = self.input;
        let is_whole = matches!(planning.extent, Extent::Whole { .. });
        let adds_late = is_whole && options.policy.as_ref().is_none_or(|policy| policy.is_json);
        let reads_all = (options.union_by_name || adds_late) && schema.is_none();
        let mut bad_files = 0;
        for file in files.iter().filter(|file| file.size > 0) {
            planning.meter.beat()?;
            match self.add(file, reads_all, planning) {
                Ok(has_columns) if !reads_all && (has_columns || self.json.is_full()) => break,
                Ok(_) => {}
                // The task that meets it will list it.
                Err(fault) if is_bad_file(&fault) && bad_files < planning.max_bad_files => {
                    bad_files += 1
                }
                Err(fault) => return Err(self.locate(fault, file, planning)),
            }
        }
        if self.columns.is_empty()
            && self.json.is_empty()
            && let Some((fault, file)) = self.malformed.take()
        {
            return Err(self.locate(fault, file, planning));
        }
        Ok(self.finish())
    }

    fn locate(&self, fault: Fault, file: &InputFile, planning: Planning) -> Fault {
        add_file_and_line(fault, planning.files, &Piece::whole(file.clone()), &self.input.options)
    }

    /// Says whether the file lists its columns.
    fn add(&mut self, file: &'a InputFile, reads_all: bool, planning: Planning) -> Result<bool> {
        let (options, in_name) = (&self.input.options, partition::in_name(file));
        let folder =
            |name| partition::find(&file.folders, name).or(partition::find(&in_name, name));
        let in_file: Vec<_> =
            self.wanted.iter().copied().filter(|name| folder(name).is_none()).collect();
        let piece = Piece::whole(file.clone());
        let Some(table) = Table::open(planning.files, &piece, &in_file, options)? else {
            return Ok(false);
        };
        let format = match table.content {
            Content::Json(text) if options.policy.is_some() => {
                let (source, split) = (&Source::Lines(String::new()), &Split::whole(file.clone()));
                let input = planning.map_input(source, split, options);
                let mut own = OwnRows::open(input, planning.meter)?;
                self.json.add_some(text, options, |id| own.next_from(id))?;
                self.add_folders(file, &in_name);
                return Ok(false);
            }
            Content::Json(text) => {
                let malformed = self.json.add(text, options)?;
                self.malformed = self.malformed.take().or(malformed.map(|fault| (fault, file)));
                self.add_folders(file, &in_name);
                return Ok(false);
            }
            Content::Csv(..) => InputFormat::Csv,
            Content::Parquet => InputFormat::Parquet,
        };
        let names = table.names();
        // Such a header may be a row of someone else's data.
        let is_absent = |name: &str| {
            let folders = [&file.folders[..], &in_name];
            !names.has(name) && folders.iter().all(|it| partition::find(it, name).is_none())
        };
        if options.policy.is_some()
            && format == InputFormat::Csv
            && options.filter_fields().any(is_absent)
        {
            return Ok(false);
        }
        // Its task will refuse a file that lacks a column of the first, so it adds none.
        let first = self.first.get_or_insert_with(|| table.columns.clone());
        if !options.union_by_name && first.iter().any(|it| is_absent(&it.name)) {
            return Ok(true);
        }
        // An app that names no field takes them all, and so needs to tell them apart.
        let all =
            table.columns.iter().map(|it| it.name.as_str()).filter(|_| self.wanted.is_empty());
        for name in all.chain(in_file) {
            table.find(&names, name, self.may_lack, options)?;
        }
        if (reads_all || self.json.is_empty()) && table.columns != self.last {
            self.merge(&table.columns, format);
            self.add_folders(file, &in_name);
            self.last = table.columns;
        } else if reads_all {
            self.add_folders(file, &in_name);
        }
        Ok(true)
    }

    /// A folder above the argument counts only if it is wanted, and no file has the field.
    fn add_folders(&mut self, file: &InputFile, in_name: &[FolderField]) {
        let wanted = self.wanted.iter().filter_map(|name| partition::find(in_name, name));
        for field in file.folders.iter().chain(wanted) {
            if partition::exactly(&self.folders, &field.name).is_none() {
                let is_own = file.folders.contains(field);
                let kind = field.kind.or(is_own.then_some(ColumnKind::Text));
                self.folders.push(FolderField { kind, ..field.clone() });
            }
        }
    }

    /// Adds the columns that are new. One that has another kind in another format becomes a kind
    /// that any value can be read as.
    fn merge(&mut self, columns: &[ColumnSpec], format: InputFormat) {
        let names = Names::new(self.columns.iter().map(|(column, _)| &column.name));
        let found: Vec<_> = columns.iter().map(|column| names.find(&column.name)).collect();
        for (column, found) in columns.iter().zip(found) {
            match found.map(|found| found.map(|index| &mut self.columns[index])) {
                Ok(None) => self.columns.push((column.clone(), format)),
                Ok(Some((known, first))) if *first != format && known.kind != column.kind => {
                    let has_text = [known.kind, column.kind].contains(&ColumnKind::Text);
                    let kind = if has_text { ColumnKind::Text } else { ColumnKind::Json };
                    *known = ColumnSpec::new(&known.name, kind);
                }
                _ => {}
            }
        }
    }

    fn finish(mut self) -> Vec<ColumnSpec> {
        let json = std::mem::replace(&mut self.json, Sample::new(&[], 0)).columns();
        self.merge(&json, InputFormat::Jsonl);
        let mut columns: Vec<_> = self.columns.into_iter().map(|(column, _)| column).collect();
        if let Some(schema) = &self.input.schema {
            columns = in_order_of(schema, columns);
        }
        for FolderField { name, kind, .. } in self.folders {
            let names = Names::new(columns.iter().map(|column| &column.name));
            // Only one of the input's own folders has a kind, and is a field beside a like column.
            let found = if kind.is_some() { Ok(names.exactly(&name)) } else { names.find(&name) };
            match (found, kind) {
                (Ok(None), _) => {
                    columns.push(ColumnSpec::new(name, kind.unwrap_or(ColumnKind::Text)))
                }
                (Ok(Some(at)), Some(kind)) if self.input.options.prefer != Some(Prefer::File) => {
                    columns[at] = ColumnSpec::new(&columns[at].name, kind)
                }
                _ => {}
            }
        }
        let types = Types::of(&self.input.options);
        // Without its type in Parquet, a column is not widened for other files.
        for column in &mut columns {
            if let Some(kind) = types.get(&column.name) {
                *column = ColumnSpec::new(&column.name, kind);
            }
        }
        columns
    }
}

/// The columns of a table's `schema`, as its first file describes those that it has, and then the
/// paths that were `found` in that file.
fn in_order_of(schema: &[ColumnSpec], found: Vec<ColumnSpec>) -> Vec<ColumnSpec> {
    let mut by_name: HashMap<_, _> = found.iter().map(|it| (&it.name, it)).collect();
    let stated = schema.iter().map(|it| by_name.remove(&it.name).unwrap_or(it).clone());
    let mut columns: Vec<_> = stated.collect();
    let is_path = |it: &&ColumnSpec| it.name.contains('.') && by_name.contains_key(&it.name);
    columns.extend(found.iter().filter(is_path).cloned());
    columns
}
