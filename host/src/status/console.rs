//! Progress on standard error: a bar on a terminal, plain lines in a log.

use super::stage::Stage;
use super::{summary, units};
use crate::job::limits::{CONSOLE_TICK, LOG_GAP_FIRST, LOG_GAP_MOST};
use crate::job::{Monitor, Notice, PhaseReport, Status, lock};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const BAR: &str =
    "{prefix:.bold} {wide_bar:.cyan/dim} {percent:>3}%  {msg}  {binary_bytes_per_sec}  {eta} left";

/// Shows a job's progress and notices on standard error, from a thread of its own.
pub struct Console {
    screen: Arc<Mutex<Screen>>,
    /// Dropping this ends the thread. Nobody waits for that: a short job must not pay for it.
    _alive: mpsc::Sender<()>,
}

impl Console {
    /// With `quiet`, only warnings and what the app prints.
    pub fn start(monitor: Arc<Monitor>, quiet: bool) -> Console {
        let mode = match quiet {
            true => Mode::Hidden,
            false if ProgressDrawTarget::stderr().is_hidden() => Mode::Log(Pace::new()),
            false => Mode::Terminal(None),
        };
        let screen = Arc::new(Mutex::new(Screen { monitor, quiet, mode }));
        let (alive, ended) = mpsc::channel();
        let shared = screen.clone();
        // Without a thread there is no progress to see, but `finish` still shows every notice.
        let _ = std::thread::Builder::new().name("console".into()).spawn(move || {
            while ended.recv_timeout(CONSOLE_TICK) == Err(RecvTimeoutError::Timeout) {
                lock(&shared).tick();
            }
        });
        Console { screen, _alive: alive }
    }

    /// Clears the progress bar for good, before the result goes to standard output.
    pub fn hide(&self) {
        let mut screen = lock(&self.screen);
        screen.mode = Mode::Hidden;
        screen.show_notices();
    }

    /// Shows the last notices, what was skipped or ran again, and a summary if the job succeeded.
    /// The caller shows the error. Returns at once.
    pub fn finish(self) {
        self.hide();
        let screen = lock(&self.screen);
        let report = screen.monitor.report();
        let mut text = summary::skipped(&report);
        if !screen.quiet {
            text += &summary::reruns(&report);
        }
        if report.status == Status::Succeeded && !screen.quiet {
            text += &summary::success(&report);
        }
        drop(report);
        print(&text);
    }
}

/// A closed standard error is no reason to fail a job.
fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

struct Screen {
    monitor: Arc<Monitor>,
    quiet: bool,
    mode: Mode,
}

enum Mode {
    Hidden,
    /// Each phase gets a new bar, which measures its rate afresh and clears itself when dropped.
    Terminal(Option<ProgressBar>),
    Log(Pace),
}

impl Screen {
    fn tick(&mut self) {
        self.show_notices();
        let report = self.monitor.report();
        let Some(phase) = summary::current(&report).cloned() else { return };
        let title = summary::title(&report, &phase);
        let mut tasks = summary::tasks_done(&phase);
        if let stage @ Stage::WaitingForWorkers = Stage::of(&report) {
            tasks += &format!(", {}", stage.name());
        }
        // Standard error may block, and the coordinator must not wait for that.
        drop(report);
        match &mut self.mode {
            Mode::Hidden => {}
            Mode::Terminal(bar) => draw(bar, title, tasks, &phase),
            Mode::Log(pace) => pace.log(&title, &tasks, &phase),
        }
    }

    fn show_notices(&self) {
        let notices = self.monitor.take_notices();
        let wanted = |notice: &&Notice| !(self.quiet && matches!(notice, Notice::Info(_)));
        let text: String = notices.iter().filter(wanted).map(summary::notice).collect();
        match &self.mode {
            _ if text.is_empty() => {}
            Mode::Terminal(Some(bar)) => bar.suspend(|| print(&text)),
            _ => print(&text),
        }
    }
}

fn draw(shown: &mut Option<ProgressBar>, title: String, tasks: String, phase: &PhaseReport) {
    shown.take_if(|bar| bar.prefix() != title);
    let bar = shown.get_or_insert_with(|| {
        let style = ProgressStyle::with_template(BAR).expect("a valid template");
        let bar = ProgressBar::hidden().with_style(style.progress_chars("━╸─")).with_prefix(title);
        // What was done before now, as by the run that this one resumes, is no part of the rate.
        bar.update(|state| state.set_pos(phase.bytes_done));
        bar.reset_eta();
        bar.set_draw_target(ProgressDrawTarget::stderr());
        bar
    });
    bar.update(|state| {
        state.set_len(phase.bytes.max(phase.bytes_done).max(1));
        state.set_pos(phase.bytes_done);
    });
    bar.set_message(tasks);
}

/// When a log's next progress line is due.
struct Pace {
    began: Instant,
    due: Duration,
}

impl Pace {
    fn new() -> Pace {
        Pace { began: Instant::now(), due: LOG_GAP_FIRST }
    }

    fn log(&mut self, title: &str, tasks: &str, phase: &PhaseReport) {
        let now = self.began.elapsed();
        if now < self.due {
            return;
        }
        self.due = now + now.min(LOG_GAP_MOST);
        print(&format!(
            "{title}: {tasks}, {} of {}, after {}\n",
            units::size(phase.bytes_done),
            units::size(phase.bytes.max(phase.bytes_done)),
            units::time(now.as_secs_f64()),
        ));
    }
}
