//! The flags of `mr run`, and the spec that they make.

use crate::cli::flags;
use crate::cli::reading::Reading;
use crate::input::load_catalog;
use crate::job::{Fault, Result, Spec, limits};
use clap::ValueHint;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  mr run --app job.py orders.csv
  mr run --build apps/wc README.md
  mr run --app grep.wasm --param pattern='time.?out' 'logs/*.gz'
  mr run --app groupby.wasm --param key=city sales.csv -o totals --output-format parquet
  mr run --app wc.wasm s3://corpus/text -o counts --listen 0.0.0.0:7000 --keys keys

Exit status: 0 done, 1 engine failure, 2 usage, 3 the app failed, 4 bad input, 130 interrupted.";

/// Run an app over some input
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("code").required(true))]
pub struct Args {
    /// The app: a Python script, a folder that holds app.py, a .sql file, or a WebAssembly component
    #[arg(long, value_name = "APP", group = "code", value_hint = ValueHint::AnyPath)]
    pub app: Option<PathBuf>,
    /// Compile the app in this folder first. A build is not sandboxed: only for source that you trust
    #[arg(long, value_name = "DIR", group = "code", value_hint = ValueHint::DirPath)]
    pub build: Option<PathBuf>,
    #[command(flatten)]
    pub job: JobArgs,
}

/// All the flags of a job but those that name its app.
#[derive(clap::Args)]
pub struct JobArgs {
    /// Files, folders, quoted patterns, s3:// prefixes, or - for standard input
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    inputs: Vec<String>,
    /// Add to a named input, such as one side of a join
    #[arg(long = "input", value_name = "NAME=PATH", value_parser = flags::assignment)]
    named: Vec<(String, String)>,
    /// Offer the app each data set of this file, as a named input
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    catalog: Option<PathBuf>,
    #[command(flatten)]
    given: flags::Given,
    /// Run only the record that a failed job saved in this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["inputs", "named", "catalog", "output", "resume"])]
    pub repeat: Option<PathBuf>,

    #[command(flatten)]
    read: Reading,

    /// The folder or s3:// prefix for the parts [default: standard output]
    #[arg(short, long, help_heading = "Output", value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: Option<String>,
    /// Replace the output folder if mr wrote it, once the new result is whole
    #[arg(long, help_heading = "Output", requires = "output")]
    overwrite: bool,
    /// Replace only the partitions that this job writes, each all at once. On S3, only in a Delta table
    #[arg(long, help_heading = "Output", requires_all = ["output", "partition_by"], conflicts_with = "overwrite")]
    overwrite_partitions: bool,
    /// Add the result to a Delta table
    #[arg(long, help_heading = "Output", requires = "output", conflicts_with_all = ["overwrite", "overwrite_partitions"])]
    append: bool,
    #[command(flatten)]
    write: flags::Writing,

    /// Reduce tasks, and so parts [default: by the size of the input]
    #[arg(long, help_heading = "Resources", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::REDUCERS)))]
    reducers: Option<u32>,
    /// The input of one map task [default: by the size of the input]
    #[arg(long, help_heading = "Resources", value_name = "SIZE", value_parser = flags::size)]
    split_size: Option<u64>,
    /// One worker's memory, apps included [default: three quarters of the machine's]
    #[arg(long, help_heading = "Resources", value_name = "SIZE", value_parser = flags::size)]
    memory: Option<u64>,
    /// Tasks that this process runs at once; 0 leaves them all to workers [default: one for each core]
    #[arg(long, help_heading = "Resources", value_name = "N", value_parser = flags::parallelism())]
    threads: Option<usize>,
    /// Start this many worker processes on this machine
    #[arg(long, help_heading = "Resources", value_name = "N", default_value_t = 0, value_parser = flags::parallelism())]
    workers: usize,
    /// Where to keep intermediate files and the journal [default: beside the output, or the temporary folder]
    #[arg(long, help_heading = "Resources", value_name = "DIR", value_hint = ValueHint::DirPath)]
    work_dir: Option<PathBuf>,

    /// Keep each task's result in this folder, and run only the tasks that are not there
    #[arg(long, help_heading = "Cache", value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "repeat")]
    cache: Option<PathBuf>,
    /// Past this size, remove the results that were used longest ago [default: 20GiB]
    #[arg(long, help_heading = "Cache", value_name = "SIZE", value_parser = flags::size, requires = "cache")]
    cache_size: Option<u64>,
    /// Say why each task that runs was not in the cache
    #[arg(long, help_heading = "Cache", requires = "cache")]
    cache_explain: bool,

    /// Let workers join at this address (UDP)
    #[arg(long, help_heading = "Cluster", value_name = "ADDR", requires = "keys", value_parser = flags::address)]
    listen: Option<SocketAddr>,
    /// The folder that `mr keygen` made
    #[arg(long, help_heading = "Cluster", value_name = "DIR", value_hint = ValueHint::DirPath)]
    keys: Option<PathBuf>,
    /// Every worker sees the inputs and the work folder at the same paths
    #[arg(long, help_heading = "Cluster")]
    shared_fs: bool,
    /// Go on from where this job was killed or interrupted
    #[arg(long, help_heading = "Cluster")]
    resume: bool,

    /// Write the job's report here, even if it fails: as JSON, or as a page if the name ends in .html
    #[arg(long, help_heading = "Reporting", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub report: Option<PathBuf>,
    /// Serve a live page, /api/job and /metrics here; a port alone means loopback
    #[arg(long, help_heading = "Reporting", value_name = "ADDR", value_parser = crate::status::address)]
    pub status: Option<SocketAddr>,
    /// Keep records, and all text from the app, out of messages and reports
    #[arg(long, help_heading = "Reporting")]
    pub redact: bool,
    /// Make the report fit to return to the app's author: no paths, no flags, and nothing kept on disk
    #[arg(long, help_heading = "Reporting", conflicts_with = "resume")]
    pub for_author: bool,
    /// Show no progress and no summary
    #[arg(short, long, help_heading = "Reporting")]
    pub quiet: bool,

    #[command(flatten)]
    limits: flags::Limits,
    /// The whole job's wall time
    #[arg(long, value_name = "TIME", value_parser = flags::time)]
    job_timeout: Option<Duration>,
    /// What the whole job may emit
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    job_output: Option<u64>,
    /// Skip and list up to this many records that are malformed or that the app fails on
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_bad_records: u64,
    /// Write every skipped record here, whole, as JSON Lines
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "repeat")]
    rejects: Option<PathBuf>,
    /// Leave out and list up to this many corrupt files
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_bad_files: u64,
}

impl JobArgs {
    /// The spec's app is still to be set.
    pub fn spec(&self) -> Result<Spec> {
        if self.threads == Some(0) && self.workers == 0 && self.listen.is_none() {
            return Err(Fault::usage("with --threads 0 nothing would run the job")
                .help("add --workers N, or --listen ADDR --keys DIR"));
        }
        if self.cache.is_some() && self.listen.is_some() && !self.shared_fs {
            return Err(Fault::usage(
                "with --cache, every worker must read and write the cache's folder",
            )
            .help(
                "put it on a file system that they all have at the same path, and pass --shared-fs",
            ));
        }
        let mut inputs: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (name, path) in
            self.inputs.iter().map(|path| (String::new(), path.clone())).chain(self.named.clone())
        {
            inputs.entry(name).or_default().push(path);
        }
        Ok(Spec {
            inputs,
            read: self.read.get()?,
            conditions: self.read.filters.clone(),
            catalog: self.catalog.as_deref().map(load_catalog).transpose()?.unwrap_or_default(),
            output: self.output.clone(),
            overwrite: self.overwrite,
            overwrite_partitions: self.overwrite_partitions,
            append: self.append,
            write: self.write.get()?,
            reducers: self.reducers,
            split_size: self.split_size,
            limits: self.limits.get(),
            job_timeout: self.job_timeout,
            job_output: self.job_output,
            max_bad_records: self.max_bad_records,
            max_bad_files: self.max_bad_files,
            rejects: self.rejects.clone(),
            memory: self.memory,
            threads: self.threads,
            workers: self.workers,
            listen: self.listen,
            keys: self.keys.clone(),
            shared_fs: self.shared_fs,
            work_dir: self.work_dir.clone(),
            resume: self.resume,
            cache: self.cache.clone(),
            cache_size: self.cache_size,
            cache_explain: self.cache_explain,
            redact: self.redact,
            for_author: self.for_author,
            report: self.report.clone(),
            ..self.given.spec()?
        })
    }
}
