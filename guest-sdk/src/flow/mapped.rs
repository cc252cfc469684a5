//! What a map function emits, and how it is to be shuffled and reduced.

use super::values::{Cursor, each_key};
use super::{IntoMapped, Node, RunMap, RunReduce, Setup, Source, Step, Values};
use crate::out::{Combiner, Format, Route, Sink};
use crate::{Data, Out, Outcome, Result, wit};
use std::cell::Cell;
use std::rc::Rc;

/// Takes the source.
type Map<K, V> = Box<dyn FnOnce(usize, &mut Out<K, V>) -> Result>;

/// The pairs that one or more map functions emit.
pub struct Mapped<K, V = ()> {
    pub(super) sources: Vec<Source>,
    pub(super) map: Map<K, V>,
    pub(super) sides: Vec<Rc<Node>>,
    pub(super) combiner: Option<Box<dyn FnOnce() -> Combiner<V>>>,
    pub(super) route: Option<Route>,
    /// `None` until something asks for a shuffle.
    pub(super) shuffle: Option<wit::Shuffle>,
    pub(super) flaw: Option<&'static str>,
}

impl<K: Data, V: Data> Mapped<K, V> {
    pub(crate) fn new<S: 'static>(
        source: Source,
        Setup { sides, make }: Setup<S>,
        map: impl FnOnce(&mut S, &mut Out<K, V>) -> Result + 'static,
    ) -> Self {
        let map: Map<K, V> = Box::new(|_, out| map(&mut make()?, out));
        let sources = vec![source];
        Mapped { sources, map, sides, combiner: None, route: None, shuffle: None, flaw: None }
    }

    /// Adds the pairs of `other`. A key's values from it come after those from here.
    pub fn union(mut self, other: impl IntoMapped<K, V>) -> Self {
        let other = other.into_mapped();
        if other.combiner.is_some() || other.shuffle.is_some() {
            self.flaw = Some("combine, sort or partition after a `union`, not in its argument");
        }
        self.flaw = self.flaw.or(other.flaw);
        let (ours, map_ours, map_other) = (self.sources.len(), self.map, other.map);
        self.map = Box::new(move |source, out| match source.checked_sub(ours) {
            Some(source) => map_other(source, out),
            None => map_ours(source, out),
        });
        self.sources.extend(other.sources);
        self.sides.extend(other.sides);
        self
    }

    /// Another name for [`union`](Mapped::union).
    pub fn merge(self, other: impl IntoMapped<K, V>) -> Self {
        self.union(other)
    }

    /// Merges some of a key's values before the shuffle, which saves most of its work when keys
    /// repeat. `combine` adds a later value to an earlier one, and must be associative.
    pub fn combine(mut self, combine: impl Fn(&mut V, V) + 'static) -> Self
    where
        V: Default,
    {
        self.combiner = Some(Box::new(|| Combiner::new(combine)));
        self
    }

    /// Orders the keys across all the parts, and not just within each.
    pub fn sorted(mut self) -> Self {
        self.shuffle().total_order = true;
        self
    }

    /// Gives each key's values in their own order, and not in input order: a secondary sort.
    pub fn sort_values(mut self) -> Self {
        self.shuffle().sort_values = true;
        self
    }

    /// Fixes the number of reduce tasks, whatever `--reducers` says.
    pub fn reducers(mut self, count: u32) -> Self {
        self.shuffle().reducers = Some(count);
        self
    }

    /// Sends each key to reduce task `partition(key) % reducers`.
    pub fn partition(mut self, partition: impl Fn(&K::View) -> u32 + 'static) -> Self {
        self.shuffle();
        self.route = Some(Box::new(move |key| K::view(key, &partition)));
        self
    }

    /// Calls `reduce` once for each key. A task gets its keys in order.
    pub fn reduce<K2: Data, V2: Data, O: Outcome>(
        self,
        mut reduce: impl FnMut(&K::View, Values<V>, &mut Out<K2, V2>) -> O + 'static,
    ) -> Step<K2, V2> {
        self.reduce_with(Setup::new(|| Ok(())), move |(), key, values, out| {
            reduce(key, values, out)
        })
    }

    /// As [`reduce`](Mapped::reduce), with state that each task sets up first.
    pub fn reduce_with<S: 'static, K2: Data, V2: Data, O: Outcome>(
        self,
        setup: Setup<S>,
        mut reduce: impl FnMut(&mut S, &K::View, Values<V>, &mut Out<K2, V2>) -> O + 'static,
    ) -> Step<K2, V2> {
        let node = self.into_node("reduce", None);
        reduced(node, setup, move |state, key, cursor, out| {
            K::view(key, |key| reduce(state, key, Values::new(cursor, 0), out).into_result())
        })
    }

    /// Merges each key's values into one: [`combine`](Mapped::combine), then a reduce that does
    /// the same.
    pub fn aggregate(self, combine: impl Fn(&mut V, V) + Clone + 'static) -> Step<K, V>
    where
        V: Default,
    {
        self.aggregate_to(combine, |total| total)
    }

    /// Another name for [`aggregate`](Mapped::aggregate).
    pub fn reduce_by_key(self, combine: impl Fn(&mut V, V) + Clone + 'static) -> Step<K, V>
    where
        V: Default,
    {
        self.aggregate(combine)
    }

    /// As [`aggregate`](Mapped::aggregate), and `result` turns each total into the key's value.
    pub(crate) fn aggregate_to<V2: Data>(
        self,
        combine: impl Fn(&mut V, V) + Clone + 'static,
        result: impl Fn(V) -> V2 + 'static,
    ) -> Step<K, V2>
    where
        V: Default,
    {
        let node = self.combine(combine.clone()).into_node("aggregate", None);
        reduced(node, Setup::new(|| Ok(())), move |(), key, cursor, out| {
            let mut values = Values::<V>::new(cursor, 0);
            let mut total = values.next().expect("a key has a value");
            values.for_each(
                #[inline(always)]
                |value| combine(&mut total, value),
            );
            out.forward(key, |out| result(total).encode(out, true));
            Ok(())
        })
    }

    /// Ends the step without a reduce. The pairs stay in input order, unless they were
    /// [`sorted`](Mapped::sorted) or otherwise sent through a shuffle.
    pub fn collect(mut self) -> Step<K, V> {
        if self.combiner.is_some() {
            self.flaw = Some("`combine` needs a `reduce` after it; `aggregate` is both");
        }
        let Some(shuffle) = &mut self.shuffle else {
            return Step::new(Node { shuffle: None, ..self.into_node_as("map", |format| format) });
        };
        // The host can write what needs no rendering by itself.
        shuffle.reduces = !(K::VERBATIM && V::VERBATIM);
        reduced(self.into_node("shuffle", None), Setup::new(|| Ok(())), |(), key, cursor, out| {
            while let Some(value) = cursor.next() {
                out.forward(key, |out| crate::column::append(out, value));
            }
            Ok(())
        })
    }

    fn shuffle(&mut self) -> &mut wit::Shuffle {
        let hashed =
            wit::Shuffle { total_order: false, sort_values: false, reduces: true, reducers: None };
        self.shuffle.get_or_insert(hashed)
    }

    pub(super) fn into_node(mut self, name: &'static str, tag: Option<u8>) -> Node {
        let route = self.route.take();
        if self.shuffle().total_order && route.is_some() {
            self.flaw = Some("a step cannot be both `sorted` and given a `partition`");
        }
        self.into_node_as(name, move |_| Format::Shuffled { route, tag })
    }

    /// `format` goes from the format of the step's output to that of its map tasks.
    fn into_node_as(
        self,
        name: &'static str,
        format: impl FnOnce(Format) -> Format + 'static,
    ) -> Node {
        let Mapped { sources, map, sides, combiner, shuffle, flaw, .. } = self;
        let map: RunMap = Box::new(move |source, output| {
            let combiner = combiner.map_or_else(Combiner::none, |make| make());
            let mut out = Out::new(Sink::new(format(output)), combiner);
            map(source, &mut out)?;
            out.finish();
            Ok(())
        });
        let (index, map, reduce) = (Cell::new(0), Cell::new(Some(map)), Cell::new(None));
        Node { index, name, sources, sides, shuffle, flaw, map, reduce, render_key: K::render }
    }
}

pub(super) fn reduced<S: 'static, K: Data, V: Data>(
    mut node: Node,
    Setup { sides, make }: Setup<S>,
    mut reduce: impl FnMut(&mut S, &[u8], &mut Cursor, &mut Out<K, V>) -> Result + 'static,
) -> Step<K, V> {
    let run: RunReduce = Box::new(move |format| {
        let (mut state, mut out) = (make()?, Out::new(Sink::new(format), Combiner::none()));
        each_key(&mut out, |key, cursor, out| reduce(&mut state, key, cursor, out))?;
        out.finish();
        Ok(())
    });
    node.sides.extend(sides);
    node.reduce.set(Some(run));
    Step::new(node)
}
