//! The order in which a plan's steps run, and which run of a step each of the others reads.

use crate::job::{Loop, Plan, StepId};
use std::collections::HashMap;

/// How far a job has come.
#[derive(Default)]
pub struct Sequence {
    pub current: StepId,
    /// The latest round of each step that has begun.
    rounds: HashMap<u32, u32>,
}

impl Sequence {
    pub fn begin(&mut self, step: StepId) {
        self.current = step;
        self.rounds.insert(step.step, step.round);
    }

    /// The loop that the current step ends a round of.
    pub fn ends_round<'a>(&self, plan: &'a Plan) -> Option<&'a Loop> {
        plan.loop_of(self.current.step).filter(|it| it.last() == self.current.step)
    }

    /// What follows the current step. If that ends a round, `repeats` says whether another follows.
    pub fn following(&self, plan: &Plan, repeats: bool) -> Option<StepId> {
        let StepId { step, round } = self.current;
        let within = plan.loop_of(step).map_or(&[][..], |it| &it.steps);
        Some(match within.iter().find(|&&later| later > step) {
            // The first round also runs the steps in between, which need run only once.
            Some(&step) if round > 0 => StepId { step, round },
            None if repeats => StepId { step: within[0], round: round + 1 },
            _ if step as usize + 1 == plan.steps.len() => return None,
            _ => StepId { step: step + 1, round: 0 },
        })
    }

    /// The run of `step` that `reader` gets.
    pub fn read_by(&self, plan: &Plan, reader: StepId, step: u32) -> StepId {
        match plan.loop_of(reader.step) {
            Some(it) if it.state == step && reader.round > 0 => {
                StepId { step: it.next, round: reader.round - 1 }
            }
            Some(it) if it.has(step) => StepId { step, round: reader.round },
            _ => StepId { step, round: self.rounds.get(&step).copied().unwrap_or(0) },
        }
    }

    /// Whether the parts of `stored` are the current step's, or may be read by that or a later one.
    pub fn is_needed(&self, plan: &Plan, stored: StepId) -> bool {
        let current = self.current;
        // A step that is yet to run in this round replaces what it made in the last.
        let is_stale = |reader: StepId, step: u32| {
            let own = plan.loop_of(step).filter(|it| it.has(current.step) && !it.has(reader.step));
            own.is_some() && stored.round < current.round
        };
        let reads = |reader: StepId| {
            let mut all = plan.step(reader.step).reads();
            all.any(|step| self.read_by(plan, reader, step) == stored && !is_stale(reader, step))
        };
        let round_of = |it: &Loop| if it.has(current.step) { current.round } else { 0 };
        let this_round = (current.step..plan.steps.len() as u32)
            .map(|step| StepId { step, round: plan.loop_of(step).map_or(0, round_of) });
        let open = plan.loops.iter().filter(|it| it.last() >= current.step);
        let next_round = open.clone().flat_map(|it| {
            it.steps.iter().map(move |&step| StepId { step, round: round_of(it) + 1 })
        });
        let decides = |it: &Loop| it.pending == Some(stored.step) && round_of(it) == stored.round;
        stored == current || open.clone().any(decides) || this_round.chain(next_round).any(reads)
    }
}

#[test]
fn a_loop_repeats_only_its_own_steps_and_keeps_only_what_is_still_read() {
    use crate::job::{ColumnKind::Bytes, Shape, Source, Step};
    let step = |reads: &[u32]| Step {
        name: String::new(),
        sources: reads.iter().copied().map(Source::Step).collect(),
        shuffle: None,
        sides: Vec::new(),
        output: Shape::Pairs { key: Bytes, value: Bytes },
        program: None,
        operations: Default::default(),
    };
    // Step 2 is the same in every round.
    let mut plan = Plan::new([&[][..], &[0], &[], &[1, 2], &[3], &[3]].map(step).into());
    plan.loops.push(Loop { steps: vec![1, 3, 4], state: 0, next: 3, pending: Some(4), rounds: 3 });
    let (mut sequence, mut kept, mut log) = (Sequence::default(), Vec::new(), Vec::new());
    let mut next = Some(StepId::default());
    while let Some(step) = next {
        sequence.begin(step);
        kept.retain(|&stored| sequence.is_needed(&plan, stored));
        assert!(
            plan.step(step.step)
                .reads()
                .all(|it| kept.contains(&sequence.read_by(&plan, step, it)))
        );
        log.push(format!(
            "{step}:{}",
            Vec::from_iter(kept.iter().map(StepId::to_string)).join(",")
        ));
        kept.push(step);
        next = sequence.following(&plan, sequence.ends_round(&plan).is_some() && step.round < 2);
    }
    let first = "0: 1:0 2:1 3:1,2 4:2,3";
    let later = "1.1:2,3 3.1:2,1.1 4.1:2,3.1 1.2:2,3.1 3.2:2,1.2 4.2:2,3.2";
    assert_eq!(log.join(" "), format!("{first} {later} 5:3.2"));
}
