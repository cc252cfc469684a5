//! Watching a job: standard error, `--status` and `--report FILE.html`.

mod browser;
mod console;
mod figures;
mod losses;
mod operations;
mod server;

use crate::support::{Dir, Process, app, free_address, run, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

/// Fit for a file's name too.
const HTML: &str = "<img src=x onerror=\"alert('&amp;')\">";

/// A job of three maps with no worker of its own. The first map counts and panics in HTML, and the
/// last never ends, so whatever a test waits for stays there to be seen.
struct Stalled {
    job: Process,
    dir: Dir,
    listen: String,
    /// Of its status server.
    address: String,
}

impl Stalled {
    fn start(args: &str) -> Stalled {
        let dir = Dir::new();
        let file = |text: &str| format!("{text}\n{}\n", " ".repeat(998 - text.len()));
        dir.write(&format!("in/{HTML}"), file(&format!("count {HTML}\npanic {HTML}")));
        dir.write("in/b", file("some words")).write("in/c", file("stall HERE"));
        Stalled::watch(dir, "witness", &format!("--split-size 1000 --max-bad-records 1 {args}"))
    }

    /// Any other job on `in` that does not end.
    fn watch(dir: Dir, name: &str, args: &str) -> Stalled {
        let listen = free_address();
        run(&mut dir.mr("keygen keys")).ok();
        let mut command = dir.mr(&format!(
            "run in --app-timeout 1h --status 0 --threads 0 --listen {listen} --keys keys {args}"
        ));
        command.args(["--app", &app(name)]).stderr(File::create(dir.path("log")).unwrap());
        let job = Process::spawn(&mut command);
        let address = wait_for("the page's URL", || {
            let log = fs::read_to_string(dir.path("log")).unwrap();
            assert!(!log.contains("error:"), "{log}");
            Some(log.split_once("status page: http://")?.1.split_once('/')?.0.to_owned())
        });
        Stalled { job, dir, listen, address }
    }

    fn worker(&self) -> Process {
        let args = format!("worker --join {} --keys keys --threads 1", self.listen);
        Process::spawn(self.dir.mr(&args).stderr(Stdio::null()))
    }

    fn get(&self, path: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream
            .write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes())
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.1 200"), "{response}");
        response.split_once("\r\n\r\n").unwrap().1.into()
    }

    fn report(&self) -> Value {
        serde_json::from_str(&self.get("/api/job")).unwrap()
    }

    /// Waits for a report that `suits`.
    #[track_caller]
    fn until(&self, what: &str, suits: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || Some(self.report()).filter(&suits))
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.job.0), signal).unwrap();
    }

    /// Starts a worker, and gives it and the report once it has reached the last map.
    fn reach_the_stall(&self) -> (Process, Value) {
        let worker = self.worker();
        let stalled =
            |report: &Value| report["phases"][0]["done"] == 2 && count(report, "running") == 1;
        (worker, self.until("the last map", stalled))
    }

    fn interrupt(mut self) -> Dir {
        self.signal(Signal::TERM);
        assert_eq!(self.job.wait(), Some(130));
        self.dir
    }
}

/// The attempts with this outcome.
fn count(report: &Value, outcome: &str) -> usize {
    report["attempts"].as_array().unwrap().iter().filter(|it| it["outcome"] == outcome).count()
}

/// The markup of one section of a page.
fn section<'a>(page: &'a str, id: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!("<section id='{id}'>")).unwrap();
    rest.split_once("</section>").unwrap().0
}
