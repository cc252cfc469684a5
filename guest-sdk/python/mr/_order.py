"""Verbs that compare records: `sorted`, `top` and `distinct`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from operator import itemgetter
from typing import Any

from ._codec import descending, order_key, order_keys
from ._errors import Error
from ._exprs import VALUE, WHOLE, Call, Constant, Expr, pair
from ._flow import Field, Fields, Flow
from ._plan import Expand, Shuffle
from ._shapes import PairShape, PlainShape, RowShape

# How many records beyond twice `n` a list for `top` grows by before it is cut back.
_SLACK = 64
# The usual ranks, which `<` compares rightly.
_OWN_RANKS = frozenset({int, float, str, Decimal, date})


def _as_key(record: Any) -> Any:
    """The same for equal records, and of a type that a shuffle takes."""
    if isinstance(record, Mapping):
        return tuple([(name, _as_key(value)) for name, value in sorted(record.items())])
    if isinstance(record, list | tuple):
        return tuple([_as_key(item) for item in record])
    return record


def _in_order(record: Any) -> Any:
    """As `_as_key`, but a row compares by its first column first."""
    return _as_key(list(record.values()) if isinstance(record, Mapping) else record)


def _whole(flow: Flow, as_key: Callable[[Any], Any]) -> Expr:
    return WHOLE if isinstance(flow.shape, PlainShape) else Call(as_key)


def sort(flow: Flow, by: list[Field], reverse: bool | Sequence[bool], shuffle: Shuffle) -> Flow:
    if any(isinstance(field, bool) for field in by):
        raise Error('pass `reverse` by name, as in sorted("a", "b", reverse=True)')
    keys = [flow.field(field)[0] for field in by] or [_whole(flow, _in_order)]
    flags = list(reverse) if isinstance(reverse, list | tuple) else [reverse] * len(keys)
    if any(flag not in (False, True) for flag in flags):
        raise Error(f"`reverse` is True, False or a list of these, not {reverse!r:.80}")
    if len(flags) != len(keys):
        raise Error(f"`reverse` has {len(flags)} items for {len(keys)} fields")
    keys = [Call(descending, key) if down else key for key, down in zip(keys, flags, strict=True)]
    key = keys.pop()
    while keys:
        key = pair(keys.pop(), key)
    groups = flow.keyed(pair(key, WHOLE)).shuffled(replace(shuffle, total_order=True), "sorted")
    return groups.through(Expand(Call(iter, VALUE)), flow.shape)


def in_memory(by: Expr, records: Iterable[Any]) -> list[Any]:
    """One group's records, in the order that `sort` would give them."""
    records = list(records)
    keys = order_keys(list(map(by, records)))
    return [records[at] for at in sorted(range(len(records)), key=keys.__getitem__)]


def distinct(flow: Flow, by: Fields | None, shuffle: Shuffle) -> Flow:
    key = _whole(flow, _as_key) if by is None else flow.fields(by)
    shuffle = replace(shuffle, folds=("first",), finishes=True)
    return flow.keyed(pair(key, WHOLE)).shuffled(shuffle, "distinct").apply(VALUE, flow.shape)


def _own_rank(record: Any) -> Any:
    return record[1] if type(record) is tuple and len(record) == 2 else record


def _is_missing(value: Any) -> bool:
    return value is None or value != value


def top(
    flow: Flow, groups: list[Field], n: int, by: Fields | None, largest: bool, shuffle: Shuffle
) -> Flow:
    """The first `n` records of each group, by rank. Each map keeps only its own first `n`."""
    if not isinstance(n, int) or n < 0:
        raise Error(f"`top` takes a number of records, not {n!r:.80}")
    if by is None and isinstance(flow.shape, RowShape):
        raise Error('say what to rank the rows by, as in top(10, by="count")')
    own: Expr = VALUE if isinstance(flow.shape, PairShape) else Call(_own_rank)
    rank = own if by is None else flow.fields(by)

    def ranked(rank: Any, record: Any) -> list[tuple[Any, Any]]:
        if type(rank) in _OWN_RANKS:
            return [(rank, record)] if rank == rank else []
        # A null or a NaN has no rank. Where it would only break a tie, it loses.
        first, *others = rank if isinstance(rank, tuple) and rank else (rank,)
        if _is_missing(first):
            return []
        if isinstance(rank, tuple):
            ties = [(_is_missing(it) != largest, order_key(it)) for it in others]
            return [((order_key(first), *ties), record)]
        return [(order_key(rank) if isinstance(rank, datetime) else rank, record)]

    def merge(kept: list[Any], more: list[Any]) -> list[Any]:
        kept += more
        return _first(kept, n, largest) if len(kept) > 2 * n + _SLACK else kept

    def records(kept: list[Any]) -> Iterator[Any]:
        return map(itemgetter(1), _first(kept, n, largest))

    key = flow.fields(groups) if groups else Constant(None)
    shuffle = shuffle if groups else Shuffle(reducers=1)
    pairs = flow.keyed(pair(key, Call(ranked, pair(rank, WHOLE), ())))
    kept = pairs.shuffled(replace(shuffle, folds=(merge,), finishes=True), "top")
    return kept.through(Expand(Call(records, VALUE)), flow.shape)


def limit(flow: Flow, n: int) -> Flow:
    """Each map keeps only its own first `n`."""

    def merge(kept: list[Any], more: list[Any]) -> list[Any]:
        kept += more[: n - len(kept)]
        return kept

    pairs = flow.keyed(pair(Constant(None), Call(lambda record: [record][:n])))
    kept = pairs.shuffled(Shuffle((merge,), finishes=True, reducers=1), "limit")
    return kept.through(Expand(Call(iter, VALUE)), flow.shape)


def _first(ranked: Iterable[tuple[Any, Any]], n: int, largest: bool) -> list[tuple[Any, Any]]:
    """Ties go by the records themselves, so that the way a job is split never shows."""
    kept = sorted(ranked, key=itemgetter(0), reverse=largest)
    end = n
    while 0 < end < len(kept) and kept[end][0] == kept[n - 1][0]:
        end += 1
    del kept[end:]
    try:
        kept.sort(key=lambda each: order_key(_in_order(each[1])))
    except TypeError:
        kept.sort(key=lambda each: repr(each[1]))
    kept.sort(key=itemgetter(0), reverse=largest)
    return kept[:n]
