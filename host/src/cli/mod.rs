//! The command line: a file for each subcommand.

mod build;
mod completions;
mod describe;
mod explain;
mod flags;
mod inspect;
mod keygen;
mod mcp;
mod new;
mod pack;
mod pipe;
mod reading;
mod run;
mod setup;
mod signals;
mod sql;
mod worker;

use crate::job::{Error, Result};
use crate::platform;
use clap::{CommandFactory, Parser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::io::{self, Write};
use std::process::ExitCode;
use tracing::level_filters::LevelFilter;

const EXAMPLES: &str = "\
Examples:
  mr sql 'select * from input' orders.csv    Run a query in the sandbox
  mr run --app job.py orders.csv             Run a Python script in the sandbox
  mr run --app wc.wasm logs/ -o counts       Run a component in the sandbox
  mr new counter                             Start an app in Rust
  mr run --build counter notes.txt           Compile it and run it";

/// MapReduce for code you do not trust
#[derive(Parser)]
#[command(name = "mr", version, after_help = EXAMPLES)]
enum Command {
    Run(Box<run::Args>),
    Sql(Box<sql::Args>),
    New(new::Args),
    Build(build::Args),
    Pack(pack::Args),
    Setup(setup::Args),
    Explain(Box<explain::Args>),
    Inspect(inspect::Args),
    Describe(describe::Args),
    Mcp(mcp::Args),
    Worker(worker::Args),
    Keygen(keygen::Args),
    Pipe(Box<pipe::Args>),
    Completions(completions::Args),
}

fn command() -> clap::Command {
    Command::command()
}

/// The `mr` command.
pub fn main() -> ExitCode {
    crate::sandbox::serve_if_child();
    let command = Command::try_parse().unwrap_or_else(|error| {
        run::report_misuse(&error);
        error.exit()
    });
    let _caller = crate::storage::CallerWatch::start();
    start_tracing();
    allow_all_open_files();
    if platform::address_limit().is_some() {
        platform::save_addresses();
    }
    let result = match command {
        Command::Run(args) => return run::run(*args),
        Command::Sql(args) => return sql::run(*args),
        Command::New(args) => new::run(args),
        Command::Build(args) => build::run(args),
        Command::Pack(args) => pack::run(args),
        Command::Setup(args) => setup::run(args),
        Command::Explain(args) => explain::run(*args),
        Command::Inspect(args) => inspect::run(args),
        Command::Describe(args) => describe::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Worker(args) => worker::run(args),
        Command::Keygen(args) => keygen::run(args),
        Command::Pipe(args) => return pipe::run(*args),
        Command::Completions(args) => completions::run(args),
    };
    exit(result.err().map(|fault| fault.explain(false)))
}

fn exit(error: Option<Error>) -> ExitCode {
    let Some(error) = error else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::from(error.kind.exit_code())
}

/// Writes to standard output. A closed pipe ends quietly.
fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    match io::stdout().write_all(bytes.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => crate::job::During::during(written, || "write to standard output"),
    }
}

/// `MR_LOG` names a level, such as `debug`.
fn start_tracing() {
    if let Some(level) =
        std::env::var("MR_LOG").ok().and_then(|level| level.parse::<LevelFilter>().ok())
    {
        tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr).init();
    }
}

/// A coordinator holds two files for each slot of its remote workers.
fn allow_all_open_files() {
    let limit = getrlimit(Resource::Nofile);
    // macOS reports no maximum, but refuses more than its `OPEN_MAX`.
    let most = limit.maximum.or(limit.current.map(|current| current.max(10_240)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, ..limit });
}

/// This very binary, for child processes.
fn helper() -> Result<std::path::PathBuf> {
    crate::job::During::during(std::env::current_exe(), || "find the mr binary")
}
