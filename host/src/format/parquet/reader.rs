//! Rows from Parquet. Only the wanted columns are fetched, a little of each at a time.

use super::cells::Cells;
use super::decoder::{Decoder, Form};
use super::deleted::DeletedRows;
use super::error::{damaged, malformed};
use super::footer::Footer;
use super::groups::{Group, Groups};
use super::schema::{self, Node};
use super::source::Source;
use super::statistics;
use crate::format::columns::Flaw;
use crate::format::read::batch;
use crate::format::read::rows::Rows;
use crate::job::limits::{BATCH_BYTES, BATCH_COLUMN_BYTES, PARQUET_AHEAD_BYTES, RECORD_BYTES};
use crate::job::limits::{TYPED_BATCH_BYTES, TYPED_BATCH_ROWS};
use crate::job::{
    Bounds, ColumnSpec, ColumnType, Fault, Field, Files, Found, Ids, InputFile, Piece, Records,
    Result, TypedRows, quoted,
};
use parquet::errors::Result as Decoded;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

/// The top-level columns of `file`, and then each of `wanted` that is a path into one of them. An
/// empty file has none.
pub fn columns(
    files: &Arc<dyn Files>,
    file: &InputFile,
    wanted: &[&str],
) -> Result<Vec<ColumnSpec>> {
    let source = Source::new(files, file, 0);
    let Some(footer) = source.decoding(|| Footer::read(&source))? else { return Ok(Vec::new()) };
    let spec = |name: &str, column: &Node| {
        ColumnSpec::typed(name, column.column_type(&|scalar, _| scalar.column_type()).or_json())
    };
    let mut paths = schema::paths(&footer.columns, wanted.iter().copied());
    let paths = wanted.iter().filter_map(|name| Some(spec(name, &paths.remove(name)?)));
    Ok(footer.columns.iter().map(|column| spec(&column.name, column)).chain(paths).collect())
}

/// Reads the row groups that start within a piece, so a file may be cut at any byte.
pub struct Reader {
    source: Arc<Source>,
    piece: Range<u64>,
    /// Those of the file that are still to come.
    groups: Groups,
    /// The first row of each group of the piece that no wanted row is in.
    skipped: HashSet<u64>,
    /// How much of the piece lies in such groups, whichever piece they start in.
    skipped_bytes: u64,
    deleted: Option<DeletedRows>,
    /// One for each field.
    cells: Vec<Cells>,
    /// The rows that are left of the open row group.
    left: Range<u64>,
    form: Form,
    batch: Rows,
    /// For arrays: the type of each field, and how many rows are likely to make a good batch.
    types: Arc<[ColumnType]>,
    fitting: usize,
    /// A bad row that ended the last batch.
    bad: Option<Found>,
    piece_rows: u64,
    rows_read: u64,
}

impl Reader {
    /// `places[i]` is the place, among [`columns`], of `fields[i]`. `memory` is what the task has.
    pub fn open(
        files: &Arc<dyn Files>,
        piece: &Piece,
        fields: &[ColumnSpec],
        places: &[usize],
        memory: u64,
        form: Form,
    ) -> Result<Reader> {
        let source = Source::new(files, &piece.file, memory);
        let mut reader = Reader {
            source: source.clone(),
            piece: piece.start..piece.end,
            groups: Groups::default(),
            skipped: HashSet::new(),
            skipped_bytes: 0,
            deleted: None,
            cells: Vec::new(),
            left: 0..0,
            form,
            batch: Rows::new(fields.len()),
            types: fields.iter().map(|field| field.column_type().in_batches()).collect(),
            fitting: TYPED_BATCH_ROWS,
            bad: None,
            piece_rows: 0,
            rows_read: 0,
        };
        source.decoding(|| reader.read_footer(fields, places))?;
        Ok(reader)
    }

    fn read_footer(&mut self, fields: &[ColumnSpec], places: &[usize]) -> Decoded<()> {
        let Some(footer) = Footer::read(&self.source)? else { return Ok(()) };
        let Footer { schema, columns: all, mut groups, legacy } = footer;
        if let Some(table) = self.source.file.in_table.as_ref().filter(|it| !it.deleted.is_empty())
        {
            let deleted = DeletedRows::parse(&table.deleted);
            self.deleted = Some(deleted.ok_or_else(|| damaged("its deletion vector"))?);
            // A dictionary would show the app the values of deleted rows.
            if self.form == Form::Dictionaries {
                self.form = Form::Arrays;
            }
        }
        let paths = schema::paths(&all, fields.iter().map(|field| field.name.as_str()));
        let column =
            |(field, &place): (&ColumnSpec, &usize)| all.get(place).or(paths.get(&*field.name));
        let columns: Option<Vec<_>> = fields.iter().zip(places).map(column).collect();
        let columns = columns.ok_or_else(|| malformed("a column is missing"))?;
        let leaves: usize = columns.iter().map(|column| column.leaves.len()).sum();
        let share = PARQUET_AHEAD_BYTES / leaves.max(1) as u64;
        for (field, column) in fields.iter().zip(columns) {
            let decoder = Decoder::new(&self.source, &schema, column, share, self.form)?;
            self.cells.push(Cells::new(field, column, decoder, legacy));
        }
        self.groups = groups.clone();
        while let Some(group) = groups.next()? {
            self.piece_rows += if self.has(&group) { group.row_count() } else { 0 };
        }
        Ok(())
    }

    /// Skips the row groups for which `keep` is false. It can ask what the statistics say of each
    /// field, by its index. Call this before `next`.
    pub fn keep_groups(&mut self, keep: impl Fn(&dyn Fn(usize) -> Option<Bounds>) -> bool) {
        let mut groups = self.groups.clone();
        // Reading reports any damage.
        let mut next = groups.next();
        while let Ok(Some(group)) = next {
            next = groups.next();
            let end = if let Ok(Some(next)) = &next { next.start } else { u64::MAX };
            let overlap = end.min(self.piece.end).saturating_sub(group.start.max(self.piece.start));
            let is_own = self.has(&group);
            let Some(Ok(chunks)) = (is_own || overlap > 0).then(|| group.chunks()) else {
                continue;
            };
            let bounds = |field: usize| {
                let Cells { field, column, .. } = self.cells.get(field)?;
                statistics::bounds(column, field.kind, &chunks, group.row_count())
            };
            if keep(&bounds) {
                continue;
            }
            self.skipped_bytes = self.skipped_bytes.saturating_add(overlap);
            if is_own {
                self.skipped.insert(group.rows.start);
                self.piece_rows -= group.row_count();
            }
        }
    }

    /// Exactly one piece has each group, even if the footer puts it past the end of the file.
    fn has(&self, group: &Group) -> bool {
        self.piece.contains(&group.start.min(self.source.file.size - 1))
            && !self.skipped.contains(&group.rows.start)
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        if let Some(bad) = self.bad.take() {
            return Ok(Some(bad));
        }
        self.source.clone().decoding(|| {
            if self.left.is_empty() {
                self.open_group()?;
            }
            if self.left.is_empty() {
                return Ok(None);
            }
            if self.form != Form::Cells {
                return self.next_arrays().map(Some);
            }
            self.fill_batch()?;
            let found = self.batch.take(&self.source.file).or_else(|| self.bad.take());
            Ok(Some(found.unwrap_or(Found::Nothing)))
        })
    }

    /// One field of the bad row that `next` has just given, unless that field is at fault.
    pub fn bad_cell(&self, field: usize) -> Option<Field> {
        self.cells[field].last()
    }

    /// The share of the piece's bytes that the rows read so far stand for.
    pub fn bytes_read(&self) -> u64 {
        self.share_read(self.piece.end - self.piece.start)
    }

    /// The same, less the row groups that are skipped.
    pub fn bytes_used(&self) -> u64 {
        self.share_read((self.piece.end - self.piece.start).saturating_sub(self.skipped_bytes))
    }

    fn share_read(&self, bytes: u64) -> u64 {
        let share = u128::from(bytes) * u128::from(self.rows_read);
        share.checked_div(self.piece_rows.into()).map_or(bytes, |bytes| bytes as u64)
    }

    /// Opens the next row group, if there is one.
    fn open_group(&mut self) -> Decoded<()> {
        self.cells.iter_mut().for_each(Cells::stop);
        while self.rows_read < self.piece_rows
            && let Some(group) = self.groups.next()?
        {
            if self.has(&group) {
                let (chunks, rows) = (group.chunks()?, group.row_count());
                self.left = group.rows.clone();
                return self.cells.iter_mut().try_for_each(|cells| cells.start(&chunks, rows));
            }
        }
        Ok(())
    }

    /// Adds rows up to a full batch, a bad row or the end of the row group.
    ///
    /// A row's size is known only once it is text. So rows go in by runs that are likely to fit,
    /// and a run that fails is tried again shorter. Only a single row may overfill the batch or be
    /// blamed, so a batch ends at the same row however the runs fall.
    fn fill_batch(&mut self) -> Decoded<()> {
        let row_overhead = 4 * self.cells.len() + 8;
        let (mut room, mut count) = (BATCH_BYTES.max(BATCH_COLUMN_BYTES * self.cells.len()), 1);
        while room > 0 && !self.left.is_empty() && self.bad.is_none() {
            if self.skip_deleted()? {
                // Passing over rows takes time too, which the caller must get a chance to notice.
                room -= 1;
                continue;
            }
            count = self.decode(count)?;
            count = self.run_length(count, false);
            let limit = if count == 1 { RECORD_BYTES } else { room - count * row_overhead };
            match append(&self.cells, count, limit, &mut self.batch.fields) {
                Ok(bytes) => {
                    self.batch.keep_all((self.left.start..).take(count));
                    self.advance(count);
                    let size = bytes + count * row_overhead;
                    room = room.saturating_sub(size);
                    let fitting = count * room / size;
                    count = (fitting * 3 / 4).clamp(1, 4 * count);
                }
                Err(_) if count > 1 => {
                    self.batch.drop_row();
                    count /= 2;
                }
                Err((field, flaw)) => {
                    self.bad = Some(Found::Bad { id: self.left.start, fault: fault(field, flaw) });
                    self.batch.drop_row();
                    self.advance(1);
                }
            }
        }
        Ok(())
    }

    /// The next rows that every column has decoded, or half as many until they fit and have no flaw.
    fn next_arrays(&mut self) -> Decoded<Found> {
        while !self.skip_deleted()? {
            let (first, count) = (self.left.start, self.decode(self.fitting)?);
            let limit = if count == 1 { RECORD_BYTES } else { 2 * TYPED_BATCH_BYTES };
            let mut room = limit;
            let arrays = self.cells.iter().zip(&*self.types).map(|(cells, of)| {
                cells.array(count, of, &mut room).map_err(|flaw| fault(&cells.field, flaw))
            });
            let found = match arrays.collect() {
                Ok(columns) => {
                    let fitting = count * TYPED_BATCH_BYTES / (limit - room).max(1);
                    self.fitting = 1 << fitting.clamp(1, 2 * self.fitting).ilog2();
                    self.fitting = self.fitting.min(TYPED_BATCH_ROWS);
                    let rows = TypedRows { rows: count, columns, types: self.types.clone() };
                    self.without_deleted(rows, first)
                }
                Err(fault) if count == 1 => Found::Bad { id: first, fault },
                Err(_) => {
                    self.fitting = count / 2;
                    continue;
                }
            };
            self.advance(count);
            return Ok(found);
        }
        Ok(Found::Nothing)
    }

    /// The batch of those of `rows` that count. The number of the first is `first`.
    fn without_deleted(&mut self, mut rows: TypedRows, first: u64) -> Found {
        let mut ids: Vec<_> = (first..first + rows.rows as u64).collect();
        if let Some(deleted) = &mut self.deleted {
            ids.retain(|&row| !deleted.has(row));
        }
        if ids.len() < rows.rows {
            rows = rows.pick(&ids.iter().map(|row| (row - first) as usize).collect::<Vec<_>>());
        }
        batch(&self.source.file, Records::Typed(rows), Ids::Listed(ids))
    }

    /// Passes over some rows if the next is deleted, and says whether it did.
    fn skip_deleted(&mut self) -> Decoded<bool> {
        if self.run_length(1, true) == 0 {
            return Ok(false);
        }
        let decoded = self.decode(TYPED_BATCH_ROWS)?;
        let count = self.run_length(decoded, true);
        self.advance(count);
        Ok(true)
    }

    /// How many of the next `most` rows come before one that differs from `are_deleted`.
    fn run_length(&mut self, most: usize, are_deleted: bool) -> usize {
        let Some(deleted) = &mut self.deleted else { return if are_deleted { 0 } else { most } };
        let rows = self.left.clone().take(most);
        rows.take_while(|&row| deleted.has(row) == are_deleted).count()
    }

    /// How many of the next `most` rows every column has decoded: at least one.
    fn decode(&mut self, most: usize) -> Decoded<usize> {
        let most = (self.left.end - self.left.start).min(most as u64) as usize;
        self.cells.iter_mut().try_fold(most, |count, cells| Ok(count.min(cells.decode()?)))
    }

    fn advance(&mut self, rows: usize) {
        self.cells.iter_mut().for_each(|cells| cells.left.start += rows);
        self.left.start += rows as u64;
        self.rows_read += rows as u64;
    }
}

/// Appends `count` rows, a column at a time, if their text fits in `limit`, and gives its size.
fn append<'a>(
    columns: &'a [Cells],
    count: usize,
    limit: usize,
    fields: &mut [Field],
) -> Result<usize, (&'a ColumnSpec, Flaw)> {
    let mut size = 0;
    for (cells, field) in columns.iter().zip(fields) {
        size += cells.append(count, limit - size, field).map_err(|flaw| (&cells.field, flaw))?;
    }
    Ok(size)
}

fn fault(field: &ColumnSpec, flaw: Flaw) -> Fault {
    let in_field = |what| Fault::input(what).detail(format!("in field {}", quoted(&field.name)));
    match flaw {
        Flaw::TooLong => Fault::input(format!("a row is longer than {} MiB", RECORD_BYTES >> 20)),
        Flaw::NotUtf8 => in_field("a value is not UTF-8 text"),
        Flaw::NotOfType => in_field("a value is out of range, or is not of its column's type"),
    }
}
