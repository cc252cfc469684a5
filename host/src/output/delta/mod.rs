//! An output that is a Delta table. Its parts are Parquet, and count only once a commit lists them.
//!
//! A commit takes the next version only if no other writer has. If one has, the job reads the log
//! again and tries the version after, so jobs take effect in the order of their commits.

mod checkpoint;
mod place;
mod schema;
mod statistics;

use super::{OutputLayout, Part};
use crate::format::parquet;
use crate::input::{DELTA_BEGUN, DeltaFile, DeltaSnapshot, delta_snapshot, folder_fields};
use crate::job::limits::DELTA_COMMIT_TRIES;
use crate::job::{During, Fault, Files, FolderField, JobConfig, Output, Result, Spec};
use crate::storage::{COMMIT_FILE, Storage};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use place::{Place, random_uuid, write_durably};
use schema::Schema;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

/// What is escaped in the log's paths, which are URIs.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'=').remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Create,
    Append,
    Overwrite,
    OverwritePartitions,
}

#[derive(Clone)]
pub struct Table {
    storage: Arc<Storage>,
    place: Place,
    mode: Mode,
    resume: bool,
    memory: Option<u64>,
    /// How the log, and the names of the job's files, say that they are the job's.
    job_mark: String,
    /// The file in the work folder that holds the token of the job's commit.
    note: PathBuf,
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} of {:?}", self.mode, self.place)
    }
}

/// A part, as the table is to have it.
struct NewFile<'a> {
    part: &'a Part,
    path: String,
    partition: PartitionValues,
    statistics: String,
}

type PartitionValues = BTreeMap<String, Option<String>>;

impl Table {
    pub fn check(output: &str, spec: &Spec, storage: &Arc<Storage>) -> Result<Table> {
        let mode = match (spec.append, spec.overwrite, spec.overwrite_partitions) {
            (false, false, false) => Mode::Create,
            (true, false, false) => Mode::Append,
            (false, true, false) => Mode::Overwrite,
            (false, false, true) => Mode::OverwritePartitions,
            _ => {
                let what = "give only one of --append, --overwrite and --overwrite-partitions";
                return Err(Fault::usage(what));
            }
        };
        let place = Place(format!("{}/", output.trim_end_matches('/')));
        place.check(storage)?;
        // A job that was killed before its first commit has left a mark in the log's folder.
        if place.holds_any("", storage)? && !place.has_log(storage)? {
            return Err(Fault::usage("the output already exists, and is no Delta table")
                .in_file(output)
                .help("name a new folder"));
        }
        let (storage, resume, memory) = (storage.clone(), spec.resume, spec.memory);
        Ok(Table {
            storage,
            place,
            mode,
            resume,
            memory,
            job_mark: String::new(),
            note: PathBuf::new(),
        })
    }

    /// Refuses, before any work, an output that the table cannot take.
    pub fn suits(&self, config: &JobConfig, layouts: &[OutputLayout]) -> Result<()> {
        if layouts.len() > 1 {
            return Err(Fault::usage("an app with several outputs cannot write a Delta table"));
        }
        if self.mode == Mode::OverwritePartitions && !layouts[0].is_partitioned {
            return Err(Fault::usage("--overwrite-partitions needs --partition-by"));
        }
        let schema = config.plan.open_after.is_none().then(|| schema_of(config, &layouts[0]));
        // Types that follow from a step's rows are unknown if there were none, as the commit will tell.
        let is_observed = config.plan.steps.iter().any(|it| it.leaves_notes());
        let may_be_empty = is_observed && self.mode != Mode::Create;
        let schema = schema.filter(|it| it.is_ok() || !may_be_empty).transpose()?;
        // The table that a job resumes into may be its own, which its commit will tell.
        self.read()?.map_or(Ok(()), |it| self.admits(&it, schema.as_ref(), self.resume))
    }

    pub fn claim(&mut self, job_id: &str, work: &Path) {
        self.note = work.join(COMMIT_FILE);
        self.job_mark = format!("mr-{}", &blake3::hash(job_id.as_bytes()).to_hex()[..32]);
    }

    pub fn commit(
        &self,
        config: &JobConfig,
        layout: &OutputLayout,
        parts: &[(String, &Part)],
    ) -> Result<()> {
        let token = self.token()?;
        let (files, mut are_stored) = (self.new_files(parts, &token)?, false);
        let schema = schema_of(config, layout);
        for _ in 0..DELTA_COMMIT_TRIES {
            let table = self.read()?;
            let schema = match &schema {
                Err(_) if files.is_empty() && table.is_some() => None,
                schema => Some(schema.as_ref().map_err(Fault::clone)?),
            };
            if let Some(table) = &table {
                if self.is_done(table, &files, &token) {
                    return Ok(());
                }
                self.admits(table, schema, false)?;
            } else {
                self.place.put_if_absent(DELTA_BEGUN, Vec::new(), &self.storage)?;
            }
            if !std::mem::replace(&mut are_stored, true) {
                files
                    .iter()
                    .try_for_each(|it| self.place.put_part(&it.path, it.part, &self.storage))?;
            }
            let version = table.as_ref().map_or(0, |it| it.head.version.saturating_add(1));
            let actions = self.actions(table.as_ref(), schema, &files, &token);
            let text = actions.iter().map(|it| it.to_string() + "\n").collect::<Vec<_>>().concat();
            let name = format!("_delta_log/{version:020}.json");
            if self.place.put_if_absent(&name, text.into(), &self.storage)? {
                table.filter(checkpoint::is_due_after).inspect(|it| self.write_checkpoint(it));
                return Ok(());
            }
        }
        let what =
            format!("other writers took the table's next version {DELTA_COMMIT_TRIES} times");
        Err(Fault::engine(what).in_file(&self.place.0).help("try again, with --resume"))
    }

    /// What tells this commit from that of any other job, even one with the same inputs. It is noted
    /// first, so that a run which resumes can look for it in the log.
    fn token(&self) -> Result<String> {
        let (noted, new) = (std::fs::read_to_string(&self.note).unwrap_or_default(), random_uuid());
        if noted.len() == new.len() {
            return Ok(noted);
        }
        let written = write_durably(&self.note, |to| to.write_all(new.as_bytes()));
        written.during(|| format!("write {}", self.note.display())).map(|()| new)
    }

    /// The job has committed, so a failure is not the job's. The next commit tries again.
    fn write_checkpoint(&self, before: &DeltaSnapshot) {
        let written =
            checkpoint::write_after(before, &self.place, now(), &self.storage, self.memory);
        if let Err(fault) = written {
            tracing::warn!("{} got no checkpoint: {}", self.place.0, fault.what);
        }
    }

    fn read(&self) -> Result<Option<DeltaSnapshot>> {
        match self.place.has_log(&self.storage)? {
            true => delta_snapshot(&self.place.0, &self.storage, self.memory),
            false => Ok(None),
        }
    }

    fn admits(
        &self,
        table: &DeltaSnapshot,
        schema: Option<&Schema>,
        may_be_ours: bool,
    ) -> Result<()> {
        let is_append_only = table.head.switch("delta.appendOnly") == Some(true);
        let admitted = match self.mode {
            Mode::Create if !may_be_ours => Err(Fault::usage("the output already exists")
                .help("pass --append, --overwrite or --overwrite-partitions")),
            Mode::Overwrite | Mode::OverwritePartitions if is_append_only => {
                Err(Fault::usage("the Delta table is appendOnly").help("pass --append"))
            }
            _ => schema::check_features(table),
        };
        let same = admitted.and_then(|()| schema.map_or(Ok(()), |it| it.check_same_as(table)));
        same.map_err(|fault| fault.in_file(self.place.0.trim_end_matches('/')))
    }

    /// Whether the log has this very commit, whose answer was lost, or with `--resume` that of a job
    /// with the same inputs.
    fn is_done(&self, table: &DeltaSnapshot, files: &[NewFile], token: &str) -> bool {
        let is_own = |file: &DeltaFile| file.uri.contains(&self.job_mark) && file.vector.is_none();
        // To overwrite would change nothing only if its rows are still there, and just once.
        let is_as_it_left = || {
            matches!(self.mode, Mode::Create | Mode::Append)
                || self.replaced(table, files).count() == files.len()
                    && self.replaced(table, files).all(is_own)
        };
        let alike = || table.head.jobs.iter().filter(|it| it.starts_with(&self.job_mark));
        alike().any(|it| it.ends_with(token))
            || self.resume && alike().next().is_some() && is_as_it_left()
    }

    /// Those of the `parts` that have rows.
    fn new_files<'a>(&self, parts: &[(String, &'a Part)], token: &str) -> Result<Vec<NewFile<'a>>> {
        let (readable, mut files): (Arc<dyn Files>, _) = (self.storage.clone(), Vec::new());
        for (path, part) in parts {
            let summary = parquet::summary(&readable, &part.file())?;
            let partition = values_of(&folder_fields(path));
            if let Some((name, _)) = partition.iter().find(|it| it.1.as_deref() == Some("")) {
                let what =
                    format!("`{name:.100}` is empty in some rows, which Delta reads as null");
                return Err(Fault::usage(what).help("make it null, or partition by another column"));
            }
            let stem = path.trim_end_matches(".parquet");
            let path = format!("{stem}-{}-{token}.parquet", self.job_mark);
            if summary.rows > 0 {
                files.push(NewFile {
                    part,
                    path,
                    partition,
                    statistics: statistics::json(&summary),
                });
            }
        }
        Ok(files)
    }

    fn actions(
        &self,
        table: Option<&DeltaSnapshot>,
        schema: Option<&Schema>,
        files: &[NewFile],
        token: &str,
    ) -> Vec<Value> {
        let (now, app) = (now(), format!("{}-{token}", self.job_mark));
        let mode = match self.mode {
            Mode::Create => "ErrorIfExists",
            Mode::Append => "Append",
            Mode::Overwrite | Mode::OverwritePartitions => "Overwrite",
        };
        let mut actions = vec![
            json!({"commitInfo": {"timestamp": now, "operation": "WRITE", "engineInfo": "mr",
                                  "operationParameters": {"mode": mode}}}),
            json!({"txn": {"appId": app, "version": 0, "lastUpdated": now}}),
        ];
        match table {
            Some(table) => actions.extend(self.replaced(table, files).map(|it| removal(it, now))),
            None => actions.extend(schema.iter().flat_map(|it| it.first_actions(token, now))),
        }
        actions.extend(files.iter().map(|file| {
            json!({"add": {
                "path": utf8_percent_encode(&file.path, ESCAPED).to_string(),
                "partitionValues": file.partition,
                "size": file.part.receipt.size,
                "modificationTime": now,
                "dataChange": true,
                "stats": file.statistics,
            }})
        }));
        actions
    }

    /// The table's files that the new `files` replace.
    fn replaced<'a>(
        &self,
        table: &'a DeltaSnapshot,
        files: &'a [NewFile],
    ) -> impl Iterator<Item = &'a DeltaFile> {
        let written: HashSet<_> = files.iter().map(|file| &file.partition).collect();
        table.files.iter().filter(move |file| match self.mode {
            Mode::Create | Mode::Append => false,
            Mode::Overwrite => true,
            Mode::OverwritePartitions => written.contains(&values_of(&file.partition)),
        })
    }
}

/// In milliseconds, as the log has its times.
fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// The action that removes `file` at the time `now`.
fn removal(file: &DeltaFile, now: u64) -> Value {
    let mut remove = json!({"path": file.uri, "deletionTimestamp": now, "dataChange": true,
        "extendedFileMetadata": true, "partitionValues": values_of(&file.partition),
        "size": file.size});
    if let Some(vector) = &file.vector {
        remove["deletionVector"] = json!(vector);
    }
    json!({"remove": remove})
}

fn schema_of(config: &JobConfig, layout: &OutputLayout) -> Result<Schema> {
    Schema::of(&config.plan.outputs[Output::MAIN].shape.columns(), layout)
}

fn values_of(fields: &[FolderField]) -> PartitionValues {
    fields.iter().map(|field| (field.name.clone(), field.value.clone())).collect()
}
