"""What Python's operators, builtins and methods do to columns.

Each function takes a `Path`, which it tells where Python would raise, and values of which at least
one is not a constant. Whatever it does not know to be exactly Python's is `Unknown`.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from ._bytecode import Unknown
from ._column_types import BOOLEAN, DATE, FLOAT, INTEGER, NULL, TEXT, ColumnType, decimal
from ._comparisons import (
    DAY,
    MOST_ITEMS,
    NUMBERS,
    TIMES,
    Span,
    as_key,
    comparison,
    contains,
    in_microseconds,
    truth,
    undoubted,
)
from ._names import find
from ._scalars import (
    FALSE,
    Scalar,
    canonical,
    cast,
    choose,
    divide,
    either,
    given,
    is_nan,
    is_null,
    literal,
    negate,
    to_float,
)
from ._values import (
    Path,
    Raises,
    Row,
    as_scalar,
    digits,
    family,
    is_constant,
    is_none,
    merge,
    type_of_both,
)

# The digits that Python's default context keeps of a decimal.
_PRECISION = 28
# A dict whose values are not of one column type is followed key by key.
_MOST_BRANCHES = 16
_ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "//": "floor_divide", "%": "modulo"}
# Each part of a time lies within so many microseconds, and counts in so many.
_CLOCK = {
    "hour": (DAY, DAY // 24),
    "minute": (DAY // 24, 60 * 10**6),
    "second": (60 * 10**6, 10**6),
    "microsecond": (10**6, 1),
}
_DIRECTIVES = {"%Y": "year", "%m": "month", "%d": "day", "%H": "hour", "%M": "minute"}
_MISSING, _LAST = object(), 2**63 - 1


@dataclass(frozen=True)
class Pieces:
    """What `text.split(separator, most)` gives. An empty separator stands for white space."""

    arguments: tuple[Scalar, Scalar, Scalar]


def _operand(path: Path, value: Any, *families: str) -> Scalar:
    scalar = path.present(value)
    if family(scalar.type) not in families:
        raise Unknown
    return scalar


def _number(path: Path, value: Any) -> Scalar:
    scalar = _operand(path, value, *NUMBERS)
    return scalar if scalar.type.word in ("float", "decimal") else cast(scalar, INTEGER)


def _int(value: Any) -> Scalar:
    if type(value) is not int:
        raise Unknown
    return as_scalar(value)


def _separator(value: Any) -> Scalar:
    if type(value) is not str or not value:
        raise Unknown
    return as_scalar(value)


def binary(path: Path, op: str, a: Any, b: Any) -> Any:
    if op == "|" and isinstance(a, dict) and isinstance(b, dict):
        return {**a, **b}
    if op == "+" and type(a) is type(b) is tuple:
        return a + b
    if op in ("+", "-") and type(b) is timedelta:
        return _shifted(path, a, b, 1 if op == "+" else -1)
    if op == "+" and type(a) is timedelta:
        return _shifted(path, b, a, 1)
    if op == "%" and family(as_scalar(a).type) == "text":
        raise Unknown
    x, y = path.present(a), path.present(b)
    kinds = {family(x.type), family(y.type)}
    if op == "+" and kinds == {"text"}:
        return Scalar("concatenate", TEXT, x, y)
    if op in ("&", "|") and kinds == {"boolean"}:
        return either(x, y) if op == "|" else negate(either(negate(x), negate(y)))
    if op == "-" and len(kinds) == 1 and kinds.issubset(TIMES):
        ticks = [Scalar("convert", INTEGER, in_microseconds(it)) for it in (x, y)]
        return Span(Scalar("subtract", INTEGER, *ticks), DAY if x.type == DATE else 1)
    if not kinds.issubset(NUMBERS) or op not in (*_ARITHMETIC, "/"):
        raise Unknown
    if op in ("/", "//", "%"):
        path.raise_if(negate(truth(path, b)))
    if "decimal" in kinds:
        if op == "/" or "float" in kinds:
            raise Unknown
        if op in ("//", "%"):
            _check_digits(path, _decimals("//", x, y))
        return _unrounded(_decimals(op, x, y))
    x, y = _number(path, x), _number(path, y)
    if op == "/":
        return divide(x, y)
    if "float" in kinds:
        x, y = to_float(x), to_float(y)
    elif op in ("+", "-", "*"):
        x, y = path.guarded(x), path.guarded(y)
    return Scalar(_ARITHMETIC[op], x.type, x, y)


def _digits(number: Scalar) -> tuple[int, int]:
    is_int = number.op == "constant" and number.type == INTEGER
    return (len(number.detail), 0) if is_int else digits(number.type)


def _decimals(op: str, x: Scalar, y: Scalar) -> Scalar:
    (x_before, x_after), (y_before, y_after) = _digits(x), _digits(y)
    if op == "*":
        before, after = x_before + y_before, x_after + y_after
    else:
        x_after = y_after = after = max(x_after, y_after)
        before = max(x_before, y_before) + 1
    x = cast(x, decimal(x_before + x_after, x_after))
    y = cast(y, decimal(y_before + y_after, y_after))
    if op == "//":
        before, after = x_before + after, 0
    return Scalar(_ARITHMETIC[op], decimal(before + after, after), x, y)


def _check_digits(path: Path, number: Scalar) -> Scalar:
    """For a result that Python would rather refuse than round."""
    limit = Decimal(1).scaleb(_PRECISION - digits(number.type)[1])
    path.raise_if(comparison(path, ">=", Scalar("abs", number.type, number), limit))
    return number


def _unrounded(number: Scalar) -> Scalar:
    """Fails on a decimal that Python would round."""
    before, after = digits(number.type) if number.type.word == "decimal" else (0, 0)
    if after > _PRECISION:
        raise Unknown
    return cast(number, decimal(_PRECISION, after)) if before + after > _PRECISION else number


def signed(op: str, path: Path, value: Any) -> Scalar:
    """`op` is `negative` or `abs`."""
    number = _unrounded(_number(path, value))
    return Scalar(op, number.type, number)


def _shifted(path: Path, value: Any, by: timedelta, sign: int) -> Scalar:
    time = in_microseconds(_operand(path, value, *TIMES))
    is_date = time.type == DATE
    step = sign * (by.days if is_date else by // timedelta(microseconds=1))
    kind = date if is_date else datetime
    first, last = (int(as_scalar(it).detail) for it in (kind.min, kind.max))
    if abs(step) > last - first:
        raise Unknown
    op, edge = ("gt", last) if step > 0 else ("lt", first)
    path.raise_if(Scalar(op, BOOLEAN, time, literal(edge - step, time.type)))
    ticks = Scalar("add", INTEGER, Scalar("convert", INTEGER, time), _int(step))
    return Scalar("convert", time.type, ticks)


def subscript(path: Path, owner: Any, key: Any) -> Any:
    if isinstance(owner, dict):
        return _get(path, owner, key, _MISSING)
    if type(owner) is tuple and type(key) in (int, slice) and is_constant(key):
        if type(key) is int and not -len(owner) <= key < len(owner):
            raise Raises
        return owner[key]
    if type(owner) in (tuple, list) and type(key) is Scalar:
        places = {at: owner[at] for at in range(-len(owner), len(owner))}
        return _get(path, places, _operand(path, key, "integer"), _MISSING)
    if type(owner) is Pieces:
        piece = Scalar("piece", TEXT, *owner.arguments, _int(key))
        if key not in (0, -1) or not owner.arguments[1].detail:
            path.raise_if(is_null(piece))
        return piece
    text = _operand(path, owner, "text")
    if type(key) is not slice:
        letter = Scalar("slice", TEXT, text, _int(key), _end(path, key + 1 or None, _LAST))
        path.raise_if(negate(truth(path, letter)))
        return letter
    if key.step is not None:
        raise Unknown
    ends = [_end(path, key.start, 0), _end(path, key.stop, _LAST)]
    return Scalar("slice", TEXT, text, *ends)


def _end(path: Path, value: Any, default: int) -> Scalar:
    end = as_scalar(default if value is None else value)
    if family(end.type) != "integer":
        raise Unknown
    return choose(given(is_none(end), path.facts), _int(default), cast(end, INTEGER))


def _get(path: Path, table: Any, key: Any, default: Any = None) -> Any:
    def missing() -> Any:
        if default is _MISSING:
            raise Raises
        return default

    if not isinstance(table, dict) or len(table) > MOST_ITEMS:
        raise Unknown
    if type(key) is str:
        key = find(table, key) if type(table) is Row else key
        if key not in table and (type(table) is Row or not is_constant(table)):
            raise Unknown
        return table[key] if key in table else missing()
    if not is_constant(table):
        raise Unknown
    found = partial(_look_up, path, table, undoubted(key))
    return path.branch(contains(path, key, table), found, missing)


def _look_up(path: Path, table: dict[Any, Any], key: Any) -> Any:
    """For a key that is in the table."""
    try:
        values = [as_scalar(it) for it in table.values()]
        type_: ColumnType | None = NULL
        for it in values:
            type_ = type_ and type_of_both(type_, it.type)
    except Unknown:
        type_ = None
    if type_ and type_ != NULL and type(key) is Scalar and None not in table:
        pairs = [(as_key(key, it), value) for it, value in zip(table, values, strict=True)]
        flat = [it for k, value in pairs if k for it in (k, literal(value.detail, type_))]
        return Scalar("look_up", type_, canonical(key), *flat)
    if len(table) > _MOST_BRANCHES:
        raise Unknown
    *others, (_, result) = table.items()
    for it, value in reversed(others):
        result = merge(contains(path, key, (it,)), value, result)
    return result


def unpack(path: Path, value: Any, count: int) -> Any:
    """Checks that there are so many items."""
    if type(value) is Pieces:
        path.raise_if(comparison(path, "!=", _length(path, value), count))
    elif type(value) not in (tuple, list):
        raise Raises if value is None else Unknown
    elif len(value) != count:
        raise Raises


def attribute(path: Path, value: Any, name: str) -> Any:
    if type(value) is Span and name == "days":
        return binary(path, "//", value.count, DAY) if value.unit == 1 else value.count
    if name in ("year", "month", "day"):
        return Scalar(name, INTEGER, _operand(path, value, *TIMES))
    if name in ("hour", "minute"):
        return Scalar(name, INTEGER, _operand(path, value, *TIMES[1:]))
    raise Unknown


def _length(path: Path, value: Any) -> Any:
    if type(value) is Pieces:
        return Scalar("count_pieces", INTEGER, *value.arguments)
    if type(value) is tuple:
        return len(value)
    return Scalar("length", INTEGER, _operand(path, value, "text"))


def _parsed(path: Path, text: Scalar, type: ColumnType) -> Scalar:
    number = Scalar("parse", type, path.guarded(path.present(text)))
    path.raise_if(is_null(number))
    return number


def _float(path: Path, value: Any) -> Scalar:
    is_text = as_scalar(value).type == TEXT
    return _parsed(path, value, FLOAT) if is_text else to_float(_number(path, value))


def _whole(op: str, path: Path, value: Any) -> Scalar:
    number = _number(path, value)
    if number.type == FLOAT:
        size = Scalar("abs", FLOAT, number)
        path.raise_if(either(is_nan(number), comparison(path, "==", size, math.inf)))
    return number if number.type == INTEGER else Scalar(op, INTEGER, path.guarded(number))


def _to_int(path: Path, value: Any) -> Scalar:
    is_text = as_scalar(value).type == TEXT
    return _parsed(path, value, INTEGER) if is_text else _whole("truncate", path, value)


def _round(path: Path, value: Any, places: Any = None) -> Scalar:
    if places is None:
        return _whole("round", path, value)
    # Ten to the 22nd is the last power that a float holds exactly.
    if type(places) is not int or not 0 <= places <= 22:
        raise Unknown
    number = _number(path, value)
    if number.type.word != "decimal":
        return Scalar("round_to", FLOAT, number, _int(places)) if number.type == FLOAT else number
    type_ = decimal(digits(number.type)[0] + 1 + places, places)
    return _check_digits(path, Scalar("round", type_, number))


def _square_root(path: Path, value: Any) -> Scalar:
    number = to_float(_number(path, value))
    path.raise_if(comparison(path, "<", number, 0))
    return Scalar("square_root", FLOAT, number)


def _extreme(op: str, path: Path, *values: Any) -> Any:
    def better(path: Path, best: Any, other: Any) -> Any:
        return merge(comparison(path, op, other, best), other, best)

    items = values[0] if len(values) == 1 else values
    if type(items) is not tuple:
        raise Unknown
    return reduce(partial(path.apply, better), items)


def to_text(path: Path, value: Any) -> Any:
    if is_constant(value, False) and type(value) not in (tuple, frozenset):
        return str(value)
    scalar = as_scalar(value)
    if family(scalar.type) not in ("text", "integer", "date", "boolean"):
        raise Unknown
    text = scalar if scalar.type == TEXT else Scalar("convert", TEXT, scalar)
    if scalar.type == BOOLEAN:
        text = choose(scalar, as_scalar("True"), as_scalar("False"))
    return choose(given(is_none(scalar), path.facts), as_scalar("None"), text)


def _of_texts(op: str, type: ColumnType, count: int, path: Path, *values: Any) -> Scalar:
    if len(values) != count:
        raise Unknown
    return Scalar(op, type, *[_operand(path, it, "text") for it in values])


def _affix(op: str, path: Path, text: Any, affixes: Any) -> Scalar:
    _operand(path, text, "text")
    if type(affixes) is tuple and not all(type(it) is str for it in affixes):
        raise Unknown
    each = affixes if type(affixes) is tuple else (affixes,)
    return either(FALSE, *[_of_texts(op, BOOLEAN, 2, path, text, it) for it in each])


def _strip(op: str, path: Path, text: Any, letters: Any = None) -> Scalar:
    which = [] if letters is None else [_separator(letters)]
    return Scalar(op, TEXT, _operand(path, text, "text"), *which)


def _partition(path: Path, value: Any, separator: Any) -> tuple[Scalar, ...]:
    text, mark = _operand(path, value, "text"), _separator(separator)
    middle = choose(Scalar("contains", BOOLEAN, text, mark), mark, as_scalar(""))
    return Scalar("before", TEXT, text, mark), middle, Scalar("after", TEXT, text, mark)


def _split(path: Path, text: Any, separator: Any = None, most: Any = -1) -> Pieces:
    mark = as_scalar("") if separator is None and most == -1 else _separator(separator)
    return Pieces((_operand(path, text, "text"), mark, _int(most)))


def truncated(path: Path, value: Any, **parts: Any) -> Scalar:
    """`replace` of a date or a time, where it sets parts of it to their least."""
    time = in_microseconds(_operand(path, value, *TIMES))
    is_date, ticks = time.type == DATE, Scalar("convert", INTEGER, time)
    result = ticks
    if not parts.keys() <= {"day"} | (set() if is_date else _CLOCK.keys()):
        raise Unknown
    for name, least in parts.items():
        if type(least) is not int or least != (name == "day"):
            raise Unknown
        if name == "day":
            days = Scalar("subtract", INTEGER, Scalar("day", INTEGER, time), _int(1))
            excess = Scalar("multiply", INTEGER, days, _int(1 if is_date else DAY))
        else:
            within, below = (Scalar("modulo", INTEGER, ticks, _int(it)) for it in _CLOCK[name])
            excess = Scalar("subtract", INTEGER, within, below)
        result = Scalar("subtract", INTEGER, result, excess)
    return Scalar("convert", time.type, result)


def _strftime(path: Path, value: Any, format: Any) -> Scalar:
    time = _operand(path, value, *TIMES)
    if type(format) is not str or not format.isascii() or not format.isprintable():
        raise Unknown
    # Libraries differ on the digits of an early year.
    path.raise_if(comparison(path, "<", Scalar("year", INTEGER, time), 1000))
    pieces = []
    for piece in filter(None, re.split("(%.?)", format)):
        if piece in _DIRECTIVES:
            number = attribute(path, time, _DIRECTIVES[piece])
            text = Scalar("convert", TEXT, Scalar("add", INTEGER, number, _int(10_000)))
            pieces.append(Scalar("slice", TEXT, text, _int(1 if piece == "%Y" else 3), _int(_LAST)))
        elif "%" in piece:
            raise Unknown
        else:
            pieces.append(as_scalar(piece))
    return reduce(partial(Scalar, "concatenate", TEXT), pieces or [as_scalar("")])


def _iso_weekday(path: Path, time: Any) -> Scalar:
    return Scalar("iso_weekday", INTEGER, _operand(path, time, *TIMES))


def _total_seconds(path: Path, span: Any) -> Any:
    if type(span) is not Span:
        raise Unknown
    return divide(binary(path, "*", span.count, span.unit), _int(10**6))


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    abs: partial(signed, "abs"),
    bool: truth,
    float: _float,
    int: _to_int,
    len: _length,
    max: partial(_extreme, ">"),
    min: partial(_extreme, "<"),
    round: _round,
    str: to_text,
    math.ceil: partial(_whole, "ceiling"),
    math.floor: partial(_whole, "floor"),
    math.trunc: partial(_whole, "truncate"),
    math.isnan: lambda path, value: is_nan(_number(path, value)),
    math.sqrt: _square_root,
}

METHODS: dict[str, Callable[..., Any]] = {
    "get": _get,
    "startswith": partial(_affix, "starts_with"),
    "endswith": partial(_affix, "ends_with"),
    "strip": partial(_strip, "strip"),
    "lstrip": partial(_strip, "strip_start"),
    "rstrip": partial(_strip, "strip_end"),
    "lower": partial(_of_texts, "lower", TEXT, 1),
    "upper": partial(_of_texts, "upper", TEXT, 1),
    "replace": partial(_of_texts, "replace", TEXT, 3),
    "isdigit": partial(_of_texts, "is_digit", BOOLEAN, 1),
    "partition": _partition,
    "split": _split,
    "date": lambda path, time: Scalar("date", DATE, _operand(path, time, *TIMES[1:])),
    "isoweekday": _iso_weekday,
    "weekday": lambda path, time: binary(path, "-", _iso_weekday(path, time), 1),
    "isoformat": lambda path, day: Scalar("convert", TEXT, _operand(path, day, "date")),
    "strftime": _strftime,
    "total_seconds": _total_seconds,
}
