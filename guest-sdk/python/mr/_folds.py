"""Turning a key's values into one, a value at a time. The native loop does the same.

Each fold keeps a state. The map folds some of a key's values, and the reduce merges those states.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Context, Decimal, Inexact, InvalidOperation, Overflow
from functools import reduce
from typing import Any

from ._codec import order_key, snapshot
from ._doubts import Unordered
from ._plan import Fold

# `+` rounds a decimal to 28 digits. Here a result is exact, or else an error.
EXACT = Context(prec=10_000, traps=[Inexact, InvalidOperation, Overflow])
add_decimals = EXACT.add
_OF_TEXT = "; convert it, or if it is from mr.rows(), read it with mr.table(), which finds types"


@dataclass(frozen=True)
class Folder:
    #: The state for one value, which shares nothing with it that could change.
    start: Callable[[Any], Any]
    #: An earlier state and a later one, as one.
    merge: Callable[[Any, Any], Any]
    #: The result for a state, and for no values.
    finish: Callable[[Any], Any] = lambda state: state
    of_nothing: Any = None

    def of_all(self, values: Iterable[Any]) -> Any:
        return self.of_states(map(self.start, values))

    def of_states(self, states: Iterator[Any]) -> Any:
        for first in states:
            return self.finish(reduce(self.merge, states, first))
        return self.of_nothing


def check_summand(value: Any) -> None:
    """`+` would join these, which nobody means by a sum."""
    if isinstance(value, Unordered):
        value.refuse()
    if isinstance(value, str | bytes | list | tuple | dict):
        advice = _OF_TEXT * isinstance(value, str)
        raise TypeError(f"cannot sum {value!r:.80}, which is a {type(value).__name__}{advice}")


def add_exactly(a: Any, b: Any) -> Any:
    return add_decimals(a, b) if isinstance(a, Decimal) or isinstance(b, Decimal) else a + b


def _start_sum(value: Any) -> tuple[Any, float] | None:
    """A total, and what rounding has taken from it."""
    check_summand(value)
    return None if value is None else (int(value) if type(value) is bool else snapshot(value), 0.0)


def _add(a: tuple[Any, float], b: tuple[Any, float]) -> tuple[Any, float]:
    """Neumaier's summation, as Python's own `sum` has it."""
    total, lost = add_exactly(a[0], b[0]), a[1] + b[1]
    if type(total) is float:
        large, small = sorted((float(a[0]), float(b[0])), key=abs, reverse=True)
        lost += (large - total) + small
    return total, lost


def _finish_sum(state: tuple[Any, float] | None) -> Any:
    total, lost = state or (0, 0.0)
    return total + lost if lost and math.isfinite(lost) else total


def _comparable(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else snapshot(value)


def _is_less(a: Any, b: Any) -> Any:
    return order_key(a) < order_key(b) if isinstance(a, datetime | tuple) else a < b


def _skipping_none(merge: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: b if a is None else a if b is None else merge(a, b)


_FOLDERS = {
    "count": Folder(lambda _: 1, int.__add__, of_nothing=0),
    "count_present": Folder(lambda value: int(value is not None), int.__add__, of_nothing=0),
    "sum": Folder(_start_sum, _skipping_none(_add), _finish_sum, of_nothing=0),
    "min": Folder(_comparable, _skipping_none(lambda a, b: b if _is_less(b, a) else a)),
    "max": Folder(_comparable, _skipping_none(lambda a, b: b if _is_less(a, b) else a)),
    "first": Folder(snapshot, _skipping_none(lambda first, _: first)),
}


def folder(folds: tuple[Fold, ...]) -> Folder:
    """One fold, or several side by side on the items of tuples."""
    each = [_FOLDERS[f] if isinstance(f, str) else Folder(snapshot, f) for f in folds]
    if len(each) == 1:
        return each[0]
    return Folder(
        lambda values: tuple([f.start(v) for f, v in zip(each, values, strict=True)]),
        lambda a, b: tuple([f.merge(x, y) for f, x, y in zip(each, a, b, strict=True)]),
        lambda states: tuple([f.finish(s) for f, s in zip(each, states, strict=True)]),
        tuple([f.of_nothing for f in each]),
    )
