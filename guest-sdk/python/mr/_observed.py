"""The columns of records, from the notes of all the tasks that saw them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from ._column_types import (
    DECIMAL_DIGITS,
    JSON,
    TEXT,
    ColumnType,
    TableColumn,
    decimal,
)
from ._observer import MOST_FIELDS, NOTHING, Seen, digits_of, merged_type

_WIDEST_DECIMAL = 76
# Quotients of unlike sizes have too many digits for one column, and keep at least ten places.
_MOST_BEFORE_ROUNDED = DECIMAL_DIGITS - 10


def _column_type(seen: Seen) -> ColumnType:
    match seen:
        case ("integer", bits) if bits > 64:
            return _column_type(("decimal", digits_of(bits), 0))
        case ("time",):
            return ColumnType("time", ("6",))
        case ("decimal", whole, scale) if whole + max(scale, 0) <= _WIDEST_DECIMAL:
            scale = max(scale, 0)
            digits = DECIMAL_DIGITS if whole + scale <= DECIMAL_DIGITS else _WIDEST_DECIMAL
            return ColumnType("decimal", (str(digits), str(scale)))
        case ("timestamp", digits, zone):
            return ColumnType("timestamp", (str(digits), "utc") if zone else (str(digits),))
        case ("list" | "map" as word, *parts):
            return ColumnType(word, parts=tuple(map(_column_type, parts)))
        case ("struct", *fields) if fields:
            types = tuple(_column_type(it) for _, it in fields)
            return ColumnType("struct", parts=types, names=tuple(name for name, _ in fields))
        case ("decimal" | "struct", *_):
            return JSON
    return TEXT if seen == NOTHING else ColumnType(seen[0])


@dataclass(frozen=True)
class Observed:
    """One field's values."""

    column: TableColumn
    #: Its type gives back the very values that were seen: it is flat, and has widened none.
    is_exact: bool
    #: The query runtime can read them into that type, as it can any that is exact.
    is_readable: bool


@dataclass(frozen=True)
class ObservedRows:
    fields: dict[str, Observed]
    #: Every row is a plain `dict` of every field, in one order.
    are_alike: bool


def read_notes(notes: list[str], hints: Mapping[str, ColumnType]) -> ObservedRows | None:
    """`None` unless all the records were rows. A field has its hint's type if its values fit."""
    seen: dict[str, set[Seen]] = {}
    orders: set[Seen] = set()
    fitting = set(hints)
    for note in map(json.loads, notes):
        if note is None:
            return None
        for name, types in note[0].items():
            seen.setdefault(name, set()).update(map(_as_tuples, types))
        orders.update(map(tuple, note[1]))
        fitting.intersection_update(note[2])
    fields = {
        name: _observed(name, it, hints.get(name), name in fitting) for name, it in seen.items()
    }
    return ObservedRows(fields, len(orders) <= 1) if len(fields) <= MOST_FIELDS else None


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _observed(name: str, types: set[Seen], hint: ColumnType | None, is_fit: bool) -> Observed:
    merged: Seen = reduce(merged_type, sorted(types, key=repr), NOTHING)
    wide = own = _column_type(merged)
    each_fits = not any(map(_is_too_wide, types))
    if each_fits and _is_too_wide(merged) and merged[1] <= _MOST_BEFORE_ROUNDED:
        own = replace(decimal(DECIMAL_DIGITS, DECIMAL_DIGITS - merged[1]), rounds=True)
    # A struct from which a function took a field is another struct.
    is_less = hint and wide.word == hint.word == "struct" and len(wide.names) < len(hint.names)
    if hint and (merged == NOTHING or (is_fit and not is_less)):
        own = hint
    doubt = merged[1] if merged[0] == "text" and merged[1:] else None
    column = TableColumn(name, own, doubt, is_blank=merged == NOTHING and not hint)
    is_held = all(_is_held(it, merged, wide) for it in types - {NOTHING})
    is_number = own.word in ("float", "decimal") and own.arguments[:1] != (str(_WIDEST_DECIMAL),)
    words = {"null", "integer", "decimal", own.word} if not own.rounds else set()
    are_small = all(it[0] in words and (it[0] != "integer" or it[1] <= 64) for it in types)
    is_exact = is_held and own.word not in ("float32", "uuid", "time", "unsigned")
    return Observed(column, is_exact, is_held or (is_number and are_small))


def _is_too_wide(seen: Seen) -> bool:
    return seen[0] == "decimal" and sum(seen[1:]) > DECIMAL_DIGITS


def _is_held(seen: Seen, merged: Seen, own: ColumnType) -> bool:
    match seen:
        case ("integer", _):
            return own.word.startswith("int")
        case ("decimal", _, scale):
            return own.arguments[1:] == (str(scale),) and int(own.arguments[0]) <= DECIMAL_DIGITS
        case ("timestamp", digits, zone):
            return bool(own.word == "timestamp" and digits == 6 and zone != "local")
    return seen == merged and seen[0] in ("text", "bytes", "boolean", "float", "date")
