//! `mr run`: one job, with its progress and its report.

mod args;
mod report;

pub use args::{Args, JobArgs};

use super::signals;
use crate::job::{Fault, Monitor, Result, Spec};
use crate::run::{self, Caller};
use crate::status::{Console, Server};
use crate::toolchain;
use report::ReportFile;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;
use tokio_util::sync::CancellationToken;

/// What a job is to run.
pub enum Code {
    App(PathBuf),
    Build(PathBuf),
    Query(String),
}

pub fn run(Args { app, build, job }: Args) -> ExitCode {
    run_code(&build.map_or_else(|| Code::App(app.unwrap_or_default()), Code::Build), job)
}

pub fn run_code(code: &Code, args: JobArgs) -> ExitCode {
    let report_file = match args.report.as_deref().map(ReportFile::check).transpose() {
        Ok(file) => file,
        Err(fault) => return super::exit(Some(fault.explain(false))),
    };
    let spec = args.spec().and_then(|mut spec| {
        match code {
            Code::App(app) => spec.app.clone_from(app),
            Code::Build(dir) => spec.app = toolchain::build(dir, args.quiet)?,
            Code::Query(query) => spec.query = Some(query.clone()),
        }
        super::setup::for_app(spec)
    });
    let (began, monitor) =
        (Instant::now(), run::monitor(spec.as_ref().unwrap_or(&Spec::default())));
    let console = Console::start(monitor.clone(), args.quiet);
    let for_author = args.for_author.then(|| spec.clone().unwrap_or_default());
    let mut server = None;
    let result = spec.and_then(|spec| {
        let stop = signals::stop_on_signal()?;
        server = args
            .status
            .map(|address| Server::start(address, monitor.clone(), began))
            .transpose()?;
        job(spec, code, &args, stop, began, &monitor, &console)
    });
    run::conclude(&monitor, result, began, args.redact);
    for_author.inspect(|spec| run::address_to_author(spec, &mut monitor.report()));
    console.finish();
    let report = monitor.report();
    // The exit code is the job's alone, or a caller would run a job again that has been committed.
    if let Some(Err(fault)) = report_file.map(|file| file.write(&report)) {
        let whole = if report.error.is_none() {
            "the job succeeded and its output is whole, but "
        } else {
            ""
        };
        let _ = writeln!(io::stderr(), "warning: {whole}mr {}", fault.explain(false));
    }
    let code = super::exit(report.error.clone());
    drop(report);
    if let Some(server) = server {
        server.show_the_end();
    }
    code
}

/// Writes the report of an `mr run` whose flags did not parse, lest an older one pass for it.
pub fn report_misuse(error: &clap::Error) {
    let mut words = std::env::args_os().skip(1);
    if error.use_stderr()
        && words.next().is_some_and(|word| word == "run" || word == "sql")
        && let Some(file) = ReportFile::named_in(words)
    {
        let text = error.to_string();
        let first = text.split("\n\n").next().unwrap_or_default();
        let what: Vec<_> = first.trim_start_matches("error:").split_whitespace().collect();
        let monitor = run::monitor(&Spec::default());
        run::conclude(&monitor, Err(Fault::usage(what.join(" "))), Instant::now(), false);
        // The flags are the error to show.
        let _ = file.write(&monitor.report());
    }
}

fn job(
    spec: Spec,
    code: &Code,
    args: &JobArgs,
    stop: CancellationToken,
    began: Instant,
    monitor: &Arc<Monitor>,
    console: &Console,
) -> Result<()> {
    let app = match code {
        Code::Build(dir) => {
            vec!["run".into(), "--build".into(), dir.to_string_lossy().into_owned()]
        }
        _ => run::app_words(&spec),
    };
    let mr = std::env::args_os().next().unwrap_or_else(|| "mr".into());
    let command = [vec![mr.to_string_lossy().into_owned()], app].concat();
    let stdout = &mut ConsoleStdout { console: Some(console), to: io::stdout().lock() };
    let mut caller = Caller {
        monitor: monitor.clone(),
        began,
        stop,
        stdout,
        on_terminal: io::stdout().is_terminal(),
        command,
    };
    match &args.repeat {
        Some(record) => run::repeat(spec, record, &caller),
        None => run::run(spec, &mut caller),
    }
}

/// Standard output, which takes the terminal over from the progress bar.
struct ConsoleStdout<'a> {
    console: Option<&'a Console>,
    to: io::StdoutLock<'static>,
}

impl Write for ConsoleStdout<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.console.take().map(Console::hide);
        self.to.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}
