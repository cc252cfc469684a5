"""From a script's recipes to a graph, and from Python's records to the query runtime's rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from ._column_types import UNKNOWN, ColumnType
from ._exprs import Call
from ._flow import Flow, Node, Queried, Stored, Through
from ._observed import ObservedRows, Observer, read_notes
from ._places import Place, building
from ._plan import Apply, Input
from ._recipes import Names, Recipe, fields_wanted, in_order
from ._relation import DEEPEST, Relation, described
from ._shapes import RowShape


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
        #: All that the job may read, and the type of each field of its tables.
        self.inputs: list[Input] = []
        self.table_types: dict[str, ColumnType] = {}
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
        if flow.node not in self.observed:
            observer = Observer()
            self.observed[flow.node] = Stored(Through(flow.node, Apply(Call(observer))), observer)
        number = list(self.observed).index(flow.node)
        if number == len(self.facts.notes):
            raise Unsettled
        # A function whose source does not show its fields most likely passes on those it gets.
        stated = self.table_types if flow.shape is None else stated_types(flow)
        seen = read_notes(self.facts.notes[number], stated)
        return Flow(self.observed[flow.node], flow.shape), seen

    def as_table(self, flow: Flow) -> Flow:
        """With a relation, if the records are all rows of the same fields. The query runtime only
        carries a value that no column would give back just as it is."""
        if (
            self.rows(flow)
            or not self.facts.can_revise
            or not isinstance(flow.shape, RowShape | None)
        ):
            return flow
        (stored, seen), stated = self.observe(flow), stated_types(flow)
        if not seen or not seen.fields or not seen.are_alike:
            return stored
        columns = []
        for name, it in seen.fields.items():
            own = stated.get(name)
            carried = ColumnType("object", parts=(own,) if own else ())
            is_held = it.is_exact and own in (None, it.column.type) and not it.column.is_blank
            columns.append(it.column if is_held else it.column._replace(type=carried, doubt=None))
        return replace(Flow.of(stored_records(stored, columns)), node=stored.node)


def stated_types(flow: Flow) -> dict[str, ColumnType]:
    types = flow.shape.columns if isinstance(flow.shape, RowShape) else {}
    return {name: it for name, it in types.items() if it != UNKNOWN}


def stored_records(flow: Flow, columns: list[Any]) -> Relation:
    """For dicts whose values the runtime can read as these columns."""
    node = flow.node if isinstance(flow.node, Stored) else Stored(flow.node)
    details = {"columns": described(columns), "holds": "records"}
    return Relation("Stored", details, tuple(columns), source=node)
