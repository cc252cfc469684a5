"""The verbs of a job. Each describes more work, and none runs until the job does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from . import _aggregate, _columns, _job, _join, _order
from ._aggregate import Aggregate
from ._cells import JsonText, Kind, printer
from ._checks import MOST_REDUCERS, MOST_ROUNDS, checked_number
from ._exprs import KEY, VALUE, WHOLE, Call, Constant, pair
from ._flow import Field, Fields, Flow, Merged, Repeated, Stored, Through, as_list
from ._job import Broadcast, Finished, Job, Planner, Recipe
from ._names import LooseRow
from ._plan import Apply, Expand, Keep, Pairs, Shuffle
from ._shapes import common_shape, without_kinds
from ._source_code import shape_given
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


def _reduced(
    groups: Callable[[Planner, str], Flow], reducer: Function, given: Mapping[str, Any]
) -> Stream:
    function, broadcasts = _bound(reducer, given)

    def recipe(plan: Planner) -> Flow:
        call = Call(function, WHOLE, ())
        stage, sides = Expand(call), plan.given(function, broadcasts)
        return groups(plan, name_of(reducer)).through(stage, shape_given(call, None), sides)

    return _Reduced(recipe)


class Stream(Finished):
    """Records on their way through a job: lines, rows, `(key, value)` pairs or any other values."""

    def __init__(
        self, recipe: Recipe, shuffle: Shuffle | None = None, pairs: Recipe | None = None
    ) -> None:
        self._recipe = recipe
        # The options of the next shuffle, and what it reads: after `sorted()`, the same unsorted.
        self._shuffle, self._pairs = shuffle or Shuffle(), pairs or recipe

    def _then(self, verb: Callable[..., Flow], *arguments: Any) -> Stream:
        return Stream(lambda plan: verb(plan.flow(self._recipe), *arguments))

    def _value(self, verb: Callable[..., Flow], *arguments: Any) -> Value:
        return Value(self._then(verb, *arguments)._recipe)

    # One record at a time.

    def map(self, mapper: Function, **given: Any) -> Stream:
        """Calls `mapper(record)`, which returns a record, or yields or returns a list of them.

        A function with several parameters gets the parts of the record, such as `(key, value)`.
        """
        function, broadcasts = _bound(mapper, given)

        def recipe(plan: Planner) -> Flow:
            flow = plan.flow(self._recipe)
            call, sides = flow.call(function), plan.given(function, broadcasts)
            node = Through(flow.node, Expand(call), sides, starts_step=isinstance(self, _Reduced))
            return Flow(node, shape_given(call, flow.shape))

        return Stream(recipe)

    def filter(self, test: Function, /, **given: Any) -> Stream:
        """Keeps the records for which `test(record)` is true."""
        function, broadcasts = _bound(test, given)

        def recipe(plan: Planner) -> Flow:
            flow, sides = plan.flow(self._recipe), plan.given(function, broadcasts)
            return flow.through(Keep(flow.call(function)), flow.shape, sides)

        return Stream(recipe)

    def select(self, *names: str | Sequence[str], **made: Field) -> Stream:
        """Rows of the fields `names`, and of those `made` from another field or by a function."""
        return self._then(_columns.select, _columns.named(names, made))

    def with_columns(self, **made: Field) -> Stream:
        """Each row with further fields, each made from another field or by a function."""
        return self._then(_columns.with_columns, made)

    def merge(self, *others: Stream) -> Stream:
        """The records of all. A key's values from `others` come last."""

        def recipe(plan: Planner) -> Flow:
            flows = [plan.flow(each._recipe) for each in (self, *others)]
            shape = common_shape([flow.shape for flow in flows])
            return Flow(Merged(tuple(flow.node for flow in flows)), shape)

        return Stream(recipe)

    def collect(self) -> Stream:
        """Ends a step here, so that these records are made once for all that read them."""
        return self._then(lambda flow: Flow(Stored(flow.node), flow.shape))

    def broadcast(self, build: Callable[[Iterator[Any]], Any] = list) -> Broadcast:
        """All the records, for another function: `build` makes them a list, a dict or a set."""
        return Broadcast(self._recipe, build)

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

        def recipe(plan: Planner) -> Flow:
            first, next, *rest = (plan.flow(it._recipe) for it in (state, *streams))
            assert isinstance(first.node, Stored)
            node = Repeated(first.node, next.node, rest[0].node if rest else None, rounds)
            # Types were worked out from the first round, so they hold only if a round keeps them.
            return Flow(node, common_shape([next.shape, first.shape]) or without_kinds(next.shape))

        return Stream(recipe)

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
        return _reduced(
            lambda plan, name: plan.flow(self._pairs).shuffled(shuffle, name), reducer, given
        )

    def aggregate(self, combine: Callable[[Any, Any], Any]) -> Stream:
        """Merges each key's values into one with `combine(a, b)`, which must be associative."""
        shuffle = replace(self._layout, folds=(_callable(combine),), finishes=True)
        return Stream(lambda plan: plan.flow(self._pairs).shuffled(shuffle, name_of(combine)))

    def _by_key(self, how: str) -> Stream:
        return Stream(lambda plan: _aggregate.by_key(plan.flow(self._pairs), how, self._layout))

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
        return counts._then(_aggregate.as_pairs)

    def count_by_value(self) -> Stream:
        """Each different record, with the number of times that it occurs."""
        return Stream(lambda plan: _aggregate.by_value(plan.flow(self._pairs), self._layout))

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
        return Stream(
            lambda plan: _join.join(
                plan.flow(self._recipe), plan.flow(other._recipe), keys, how, self._layout
            )
        )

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
        return self._then(_order.distinct, by, self._layout)

    def sorted(
        self, *names: Fields, by: Fields | None = None, reverse: bool | Sequence[bool] = False
    ) -> Stream:
        """Sorts the records across all parts, by the fields `names` and then those in `by`.

        With no fields and just before a reduce, it sorts that reduce's keys.
        """
        fields = [field for it in (*names, by) if it is not None for field in as_list(it)]
        ordered = self._then(_order.sort, fields, reverse, self._layout)
        if fields or reverse:
            return ordered
        return Stream(ordered._recipe, replace(self._shuffle, total_order=True), self._pairs)

    def top(self, n: int, by: Fields | None = None) -> Stream:
        """The `n` records that are greatest `by` a field, greatest first. Pairs go by value."""
        return self._then(_order.top_of_all, n, by, True)

    def bottom(self, n: int, by: Fields | None = None) -> Stream:
        """As `top`, for the least."""
        return self._then(_order.top_of_all, n, by, False)

    # One value from all the records.

    def count(self) -> Value:
        """The number of records."""
        return self._value(_aggregate.of_all, "count")

    def sum(self, of: Field | None = None) -> Value:
        """The sum of a field, or of the records themselves."""
        return self._value(_aggregate.of_all, (of, "sum"))

    def min(self, of: Field | None = None) -> Value:
        """The least value, or `None`."""
        return self._value(_aggregate.of_all, (of, "min"))

    def max(self, of: Field | None = None) -> Value:
        """The greatest value, or `None`."""
        return self._value(_aggregate.of_all, (of, "max"))

    def mean(self, of: Field | None = None) -> Value:
        """The mean, or `None`."""
        return self._value(_aggregate.of_all, (of, "mean"))

    def median(self, of: Field | None = None) -> Value:
        """The median, or `None`. One task holds all the values."""
        return self._value(_aggregate.of_all, (of, "median"))

    def count_distinct(self, of: Field | None = None) -> Value:
        """The number of different values."""
        return self._value(_aggregate.of_all, (of, "count_distinct"))

    def agg(self, **aggregates: Aggregate) -> Value:
        """A dict of several results, as in `agg(n="count", total=("amount", "sum"))`."""
        return self._value(_aggregate.several_of_all, aggregates)

    def gather(self, build: Callable[[Iterator[Any]], Any] = list) -> Value:
        """One value that `build` makes of all the records, in one task."""
        return self._value(_aggregate.gather, build)

    # The output.

    def write(self, key: Kind | None = None, value: Kind | None = None) -> Job:
        """Ends the job: with rows if the records are known to be rows, and otherwise with pairs.

        The types are those of a pair's columns in JSON Lines and Parquet.
        """
        return Job(self._recipe, _job.pairs_or_rows(key, value))

    def write_rows(self, columns: Mapping[str, Kind] | Sequence[str] | None = None) -> Job:
        """Ends the job with rows: the records are dicts, or tuples in column order."""
        return Job(self._recipe, _job.rows(columns))

    def write_json(self) -> Job:
        """Ends the job with each record as a line of JSON."""
        lines = self._then(Flow.apply, pair(Call(printer(Any)), Constant(None)))
        return Job(lines._recipe, lambda _: Pairs(JsonText, str))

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


class Value(Broadcast, Finished):
    """One value from a whole stream. It can be the job's result, or be passed to a function."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, next)

    def map(self, function: Function, /, **given: Any) -> Value:
        """The value that `function` returns for this one."""
        bound, broadcasts = _bound(function, given)

        def recipe(plan: Planner) -> Flow:
            flow = plan.flow(self._recipe)
            call = flow.call(bound)
            shape = shape_given(call, flow.shape)
            return flow.through(Apply(call), shape, plan.given(bound, broadcasts))

        return Value(recipe)

    def write(self) -> Job:
        """Ends the job with the value as JSON."""
        return Stream(self._recipe).write_json()

    def write_rows(self, columns: Mapping[str, Kind] | Sequence[str] | None = None) -> Job:
        """Ends the job with the value as rows: a dict or a tuple is one, and a list several."""
        as_rows = Expand(Call(lambda value: value if isinstance(value, list) else [value]))
        rows = Stream(self._recipe)._then(lambda flow: flow.through(as_rows, flow.shape))
        return rows.write_rows(columns)

    as_job = write_json = write


class Grouped:
    """Records in groups. Each aggregate gives a row for each group: its keys, then the result."""

    def __init__(self, stream: Stream, keys: Mapping[str, Field]) -> None:
        if not keys:
            raise TypeError('say what to group by, as in group_by("city")')
        self._stream, self._keys = stream, keys

    def agg(self, **aggregates: Aggregate) -> Stream:
        """Several results, as in `agg(n="count", total=("amount", "sum"))`."""
        if not aggregates:
            raise TypeError('say what to work out, as in agg(n="count", total=("amount", "sum"))')
        return self._stream._then(_aggregate.by_group, self._keys, aggregates, self._stream._layout)

    def _each(self, how: str, names: Sequence[Field], made: Mapping[str, Field]) -> Stream:
        fields = _columns.named(names, made, how)
        if not fields:
            raise TypeError(f'say which field, as in {how}("amount") or {how}(total="amount")')
        return self.agg(**{name: (field, how) for name, field in fields.items()})

    def count(self, name: str = "count") -> Stream:
        """The number of records, in the column `name`."""
        return self._stream._then(_aggregate.count_by_group, self._keys, name, self._stream._layout)

    def sum(self, *names: Field, **made: Field) -> Stream:
        """The sum of each field, under its own name or the one that it is passed by."""
        return self._each("sum", names, made)

    def min(self, *names: Field, **made: Field) -> Stream:
        """The least value of each field."""
        return self._each("min", names, made)

    def max(self, *names: Field, **made: Field) -> Stream:
        """The greatest value of each field."""
        return self._each("max", names, made)

    def mean(self, *names: Field, **made: Field) -> Stream:
        """The mean of each field."""
        return self._each("mean", names, made)

    def median(self, *names: Field, **made: Field) -> Stream:
        """The median of each field. One group's values are held in memory."""
        return self._each("median", names, made)

    def count_distinct(self, *names: Field, **made: Field) -> Stream:
        """The number of different values of each field."""
        fields = _columns.named(names, made, "count")
        if len(fields) != 1:
            return self._each("count_distinct", names, made)
        [(name, field)], layout = fields.items(), self._stream._layout
        return self._stream._then(_aggregate.distinct_by_group, self._keys, name, field, layout)

    def top(self, n: int, by: Fields | None = None) -> Stream:
        """The `n` records of each group that are greatest `by` a field."""
        return self._ranked(n, by, True)

    def bottom(self, n: int, by: Fields | None = None) -> Stream:
        """As `top`, for the least."""
        return self._ranked(n, by, False)

    def _ranked(self, n: int, by: Fields | None, largest: bool) -> Stream:
        keys, layout = list(self._keys.values()), self._stream._layout
        return self._stream._then(lambda f: _order.top(f, f.fields(keys), n, by, largest, layout))

    def reduce(self, reducer: Function, sort_by: Fields | None = None, **given: Any) -> Stream:
        """Calls `reducer(key, records)` with a list of each group's records.

        They are in input order, or sorted by the fields `sort_by`. Several keys come as a tuple.
        """

        def groups(plan: Planner, name: str) -> Flow:
            flow = plan.flow(self._stream._recipe)
            as_a_list: Function = list
            if sort_by is not None:
                as_a_list = partial(_order.in_memory, flow.fields(sort_by))
            pairs = flow.keyed(pair(flow.fields(list(self._keys.values())), WHOLE))
            shuffled = pairs.shuffled(self._stream._layout, name)
            is_loose = flow.is_named_loosely(Call(reducer, WHOLE, ()))
            records = Call(partial(map, LooseRow), VALUE) if is_loose else VALUE
            return shuffled.apply(pair(KEY, Call(as_a_list, records)))

        return _reduced(groups, reducer, given)
