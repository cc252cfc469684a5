//! The report's `operations`: those of the plan, with what the tasks have measured added up.

use crate::job::{
    Compilation, Operation, OperationReport, OperationRows, Outcome, Phase, Plan, Report, Spec,
    TaskResult,
};
use crate::toolchain;

/// The operations of the steps from `first` on, before any task has run.
pub fn list(spec: &Spec, plan: &Plan, first: u32) -> Vec<OperationReport> {
    let (app_file, mut listed) = (toolchain::app_file(spec), Vec::new());
    for step in first..plan.known_steps() {
        let operations = &plan.step(step).operations;
        listed.extend(operations.first().map(|it| OperationReport {
            step,
            name: "start".into(),
            source: Operation { line: 1, ..it.clone() }.source(&app_file),
            ..OperationReport::default()
        }));
        listed.extend(operations.iter().map(|it| planned(step, it, &app_file)));
    }
    if spec.redact {
        listed.iter_mut().for_each(|it| (it.code, it.reason) = Default::default());
    }
    listed
}

pub fn planned(step: u32, operation: &Operation, app_file: &str) -> OperationReport {
    let compilation = operation.compilation.as_ref();
    let phase = if operation.is_of_reduce { Phase::Reduce } else { Phase::Map };
    OperationReport {
        step,
        phase: Some(phase.to_string()),
        name: operation.name.clone(),
        source: operation.source(app_file),
        code: operation.code.clone(),
        compiled: compilation.map(|it| it.is_compiled),
        fallback_rows: compilation.map(|_| 0),
        reason: compilation.and_then(|it| it.reason.clone()),
        ..OperationReport::default()
    }
}

/// A step's `start`, and its operations by their numbers.
fn of_step(
    report: &mut Report,
    step: u32,
) -> Option<(&mut OperationReport, &mut [OperationReport])> {
    let all = &mut report.operations;
    let range = all.partition_point(|it| it.step < step)..all.partition_point(|it| it.step <= step);
    all[range].split_first_mut()
}

/// For any attempt, whether or not it wins.
pub fn add_time(report: &mut Report, step: u32, Outcome { cpu, operation_times, .. }: &Outcome) {
    let Some((start, operations)) = of_step(report, step) else { return };
    start.cpu_seconds += cpu.saturating_sub(operation_times.total()).as_secs_f64();
    for (number, time) in &operation_times.0 {
        let operation = operations.get_mut(*number as usize).unwrap_or(start);
        operation.cpu_seconds += time.as_secs_f64();
    }
}

/// For a task's first win. A reason is the app's text, so it is left out if the job is to `redact`.
pub fn add_rows(report: &mut Report, step: u32, done: &TaskResult, redact: bool) {
    let Some((_, operations)) = of_step(report, step) else { return };
    for (number, rows) in &done.operations {
        let Some(total) = operations.get_mut(*number as usize) else { continue };
        let OperationRows { rows_in, rows_out, fallback_rows, compilation } = rows;
        total.rows_in = total.rows_in.saturating_add(*rows_in);
        total.rows_out = total.rows_out.saturating_add(*rows_out);
        if let Some(Compilation { is_compiled, reason }) = compilation {
            total.compiled = Some(*is_compiled);
            total.fallback_rows =
                Some(total.fallback_rows.unwrap_or(0).saturating_add(*fallback_rows));
            let reason = reason.clone().filter(|_| !redact);
            // The least, so that the order in which tasks end does not show.
            total.reason = total.reason.take().into_iter().chain(reason).min();
        }
    }
}
