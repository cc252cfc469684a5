"""From the JSON of a result's cells to Python's values."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from mr._column_types import ColumnType


def _bytes(text: str) -> bytes:
    """In JSON, `\\xNN` stands for a byte that is not UTF-8."""
    return re.sub(rb"\\x([89A-F][0-9A-F])", lambda it: bytes([int(it[1], 16)]), text.encode())


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "float32": float,
    "decimal": Decimal,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "bytes": _bytes,
}
# The keys of an object are always strings.
_KEYS_AS_JSON = ("int", "uint", "boolean")
_KINDS = {bool: "boolean", int: "integer", float: "float", str: "text"}


def holds(of: ColumnType, words: Iterable[str]) -> bool:
    return of.word in words or any(holds(part, words) for part in of.parts)


def parse_rows(json_lines: bytes, kinds: dict[str, str]) -> list[dict[str, Any]]:
    text = b"[%b]" % json_lines.rstrip().replace(b"\n", b",")
    rows: list[dict[str, Any]] = json.loads(text)
    types = {name: ColumnType.parse(kind) for name, kind in kinds.items()}
    with_decimals = {name for name, of in types.items() if holds(of, ["decimal"])}
    exact = json.loads(text, parse_float=Decimal) if with_decimals else rows
    for name, of in types.items():
        if holds(of, [*_PARSERS, "map"]):
            for row, source in zip(rows, exact if name in with_decimals else rows, strict=True):
                row[name] = _value(source[name], of)
    return rows


def _value(cell: Any, of: ColumnType) -> Any:
    if cell is None:
        return None
    if of.word == "list":
        return [_value(item, of.parts[0]) for item in cell]
    if of.word == "struct":
        return {
            name: _value(cell.get(name), it) for name, it in zip(of.names, of.parts, strict=True)
        }
    if of.word == "map":
        return {_key(key, of.parts[0]): _value(item, of.parts[1]) for key, item in cell.items()}
    return _PARSERS[of.word](cell) if of.word in _PARSERS else cell


def _key(text: str, of: ColumnType) -> Any:
    """A nested key stays as its JSON, since a list or a dict has no hash."""
    if of.word.startswith(_KEYS_AS_JSON) or of.word == "unsigned":
        return json.loads(text)
    return text if of.parts else _value(text, of)


def kind_of(values: Iterable[Any]) -> str:
    """The kind that these values of JSON share."""
    found = set()
    for value in values:
        is_huge = type(value) is int and not -(1 << 63) <= value < 1 << 63
        if value is not None:
            found.add("json" if is_huge else _KINDS.get(type(value), "json"))
    return found.pop() if len(found) == 1 else "json"
