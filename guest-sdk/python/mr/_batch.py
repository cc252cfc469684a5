"""The host as the SDK sees it, and the packed batches that cross to it."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Protocol

from ._column_types import TableColumn

# Batches cross the wall fastest while they stay in the L2 cache.
BATCH_BYTES = 256 << 10


class Column(NamedTuple):
    """Byte strings packed end to end. Item `i` is `data[ends[i - 1]:ends[i]]`."""

    data: bytes
    ends: list[int]

    @staticmethod
    def of(items: Iterable[bytes]) -> "Column":
        items = list(items)
        return Column(b"".join(items), list(accumulate(map(len, items))))

    def item(self, index: int) -> bytes:
        return self.data[self.ends[index - 1] if index else 0 : self.ends[index]]

    def items(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in pairwise([0, *self.ends])]


class Field(NamedTuple):
    """One field of many rows. `nulls` lists rows, ascending."""

    values: Column
    nulls: list[int]

    @staticmethod
    def of(cells: Sequence[bytes | None]) -> "Field":
        nulls = [row for row, cell in enumerate(cells) if cell is None]
        return Field(Column.of([cell or b"" for cell in cells]), nulls)

    def cells(self) -> list[bytes | None]:
        cells: list[bytes | None] = [*self.values.items()]
        for row in self.nulls:
            cells[row] = None
        return cells


class Group(NamedTuple):
    """A key with all its values."""

    key: bytes
    values: Column


class Host(Protocol):
    """The imports of `wit/app.wit`, less those that only a loop over records calls."""

    def input_columns(self, input: str) -> list[str]: ...
    def table_schema(self, input: str, wanted: list[str]) -> list[TableColumn]: ...
    def table_is_small(self, input: str, wanted: list[str]) -> bool: ...
    def read_file(self, name: str, offset: int, size: int) -> bytes: ...
    def source_name(self) -> str: ...
    def round(self) -> int: ...
    def emit_to(self, output: str, fields: list[Field]) -> None: ...
    def call_runtime(self, request: dict[str, Any]) -> Any: ...
    def leave_note(self, note: str) -> None: ...
    def count(self, counter: str, by: int) -> None: ...
