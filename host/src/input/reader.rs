//! Reading a split: each of its pieces in turn, by the reader of its format.

use super::convert::converted_format;
use super::locate::{MapInput, add_file_and_line, is_bad_file, lines_of_rows};
use super::partition::{self, FolderFilter};
use super::private::{ShownRows, conceal, log_for_owner};
use super::rows::RowReader;
use super::typed::Typing;
use super::{last_record, table};
use crate::format::read::{Text, is_compressed, lines, multiline, whole};
use crate::format::{pairs, parquet};
use crate::job::limits::BATCH_BYTES;
use crate::job::{
    Batch, Fault, Found, InputFile, InputFormat, Piece, Records, Result, Source, Span,
};
use regex_automata::meta::Regex;
use std::collections::BTreeSet;

const AS_TEXT: &str = "turn it into CSV or JSON Lines first, with the `select` app";

/// Reads one split. Reading it again gives the same batches.
pub struct Reader<'a> {
    input: MapInput<'a>,
    left_out: BTreeSet<usize>,
    /// The index of the piece being read, and its reader once it is open.
    piece: usize,
    open: Option<Open<'a>>,
    typing: Typing<'a>,
    /// `--record-start`, once a piece has needed it.
    record_start: Option<Regex>,
    /// The piece has given the last record that `--first` lets in.
    is_over: bool,
    /// The stored bytes of the pieces before it.
    bytes_before: u64,
    /// Of those, the ones that were not skipped.
    used_before: u64,
    /// The piece's folders show that it has nothing to give.
    is_skipped: bool,
    span: Option<Span>,
    /// For each field of the app and then of the filter, whether a row had it.
    seen: Vec<bool>,
    /// Whether the last error is one of just its own file.
    may_leave: bool,
    /// A warning about the first file that may have been misread.
    misread: Option<String>,
    /// The first file that has fields which were not asked for.
    wider_file: Option<InputFile>,
    /// Of a restricted data set: the warnings that its authors must not see.
    for_operator: BTreeSet<String>,
}

enum Open<'a> {
    Lines(Box<lines::Reader>),
    Multiline(Box<multiline::Reader>),
    Rows(Box<RowReader<'a>>),
    /// The only way in which a restricted data set is read.
    Shown(Box<ShownRows<'a>>),
    Pairs(Box<pairs::Reader>),
    /// A piece of one record at most.
    Single(Option<Found>),
}

impl<'a> Reader<'a> {
    /// `left_out` holds the indexes of pieces that are not to be read.
    pub fn new(input: MapInput<'a>, left_out: BTreeSet<usize>) -> Self {
        let is_rows = matches!(input.source, Source::Rows { .. });
        // A warning about a field of a data set's filter would name what may be hidden.
        let is_open = input.options.policy.is_none();
        let tested = input.options.filter_fields().filter(|_| is_rows && is_open).count();
        let span = match &input.split.pieces[..] {
            // Only CSV corrects this: the other formats find their records without a guess.
            [piece] if is_rows && !is_whole(piece) => {
                Some(Span { start: piece.start, end: piece.end })
            }
            _ => None,
        };
        Reader {
            input,
            left_out,
            piece: 0,
            open: None,
            typing: Typing::new(input),
            record_start: None,
            is_over: false,
            bytes_before: 0,
            used_before: 0,
            is_skipped: false,
            span,
            seen: vec![false; input.source.fields().len() + tested],
            may_leave: false,
            misread: None,
            wider_file: None,
            for_operator: BTreeSet::new(),
        }
    }

    /// An error names its file, and its line if it has one; a [`Found::Bad`] need name neither.
    pub fn next(&mut self) -> Result<Option<Found>> {
        while let Some(piece) = self.input.split.pieces.get(self.piece) {
            let is_done = self.is_over || self.left_out.contains(&self.piece);
            match if is_done { Ok(None) } else { self.read(piece) } {
                Ok(None) => self.next_piece(),
                Ok(found) => return Ok(found),
                Err(fault) => {
                    let MapInput { files, source, options, .. } = self.input;
                    let fault = self.unless_corrupt(fault, piece);
                    self.may_leave =
                        is_whole(piece) && source.input().is_some() && is_bad_file(&fault);
                    let fault = add_file_and_line(fault, files, piece, options);
                    let Some(policy) = &options.policy else { return Err(fault) };
                    log_for_owner(&fault, Some(&piece.file));
                    return Err(conceal(policy, fault, "file").in_file(&piece.file.name));
                }
            }
        }
        Ok(None)
    }

    fn read(&mut self, piece: &'a Piece) -> Result<Option<Found>> {
        let found = match self.typing.take_waiting() {
            None => self.parse(piece)?.map(|found| self.typing.apply(found)).transpose()?,
            waiting => waiting,
        };
        Ok(match (found, self.input.options.last_id(piece.file.index)) {
            (Some(found), Some(last)) => {
                let (found, is_over) = last_record::up_to(found, last);
                self.is_over = is_over;
                Some(found)
            }
            (found, _) => found,
        })
    }

    fn parse(&mut self, piece: &'a Piece) -> Result<Option<Found>> {
        if self.open.is_none() {
            self.open = Some(self.open_piece(piece)?);
        }
        Ok(match self.open.as_mut().expect("it was just opened") {
            Open::Lines(reader) => reader.next()?,
            Open::Multiline(reader) => reader.next()?,
            Open::Rows(reader) => {
                let found = reader.next();
                let span = reader.csv().and_then(|reader| reader.span());
                self.span = self.span.map(|nominal| span.unwrap_or(nominal));
                found?
            }
            Open::Shown(reader) => reader.next()?,
            Open::Pairs(reader) => {
                reader.next()?.map(Records::Pairs).map(Batch::without_origin).map(Found::Batch)
            }
            Open::Single(found) => found.take(),
        })
    }

    fn open_piece(&mut self, piece: &'a Piece) -> Result<Open<'a>> {
        let (files, file) = (self.input.files.as_ref(), &piece.file);
        if self.is_ruled_out(file)? {
            self.seen.fill(true);
            let checked = self.open_to_check(piece);
            self.is_skipped = checked.is_none();
            return Ok(checked.map_or(Open::Single(None), Open::Rows));
        }
        if let Some(policy) = &self.input.options.policy {
            let Source::Rows { .. } = self.input.source else { return Err(policy.only_rows()) };
            let fields = &self.typing.begin(piece)?;
            let reader = ShownRows::open(self.input, piece, fields, policy)?;
            return Ok(reader.map_or(Open::Single(None), |reader| Open::Shown(Box::new(reader))));
        }
        Ok(match self.input.source {
            Source::Lines(_) => self.open_lines(piece)?,
            Source::Files(_) => Open::Single(Some(whole::read(files, file)?)),
            Source::Rows { .. } => {
                match RowReader::open(self.input, piece, &self.typing.begin(piece)?)? {
                    Some(reader) => Open::Rows(Box::new(reader)),
                    None => Open::Single(None),
                }
            }
            Source::Nothing => Open::Single(None),
            Source::Step(_) => Open::Pairs(Box::new(pairs::Reader::open(files, file)?)),
        })
    }

    /// A file that its folders rule out, if it has a column that may contradict them. Otherwise a
    /// `--where` that is meant for the column would find no row, without a word.
    fn open_to_check(&mut self, piece: &'a Piece) -> Option<Box<RowReader<'a>>> {
        let Source::Rows { .. } = self.input.source else { return None };
        let is_in_doubt =
            self.input.options.policy.is_none() && self.input.options.prefer.is_none();
        let fields = is_in_doubt.then(|| self.typing.begin(piece))?.ok()?;
        let reader = RowReader::open(self.input, piece, &fields).ok()??;
        reader.has_column_of_folder().then(|| Box::new(reader))
    }

    /// Whether the file's folders show that it has nothing for `--where`. Lines and whole files
    /// have no other fields, so for them the folders must decide.
    fn is_ruled_out(&self, file: &InputFile) -> Result<bool> {
        let MapInput { source, options, .. } = self.input;
        if options.filter.is_empty() {
            return Ok(false);
        }
        let filter = FolderFilter::new(options, false);
        if matches!(source, Source::Rows { .. }) {
            return Ok(filter.excludes(&file.folders));
        }
        let folders = partition::of_file(file);
        let is_open = options.filter.iter().any(|it| filter.answer_loosely(it, &folders).is_none());
        match options.filter.iter().any(|it| filter.answer_loosely(it, &folders) == Some(false)) {
            false if is_open => Err(Fault::usage("the folders of this file do not answer the --where").help(
                "the app reads lines or whole files, so only a folder such as day=2026-01-31 gives a field",
            )),
            is_ruled_out => Ok(is_ruled_out),
        }
    }

    fn open_lines(&mut self, piece: &Piece) -> Result<Open<'a>> {
        if let Some(format) = converted_format(&piece.file, self.input.options) {
            return Err(Fault::input(format!("the file is {format}, but the app reads lines"))
                .help(AS_TEXT));
        }
        let text = Text::open_lines(self.input.files, piece, self.input.options)?;
        let is_named_so = piece.file.size > 0 && piece.file.name.ends_with(".parquet");
        if (table::is_parquet(&text) || is_named_so)
            && self.input.options.format != Some(InputFormat::Lines)
        {
            // An app that found no columns may fall back on lines. Then the damage is the cause.
            if !is_compressed(&piece.file.name) {
                parquet::columns(self.input.files, &piece.file, &[])?;
            }
            return Err(Fault::input("the file is Parquet, but the app reads lines").help(AS_TEXT));
        }
        let options = self.input.options;
        if self.record_start.is_none() {
            self.record_start = multiline::record_start(options)?;
        }
        Ok(match self.record_start.clone() {
            Some(start) => Open::Multiline(Box::new(multiline::Reader::new(text, options, start)?)),
            None => Open::Lines(Box::new(lines::Reader::new(text, options)?)),
        })
    }

    /// A corrupt archive can yield a stray quote long before its checksum fails.
    fn unless_corrupt(&self, fault: Fault, piece: &Piece) -> Fault {
        let MapInput { files, options, .. } = self.input;
        let suspect = fault.record_id.is_some() && is_compressed(&piece.file.name);
        let read_all = || lines_of_rows(files, piece, options, &[u64::MAX]);
        suspect.then(read_all).and_then(Result::err).unwrap_or(fault)
    }

    fn next_piece(&mut self) {
        let piece = &self.input.split.pieces[self.piece];
        let passed = match self.is_over {
            true => self.bytes_read() - self.bytes_before,
            false => piece.end - piece.start,
        };
        self.used_before += self.used_of(passed);
        (self.bytes_before, self.is_skipped) = (self.bytes_before + passed, false);
        let name = &piece.file.name;
        match self.open.take() {
            Some(Open::Rows(reader)) => {
                reader.mark_seen(&mut self.seen);
                self.typing.notice = self.typing.notice.or(reader.notice());
                self.misread = self.misread.take().or_else(|| reader.warning(name));
                if reader.has_more() {
                    self.wider_file.get_or_insert_with(|| piece.file.clone());
                }
            }
            Some(Open::Shown(reader)) => {
                reader.mark_seen(&mut self.seen);
                self.for_operator.extend(reader.warnings());
                if reader.has_more() {
                    self.wider_file.get_or_insert_with(|| piece.file.clone());
                }
            }
            Some(Open::Multiline(reader)) if reader.never_matches => {
                self.misread.get_or_insert_with(|| {
                    format!("{name} has no line that matches --record-start, so it is one record")
                });
            }
            _ => {}
        }
        self.piece += 1;
        self.is_over = false;
    }

    /// Takes back a batch that is done with, so that the next can use its memory.
    pub fn recycle(&mut self, batch: Batch) {
        if let (Some(Open::Lines(reader)), Records::Lines(lines)) = (&mut self.open, batch.records)
            && lines.capacity() <= 2 * BATCH_BYTES
        {
            reader.text.spare = lines;
        }
    }

    /// The index in `split.pieces` of what `next` last gave, error or not.
    pub fn piece(&self) -> usize {
        self.piece
    }

    /// After an error: if `--max-bad-files` may leave that file out, goes on to the next and says so.
    pub fn leave_file(&mut self) -> bool {
        let leaves = std::mem::take(&mut self.may_leave);
        if leaves {
            self.next_piece();
        }
        leaves
    }

    /// Whether the ids of the last batch are offsets in text, and not numbers of rows or files.
    pub(super) fn ids_are_offsets(&self) -> bool {
        match &self.open {
            Some(Open::Rows(reader)) => !reader.is_parquet(),
            open => matches!(open, Some(Open::Lines(_) | Open::Multiline(_))),
        }
    }

    /// Goes on to the next piece, if the rest of this one is Parquet and can prove no guess wrong.
    pub fn skip_parquet(&mut self) {
        let is_parquet = matches!(&self.open, Some(Open::Rows(reader)) if reader.is_parquet());
        if is_parquet && self.input.options.guesses.types.is_empty() {
            self.next_piece();
        }
    }

    /// Stored bytes read so far.
    pub fn bytes_read(&self) -> u64 {
        let piece = || &self.input.split.pieces[self.piece];
        self.bytes_before
            + match &self.open {
                Some(Open::Lines(reader)) => reader.text.bytes_read(piece()),
                Some(Open::Multiline(reader)) => reader.text.bytes_read(piece()),
                Some(Open::Rows(reader)) => reader.bytes_read(piece()),
                Some(Open::Shown(reader)) => reader.bytes_read(),
                _ => 0,
            }
    }

    /// As [`Reader::bytes_read`], less the files and row groups that were skipped.
    pub fn bytes_used(&self) -> u64 {
        self.used_before + self.used_of(self.bytes_read() - self.bytes_before)
    }

    /// How many of the bytes that it has `passed` in the current piece were not skipped.
    fn used_of(&self, passed: u64) -> u64 {
        match &self.open {
            _ if self.is_skipped => 0,
            Some(Open::Rows(reader)) => reader.parquet_bytes_used().unwrap_or(passed),
            Some(Open::Shown(reader)) => reader.parquet_bytes_used().unwrap_or(passed),
            _ => passed,
        }
    }

    /// For a cut CSV file; `start` is right from the first call of `next` on, even if that failed.
    pub fn span(&self) -> Option<Span> {
        self.span
    }

    /// What it has noticed that is no error. A file with more fields than were asked for matters
    /// only to an app that `wants_every_field`.
    pub fn warnings(&self, wants_every_field: bool) -> impl Iterator<Item = String> {
        let wider = self.wider_file.as_ref().filter(|_| wants_every_field).map(|file| {
            let advice = if self.input.options.union_by_name { "name them" } else { "pass --union-by-name" };
            let does = format!("has fields that the start of the input lacks, and they are not read; to read them, {advice}");
            match &self.input.options.policy {
                Some(policy) => {
                    log_for_owner(&Fault::input(format!("it {does}")), Some(file));
                    policy.file_warning(&does)
                }
                None => format!("{} {does}", file.name),
            }
        });
        let notice = self.typing.notice.map(String::from);
        self.misread.clone().into_iter().chain(wider).chain(notice).chain(self.for_operator.clone())
    }

    /// The indexes, among the fields of the app and then of the filter, of those that no row had.
    pub fn absent_fields(&self) -> Vec<u32> {
        (0..).zip(&self.seen).filter(|(_, seen)| !**seen).map(|(index, _)| index).collect()
    }
}

fn is_whole(piece: &Piece) -> bool {
    piece.start == 0 && piece.end == piece.file.size
}
