"""Tables that a job writes beside its main output."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ._checks import checked_fields, checked_text
from ._column_types import declared_type
from ._errors import Error
from ._plan import Rows
from ._records import RowLayout
from ._task import BATCH_BYTES, Cells, task


class Output:
    """A named output. Any function of the job can add rows to it."""

    def __init__(self, name: str, columns: Rows) -> None:
        self.name, self._columns, self._layout = name, columns, RowLayout(columns)
        self._discard()

    def write(self, row: Any = None, /, **fields: Any) -> None:
        """Adds a row: a dict, a tuple in column order, or its fields by name."""
        cells = self._layout.printed(fields if row is None else row)
        self._rows.append(cells)
        self._size += sum(map(len, filter(None, cells))) + 8 * len(cells)
        if self._size >= BATCH_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._rows:
            task.host.emit_to(self.name, self._rows)
            self._discard()

    def _discard(self) -> None:
        self._rows: list[Cells] = []
        self._size: int = 0


def output(name: str, columns: Mapping[str, Any] | Sequence[str]) -> Output:
    """Declares a table that is committed together with the job's result, in the folder `name`."""
    name, names = checked_name(name), checked_fields(columns)
    types = columns if isinstance(columns, Mapping) else dict.fromkeys(names, str)
    if not types:
        raise TypeError('list the columns, as in mr.output("rejects", {"line": str})')
    declared = Rows(tuple((column, declared_type(of)) for column, of in types.items()))
    task.outputs[name] = made = Output(name, declared)
    return made


def checked_name(name: str) -> str:
    name = checked_text(name, "an output's name")
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
        raise Error(f"an output's name has up to 64 letters, digits, _ and -, unlike {name!r}")
    return name
