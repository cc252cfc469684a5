"""The types of columns and fields, as `column-types` in the WIT spells them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints, is_typeddict

from ._checks import checked_number

# The most digits that a 128-bit decimal holds.
DECIMAL_DIGITS = 38
# The classes that stand for JSON.
JSON_CLASSES = (object, dict, list)

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[^<>(),:"]+|.', re.DOTALL)


@dataclass(frozen=True)
class ColumnType:
    """The native loop reads this class by the names of its fields."""

    #: Such as `integer`, `decimal` or `list`. An `object` is a Python value that the query runtime
    #: only carries; its one part, if it has any, is the type to write it in.
    word: str
    #: What stands in parentheses, as in `timestamp(6,utc)`.
    arguments: tuple[str, ...] = ()
    #: A list's items, a map's keys and values, or a struct's fields.
    parts: tuple[ColumnType, ...] = ()
    #: Those of a struct's fields.
    names: tuple[str, ...] = ()
    #: As JSON, its decimals are strings and its times are as `isoformat` has them.
    is_python_json: bool = field(default=False, compare=False)
    #: For a decimal: a value with more places is rounded, and not refused.
    rounds: bool = field(default=False, compare=False)
    #: For `UNKNOWN`: the field of a table whose values these may be.
    copies: str | None = field(default=None, compare=False)
    #: For `UNKNOWN`: the type that they had before code that may have changed them.
    former: ColumnType | None = field(default=None, compare=False)

    @staticmethod
    def parse(text: str) -> ColumnType:
        """For text that the host wrote."""
        return _take_type(["", *reversed(_TOKEN.findall(text))])

    def __str__(self) -> str:
        if self.arguments:
            return f"{self.word}({','.join(self.arguments)})"
        labels = [f"{json.dumps(name)}:" for name in self.names] or [""] * len(self.parts)
        parts = ",".join(f"{label}{part}" for label, part in zip(labels, self.parts, strict=True))
        return f"{self.word}<{parts}>" if parts else self.word

    def as_read(self) -> ColumnType:
        """The type to ask the host for: text for a time of day, and for a key that has no hash."""
        if not self.parts:
            return TEXT if self.word in ("time", "uuid") else self
        parts = [part.as_read() for part in self.parts]
        if self.word == "map" and (parts[0].parts or parts[0] == JSON):
            parts[0] = TEXT
        return replace(self, parts=tuple(parts))

    def has(self, *words: str) -> bool:
        """Whether it, or a type within it, is one of these."""
        return self.word in words or any(part.has(*words) for part in self.parts)

    def as_written(self) -> ColumnType:
        return self if self.word != "object" else self.parts[0] if self.parts else UNKNOWN

    def widened(self) -> ColumnType:
        """The type of what is worked out from its values, such as `integer` for `int32`."""
        if self.word == "decimal":
            return replace(self, arguments=(str(DECIMAL_DIGITS), self.arguments[1]))
        if self.word == "timestamp":
            return INSTANT if "utc" in self.arguments else WALL_CLOCK
        is_whole = self.word.startswith(("int", "uint", "unsigned"))
        return INTEGER if is_whole else _WIDER.get(self.word, self)


TEXT, BYTES, BOOLEAN = ColumnType("text"), ColumnType("bytes"), ColumnType("boolean")
INTEGER, FLOAT, DATE = ColumnType("integer"), ColumnType("float"), ColumnType("date")
WALL_CLOCK, INSTANT = ColumnType("timestamp", ("6",)), ColumnType("timestamp", ("6", "utc"))
JSON, NULL = ColumnType("json"), ColumnType("null")
# Both are written as JSON: values of a type that is not known, and `bytes` that hold JSON already.
UNKNOWN, JSON_TEXT = ColumnType("unknown"), ColumnType("json_text")

_WIDER = {"float32": FLOAT, "uuid": TEXT, "time": TEXT, "json": UNKNOWN, "null": UNKNOWN}
#: The classes whose values are all of one type.
OF_CLASS: dict[Any, ColumnType] = {
    str: TEXT,
    bytes: BYTES,
    bool: BOOLEAN,
    int: INTEGER,
    float: FLOAT,
    date: DATE,
}
_DECLARED = OF_CLASS | {datetime: WALL_CLOCK, UTC: INSTANT, Any: UNKNOWN}


class TableColumn(NamedTuple):
    name: str
    type: ColumnType
    #: For text that may be meant as something else: the message of `_doubts`.
    doubt: str | None = None
    #: It is stored as JSON, whose objects may each have just some of their struct's fields.
    is_json: bool = False
    #: It is text only because no value shows its type.
    is_blank: bool = False


def decimal(digits: int, scale: int) -> ColumnType:
    return ColumnType("decimal", (str(min(max(digits, scale, 1), DECIMAL_DIGITS)), str(scale)))


def places(number: Decimal) -> int:
    """The digits after the point."""
    return max(0, -int(number.as_tuple().exponent))


def list_of(item: ColumnType) -> ColumnType:
    return ColumnType("list", parts=(item,), is_python_json=True)


def common_type(types: list[ColumnType]) -> ColumnType:
    """The type that holds the values of all, or `UNKNOWN`."""
    for each in (types, [it.widened() for it in types]):
        if len(set(each)) == 1:
            return each[0]
    return UNKNOWN


def declared_type(declared: Any) -> ColumnType:
    """Of a column that a script declares as `int`, `list[str]`, `{"city": str}` and so on."""
    origin, parts = get_origin(declared), get_args(declared)
    fields = get_type_hints(declared) if is_typeddict(declared) else declared
    if origin in (Union, UnionType) and len(parts) == 2 and NoneType in parts:
        return declared_type(parts[parts[0] is NoneType])
    if origin is list and len(parts) == 1:
        return list_of(_within(parts[0]))
    if origin is dict and len(parts) == 2:
        return ColumnType("map", (), tuple(map(_within, parts)), is_python_json=True)
    if isinstance(fields, Mapping):
        types = tuple(map(_within, fields.values()))
        return ColumnType("struct", (), types, tuple(fields), is_python_json=True)
    if isinstance(declared, Decimal):
        scale = checked_number(places(declared), "a column's decimal places", 0, DECIMAL_DIGITS)
        return decimal(DECIMAL_DIGITS, scale)
    if declared in JSON_CLASSES:
        return replace(JSON, is_python_json=True)
    if declared not in _DECLARED:
        raise TypeError(
            f"cannot write a column of {declared!r}: use str, int, float, bool, bytes, date, "
            'datetime, UTC, list[str], object (for JSON), or a scale such as Decimal("0.00")'
        )
    return _DECLARED[declared]


def _within(declared: Any) -> ColumnType:
    if (part := declared_type(declared)) == BYTES:
        raise TypeError("bytes cannot be written inside a list or a dict: use str, with .hex()")
    return JSON if part == UNKNOWN else part


def _take_type(tokens: list[str]) -> ColumnType:
    """Takes one type off the end of `tokens`, which are in reverse."""
    word = tokens.pop()
    arguments, parts, names = [], [], []
    if tokens[-1] == "(":
        while tokens.pop() != ")":
            arguments.append(tokens.pop())
    elif tokens[-1] == "<":
        while tokens.pop() != ">":
            if word == "struct":
                name, _ = tokens.pop(), tokens.pop()
                names.append(json.loads(name) if name.startswith('"') else name)
            parts.append(_take_type(tokens))
    return ColumnType(word, tuple(arguments), tuple(parts), tuple(names))
