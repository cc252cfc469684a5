//! Revising a plan, once a step has left notes, or its output has turned out larger than the plan
//! allowed for.

use super::notes::Notes;
use super::{PlannedJob, memory};
use crate::input::note_input_types;
use crate::job::limits::{NOTES_BYTES, REVISIONS_BYTES};
use crate::job::{
    ColumnQuery, ColumnSpec, ErrorKind, Fault, JobConfig, Meter, Output, Plan, Result,
    ResultColumn, Settings, Source, Spec, Step, TableStatistics,
};
use crate::sandbox::{ColumnLookup, Demands, Environment, InputFacts, Revision, on_app_stack};
use crate::task::Budget;
use bytesize::ByteSize;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

/// A job's config, and after it that of each revision. None is ever dropped, so all can be borrowed.
pub struct JobConfigs {
    config: Arc<JobConfig>,
    history: History,
    next: OnceLock<Box<JobConfigs>>,
}

/// What has led to a revision.
#[derive(Clone, Default)]
struct History {
    /// The steps after which the plan was revised.
    steps: Vec<u32>,
    outgrown: Vec<(u32, u64)>,
    notes: Vec<(u32, Arc<[String]>)>,
    note_bytes: usize,
    /// What this revision and those before it take.
    plan_bytes: usize,
}

/// What a step that has ended tells the plan.
pub struct StepEnd {
    pub step: u32,
    /// What its parts take.
    pub bytes: u64,
    pub notes: Notes,
}

impl JobConfigs {
    pub fn new(config: JobConfig) -> JobConfigs {
        JobConfigs { config: Arc::new(config), history: History::default(), next: OnceLock::new() }
    }

    fn latest(&self) -> &JobConfigs {
        std::iter::successors(Some(self), |it| it.next.get().map(Box::as_ref))
            .last()
            .unwrap_or(self)
    }
}

impl PlannedJob {
    /// With the plan as it stands now.
    pub fn config(&self) -> &Arc<JobConfig> {
        &self.configs.latest().config
    }

    /// How often the plan has been revised.
    pub fn revisions(&self) -> usize {
        self.configs.latest().history.steps.len()
    }

    /// Whether the plan has yet to be revised for `step`, whose parts take `bytes`.
    pub fn needs_revision(&self, step: u32, bytes: u64) -> bool {
        let JobConfigs { config, history, .. } = self.configs.latest();
        let planned = config.plan.step(step);
        (planned.leaves_notes() || is_outgrown(planned, bytes))
            && history.steps.last() < Some(&step)
    }

    /// Refuses the `notes` of the running step if they leave the job with too many.
    pub fn check_notes(&self, step: u32, notes: &Notes) -> Result<()> {
        let history = &self.configs.latest().history;
        let is_counted = history.steps.last() >= Some(&step);
        if is_counted || history.note_bytes + notes.bytes() <= NOTES_BYTES {
            return Ok(());
        }
        Err(self.with_caution(self.past_limit("its notes", NOTES_BYTES)))
    }

    /// Refuses a plan that does not suit the destination or `--memory`.
    pub fn check(&self, config: &JobConfig) -> Result<()> {
        memory::check(config, &self.spec)?;
        self.destination.suits(config)
    }

    /// Puts in the report what the plan reads, and the main output's columns if they are known.
    pub fn report_columns(&self) {
        let plan = &self.config().plan;
        let column =
            |it: ColumnSpec| ResultColumn { kind: it.column_type().to_string(), name: it.name };
        let known = plan.open_after.is_none().then(|| plan.outputs[Output::MAIN].shape.columns());
        let mut report = self.monitor.report();
        report.columns = known.into_iter().flatten().map(column).collect();
        let sources = || plan.steps.iter().flat_map(|step| &step.sources);
        let data_sets = sources().filter_map(|it| Some(self.spec.data_set_for(it.input()?)?.0));
        report.data_sets = BTreeSet::from_iter(data_sets).into_iter().cloned().collect();
        for source in sources() {
            let Source::Rows { input, fields, .. } = source else { continue };
            let name = self.spec.data_set_for(input).map_or(input, |(name, _)| name);
            let read = report.fields_read.entry(name.clone()).or_default();
            read.extend(fields.iter().map(|it| it.name.clone()).filter(|it| !it.is_empty()));
            read.sort();
            read.dedup();
        }
    }

    /// Asks the app for the steps after one that has ended. Blocks. The answer follows from the first
    /// plan, the sizes and the notes alone, so the journal holds only those.
    pub fn revised(&self, end: StepEnd) -> Result<JobConfigs> {
        self.revise(end).map_err(|fault| self.with_caution(fault))
    }

    fn revise(&self, StepEnd { step, bytes, notes }: StepEnd) -> Result<JobConfigs> {
        let (first, latest) = (&self.configs.config, self.configs.latest());
        let (mut history, ended) = (latest.history.clone(), latest.config.plan.step(step));
        history.steps.push(step);
        history.outgrown.extend(is_outgrown(ended, bytes).then_some((step, bytes)));
        history.note_bytes += notes.bytes();
        history.notes.extend(ended.leaves_notes().then(|| (step, notes.in_task_order())));

        let mut plan = self.ask_app(&history)?;
        let done = &latest.config.plan.steps[..=step as usize];
        self.check_revision(&plan, done.len())?;
        plan.steps[..done.len()].clone_from_slice(done);
        plan.open_after = plan.first_to_leave_notes(step + 1);
        plan.partner = plan.partner.or_else(|| latest.config.plan.partner.clone());
        let mut config = JobConfig { plan, ..JobConfig::clone(first) };
        note_input_types(&mut config)?;
        self.check(&config)?;

        let encoded = rmp_serde::to_vec(&(&config.plan, &config.settings));
        history.plan_bytes += encoded.expect("it is plain data").len();
        if history.plan_bytes > REVISIONS_BYTES {
            return Err(self.past_limit("its revised plans", REVISIONS_BYTES));
        }
        Ok(JobConfigs { history, ..JobConfigs::new(config) })
    }

    /// What the app prints is dropped: it has printed it all before.
    fn ask_app(&self, History { outgrown, notes, .. }: &History) -> Result<Plan> {
        let JobConfig { plan, settings, limits, .. } = &*self.configs.config;
        let revision = Revision { draft: &plan.draft, outgrown, notes };
        let lookup = |query: &ColumnQuery| match settings.columns_of(query) {
            Some(columns) => Ok(columns.clone()),
            None if query.peeks => Ok(Vec::new()),
            None => Err(self.broke("it asked something new about an input")),
        };
        let environment = Environment {
            settings,
            files: &*self.storage,
            columns: Some(&lookup as &ColumnLookup),
            facts: Some(&RevisionFacts { spec: &self.spec, settings, revision }),
            limits: Budget::alone(*limits).guest(),
            meter: &Meter::default(),
        };
        on_app_stack(|| self.app.plan(environment).0)
    }

    pub fn adopt(&self, revised: JobConfigs) {
        assert!(
            self.configs.latest().next.set(Box::new(revised)).is_ok(),
            "one revision at a time"
        );
        self.report_columns();
    }

    /// The inputs were checked against the first plan, so that sets the bounds.
    fn check_revision(&self, plan: &Plan, done: usize) -> Result<()> {
        let (first, latest) = (&self.configs.config.plan, &self.config().plan);
        let later = || plan.steps.iter().skip(done);
        // The parts of a step are removed once no step is left to read them.
        let kept: Vec<_> = latest.steps[done - 1..].iter().flat_map(Step::reads).collect();
        let is_gone = |step: u32| (step as usize) < done - 1 && !kept.contains(&step);
        let is_open = latest.open_after.is_some() || later().any(Step::leaves_notes);
        let ((main, named), (old_main, old_named)) =
            (plan.outputs.split_at(1), latest.outputs.split_at(1));
        let has_same_outputs =
            named == old_named && (main == old_main || is_open && main[0].name == old_main[0].name);
        if plan.steps.len() <= done || !has_same_outputs || !plan.loops.is_empty() {
            Err(self.broke("it changed its outputs, or added a loop"))
        } else if !reads_within(later().flat_map(|step| &step.sources), first) {
            Err(self.broke("it reads more than before"))
        } else if later().flat_map(Step::reads).any(is_gone) {
            Err(self.broke("it reads a step whose output is gone"))
        } else {
            Ok(())
        }
    }

    /// A cautious plan may not need the revision that failed with `fault`.
    fn with_caution(&self, mut fault: Fault) -> Fault {
        let plan = &self.config().plan;
        if plan.partner.is_some() || plan.steps.iter().any(Step::is_tentative) {
            fault.ask_for_caution();
        }
        fault
    }

    fn past_limit(&self, things: &str, most: usize) -> Fault {
        let (app, most) = (self.app.title(), ByteSize(most as u64));
        Fault::new(ErrorKind::Quota, format!("{app} went past a limit ({things} take over {most})"))
    }

    fn broke(&self, how: &str) -> Fault {
        let what =
            format!("{} broke the interface (while revising its plan, {how})", self.app.title());
        Fault::new(ErrorKind::Protocol, what)
    }
}

fn is_outgrown(step: &Step, bytes: u64) -> bool {
    step.program.as_ref().and_then(|program| program.most_bytes).is_some_and(|most| bytes > most)
}

/// Whether `sources` read only inputs and fields that `first` does, and in the same way.
fn reads_within<'a>(mut sources: impl Iterator<Item = &'a Source>, first: &Plan) -> bool {
    let before = || first.steps.iter().flat_map(|step| &step.sources);
    let mut tables = HashMap::<&str, HashMap<&str, Vec<&ColumnSpec>>>::new();
    for source in before() {
        if let Source::Rows { input, fields, .. } = source {
            let table = tables.entry(input).or_default();
            fields.iter().for_each(|field| table.entry(&field.name).or_default().push(field));
        }
    }
    sources.all(|source| match source {
        Source::Step(_) | Source::Nothing => true,
        Source::Lines(_) | Source::Files(_) => before().any(|earlier| earlier == source),
        Source::Rows { input, fields, scan } => tables.get(&**input).is_some_and(|table| {
            fields.iter().all(|field| {
                let mut ways = table.get(&*field.name).into_iter().flatten();
                ways.any(|it| match scan.takes_batches {
                    true => it.column_type() == field.column_type(),
                    false => it.kind == field.kind,
                })
            })
        }),
    })
}

struct RevisionFacts<'a> {
    spec: &'a Spec,
    settings: &'a Settings,
    revision: Revision<'a>,
}

impl InputFacts for RevisionFacts<'_> {
    fn has_input(&self, query: &ColumnQuery) -> bool {
        self.settings.columns_of(query).is_some()
    }

    fn statistics(&self, _: &str, _: &[String]) -> Result<Option<TableStatistics>> {
        Ok(None)
    }

    fn input_names(&self) -> Vec<String> {
        self.spec.input_names()
    }

    fn demands(&self) -> Demands {
        Demands::of(self.spec)
    }

    fn revision(&self) -> Option<Revision<'_>> {
        Some(self.revision)
    }
}
