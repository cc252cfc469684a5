"""The verbs that follow `count`, `sum` and the others that make one value of a whole stream."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._exprs import Call
from ._flow import Flow, Given
from ._job import Broadcast, Finished, Job
from ._plan import Apply, Expand
from ._source_code import shape_given

if TYPE_CHECKING:
    from ._stream import Stream


class Value(Broadcast, Finished):
    """One value from a whole stream. It can be the job's result, or be passed to a function."""

    def __init__(self, only: Stream) -> None:
        """`only` has one record."""
        super().__init__(only._recipe, next)
        self._only = only

    def map(self, function: Callable[..., Any], /, **given: Any) -> Value:
        """The value that `function` returns for this one."""

        def apply(flow: Flow, call: Call, sides: tuple[Given, ...]) -> Flow:
            return flow.through(Apply(call), shape_given(call, flow.shape), sides)

        return Value(self._only._calling(function, given, apply))

    def write(self) -> Job:
        """Ends the job with the value as JSON."""
        return self._only.write_json()

    def write_rows(self, columns: Mapping[str, Any] | Sequence[str] | None = None) -> Job:
        """Ends the job with the value as rows: a dict or a tuple is one, and a list several."""
        as_rows = Expand(Call(lambda value: value if isinstance(value, list) else [value]))

        def spread(flow: Flow) -> Flow:
            return flow if flow.relation else flow.through(as_rows, flow.shape)

        return self._only._then(spread, None).write_rows(columns)

    as_job = write_json = write
