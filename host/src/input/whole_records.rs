//! Reading some records again, whole, for `--rejects`.

use super::locate::MapInput;
use super::reader::Reader;
use super::rows::wanted_in_file;
use super::table::{Content, Table};
use crate::format::read::{Text, csv, jsonl, lines_at, multiline};
use crate::format::write::json;
use crate::job::{
    ColumnKind, ColumnSpec, Field, Found, ReadOptions, Records, Result, Source, Split,
};

impl MapInput<'_> {
    /// Whether [`MapInput::whole_records`] may be asked. Nothing is read again of a restricted data set.
    pub fn can_show_records(self) -> bool {
        matches!(self.source, Source::Lines(_) | Source::Rows { .. })
            && self.options.policy.is_none()
    }

    /// Gives `visit` each record of a piece that has one of the ascending `ids`, as JSON: a string
    /// with its text, or for Parquet an object with all its columns.
    pub fn whole_records(
        self,
        piece: usize,
        ids: &[u64],
        visit: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let MapInput { files, source, options, .. } = self;
        let (piece, mut string) = (&self.split.pieces[piece], Vec::new());
        let mut text = |record: &[u8]| {
            string.clear();
            json::string(record, &mut string);
            visit(&string)
        };
        let Source::Rows { fields, .. } = source else {
            let from = Text::open_lines(files, piece, options)?;
            return match multiline::record_start(options)? {
                Some(start) => multiline::records_at(from, start, ids, &mut text),
                None => lines_at(from, ids, &mut text),
            };
        };
        let table =
            Table::open(files, piece, &wanted_in_file(&piece.file, fields, options), options)?;
        let Some(Table { content, columns }) = table else { return Ok(()) };
        match content {
            Content::Csv(from, header) => csv::rows_at(from, &header, ids, &mut text),
            Content::Json(from) => jsonl::Objects::new(from, options)?.at(ids, &mut text),
            Content::Parquet => {
                let split = &Split { pieces: vec![piece.clone()], guesses: false };
                MapInput { split, ..self }.parquet_rows(columns, ids, visit)
            }
        }
    }

    fn parquet_rows(
        self,
        columns: Vec<ColumnSpec>,
        mut ids: &[u64],
        visit: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let fields = columns.into_iter().map(|it| ColumnSpec::new(it.name, ColumnKind::Json));
        let source = &Source::rows(fields.collect());
        let options = &ReadOptions { format: self.options.format, ..ReadOptions::default() };
        let mut reader = Reader::new(MapInput { source, options, ..self }, [].into());
        while let [wanted, ..] = ids {
            // A column that the app did not read may be damaged.
            let batch = match reader.next() {
                Ok(Some(Found::Batch(batch))) => batch,
                Ok(Some(_)) => continue,
                Ok(None) | Err(_) => break,
            };
            let (found, Records::Rows(cells)) = (batch.ids(), &batch.records) else { break };
            if found.last().is_none_or(|last| last < wanted) {
                continue;
            }
            let (these, later) = ids.split_at(ids.partition_point(|id| Some(id) <= found.last()));
            for id in these {
                let row =
                    found.binary_search(id).map(|row| row_as_json(source.fields(), cells, row));
                visit(row.as_deref().unwrap_or(b"null"))?;
            }
            ids = later;
        }
        ids.iter().try_for_each(|_| visit(b"null"))
    }
}

/// An object, in which a cell is a string unless it was read as JSON.
pub fn row_as_json(fields: &[ColumnSpec], cells: &[Field], row: usize) -> Vec<u8> {
    let mut object = vec![b'{'];
    for (field, cells) in fields.iter().zip(cells) {
        object.extend((object.len() > 1).then_some(b','));
        json::string(field.name.as_bytes(), &mut object);
        object.push(b':');
        match cells.view().get(row) {
            Some(cell) if field.kind != ColumnKind::Json => _ = json::string(cell, &mut object),
            // Between its values, JSON may have line breaks; within them it has none.
            cell => {
                object.extend(cell.unwrap_or(b"null").iter().filter(|it| !b"\r\n".contains(it)))
            }
        }
    }
    object.push(b'}');
    object
}
