//! That each field which the catalog names exists. A typo in `hide` would show what it was to hide.

use super::prune::{Pruner, has_hidden};
use super::screen::{Screen, View};
use crate::format::read::jsonl;
use crate::format::read::names::Names;
use crate::input::inputs::{Input, Planning};
use crate::input::locate::is_bad_file;
use crate::input::partition;
use crate::input::rows::RowReader;
use crate::input::table::{Content, Table};
use crate::job::{
    ColumnKind, ColumnSpec, Found, InputFile, ReadOptions, Records, Result, Source, Split,
};

/// A field that the catalog names.
#[derive(Clone, Copy)]
pub enum Named<'a> {
    /// Any spelling that `hide` takes for it will do.
    Listed(&'a str),
    /// By `where`. It must be found as a reader finds it, or it would be null in every row.
    Tested(&'a str),
}

impl<'a> Named<'a> {
    pub fn name(&self) -> &'a str {
        let (Named::Listed(name) | Named::Tested(name)) = *self;
        name
    }
}

/// Those of `names` that no row of `input` has, whoever owns it; `None` if it has no rows or header to
/// tell by. It reads until it has found them all, which is mostly one header or row.
pub fn unknown_fields<'a>(
    input: &Input,
    names: &[Named<'a>],
    planning: Planning,
) -> Result<Option<Vec<Named<'a>>>> {
    let options = &ReadOptions { filter: Vec::new(), ..input.options.clone() };
    let mut search = Search { unknown: names.into(), has_fields: false, options, planning };
    search.among(input.schema.as_deref().unwrap_or_default());
    for file in input.files.iter().filter(|file| file.size > 0) {
        if search.unknown.is_empty() {
            break;
        }
        planning.meter.beat()?;
        match search.in_file(file) {
            // The task that meets it will list it.
            Err(fault) if is_bad_file(&fault) && planning.max_bad_files > 0 => {}
            result => result.map_err(|fault| fault.in_file(&file.name))?,
        }
    }
    Ok(search.has_fields.then_some(search.unknown))
}

struct Search<'a, 'b> {
    unknown: Vec<Named<'a>>,
    has_fields: bool,
    options: &'b ReadOptions,
    planning: Planning<'b>,
}

impl Search<'_, '_> {
    fn in_file(&mut self, file: &InputFile) -> Result<()> {
        let find = partition::finder(self.options);
        self.unknown.retain(|named| find(&file.folders, named.name()).is_none());
        let split = Split::whole(file.clone());
        // Parquet lists a path into a struct only if it is asked for.
        let tested = self.unknown.iter().filter(|named| matches!(named, Named::Tested(_)));
        let tested: Vec<_> = tested.map(Named::name).collect();
        let table = Table::open(self.planning.files, &split.pieces[0], &tested, self.options)?;
        let Some(Table { content, columns }) = table else { return Ok(()) };
        if let Content::Json(text) = content {
            return jsonl::for_each_object(text, self.options, |object| {
                self.has_fields = true;
                self.unknown.retain(|named| match named {
                    Named::Listed(name) => !holds(object, &Screen::hiding(name)),
                    Named::Tested(name) => !jsonl::has_field(object, name),
                });
                self.planning.meter.beat().map(|()| !self.unknown.is_empty())
            });
        }
        self.among(&columns);
        // The keys of a map, or of JSON in a cell, show only in the rows.
        for column in columns {
            let is_parent = |name: &Named| matches!(view(name, &column), View::Part(_));
            if self.unknown.iter().any(is_parent) {
                self.in_cells(&split, &column)?;
            }
        }
        Ok(())
    }

    fn among(&mut self, columns: &[ColumnSpec]) {
        self.has_fields |= !columns.is_empty();
        let names = Names::new(columns.iter().map(|column| &column.name)).read_with(self.options);
        let has = |named: &Named, column: &ColumnSpec| match view(named, column) {
            View::Part(screen) => has_hidden(&column.column_type(), &screen),
            view => matches!((view, named), (View::Hidden, Named::Listed(_))),
        };
        self.unknown.retain(|named| {
            !names.has(named.name()) && !columns.iter().any(|column| has(named, column))
        });
    }

    fn in_cells(&mut self, split: &Split, column: &ColumnSpec) -> Result<()> {
        let fields = vec![ColumnSpec::new(&column.name, ColumnKind::Bytes)];
        let source = Source::rows(fields);
        let input = self.planning.map_input(&source, split, self.options);
        let Some(mut rows) = RowReader::open(input, &split.pieces[0], source.fields())? else {
            return Ok(());
        };
        while self.unknown.iter().any(|name| matches!(view(name, column), View::Part(_))) {
            self.planning.meter.beat()?;
            let Some(found) = rows.next()? else { break };
            let Found::Batch(batch) = found else { continue };
            let Records::Rows(fields) = &batch.records else { continue };
            self.unknown.retain(|name| match view(name, column) {
                View::Part(screen) => {
                    !fields[0].values.view().iter().any(|cell| holds(cell, &screen))
                }
                _ => true,
            });
        }
        Ok(())
    }
}

/// How `column` would be seen if `name` were hidden.
fn view<'a>(name: &Named<'a>, column: &ColumnSpec) -> View<'a> {
    Screen::hiding(name.name()).view(&column.name)
}

fn holds(value: &[u8], screen: &Screen) -> bool {
    let mut pruner = Pruner::default();
    pruner.cell(value, screen);
    pruner.has_removed
}
