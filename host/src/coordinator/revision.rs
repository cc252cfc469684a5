//! Revising a plan, once a step's output has turned out larger than the plan allowed for.

use super::PlannedJob;
use crate::job::limits::REVISIONS_BYTES;
use crate::job::{
    ColumnQuery, ErrorKind, Fault, JobConfig, Meter, Plan, Result, Source, Step, TableStatistics,
};
use crate::sandbox::{ColumnLookup, Demands, Environment, InputFacts, Revision, on_app_stack};
use crate::task::Budget;
use bytesize::ByteSize;
use std::sync::{Arc, OnceLock};

/// A job's config, and after it that of each revision. None is ever dropped, so all can be borrowed.
pub struct JobConfigs {
    config: Arc<JobConfig>,
    /// The steps that led to this one, each with the size of its output.
    outgrown: Vec<(u32, u64)>,
    /// What this revision and those before it take.
    bytes: usize,
    next: OnceLock<Box<JobConfigs>>,
}

impl JobConfigs {
    pub fn new(config: JobConfig) -> JobConfigs {
        JobConfigs {
            config: Arc::new(config),
            outgrown: Vec::new(),
            bytes: 0,
            next: OnceLock::new(),
        }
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
        self.configs.latest().outgrown.len()
    }

    /// Whether the plan has yet to be revised for `step`, whose parts take `bytes`.
    pub fn is_outgrown(&self, step: u32, bytes: u64) -> bool {
        let JobConfigs { config, outgrown, .. } = self.configs.latest();
        let most = config.plan.step(step).program.as_ref().and_then(|program| program.most_bytes);
        most.is_some_and(|most| bytes > most) && outgrown.iter().all(|known| known.0 < step)
    }

    /// Asks the app for the steps after `step`. Blocks. The answer follows from the first plan and the
    /// sizes alone, so the journal holds only those.
    pub fn revised(&self, step: u32, bytes: u64) -> Result<JobConfigs> {
        let (first, latest) = (&self.configs.config, self.configs.latest());
        let outgrown = [&latest.outgrown[..], &[(step, bytes)]].concat();
        let revision = Revision { draft: &first.plan.draft, outgrown: &outgrown };
        let lookup = |query: &ColumnQuery| {
            first
                .settings
                .columns_of(query)
                .cloned()
                .ok_or_else(|| self.broke("it asked about an input"))
        };
        let environment = Environment {
            settings: &first.settings,
            files: &*self.storage,
            columns: Some(&lookup as &ColumnLookup),
            facts: Some(&RevisionFacts { demands: Demands::of(&self.spec), revision }),
            limits: Budget::alone(first.limits).guest(),
            meter: &Meter::default(),
        };
        let mut plan = on_app_stack(|| self.app.plan(environment, first.write.format).0)?;
        let done = &latest.config.plan.steps[..=step as usize];
        self.check_revision(&plan, done.len())?;
        plan.steps[..done.len()].clone_from_slice(done);
        let encoded = rmp_serde::to_vec(&(&plan, &first.settings)).expect("it is plain data");
        let bytes = latest.bytes + encoded.len();
        if bytes > REVISIONS_BYTES {
            let (app, most) = (self.app.title(), ByteSize(REVISIONS_BYTES as u64));
            let what = format!("{app} went past a limit (its revised plans take over {most})");
            return Err(Fault::new(ErrorKind::Quota, what));
        }
        Ok(JobConfigs {
            outgrown,
            bytes,
            ..JobConfigs::new(JobConfig { plan, ..JobConfig::clone(first) })
        })
    }

    pub fn adopt(&self, revised: JobConfigs) {
        assert!(
            self.configs.latest().next.set(Box::new(revised)).is_ok(),
            "one revision at a time"
        );
    }

    /// The inputs, the destination and `--memory` were checked against the first plan, so that sets
    /// the bounds.
    fn check_revision(&self, plan: &Plan, done: usize) -> Result<()> {
        let first = &self.configs.config.plan;
        let was_read =
            |source: &Source| first.steps.iter().any(|step| step.sources.contains(source));
        let later = || plan.steps.iter().skip(done);
        let mut sources = later().flat_map(|step| &step.sources);
        // The parts of a step are removed once no step is left to read them.
        let kept: Vec<_> =
            self.config().plan.steps[done - 1..].iter().flat_map(Step::reads).collect();
        let is_gone = |step: u32| (step as usize) < done - 1 && !kept.contains(&step);
        if plan.steps.len() <= done || plan.outputs != first.outputs || !plan.loops.is_empty() {
            Err(self.broke("it changed its outputs, or added a loop"))
        } else if sources.any(|source| source.input().is_some() && !was_read(source)) {
            Err(self.broke("it reads more than before"))
        } else if later().flat_map(Step::reads).any(is_gone) {
            Err(self.broke("it reads a step whose output is gone"))
        } else if later().any(|step| step.shuffle.is_some_and(|it| it.reducers > Some(1))) {
            Err(self.broke("it asks for a number of reducers other than one"))
        } else {
            Ok(())
        }
    }

    fn broke(&self, how: &str) -> Fault {
        let what =
            format!("{} broke the interface (while revising its plan, {how})", self.app.title());
        Fault::new(ErrorKind::Protocol, what)
    }
}

struct RevisionFacts<'a> {
    demands: Demands,
    revision: Revision<'a>,
}

impl InputFacts for RevisionFacts<'_> {
    fn has_input(&self, _: &ColumnQuery) -> bool {
        false
    }

    fn statistics(&self, _: &str, _: &[String]) -> Result<Option<TableStatistics>> {
        Ok(None)
    }

    fn input_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn demands(&self) -> Demands {
        self.demands
    }

    fn revision(&self) -> Option<Revision<'_>> {
        Some(self.revision)
    }
}
