//! Counts whole lines against the raw interface, and commits `fault` in `phase` on the line `bad`.
#![cfg_attr(not(target_family = "wasm"), allow(dead_code))]

mod faults;

wit_bindgen::generate!({ path: "../../../wit", world: "app" });

use mr::app::description::{ColumnKind, Output, Param, Shuffle, Source};
use mr::app::types::{Column, Pairs};
use mr::app::{job, task};

/// `describe` has no parameters, so a test writes its fault over the dots in the built component.
static DESCRIBE_FAULT: [u8; 32] = *b"in describe:....................";

struct Hostile;

#[cfg(target_family = "wasm")]
export!(Hostile);

/// The fault for `phase`, or "".
fn fault_in(phase: &str) -> String {
    job::param("fault")
        .filter(|_| job::param("phase").as_deref() == Some(phase))
        .unwrap_or_default()
}

fn column(item: &[u8]) -> Column {
    Column { data: item.into(), ends: vec![item.len() as u32] }
}

fn pair(key: &[u8], value: &[u8]) -> Pairs {
    Pairs { keys: column(key), values: column(value) }
}

impl Guest for Hostile {
    fn describe() -> Manifest {
        let fault = std::str::from_utf8(&std::hint::black_box(&DESCRIBE_FAULT)[12..]).unwrap();
        faults::commit(fault.trim_end_matches('.')).unwrap();
        let param = |name: &str| Param {
            name: name.into(),
            about: String::new(),
            default: Some(String::new()),
        };
        Manifest {
            name: "hostile".into(),
            about: String::new(),
            params: vec![param("fault"), param("phase")],
        }
    }

    fn plan() -> Result<Vec<Step>, String> {
        let mut step = Step {
            name: "count".into(),
            sources: vec![Source::Lines(String::new())],
            shuffle: Some(Shuffle {
                total_order: false,
                sort_values: false,
                reduces: true,
                reducers: None,
            }),
            sides: Vec::new(),
            output: Output::Pairs((ColumnKind::Text, ColumnKind::Integer)),
        };
        match fault_in("plan").as_str() {
            "no-steps" => return Ok(Vec::new()),
            "many-steps" => return Ok(vec![step; 1_025]),
            "own-output" => step.sources = vec![Source::Step(0)],
            "own-side" => step.sides = vec![0],
            "no-reducers" => step.shuffle.as_mut().unwrap().reducers = Some(0),
            "many-reducers" => step.shuffle.as_mut().unwrap().reducers = Some(u32::MAX),
            "most-reducers" => step.shuffle.as_mut().unwrap().reducers = Some(100_000),
            "most-tasks" => {
                step.shuffle.as_mut().unwrap().reducers = Some(100_000);
                return Ok(vec![step; 256]);
            }
            "huge-name" => step.name = "x".repeat(32 << 20),
            fault => faults::commit(fault)?,
        }
        Ok(vec![step])
    }

    fn run_map(_: u32, _: u32) -> Result<(), String> {
        let mut run = Run::start("map")?;
        while let Some(lines) = task::next_lines() {
            for (index, line) in (0..).zip(lines[..lines.len() - 1].split(|&byte| byte == b'\n')) {
                task::emit(&pair(line, b""));
                if !run.record(index, line)? {
                    return Ok(());
                }
            }
        }
        run.finish()
    }

    fn run_reduce(_: u32) -> Result<(), String> {
        let (mut run, mut total) = (Run::start("reduce")?, 0);
        while let Some(groups) = task::next_groups() {
            let mut start = 0;
            for (index, (&end, count)) in (0..).zip(groups.keys.ends.iter().zip(groups.counts)) {
                let key =
                    &groups.keys.data[std::mem::replace(&mut start, end as usize)..end as usize];
                total += count;
                if !groups.continues {
                    task::emit(&pair(key, std::mem::take(&mut total).to_string().as_bytes()));
                    if !run.record(index, key)? {
                        return Ok(());
                    }
                }
            }
        }
        run.finish()
    }

    fn show_key(_: u32, key: Vec<u8>) -> String {
        assert!(job::param("fault").as_deref() != Some("shy"), "no key to show");
        if job::param("fault").as_deref() == Some("dawdling") {
            (0..5_000_000).for_each(|round| _ = std::hint::black_box(round));
            return "slowly".into();
        }
        String::from_utf8_lossy(&key).into_owned()
    }
}

/// The faults that depend on more than the record at hand.
struct Run {
    phase: &'static str,
    fault: String,
    records: u64,
    met_bad: bool,
}

impl Run {
    fn start(phase: &'static str) -> Result<Run, String> {
        let fault = fault_in(phase);
        assert!(fault != "at-start", "before any record");
        Ok(Run { phase, fault, records: 0, met_bad: false })
    }

    /// Says whether to go on.
    fn record(&mut self, index: u32, record: &[u8]) -> Result<bool, String> {
        self.records += 1;
        task::count(self.phase, 1);
        assert!(self.fault != "worn-out" || self.records < 1000, "too many records");
        if record.starts_with(b"bad") {
            self.met_bad = true;
            match self.fault.as_str() {
                "early-return" => return Ok(false),
                "reject" | "dawdling" => task::reject(index, "not to my taste"),
                "picky" => panic!("not this one"),
                "shy" => panic!("and no key either"),
                "worn-out" | "put-off" | "at-end" => {}
                fault => faults::commit(fault)?,
            }
        }
        Ok(true)
    }

    fn finish(self) -> Result<(), String> {
        assert!(self.fault != "picky" || self.records > 0, "no records");
        assert!(self.fault != "at-end", "after every record");
        assert!(self.fault != "put-off" || !self.met_bad, "long after the record");
        Ok(())
    }
}
