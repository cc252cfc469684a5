"""A stand-in for `mr`, over data in memory."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeAlias

from ._cells import printer
from ._column_types import (
    DECIMAL_DIGITS,
    FLOAT,
    JSON,
    JSON_CLASSES,
    OF_CLASS,
    TEXT,
    ColumnType,
    TableColumn,
    decimal,
    places,
)
from ._errors import Error
from ._json import as_json
from ._names import find
from ._plan import Input, InputField
from ._task import Cells, task
from ._times import NanoTime

# The name of a file, and what `_loop.py` makes one record of.
Item: TypeAlias = tuple[str, Any]


@dataclass
class Outcome:
    """What one attempt at a task did."""

    emitted: list[Any] = field(default_factory=list)
    #: The rows of each named output.
    outputs: dict[str, list[Any]] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)
    #: The reasons, by the places of the items.
    rejected: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class NeedsBinary(Exception):
    """The job has a query, which only the query runtime can run."""


class MemoryHost:
    def __init__(self, inputs: Mapping[str, Any], files: Mapping[str, str | bytes]) -> None:
        self.inputs = {
            name: data if isinstance(data, Mapping) else {"input": data}
            for name, data in inputs.items()
        }
        self.files = {name: _bytes(data) for name, data in files.items()}
        #: What each finished step wrote.
        self.outputs: list[list[Any]] = []
        self.outcome = Outcome()
        self.items: list[Item] = []
        self.sides: dict[int, Iterator[bytes]] = {}
        self.file, self.round_number = "", 0

    def attempt(self, work: Callable[[], None], items: list[Item]) -> Outcome:
        self.outcome, self.items, self.sides = Outcome(), items, {}
        task.discard()
        work()
        return self.outcome

    def input(self, name: str) -> Mapping[str, Any]:
        if name not in self.inputs:
            raise Error(f"the job reads the input `{name}`, which is not in `inputs`")
        return self.inputs[name]

    def read(self, input: Input) -> Iterator[Item]:
        for file, data in self.input(input.name).items():
            if input.form == "files":
                yield file, _bytes(data)
            elif input.form == "rows":
                for row in data:
                    yield file, [_cell(row.get(find(row, it.column)), it) for it in input.fields]
            else:
                lines = _bytes(data).splitlines() if isinstance(data, str | bytes) else data
                yield from ((file, it) for line in lines for it in _bytes(line).split(b"\n"))

    def side(self, step: int) -> Iterator[bytes]:
        return self.sides.setdefault(step, iter(self.outputs[step]))

    def rows(self, input: str) -> list[Mapping[str, Any]]:
        return [row for data in self.input(input).values() for row in data]

    def input_columns(self, input: str) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows(input) for name in row))

    def table_schema(self, input: str, wanted: list[str]) -> list[TableColumn]:
        rows, names = self.rows(input), self.input_columns(input)
        types = (_type_of([row.get(name) for row in rows]) for name in names)
        return list(map(TableColumn, names, types))

    def table_is_small(self, input: str, wanted: list[str]) -> bool:
        return False

    def read_file(self, name: str, offset: int, size: int) -> bytes:
        if name not in self.files:
            raise Error(f"the job reads the side file `{name}`, which is not in `files`")
        return self.files[name][offset : offset + size]

    def source_name(self) -> str:
        return self.file

    def round(self) -> int:
        return self.round_number

    def emit_to(self, output: str, rows: list[Cells]) -> None:
        self.outcome.outputs.setdefault(output, []).extend(rows)

    def call_runtime(self, request: dict[str, Any]) -> Any:
        raise NeedsBinary

    def refuse(self, reason: str) -> None:
        raise Error(reason)

    def leave_note(self, note: str) -> None:
        self.outcome.notes = [note]

    def count(self, counter: str, by: int) -> None:
        self.outcome.counters[counter] = self.outcome.counters.get(counter, 0) + by


def _bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def _cell(value: Any, field: InputField) -> Any:
    """The value itself, or its text for a field that is parsed."""
    if value is None:
        return None
    if field.parse:
        return as_json(value) if field.parse in JSON_CLASSES else printer(TEXT)(value)
    return float(value) if field.type.word == "float" else value


def _type_of(values: list[Any]) -> ColumnType:
    """The type that a Parquet column of these values would have. Lists and dicts are JSON."""
    present = [value for value in values if value is not None]
    types = set(map(type, present))
    if types == {int, float}:
        return FLOAT
    if types == {Decimal}:
        return decimal(DECIMAL_DIGITS, max(map(places, present)))
    if types and types <= {datetime, NanoTime}:
        return ColumnType(
            "timestamp", ("9" if NanoTime in types else "6", *["utc"] * bool(present[0].tzinfo))
        )
    return OF_CLASS.get(types.pop(), JSON) if len(types) == 1 else JSON
