//! The files that a map is given, and their position in the job's input.

use super::line::{escape, number};
use crate::format::read::is_compressed;
use crate::input::{self, Inputs, MapInput, Planning};
use crate::job::{Batch, Fault, Files, Found, Ids, Piece, ReadOptions, Result, Source, Split};
use std::sync::Arc;
use twox_hash::XxHash3_64;

/// Where a map's records stand in the job's input.
#[derive(Clone, Debug, Default)]
pub struct InputPosition {
    /// The source's position in the step.
    pub source: u32,
    /// The first file's position in its input. Without one, files go by their names.
    pub index: Option<u32>,
    /// What the app and messages call each file.
    pub names: Vec<String>,
    /// The first input argument, which stands in for a name.
    pub path: Option<String>,
    /// If not 0, the records are those of a larger file that start after this byte.
    pub offset: u64,
}

impl InputPosition {
    /// Text that sorts as the positions do.
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        number(self.source.into(), &mut text);
        number(self.index.unwrap_or(0).into(), &mut text);
        if let Some(name) = self.sorts_by() {
            escape(name.as_bytes(), &mut text);
            // It sorts before whatever a longer name goes on with.
            text.push(b' ');
        }
        number(self.offset, &mut text);
        text
    }

    /// A number to seed the task with, so that no two draw the same random numbers.
    pub fn seed(&self) -> u32 {
        XxHash3_64::oneshot(&self.text()) as u32
    }

    fn sorts_by(&self) -> Option<&String> {
        self.names.first().or(self.path.as_ref()).filter(|_| self.index.is_none())
    }

    /// Apps tell files apart by their indexes, so one that is known by name alone still needs its own.
    fn first_index(&self) -> u32 {
        let hashed = self.sorts_by().map(|name| XxHash3_64::oneshot(name.as_bytes()) as u32);
        self.index.or(hashed).unwrap_or(0)
    }
}

/// Input files, read whole as one split.
pub struct MapFiles<'a> {
    files: &'a Arc<dyn Files>,
    source: &'a Source,
    options: ReadOptions,
    split: Split,
    offset: u64,
    /// The name of its only file, if the reader is given another.
    name: Option<Arc<str>>,
    warnings: Vec<String>,
}

impl<'a> MapFiles<'a> {
    /// The files are those of the input "" of `found`.
    pub fn new(
        source: &'a Source,
        mut found: Inputs,
        position: &InputPosition,
        is_stdin: bool,
        planning: Planning<'a>,
    ) -> Result<Self> {
        let InputPosition { names, offset, .. } = position;
        let input = &mut found.named.entry(String::new()).or_default().files;
        if !names.is_empty() && names.len() != input.len() {
            let what = format!("there are {} names for {} files", names.len(), input.len());
            return Err(Fault::usage(what).help("give --name once for each file, or not at all"));
        }
        if *offset > 0 && (input.len() > 1 || matches!(source, Source::Files(_))) {
            let what = "only the lines or rows of a single file can start at an offset";
            return Err(Fault::usage(what).help("give each map whole files"));
        }
        input.iter_mut().zip(names).for_each(|(file, name)| file.name.clone_from(name));
        let name = if is_stdin { drop_codec(&mut input[0].name) } else { None };
        let given = input.len();
        if !matches!(source, Source::Files(_)) {
            found.for_records("", planning)?;
        }
        let mut input = found.named.remove("").unwrap_or_default();
        if position.index.is_some() && input.files.len() > given {
            let what = "the members of an archive would take the --index of other files";
            return Err(Fault::usage(what).help("unpack the archive, or use `mr run`"));
        }
        let needs_whole = match &input.options {
            ReadOptions { skip_footer: Some(1..), .. } => Some("--skip-footer"),
            ReadOptions { record_start: Some(_), .. } if matches!(source, Source::Lines(_)) => {
                Some("--record-start")
            }
            _ => None,
        };
        if let Some(flag) = needs_whole.filter(|_| *offset > 0) {
            let what = format!("{flag} needs whole files, but this map has only a part of one");
            return Err(Fault::usage(what).help("give each map whole files, or use `mr run`"));
        } else if *offset > 0 {
            input.options.skip_rows = 0;
        }
        let first = position.first_index();
        input.files.iter_mut().for_each(|file| file.index = first.wrapping_add(file.index));
        input.settle(&[source], planning)?;
        let pieces = input.files.into_iter().map(Piece::whole).collect();
        Ok(MapFiles {
            files: planning.files,
            source,
            options: input.options,
            split: Split { pieces, guesses: false },
            offset: *offset,
            name,
            warnings: input.warnings,
        })
    }

    fn input(&self) -> MapInput<'_> {
        MapInput {
            files: self.files,
            source: self.source,
            split: &self.split,
            options: &self.options,
            memory: u64::MAX,
        }
    }

    pub fn read(&self) -> MapBatches<'_> {
        MapBatches { input: self, reader: input::Reader::new(self.input(), [].into()), shift: None }
    }

    /// Adds the file and line of the record `id`, as the reader numbered it.
    fn locate(&self, mut fault: Fault, piece: usize, id: u64) -> Fault {
        fault.record_id = Some(id);
        // If the line cannot be found, the fault still says more than that error would.
        let _ = self.input().locate(piece, vec![&mut fault]);
        fault.record_id = None;
        self.qualify(fault)
    }

    /// Lines are counted from the start of what the map is given, which must not pass for the file's.
    fn qualify(&self, mut fault: Fault) -> Fault {
        let cannot_plan = "`mr run` would plan the job again, which `mr pipe` and Spark cannot";
        if fault.wrong_guess {
            fault.help.push(cannot_plan.into());
        }
        fault.file = fault.file.take().map(|file| self.name.as_deref().map_or(file, String::from));
        if let Some(file) = fault.file.as_mut().filter(|_| self.offset > 0) {
            *file += &format!(" (after byte {})", self.offset);
        }
        fault
    }
}

/// Hadoop unpacks a compressed file but passes on its name, so only the bytes can tell. Gives the
/// name as it was, if that changes it.
fn drop_codec(name: &mut String) -> Option<Arc<str>> {
    let dot = name.rfind('.').filter(|_| is_compressed(name))?;
    let whole = name.as_str().into();
    name.truncate(dot);
    Some(whole)
}

/// The batches of a map's files.
pub struct MapBatches<'a> {
    input: &'a MapFiles<'a>,
    reader: input::Reader<'a>,
    /// What is added to the reader's ids, so that those of a file's splits ascend and never clash.
    shift: Option<u64>,
}

impl MapBatches<'_> {
    /// Adds the file and line, if `fault` is that of a record of the last batch.
    pub fn locate(&self, fault: Fault) -> Fault {
        let Some(id) = fault.record_id else { return fault };
        self.input.locate(fault, self.reader.piece(), id.wrapping_sub(self.shift.unwrap_or(0)))
    }

    /// How the files that were read may have been misread.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.input.warnings.iter().cloned().chain(self.reader.warnings(false))
    }

    fn relabel(&mut self, mut batch: Batch) -> Batch {
        let origin = batch.origin.as_mut().expect("it comes from a file");
        if let Some(name) = &self.input.name {
            origin.name = name.clone();
        }
        if self.input.offset > 0 {
            let ids = match &mut origin.ids {
                Ids::LinesFrom(first) => std::slice::from_mut(first),
                Ids::Listed(ids) => ids,
            };
            let shift = *self.shift.get_or_insert((self.input.offset + 1).wrapping_sub(ids[0]));
            ids.iter_mut().for_each(|id| *id = id.wrapping_add(shift));
        }
        batch
    }
}

impl Iterator for MapBatches<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        loop {
            return Some(match self.reader.next().transpose()? {
                Ok(Found::Batch(batch)) => Ok(self.relabel(batch)),
                Ok(Found::Bad { id, fault }) => {
                    Err(self.input.locate(fault, self.reader.piece(), id))
                }
                Ok(Found::Nothing) => continue,
                Err(fault) => Err(self.input.qualify(fault)),
            });
        }
    }
}
