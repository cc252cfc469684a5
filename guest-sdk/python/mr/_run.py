"""One task: what it reads, the stages that each record goes through, and what it writes."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, Protocol, TypeAlias

from ._flow import listed
from ._plan import Input, Rows, Shuffle, Stage, Step, Work
from ._records import PairLayout, RowLayout
from ._task import task

# A shuffle, as what is read, gives each key's values. `None` is the records of an earlier step.
Reads: TypeAlias = Input | Shuffle | None
# `None` is records for a later step.
Writes: TypeAlias = Shuffle | PairLayout | RowLayout | None


class Loop(Protocol):
    """The loop over a task's records: `_loop` in Python, or the runtime's in Rust.

    Each has its own format for values between tasks, so all the tasks of a job use the same one.
    """

    def run(self, reads: Reads, stages: tuple[Stage, ...], writes: Writes) -> None: ...

    def next_side(self, step: int) -> list[Any] | None:
        """The next batch of an earlier step's records."""


def run_map(loop: Loop, numbers: Mapping[Step, int], step: Step, index: int) -> None:
    """`numbers` has the number by which the host knows each earlier step."""
    source, work = step.maps[index].source, step.maps[index].work
    reads = source if isinstance(source, Input) else None
    try:
        _run(loop, numbers, reads, work, step.shuffle or _layout(step))
    except KeyError as error:
        if reads and reads.form == "rows":
            _explain_missing_field(error, reads)
        raise
    if step.observer and not step.shuffle:
        task.host.leave_note(step.observer.note())


def run_reduce(loop: Loop, numbers: Mapping[Step, int], step: Step) -> None:
    _run(loop, numbers, step.shuffle, step.reduce, _layout(step))
    if step.observer:
        task.host.leave_note(step.observer.note())


def _run(loop: Loop, numbers: Mapping[Step, int], reads: Reads, work: Work, writes: Writes) -> None:
    # The host hands a task each side once, however many functions take it.
    stored: dict[Step, list[Any]] = {}
    task.last_checks.clear()
    for side in work.sides:
        records = _side_records(loop, numbers[side.step])
        if sum(other.step is side.step for other in work.sides) > 1:
            records = iter(stored.setdefault(side.step, list(records)))
        side.function.keywords[side.name] = side.build(records)
    loop.run(reads, work.stages, writes)
    for check in task.last_checks:
        check()
    task.flush_outputs()
    task.flush_counters()


def _side_records(loop: Loop, step: int) -> Iterator[Any]:
    return chain.from_iterable(iter(lambda: loop.next_side(step), None))


def _layout(step: Step) -> Writes:
    if step.output is None:
        return None
    return RowLayout(step.output) if isinstance(step.output, Rows) else PairLayout(step.output)


def _explain_missing_field(error: KeyError, input: Input) -> None:
    name = error.args[0] if error.args else None
    declared = [field.name for field in input.fields]
    if not isinstance(name, str) or name in (declared if input.known is None else input.known):
        return
    if input.known is None:
        error.add_note(
            f"if {name!r} is a field, it was not declared: mr.rows reads only {listed(declared)}"
        )
    else:
        error.add_note(f"if {name!r} is meant as a field: the table has {listed(input.known)}")
