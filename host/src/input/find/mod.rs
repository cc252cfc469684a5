//! From paths, patterns and URLs to checked lists of files.

mod bucket;
mod delta;
mod disk;
mod enclosing;
pub(super) mod names;
mod outputs;
pub(super) mod tables;

pub use delta::{DELTA_BEGUN, DeltaFile, DeltaSnapshot, delta_actions, delta_snapshot};

use super::copies::Copies;
use super::filter::Scopes;
use super::inputs::{Input, Inputs};
use super::partition::{self, FolderFilter};
use crate::format::read::check_options;
use crate::job::{During, Fault, FolderField, InputFile, ReadOptions, Result, Spec};
use crate::storage::{self, SUCCESS_FILE, Storage};
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Lists and checks every input. Standard input and pipes are copied into the folder `work`.
pub fn find(spec: &Spec, storage: &Arc<Storage>, work: &Path) -> Result<Inputs> {
    check_options(&spec.read)?;
    let arguments = spec.inputs.values().flatten().chain(spec.files.values());
    if arguments.filter(|argument| *argument == "-").count() > 1 {
        return Err(Fault::usage("standard input (`-`) can be read only once"));
    }
    let places = Places::of(spec, storage)?;
    let mut inputs = Inputs::new(Copies::new(disk::resolve(&places.here.join(work)), spec.memory));
    inputs.scopes = Scopes::of(spec);
    let is_shared = spec.inputs.len() > 1 || !spec.catalog.data_sets.is_empty();
    for (name, arguments) in spec.inputs.iter().filter(|it| spec.data_set_for(it.0).is_none()) {
        let filter = [&inputs.scopes.open, inputs.scopes.own(name)].concat();
        let options = &ReadOptions { filter, ..spec.read.clone() };
        let filter = FolderFilter::new(options, is_shared);
        let finder = Finder::new(&places, &mut inputs.copies, filter, options);
        let input = finder.input(arguments)?;
        inputs.named.insert(name.clone(), input);
    }
    for (name, argument) in &spec.files {
        let options = &ReadOptions::default();
        let filter = FolderFilter::new(options, false);
        let finder = Finder::new(&places, &mut inputs.copies, filter, options);
        let [file] =
            finder.input(std::slice::from_ref(argument))?.files.try_into().map_err(|_| {
                Fault::usage(format!("--file {name} must name just one file")).in_file(argument)
            })?;
        tables::check_is_plain(&file)?;
        inputs.side_files.insert(name.clone(), file);
    }
    Ok(inputs)
}

/// Lists one more input of a job, which has `options` of its own.
pub(super) fn find_input(
    spec: &Spec,
    storage: &Arc<Storage>,
    inputs: &mut Inputs,
    arguments: &[String],
    options: &ReadOptions,
) -> Result<Input> {
    let (places, filter) = (Places::of(spec, storage)?, FolderFilter::new(options, false));
    Finder::new(&places, &mut inputs.copies, filter, options).input(arguments)
}

struct Places<'a> {
    storage: &'a Arc<Storage>,
    output: Option<&'a str>,
    /// The output's real path, if it is on this machine.
    output_folder: Option<PathBuf>,
    here: PathBuf,
    /// The memory that a table's log may take.
    log_memory: u64,
    has_cache: bool,
}

impl<'a> Places<'a> {
    fn of(spec: &'a Spec, storage: &'a Arc<Storage>) -> Result<Self> {
        let here = std::env::current_dir().during(|| "find the current folder")?;
        let output = spec.output.as_deref();
        let output_folder = output.filter(|output| storage::parse_s3(output).is_none());
        let output_folder = output_folder.map(|output| disk::resolve(&here.join(output)));
        let log_memory = delta::log_memory(spec.memory);
        Ok(Places {
            storage,
            output,
            output_folder,
            here,
            log_memory,
            has_cache: spec.cache.is_some(),
        })
    }
}

/// Finds the files of one input.
///
/// Where a method takes `own_from`, that is the offset in a name from which its folders are the
/// input's own, and not above the argument.
struct Finder<'a> {
    places: &'a Places<'a>,
    copies: &'a mut Copies,
    filter: FolderFilter<'a>,
    input: Input,
    /// What `--where` has ruled out.
    skipped: Vec<Skipped>,
    /// It looks for any one file, whatever `--where` says.
    wants_sample: bool,
    /// Whether the current argument has led to something, even if that is an empty table.
    has_matched: bool,
    delta: delta::Tables,
    known: enclosing::Known,
    outputs: outputs::Outputs,
    /// Whether a file came from anywhere but a Delta table.
    has_plain_files: bool,
    /// The last folder that held a file, and its fields.
    last_folder: (String, Arc<[FolderField]>),
}

enum Skipped {
    /// A folder that was not listed, and its `own_from`.
    Folder(String, usize),
    File(InputFile),
}

impl<'a> Finder<'a> {
    fn new(
        places: &'a Places<'a>,
        copies: &'a mut Copies,
        filter: FolderFilter<'a>,
        options: &ReadOptions,
    ) -> Self {
        Finder {
            places,
            copies,
            filter,
            input: Input::new(options.clone()),
            skipped: Vec::new(),
            wants_sample: false,
            has_matched: false,
            delta: Default::default(),
            known: Default::default(),
            outputs: Default::default(),
            has_plain_files: false,
            last_folder: Default::default(),
        }
    }

    fn input(mut self, arguments: &[String]) -> Result<Input> {
        for argument in arguments {
            self.has_matched = false;
            self.delta.reached.clear();
            self.argument(argument)?;
            if !self.has_matched {
                return Err(Fault::input("there are no files to read there")
                    .in_file(argument)
                    .help("names that start with `_` or `.` are read only if given outright"));
            }
        }
        self.add_sample()?;
        self.adopt_schema();
        self.adopt_written();
        self.input.number_files();
        Ok(self.input)
    }

    fn argument(&mut self, argument: &str) -> Result<()> {
        if argument == "-" {
            return self.stream("<stdin>", io::stdin().lock());
        }
        let patterns = names::expand_braces(argument);
        let is_s3 = storage::parse_s3(argument).is_some();
        match is_s3 {
            true => self.objects(argument, None)?,
            false => {
                self.path_or_pattern(argument, patterns.as_ref().is_ok_and(|it| it == &[argument]))?
            }
        }
        if self.has_matched || !argument.contains('{') {
            return Ok(());
        }
        // As with a wildcard, an alternative may match nothing so long as another does.
        let before = self.input.files.len();
        for pattern in patterns?.iter().filter(|pattern| *pattern != argument) {
            match is_s3 {
                true => self.objects(pattern, Some(argument))?,
                false => self.pattern(pattern, names::fixed_length(argument))?,
            }
        }
        let (mut matches, mut names) = (self.input.files.split_off(before), HashSet::new());
        matches.retain(|file| names.insert(file.name.clone()));
        self.input.files.append(&mut matches);
        if self.has_matched { Ok(()) } else { Err(unmatched(argument)) }
    }

    fn stream(&mut self, name: &str, stream: impl io::Read) -> Result<()> {
        let file = self.copies.add(name, stream, |error| unreadable(Path::new(name), &error))?;
        self.add(file, name.len())
    }

    /// Adds a file, with the fields of its own folders, unless `--where` rules those out.
    fn add(&mut self, file: InputFile, own_from: usize) -> Result<()> {
        if self.add_by_log(&file, own_from)? {
            return Ok(());
        }
        let own = file.name.get(own_from..).and_then(|own| own.rsplit_once('/'));
        let folder = own.map_or("", |(folder, _)| folder);
        if self.last_folder.0 != folder {
            self.last_folder = (folder.into(), partition::fields_of(folder).into());
        }
        if let Some(fault) = tables::iceberg(&file.name) {
            self.input.refusal.get_or_insert(fault);
        }
        self.has_plain_files = true;
        let file = self.as_written(InputFile { folders: self.last_folder.1.clone(), ..file });
        self.add_with_fields(file)
    }

    fn add_with_fields(&mut self, file: InputFile) -> Result<()> {
        self.has_matched = true;
        if self.has_sample() {
            return Ok(());
        }
        if self.wants_sample || !self.filter.excludes(&file.folders) {
            self.input.files.push(file);
            return self.input.check_file_count();
        }
        if !self.input.options.in_catalog {
            self.input.pruned.add(&file.folders);
        }
        if file.size > 0 && !matches!(self.skipped.last(), Some(Skipped::File(_))) {
            self.skipped.push(Skipped::File(file));
        }
        Ok(())
    }

    /// Whether `--where` rules out all that is in `folder`, which is then noted.
    fn skips(&mut self, folder: &str, own_from: usize) -> bool {
        let own = folder.get(own_from..).unwrap_or_default();
        let fields = partition::fields_of(own);
        let skips = !self.wants_sample && self.filter.excludes(&fields);
        // What a data set's own `where` rules out must not show in its types.
        if skips && !self.input.options.in_catalog {
            self.input.pruned.add(&fields);
            if storage::parse_s3(folder).is_none() {
                self.input.pruned.add_unlisted(folder);
            }
        }
        if skips {
            self.has_matched = true;
            self.skipped.push(Skipped::Folder(folder.into(), own_from));
        }
        skips
    }

    /// If `--where` leaves no file, keeps one that it rules out: that gives no rows, but it shows
    /// the fields, so the result has the header that it would have had without skipping.
    fn add_sample(&mut self) -> Result<()> {
        self.wants_sample = true;
        for skipped in std::mem::take(&mut self.skipped) {
            match skipped {
                _ if self.has_sample() => break,
                Skipped::File(file) => self.input.files.push(file),
                Skipped::Folder(name, own_from) => match storage::parse_s3(&name) {
                    Some(_) => self.prefix(&name, own_from)?,
                    None => self.folder(Path::new(&name), own_from)?,
                },
            }
        }
        Ok(())
    }

    fn has_sample(&self) -> bool {
        self.wants_sample && self.input.files.iter().rev().any(|file| file.size > 0)
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Fault {
    unusable(path, error).because_of(error)
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Fault {
    Fault::input(format!("cannot read the input: {cause}")).in_file(path.to_string_lossy())
}

fn unmatched(pattern: &str) -> Fault {
    Fault::input("no such file, and no file matches it as a pattern").in_file(pattern)
}

fn unfinished(folder: &str) -> Fault {
    Fault::input(format!("this output has no {SUCCESS_FILE}, so parts of it may be missing"))
        .in_file(folder)
        .help("finish the job that writes it, or name its parts outright")
}

fn overlap(input: &Path) -> Fault {
    Fault::usage("the output is inside the input")
        .in_file(input.to_string_lossy())
        .help("write it elsewhere, or the next run would read it")
}
