//! What the output flags make of each output of a plan: its format, and the folders of its parts.

use super::format::{PART, PartFormat, is_part_name};
use super::{hive, marker};
use crate::format::write::cell;
use crate::job::limits::{FOLDER_NAME_BYTES, FOLDER_PATH_BYTES, PARTITION_FOLDERS};
use crate::job::{
    Cells, ColumnSpec, ErrorKind, Fault, JobConfig, Output, OutputFormat, REJECTS_PATH, Receipt,
    Result, Shape, TaskId, Written,
};
use std::collections::BTreeMap;

pub struct OutputLayout {
    pub parts: PartFormat,
    /// Its own folder and a slash, or nothing if it is the job's only output.
    pub root: String,
    /// The columns whose values name its folders, outermost first, each with its index in a row.
    pub keys: Vec<(usize, ColumnSpec)>,
    /// It has `keys`, or will once its columns are known.
    pub is_partitioned: bool,
    /// The indexes in a row of the other columns.
    pub stored: Vec<usize>,
    /// What its marker says.
    pub written: Option<Written>,
    is_main: bool,
}

impl OutputLayout {
    /// One for each output of the plan. Refuses flags that do not suit it. A main output that is a
    /// placeholder has no partitions yet.
    pub fn all(config: &JobConfig) -> Result<Vec<OutputLayout>> {
        let (write, outputs) = (&config.write, &config.plan.outputs);
        let named = write.named_formats.keys().chain(write.partition_by.keys());
        let is_known =
            |name: &&String| name.is_empty() || outputs.iter().any(|it| it.name == **name);
        if let Some(unknown) = named.into_iter().find(|name| !is_known(name)) {
            let what = format!("app `{}` has no output `{unknown}`", config.app_name);
            return Err(
                Fault::usage(what).detail(listed("outputs", outputs.iter().map(|it| &it.name)))
            );
        }
        (0..outputs.len()).map(|index| OutputLayout::new(config, index)).collect()
    }

    pub fn main(config: &JobConfig) -> Result<OutputLayout> {
        OutputLayout::new(config, Output::MAIN)
    }

    fn new(config: &JobConfig, index: usize) -> Result<OutputLayout> {
        let (write, Output { name, shape }) = (&config.write, &config.plan.outputs[index]);
        let is_main = index == Output::MAIN;
        let format = given_once(
            "--output-format",
            write.format.as_ref().filter(|_| is_main),
            &write.named_formats,
            name,
        )?;
        let unnamed = write.partition_by.get("").filter(|_| is_main);
        let names = given_once("--partition-by", unnamed, &write.partition_by, name)?;
        let is_partitioned = names.is_some_and(|names| !names.is_empty());
        let names = names.filter(|_| !is_main || config.plan.open_after.is_none());
        let columns = shape.columns();
        let keys = find_keys(names.map_or(&[], Vec::as_slice), &columns)?;
        let stored: Vec<_> =
            (0..columns.len()).filter(|at| keys.iter().all(|(key, _)| key != at)).collect();
        let parts = PartFormat {
            format: format.copied().unwrap_or(match shape {
                Shape::Pairs { .. } => OutputFormat::Text,
                Shape::Rows(_) => OutputFormat::Csv,
            }),
            compress: write.compress,
            separator: write.separator.clone().filter(|_| is_main),
            exact_csv: write.exact_csv,
            is_marked: !config.to_stdout,
            raw_text: write.raw_text,
            shape: match keys.is_empty() {
                true => shape.clone(),
                false => Shape::Rows(stored.iter().map(|&at| columns[at].clone()).collect()),
            },
        };
        parts.check()?;
        let root = if config.plan.outputs.len() > 1 { format!("{name}/") } else { String::new() };
        let key_columns: Vec<_> = keys.iter().map(|(_, column)| column.clone()).collect();
        let written = marker::describe(config, &parts, &key_columns);
        Ok(OutputLayout { parts, root, keys, is_partitioned, stored, written, is_main })
    }

    /// Appends the folders that `row` belongs in, each with its slash.
    pub fn folder_of(&self, fields: &[Cells], row: usize, path: &mut String) -> Result<()> {
        path.push_str(&self.root);
        for (index, column) in &self.keys {
            let start = path.len();
            // A longer value is refused whatever the rest of it is.
            let value = cell::bare(&fields[*index], row, column.kind);
            let value = value.as_deref().map(|it| &it[..it.len().min(FOLDER_NAME_BYTES + 1)]);
            hive::folder_name(&column.name, value, path);
            if path.len() - start > FOLDER_NAME_BYTES || path.len() > FOLDER_PATH_BYTES {
                let help = format!(
                    "a folder's name may have {FOLDER_NAME_BYTES} bytes, and all of a part's {FOLDER_PATH_BYTES}"
                );
                let fault =
                    Fault::new(ErrorKind::Protocol, "a value is too long to name a partition");
                return Err(fault.detail(format!("in the column {:?}", column.name)).help(help));
            }
            path.push('/');
        }
        Ok(())
    }

    /// Tasks of several phases may write to a named output, so its parts are named after theirs.
    pub fn part_name(&self, task: TaskId) -> String {
        let name = self.parts.part_name(task.index as usize);
        match self.is_main {
            true => name,
            false => {
                let TaskId { step, round, phase, .. } = task;
                let round = if round == 0 { String::new() } else { format!("{round:05}-") };
                name.replacen(PART, &format!("{PART}{step:03}-{round}{phase}-"), 1)
            }
        }
    }
}

/// What `flag` says of the output `name`, either without naming it or in `named`.
fn given_once<'a, T>(
    flag: &str,
    unnamed: Option<&'a T>,
    named: &'a BTreeMap<String, T>,
    name: &str,
) -> Result<Option<&'a T>> {
    match (unnamed, named.get(name)) {
        (Some(_), Some(_)) => {
            Err(Fault::usage(format!("{flag} is given twice for the output `{name}`")))
        }
        (unnamed, named) => Ok(unnamed.or(named)),
    }
}

/// An exact name wins over one that differs in case.
fn find_keys(names: &[String], columns: &[ColumnSpec]) -> Result<Vec<(usize, ColumnSpec)>> {
    let mut keys: Vec<(usize, ColumnSpec)> = Vec::new();
    for name in names {
        let exact = columns.iter().position(|column| column.name == *name);
        let loose = || columns.iter().position(|column| column.name.eq_ignore_ascii_case(name));
        let index = exact.or_else(loose).ok_or_else(|| {
            Fault::usage(format!("--partition-by: the output has no column `{name}`"))
                .detail(listed("columns", columns.iter().map(|column| &column.name)))
        })?;
        if keys.iter().any(|(key, _)| *key == index) {
            return Err(Fault::usage(format!("--partition-by names `{name}` twice")));
        }
        keys.push((index, columns[index].clone()));
    }
    if !keys.is_empty() && keys.len() == columns.len() {
        return Err(Fault::usage(
            "--partition-by names every column, which leaves none for the files",
        ));
    }
    Ok(keys)
}

fn listed<'a>(things: &str, names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.take(crate::job::limits::LISTED_FIELDS).map(String::as_str).collect();
    format!("its {things} are {}", names.join(", "))
}

pub fn too_many_partitions() -> Fault {
    Fault::usage(format!("the output has more than {PARTITION_FOLDERS} partitions"))
        .help("--partition-by suits columns with few values, such as a day or a country")
}

/// The path that `task` would give a file that another task of its phase stored at `path`.
pub fn path_for(layouts: &[OutputLayout], path: &str, task: TaskId) -> String {
    let layout = layouts.iter().find(|layout| path.starts_with(&layout.root));
    match layout.zip(path.rsplit_once('/')) {
        Some((layout, (folder, _))) => format!("{folder}/{}", layout.part_name(task)),
        None => path.into(),
    }
}

/// Whether `task` could have stored `files`. It keeps any path that a worker reports inside the output.
pub fn are_files_of(config: &JobConfig, task: TaskId, files: &[Receipt]) -> bool {
    let is_in_folder = config.writes_folders() && config.plan.writes_main_output(task);
    let has_own_part = config.plan.step(task.step).writes_parts(task.phase) && !is_in_folder;
    let is_inside = |path: &String| {
        path.rsplit_once('/').is_some_and(|(folders, name)| {
            is_part_name(name)
                && folders.split('/').all(|it| !it.is_empty() && !it.starts_with('.'))
        })
    };
    let mut paths = files.iter().filter_map(|file| file.path.as_ref());
    files.len() - paths.clone().count() == usize::from(has_own_part)
        && paths.all(|path| path == REJECTS_PATH || config.writes_folders() && is_inside(path))
}

/// The folders that get a marker and `_SUCCESS`, each with its slash: that of each named output,
/// and last the job's own, which is "".
pub fn marked_folders(layouts: &[OutputLayout]) -> impl Iterator<Item = &str> {
    layouts.iter().map(|layout| layout.root.as_str()).filter(|root| !root.is_empty()).chain([""])
}

/// What the marker says in one of the [`marked_folders`].
pub fn written_in<'a>(folder: &str, layouts: &'a [OutputLayout]) -> Option<&'a Written> {
    layouts.iter().find(|layout| layout.root == folder)?.written.as_ref()
}
