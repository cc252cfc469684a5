"""The verbs of a job. Each describes more work, and none runs until the job does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from . import _aggregate, _columns, _job, _join, _order, _table_aggregates, _tables
from ._aggregate import Aggregate
from ._cells import printer
from ._checks import GREATEST_COUNT, MOST_REDUCERS, MOST_ROUNDS, checked_fields, checked_number
from ._column_types import JSON_TEXT, TEXT, UNKNOWN
from ._errors import Error
from ._exprs import WHOLE, Call, Constant, call_of, pair
from ._flow import Field, Fields, Flow, Given, Merged, Repeated, Stored, Through, as_list
from ._grouped import Grouped
from ._job import Broadcast, Finished, Job
from ._plan import Expand, Keep, Pairs, Shuffle
from ._planner import Planner
from ._reads import uses_of_call
from ._recipes import Recipe, calling, measured, reading
from ._shapes import looped_shape, merged_shape
from ._single import Value
from ._source_code import shape_given, shape_left
from ._steps import name_of

Function = Callable[..., Any]


def _callable(function: Function) -> Function:
    if not callable(function):
        raise TypeError(f"expected a function, got {function!r:.80}")
    return function


def _reducers(count: int) -> int:
    return checked_number(count, "the number of reducers", 1, MOST_REDUCERS)


def _bound(function: Function, given: Mapping[str, Any]) -> tuple[Function, dict[str, Broadcast]]:
    """`function` with its named arguments. Each task puts the broadcasts' values in their place."""
    function = _callable(function)
    if streams := [name for name, value in given.items() if isinstance(value, Stream)]:
        raise TypeError(f"`{streams[0]}` is a stream: pass its .broadcast()")
    broadcasts = {name: value for name, value in given.items() if isinstance(value, Broadcast)}
    return partial(function, **given) if given else function, broadcasts


def _sides(broadcasts: Mapping[str, Broadcast]) -> tuple[Recipe, ...]:
    return tuple(it._recipe for it in broadcasts.values())


def _of_mapper(function: Function) -> dict[str, Any]:
    return calling(lambda: uses_of_call(call_of(function)))


def _of_test(function: Function) -> dict[str, Any]:
    return {"reads": reading(function), "passes": True}


def _dict_of_pairs(records: Iterator[Any]) -> dict[Any, Any]:
    """`dict` would take the names of a row's two fields for a key and its value."""
    first = list(islice(records, 1))
    if first and isinstance(first[0], Mapping):
        raise Error(
            "broadcast(dict) needs (key, value) pairs, but the records are rows: make pairs first, "
            'as in .map(lambda row: (row["id"], row["name"]))'
        )
    return dict(chain(first, records))


class Stream(Finished):
    """Records on their way through a job: lines, rows, `(key, value)` pairs or any other values."""

    def __init__(
        self, recipe: Recipe, shuffle: Shuffle | None = None, pairs: Recipe | None = None
    ) -> None:
        self._recipe = recipe
        # The options of the next shuffle, and what it reads: after `sorted()`, the same unsorted.
        self._shuffle, self._pairs = shuffle or Shuffle(), pairs or recipe

    def _then(
        self, on_records: Function, on_rows: Function | None, *arguments: Any, **uses: Any
    ) -> Stream:
        """A verb in its two forms, which take the same `arguments`. `uses` are of its `Recipe`."""

        def build(plan: Planner) -> Flow:
            made = on_records(flow := plan.flow(self._recipe), *arguments)
            return _tables.or_else(plan, made, on_rows, [flow], *arguments) if on_rows else made

        return Stream(Recipe(build, (self._recipe,), **uses))

    def _calling(
        self,
        function: Function,
        given: Mapping[str, Any],
        on_records: Callable[[Flow, Call, tuple[Given, ...]], Flow],
        on_rows: Function | None = None,
        uses_of: Callable[[Function], Mapping[str, Any]] = lambda it: {"reads": reading(it)},
    ) -> Stream:
        """A verb that calls `function` on each record. Only Python can give it a broadcast."""
        function, broadcasts = _bound(function, given)

        def build(plan: Planner) -> Flow:
            flow = plan.flow(self._recipe)
            made = on_records(flow, flow.call(function), _job.given(plan, function, broadcasts))
            if broadcasts or not on_rows:
                return made
            return _tables.or_else(plan, made, on_rows, [flow], call_of(function))

        return Stream(Recipe(build, (self._recipe,), sides=_sides(broadcasts), **uses_of(function)))

    def _reduced(
        self,
        groups: Callable[[Flow, str], Flow],
        reducer: Function,
        given: Mapping[str, Any],
        **uses: Any,
    ) -> Stream:
        """Calls `reducer` on what `groups` makes of these records, in a shuffle of a given name."""
        function, broadcasts = _bound(reducer, given)

        def build(plan: Planner) -> Flow:
            call, sides = Call(function, WHOLE, ()), _job.given(plan, function, broadcasts)
            shuffled = groups(plan.flow(self._recipe), name_of(reducer))
            return shuffled.through(Expand(call), shape_given(call, None), sides)

        return _Reduced(Recipe(build, (self._recipe,), sides=_sides(broadcasts), **uses))

    def _on_pairs(self, verb: Function, *arguments: Any) -> Stream:
        return Stream(self._pairs)._then(verb, None, *arguments)

    def _aggregated(
        self,
        forms: tuple[Function, Function],
        keys: Mapping[str, Field],
        aggregates: Mapping[str, Aggregate],
        arguments: Callable[[Any, Any], tuple[Any, ...]],
        **uses: Any,
    ) -> Stream:
        """As `_then`, with the `arguments` for the keys and the aggregates."""

        def made(plan: Planner, flow: Flow, *given: Any) -> tuple[Flow, Flow]:
            records = forms[0](flow, *arguments(*given))
            return records, _tables.or_else(plan, records, forms[1], [flow], *arguments(*given))

        def build(plan: Planner) -> Flow:
            records, best = made(plan, flow := plan.flow(self._recipe), keys, aggregates)
            may_move = best is records and self._layout == Shuffle()
            table = may_move and _table_aggregates.after_python(plan, flow, keys, aggregates)
            return made(plan, *table)[1] if table else best

        return Stream(Recipe(build, (self._recipe,), **uses))

    def _value(self, aggregate: Aggregate) -> Value:
        forms, reads = (_aggregate.of_all, _table_aggregates.of_all), reading(measured([aggregate]))
        if aggregate[1] != "median":
            return Value(self._then(*forms, aggregate, reads=reads))
        own = {"value": aggregate}
        return Value(self._aggregated(forms, {}, own, lambda _, it: (it["value"],), reads=reads))

    # One record at a time.

    def map(self, mapper: Function, **given: Any) -> Stream:
        """Calls `mapper(record)`, which returns a record, or yields or returns a list of them.

        A function with several parameters gets the parts of the record, such as `(key, value)`.
        """

        def expand(flow: Flow, call: Call, sides: tuple[Given, ...]) -> Flow:
            node = Through(flow.node, Expand(call), sides, starts_step=isinstance(self, _Reduced))
            return Flow(node, shape_given(call, flow.shape))

        return self._calling(mapper, given, expand, _tables.expand, _of_mapper)

    def filter(self, test: Function, /, **given: Any) -> Stream:
        """Keeps the records for which `test(record)` is true."""

        def keep(flow: Flow, call: Call, sides: tuple[Given, ...]) -> Flow:
            return flow.through(Keep(call), shape_left(call, flow.shape), sides)

        return self._calling(test, given, keep, _tables.keep, _of_test)

    def select(self, *names: str | Sequence[str], **made: Field) -> Stream:
        """Rows of the fields `names`, and of those `made` from another field or by a function."""
        fields = _columns.named(names, made)
        reads = reading(*fields.values())
        return self._then(_columns.select, _tables.select, fields, reads=reads, makes=fields.keys)

    def with_columns(self, **made: Any) -> Stream:
        """Each row with further fields: each a constant, another field, or made by a function.

        Each can use those before it.
        """
        stream = self
        for name, field in made.items():
            stream = stream._with_column(name, field)
        return stream

    def _with_column(self, name: str, made: Any) -> Stream:
        if isinstance(made, Broadcast):
            made._refuse()

        def build(plan: Planner) -> Flow:
            field = _columns.as_field(flow := plan.flow(self._recipe), made)
            wider = _columns.with_column(flow, name, field)
            return _tables.or_else(plan, wider, _tables.with_column, [flow], name, field)

        reads = reading(made if isinstance(made, str) or callable(made) else [])
        return Stream(Recipe(build, (self._recipe,), reads, lambda: [name], passes=True))

    def rename(self, **old_names: str) -> Stream:
        """Each row with some fields under new names, as in `rename(new="old")`."""
        return self._renamed(dict(zip(checked_fields(old_names.values()), old_names, strict=True)))

    def drop(self, *names: str | Sequence[str]) -> Stream:
        """Each row without these fields."""
        return self._renamed(
            dict.fromkeys(checked_fields(it for each in names for it in as_list(each)))
        )

    def _renamed(self, new_names: Mapping[str, str | None]) -> Stream:
        made = [name for name in new_names.values() if name]
        uses = {"reads": new_names.keys, "makes": made.copy, "passes": True}
        return self._then(_columns.rename, _tables.rename, new_names, **uses)

    def explode(self, name: str) -> Stream:
        """A row for each item of the list in this field, with the item in the list's place."""
        [name] = checked_fields([name])
        return self._then(_columns.explode, _tables.explode, name, reads=reading(name), passes=True)

    def merge(self, *others: Stream) -> Stream:
        """The records of all. A key's values from `others` come last."""
        recipes = tuple(each._recipe for each in (self, *others))

        def build(plan: Planner) -> Flow:
            flows = list(map(plan.flow, recipes))
            shown = [flow for flow in flows if flow.shape or not flow.is_empty_table()]
            shape = merged_shape([flow.shape for flow in shown or flows])
            merged = Flow(Merged(tuple(flow.node for flow in flows)), shape)
            return _tables.or_else(plan, merged, _tables.merge, flows)

        return Stream(Recipe(build, recipes, set, passes=True))

    def collect(self) -> Stream:
        """Ends a step here, so that these records are made once for all that read them."""

        def build(plan: Planner) -> Flow:
            flow = plan.flow(self._recipe)
            # A loop has no runtime for its verbs, and its state is more than its first rows.
            rows = flow.relation if plan.facts.has_runtime else None
            return Flow(Stored(flow.node), flow.shape, rows and replace(rows, is_apart=True))

        return Stream(Recipe(build, (self._recipe,), set, passes=True))

    def broadcast(self, build: Callable[[Iterator[Any]], Any] = list) -> Broadcast:
        """All the records, for another function: `build` makes them a list, a dict or a set."""
        return Broadcast(self._recipe, _dict_of_pairs if build is dict else build)

    def repeat(
        self, round: Callable[[Stream], Stream | tuple[Stream, Stream]], rounds: int
    ) -> Stream:
        """Applies `round` to these records, then to its own result, up to `rounds` times in all.

        `round` is called once, with a stream, and returns the next one. It may return a second, of
        the work that is pending: the loop then ends after a round in which that is empty.
        """
        rounds = checked_number(rounds, "the number of rounds", 1, MOST_ROUNDS)
        state = self.collect()
        result = round(state)
        streams = result if isinstance(result, tuple) else (result,)
        if len(streams) not in (1, 2) or not all(isinstance(it, Stream) for it in streams):
            raise TypeError("a round returns the next stream, or that and a stream of pending work")

        recipes = tuple(it._recipe for it in (state, *streams))

        def build(plan: Planner) -> Flow:
            first, next, *rest = map(plan.flow, recipes)
            assert isinstance(first.node, Stored)
            node = Repeated(first.node, next.node, rest[0].node if rest else None, rounds)
            return Flow(node, looped_shape(first.shape, next.shape))

        return Stream(Recipe(build, recipes, is_loop=True))

    # Options of the next shuffle.

    def reducers(self, count: int) -> Stream:
        """Fixes the number of reducers of the next shuffle, whatever `--reducers` says."""
        return Stream(self._recipe, replace(self._shuffle, reducers=_reducers(count)), self._pairs)

    @property
    def _layout(self) -> Shuffle:
        """The options that any verb can take."""
        return Shuffle(total_order=self._shuffle.total_order, reducers=self._shuffle.reducers)

    # Pairs, by key.

    def reduce(
        self,
        reducer: Function,
        *,
        combine: Callable[[Any, Any], Any] | None = None,
        total_order: bool = False,
        sort_values: bool = False,
        reducers: int | None = None,
        **given: Any,
    ) -> Stream:
        """Calls `reducer(key, values)` once for each key. The values stream, in input order.

        `combine(a, b)` returns two values of one key as one. It runs in the map, on some of them.
        `total_order` sorts the keys across all parts, and `sort_values` sorts each key's values.
        `reducers` sets the number of reducers, whatever `--reducers` says.
        """
        before = self._shuffle
        shuffle = Shuffle(
            folds=() if combine is None else (_callable(combine),),
            total_order=bool(total_order) or before.total_order,
            sort_values=bool(sort_values),
            reducers=before.reducers if reducers is None else _reducers(reducers),
        )
        pairs = Stream(self._pairs)
        return pairs._reduced(lambda flow, name: flow.shuffled(shuffle, name), reducer, given)

    def aggregate(self, combine: Callable[[Any, Any], Any]) -> Stream:
        """Merges each key's values into one with `combine(a, b)`, which must be associative."""
        shuffle = replace(self._layout, folds=(_callable(combine),), finishes=True)
        return self._on_pairs(Flow.shuffled, shuffle, name_of(combine))

    def _by_key(self, how: str) -> Stream:
        return self._on_pairs(_aggregate.by_key, how, self._layout)

    def count_by_key(self) -> Stream:
        """Each key with the number of its pairs."""
        return self._by_key("rows")

    def sum_by_key(self) -> Stream:
        """Each key with the sum of its values. Here and below, `None` is left out."""
        return self._by_key("sum")

    def min_by_key(self) -> Stream:
        """Each key with its least value."""
        return self._by_key("min")

    def max_by_key(self) -> Stream:
        """Each key with its greatest value."""
        return self._by_key("max")

    def mean_by_key(self) -> Stream:
        """Each key with the mean of its values."""
        return self._by_key("mean")

    def count_distinct_by_key(self) -> Stream:
        """Each key with the number of its different values."""
        counts = Grouped(self, {"key": 0}).count_distinct(count=1)
        return counts._then(_aggregate.as_pairs, None)

    def count_by_value(self) -> Stream:
        """Each different record, with the number of times that it occurs."""
        return self._on_pairs(_aggregate.by_value, self._layout)

    # Records that belong together.

    def group_by(self, *names: Fields, **made: Field) -> Grouped:
        """Groups by the fields `names`, and by those `made` by a function."""
        return Grouped(self, _columns.named(names, made))

    def join(
        self,
        other: Stream,
        on: _join.On | None = None,
        how: _join.How = "inner",
        *,
        left_on: _join.Names | None = None,
        right_on: _join.Names | None = None,
    ) -> Stream:
        """Each row with the fields of each row of `other` that matches it in the fields `on`.

        `left_on` and `right_on` name each side's fields, where those differ. Without any of these,
        it joins pairs by key and gives `(key, (value, other_value))`.
        """
        keys = _join.key_names(on, left_on, right_on)
        if not isinstance(other, Stream):
            raise TypeError(f"a stream joins another stream, not {other!r:.80}")
        recipes, layout = (self._recipe, other._recipe), self._layout

        def build(plan: Planner) -> Flow:
            flows = list(map(plan.flow, recipes))
            for side in _join.filled_sides(how) if keys else ():
                flows[side] = plan.with_fields(flows[side], [it[side] for it in keys or ()])
            if keys is None or layout != Shuffle():
                return _join.join(flows[0], flows[1], keys, how, layout)
            is_lookup = _join.looks_up(flows[1], how, layout)
            if not is_lookup and any(map(plan.rows, flows)):
                flows = list(map(plan.as_table, flows))
            joined = _join.join(flows[0], flows[1], keys, how, layout)
            return _tables.or_else(plan, joined, _tables.join, flows, keys, how, is_lookup)

        names = [name for both in keys or () for name in both]
        return Stream(Recipe(build, recipes, reading(names or None), passes=True))

    def left_join(
        self,
        other: Stream,
        on: _join.On | None = None,
        *,
        left_on: _join.Names | None = None,
        right_on: _join.Names | None = None,
    ) -> Stream:
        """As `join`, but a record without a match stays, with `None` for the other side."""
        return self.join(other, on, "left", left_on=left_on, right_on=right_on)

    def distinct(self, by: Fields | None = None) -> Stream:
        """The first of each set of records that are equal, or equal in the fields `by`."""
        uses = {"reads": reading(by), "passes": True}
        return self._then(_order.distinct, _tables.distinct, by, self._layout, **uses)

    def sorted(
        self, *names: Fields, by: Fields | None = None, reverse: bool | Sequence[bool] = False
    ) -> Stream:
        """Sorts the records across all parts, by the fields `names` and then those in `by`.

        With no fields and just before a reduce, it sorts that reduce's keys.
        """
        fields = [field for it in (*names, by) if it is not None for field in as_list(it)]
        uses = {"reads": reading(fields or None), "passes": True}
        ordered = self._then(_order.sort, _tables.sort, fields, reverse, self._layout, **uses)
        if fields or reverse:
            return ordered
        return Stream(ordered._recipe, replace(self._shuffle, total_order=True), self._pairs)

    def limit(self, n: int) -> Stream:
        """The first `n` records."""
        n = checked_number(n, "a limit", 0, GREATEST_COUNT)
        return self._then(_order.limit, _tables.limit, n, reads=set, passes=True)

    def _ranked(self, groups: list[Field], n: int, by: Fields | None, largest: bool) -> Stream:
        """Every field is read, since any may break a tie."""
        return self._then(
            _order.top, _tables.top, groups, n, by, largest, self._layout, passes=True
        )

    def top(self, n: int, by: Fields | None = None) -> Stream:
        """The `n` records that are greatest `by` a field, greatest first. Pairs go by value."""
        return self._ranked([], n, by, True)

    def bottom(self, n: int, by: Fields | None = None) -> Stream:
        """As `top`, for the least."""
        return self._ranked([], n, by, False)

    # One value from all the records.

    def count(self) -> Value:
        """The number of records."""
        return self._value("count")

    def sum(self, of: Field | None = None) -> Value:
        """The sum of a field, or of the records themselves."""
        return self._value((of, "sum"))

    def min(self, of: Field | None = None) -> Value:
        """The least value, or `None`."""
        return self._value((of, "min"))

    def max(self, of: Field | None = None) -> Value:
        """The greatest value, or `None`."""
        return self._value((of, "max"))

    def mean(self, of: Field | None = None) -> Value:
        """The mean, or `None`."""
        return self._value((of, "mean"))

    def median(self, of: Field | None = None) -> Value:
        """The median, or `None`. One task holds all the values."""
        return self._value((of, "median"))

    def count_distinct(self, of: Field | None = None) -> Value:
        """The number of different values."""
        return self._value((of, "count_distinct"))

    def agg(self, **aggregates: Aggregate) -> Value:
        """A dict of several results, as in `agg(n="count", total=("amount", "sum"))`."""
        forms = _aggregate.several_of_all, _table_aggregates.several_of_all
        reads = reading(measured(aggregates.values()))
        return Value(self._aggregated(forms, {}, aggregates, lambda _, it: (it,), reads=reads))

    def gather(self, build: Callable[[Iterator[Any]], Any] = list) -> Value:
        """One value that `build` makes of all the records, in one task."""
        return Value(self._then(_aggregate.gather, None, build))

    # The output.

    def write(self, key: Any = None, value: Any = None) -> Job:
        """Ends the job: with rows if the records are known to be rows, and otherwise with pairs.

        The types are those of a pair's columns in JSON Lines and Parquet.
        """
        return Job(self._recipe, _job.pairs_or_rows(key, value))

    def write_rows(self, columns: Mapping[str, Any] | Sequence[str] | None = None) -> Job:
        """Ends the job with rows: the records are dicts, or tuples in column order."""
        ending = _job.rows(columns)
        reads = reading(None if columns is None else list(columns))
        return Job(self._then(lambda flow: flow, None, reads=reads)._recipe, ending)

    def write_json(self) -> Job:
        """Ends the job with each record as a line of JSON."""
        lines = self._then(Flow.apply, None, pair(Call(printer(UNKNOWN)), Constant(None)))
        return Job(lines._recipe, lambda _, flow: (flow, Pairs(JSON_TEXT, TEXT)))

    def as_job(self) -> Job:
        return self.write()

    def __iter__(self) -> Iterator[Any]:
        raise TypeError(
            "a stream has no records until the job runs: go through them with .map(f), "
            "or pass its .broadcast() to a function"
        )

    # The names that the Rust SDK and Spark have for the same.
    union = merge
    flat_map = map
    reduce_by_key = aggregate


class _Reduced(Stream):
    """What a reducer gives. A `map` of it starts another step, so that it fails by record."""
