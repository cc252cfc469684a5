//! Jobs on several processes, and what becomes of them when those fail.

mod chaos;
mod deaths;
mod faults;
mod fixtures;
mod folders;
mod lab;
mod lifecycle;
mod loops;
mod namespaces;
mod peers;
mod resume;
mod sql;
mod steps;

use crate::support::{Dir, Process, free_address, prose, run, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::LazyLock;

/// With the app `slow`: 24 maps and 12 reducers.
const JOB: &str = "in.txt --split-size 4KiB --reducers 12";

/// A folder with keys and an input, and an address to meet at.
struct Cluster {
    dir: Dir,
    address: String,
}

impl Cluster {
    fn new() -> Cluster {
        let dir = Dir::new();
        dir.write("in.txt", &prose(1, 96 << 10, 5_000)[..96 << 10]);
        run(&mut dir.mr("keygen keys")).ok();
        Cluster { dir, address: free_address() }
    }

    /// A coordinator with no worker of its own, writing to `out`.
    fn start(&self, app: &str, args: &str) -> Coordinator {
        self.watch(app, &format!("{args} {}", self.listening()))
    }

    fn listening(&self) -> String {
        format!("--threads 0 --listen {} --keys keys", self.address)
    }

    /// Any job that writes to `out`.
    fn watch(&self, app: &str, args: &str) -> Coordinator {
        self.watch_command(self.dir.job(app, args))
    }

    fn watch_command(&self, mut command: Command) -> Coordinator {
        command.args(["-o", "out", "--status", "0", "--job-timeout", "3m"]);
        let log = self.dir.path("coordinator.log");
        let process = Process::spawn(command.stderr(File::create(&log).unwrap()));
        let mut coordinator = Coordinator { process, log, status: String::new() };
        let log = coordinator.says("status page: http://");
        coordinator.status = log.split("http://").nth(1).unwrap().split('/').next().unwrap().into();
        coordinator
    }

    fn worker_command(&self, args: &str) -> Command {
        let join = format!("worker --join {} --keys keys --threads 1", self.address);
        let mut command = self.dir.mr(&format!("{join} {args}"));
        let log = File::options().append(true).create(true).open(self.dir.path("workers.log"));
        command.stderr(log.unwrap());
        command
    }

    fn worker(&self) -> Process {
        Process::spawn(&mut self.worker_command(""))
    }

    /// Holds the output and the counters of `slow` against those of a run with no fault.
    #[track_caller]
    fn assert_clean(&self, sorted: bool) {
        type Clean = (BTreeMap<String, Vec<u8>>, Value);
        static CLEAN: LazyLock<[Clean; 2]> = LazyLock::new(|| {
            [false, true].map(|sorted| {
                let dir = Cluster::new().dir;
                dir.run("slow", &format!("{JOB} --param sorted={sorted} --param spin=0 -o out"))
                    .ok();
                (dir.parts("out"), dir.report()["counters"].clone())
            })
        });
        let (parts, counters) = &CLEAN[usize::from(sorted)];
        assert!(self.dir.parts("out") == *parts, "the output differs from a clean run's");
        assert_eq!(self.dir.report()["counters"], *counters);
        assert!(!self.dir.path("out.work").exists());
    }
}

struct Coordinator {
    process: Process,
    log: std::path::PathBuf,
    /// The address of its status server.
    status: String,
}

impl Coordinator {
    /// Waits for `text` on its standard error, and gives all of that.
    #[track_caller]
    fn says(&mut self, text: &str) -> String {
        wait_for(text, || {
            let ended = self.process.0.try_wait().unwrap().is_some();
            let log = fs::read_to_string(&self.log).unwrap();
            let found = log.split_once(text).is_some_and(|(_, rest)| rest.contains('\n'));
            assert!(found || !ended, "no {text:?} in:\n{log}");
            found.then_some(log)
        })
    }

    /// Nothing, if the job has ended.
    fn try_report(&self) -> Option<Value> {
        let (mut stream, mut response) = (TcpStream::connect(&self.status).ok()?, String::new());
        let request = "GET /api/job HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
        stream.write_all(request.as_bytes()).ok()?;
        stream.read_to_string(&mut response).ok()?;
        serde_json::from_str(response.split_once("\r\n\r\n")?.1).ok()
    }

    /// Waits for a report that `suits`.
    #[track_caller]
    fn until(&self, what: &str, suits: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || {
            let ended =
                || panic!("ended before {what}:\n{}", fs::read_to_string(&self.log).unwrap());
            Some(self.try_report().unwrap_or_else(ended)).filter(&suits)
        })
    }

    /// Waits until `count` attempts whose task starts with `prefix` have come to an end.
    #[track_caller]
    fn until_ended(&self, prefix: &str, count: usize) -> Value {
        let ended =
            |report: &Value| attempts(report, prefix).filter(|it| it["end"].is_number()).count();
        self.until(prefix, |report| ended(report) >= count)
    }

    #[track_caller]
    fn exits(&mut self, code: i32) {
        assert_eq!(self.process.wait(), Some(code), "{}", fs::read_to_string(&self.log).unwrap());
    }
}

fn attempts<'a>(report: &'a Value, prefix: &'a str) -> impl Iterator<Item = &'a Value> {
    let all = report["attempts"].as_array().unwrap().iter();
    all.filter(move |attempt| attempt["task"].as_str().unwrap().starts_with(prefix))
}

fn with_outcome<'a>(report: &'a Value, outcome: &'a str) -> Vec<&'a Value> {
    attempts(report, "").filter(|attempt| attempt["outcome"] == outcome).collect()
}

fn ran_on(attempt: &Value, worker: &Process) -> bool {
    attempt["worker"].as_str().unwrap().contains(&format!("pid{}@", worker.0.id()))
}

fn signal(process: &Process, signal: Signal) {
    kill_process(Pid::from_child(&process.0), signal).unwrap();
}
