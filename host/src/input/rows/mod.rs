//! The rows of one piece, as the app asked for them.
//!
//! This is the one place where an input's options meet its rows. `binding` decides where each field
//! comes from, the format's parser reads those that are in the file, and `selection` then filters
//! the rows, converts cells and adds the fields of folders. For an app that takes typed batches,
//! Parquet stays in arrays all the way, with the help of `columnar`.

mod binding;
mod columnar;
mod selection;

use super::filter::Form;
use super::locate::MapInput;
use super::scan::ScanFilter;
use super::table::{Content, Table};
use crate::format::parquet;
use crate::format::read::names::Names;
use crate::format::read::{Text, csv, jsonl};
use crate::job::{Batch, ColumnSpec, Fault, Found, Ids, Piece, ReadOptions, Result};
use crate::types::NULL_NOTICE;
use binding::Binding;
pub use binding::{folders_rule_out, wanted_in_file};
pub use columnar::text_of;
use selection::Selection;

const SEPARATE_ACCENTS: &str = "stores accents apart from their letters (Unicode NFD), so such text \
                                does not equal the same text as it is usually typed";

pub struct RowReader<'a> {
    parser: Parser,
    /// Absent if the parser's batches are just what the app wants.
    selection: Option<Selection<'a>>,
    /// For each field of the app and then of the filter: its index among the parser's, if only the
    /// parser can tell whether the file has it, or else whether it does.
    presence: Vec<Result<usize, bool>>,
    /// The fields that the file lists or its folders give, and that were not asked for.
    pub other_columns: Vec<String>,
    has_column_of_folder: bool,
    /// The header's line, and why that may not be the header.
    header_doubt: Option<(u64, &'static str)>,
    /// Near the top of the file.
    has_separate_accent: bool,
    /// The id and fault of the first malformed row that was left out as another tenant's.
    pub withheld: Option<(u64, Fault)>,
    /// The id of the last row that it has given.
    last_id: Option<u64>,
}

enum Parser {
    Csv(csv::Reader),
    Json(jsonl::Reader),
    Parquet(parquet::Reader),
}

impl<'a> RowReader<'a> {
    /// `None` if the file is empty.
    pub fn open(
        input: MapInput<'a>,
        piece: &'a Piece,
        fields: &[ColumnSpec],
    ) -> Result<Option<Self>> {
        Self::open_in(Form::Read, input, piece, fields)
    }

    /// The same, with the cells as they are stored. No app may be given them.
    pub fn open_stored(
        input: MapInput<'a>,
        piece: &'a Piece,
        fields: &[ColumnSpec],
    ) -> Result<Option<Self>> {
        Self::open_in(Form::Stored, input, piece, fields)
    }

    fn open_in(
        form: Form,
        input: MapInput<'a>,
        piece: &'a Piece,
        fields: &[ColumnSpec],
    ) -> Result<Option<Self>> {
        let MapInput { files, options, split, memory, .. } = input;
        let wanted = wanted_in_file(&piece.file, fields, options);
        let Some(table) = Table::open(files, piece, &wanted, options)? else { return Ok(None) };
        let mut binding = Binding::new(&table, &piece.file, fields, form, options)?;
        check_for_late_columns(&binding.other_columns, options)?;
        let has_column_of_folder = !binding.doubled.is_empty() && !table.columns.is_empty();
        let has_separate_accent = match &table.content {
            Content::Csv(text, _) | Content::Json(text) => {
                piece.start == 0 && options.policy.is_none() && text.has_separate_accent()
            }
            Content::Parquet => false,
        };
        let mut header_doubt = None;
        let parser = match table.content {
            Content::Csv(text, header) => {
                header_doubt = header.doubt.map(|doubt| (header.line, doubt));
                let pick = |(&place, field): (_, &ColumnSpec)| csv::Pick {
                    place,
                    kind: field.kind,
                    needs_comma: field.as_number && header.has_stored_points,
                };
                let picks = binding.columns.iter().zip(&binding.parsed).map(pick).collect();
                let stored = binding.as_stored.clone();
                Parser::Csv(csv::Reader::new(text, header, picks, stored, split.guesses, options)?)
            }
            Content::Json(text) => {
                Parser::Json(jsonl::Reader::new(text, &binding.parsed, options)?)
            }
            Content::Parquet => {
                let form = columnar::choose_form(input, fields, &table.columns, &mut binding);
                let Binding { parsed, columns, conditions, .. } = &binding;
                let mut reader =
                    parquet::Reader::open(files, piece, parsed, columns, memory, form)?;
                if !(conditions.is_empty() || binding.is_ruled_out && has_column_of_folder) {
                    reader.keep_groups(|bounds| selection::may_match(&binding, bounds));
                }
                // Where a policy hides rows, the bytes that are saved would tell their bounds.
                let hides_rows = options.filter.iter().any(|it| it.is_policy);
                if let Some(filter) = ScanFilter::of(input.source, options).filter(|_| !hides_rows)
                {
                    reader
                        .keep_groups(|bounds| selection::may_be_needed(&binding, &filter, bounds));
                }
                Parser::Parquet(reader)
            }
        };
        Ok(Some(RowReader {
            parser,
            presence: std::mem::take(&mut binding.presence),
            other_columns: std::mem::take(&mut binding.other_columns),
            selection: Selection::unless_needless(binding, fields, &piece.file),
            has_column_of_folder,
            header_doubt,
            has_separate_accent,
            withheld: None,
            last_id: None,
        }))
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        let mut found = self.select()?;
        if let Some(Found::Batch(Batch { origin: Some(origin), .. })) = &mut found {
            origin.is_csv = self.csv().is_some();
            let Ids::Listed(ids) = &origin.ids else { unreachable!("parsers list their ids") };
            self.last_id = ids.last().copied();
            if let Parser::Json(reader) = &self.parser
                && let Some(&id) =
                    reader.with_late_keys.iter().find(|id| ids.binary_search(id).is_ok())
            {
                let mut fault = late_field("the row has a key that the first rows lack");
                fault.record_id = Some(id);
                return Err(fault);
            }
        } else if let (None, Parser::Csv(reader)) = (&found, &mut self.parser)
            && self.last_id.is_some()
            && let Some((last, fault)) = reader.doubtful_end()?
            // A row that the filter leaves out does no harm.
            && self.last_id == Some(last)
        {
            return Err(fault);
        }
        Ok(found)
    }

    fn select(&mut self) -> Result<Option<Found>> {
        let Some(selection) = &mut self.selection else { return self.parser.next() };
        if selection.is_done() {
            let found = self.parser.next();
            let is_others = match (&mut self.parser, &found) {
                (
                    Parser::Csv(csv::Reader { bad_cells, .. })
                    | Parser::Json(jsonl::Reader { bad_cells, .. }),
                    _,
                ) => bad_cells.take().is_some_and(|cells| !selection.may_show(cells)),
                (Parser::Parquet(reader), Ok(Some(Found::Bad { .. }))) => {
                    selection.hides(|field| reader.bad_cell(field))
                }
                (Parser::Parquet(_), _) => false,
            };
            let (id, fault) = match found {
                Ok(Some(Found::Batch(batch))) => {
                    selection.start(batch);
                    return selection.next().map(Some);
                }
                Ok(Some(Found::Bad { id, fault })) if is_others => (id, fault),
                Err(fault) if is_others => (fault.record_id.unwrap_or_default(), fault),
                other => return other,
            };
            self.withheld.get_or_insert((id, fault));
            return Ok(Some(Found::Nothing));
        }
        selection.next().map(Some)
    }

    /// Marks the fields, of the app and then of the filter, that some row so far has had.
    pub fn mark_seen(&self, seen: &mut [bool]) {
        for (seen, presence) in seen.iter_mut().zip(&self.presence) {
            *seen |= match (presence, &self.parser) {
                (Ok(index), Parser::Json(reader)) => reader.seen[*index],
                (Ok(_), _) => true,
                (Err(is_there), _) => *is_there,
            };
        }
    }

    /// Whether the file lists fields beside those that were asked for.
    pub fn has_more(&self) -> bool {
        !self.other_columns.is_empty()
    }

    /// What its task should say of the cells that `--type` has converted.
    pub fn notice(&self) -> Option<&'static str> {
        self.selection.as_ref()?.has_met_null_word.then_some(NULL_NOTICE)
    }

    /// Whether the file lists a wanted field that its folder gives too, so that the two may differ.
    pub fn has_column_of_folder(&self) -> bool {
        self.has_column_of_folder
    }

    /// Why the file may have been misread, in words that follow its name and the line, if any.
    pub fn doubt(&self) -> Option<(Option<u64>, &'static str)> {
        let of_header = self.header_doubt.map(|(line, doubt)| (Some(line), doubt));
        let of_rows = self.csv().and_then(|reader| reader.warning);
        of_header.or(of_rows
            .or(self.has_separate_accent.then_some(SEPARATE_ACCENTS))
            .map(|it| (None, it)))
    }

    /// The same, as a warning about the file `name`.
    pub fn warning(&self, name: &str) -> Option<String> {
        self.doubt().map(|(line, doubt)| match line {
            Some(line) => format!("{name}:{line} {doubt}"),
            None => format!("{name} {doubt}"),
        })
    }

    pub fn csv(&self) -> Option<&csv::Reader> {
        if let Parser::Csv(reader) = &self.parser { Some(reader) } else { None }
    }

    pub fn is_parquet(&self) -> bool {
        matches!(self.parser, Parser::Parquet(_))
    }

    /// The stored bytes of `piece` that have been read.
    pub fn bytes_read(&self, piece: &Piece) -> u64 {
        let text: &Text = match &self.parser {
            Parser::Csv(reader) => &reader.text,
            Parser::Json(reader) => reader.text(),
            Parser::Parquet(reader) => return reader.bytes_read(),
        };
        text.bytes_read(piece)
    }

    /// Of Parquet: the bytes read, less the row groups that are skipped.
    pub fn parquet_bytes_used(&self) -> Option<u64> {
        if let Parser::Parquet(reader) = &self.parser { Some(reader.bytes_used()) } else { None }
    }
}

/// `others` are the file's columns that the app does not read.
fn check_for_late_columns(others: &[String], options: &ReadOptions) -> Result<()> {
    let Some(all) = &options.guesses.all_fields else { return Ok(()) };
    let mut unlisted = others.iter().filter(|name| !all.contains(*name)).peekable();
    let names = unlisted.peek().map(|_| Names::new(all));
    match unlisted.find(|name| !names.as_ref().is_some_and(|names| names.has(name))) {
        Some(name) => Err(late_field("the file has a field that the first lacks")
            .detail(format!("that is `{name:.100}`"))),
        None => Ok(()),
    }
}

fn late_field(what: &str) -> Fault {
    Fault::wrong_guess(what).help(
        "give --columns a file that has every field, or have the app name those that it reads",
    )
}

impl Parser {
    fn next(&mut self) -> Result<Option<Found>> {
        match self {
            Parser::Csv(reader) => reader.next(),
            Parser::Json(reader) => reader.next(),
            Parser::Parquet(reader) => reader.next(),
        }
    }
}
