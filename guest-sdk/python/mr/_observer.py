"""Watches the values that a step gives. Each task leaves a note of their types."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import reduce
from typing import Any, TypeAlias

from ._column_types import JSON, OF_CLASS, ColumnType
from ._doubts import Doubted
from ._fitting import fits
from ._json import is_uuid
from ._times import NanoTime

# A word, and then: an integer's bits; a decimal's digits before and after the point; a time's
# digits and zone; the message of doubted text; or the types within a list, a map or a struct.
Seen: TypeAlias = tuple[Any, ...]

# Past this many different names, the records are not rows, and a dict is not a struct.
MOST_FIELDS = 2_000
# Past this many different types in one field, they are merged.
_TYPES = 256
# Deeper values are JSON.
_DEPTH = 16
NOTHING, _JSON = ("null",), ("json",)
# Beside other types: a column of them would not give back the very same values.
_MIXED = ("mixed",)
_PLAIN: dict[type, Seen] = {
    type(None): NOTHING,
    str: ("text",),
    bytes: ("bytes",),
    bool: ("boolean",),
    float: ("float",),
    date: ("date",),
}
_OF_ONE_CLASS = (*OF_CLASS.values(), JSON)


class Observer:
    """A stage that passes each record on: as a dict, if it has fields by name."""

    def __init__(self, hints: Mapping[str, ColumnType]) -> None:
        """`hints` has the type of each field that may have passed through from a table."""
        self.seen: dict[str, set[Seen]] = {}
        #: The hints that need more than a value's class to check. A field drops out if it misfits.
        self.fitting = {name: it for name, it in hints.items() if it not in _OF_ONE_CLASS}
        #: For the native loop.
        self.has_float32 = any(it.has("float32") for it in hints.values())
        #: For each row's names and classes: the fields whose class does not tell their type.
        self.layouts: dict[tuple[Any, ...], list[tuple[str, set[Seen]]]] = {}
        self.orders: set[tuple[str, ...]] = set()
        self.has_others = False

    def __call__(self, record: Any) -> Any:
        if not isinstance(record, dict):
            record = _as_row(record)
        if self.has_others or not isinstance(record, dict):
            self.has_others = True
            return record
        closer = self.layouts.get(layout := (type(record), *record, *map(type, record.values())))
        for name, seen in self.learn(layout, record) if closer is None else closer:
            seen.add(_type_of(record[name], _DEPTH))
            if name in self.fitting and not fits(self.fitting[name], record[name]):
                del self.fitting[name]
            if len(seen) > _TYPES:
                merged = reduce(merged_type, seen)
                seen.clear()
                seen.update([merged, _MIXED])
        return record

    def learn(self, layout: tuple[Any, ...], row: dict[Any, Any]) -> list[tuple[str, set[Seen]]]:
        if len(self.seen) > MOST_FIELDS or not all(isinstance(name, str) for name in row):
            self.has_others = True
            return []
        for name, value in row.items():
            is_subclass = isinstance(value, str | int) and not isinstance(value, Doubted)
            own = _PLAIN.get(
                type(value), _MIXED if is_subclass and type(value) is not int else NOTHING
            )
            self.seen.setdefault(name, set()).add(own)
        unsure = [name for name in row if type(row[name]) not in _PLAIN or name in self.fitting]
        closer = [(name, self.seen[name]) for name in unsure]
        if len(self.orders) < 2:
            self.orders.update([tuple(row)] if type(row) is dict else [(), ("",)])
        if len(self.layouts) < MOST_FIELDS:
            self.layouts[layout] = closer
        return closer

    def note(self) -> str:
        types = {name: sorted(seen, key=repr) for name, seen in self.seen.items()}
        return json.dumps(
            None if self.has_others else [types, sorted(self.orders), [*self.fitting]]
        )


def _as_row(record: Any) -> Any:
    """A named tuple of two is a pair."""
    if isinstance(record, tuple) and hasattr(record, "_fields") and len(record) != 2:
        return dict(zip(record._fields, record, strict=True))
    if dataclasses.is_dataclass(record) and not isinstance(record, type):
        return {it.name: getattr(record, it.name) for it in dataclasses.fields(record)}
    return record


def _type_of(value: Any, depth: int) -> Seen:
    kind = type(value)
    if kind in _PLAIN:
        return _PLAIN[kind]
    if isinstance(value, int):
        return "integer", (value if value >= 0 else -1 - value).bit_length() // 8 * 8 + 8
    if kind is Decimal and value.is_finite():
        return "decimal", max(value.adjusted() + 1, 0), -value.as_tuple().exponent
    if isinstance(value, datetime):
        zone = value.tzinfo and ("utc" if value.tzinfo is UTC else "local")
        return "timestamp", 9 if kind is NanoTime else 6, zone
    if isinstance(value, str):
        return ("text", value.message) if isinstance(value, Doubted) else ("text",)
    if isinstance(value, time) and not value.tzinfo:
        return ("time",)
    if is_uuid(value):
        return ("uuid",)
    if isinstance(value, list | tuple) and depth:
        return "list", reduce(merged_type, {_inner(it, depth) for it in value}, NOTHING)
    if isinstance(value, dict) and depth:
        if not all(type(name) is str for name in value) or len(value) > MOST_FIELDS:
            return _as_map((_inner(key, depth), _inner(it, depth)) for key, it in value.items())
        return "struct", *[(name, _inner(it, depth)) for name, it in value.items()]
    return _JSON


def _inner(value: Any, depth: int) -> Seen:
    seen = _type_of(value, depth - 1)
    return _JSON if seen == ("bytes",) else seen


def _as_map(entries: Iterable[tuple[Seen, Seen]]) -> Seen:
    keys, values = reduce(_merged_pairs, entries, (NOTHING, NOTHING))
    return ("map", keys, values) if keys[0] in ("null", "text", "integer", "date") else _JSON


def _merged_pairs(a: tuple[Seen, Seen], b: tuple[Seen, Seen]) -> tuple[Seen, Seen]:
    return merged_type(a[0], b[0]), merged_type(a[1], b[1])


def _entries(seen: Seen) -> list[tuple[Seen, Seen]]:
    return [(("text",), it) for _, it in seen[1:]] if seen[0] == "struct" else [seen[1:]]


def merged_type(a: Seen, b: Seen) -> Seen:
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
        case ("decimal", *_), ("float",):
            return ("float",)
        case ("decimal", whole, scale), ("integer", bits):
            return "decimal", max(whole, digits_of(bits)), scale
        case ("decimal", *mine), ("decimal", *theirs):
            return "decimal", *map(max, mine, theirs)
        case ("timestamp", digits, zone), ("timestamp", more, other) if bool(zone) == bool(other):
            return "timestamp", max(digits, more), zone and "utc"
        case ("list", mine), ("list", theirs):
            return "list", merged_type(mine, theirs)
        case ("struct", *mine), ("struct", *theirs) if dict(mine).keys() == dict(theirs).keys():
            others = dict(max(mine, theirs, key=repr))
            fields = min(mine, theirs, key=repr)
            return "struct", *[(name, merged_type(it, others[name])) for name, it in fields]
        case ("map" | "struct", *_), ("map" | "struct", *_):
            return _as_map([*_entries(a), *_entries(b)])
    return _JSON


def digits_of(bits: int) -> int:
    return int(bits * 0.30103) + 1
