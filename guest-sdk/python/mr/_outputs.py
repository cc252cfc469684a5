"""Tables that a job writes beside its main output."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ._batch import BATCH_BYTES, Field
from ._cells import Kind
from ._checks import checked_fields, checked_text
from ._errors import Error
from ._nested import as_kind
from ._plan import Rows
from ._records import RowLayout
from ._task import task


class RowSink:
    """Packs rows into batches."""

    def __init__(self, emit: Callable[[list[Field]], None], layout: RowLayout) -> None:
        self.emit, self.layout = emit, layout
        self.rows: list[list[bytes | None]] = []
        self.size = 0

    def take(self, records: Iterable[Any]) -> None:
        for values in map(self.layout.cells, records):
            pairs = zip(self.layout.printers, values, strict=True)
            cells = [None if value is None else write(value) for write, value in pairs]
            self.rows.append(cells)
            self.size += sum(map(len, filter(None, cells))) + 8 * len(cells)
            if self.size >= BATCH_BYTES:
                self.flush()

    def flush(self) -> None:
        if self.rows:
            self.emit([Field.of(cells) for cells in zip(*self.rows, strict=True)])
            self.discard()

    def discard(self) -> None:
        self.rows.clear()
        self.size = 0


class Output:
    """A named output. Any function of the job can add rows to it."""

    def __init__(self, name: str, columns: Rows) -> None:
        self.name, self._columns = name, columns
        self._sink = RowSink(lambda fields: task.host.emit_to(name, fields), RowLayout(columns))

    def write(self, row: Any = None, /, **fields: Any) -> None:
        """Adds a row: a dict, a tuple in column order, or its fields by name."""
        self._sink.take([fields if row is None else row])


def output(name: str, columns: Mapping[str, Kind] | Sequence[str]) -> Output:
    """Declares a table that is committed together with the job's result, in the folder `name`."""
    name, names = checked_name(name), checked_fields(columns)
    kinds = columns if isinstance(columns, Mapping) else dict.fromkeys(names, str)
    if not kinds:
        raise TypeError('list the columns, as in mr.output("rejects", {"line": str})')
    declared = Rows(tuple((column, as_kind(kind)) for column, kind in kinds.items()))
    task.outputs[name] = made = Output(name, declared)
    return made


def checked_name(name: str) -> str:
    name = checked_text(name, "an output's name")
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
        raise Error(f"an output's name has up to 64 letters, digits, _ and -, unlike {name!r}")
    return name
