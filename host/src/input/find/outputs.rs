//! The outputs of earlier jobs, whose markers say how their parts were written.

use super::Finder;
use super::names::last_name_start;
use crate::input::partition;
use crate::job::limits::MARKER_BYTES;
use crate::job::{ColumnKind, ColumnSpec, ColumnType, Files, FolderField, InputFile, Written};
use crate::storage::{self, OUTPUT_MARKER};
use std::collections::HashMap;
use std::io::Read;
use std::rc::Rc;

/// Folders are named with their final slash.
#[derive(Default)]
pub struct Outputs {
    /// For each folder in which a marker was looked for, what that says.
    markers: HashMap<String, Option<Rc<Written>>>,
    /// What holds for all the parts so far, and the marker of the last of them.
    shared: Option<(Written, Rc<Written>)>,
    has_other_files: bool,
}

impl Finder<'_> {
    /// Notes the `marker` of a folder that was listed. The folder is a table even if it has no parts.
    pub(super) fn add_output(&mut self, marker: &InputFile) {
        let written = self.read_marker(marker);
        if let Some(written) = &written {
            self.has_matched = true;
            self.outputs.share(written);
        }
        self.outputs.markers.insert(marker.name[..last_name_start(&marker.name)].into(), written);
    }

    /// Gives a part of an output the dialect and the types of folders that it was written with.
    pub(super) fn as_written(&mut self, mut file: InputFile) -> InputFile {
        let (folder, name) = file.name.split_at(last_name_start(&file.name));
        let Some(written) = name.starts_with("part-").then(|| self.marker_over(folder)).flatten()
        else {
            self.outputs.has_other_files = true;
            return file;
        };
        self.outputs.share(&written);
        if !file.folders.is_empty() {
            let kind = |field: &FolderField| written.type_of(&field.name).map(ColumnType::kind);
            let typed = |field: &FolderField| FolderField { kind: kind(field), ..field.clone() };
            file.folders = file.folders.iter().map(typed).collect();
        }
        InputFile { written_csv: written.csv, ..file }
    }

    /// If all the files are parts, gives the input their columns.
    pub(super) fn adopt_written(&mut self) {
        let has_other_files = self.outputs.has_other_files || self.input.options.has_delta_table;
        let Some((written, _)) = self.outputs.shared.take().filter(|_| !has_other_files) else {
            return;
        };
        if self.input.files.iter().all(|file| file.size == 0) {
            let columns = written.columns.iter().map(|column| match &column.column_type {
                Some(known) => ColumnSpec::typed(&column.name, known.clone()),
                None => ColumnSpec::new(&column.name, ColumnKind::Text),
            });
            self.input.schema = Some(columns.collect());
        }
        self.input.written = Some(written);
    }

    /// That of `folder`, or of the table that it is a partition of. On S3 only a listing shows one.
    fn marker_over(&mut self, mut folder: &str) -> Option<Rc<Written>> {
        loop {
            if !self.outputs.markers.contains_key(folder) && storage::parse_s3(folder).is_none() {
                let marker = self.look_up(format!("{folder}{OUTPUT_MARKER}").into()).ok();
                let written = marker.and_then(|marker| self.read_marker(&marker));
                self.outputs.markers.insert(folder.into(), written);
            }
            if let Some(Some(written)) = self.outputs.markers.get(folder) {
                return Some(written.clone());
            }
            let (above, last) = folder.split_at(last_name_start(folder));
            partition::field_of(last)?;
            folder = above;
        }
    }

    /// Without it the parts are read as anyone else's files are, so a bad one is no error.
    fn read_marker(&self, marker: &InputFile) -> Option<Rc<Written>> {
        (1..=MARKER_BYTES).contains(&marker.size).then_some(())?;
        let mut bytes = Vec::new();
        self.places.storage.read(marker, 0..marker.size).ok()?.read_to_end(&mut bytes).ok()?;
        Written::parse(&bytes).map(Rc::new)
    }
}

impl Outputs {
    fn share(&mut self, written: &Rc<Written>) {
        let shared = match &self.shared {
            Some((_, last)) if Rc::ptr_eq(last, written) => return,
            Some((shared, _)) => shared.shared_with(written),
            None => Written::clone(written),
        };
        self.shared = Some((shared, written.clone()));
    }
}
