"""The loop over a task's records, in plain Python and a record at a time, for `mr.testing`.

Values are encoded or copied at once, so a function may go on to change what it has yielded.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ._codec import decode_value, encode_key, encode_spelling, encode_value, snapshot
from ._errors import Reject
from ._folds import folder
from ._memory_host import MemoryHost
from ._plan import Apply, Expand, Input, Keep, Shuffle, Stage
from ._records import NOT_UTF8, as_pair, field_readers, outputs
from ._run import Reads, Writes
from ._task import printable, task


class Shuffled(NamedTuple):
    """A pair between a map and a reduce, which gets them in the order of the first two fields."""

    key: bytes
    rank: bytes
    spelling: bytes | None
    value: bytes


def _host() -> MemoryHost:
    assert isinstance(task.host, MemoryHost)
    return task.host


def run(reads: Reads, stages: tuple[Stage, ...], writes: Writes) -> None:
    host, as_record = _host(), _reader(reads)
    emitted = host.outcome.emitted
    folds = folder(writes.folds) if isinstance(writes, Shuffle) and writes.folds else None
    # By each key's bytes: the key as it was first spelled, and its state.
    combined: dict[bytes, tuple[Any, Any]] = {}
    for place, (file, item) in enumerate(host.items):
        host.file = file
        try:
            for record in _through(stages, map(as_record, [item])):
                if not folds:
                    emitted.append(_written(writes, record))
                    continue
                key, value = as_pair(record)
                encoded, state = encode_key(key), folds.start(value)
                if encoded in combined:
                    key, earlier = combined[encoded]
                    state = folds.merge(earlier, state)
                combined[encoded] = key, state
        except Reject as reason:
            host.outcome.rejected[place] = printable(str(reason))
    emitted += [_written(writes, pair) for pair in combined.values()]


def next_side(step: int) -> list[Any] | None:
    host = _host()
    return None if (item := next(host.side(step), None)) is None else [decode_value(item)]


def _through(stages: tuple[Stage, ...], records: Iterator[Any]) -> Iterator[Any]:
    for stage in stages:
        records = _after(stage, records)
    return records


def _after(stage: Stage, records: Iterator[Any]) -> Iterator[Any]:
    """Generators, unlike `map` and `filter`, turn a stray `StopIteration` into an error."""
    match stage:
        case Expand(call):
            return (each for record in records for each in outputs(call(record)))
        case Keep(test):
            return (record for record in records if test(record))
        case Apply(expr):
            return (expr(record) for record in records)


def _reader(reads: Reads) -> Callable[[Any], Any]:
    """What makes a record of each of the host's items."""
    match reads:
        case Input("rows"):
            readers = field_readers(reads)
            return lambda cells: {
                it.name: it.read(cell) if it.field.parse and cell is not None else snapshot(cell)
                for it, cell in zip(readers, cells, strict=True)
            }
        case Input(form):
            return _decoded if form == "lines" else bytes
        case Shuffle():
            finish = folder(reads.folds).of_states if reads.finishes else iter
            return lambda group: (group[0], finish(map(decode_value, group[1])))
    return decode_value


def _decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        raise Reject(NOT_UTF8) from None


def _written(writes: Writes, record: Any) -> Any:
    if isinstance(writes, Shuffle):
        key, value = as_pair(record)
        rank = encode_key((value,)) if writes.sort_values else b""
        return Shuffled(encode_key(key), rank, encode_spelling(key), encode_value(value))
    return writes.printed(record) if writes else encode_value(record)
