//! Reading an input's first rows, or all of them, for the evidence that its types follow from.
//!
//! The rows come through the reader that tasks use, so only those count that the policy and
//! `--where` let in. What cannot be read is left to the task that meets it.

use super::cut::{SplitCount, cut};
use super::inputs::{Extent, Input, Planning};
use super::reader::Reader;
use super::table::Format;
use crate::format::read::names::Names;
use crate::job::limits::{BATCH_BYTES, SAMPLE_FILES, SAMPLE_STORED_RATIO};
use crate::job::{
    ColumnKind, ColumnSpec, ErrorKind, Found, Guesses, Piece, ReadOptions, Records, Result, Source,
    Span, Spec, Split,
};
use crate::types::{Evidence, Stored};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a malformed row counts for, so that a file of nothing else is not read to its end.
const BAD_ROW_BYTES: u64 = 1_024;

/// What some rows hold.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    /// For each field.
    pub columns: Vec<Evidence>,
    /// The input may have more rows.
    pub is_partial: bool,
    /// It may not meet it again, if that was a file that could not be opened.
    has_met_fault: bool,
    rows: u64,
    /// The bytes of its cells, and of the files that were read for them.
    bytes: u64,
    stored_bytes: u64,
    /// As a task reports it, for the last piece.
    span: Option<Span>,
}

struct Sampler<'a> {
    fields: &'a [String],
    options: ReadOptions,
    planning: Planning<'a>,
}

impl Input {
    /// A file must have the `wanted`, and may lack the other `fields`.
    pub(super) fn sample(
        &self,
        fields: &[String],
        wanted: &[String],
        planning: Planning,
    ) -> Result<Sample> {
        let late_fields = fields.iter().filter(|it| !wanted.contains(it)).cloned().collect();
        let guesses = Guesses { late_fields, ..Guesses::default() };
        let mut options = ReadOptions { guesses, ..self.options.clone() };
        // In a job of several inputs, a condition may be meant for another.
        let tested: Vec<_> = self.options.filter_fields().collect();
        if !tested.is_empty() && !options.in_catalog {
            let all = self.columns_if_there(&tested, planning)?;
            let names = Names::new(all.iter().map(|column| &column.name));
            options.filter.retain(|it| it.fields.iter().all(|field| names.has(field)));
        }
        options.skip_footer.get_or_insert(0);
        let mut sampler = Sampler { fields, options, planning };
        let sample = match (planning.extent, self.options.first) {
            (Extent::Whole { threads }, None) => sampler.all_rows(self, threads),
            (Extent::Whole { .. }, Some(rows)) => {
                // A task checks all of the batch that holds the last row.
                sampler.first_rows(self, rows.saturating_add(BATCH_BYTES as u64), usize::MAX)
            }
            _ => sampler.first_rows(self, 0, SAMPLE_FILES),
        }?;
        if sample.rows > 0
            || sample.is_partial
            || sampler.options.filter.iter().all(|it| it.is_policy)
        {
            return Ok(sample);
        }
        // A `--where` that no row meets must not turn every column into text.
        sampler.options.filter.retain(|it| it.is_policy);
        sampler.first_rows(self, 0, SAMPLE_FILES).map(|it| Sample { is_partial: false, ..it })
    }
}

impl Sampler<'_> {
    fn first_rows(&self, input: &Input, least_rows: u64, most_files: usize) -> Result<Sample> {
        let most = self.planning.extent.bytes_for_types();
        // A filter that few rows pass would have the whole input read.
        let is_enough = |sample: &Sample| {
            let has_searched = sample.rows > 0 && sample.stored_bytes >= SAMPLE_STORED_RATIO * most;
            sample.rows >= least_rows && (sample.bytes >= most || has_searched)
        };
        let mut sample = self.empty();
        for (count, file) in input.files.iter().filter(|file| file.size > 0).enumerate() {
            if count == most_files || is_enough(&sample) {
                sample.is_partial = true;
                break;
            }
            self.add(&Split::whole(file.clone()), &mut sample, &is_enough)?;
        }
        Ok(sample)
    }

    /// Reads the input in splits, as a job does.
    fn all_rows(&self, input: &Input, threads: usize) -> Result<Sample> {
        let Planning { max_bad_files, store, meter, .. } = self.planning;
        store.into_iter().for_each(|store| store.prepare(&input.files, meter));
        // With a cache, the splits stay the same when files are added.
        let spec =
            Spec { max_bad_files, cache: store.map(|_| Default::default()), ..Spec::default() };
        let source = Source::rows(Vec::new());
        let splits = cut(&source, &input.files, &self.options, &spec, SplitCount::Many);
        let next = AtomicUsize::new(0);
        let work = || {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            let own = taken.map_while(|at| Some((at, self.of_split(splits.get(at)?))));
            own.collect::<Vec<_>>()
        };
        let mut samples: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..threads.min(splits.len())).map(|_| scope.spawn(work)).collect();
            threads.into_iter().flat_map(|it| it.join().expect("reading does not panic")).collect()
        });
        samples.sort_by_key(|&(at, _)| at);
        let mut all = self.empty();
        for ((_, sample), split) in samples.into_iter().zip(&splits) {
            let mut sample = sample?;
            if let (true, Some(before), Some(own)) = (split.guesses, all.span, sample.span)
                && before.end != own.start
            {
                sample = self.of_split(&split.starting_at(before.end))?;
            }
            all.columns.iter_mut().zip(sample.columns).for_each(|(all, own)| all.join(own));
            all.span = sample.span;
        }
        Ok(all)
    }

    fn of_split(&self, split: &Split) -> Result<Sample> {
        let Some(store) = self.planning.store else { return self.read_split(split) };
        let reading = rmp_serde::to_vec_named(&(self.fields, &self.options)).expect("plain data");
        if let Some(kept) =
            store.get(split, &reading).and_then(|it| rmp_serde::from_slice(&it).ok())
        {
            return Ok(kept);
        }
        let sample = self.read_split(split)?;
        if !sample.has_met_fault {
            store.put(split, &reading, &rmp_serde::to_vec(&sample).expect("plain data"));
        }
        Ok(sample)
    }

    /// The files of a split may differ in format, so each is read by itself.
    fn read_split(&self, split: &Split) -> Result<Sample> {
        let mut sample = self.empty();
        for piece in &split.pieces {
            let own = Split { pieces: vec![piece.clone()], guesses: split.guesses };
            self.add(&own, &mut sample, &|_| false)?;
        }
        Ok(sample)
    }

    /// `split` has one piece.
    fn add(
        &self,
        split: &Split,
        sample: &mut Sample,
        is_enough: &dyn Fn(&Sample) -> bool,
    ) -> Result<()> {
        let (kind, stored) = self.form_of(&split.pieces[0]);
        let field = |name| ColumnSpec { as_number: true, ..ColumnSpec::new(name, kind) };
        let source = &Source::rows(self.fields.iter().map(field).collect());
        let mut reader =
            Reader::new(self.planning.map_input(source, split, &self.options), [].into());
        let stored_before = sample.stored_bytes;
        loop {
            self.planning.meter.beat()?;
            match reader.next() {
                Ok(None) => break,
                Ok(Some(Found::Batch(batch))) => {
                    let Records::Rows(fields) = &batch.records else {
                        unreachable!("it asks for text")
                    };
                    let columns = sample.columns.iter_mut().zip(fields);
                    columns.for_each(|(column, field)| column.add_all(field.view(), stored));
                    sample.rows += fields[0].values.len() as u64;
                    sample.bytes += batch.records.size() as u64;
                }
                Ok(Some(Found::Bad { .. })) => sample.bytes += BAD_ROW_BYTES,
                Ok(Some(Found::Nothing)) => {}
                Err(fault) if matches!(fault.kind, ErrorKind::Input | ErrorKind::Usage) => {
                    sample.has_met_fault = true;
                    break;
                }
                Err(fault) => return Err(fault),
            }
            sample.stored_bytes = stored_before + reader.bytes_read();
            if is_enough(sample) {
                sample.is_partial = true;
                break;
            }
        }
        sample.span = reader.span();
        Ok(())
    }

    /// The kind in which no cell of the piece is refused, and the form that this gives them.
    fn form_of(&self, piece: &Piece) -> (ColumnKind, Stored) {
        match Format::stored(self.planning.files, piece, &self.options) {
            Ok(Some(Stored::Text)) => (ColumnKind::Bytes, Stored::Text),
            _ => (ColumnKind::Json, Stored::Json),
        }
    }

    fn empty(&self) -> Sample {
        let columns = vec![Evidence::default(); self.fields.len()];
        Sample {
            columns,
            is_partial: false,
            has_met_fault: false,
            rows: 0,
            bytes: 0,
            stored_bytes: 0,
            span: None,
        }
    }
}
