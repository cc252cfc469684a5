"""Typed fields, to and from the text that the host reads and writes."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timezone
from decimal import Decimal
from typing import Any, TypeAlias

from ._json import as_json, as_stored, plain_text
from ._times import parse_time

# The type of an output column. A `Decimal` value, such as `Decimal("0.00")`, gives the scale.
# `datetime` is a time on a wall clock, and `UTC` an instant. `Any` is a type that is not known:
# such a column is written as JSON.
Kind: TypeAlias = type | Decimal | timezone | Any

# The types that are read and written as JSON.
JSON_TYPES = (object, dict, list)


class JsonText:
    """The type of a column whose cells are `bytes` that hold JSON already."""


@dataclass(frozen=True)
class Nested:
    """The type of a column of lists, maps or structs, as `column-types` in the WIT spells it."""

    text: str


@dataclass(frozen=True)
class Exact:
    """The type of a table's field that says more than its `general` kind, such as `int32`.

    It holds for the field's own values, and not for what is worked out from them.
    """

    general: Kind
    text: str


def general(kind: Kind) -> Kind:
    return kind.general if isinstance(kind, Exact) else kind


def common_kind(kinds: list[Kind]) -> Kind:
    """The kind that holds the values of all, or `Any`."""
    for each in (kinds, list(map(general, kinds))):
        # `==` does not tell the scales of decimals apart.
        if len(set(map(repr, each))) == 1:
            return each[0]
    return Any


# The most digits that a 128-bit decimal holds.
DECIMAL_DIGITS = 38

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
        **dict.fromkeys((*JSON_TYPES, Any, JsonText), json.loads),
    }
    parse: Callable[[str], Any] = special.get(kind, kind)
    return lambda cell: parse(cell.decode()) if cell else None


def is_decimal(kind: Kind) -> bool:
    return isinstance(kind, Decimal)


def column_printer(column: str, kind: Kind, inferred: bool) -> Callable[[Any], bytes]:
    """As `printer`, with errors that name the column."""
    write = printer(kind)
    advice = ": its type was inferred, so declare another with write_rows({...})" * inferred
    # Only a column that is declared as dates may drop the time of day.
    takes_no_time = inferred and general(kind) is date

    def print_cell(value: Any) -> bytes:
        try:
            if takes_no_time and isinstance(value, datetime):
                raise TypeError(f"cannot write {value!r} to a column of date")
            return write(value)
        except (TypeError, ValueError) as error:
            error.add_note(f"in {column} of the output{advice}")
            raise

    return print_cell


def printer(kind: Kind) -> Callable[[Any], bytes]:
    """Writes any value but `None` as a cell of `kind`, or raises `TypeError`."""
    if isinstance(kind, Exact):
        is_special = "decimal(" in kind.text or "timestamp(" in kind.text
        return (
            as_stored if is_special and isinstance(kind.general, Nested) else printer(kind.general)
        )
    if isinstance(kind, Decimal):
        return _checked("Decimal", (Decimal, int), lambda value: _fixed(Decimal(value), kind))
    if kind in JSON_TYPES or isinstance(kind, Nested):
        return as_json
    if kind not in _PRINTERS:
        raise TypeError(
            f"cannot write a column of {kind!r}: use str, int, float, bool, bytes, date, "
            'datetime, UTC, list[str], object (for JSON), or a scale such as Decimal("0.00")'
        )
    return _PRINTERS[kind]


def _text(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes):
        return value
    if isinstance(value, bool | tuple | list | dict):
        return as_json(value)
    if isinstance(value, int | float | Decimal | date):
        return plain_text(value).encode()
    raise TypeError(f"cannot write a {type(value).__name__}: turn it into a str, list or dict")


def _any(value: Any) -> bytes:
    if isinstance(value, Decimal) and value.is_finite():
        return plain_text(value).encode()
    if isinstance(value, float) and not math.isfinite(value):
        return as_json(repr(value))
    return as_json(value)


def _fixed(value: Decimal, scale: Decimal) -> bytes:
    text = f"{value:.{places(scale)}f}"
    if not value.is_finite() or Decimal(text) != value:
        raise ValueError(f"{value} does not fit a column like {scale}: round it first")
    return text.encode()


def _wall_clock(value: datetime) -> bytes:
    if value.tzinfo:
        raise ValueError(f"{value} has a time zone: declare its column as UTC, not as datetime")
    return value.isoformat().encode()


def _instant(value: datetime) -> bytes:
    if not value.tzinfo:
        raise ValueError(f"{value} has no time zone: declare its column as datetime, not as UTC")
    return _wall_clock(value.astimezone(UTC).replace(tzinfo=None)) + b"Z"


def places(scale: Decimal) -> int:
    """The digits after the point."""
    return max(0, -int(scale.as_tuple().exponent))


def _checked(
    name: str, accepted: tuple[type, ...], write: Callable[[Any], bytes]
) -> Callable[[Any], bytes]:
    def checked(value: Any) -> bytes:
        if not isinstance(value, accepted):
            raise TypeError(f"cannot write {value!r} to a column of {name}")
        return write(value)

    return checked


_PRINTERS: dict[Kind, Callable[[Any], bytes]] = {
    Any: _any,
    JsonText: bytes,
    str: _text,
    bytes: _text,
    bool: _checked("bool", (bool,), as_json),
    int: _checked("int", (int,), b"%d".__mod__),
    float: _checked("float", (float, int), lambda value: repr(float(value)).encode()),
    date: _checked("date", (date,), lambda value: date.isoformat(value).encode()),
    datetime: _checked("datetime", (datetime,), _wall_clock),
    UTC: _checked("UTC", (datetime,), _instant),
}
