//! A job in memory, with the host's rules for splits, shuffles and revisions. It lets the runtime be
//! tested natively, which takes seconds where building the component takes minutes.

use super::description::{Output, Source, Step};
use super::{Column, ColumnStatistics, Demands, Groups, Pairs, Revision, Statistics, StepProgram};
use crate::{app, batches, task, types};
use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::{cast, max, min};
use datafusion::arrow::datatypes::{DataType, Float64Type, Schema, SchemaRef};
use datafusion::common::Result;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

const REDUCERS: u32 = 3;
/// The pairs of one batch of groups, so that keys continue across batches.
const GROUP_PAIRS: usize = 100;

type Pair = (Vec<u8>, Vec<u8>);

/// What a query runs on, and how.
#[derive(Clone)]
pub struct Job {
    pub tables: BTreeMap<String, RecordBatch>,
    pub params: BTreeMap<String, String>,
    pub demands: Demands,
    pub split_rows: usize,
    /// Stands for a table's real size, to reach the plans of large tables with small ones.
    pub scale: Option<u64>,
}

#[derive(Default)]
struct State {
    job: Option<Job>,
    programs: HashMap<u32, StepProgram>,
    types: HashMap<String, String>,
    revision: Option<Revision>,
    draft: Vec<u8>,
    step: u32,
    batches: VecDeque<RecordBatch>,
    pairs: VecDeque<Pair>,
    sides: HashMap<u32, VecDeque<Pair>>,
    emitted: Vec<(u32, Pair)>,
    result: Vec<super::Batch>,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

fn with<T>(act: impl FnOnce(&mut State) -> T) -> T {
    STATE.with_borrow_mut(act)
}

fn job<T>(act: impl FnOnce(&Job) -> T) -> T {
    with(|state| act(state.job.as_ref().expect("a job is running")))
}

impl Job {
    /// The result's schema and batches, and the names of the steps that ran.
    pub fn run(&self, query: &str) -> Result<(SchemaRef, Vec<RecordBatch>, Vec<String>)> {
        with(|state| *state = State { job: Some(self.clone()), ..State::default() });
        let (mut steps, mut outputs, mut outgrown) = (app::plan(query)?, Vec::new(), Vec::new());
        while let Some(step) = steps.get(outputs.len()) {
            let number = outputs.len() as u32;
            let parts = self.run_step(number, step, &outputs)?;
            let bytes = parts.iter().flatten().map(|pair| pair.1.len() as u64).sum::<u64>();
            let bytes = bytes * self.scale.unwrap_or(1);
            outputs.push(parts);
            if with(|state| state.programs[&number].most_bytes).is_some_and(|most| bytes > most) {
                outgrown.push((number, bytes));
                let outgrown = outgrown.clone();
                with(|state| {
                    state.revision =
                        Some(Revision { draft: state.draft.clone(), outgrown, notes: Vec::new() })
                });
                steps = app::plan(query)?;
            }
        }
        let Output::Rows(columns) = &steps[steps.len() - 1].output else { unreachable!() };
        let state = with(std::mem::take);
        let fields = columns.iter().filter_map(|it| types::field(&it.name, &state.types[&it.name]));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        let rows = state.result.into_iter().map(|batch| batches::import(batch, &schema));
        let rows = rows.collect::<Result<_>>()?;
        Ok((schema, rows, steps.into_iter().map(|step| step.name).collect()))
    }

    fn run_step(
        &self,
        number: u32,
        step: &Step,
        outputs: &[Vec<Vec<Pair>>],
    ) -> Result<Vec<Vec<Pair>>> {
        let run = |batches: Vec<RecordBatch>, pairs: Vec<Pair>, call: &dyn Fn() -> Result<()>| {
            let sides =
                step.sides.iter().map(|&side| (side, outputs[side as usize].concat().into()));
            with(|it| {
                (it.step, it.batches, it.pairs, it.sides) =
                    (number, batches.into(), pairs.into(), sides.collect())
            });
            call().map(|()| with(|state| std::mem::take(&mut state.emitted)))
        };
        let mut maps = Vec::new();
        if step.sources.is_empty() {
            maps.push(run(vec![], vec![], &|| task::map(0))?);
        }
        for (index, source) in (0..).zip(&step.sources) {
            let is_whole = with(|state| state.programs[&number].whole.contains(&index));
            let splits = match source {
                Source::Step(step) if is_whole => vec![(vec![], outputs[*step as usize].concat())],
                Source::Step(step) => {
                    outputs[*step as usize].iter().map(|it| (vec![], it.clone())).collect()
                }
                Source::Rows(read) => {
                    let table = &self.tables[&read.input];
                    let places = read.fields.iter().map(|it| table.schema().index_of(&it.name));
                    let table = table.project(&places.collect::<Result<Vec<_>, _>>()?)?;
                    let (total, rows) = (table.num_rows(), self.split_rows);
                    let slices = (0..total.max(1))
                        .step_by(rows)
                        .map(|at| table.slice(at, rows.min(total - at)));
                    match is_whole {
                        true => vec![(slices.collect(), vec![])],
                        false => slices.map(|slice| (vec![slice], vec![])).collect(),
                    }
                }
                _ => unreachable!("a query reads only rows and steps"),
            };
            for (batches, pairs) in splits {
                maps.push(run(batches, pairs, &|| task::map(index))?);
            }
        }
        let unrouted =
            |pairs: Vec<(u32, Pair)>| pairs.into_iter().map(|it| it.1).collect::<Vec<_>>();
        let Some(shuffle) = step.shuffle else {
            return Ok(maps.into_iter().map(unrouted).collect());
        };
        let (mut pairs, reducers) = (maps.concat(), shuffle.reducers.unwrap_or(REDUCERS));
        pairs.sort_by_key(|(_, (key, value))| {
            (key.clone(), shuffle.sort_values.then(|| value.clone()))
        });
        if shuffle.total_order {
            let share = pairs.len().div_ceil(reducers as usize);
            pairs.iter_mut().enumerate().for_each(|(at, pair)| pair.0 = (at / share) as u32);
        }
        let reduce = |reducer| {
            let own = pairs.iter().filter(|pair| pair.0 % reducers == reducer).cloned().collect();
            run(vec![], unrouted(own), &task::reduce).map(unrouted)
        };
        (0..reducers).map(reduce).collect()
    }
}

fn column_statistics(column: &ArrayRef) -> ColumnStatistics {
    let days =
        (*column.data_type() == DataType::Date32).then(|| cast(column, &DataType::Int32).ok());
    let numbers = days.flatten().or(Some(column.clone())).filter(|it| it.data_type().is_numeric());
    let range = numbers.and_then(|it| cast(&it, &DataType::Float64).ok()).and_then(|floats| {
        min(floats.as_primitive::<Float64Type>()).zip(max(floats.as_primitive::<Float64Type>()))
    });
    let bytes = column.to_data().get_slice_memory_size().unwrap_or_default();
    let scale = job(|job| job.scale.unwrap_or(1));
    ColumnStatistics { bytes: (bytes as u64 * scale) as f32 / column.len().max(1) as f32, range }
}

fn to_pairs(pairs: impl Iterator<Item = Pair>) -> Option<Pairs> {
    let mut all = Pairs { keys: Column::empty(), values: Column::empty() };
    for (key, value) in pairs {
        all.keys.push(&key);
        all.values.push(&value);
    }
    (!all.keys.ends.is_empty()).then_some(all)
}

/// With the signatures of the generated bindings.
pub mod imports {
    use super::super::{Batch, Node, Operation, TypedColumn};
    use super::*;

    pub fn param(name: &str) -> Option<String> {
        job(|job| job.params.get(name).cloned())
    }

    pub fn input_names() -> Vec<String> {
        job(|job| job.tables.keys().cloned().collect())
    }

    pub fn job_demands() -> Demands {
        job(|job| job.demands.clone())
    }

    pub fn table_schema(input: &str, _: &[String]) -> Option<Vec<TypedColumn>> {
        let schema = job(|job| job.tables.get(input).map(RecordBatch::schema))?;
        let columns = schema.fields().iter().map(|it| (it.name().clone(), types::name_of(it)));
        Some(
            columns
                .map(|(name, column_type)| TypedColumn {
                    name,
                    column_type,
                    doubt: None,
                    is_blank: false,
                })
                .collect(),
        )
    }

    pub fn table_statistics(input: &str, _: &[String]) -> Option<Statistics> {
        let table = job(|job| job.tables.get(input).filter(|_| !job.demands.fixed).cloned())?;
        let columns = table.columns().iter().map(column_statistics).collect();
        Some(Statistics { rows: table.num_rows() as u64, stored_bytes: 0, columns })
    }

    pub fn declare_batches(_: u32, _: u32, _: &[String]) {}

    pub fn declare_condition(_: u32, _: u32, _: &[Node]) {}

    pub fn declare_type(_: &str, column: &str, of_type: &str) -> Result<(), String> {
        with(|state| state.types.insert(column.into(), of_type.into()));
        Ok(())
    }

    pub fn declare_program(step: u32, program: &StepProgram) {
        with(|state| state.programs.insert(step, program.clone()));
    }

    pub fn keep_draft(draft: &[u8]) {
        with(|state| state.draft = draft.into());
    }

    pub fn current_revision() -> Option<Revision> {
        with(|state| state.revision.clone())
    }

    pub fn program() -> Vec<u8> {
        with(|state| state.programs[&state.step].code.clone())
    }

    pub fn partitions() -> u32 {
        // More than there are reducers, as on Spark.
        2 * REDUCERS
    }

    pub fn skip_input() {}

    pub fn declare_operations(_: u32, _: &[Operation]) {}

    pub fn watch_operation(_: &[u32], _: u32, _: u32) {}

    pub fn count_rows(_: u32, _: u64, _: u64) {}

    pub fn call(_: &[u8]) -> Result<Vec<u8>, String> {
        Err("a query alone has no partner".into())
    }

    pub fn next_batch() -> Option<Batch> {
        let batch = with(|state| state.batches.pop_front())?;
        Some(batches::export(batch.columns(), batch.num_rows()))
    }

    pub fn next_pairs() -> Option<Pairs> {
        with(|state| to_pairs(state.pairs.pop_front().into_iter()))
    }

    pub fn next_side(step: u32) -> Option<Pairs> {
        with(|state| to_pairs(state.sides.get_mut(&step).expect("a side of the step").drain(..)))
    }

    pub fn next_groups() -> Option<Groups> {
        let pairs = with(|it| Vec::from_iter(it.pairs.drain(..GROUP_PAIRS.min(it.pairs.len()))));
        let (mut keys, mut counts) = (Column::empty(), Vec::new());
        for group in pairs.chunk_by(|a, b| a.0 == b.0) {
            keys.push(&group[0].0);
            counts.push(group.len() as u32);
        }
        Some(Groups { keys, counts, values: to_pairs(pairs.into_iter())?.values, continues: false })
    }

    pub fn emit(pairs: &Pairs) {
        emit_routed(pairs, &vec![0; pairs.keys.ends.len()]);
    }

    pub fn emit_routed(Pairs { keys, values }: &Pairs, routes: &[u32]) {
        let pair = |(at, &route)| (route, (keys.get(at).to_vec(), values.get(at).to_vec()));
        with(|state| state.emitted.extend(routes.iter().enumerate().map(pair)));
    }

    pub fn emit_batch(_: &str, batch: &Batch) {
        with(|state| state.result.push(batch.clone()));
    }
}
