"""The verbs that follow `group_by`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _aggregate, _columns, _order, _table_aggregates
from ._aggregate import Aggregate
from ._exprs import KEY, VALUE, WHOLE, Call, pair
from ._flow import Field, Fields, Flow
from ._names import LooseRow
from ._reads import uses_of_group
from ._recipes import calling, measured, reading

if TYPE_CHECKING:
    from ._stream import Stream

Function = Callable[..., Any]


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
        return self._aggregated(_aggregate.by_group, aggregates)

    def _aggregated(
        self, on_records: Function, aggregates: Mapping[str, Aggregate], *read: str
    ) -> Stream:
        stream, keys = self._stream, self._keys
        reads = reading(*keys.values(), measured(aggregates.values()), *read)
        made, forms = [*keys, *aggregates], (on_records, _table_aggregates.by_group)

        if on_records is not _aggregate.by_group:
            arguments = keys, aggregates, stream._layout
            return stream._then(*forms, *arguments, reads=reads, makes=made.copy)

        def with_layout(*given: Any) -> tuple[Any, ...]:
            return *given, stream._layout

        return stream._aggregated(
            forms, keys, aggregates, with_layout, reads=reads, makes=made.copy
        )

    def _each(self, how: str, names: Sequence[Field], made: Mapping[str, Field]) -> Stream:
        fields = _columns.named(names, made, how)
        if not fields:
            raise TypeError(f'say which field, as in {how}("amount") or {how}(total="amount")')
        return self.agg(**{name: (field, how) for name, field in fields.items()})

    def count(self, name: str = "count") -> Stream:
        """The number of records, in the column `name`."""
        return self._aggregated(_aggregate.count_by_group, {name: "count"}, name)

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
        [(name, field)] = fields.items()
        return self._aggregated(_aggregate.distinct_by_group, {name: (field, "count_distinct")})

    def top(self, n: int, by: Fields | None = None) -> Stream:
        """The `n` records of each group that are greatest `by` a field."""
        return self._stream._ranked(list(self._keys.values()), n, by, True)

    def bottom(self, n: int, by: Fields | None = None) -> Stream:
        """As `top`, for the least."""
        return self._stream._ranked(list(self._keys.values()), n, by, False)

    def reduce(self, reducer: Function, sort_by: Fields | None = None, **given: Any) -> Stream:
        """Calls `reducer(key, records)` with a list of each group's records.

        They are in input order, or sorted by the fields `sort_by`. Several keys come as a tuple.
        """

        def groups(flow: Flow, name: str) -> Flow:
            as_a_list: Function = list
            if sort_by is not None:
                as_a_list = partial(_order.in_memory, flow.fields(sort_by))
            pairs = flow.keyed(pair(flow.fields(list(self._keys.values())), WHOLE))
            shuffled = pairs.shuffled(self._stream._layout, name)
            is_loose = flow.is_named_loosely(Call(reducer, WHOLE, ()), uses_of_group(reducer).reads)
            records = Call(partial(map, LooseRow), VALUE) if is_loose else VALUE
            return shuffled.apply(pair(KEY, Call(as_a_list, records)))

        own = *self._keys.values(), [] if sort_by is None else sort_by
        uses = calling(lambda: uses_of_group(reducer), *own)
        return self._stream._reduced(groups, reducer, given, **uses)
