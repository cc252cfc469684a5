"""What a function's variables hold while it is translated, and the rows that reach a point of it.

A value is a constant, a `Scalar`, a tuple or dict of values, or one of the classes here. A scalar
is right on the rows that reach it without raising. On other rows it may be anything.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

from ._bytecode import Unknown
from ._column_types import BOOLEAN, FLOAT, INTEGER, NULL, ColumnType, decimal
from ._fitting import INTS
from ._scalars import (
    FALSE,
    TRUE,
    Scalar,
    both,
    cast,
    choose,
    columns_of,
    constant,
    either,
    given,
    is_null,
    negate,
    terms,
)

# DataFusion, protobuf and JSON all recurse on an expression, and every task builds it again.
MOST_DEPTH, MOST_SIZE, _MOST_STEPS = 40, 25_000, 3_000
# Up to so many constants are kept apart, so that a column is compared with each as it is.
_MOST_APART = 4
# A guard is repeated in each operation that it protects.
_MOST_GUARD_SIZE = 8

_ATOMS = {type(None), bool, int, float, str, bytes, Decimal, date, timedelta, timezone, range}


class Raises(Exception):
    """Python raises on every row that gets here."""


class Row(dict[str, Any]):
    """The function's own row, whose names match loosely."""


@dataclass(frozen=True, eq=False)
class Branches:
    """One of two values that are not, or not yet, one scalar."""

    test: Scalar
    then: Any
    otherwise: Any
    count: int


class Path:
    """The tests that lead to a point of the function, and what else is known of the rows there."""

    def __init__(self) -> None:
        self.tests: tuple[Scalar, ...] = ()
        self.facts: frozenset[Scalar] = frozenset()
        #: For the whole function: by the tests that lead there, those for an error.
        self.raising: dict[tuple[Scalar, ...], list[Scalar]] = {}
        self.steps = 0

    def step(self) -> None:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise Unknown

    def enter(self, test: Scalar) -> None:
        self.tests += terms("and", test)
        self.facts = self.facts.union(terms("and", test))

    def note_raise(self, test: Scalar) -> None:
        self.raising.setdefault(self.tests, []).append(test)

    def raises(self) -> Scalar:
        """The tests for an error come first, since they are seldom true of any row."""
        each = [both(either(*errors), *tests) for tests, errors in self.raising.items()]
        result: Scalar = bounded(either(*each))
        return result

    def raise_if(self, test: Scalar) -> None:
        test = given(test, self.facts)
        if test == TRUE:
            raise Raises
        if test != FALSE:
            self.note_raise(test)
            self.facts = self.facts.union(terms("and", negate(test)))

    def present(self, value: Any) -> Scalar:
        """An operand that must not be None."""
        scalar = as_scalar(value)
        self.raise_if(is_none(scalar))
        return scalar

    def guarded(self, operand: Scalar) -> Scalar:
        """For an operation that may fail: null on the rows that a test of it keeps away."""
        own, tests = columns_of(operand), [it for it in self.tests if it.size <= _MOST_GUARD_SIZE]
        tests = [it for it in tests if own & columns_of(it) and negate(it).op != "is_null"]
        return choose(both(*tests), operand, as_scalar(None))

    def branch(self, test: Scalar, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """Works out each side for its own rows."""
        test, tests, facts = given(test, self.facts), self.tests, self.facts
        if test in (TRUE, FALSE):
            return then() if test == TRUE else otherwise()
        results, known = [], []
        for side, work in (test, then), (negate(test), otherwise):
            self.enter(side)
            try:
                results.append(work())
                known.append(self.facts)
            except Raises:
                self.note_raise(TRUE)
            self.tests, self.facts = tests, facts
        if not results:
            raise Raises
        self.facts = known[0] & known[-1]
        return merge(test, results[0], results[-1])

    def apply(self, operation: Callable[..., Any], *values: Any) -> Any:
        """Calls `operation(self, *values)`, with each branch of any value that has several."""
        self.step()
        for at, it in enumerate(values):
            if type(it) is Branches:
                before, after = values[:at], values[at + 1 :]
                return self.branch(
                    it.test,
                    lambda: self.apply(operation, *before, it.then, *after),  # noqa: B023
                    lambda: self.apply(operation, *before, it.otherwise, *after),  # noqa: B023
                )
        return bounded(operation(self, *values))


def bounded(value: Any) -> Any:
    if type(value) is Scalar and (value.depth > MOST_DEPTH or value.size > MOST_SIZE):
        raise Unknown
    return value


def is_constant(value: Any, may_be_mutable: bool = True) -> bool:
    """Whether it is plain data, on which no operation runs a script's code."""
    kind = type(value)
    if kind in _ATOMS:
        return True
    if kind is slice:
        return is_constant((value.start, value.stop, value.step))
    if kind in (tuple, frozenset) or (may_be_mutable and kind in (list, set, dict)):
        items = [*value, *value.values()] if kind is dict else value
        return all(type(it) in _ATOMS or is_constant(it, False) for it in items)
    return kind is datetime and type(value.tzinfo) in _ATOMS


def as_scalar(value: Any) -> Scalar:
    scalar = value if type(value) is Scalar else constant(value)
    if scalar is None:
        raise Unknown
    return scalar


def family(type: ColumnType) -> str:
    """The Python type of a column's values, or "" if they are only passed through."""
    if type.word in INTS:
        return "integer"
    if type.word == "decimal":
        return "decimal" if int(type.arguments[0]) <= 38 else ""
    if type.word == "timestamp":
        return "instant" if "utc" in type.arguments else "timestamp"
    return type.word if type.word in ("boolean", "float", "text", "date", "null") else ""


def digits(type: ColumnType) -> tuple[int, int]:
    """The most that an int or a decimal has before the point, and those after it."""
    if type.word == "decimal":
        return int(type.arguments[0]) - int(type.arguments[1]), int(type.arguments[1])
    return len(str(INTS[type.word].stop)) if type.word in INTS else 1, 0


def over_choices(scalar: Scalar, test: Callable[[Scalar], Scalar]) -> Scalar:
    """Applies a test to each value of a `choose`."""
    result = test(scalar.of[-1])
    for at in range(len(scalar.of) - 3, -1, -2):
        result = pick(scalar.of[at], test(scalar.of[at + 1]), result)
    return result


def is_none(scalar: Scalar) -> Scalar:
    """Other operations raise rather than give None."""
    if scalar.op in ("choose", "cast"):
        return over_choices(scalar, is_none)
    if scalar.type.word == "json":
        # JSON has a null of its own.
        raise Unknown
    may_be = scalar.op in ("column", "constant") or (
        scalar.op == "look_up" and any(it.detail is None for it in scalar.of[1:])
    )
    return is_null(scalar) if may_be else FALSE


def pick(test: Scalar, a: Scalar, b: Scalar) -> Scalar:
    """`choose` between tests, in terms of `and` and `or`."""
    other = negate(test)
    a, b = given(a, terms("and", test)), given(b, terms("and", other))
    if a == b:
        return a
    if a == TRUE or b == TRUE:
        return either(test, b) if a == TRUE else either(other, a)
    if a == FALSE or b == FALSE:
        return both(other, b) if a == FALSE else both(test, a)
    return either(both(test, a), both(other, b))


def type_of_both(a: ColumnType, b: ColumnType) -> ColumnType | None:
    """A type that holds the values of both, as the same Python values."""
    if a.word == "null" or b.word == "null" or a == b:
        type = b if a == NULL else a
        return type if family(type) else None
    if family(a) == family(b) == "decimal" and digits(a)[1] == digits(b)[1]:
        return max(a, b, key=digits)
    return INTEGER if family(a) == family(b) == "integer" else None


def merge(test: Scalar, a: Any, b: Any) -> Any:
    """The value that is `a` where `test` is true, and else `b`."""
    if a is b or (type(a) is type(b) and type(a) in (Scalar, int, str) and a == b):
        return a
    count = sum(it.count if type(it) is Branches else 1 for it in (a, b))
    value = Branches(test, a, b, count)
    if count > _MOST_APART or not {Scalar, bool}.isdisjoint((type(a), type(b))):
        try:
            return bounded(settled(value))
        except Unknown:
            pass
    return value


def settled(value: Any, for_sum: bool = False) -> Scalar:
    """As one scalar. In a sum, ints and bools may take the type of the other numbers."""
    if type(value) is not Branches:
        return as_scalar(value)
    a, b = settled(value.then, for_sum), settled(value.otherwise, for_sum)
    if a.type == b.type == BOOLEAN and is_none(a) == is_none(b) == FALSE:
        return pick(value.test, a, b)
    common = type_of_both(a.type, b.type)
    for whole, other in ((a.type, b.type), (b.type, a.type)) if for_sum and not common else ():
        if family(whole) in ("boolean", "integer") and family(other) == "decimal":
            before, after = max(digits(whole)[0], digits(other)[0]), digits(other)[1]
            common = decimal(before + after, after)
        elif family(whole) in ("boolean", "integer") and family(other) in ("integer", "float"):
            common = FLOAT if other == FLOAT else INTEGER
    if common is None:
        raise Unknown
    return choose(value.test, cast(a, common), cast(b, common))
