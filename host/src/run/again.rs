//! Planning a job again: on types that were checked against all of its input, or with caution.
//!
//! Planning guesses an input's types and fields from its first rows, and each task checks its cells
//! against the guess. So a job that succeeds has proved its guesses. One that fails has not, and
//! the guess may be the cause: then all of the input is read, and if that gives the app another
//! answer, the job runs once more.
//!
//! A plan may also have tentative steps, which are quick but need not work for all data. If the app
//! fails in one, the job runs once more with a plan that has none. It may need both, in either order.

use super::plan::{Planned, Preparation, Watch};
use crate::job::{ErrorKind, Fault, JobConfig, Notice, Report, Result, Spec};

const IS_CAUTIOUS: &str =
    "the quick way to run this job did not work; running it again the plain way";

/// Unless that would tell an author about rows that are not theirs.
fn tell(spec: &Spec, caller: Watch, why: &str) {
    if !spec.for_author {
        caller.monitor.post(Notice::Info(why.into()));
    }
}

impl Preparation {
    /// The plan for `spec`. If the app cannot make that, one that is cautious or rests on all rows.
    pub fn workable_plan(&self, mut spec: Spec, caller: Watch) -> Result<Planned> {
        loop {
            let planned = self.plan(&spec, caller)?;
            match &planned.outcome {
                Err(fault) if fault.makes_job_cautious(&spec) => {
                    tell(&spec, caller, IS_CAUTIOUS);
                    spec.is_cautious = true;
                }
                Err(fault) if self.may_be_misled(&spec, fault) => spec.checks_all_rows = true,
                _ => return Ok(planned),
            }
        }
    }

    /// The plan to run in place of the one with `config`, if another may not end in `fault`.
    pub fn next_plan(
        &self,
        (spec, config): (&Spec, &JobConfig),
        fault: &Fault,
        caller: Watch,
    ) -> Option<Result<Planned>> {
        let spec = Spec { resume: false, now: config.settings.now, ..spec.clone() };
        let (planned, why) = if fault.makes_job_cautious(&spec) {
            let planned = self.workable_plan(Spec { is_cautious: true, ..spec.clone() }, caller);
            (planned, IS_CAUTIOUS)
        } else {
            let why = "the first rows of the input do not show all its types and fields; \
                       running the job again with those of all rows";
            (self.plan_on_all_rows((&spec, config), fault, caller)?, why)
        };
        tell(&spec, caller, why);
        Some(planned)
    }

    /// Nothing, unless a wrong guess may have caused `fault`.
    fn plan_on_all_rows(
        &self,
        (spec, config): (&Spec, &JobConfig),
        fault: &Fault,
        caller: Watch,
    ) -> Option<Result<Planned>> {
        if !self.may_be_misled(spec, fault) {
            return None;
        }
        let planned = self.workable_plan(Spec { checks_all_rows: true, ..spec.clone() }, caller);
        if let Ok(Planned { outcome: Ok((second, _)), .. }) = &planned {
            let mut inputs = config.read.values().zip(second.read.values());
            let is_same = second.settings.tables == config.settings.tables
                && inputs.all(|(first, second)| first.guesses.types == second.guesses.types);
            if is_same && !fault.wrong_guess {
                return None;
            }
        }
        Some(planned)
    }

    fn may_be_misled(&self, spec: &Spec, fault: &Fault) -> bool {
        let is_of_machine =
            matches!(fault.kind, ErrorKind::Engine | ErrorKind::Interrupted) || fault.capped;
        let is_late = fault.kind == ErrorKind::Timeout && fault.task.is_none();
        let has_guessed = fault.wrong_guess || self.inputs.has_sampled();
        has_guessed && !spec.checks_all_rows && !is_of_machine && !is_late
    }
}

/// Takes out of `report` what the first run put in, but for its warnings, which have been shown.
pub fn forget_run(report: &mut Report, before: &Report) {
    let warnings = std::mem::take(&mut report.warnings);
    *report = Report { warnings, ..before.clone() };
}
