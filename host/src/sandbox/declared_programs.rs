//! The programs that an app leaves for its steps while it plans.

use super::plan::{Refusal, at_most};
use crate::job::limits::{PROGRAM_BYTES, STEPS};
use crate::job::{Plan, Program, Source};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct DeclaredPrograms {
    pub steps: BTreeMap<u32, Program>,
    pub draft: Vec<u8>,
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

    pub fn apply(mut self, mut plan: Plan) -> Result<Plan, Refusal> {
        let (last, has_loops) = (plan.steps.len() as u32 - 1, !plan.loops.is_empty());
        let rule = |broken: &str| Err(Refusal::Rule(broken.into()));
        for (number, step) in (0..).zip(&mut plan.steps) {
            step.program = self.steps.remove(&number);
            match &step.program {
                None if step.sources.is_empty() => return rule("it has no sources in a step"),
                Some(Program { most_bytes: Some(_), .. }) if number == last || has_loops => {
                    return rule("it would revise a plan that has ended, or that has a loop");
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
        Ok(Plan { draft: self.draft.into(), ..plan })
    }
}
