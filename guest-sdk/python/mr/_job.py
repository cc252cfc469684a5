"""A job as the user wrote it, planned only once its inputs can be asked for their fields."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ._cells import Kind
from ._checks import checked_fields
from ._errors import Error
from ._flow import Flow, Given
from ._names import LooseRow
from ._nested import as_kind
from ._outputs import checked_name
from ._plan import Pairs, Rows, Step
from ._shapes import PairShape, RowShape
from ._steps import cut


class Planner:
    """Turns each stream into its flow once, however many others read it."""

    def __init__(self) -> None:
        self._flows: dict[Recipe, Flow] = {}

    def flow(self, recipe: Recipe) -> Flow:
        if recipe not in self._flows:
            self._flows[recipe] = recipe(self)
        return self._flows[recipe]

    def given(self, function: Any, broadcasts: Mapping[str, Broadcast]) -> tuple[Given, ...]:
        return tuple(
            Given(self.flow(each._recipe).node, each._build, function, name)
            for name, each in broadcasts.items()
        )


Recipe = Callable[[Planner], Flow]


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


class Finished:
    """What `job` may be."""

    def as_job(self) -> Job:
        raise NotImplementedError


class Job(Finished):
    """A whole job, as `write` and `write_rows` return it."""

    def __init__(
        self, recipe: Recipe, output: Callable[[Flow], Pairs | Rows], name: str | None = None
    ) -> None:
        self._recipe, self._output, self._name = recipe, output, name

    def named(self, name: str) -> Job:
        """Names the folder of the result, which is `main` in a job that has other outputs."""
        return Job(self._recipe, self._output, checked_name(name))

    def as_job(self) -> Job:
        return self


def steps(job: Job) -> list[Step]:
    """The job's steps, each after those that it reads."""
    flow = Planner().flow(job._recipe)
    *earlier, last = cut(flow.node, job._output(flow))
    return [*earlier, replace(last, output_name=job._name)]


def pairs_or_rows(key: Kind | None, value: Kind | None) -> Callable[[Flow], Pairs | Rows]:
    """The output of `write`."""
    key, value = (None if kind is None else as_kind(kind) for kind in (key, value))

    def output(flow: Flow) -> Pairs | Rows:
        shape = flow.shape
        if key is None and value is None and isinstance(shape, RowShape):
            return rows(None)(flow)
        known = shape if isinstance(shape, PairShape) and not shape.guessed else PairShape()
        # Text takes any value, and unlike JSON writes a string without quotes.
        inferred = [str if kind is Any else kind for kind in (known.key, known.value)]
        return Pairs(inferred[0] if key is None else key, inferred[1] if value is None else value)

    return output


def rows(columns: Mapping[str, Kind] | Sequence[str] | None) -> Callable[[Flow], Rows]:
    """The output of `write_rows`."""
    if isinstance(columns, Mapping):
        columns = {name: as_kind(kind) for name, kind in columns.items()}
    elif columns is not None:
        columns = checked_fields(columns)

    def output(flow: Flow) -> Rows:
        shape = flow.shape
        if isinstance(columns, Mapping):
            return Rows(tuple(columns.items()))
        if columns is None:
            if not isinstance(shape, RowShape):
                raise Error('cannot tell the columns: list them, as in write_rows(["city", "n"])')
            return Rows(tuple(shape.columns.items()), inferred=True)
        known: Mapping[str, Kind] = LooseRow(shape.columns if isinstance(shape, RowShape) else {})
        if isinstance(shape, PairShape):
            known = dict(zip(columns, (shape.key, shape.value), strict=False))
        return Rows(tuple((name, known.get(name, Any)) for name in columns))

    return output
