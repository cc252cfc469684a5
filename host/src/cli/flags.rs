//! Flags that several subcommands share, and the forms of their values.

use crate::job::{AppLimits, Compression, Fault, OutputFormat, Result, Spec, WriteOptions};
use clap::builder::{EnumValueParser, PossibleValue, TypedValueParser};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// What an app is told.
#[derive(clap::Args)]
pub struct Given {
    /// Set one of the app's parameters; `mr inspect` lists them
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,
    /// Let every task read this side file
    #[arg(long = "file", value_name = "NAME=PATH", value_parser = assignment)]
    files: Vec<(String, String)>,
    /// Let a script import these pure-Python packages, as `pip install --target DIR` leaves them
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    packages: Option<PathBuf>,
    /// Start the app's clock here, such as 2026-01-31T09:00:00Z [default: a script's with the job, a component's at 2000-01-01]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    now: Option<SystemTime>,
    /// Compile a script's functions even for a small input
    #[arg(long, conflicts_with = "no_compile")]
    compile: bool,
    /// Run a script's functions in the interpreter, to compare. The result is the same
    #[arg(long)]
    no_compile: bool,
}

impl Given {
    /// A spec with these flags, and the defaults for the rest.
    pub fn spec(&self) -> Result<Spec> {
        Ok(Spec {
            params: once_each("--param", &self.params)?,
            files: once_each("--file", &self.files)?,
            packages: self.packages.clone(),
            now: self.now,
            compiles: (self.compile || self.no_compile).then_some(self.compile),
            helper: Some(super::helper()?),
            ..Spec::default()
        })
    }
}

fn once_each<T: Clone>(flag: &str, assignments: &[(String, T)]) -> Result<BTreeMap<String, T>> {
    let mut map = BTreeMap::new();
    match assignments.iter().find(|(name, value)| map.insert(name.clone(), value.clone()).is_some())
    {
        Some((name, _)) if name.is_empty() => Err(Fault::usage(format!("{flag} is given twice"))),
        Some((name, _)) => Err(Fault::usage(format!("{flag} {name} is given twice"))),
        None => Ok(map),
    }
}

/// How the result is written.
#[derive(clap::Args)]
pub struct Writing {
    /// How to write the result, or the app's output NAME [default: text for pairs, csv for rows]
    #[arg(long, help_heading = "Output", value_name = "[NAME=]FORMAT", ignore_case = true, value_parser = NamedFormatParser)]
    output_format: Vec<(String, OutputFormat)>,
    /// Write a folder A=x/B=y for each value of these columns, in the result or the app's output NAME
    #[arg(long, help_heading = "Output", value_name = "[NAME=]A,B", value_parser = partition_columns)]
    partition_by: Vec<(String, Vec<String>)>,
    /// What stands between columns [default: a tab in text, a comma in CSV]
    #[arg(long, help_heading = "Output", value_name = "S", value_parser = separator, allow_hyphen_values = true)]
    separator: Option<String>,
    /// Compress the result
    #[arg(long, help_heading = "Output", value_name = "CODEC", ignore_case = true)]
    compress: Option<Compression>,
    /// Write CSV cells as they are, even those that a spreadsheet would run as formulas
    #[arg(long, help_heading = "Output")]
    exact_csv: bool,
    /// Write text as it is, even a record that holds a newline or a key that holds the separator
    #[arg(long, help_heading = "Output")]
    raw_text: bool,
}

impl Writing {
    pub fn get(&self) -> Result<WriteOptions> {
        let mut named_formats = once_each("--output-format", &self.output_format)?;
        Ok(WriteOptions {
            format: named_formats.remove(""),
            named_formats,
            partition_by: once_each("--partition-by", &self.partition_by)?,
            separator: self.separator.clone(),
            compress: self.compress,
            exact_csv: self.exact_csv,
            raw_text: self.raw_text,
        })
    }
}

/// Parses `[NAME=]FORMAT`, and leaves clap to list and to suggest the formats.
#[derive(Clone)]
struct NamedFormatParser;

impl TypedValueParser for NamedFormatParser {
    type Value = (String, OutputFormat);

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let text = text.to_string_lossy();
        let (name, format) = text.split_once('=').unwrap_or(("", &text));
        Ok((name.into(), EnumValueParser::new().parse_ref(command, arg, format.as_ref())?))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let formats = <OutputFormat as clap::ValueEnum>::value_variants().iter();
        Some(Box::new(formats.filter_map(clap::ValueEnum::to_possible_value)))
    }
}

fn partition_columns(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, columns) = text.split_once('=').unwrap_or(("", text));
    let columns: Vec<String> = columns.split(',').map(|column| column.trim().into()).collect();
    match columns.iter().any(String::is_empty) {
        true => Err("write the names of columns, separated by commas".into()),
        false => Ok((name.trim().into(), columns)),
    }
}

/// Limits on one task of an app.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The app's memory in one task [a job's default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    app_memory: Option<u64>,
    /// CPU time that the app may spend without consuming or emitting a record [a job's default: 10s]
    #[arg(long, value_name = "TIME", value_parser = time)]
    app_timeout: Option<Duration>,
    /// What the app may emit in one task [a job's default: 512MiB plus 32 times what the task has read]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    app_output: Option<u64>,
}

impl Limits {
    pub fn get(&self) -> AppLimits {
        AppLimits { memory: self.app_memory, timeout: self.app_timeout, output: self.app_output }
    }
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().into(), value.into())),
        _ => Err("write a name, `=` and a value".into()),
    }
}

pub fn size(text: &str) -> Result<u64, String> {
    let size = text.trim().parse::<bytesize::ByteSize>().ok().filter(|size| size.0 > 0);
    size.map(|size| size.0).ok_or_else(|| "write a size above zero, such as 64MiB".into())
}

pub fn time(text: &str) -> Result<Duration, String> {
    // Far past any job, and short of what would overflow a clock.
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let time = humantime::parse_duration(text.trim()).ok().filter(|time| !time.is_zero());
    time.map(|time| time.min(LONGEST))
        .ok_or_else(|| "write a time above zero with its unit, such as 10s, 500ms or 2h".into())
}

fn instant(text: &str) -> Result<SystemTime, String> {
    let time = chrono::DateTime::parse_from_rfc3339(text.trim()).ok().map(SystemTime::from);
    time.filter(|&time| time >= SystemTime::UNIX_EPOCH)
        .ok_or_else(|| "write a time from 1970 on, with its zone: 2026-01-31T09:00:00Z".into())
}

pub fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; write HOST:PORT, such as 0.0.0.0:7000"))?
        .next();
    found.ok_or_else(|| "that name has no address".into())
}

/// `\t`, as typed in a shell, stands for a tab.
pub fn separator(text: &str) -> Result<String, String> {
    match text {
        "" => Err("it is empty".into()),
        "\\t" | "tab" => Ok("\t".into()),
        _ => Ok(text.into()),
    }
}

pub fn delimiter(text: &str) -> Result<u8, String> {
    match *separator(text)?.as_bytes() {
        [byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("write one ASCII character other than a quote, or \\t".into()),
    }
}

/// A count of threads or processes.
pub fn parallelism() -> clap::builder::RangedU64ValueParser<usize> {
    clap::builder::RangedU64ValueParser::new().range(0..=crate::job::limits::THREADS)
}
