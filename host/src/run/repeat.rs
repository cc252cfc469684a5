//! Repeating a fault on the one record that caused it.

use super::{Caller, plan};
use crate::coordinator::saved_record_path;
use crate::job::{
    AppLimits, ColumnQuery, During, Fault, JobConfig, Location, Meter, Notice, Phase, Plan, Result,
    Spec, TaskId, WriteOptions,
};
use crate::output::DiscardingSink;
use crate::planner::{self, Planner};
use crate::sandbox::Usage;
use crate::storage::{Storage, WorkDir};
use crate::task::{self, AppCall, Budget, SavedRecord, Sides};
use std::path::Path;
use std::sync::Arc;

/// Moves the record that was saved for `fault` out of the way of the clean-up, and adds the command
/// that runs `command` on it.
pub fn offer(fault: &mut Fault, work: &WorkDir, command: &[String], redact: bool) {
    let (Some(attempt), Some(task)) = (fault.saved_by, fault.task) else { return };
    let keep = || {
        let path = work.bad_dir()?.join(format!("{task}.record"));
        std::fs::rename(saved_record_path(work.path(), attempt), &path)
            .during(|| format!("write {}", path.display()))?;
        let here = std::env::current_dir().unwrap_or_default();
        Ok::<_, Fault>(path.strip_prefix(here).unwrap_or(&path).to_string_lossy().into_owned())
    };
    match keep() {
        Ok(path) => {
            let words = command.iter().map(String::as_str).chain(redact.then_some("--redact"));
            fault.repeat = shlex::try_join(words.chain(["--repeat", &path])).ok()
        }
        Err(why) => fault.help.push(format!("the record was not saved: {}", why.what)),
    }
}

/// Runs the app on a saved record. The parameters, side files and limits of `spec` win over those saved.
pub fn repeat(spec: Spec, record: &Path, caller: &Caller) -> Result<()> {
    let (saved, owned) = (SavedRecord::load(record)?, spec.clone());
    let (task, file, line) = (saved.id, saved.file.clone(), saved.line);
    let (result, usage) =
        plan::stoppable(&spec, caller.watch(), |meter| replay(owned, saved, meter))?;
    if !spec.redact {
        caller.monitor.report().counters = usage.counters;
        if !usage.log.is_empty() {
            caller.monitor.post(Notice::Log { task: task.to_string(), text: usage.log });
        }
    }
    let Err(mut fault) = result else {
        caller.monitor.post(Notice::Info("the app handled the record".into()));
        return Ok(());
    };
    fault.task = Some(task);
    if fault.record_id.is_some() {
        fault.file = file;
        fault.line = line;
    }
    Err(fault)
}

/// Fails if the app cannot be given the record. Otherwise gives what came of that.
fn replay(mut spec: Spec, saved: SavedRecord, meter: &Meter) -> Result<(Result<()>, Usage)> {
    let SavedRecord {
        id,
        seed,
        source,
        reads,
        write,
        format,
        planned,
        settings,
        limits,
        sides,
        batches,
        ..
    } = saved;
    let (app, storage) = (&planner::load(&spec)?.0, &Arc::<Storage>::default());
    let work = tempfile::tempdir().during(|| "make a temporary folder")?;
    spec.write = write.unwrap_or(WriteOptions { format, ..WriteOptions::default() });
    spec.limits = AppLimits {
        memory: spec.limits.memory.or(limits.memory),
        timeout: spec.limits.timeout.or(limits.timeout),
        output: spec.limits.output.or(limits.output),
    };
    let is_as_saved = spec.params.is_empty() && spec.files.is_empty() && spec.now.is_none();
    spec.now = spec.now.or(settings.now);
    spec.is_cautious = planned.as_ref().is_some_and(|(plan, _)| plan.is_cautious);
    for (name, file) in settings.files.clone() {
        spec.files.entry(name).or_insert(match file.location {
            Location::Disk(path) => path.to_string_lossy().into_owned(),
            Location::S3 { .. } => file.name,
        });
    }
    let saved_columns =
        |query: &ColumnQuery| settings.columns_of(query).cloned().ok_or_else(|| changed(id));
    // The app may have been changed since, and have dropped a parameter.
    let planner = Planner { spec: &spec, app, storage, work: work.path(), meter };
    for param in planner.describe(&saved_columns)?.params {
        if let Some(value) = settings.params.get(&param.name) {
            spec.params.entry(param.name).or_insert_with(|| value.clone());
        }
    }
    let planner = Planner { spec: &spec, app, storage, work: work.path(), meter };
    let plan_anew = || planner.plan(&saved_columns, &mut String::new()).map(|it| it.0);
    let config = &match planned {
        None => plan_anew()?,
        Some((plan, digest)) => {
            let step = plan.steps.get(id.step as usize).ok_or_else(|| changed(id))?;
            let partner = plan.partner.as_ref().map(|_| app.partner(meter)).transpose()?;
            let is_same =
                digest == app.digest() && partner.map(|it| it.0) == plan.partner.as_deref();
            match step.has_blocks() {
                true if !is_same => return Err(changed(id)),
                false if !(is_same && is_as_saved) => fit(plan_anew()?, plan, id)?,
                _ => planner.config(settings.clone(), plan),
            }
        }
    };
    let step = config.plan.steps.get(id.step as usize).ok_or_else(|| changed(id))?;
    match id.phase {
        Phase::Map if reads.is_some() && step.sources.get(source as usize) == reads.as_ref() => {}
        Phase::Reduce if step.shuffle.is_some_and(|shuffle| shuffle.reduces) => {}
        _ => return Err(changed(id)),
    }
    let (sides, budget) = (Sides::InMemory(&sides), Budget::alone(spec.limits));
    let call = AppCall {
        app,
        config,
        id,
        seed,
        source,
        reducers: None,
        compiles: spec.compiles == Some(true),
        files: &**storage,
        sides,
        budget,
        meter,
    };
    Ok(task::run_once(call, batches.into_iter().map(Ok), &mut DiscardingSink::new(config, id)?))
}

/// The `new` config for a step with a program. If only notes would give that step, it is as `saved`.
fn fit(new: JobConfig, saved: Plan, task: TaskId) -> Result<JobConfig> {
    if new.plan.open_after.is_some_and(|last| last < task.step) {
        return Ok(JobConfig { plan: saved, ..new });
    }
    let step = new.plan.steps.get(task.step as usize);
    if step.is_some_and(|step| !step.has_blocks()) { Ok(new) } else { Err(changed(task)) }
}

fn changed(task: TaskId) -> Fault {
    Fault::usage(format!("the app's plan no longer fits the record that {task} saved"))
        .help("run the whole job again")
}
