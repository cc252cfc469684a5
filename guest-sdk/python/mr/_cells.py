"""Typed fields, to and from the text that the host reads and writes."""

import json
import math
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from ._column_types import DATE, INSTANT, JSON_CLASSES, ColumnType
from ._json import as_json, as_stored, plain_text
from ._times import parse_time

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def parser(kind: Callable[..., Any]) -> Callable[[bytes], Any]:
    """Reads a cell as `kind`. An empty cell is null, unless it is wanted as text or bytes."""
    if kind is str:
        return bytes.decode
    if kind is bytes:
        return bytes
    special: dict[Any, Callable[[str], Any]] = {
        bool: lambda text: _BOOLEANS[text.strip().lower()],
        date: lambda text: date.fromisoformat(text.strip()),
        datetime: parse_time,
        **dict.fromkeys((*JSON_CLASSES, Any), json.loads),
    }
    parse: Callable[[str], Any] = special.get(kind, kind)
    return lambda cell: parse(cell.decode()) if cell else None


def column_printer(column: str, of: ColumnType, inferred: bool) -> Callable[[Any], bytes]:
    """As `printer`, with errors that name the column."""
    write = printer(of)
    advice = ": its type was inferred, so declare another with write_rows({...})" * inferred
    # Only a column that is declared as dates may drop the time of day.
    takes_no_time = inferred and of == DATE

    def print_cell(value: Any) -> bytes:
        try:
            if takes_no_time and isinstance(value, datetime):
                raise TypeError(f"cannot write {value!r} to a column of date")
            return write(value)
        except (TypeError, ValueError) as error:
            error.add_note(f"in {column} of the output{advice}")
            raise

    return print_cell


def printer(of: ColumnType) -> Callable[[Any], bytes]:
    """Writes any value but `None` as a cell of this type, or raises `TypeError`."""
    if of.is_python_json:
        return as_json
    if of.parts:
        return as_stored if of.has("decimal", "timestamp") else as_json
    if of.word == "decimal":
        scale = int(of.arguments[1])
        return _checked("Decimal", (Decimal, int), lambda it: _fixed(Decimal(it), scale, of.rounds))
    if of.widened() == INSTANT:
        return _checked("UTC", (datetime,), _instant)
    return _PRINTERS[of.widened().word]


def _text(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes):
        return value
    if isinstance(value, bool | tuple | list | dict):
        return as_json(value)
    return plain_text(value).encode()


def _any(value: Any) -> bytes:
    if isinstance(value, Decimal) and value.is_finite():
        return plain_text(value).encode()
    if isinstance(value, float) and not math.isfinite(value):
        return as_json(repr(value))
    return as_json(value)


def _fixed(value: Decimal, scale: int, rounds: bool) -> bytes:
    text = f"{value:.{scale}f}"
    if not value.is_finite() or not (rounds or Decimal(text) == value):
        raise ValueError(f"{value} does not fit a column like {0:.{scale}f}: round it first")
    return text.encode()


def _wall_clock(value: datetime) -> bytes:
    if value.tzinfo:
        raise ValueError(f"{value} has a time zone: declare its column as UTC, not as datetime")
    return value.isoformat().encode()


def _instant(value: datetime) -> bytes:
    if not value.tzinfo:
        raise ValueError(f"{value} has no time zone: declare its column as datetime, not as UTC")
    return _wall_clock(value.astimezone(UTC).replace(tzinfo=None)) + b"Z"


def _checked(
    name: str, accepted: tuple[type, ...], write: Callable[[Any], bytes]
) -> Callable[[Any], bytes]:
    def checked(value: Any) -> bytes:
        if not isinstance(value, accepted):
            raise TypeError(f"cannot write {value!r} to a column of {name}")
        return write(value)

    return checked


_PRINTERS: dict[str, Callable[[Any], bytes]] = {
    "unknown": _any,
    "json_text": bytes,
    "text": _text,
    "bytes": _text,
    "boolean": _checked("bool", (bool,), as_json),
    "integer": _checked("int", (int,), b"%d".__mod__),
    "float": _checked("float", (float, int, Decimal), lambda value: repr(float(value)).encode()),
    "date": _checked("date", (date,), lambda value: date.isoformat(value).encode()),
    "timestamp": _checked("datetime", (datetime,), _wall_clock),
}
