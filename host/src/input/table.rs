//! Which format a file of rows is in, and which fields it says that it has.

use super::advice::UNION;
use crate::format::parquet;
use crate::format::read::names::Names;
use crate::format::read::{Text, csv, format_of, jsonl};
use crate::job::{ColumnKind, ColumnSpec, Fault, Files, InputFormat, Piece, ReadOptions, Result};
use crate::types::Stored;
use std::sync::Arc;

pub(super) enum Format {
    Csv(Text),
    Json(Text),
    Parquet,
}

impl Format {
    /// `--format` decides, or else the file's name, or else its first bytes. A workbook or an Arrow
    /// file is by now the copy that `convert` made.
    pub fn of(files: &Arc<dyn Files>, piece: &Piece, options: &ReadOptions) -> Result<Format> {
        let text = || Text::open(files, piece, options);
        Ok(match format_of(&piece.file.name, options) {
            Some(InputFormat::Csv | InputFormat::Xlsx) => Format::Csv(text()?),
            Some(InputFormat::Jsonl | InputFormat::Json) => Format::Json(text()?),
            Some(InputFormat::Parquet | InputFormat::Arrow) => Format::Parquet,
            Some(InputFormat::Lines) => {
                return Err(Fault::usage("the app reads rows, which --format lines does not give")
                    .help("use --format csv, jsonl or parquet"));
            }
            None => match text()? {
                text if is_parquet(&text) => Format::Parquet,
                text if jsonl::looks_like(text.bytes()) => Format::Json(text),
                text => Format::Csv(text),
            },
        })
    }

    /// How the file stores its cells, unless it is Parquet. It is opened only if nothing else tells.
    pub fn stored(
        files: &Arc<dyn Files>,
        piece: &Piece,
        options: &ReadOptions,
    ) -> Result<Option<Stored>> {
        Ok(match format_of(&piece.file.name, options) {
            Some(InputFormat::Csv | InputFormat::Xlsx) => Some(Stored::Text),
            Some(InputFormat::Jsonl | InputFormat::Json) => Some(Stored::Json),
            _ => match Format::of(files, piece, options)? {
                Format::Csv(_) => Some(Stored::Text),
                Format::Json(_) => Some(Stored::Json),
                Format::Parquet => None,
            },
        })
    }
}

/// The magic number, and then the start of a page header or a footer, which no text has there.
pub(super) fn is_parquet(text: &Text) -> bool {
    text.bytes().starts_with(b"PAR1\x15")
}

/// A file whose header or footer has been read.
pub(super) struct Table {
    pub content: Content,
    /// JSON has none, and may have any field.
    pub columns: Vec<ColumnSpec>,
}

pub(super) enum Content {
    Csv(Text, csv::Header),
    Json(Text),
    Parquet,
}

impl Table {
    /// A CSV header is found by the `wanted`, and paths among them are columns of Parquet. `None` if the file is empty.
    pub fn open(
        files: &Arc<dyn Files>,
        piece: &Piece,
        wanted: &[&str],
        options: &ReadOptions,
    ) -> Result<Option<Table>> {
        Ok(match Format::of(files, piece, options)? {
            Format::Csv(mut text) => csv::Header::read(&mut text, wanted, options)?.map(|header| {
                let columns = header.names.iter().map(|it| ColumnSpec::new(it, ColumnKind::Text));
                Table { columns: columns.collect(), content: Content::Csv(text, header) }
            }),
            Format::Json(text) => Some(Table { content: Content::Json(text), columns: Vec::new() }),
            Format::Parquet => {
                let columns = parquet::columns(files, &piece.file, wanted)?;
                (piece.file.size > 0).then_some(Table { content: Content::Parquet, columns })
            }
        })
    }

    pub fn names(&self) -> Names<'_> {
        Names::new(self.columns.iter().map(|column| &column.name))
    }

    /// The index among the columns of the field `name`. Only one that `may_lack` gives `None`.
    pub fn find(
        &self,
        names: &Names,
        name: &str,
        may_lack: bool,
        options: &ReadOptions,
    ) -> Result<Option<usize>> {
        let fault = match names.find(name) {
            Ok(None) if !may_lack => names.missing(name).help(UNION),
            Ok(found) => return Ok(found),
            Err(twice) => twice,
        };
        Err(match &self.content {
            Content::Csv(_, header) => header.explain(fault, options),
            _ => fault,
        })
    }
}
