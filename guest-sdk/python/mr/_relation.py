"""Rows that the query runtime makes, as a logical plan. `query/src/script/plan.rs` reads it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from . import _scalars as scalars
from ._checks import checked_text
from ._column_types import ColumnType, TableColumn
from ._names import find
from ._places import Place, current
from ._scalars import Scalar, as_json

# The runtime's planner recurses on a plan, so the rows of one this deep are stored.
DEEPEST = 48
# Python sees these otherwise than the runtime does: as text, or as what they parse to.
_CONVERTED = frozenset({"json", "null", "time", "uuid"})


@dataclass(frozen=True, eq=False)
class Relation:
    #: A variant of the runtime's `Node`, and its fields.
    operation: str
    details: dict[str, Any]
    columns: tuple[TableColumn, ...]
    inputs: tuple[Relation, ...] = ()
    #: Python could not make these rows in the task that reads their table.
    is_apart: bool = True
    #: For the operation `Stored`: the node of the graph whose step writes the rows.
    source: Any = None
    place: Place | None = field(default_factory=current)
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "depth", 1 + max((it.depth for it in self.inputs), default=0))

    def then(
        self, operation: str, columns: Sequence[TableColumn] | None = None, **details: Any
    ) -> Relation:
        """An operation on these rows alone."""
        is_apart = self.is_apart or operation not in ("Filter", "Project", "Explode")
        columns = self.columns if columns is None else columns
        return Relation(operation, details, tuple(columns), (self,), is_apart)

    @cached_property
    def named(self) -> dict[str, Scalar]:
        return {it.name: value for it, value in zip(self.columns, self.scalars, strict=True)}

    @cached_property
    def scalars(self) -> list[Scalar]:
        return [scalars.column(place, it.type) for place, it in enumerate(self.columns)]

    def place_of(self, name: str) -> int:
        return int(self.named[find(self.named, name)].detail)

    def suits_verbs(self) -> bool:
        """Whether each value reaches Python as it would from its table."""
        loses_keys = any(it.is_json and it.type.has("struct") for it in self.columns)
        return not loses_keys and all(_is_plain(it.type) for it in self.columns)

    def parts(self) -> list[Relation]:
        """It and all below it, each once, and after its inputs."""
        found = dict.fromkeys(part for it in self.inputs for part in it.parts())
        return [*found, self]


def _is_plain(of: ColumnType) -> bool:
    if of.word == "object":
        return True
    return of.word not in _CONVERTED and of == of.as_read() and all(map(_is_plain, of.parts))


def plain_data(value: object) -> Any:
    """For `json.dumps`, of what it does not know."""
    return as_json(value) if isinstance(value, Scalar) else str(value)


def described(columns: Sequence[TableColumn]) -> list[dict[str, Any]]:
    for column in columns:
        checked_text(column.name, "a column's name")
    return [
        {"name": it.name, "column_type": it.type, "doubt": it.doubt, "is_blank": it.is_blank}
        for it in columns
    ]
