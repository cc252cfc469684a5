"""What an app may ask of the job that runs it."""

import io
from collections.abc import Callable
from typing import Any, BinaryIO, Protocol, TextIO, TypeAlias

from ._checks import GREATEST_COUNT, checked_input, checked_text
from ._column_types import TableColumn
from ._errors import Error

# A row of an output, as text.
Cells: TypeAlias = list[bytes | None]

# Batches cross the wall fastest while they stay in the L2 cache.
BATCH_BYTES = 256 << 10
# The host's limit on distinct counters. Past it they go to the host, which ends the task.
_COUNTERS = 1_000


class Host(Protocol):
    """The imports of `wit/app.wit`, less those that only a loop over records calls."""

    def input_columns(self, input: str) -> list[str]: ...
    def table_schema(self, input: str, wanted: list[str]) -> list[TableColumn]: ...
    def table_is_small(self, input: str, wanted: list[str]) -> bool: ...
    def read_file(self, name: str, offset: int, size: int) -> bytes: ...
    def source_name(self) -> str: ...
    def round(self) -> int: ...
    def emit_to(self, output: str, rows: list[Cells]) -> None: ...
    def call_runtime(self, request: dict[str, Any]) -> Any: ...
    def leave_note(self, note: str) -> None: ...
    def count(self, counter: str, by: int) -> None: ...
    def refuse(self, reason: str) -> None: ...


class _Task:
    """The running task. There is only ever one: each gets a fresh instance."""

    def __init__(self) -> None:
        self.connected: Host | None = None
        self.counters: dict[str, int] = {}
        #: Each `Output` that has been declared, by its name.
        self.outputs: dict[str, Any] = {}
        #: What to call after the last record.
        self.last_checks: list[Callable[[], None]] = []

    @property
    def host(self) -> Host:
        if self.connected is None:
            raise Error("no job is running yet: move this call into `job` or a function it uses")
        return self.connected

    def flush_outputs(self) -> None:
        """Follows each batch, so that a row which the host refuses is blamed on that batch."""
        for output in self.outputs.values():
            output._flush()

    def discard(self) -> None:
        """Forgets the counts and the rows that the host has not had."""
        self.counters.clear()
        for output in self.outputs.values():
            output._discard()

    def flush_counters(self) -> None:
        for counter, by in self.counters.items():
            self.host.count(counter, by)
        self.counters.clear()


task = _Task()


def count(counter: str, by: int = 1) -> None:
    """Adds to a counter in the job's report. A task that runs twice is counted once."""
    if not isinstance(by, int) or by < 0:
        raise Error(f"a counter grows by a whole number, not by {by!r:.80}")
    counters = task.counters
    if type(counter) is not str or counter not in counters:
        counter = checked_text(counter, "a counter's name")
    total = counters.get(counter, 0) + by
    if total > GREATEST_COUNT:
        raise Error(f"the counter {counter!r:.80} has grown past {GREATEST_COUNT:,}")
    counters[counter] = total
    if len(counters) > _COUNTERS:
        task.flush_counters()


def source_name() -> str:
    """The path of the input file that the current record came from."""
    return task.host.source_name()


def round_number() -> int:
    """In a function that a loop calls for its records: the round, counted from 0."""
    return task.host.round()


def printable(text: str) -> str:
    """`text` without the lone surrogates that cannot cross to the host."""
    return text.encode(errors="backslashreplace").decode()


def columns(input: str = "") -> list[str]:
    """The names of the fields of a table input."""
    return task.host.input_columns(checked_input(input))


def open_bytes(name: str) -> BinaryIO:
    """Opens the side file given as `--file NAME=PATH`."""
    return io.BufferedReader(_SideFile(checked_text(name, "a side file's name")), BATCH_BYTES)


def open_text(name: str, encoding: str = "utf-8-sig") -> TextIO:
    """Opens a side file as text. A byte order mark is dropped, and CRLF reads as a newline."""
    return io.TextIOWrapper(open_bytes(name), encoding)


class _SideFile(io.RawIOBase):
    def __init__(self, name: str) -> None:
        self.name = name
        self.offset = 0
        # A missing file fails where it is opened, not where it is first read.
        task.host.read_file(name, 0, 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = task.host.read_file(self.name, self.offset, min(len(buffer), BATCH_BYTES))
        buffer[: len(data)] = data
        self.offset += len(data)
        return len(data)
