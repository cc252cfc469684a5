//! Planning a job again, on types that were checked against all of its input.
//!
//! Planning guesses an input's types and fields from its first rows, and each task checks its cells
//! against the guess. So a job that succeeds has proved its guesses. One that fails has not, and
//! the guess may be the cause: then all of the input is read, and if that gives the app another
//! answer, the job runs once more.

use super::plan::{Planned, Preparation, Watch};
use crate::job::{ErrorKind, Fault, JobConfig, Notice, Report, Result, Spec};

impl Preparation {
    /// The first plan, or if the app refuses what the sample shows, one that rests on all rows.
    pub fn first_plan(&self, spec: &Spec, caller: Watch) -> Result<Planned> {
        let planned = self.plan(spec, caller)?;
        match &planned.outcome {
            Err(fault) if self.may_be_misled(spec, fault) => {
                self.plan(&Spec { checks_all_rows: true, ..spec.clone() }, caller)
            }
            _ => Ok(planned),
        }
    }

    /// The plan to run in place of the one with `config`, if a wrong guess may have caused `fault`.
    pub fn second_plan(
        &self,
        (spec, config): (&Spec, &JobConfig),
        fault: &Fault,
        caller: Watch,
    ) -> Option<Result<Planned>> {
        if !self.may_be_misled(spec, fault) {
            return None;
        }
        let now = config.settings.now;
        let spec = Spec { checks_all_rows: true, resume: false, now, ..spec.clone() };
        let planned = self.plan(&spec, caller);
        if let Ok(Planned { outcome: Ok((second, _)), .. }) = &planned {
            let mut inputs = config.read.values().zip(second.read.values());
            let is_same = second.settings.tables == config.settings.tables
                && inputs.all(|(first, second)| first.guesses.types == second.guesses.types);
            if is_same && !fault.wrong_guess {
                return None;
            }
        }
        // It would tell an author about rows that are not theirs.
        if !spec.for_author {
            let what = "the first rows of the input do not show all its types and fields; \
                        running the job again with those of all rows";
            caller.monitor.post(Notice::Info(what.into()));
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
