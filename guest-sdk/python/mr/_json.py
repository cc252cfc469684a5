"""Values as JSON text."""

import json
import math
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from ._times import with_all_digits

_ADVICE = {timedelta: "take its .days or .total_seconds()", set: "make it a list, with sorted()"}


def plain_text(value: Any) -> str:
    """Of a number, a date, a time or a UUID."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, int | float) or is_uuid(value):
        return str(value)
    advice = _ADVICE.get(type(value), "turn it into a str, a number, a list or a dict")
    raise TypeError(f"cannot write a {type(value).__name__}: {advice}")


def is_uuid(value: Any) -> bool:
    """A script that makes none need not import their module."""
    return "uuid" in sys.modules and isinstance(value, sys.modules["uuid"].UUID)


_dumps = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain_text
).encode


def as_json(value: Any) -> bytes:
    """Dates and decimals are strings. Within a list or a dict, so are bytes, NaN and any key."""
    try:
        return _dumps(value).encode()
    except (TypeError, ValueError):
        if not isinstance(value, dict | list | tuple):
            raise
    return _walk(value, _leaf).encode()


def as_stored(value: Any) -> bytes:
    """As the host writes a list, a map or a struct: decimals are numbers, and instants end in Z."""
    return _walk(value, _stored_leaf).encode()


def _walk(value: Any, leaf: Callable[[Any], str]) -> str:
    if isinstance(value, Mapping):
        members = (f"{_as_key(leaf(key))}:{_walk(item, leaf)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join([_walk(item, leaf) for item in value]) + "]"
    return leaf(value)


def _as_key(text: str) -> str:
    if text.startswith("["):
        raise TypeError("cannot write a tuple as a key of JSON")
    return text if text.startswith('"') else f'"{text}"'


def _leaf(value: Any) -> str:
    if isinstance(value, bytes):
        # The host reads `\xNN` as a byte.
        return _dumps(value.replace(rb"\x", rb"\x5cx").decode(errors="backslashreplace"))
    if isinstance(value, float) and not math.isfinite(value):
        return _dumps("NaN" if math.isnan(value) else repr(value))
    return _dumps(value)


def _stored_leaf(value: Any) -> str:
    if isinstance(value, Decimal) and value.is_finite():
        return plain_text(value)
    if not isinstance(value, datetime):
        return _leaf(value)
    text = with_all_digits(value.astimezone(UTC) if value.tzinfo else value)
    text = text.removesuffix("+00:00").removesuffix(".000000").removesuffix("000")
    return _dumps(text + "Z" * bool(value.tzinfo))
