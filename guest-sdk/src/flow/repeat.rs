//! Loops: steps that run again on their own result.

use super::{IntoMapped, Mapped, Node, Source, Step};
use crate::{Data, host, wit};
use std::rc::Rc;

pub(crate) struct Loop {
    pub(super) state: Rc<Node>,
    pub(super) next: Rc<Node>,
    pub(super) pending: Option<Rc<Node>>,
    rounds: u32,
    /// As a pointer, it keeps the import out of an app that has no loop.
    declare: fn(&wit::mr::app::loops::StepLoop),
}

/// In a task of a loop: its round, counted from 0.
pub fn round() -> u32 {
    host::round()
}

impl<K: Data, V: Data> Step<K, V> {
    /// Applies `round` to these pairs, then to its own result, and so on, `rounds` times in all.
    ///
    /// `round` is called once, to describe the steps. Those that do not depend on its argument run
    /// only once.
    pub fn repeat<N: IntoMapped<K, V>>(
        self,
        rounds: u32,
        round: impl FnOnce(Step<K, V>) -> N,
    ) -> Mapped<K, V> {
        self.looped(rounds, |state| (round(state).into_step(), None))
    }

    /// As [`repeat`](Step::repeat), where `round` also gives the work that is pending. The loop ends
    /// once a round has none. If some is left after `rounds`, the job fails.
    pub fn repeat_until_empty<N: IntoMapped<K, V>, P: IntoMapped<K2, V2>, K2: Data, V2: Data>(
        self,
        rounds: u32,
        round: impl FnOnce(Step<K, V>) -> (N, P),
    ) -> Mapped<K, V> {
        self.looped(rounds, |state| {
            let (next, pending) = round(state);
            (next.into_step(), Some(pending.into_step().node))
        })
    }

    fn looped(
        self,
        rounds: u32,
        round: impl FnOnce(Self) -> (Self, Option<Rc<Node>>),
    ) -> Mapped<K, V> {
        // A round may also read these pairs as they first were, so the state is a step of its own.
        let state =
            if Rc::strong_count(&self.node) == 1 { self } else { self.into_mapped().collect() };
        let (next, pending) = round(state.clone());
        let (state, declare) = (state.node, host::declare_loop);
        let it = Loop { state, next: next.node.clone(), pending, rounds, declare };
        Mapped { sources: vec![Source::Loop(Rc::new(it))], ..next.into_mapped() }
    }
}

impl<K: Data, V: Data> Mapped<K, V> {
    /// As [`Step::repeat`].
    pub fn repeat<N: IntoMapped<K, V>>(
        self,
        rounds: u32,
        round: impl FnOnce(Step<K, V>) -> N,
    ) -> Self {
        self.collect().repeat(rounds, round)
    }

    /// As [`Step::repeat_until_empty`].
    pub fn repeat_until_empty<N: IntoMapped<K, V>, P: IntoMapped<K2, V2>, K2: Data, V2: Data>(
        self,
        rounds: u32,
        round: impl FnOnce(Step<K, V>) -> (N, P),
    ) -> Self {
        self.collect().repeat_until_empty(rounds, round)
    }
}

impl Loop {
    /// Tells the host of the loop. `plan` has the job's steps, as it will be told of those.
    pub(super) fn declare(&self, plan: &[wit::Step]) {
        let (state, next) = (self.state.index.get(), self.next.index.get());
        let pending = self.pending.as_ref().map(|node| node.index.get());
        let mut steps = Vec::new();
        for index in state + 1..=next.max(pending.unwrap_or(0)) {
            let step = &plan[index as usize];
            let mapped = step.sources.iter().filter_map(|source| match source {
                wit::Source::Step(read) => Some(read),
                _ => None,
            });
            if mapped.chain(&step.sides).any(|read| *read == state || steps.contains(read)) {
                steps.push(index);
            }
        }
        (self.declare)(&wit::mr::app::loops::StepLoop {
            steps,
            state,
            next,
            pending,
            rounds: self.rounds,
        });
    }
}
