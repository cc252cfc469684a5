"""A planned job: its steps, and what each task reads, runs and writes.

The native loop reads these classes by their names and those of their fields.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias

from ._column_types import JSON, ColumnType
from ._exprs import Call, Expr
from ._observer import Observer
from ._places import Place, current
from ._relation import Relation


@dataclass(frozen=True)
class InputField:
    #: Its key in a row, and its name in the table.
    name: str
    column: str
    #: The type that the host gives it in.
    type: ColumnType
    #: What makes a value of each cell's text, unless that type's own values will do.
    parse: Callable[..., Any] | None = None
    #: For doubted text: its class.
    text_class: Callable[[str], str] | None = None
    #: Its JSON text is read too, which tells a key that an object lacks from one that is null.
    with_json: bool = False

    @property
    def types(self) -> list[ColumnType]:
        """Each is a column of a batch."""
        return [self.type, JSON] if self.with_json else [self.type]


@dataclass(frozen=True)
class Input:
    form: Literal["lines", "byte_lines", "files", "rows"]
    name: str
    #: For rows.
    fields: tuple[InputField, ...] = ()
    #: For `mr.table`: all the fields that it has, read or not.
    known: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Expand:
    """Calls a function that gives any number of records."""

    call: Call
    place: Place | None = field(default_factory=current, compare=False)


@dataclass(frozen=True)
class Keep:
    """Drops the records for which `test` is false."""

    test: Expr
    place: Place | None = field(default_factory=current, compare=False)


@dataclass(frozen=True)
class Apply:
    """Turns each record into exactly one."""

    expr: Expr
    place: Place | None = field(default_factory=current, compare=False)


Stage: TypeAlias = Expand | Keep | Apply

# How a key's values become one: by a name in `_folds`, or by a function of two of them.
Fold: TypeAlias = str | Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Shuffle:
    #: Applied during the map. With several, each value is a tuple with an item for each.
    folds: tuple[Fold, ...] = ()
    #: The reduce finishes the folds and gives `(key, result)`, rather than `(key, values)`.
    finishes: bool = False
    total_order: bool = False
    sort_values: bool = False
    reducers: int | None = None
    #: With no pairs at all, the reduce still gives the key `None`, with no values.
    always: bool = False


@dataclass(frozen=True)
class Pairs:
    """The job's output, in two columns."""

    key: ColumnType
    value: ColumnType


@dataclass(frozen=True)
class Rows:
    """The job's output, in named columns."""

    columns: tuple[tuple[str, ColumnType], ...]
    #: They were not declared: a row may lack one, and must have no other.
    inferred: bool = False


@dataclass(frozen=True)
class Side:
    """An earlier step's output, which a task loads and gives to one function by name."""

    step: Step
    build: Callable[[Any], Any]
    function: partial[Any]
    name: str


@dataclass(frozen=True)
class Work:
    """What a task does with each record."""

    stages: tuple[Stage, ...] = ()
    sides: tuple[Side, ...] = ()


@dataclass(frozen=True)
class Map:
    source: Input | Step
    work: Work
    #: A filter that the work begins with.
    prunes: Relation | None = None
    #: Where its input was named.
    place: Place | None = None


@dataclass(frozen=True)
class Repeat:
    """Steps that repeat, by their places in the plan. It is the WIT's `step-loop`."""

    steps: list[int]
    state: int
    next: int
    pending: int | None
    rounds: int


@dataclass(frozen=True)
class Query:
    """What the query runtime makes into one or more steps of its own."""

    rows: Relation
    ending: str
    #: The step that writes each `Stored` relation.
    stored: dict[Relation, Step]


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    maps: tuple[Map, ...]
    shuffle: Shuffle | None = None
    reduce: Work = Work()
    #: Without one, the step writes its records for later steps.
    output: Pairs | Rows | None = None
    #: The folder of that output, if the job has others too.
    output_name: str | None = None
    #: The last step lists the job's loops.
    loops: tuple[Repeat, ...] = ()
    #: In place of `maps`.
    query: Query | None = None
    observer: Observer | None = None
    #: It never runs, and only shows what a plan that is not yet complete may read.
    is_placeholder: bool = False
    #: The verb that its shuffle is for.
    place: Place | None = None
    #: In the last placeholder: every verb of the job.
    verbs: tuple[Place, ...] = ()

    @property
    def sides(self) -> list[Step]:
        works = [*(each.work for each in self.maps), self.reduce]
        return list(dict.fromkeys(side.step for work in works for side in work.sides))

    @property
    def reads(self) -> list[Input | Step]:
        stored = self.query.stored.values() if self.query else ()
        return [*(each.source for each in self.maps), *self.sides, *stored]
