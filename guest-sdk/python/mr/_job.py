"""A job as the user wrote it, planned only once its inputs can be asked for their fields."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from . import _scalars as scalars
from ._checks import checked_fields
from ._column_types import BYTES, TEXT, UNKNOWN, ColumnType, TableColumn, declared_type
from ._errors import Error
from ._exprs import Call
from ._flow import Flow, Given, Node, Queried
from ._names import LooseRow
from ._outputs import checked_name
from ._plan import Map, Pairs, Rows, Step, Work
from ._planner import Facts, Planner, Unsettled, stored_records
from ._recipes import Recipe
from ._records import RowLayout
from ._shapes import PairShape, RowShape, is_open, own_fields
from ._steps import Cutter

# Gives the records to write, and their columns.
Ending = Callable[[Planner, Flow], tuple[Flow, Pairs | Rows]]

# These write a value of JSON just as they would the same value of a type.
_UNTYPED_FORMATS = (None, "text", "csv", "tsv")


class Broadcast:
    """A stream's records, which each task of a later function gets whole.

    Pass it by name to `map`, `filter` or `reduce`; the function gets its value by that name.
    """

    def __init__(self, recipe: Recipe, build: Callable[[Any], Any]) -> None:
        self._recipe, self._build = recipe, build

    def _refuse(self, *_: object) -> Any:
        raise TypeError(
            "this value is known only while the job runs: pass it to a function by name, as in "
            "rows.map(lambda row, total: ..., total=total)"
        )

    __getitem__ = __iter__ = __contains__ = __float__ = __int__ = __index__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _refuse
    # Left to `object`, these would answer for the broadcast itself and not for its value.
    __eq__ = __ne__ = __bool__ = __format__ = _refuse
    __hash__ = object.__hash__
    value = property(_refuse)
    get = _refuse


def given(plan: Planner, function: Any, broadcasts: Mapping[str, Broadcast]) -> tuple[Given, ...]:
    return tuple(
        Given(plan.flow(each._recipe).node, each._build, function, name)
        for name, each in broadcasts.items()
    )


class Finished:
    """What `job` may be."""

    def as_job(self) -> Job:
        raise NotImplementedError


class Job(Finished):
    """A whole job, as `write` and `write_rows` return it."""

    def __init__(self, recipe: Recipe, ending: Ending, name: str | None = None) -> None:
        self._recipe, self._ending, self._name = recipe, ending, name

    def named(self, name: str) -> Job:
        """Names the folder of the result, which is `main` in a job that has other outputs."""
        return Job(self._recipe, self._ending, checked_name(name))

    def as_job(self) -> Job:
        return self


def steps(job: Job, facts: Facts) -> list[Step]:
    """The job's steps, each after those that it reads."""
    try:
        return _steps(job, facts, narrows=True)
    except Error:
        # A message may list the fields that there are, which must then be all of them.
        _steps(job, facts, narrows=False)
        raise


def _steps(job: Job, facts: Facts, narrows: bool) -> list[Step]:
    plan = Planner(job._recipe, facts)
    try:
        flow, output = job._ending(plan, plan.build(narrows))
    except Unsettled:
        known = Cutter(plan.shared, plan.observed.values()).steps
        known += [Step("", (Map(it, Work()),), is_placeholder=True) for it in plan.inputs]
        all_kept = tuple(Map(step, Work()) for step in known)
        last = Step("", all_kept, output=Pairs(BYTES, BYTES), is_placeholder=True)
        return [*known, replace(last, output_name=job._name, verbs=plan.places())]
    cutter = Cutter(plan.shared, plan.observed.values())
    node = _as_result(plan, flow, output) or flow.node
    is_made = node in cutter.made or (isinstance(node, Queried) and node.ending == "records")
    last = Step("", tuple(cutter.maps(node, []))) if is_made else cutter.new_step(node)
    loops = tuple(cutter.loops.values())
    return [*cutter.steps, replace(last, output=output, output_name=job._name, loops=loops)]


def _as_result(plan: Planner, flow: Flow, output: Pairs | Rows) -> Node | None:
    """The query runtime writes the output itself, if its rows have the types for that."""
    rows = flow.relation
    if not rows or isinstance(output, Pairs) or not (rows.is_apart or plan.rows(flow)):
        return None
    have = LooseRow(rows.named)
    if output.inferred and len(have) > len(output.columns):
        return None
    values = []
    for name, to in output.columns:
        if not (value := have.get(name)) or to not in (value.type, value.type.widened()):
            return None
        if to != value.type and not to.word.startswith(("int", "decimal")):
            return None
        values.append(scalars.cast(value, to))
    if values != rows.scalars:
        rows = rows.then("Project", [TableColumn("", it.type) for it in values], values=values)
    return Queried(rows, "result") if values else None


def _typed(plan: Planner, flow: Flow, are_rows: bool = True) -> Flow:
    """With the columns and types that the records turn out to have, where the output needs them."""
    shape, format = flow.shape, plan.facts.output_format
    known = shape.columns if isinstance(shape, RowShape) else {}
    needs_fields = is_open(shape) and format != "text" and bool(format or plan.has_table)
    needs_types = format not in _UNTYPED_FORMATS and UNKNOWN in known.values()
    if not (needs_fields or needs_types) or not plan.facts.can_revise:
        return flow
    stored, seen = plan.observe(flow)
    if not seen or not (seen.fields or known or format or are_rows):
        return stored
    columns = [it.column for it in seen.fields.values()] or flow.likely_columns()
    found = {it.name: it.type for it in columns}
    types = {name: found.get(name, TEXT) if it == UNKNOWN else it for name, it in known.items()}
    names = [*found, *own_fields(shape)] if is_open(shape) else [*types, *found]
    types = {name: types.get(name) or found[name] for name in names}
    stored = replace(stored, shape=RowShape(types) if types else None)
    # The query runtime writes rows many times as fast.
    is_readable = seen.are_alike and all(it.is_readable for it in seen.fields.values())
    if is_readable and seen.fields and plan.facts.has_runtime and plan.has_table:
        return replace(stored, relation=stored_records(stored, columns, found))
    return stored


def pairs_or_rows(key: Any, value: Any) -> Ending:
    """The output of `write`."""
    key, value = (None if of is None else declared_type(of) for of in (key, value))

    def ending(plan: Planner, flow: Flow) -> tuple[Flow, Pairs | Rows]:
        if key is None and value is None:
            flow = _typed(plan, flow, are_rows=False)
            if isinstance(flow.shape, RowShape):
                return flow, Rows(tuple(flow.shape.columns.items()), inferred=True)
        shape = flow.shape
        known = shape if isinstance(shape, PairShape) and not shape.guessed else PairShape()
        # Text takes any value, and unlike JSON writes a string without quotes.
        own = [TEXT if of.widened() == UNKNOWN else of for of in (known.key, known.value)]
        return flow, Pairs(own[0] if key is None else key, own[1] if value is None else value)

    return ending


def rows(columns: Mapping[str, Any] | Sequence[str] | None) -> Ending:
    """The output of `write_rows`."""
    if isinstance(columns, Mapping):
        declared = Rows(tuple((name, declared_type(of)) for name, of in columns.items()))
        return lambda _, flow: (flow, declared)
    names = None if columns is None else checked_fields(columns)

    def ending(plan: Planner, flow: Flow) -> tuple[Flow, Rows]:
        if names is None:
            flow = _typed(plan, flow)
            if not isinstance(flow.shape, RowShape):
                raise Error('cannot tell the columns: list them, as in write_rows(["city", "n"])')
            return flow, Rows(tuple(flow.shape.columns.items()), inferred=True)
        shape = flow.shape
        known: Mapping[str, ColumnType] = LooseRow(
            shape.columns if isinstance(shape, RowShape) else {}
        )
        if isinstance(shape, PairShape):
            known = dict(zip(names, (shape.key, shape.value), strict=False))
        output = Rows(tuple((name, known.get(name, UNKNOWN)) for name in names))
        cells = RowLayout(output).cells
        as_row = Call(lambda record: dict(zip(names, cells(record), strict=True)))
        as_rows = flow.apply(as_row, RowShape(dict(output.columns)))
        if (typed := _typed(plan, as_rows)) is not as_rows and isinstance(typed.shape, RowShape):
            return typed, Rows(tuple(typed.shape.columns.items()))
        return flow, output

    return ending
