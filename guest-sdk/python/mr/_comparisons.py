"""Python's truth, comparisons and `in`, as tests that are never null.

A constant takes the type of what it is compared with, so that a scan can prune by the column.
"""

import math
import operator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from ._bytecode import Unknown
from ._column_types import BOOLEAN, DATE, FLOAT, INTEGER, TEXT, ColumnType, decimal
from ._fitting import INTS
from ._names import find
from ._scalars import (
    FALSE,
    TRUE,
    Scalar,
    both,
    canonical,
    cast,
    compare,
    either,
    given,
    is_nan,
    literal,
    negate,
)
from ._values import (
    Path,
    Row,
    as_scalar,
    digits,
    family,
    is_constant,
    is_none,
    over_choices,
    pick,
)

#: Text that may be meant as something else, which only equality can look into.
DOUBTED = ColumnType("doubted")
MOST_ITEMS = 10_000
DAY = 86_400 * 10**6
NUMBERS = ("boolean", "integer", "float", "decimal")
TIMES = ("date", "timestamp", "instant")
TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
TESTS |= {">": operator.gt, ">=": operator.ge}

_SWAPPED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
# More years or days than this are looked for in a list, rather than as ranges.
_MOST_RANGES = 8


@dataclass(frozen=True)
class Span:
    """A `timedelta`, as a number of units of so many microseconds."""

    count: Scalar
    unit: int


def undoubted(value: Any) -> Any:
    is_doubted = type(value) is Scalar and value.type is DOUBTED
    return Scalar("column", TEXT, detail=value.detail) if is_doubted else value


def in_microseconds(time: Scalar) -> Scalar:
    if time.type.arguments[:1] == ("9",):
        raise Unknown
    if time.type.arguments[:1] != ("3",):
        return time
    return Scalar("convert", replace(time.type, arguments=("6", *time.type.arguments[1:])), time)


def truth(path: Path, value: Any) -> Scalar:
    if type(value) is not Scalar:
        if not is_constant(value):
            raise Unknown
        return TRUE if value else FALSE
    kind = family(value.type)
    if value.op == "choose":
        return over_choices(value, lambda it: truth(path, it))
    if kind not in NUMBERS + TIMES and kind != "text":
        raise Unknown
    test = TRUE if kind in TIMES else value
    if kind != "boolean" and kind not in TIMES:
        zero = literal({"text": "", "float": 0.0}.get(kind, 0), value.type)
        test = compare("!=", value, zero) if value != zero else FALSE
    return given(both(test, negate(is_none(value))), path.facts)


def identical(path: Path, a: Any, b: Any) -> Scalar:
    """`a is b`, where one is None, True or False."""
    a, b = (b, a) if a is None or type(a) is bool else (a, b)
    if b is not None and type(b) is not bool:
        raise Unknown
    if type(a) is not Scalar:
        return TRUE if a is b else FALSE
    if b is not None and a.type != BOOLEAN:
        raise Unknown
    return given(is_none(a), path.facts) if b is None else comparison(path, "==", a, b)


def comparison(path: Path, op: str, a: Any, b: Any) -> Scalar:
    if op == "!=":
        return negate(comparison(path, "==", a, b))
    if type(a) not in (Scalar, Span):
        a, op, b = b, _SWAPPED[op], a
    if type(a) is Span and type(b) is timedelta:
        return _with_constant(op, a.count, b // timedelta(microseconds=1), a.unit)
    if op == "==" and type(a) is type(b) is tuple and len(a) == len(b):
        return both(*(path.apply(_same_item, *pair) for pair in zip(a, b, strict=True)))
    if type(a) is not Scalar or not (type(b) is Scalar or is_constant(b)):
        raise Unknown
    if op != "==":
        path.present(a)
        path.raise_if(is_none(b) if type(b) is Scalar else TRUE if b is None else FALSE)
        if type(b) is Decimal:
            path.raise_if(is_nan(a))
        return _ordered(op, a, b)
    a, b = undoubted(a), undoubted(b)
    if b is None and a.type.word != "object":
        return given(is_none(a), path.facts)
    missing = is_none(b) if type(b) is Scalar else FALSE
    equal = both(_ordered(op, a, b), negate(is_none(a)), negate(missing))
    return given(either(equal, both(is_none(a), missing)), path.facts)


def contains(path: Path, item: Any, items: Any) -> Scalar:
    if type(items) is Row and type(item) is str and find(items, item) in items:
        return TRUE
    if type(items) in (Scalar, str):
        text, part = path.present(items), path.present(item)
        if not text.type == part.type == TEXT:
            raise Unknown
        return Scalar("contains", BOOLEAN, text, part)
    if type(items) not in (tuple, list, set, frozenset, dict, range) or len(items) > MOST_ITEMS:
        raise Unknown
    item = undoubted(item)
    if type(items) not in (tuple, list):
        # Only what has a hash can be looked for.
        parts = item if type(item) is tuple else (item,)
        if not all(it is None or family(as_scalar(undoubted(it)).type) for it in parts):
            raise Unknown
    is_period = type(item) is Scalar and item.op in ("year", "date") and len(items) <= _MOST_RANGES
    if type(item) is not Scalar or is_period or not is_constant(items):
        each = sorted(items, key=repr) if type(items) in (set, frozenset) else items
        return either(*(path.apply(_same_item, item, it) for it in each))
    keys = {key for it in items if it is not None and (key := as_key(item, it))}
    found = Scalar("in", BOOLEAN, canonical(item), *sorted(keys, key=repr)) if keys else FALSE
    if any(it is None for it in items):
        return given(either(found, is_none(item)), path.facts)
    return given(both(found, negate(is_none(item))), path.facts)


def as_key(scalar: Scalar, value: Any) -> Scalar | None:
    """The constant of the scalar's type that equals `value`, if there is one."""
    if scalar.type == BOOLEAN:
        key = as_key(cast(scalar, INTEGER), value)
        return key and {"0": FALSE, "1": TRUE}.get(key.detail)
    if scalar.type == TEXT and type(value) is str:
        return as_scalar(value)
    test = _ordered("==", Scalar("column", scalar.type), value)
    return test.of[1] if test.op == "eq" else None


def _same_item(path: Path, a: Any, b: Any) -> Scalar:
    """Within a collection, a NaN is equal to itself if it is the same object."""
    if {type(a), type(b)} <= {str, int, bool, type(None)}:
        return TRUE if a == b else FALSE
    if type(a) is type(b) is Scalar and a.type == b.type == FLOAT:
        raise Unknown
    return comparison(path, "==", a, b)


def _ordered(op: str, a: Scalar, b: Any) -> Scalar:
    """Compares values that are not None."""
    kind = family(a.type)
    if kind == "boolean" and op == "==" and (type(b) is bool or as_scalar(b).type == BOOLEAN):
        return pick(as_scalar(b), a, negate(a))
    if kind in NUMBERS and type(b) in (bool, int, float, Decimal):
        return _with_number(op, cast(a, INTEGER) if kind == "boolean" else a, b)
    other = as_scalar(b)
    kinds = {kind, family(other.type)}
    if kind in TIMES and len(kinds) == 1:
        if type(b) is not Scalar:
            return _with_time(op, a, int(other.detail))
        if a.type != b.type:
            a, other = in_microseconds(a), in_microseconds(b)
        return compare(op, a, other)
    if kinds == {"text"} or (a.type == other.type and kind in NUMBERS[1:]):
        return compare(op, a, other)
    if not kinds.issubset(NUMBERS) or kinds == {"float", "decimal"}:
        raise Unknown
    common = FLOAT if "float" in kinds else INTEGER
    if "decimal" in kinds:
        before, after = map(max, digits(a.type), digits(other.type))
        common = decimal(before + after, after)
    return compare(op, cast(a, common), cast(other, common))


def _with_number(op: str, a: Scalar, number: Any) -> Scalar:
    if type(number) is Decimal and not (number.is_finite() and abs(number.adjusted()) < 300):
        raise Unknown
    if number != number:
        if a.type.word == "decimal":
            raise Unknown
        return FALSE
    if a.type == FLOAT:
        nearest = float(number) + 0.0
        if nearest == number:
            return compare(op, a, literal(nearest, FLOAT))
        if op == "==":
            return FALSE
        # No float lies between the number and the nearest.
        is_strict = (nearest > number) == (op[0] == "<")
        return compare(op[0] if is_strict else op[0] + "=", a, literal(nearest, FLOAT))
    if number in (math.inf, -math.inf):
        return TRUE if TESTS[op](0, number) else FALSE
    top, bottom = number.as_integer_ratio()
    if a.op == "year" and bottom == 1 and 1 <= top < 9999:
        start, end = (int(as_scalar(date(year, 1, 1)).detail) for year in (top, top + 1))
        return _with_days(op, a.of[0], start, end)
    return _with_constant(op, a, top * 10 ** digits(a.type)[1], bottom)


def _with_time(op: str, a: Scalar, ticks: int) -> Scalar:
    """`ticks` are days for a date, and else microseconds."""
    if a.op == "date":
        return _with_days(op, a.of[0], ticks, ticks + 1)
    if a.type == DATE:
        return _with_constant(op, a, ticks, 1)
    return _with_constant(op, a, ticks * 10 ** int(a.type.arguments[0]), 10**6)


def _with_days(op: str, time: Scalar, start: int, end: int) -> Scalar:
    """Compares a time with the period from the day `start` to just before `end`."""
    unit = 1 if time.type == DATE else DAY
    if op == "==":
        return both(_with_time(">=", time, start * unit), _with_time("<", time, end * unit))
    bound = start if op in ("<", ">=") else end
    return _with_time("<" if op[0] == "<" else ">=", time, bound * unit)


def _with_constant(op: str, a: Scalar, top: int, bottom: int) -> Scalar:
    """Compares what is stored as a whole number with the fraction `top / bottom`."""
    whole, rest = divmod(top, bottom)
    if rest and op == "==":
        return FALSE
    if rest:
        op = "<=" if op[0] == "<" else ">"
    stored = INTS.get(a.type.word, INTS["integer"])
    if a.type.word == "decimal":
        stored = range(1 - 10 ** sum(digits(a.type)), 10 ** sum(digits(a.type)))
    if whole not in stored:
        return TRUE if TESTS[op](0, whole) else FALSE
    return compare(op, a, literal(whole, a.type))
