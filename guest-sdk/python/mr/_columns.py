"""Verbs that choose and add the fields of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from operator import methodcaller
from typing import Any

from ._column_types import UNKNOWN, ColumnType
from ._errors import Error
from ._exprs import WHOLE, Call, Constant, RowOf, pair
from ._flow import Field, Fields, Flow, as_list, listed
from ._plan import Expand
from ._shapes import PlainShape, RowShape
from ._steps import name_of

# How alike a text and a field's name are, where the one is more likely a slip than a constant.
_LIKE_A_TYPO = 0.8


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


def _row_of(flow: Flow, fields: Mapping[str, Field]) -> tuple[RowOf, dict[str, ColumnType]]:
    found = {name: flow.field(field) for name, field in fields.items()}
    row = RowOf(tuple((name, expr) for name, (expr, _) in found.items()))
    return row, {name: of for name, (_, of) in found.items()}


def select(flow: Flow, fields: Mapping[str, Field]) -> Flow:
    row, types = _row_of(flow, fields)
    return flow.apply(row, RowShape(types))


def as_field(flow: Flow, made: Any) -> Field:
    """For `with_columns`: anything but a function or the name of a field is a constant."""
    shape = flow.shape
    if not isinstance(made, str):
        return made if callable(made) else Constant(made)
    if shape is None:
        return partial(_copied, made)
    if not isinstance(shape, RowShape) or flow.own_name(made) in shape.columns:
        return made
    if alike := get_close_matches(made, shape.columns, 1, _LIKE_A_TYPO):
        raise Error(
            f"there is no field {made!r}: write {alike[0]!r}, or for that text in every row, "
            f"mr.constant({made!r})"
        )
    # A function may have given the rows a field that its source does not show.
    return methodcaller("get", made, made) if shape.guessed else Constant(made)


def _copied(name: str, row: Any) -> Any:
    """Where the script does not show the rows' fields, text can only be taken for a name."""
    if isinstance(row, Mapping) and name not in row:
        raise Error(f"there is no field {name!r}: for that text, write mr.constant({name!r})")
    return row[name]


def with_column(flow: Flow, name: str, field: Field) -> Flow:
    (row, types), shape = _row_of(flow, {name: field}), _rows(flow, "with_columns")
    wider = shape and replace(shape, columns={**shape.columns, **types})
    return flow.apply(Call(dict.__or__, pair(WHOLE, row), ()), wider)


def rename(flow: Flow, new_names: Mapping[str, str | None]) -> Flow:
    """A field whose new name is `None` is dropped."""
    shape = _rows(flow, "rename or drop")
    for name in new_names:
        flow.field(name)
    new_names = {flow.own_name(old): new for old, new in new_names.items()}

    def renamed(row: Mapping[str, Any]) -> dict[str, Any]:
        names = [name for it in row if (name := new_names.get(it, it)) is not None]
        if len(set(names)) < len(names):
            raise Error(f"two fields would have one name: {listed(names)}; drop one first")
        return {
            name: it for old, it in row.items() if (name := new_names.get(old, old)) is not None
        }

    return flow.apply(Call(renamed), shape and replace(shape, columns=renamed(shape.columns)))


def explode(flow: Flow, name: str) -> Flow:
    shape, own, of = _rows(flow, "explode"), flow.own_name(name), flow.field(name)[1]

    def rows(row: dict[str, Any]) -> list[dict[str, Any]]:
        if not isinstance(items := row[own], list | tuple | None):
            raise TypeError(f"explode needs a list in {own!r}, not {items!r:.80}")
        return [{**row, own: item} for item in items or ()]

    item = of.parts[0] if of.word == "list" else UNKNOWN
    return flow.through(
        Expand(Call(rows)), shape and replace(shape, columns={**shape.columns, own: item})
    )


def _rows(flow: Flow, verb: str) -> RowShape | None:
    if isinstance(flow.shape, PlainShape):
        raise Error(f"{verb} needs rows, but the records are plain values")
    return flow.shape if isinstance(flow.shape, RowShape) else None
