//! MapReduce in a few lines: every step in turn, in memory.

use super::host::{Batch, HOST, Host, Pair, Task};
use super::{File, Output, Settings};
use crate::{App, Error, Field, Result, named_output, wit};

/// Small, so that tests meet keys whose values span batches.
const VALUES_PER_BATCH: usize = 64;

pub(super) fn run(app: &App, settings: Settings) -> Result<Output> {
    let declared = app.describe().params;
    if let Some(name) =
        settings.params.keys().find(|&name| declared.iter().all(|param| param.name != *name))
    {
        return Err(format!("the app has no parameter `{name}`").into());
    }
    let files = settings.files.clone();
    named_output::discard_all();
    HOST.set(Host { settings, ..Host::default() });
    let (steps, mut outputs) = (app.plan()?, Vec::new());
    let loops = HOST.with_borrow(|host| host.loops.clone());
    let run = |index: u32, round: u32, outputs: &[Vec<Pair>]| {
        HOST.with_borrow_mut(|host| host.round = round);
        run_step(app, index, &steps[index as usize], &files, outputs)
    };
    for index in 0..steps.len() as u32 {
        outputs.push(run(index, 0, &outputs)?);
        let Some(it) = loops.iter().find(|it| it.steps.last() == Some(&index)) else { continue };
        for round in 1..it.rounds {
            if it.pending.is_some_and(|step| outputs[step as usize].is_empty()) {
                break;
            }
            outputs[it.state as usize] = std::mem::take(&mut outputs[it.next as usize]);
            for &step in &it.steps {
                outputs[step as usize] = run(step, round, &outputs)?;
            }
        }
        if it.pending.is_some_and(|step| !outputs[step as usize].is_empty()) {
            let rounds = it.rounds;
            return Err(format!(
                "a loop reached its limit of {rounds} rounds, with work still pending"
            )
            .into());
        }
    }
    let mut text = String::new();
    if let Some(wit::Output::Rows(fields)) = steps.last().map(|step| &step.output) {
        text = fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join("\t") + "\n";
    }
    for (key, value) in outputs.pop().unwrap_or_default() {
        let tab: &[u8] = if value.is_empty() { b"" } else { b"\t" };
        text += &String::from_utf8_lossy(&[&key, tab, &value, b"\n"].concat());
    }
    let Host { counters, named, .. } = HOST.take();
    Ok(Output { text, counters, named })
}

fn run_step(
    app: &App,
    index: u32,
    step: &wit::Step,
    files: &[File],
    outputs: &[Vec<Pair>],
) -> Result<Vec<Pair>> {
    let run = |task: Task, work: &dyn Fn() -> Result| {
        let sides = step.sides.iter().map(|&side| (side, pack(&outputs[side as usize]))).collect();
        let writes_pairs = matches!(step.output, wit::Output::Pairs(_));
        HOST.with_borrow_mut(|host| host.task = Task { sides, writes_pairs, ..task });
        work()?;
        let task = HOST.with_borrow_mut(|host| std::mem::take(&mut host.task));
        task.rejected.map_or(Ok(task.emitted), |reason| Err(Error::bad_record(reason)))
    };
    let mut pairs = Vec::new();
    for (source, what) in (0..).zip(&step.sources) {
        for task in map_tasks(what, files, outputs)? {
            pairs.extend(run(task, &|| app.run_map(index, source))?);
        }
    }
    let Some(shuffle) = step.shuffle else { return Ok(pairs) };
    pairs.sort_by(|a, b| if shuffle.sort_values { a.cmp(b) } else { a.0.cmp(&b.0) });
    if !shuffle.reduces {
        return Ok(pairs);
    }
    let batches = pairs.chunk_by(|a, b| a.0 == b.0).flat_map(groups).collect();
    run(Task { batches, ..Task::default() }, &|| app.run_reduce(index))
}

fn map_tasks(source: &wit::Source, files: &[File], outputs: &[Vec<Pair>]) -> Result<Vec<Task>> {
    let input = match source {
        wit::Source::Lines(input) | wit::Source::Files(input) => input,
        wit::Source::Rows(table) => &table.input,
        wit::Source::Step(step) => {
            let batches = [Batch::Pairs(pack(&outputs[*step as usize]))].into();
            return Ok(vec![Task { batches, ..Task::default() }]);
        }
    };
    let task = |(file_index, file): (u32, &File)| {
        let lines = file.lines().count() as u64;
        let (batch, ids) = match source {
            wit::Source::Files(_) => (Batch::Bytes(file.bytes.clone()), 0..1),
            wit::Source::Rows(table) => (Batch::Rows(columns(file, &table.fields)?), 1..lines),
            _ => (
                Batch::Bytes(file.lines().flat_map(|line| [line, b"\n"].concat()).collect()),
                0..lines,
            ),
        };
        let batches = (!ids.is_empty()).then_some(batch).into_iter().collect();
        Ok(Task {
            batches,
            file_name: file.name.clone(),
            file_index,
            ids: ids.collect(),
            ..Task::default()
        })
    };
    (0..).zip(files.iter().filter(|file| file.input == *input)).map(task).collect()
}

fn columns(file: &File, wanted: &[wit::ColumnSpec]) -> Result<Vec<wit::Field>> {
    let column = |wanted: &wit::ColumnSpec| {
        let at = Field::find(&file.header(), &wanted.name);
        let at = at.ok_or_else(|| format!("{} has no field `{}`", file.name, wanted.name))?;
        let values =
            column(file.rows().skip(1).map(|row| row.get(at).copied().unwrap_or_default()));
        let nulls =
            (0..).zip(values.iter()).filter(|(_, cell)| cell.is_empty()).map(|(row, _)| row);
        Ok(wit::Field { nulls: nulls.collect(), values })
    };
    wanted.iter().map(column).collect()
}

fn groups(pairs: &[Pair]) -> impl Iterator<Item = Batch> {
    pairs.chunks(VALUES_PER_BATCH).enumerate().map(|(at, chunk)| {
        Batch::Groups(wit::Groups {
            keys: pack(&chunk[..1]).keys,
            counts: vec![chunk.len() as u32],
            values: pack(chunk).values,
            continues: (at + 1) * VALUES_PER_BATCH < pairs.len(),
        })
    })
}

fn pack(pairs: &[Pair]) -> wit::Pairs {
    let (keys, values) =
        (pairs.iter().map(|pair| &pair.0[..]), pairs.iter().map(|pair| &pair.1[..]));
    wit::Pairs { keys: column(keys), values: column(values) }
}

fn column<'a>(items: impl Iterator<Item = &'a [u8]>) -> wit::Column {
    let mut column = wit::Column::new();
    items.for_each(|item| column.push(item));
    column
}
