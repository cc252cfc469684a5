"""Where the Python loop's records go.

Values are encoded or copied at once, so a function may go on to change what it has yielded.
"""

from collections.abc import Iterable
from typing import Any, Protocol

from ._batch import Column
from ._codec import encode_key, encode_spelling, encode_value, sort_prefix, with_spelling
from ._folds import Folder, folder
from ._memory_host import MemoryHost
from ._outputs import RowSink
from ._plan import Shuffle
from ._records import PairLayout, RowLayout, as_pair
from ._run import Writes


class Sink(Protocol):
    def take(self, records: Iterable[Any]) -> None: ...

    def flush(self) -> None:
        """Hands the host all that is held."""


def sink_for(host: MemoryHost, writes: Writes) -> Sink:
    if isinstance(writes, Shuffle):
        pairs = ShuffleSink(host, writes.sort_values)
        return CombiningSink(folder(writes.folds), pairs) if writes.folds else pairs
    if isinstance(writes, RowLayout):
        return RowSink(host.emit_rows, writes)
    return PairSink(host, writes) if writes else StepSink(host)


class _Packer:
    """Holds each record as a pair of bytes."""

    def __init__(self, host: MemoryHost) -> None:
        self.host = host
        self.pairs: list[tuple[bytes, bytes]] = []

    def encode(self, record: Any) -> tuple[bytes, bytes]:
        raise NotImplementedError

    def take(self, records: Iterable[Any]) -> None:
        self.pairs += [self.encode(record) for record in records]

    def flush(self) -> None:
        if self.pairs:
            self.host.emit(*map(Column.of, zip(*self.pairs, strict=True)))
            self.pairs.clear()


class StepSink(_Packer):
    def encode(self, record: Any) -> tuple[bytes, bytes]:
        return b"", encode_value(record)


class PairSink(_Packer):
    """For the job's result, in which `None` is written as nothing."""

    def __init__(self, host: MemoryHost, layout: PairLayout) -> None:
        super().__init__(host)
        self.layout = layout

    def encode(self, record: Any) -> tuple[bytes, bytes]:
        cells = zip(self.layout.printers, self.layout.cells(record), strict=True)
        key, value = (b"" if cell is None else write(cell) for write, cell in cells)
        return key, value


class ShuffleSink(_Packer):
    def __init__(self, host: MemoryHost, sort_values: bool) -> None:
        super().__init__(host)
        self.sort_values = sort_values

    def encode(self, record: Any) -> tuple[bytes, bytes]:
        key, value = as_pair(record)
        prefix = sort_prefix(value) if self.sort_values else b""
        return encode_key(key), prefix + with_spelling(encode_spelling(key), encode_value(value))


class CombiningSink:
    """Merges the values of each key."""

    def __init__(self, folder: Folder, out: ShuffleSink) -> None:
        self.folder, self.out = folder, out
        #: By each key's bytes: the key as it was first spelled, and its state.
        self.table: dict[bytes, tuple[Any, Any]] = {}

    def take(self, records: Iterable[Any]) -> None:
        for key, value in map(as_pair, records):
            encoded, state = encode_key(key), self.folder.start(value)
            if encoded in self.table:
                key, earlier = self.table[encoded]
                state = self.folder.merge(earlier, state)
            self.table[encoded] = key, state

    def flush(self) -> None:
        self.out.take(self.table.values())
        self.out.flush()
        self.table.clear()
