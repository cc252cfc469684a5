//! Works with a copy of itself as its partner, as a script does with the query runtime. The copy
//! carries the file `role`, and runs the first step, unless the plan is cautious. The app turns that
//! step's lines to capitals for it. The parameter `with` lists what else the job does.
#![cfg_attr(not(target_family = "wasm"), allow(dead_code))]

wit_bindgen::generate!({ path: "../../../wit", world: "runtime" });

use mr::app::description::{ColumnKind, ColumnSpec, Output, Param, Shuffle, Source, Table};
use mr::app::programs::{self, StepProgram};
use mr::app::types::{Column, Field, Pairs};
use mr::app::{batches, job, outputs, partner, sizes, task};
use std::hint::black_box;
use std::time::UNIX_EPOCH;

const RAISED: &str =
    "Traceback (most recent call last):\n  File \"job.py\", line 3, in f\nValueError: raised";

struct Paired;

#[cfg(target_family = "wasm")]
export!(Paired);

fn with(word: &str) -> bool {
    job::param("with").is_some_and(|all| all.split(',').any(|it| it == word))
}

fn role() -> String {
    std::fs::read_to_string("/role").unwrap_or("app".into())
}

fn call(request: &str) -> Result<String, String> {
    partner::call(request.as_bytes()).map(|reply| String::from_utf8(reply).unwrap())
}

fn hold(mebibytes: usize) {
    black_box(Vec::<u8>::with_capacity(mebibytes << 20)).leak();
}

fn seconds() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn program(code: &str) -> StepProgram {
    StepProgram {
        code: code.into(),
        whole: Vec::new(),
        most_bytes: None,
        has_blocks: false,
        is_tentative: false,
        leaves_notes: false,
    }
}

fn step(source: Source) -> Step {
    let output = Output::Pairs((ColumnKind::Text, ColumnKind::Text));
    Step { name: String::new(), sources: vec![source], shuffle: None, sides: Vec::new(), output }
}

fn texts(names: &[&str]) -> Vec<ColumnSpec> {
    names.iter().map(|&name| ColumnSpec { name: name.into(), kind: ColumnKind::Text }).collect()
}

fn table(fields: &[&str]) -> Source {
    Source::Rows(Table { input: "t".into(), fields: texts(fields) })
}

fn column(text: &str) -> Column {
    Column { data: text.into(), ends: vec![text.len() as u32] }
}

fn items(column: &Column) -> impl Iterator<Item = &str> {
    let starts = [0].into_iter().chain(column.ends.iter().copied());
    let item = |(start, &end)| str::from_utf8(&column.data[start as usize..end as usize]).unwrap();
    starts.zip(&column.ends).map(item)
}

fn row(cells: &[&str]) -> Vec<Field> {
    cells.iter().map(|cell| Field { values: column(cell), nulls: Vec::new() }).collect()
}

fn declare_first() {
    let is_quick = role() != "app";
    let is_tentative = with("tentative") && is_quick || with("stubborn");
    let first = StepProgram {
        has_blocks: is_quick,
        is_tentative,
        leaves_notes: with("notes"),
        ..program("")
    };
    programs::declare_program(0, &first);
}

/// The second step outgrows its size, the third leaves notes in its reduce, and the last reads a
/// table into columns that tell what the plan was told.
fn steps_after_notes() -> Vec<Step> {
    assert!(batches::table_schema("t", &[]).is_some());
    let placeholders =
        |last| vec![step(table(&["a", "b"])), Step { sides: vec![0], ..step(Source::Step(last)) }];
    let Some(revision) = programs::current_revision() else { return placeholders(0) };
    assert!(!sizes::table_is_small("t", &["a".into()]));
    assert!(!with("bad-revision") || programs::job_demands().cautious);
    println!("revising");
    let reducers = Some(if with("many-reducers") { 100_000 } else { 3 });
    let shuffle = Some(Shuffle { total_order: false, sort_values: false, reduces: true, reducers });
    let mut steps = vec![step(Source::Step(0)), Step { shuffle, ..step(Source::Step(1)) }];
    programs::declare_program(1, &StepProgram { most_bytes: Some(0), ..program("") });
    programs::declare_program(2, &StepProgram { leaves_notes: true, ..program("") });
    if revision.notes.len() < 2 {
        return [steps, placeholders(2)].concat();
    }
    let told = format!("{:?}", (revision.notes, revision.outgrown[0].0)).replace(['"', ','], "");
    programs::declare_program(3, &program(&told));
    let field = if with("new-field") { "c" } else { "b" };
    steps.push(Step { output: Output::Rows(texts(&["cell", "told"])), ..step(table(&[field])) });
    steps
}

/// What a script's function would do with one line.
fn capitals(line: &str) -> Result<String, String> {
    match line {
        "raise" => return Err(RAISED.into()),
        "panic" => panic!("in a function"),
        "hang" => loop {
            black_box(0);
        },
        "hold" => hold(40),
        "clock" => return Ok(seconds().to_string()),
        "call back" => return call(""),
        _ => {}
    }
    task::count("lines", 1);
    Ok(line.to_uppercase())
}

fn next_lines() -> Option<String> {
    match with("typed") {
        true => task::next_rows().map(|it| Vec::from_iter(items(&it[0].values)).join("\n")),
        false => task::next_lines().map(|lines| String::from_utf8(lines).unwrap()),
    }
}

fn map_lines() -> Result<(), String> {
    let role = role();
    // As the query runtime does.
    let clock = (role != "app").then(seconds);
    assert!(clock.is_none_or(|it| it == 946_684_800));
    while let Some(lines) = next_lines() {
        for line in lines.lines() {
            match line {
                "odd" | "13" if role != "app" => return Err("too odd for the quick way".into()),
                "hold" => hold(40),
                _ => {}
            }
            let key = if role == "app" { capitals(line) } else { call(line) }?;
            task::emit(&Pairs { keys: column(&key), values: column(&role) });
            programs::leave_note(line);
            if with("named") {
                outputs::emit_to("seen", &row(&[line]));
            }
        }
    }
    Ok(())
}

impl Guest for Paired {
    fn describe() -> Manifest {
        let param = Param { name: "with".into(), about: String::new(), default: Some("".into()) };
        Manifest { name: "paired".into(), about: String::new(), params: vec![param] }
    }

    fn plan() -> Result<Vec<Step>, String> {
        let demands = programs::job_demands();
        assert_eq!(demands.output_format.as_deref(), with("jsonl").then_some("jsonl"));
        match with("alone") || demands.cautious && with("tentative") {
            true => declare_first(),
            false => drop(call("plan")?),
        }
        if with("named") {
            outputs::declare_output("seen", &texts(&["line"]));
        }
        programs::declare_program(1, &program(""));
        let later = if with("notes") { steps_after_notes() } else { vec![step(Source::Step(0))] };
        let source = match with("typed") {
            true => Source::Rows(Table { input: "".into(), fields: job::input_kinds("", &[])? }),
            false => Source::Lines(String::new()),
        };
        Ok([vec![step(source)], later].concat())
    }

    fn serve() -> Result<(), String> {
        match &*String::from_utf8(partner::request()).unwrap() {
            "plan" if with("bad-plan") => panic!("in the partner's plan"),
            "plan" => declare_first(),
            line => partner::reply(capitals(line)?.as_bytes()),
        }
        Ok(())
    }

    fn run_map(step: u32, _: u32) -> Result<(), String> {
        if step == 0 {
            return map_lines();
        }
        assert_eq!(role(), "app");
        if with("greedy") && step != 2 && (step == 3 || !with("notes")) {
            hold(200);
        }
        let told = String::from_utf8(programs::program()).unwrap();
        while let Some(fields) = (step == 3).then(task::next_rows).flatten() {
            items(&fields[0].values).for_each(|cell| task::emit_rows(&row(&[cell, &told])));
        }
        while let Some(pairs) = (step != 3).then(task::next_pairs).flatten() {
            assert!(items(&pairs.keys).all(|key| key != "LATE"), "in the second step");
            programs::leave_note("of a map that is shuffled, or of a step that leaves none");
            task::emit(&pairs);
        }
        Ok(())
    }

    fn run_reduce(_: u32) -> Result<(), String> {
        while task::next_groups().is_some() {}
        programs::leave_note("reduced");
        Ok(())
    }

    fn show_key(_: u32, _: Vec<u8>) -> String {
        String::new()
    }
}
