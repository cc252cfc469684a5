"""The types of a table's columns, as `column-types` in the WIT spells them."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from ._cells import DECIMAL_DIGITS, Exact, Kind, Nested, general
from ._nested import type_text

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[^<>(),:"]+|.', re.DOTALL)

# The types that a kind says all about, and the kinds of the narrower ones.
_KINDS: dict[str, Kind] = {
    "text": str,
    "bytes": bytes,
    "boolean": bool,
    "integer": int,
    "float": float,
    "date": date,
}
_NARROWER: dict[str, Kind] = {"float32": float, "uuid": str, "time": str, "json": Any, "null": Any}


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
        if self.word in ("time", "uuid"):
            return TEXT
        parts = [part.as_read() for part in self.parts]
        if self.word == "map" and (parts[0].parts or parts[0] == JSON):
            parts[0] = TEXT
        return replace(self, parts=tuple(parts))

    def has_struct(self) -> bool:
        return self.word == "struct" or any(part.has_struct() for part in self.parts)

    def kind(self) -> Kind:
        """The kind in which its values are written unchanged."""
        if self.word in _KINDS:
            return _KINDS[self.word]
        if self.word == "object":
            return self.parts[0].kind() if self.parts else Any
        if self.word == "timestamp":
            wide: Kind = UTC if "utc" in self.arguments else datetime
            return wide if self.arguments[0] == "6" else Exact(wide, str(self))
        if self.word == "decimal":
            wide = Decimal(0).scaleb(-int(self.arguments[1]))
            return wide if int(self.arguments[0]) == DECIMAL_DIGITS else Exact(wide, str(self))
        return Exact(Nested(str(self)) if self.parts else _NARROWER.get(self.word, int), str(self))


TEXT, BYTES, JSON = ColumnType("text"), ColumnType("bytes"), ColumnType("json")


class TableColumn(NamedTuple):
    name: str
    type: ColumnType
    #: For text that may be meant as something else: the message of `_doubts`.
    doubt: str | None = None
    #: It is stored as JSON, whose objects may each have just some of their struct's fields.
    is_json: bool = False
    #: It is text only because no value shows its type.
    is_blank: bool = False


def type_of(kind: Kind, is_exact: bool = True) -> ColumnType | None:
    """Undoes `kind`, unless that is not known."""
    kind = kind if is_exact else general(kind)
    if kind is Any:
        return None
    return BYTES if kind is bytes else ColumnType.parse(type_text(kind))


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
