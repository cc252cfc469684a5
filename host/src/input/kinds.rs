//! The types that a table's own data has, for an app that asks while it plans.

use super::given::Types;
use super::inputs::{Extent, Input, Planning};
use super::partition;
use super::table::{Content, Format, Table};
use crate::format::read::names::Names;
use crate::job::{ColumnKind, ColumnQuery, ColumnSpec, ColumnType, Piece, Prefer, Result};
use crate::types::{self, Decision, Evidence, Stored};
use std::collections::{BTreeMap, BTreeSet};

/// Some of a table's columns, and what was guessed to give them their types.
#[derive(Default)]
pub(super) struct Typed {
    pub columns: Vec<ColumnSpec>,
    pub decisions: BTreeMap<String, Decision>,
    /// They follow from only some of the rows.
    pub is_partial: bool,
}

impl Input {
    /// The answer to `peek-kinds`, or that to `table-schema` where no task will check it.
    pub fn kinds(&self, query: &ColumnQuery, planning: Planning) -> Result<Vec<ColumnSpec>> {
        let is_json = query.peeks && self.first_form(planning) == Some(Stored::Json);
        let all = if is_json { Vec::new() } else { self.columns(&query.wanted, planning)? };
        Ok(self.with_types(&all, query, planning)?.columns)
    }

    /// Those of `all` the columns that `query` asks for. Parquet states its types, and so does an
    /// output's marker. Those of other CSV, JSON and folders are guessed. `--type` wins over all.
    pub(super) fn with_types(
        &self,
        all: &[ColumnSpec],
        query: &ColumnQuery,
        planning: Planning,
    ) -> Result<Typed> {
        let form = self.first_form(planning);
        let names = Names::new(all.iter().map(|column| &column.name));
        let column = |name: &String| match names.find(name)? {
            Some(at) => Ok(ColumnSpec { name: name.clone(), ..all[at].clone() }),
            None => Ok(ColumnSpec::new(name, ColumnKind::Json)),
        };
        let mut columns = match query.schema || query.wanted.is_empty() {
            true => all.to_vec(),
            false => query.wanted.iter().map(column).collect::<Result<_>>()?,
        };
        let (given, in_files) = (Types::of(&self.options), self.fields_of_files(all, form));
        let stated = |column: &ColumnSpec| {
            // The last digits of a card are no number.
            if self.masked(&column.name).is_some() {
                return Some(column.kind).filter(|&kind| kind != ColumnKind::Json);
            }
            let name = self.testable(&column.name)?;
            let of_folders = || self.kind_in_folders(name, !query.peeks);
            given.get(name).or_else(|| (!in_files.contains(name)).then(of_folders)?)
        };
        let mut open = Vec::new();
        for column in &mut columns {
            if let Some(written) =
                self.written_type(column, query, form).filter(|_| given.get(&column.name).is_none())
            {
                *column = written;
                continue;
            }
            match (stated(column), form) {
                (Some(kind), _) if kind == column.kind => {}
                (Some(kind), _) => *column = ColumnSpec::new(&column.name, kind),
                (None, Some(Stored::Json)) if !query.schema => column.kind = ColumnKind::Json,
                (None, Some(Stored::Json)) => open.push(column),
                (None, Some(_)) if !query.peeks && column.kind == ColumnKind::Text => {
                    open.push(column)
                }
                _ => {}
            }
        }
        let mut fields: Vec<_> = open.iter().map(|column| column.name.clone()).collect();
        if fields.is_empty() {
            return Ok(Typed { columns, ..Typed::default() });
        } else if form == Some(Stored::Text) && !query.schema && !query.wanted.is_empty() {
            // The other columns show which decimal mark the table has.
            let own = Names::new(&query.wanted);
            let others = all.iter().filter(|it| !own.has(&it.name) && stated(it).is_none());
            fields.extend(others.map(|column| column.name.clone()));
        }
        let sample = self.sample(&fields, &query.wanted, planning)?;
        let table = types::Table {
            given: self.options.spelling,
            has_semicolons: self.has_semicolons(&query.wanted, planning),
            is_sample: sample.is_partial && planning.extent == Extent::Quick,
            ..Default::default()
        };
        let (table, mut decisions) = (table.with(&sample.columns), BTreeMap::new());
        for (column, evidence) in open.into_iter().zip(&sample.columns) {
            // An app that asks twice must get one answer.
            let earlier = self.guessed.decisions.get(&column.name).cloned();
            let decision = earlier.unwrap_or_else(|| table.decide(&column.name, evidence));
            *column = match &decision.guess.column_type {
                // An app that calls `input-kinds` may parse the stored text itself.
                _ if !query.schema && !decision.is_plain => continue,
                ColumnType::Kind(kind) => ColumnSpec::new(&column.name, *kind),
                nested => ColumnSpec::typed(&column.name, nested.clone()),
            };
            column.doubt = decision.doubt.clone().filter(|_| query.schema);
            column.is_blank = query.schema && !table.is_sample && decision.is_blank();
            decisions.insert(column.name.clone(), decision);
        }
        Ok(Typed { columns, decisions, is_partial: sample.is_partial })
    }

    /// `column` with the type that an output's marker gives it. Parquet's own types need none.
    fn written_type(
        &self,
        column: &ColumnSpec,
        query: &ColumnQuery,
        form: Option<Stored>,
    ) -> Option<ColumnSpec> {
        let name =
            self.testable(&column.name).filter(|_| !query.peeks && column.exact.is_none())?;
        match self.written.as_ref()?.type_of(name)? {
            written if query.schema => Some(ColumnSpec::typed(&column.name, written.clone())),
            // As a `json` cell, a nested value in CSV would be a string.
            written if written.kind() == ColumnKind::Json && form != Some(Stored::Json) => None,
            written => Some(ColumnSpec::new(&column.name, written.kind())),
        }
    }

    /// How the first file that can be opened stores its cells, unless it is Parquet.
    pub(super) fn first_form(&self, planning: Planning) -> Option<Stored> {
        let form = |piece| Format::stored(planning.files, &piece, &self.options).ok();
        self.whole_files().find_map(form).flatten()
    }

    fn has_semicolons(&self, wanted: &[String], planning: Planning) -> bool {
        let wanted: Vec<_> = wanted.iter().map(String::as_str).collect();
        let open = |piece| Table::open(planning.files, &piece, &wanted, &self.options).ok()?;
        let content = self.whole_files().find_map(open).map(|table| table.content);
        matches!(content, Some(Content::Csv(_, header)) if header.delimiter() == b';')
    }

    fn whole_files(&self) -> impl Iterator<Item = Piece> {
        self.files.iter().filter(|file| file.size > 0).cloned().map(Piece::whole)
    }

    /// The names of those `columns` whose values come from the files, whatever the folders are called.
    fn fields_of_files<'a>(
        &self,
        columns: &'a [ColumnSpec],
        form: Option<Stored>,
    ) -> BTreeSet<&'a str> {
        let folders = self.files.first().map_or(&[][..], |file| &file.folders);
        let of_file = |column: &&ColumnSpec| match partition::exactly(folders, &column.name) {
            Some(folder) if folder.kind.is_none() && self.options.prefer == Some(Prefer::File) => {
                form == Some(Stored::Text)
                    || column.exact.is_some()
                    || column.kind != ColumnKind::Text
            }
            folder => folder.is_none(),
        };
        columns.iter().filter(of_file).map(|column| column.name.as_str()).collect()
    }

    /// The kind of the field `name`, if the input's own folders give that field. All their names are
    /// known, so it needs no check. Only plain spellings count.
    fn kind_in_folders(&self, name: &str, guesses: bool) -> Option<ColumnKind> {
        let first = partition::find(&self.files.first()?.folders, name)?;
        if first.kind.is_some() || !guesses {
            return Some(first.kind.unwrap_or(ColumnKind::Text));
        }
        let mut evidence = Evidence::default();
        let mut kind_with = |values: BTreeSet<String>| {
            let is_value = |it: &&String| !it.is_empty() && *it != partition::NULL_WORD;
            values.iter().filter(is_value).for_each(|value| evidence.add(value.as_bytes()));
            let Decision { guess, is_plain, .. } = types::Table::default().decide(name, &evidence);
            if is_plain { guess.column_type.kind() } else { ColumnKind::Text }
        };
        let fields = self.files.iter().filter_map(|file| partition::find(&file.folders, name));
        let values: BTreeSet<_> = fields.filter_map(|field| field.value.as_ref()).collect();
        Some(match (values.is_empty(), kind_with(values.into_iter().cloned().collect())) {
            (false, ColumnKind::Text) => ColumnKind::Text,
            _ => kind_with(self.pruned.values_of(&first.name)),
        })
    }
}
