"""Counts, sums and the like: by key, by group, or of a whole stream."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any, TypeAlias

from ._codec import order_keys
from ._column_types import BOOLEAN, BYTES, FLOAT, INTEGER, UNKNOWN, ColumnType, list_of
from ._errors import Error
from ._exprs import KEY, VALUE, WHOLE, Call, Constant, Expr, RowOf, one_or_tuple, pair, parts
from ._flow import Field, Flow, listed
from ._folds import EXACT, add_exactly, check_summand, folder
from ._plan import Fold, Keep, Shuffle
from ._shapes import PairShape, PlainShape, RowShape, type_of_item

# What to work out from a field's values: one of `_FOLDS` or `_OF_LIST`, or a function of a list.
How: TypeAlias = str | Callable[[list[Any]], Any]
# `"count"`, or a field and what to do with it.
Aggregate: TypeAlias = str | tuple[Field | None, How]


def _median(values: list[Any]) -> Any:
    """As `min` and `max` do, it leaves out NaN."""
    values = sorted(value for value in values if value == value)
    if not values:
        return None
    check_summand(values[0])
    half, odd = divmod(len(values), 2)
    if odd:
        return values[half]
    both = add_exactly(values[half - 1], values[half])
    return EXACT.divide(both, 2) if isinstance(both, Decimal) else both / 2


def _numbers(values: list[Any]) -> list[float]:
    for value in values[:1]:
        check_summand(value)
    return list(map(float, values))


def _std(values: list[Any]) -> float | None:
    """Of a sample, as in SQL and pandas."""
    numbers = _numbers(values)
    if len(numbers) < 2:
        return None
    middle = sum(numbers) / len(numbers)
    return math.sqrt(sum((it - middle) * (it - middle) for it in numbers) / (len(numbers) - 1))


@dataclass(frozen=True)
class Quantile:
    fraction: float
    __name__ = "quantile"

    def __call__(self, values: list[Any]) -> float | None:
        numbers = sorted(it for it in _numbers(values) if it == it)
        if not numbers:
            return None
        below, beyond = divmod(self.fraction * (len(numbers) - 1), 1)
        low, high = numbers[int(below)], numbers[int(below) + bool(beyond)]
        return low if low == high else low + (high - low) * beyond


def quantile(fraction: float) -> Quantile:
    """For `agg`: the float that this share of the values is below: `("x", quantile(0.95))`.

    Between two values it is in proportion. `None` and NaN are left out.
    """
    if (
        isinstance(fraction, bool)
        or not isinstance(fraction, int | float)
        or not 0 <= fraction <= 1
    ):
        raise Error(f"a quantile is a number from 0 to 1, not {fraction!r:.80}")
    return Quantile(float(fraction))


def _later(earlier: Any, later: Any) -> Any:
    return earlier if later is None else later


# These run in the map, and need no memory for a key's values.
_FOLDS: dict[str, tuple[Fold, ...]] = {
    "rows": ("count",),
    "count": ("count_present",),
    "sum": ("sum",),
    "min": ("min",),
    "max": ("max",),
    "mean": ("sum", "count_present"),
    "first": ("first",),
    "last": (_later,),
}
_OF_LIST: dict[str, Callable[[list[Any]], Any]] = {
    "count_distinct": lambda values: len(set(order_keys(values))),
    "median": _median,
    "std": _std,
    "list": list,
}
# The folds that a builtin does many times as fast, and the classes for which it gives the same.
# `sum` keeps what rounding takes from floats since Python 3.12.
_BUILTINS: dict[How, tuple[Callable[[list[Any]], Any], set[type]]] = {
    "sum": (lambda it: sum(it[1:], it[0]), {int, float} if sys.version_info >= (3, 12) else {int}),
    "min": (min, {int, float, str, date}),
    "max": (max, {int, float, str, date}),
}


def mean(total: Any, count: int) -> Any:
    return total / count if count else None


def result_type(how: How, of: ColumnType) -> ColumnType:
    wide = of.widened()
    if how in ("rows", "count", "count_distinct") or (how, of) == ("sum", BOOLEAN):
        return INTEGER
    if how == "std" or isinstance(how, Quantile):
        return FLOAT
    if how in ("mean", "median") and wide in (INTEGER, FLOAT):
        return FLOAT
    if how == "sum" and wide.word in ("integer", "float", "decimal"):
        return wide
    if how == "list" and of not in (UNKNOWN, BYTES):
        return list_of(of)
    return of if how in ("min", "max", "first", "last") else UNKNOWN


@dataclass(frozen=True)
class _Measure:
    of: Expr
    how: How
    gives: ColumnType


def _measure(flow: Flow, aggregate: Aggregate) -> _Measure:
    match aggregate:
        case "count" | (None, "count"):
            return _Measure(Constant(None), "rows", INTEGER)
        case (field, how) if callable(how) or how in _FOLDS or how in _OF_LIST:
            of, own = flow.field(field)
            return _Measure(of, how, result_type(how, own))
    hows = listed(name for name in [*_FOLDS, *_OF_LIST] if name != "rows")
    raise Error(
        f'cannot work out {aggregate!r:.80}: write "count", or a field and then one of {hows} '
        'or a function of a list, as in total=("amount", "sum")'
    )


def _measured(
    flow: Flow, key: Expr, measures: list[_Measure], shuffle: Shuffle
) -> tuple[Flow, list[Expr]]:
    """A pair for each key, and how to take each measure's result from it."""
    names = [getattr(each.how, "__name__", str(each.how)) for each in measures]
    name = ", ".join(dict.fromkeys("count" if it == "rows" else it for it in names))
    if not all(each.how in _FOLDS for each in measures):
        values = one_or_tuple([each.of for each in measures])
        grouped = flow.keyed(pair(key, values)).shuffled(shuffle, name)
        results = Call(lambda rows: _from_lists(measures, rows), VALUE)
        return grouped.apply(pair(KEY, results)), parts(VALUE, len(measures))
    folds = [(each.of, fold) for each in measures for fold in _FOLDS[str(each.how)]]
    pairs = flow.keyed(pair(key, one_or_tuple([of for of, _ in folds])))
    shuffle = replace(shuffle, folds=tuple(fold for _, fold in folds), finishes=True)
    states = iter(parts(VALUE, len(folds)))
    exprs = [
        Call(mean, pair(next(states), next(states)), ()) if each.how == "mean" else next(states)
        for each in measures
    ]
    return pairs.shuffled(shuffle, name), exprs


def _from_lists(measures: list[_Measure], rows: Iterable[Any]) -> Any:
    if len(measures) == 1:
        return from_list(measures[0].how, list(rows))
    rows = list(rows)
    columns = enumerate(measures)
    return tuple([from_list(each.how, [row[at] for row in rows]) for at, each in columns])


def from_list(how: How, values: list[Any]) -> Any:
    if how == "mean":
        return mean(from_list("sum", values), from_list("count", values))
    present = [value for value in values if value is not None]
    if how in ("rows", "count"):
        return len(values if how == "rows" else present)
    if isinstance(how, str) and how in _BUILTINS:
        (builtin, suited), classes = _BUILTINS[how], set(map(type, present))
        is_plain = len(classes) == 1 and classes <= suited
        if is_plain and not (float in classes and any(map(math.isnan, present))):
            return builtin(present)
    if isinstance(how, str) and how in _FOLDS:
        return folder(_FOLDS[how]).of_all(values)
    return (_OF_LIST[how] if isinstance(how, str) else how)(present)


def by_key(flow: Flow, how: str, shuffle: Shuffle) -> Flow:
    """For a stream of pairs."""
    own = result_type(how, type_of_item(flow.shape, 1))
    shape = PairShape(type_of_item(flow.shape, 0), own)
    if how == "mean":
        measured, [result] = _measured(flow, KEY, [_Measure(VALUE, how, own)], shuffle)
        return measured.apply(pair(KEY, result), shape)
    shuffle = replace(shuffle, folds=_FOLDS[how], finishes=True)
    return replace(flow.shuffled(shuffle, how.replace("rows", "count")), shape=shape)


def by_value(flow: Flow, shuffle: Shuffle) -> Flow:
    shape = PairShape(flow.field(None)[1])
    return by_key(replace(flow.keyed(pair(WHOLE, Constant(None))), shape=shape), "rows", shuffle)


def by_group(
    flow: Flow, keys: Mapping[str, Field], aggregates: Mapping[str, Aggregate], shuffle: Shuffle
) -> Flow:
    """A row for each group, with its keys and then its aggregates."""
    if twice := keys.keys() & aggregates.keys():
        raise Error(f"two columns would be named {listed(twice)}; name one, as in sum(total=...)")
    fields = [flow.field(key) for key in keys.values()]
    measures = [_measure(flow, aggregate) for aggregate in aggregates.values()]
    measured, results = _measured(flow, one_or_tuple([of for of, _ in fields]), measures, shuffle)
    names = [*keys, *aggregates]
    types = [*(own for _, own in fields), *(each.gives for each in measures)]
    row = RowOf(tuple(zip(names, [*parts(KEY, len(keys)), *results], strict=True)))
    return measured.apply(row, RowShape(dict(zip(names, types, strict=True))))


def count_by_group(
    flow: Flow, keys: Mapping[str, Field], aggregates: Mapping[str, Aggregate], shuffle: Shuffle
) -> Flow:
    """Beside `sum("x")`, `count("x")` reads as if it counted the values of that field."""
    [name] = aggregates
    if name != "count" and isinstance(flow.shape, RowShape) and name in flow.shape.columns:
        raise Error(
            f'count({name!r}) is ambiguous: write agg(n=({name!r}, "count")) to count the values '
            'of that field, or agg(n="count") to count the rows'
        )
    return by_group(flow, keys, aggregates, shuffle)


def distinct_by_group(
    flow: Flow, keys: Mapping[str, Field], aggregates: Mapping[str, Any], shuffle: Shuffle
) -> Flow:
    """Counts each group's distinct values in two steps, so that they need not fit in memory."""
    [(name, (field, _))] = aggregates.items()
    fields = [flow.field(key) for key in keys.values()]
    key = pair(one_or_tuple([of for of, _ in fields]), flow.field(field)[0])
    once = by_key(flow.keyed(pair(key, Constant(None))), "first", Shuffle()).apply(KEY)
    columns = dict(zip(keys, parts(KEY, len(keys)), strict=True))
    types = {column: own for column, (_, own) in zip(keys, fields, strict=True)}
    # The value's field has a name that no key has.
    rows = once.apply(RowOf((*columns.items(), ("", VALUE))), RowShape({**types, "": UNKNOWN}))
    return by_group(rows, {key: key for key in keys}, {name: ("", "count")}, shuffle)


# One reducer gets all the records, and gives a result even if there are none.
WHOLE_STREAM = Shuffle(reducers=1, always=True)


def of_all(flow: Flow, aggregate: Aggregate) -> Flow:
    """One record: the result."""
    measure = _measure(flow, aggregate)
    if measure.how == "count_distinct":
        values = flow.apply(measure.of).through(Keep(Call(lambda value: value is not None)))
        return of_all(by_value(values, Shuffle()), "count")
    measured, [result] = _measured(flow, Constant(None), [measure], WHOLE_STREAM)
    return measured.apply(result, PlainShape(measure.gives))


def several_of_all(flow: Flow, aggregates: Mapping[str, Aggregate]) -> Flow:
    """One record: a dict of the results."""
    measures = [_measure(flow, aggregate) for aggregate in aggregates.values()]
    measured, results = _measured(flow, Constant(None), measures, WHOLE_STREAM)
    types = {name: each.gives for name, each in zip(aggregates, measures, strict=True)}
    return measured.apply(RowOf(tuple(zip(aggregates, results, strict=True))), RowShape(types))


def gather(flow: Flow, build: Callable[[Iterator[Any]], Any]) -> Flow:
    groups = flow.keyed(pair(Constant(None), WHOLE)).shuffled(WHOLE_STREAM, "gather")
    return groups.apply(Call(build, VALUE))


def as_pairs(flow: Flow) -> Flow:
    """For rows of a key and one result."""
    assert isinstance(flow.shape, RowShape)
    key, value = (flow.field(name) for name in flow.shape.columns)
    return flow.apply(pair(key[0], value[0]), PairShape(key[1], value[1]))
