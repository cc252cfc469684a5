//! A job as the user asked for it, and the part of that which workers need.

use super::{
    Catalog, ColumnQuery, ColumnSpec, DataSet, InputColumns, InputFile, Plan, ReadOptions,
    SharedKeys, Source,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

/// Everything that `mr run` was told.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// A component, a query, a Python script, or a folder that holds `app.py`.
    pub app: PathBuf,
    /// The text of a query that has no file. `app` is then empty.
    pub query: Option<String>,
    /// A script's `--packages`.
    pub packages: Option<PathBuf>,
    /// Where the app's wall clock starts.
    pub now: Option<SystemTime>,
    /// Whether a script's functions are compiled. By default they are in each step that is not small.
    pub compiles: Option<bool>,
    /// The paths, patterns and URLs of each input, in order. The positional one is named "".
    pub inputs: BTreeMap<String, Vec<String>>,
    /// They only show which columns the real inputs have.
    pub inputs_are_samples: bool,
    /// Types and fields follow from all rows of the inputs, and not from a sample.
    pub checks_all_rows: bool,
    /// The plan may have no tentative step.
    pub is_cautious: bool,
    pub params: BTreeMap<String, String>,
    /// `--file NAME=PATH`.
    pub files: BTreeMap<String, String>,
    pub read: ReadOptions,
    /// The text of each `--where`, for the report.
    pub conditions: Vec<String>,
    pub catalog: Catalog,
    /// A folder or an `s3://` prefix. Without one: standard output.
    pub output: Option<String>,
    pub overwrite: bool,
    pub overwrite_partitions: bool,
    /// Only for a Delta table.
    pub append: bool,
    pub write: WriteOptions,
    pub reducers: Option<u32>,
    pub split_size: Option<u64>,
    pub limits: AppLimits,
    pub job_timeout: Option<Duration>,
    pub job_output: Option<u64>,
    pub max_bad_records: u64,
    pub max_bad_files: u64,
    /// The file that gets every skipped record.
    pub rejects: Option<PathBuf>,
    /// The budget of the embedded worker and of each of the `workers`.
    pub memory: Option<u64>,
    /// The embedded worker's threads. Without a number: one for each core.
    pub threads: Option<usize>,
    pub workers: usize,
    pub listen: Option<SocketAddr>,
    pub keys: Option<PathBuf>,
    pub shared_fs: bool,
    pub work_dir: Option<PathBuf>,
    pub resume: bool,
    pub cache: Option<PathBuf>,
    pub cache_size: Option<u64>,
    pub cache_explain: bool,
    pub redact: bool,
    pub for_author: bool,
    /// Where the command line will write the report.
    pub report: Option<PathBuf>,
    /// The `mr` binary, for child processes. Without one, a library's caller is its own child.
    pub helper: Option<PathBuf>,
    /// A runtime that has not been set up is built when it is needed. A library's caller never does.
    pub sets_up_runtimes: bool,
}

impl Spec {
    /// Those of its inputs and data sets, with "" if there is an unnamed one.
    pub fn input_names(&self) -> Vec<String> {
        let unnamed = self.data_set_for("").filter(|_| !self.inputs.contains_key(""));
        let named = self.inputs.keys().chain(self.catalog.data_sets.keys()).cloned();
        named.chain(unnamed.map(|_| String::new())).collect()
    }

    /// The data set that the app's input of this name stands for, with its own name: the one that is
    /// given in place of a path, or else the one of that name, or for the unnamed input the only one.
    pub fn data_set_for(&self, input: &str) -> Option<(&String, &DataSet)> {
        let all = &self.catalog.data_sets;
        match self.inputs.get(input).map(Vec::as_slice) {
            Some([argument]) => all.get_key_value(argument),
            Some(_) => None,
            None if input.is_empty() && all.len() == 1 => all.first_key_value(),
            None => all.get_key_value(input),
        }
    }
}

/// How the result is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[non_exhaustive]
pub enum OutputFormat {
    /// Key, separator and value on a line.
    Text,
    /// CSV with a header.
    Csv,
    /// JSON Lines.
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// A Delta table.
    Delta,
}

/// How the parts are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[non_exhaustive]
pub enum Compression {
    /// gzip.
    Gzip,
    /// Zstandard.
    Zstd,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WriteOptions {
    /// The main output's. Without one: text for pairs, CSV for rows.
    pub format: Option<OutputFormat>,
    /// The formats that were given for outputs by name.
    #[serde(default)]
    pub named_formats: BTreeMap<String, OutputFormat>,
    /// The columns whose values name folders, by output; "" stands for the main one.
    #[serde(default)]
    pub partition_by: BTreeMap<String, Vec<String>>,
    /// Without one: a tab for text, a comma for CSV.
    pub separator: Option<String>,
    pub compress: Option<Compression>,
    pub exact_csv: bool,
    #[serde(default)]
    pub raw_text: bool,
}

/// Limits on one task of an app: a job's, where absent means the default, or a worker's own caps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AppLimits {
    pub memory: Option<u64>,
    pub timeout: Option<Duration>,
    pub output: Option<u64>,
}

/// What an app may ask about its job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Every declared parameter, defaults filled in.
    pub params: BTreeMap<String, String>,
    pub files: BTreeMap<String, InputFile>,
    pub tables: Vec<InputColumns>,
    /// Where the wall clock starts. Without a time: at 2000-01-01T00:00:00Z.
    #[serde(default)]
    pub now: Option<SystemTime>,
}

impl Settings {
    /// The answer that the app got to `query` while it planned, if it asked.
    pub fn columns_of(&self, query: &ColumnQuery) -> Option<&Vec<ColumnSpec>> {
        self.tables.iter().find(|table| table.query == *query).map(|table| &table.columns)
    }

    /// The clock's start, as `--now` takes it.
    pub fn now_text(&self) -> Option<String> {
        let time = chrono::DateTime::<chrono::Utc>::from(self.now?);
        Some(time.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true))
    }
}

/// What a worker is told once for each job. Together with the inputs, it decides the output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobConfig {
    /// The stem of the app's file name, for messages.
    pub app_name: String,
    /// The BLAKE3 hash of the app, in hex.
    pub app_digest: String,
    pub settings: Settings,
    pub plan: Plan,
    /// By the name of the input.
    pub read: BTreeMap<String, ReadOptions>,
    pub write: WriteOptions,
    /// The parts will be joined on standard output.
    pub to_stdout: bool,
    pub limits: AppLimits,
    pub max_bad_records: u64,
    pub max_bad_files: u64,
    pub rejects: Option<Rejects>,
}

/// What `--rejects` shows of each skipped record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rejects {
    Whole,
    Redacted,
}

impl JobConfig {
    pub fn read_options(&self, source: &Source) -> &ReadOptions {
        static OF_STEPS: LazyLock<ReadOptions> = LazyLock::new(ReadOptions::default);
        source.input().and_then(|input| self.read.get(input)).unwrap_or(&OF_STEPS)
    }

    pub fn key_sets(&self) -> impl Iterator<Item = &SharedKeys> {
        self.read.values().flat_map(ReadOptions::key_sets)
    }

    /// Whether the output has folders: one for each named output, or for each partition.
    pub fn writes_folders(&self) -> bool {
        self.plan.outputs.len() > 1 || !self.write.partition_by.is_empty()
    }
}
