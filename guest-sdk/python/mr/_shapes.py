"""What is known of a stream's records before the job runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from ._column_types import UNKNOWN, ColumnType, common_type
from ._names import find


@dataclass(frozen=True)
class RowShape:
    columns: Mapping[str, ColumnType]
    #: It was read off a function's source, so that only the rows themselves can prove it wrong.
    guessed: bool = False
    #: The rows went to code that could not be read, and which may have added or removed fields.
    is_open: bool = False


@dataclass(frozen=True)
class PairShape:
    key: ColumnType = UNKNOWN
    value: ColumnType = UNKNOWN
    guessed: bool = False


@dataclass(frozen=True)
class PlainShape:
    """Each record is one value, such as a line."""

    type: ColumnType = UNKNOWN


# `None` if nothing is known.
Shape: TypeAlias = RowShape | PairShape | PlainShape | None


def is_open(shape: Shape) -> bool:
    """Whether only the records themselves can tell their fields."""
    return shape is None or (isinstance(shape, RowShape) and shape.is_open)


def own_fields(shape: Shape) -> list[str]:
    """Those that a function is seen to add, if only to some rows, so that none may show them."""
    columns = shape.columns if isinstance(shape, RowShape) else {}
    return [name for name, it in columns.items() if not it.copies]


def type_of_item(shape: Shape, key: object) -> ColumnType:
    if isinstance(shape, RowShape) and isinstance(key, str):
        return shape.columns.get(find(shape.columns, key), UNKNOWN)
    if isinstance(shape, PairShape) and key in (0, 1):
        return shape.value if key else shape.key
    return UNKNOWN


def _common_shape(shapes: list[Shape]) -> Shape:
    """The shape that all have, if need be without their exact types."""
    for each in (shapes, list(map(_widened, shapes))):
        if all(shape == each[0] for shape in each):
            return each[0]
    return None


def merged_shape(shapes: list[Shape]) -> Shape:
    """Rows have the fields of all, each in a type that holds its values, if there is one."""
    rows = [shape for shape in shapes if isinstance(shape, RowShape)]
    if len(rows) < len(shapes):
        return _common_shape(shapes)
    names = dict.fromkeys(name for row in rows for name in row.columns)
    types = {
        name: common_type([row.columns[name] for row in rows if name in row.columns])
        for name in names
    }
    guessed = any(row.guessed or len(row.columns) < len(names) for row in rows)
    return RowShape(types, guessed, any(map(is_open, rows)))


def _widened(shape: Shape) -> Shape:
    if isinstance(shape, RowShape):
        return replace(shape, columns={name: it.widened() for name, it in shape.columns.items()})
    if isinstance(shape, PairShape):
        return replace(shape, key=shape.key.widened(), value=shape.value.widened())
    return shape and PlainShape(shape.type.widened())


def looped_shape(first: Shape, next: Shape) -> Shape:
    """Types were worked out from the first round, so they hold only if a round keeps them."""
    if isinstance(first, RowShape) and isinstance(next, RowShape):
        first = replace(first, guessed=next.guessed)
    if common := _common_shape([next, first]):
        return common
    if isinstance(next, RowShape):
        return replace(next, columns=dict.fromkeys(next.columns, UNKNOWN), guessed=True)
    return PairShape(guessed=next.guessed) if isinstance(next, PairShape) else None
