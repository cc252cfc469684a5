"""The loop over a task's records, in Python, for `mr.testing`."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import length_hint
from typing import Any, TypeAlias

from ._codec import decode_key, decode_values, snapshot, spelled_key, without_sort_prefixes
from ._errors import Reject
from ._exprs import WHOLE, Call, Expr
from ._folds import folder
from ._memory_host import MemoryHost
from ._plan import Apply, Expand, Input, Keep, Shuffle, Stage
from ._records import NOT_UTF8, FieldReader, field_readers, outputs
from ._run import Reads, Writes
from ._sinks import sink_for
from ._task import printable, task

# A batch's items, and what makes a record of an item, unless it is one.
Batches: TypeAlias = Iterator[tuple[list[Any], Callable[[Any], Any] | None]]


def _host() -> MemoryHost:
    assert isinstance(task.host, MemoryHost)
    return task.host


def run(reads: Reads, stages: tuple[Stage, ...], writes: Writes) -> None:
    host = _host()
    sink = sink_for(host, writes)
    for items, as_record in _batches(host, reads):
        rest = iter(items)
        while length_hint(rest):
            records = map(as_record, rest) if as_record else rest
            for stage in stages:
                records = _through(stage, records)
            try:
                sink.take(records)
            except Reject as reason:
                host.reject(len(items) - length_hint(rest) - 1, printable(str(reason)))
        task.flush_outputs()
    sink.flush()


def next_side(step: int) -> list[Any] | None:
    pairs = _host().next_side(step)
    return None if pairs is None else decode_values(pairs[1])


def _through(stage: Stage, records: Iterator[Any]) -> Iterator[Any]:
    """Generators, unlike `map` and `filter`, turn a stray `StopIteration` into an error."""
    match stage:
        case Expand(call):
            function = _function(call)
            return (each for record in records for each in outputs(function(record)))
        case Keep(test):
            function = _function(test)
            return (record for record in records if function(record))
        case Apply(expr):
            function = _function(expr)
            return (function(record) for record in records)


def _function(expr: Expr) -> Callable[[Any], Any]:
    direct = isinstance(expr, Call) and expr.of == WHOLE and expr.parameters is None
    return expr.function if direct and isinstance(expr, Call) else expr


def _batches(host: MemoryHost, reads: Reads) -> Batches:
    if isinstance(reads, Input):
        return _READERS[reads.form](host, reads)
    return _groups(host, reads) if reads else _earlier(host)


def _decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        raise Reject(NOT_UTF8) from None


def _lines(host: MemoryHost, input: Input) -> Batches:
    for data in iter(host.next_lines, None):
        try:
            lines = data.decode().split("\n")[:-1]
        except UnicodeDecodeError:
            yield data.split(b"\n")[:-1], _decoded
        else:
            yield lines, None


def _byte_lines(host: MemoryHost, input: Input) -> Batches:
    for data in iter(host.next_lines, None):
        yield data.split(b"\n")[:-1], None


def _files(host: MemoryHost, input: Input) -> Batches:
    for data in iter(host.next_file, None):
        yield [data], None


def _rows(host: MemoryHost, input: Input) -> Batches:
    readers = field_readers(input)

    def value(reader: FieldReader, cell: Any) -> Any:
        return reader.read(cell) if reader.field.parse and cell is not None else snapshot(cell)

    def row(cells: list[Any]) -> dict[str, Any]:
        return {it.name: value(it, cell) for it, cell in zip(readers, cells, strict=True)}

    for cells in iter(host.next_row, None):
        yield [cells], row


_READERS = {"lines": _lines, "byte_lines": _byte_lines, "files": _files, "rows": _rows}


def _earlier(host: MemoryHost) -> Batches:
    for _, values in iter(host.next_pairs, None):
        yield decode_values(values), None


def _groups(host: MemoryHost, shuffle: Shuffle) -> Batches:
    """A batch holds one key, with all its values."""
    finish = partial(_finished, folder(shuffle.folds).of_states) if shuffle.finishes else None
    any_came = False
    for group in iter(host.next_groups, None):
        any_came = True
        values = without_sort_prefixes(group.values) if shuffle.sort_values else group.values
        key = spelled_key(values.item(0), decode_key(group.key))
        yield [(key, iter(decode_values(values)))], finish
    if shuffle.always and not any_came:
        yield [(None, iter(()))], finish


def _finished(fold: Callable[[Iterator[Any]], Any], group: tuple[Any, Any]) -> tuple[Any, Any]:
    return group[0], fold(group[1])
