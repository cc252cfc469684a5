//! The programs that an app leaves for its steps while it plans.

use super::caller::Demands;
use super::plan::{Refusal, at_most};
use crate::job::limits::{PROGRAM_BYTES, STEPS};
use crate::job::{Plan, Program, Source};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct DeclaredPrograms {
    pub steps: BTreeMap<u32, Program>,
    pub draft: Vec<u8>,
    pub has_tentative: bool,
    /// Of all that was declared, even if it has been replaced since.
    bytes: usize,
}

impl DeclaredPrograms {
    /// Call it before anything of this size is copied.
    pub fn make_room(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.bytes += bytes;
        at_most(self.steps.len(), STEPS, "steps")?;
        at_most(self.bytes, PROGRAM_BYTES, "bytes in the programs of its steps")
    }

    pub fn apply(&mut self, mut plan: Plan, demands: Demands) -> Result<Plan, Refusal> {
        let (last, has_loops) = (plan.steps.len() as u32 - 1, !plan.loops.is_empty());
        let rule = |broken: &str| Err(Refusal::Rule(broken.into()));
        for (number, step) in (0..).zip(&mut plan.steps) {
            step.program = self.steps.remove(&number);
            match &step.program {
                None if step.sources.is_empty() => return rule("it has no sources in a step"),
                Some(Program { most_bytes: Some(_), .. } | Program { leaves_notes: true, .. })
                    if number == last || has_loops =>
                {
                    return rule("it would revise a plan that has ended, or that has a loop");
                }
                Some(it) if it.leaves_notes && demands.fixed => {
                    return rule("it would leave notes where its plan is fixed");
                }
                Some(it) if it.is_tentative && demands.cautious => {
                    return rule("it has a tentative step in a plan that must be cautious");
                }
                Some(it) if it.whole.iter().any(|&at| at as usize >= step.sources.len()) => {
                    return rule("it would read whole a source that it does not have");
                }
                _ if step.sources.is_empty() => step.sources.push(Source::Nothing),
                _ => {}
            }
        }
        if !self.steps.is_empty() {
            return rule("it declared a program for a step that it does not have");
        }
        let open_after = plan.first_to_leave_notes(0);
        Ok(Plan { draft: self.draft[..].into(), open_after, is_cautious: demands.cautious, ..plan })
    }
}
