//! Copies a table as typed batches. With `show`, it writes what it learns as lines instead.
#![cfg_attr(not(target_family = "wasm"), allow(dead_code))]

wit_bindgen::generate!({ path: "../../../wit", world: "app" });

use mr::app::batches::{self, Array, Batch};
use mr::app::description::{ColumnKind, ColumnSpec, Output, Param, Source, Table};
use mr::app::scans::{self, Comparison, Node};
use mr::app::types::{Column, Pairs};
use mr::app::{column_types, job, task};

const PARAMS: [&str; 6] = ["input", "fields", "condition", "show", "fault", "fail-at"];

struct Columnar;

#[cfg(target_family = "wasm")]
export!(Columnar);

fn param(name: &str) -> String {
    job::param(name).unwrap_or_default()
}

/// Names and types: all the table's, or those of `fields=a;b=int32`. `fields=;` names none.
fn fields() -> Result<Vec<(String, String)>, String> {
    let schema = batches::table_schema(&param("input"), &[]).ok_or("no such table")?;
    let all = schema.into_iter().map(|column| (column.name, column.column_type));
    let (all, named): (Vec<_>, _) = (all.collect(), param("fields"));
    if named.is_empty() {
        return Ok(all);
    }
    let field = |field: &str| match field.split_once('=') {
        Some((name, of)) => Ok((name.into(), of.into())),
        None => all.iter().find(|it| it.0 == field).cloned().ok_or(format!("no field {field}")),
    };
    named.split(';').filter(|field| !field.is_empty()).map(field).collect()
}

fn kind(of: &str) -> ColumnKind {
    let words: Vec<_> = of.split(['(', ',', ')']).collect();
    let number = |at: usize| words[at].parse().unwrap();
    match words[0] {
        "text" | "uuid" | "time" => ColumnKind::Text,
        "bytes" => ColumnKind::Bytes,
        "boolean" => ColumnKind::Boolean,
        "integer" | "int8" | "int16" | "int32" => ColumnKind::Integer,
        "unsigned" | "uint8" | "uint16" | "uint32" => ColumnKind::Unsigned,
        "float" | "float32" => ColumnKind::Float,
        "decimal" => ColumnKind::Decimal((number(1), number(2))),
        "date" => ColumnKind::Date,
        "timestamp" => ColumnKind::Timestamp((number(1), words[2] == "utc")),
        _ => ColumnKind::Json,
    }
}

/// Nodes such as `0 >= 5;1 null;any 0 1`.
fn node(text: &str) -> Node {
    let words: Vec<_> = text.split(' ').collect();
    let number = |word: &str| word.parse().unwrap();
    let compare = |comparison| Node::Compare((number(words[0]), comparison, words[2].into()));
    match words[..] {
        ["all", ref inner @ ..] => Node::All(inner.iter().map(|it| number(it)).collect()),
        ["any", ref inner @ ..] => Node::Any(inner.iter().map(|it| number(it)).collect()),
        [field, "null"] => Node::IsNull(number(field)),
        [field, "value"] => Node::IsNotNull(number(field)),
        [_, "=", _] => compare(Comparison::Equal),
        [_, "<", _] => compare(Comparison::Less),
        [_, "<=", _] => compare(Comparison::LessOrEqual),
        [_, ">", _] => compare(Comparison::Greater),
        _ => compare(Comparison::GreaterOrEqual),
    }
}

fn tell(key: &str, value: &[u8]) {
    let column = |item: &[u8]| Column { data: item.into(), ends: vec![item.len() as u32] };
    task::emit(&Pairs { keys: column(key.as_bytes()), values: column(value) });
}

/// Breaks one rule in a batch whose first column is text without a dictionary.
fn spoil(batch: &mut Batch, fault: &str) {
    let first = batch.arrays[0].clone();
    let own = &mut batch.arrays[0];
    match fault {
        "rows" => batch.rows += 1,
        "offsets" => own.offsets[1] = i32::MAX,
        "negative" => own.offsets[0] = -1,
        "utf8" => own.values[0] = 0xFF,
        "validity" => (own.rows, own.validity) = (9, vec![0]),
        "fewer" => batch.arrays.clear(),
        "more" => batch.arrays.push(first),
        "huge" => own.rows = u32::MAX,
        "index" | "repeats" => {
            let rows = if fault == "index" { 1 } else { 1 << 20 };
            let values = i32::from(fault == "index").to_le_bytes().repeat(rows as usize);
            *own = Array { rows, validity: vec![], offsets: vec![], values, has_dictionary: true };
            let (offsets, values) = (vec![0, 1 << 20], vec![b'x'; 1 << 20]);
            batch.arrays.push(Array { rows: 1, offsets, values, ..first });
            batch.rows = rows;
        }
        _ => {}
    }
}

impl Guest for Columnar {
    fn describe() -> Manifest {
        let param =
            |name: &str| Param { name: name.into(), about: "".into(), default: Some("".into()) };
        Manifest { name: "columnar".into(), about: String::new(), params: PARAMS.map(param).into() }
    }

    fn plan() -> Result<Vec<Step>, String> {
        let (names, types): (Vec<_>, Vec<_>) = fields()?.into_iter().unzip();
        if param("show") == "statistics" {
            return Err(format!("{:?}", scans::table_statistics(&param("input"), &names)));
        }
        if param("fault") != "undeclared" {
            batches::declare_batches(0, 0, &types);
        }
        let nodes: Vec<_> = param("condition").split_terminator(';').map(node).collect();
        scans::declare_condition(0, 0, &nodes);
        let spec =
            |(name, of): (&String, &String)| ColumnSpec { name: name.into(), kind: kind(of) };
        let fields: Vec<_> = names.iter().zip(&types).map(spec).collect();
        let mut output = Output::Pairs((ColumnKind::Text, ColumnKind::Bytes));
        if param("show").is_empty() {
            output = Output::Rows(fields.clone());
            names
                .iter()
                .zip(&types)
                .try_for_each(|(it, of)| column_types::declare_type("", it, of))?;
        }
        let sources = vec![Source::Rows(Table { input: param("input"), fields })];
        Ok(vec![Step { name: "copy".into(), sources, shuffle: None, sides: vec![], output }])
    }

    fn run_map(_: u32, _: u32) -> Result<(), String> {
        let (show, fail_at) = (param("show"), param("fail-at").parse().ok());
        if show == "schema" {
            fields()?.iter().for_each(|(name, of)| tell(name, of.as_bytes()));
        }
        if show == "doubts" {
            for column in batches::table_schema(&param("input"), &[]).unwrap_or_default() {
                column.doubt.iter().for_each(|doubt| tell(&column.name, doubt.as_bytes()));
            }
        }
        while let Some(mut batch) = batches::next_batch() {
            task::count("rows", batch.rows.into());
            let mut numbers = batch.arrays.iter().flat_map(|it| it.values.as_chunks().0);
            if fail_at.is_some_and(|at| numbers.any(|it| i64::from_le_bytes(*it) == at)) {
                return Err("that number".into());
            }
            match show.as_str() {
                "" => {
                    spoil(&mut batch, &param("fault"));
                    batches::emit_batch("", &batch)
                }
                "shapes" => {
                    let coded = batch.arrays.iter().filter(|it| it.has_dictionary).count();
                    let bytes: usize = batch.arrays.iter().map(|it| it.values.len()).sum();
                    tell(&batch.rows.to_string(), format!("{coded} {bytes}").as_bytes())
                }
                "bytes" => batch.arrays.iter().for_each(|it| tell("", &it.values)),
                _ => {}
            }
        }
        Ok(())
    }

    fn run_reduce(_: u32) -> Result<(), String> {
        Ok(())
    }

    fn show_key(_: u32, _: Vec<u8>) -> String {
        String::new()
    }
}
