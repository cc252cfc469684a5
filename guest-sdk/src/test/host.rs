//! The imports of the app interface, served from this thread's memory.

use super::Settings;
use crate::wit::mr::app::loops::StepLoop;
use crate::wit::{ColumnSpec, Field, Groups, Pairs};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};

pub(super) type Pair = (Vec<u8>, Vec<u8>);

pub(super) enum Batch {
    Bytes(Vec<u8>),
    Rows(Vec<Field>),
    Pairs(Pairs),
    Groups(Groups),
}

#[derive(Default)]
pub(super) struct Host {
    pub settings: Settings,
    pub counters: BTreeMap<String, u64>,
    /// The text of each named output.
    pub named: BTreeMap<String, String>,
    pub loops: Vec<StepLoop>,
    pub round: u32,
    pub task: Task,
}

#[derive(Default)]
pub(super) struct Task {
    pub batches: VecDeque<Batch>,
    pub sides: BTreeMap<u32, Pairs>,
    pub file_name: String,
    pub file_index: u32,
    pub ids: Vec<u64>,
    pub lines_are_text: bool,
    pub writes_pairs: bool,
    /// A row is a key with tabs between its cells.
    pub emitted: Vec<Pair>,
    pub rejected: Option<String>,
}

thread_local! {
    pub(super) static HOST: RefCell<Host> = RefCell::default();
}

fn task<R>(work: impl FnOnce(&mut Task) -> R) -> R {
    HOST.with_borrow_mut(|host| work(&mut host.task))
}

pub fn param(name: &str) -> Option<String> {
    HOST.with_borrow(|host| host.settings.params.get(name).cloned())
}

pub fn input_columns(input: &str, _wanted: &[String]) -> Result<Vec<ColumnSpec>, String> {
    HOST.with_borrow(|host| {
        let file = host.settings.files.iter().find(|file| file.input == input);
        let file = file.ok_or_else(|| format!("the input `{input}` has no file"))?;
        Ok(file.header().iter().map(Into::into).collect())
    })
}

pub fn input_types(input: &str, wanted: &[String]) -> Result<Vec<String>, String> {
    Ok(vec!["text".into(); input_columns(input, wanted)?.len()])
}

/// Tests write text, which has no types.
pub fn declare_type(_output: &str, _column: &str, _column_type: &str) -> Result<(), String> {
    Ok(())
}

pub fn peek_kinds(_input: &str, wanted: &[String]) -> Option<Vec<ColumnSpec>> {
    Some(wanted.iter().map(|name| (&crate::Field::from(name)).into()).collect())
}

/// Tests write text, so no source takes batches.
pub fn stored_types(_input: &str, fields: &[String]) -> Vec<Option<String>> {
    vec![None; fields.len()]
}

pub fn declare_batches(_step: u32, _source: u32, _types: &[String]) {}

pub fn next_batch() -> Option<crate::wit::Batch> {
    None
}

/// As under `mr pipe`.
pub fn table_is_small(_input: &str, _wanted: &[String]) -> bool {
    false
}

pub fn read_file(name: &str, offset: u64, len: u32) -> Result<Vec<u8>, String> {
    HOST.with_borrow(|host| {
        let bytes =
            host.settings.side_files.get(name).ok_or_else(|| format!("no side file `{name}`"))?;
        Ok(bytes[offset as usize..].iter().take(len as usize).copied().collect())
    })
}

macro_rules! next {
    ($($name:ident $variant:ident $type:ty;)*) => {$(
        pub fn $name() -> Option<$type> {
            match task(|task| task.batches.pop_front())? {
                Batch::$variant(batch) => Some(batch),
                _ => unreachable!("a task reads what its plan names"),
            }
        }
    )*};
}

next! {
    next_file Bytes Vec<u8>;
    next_rows Rows Vec<Field>;
    next_pairs Pairs Pairs;
    next_groups Groups Groups;
}

pub fn next_records() -> Option<(Vec<u8>, Vec<u32>)> {
    let lines = next_file()?;
    task(|task| task.lines_are_text = str::from_utf8(&lines).is_ok());
    Some((lines, Vec::new()))
}

pub fn lines_are_text() -> bool {
    task(|task| task.lines_are_text)
}

/// A test's cells are given as they are, even for a field of JSON.
pub fn rows_are_csv() -> bool {
    false
}

pub fn next_side(step: u32) -> Option<Pairs> {
    task(|task| task.sides.remove(&step))
}

pub fn source_name() -> String {
    task(|task| task.file_name.clone())
}

pub fn source_index() -> u32 {
    task(|task| task.file_index)
}

pub fn record_ids() -> Vec<u64> {
    task(|task| task.ids.clone())
}

pub fn emit(Pairs { keys, values }: &Pairs) {
    task(|task| task.emitted.extend(keys.iter().map(Vec::from).zip(values.iter().map(Vec::from))));
}

pub fn emit_routed(pairs: &Pairs, _routes: &[u32]) {
    emit(pairs);
}

pub fn emit_rows(fields: &[Field]) {
    if task(|task| task.writes_pairs) {
        return emit(&Pairs { keys: fields[0].values.clone(), values: fields[1].values.clone() });
    }
    task(|task| task.emitted.extend(lines(fields).map(|line| (line, Vec::new()))));
}

/// Each row, with tabs between its cells.
fn lines(fields: &[Field]) -> impl Iterator<Item = Vec<u8>> {
    let cells = |row| fields.iter().map(|field| field.values.get(row)).collect::<Vec<_>>();
    (0..fields[0].values.len()).map(move |row| cells(row).join(&b'\t'))
}

pub fn declare_output(name: &str, columns: &[ColumnSpec]) {
    let header = columns.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join("\t") + "\n";
    HOST.with_borrow_mut(|host| _ = host.named.entry(name.into()).or_insert(header));
}

/// A test's main output is always its `text`.
pub fn name_main_output(_name: &str) {}

pub fn emit_to(name: &str, fields: &[Field]) {
    let text = lines(fields).map(|line| String::from_utf8_lossy(&line).into_owned() + "\n");
    HOST.with_borrow_mut(|host| host.named.entry(name.into()).or_default().extend(text));
}

pub fn declare_loop(step_loop: &StepLoop) {
    HOST.with_borrow_mut(|host| host.loops.push(step_loop.clone()));
}

pub fn round() -> u32 {
    HOST.with_borrow(|host| host.round)
}

pub fn count(counter: &str, by: u64) {
    HOST.with_borrow_mut(|host| *host.counters.entry(counter.into()).or_default() += by);
}

pub fn reject(_index: u32, reason: &str) {
    task(|task| task.rejected = task.rejected.take().or(Some(reason.into())));
}
