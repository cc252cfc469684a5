//! The actions of a Delta log, in the order in which they take effect.

use super::faults::{damaged, parse};
use super::segment::Segment;
use super::store::Store;
use super::vector::Vector;
use crate::input::locate::MapInput;
use crate::input::reader::Reader;
use crate::job::limits::{DELTA_ACTION_BYTES, DELTA_ENTRY_BYTES};
use crate::job::{
    ColumnKind, ColumnSpec, Fault, Files, Found, InputFile, ReadOptions, Records, Result, Source,
    Split,
};
use bytesize::ByteSize;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::sync::Arc;

/// What is made of a log's actions.
pub trait Listener {
    /// The kinds that it takes from a checkpoint, or from a commit.
    fn kinds(&self, of_checkpoint: bool) -> &'static [&'static str];
    fn act(&mut self, kind: &'static str, json: &[u8]) -> Result<()>;
    /// The actions of one file of the log have no order, and a file that they remove and add is there.
    fn end_file(&mut self);
    /// Refuses to go on if it holds more than `memory`.
    fn check(&self, memory: u64) -> Result<()>;
}

/// What tells the file of an action from others.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    pub path: String,
    pub deletion_vector: Option<Vector>,
}

pub struct Player<'a, L> {
    store: Store<'a>,
    memory: u64,
    listener: &'a mut L,
    /// The further parts that the checkpoint has named, and the memory that their names take.
    sidecars: BTreeSet<String>,
    held: u64,
}

impl<'a, L: Listener> Player<'a, L> {
    pub fn new(store: Store<'a>, memory: u64, listener: &'a mut L) -> Self {
        Player { store, memory, listener, sidecars: BTreeSet::new(), held: 0 }
    }

    pub fn play(mut self, Segment { log, checkpoint, commits, .. }: Segment) -> Result<()> {
        checkpoint.into_iter().try_for_each(|part| self.read(part, true))?;
        for name in std::mem::take(&mut self.sidecars) {
            let name = format!("{log}_sidecars/{name}");
            let file = self.store.file(&name)?.filter(|file| file.size > 0);
            let missing = || damaged("a part of its checkpoint is missing").in_file(&name);
            self.read(file.ok_or_else(missing)?, true)?;
        }
        commits.into_iter().try_for_each(|commit| self.read(commit, false))
    }

    /// A commit and a checkpoint are both tables, with a column for each kind of action.
    fn read(&mut self, file: InputFile, is_checkpoint: bool) -> Result<()> {
        let files: &Arc<dyn Files> = &(self.store.storage.clone() as _);
        let mut kinds = self.listener.kinds(is_checkpoint).to_vec();
        kinds.extend(is_checkpoint.then_some("sidecar"));
        let fields = kinds.iter().map(|&name| ColumnSpec::new(name, ColumnKind::Json)).collect();
        let (name, source) = (file.name.clone(), &Source::rows(fields));
        let split = &Split::whole(file);
        let options = &ReadOptions { union_by_name: true, ..ReadOptions::default() };
        let mut reader =
            Reader::new(MapInput { files, source, split, options, memory: self.memory }, [].into());
        while let Some(found) = reader.next()? {
            let fields = match found {
                Found::Batch(batch) => match batch.records {
                    Records::Rows(fields) => fields,
                    _ => unreachable!("the source is rows"),
                },
                Found::Bad { fault, .. } => return Err(damaged(&fault.what).in_file(name)),
                Found::Nothing => continue,
            };
            for row in 0..fields[0].values.len() {
                for (kind, field) in kinds.iter().zip(&fields) {
                    let Some(json) = field.view().get(row) else { continue };
                    self.act(kind, json).map_err(|fault| fault.in_file(&name))?;
                }
            }
            check_memory(self.held, self.memory)?;
            self.listener.check(self.memory)?;
        }
        self.listener.end_file();
        Ok(())
    }

    fn act(&mut self, kind: &'static str, json: &[u8]) -> Result<()> {
        if json.len() > DELTA_ACTION_BYTES {
            return Err(damaged(&format!("an action is over {} MiB", DELTA_ACTION_BYTES >> 20)));
        } else if kind != "sidecar" {
            return self.listener.act(kind, json);
        }
        let path = decode(&parse::<Named>(json)?.path);
        self.held += DELTA_ENTRY_BYTES + path.len() as u64;
        self.sidecars.extend(path.rsplit('/').next().map(String::from));
        Ok(())
    }
}

/// A path in the log is a URI.
pub fn decode(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

pub fn check_memory(held: u64, memory: u64) -> Result<()> {
    if held <= memory {
        return Ok(());
    }
    let what = format!("what the Delta log says of its files takes over {}", ByteSize(memory));
    Err(Fault::input(what).help("raise --memory, or have the table's writer compact it"))
}
