"""A job as a graph, before it is cut into steps: where records come from and what befalls them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

from ._column_types import TEXT, UNKNOWN, ColumnType, TableColumn
from ._doubts import any_unordered, check_ordered
from ._errors import Error
from ._exprs import LOOSE_ROW, WHOLE, Call, Constant, Expr, Item, call_of, one_or_tuple
from ._names import any_is_loose, find
from ._observer import Observer
from ._places import Place, current
from ._plan import Apply, Expand, Input, Shuffle, Stage
from ._relation import Relation
from ._scalars import constant
from ._shapes import PairShape, PlainShape, RowShape, Shape, type_of_item
from ._source_code import check_comparisons, fields_spelled, names_used, type_returned

# How a verb is told which part of a record to use: a field, a position, or a function.
Field: TypeAlias = str | int | Callable[..., Any]
Fields: TypeAlias = Field | Sequence[Field]


@dataclass(frozen=True)
class Given:
    """A broadcast that `function` gets by `name`."""

    node: Node
    build: Callable[[Any], Any]
    function: partial[Any]
    name: str


@dataclass(frozen=True, eq=False)
class Read:
    input: Input
    place: Place | None = dataclasses.field(default_factory=current)


@dataclass(frozen=True, eq=False)
class Through:
    parent: Node
    stage: Stage
    given: tuple[Given, ...] = ()
    #: It runs in the map of a later step, never in the reduce before it.
    starts_step: bool = False
    #: It stands in for a shuffle, so what follows from it is made once for all that read it.
    replaces_shuffle: bool = False
    #: The same filter of a table for the query runtime, which can tell the host what to skip.
    prunes: Relation | None = None


@dataclass(frozen=True, eq=False)
class Merged:
    parents: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Shuffled:
    parent: Node
    shuffle: Shuffle
    name: str
    place: Place | None = dataclasses.field(default_factory=current)


@dataclass(frozen=True, eq=False)
class Stored:
    """The records are written once, however many steps read them."""

    parent: Node
    #: It has seen each of them, and leaves a note.
    observer: Observer | None = None


@dataclass(frozen=True, eq=False)
class Queried:
    """The query runtime makes the rows: for Python, for its own later use, or as the output."""

    rows: Relation
    ending: Literal["records", "blocks", "result"] = "records"


@dataclass(frozen=True, eq=False)
class Repeated:
    """What `next` gives in the last round. From the second on, it stands in for `state`."""

    state: Stored
    next: Node
    pending: Node | None
    rounds: int


Node: TypeAlias = Read | Through | Merged | Shuffled | Stored | Queried | Repeated


@dataclass(frozen=True)
class Flow:
    """The records at one point of the graph."""

    node: Node
    shape: Shape = None
    #: The same records as typed rows, where the query runtime can make them.
    relation: Relation | None = None
    #: The fields of the tables that lead here: `UNKNOWN` where two have one name and not one type.
    table_types: Mapping[str, ColumnType] = dataclasses.field(default_factory=dict)

    @staticmethod
    def of(rows: Relation) -> Flow:
        return Flow(
            Queried(rows), RowShape({it.name: it.type.as_written() for it in rows.columns}), rows
        )

    def is_empty_table(self) -> bool:
        """Whether the records come from a table with no fields, which has no rows either."""
        node = self.node
        while isinstance(node, Through):
            node = node.parent
        return isinstance(node, Read) and node.input.known == ()

    def _last_call(self) -> Call | None:
        """Of the `map` or the reducer that made these records."""
        node = self.node
        while isinstance(node, Through | Stored):
            if isinstance(node, Through) and isinstance(node.stage, Expand):
                return node.stage.call
            node = node.parent
        return None

    def hints(self) -> dict[str, ColumnType]:
        """The type that each field has if it passed through, as any may that the source hides."""
        tables = {name: it for name, it in self.table_types.items() if it != UNKNOWN}
        if not isinstance(self.shape, RowShape):
            return tables
        columns = self.shape.columns.items()
        copied = {name: it.former or tables.get(it.copies or "") for name, it in columns}
        return {name: it for name, it in copied.items() if it} | self.stated_types()

    def stated_types(self) -> dict[str, ColumnType]:
        types = self.shape.columns if isinstance(self.shape, RowShape) else {}
        return {name: it for name, it in types.items() if it != UNKNOWN}

    def likely_columns(self) -> list[TableColumn]:
        """For records that turned out to be none, so that only the script can show their fields."""
        hints, spelled = self.hints(), list[str | None]()
        if isinstance(self.shape, RowShape):
            spelled += self.shape.columns
        elif call := self._last_call():
            spelled += fields_spelled(call)
        names = dict.fromkeys(
            it for name in spelled or [None] for it in (hints if name is None else [name])
        )
        return [TableColumn(it, hints.get(it, TEXT), is_blank=it not in hints) for it in names]

    def through(self, stage: Stage, shape: Shape = None, given: tuple[Given, ...] = ()) -> Flow:
        return Flow(Through(self.node, stage, given), shape, table_types=self.table_types)

    def apply(self, expr: Expr, shape: Shape = None) -> Flow:
        return self.through(Apply(expr), shape)

    def keyed(self, pair: Expr) -> Flow:
        """Makes the pairs for a shuffle."""
        return Flow(Through(self.node, Apply(pair), starts_step=True))

    def shuffled(self, shuffle: Shuffle, name: str) -> Flow:
        node = self.node
        if (shuffle.total_order or shuffle.sort_values) and any_unordered():
            node = Through(node, Apply(Call(partial(_checked_pair, shuffle))), starts_step=True)
        return Flow(Shuffled(node, shuffle, name))

    def call(self, function: Callable[..., Any]) -> Call:
        """How to call `function` on a record."""
        call = call_of(function)
        check_comparisons(call, self.shape)
        return replace(call, of=LOOSE_ROW) if self.is_named_loosely(call) else call

    def is_named_loosely(self, call: Call, fields: set[str] | None = None) -> bool:
        """Whether the function may ask for a field by a name that is only like its own."""
        shape = self.shape
        if not isinstance(shape, RowShape):
            return False
        return any_is_loose(shape.columns, names_used(call) if fields is None else fields)

    def own_name(self, field: str) -> str:
        """The name that the rows have for the field which is asked for as `field`."""
        name: str = find(self.shape.columns, field) if isinstance(self.shape, RowShape) else field
        return name

    def field(self, field: Field | None) -> tuple[Expr, ColumnType]:
        """How to take `field` from a record, and its type. `None` is the whole record."""
        shape = self.shape
        if field is None:
            return WHOLE, shape.type if isinstance(shape, PlainShape) else UNKNOWN
        if isinstance(field, Constant):
            typed = constant(field.value) if field.value is not None else None
            return field, typed.type if typed else UNKNOWN
        if callable(field):
            call = self.call(field)
            return call, type_returned(call, shape)
        if isinstance(field, bool) or not isinstance(field, str | int):
            raise Error(f"expected a field's name or a function, got {field!r:.80}")
        field = self.own_name(field) if isinstance(field, str) else field
        if isinstance(shape, RowShape) and not shape.guessed and field not in shape.columns:
            raise Error(f"there is no field {field!r}; the rows have {listed(shape.columns)}")
        if isinstance(field, str) and isinstance(shape, PairShape | PlainShape):
            what = "(key, value) pairs" if isinstance(shape, PairShape) else "plain values"
            raise Error(f"there is no field {field!r}: the records are {what}; pass a function")
        return Item(field, WHOLE), type_of_item(shape, field)

    def fields(self, fields: Fields) -> Expr:
        return one_or_tuple([self.field(field)[0] for field in as_list(fields)])


def as_list(fields: Fields) -> list[Field]:
    return list(fields) if isinstance(fields, list | tuple) else [fields]  # type: ignore[list-item]


def listed(names: Any) -> str:
    return ", ".join(map(repr, names))


def _checked_pair(shuffle: Shuffle, record: Any) -> Any:
    """The host sorts bytes, so doubted text must be refused before it gets there."""
    if isinstance(record, tuple | list) and len(record) == 2:
        check_ordered(record[0] if shuffle.total_order else None)
        check_ordered(record[1] if shuffle.sort_values else None)
    return record
