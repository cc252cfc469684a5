"""Expressions over a table's columns, which `query/src/script/scalars.rs` runs.

An operation on a null gives a null, and tests have three values, as in SQL. Tests are simplified
as they are built, so one that would be null, such as `a and not a`, may come out true or false.
"""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from ._column_types import (
    BOOLEAN,
    BYTES,
    DATE,
    DECIMAL_DIGITS,
    FLOAT,
    INTEGER,
    NULL,
    TEXT,
    ColumnType,
    decimal,
)

COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_EPOCH = datetime(1970, 1, 1)


class Scalar:
    """An operation on other scalars. It is never changed once it is made."""

    __slots__ = ("_hash", "_negation", "depth", "detail", "of", "op", "size", "type")

    def __init__(self, op: str, type: ColumnType, *of: Scalar, detail: Any = None) -> None:
        #: `detail` is a column's index, or a constant as text.
        self.op, self.type, self.of, self.detail = op, type, of, detail
        self._hash = hash((op, detail, of))
        self._negation: Scalar | None = None
        self.size: int = 1
        self.depth: int = 1
        for part in of:
            self.size += part.size
            self.depth = max(self.depth, part.depth + 1)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Scalar) or self._hash != other._hash:
            return False
        mine = self.op, self.detail, self.type, self.of
        return mine == (other.op, other.detail, other.type, other.of)

    def __repr__(self) -> str:
        if self.op in ("column", "constant"):
            return f"#{self.detail}" if self.op == "column" else repr(self.detail)
        return f"{self.op}({', '.join(map(repr, self.of))})"


def as_json(scalar: Scalar) -> dict[str, Any]:
    if scalar.op in ("column", "constant"):
        return {"type": str(scalar.type), "op": {scalar.op: scalar.detail}}
    return {"type": str(scalar.type), "op": scalar.op, "of": [as_json(it) for it in scalar.of]}


def columns_of(scalar: Scalar) -> set[int]:
    return {scalar.detail} if scalar.op == "column" else set().union(*map(columns_of, scalar.of))


def column(index: int, type: ColumnType) -> Scalar:
    return Scalar("column", type, detail=index)


def literal(stored: object, type: ColumnType) -> Scalar:
    """A constant as it is stored: a decimal's digits, a date's days, a timestamp's ticks."""
    return Scalar("constant", type, detail=None if stored is None else str(stored))


TRUE, FALSE = literal("true", BOOLEAN), literal("false", BOOLEAN)


def constant(value: Any) -> Scalar | None:
    """None if no column type holds the value exactly."""
    kind = type(value)
    if value is None or kind is bool:
        return literal(None, NULL) if value is None else TRUE if value else FALSE
    if kind is float or (kind is int and -(2**63) <= value < 2**63):
        return literal(value, FLOAT if kind is float else INTEGER)
    if kind is str and (value.isascii() or value.encode(errors="replace").decode() == value):
        return literal(value, TEXT)
    if kind is bytes:
        return literal(value.hex(), BYTES)
    if kind is date:
        return literal((value - _EPOCH.date()).days, DATE)
    if kind is datetime and (value.tzinfo is None or value.tzinfo is UTC):
        ticks = (value.replace(tzinfo=None) - _EPOCH) // timedelta(microseconds=1)
        return literal(ticks, ColumnType("timestamp", ("6", "utc") if value.tzinfo else ("6",)))
    if kind is Decimal and value.is_finite():
        sign, digits, exponent = value.as_tuple()
        if 0 <= -exponent <= DECIMAL_DIGITS and len(digits) <= DECIMAL_DIGITS:
            return literal(int(Decimal((sign, digits, 0))), decimal(len(digits), -exponent))
    return None


def cast(scalar: Scalar, type: ColumnType) -> Scalar:
    """Between types of numbers, or from `null`. It fails on a value that it would change."""
    if scalar.type == type:
        return scalar
    return literal(None, type) if scalar.type == NULL else Scalar("cast", type, scalar)


def is_null(scalar: Scalar) -> Scalar:
    if scalar.op == "constant":
        return TRUE if scalar.detail is None else FALSE
    return TRUE if scalar.type.word == "null" else Scalar("is_null", BOOLEAN, scalar)


def is_nan(scalar: Scalar) -> Scalar:
    if scalar.op == "constant":
        return TRUE if scalar.type == FLOAT and scalar.detail == "nan" else FALSE
    return Scalar("is_nan", BOOLEAN, scalar) if scalar.type.word.startswith("float") else FALSE


def is_missing(scalar: Scalar) -> Scalar:
    return either(is_null(scalar), is_nan(scalar))


def canonical(scalar: Scalar) -> Scalar:
    """With one zero and one NaN."""
    is_float = scalar.type.word.startswith("float")
    return Scalar("canonical", scalar.type, scalar) if is_float else scalar


def choose(test: Scalar, a: Scalar, b: Scalar) -> Scalar:
    """`a` where the test is true, and else `b`. They have one type, unless one's is `null`."""
    type = b.type if a.type == NULL else a.type
    a, b = cast(a, type), cast(b, type)
    if test in (TRUE, FALSE) or a == b:
        return a if test == TRUE else b
    return Scalar("choose", type, test, a, *(b.of if b.op == "choose" else (b,)))


def coalesce(a: Scalar, b: Scalar) -> Scalar:
    return choose(negate(is_null(a)), a, b)


def compare(op: str, a: Scalar, b: Scalar) -> Scalar:
    """Of two values of one type. As in Python, NaN is unequal to all, and has no order."""
    if op == "!=":
        return negate(compare("==", a, b))
    test, nans = Scalar(COMPARISONS[op], BOOLEAN, a, b), (is_nan(a), is_nan(b))
    if nans == (FALSE, FALSE) or (op == "==" and FALSE in nans):
        return test
    return both(test, *map(negate, nans))


def divide(a: Scalar, b: Scalar) -> Scalar:
    """Python's `/`, of ints or floats."""
    if a.type.word.startswith("float") or b.type.word.startswith("float"):
        return Scalar("divide", FLOAT, to_float(a), to_float(b))
    return Scalar("divide", FLOAT, cast(a, INTEGER), cast(b, INTEGER))


def to_float(scalar: Scalar) -> Scalar:
    """Python's `float`, which rounds."""
    if scalar.type.word.startswith("float"):
        return cast(scalar, FLOAT)
    return Scalar("to_float", FLOAT, scalar)


def negate(test: Scalar) -> Scalar:
    if test._negation is None:
        if test.op in ("and", "or"):
            result = Scalar("or" if test.op == "and" else "and", BOOLEAN, *map(negate, test.of))
        elif test.op in _OPPOSITES:
            result = Scalar(_OPPOSITES[test.op], BOOLEAN, *test.of)
        elif test in (TRUE, FALSE):
            result = FALSE if test == TRUE else TRUE
        else:
            result = test.of[0] if test.op == "not" else Scalar("not", BOOLEAN, test)
        test._negation, result._negation = result, test
    return test._negation


def both(*tests: Scalar) -> Scalar:
    return _connect("and", TRUE, FALSE, tests)


def either(*tests: Scalar) -> Scalar:
    return _connect("or", FALSE, TRUE, tests)


def terms(op: str, test: Scalar) -> tuple[Scalar, ...]:
    """What `test` joins with `and`, or with `or`."""
    return test.of if test.op == op else (test,)


def given(test: Scalar, facts: Collection[Scalar]) -> Scalar:
    """A test that is the same wherever all of `facts` are true."""
    if not facts or test.op == "constant":
        return test
    if test in facts or negate(test) in facts:
        return TRUE if test in facts else FALSE
    if test.op in ("and", "or"):
        parts = tuple([given(part, facts) for part in test.of])
        if parts != test.of:
            return given((both if test.op == "and" else either)(*parts), facts)
    return test


def _connect(op: str, neutral: Scalar, decisive: Scalar, tests: tuple[Scalar, ...]) -> Scalar:
    """Each term matters only where those before it have not decided the result."""
    kept: list[Scalar] = []
    facts: set[Scalar] = set()
    for test in tests:
        for term in terms(op, given(test, facts)):
            if term == decisive:
                return decisive
            if term != neutral:
                kept.append(term)
                facts.add(term if op == "and" else negate(term))
    return Scalar(op, BOOLEAN, *kept) if len(kept) > 1 else kept[0] if kept else neutral
