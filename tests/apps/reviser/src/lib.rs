//! Hands one pair down a chain of steps, and has its plan revised after the third. The parameter
//! `fault` names a rule of `wit/programs.wit` or `wit/operations.wit` to break on the way.
#![cfg_attr(not(target_family = "wasm"), allow(dead_code))]

wit_bindgen::generate!({ path: "../../../wit", world: "engine" });

use mr::app::description::{ColumnKind, Output, Param, Source};
use mr::app::operations::{self, Operation};
use mr::app::programs::{self, StepProgram};
use mr::app::types::{Column, Pairs};
use mr::app::{batches, job, task};

/// The first step whose output is too large.
const OUTGROWN: u32 = 2;

struct Reviser;

#[cfg(target_family = "wasm")]
export!(Reviser);

fn fault() -> String {
    job::param("fault").unwrap_or_default()
}

fn step(number: u32) -> Step {
    Step {
        name: "pass".into(),
        sources: Vec::from_iter(number.checked_sub(1).map(Source::Step)),
        shuffle: None,
        sides: Vec::new(),
        output: Output::Pairs((ColumnKind::Text, ColumnKind::Text)),
    }
}

fn program(code: impl Into<Vec<u8>>, most_bytes: Option<u64>) -> StepProgram {
    StepProgram {
        code: code.into(),
        whole: Vec::new(),
        most_bytes,
        has_blocks: true,
        is_tentative: false,
        leaves_notes: false,
    }
}

fn operation(name: &str) -> Operation {
    let (name, file, code) = (name.into(), String::new(), String::new());
    Operation { name, is_of_reduce: false, file, line: 1, code, compilation: None }
}

fn spoil_first() {
    let whole = |whole| StepProgram { whole, ..program("", None) };
    match &*fault() {
        "no-such-step" => programs::declare_program(99, &program("", None)),
        "many-steps" => {
            (0..u32::MAX).for_each(|it| programs::declare_program(it, &program("", None)))
        }
        "large" => loop {
            programs::declare_program(0, &program(vec![0; 1 << 20], None));
        },
        "large-draft" => programs::keep_draft(&vec![0; 5 << 20]),
        "no-such-source" => programs::declare_program(1, &whole(vec![1])),
        "many-sources" => programs::declare_program(1, &whole(vec![0; 2_000])),
        "revise-last" => programs::declare_program(OUTGROWN + 1, &program("", Some(0))),
        "long-name" => operations::declare_operations(0, &[operation(&"x".repeat(2_000))]),
        "watch-nothing" => operations::watch_operation(&[], 0, 0),
        "operations" => (0..3).for_each(|step| {
            operations::declare_operations(step, &vec![operation("pass"); 6_000]);
        }),
        "program" => drop(programs::program()),
        "partitions" => _ = programs::partitions(),
        "skip-input" => programs::skip_input(),
        _ => {}
    }
}

fn spoil_revised(steps: &mut [Step]) {
    let last = steps.last_mut().unwrap();
    match &*fault() {
        "output" => last.output = Output::Pairs((ColumnKind::Bytes, ColumnKind::Bytes)),
        "input" => last.sources.push(Source::Lines("secret".into())),
        "gone" => last.sides.push(0),
        "schema" => assert!(batches::table_schema("secret", &[]).is_none()),
        _ => {}
    }
}

impl Guest for Reviser {
    fn describe() -> Manifest {
        let param = Param { name: "fault".into(), about: String::new(), default: Some("".into()) };
        Manifest { name: "reviser".into(), about: String::new(), params: vec![param] }
    }

    fn plan() -> Result<Vec<Step>, String> {
        let revision = programs::current_revision();
        let revisions = revision.as_ref().map_or(0, |it| it.outgrown.len() as u32);
        let code = revision.map_or("first".into(), |it| it.draft);
        let is_short = revisions > 0 && fault() == "short";
        let last = if is_short { OUTGROWN } else { OUTGROWN + revisions + 1 };
        let mut steps = Vec::from_iter((0..=last).map(step));
        for number in 0..=last {
            let program = match (&*fault(), number + 1 == last) {
                ("endless", true) => program(vec![0; 3 << 20], Some(0)),
                (_, is_watched) => program(&*code, (is_watched && revisions == 0).then_some(0)),
            };
            programs::declare_program(number, &program);
        }
        programs::keep_draft(b"revised");
        if revisions == 0 {
            spoil_first()
        } else {
            spoil_revised(&mut steps)
        }
        Ok(steps)
    }

    /// Emits its step's number and program, and reads nothing.
    fn run_map(step: u32, _: u32) -> Result<(), String> {
        if fault() == "declare-in-task" {
            programs::declare_program(step + 1, &program("forged", None));
            programs::keep_draft(b"forged");
            assert!(programs::input_names().is_empty() && programs::current_revision().is_none());
        }
        if fault() == "operations" {
            static RUNNING: [u32; 1] = [u32::MAX];
            operations::watch_operation(&RUNNING, u32::MAX, u32::MAX);
            for number in [0, 0, 9_999, u32::MAX] {
                operations::count_rows(number, u64::MAX, 1);
            }
        }
        programs::skip_input();
        assert!(task::next_pairs().is_none());
        let column = |mut data: Vec<u8>| {
            data.truncate(9);
            Column { ends: vec![data.len() as u32], data }
        };
        let (keys, values) = (column(step.to_string().into()), column(programs::program()));
        task::emit(&Pairs { keys, values });
        Ok(())
    }

    fn run_reduce(_: u32) -> Result<(), String> {
        Err("it has no reduce".into())
    }

    fn show_key(_: u32, _: Vec<u8>) -> String {
        String::new()
    }
}
