//! Finding the keys for a `within`: one field, as it is stored, of the rows that a data set shows.

use super::conceal::log_for_owner;
use super::rows::file_doubts;
use crate::format::read::names::Names;
use crate::input::filter::{kind_of, spellings};
use crate::input::inputs::{Input, Planning};
use crate::input::locate::add_file_and_line;
use crate::input::partition;
use crate::input::rows::{RowReader, text_of};
use crate::input::table::{Content, Table};
use crate::job::{
    Batch, ColumnKind, ColumnSpec, ErrorKind, Fault, Field, Found, InputFile, KeySet, Piece,
    Records, Result, Scan, Source, Split,
};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use bytesize::ByteSize;
use std::collections::BTreeSet;

pub struct KeySearch<'a> {
    pub input: &'a Input,
    pub field: &'a str,
    pub planning: Planning<'a>,
    pub max_bad_records: u64,
    pub most_bytes: u64,
}

#[derive(Default)]
pub struct FoundKeys {
    pub keys: KeySet,
    pub bytes_read: u64,
    /// Rows that were skipped as bad. Their keys are missing.
    pub bad_rows: u64,
    pub for_operator: BTreeSet<String>,
    rows: u64,
}

impl KeySearch<'_> {
    /// An error is yet to be concealed.
    pub fn run(&self) -> Result<FoundKeys> {
        let mut found = FoundKeys::default();
        self.input.bad_files.first().cloned().map_or(Ok(()), Err)?;
        for file in self.input.files.iter().filter(|file| file.size > 0) {
            self.add_file(file, &mut found).map_err(|fault| match fault.kind {
                ErrorKind::Memory => fault,
                _ => {
                    let piece = &Piece::whole(file.clone());
                    let fault =
                        add_file_and_line(fault, self.planning.files, piece, &self.input.options);
                    log_for_owner(&fault, Some(file));
                    fault
                }
            })?;
        }
        Ok(found)
    }

    fn add_file(&self, file: &InputFile, found: &mut FoundKeys) -> Result<()> {
        let options = &self.input.options;
        let (split, most_rows) = (&Split::whole(file.clone()), options.first.unwrap_or(u64::MAX));
        if found.rows == most_rows {
            return Ok(());
        }
        let (piece, field) = (&split.pieces[0], self.field_in(file)?);
        let scan = Scan { takes_batches: true, ..Scan::default() };
        let source = &Source::Rows { input: String::new(), fields: vec![field.clone()], scan };
        let input = self.planning.map_input(source, split, options);
        let Some(mut rows) = RowReader::open_stored(input, piece, source.fields())? else {
            return Ok(());
        };
        while found.rows < most_rows
            && let Some(next) = rows.next()?
        {
            self.planning.meter.beat()?;
            match next {
                Found::Batch(batch) => {
                    let count = (batch.count() as u64).min(most_rows - found.rows);
                    self.add_batch(&batch, count as usize, field.kind, &mut found.keys);
                    found.rows += count;
                }
                Found::Bad { .. } if found.bad_rows < self.max_bad_records => found.bad_rows += 1,
                Found::Bad { id, mut fault } => {
                    fault.record_id = Some(id);
                    return Err(fault);
                }
                Found::Nothing => {}
            }
            if found.keys.bytes() > self.most_bytes {
                let what = format!("its keys take more than {}", ByteSize(self.most_bytes));
                return Err(Fault::new(ErrorKind::Memory, what));
            }
        }
        found.bytes_read += rows.bytes_read(piece);
        if let Some(policy) = &options.policy {
            found.for_operator.extend(file_doubts(&rows, input, piece, policy));
        }
        Ok(())
    }

    /// The form in which the file gives the field unchanged. With a type, Parquet gives arrays.
    fn field_in(&self, file: &InputFile) -> Result<ColumnSpec> {
        let (name, options) = (self.field, &self.input.options);
        let table =
            Table::open(self.planning.files, &Piece::whole(file.clone()), &[name], options)?;
        let of_kind = |kind| Ok(ColumnSpec::new(name, kind));
        let Some(table) = table.filter(|it| !matches!(it.content, Content::Json(_))) else {
            return of_kind(ColumnKind::Text);
        };
        let column = table.names().read_with(options).find(name)?.map(|at| &table.columns[at]);
        let in_folder = partition::find(&partition::of_file(file), name).is_some();
        let is_converted = Names::new(options.types.keys()).has(name);
        match column
            .filter(|it| matches!(table.content, Content::Parquet) && it.kind != ColumnKind::Json)
        {
            Some(column) if !in_folder && !is_converted => {
                Ok(ColumnSpec::typed(name, column.column_type().in_batches()))
            }
            Some(column) if !in_folder => of_kind(column.kind),
            _ => of_kind(ColumnKind::Bytes),
        }
    }

    fn add_batch(&self, batch: &Batch, count: usize, kind: ColumnKind, keys: &mut KeySet) {
        match &batch.records {
            Records::Rows(fields) => self.add_cells(&fields[0], count, kind, keys),
            Records::Typed(typed) => match typed.columns[0].as_primitive_opt::<Int64Type>() {
                Some(integers) => {
                    integers.iter().take(count).flatten().for_each(|it| keys.add_integer(it))
                }
                None => {
                    self.add_cells(&text_of(&typed.columns[0], &typed.types[0]), count, kind, keys)
                }
            },
            _ => unreachable!("parsers give rows"),
        }
    }

    /// A cell without a value is no key, or it would let in every row that has none.
    fn add_cells(&self, cells: &Field, count: usize, kind: ColumnKind, keys: &mut KeySet) {
        let nulls = &self.input.options.nulls;
        let is_null = |cell: &[u8]| cell.is_empty() || nulls.iter().any(|it| it.as_bytes() == cell);
        for cell in
            cells.values.view().iter().take(count).filter(|cell| !is_null(cell.trim_ascii()))
        {
            spellings(cell, kind_of(kind)).for_each(|key| keys.add(key));
        }
    }
}
