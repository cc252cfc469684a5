//! What a step has produced: write it, map it again, or hand it to every task of a later step.

use super::{Mapped, Node, Setup, Source};
use crate::data::decode;
use crate::{Data, Kind, Out, Outcome, Result, host, wit};
use std::marker::PhantomData;
use std::rc::Rc;

/// The pairs that a step produces. Clone it to use them twice; the step still runs once.
///
/// It has the methods of [`Mapped`] too. They start another step, which reads these pairs.
pub struct Step<K, V = ()> {
    pub(super) node: Rc<Node>,
    /// What [`write`](Step::write) writes the values as.
    pub(crate) value_kind: Kind,
    pairs: PhantomData<(K, V)>,
}

impl<K, V> Clone for Step<K, V> {
    fn clone(&self) -> Self {
        Step { node: self.node.clone(), value_kind: self.value_kind, pairs: PhantomData }
    }
}

impl<K: Data, V: Data> Step<K, V> {
    pub(super) fn new(node: Node) -> Self {
        Step { node: Rc::new(node), value_kind: V::KIND, pairs: PhantomData }
    }

    /// Starts another step, which calls `map` on each of these pairs.
    pub fn map<K2: Data, V2: Data, O: Outcome>(
        self,
        mut map: impl FnMut(&K::View, V, &mut Out<K2, V2>) -> O + 'static,
    ) -> Mapped<K2, V2> {
        self.map_with(Setup::new(|| Ok(())), move |(), key, value, out| map(key, value, out))
    }

    /// Another name for [`map`](Step::map).
    pub fn flat_map<K2: Data, V2: Data, O: Outcome>(
        self,
        map: impl FnMut(&K::View, V, &mut Out<K2, V2>) -> O + 'static,
    ) -> Mapped<K2, V2> {
        self.map(map)
    }

    /// As [`map`](Step::map), with state that each task sets up first.
    pub fn map_with<S: 'static, K2: Data, V2: Data, O: Outcome>(
        self,
        setup: Setup<S>,
        mut map: impl FnMut(&mut S, &K::View, V, &mut Out<K2, V2>) -> O + 'static,
    ) -> Mapped<K2, V2> {
        self.map_encoded(setup, move |state, key, value, out| {
            K::view(key, |key| map(state, key, decode(value), out)).into_result()
        })
    }

    pub(super) fn map_encoded<S: 'static, K2: Data, V2: Data>(
        self,
        setup: Setup<S>,
        mut map: impl FnMut(&mut S, &[u8], &[u8], &mut Out<K2, V2>) -> Result + 'static,
    ) -> Mapped<K2, V2> {
        Mapped::new(Source::Step(self.node), setup, move |state, out| {
            while let Some(wit::Pairs { keys, values }) = host::next_pairs() {
                for (index, (key, value)) in keys.iter().zip(values.iter()).enumerate() {
                    map(state, key, value, out).or_else(|error| error.reject(index))?;
                }
                out.end_batch();
            }
            Ok(())
        })
    }

    /// Gives all of these pairs to each task of a later step. They must fit in its memory.
    pub fn broadcast(self) -> Setup<Vec<(K, V)>> {
        let sides = vec![self.node.clone()];
        let read = move || {
            let mut pairs = Vec::new();
            while let Some(wit::Pairs { keys, values }) = host::next_side(self.node.index.get()) {
                pairs.extend(keys.iter().map(decode).zip(values.iter().map(decode)));
            }
            Ok(pairs)
        };
        Setup { sides, make: Box::new(read) }
    }
}
