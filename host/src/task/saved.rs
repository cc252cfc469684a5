//! A saved record, with all that it takes to give it to an app again: the file of `--repeat`.
//!
//! The file is a line that names its version, and then a series of MessagePack values. They
//! hold the names of these fields, so a field that is renamed needs `#[serde(rename)]`.

use super::call::AppCall;
use super::numbered::Batches;
use crate::job::limits::SAVED_RECORD_BYTES;
use crate::job::{
    AppLimits, Batch, During, Fault, OutputFormat, Pairs, Plan, Result, Settings, Source, TaskId,
    Upload, WriteOptions,
};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

const MAGIC: &[u8] = b"mr saved record, version 1\n";

#[derive(Serialize, Deserialize)]
pub struct SavedRecord {
    pub id: TaskId,
    #[serde(default)]
    pub seed: Option<u64>,
    pub source: u32,
    /// What a map read, which decides the form of the record.
    pub reads: Option<Source>,
    /// How the job was writing, which may be what refused the app's output.
    #[serde(default)]
    pub write: Option<WriteOptions>,
    /// Only from the first release, in place of `write`.
    #[serde(default, skip_serializing)]
    pub format: Option<OutputFormat>,
    /// For a step that has a program, since its plan may not come out the same without the inputs: that
    /// plan, and the digest of its app.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planned: Option<(Plan, String)>,
    pub settings: Settings,
    pub limits: AppLimits,
    pub file: Option<String>,
    pub line: Option<u64>,
    #[serde(skip)]
    pub sides: BTreeMap<u32, Vec<Pairs>>,
    /// One record; a large key takes several batches.
    #[serde(skip)]
    pub batches: Vec<Batch>,
}

/// What follows the [`SavedRecord`].
#[derive(Serialize, Deserialize)]
enum Item<'a> {
    Side(u32, Pairs),
    Batch(Cow<'a, Batch>),
    End,
}

/// Saves the record that `call` failed on with `fault`.
pub(super) fn save(
    call: &AppCall,
    fault: &Fault,
    batches: Batches,
    mut to: Box<dyn Upload>,
) -> Result<()> {
    let mut written = 0;
    let mut write = |bytes: &[u8]| {
        written += bytes.len() as u64;
        match written > SAVED_RECORD_BYTES {
            true => {
                Err(Fault::engine(format!("it takes more than {}", ByteSize(SAVED_RECORD_BYTES))))
            }
            false => to.write_all(bytes).during(|| "write it"),
        }
    };
    write(MAGIC)?;
    write(&encode(&SavedRecord {
        id: call.id,
        seed: call.seed,
        source: call.source,
        reads: call.step().sources.get(call.source as usize).cloned(),
        write: Some(call.config.write.clone()),
        format: None,
        planned: (call.step().program.is_some())
            .then(|| (call.config.plan.clone(), call.config.app_digest.clone())),
        settings: call.config.settings.clone(),
        limits: call.config.limits,
        file: fault.file.clone(),
        line: fault.line,
        sides: BTreeMap::new(),
        batches: Vec::new(),
    }))?;
    for &step in &call.step().sides {
        call.side(step).try_for_each(|pairs| write(&encode(&Item::Side(step, pairs?))))?;
    }
    for numbered in batches {
        let numbered = numbered.map_err(|_| Fault::engine("it could not be read again"))?;
        write(&encode(&Item::Batch(Cow::Borrowed(&numbered.batch))))?;
    }
    write(&encode(&Item::End))?;
    to.finish().map(drop)
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("plain data")
}

impl SavedRecord {
    pub fn load(path: &Path) -> Result<SavedRecord> {
        let fault = |what: &str| Fault::input(what).in_file(path.display().to_string());
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(SAVED_RECORD_BYTES).read_to_end(&mut bytes));
        read.map_err(|error| fault(&error.to_string()))?;
        let mut rest = bytes
            .strip_prefix(MAGIC)
            .ok_or_else(|| fault("not a record that this version of mr saved"))?;
        let damaged = || fault("the saved record is damaged");
        let mut saved: SavedRecord = rmp_serde::from_read(&mut rest).map_err(|_| damaged())?;
        loop {
            match rmp_serde::from_read(&mut rest).map_err(|_| damaged())? {
                Item::Side(step, pairs) => saved.sides.entry(step).or_default().push(pairs),
                Item::Batch(batch) if !batch.records.is_sound() => return Err(damaged()),
                Item::Batch(batch) => saved.batches.push(batch.into_owned()),
                Item::End => return Ok(saved),
            }
        }
    }
}
