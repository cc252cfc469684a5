//! From jumps to WebAssembly's nested blocks and loops.
//!
//! Instructions keep their order, so a jump forwards leaves a block. A jump backwards continues a loop
//! if that is only ever entered at its top. Any other, and a generator that resumes, goes through one
//! *dispatcher* around the whole function.

use super::bytecode::Code;
use super::opcodes::YIELD_VALUE;
use std::collections::{BTreeMap, BTreeSet};

pub struct Flow {
    /// The first and the last instruction of each loop.
    pub loops: BTreeMap<usize, usize>,
    /// The instructions that the dispatcher leads to. None is inside a loop.
    pub dispatched: Vec<usize>,
    /// Those that are reached in any way but from the one before.
    pub targets: BTreeSet<usize>,
    /// Those of them that are reached from a later one.
    pub revisited: BTreeSet<usize>,
}

impl Flow {
    pub fn of(code: &Code) -> Flow {
        let ways = code
            .reached()
            .flat_map(|(from, it)| [it.target, it.failure()].map(|to| Some((from, to?))));
        let jumps: Vec<_> = ways.flatten().collect();
        let resumed = || {
            code.reached().filter(|(_, it)| it.opcode == YIELD_VALUE).map(|(place, _)| place + 1)
        };
        let backwards = || jumps.iter().filter(|(from, to)| to <= from);
        let mut loops = BTreeMap::new();
        loops.extend(backwards().map(|&(from, to)| (to, from)));
        loop {
            let without_loop = backwards().map(|it| it.1).filter(|to| !loops.contains_key(to));
            let dispatched: BTreeSet<_> =
                [0].into_iter().chain(resumed()).chain(without_loop).collect();
            let count = loops.len();
            loops.retain(|&first, &mut last| {
                let is_inside = |place: usize| first < place && place <= last;
                !dispatched.iter().any(|&it| is_inside(it))
                    && !jumps
                        .iter()
                        .any(|&(from, to)| is_inside(to) && !(first..=last).contains(&from))
            });
            if loops.len() == count {
                let targets =
                    jumps.iter().map(|it| it.1).chain(dispatched.iter().copied()).collect();
                let revisited = backwards().map(|it| it.1).collect();
                let dispatched = dispatched.into_iter().collect();
                return Flow { loops, dispatched, targets, revisited };
            }
        }
    }

    /// Where the pieces of `start..end` begin, each of which is a loop or runs straight through.
    /// If those instructions are the body of a loop, that loop is not one of them.
    pub fn pieces(&self, start: usize, end: usize, is_body: bool) -> Vec<usize> {
        let after = |&place: &usize| match self.loops.get(&place) {
            Some(last) if !(is_body && place == start) => Some(last + 1),
            _ => self.targets.range(place + 1..).next().copied(),
        };
        std::iter::successors(Some(start), after).take_while(|&it| it < end).collect()
    }
}
