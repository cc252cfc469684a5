//! The clocks and random numbers that an app sees, and what it has tried to reach.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Unless the job has a time of its own, the wall clock starts at 2000-01-01T00:00:00Z.
const DEFAULT_START: Duration = Duration::from_secs(946_684_800);
/// Both clocks move on by this much when they are read, so that waiting on them ends.
pub const NANOS_PER_READING: u64 = 1_000;

const USE_FILE: &str =
    "apps cannot open files: pass one with --file NAME=PATH and read it as a side file";
const USE_INPUT: &str =
    "apps have no network: fetch the data first, and pass it with --file NAME=PATH or as an input";
const USE_PARAM: &str = "apps have no environment variables: pass a value with --param NAME=VALUE";

/// All of the outside that an app sees. It depends on the task alone.
#[derive(Clone)]
pub struct WasiState {
    /// The wall clock's first reading, since 1970.
    start: Duration,
    /// False if `start` is the same whatever the job's time.
    pub has_job_clock: bool,
    pub nanos: u64,
    pub random: blake3::OutputReader,
    /// The adapter for WASI 0.1 lists folders as a matter of course, after it opens standard input.
    pub opened_stdin: bool,
    pub listed_folders: bool,
    pub tried_network: bool,
}

impl WasiState {
    pub fn new(seed: &str, has_job_clock: bool, now: Option<SystemTime>) -> WasiState {
        let now = now.filter(|_| has_job_clock);
        let random = blake3::Hasher::new().update(seed.as_bytes()).finalize_xof();
        WasiState {
            start: now.and_then(|now| now.duration_since(UNIX_EPOCH).ok()).unwrap_or(DEFAULT_START),
            has_job_clock,
            nanos: 0,
            random,
            opened_stdin: false,
            listed_folders: false,
            tried_network: false,
        }
    }

    /// What to use in place of what the app tried. `message` is what it said when it failed.
    pub fn advice(&self, message: &str) -> Vec<&'static str> {
        let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let file =
            self.listed_folders && !self.opened_stdin || says(&["No such file", "pre-opened"]);
        let variable = says(&["NotPresent", "environment variable"]);
        let all = [(file, USE_FILE), (self.tried_network, USE_INPUT), (variable, USE_PARAM)];
        all.into_iter().filter_map(|(tried, advice)| tried.then_some(advice)).collect()
    }

    pub fn now(&mut self) -> u64 {
        self.sleep_until(self.nanos.saturating_add(NANOS_PER_READING));
        self.nanos
    }

    pub fn wall_clock(&mut self) -> Duration {
        self.start + Duration::from_nanos(self.now())
    }

    pub fn sleep_until(&mut self, nanos: u64) {
        self.nanos = self.nanos.max(nanos);
    }

    pub fn random(&mut self) -> u64 {
        let mut bytes = [0; 8];
        self.random.fill(&mut bytes);
        u64::from_le_bytes(bytes)
    }
}
