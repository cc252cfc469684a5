//! All that decides a job's output. A job resumes only if none of it has changed.

use super::PlannedJob;
use crate::job::{Fault, FileVersion, InputFile, Policy, ReadOptions, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::SystemTime;
use twox_hash::XxHash3_128;

const NOW: &str = "--now";
const ALL_ROWS: &str = "the sample";
const CAUTIOUS: &str = "the way that the app plans";
const PARTNER: &str = "the app's partner";

/// What is left at its default is absent, so that a later release may add to the list.
#[derive(Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<Ingredient, String>);

/// A change in one brings changes in later ones, so the first is reported. Journals hold the names.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Ingredient {
    #[serde(rename = "the app")]
    App,
    #[serde(rename = "an input")]
    Inputs,
    #[serde(rename = "a --param")]
    Params,
    #[serde(rename = "a --file")]
    SideFiles,
    #[serde(untagged)]
    Flag(String),
}

impl Fingerprint {
    pub fn of(job: &PlannedJob) -> Fingerprint {
        let (spec, read, write) = (&job.spec, &job.spec.read, &job.config().write);
        // The limits decide which records are skipped; otherwise only whether the job fails.
        let limits = if spec.max_bad_records > 0 { spec.limits } else { Default::default() };
        // An app that asks which fields there are got other answers before folders gave any.
        let asks_for_folders = !job.config().settings.tables.is_empty()
            && job.inputs.files().any(|(_, file)| !file.folders.is_empty());
        // These change no row that is read, and the journals of earlier releases lack them.
        let as_given = |it: &ReadOptions| ReadOptions {
            guesses: Default::default(),
            has_quotes: false,
            policy: it.policy.clone().map(Policy::without_secrets),
            ..it.clone()
        };
        let data_sets = job.config().read.iter().filter(|it| it.1.in_catalog);
        let data_sets: Vec<_> = data_sets.map(|(name, it)| (name, as_given(it))).collect();
        let all = [
            (Ingredient::App, Some(job.config().app_digest.clone())),
            (Ingredient::Inputs, Some(hash_files(job.inputs.files()))),
            (Ingredient::Params, unless_default(&job.config().settings.params)),
            (Ingredient::SideFiles, Some(hash_files(job.inputs.side_files.iter()))),
            (Ingredient::Flag(NOW.into()), job.config().settings.now_text()),
            flag("the catalog", &data_sets),
            flag("--format", &read.format),
            flag("--delimiter", &read.delimiter),
            flag("--no-header", &read.no_header),
            flag("--skip-rows", &read.skip_rows),
            flag("--header", &read.has_header),
            flag("--comment none", &read.has_no_comments),
            flag("--skip-footer", &read.skip_footer),
            flag("--decimal", &read.spelling.decimal),
            flag("--date-order", &read.spelling.date_order),
            flag(ALL_ROWS, &spec.checks_all_rows),
            flag(CAUTIOUS, &spec.is_cautious),
            flag(PARTNER, &job.config().plan.partner),
            flag("--encoding", &read.encoding),
            flag("--sheet", &read.sheet),
            flag("--record-start", &read.record_start),
            flag("--quote", &read.quote),
            flag("--escape", &read.escape),
            flag("--comment", &read.comment),
            flag("--null", &read.nulls),
            flag("--union-by-name", &read.union_by_name),
            flag("--prefer", &read.prefer),
            flag("--type", &read.types),
            flag("--where", &read.filter),
            flag("--first", &read.first),
            flag("the list of fields", &asks_for_folders),
            flag("--output-format", &write.format),
            flag("--output-format NAME=", &write.named_formats),
            flag("--partition-by", &write.partition_by),
            flag("--separator", &write.separator),
            flag("--compress", &write.compress),
            flag("--exact-csv", &write.exact_csv),
            flag("--raw-text", &write.raw_text),
            flag("--reducers", &spec.reducers),
            flag("--split-size", &spec.split_size),
            flag("--cache", &spec.cache.is_some()),
            flag("--max-bad-records", &spec.max_bad_records),
            flag("--max-bad-files", &spec.max_bad_files),
            flag("--rejects", &job.config().rejects),
            flag("--app-memory", &limits.memory),
            flag("--app-timeout", &limits.timeout),
            flag("--app-output", &limits.output),
        ];
        Fingerprint(all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
    }

    /// Where the job's clock started.
    pub fn now(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(self.0.get(&Ingredient::Flag(NOW.into()))?).ok()
    }

    /// Whether the job was planned on all rows of its inputs.
    pub fn checks_all_rows(&self) -> bool {
        self.0.contains_key(&Ingredient::Flag(ALL_ROWS.into()))
    }

    pub fn is_cautious(&self) -> bool {
        self.0.contains_key(&Ingredient::Flag(CAUTIOUS.into()))
    }

    /// It leaves out what is known only from the journal, such as where a script's clock started.
    pub fn digest(mut self) -> String {
        for name in [NOW, ALL_ROWS, CAUTIOUS, PARTNER] {
            self.0.remove(&Ingredient::Flag(name.into()));
        }
        blake3::hash(serde_json::json!(Vec::from_iter(self.0)).to_string().as_bytes()).to_string()
    }

    pub fn check_same_as(&self, earlier: &Fingerprint) -> Result<()> {
        let keys = self.0.keys().chain(earlier.0.keys());
        let first = keys.filter(|key| self.0.get(key) != earlier.0.get(key)).min();
        first.map_or(Ok(()), |key| Err(changed(serde_json::json!(key).as_str().unwrap_or("it"))))
    }
}

/// Shows a file that was replaced by one of the same size and time. It is no part of the
/// [`Fingerprint`], which labels outputs and so must stay the same from release to release.
#[derive(Serialize, Deserialize)]
pub struct Inodes {
    inputs: String,
    side_files: String,
}

impl Inodes {
    pub fn of(job: &PlannedJob) -> Inodes {
        Inodes {
            inputs: hash_inodes(job.inputs.files().map(|(_, file)| file)),
            side_files: hash_inodes(job.inputs.side_files.values()),
        }
    }

    pub fn check_same_as(&self, earlier: &Inodes) -> Result<()> {
        let what = match () {
            () if self.inputs != earlier.inputs => "an input",
            () if self.side_files != earlier.side_files => "a --file",
            () => return Ok(()),
        };
        Err(changed(what).detail("a file has its old size and time, but was replaced or altered"))
    }
}

fn hash_inodes<'a>(files: impl Iterator<Item = &'a InputFile>) -> String {
    let mut hash = XxHash3_128::new();
    for file in files {
        if let FileVersion::Modified { inode: Some(inode), .. } = file.version {
            let (seconds, nanos) = inode.changed;
            hash.write(format!("{} {seconds}.{nanos}\0", inode.number).as_bytes());
        }
    }
    format!("{:032x}", hash.finish_128())
}

fn flag<T: Serialize + Default + PartialEq>(name: &str, value: &T) -> (Ingredient, Option<String>) {
    (Ingredient::Flag(name.into()), unless_default(value))
}

fn unless_default<T: Serialize + Default + PartialEq>(value: &T) -> Option<String> {
    serde_json::to_string(value).ok().filter(|_| *value != T::default())
}

fn hash_files<'a>(files: impl Iterator<Item = (&'a String, &'a InputFile)>) -> String {
    let mut hash = XxHash3_128::new();
    for (input, file) in files {
        hash.write(format!("{input}\0{}\0{}\0", file.name, file.version).as_bytes());
        hash.write(&file.size.to_le_bytes());
        if let Some(in_table) = &file.in_table {
            hash.write(&rmp_serde::to_vec(in_table).expect("plain data"));
        }
    }
    format!("{:032x}", hash.finish_128())
}

pub fn changed(what: &str) -> Fault {
    Fault::usage(format!("cannot resume: {what} has changed since the job began"))
        .help("without --resume, the job starts afresh")
}
