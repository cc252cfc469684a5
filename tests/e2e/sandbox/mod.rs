//! Apps that crash, hang, flood and lie: each is contained, and explained.

mod bad_records;
mod components;
mod crafted;
mod diagnosis;
mod greed;
mod limits;
mod partners;
mod programs;
mod rejects;
mod sql;
mod suite;

use crate::support::{Dir, Process, Ran, free_address};
use std::process::Stdio;

/// `count` numbered lines, with `bad` at the start of those whose numbers are given.
fn lines(count: usize, bad: &[usize]) -> String {
    let line =
        |number| format!("{}{number:07}\n", if bad.contains(&number) { "bad " } else { "line " });
    (1..=count).map(line).collect()
}

/// The flags that make `tests/apps/hostile` commit `fault`.
fn commit(fault: &str, phase: &str) -> String {
    format!("--param fault={fault} --param phase={phase}")
}

/// One `mr worker --stay`, which runs every task of the jobs that it is given.
struct Standing {
    dir: Dir,
    address: String,
    worker: Process,
}

impl Standing {
    fn start(flags: &str) -> Standing {
        let (dir, address) = (Dir::new(), free_address());
        dir.shell("mr keygen keys").ok();
        dir.write("healthy.txt", "a\nb\na\n");
        let mut command = dir
            .mr(&format!("worker --join {address} --keys keys --stay --work-dir scratch {flags}"));
        Standing { worker: Process::spawn(command.stderr(Stdio::null())), dir, address }
    }

    fn run(&self, app: &str, args: &str) -> Ran {
        self.dir.run(
            app,
            &format!("--threads 0 --listen {} --keys keys --job-timeout 3m {args}", self.address),
        )
    }

    /// Runs the component `wasm`.
    fn run_bytes(&self, wasm: &[u8], args: &str) -> Ran {
        let cluster = format!("--threads 0 --listen {} --keys keys", self.address);
        let job = format!("mr run --app app.wasm --report report.json --job-timeout 3m {cluster}");
        self.dir.write("app.wasm", wasm).shell(&format!("{job} {args}"))
    }

    /// The most that the worker has had resident.
    fn peak_mib(&self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.worker.0.id())).unwrap();
        let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        peak.parse::<u64>().unwrap().div_ceil(1024)
    }

    #[track_caller]
    fn is_healthy(&mut self) {
        assert_eq!(self.run("hostile", "healthy.txt").ok().text(), "a\t2\nb\t1\n");
        assert_eq!(self.worker.0.try_wait().unwrap(), None);
    }
}
