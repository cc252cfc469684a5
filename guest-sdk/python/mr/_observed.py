"""The columns and types of records, from the values that a step really gave.

Each task leaves a note of what it saw, and the job is planned again on all the notes.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import reduce
from typing import Any, TypeAlias

from ._column_types import DECIMAL_DIGITS, JSON, TEXT, ColumnType, TableColumn
from ._doubts import Doubted
from ._times import NanoTime

# A word, and then: an integer's bits; a decimal's digits before and after the point; a time's
# digits and zone; the message of doubted text; or the types within a list, a map or a struct.
Seen: TypeAlias = tuple[Any, ...]

# Past this many different names, the records are not rows, and a dict is not a struct.
_FIELDS = 2_000
# Past this many different types in one field, they are merged.
_TYPES = 256
# Deeper values are JSON.
_DEPTH = 16
_WIDEST_DECIMAL = 76
_NULL, _JSON = ("null",), ("json",)
_PLAIN: dict[type, Seen] = {
    type(None): _NULL,
    str: ("text",),
    bytes: ("bytes",),
    bool: ("boolean",),
    float: ("float",),
    date: ("date",),
}


class Observer:
    """A stage that passes each record on."""

    def __init__(self) -> None:
        self.seen: dict[str, set[Seen]] = {}
        #: For each row's names and classes: the fields whose class does not tell their type.
        self.layouts: dict[tuple[Any, ...], list[tuple[str, set[Seen]]]] = {}
        self.orders: set[tuple[str, ...]] = set()
        self.has_others = False

    def __call__(self, record: Any) -> Any:
        if self.has_others or not isinstance(record, dict):
            self.has_others = True
            return record
        closer = self.layouts.get(layout := (type(record), *record, *map(type, record.values())))
        for name, seen in self.learn(layout, record) if closer is None else closer:
            seen.add(_type_of(record[name], _DEPTH))
            if len(seen) > _TYPES:
                merged = reduce(_merged, seen)
                seen.clear()
                seen.update([merged, ("mixed",)])
        return record

    def learn(self, layout: tuple[Any, ...], row: dict[Any, Any]) -> list[tuple[str, set[Seen]]]:
        if len(self.seen) > _FIELDS or not all(isinstance(name, str) for name in row):
            self.has_others = True
            return []
        for name, value in row.items():
            self.seen.setdefault(name, set()).add(_PLAIN.get(type(value), _NULL))
        closer = [(name, self.seen[name]) for name in row if type(row[name]) not in _PLAIN]
        if len(self.orders) < 2:
            self.orders.update([tuple(row)] if type(row) is dict else [(), ("",)])
        if len(self.layouts) < _FIELDS:
            self.layouts[layout] = closer
        return closer

    def note(self) -> str:
        fields = {name: sorted(seen, key=repr) for name, seen in self.seen.items()}
        return json.dumps(None if self.has_others else [fields, sorted(self.orders)])


def _type_of(value: Any, depth: int) -> Seen:
    kind = type(value)
    if kind is int:
        return "integer", (value if value >= 0 else ~value).bit_length() // 8 * 8 + 8
    if kind in _PLAIN:
        return _PLAIN[kind]
    if kind is Decimal and value.is_finite():
        return "decimal", max(value.adjusted() + 1, 0), -value.as_tuple().exponent
    if isinstance(value, datetime):
        zone = value.tzinfo and ("utc" if value.tzinfo is UTC else "local")
        return "timestamp", 9 if kind is NanoTime else 6, zone
    if isinstance(value, Doubted):
        return "text", value.message
    if isinstance(value, list | tuple) and depth:
        return "list", reduce(_merged, {_inner(it, depth) for it in value}, _NULL)
    if isinstance(value, dict) and depth:
        if not all(type(name) is str for name in value) or len(value) > _FIELDS:
            return _as_map((_inner(key, depth), _inner(it, depth)) for key, it in value.items())
        return "struct", *[(name, _inner(it, depth)) for name, it in value.items()]
    return _JSON


def _inner(value: Any, depth: int) -> Seen:
    seen = _type_of(value, depth - 1)
    return _JSON if seen == ("bytes",) else seen


def _as_map(entries: Iterable[tuple[Seen, Seen]]) -> Seen:
    keys, values = reduce(_merged_pairs, entries, (_NULL, _NULL))
    return ("map", keys, values) if keys[0] in ("null", "text", "integer", "date") else _JSON


def _merged_pairs(a: tuple[Seen, Seen], b: tuple[Seen, Seen]) -> tuple[Seen, Seen]:
    return _merged(a[0], b[0]), _merged(a[1], b[1])


def _entries(seen: Seen) -> list[tuple[Seen, Seen]]:
    return [(("text",), it) for _, it in seen[1:]] if seen[0] == "struct" else [seen[1:]]


def _merged(a: Seen, b: Seen) -> Seen:
    """The narrowest type that holds the values of both."""
    if a == b or b[0] in ("null", "mixed") or a[0] in ("null", "mixed"):
        return b if a[0] in ("null", "mixed") else a
    match sorted([a, b], key=lambda it: it[0]):
        case ("text", *_), ("text", *_):
            return max(a, b)
        case ("integer", _), ("integer", _):
            return max(a, b)
        case ("float",), ("integer", bits) if bits <= 48:
            return ("float",)
        case ("decimal", whole, scale), ("integer", bits):
            return "decimal", max(whole, _digits(bits)), scale
        case ("decimal", *mine), ("decimal", *theirs):
            return "decimal", *map(max, mine, theirs)
        case ("timestamp", digits, zone), ("timestamp", more, other) if bool(zone) == bool(other):
            return "timestamp", max(digits, more), zone and "utc"
        case ("list", mine), ("list", theirs):
            return "list", _merged(mine, theirs)
        case ("struct", *mine), ("struct", *theirs) if dict(mine).keys() == dict(theirs).keys():
            others = dict(max(mine, theirs, key=repr))
            fields = min(mine, theirs, key=repr)
            return "struct", *[(name, _merged(it, others[name])) for name, it in fields]
        case ("map" | "struct", *_), ("map" | "struct", *_):
            return _as_map([*_entries(a), *_entries(b)])
    return _JSON


def _digits(bits: int) -> int:
    return int(bits * 0.30103) + 1


def _column_type(seen: Seen) -> ColumnType:
    match seen:
        case ("integer", bits) if bits > 64:
            return _column_type(("decimal", _digits(bits), 0))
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
    return TEXT if seen == _NULL else ColumnType(seen[0])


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


def read_notes(notes: list[str], stated: Mapping[str, ColumnType]) -> ObservedRows | None:
    """`None` unless all the records were rows. A field keeps a `stated` type that fits it."""
    seen: dict[str, set[Seen]] = {}
    orders: set[Seen] = set()
    for note in map(json.loads, notes):
        if note is None:
            return None
        for name, types in note[0].items():
            seen.setdefault(name, set()).update(map(_as_tuples, types))
        orders.update(map(tuple, note[1]))
    fields = {name: _observed(name, types, stated.get(name)) for name, types in seen.items()}
    return ObservedRows(fields, len(orders) <= 1) if len(fields) <= _FIELDS else None


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _observed(name: str, types: set[Seen], stated: ColumnType | None) -> Observed:
    merged = reduce(_merged, sorted(types, key=repr), _NULL)
    own = _column_type(merged)
    if stated and (merged == _NULL or _fits(merged, stated)):
        own = stated
    doubt = merged[1] if merged[0] == "text" and merged[1:] else None
    column = TableColumn(name, own, doubt, is_blank=merged == _NULL and not stated)
    is_exact = all(_is_held(it, merged, own) for it in types - {_NULL})
    is_number = own.word in ("float", "decimal") and own.arguments[:1] != (str(_WIDEST_DECIMAL),)
    are_small = all(it[0] != "mixed" and (it[0] != "integer" or it[1] <= 64) for it in types)
    return Observed(column, is_exact, is_exact or (is_number and are_small))


def _fits(seen: Seen, stated: ColumnType) -> bool:
    match seen, stated.word:
        case ("integer", bits), "int8" | "int16" | "int32":
            return bool(bits <= int(stated.word[3:]))
        case ("decimal", whole, scale), "decimal":
            digits, own_scale = map(int, stated.arguments)
            return bool(scale == own_scale and whole + scale <= digits)
    return False


def _is_held(seen: Seen, merged: Seen, own: ColumnType) -> bool:
    match seen:
        case ("integer", _):
            return own.word.startswith("int")
        case ("decimal", _, scale):
            return own.arguments[1:] == (str(scale),) and int(own.arguments[0]) <= DECIMAL_DIGITS
        case ("timestamp", digits, zone):
            return bool(own.word == "timestamp" and digits == 6 and zone != "local")
    return seen == merged and seen[0] in ("text", "bytes", "boolean", "float", "date")
