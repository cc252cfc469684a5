"""From a script's recipes to a graph, and from Python's records to the query runtime's rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ._column_types import UNKNOWN, ColumnType, TableColumn
from ._exprs import Call
from ._flow import Flow, Node, Queried, Stored, Through
from ._names import find
from ._observed import ObservedRows, read_notes
from ._observer import Observer
from ._places import Place, building
from ._plan import Apply, Input
from ._recipes import Names, Recipe, fields_wanted, in_order
from ._relation import DEEPEST, Relation, described
from ._scalars import Scalar
from ._shapes import RowShape, is_open


@dataclass(frozen=True)
class Facts:
    """What planning was told. Each task is told the same, and so makes the same plan."""

    #: Verbs may run on the query runtime.
    has_runtime: bool = False
    #: The plan may wait to see what a step gives.
    can_revise: bool = False
    output_format: str | None = None
    #: For each step that has been observed so far, what its tasks saw.
    notes: list[list[str]] = field(default_factory=list)
    #: What the query runtime has said of each `mr.sql`.
    answers: dict[str, Any] = field(default_factory=dict)


class Unsettled(Exception):
    """The rest of the plan depends on what the last observed step gives."""


class Planner:
    """Turns each stream into its flow once, however many others read it."""

    def __init__(self, last: Recipe, facts: Facts) -> None:
        self._recipes = in_order(last)
        self._flows: dict[Recipe, Flow] = {}
        self._wanted: dict[Recipe, Names] = {}
        has_loop = any(it.is_loop for it in self._recipes)
        self.facts = replace(facts, has_runtime=False, can_revise=False) if has_loop else facts
        #: The nodes that several streams read.
        self.shared: set[Node] = set()
        #: By the node whose records it stores. These steps come first, in this order.
        self.observed: dict[Node, Stored] = {}
        #: All that the job may read.
        self.inputs: list[Input] = []
        self.has_table = False
        self.questions = 0

    def build(self, narrows: bool) -> Flow:
        """The flow of the last recipe. If it `narrows`, tables have only the fields in use."""
        self._wanted = fields_wanted(self._recipes) if narrows else {}
        readers = Counter(it for recipe in self._recipes for it in (*recipe.inputs, *recipe.sides))
        for recipe in sorted(self._recipes, key=lambda it: bool(it.inputs)):
            with building(recipe.place):
                flow, is_shared = recipe.build(self), readers[recipe] > 1
            if (rows := flow.relation) and (rows.depth > DEEPEST or (is_shared and rows.is_apart)):
                details = {"columns": described(rows.columns), "holds": "blocks"}
                blocks = Queried(rows, "blocks")
                stored = Relation("Stored", details, rows.columns, (), rows.is_apart, blocks)
                flow = Flow.of(stored) if rows.is_apart else replace(flow, relation=stored)
            if is_shared:
                self.shared.add(flow.node)
            if recipe.inputs:
                flow = replace(flow, table_types=_table_types(list(map(self.flow, recipe.inputs))))
            self._flows[recipe] = flow
        return self._flows[self._recipes[-1]]

    def places(self) -> tuple[Place, ...]:
        return tuple(it.place for it in self._recipes if it.place)

    def flow(self, recipe: Recipe) -> Flow:
        return self._flows[recipe]

    def wanted(self, recipe: Recipe) -> Names:
        return self._wanted.get(recipe)

    def rows(self, flow: Flow) -> Relation | None:
        """The records as the query runtime's verbs take them, if they can."""
        rows = flow.relation
        return rows if self.facts.has_runtime and rows and rows.suits_verbs() else None

    def observe(self, flow: Flow) -> tuple[Flow, ObservedRows | None]:
        """The same records, stored, and what they turned out to be."""
        hints = flow.hints()
        if isinstance(flow.node, Stored) and flow.node.observer:
            number = list(self.observed.values()).index(flow.node)
            return flow, read_notes(self.facts.notes[number], hints)
        if flow.node not in self.observed:
            observer = Observer(hints)
            self.observed[flow.node] = Stored(Through(flow.node, Apply(Call(observer))), observer)
        number = list(self.observed).index(flow.node)
        if number == len(self.facts.notes):
            raise Unsettled
        seen = read_notes(self.facts.notes[number], hints)
        return replace(flow, node=self.observed[flow.node], relation=None), seen

    def with_fields(self, flow: Flow, keys: list[str]) -> Flow:
        """With the fields that its rows turn out to have, if the script does not show them."""
        if not is_open(flow.shape) or not self.facts.can_revise:
            return flow
        stored, seen = self.observe(flow)
        if seen is None:
            return stored
        columns = [it.column for it in seen.fields.values()] or flow.likely_columns()
        hints = flow.hints()
        types = {it.name: it.type if hints.get(it.name) == it.type else UNKNOWN for it in columns}
        lacking = {it: UNKNOWN for it in keys if not seen.fields and find(types, it) not in types}
        return replace(stored, shape=RowShape(types | lacking, guessed=True))

    def as_table(self, flow: Flow) -> Flow:
        """With a relation, if the records are all rows of the same fields. The query runtime only
        carries a value that no column would give back just as it is."""
        if (
            self.rows(flow)
            or not self.facts.can_revise
            or not isinstance(flow.shape, RowShape | None)
        ):
            return flow
        (stored, seen), stated = self.observe(flow), flow.stated_types()
        if not seen or not seen.fields or not seen.are_alike:
            return stored
        columns, hints = [], flow.hints()
        for name, it in seen.fields.items():
            own = it.column.type if it.column.type == hints.get(name) else stated.get(name)
            carried = ColumnType("object", parts=(own,) if own else ())
            is_held = it.is_exact and own in (None, it.column.type) and not it.column.is_blank
            columns.append(it.column if is_held else it.column._replace(type=carried, doubt=None))
        return replace(Flow.of(stored_records(stored, columns, seen.fields)), node=stored.node)


def _table_types(flows: list[Flow]) -> Mapping[str, ColumnType]:
    found = dict(flows[0].table_types)
    for name, of in (it for flow in flows[1:] for it in flow.table_types.items()):
        found[name] = of if found.get(name, of) == of else UNKNOWN
    return found


def stored_records(flow: Flow, columns: list[TableColumn], as_given: Container[str]) -> Relation:
    """For dicts whose values the runtime can read as these columns.

    It reads a `datetime` only in microseconds. So a time that is `as_given` is converted after.
    """
    node = flow.node if isinstance(flow.node, Stored) else Stored(flow.node)
    read = [
        it._replace(type=it.type.widened())
        if it.type.word == "timestamp" and it.name in as_given
        else it
        for it in columns
    ]
    rows = Relation(
        "Stored", {"columns": described(read), "holds": "records"}, tuple(read), source=node
    )
    if read == columns:
        return rows
    pairs = zip(rows.scalars, columns, strict=True)
    values = [it if it.type == to.type else Scalar("convert", to.type, it) for it, to in pairs]
    return rows.then("Project", columns, values=values)
