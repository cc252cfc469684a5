//! Where a job starts: the records of the files that the user names.

mod content;
mod filtered;
mod grouped;
mod keyed;
mod table;

pub use content::Content;
pub use filtered::Filtered;
pub use grouped::{Grouped, group_by};
pub use table::Rows;

use crate::flow::Source;
use crate::rows;
use crate::{Data, Error, Field, Kind, Mapped, Out, Outcome, Result, Setup, host, wit};
use serde::de::DeserializeOwned;
use std::marker::PhantomData;
use std::rc::Rc;

/// Each line as `&str`, without its line ending. One that is not UTF-8 is a bad record. With
/// `--record-start`, each record: its lines, joined by `\n`.
pub fn lines() -> Input<Lines<str>> {
    Input::new(Lines(PhantomData))
}

/// Each line as `&[u8]`, without its line ending.
pub fn byte_lines() -> Input<Lines<[u8]>> {
    Input::new(Lines(PhantomData))
}

/// Many whole lines at once as `&str`, each ending in `\n`. This is faster than [`lines`] for a
/// function that need not know where lines end. Its result must not depend on where blocks end.
/// With `--record-start`, each block is one record: see [`Out::block_is_record`].
pub fn blocks() -> Input<Blocks<str>> {
    Input::new(Blocks(PhantomData))
}

/// As [`blocks`], as `&[u8]`.
pub fn byte_blocks() -> Input<Blocks<[u8]>> {
    Input::new(Blocks(PhantomData))
}

/// Each whole file as `&[u8]`.
pub fn files() -> Input<Files> {
    Input::new(Files(()))
}

/// These fields of each CSV, JSON Lines or Parquet row, as a [`Row`](crate::Row). A plain name is a field of
/// text.
pub fn rows(fields: impl IntoIterator<Item: Into<Field>>) -> Input<Rows> {
    Input::new(Rows::new(fields.into_iter().map(Into::into).collect()))
}

/// Each row as a struct, whose fields name the columns to read. A cell that does not fit its field
/// makes a bad record. A null is `None` for an `Option`, and empty for a `String`. A blank cell is
/// `None` too, except for an `Option<String>`.
pub fn structs<T: DeserializeOwned + 'static>() -> Result<Input<Structs<T>>> {
    let reader = rows::StructReader::new()?;
    Ok(Input::new(Structs { rows: Rows::new(reader.fields()), reader }))
}

/// All the fields that a table has. `input` is the name in `--input NAME=PATH`, or `""` for the
/// job's arguments. `wanted` names fields that it must have, by which a CSV header is found.
/// The list is empty if all the input's files are.
pub fn fields(input: &str, wanted: &[&str]) -> Result<Vec<Field>> {
    let wanted: Vec<_> = wanted.iter().map(|&name| name.to_owned()).collect();
    Ok(host::input_columns(input, &wanted)?.into_iter().map(Into::into).collect())
}

/// The names of all the [`fields`] that a table has.
pub fn columns(input: &str) -> Result<Vec<String>> {
    Ok(fields(input, &[])?.into_iter().map(|field| field.name).collect())
}

/// The type of each of the same [`fields`], as [`Job::column_type`](crate::Job::column_type) takes it.
pub fn types(input: &str, wanted: &[&str]) -> Result<Vec<String>> {
    let wanted: Vec<_> = wanted.iter().map(|&name| name.to_owned()).collect();
    Ok(host::input_types(input, &wanted)?)
}

/// The kinds of the `wanted` fields, if a quick look at the input tells them: those of Parquet,
/// `Text` for CSV and `Json` for JSON, unless `--type` says otherwise.
///
/// Unlike [`fields`], it never ends the job. A fault in the input is left to the task that meets it.
pub fn peek_kinds(input: &str, wanted: &[&str]) -> Option<Vec<Kind>> {
    let wanted: Vec<_> = wanted.iter().map(|&name| name.to_owned()).collect();
    Some(host::peek_kinds(input, &wanted)?.into_iter().map(|it| Field::from(it).kind).collect())
}

/// Whether the `wanted` fields of all a table's rows take at most 1 MiB, so that it is cheap to
/// [`broadcast`](crate::Step::broadcast). It is false where that cannot be told, as under `mr pipe`.
pub fn is_small(input: &str, wanted: &[&str]) -> bool {
    let wanted: Vec<_> = wanted.iter().map(|&name| name.to_owned()).collect();
    host::table_is_small(input, &wanted)
}

/// An input, and the form in which to read it.
pub struct Input<R> {
    name: String,
    records: R,
}

impl<R: Records> Input<R> {
    fn new(records: R) -> Self {
        Input { name: String::new(), records }
    }

    fn source(&mut self) -> Source {
        let types = self.records.choose_types(&self.name);
        Source::Input(self.records.source(self.name.clone()), types)
    }

    /// Reads `--input NAME=PATH` in place of the job's arguments.
    pub fn named(self, name: &str) -> Self {
        Input { name: name.into(), ..self }
    }

    /// Leaves out the records for which `keep` is false.
    pub fn filter<F: Fn(&R::Record) -> bool + 'static>(self, keep: F) -> Input<Filtered<R, F>> {
        Input { name: self.name, records: Filtered { records: self.records, keep } }
    }

    /// Calls `map` on each record.
    pub fn map<K: Data, V: Data, O: Outcome>(
        self,
        mut map: impl FnMut(&R::Record, &mut Out<K, V>) -> O + 'static,
    ) -> Mapped<K, V> {
        self.map_with(Setup::new(|| Ok(())), move |(), record, out| map(record, out))
    }

    /// Another name for [`map`](Input::map).
    pub fn flat_map<K: Data, V: Data, O: Outcome>(
        self,
        map: impl FnMut(&R::Record, &mut Out<K, V>) -> O + 'static,
    ) -> Mapped<K, V> {
        self.map(map)
    }

    /// As [`map`](Input::map), with state that each task sets up first.
    pub fn map_with<S: 'static, K: Data, V: Data, O: Outcome>(
        mut self,
        setup: Setup<S>,
        mut map: impl FnMut(&mut S, &R::Record, &mut Out<K, V>) -> O + 'static,
    ) -> Mapped<K, V> {
        Mapped::new(self.source(), setup, move |state, out| {
            self.records.each(out, |record, out| map(state, record, out).into_result())
        })
    }
}

/// A form of input.
pub trait Records: 'static {
    /// What the map function borrows.
    type Record: ?Sized;

    #[doc(hidden)]
    fn source(&self, input: String) -> wit::mr::app::description::Source;

    /// The type of each field, if the records are to come as typed batches.
    #[doc(hidden)]
    fn choose_types(&mut self, _input: &str) -> Option<Vec<String>> {
        None
    }

    #[doc(hidden)]
    fn each<K: Data, V: Data>(
        &self,
        out: &mut Out<K, V>,
        map: impl FnMut(&Self::Record, &mut Out<K, V>) -> Result,
    ) -> Result;
}

fn in_batch<K: Data, V: Data>(
    batch: Vec<u8>,
    out: &mut Out<K, V>,
    work: impl FnOnce(&[u8], &mut Out<K, V>) -> Result,
) -> Result {
    let batch = Rc::new(batch);
    out.begin_batch(&batch);
    work(&batch, out)?;
    out.end_batch();
    Ok(())
}

/// Whole lines.
struct LineBatch<'a, T: ?Sized> {
    bytes: &'a [u8],
    /// The same, if all of it is a `T`.
    checked: Option<&'a T>,
    /// Where each record ends, unless each line is one.
    ends: &'a [u32],
}

fn each_batch_of_lines<T: Content + ?Sized, K: Data, V: Data>(
    out: &mut Out<K, V>,
    mut each: impl FnMut(&LineBatch<T>, &mut Out<K, V>) -> Result,
) -> Result {
    while let Some((lines, ends)) = host::next_records() {
        in_batch(lines, out, |bytes, out| {
            // SAFETY: the host has just given it.
            each(&LineBatch { bytes, checked: unsafe { T::check_batch(bytes) }, ends: &ends }, out)
        })?;
    }
    Ok(())
}

/// Calls `map` on each record of a batch, with `ending` bytes of its last newline. Gives the number
/// of records that it rejected.
#[inline(always)]
fn each_record<T: Content + ?Sized, K, V>(
    &LineBatch { bytes: batch, checked, ends }: &LineBatch<T>,
    ending: usize,
    out: &mut Out<K, V>,
    mut map: impl FnMut(&T, &mut Out<K, V>) -> Result,
) -> Result<usize> {
    let (mut start, mut rejected) = (0, 0);
    for (index, end) in crate::text::record_ends(batch, ends).enumerate() {
        let range = std::mem::replace(&mut start, end + 1)..end + ending;
        let line = match checked {
            Some(batch) => Ok(&batch[range]),
            None => T::check(&batch[range]),
        };
        out.record = index;
        if let Err(error) = line.and_then(|line| map(line, out)) {
            error.reject(index)?;
            rejected += 1;
        }
    }
    Ok(rejected)
}

/// See [`lines`].
pub struct Lines<T: ?Sized>(PhantomData<T>);

impl<T: Content + ?Sized> Records for Lines<T> {
    type Record = T;

    fn source(&self, input: String) -> wit::Source {
        wit::Source::Lines(input)
    }

    fn each<K: Data, V: Data>(
        &self,
        out: &mut Out<K, V>,
        mut map: impl FnMut(&T, &mut Out<K, V>) -> Result,
    ) -> Result {
        each_batch_of_lines(out, |batch, out| each_record(batch, 0, out, &mut map).map(drop))
    }
}

/// See [`blocks`].
pub struct Blocks<T: ?Sized>(PhantomData<T>);

impl<T: Content + ?Sized> Records for Blocks<T> {
    type Record = T;

    fn source(&self, input: String) -> wit::Source {
        wit::Source::Lines(input)
    }

    fn each<K: Data, V: Data>(
        &self,
        out: &mut Out<K, V>,
        mut map: impl FnMut(&T, &mut Out<K, V>) -> Result,
    ) -> Result {
        let map: &mut dyn FnMut(&T, &mut Out<K, V>) -> Result = &mut map;
        each_batch_of_lines(out, |batch, out| {
            out.block_is_record = !batch.ends.is_empty();
            if out.block_is_record {
                return each_record(batch, 1, out, &mut *map).map(drop);
            }
            match batch.checked.ok_or_else(crate::text::not_utf8).and_then(|it| map(it, out)) {
                // A rejection voids the attempt, so it does no harm to map some lines twice.
                Err(error) if error.is_bad_record() => match each_record(batch, 1, out, &mut *map)?
                {
                    0 => Err(Error::new(error.message())),
                    _ => Ok(()),
                },
                result => result,
            }
        })
    }
}

/// See [`files`].
pub struct Files(());

impl Records for Files {
    type Record = [u8];

    fn source(&self, input: String) -> wit::Source {
        wit::Source::Files(input)
    }

    fn each<K: Data, V: Data>(
        &self,
        out: &mut Out<K, V>,
        mut map: impl FnMut(&[u8], &mut Out<K, V>) -> Result,
    ) -> Result {
        std::iter::from_fn(host::next_file).try_for_each(|file| {
            in_batch(file, out, |file, out| map(file, out).or_else(|error| error.reject(0)))
        })
    }
}

/// See [`structs`].
pub struct Structs<T> {
    rows: Rows,
    reader: rows::StructReader<T>,
}

impl<T: DeserializeOwned + 'static> Records for Structs<T> {
    type Record = T;

    fn source(&self, input: String) -> wit::Source {
        self.rows.source(input)
    }

    fn each<K: Data, V: Data>(
        &self,
        out: &mut Out<K, V>,
        mut map: impl FnMut(&T, &mut Out<K, V>) -> Result,
    ) -> Result {
        self.rows.each(out, |row, out| map(&self.reader.read(row)?, out))
    }
}
