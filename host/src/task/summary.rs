//! What a task reports beside its output: counters, warnings, and what it skipped.

use super::call::AppCall;
use super::input::{Input, TaskData};
use super::skipped::BadRecord;
use crate::job::{AttemptFiles, Fault, InputColumns, Result, Source, TaskResult, thread_cpu_time};
use crate::sandbox::Usage;

pub fn summarize(
    call: &AppCall,
    input: Input,
    usage: Usage,
    store: &dyn AttemptFiles,
) -> Result<TaskResult> {
    let mut done = TaskResult {
        counters: usage.counters,
        bytes_out: usage.emitted,
        note: usage.note,
        operations: usage.operations.rows,
        ..TaskResult::default()
    };
    done.warnings.extend(usage.advice.into_iter().map(String::from));
    if let Some(reader) = input.split_reader() {
        done.warnings.extend(reader.warnings(takes_every_field(call)));
        done.absent_fields = reader.absent_fields();
    }
    call.meter.depends_on().timing |= input.skipped.has_timeout;
    done.skipped = input.skipped.records.len() as u64;
    done.bad_records = locate(call, input.data, input.skipped.listed.into_values().collect())?;
    if let (Some(reasons), Some(data), 1..) = (input.skipped.reasons, input.data, done.skipped) {
        let (skipped, listed) = (&input.skipped.records, &done.bad_records);
        done.files.push(super::rejects::store(
            &mut reasons.borrow_mut(),
            call,
            data,
            skipped,
            listed,
            store,
        )?);
    }
    done.bad_files = input.skipped.files.into_values().collect();
    Ok(done)
}

/// Whether a map's app asked which fields its input has, and then for all of them.
fn takes_every_field(call: &AppCall) -> bool {
    let Source::Rows { input, fields, .. } = &call.step().sources[call.source as usize] else {
        return false;
    };
    let mut tables = call.config.settings.tables.iter();
    tables.any(|InputColumns { query, columns }| {
        let lists_all = !query.own_kinds || query.schema || query.wanted.is_empty();
        let mut pairs = fields.iter().zip(columns);
        let takes_all = fields.len() >= columns.len() && pairs.all(|(a, b)| a.name == b.name);
        query.input == *input && !query.stored && lists_all && takes_all
    })
}

/// The fault of each record, with its file and line, or its key as the app shows it. The records
/// come in input order.
pub fn locate(
    call: &AppCall,
    data: Option<TaskData>,
    mut records: Vec<BadRecord>,
) -> Result<Vec<Fault>> {
    for record in &mut records {
        record.fault.task = Some(call.id);
        record.fault.record_id = Some(record.position.id);
    }
    if let Some(TaskData::Split(split, _)) = data {
        for records in records.chunk_by_mut(|a, b| a.position.piece == b.position.piece) {
            let piece = records[0].position.piece;
            split.locate(piece, records.iter_mut().map(|record| &mut record.fault).collect())?;
        }
    }
    let (began, timeout) = (thread_cpu_time(), call.budget.guest().timeout);
    for BadRecord { key, fault, .. } in &mut records {
        let Some(key) = key else { continue };
        // An app that hangs on one key would hang on a thousand.
        let Some(shown) = call.show_key(key) else { break };
        fault.key = Some(shown);
        // Nor may it take nearly as long for each. The other keys are shown if they are stored as text.
        if thread_cpu_time() - began > timeout {
            break;
        }
    }
    Ok(records.into_iter().map(|record| record.fault).collect())
}
