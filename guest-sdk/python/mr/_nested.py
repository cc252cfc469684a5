"""Columns of lists, maps and structs. Their cells are JSON, and Parquet stores them by type."""

import json
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

from ._cells import DECIMAL_DIGITS, JSON_TYPES, Exact, Kind, Nested, places, printer

_NAMES: dict[Kind, str] = {
    str: "text",
    bool: "boolean",
    int: "integer",
    float: "float",
    date: "date",
    datetime: "timestamp(6)",
    UTC: "timestamp(6,utc)",
}


def as_kind(declared: Any) -> Kind:
    """The kind of a column that was declared as `list[str]`, `{"city": str}`, `int` and so on."""
    origin, parts = get_origin(declared), get_args(declared)
    if origin in (Union, UnionType) and len(parts) == 2 and NoneType in parts:
        return as_kind(parts[parts[0] is NoneType])
    if origin is list and len(parts) == 1:
        return Nested(f"list<{type_text(parts[0])}>")
    if origin is dict and len(parts) == 2:
        return Nested(f"map<{type_text(parts[0])},{type_text(parts[1])}>")
    fields = get_type_hints(declared) if is_typeddict(declared) else declared
    if isinstance(fields, Mapping):
        named = (f"{json.dumps(name)}:{type_text(kind)}" for name, kind in fields.items())
        return Nested(f"struct<{','.join(named)}>")
    printer(declared)
    return declared


def type_text(declared: Any) -> str:
    kind = as_kind(declared)
    if isinstance(kind, Nested | Exact):
        return kind.text
    if isinstance(kind, Decimal):
        return f"decimal({DECIMAL_DIGITS},{places(kind)})"
    if kind in (Any, *JSON_TYPES):
        return "json"
    if kind is bytes:
        raise TypeError("bytes cannot be written inside a list or a dict: use str, with .hex()")
    return _NAMES[kind]


def list_of(kind: Kind) -> Kind:
    """The kind of a list of values of `kind`, as far as that is known."""
    return Any if kind in (Any, bytes) else Nested(f"list<{type_text(kind)}>")
