"""Verbs that choose and add the fields of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ._cells import Kind
from ._errors import Error
from ._exprs import WHOLE, Call, RowOf, pair
from ._flow import Field, Fields, Flow, as_list
from ._shapes import PlainShape, RowShape
from ._steps import name_of


def named(
    names: Sequence[Fields], made: Mapping[str, Field], unnamed: str = "key"
) -> dict[str, Field]:
    """A field keeps its name, and a function without one of its own is `unnamed`."""
    found: dict[str, Field] = {}
    for field in (field for fields in names for field in as_list(fields)):
        name = field if isinstance(field, str) else name_of(field)
        name = name if isinstance(field, str) or name.isidentifier() else unnamed
        if name in found:
            raise TypeError(f"two fields would be named {name!r}; pass one by name, as in day=f")
        found[name] = field
    return found | dict(made)


def _row_of(flow: Flow, fields: Mapping[str, Field]) -> tuple[RowOf, dict[str, Kind]]:
    found = {name: flow.field(field) for name, field in fields.items()}
    row = RowOf(tuple((name, expr) for name, (expr, _) in found.items()))
    return row, {name: kind for name, (_, kind) in found.items()}


def select(flow: Flow, fields: Mapping[str, Field]) -> Flow:
    row, kinds = _row_of(flow, fields)
    return flow.apply(row, RowShape(kinds))


def with_columns(flow: Flow, made: Mapping[str, Field]) -> Flow:
    """One field at a time, so that each can use those before it."""
    for name, field in made.items():
        (row, kinds), shape = _row_of(flow, {name: field}), flow.shape
        if isinstance(shape, PlainShape):
            raise Error("with_columns needs rows, but the records are plain values")
        wider = (
            replace(shape, columns={**shape.columns, **kinds})
            if isinstance(shape, RowShape)
            else None
        )
        flow = flow.apply(Call(dict.__or__, pair(WHOLE, row), ()), wider)
    return flow
